use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    #[returns(u32)]
    fn clA();
}

fn main() {}
