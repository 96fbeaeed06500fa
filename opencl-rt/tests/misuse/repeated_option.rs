use opencl_rt_sys::api::cl_api;

#[cl_api(sys = a, sys = b)]
unsafe extern "system" {
    fn clA() -> i32;
}

fn main() {}
