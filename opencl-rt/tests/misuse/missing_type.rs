use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        n: u32,
        #[array(len = n)] items: *const u32,
    ) -> i32;
}

fn main() {}
