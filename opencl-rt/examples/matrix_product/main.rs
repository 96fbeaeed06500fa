//! A matrix product in tiles, which each work-group shares through local memory.
//!
//! The size of a tile is given at load.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels gpu.cl --const TILE=4u --out gpu.rs`.

mod gpu;

use gpu::{Constants, Kernels};
use opencl_rt::{Context, Device, Result};

const TILE: usize = 8;
const ROWS: usize = 3 * TILE;
const INNER: usize = 5 * TILE;
const COLUMNS: usize = 4 * TILE;

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let kernels = Kernels::with_constants(&context, Constants { tile: TILE as u32 })?;

    // Small whole numbers keep every sum exact.
    let a: Vec<f32> = (0..ROWS * INNER).map(|i| (i % 7) as f32).collect();
    let b: Vec<f32> = (0..INNER * COLUMNS)
        .map(|i| (i % 11) as f32 - 5.0)
        .collect();
    let (device_a, device_b) = (queue.upload(&a)?, queue.upload(&b)?);
    let mut device_c = queue.zeros::<f32>(ROWS * COLUMNS)?;

    let (rows, inner, columns) = (ROWS as u32, INNER as u32, COLUMNS as u32);
    kernels.product(
        &queue,
        rows,
        inner,
        columns,
        &device_a,
        &device_b,
        &mut device_c,
    )?;

    for (i, value) in queue.download(&device_c)?.into_iter().enumerate() {
        let (row, column) = (i / COLUMNS, i % COLUMNS);
        let expected: f32 = (0..INNER)
            .map(|k| a[row * INNER + k] * b[k * COLUMNS + column])
            .sum();
        assert_eq!(value, expected, "row {row}, column {column}");
    }
    println!("the {ROWS} by {COLUMNS} product matches the CPU's");
    Ok(())
}
