use std::ffi::c_void;
use std::slice::from_raw_parts;
use std::sync::mpsc::channel;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::Rig;

use crate::{PATIENCE, skipped};

fn allocate(rig: &Rig) -> Option<*mut c_void> {
    let able = get_device_info(&rig.device, info::DEVICE_SVM_CAPABILITIES).unwrap_or_default();
    (!skipped(
        !able.contains(DeviceSvmCapabilities::COARSE_GRAIN_BUFFER),
        "the device has no shared memory",
    ))
    .then(|| {
        svm_alloc(&rig.context, SvmMemFlags::READ_WRITE, 16, 0)
            .unwrap()
            .as_ptr()
    })
}

#[test]
fn shared_memory_is_filled_copied_launched_on_and_mapped() {
    let rig = Rig::chosen();
    let Some(memory) = allocate(&rig) else { return };
    let (queue, kernel, first, mut moved) = (&rig.queue, rig.kernel("add"), 5i32, None);
    // SAFETY: everything keeps to the allocation's four numbers, in one in-order queue.
    unsafe {
        enqueue_svm_mem_fill(queue, memory, &[1i32], 16, &[], None).unwrap();
        enqueue_svm_memcpy(queue, true, memory, (&raw const first).cast(), 4, &[], None).unwrap();
        enqueue_svm_migrate_mem(
            queue,
            &[memory],
            Some(&[16]),
            MemMigrationFlags::empty(),
            &[],
            Some(&mut moved),
        )
        .unwrap();
        set_kernel_arg_svm_pointer(&kernel, 0, memory).unwrap();
        set_kernel_arg(&kernel, 1, &[10i32]).unwrap();
        set_kernel_exec_info(&kernel, KernelExecInfo::SVM_PTRS, &[memory.addr()]).unwrap();
        enqueue_nd_range_kernel(queue, &kernel, None, &[3], None, moved.as_slice(), None).unwrap();
        enqueue_svm_map(queue, true, MapFlags::READ, memory, 16, &[], None).unwrap();
        assert_eq!(from_raw_parts(memory.cast::<i32>(), 4), [15, 11, 11, 1]);
        enqueue_svm_unmap(queue, memory, &[], None).unwrap();
        finish(queue).unwrap();
        svm_free(&rig.context, memory).unwrap();
    }
    assert!(moved.is_some());
}

#[test]
fn a_closure_is_given_the_memory_to_free() {
    let rig = Rig::chosen();
    let Some(memory) = allocate(&rig) else { return };
    let (sender, heard) = channel();
    let free = move |queue: &CommandQueue, pointers: &[*mut c_void]| {
        sender
            .send((queue.as_raw().addr(), pointers.len(), pointers[0].addr()))
            .unwrap();
    };
    // SAFETY: nothing uses the memory, and the closure only sends.
    unsafe { enqueue_svm_free(&rig.queue, &[memory], Some(Box::new(free)), &[], None) }.unwrap();
    finish(&rig.queue).unwrap();
    assert_eq!(
        heard.recv_timeout(PATIENCE).unwrap(),
        (rig.queue.as_raw().addr(), 1, memory.addr())
    );
    // SAFETY: the closure did not free it.
    unsafe { enqueue_svm_free(&rig.queue, &[memory], None, &[], None) }.unwrap();
    finish(&rig.queue).unwrap();
}
