use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[out(u32)] count: *const u32,
    ) -> i32;
}

fn main() {}
