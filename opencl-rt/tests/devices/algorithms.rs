//! Each algorithm against the standard library, on seeded input.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opencl_rt::algorithms::{
    Number, dot, exclusive_scan, inclusive_scan, max, min, sort, sort_by_key, sum,
};
use opencl_rt::bytemuck::{cast_slice, pod_read_unaligned};
use opencl_rt::{Capability, Svm, SvmKind};

use crate::buffers::alignment;
use crate::support::{Outcome, again, builder, driver_is, lacks, queue, refused, role, skip};

/// Around the tiles of the sorts (1,792 to 3,840), of a scan's blocks and of a sum.
fn lengths() -> Vec<usize> {
    match driver_is("Oclgrind") {
        true => vec![0, 4097],
        false => vec![
            0, 1, 2, 5, 1793, 3840, 4097, 16_383, 16_384, 16_385, 300_007,
        ],
    }
}

/// Any bits, or with `few` only a few different values.
fn noise<T: Number>(len: usize, few: bool) -> Vec<T> {
    let mut state = len as u64;
    let next = |_| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        let bits = if few {
            (state >> 60).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        } else {
            state ^ state >> 32
        };
        pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
    };
    (0..len).map(next).collect()
}

#[track_caller]
fn assert_same_bits<T: Number>(found: &[T], expected: &[T], what: &str) {
    let differs = |at: &usize| {
        cast_slice::<T, u8>(&found[*at..=*at]) != cast_slice::<T, u8>(&expected[*at..=*at])
    };
    assert_eq!(found.len(), expected.len(), "{what}");
    if let Some(at) = (0..found.len()).find(differs) {
        panic!(
            "{what} of {} {}: {:?} at {at}, not {:?}",
            found.len(),
            T::NAME,
            found[at],
            expected[at]
        );
    }
}

fn is_nan<T: PartialOrd>(value: &T) -> bool {
    value.partial_cmp(value).is_none()
}

#[test]
fn a_nan_of_either_sign_is_the_least_and_the_greatest() -> Outcome {
    let queue = queue();
    for len in [3, 20_000] {
        let mut numbers = vec![1.0; len];
        numbers[0] = f32::NEG_INFINITY;
        numbers[len - 1] = 4.0;
        let extremes = |numbers: &[f32]| -> opencl_rt::Result<_> {
            let (narrow, wide) = (
                queue.upload(numbers)?,
                Vec::from_iter(numbers.iter().map(|x| f64::from(*x))),
            );
            let wide = queue.upload(&wide)?;
            let narrow = [min(&queue, &narrow)?, max(&queue, &narrow)?].map(|x| x.map(f64::from));
            Ok([narrow, [min(&queue, &wide)?, max(&queue, &wide)?]].concat())
        };
        assert_eq!(
            extremes(&numbers)?,
            [Some(f64::NEG_INFINITY), Some(4.0)].repeat(2)
        );
        for nan in [f32::NAN, -f32::NAN] {
            numbers[len / 2] = nan;
            assert!(
                extremes(&numbers)?
                    .iter()
                    .all(|extreme| extreme.unwrap().is_nan())
            );
        }
    }
    Ok(())
}

fn orders<T: Number + PartialOrd, V: Number>(
    special: &[T],
    compare: fn(&T, &T) -> Ordering,
) -> Outcome {
    let queue = queue();
    for (index, len) in lengths().into_iter().enumerate() {
        let mut keys = noise::<T>(len, (index + size_of::<V>() / 8).is_multiple_of(2));
        keys.iter_mut()
            .rev()
            .step_by(3)
            .zip(special)
            .for_each(|(key, value)| *key = *value);
        let (mut device, values) = (queue.upload(&keys)?, noise::<V>(len, false));
        let mut pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
        pairs.sort_by(|a, b| compare(&a.0, &b.0));
        let (sorted, moved): (Vec<T>, Vec<V>) = pairs.into_iter().unzip();

        let extremes = [min(&queue, &device)?, max(&queue, &device)?];
        if keys.iter().any(is_nan) {
            assert!(
                extremes.iter().all(|extreme| is_nan(&extreme.unwrap())),
                "{extremes:?}"
            );
        } else {
            assert_same_bits(extremes[0].as_slice(), &sorted[..len.min(1)], "min");
            assert_same_bits(
                extremes[1].as_slice(),
                &sorted[len.saturating_sub(1)..],
                "max",
            );
        }
        sort(&queue, &mut device)?;
        assert_same_bits(&queue.download(&device)?, &sorted, "sort");
        let (mut device, mut values) = (queue.upload(&keys)?, queue.upload(&values)?);
        sort_by_key(&queue, &mut device, &mut values)?;
        assert_same_bits(&queue.download(&device)?, &sorted, "sort_by_key's keys");
        assert_same_bits(&queue.download(&values)?, &moved, "sort_by_key's values");
    }
    Ok(())
}

#[test]
fn keys_of_32_bits_are_ordered_as_the_standard_library_has_them() -> Outcome {
    orders::<u32, u32>(&[u32::MAX, 0], Ord::cmp)?;
    orders::<i32, f64>(&[i32::MAX, i32::MIN, -1], Ord::cmp)?;
    orders::<f32, i32>(
        &[
            0.0,
            -0.0,
            f32::NAN,
            -f32::NAN,
            f32::INFINITY,
            1e-45,
            f32::from_bits(!0 >> 1),
        ],
        f32::total_cmp,
    )
}

#[test]
fn keys_of_64_bits_are_ordered_as_the_standard_library_has_them() -> Outcome {
    orders::<u64, u64>(&[u64::MAX, 0], Ord::cmp)?;
    orders::<i64, f32>(&[i64::MAX, i64::MIN, -1], Ord::cmp)?;
    orders::<f64, i64>(
        &[0.0, -0.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY, 5e-324],
        f64::total_cmp,
    )
}

/// `input` must be such that the order of the additions does not matter.
fn adds<T: Number>(
    input: fn(usize) -> Vec<T>,
    add: fn(T, T) -> T,
    multiply: fn(T, T) -> T,
) -> Outcome {
    let queue = queue();
    for len in lengths().into_iter().chain([16_385]) {
        let (x, y) = (input(len), input(len + 1));
        let mut running = vec![T::zeroed()];
        x.iter()
            .for_each(|value| running.push(add(running[running.len() - 1], *value)));
        let products = x.iter().zip(&y).map(|(a, b)| multiply(*a, *b));
        let (mut device, other) = (queue.upload(&x)?, queue.upload(&y[..len])?);

        assert_same_bits(&[sum(&queue, &device)?], &running[len..], "sum");
        assert_same_bits(
            &[dot(&queue, &device, &other)?],
            &[products.fold(T::zeroed(), add)],
            "dot",
        );
        inclusive_scan(&queue, &mut device)?;
        assert_same_bits(&queue.download(&device)?, &running[1..], "inclusive_scan");
        queue.write(&mut device, &x)?;
        exclusive_scan(&queue, &mut device)?;
        assert_same_bits(&queue.download(&device)?, &running[..len], "exclusive_scan");
    }
    Ok(())
}

fn small<T: From<u8>>(len: usize) -> Vec<T> {
    noise::<u32>(len, false)
        .into_iter()
        .map(|value| T::from(value as u8 % 7))
        .collect()
}

#[test]
fn sums_and_scans_wrap_or_are_exact() -> Outcome {
    adds(
        |len| noise(len, false),
        u32::wrapping_add,
        u32::wrapping_mul,
    )?;
    adds(
        |len| noise(len, false),
        i32::wrapping_add,
        i32::wrapping_mul,
    )?;
    adds(
        |len| noise(len, false),
        u64::wrapping_add,
        u64::wrapping_mul,
    )?;
    adds(
        |len| noise(len, false),
        i64::wrapping_add,
        i64::wrapping_mul,
    )?;
    adds::<f32>(small, |a, b| a + b, |a, b| a * b)?;
    if !lacks(Capability::Double) {
        adds::<f64>(small, |a, b| a + b, |a, b| a * b)?;
    }
    Ok(())
}

#[test]
fn floats_are_summed_as_a_tree_with_the_same_bits_each_time() -> Outcome {
    if driver_is("Oclgrind") {
        skip("Oclgrind would need minutes");
        return Ok(());
    }
    // More tiles than the host combines, so the device makes a second pass.
    let (queue, len) = (queue(), (1 << 26) + 5);
    let mut tenths = queue.zeros(len)?;
    queue.fill(&mut tenths, 0.1f32)?;
    queue.write_at(&mut tenths, len - 2, -3.0)?;
    let (total, exact) = (
        sum(&queue, &tenths)?,
        (len - 1) as f64 * f64::from(0.1f32) - 3.0,
    );
    assert!((f64::from(total) / exact - 1.0).abs() < 1e-6, "{total}");
    assert_eq!(
        (sum(&queue, &tenths)?, min(&queue, &tenths)?),
        (total, Some(-3.0))
    );
    inclusive_scan(&queue, &mut tenths)?;
    assert!((f64::from(queue.read_at(&tenths, len - 1)?) / exact - 1.0).abs() < 1e-6);
    Ok(())
}

#[test]
fn oclgrind_finds_no_race() -> Outcome {
    if !driver_is("Oclgrind") {
        skip("only Oclgrind looks for races");
        return Ok(());
    } else if role().is_none() {
        let output = again("watched").env("OCLGRIND_DATA_RACES", "1").output()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            text.contains("1 passed") && !text.contains("data race") && !text.contains("Invalid"),
            "{text}"
        );
        return Ok(());
    }
    let queue = queue();
    let (mut long, mut keys) = (
        queue.upload(&noise::<u32>(16_390, false))?,
        queue.upload(&noise::<u32>(2900, false))?,
    );
    dot(&queue, &long, &long)?;
    min(&queue, &long)?;
    inclusive_scan(&queue, &mut long)?;
    sort_by_key(&queue, &mut keys, &mut long.slice_mut(..2900)?)?;
    assert!(queue.download(&keys)?.is_sorted());
    Ok(())
}

#[test]
fn a_slice_is_worked_on_and_the_rest_is_left() -> Outcome {
    let queue = queue();
    for start in [1, alignment()] {
        let (mut expected, range) = (noise::<u32>(start + 600, false), start..start + 500);
        let (mut keys, mut values) = (queue.upload(&expected)?, queue.upload(&expected)?);
        assert_eq!(
            max(&queue, &keys.slice(range.clone())?)?,
            expected[range.clone()].iter().copied().max()
        );
        sort_by_key(
            &queue,
            &mut keys.slice_mut(range.clone())?,
            &mut values.slice_mut(range.clone())?,
        )?;
        expected[range.clone()].sort();
        assert_eq!(queue.download(&values)?, expected);
        inclusive_scan(&queue, &mut keys.slice_mut(range.clone())?)?;
        (start + 1..range.end)
            .for_each(|at| expected[at] = expected[at].wrapping_add(expected[at - 1]));
        assert_eq!(queue.download(&keys)?, expected);
    }
    if !lacks(Capability::Svm(SvmKind::Coarse)) {
        let mut shared = Svm::upload(&queue, SvmKind::Coarse, &[9, 3, 2, 1])?;
        sort(&queue, &mut shared.slice_mut(1..)?)?;
        exclusive_scan(&queue, &mut shared)?;
        assert_eq!(queue.download(&shared)?, [0, 9, 10, 12]);
    }
    Ok(())
}

#[test]
fn wrong_arguments_are_refused_before_anything_is_written() -> Outcome {
    let queue = queue();
    let (mut keys, mut short) = (queue.upload(&[4, 3, 2, 1])?, queue.zeros::<i32>(3)?);
    refused!(dot(&queue, &keys, &short), LengthMismatch);
    refused!(sort_by_key(&queue, &mut keys, &mut short), LengthMismatch);
    refused!(
        sort_by_key(&queue, &mut keys.cast::<u32>()?, &mut keys),
        InvalidInput,
        "share memory"
    );
    refused!(
        sort(&queue, &mut keys.rect_mut([2, 2], [0..1, 0..2])?),
        InvalidInput,
        "gaps"
    );
    refused!(sum(&builder().build()?.queue()?, &keys), WrongContext);
    let values = queue.zeros::<u32>(5)?;
    let _mapped = queue.map(&values)?;
    refused!(
        sort_by_key(&queue, &mut keys, &mut values.slice(1..)?.shared()),
        InUse
    );
    assert_eq!(queue.download(&keys)?, [4, 3, 2, 1]);
    Ok(())
}

/// Oclgrind reports any access that leaves a buffer, and the other drivers would hit the guards.
#[test]
fn a_sort_stays_in_bounds_while_another_thread_writes_its_keys() -> Outcome {
    let (queue, len) = (queue(), 5000);
    let all = queue.upload(&vec![7u32; 2 * len])?;
    let (mut keys, mut alias) = (all.sub_buffer(..len)?, all.sub_buffer(..len)?);
    let (patterns, is_done) = (
        [noise::<u32>(len, false), vec![u32::MAX; len], vec![0; len]],
        AtomicBool::new(false),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for pattern in patterns
                .iter()
                .cycle()
                .take_while(|_| !is_done.load(Relaxed))
            {
                queue.write(&mut alias, pattern).unwrap();
            }
        });
        let rounds = if driver_is("Oclgrind") { 2 } else { 50 };
        let outcome = (0..rounds).try_for_each(|_| sort(&queue, &mut keys));
        is_done.store(true, Relaxed);
        outcome
    })?;
    assert_eq!(queue.download(&all.slice(len..)?)?, vec![7; len]);
    Ok(())
}
