//! Streams batches through two queues: one moves the next batch while the other computes.
//!
//! No event is passed between the queues. Each buffer orders the commands that use it.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels gpu.cl --out gpu.rs`.

mod gpu;

use std::time::Duration;

use gpu::Kernels;
use opencl_rt::{Context, Device, DeviceKind, Event, Pinned, Queue, Result};

const BATCHES: usize = 6;

fn scramble(rounds: u32, value: u32) -> u32 {
    (0..rounds).fold(value, |x, i| {
        (x ^ (x >> 15)).wrapping_mul(2654435761).wrapping_add(i)
    })
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let (len, rounds) = match device.kind()? {
        DeviceKind::Gpu => (1 << 22, 2000),
        DeviceKind::Cpu => (1 << 18, 20),
        _ => (1 << 10, 8),
    };
    let context = Context::new(&device)?;
    let timed = Queue::builder(&context).profiling(true);
    let (transfer, compute) = (timed.clone().build()?, timed.build()?);
    let kernels = Kernels::new(&context)?;

    let mut batches = Vec::new();
    for batch in 0..BATCHES {
        let mut host = Pinned::zeros(&context, len)?;
        host.iter_mut()
            .zip((batch * len) as u32..)
            .for_each(|(slot, value)| *slot = value);
        batches.push((host, transfer.zeros::<u32>(len)?));
    }

    let (mut launches, mut uploads) = (Vec::new(), Vec::new());
    for (host, mut buffer) in batches {
        let upload = transfer.write_async(&mut buffer, host)?;
        launches.push(kernels.scramble_with_event(&compute, rounds, &mut buffer)?);
        compute.flush()?;
        uploads.push((upload, buffer));
    }

    let (mut moves, mut downloads) = (Vec::new(), Vec::new());
    for (upload, buffer) in uploads {
        moves.push(upload.event().clone());
        let download = transfer.read_async(&buffer, upload.wait()?)?;
        moves.push(download.event().clone());
        downloads.push(download);
    }
    for (batch, download) in downloads.into_iter().enumerate() {
        let results = download.wait()?;
        for i in (0..len).step_by(len >> 10) {
            assert_eq!(results[i], scramble(rounds, (batch * len + i) as u32));
        }
    }

    println!("{BATCHES} batches match the CPU");
    match overlap(&launches, &moves) {
        Ok(time) => println!("transfers and kernels overlapped for {time:?}"),
        // Not every driver times its commands.
        Err(error) => println!("the overlap is not known: {error}"),
    }
    Ok(())
}

fn overlap(launches: &[Event], moves: &[Event]) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for launch in launches {
        let launch = launch.profile()?;
        for moved in moves {
            let moved = moved.profile()?;
            let (start, end) = (
                launch.started.max(moved.started),
                launch.ended.min(moved.ended),
            );
            total += end.saturating_sub(start);
        }
    }
    Ok(total)
}
