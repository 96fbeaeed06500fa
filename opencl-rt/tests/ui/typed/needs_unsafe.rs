use opencl_rt::{Buffer, Context, Queue};

#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    #[range(n)]
    safe fn saxpy(#[len(x, y)] n: u32, a: f32, x: &[f32], y: &mut [f32]);
    fn fill(y: &mut [f32]);
}

fn launch(context: &Context, queue: &Queue, y: &mut Buffer<f32>) -> opencl_rt::Result<()> {
    let kernels = Kernels::with_options(context, |program| program.define("float", "double"))?;
    kernels.fill(queue, 1, y)
}

fn alias(kernels: &Kernels, queue: &Queue, mut y: Buffer<f32>) -> opencl_rt::Result<()> {
    kernels.saxpy(queue, 1.0, &y, &mut y)
}

fn main() {}
