//! The ocl crate.

use ocl::{Buffer, Context, Kernel, Program, Queue};

use super::{ITEMS, KERNEL, SOURCE, Stack};
use crate::Result;
use crate::rig::{Rig, Shared};

pub struct Ocl {
    queue: Queue,
    context: Context,
}

impl Stack for Ocl {
    type Buffer = Buffer<u32>;
    type Kernel = Kernel;

    fn new(rig: &Rig) -> Result<Self> {
        let context = rig.referee.context();
        let queue = Queue::new(&context, rig.referee.device(), None)?;
        Ok(Self { queue, context })
    }

    fn adopt(&self, shared: &Shared) -> Result<Buffer<u32>> {
        let mut buffer = shared.clone();
        buffer.set_default_queue(self.queue.clone());
        Ok(buffer)
    }

    fn zeros(&self, len: usize) -> Result<Buffer<u32>> {
        // The builder waits for its fill.
        Ok(Buffer::builder()
            .queue(self.queue.clone())
            .len(len)
            .fill_val(0)
            .build()?)
    }

    fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) -> Result {
        Ok(buffer.write(data).enq()?)
    }

    fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) -> Result {
        Ok(buffer.read(data).enq()?)
    }

    fn build(&self) -> Result<Kernel> {
        let program = Program::builder()
            .src(SOURCE)
            .devices(self.queue.device())
            .build(&self.context)?;
        let unset = None::<&Buffer<u32>>;
        Ok(Kernel::builder()
            .program(&program)
            .name(KERNEL)
            .queue(self.queue.clone())
            .global_work_size(ITEMS)
            .arg(unset)
            .arg(unset)
            .arg(unset)
            .arg(0_u32)
            .arg(0_u32)
            .arg(0_u32)
            .build()?)
    }

    unsafe fn launch(
        &self,
        kernel: &mut Kernel,
        buffers: &mut [Buffer<u32>; 3],
        scalars: [u32; 3],
    ) -> Result {
        for (index, buffer) in (0_u32..).zip(&*buffers) {
            kernel.set_arg(index, buffer)?;
        }
        for (index, value) in (3_u32..).zip(scalars) {
            kernel.set_arg(index, value)?;
        }
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.relaunch(kernel, buffers, scalars) }
    }

    unsafe fn relaunch(
        &self,
        kernel: &mut Kernel,
        _: &mut [Buffer<u32>; 3],
        _: [u32; 3],
    ) -> Result {
        // SAFETY: the caller vouches for the arguments that are set.
        Ok(unsafe { kernel.enq() }?)
    }

    fn finish(&self) -> Result {
        Ok(self.queue.finish()?)
    }
}
