use opencl_rt::{Buffer, Context, Queue};

#[opencl_rt::cl_kernels(source = "", constants = [TILE: u32 = 4])]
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

fn load(context: &Context) -> opencl_rt::Result<Kernels> {
    Kernels::with_constants(context, Constants { tile: 8 })
}

fn main() {}
