//! The raw form: `plain.c`, line by line.

use std::ptr::{from_ref, null, null_mut};

use opencl_rt::sys::*;

use super::{C_KERNEL, ITEMS, SOURCE, Stack, check, owned};
use crate::Result;
use crate::rig::{Rig, Shared};

pub struct Raw {
    context: opencl_rt::Context,
    queue: api::CommandQueue,
}

impl Stack for Raw {
    type Buffer = api::Mem;
    type Kernel = api::Kernel;

    #[allow(
        deprecated,
        reason = "every stack makes its queue with the call of 1.2"
    )]
    fn new(rig: &Rig) -> Result<Self> {
        let (context, mut status) = (rig.context.clone(), 0);
        // SAFETY: the handles are alive, and the new one is ours.
        let queue = unsafe {
            let queue = clCreateCommandQueue(context.as_raw(), rig.device.as_raw(), 0, &mut status);
            check(status)?;
            api::CommandQueue::from_raw(queue)
        };
        Ok(Self { context, queue })
    }

    fn adopt(&self, shared: &Shared) -> Result<api::Mem> {
        owned(shared)
    }

    fn zeros(&self, len: usize) -> Result<api::Mem> {
        let (context, queue) = (self.context.as_raw(), self.queue.as_raw());
        let (size, zero, mut status) = (4 * len, from_ref(&0_u32).cast(), 0);
        // SAFETY: the handles are alive, the pattern has four bytes, and the new handle is ours.
        unsafe {
            let raw = clCreateBuffer(context, CL_MEM_READ_WRITE, size, null_mut(), &mut status);
            check(status)?;
            let buffer = api::Mem::from_raw(raw);
            check(clEnqueueFillBuffer(
                queue,
                raw,
                zero,
                4,
                0,
                size,
                0,
                null(),
                null_mut(),
            ))?;
            self.finish().map(|()| buffer)
        }
    }

    fn write(&self, buffer: &mut api::Mem, data: &[u32]) -> Result {
        let (queue, buffer) = (self.queue.as_raw(), buffer.as_raw());
        let (size, host) = (size_of_val(data), data.as_ptr().cast());
        // SAFETY: the call blocks, and the size is the slice's.
        check(unsafe {
            clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, null(), null_mut())
        })
    }

    fn read(&self, buffer: &api::Mem, data: &mut [u32]) -> Result {
        let (queue, buffer) = (self.queue.as_raw(), buffer.as_raw());
        let (size, host) = (size_of_val(data), data.as_mut_ptr().cast());
        // SAFETY: the call blocks, and the size is the slice's.
        check(unsafe {
            clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, null(), null_mut())
        })
    }

    fn build(&self) -> Result<api::Kernel> {
        let (context, mut text, mut status) = (self.context.as_raw(), SOURCE.as_ptr().cast(), 0);
        // SAFETY: the length is the source's, and the new handles are ours.
        unsafe {
            let raw = clCreateProgramWithSource(context, 1, &mut text, &SOURCE.len(), &mut status);
            check(status)?;
            let _program = api::Program::from_raw(raw);
            check(clBuildProgram(raw, 0, null(), null(), None, null_mut()))?;
            let kernel = clCreateKernel(raw, C_KERNEL.as_ptr(), &mut status);
            check(status)?;
            Ok(api::Kernel::from_raw(kernel))
        }
    }

    unsafe fn launch(
        &self,
        kernel: &mut api::Kernel,
        buffers: &mut [api::Mem; 3],
        scalars: [u32; 3],
    ) -> Result {
        let raw = kernel.as_raw();
        // SAFETY: each size is its value's, and the caller vouches for the buffers.
        unsafe {
            for (index, buffer) in (0..).zip(&*buffers) {
                let value = buffer.as_raw();
                check(clSetKernelArg(
                    raw,
                    index,
                    size_of::<cl_mem>(),
                    from_ref(&value).cast(),
                ))?;
            }
            for (index, value) in (3..).zip(&scalars) {
                check(clSetKernelArg(raw, index, 4, from_ref(value).cast()))?;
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
        let (queue, kernel) = (self.queue.as_raw(), kernel.as_raw());
        // SAFETY: the caller vouches for the arguments that are set.
        check(unsafe {
            clEnqueueNDRangeKernel(
                queue,
                kernel,
                1,
                null(),
                &ITEMS,
                null(),
                0,
                null(),
                null_mut(),
            )
        })
    }

    fn finish(&self) -> Result {
        // SAFETY: the queue is alive.
        check(unsafe { clFinish(self.queue.as_raw()) })
    }
}
