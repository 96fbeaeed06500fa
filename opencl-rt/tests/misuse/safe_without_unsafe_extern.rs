use opencl_rt_sys::api::cl_api;

#[cl_api]
extern "system" {
    safe fn clA() -> i32;
}

fn main() {}
