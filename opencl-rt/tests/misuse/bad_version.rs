use opencl_rt_sys::api::cl_api;

#[cl_api(table = Acme, extension = "cl_acme", versions = ("1.0", "1.0.0"))]
unsafe extern "system" {
    fn clA() -> i32;
}

fn main() {}
