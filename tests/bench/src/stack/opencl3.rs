//! The opencl3 crate. Each of its enqueues returns an event.

use std::ptr::{null, null_mut};

use opencl_rt::sys;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{ITEMS, KERNEL, SOURCE, Stack, check, retained};
use crate::Result;
use crate::rig::{Rig, Shared};

pub struct Opencl3 {
    queue: CommandQueue,
    context: Context,
}

impl Stack for Opencl3 {
    type Buffer = Buffer<u32>;
    type Kernel = Kernel;

    fn new(rig: &Rig) -> Result<Self> {
        // SAFETY: the context is alive.
        check(unsafe { sys::clRetainContext(rig.context.as_raw()) })?;
        let context = Context::new(rig.context.as_raw().cast(), &[rig.device.as_raw().cast()]);
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { queue, context })
    }

    fn adopt(&self, shared: &Shared) -> Result<Buffer<u32>> {
        Ok(Buffer::new(retained(shared)?.cast()))
    }

    fn zeros(&self, len: usize) -> Result<Buffer<u32>> {
        // SAFETY: the host pointer is null, and the range is the buffer's.
        unsafe {
            let mut buffer = Buffer::create(&self.context, CL_MEM_READ_WRITE, len, null_mut())?;
            self.queue
                .enqueue_fill_buffer(&mut buffer, &[0], 0, 4 * len, &[])?;
            self.finish().map(|()| buffer)
        }
    }

    fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) -> Result {
        // SAFETY: the call blocks.
        unsafe {
            self.queue
                .enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[])
        }?;
        Ok(())
    }

    fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) -> Result {
        // SAFETY: the call blocks.
        unsafe {
            self.queue
                .enqueue_read_buffer(buffer, CL_BLOCKING, 0, data, &[])
        }?;
        Ok(())
    }

    fn build(&self) -> Result<Kernel> {
        let program = Program::create_and_build_from_source(&self.context, SOURCE, "")?;
        Ok(Kernel::create(&program, KERNEL)?)
    }

    unsafe fn launch(
        &self,
        kernel: &mut Kernel,
        [a, b, sum]: &mut [Buffer<u32>; 3],
        [x, y, z]: [u32; 3],
    ) -> Result {
        // SAFETY: the types are the parameters', and the caller vouches for the buffers.
        unsafe {
            ExecuteKernel::new(kernel)
                .set_arg(&*a)
                .set_arg(&*b)
                .set_arg(&*sum)
                .set_arg(&x)
                .set_arg(&y)
                .set_arg(&z)
                .set_global_work_size(ITEMS)
                .enqueue_nd_range(&self.queue)
        }?;
        Ok(())
    }

    unsafe fn relaunch(
        &self,
        kernel: &mut Kernel,
        _: &mut [Buffer<u32>; 3],
        _: [u32; 3],
    ) -> Result {
        // SAFETY: the caller vouches for the arguments that are set.
        unsafe {
            self.queue
                .enqueue_nd_range_kernel(kernel.get(), 1, null(), &ITEMS, null(), &[])
        }?;
        Ok(())
    }

    fn finish(&self) -> Result {
        Ok(self.queue.finish()?)
    }
}
