use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[text] #[errcode] name: *const i8,
    ) -> i32;
}

fn main() {}
