//! A box filter from two kernel files that share a header. Its tile is as large as the device allows.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels sum.cl mean.cl --const TILE=4u --out gpu.rs`.

mod gpu;

use gpu::{Constants, Grid, Kernels, RADIUS, WINDOW};
use opencl_rt::{Context, Device, Result, info};

/// The largest tile whose work-items fit a work-group, and whose cells fit local memory.
fn choose_tile(device: &Device) -> Result<u32> {
    let items = device.info(info::DEVICE_MAX_WORK_GROUP_SIZE)?;
    let sides = device.info(info::DEVICE_MAX_WORK_GROUP_SIZES)?;
    let cells = device.info(info::DEVICE_LOCAL_MEM_SIZE)? as usize / size_of::<f32>();
    let by_memory = cells.isqrt() - 2 * RADIUS as usize;
    Ok(items.isqrt().min(sides[0]).min(sides[1]).min(by_memory) as u32)
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let context = Context::new(&device)?;
    let queue = context.queue()?;
    let tile = choose_tile(&device)?;
    let kernels = Kernels::with_constants(&context, Constants { tile })?;

    let grid = Grid {
        width: 100,
        height: 75,
    };
    let cells = Vec::from_iter((0..grid.width * grid.height).map(|i| (i % 13) as f32));
    let mut means = queue.zeros(cells.len())?;
    kernels.sum_windows(&queue, grid, &queue.upload(&cells)?, &mut means)?;
    kernels.divide(&queue, grid, &mut means)?;

    let (width, height) = (grid.width as i32, grid.height as i32);
    let around = |at: i32, end: i32| (at - RADIUS).max(0)..(at + RADIUS + 1).min(end);
    for (i, mean) in (0..).zip(queue.download(&means)?) {
        let rows = around(i / width, height);
        let window = rows.flat_map(|row| around(i % width, width).map(move |x| row * width + x));
        let sum: f32 = window.map(|at| cells[at as usize]).sum();
        assert!((mean - sum / WINDOW.pow(2) as f32).abs() < 1e-4, "cell {i}");
    }
    println!("with tiles of {tile} by {tile}, every mean matches the CPU's");
    Ok(())
}
