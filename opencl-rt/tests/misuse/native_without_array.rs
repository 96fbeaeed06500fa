use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[native(block = a, size = b, objects = c, locations = d)] run: Run,
        a: *mut u8,
        b: usize,
        c: usize,
        d: *mut u8,
    ) -> i32;
}

fn main() {}
