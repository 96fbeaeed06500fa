//! Solves a sparse system by conjugate gradients, in `f32` and in `f64`.
//!
//! `cargo run --example conjugate_gradients --features algorithms`

use std::ops::{Div, Neg};

use opencl_rt::algorithms::{Number, dot};
use opencl_rt::{Capability, Context, Device, Float, Queue, Result, cl_kernels};

const SOURCE: &str = "
// The matrix is in compressed rows. An index that is out of range is skipped.
kernel void multiply(uint n, uint entries, global const uint *starts, global const uint *columns,
                     global const T *values, global const T *x, global T *y) {
    size_t row = get_global_id(0);
    T sum = 0;
    for (uint at = starts[row]; at < min(starts[row + 1], entries); at++)
        if (columns[at] < n) sum += values[at] * x[columns[at]];
    y[row] = sum;
}

kernel void combine(uint n, T a, global const T *x, T b, global T *y) {
    y[get_global_id(0)] = a * x[get_global_id(0)] + b * y[get_global_id(0)];
}";

#[cl_kernels(source = SOURCE, generic(T: Float))]
unsafe extern "C" {
    #[range(n)]
    #[check(len(starts) == n + 1)]
    safe fn multiply(
        #[len(x, y)] n: u32,
        #[len(columns, values)] entries: u32,
        starts: &[u32],
        columns: &[u32],
        values: &[T],
        x: &[T],
        y: &mut [T],
    );

    #[range(n)]
    safe fn combine(#[len(x, y)] n: u32, a: T, x: &[T], b: T, y: &mut [T]);
}

const N: u32 = 500;

/// Solves `A x = 1`, where `A` has 4 on its diagonal and -1 beside it. Returns the worst residual.
fn solve<T>(queue: &Queue, tolerance: f64) -> Result<f64>
where
    T: Float + Number + From<f32> + Into<f64> + Div<Output = T> + Neg<Output = T>,
{
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..N {
        for column in row.saturating_sub(1)..N.min(row + 2) {
            columns.push(column);
            values.push(T::from(if column == row { 4.0 } else { -1.0 }));
        }
        starts.push(columns.len() as u32);
    }
    let (starts, columns) = (queue.upload(&starts)?, queue.upload(&columns)?);
    let (values, one) = (queue.upload(&values)?, T::from(1.0));
    let kernels = Kernels::<T>::new(queue.context())?;

    let mut residual = queue.upload(&[one; N as usize])?;
    let (mut x, mut product) = (queue.zeros(N as usize)?, queue.zeros(N as usize)?);
    let mut direction = queue.duplicate(&residual)?;
    let mut norm = dot(queue, &residual, &residual)?;
    while norm.into().sqrt() > tolerance {
        kernels.multiply(queue, &starts, &columns, &values, &direction, &mut product)?;
        let step = norm / dot(queue, &direction, &product)?;
        kernels.combine(queue, step, &direction, one, &mut x)?;
        kernels.combine(queue, -step, &product, one, &mut residual)?;
        let last = std::mem::replace(&mut norm, dot(queue, &residual, &residual)?);
        kernels.combine(queue, one, &residual, norm / last, &mut direction)?;
    }

    let x = Vec::from_iter(queue.download(&x)?.into_iter().map(Into::<f64>::into));
    let at = |row: usize| x.get(row).copied().unwrap_or(0.0);
    let error = |row: usize| (4.0 * x[row] - at(row.wrapping_sub(1)) - at(row + 1) - 1.0).abs();
    Ok((0..x.len())
        .map(error)
        .max_by(f64::total_cmp)
        .unwrap_or(0.0))
}

fn main() -> Result<()> {
    let queue = Context::new(&Device::best()?)?.queue()?;
    assert!(solve::<f32>(&queue, 1e-5)? < 1e-5);
    if queue.device().supports(Capability::Double)? {
        assert!(solve::<f64>(&queue, 1e-13)? < 1e-13);
    }
    println!("conjugate gradients solved {N} equations");
    Ok(())
}
