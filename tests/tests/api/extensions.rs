//! Extensions, on PoCL and Intel's runtime side by side, whichever driver is chosen.

use std::slice::{from_raw_parts, from_ref};

use opencl_rt_sys::api::ext::*;
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{Rig, platform_named};

use crate::{refused, skipped};

fn pocl_and_intel() -> Option<[Rig; 2]> {
    let platforms = platform_named("portable").zip(platform_named("intel"));
    skipped(
        platforms.is_none(),
        "it needs PoCL and Intel's runtime at once",
    );
    platforms.map(|(pocl, intel)| [pocl, intel].map(|platform| Rig::on(platform).unwrap()))
}

#[test]
fn a_command_buffer_runs_where_its_version_fits() {
    let Some([pocl, intel]) = pocl_and_intel() else {
        return;
    };
    let text = refused(KhrCommandBuffer::load(&pocl.platform), CL_INVALID_OPERATION);
    assert!(
        text.contains("cl_khr_command_buffer") && text.contains("version 0.9.0"),
        "{text}"
    );

    assert!(text.contains("these functions fit 0.9.8 to"), "{text}");

    KhrCommandBufferMutableDispatch::load(&intel.platform).unwrap();
    let table = KhrCommandBuffer::load(&intel.platform).unwrap();
    let queue = create_command_queue(
        &intel.context,
        &intel.device,
        CommandQueueProperties::empty(),
    )
    .unwrap();
    let (kernel, x, copy) = (
        intel.kernel("add"),
        intel.buffer(&[0i32; 2]),
        intel.buffer(&[0i32; 2]),
    );
    let (none, mut added) = (CommandPropertiesKhr::new(), None);
    // SAFETY: the device has the extension, and the objects outlive both runs.
    unsafe {
        refused(
            table.create_command_buffer_khr(from_ref(&pocl.queue), &Default::default()),
            CL_INVALID_PLATFORM,
        );
        let commands = table
            .create_command_buffer_khr(from_ref(&queue), &Default::default())
            .unwrap();
        set_kernel_arg_mem(&kernel, 0, Some(&x)).unwrap();
        set_kernel_arg(&kernel, 1, &[3i32]).unwrap();
        table
            .command_nd_range_kernel_khr(
                &commands,
                None,
                &none,
                &kernel,
                None,
                &[2],
                None,
                &[],
                Some(&mut added),
                None,
            )
            .unwrap();
        table
            .command_copy_buffer_khr(
                &commands,
                None,
                &none,
                &x,
                &copy,
                0,
                4,
                4,
                added.as_slice(),
                None,
                None,
            )
            .unwrap();
        table.finalize_command_buffer_khr(&commands).unwrap();
        for _ in 0..2 {
            table
                .enqueue_command_buffer_khr(&[], &commands, &[], None)
                .unwrap();
            finish(&queue).unwrap();
        }
        let count = || {
            table
                .get_command_buffer_info_khr(&commands, info::COMMAND_BUFFER_REFERENCE_COUNT_KHR)
                .unwrap()
        };
        let (before, clone) = (count(), commands.clone());
        assert_eq!(count(), before + 1);
        drop(clone);
        assert_eq!(count(), before);
    }
    assert_eq!(intel.contents::<i32>(&copy), [0, 6]);
}

#[cl_api(table = Recorder, extension = "cl_khr_command_buffer")]
unsafe extern "system" {
    #[returns(CommandBufferKhr)]
    fn clCreateCommandBufferKHR(
        count: cl_uint,
        #[array(CommandQueue, len = count)] queues: *const cl_command_queue,
        #[fixed(std::ptr::null())] properties: *const cl_command_buffer_properties_khr,
        #[errcode] errcode_ret: *mut cl_int,
    ) -> cl_command_buffer_khr;

    fn clFinalizeCommandBufferKHR(
        #[from(&CommandBufferKhr)] commands: cl_command_buffer_khr,
    ) -> cl_int;
}

/// The two functions of `Recorder` are the same in both drivers' versions of the extension.
#[test]
fn each_platform_gets_its_own_functions() {
    let Some(rigs) = pocl_and_intel() else { return };
    let tables = rigs
        .each_ref()
        .map(|rig| Recorder::load(&rig.platform).unwrap());
    let addresses = rigs.each_ref().map(|rig| {
        get_extension_function_address_for_platform(&rig.platform, "clFinalizeCommandBufferKHR")
            .unwrap()
            .unwrap()
    });
    assert_ne!(addresses[0], addresses[1]);
    for ((rig, table), address) in rigs.iter().zip(&tables).zip(addresses) {
        assert!(format!("{table:?}").contains(format!("{address:?}")[2..].trim_start_matches('0')));
        // SAFETY: the device has the extension, and the queue is its own.
        unsafe {
            let commands = table
                .create_command_buffer_khr(from_ref(&rig.queue))
                .unwrap();
            table.finalize_command_buffer_khr(&commands).unwrap();
        }
    }
}

#[test]
fn unified_shared_memory_is_filled_and_described() {
    let Some([pocl, rig]) = pocl_and_intel() else {
        return;
    };
    refused(
        IntelUnifiedSharedMemory::load(&pocl.platform),
        CL_INVALID_OPERATION,
    );
    let (usm, kernel) = (
        IntelUnifiedSharedMemory::load(&rig.platform).unwrap(),
        rig.kernel("add"),
    );
    // SAFETY: the device has the extension, and everything keeps to the allocation's two numbers.
    unsafe {
        let memory = usm
            .shared_mem_alloc_intel(&rig.context, Some(&rig.device), &Default::default(), 8, 0)
            .unwrap()
            .as_ptr();
        usm.enqueue_mem_fill_intel(&rig.queue, memory, &[4i32], 8, &[], None)
            .unwrap();
        usm.set_kernel_arg_mem_pointer_intel(&kernel, 0, memory)
            .unwrap();
        set_kernel_arg(&kernel, 1, &[1i32]).unwrap();
        enqueue_task(&rig.queue, &kernel, &[], None).unwrap();
        finish(&rig.queue).unwrap();
        assert_eq!(from_raw_parts(memory.cast::<i32>(), 2), [5, 4]);
        let kind = usm
            .get_mem_alloc_info_intel(&rig.context, memory, info::MEM_ALLOC_TYPE_INTEL)
            .unwrap();
        assert_eq!(kind, UnifiedSharedMemoryTypeIntel::SHARED_INTEL);
        usm.mem_blocking_free_intel(&rig.context, memory).unwrap();

        let mut local = [0];
        let advisor = KhrSuggestedLocalWorkSize::load(&rig.platform).unwrap();
        let x = rig.buffer(&[0i32; 64]);
        set_kernel_arg_mem(&kernel, 0, Some(&x)).unwrap();
        advisor
            .get_kernel_suggested_local_work_size_khr(&rig.queue, &kernel, None, &[64], &mut local)
            .unwrap();
        assert!(64usize.is_multiple_of(local[0]));
    }
}
