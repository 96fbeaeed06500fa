use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA() -> i32;
    fn clA() -> i32;
}

fn main() {}
