#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    fn unknown(#[length(x)] n: u32, x: &[f32]);
    fn empty(#[len()] n: u32);
    fn two(#[len(x)] #[width(x)] n: u32, x: &[f32]);
    fn absent(#[len(y)] n: u32, x: &[f32]);
    fn of_a_number(#[len(a)] n: u32, a: f32);
    fn of_no_image(#[width(x)] n: u32, x: &[f32]);
    fn on_a_pointer(#[len(x)] y: &[f32], x: &[f32]);
}

fn main() {}
