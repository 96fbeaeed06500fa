//! A matrix product in tiles, which each work-group shares through local memory.
//!
//! The size of a tile is given at load.

use opencl_rt::{Context, Device, Result, cl_kernels};

const SOURCE: &str = "
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void product(uint rows, uint inner, uint columns,
             global const float *a, global const float *b, global float *c) {
    local float tile_a[TILE * TILE], tile_b[TILE * TILE];
    size_t column = get_global_id(0), row = get_global_id(1);
    size_t x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (size_t start = 0; start < inner; start += TILE) {
        tile_a[y * TILE + x] = a[row * inner + start + x];
        tile_b[y * TILE + x] = b[(start + y) * columns + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t k = 0; k < TILE; k++) sum += tile_a[y * TILE + k] * tile_b[k * TILE + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * columns + column] = sum;
}";

#[cl_kernels(source = SOURCE)]
unsafe extern "C" {
    #[range(columns, rows)]
    #[check(len(a) == rows * inner, len(b) == inner * columns, len(c) == rows * columns)]
    fn product(rows: u32, inner: u32, columns: u32, a: &[f32], b: &[f32], c: &mut [f32]);
}

const TILE: usize = 8;
const ROWS: usize = 3 * TILE;
const INNER: usize = 5 * TILE;
const COLUMNS: usize = 4 * TILE;

fn main() -> Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let kernels = Kernels::with_options(&context, |program| program.define("TILE", TILE))?;

    // Small whole numbers keep every sum exact.
    let a: Vec<f32> = (0..ROWS * INNER).map(|i| (i % 7) as f32).collect();
    let b: Vec<f32> = (0..INNER * COLUMNS)
        .map(|i| (i % 11) as f32 - 5.0)
        .collect();
    let (device_a, device_b) = (queue.upload(&a)?, queue.upload(&b)?);
    let mut device_c = queue.zeros::<f32>(ROWS * COLUMNS)?;

    let (rows, inner, columns) = (ROWS as u32, INNER as u32, COLUMNS as u32);
    // SAFETY: each size is a multiple of the tile's. The words check the rest.
    unsafe {
        kernels.product(
            &queue,
            rows,
            inner,
            columns,
            &device_a,
            &device_b,
            &mut device_c,
        )?
    };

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
