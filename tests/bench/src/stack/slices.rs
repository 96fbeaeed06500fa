//! The slice form.

use std::ptr::null_mut;

use opencl_rt::sys::{self, api};

use super::{ITEMS, KERNEL, SOURCE, Stack, check, owned};
use crate::Result;
use crate::rig::{Rig, Shared};

pub struct Slices {
    context: api::Context,
    queue: api::CommandQueue,
}

impl Stack for Slices {
    type Buffer = api::Mem;
    type Kernel = api::Kernel;

    #[allow(
        deprecated,
        reason = "every stack makes its queue with the call of 1.2"
    )]
    fn new(rig: &Rig) -> Result<Self> {
        // SAFETY: the context is alive, and the reference is new.
        let context = unsafe {
            check(sys::clRetainContext(rig.context.as_raw()))?;
            api::Context::from_raw(rig.context.as_raw())
        };
        let devices = api::get_context_info(&context, api::info::CONTEXT_DEVICES)?;
        let queue =
            api::create_command_queue(&context, &devices[0], api::CommandQueueProperties::empty())?;
        Ok(Self { context, queue })
    }

    fn adopt(&self, shared: &Shared) -> Result<api::Mem> {
        owned(shared)
    }

    fn zeros(&self, len: usize) -> Result<api::Mem> {
        let (flags, size) = (api::MemFlags::READ_WRITE, 4 * len);
        // SAFETY: the host pointer is null, and the contents are overwritten next.
        let buffer =
            unsafe { api::create_buffer_unchecked(&self.context, flags, size, null_mut())? };
        api::enqueue_fill_buffer(&self.queue, &buffer, &[0_u32], 0, size, &[], None)?;
        self.finish().map(|()| buffer)
    }

    fn write(&self, buffer: &mut api::Mem, data: &[u32]) -> Result {
        Ok(api::enqueue_write_buffer(
            &self.queue,
            buffer,
            0,
            data,
            &[],
            None,
        )?)
    }

    fn read(&self, buffer: &api::Mem, data: &mut [u32]) -> Result {
        Ok(api::enqueue_read_buffer(
            &self.queue,
            buffer,
            0,
            data,
            &[],
            None,
        )?)
    }

    fn build(&self) -> Result<api::Kernel> {
        let program = api::create_program_with_source(&self.context, &[SOURCE])?;
        api::build_program(&program, &[], "", None)?;
        Ok(api::create_kernel(&program, KERNEL)?)
    }

    unsafe fn launch(
        &self,
        kernel: &mut api::Kernel,
        buffers: &mut [api::Mem; 3],
        scalars: [u32; 3],
    ) -> Result {
        // SAFETY: the kinds are the parameters', and the caller vouches for the buffers.
        unsafe {
            for (index, buffer) in (0..).zip(&*buffers) {
                api::set_kernel_arg_mem(kernel, index, Some(buffer))?;
            }
            for (index, value) in (3..).zip(scalars) {
                api::set_kernel_arg(kernel, index, &[value])?;
            }
            self.relaunch(kernel, buffers, scalars)
        }
    }

    unsafe fn relaunch(
        &self,
        kernel: &mut api::Kernel,
        _: &mut [api::Mem; 3],
        _: [u32; 3],
    ) -> Result {
        // SAFETY: the caller vouches for the arguments that are set.
        Ok(unsafe {
            api::enqueue_nd_range_kernel(&self.queue, kernel, None, &[ITEMS], None, &[], None)
        }?)
    }

    fn finish(&self) -> Result {
        Ok(api::finish(&self.queue)?)
    }
}
