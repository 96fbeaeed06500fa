//! Odd lengths, unaligned slices and rows, beside round sizes and whole buffers.

use std::time::Duration;

use opencl_rt::{Buffer, Context, FastPath, NdRange, Queue};

use super::common::Kernels;
use crate::Result;
use crate::race::{race, time, verify};
use crate::report::{Report, Target, seconds, table};
use crate::rig::Rig;

const LEN: usize = 1 << 24;
const PRIME: usize = 16_777_259;
const ROWS: usize = 1000;

/// Returns the time of saxpy at many lengths, without and with the split.
pub fn run(rig: &Rig, report: &mut Report) -> Result<Vec<(usize, [f64; 2])>> {
    // Where a context has several queues, a chunk gets a sub-buffer, to run beside the others.
    let context = Context::new(&rig.device)?;
    let (queue, kernels) = (context.queue()?, Kernels::new(&context)?);
    let (x, mut y) = (queue.upload(&vec![1.0; 2 * LEN])?, queue.zeros(2 * LEN)?);
    kernels.saxpy(&queue, PRIME, 1.0, &x, &mut y.slice_mut(1..)?)?;
    let expected = [
        vec![0],
        vec![1f32.to_bits(); PRIME],
        vec![0; 2 * LEN - PRIME - 1],
    ]
    .concat();
    verify::<Kernels>("a split launch", &queue.download(&y.cast()?)?, &expected)?;

    let mut lines = Vec::new();
    let mut compare = |what: &str,
                       target: f64,
                       launch: &mut dyn FnMut(bool) -> opencl_rt::Result<()>|
     -> Result {
        let [round, odd] = race(Duration::from_secs(1), 1, |index| {
            batch(&queue, 4, || launch(index == 1))
        })?;
        lines.push(format!(
            "| {what} | {} | {} |",
            seconds(&odd),
            seconds(&round)
        ));
        report.ratio(
            &format!("{what}: time ÷ the round case's"),
            odd.over(&round),
            Some(Target::AtMost(target)),
        );
        Ok(())
    };
    compare("saxpy on a prime length", 1.15, &mut |is_odd| {
        kernels.saxpy(&queue, if is_odd { PRIME } else { LEN }, 1.0, &x, &mut y)
    })?;
    for (len, what) in [
        (LEN - 2, "saxpy on 2^24 - 2 elements"),
        (16_769_023 / 101 * 101, "saxpy on an odd multiple of 101"),
    ] {
        compare(what, 1.15, &mut |is_odd| {
            kernels.saxpy(&queue, if is_odd { len } else { LEN }, 1.0, &x, &mut y)
        })?;
    }
    for [width, height] in [[4093, 4091], [4094, 4096], [2039, 8231]] {
        compare(
            &format!("A stencil on {width} by {height}"),
            1.15,
            &mut |is_odd| {
                let [width, height] = if is_odd { [width, height] } else { [4096; 2] };
                kernels.stencil(
                    &queue,
                    NdRange::new([width, height]),
                    width as i32,
                    height as i32,
                    &x,
                    &mut y,
                )
            },
        )?;
    }
    compare(
        "saxpy on an unaligned slice",
        1.1,
        &mut |is_odd| match is_odd {
            true => kernels.saxpy(&queue, LEN, 1.0, &x.slice(1..)?, &mut y.slice_mut(1..)?),
            false => kernels.saxpy(&queue, LEN, 1.0, &x, &mut y),
        },
    )?;
    for len in [1024, 1000] {
        let mut whole: Vec<Buffer<f32>> = (0..ROWS)
            .map(|_| queue.zeros(len))
            .collect::<opencl_rt::Result<_>>()?;
        compare(
            &format!("1,000 launches on rows of {len}"),
            1.15,
            &mut |is_odd| match is_odd {
                true => (y.chunks_mut(len)?.take(ROWS))
                    .try_for_each(|mut row| kernels.saxpy(&queue, len, 1.0, &x, &mut row)),
                false => whole
                    .iter_mut()
                    .try_for_each(|row| kernels.saxpy(&queue, len, 1.0, &x, row)),
            },
        )?;
    }
    table("Work | Time | The round case", &lines);

    let plain = Context::builder(std::slice::from_ref(&rig.device))
        .fast_path(FastPath::Split, false)
        .build()?;
    let (plain_queue, plain_kernels) = (plain.queue()?, Kernels::new(&plain)?);
    let (plain_x, mut plain_y) = (plain_queue.zeros(2 * LEN)?, plain_queue.zeros(2 * LEN)?);
    let is_prime = |len: &usize| (2..=len.isqrt()).all(|part| !len.is_multiple_of(part));
    let lengths = (12..=24)
        .flat_map(|power| [Some(1 << power), (3 << (power - 1)..).find(is_prime)])
        .flatten();
    let point = |len| {
        let times = race(Duration::ZERO, 1, |index| match index {
            0 => batch(&plain_queue, 2, || {
                plain_kernels.saxpy(&plain_queue, len, 1.0, &plain_x, &mut plain_y)
            }),
            _ => batch(&queue, 2, || kernels.saxpy(&queue, len, 1.0, &x, &mut y)),
        })?;
        Ok((len, times.map(|timing| timing.median)))
    };
    lengths.map(point).collect()
}

/// The seconds for each of `count` launches, after one that is not timed.
fn batch(
    queue: &Queue,
    count: u32,
    mut launch: impl FnMut() -> opencl_rt::Result<()>,
) -> Result<f64> {
    launch().and_then(|()| queue.finish())?;
    let seconds = time(|| {
        Ok((0..count)
            .try_for_each(|_| launch())
            .and_then(|()| queue.finish())?)
    })?;
    Ok(seconds / f64::from(count))
}
