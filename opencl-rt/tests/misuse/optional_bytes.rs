use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        n: usize,
        #[array(u32, len = n, optional, bytes)] items: *const u32,
    ) -> i32;
}

fn main() {}
