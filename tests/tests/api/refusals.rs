//! Valid calls that some driver gets wrong. Each gives the right result, or an error on that driver.

use opencl_rt_sys::api::__private::{Fault, with_fault};
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{RGBA8, Rig};

use crate::{has_fault, number_from, older_than, refused, skipped};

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

/// Runs `test` on the driver as it is, and then as if the driver had `fault`.
fn also_with(fault: Fault, test: impl Fn()) {
    test();
    // SAFETY: these tests force only faults whose workaround is to refuse a call.
    unsafe { with_fault(fault, test) };
}

#[test]
fn a_kernel_gets_the_part_that_a_sub_buffer_shows() {
    let rig = Rig::chosen();
    let origin =
        get_device_info(&rig.device, info::DEVICE_MEM_BASE_ADDR_ALIGN).unwrap() as usize / 8;
    let kernel = rig.kernel("add");
    also_with(Fault::IgnoresOffsetOfArgument, || {
        let parent = rig.buffer(&vec![1i32; origin / 4 + 1]);
        let region = BufferRegion { origin, size: 4 };
        // SAFETY: one thread uses the only sub-buffer, and waits for each command. The kernel takes a
        // buffer and an `int`, and its one work-item stays within the part.
        unsafe {
            let part = create_sub_buffer(&parent, MemFlags::empty(), region).unwrap();
            set_kernel_arg_mem(&kernel, 0, Some(&parent)).unwrap();
            let set = set_kernel_arg_mem(&kernel, 0, Some(&part));
            if unless_refused(&rig, Fault::IgnoresOffsetOfArgument, set).is_some() {
                set_kernel_arg(&kernel, 1, &[5i32]).unwrap();
                enqueue_task(&rig.queue, &kernel, &[], None).unwrap();
                finish(&rig.queue).unwrap();
                let all = rig.contents::<i32>(&parent);
                assert_eq!((all[0], all[origin / 4]), (1, 6));
            }
        }
    });
}

#[test]
fn a_header_reaches_the_compiler() {
    let rig = Rig::chosen();
    let of_source = |text| create_program_with_source(&rig.context, &[text]).unwrap();
    also_with(Fault::CompilesElsewhere, || {
        let program =
            of_source("#include \"seven.h\"\nkernel void k(global int *x) { *x = SEVEN; }");
        let header = [of_source("#define SEVEN 7\n")];
        let compiled = compile_program(&program, &[], "", &header, &["seven.h"], None);
        if unless_refused(&rig, Fault::CompilesElsewhere, compiled).is_some() {
            let linked = link_program(&rig.context, &[], "", &[program], None).unwrap();
            assert_eq!(number_from(&rig, &linked, "k"), 7);
        }
    });
}

#[test]
fn a_specialization_constant_is_never_ignored() {
    const FAULT: Fault = Fault::IgnoresSpecializationConstants;
    let rig = Rig::chosen();
    assert_eq!(
        has_fault(&rig, FAULT),
        has_fault(&rig, Fault::CompilesElsewhere)
    );
    if older_than(&rig, 3) {
        return;
    }
    // `programs::spirv_is_specialized_and_run` has the right value, on the drivers that take SPIR-V.
    let program = create_program_with_source(&rig.context, &["\n"]).unwrap();
    // SAFETY: the workaround only refuses a call, so the value goes nowhere.
    let set = unsafe {
        with_fault(FAULT, || {
            set_program_specialization_constant(&program, 1, &[9u32])
        })
    };
    let error = refused(set, CL_INVALID_OPERATION);
    assert!(
        error.contains("ignores specialization constants"),
        "{error}"
    );
}

#[test]
fn times_in_ticks_become_nanoseconds() {
    let rig = Rig::chosen();
    let (buffer, mut event) = (rig.buffer(&[0u8]), None);
    enqueue_write_buffer(&rig.queue, &buffer, 0, &[1u8], &[], Some(&mut event)).unwrap();
    finish(&rig.queue).unwrap();
    for key in [info::PROFILING_COMMAND_QUEUED, info::PROFILING_COMMAND_END] {
        let time = || get_event_profiling_info(event.as_ref().unwrap(), key);
        // No driver here counts ticks, so the driver's nanoseconds stand in for those of a 24 MHz clock.
        // SAFETY: the workaround only scales a number.
        let scaled = unsafe { with_fault(Fault::CountsTimeInTicks, time) };
        let factor = if has_fault(&rig, Fault::CountsTimeInTicks) {
            (1, 1)
        } else {
            (125, 3)
        };
        assert_eq!(
            scaled,
            time().map(|ticks| (u128::from(ticks) * factor.0 / factor.1) as u64)
        );
    }
}
