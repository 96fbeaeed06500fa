//! Valid calls that some driver gets wrong. Each gives the right result, or an error on that driver.

use opencl_rt_sys::api::__private::Fault;
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{RGBA8, Rig};

use crate::{has_fault, number_from, refused, skipped};

/// Checks that `call` is refused if the driver has `fault`, and else returns its result.
#[track_caller]
fn unless_refused<T: std::fmt::Debug>(rig: &Rig, fault: Fault, call: Result<T>) -> Option<T> {
    if !has_fault(rig, fault) {
        return Some(call.unwrap());
    }
    let error = call.unwrap_err().to_string();
    assert!(error.contains("this driver"), "{error}");
    None
}

fn pixels(rig: &Rig, image: &Mem, region: [usize; 3]) -> Result<Vec<u32>> {
    let mut out = vec![0; region.iter().product()];
    enqueue_read_image(&rig.queue, image, [0; 3], region, 0, 0, &mut out, &[], None)?;
    Ok(out)
}

#[test]
fn an_array_of_rows_is_copied_to_an_image_of_another_type() {
    let rig = Rig::chosen();
    let data = Vec::from_iter(0..64u32);
    let rows = ImageDesc::new(MemObjectType::IMAGE1D_ARRAY, [2, 1, 1]).array_size(32);
    let rows = create_image(&rig.context, MemFlags::READ_WRITE, &RGBA8, &rows, &data);
    let Some(rows) = unless_refused(&rig, Fault::FillsOnlyFirstLayer, rows) else {
        return;
    };
    let flat = rig.image(MemObjectType::IMAGE2D, [2, 32, 1]);
    let copy = enqueue_copy_image(
        &rig.queue,
        &rows,
        &flat,
        [0, 31, 0],
        [0, 30, 0],
        [2, 1, 1],
        &[],
        None,
    );
    if unless_refused(&rig, Fault::CorruptsHeapOnImageArrayCopy, copy).is_some() {
        assert_eq!(pixels(&rig, &flat, [2, 32, 1]).unwrap()[60..62], [62, 63]);
    }
}

#[test]
fn an_image_over_a_buffer_is_read() {
    let rig = Rig::chosen();
    let buffer = rig.buffer(&[5u32, 6, 7]);
    let desc = ImageDesc::new(MemObjectType::IMAGE1D_BUFFER, [3, 1, 1]).buffer(&buffer);
    let flags = MemFlags::READ_WRITE;
    // SAFETY: the image fits its buffer.
    let image =
        unsafe { create_image_unchecked(&rig.context, flags, &RGBA8, &desc, std::ptr::null_mut()) };
    if skipped(
        has_fault(&rig, Fault::CompilesElsewhere),
        "the device has no images over buffers",
    ) {
        refused(image, CL_INVALID_OPERATION);
        return;
    }
    let (image, mut last) = (image.unwrap(), [0u32]);
    let read = enqueue_read_image(
        &rig.queue,
        &image,
        [2, 0, 0],
        [1; 3],
        0,
        0,
        &mut last,
        &[],
        None,
    );
    if unless_refused(&rig, Fault::MisreadsImageOfBuffer, read).is_some() {
        assert_eq!(last, [7]);
    }
}

#[test]
fn a_read_leaves_the_gaps_in_host_memory_alone() {
    let rig = Rig::chosen();
    let (queue, origin) = (&rig.queue, [0; 3]);
    let (buffer, image) = (
        rig.buffer(&[0u32, 1]),
        rig.image(MemObjectType::IMAGE2D, [1, 2, 1]),
    );
    let [mut rect, mut rows] = [[9u32; 3]; 2];
    let reads = [
        enqueue_read_buffer_rect(
            queue,
            &buffer,
            origin,
            origin,
            [4, 2, 1],
            0,
            0,
            8,
            0,
            &mut rect,
            &[],
            None,
        ),
        enqueue_read_image(queue, &image, origin, [1, 2, 1], 8, 0, &mut rows, &[], None),
    ];
    for (read, found) in reads.into_iter().zip([rect, rows]) {
        let was_read = unless_refused(&rig, Fault::IgnoresHostPitches, read).is_some();
        assert_eq!(found, if was_read { [0, 9, 1] } else { [9; 3] });
    }
}

#[test]
fn times_are_measured() {
    let rig = Rig::chosen();
    let flags = CommandQueueProperties::PROFILING_ENABLE;
    let queue = create_command_queue(&rig.context, &rig.device, flags).unwrap();
    let (buffer, mut event) = (rig.buffer(&[0u8]), None);
    enqueue_write_buffer(&queue, &buffer, 0, &[1u8], &[], Some(&mut event)).unwrap();
    // A blocking write may return before its command has ended.
    finish(&queue).unwrap();
    let end = get_event_profiling_info(&event.unwrap(), info::PROFILING_COMMAND_END);
    assert!(unless_refused(&rig, Fault::MakesUpProfilingTimes, end).is_none_or(|end| end > 3));
}

#[test]
fn options_have_short_and_quoted_operands() {
    let rig = Rig::chosen();
    let value_of_n = |options| {
        let source = "kernel void k(global int *x) { *x = N; }";
        let program = create_program_with_source(&rig.context, &[source]).unwrap();
        build_program(&program, &[], options, None).map(|()| number_from(&rig, &program, "k"))
    };
    assert_eq!(value_of_n("-D N -I ."), Ok(1));
    if has_fault(&rig, Fault::AbortsOnShortOrQuotedOperand) {
        assert_eq!(value_of_n(r#"-DN -I "no such" -I"nor this""#), Ok(1));
        for options in [r#"-D N="1""#, r#"-D "N""#, r#"-DN -I"a"b"#] {
            assert!(refused(value_of_n(options), CL_INVALID_BUILD_OPTIONS).contains("quotes"));
        }
    }
}
