//! Transfers, fills, copies and sub-buffers.

use std::fmt::Debug;
use std::ops::Bound;

use opencl_rt::{Pod, info};

use crate::support::*;

pod! { #[repr(align(8192))] struct Page([u32; 2048]); }

/// The number of `u32`s at whose multiples a sub-buffer may start.
pub fn alignment() -> usize {
    DEVICE.info(info::DEVICE_MEM_BASE_ADDR_ALIGN).unwrap() as usize / 32
}

fn round_trip<T: Pod + PartialEq + Debug>(a: T, b: T) -> Outcome {
    let (queue, zero) = (queue(), T::zeroed());
    let mut buffer = queue.zeros(11)?;
    queue.write(&mut buffer.slice_mut(1..3)?, &[a, b])?;
    queue.fill(&mut buffer.slice_mut(4..=8)?, b)?;
    queue.copy(
        &queue.upload(&[b, a])?.slice(1..)?,
        &mut buffer.slice_mut(10..)?,
    )?;
    let expected = [zero, a, b, zero, b, b, b, b, b, zero, a];
    assert!(queue.download(&buffer)? == expected);
    assert!(queue.download(&buffer.slice(2..5)?)? == expected[2..5]);
    assert!(*queue.map(&buffer.slice(1..)?)? == expected[1..]);
    queue.map_mut(&mut buffer.slice_mut(3..4)?)?[0] = a;
    assert!(queue.download(&buffer.slice(2..5)?)? == [b, a, b]);
    Ok(())
}

#[test]
fn offsets_count_elements_of_any_type() -> Outcome {
    round_trip(1u8, 255)?;
    round_trip(0x0102u16, 0x0303)?;
    round_trip(f64::MIN_POSITIVE, -1.0 / 3.0)?;
    round_trip([1u8, 2, 3], [4, 5, 6])?;
    round_trip([1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0])?;
    round_trip([7u64; 16], std::array::from_fn(|i| i as u64))?;
    round_trip([7u32; 64], std::array::from_fn(|i| i as u32))?;
    round_trip(Page([1; 2048]), Page(std::array::from_fn(|i| i as u32)))?;
    round_trip((), ())
}

#[test]
fn empty_buffers_and_ranges_work() -> Outcome {
    let queue = queue();
    let (mut empty, mut full) = (queue.upload::<f32>(&[])?, queue.upload(&[1.0])?);
    queue.write(&mut empty, &[])?;
    queue.fill(&mut empty, 1.0)?;
    queue.copy(&empty, &mut full.slice_mut(1..)?)?;
    queue.copy(&full.sub_buffer(1..1)?, &mut empty)?;
    assert!(queue.map_mut(&mut empty)?.is_empty() && empty.as_raw().is_null());
    assert_eq!(queue.read_async(&empty, Vec::new())?.wait()?, [0.0; 0]);
    assert_eq!(queue.download(&full.rect([1, 1], [0..1, 1..1])?)?, [0.0; 0]);
    assert_eq!(
        queue
            .download(&queue.zeros::<()>(usize::MAX)?.slice(..3)?)?
            .len(),
        3
    );
    assert_eq!(queue.download(&full)?, [1.0]);
    Ok(())
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "that is one of the mistakes")]
fn bad_ranges_and_lengths_are_errors() -> Outcome {
    let queue = queue();
    let mut buffer = queue.zeros::<u64>(8)?;
    refused!(buffer.slice(4..9), OutOfRange, "Buffer::slice", "4..9", "8");
    refused!(buffer.slice(5..4), OutOfRange);
    refused!(buffer.slice_mut(..=usize::MAX), OutOfRange);
    refused!(
        buffer.slice((Bound::Excluded(usize::MAX), Bound::Unbounded)),
        OutOfRange
    );
    refused!(
        buffer.sub_buffer(usize::MAX / 8 + 1..usize::MAX / 8 + 2),
        OutOfRange
    );
    refused!(buffer.rect([3, 3], [0..1, 0..1]), OutOfRange, "0..9");
    refused!(buffer.rect([4, 2], [0..5, 0..1]), OutOfRange, "0..5");
    refused!(
        buffer.rect([1 << (usize::BITS - 1), 2], [0..1, 0..1]),
        OutOfRange
    );
    refused!(buffer.rect([1; 4], [0..1, 0..1, 0..1, 0..1]), InvalidInput);
    assert!(
        buffer
            .rect([0, usize::MAX, usize::MAX], [0..0, 5..usize::MAX, 5..9])?
            .is_empty()
    );

    refused!(
        queue.read(&buffer, &mut [0; 7]),
        LengthMismatch,
        "Queue::read",
        "8",
        "7"
    );
    refused!(queue.write(&mut buffer, &[0; 9]), LengthMismatch);
    refused!(queue.copy(&queue.zeros(3)?, &mut buffer), LengthMismatch);
    refused!(queue.read_async(&buffer, vec![0; 2]), LengthMismatch);
    refused!(
        queue.read(&buffer.rect([4, 2], [0..2, 0..2])?, &mut [0; 3]),
        LengthMismatch
    );
    refused!(
        queue.read_rect(&buffer, &mut [0; 11], [6, 2], [0..4, 0..2]),
        OutOfRange
    );
    refused!(buffer.cast::<[u8; 5]>(), InvalidInput);
    refused!(buffer.cast::<()>(), InvalidInput);
    refused!(queue.zeros::<u64>(usize::MAX), OutOfMemory);
    refused!(queue.zeros::<u8>(isize::MAX as usize), OutOfMemory);
    Ok(())
}

#[test]
fn memory_of_another_context_is_refused() -> Outcome {
    let queue = queue();
    let (mut native, mut foreign) = (
        queue.zeros::<u8>(4)?,
        builder().build()?.queue()?.zeros::<u8>(4)?,
    );
    refused!(
        queue.download(&foreign),
        WrongContext,
        "Queue::download",
        "another context"
    );
    refused!(queue.fill(&mut foreign, 1), WrongContext);
    refused!(queue.copy(&foreign, &mut native), WrongContext);
    refused!(queue.copy(&native, &mut foreign), WrongContext);
    refused!(queue.map(&foreign), WrongContext);
    refused!(queue.write_async(&mut foreign, vec![0; 4]), WrongContext);
    Ok(())
}

#[test]
fn boxes_move_between_any_shapes() -> Outcome {
    let queue = queue();
    let cube = queue.upload(&Vec::from_iter(0..60u16))?;
    let corner = cube.rect([5, 4, 3], [3..5, 1..3, 1..3])?;
    let values = [28, 29, 33, 34, 48, 49, 53, 54];
    assert_eq!(queue.download(&corner)?, values);
    assert_eq!(queue.read_async(&corner, vec![0; 8])?.wait()?, values);

    // The same sides, other sides, and a line.
    let targets = [
        ([3, 3, 2], [1..3, 0..2, 0..2]),
        ([6, 3, 1], [1..5, 1..3, 0..1]),
        ([18, 1, 1], [5..13, 0..1, 0..1]),
    ];
    for (shape, ranges) in targets {
        let inside = |i: &usize| {
            let at = [
                i % shape[0],
                i / shape[0] % shape[1],
                i / shape[0] / shape[1],
            ];
            ranges.iter().zip(at).all(|(range, at)| range.contains(&at))
        };
        let mut expected = [0; 18];
        (0..18)
            .filter(inside)
            .zip(values)
            .for_each(|(i, value)| expected[i] = value);

        let mut buffer = queue.zeros(18)?;
        queue.copy(&corner, &mut buffer.rect_mut(shape, ranges.clone())?)?;
        assert_eq!(queue.download(&buffer)?, expected);
        queue.fill(&mut buffer.rect_mut(shape, ranges.clone())?, 0x0102)?;
        assert_eq!(
            queue.download(&buffer)?,
            expected.map(|value| value.min(1) * 0x0102)
        );
        queue.write(&mut buffer.rect_mut(shape, ranges.clone())?, &values)?;
        assert_eq!(queue.download(&buffer)?, expected);

        let mut host = [0; 18];
        queue.read_rect(&corner, &mut host, shape, ranges.clone())?;
        assert_eq!(host, expected);
        let mut other = queue.zeros(60)?;
        queue.write_rect(
            &mut other.rect_mut([5, 4, 3], [0..2, 2..4, 0..2])?,
            &host,
            shape,
            ranges,
        )?;
        assert_eq!(
            queue.download(&other.rect([5, 4, 3], [0..2, 2..4, 0..2])?)?,
            values
        );
    }
    Ok(())
}

#[test]
fn sub_buffers_share_their_parents_memory() -> Outcome {
    let (queue, step) = (queue(), alignment());
    let mut host = Vec::from_iter(0..4 * step as u32);
    let parent = queue.upload(&host)?;
    refused!(
        parent.sub_buffer(1..),
        InvalidInput,
        "byte 4",
        &(4 * step).to_string()
    );

    let mut inner = parent.sub_buffer(step..)?.sub_buffer(step..2 * step)?;
    let at = 2 * step as u32;
    assert_eq!(
        queue.download(&inner.rect([3, 3], [1..3, 1..3])?)?,
        [at + 4, at + 5, at + 7, at + 8]
    );
    queue.copy(
        &parent.slice(..4)?,
        &mut inner.rect_mut([3, 3], [1..3, 1..3])?,
    )?;
    assert_eq!(queue.download(&inner.slice(4..9)?)?, [0, 1, at + 6, 2, 3]);
    queue.fill(&mut inner.cast::<u8>()?, 1)?;
    host[2 * step..3 * step].fill(0x0101_0101);
    assert_eq!(queue.download(&parent)?, host);

    queue.copy(
        &parent.slice(..3 * step)?,
        &mut parent.sub_buffer(..)?.slice_mut(5..3 * step + 5)?,
    )?;
    host.copy_within(..3 * step, 5);
    drop(parent);
    assert_eq!(queue.download(&inner)?, host[2 * step..3 * step]);
    Ok(())
}
