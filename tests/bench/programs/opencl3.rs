//! The saxpy of `tests/fixtures/contract.rs` through opencl3, as the yardstick of build times.

use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const SOURCE: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let saxpy = Kernel::create(&program, "saxpy")?;
    let mut out = [0.0_f32; 1024];
    // SAFETY: the transfers block, and the kernel touches one element per work-item.
    unsafe {
        let mut x = Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, 1024, null_mut())?;
        let mut y = Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, 1024, null_mut())?;
        queue.enqueue_write_buffer(&mut x, CL_BLOCKING, 0, &[1.0; 1024], &[])?;
        queue.enqueue_write_buffer(&mut y, CL_BLOCKING, 0, &[2.0; 1024], &[])?;
        ExecuteKernel::new(&saxpy)
            .set_arg(&3.0_f32)
            .set_arg(&x)
            .set_arg(&y)
            .set_global_work_size(1024)
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&y, CL_BLOCKING, 0, &mut out, &[])?;
    }
    assert_eq!(out, [5.0; 1024]);
    Ok(())
}
