#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    #[range(a)]
    fn float_range(a: f32);
    fn boolean(flags: &[bool]);
}

fn main() {}
