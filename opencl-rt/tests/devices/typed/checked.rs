//! What the checks catch, how their error arrives, and the fast paths that checked kernels have.

use std::sync::LazyLock;

use opencl_rt::{
    AddressingMode, Buffer, Capability, ChannelOrder, ChannelType, Coordinates, Error, FilterMode,
    Image, ImageFormat, ImageShape, Local, NdRange, Queue, Result, Sampler, Svm, SvmKind,
};

use super::checks::{Entry, Kernels};
use crate::support::{CONTEXT, Outcome, lacks, queue, refused};

pub(super) static KERNELS: LazyLock<Kernels> = LazyLock::new(|| Kernels::new(&CONTEXT).unwrap());

/// What an error says, without its place.
pub(super) fn fault<T>(result: Result<T>) -> String {
    match result {
        Err(Error::OutOfBounds { reason, .. }) => reason,
        Err(other) => panic!("{other}"),
        Ok(_) => "no error".into(),
    }
}

/// A queue whose last launch reads past `x`, and the buffer that it writes.
fn failed_launch() -> Result<(Queue, Buffer<f32>)> {
    let queue = queue();
    let mut steps = queue.zeros(4)?;
    KERNELS.slope(&queue, 4, &queue.upload(&[1.0, 2.0, 4.0, 8.0])?, &mut steps)?;
    Ok((queue, steps))
}

#[test]
fn a_bad_access_names_its_place_index_and_length() -> Outcome {
    let (queue, steps) = failed_launch()?;
    let error = queue.download(&steps).unwrap_err();
    assert_eq!(
        error.to_string(),
        "checks.cl:5: `slope` reads element 4 of `x`, which has 4"
    );
    assert!(matches!(
        error,
        Error::OutOfBounds {
            kernel: "slope",
            file: "checks.cl",
            line: 5,
            name: "x",
            index: 4,
            len: 4,
            ..
        }
    ));

    let queue = crate::support::queue();
    let mut steps = queue.zeros(3)?;
    KERNELS.slope(&queue, 3, &queue.upload(&[1.0, 2.0, 4.0, 8.0])?, &mut steps)?;
    assert_eq!(queue.download(&steps)?, [1.0, 2.0, 4.0]);
    Ok(())
}

#[test]
fn the_error_reaches_every_way_of_waiting_or_reading() -> Outcome {
    type Way = fn(Queue, Buffer<f32>) -> Result<()>;
    let ways: [Way; 10] = [
        |failed, _| failed.finish(),
        |failed, _| failed.marker()?.wait(),
        |failed, _| pollster::block_on(failed.marker()?),
        |failed, steps| failed.read(&steps, &mut [0.0; 4]),
        |failed, steps| failed.map(&steps).map(drop),
        |failed, steps| failed.read_async(&steps, vec![0.0; 4])?.wait().map(drop),
        |_, steps| queue().download(&steps).map(drop),
        |_, steps| {
            std::thread::spawn(move || queue().download(&steps).map(drop))
                .join()
                .unwrap()
        },
        |_, steps| {
            let (other, third) = (queue(), queue());
            let mut copy = other.zeros(4)?;
            other.copy(&steps, &mut copy)?;
            third.download(&copy).map(drop)
        },
        |failed, _| {
            let other = queue();
            other.wait_for(&failed.marker()?)?;
            other.finish()
        },
    ];
    for (index, way) in ways.into_iter().enumerate() {
        let (queue, steps) = failed_launch()?;
        assert_eq!(
            fault(way(queue, steps)),
            "reads element 4 of `x`, which has 4",
            "{index}"
        );
    }

    // An event tells of its own launch and earlier ones. Then the queue has failed for good.
    let queue = queue();
    let (x, mut steps) = (queue.upload(&[0.0; 4])?, queue.zeros(4)?);
    let good = KERNELS.slope_with_event(&queue, 3, &x, &mut steps)?;
    let bad = KERNELS.slope_with_event(&queue, 4, &x, &mut steps)?;
    refused!(bad.wait(), OutOfBounds, "element 4");
    good.wait()?;
    refused!(queue.zeros::<u8>(1), OutOfBounds, "element 4");
    Ok(())
}

fn access(kind: i32, index: i64) -> Result<i32> {
    let queue = queue();
    let (all, mut y) = (
        queue.upload(&[-1, -1, 0, 1, 2, 3, -1])?,
        queue.upload(&[40, 41, 42])?,
    );
    let (table, mut out) = (queue.upload(&[50, 51])?, queue.zeros(1)?);
    let entries = queue.upload(
        &[Entry {
            key: 0,
            pair: [60, 61],
        }; 2],
    )?;
    KERNELS.access(
        &queue,
        1,
        kind,
        index,
        &all.slice(2..6)?,
        &mut y,
        &table,
        Local::new(5),
        &entries,
        &mut out,
    )?;
    Ok(queue.download(&out)?[0])
}

#[test]
fn each_kind_of_access_works_up_to_its_last_element() -> Outcome {
    // The last good index, what it gives, and what the next one is refused as.
    let cases = [
        (0, 3, 3, "reads element 4 of `x`, which has 4"),
        (1, 2, 5, "writes element 3 of `y`, which has 3"),
        (2, 1, 51, "reads element 2 of `table`, which has 2"),
        (3, 4, 6, "writes element 5 of `scratch`, which has 5"),
        (4, 2, 12, "reads element 3 of `own`, which has 3"),
        (5, 3, 23, "reads lane 4 of `lanes`, which has 4"),
        (6, 3, 30, "reads element 4 of `tile`, which has 4"),
        (7, 3, 7, "reads element 4 of `PRIMES`, which has 4"),
        (8, 3, 3, "reads element 4 of `x`, which has 4"),
        (9, 3, 3, "reads element 4 of `y`, which has 3"),
        (10, 1, 61, "reads element 2 of `entries`, which has 2"),
        (11, 1, 3, "reads element 4 of `x`, which has 4"),
        (12, 0, 7, "writes element 3 of `y`, which has 3"),
        (13, 2, 42, "writes element 3 of `y`, which has 3"),
        (14, 2, 4, "writes element 3 of `own`, which has 3"),
        (
            15,
            0,
            1,
            "reads element 1 of `x`, at byte 4, which is not aligned for the access",
        ),
        (17, 7, 1, "reads element 4 of `x`, which has 4"),
    ];
    for (kind, last, value, next) in cases {
        assert_eq!(access(kind, last)?, value, "{kind}");
        assert_eq!(fault(access(kind, last + 1)), next, "{kind}");
        refused!(access(kind, -2), OutOfBounds);
    }
    assert_eq!(
        fault(access(16, 0)),
        "writes element 0 of `x`, which is `const`"
    );
    assert_eq!(fault(access(0, -1)), "reads element -1 of `x`, which has 4");
    assert_eq!(
        fault(access(0, 1 << 32)),
        "reads element 4294967296 of `x`, which has 4"
    );
    Ok(())
}

#[test]
fn an_empty_buffer_has_no_first_element() -> Outcome {
    let queue = queue();
    KERNELS.add(&queue, 1, &queue.zeros(0)?, &mut queue.zeros(1)?)?;
    assert_eq!(fault(queue.finish()), "reads element 0 of `x`, which has 0");

    let queue = self::queue();
    let (x, entries) = (queue.zeros(1)?, queue.zeros::<Entry>(1)?);
    let (mut y, mut out, scratch) = (queue.zeros(1)?, queue.zeros(1)?, Local::new(0));
    KERNELS.access(&queue, 1, 3, 0, &x, &mut y, &x, scratch, &entries, &mut out)?;
    assert_eq!(
        fault(queue.finish()),
        "writes element 0 of `scratch`, which has 0"
    );
    Ok(())
}

#[test]
fn a_guard_holds_for_a_lane_that_overflows() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(17)?;
    KERNELS.magnitude(&queue, 1, i32::MIN, &mut y.slice_mut(..16)?)?;
    assert_eq!(queue.download(&y)?, [0; 17]);
    KERNELS.magnitude(&queue, 1, -i32::MAX, &mut y.slice_mut(..16)?)?;
    assert_eq!(queue.download(&y)?[14..], [0, 7, 0]);
    Ok(())
}

#[test]
fn a_test_agrees_with_a_built_in_that_overflows() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(2)?;
    KERNELS.successor(&queue, 1, i32::MAX, &mut y)?;
    assert_eq!(queue.download(&y)?, [i32::MIN, 0]);
    Ok(())
}

#[test]
fn memory_is_read_as_another_type_than_was_written() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(6)?;
    KERNELS.bits_of(&queue, 1, 1, 1.0, &mut y)?;
    let y = queue.download(&y)?;
    assert_eq!(y[..3], [1f32.to_bits() as i32; 3]);
    // What a built-in reads as another type has any value, but it has one.
    assert_eq!(y[3..].iter().sum::<i32>(), 1);
    Ok(())
}

#[test]
fn what_c_leaves_undefined_has_a_value() -> Outcome {
    let run = |kind, a, b, f| -> Result<_> {
        let queue = queue();
        let mut y = queue.zeros(4)?;
        KERNELS.undefined(&queue, 1, kind, a, b, f, &mut y)?;
        queue.download(&y)
    };
    assert_eq!(run(0, 0, 0, 0.0)?, [1, 0, 0, 0]);
    assert_eq!(run(1, i32::MAX, 1, 0.0)?, [0, 1, 0, 0]);
    assert_eq!(run(2, 0, 0, 3.9)?, [0, 0, 0, 1]);
    assert!(fault(run(2, 0, 0, 1e20)).contains("element 2147483520 of `y`"));
    assert!(fault(run(2, 0, 0, f32::NAN)).contains("element -2147483648 of `y`"));
    assert_eq!(run(3, 2, 0, 0.0)?, [0, 0, 1, 0]);
    assert!(fault(run(3, i32::MIN, -1, 0.0)).contains("element -2147483648 of `y`"));
    assert_eq!(run(4, i32::MIN, -1, 0.0)?, [1, 0, 0, 0]);
    assert_eq!(run(5, 1, 0, 0.0)?, [1, 0, 0, 0]);
    // Each `j++` is evaluated once.
    assert_eq!(run(6, 1, 0, 0.0)?, [0, 1, 1, 1]);
    // A struct is copied before a later argument changes it, and the callee changes only its copy.
    assert_eq!(run(7, 1, 1 << 20, 0.0)?, [0, 1, 0, 0]);
    assert_eq!(run(8, 3, 0, 0.0)?, [0, 0, 0, 1]);
    // A checked pointer still has its type for `sizeof`.
    assert_eq!(run(9, 0, 0, 0.0)?, [0, 0, 0, 1]);
    Ok(())
}

#[test]
fn a_bad_access_ends_the_loop_that_it_would_make_endless() -> Outcome {
    let queue = queue();
    let (x, mut at) = (queue.upload(&[4, 5, 6])?, queue.zeros(1)?);
    KERNELS.find(&queue, 1, &x, 6, &mut at)?;
    assert_eq!(queue.download(&at)?, [2]);
    KERNELS.find(&queue, 1, &x, 7, &mut at)?;
    assert_eq!(fault(queue.finish()), "reads element 3 of `x`, which has 3");
    Ok(())
}

#[test]
fn a_loop_ends_whose_step_another_work_item_failed_to_write_through_an_alias() -> Outcome {
    let (pair, queue) = (NdRange::new(2).local(2), queue());
    let (table, w) = (queue.upload(&[2])?, queue.zeros(2)?);
    KERNELS.in_steps(&queue, pair, 0, &table, &w, &mut w.shared())?;
    assert_eq!(queue.download(&w)?, [2, 5]);
    KERNELS.in_steps(&queue, pair, 1, &table, &w, &mut w.shared())?;
    assert_eq!(
        fault(queue.finish()),
        "reads element 1 of `table`, which has 1"
    );
    Ok(())
}

#[test]
fn a_loop_ends_that_waits_for_its_own_write_through_an_alias() -> Outcome {
    let queue = queue();
    for (at, expected) in [
        (0, "no error"),
        (1, "reads element 1 of `table`, which has 1"),
    ] {
        let (table, copy) = (queue.upload(&[2 - at])?, queue.zeros(1)?);
        KERNELS.until_seen(&queue, 1, at, &table, &copy, &mut copy.shared())?;
        assert_eq!(fault(queue.finish()), expected);

        let queue = crate::support::queue();
        let (table, count) = (queue.upload(&[2 - at])?, queue.zeros(1)?);
        KERNELS.count_down(&queue, 1, at, &table, &count, &mut count.shared())?;
        assert_eq!(fault(queue.finish()), expected);
    }
    Ok(())
}

#[test]
fn words_keep_their_ends() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(2)?;
    KERNELS.oddly_written(&queue, 1, 2, &mut y)?;
    assert_eq!(queue.download(&y)?, [2, 0]);
    Ok(())
}

#[test]
fn an_access_has_its_alignment_or_fails() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(6)?;
    KERNELS.realigned(&queue, 1, 0, &mut y)?;
    assert_eq!(queue.download(&y)?, [1.0, 1.0, 1.0, 1.0, 0.0, 2.0]);
    KERNELS.realigned(&queue, 1, 1, &mut y)?;
    assert_eq!(
        fault(queue.finish()),
        "writes element 1 of `y`, at byte 4, which is not aligned for the access"
    );
    Ok(())
}

#[test]
fn the_checks_promise_no_more_alignment_than_the_source() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(11)?;
    KERNELS.unaligned_parts(&queue, 1, 1, &mut y)?;
    assert_eq!(queue.download(&y)?, [0, 7, 7, 7, 7, 0, 7, 7, 7, 7, 0]);
    Ok(())
}

#[test]
fn an_asynchronous_copy_of_three_lanes_takes_the_fourth() -> Outcome {
    let (queue, x) = (queue(), [1, 2, 3, 4, 5, 6, 7, 8]);
    let mut y = queue.zeros(8)?;
    KERNELS.copy_threes(&queue, NdRange::new(8).local(8), &queue.upload(&x)?, &mut y)?;
    assert_eq!(queue.download(&y)?, x);
    Ok(())
}

#[test]
fn a_loop_ends_if_its_step_comes_from_one_that_ended_early() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(4)?;
    KERNELS.step_by_helper(&queue, 1, 3, &mut y)?;
    assert_eq!(queue.download(&y)?, [0, 0, 10, 1]);
    KERNELS.step_by_helper(&queue, 1, 4, &mut y)?;
    assert_eq!(
        fault(queue.finish()),
        "writes element 4 of `y`, which has 4"
    );
    Ok(())
}

#[test]
fn a_typedef_may_lower_the_alignment_of_a_struct() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(9)?;
    KERNELS.store_unaligned(&queue, 1, 1, &mut y)?;
    assert_eq!(queue.download(&y)?, [0, 1, 1, 1, 1, 2, 2, 8, 8]);
    Ok(())
}

#[test]
fn every_work_item_reaches_its_barriers_after_a_bad_access() -> Outcome {
    let (groups, queue) = (NdRange::new(8).local(4), queue());
    let mut x = queue.upload(&[0, 1, 2, 3, 4, 5, 6, 7])?;
    KERNELS.reverse(&queue, groups, &mut x, Local::new(4))?;
    assert_eq!(queue.download(&x)?, [3, 2, 1, 0, 7, 6, 5, 4]);
    KERNELS.reverse(&queue, groups, &mut x, Local::new(3))?;
    assert!(fault(queue.finish()).ends_with("element 3 of `tile`, which has 3"));

    let queue = crate::support::queue();
    let (rounds, mut counts) = (queue.upload(&[2, 3])?, queue.zeros(8)?);
    KERNELS.in_rounds(&queue, groups, &rounds, &mut counts)?;
    assert_eq!(queue.download(&counts)?, [2, 2, 2, 2, 3, 3, 3, 3]);
    refused!(
        KERNELS.in_rounds(&queue, groups, &counts, &mut counts.shared()),
        InvalidInput,
        "share memory"
    );
    KERNELS.in_rounds(&queue, groups, &rounds, &mut counts.slice_mut(..7)?)?;
    assert_eq!(
        fault(queue.finish()),
        "writes element 7 of `counts`, which has 7"
    );
    Ok(())
}

#[test]
fn one_buffer_can_be_two_arguments() -> Outcome {
    let queue = queue();
    let x = queue.upload(&[1, 2, 3])?;
    KERNELS.add(&queue, 3, &x, &mut x.shared())?;
    assert_eq!(queue.download(&x)?, [2, 4, 6]);
    refused!(
        KERNELS.add(&queue, 2, &x.slice(1..)?, &mut x.shared()),
        InvalidInput,
        "share memory"
    );
    Ok(())
}

#[test]
fn a_launch_that_is_like_the_last_is_proved_again_if_a_size_has_changed() -> Outcome {
    let queue = queue();
    let (long, short, mut y) = (
        queue.upload(&[1; 4])?,
        queue.upload(&[1; 3])?,
        queue.zeros(4)?,
    );
    for _ in 0..3 {
        KERNELS.add(&queue, 4, &long, &mut y)?;
    }
    KERNELS.add(&queue, 4, &short, &mut y)?;
    assert_eq!(fault(queue.finish()), "reads element 3 of `x`, which has 3");

    let (queue, kernels) = (crate::support::queue(), KERNELS.program());
    let (mut undefined, mut y) = (kernels.kernel("undefined")?, queue.zeros::<i32>(4)?);
    for a in [0, 1, 1, 2] {
        // SAFETY: a kernel of this program is checked, however it is launched.
        unsafe { undefined.launch(&queue, 1, (6, a, 0, 0f32, &mut y))? };
    }
    assert_eq!(
        fault(queue.finish()),
        "writes element 4 of `y`, which has 4"
    );
    Ok(())
}

#[test]
fn a_slice_works_at_every_offset_within_its_own_bounds() -> Outcome {
    let queue = queue();
    let (ones, mut x) = (queue.upload(&[1; 9])?, queue.zeros(9)?);
    for mut row in x.chunks_mut(3)? {
        KERNELS.add(&queue, 2, &ones.slice(5..7)?, &mut row)?;
    }
    KERNELS.add_pairs(&queue, 2, &mut x.slice_mut(1..5)?)?;
    assert_eq!(queue.download(&x)?, [1, 2, 2, 2, 3, 0, 1, 1, 0]);
    if !lacks(Capability::Svm(SvmKind::Coarse)) {
        let mut shared = Svm::zeros(&queue, SvmKind::Coarse, 5)?;
        KERNELS.add(&queue, 3, &ones, &mut shared.slice_mut(1..4)?)?;
        KERNELS.add_pairs(&queue, 1, &mut shared.slice_mut(3..)?)?;
        assert_eq!(queue.download(&shared)?, [0, 1, 1, 2, 2]);
    }
    KERNELS.add(&queue, 4, &ones, &mut x.slice_mut(1..4)?)?;
    assert_eq!(
        fault(queue.finish()),
        "writes element 3 of `y`, which has 3"
    );
    Ok(())
}

#[test]
fn a_range_of_any_length_has_the_ids_and_the_size_that_were_asked_for() -> Outcome {
    let queue = Queue::builder(&CONTEXT).profiling(true).build()?;
    for ([width, height], [left, top]) in [
        ([8209, 1], [0, 0]),
        ([1021, 9], [5, 7]),
        ([8209, 2], [5, 7]),
        ([3, 4099], [0, 1]),
    ] {
        let mut places = queue.zeros(width * height)?;
        let done = KERNELS.number_with_event(
            &queue,
            NdRange::new([width, height]).offset([left, top]),
            &mut places,
        )?;
        let expected =
            (0..width * height).map(|i| (1 + left + i % width + 100000 * (top + i / width)) as u32);
        assert!(
            queue.download(&places)?.into_iter().eq(expected),
            "{width} by {height}"
        );
        assert!(done.is_complete()?);
    }
    Ok(())
}

#[test]
fn an_image_is_checked_unless_its_sampler_clamps() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let run = |kind, x, y, mode| -> Result<_> {
        let (queue, shape) = (queue(), ImageShape::D2([3, 2]));
        let format = ImageFormat {
            channel_order: ChannelOrder::RGBA,
            channel_type: ChannelType::FLOAT,
        };
        let pixels = Vec::from_iter((0..6).map(|i| [i as f32; 4]));
        let from = Image::upload(&queue, shape, format, &pixels)?;
        let mut to = Image::upload(&queue, shape, format, &pixels)?;
        let sampler = Sampler::new(&CONTEXT, Coordinates::Pixels, mode, FilterMode::NEAREST)?;
        KERNELS.pixel(&queue, 1, kind, x, y, &from, &sampler, &mut to)?;
        let pixels = queue.download(&to)?;
        Ok([pixels[0][0], pixels[5][0]])
    };
    let (none, edge) = (AddressingMode::NONE, AddressingMode::CLAMP_TO_EDGE);
    assert_eq!(run(0, 2, 1, edge)?, [5.0, 5.0]);
    assert_eq!(
        fault(run(0, 3, 1, edge)),
        "reads column 3 of `from`, which has 3"
    );
    assert_eq!(run(1, 9, 0, edge)?, [2.0, 5.0]);
    assert_eq!(run(1, 1, 1, none)?, [4.0, 5.0]);
    assert_eq!(
        fault(run(1, 0, -1, none)),
        "reads row -1 of `from`, which has 2"
    );
    assert_eq!(run(2, 2, 1, edge)?, [0.0, 9.0]);
    assert_eq!(
        fault(run(2, 0, 1 << 20, edge)),
        "writes row 1048576 of `to`, which has 2"
    );
    Ok(())
}

#[test]
fn a_file_has_checked_kernels_beside_one_that_is_not() -> Outcome {
    let queue = queue();
    let mut x = queue.zeros(4)?;
    // SAFETY: no work-item returns before the barrier, and each has its element.
    unsafe { KERNELS.early_exit(&queue, 4, 4, &mut x)? };
    assert_eq!(queue.download(&x)?, [1; 4]);
    for name in ["early_exit", "reverse"] {
        assert!(
            KERNELS
                .program()
                .kernel(name)?
                .work_group_info(queue.device())?
                .max_size
                >= 4
        );
    }
    assert_eq!(KERNELS.program().kernel_names()?.len(), 34);
    Ok(())
}
