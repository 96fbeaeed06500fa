use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(#[errcode] first: *mut i32, #[errcode] second: *mut i32);
}

fn main() {}
