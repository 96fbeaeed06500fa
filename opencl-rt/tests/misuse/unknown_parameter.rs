use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        n: u32,
        #[array(u32, len = count)] items: *const u32,
    ) -> i32;
}

fn main() {}
