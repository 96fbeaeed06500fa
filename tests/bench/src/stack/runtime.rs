//! The runtime, with its default settings.

use opencl_rt::{Buffer, Kernel, Queue};

use super::{ITEMS, KERNEL, SOURCE, Stack, retained};
use crate::Result;
use crate::rig::{Rig, Shared};

pub struct Runtime(Queue);

impl Stack for Runtime {
    type Buffer = Buffer<u32>;
    type Kernel = Kernel;

    fn new(rig: &Rig) -> Result<Self> {
        Ok(Self(rig.context.queue()?))
    }

    fn adopt(&self, shared: &Shared) -> Result<Buffer<u32>> {
        // SAFETY: the reference is new, and each stack finishes its commands before the next runs.
        Ok(unsafe { Buffer::from_raw(self.0.context(), retained(shared)?) }?)
    }

    fn zeros(&self, len: usize) -> Result<Buffer<u32>> {
        let buffer = self.0.zeros(len)?;
        self.finish().map(|()| buffer)
    }

    fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) -> Result {
        Ok(self.0.write(&mut buffer.slice_mut(..data.len())?, data)?)
    }

    fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) -> Result {
        Ok(self.0.read(&buffer.slice(..data.len())?, data)?)
    }

    fn build(&self) -> Result<Kernel> {
        Ok(self.0.context().program(SOURCE).build()?.kernel(KERNEL)?)
    }

    unsafe fn launch(
        &self,
        kernel: &mut Kernel,
        [a, b, sum]: &mut [Buffer<u32>; 3],
        [x, y, z]: [u32; 3],
    ) -> Result {
        // SAFETY: the caller vouches for the buffers.
        Ok(unsafe { kernel.launch(&self.0, ITEMS, (&*a, &*b, sum, x, y, z)) }?)
    }

    unsafe fn relaunch(
        &self,
        kernel: &mut Kernel,
        buffers: &mut [Buffer<u32>; 3],
        scalars: [u32; 3],
    ) -> Result {
        // SAFETY: these arguments were good for the last launch.
        unsafe { self.launch(kernel, buffers, scalars) }
    }

    fn finish(&self) -> Result {
        Ok(self.0.finish()?)
    }
}
