//! The slice form allocates nothing that the C call would not need.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::Rig;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn commands_and_their_guards_do_not_allocate() {
    let rig = Rig::chosen();
    let (program, buffer, mut out) = (rig.program().unwrap(), rig.buffer(&[0i32]), [0i32]);
    let (queue, kernel, mut event) = (&rig.queue, create_kernel(&program, "add").unwrap(), None);
    let before = ALLOCATIONS.get();
    enqueue_write_buffer(queue, &buffer, 0, &[1i32], &[], Some(&mut event)).unwrap();
    // SAFETY: the kernel touches the one element that the buffer has.
    unsafe {
        set_kernel_arg_mem(&kernel, 0, Some(&buffer)).unwrap();
        set_kernel_arg(&kernel, 1, &[2i32]).unwrap();
        enqueue_nd_range_kernel(queue, &kernel, None, &[1], None, event.as_slice(), None).unwrap();
    }
    enqueue_read_buffer(queue, &buffer, 0, &mut out, &[], None).unwrap();
    get_device_info(&rig.device, info::DEVICE_TYPE).unwrap();
    get_extension_function_address_for_platform(&rig.platform, "clNothing").unwrap();
    assert_eq!((ALLOCATIONS.get() - before, out), (0, [3]));
}
