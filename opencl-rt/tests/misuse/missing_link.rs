use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[array(u32)] items: *const u32,
    ) -> i32;
}

fn main() {}
