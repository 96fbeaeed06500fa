use opencl_rt_sys::api::cl_api;

#[cl_api(tabel = Acme)]
unsafe extern "system" {
    fn clA() -> i32;
}

fn main() {}
