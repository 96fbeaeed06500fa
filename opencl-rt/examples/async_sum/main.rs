//! Awaits transfers and a launch. Any executor will do; this one is `pollster`.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels gpu.cl --out gpu.rs`.

mod gpu;

use gpu::Kernels;
use opencl_rt::{Context, Device, Queue, Result};

async fn add(queue: &Queue, kernels: &Kernels, a: Vec<i32>, b: Vec<i32>) -> Result<Vec<i32>> {
    let (mut left, mut right) = (queue.zeros(a.len())?, queue.zeros(a.len())?);
    // A transfer owns its vector until it is awaited.
    let uploads = (
        queue.write_async(&mut left, a)?,
        queue.write_async(&mut right, b)?,
    );
    let (_a, b) = (uploads.0.await?, uploads.1.await?);
    kernels.add_with_event(queue, &left, &mut right)?.await?;
    queue.read_async(&right, b)?.await
}

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let kernels = Kernels::new(&context)?;

    let (a, b) = ((0..1000).collect(), (0..1000).map(|i| i * i).collect());
    let sums = pollster::block_on(add(&queue, &kernels, a, b))?;
    assert!(sums.iter().copied().eq((0..1000).map(|i| i + i * i)));
    println!("awaited {} sums, which match the CPU's", sums.len());
    Ok(())
}
