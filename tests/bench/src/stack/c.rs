//! Plain C: the functions of `plain.c`.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use opencl_rt::sys::{api, cl_command_queue, cl_context, cl_device_id, cl_int, cl_kernel, cl_mem};

use super::{C_KERNEL, ITEMS, SOURCE, Stack, check, owned};
use crate::Result;
use crate::rig::{Rig, Shared};

unsafe extern "C" {
    fn plain_queue(
        context: cl_context,
        device: cl_device_id,
        queue: *mut cl_command_queue,
    ) -> cl_int;
    fn plain_zeros(
        context: cl_context,
        queue: cl_command_queue,
        size: usize,
        buffer: *mut cl_mem,
    ) -> cl_int;
    fn plain_pinned(
        context: cl_context,
        queue: cl_command_queue,
        size: usize,
        buffer: *mut cl_mem,
        host: *mut *mut c_void,
    ) -> cl_int;
    fn plain_unmap(queue: cl_command_queue, buffer: cl_mem, host: *mut c_void) -> cl_int;
    fn plain_write(
        queue: cl_command_queue,
        buffer: cl_mem,
        host: *const u32,
        size: usize,
    ) -> cl_int;
    fn plain_read(queue: cl_command_queue, buffer: cl_mem, host: *mut u32, size: usize) -> cl_int;
    fn plain_build(
        context: cl_context,
        source: *const u8,
        length: usize,
        name: *const c_char,
        kernel: *mut cl_kernel,
    ) -> cl_int;
    fn plain_relaunch(queue: cl_command_queue, kernel: cl_kernel, items: usize) -> cl_int;
    fn plain_launch(
        queue: cl_command_queue,
        kernel: cl_kernel,
        items: usize,
        a: cl_mem,
        b: cl_mem,
        sum: cl_mem,
        x: u32,
        y: u32,
        z: u32,
    ) -> cl_int;
    fn plain_finish(queue: cl_command_queue) -> cl_int;
}

pub struct C {
    context: opencl_rt::Context,
    queue: api::CommandQueue,
}

impl C {
    /// Runs `work` with pinned memory, got the way C programs get it.
    pub fn with_pinned<T>(
        &self,
        len: usize,
        work: impl FnOnce(&mut [u32]) -> Result<T>,
    ) -> Result<T> {
        let (context, queue) = (self.context.as_raw(), self.queue.as_raw());
        let (mut buffer, mut host) = (null_mut(), null_mut());
        // SAFETY: the handles are alive, and the slice is initialised and used only while mapped.
        unsafe {
            check(plain_pinned(
                context,
                queue,
                4 * len,
                &mut buffer,
                &mut host,
            ))?;
            let buffer = api::Mem::from_raw(buffer);
            host.write_bytes(0, 4 * len);
            let result = work(std::slice::from_raw_parts_mut(host.cast(), len));
            check(plain_unmap(queue, buffer.as_raw(), host))?;
            result
        }
    }
}

impl Stack for C {
    type Buffer = api::Mem;
    type Kernel = api::Kernel;

    fn new(rig: &Rig) -> Result<Self> {
        let (context, mut queue) = (rig.context.clone(), null_mut());
        // SAFETY: the handles are alive, and the new one is ours.
        let queue = unsafe {
            check(plain_queue(
                context.as_raw(),
                rig.device.as_raw(),
                &mut queue,
            ))?;
            api::CommandQueue::from_raw(queue)
        };
        Ok(Self { context, queue })
    }

    fn adopt(&self, shared: &Shared) -> Result<api::Mem> {
        owned(shared)
    }

    fn zeros(&self, len: usize) -> Result<api::Mem> {
        let (context, mut buffer) = (self.context.as_raw(), null_mut());
        // SAFETY: the handles are alive, and the new one is ours.
        unsafe {
            check(plain_zeros(
                context,
                self.queue.as_raw(),
                4 * len,
                &mut buffer,
            ))?;
            Ok(api::Mem::from_raw(buffer))
        }
    }

    fn write(&self, buffer: &mut api::Mem, data: &[u32]) -> Result {
        let (queue, size) = (self.queue.as_raw(), size_of_val(data));
        // SAFETY: the call blocks, and the size is the slice's.
        check(unsafe { plain_write(queue, buffer.as_raw(), data.as_ptr(), size) })
    }

    fn read(&self, buffer: &api::Mem, data: &mut [u32]) -> Result {
        let (queue, size) = (self.queue.as_raw(), size_of_val(data));
        // SAFETY: the call blocks, and the size is the slice's.
        check(unsafe { plain_read(queue, buffer.as_raw(), data.as_mut_ptr(), size) })
    }

    fn build(&self) -> Result<api::Kernel> {
        let (context, name, mut kernel) = (self.context.as_raw(), C_KERNEL.as_ptr(), null_mut());
        // SAFETY: the length is the source's, and the new handle is ours.
        unsafe {
            check(plain_build(
                context,
                SOURCE.as_ptr(),
                SOURCE.len(),
                name,
                &mut kernel,
            ))?;
            Ok(api::Kernel::from_raw(kernel))
        }
    }

    unsafe fn launch(
        &self,
        kernel: &mut api::Kernel,
        buffers: &mut [api::Mem; 3],
        [x, y, z]: [u32; 3],
    ) -> Result {
        let [a, b, sum] = buffers.each_ref().map(api::Mem::as_raw);
        // SAFETY: the caller vouches for the buffers.
        check(unsafe {
            plain_launch(
                self.queue.as_raw(),
                kernel.as_raw(),
                ITEMS,
                a,
                b,
                sum,
                x,
                y,
                z,
            )
        })
    }

    unsafe fn relaunch(
        &self,
        kernel: &mut api::Kernel,
        _: &mut [api::Mem; 3],
        _: [u32; 3],
    ) -> Result {
        // SAFETY: the caller vouches for the arguments that are set.
        check(unsafe { plain_relaunch(self.queue.as_raw(), kernel.as_raw(), ITEMS) })
    }

    fn finish(&self) -> Result {
        // SAFETY: the queue is alive.
        check(unsafe { plain_finish(self.queue.as_raw()) })
    }
}
