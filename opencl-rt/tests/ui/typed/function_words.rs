#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    #[range(1)]
    #[range(2)]
    fn twice();
    #[range(1, 2, 3, 4)]
    fn four_dimensions();
    #[range(1, 2)]
    #[group(1)]
    fn other_group();
    #[len(x)]
    fn misplaced(x: &[f32]);
    #[indirect(x)]
    fn indirect();
    #[cfg(unix)]
    fn conditional();
    #[c_name("a; b")]
    fn odd_name();
}

fn main() {}
