#[opencl_rt::cl_kernels(source = "")]
unsafe extern "system" {
    fn a();
}

#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    static A: i32;
}

#[opencl_rt::cl_kernels(source = "")]
fn a() {}

fn main() {}
