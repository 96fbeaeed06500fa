//! Solves a sparse system by conjugate gradients, in `f32` and in `f64`.
//!
//! `cargo run --example conjugate_gradients --features algorithms`
//!
//! `float.rs` comes from `opencl-sys-gen kernels gpu.cl -D T=float --out float.rs`, and `double.rs` likewise.

mod double;
mod float;

use opencl_rt::algorithms::dot;
use opencl_rt::{Capability, Context, Device, Queue, Result};

const N: u32 = 500;

/// Defines a function that solves `A x = 1` with one module's kernels, and returns the worst residual.
macro_rules! solver {
    ($solve:ident, $module:ident, $T:ty) => {
        fn $solve(queue: &Queue, tolerance: $T) -> Result<$T> {
            let kernels = $module::Kernels::new(queue.context())?;
            let (starts, columns, values) = matrix();
            let (starts, columns) = (queue.upload(&starts)?, queue.upload(&columns)?);
            let values = queue.upload(&Vec::from_iter(values.into_iter().map(<$T>::from)))?;

            let mut residual = queue.upload::<$T>(&[1.0; N as usize])?;
            let (mut x, mut product) = (queue.zeros(N as usize)?, queue.zeros(N as usize)?);
            let mut direction = queue.duplicate(&residual)?;
            let mut norm = dot(queue, &residual, &residual)?;
            while norm.sqrt() > tolerance {
                kernels.multiply(queue, &starts, &columns, &values, &direction, &mut product)?;
                let step = norm / dot(queue, &direction, &product)?;
                kernels.combine(queue, step, &direction, 1.0, &mut x)?;
                kernels.combine(queue, -step, &product, 1.0, &mut residual)?;
                let last = std::mem::replace(&mut norm, dot(queue, &residual, &residual)?);
                kernels.combine(queue, 1.0, &residual, norm / last, &mut direction)?;
            }

            let x = queue.download(&x)?;
            let at = |row: usize| x.get(row).copied().unwrap_or(0.0);
            let error = |row: usize| 4.0 * x[row] - at(row.wrapping_sub(1)) - at(row + 1) - 1.0;
            let errors = (0..x.len()).map(|row| error(row).abs());
            Ok(errors.max_by(<$T>::total_cmp).unwrap_or(0.0))
        }
    };
}

solver!(solve_f32, float, f32);
solver!(solve_f64, double, f64);

/// `A` in compressed rows. It has 4 on its diagonal and -1 beside it.
fn matrix() -> (Vec<u32>, Vec<u32>, Vec<i8>) {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..N {
        for column in row.saturating_sub(1)..N.min(row + 2) {
            columns.push(column);
            values.push(if column == row { 4 } else { -1 });
        }
        starts.push(columns.len() as u32);
    }
    (starts, columns, values)
}

fn main() -> Result<()> {
    let queue = Context::new(&Device::best()?)?.queue()?;
    assert!(solve_f32(&queue, 1e-5)? < 1e-5);
    if queue.device().supports(Capability::Double)? {
        assert!(solve_f64(&queue, 1e-13)? < 1e-13);
    }
    println!("conjugate gradients solved {N} equations");
    Ok(())
}
