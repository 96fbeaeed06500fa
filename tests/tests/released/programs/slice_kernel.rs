//! Runs a kernel through the slice form of OpenCL 1.0, which every generated crate has.

#![allow(deprecated)]

use sys::api::*;

const SOURCE: &str =
    "kernel void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

fn main() -> Result<()> {
    let platform = get_platform_ids()?.remove(0);
    let devices = get_device_ids(&platform, DeviceType::ALL)?;
    let properties = ContextProperties::new().platform(&platform);
    let context = create_context(&properties, &devices, None)?;
    let queue = create_command_queue(&context, &devices[0], CommandQueueProperties::empty())?;

    let broken = create_program_with_source(&context, &["constant int x = absent;"])?;
    let error = build_program(&broken, &[], "", None).unwrap_err();
    assert!(error.to_string().contains("absent"), "{error}");

    let program = create_program_with_source(&context, &[SOURCE])?;
    build_program(&program, &[], "", None)?;
    let kernel = create_kernel(&program, "square")?;
    assert_eq!(
        get_kernel_info(&kernel, info::KERNEL_FUNCTION_NAME)?,
        "square"
    );

    let mut numbers = [0_i32, 1, 2, 3];
    let buffer = create_buffer(&context, MemFlags::READ_WRITE, &numbers[..])?;
    // SAFETY: the kernel touches one element per work-item, and the buffer has four.
    unsafe {
        set_kernel_arg_mem(&kernel, 0, Some(&buffer))?;
        enqueue_nd_range_kernel(&queue, &kernel, None, &[4], None, &[], None)?;
    }
    let past_the_end = enqueue_read_buffer(&queue, &buffer, 4, &mut numbers, &[], None);
    assert_eq!(past_the_end.unwrap_err().code(), sys::CL_INVALID_VALUE);
    enqueue_read_buffer(&queue, &buffer, 0, &mut numbers, &[], None)?;
    println!("{numbers:?}");
    Ok(())
}
