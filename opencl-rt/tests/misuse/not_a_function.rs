use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    static COUNT: u32;
}

fn main() {}
