//! Finds a signal's frequency with clFFT. On Debian it needs `apt-get install libclfft-dev libclang1`.

mod clfft {
    include!(concat!(env!("OUT_DIR"), "/clFFT.rs"));
}

use std::f32::consts::TAU;

use clfft::api::{Dim, Direction, Plan, create_default_plan, enqueue_transform, setup, teardown};
use opencl_rt::sys::api::{self, CommandQueue, Mem};
use opencl_rt::{Buffer, Context, Device, Queue, Result};

/// A real and an imaginary part.
type Complex = [f32; 2];

/// A transform of one length. Dropping it destroys clFFT's plan.
struct Fft {
    plan: Plan,
    len: usize,
}

impl Fft {
    fn new(context: &Context, len: usize) -> Result<Self> {
        // SAFETY: the context is live, and clFFT reads one length for one dimension.
        let plan = unsafe {
            let context = api::Context::retain_raw(context.as_raw())?;
            create_default_plan(&context, Dim::CLFFT_1D, [len, 1, 1])?
        };
        Ok(Self { plan, len })
    }

    fn run(&self, queue: &Queue, direction: Direction, data: &mut Buffer<Complex>) -> Result<()> {
        assert_eq!(data.len(), self.len);
        // SAFETY: clFFT reads and writes the plan's length of `data`, on the lent queue.
        unsafe {
            queue.lend((data,), |queue, (data,)| {
                let (queue, data) = (CommandQueue::retain_raw(queue)?, Mem::retain_raw(data)?);
                enqueue_transform(&self.plan, direction, &queue, &[], None, &data, None)
            })??;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    const N: usize = 64;
    let context = Context::new(&Device::best()?)?;
    let queue = context.queue()?;
    let angles = (0..N).map(|i| TAU * 5.0 * i as f32 / N as f32);
    let signal = Vec::from_iter(angles.map(|angle| [angle.cos(), angle.sin()]));
    let mut data = queue.upload(&signal)?;

    // SAFETY: nothing else uses clFFT yet.
    unsafe { setup() }?;
    let fft = Fft::new(&context, N)?;
    fft.run(&queue, Direction::CLFFT_FORWARD, &mut data)?;
    for (frequency, [re, im]) in queue.download(&data)?.into_iter().enumerate() {
        if re.hypot(im) > 0.01 {
            println!("frequency {frequency} has the strength {:.1}", re.hypot(im));
        }
    }

    let handle = fft.plan.as_raw();
    drop(fft);
    // SAFETY: clFFT looks the number up before it uses it.
    let status = unsafe { clfft::clfftGetPlanBatchSize(handle, &mut 0) };
    println!("the plan is gone: {}", status == clfft::CLFFT_INVALID_PLAN);
    // SAFETY: no plan is left.
    unsafe { teardown() }?;
    Ok(())
}
