use std::slice::{from_raw_parts_mut, from_ref};
use std::sync::mpsc::channel;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::Rig;

use crate::{PATIENCE, older_than, refused, skipped};

fn counting(len: u8) -> Vec<u8> {
    (0..len).collect()
}

#[test]
fn ranges_are_written_read_filled_and_copied() {
    let rig = Rig::chosen();
    let (queue, a, b) = (&rig.queue, rig.buffer(&[0u16; 6]), rig.buffer(&[9u16; 4]));
    enqueue_write_buffer(queue, &a, 2, &[1u16, 2], &[], None).unwrap();
    enqueue_fill_buffer(queue, &a, &[7u16, 8], 8, 4, &[], None).unwrap();
    assert_eq!(rig.contents::<u16>(&a), [0, 1, 2, 0, 7, 8]);
    enqueue_copy_buffer(queue, &a, &b, 4, 2, 6, &[], None).unwrap();
    let mut tail = [0u16; 3];
    enqueue_read_buffer(queue, &b, 2, &mut tail, &[], None).unwrap();
    assert_eq!(tail, [2, 0, 7]);

    let (data, mut event) = ([5u16, 6, 7], None);
    // SAFETY: both arrays outlive the wait, and are not touched before it.
    unsafe {
        enqueue_write_buffer_non_blocking(queue, &b, 0, &data[..], &[], None).unwrap();
        enqueue_read_buffer_non_blocking(queue, &b, 0, &raw mut tail[..], &[], Some(&mut event))
            .unwrap();
    }
    wait_for_events(event.as_slice()).unwrap();
    assert_eq!(tail, data);

    // SAFETY: the buffer is of the queue's context, and has eight bytes.
    unsafe {
        enqueue_write_buffer_unchecked(queue, &b, 4, &[3u16, 4], &[], None).unwrap();
        enqueue_read_buffer_unchecked(queue, &b, 2, &mut tail, &[], None).unwrap();
    }
    assert_eq!(tail, [6, 3, 4]);
}

#[test]
fn rects_are_written_read_and_copied() {
    let rig = Rig::chosen();
    let (queue, grid, other) = (&rig.queue, rig.buffer(&counting(16)), rig.buffer(&[0u8; 8]));
    let (square, mut out) = ([2, 2, 1], [0u8; 6]);
    enqueue_read_buffer_rect(
        queue,
        &grid,
        [1, 2, 0],
        [1, 0, 0],
        square,
        4,
        0,
        3,
        0,
        &mut out,
        &[],
        None,
    )
    .unwrap();
    assert_eq!(out, [0, 9, 10, 0, 13, 14]);
    enqueue_write_buffer_rect(
        queue,
        &other,
        [2, 0, 0],
        [0; 3],
        square,
        4,
        0,
        0,
        0,
        &[1u8, 2, 3, 4],
        &[],
        None,
    )
    .unwrap();
    enqueue_copy_buffer_rect(
        queue,
        &grid,
        &other,
        [2, 2, 0],
        [0; 3],
        square,
        4,
        0,
        4,
        0,
        &[],
        None,
    )
    .unwrap();
    assert_eq!(rig.contents::<u8>(&other), [10, 11, 1, 2, 14, 15, 3, 4]);

    let data = [21u8, 22, 23, 24];
    // SAFETY: both arrays outlive the finish, and are not touched before it.
    unsafe {
        enqueue_write_buffer_rect_non_blocking(
            queue,
            &grid,
            [0; 3],
            [0; 3],
            square,
            4,
            0,
            0,
            0,
            &data[..],
            &[],
            None,
        )
        .unwrap();
        enqueue_read_buffer_rect_non_blocking(
            queue,
            &grid,
            [0; 3],
            [0; 3],
            [3, 2, 1],
            4,
            0,
            0,
            0,
            &raw mut out[..],
            &[],
            None,
        )
        .unwrap();
    }
    finish(queue).unwrap();
    assert_eq!(out, [21, 22, 2, 23, 24, 6]);
}

#[test]
fn a_sub_buffer_shows_part_of_its_parent() {
    let rig = Rig::chosen();
    let origin =
        get_device_info(&rig.device, info::DEVICE_MEM_BASE_ADDR_ALIGN).unwrap() as usize / 8;
    let parent = rig.buffer(
        &(0..origin + 4)
            .map(|i| (i / origin) as u8)
            .collect::<Vec<_>>(),
    );
    let region = BufferRegion { origin, size: 4 };
    // SAFETY: one thread uses the only sub-buffer, and each command ends before anything is dropped.
    let part = unsafe { create_sub_buffer(&parent, MemFlags::empty(), region) }.unwrap();
    assert_eq!(rig.contents::<u8>(&part), [1; 4]);
    assert_eq!(
        get_mem_object_info(&part, info::MEM_ASSOCIATED_MEMOBJECT)
            .unwrap()
            .as_ref(),
        Some(&parent)
    );
    assert_eq!(
        get_mem_object_info(&parent, info::MEM_ASSOCIATED_MEMOBJECT).unwrap(),
        None
    );
    let queue = &rig.queue;
    refused(
        enqueue_copy_buffer(queue, &parent, &part, origin - 1, 0, 2, &[], None),
        CL_MEM_COPY_OVERLAP,
    );
    // Two columns of one array interleave, and overlap only if they are wider than their distance.
    let copy_columns = |width| {
        let (from, to, region) = ([0; 3], [2, 0, 0], [width, 3, 1]);
        enqueue_copy_buffer_rect(
            queue,
            &parent,
            &parent,
            from,
            to,
            region,
            8,
            0,
            8,
            0,
            &[],
            None,
        )
    };
    refused(copy_columns(3), CL_MEM_COPY_OVERLAP);
    copy_columns(2).unwrap();
    finish(queue).unwrap();
}

#[test]
fn a_mapping_of_borrowed_memory_is_read_and_written() {
    let rig = Rig::chosen();
    let (mut host, (sender, destroyed)) = (counting(8), channel());
    // SAFETY: `host` outlives the buffer, the mapping is used between the map and the unmap, and
    // the closure only sends.
    unsafe {
        let buffer = create_buffer_unchecked(
            &rig.context,
            MemFlags::USE_HOST_PTR,
            8,
            host.as_mut_ptr().cast(),
        )
        .unwrap();
        set_mem_object_destructor_callback(&buffer, move || sender.send(()).unwrap()).unwrap();
        let start = enqueue_map_buffer(
            &rig.queue,
            &buffer,
            true,
            MapFlags::READ | MapFlags::WRITE,
            4,
            3,
            &[],
            None,
        )
        .unwrap();
        from_raw_parts_mut(start.as_ptr().cast::<u8>(), 3).reverse();
        enqueue_unmap_mem_object(&rig.queue, &buffer, start.as_ptr(), &[], None).unwrap();
        assert_eq!(rig.contents::<u8>(&buffer), [0, 1, 2, 3, 6, 5, 4, 7]);
        assert!(destroyed.try_recv().is_err());
    }
    drop(rig);
    destroyed.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn migration_keeps_the_contents() {
    let rig = Rig::chosen();
    let (buffer, mut event) = (rig.buffer(&[3u8; 4]), None);
    enqueue_migrate_mem_objects(
        &rig.queue,
        from_ref(&buffer),
        MemMigrationFlags::empty(),
        &[],
        Some(&mut event),
    )
    .unwrap();
    let command = get_event_info(&event.unwrap(), info::EVENT_COMMAND_TYPE).unwrap();
    assert_eq!(
        (command, rig.contents::<u8>(&buffer)),
        (CommandType::MIGRATE_MEM_OBJECTS, vec![3; 4])
    );

    let discard = MemMigrationFlags::CONTENT_UNDEFINED;
    refused(
        enqueue_migrate_mem_objects(&rig.queue, from_ref(&buffer), discard, &[], None),
        CL_INVALID_VALUE,
    );
    // SAFETY: the buffer is not read again.
    unsafe {
        enqueue_migrate_mem_objects_unchecked(&rig.queue, from_ref(&buffer), discard, &[], None)
    }
    .unwrap();
    finish(&rig.queue).unwrap();
}

#[test]
fn a_buffer_takes_properties() {
    let rig = Rig::chosen();
    if older_than(&rig, 3) {
        return;
    }
    let (none, flags) = (MemProperties::new(), MemFlags::READ_ONLY);
    let buffer =
        create_buffer_with_properties(&rig.context, &none, flags, &[1.5f64, -2.0]).unwrap();
    assert_eq!(rig.contents::<f64>(&buffer), [1.5, -2.0]);
    assert!(
        get_mem_object_info(&buffer, info::MEM_FLAGS)
            .unwrap()
            .contains(flags)
    );
    // SAFETY: the buffer is never read.
    let blank = unsafe {
        create_buffer_with_properties_unchecked(
            &rig.context,
            &none,
            flags,
            24,
            std::ptr::null_mut(),
        )
    };
    assert_eq!(
        get_mem_object_info(&blank.unwrap(), info::MEM_SIZE).unwrap(),
        24
    );
}

#[test]
fn a_pipe_has_its_sizes() {
    let rig = Rig::chosen();
    if skipped(
        get_device_info(&rig.device, info::DEVICE_PIPE_SUPPORT) != Ok(true),
        "the device has no pipes",
    ) {
        return;
    }
    let make = |size, count| {
        create_pipe(
            &rig.context,
            MemFlags::empty(),
            size,
            count,
            &PipeProperties::new(),
        )
    };
    let pipe = make(8, 32).unwrap();
    assert_eq!(get_pipe_info(&pipe, info::PIPE_PACKET_SIZE).unwrap(), 8);
    assert_eq!(get_pipe_info(&pipe, info::PIPE_MAX_PACKETS).unwrap(), 32);
    refused(make(8, u32::MAX), CL_INVALID_PIPE_SIZE);
    refused(
        get_pipe_info(&rig.buffer(&[0u8]), info::PIPE_PACKET_SIZE),
        CL_INVALID_MEM_OBJECT,
    );
    refused(
        enqueue_write_buffer(&rig.queue, &pipe, 0, &[0u8], &[], None),
        CL_INVALID_MEM_OBJECT,
    );
}
