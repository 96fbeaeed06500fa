use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "C" {
    fn clA() -> i32;
}

fn main() {}
