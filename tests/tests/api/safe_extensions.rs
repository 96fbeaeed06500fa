//! The safe methods of extensions' tables, with right and wrong arguments, on the chosen driver.

use std::slice::from_ref;
use std::{ptr, thread};

use opencl_rt_sys::api::ext::*;
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::Rig;

use crate::refused;

/// Each driver has other extensions, so this names those that must load, and tries no others.
#[test]
fn the_safe_methods_work_and_refuse_mistakes() {
    let rig = Rig::chosen();
    let version = get_platform_info(&rig.platform, info::PLATFORM_VERSION).unwrap();
    if rig.is("intel") {
        unified_memory(&rig);
        command_buffers(&KhrCommandBuffer::load(&rig.platform).unwrap());
    } else if version.contains("PoCL 7") {
        unified_memory(&rig);
        queues(&rig);
        sub_groups(&rig);
    } else {
        refused(QcomPerfHint::load(&rig.platform), CL_INVALID_OPERATION);
    }
}

fn unified_memory(rig: &Rig) {
    let usm = IntelUnifiedSharedMemory::load(&rig.platform).unwrap();
    let (context, device) = (&rig.context, &rig.device);
    let allocate = |properties: &MemPropertiesIntel, size, alignment| {
        [
            usm.host_mem_alloc_intel(context, properties, size, alignment),
            usm.device_mem_alloc_intel(context, device, properties, size, alignment),
            usm.shared_mem_alloc_intel(context, Some(device), properties, size, alignment),
        ]
    };
    let kind_at = |address: *const u8| {
        usm.get_mem_alloc_info_intel(context, address.cast(), info::MEM_ALLOC_TYPE_INTEL)
    };
    let none = MemPropertiesIntel::new();
    let kinds = [
        UnifiedSharedMemoryTypeIntel::HOST_INTEL,
        UnifiedSharedMemoryTypeIntel::DEVICE_INTEL,
        UnifiedSharedMemoryTypeIntel::SHARED_INTEL,
    ];
    for (memory, kind) in allocate(&none, 64, 0).into_iter().zip(kinds) {
        let memory = memory.unwrap().as_ptr();
        assert_eq!(kind_at(memory.cast::<u8>().wrapping_add(63)), Ok(kind));
        let size = usm.get_mem_alloc_info_intel(context, memory, info::MEM_ALLOC_SIZE_INTEL);
        assert_eq!(size, Ok(64));
        let owner = usm.get_mem_alloc_info_intel(context, memory, info::MEM_ALLOC_DEVICE_INTEL);
        assert!(owner.unwrap().is_none_or(|owner| owner == *device));
        // SAFETY: nothing uses the allocation.
        unsafe { usm.mem_blocking_free_intel(context, memory) }.unwrap();
    }
    let unknown = UnifiedSharedMemoryTypeIntel::UNKNOWN_INTEL;
    for address in [0, 1, usize::MAX].map(ptr::without_provenance) {
        assert!(kind_at(address).ok().is_none_or(|kind| kind == unknown));
        let key = info::MEM_ALLOC_DEVICE_INTEL;
        let owner = usm.get_mem_alloc_info_intel(context, address.cast(), key);
        assert_eq!(owner.ok().flatten(), None);
    }

    let any_flags = MemPropertiesIntel::new().alloc_flags(MemAllocFlagsIntel::from_raw(!0));
    for (properties, size, alignment) in [
        (&none, 0, 0),
        (&none, usize::MAX, 0),
        (&none, isize::MAX as usize, 128),
        (&none, 64, 3),
        (&none, 64, u32::MAX),
        (&any_flags, 64, 0),
    ] {
        let results = allocate(properties, size, alignment);
        assert!(results.iter().all(Result::is_err), "{size} {alignment}");
    }
    // Drivers differ in whether they allow these. The memory is left to the context.
    _ = allocate(&none, 64, 1 << 31);
    _ = usm.shared_mem_alloc_intel(context, None, &none, 64, 0);

    let halves = DevicePartitionProperties::new().equally(1);
    let part = create_sub_devices(device, &halves).unwrap().remove(0);
    let of_part = create_context(&ContextProperties::new(), from_ref(&part), None).unwrap();
    if get_context_info(&of_part, info::CONTEXT_DEVICES).unwrap() == [part] {
        let memory = usm.device_mem_alloc_intel(&of_part, device, &none, 64, 0);
        refused(memory, CL_INVALID_DEVICE);
    }
}

fn command_buffers(table: &KhrCommandBuffer) {
    let [rig, other] = [(); 2].map(|()| Rig::chosen());
    let none = CommandBufferPropertiesKhr::new();
    let create = |queues: &[CommandQueue]| table.create_command_buffer_khr(queues, &none);
    refused(create(&[]), CL_INVALID_VALUE);
    refused(
        create(&[rig.queue.clone(), other.queue]),
        CL_INVALID_CONTEXT,
    );
    let any_flags = CommandBufferPropertiesKhr::new().flags(CommandBufferFlagsKhr::from_raw(!0));
    _ = table.create_command_buffer_khr(from_ref(&rig.queue), &any_flags);
    _ = create(&[rig.queue.clone(), rig.queue.clone()]);

    let commands = create(from_ref(&rig.queue)).unwrap();
    let queues = || table.get_command_buffer_info_khr(&commands, info::COMMAND_BUFFER_QUEUES_KHR);
    let context = || table.get_command_buffer_info_khr(&commands, info::COMMAND_BUFFER_CONTEXT_KHR);
    assert_eq!(queues().unwrap(), from_ref(&rig.queue));
    assert_eq!(context().unwrap(), rig.context);

    // The command buffer keeps both alive, but Intel's runtime hands out no new reference to them.
    drop(rig);
    refused(queues(), CL_INVALID_COMMAND_QUEUE);
    refused(context(), CL_INVALID_CONTEXT);
    let finalize = || table.finalize_command_buffer_khr(&commands).is_ok();
    let finalized = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(finalize));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(finalized.iter().filter(|ok| **ok).count(), 1);
}

fn queues(rig: &Rig) {
    let table = KhrCreateCommandQueue::load(&rig.platform).unwrap();
    let create = |flags| {
        let properties = QueuePropertiesKhr::new().properties(flags);
        table.create_command_queue_with_properties_khr(&rig.context, &rig.device, &properties)
    };
    let profiling = CommandQueueProperties::PROFILING_ENABLE;
    let queue = create(profiling).unwrap();
    let flags = get_command_queue_info(&queue, info::QUEUE_PROPERTIES);
    assert_eq!(flags, Ok(profiling));
    let on_device = create(CommandQueueProperties::ON_DEVICE);
    refused(on_device, CL_INVALID_QUEUE_PROPERTIES);
    refused(
        create(CommandQueueProperties::from_raw(1 << 40)),
        CL_INVALID_VALUE,
    );
}

fn sub_groups(rig: &Rig) {
    let (table, kernel) = (
        KhrSubgroups::load(&rig.platform).unwrap(),
        rig.kernel("add"),
    );
    let key = info::KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE_KHR;
    let ask = |device, local| table.get_kernel_sub_group_info_khr(&kernel, device, key, local);
    let device = Some(&rig.device);
    assert_eq!(
        ask(device, &[8]),
        get_kernel_sub_group_info(&kernel, device, key, &[8])
    );
    assert_eq!(
        ask(None, &[8]),
        get_kernel_sub_group_info(&kernel, None, key, &[8])
    );
    for wrong in [&[][..], &[0], &[1; 4]] {
        assert!(ask(device, wrong).is_err(), "{wrong:?}");
    }
}
