use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    safe fn clA(#[host(out)] data: *mut u8) -> i32;
}

fn main() {}
