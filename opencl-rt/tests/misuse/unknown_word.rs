use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[slice] items: *const u32,
    ) -> i32;
}

fn main() {}
