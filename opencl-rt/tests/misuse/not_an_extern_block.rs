#[opencl_rt_sys::api::cl_api]
fn plain() {}

fn main() {}
