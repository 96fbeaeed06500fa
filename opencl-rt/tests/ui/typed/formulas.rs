#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    #[range(m)]
    fn absent(n: u32);
    #[range(n * 1.5)]
    fn fraction(n: u32);
    #[range(sqrt(n))]
    fn unknown(n: u32);
    #[range(sampler)]
    fn of_a_sampler(sampler: &Sampler);
    #[check(n)]
    fn no_comparison(n: u32);
    #[check()]
    fn empty();
    #[range(1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1)]
    fn long();
}

fn main() {}
