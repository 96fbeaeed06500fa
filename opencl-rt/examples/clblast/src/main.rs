//! Multiplies matrices with CLBlast. On Debian it needs `apt-get install libclblast-dev libclang1`.

mod clblast {
    include!(concat!(env!("OUT_DIR"), "/clblast_c.rs"));
}

use clblast::api::{Layout, Transpose, sgemm};
use opencl_rt::sys::api::{CommandQueue, Mem};
use opencl_rt::{Buffer, Context, Device, Queue, Result};

/// Sets `c` to `a` times `b`. Each has `n` rows of `n` numbers.
fn multiply(
    queue: &Queue,
    n: u16,
    a: &Buffer<f32>,
    b: &Buffer<f32>,
    c: &mut Buffer<f32>,
) -> Result<()> {
    let (n, rows, plain) = (usize::from(n), Layout::ROW_MAJOR, Transpose::NO);
    // SAFETY: CLBlast reads `a` and `b` and writes `c` on the lent queue, after checking their sizes.
    unsafe {
        queue.lend((a, b, c), |queue, (a, b, c)| {
            let queue = CommandQueue::retain_raw(queue)?;
            let (a, b, c) = (
                Mem::retain_raw(a)?,
                Mem::retain_raw(b)?,
                Mem::retain_raw(c)?,
            );
            sgemm(
                rows, plain, plain, n, n, n, 1.0, &a, 0, n, &b, 0, n, 0.0, &c, 0, n, &queue, None,
            )
        })??;
    }
    Ok(())
}

fn main() -> Result<()> {
    const N: usize = 64;
    let context = Context::new(&Device::best()?)?;
    let (transfers, compute) = (context.queue()?, context.queue()?);
    let left = Vec::from_iter((0..N * N).map(|i| (i % 7) as f32));
    let right = Vec::from_iter((0..N * N).map(|i| (i % 5) as f32));

    // Nothing here waits for anything by hand: the runtime orders the two queues.
    let (mut a, b, mut c) = (
        transfers.zeros(N * N)?,
        transfers.upload(&right)?,
        transfers.zeros(N * N)?,
    );
    let _upload = transfers.write_async(&mut a, left.clone())?;
    multiply(&compute, N as u16, &a, &b, &mut c)?;
    let product = transfers.download(&c)?;

    let expected = |i: usize| {
        (0..N)
            .map(|k| left[i / N * N + k] * right[k * N + i % N])
            .sum()
    };
    assert_eq!(product, Vec::<f32>::from_iter((0..N * N).map(expected)));
    println!("the product starts with {:?}", &product[..4]);

    let error = multiply(&compute, N as u16, &a, &b, &mut compute.zeros(N)?).unwrap_err();
    println!("{error}");
    Ok(())
}
