use opencl_rt_sys::api::cl_api;

#[cl_api(table = Acme)]
unsafe extern "system" {
    fn clA() -> i32;
}

fn main() {}
