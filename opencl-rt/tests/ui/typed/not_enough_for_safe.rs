#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    safe fn no_range();
    #[range(n)]
    safe fn no_length(n: u32, x: &[f32], tile: Local<f32>);
    #[range(n)]
    #[check(len(x) <= n)]
    safe fn upper_bound(n: u32, x: &mut [f32]);
    #[range(1)]
    #[indirect]
    safe fn indirect();
}

#[opencl_rt::cl_kernels(source = "")]
extern "C" {
    #[range(1)]
    safe fn not_vouched();
}

fn main() {}
