//! Awaits transfers and a launch. Any executor will do; this one is `pollster`.

use opencl_rt::{Context, Device, Kernel, Queue, Result};

const SOURCE: &str = "kernel void add(global const int *a, global int *b) {
    b[get_global_id(0)] += a[get_global_id(0)];
}";

async fn add(queue: &Queue, kernel: &mut Kernel, a: Vec<i32>, b: Vec<i32>) -> Result<Vec<i32>> {
    let (mut left, mut right) = (queue.zeros(a.len())?, queue.zeros(a.len())?);
    // A transfer owns its vector until it is awaited.
    let uploads = (
        queue.write_async(&mut left, a)?,
        queue.write_async(&mut right, b)?,
    );
    let (_a, b) = (uploads.0.await?, uploads.1.await?);
    // SAFETY: the kernel touches one element per work-item, and both buffers have that many.
    unsafe { kernel.launch_with_event(queue, left.len(), (&left, &mut right))? }.await?;
    queue.read_async(&right, b)?.await
}

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let mut kernel = context.program(SOURCE).build()?.kernel("add")?;

    let (a, b) = ((0..1000).collect(), (0..1000).map(|i| i * i).collect());
    let sums = pollster::block_on(add(&queue, &mut kernel, a, b))?;
    assert!(sums.iter().copied().eq((0..1000).map(|i| i + i * i)));
    println!("awaited {} sums, which match the CPU's", sums.len());
    Ok(())
}
