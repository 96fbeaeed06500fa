//! The runtime, with its default settings.

use std::marker::PhantomData;

use opencl_rt::{Buffer, Context, Kernel, Queue};

pub use super::weigh::Kernels as Typed;
use super::{ITEMS, KERNEL, SOURCE, Stack, retained};
use crate::Result;
use crate::rig::{Rig, Shared};

/// `K` is how it launches.
pub struct Runtime<K = Kernel>(Queue, PhantomData<K>);

pub trait Launcher: Sized + 'static {
    fn build(context: &Context) -> opencl_rt::Result<Self>;

    /// # Safety
    ///
    /// As for [`Stack::launch`].
    unsafe fn run(
        &mut self,
        queue: &Queue,
        buffers: &mut [Buffer<u32>; 3],
        scalars: [u32; 3],
    ) -> opencl_rt::Result<()>;
}

impl Launcher for Kernel {
    fn build(context: &Context) -> opencl_rt::Result<Self> {
        context.program(SOURCE).build()?.kernel(KERNEL)
    }

    #[inline]
    unsafe fn run(
        &mut self,
        queue: &Queue,
        [a, b, sum]: &mut [Buffer<u32>; 3],
        [x, y, z]: [u32; 3],
    ) -> opencl_rt::Result<()> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.launch(queue, ITEMS, (&*a, &*b, sum, x, y, z)) }
    }
}

impl Launcher for Typed {
    fn build(context: &Context) -> opencl_rt::Result<Self> {
        Self::new(context)
    }

    #[inline]
    unsafe fn run(
        &mut self,
        queue: &Queue,
        [a, b, sum]: &mut [Buffer<u32>; 3],
        [x, y, z]: [u32; 3],
    ) -> opencl_rt::Result<()> {
        self.weigh(queue, a, b, sum, x, y, z)
    }
}

impl<K: Launcher> Stack for Runtime<K> {
    type Buffer = Buffer<u32>;
    type Kernel = K;

    fn new(rig: &Rig) -> Result<Self> {
        Ok(Self(rig.context.queue()?, PhantomData))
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

    fn build(&self) -> Result<K> {
        Ok(K::build(self.0.context())?)
    }

    unsafe fn launch(
        &self,
        kernel: &mut K,
        buffers: &mut [Buffer<u32>; 3],
        scalars: [u32; 3],
    ) -> Result {
        // SAFETY: the caller vouches for the buffers.
        Ok(unsafe { kernel.run(&self.0, buffers, scalars) }?)
    }

    unsafe fn relaunch(
        &self,
        kernel: &mut K,
        buffers: &mut [Buffer<u32>; 3],
        scalars: [u32; 3],
    ) -> Result {
        // SAFETY: the arguments are those of the last launch, which were valid.
        unsafe { self.launch(kernel, buffers, scalars) }
    }

    fn finish(&self) -> Result {
        Ok(self.0.finish()?)
    }
}
