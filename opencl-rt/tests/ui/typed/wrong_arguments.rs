use opencl_rt::{Buffer, Context, Queue};

#[opencl_rt::cl_kernels(source = "")]
unsafe extern "C" {
    #[range(n)]
    safe fn saxpy(#[len(x, y)] n: u32, a: f32, x: &[f32], y: &mut [f32]);
    fn fill(y: &mut [f32]);
}

fn launch(kernels: &Kernels, queue: &Queue, x: &Buffer<f32>, y: &mut Buffer<f32>, ints: &mut Buffer<i32>) {
    kernels.saxpy(queue, 1.0, ints, y);
    kernels.saxpy(queue, 1.0, x, ints);
    kernels.saxpy(queue, 1.0, y, x);
    kernels.saxpy(queue, 1.0f64, x, y);
    kernels.saxpy(queue, 1.0, &vec![1.0f32], y);
}

unsafe fn untyped(kernel: &mut opencl_rt::Kernel, queue: &Queue, x: Buffer<f32>, _: Context) {
    unsafe { kernel.launch(queue, 1, (x, true)) };
}

fn main() {}
