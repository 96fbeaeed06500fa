use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    safe fn clA(items: *const u32) -> i32;
}

fn main() {}
