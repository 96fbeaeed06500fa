use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    safe fn clA(size: usize, #[host(len = size, raw)] data: *const u8) -> i32;
}

fn main() {}
