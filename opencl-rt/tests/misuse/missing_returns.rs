use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(#[errcode] code: *mut i32) -> *mut u8;
}

fn main() {}
