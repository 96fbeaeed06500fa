#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    fn returns() -> i32;
    fn pointer(x: *const f32);
    fn buffer(x: &Buffer<f32>);
    fn same_params(a: i32, a: i32);
    fn twoWords();
    fn two_words();
}

fn main() {}
