//! Sums an array in passes: each work-group leaves one number for the next pass.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels gpu.cl --out gpu.rs`.

mod gpu;

use gpu::Kernels;
use opencl_rt::{Context, Device, Local, Queue, Result};

fn sum(queue: &Queue, numbers: &[u64]) -> Result<u64> {
    let kernels = Kernels::new(queue.context())?;
    let limits = kernels
        .program()
        .kernel("sum")?
        .work_group_info(queue.device())?;
    let group = 1 << limits.max_size.clamp(2, 64).ilog2();

    let mut values = queue.upload(numbers)?;
    while values.len() > 1 {
        let mut sums = queue.zeros(values.len().div_ceil(group))?;
        kernels.sum(queue, &values, &mut sums, Local::new(group))?;
        // The old buffer can go while the kernel still reads it.
        values = sums;
    }
    Ok(queue.download(&values)?[0])
}

fn main() -> Result<()> {
    let queue = Context::new(&Device::best()?)?.queue()?;
    let numbers: Vec<u64> = (0..10_000).map(|i| i * i).collect();
    let total = sum(&queue, &numbers)?;
    assert_eq!(total, numbers.iter().sum());
    println!("the squares below 10,000 squared add up to {total}");
    Ok(())
}
