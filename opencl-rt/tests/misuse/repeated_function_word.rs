use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    #[name(a)]
    #[name(b)]
    fn clA() -> i32;
}

fn main() {}
