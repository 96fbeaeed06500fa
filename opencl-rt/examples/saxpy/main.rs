//! `y += a * x` on the best device. `saxpy.rs` is generated from `saxpy.cl`.

mod saxpy;

use opencl_rt::{Context, Device, Result};

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let (queue, kernels) = (context.queue()?, saxpy::Kernels::new(&context)?);

    let x = queue.upload(&[1.0; 1024])?;
    let mut y = queue.upload(&[2.0; 1024])?;
    kernels.saxpy(&queue, x.len(), 3.0, &x, &mut y)?;

    assert_eq!(queue.download(&y)?, [5.0; 1024]);
    println!("saxpy gave the right numbers on {}", queue.device().name()?);
    Ok(())
}
