//! Checked kernels that some driver would get wrong without its guard.

use std::sync::LazyLock;

use opencl_rt::{
    AddressingMode, Capability, ChannelOrder, ChannelType, Coordinates, Error, FilterMode, Image,
    ImageFormat, ImageShape, NdRange, Pixel, Result, Sampler,
};

use super::checked::{KERNELS, fault};
use super::checks::{Corner, Size};
use super::optimised::{Kernels, Tally};
use crate::support::{CONTEXT, Outcome, lacks, queue};

static OPTIMISED: LazyLock<Kernels> = LazyLock::new(|| Kernels::new(&CONTEXT).unwrap());

#[test]
fn a_guard_holds_for_the_magnitude_of_the_lowest_integer() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(17)?;
    KERNELS.magnitudes(&queue, 1, i32::MIN, &mut y.slice_mut(..16)?)?;
    assert_eq!(queue.download(&y)?, [0; 17]);
    KERNELS.magnitudes(&queue, 1, -0x7f00_0000, &mut y.slice_mut(..16)?)?;
    assert_eq!(queue.download(&y)?[14..], [0, 15, 0]);
    Ok(())
}

#[test]
fn a_constant_may_have_a_name_of_the_c_library() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(1)?;
    KERNELS.look_up(&queue, 1, 2, &mut y)?;
    assert_eq!(queue.download(&y)?, [3]);
    Ok(())
}

#[test]
fn a_negative_limit_runs_no_work_item_outside_the_range() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(64)?;
    KERNELS.mark(&queue, 32, -1, &mut y.slice_mut(32..)?)?;
    assert_eq!(queue.download(&y)?, [0; 64]);
    KERNELS.mark_from(&queue, 32, -5, &mut y.slice_mut(32..)?)?;
    assert_eq!(queue.download(&y)?, [[0; 32], [1; 32]].concat());
    Ok(())
}

#[test]
fn an_id_keeps_its_value_far_from_zero() -> Outcome {
    let (queue, short) = (queue(), NdRange::new(32).local(32));
    let mut y = queue.zeros(1 << 18)?;
    KERNELS.mark_masked(&queue, short.offset(1 << 17), &mut y.slice_mut(..1 << 17)?)?;
    let y = queue.download(&y)?;
    assert_eq!((y[31], y.iter().sum()), (2, 64));
    let mut y = queue.zeros(32)?;
    let mut launch = |range| KERNELS.mark_high_bits(&queue, range, 20, &mut y.slice_mut(..16)?);
    if queue.device().vendor()?.contains("NVIDIA") {
        // This driver keeps an offset in an `int`, also that of the second part of an odd length.
        launch(short)?;
        // It also counts work-groups in one.
        for far in [short.offset(1 << 31), NdRange::new(1 << 31).local(1)] {
            let far = launch(far);
            assert!(matches!(far, Err(Error::WorkSize { .. })), "{far:?}");
        }
        launch(NdRange::new((1 << 31) + 11))?;
        assert_eq!(queue.download(&y)?, [&[1; 9][..], &[0; 23]].concat());
        return Ok(());
    }
    launch(short.offset(1 << 31))?;
    let y = queue.download(&y)?;
    assert_eq!((y[8], y.iter().sum()), (1, 1));
    Ok(())
}

#[test]
fn an_enumerator_has_the_same_type_on_every_device() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(4)?;
    for at in [-1, 1] {
        KERNELS.mark_if_inside(&queue, 1, &queue.upload(&[at])?, &mut y.slice_mut(2..)?)?;
    }
    assert_eq!(queue.download(&y)?, [0, 0, 0, 1]);
    Ok(())
}

#[test]
fn work_items_take_their_own_branches_after_a_barrier_under_a_condition() -> Outcome {
    let range = NdRange::new(4).local(4);
    for way in 0..3 {
        let queue = queue();
        let mut y = queue.zeros(4)?;
        KERNELS.after_some_barriers(&queue, range, way, 2, &mut y)?;
        assert_eq!(queue.download(&y)?, [1, 0, 1, 1], "{way}");
        KERNELS.after_some_barriers(&queue, range, way, 2, &mut y.slice_mut(..3)?)?;
        assert_eq!(
            fault(queue.finish()),
            "writes element 3 of `y`, which has 3"
        );
    }
    Ok(())
}

#[test]
fn a_bad_access_in_a_loop_that_all_run_alike_is_reported() -> Outcome {
    let (queue, range) = (queue(), NdRange::new(8).local(8));
    KERNELS.count_in_turns(&queue, range, 2, &mut queue.zeros(7)?)?;
    assert_eq!(
        fault(queue.finish()),
        "writes element 7 of `y`, which has 7"
    );
    Ok(())
}

#[test]
fn an_aligned_struct_arrives_behind_another() -> Outcome {
    let (queue, size) = (
        queue(),
        Size {
            width: 5,
            height: 7,
        },
    );
    let (corner, mut y) = (
        Corner {
            x: 1,
            y: 0,
            z: 3,
            w: 0,
        },
        queue.zeros(4)?,
    );
    KERNELS.mark_corner(&queue, 1, size, corner, &mut y.slice_mut(..2)?)?;
    assert_eq!(queue.download(&y)?, [0, 7, 0, 0]);
    Ok(())
}

#[test]
fn a_sub_buffer_and_a_slice_can_be_the_same_memory() -> Outcome {
    let queue = queue();
    let x = queue.zeros::<i32>(2048)?;
    let mut part = x.sub_buffer(1024..1028)?;
    KERNELS.interleave(&queue, 4, &mut part, &mut x.slice(1024..1028)?.shared())?;
    assert_eq!(queue.download(&part)?, [2, 1, 2, 1]);
    Ok(())
}

fn image_full_of<P: Pixel>(channel_type: ChannelType, pixel: P) -> Result<Image<P>> {
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type,
    };
    Image::upload(&queue(), ImageShape::D3([16, 4, 4]), format, &[pixel; 256])
}

#[test]
fn integers_are_read_only_from_their_own_format_and_without_a_filter() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let (queue, range) = (queue(), NdRange::new(64).local(16));
    let (at, mut y) = (queue.zeros(64)?, queue.zeros(64)?);
    let integers = image_full_of(ChannelType::UNSIGNED_INT32, [7u32; 4])?;
    let edge = AddressingMode::CLAMP_TO_EDGE;
    let sampler = |filter| Sampler::new(&CONTEXT, Coordinates::Pixels, edge, filter);
    for (filter, expected) in [(FilterMode::NEAREST, 7), (FilterMode::LINEAR, 0)] {
        let sampler = sampler(filter)?;
        OPTIMISED.sampled_integers(&queue, range, &integers, &sampler, &at, &mut y)?;
        assert_eq!(queue.download(&y)?[0][0], expected);
    }
    if queue.device().platform()?.name()?.contains("Intel") {
        let floats = image_full_of(ChannelType::FLOAT, [7f32; 4])?;
        let nearest = sampler(FilterMode::NEAREST)?;
        OPTIMISED.sampled_integers(&queue, range, &floats, &nearest, &at, &mut y)?;
        assert_eq!(queue.download(&y)?[0][0], 0);
    }
    Ok(())
}

#[test]
fn the_first_work_item_of_a_column_runs_once() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(4)?;
    OPTIMISED.count_unless_skipped(&queue, NdRange::new([1, 4]).local([1, 4]), 1, &mut y)?;
    assert_eq!(queue.download(&y)?, [1; 4]);
    Ok(())
}

#[test]
fn a_switch_on_two_bits_takes_the_right_case() -> Outcome {
    let queue = queue();
    let mut y = queue.zeros(8)?;
    OPTIMISED.by_last_bits(&queue, 8, &queue.upload(&[1, 2])?, &mut y)?;
    assert_eq!(queue.download(&y)?, [5, 1, 7, 11, 5, 1, 7, 11]);
    Ok(())
}

#[test]
fn a_work_item_keeps_its_values_across_a_barrier() -> Outcome {
    let (queue, range) = (queue(), NdRange::new(4).local(4));
    let (mut next, mut y) = (queue.upload(&[0, 1, 2, 3])?, queue.zeros(16)?);
    OPTIMISED.index_across_barrier(&queue, range, 8, 12, &mut next, &mut y.slice_mut(..8)?)?;
    assert_eq!(
        queue.download(&y)?,
        [[7; 4], [0; 4], [0; 4], [0; 4]].concat()
    );
    assert_eq!(queue.download(&next)?, [0, 1, 2, 3]);

    let mut y = queue.zeros(4)?;
    OPTIMISED.array_across_barrier(&queue, range, 8, &mut y)?;
    assert_eq!(queue.download(&y)?, [0, 1, 2, 3]);

    let mut y = queue.zeros(4)?;
    OPTIMISED.choice_across_barrier(&queue, range, 0, 3, &mut y)?;
    assert_eq!(queue.download(&y)?, [0, 32, 2, 3]);
    Ok(())
}

#[test]
fn a_race_stays_in_bounds_across_a_barrier() -> Outcome {
    let (queue, range) = (queue(), NdRange::new(4).local(4));
    let (mut next, mut y) = (queue.zeros(1)?, queue.zeros(16)?);
    let limits = queue.upload(&[0, 1, 2, 3])?;
    OPTIMISED.race_across_barrier(
        &queue,
        range,
        12,
        &limits,
        &mut next,
        &mut y.slice_mut(..8)?,
    )?;
    assert_eq!(queue.download(&y)?[1..], [0; 15]);
    Ok(())
}

#[test]
fn each_work_item_changes_its_own_copy_of_an_argument() -> Outcome {
    let (queue, range) = (queue(), NdRange::new(4).local(4));
    let mut y = queue.zeros(4)?;
    OPTIMISED.count_in_argument(&queue, range, Tally { counts: [5; 4] }, 0, &mut y)?;
    assert_eq!(queue.download(&y)?, [6; 4]);
    Ok(())
}
