use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[callback(FnMut(), data = data)] notify: Notify,
        data: *mut u8,
    ) -> i32;
}

fn main() {}
