//! Each algorithm against the standard library, on seeded input.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opencl_rt::algorithms::{
    Integer, Number, arg_max, arg_min, arg_sort, compact, dot, exclusive_scan, fill_random, gather,
    histogram, inclusive_scan, max, min, sort, sort_by_key, sort_descending, sum, sum_by_key,
};
use opencl_rt::bytemuck::{Pod, bytes_of, cast_slice_mut};
use opencl_rt::{Capability, Svm, SvmKind};

use crate::buffers::alignment;
use crate::support::{
    Fault, Outcome, again, builder, driver_is, has_fault, is_slow, lacks, passes, queue, refused,
    role, skip,
};

/// Around the tiles of the sorts (1,024 and 5,120, or 32,768 on a CPU), of a scan's blocks and of a sum.
fn lengths() -> Vec<usize> {
    match driver_is("Oclgrind") {
        true => vec![0, 70, 5121],
        false => vec![
            0, 1, 2, 33, 1024, 1025, 5120, 5121, 16_383, 16_385, 32_768, 100_003,
        ],
    }
}

/// Any bits, or with `few` only a few different values.
fn noise<T: Pod>(len: usize, few: bool) -> Vec<T> {
    let (mut state, mut all) = (len as u64, vec![T::zeroed(); len]);
    let word = size_of::<T>().min(8);
    for bytes in cast_slice_mut::<T, u8>(&mut all).chunks_mut(word) {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        let bits = if few {
            (state >> 60).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        } else {
            state ^ state >> 32
        };
        bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
    }
    all
}

#[track_caller]
fn assert_same_bits<T: Pod + Debug>(found: &[T], expected: &[T], what: &str) {
    let differs = |at: &usize| bytes_of(&found[*at]) != bytes_of(&expected[*at]);
    assert_eq!(found.len(), expected.len(), "{what}");
    if let Some(at) = (0..found.len()).find(differs) {
        panic!(
            "{what} of {} {}: {:?} at {at}, not {:?}",
            found.len(),
            std::any::type_name::<T>(),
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
    let marked = queue.upload(&[1.0, f32::from_bits(0x7FC0_0001)])?;
    for found in [arg_min(&queue, &marked)?, arg_max(&queue, &marked)?] {
        assert_eq!(
            found.map(|(at, nan)| (at, nan.to_bits())),
            Some((1, 0x7FC0_0001))
        );
    }
    Ok(())
}

#[test]
fn a_sum_of_negative_zeros_is_positive_at_every_length() -> Outcome {
    let queue = queue();
    for len in [1, 1 << 14] {
        let zeros = queue.upload(&vec![-0.0f32; len])?;
        assert_eq!(sum(&queue, &zeros)?.to_bits(), 0, "{len}");
    }
    Ok(())
}

fn picked<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|at| values[*at as usize]).collect()
}

fn orders<T: Number + PartialOrd, V: Pod + Debug>(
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
        let mut order = Vec::from_iter(0..len as u32);
        order.sort_by(|a, b| compare(&keys[*a as usize], &keys[*b as usize]));
        let (sorted, moved) = (picked(&keys, &order), picked(&values, &order));

        let found = [arg_min(&queue, &device)?, arg_max(&queue, &device)?];
        let plain = [min(&queue, &device)?, max(&queue, &device)?];
        for ((found, plain), end) in found.iter().zip(plain).zip([sorted.first(), sorted.last()]) {
            let (at, value) = found.unzip();
            assert_same_bits(plain.as_slice(), value.as_slice(), "min or max");
            if let Some(nan) = keys.iter().position(is_nan) {
                assert!(at == Some(nan) && is_nan(&value.unwrap()), "{found:?}");
            } else {
                assert_same_bits(value.as_slice(), end.copied().as_slice(), "an extreme");
                assert_eq!(
                    at,
                    keys.iter()
                        .position(|key| compare(key, end.unwrap()).is_eq())
                );
            }
        }
        // Each of these costs Oclgrind as much as the other sorts, and adds no kernel.
        if len < 4096 || !driver_is("Oclgrind") {
            if size_of::<V>() == 4 {
                assert_same_bits(
                    &queue.download(&arg_sort(&queue, &device)?)?,
                    &order,
                    "arg_sort",
                );
            }
            sort_descending(&queue, &mut device)?;
            let reversed = Vec::from_iter(sorted.iter().rev().copied());
            assert_same_bits(&queue.download(&device)?, &reversed, "sort_descending");
            queue.write(&mut device, &keys)?;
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
    orders::<i64, [f32; 3]>(&[i64::MAX, i64::MIN, -1], Ord::cmp)?;
    orders::<f64, i64>(
        &[0.0, -0.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY, 5e-324],
        f64::total_cmp,
    )
}

#[test]
fn keys_of_8_and_16_bits_are_ordered_as_the_standard_library_has_them() -> Outcome {
    orders::<i8, [u8; 3]>(&[i8::MAX, i8::MIN, -1], Ord::cmp)?;
    orders::<u16, i16>(&[u16::MAX, 0], Ord::cmp)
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
    adds(|len| noise(len, false), i8::wrapping_add, i8::wrapping_mul)?;
    adds(
        |len| noise(len, false),
        u16::wrapping_add,
        u16::wrapping_mul,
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

/// `compact` with flags of the type `F`, and `gather`.
fn selects<T: Pod + Debug, F: Integer>(set: F) -> Outcome {
    let queue = queue();
    for (index, len) in lengths().into_iter().enumerate() {
        let (values, dice) = (noise::<T>(len, false), noise::<u32>(len + 1, false));
        // Half of them, all, a few, or none.
        let share = [50, 100, 3, 50, 0][index % 5];
        let is_kept = |at: &u32| dice[*at as usize] % 100 < share;
        let flags = (0..len as u32).map(|at| if is_kept(&at) { set } else { F::zeroed() });
        let (device, flags) = (
            queue.upload(&values)?,
            queue.upload(&Vec::from_iter(flags))?,
        );
        let kept = picked(&values, &Vec::from_iter((0..len as u32).filter(is_kept)));
        assert_same_bits(
            &queue.download(&compact(&queue, &device, &flags)?)?,
            &kept,
            "compact",
        );

        let indices = Vec::from_iter(dice.iter().filter_map(|die| die.checked_rem(len as u32)));
        let found = gather(&queue, &device, &queue.upload(&indices)?)?;
        assert_same_bits(
            &queue.download(&found)?,
            &picked(&values, &indices),
            "gather",
        );
    }
    Ok(())
}

#[test]
fn elements_of_any_type_are_picked_by_flags_and_by_indices() -> Outcome {
    selects::<f32, i32>(i32::MIN)?;
    selects::<[u8; 3], u8>(2)?;
    selects::<[f64; 2], u64>(1 << 40)
}

#[test]
fn large_values_are_moved_whole_or_refused() -> Outcome {
    let queue = queue();
    let (mut keys, values) = (queue.upload(&[3i8, 1, 2])?, noise::<[u8; 255]>(3, false));
    let mut device = queue.upload(&values)?;
    sort_by_key(&queue, &mut keys, &mut device)?;
    assert_eq!(queue.download(&device)?, picked(&values, &[1, 2, 0]));
    let values = noise::<[u8; 257]>(3, false);
    let kept = compact(&queue, &queue.upload(&values)?, &keys);
    if has_fault(Fault::EndsLongLoops) {
        refused!(kept, InvalidInput, "257 bytes");
    } else {
        assert_eq!(queue.download(&kept?)?, values);
    }
    Ok(())
}

/// `values` must be such that the order of the additions does not matter.
fn sums_runs<K: Number, V: Number>(values: fn(usize) -> Vec<V>, add: fn(V, V) -> V) -> Outcome {
    let queue = queue();
    for (index, len) in lengths().into_iter().enumerate() {
        // Runs of one, of a few, and across many work-groups.
        let mean = [usize::MAX, 3, 1500, 1, 40][index % 5];
        let (mut keys, values) = (noise::<K>(len, true), values(len));
        for (at, die) in noise::<usize>(len, false).into_iter().enumerate().skip(1) {
            keys[at] = keys[at - usize::from(die % mean != 0)];
        }
        let pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
        let runs = pairs.chunk_by(|a, b| bytes_of(&a.0) == bytes_of(&b.0));
        let total = |run: &[(K, V)]| run.iter().fold(V::zeroed(), |sum, pair| add(sum, pair.1));
        let expected: (Vec<K>, Vec<V>) = runs.map(|run| (run[0].0, total(run))).unzip();
        let found = sum_by_key(&queue, &queue.upload(&keys)?, &queue.upload(&values)?)?;
        assert_same_bits(&queue.download(&found.0)?, &expected.0, "sum_by_key's keys");
        assert_same_bits(&queue.download(&found.1)?, &expected.1, "sum_by_key's sums");
    }
    Ok(())
}

#[test]
fn each_run_of_equal_keys_gets_its_sum() -> Outcome {
    sums_runs::<i8, i32>(|len| noise(len, false), i32::wrapping_add)?;
    sums_runs::<f64, f32>(small, |a, b| a + b)?;
    // No run's rounding or NaN reaches another.
    let queue = queue();
    let keys = queue.upload(&Vec::from_iter((0..120).map(|at| at / 40)))?;
    let values = queue.upload(&[[1e30f32; 40], [f32::NAN; 40], [0.25; 40]].concat())?;
    let sums = queue.download(&sum_by_key(&queue, &keys, &values)?.1)?;
    assert!(
        sums[0].is_finite() && sums[1].is_nan() && sums[2] == 10.0,
        "{sums:?}"
    );
    Ok(())
}

#[test]
fn a_histogram_counts_each_bin_and_names_an_element_without_one() -> Outcome {
    let queue = queue();
    for (index, len) in lengths().into_iter().enumerate() {
        // The work-groups count up to 4,096 bins on their own.
        let bins = [1, 5000, 256, 4096][index % 4];
        let x = noise::<u32>(len, index % 3 == 0).into_iter();
        let (x, mut counts) = (
            Vec::from_iter(x.map(|x| (x % bins as u32) as i32)),
            vec![0; bins],
        );
        x.iter().for_each(|bin| counts[*bin as usize] += 1);
        let found = histogram(&queue, &queue.upload(&x)?, bins)?;
        assert_same_bits(&queue.download(&found)?, &counts, "histogram");
    }
    let mut x = queue.zeros::<i32>(5000)?;
    refused!(histogram(&queue, &x, 0), InvalidInput, "element 0 is 0");
    queue.write_at(&mut x, 4999, 7)?;
    refused!(histogram(&queue, &x, 7), InvalidInput, "element 4999 is 7");
    queue.write_at(&mut x, 99, -1)?;
    refused!(histogram(&queue, &x, 7), InvalidInput, "element 99 is -1");
    let wide = queue.upload(&[1, 1u64 << 32])?;
    refused!(histogram(&queue, &wide, 2), InvalidInput, "4294967296");
    Ok(())
}

/// Philox4x32-10, from its paper.
fn philox(counter: u64, seed: u64) -> [u32; 4] {
    let halves = |word: u64| [word as u32, (word >> 32) as u32];
    let ([x0, x1], [mut k0, mut k1]) = (halves(counter), halves(seed));
    (0..10).fold([x0, x1, 0, 0], |x, _| {
        let [low0, high0] = halves(0xD251_1F53 * u64::from(x[0]));
        let [low2, high2] = halves(0xCD9E_8D57 * u64::from(x[2]));
        let next = [high2 ^ x[1] ^ k0, low2, high0 ^ x[3] ^ k1, low0];
        (k0, k1) = (k0.wrapping_add(0x9E37_79B9), k1.wrapping_add(0xBB67_AE85));
        next
    })
}

/// `from` makes an element of its one or two words.
fn draws<T: Number>(from: fn(u64) -> T) -> Outcome {
    let (queue, seed, len) = (queue(), 0x1234_5678_9ABC_DEF0, 4099);
    let words = Vec::from_iter((0..len).flat_map(|counter| philox(counter as u64, seed)));
    let join = |words: &[u32]| {
        words
            .iter()
            .rfold(0, |all, word| all << 32 | u64::from(*word))
    };
    let elements = words.chunks(size_of::<T>().div_ceil(4)).take(len);
    let mut x = queue.zeros(len)?;
    fill_random(&queue, &mut x, seed)?;
    let expected = Vec::from_iter(elements.map(join).map(from));
    assert_same_bits(&queue.download(&x)?, &expected, "fill_random");
    Ok(())
}

#[test]
fn random_numbers_are_those_of_philox_on_every_device() -> Outcome {
    // The answer that Philox's authors publish.
    assert_eq!(
        philox(0, 0),
        [0x6627_E8D5, 0xE169_C58D, 0xBC57_AC4C, 0x9B00_DBD8]
    );
    draws(|word| word as u8)?;
    draws(|words| words as i64)?;
    draws(|word| (word >> 8) as f32 / (1 << 24) as f32)?;
    if !lacks(Capability::Double) {
        draws(|words| (words >> 11) as f64 / (1u64 << 53) as f64)?;
    }
    Ok(())
}

/// So many that a work-group counts several tiles, and the host would be slow to check each.
#[test]
fn many_keys_are_sorted_and_counted() -> Outcome {
    if driver_is("Oclgrind") || is_slow() {
        skip("the device would need minutes");
        return Ok(());
    }
    let (queue, len) = (queue(), (1 << 25) + 77);
    let mut keys = queue.zeros::<u8>(len)?;
    fill_random(&queue, &mut keys, 1)?;
    let counts = queue.download(&histogram(&queue, &keys, 256)?)?;
    sort(&queue, &mut keys)?;
    let expected = (0..=255)
        .zip(&counts)
        .map(|(key, count)| vec![key; *count as usize]);
    assert!(queue.download(&keys)? == Vec::from_iter(expected).concat());
    let last = len - counts[255] as usize;
    assert_eq!(arg_max(&queue, &keys)?, Some((last, 255)));
    Ok(())
}

/// Each kernel once, on a few work-groups, with its result checked.
fn one_of_each(len: usize) -> Outcome {
    let (queue, host) = (queue(), noise::<u32>(len, true));
    let (mut keys, mut ones) = (queue.upload(&host)?, queue.upload(&vec![1u32; len])?);
    let greatest = host
        .iter()
        .copied()
        .enumerate()
        .rev()
        .max_by_key(|pair| pair.1);
    assert_eq!(
        (arg_max(&queue, &keys)?, dot(&queue, &ones, &ones)?),
        (greatest, len as u32)
    );
    assert_eq!(
        queue.download(&histogram(&queue, &ones, 2)?)?,
        [0, len as u32]
    );
    let mut order = Vec::from_iter(0..len as u32);
    order.sort_by_key(|at| host[*at as usize]);
    let found = arg_sort(&queue, &keys)?;
    assert_eq!(queue.download(&found)?, order);
    let counts = sum_by_key(&queue, &gather(&queue, &keys, &found)?, &ones)?.1;
    let sorted = picked(&host, &order);
    let runs = sorted.chunk_by(u32::eq).map(|run| run.len() as u32);
    assert_eq!(queue.download(&counts)?, Vec::from_iter(runs));
    // A lone tile makes its passes in one launch.
    sort_by_key(
        &queue,
        &mut keys.slice_mut(..20)?,
        &mut ones.slice_mut(..20)?,
    )?;
    assert!(queue.download(&keys)?[..20].is_sorted());
    Ok(())
}

#[test]
fn they_fit_a_device_with_little_local_memory_or_small_work_groups() -> Outcome {
    if !driver_is("Oclgrind") {
        skip("only Oclgrind can be made that small");
        return Ok(());
    } else if role().is_some() {
        return one_of_each(1300);
    }
    for (limit, value) in [
        ("OCLGRIND_LOCAL_MEM_SIZE", "1024"),
        ("OCLGRIND_LOCAL_MEM_SIZE", "4096"),
        ("OCLGRIND_LOCAL_MEM_SIZE", "8192"),
        ("OCLGRIND_MAX_WGSIZE", "1"),
    ] {
        passes(again("small").env(limit, value));
    }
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
    inclusive_scan(&queue, &mut queue.upload(&noise::<u32>(16_390, false))?)?;
    one_of_each(5200)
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
        let part = keys.slice(range.clone())?;
        assert_eq!(
            queue.download(&compact(&queue, &part, &part)?)?,
            expected[range.clone()]
        );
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
        assert_eq!(
            queue.download(&compact(&queue, &shared, &shared)?)?,
            [9, 10, 12]
        );
        assert_eq!(
            queue.download(&arg_sort(&queue, &shared.slice(1..)?)?)?,
            [0, 1, 2]
        );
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
    refused!(compact(&queue, &keys, &short), LengthMismatch);
    refused!(sum_by_key(&queue, &keys, &short), LengthMismatch);
    let indices = queue.upload(&[2, 3, u32::MAX])?;
    refused!(
        gather(&queue, &short, &indices),
        InvalidInput,
        "`indices[1]` is 3"
    );
    refused!(
        gather(&queue, &keys, &indices),
        InvalidInput,
        "`indices[2]` is 4294967295"
    );
    refused!(
        gather(&queue, &keys.slice(..0)?, &indices),
        InvalidInput,
        "0 values"
    );
    refused!(
        gather(&queue, &queue.zeros::<()>(4)?, &indices),
        InvalidInput,
        "0 bytes"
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
    let (queue, len) = (queue(), if driver_is("Oclgrind") { 5200 } else { 40_000 });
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
