use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[fixed(1)] n: u32,
        #[array(u32, len = n)] items: *const u32,
    ) -> i32;
}

fn main() {}
