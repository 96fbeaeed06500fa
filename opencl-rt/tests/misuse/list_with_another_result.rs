use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        n: u32,
        #[list(u32, capacity = n, found = found)] items: *mut u32,
        found: *mut u32,
        #[out(u32)] other: *mut u32,
    ) -> i32;
}

fn main() {}
