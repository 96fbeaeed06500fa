//! Splits one job over every device of every platform, in proportion to their measured speed.
//! With PoCL-Remote, the devices can be on other machines: see `docs/devices.md`.
//!
//! The job is to find the inverses of 1, 2, 3 ... modulo a prime, which are quick to check.
//!
//! `gpu.rs` comes from `opencl-sys-gen kernels gpu.cl --out gpu.rs`.

mod gpu;
mod shares;

use std::error::Error;
use std::ops::Range;
use std::time::Instant;
use std::{process, thread};

use gpu::Kernels;
use opencl_rt::{Context, Device, Queue, Result, sys};

const PRIME: u32 = 4_294_967_291;
const LARGEST_JOB: usize = 1 << 21;

/// One device, in a context of its own. A context cannot span platforms.
struct Worker {
    queue: Queue,
    kernels: Kernels,
}

impl Worker {
    fn new(device: &Device) -> Result<Self> {
        let context = Context::new(device)?;
        Ok(Self {
            queue: context.queue()?,
            kernels: Kernels::new(&context)?,
        })
    }

    /// Does a part of the job. Item 0 is the number 1.
    fn run(&self, items: Range<usize>) -> Result<Vec<u32>> {
        let mut inverses = self.queue.zeros(items.len())?;
        let first = items.start as u32 + 1;
        (self.kernels).invert(&self.queue, PRIME, first, &mut inverses)?;
        self.queue.download(&inverses)
    }

    /// Items per second, with the download, on the first sample that is large enough to time.
    fn speed(&self) -> Result<f64> {
        let mut len = 64;
        loop {
            // Some drivers finish building at the first launch of each size, so that is not timed.
            self.run(0..len)?;
            let start = Instant::now();
            self.run(0..len)?;
            let seconds = start.elapsed().as_secs_f64();
            if seconds > 0.05 || len >= LARGEST_JOB {
                return Ok(len as f64 / seconds);
            }
            len *= 8;
        }
    }
}

/// Ends the program without waiting for the other devices. When a PoCL-Remote daemon dies, the
/// daemons that were connected to it stop answering.
fn fail(device: &str, error: opencl_rt::Error) -> ! {
    eprintln!("{device} failed: {error}");
    process::exit(1)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut workers, mut speeds) = (Vec::new(), Vec::new());
    for (index, device) in Device::all()?.iter().enumerate() {
        // Two machines may have devices of the same name.
        let name = format!("device {index} ({})", device.name().unwrap_or_default());
        match Worker::new(device).and_then(|worker| Ok((worker.speed()?, worker))) {
            Ok((speed, worker)) => {
                workers.push((name, worker));
                speeds.push(speed);
            }
            Err(error) if error.code() == Some(sys::CL_DEVICE_NOT_AVAILABLE) => fail(&name, error),
            Err(error) => println!("{name} is passed over: {error}"),
        }
    }
    if workers.is_empty() {
        return Err("no device can run the job; the example `devices` says what to do".into());
    }

    // At most a second's work, so that a simulator can do it alone.
    let len = LARGEST_JOB.min(speeds.iter().sum::<f64>().ceil() as usize);
    let shares = shares::shares(len, &speeds);
    for (((name, _), share), speed) in workers.iter().zip(&shares).zip(&speeds) {
        let (items, percent) = (share.len(), 100.0 * share.len() as f64 / len as f64);
        println!("{name} takes {items} items, {percent:.1}%, at {speed:.0} a second");
    }

    let parts = thread::scope(|scope| {
        // Every thread starts before any is joined.
        let threads = Vec::from_iter(workers.iter().zip(shares).map(|((name, worker), share)| {
            scope.spawn(move || worker.run(share).unwrap_or_else(|error| fail(name, error)))
        }));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    });

    let inverses = parts.concat();
    assert_eq!(inverses.len(), len);
    for (number, inverse) in (1u64..).zip(inverses) {
        let product = number * u64::from(inverse) % u64::from(PRIME);
        assert_eq!(product, 1, "{inverse} is not the inverse of {number}");
    }
    println!(
        "all {len} results are right; devices used: {}",
        workers.len()
    );
    Ok(())
}
