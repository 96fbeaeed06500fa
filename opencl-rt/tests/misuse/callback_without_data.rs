use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[callback(Fn(), data = data)] notify: Option<unsafe extern "system" fn(*mut u8)>,
        data: *mut u8,
    ) -> i32;
}

fn main() {}
