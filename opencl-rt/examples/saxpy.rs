//! `y += a * x` on the best device.

use opencl_rt::{Buffer, Context, Device, Result};

const SOURCE: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let mut saxpy = context.program(SOURCE).build()?.kernel("saxpy")?;

    let x: Buffer<f32> = queue.upload(&[1.0; 1024])?;
    let mut y: Buffer<f32> = queue.zeros(1024)?;
    queue.write(&mut y, &[2.0; 1024])?;

    // SAFETY: the kernel touches one element per work-item, and both buffers have that many.
    unsafe { saxpy.launch(&queue, x.len(), (3.0f32, &x, &mut y))? };
    queue.finish()?;

    let mut out = [0.0; 1024];
    queue.read(&y, &mut out)?;
    assert_eq!(queue.download(&y)?, out);

    assert_eq!(out, [3.0 * 1.0 + 2.0; 1024]);
    println!("saxpy gave the right numbers on {}", queue.device().name()?);
    Ok(())
}
