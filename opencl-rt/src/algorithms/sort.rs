//! A stable radix sort, from the lowest byte of the keys to the highest.
//!
//! Each pass counts the digits of each tile, scans the counts, and moves the keys to the other of two
//! arrays. No work-group waits for another.

use bytemuck::Pod;

use super::fit::{Built, Groups, built};
use super::number::Flips;
use super::scan::scan;
use super::{MAX_SPANS, Number, by_word, check_len, element_size, words, words_mut};
use crate::error::{Error, Result};
use crate::launch::words::{Operand, check_overlaps};
use crate::objects::{Array, ArrayMut, Buffer, Queue, Scalar, ViewMut};

const DIGITS: usize = 256;
/// So many spans need no scan, which saves a short sort a third of its launches. `sort.cl` has it too.
const FEW_SPANS: usize = 64;

/// What the kernels of one pass share.
#[derive(Clone, Copy, opencl_macros::ClType)]
#[repr(C)]
struct Pass {
    flip: u64,
    flip_negative: u64,
    /// The words of each value.
    width: u32,
    tiles: u32,
    spans: u32,
    span_tiles: u32,
    group: u32,
    shift: u32,
}

#[opencl_macros::cl_kernels(file = "sort.cl", includes = ["common.h", "move_tile.h"], generic(T, V), name = Radix)]
unsafe extern "C" {
    #[range(pass.spans * pass.group)]
    #[group(pass.group)]
    #[check(len(by_tile) == 256 * pass.tiles, len(by_span) == 256 * pass.spans)]
    safe fn count_digits(
        pass: Pass,
        #[len(keys)] count: u64,
        keys: &[T],
        by_tile: &mut [u32],
        by_span: &mut [u32],
    );

    #[range(256 * div_ceil(pass.group, 16))]
    #[group(pass.group)]
    #[check(len(by_span) == 256 * pass.spans, len(starts) == 256 * (pass.spans + 1))]
    safe fn scan_counts(pass: Pass, by_span: &[u32], starts: &mut [u64]);

    #[range(pass.tiles * pass.group)]
    #[group(pass.group)]
    #[check(len(by_tile) == 256 * pass.tiles, len(by_span) == 256 * pass.spans)]
    #[check(len(starts) == 256 * (pass.spans + 1))]
    #[check(len(values) == count * pass.width, len(to_values) == len(values))]
    safe fn move_keys(
        pass: Pass,
        #[len(keys, to_keys)] count: u64,
        keys: &mut [T],
        to_keys: &mut [T],
        values: &mut [V],
        to_values: &mut [V],
        by_tile: &[u32],
        by_span: &[u32],
        starts: &[u64],
    );

    #[range(pass.group)]
    #[group(pass.group)]
    #[check(len(values) == count * pass.width, len(other_values) == len(values))]
    safe fn sort_tile(
        pass: Pass,
        #[len(keys, other_keys)] count: u32,
        keys: &mut [T],
        other_keys: &mut [T],
        values: &mut [V],
        other_values: &mut [V],
    );
}

/// Sorts in ascending order. Floats sort as `total_cmp` has them.
///
/// The sort needs device memory for a second copy of the keys.
pub fn sort<K: Number>(queue: &Queue, keys: &mut impl ArrayMut<K>) -> Result<()> {
    let keys = words_mut("algorithms::sort", queue, keys.region())?;
    sort_keys::<K::__Bits>(queue, keys, K::__FLIPS)
}

/// As [`sort`], in descending order.
pub fn sort_descending<K: Number>(queue: &Queue, keys: &mut impl ArrayMut<K>) -> Result<()> {
    let keys = words_mut("algorithms::sort_descending", queue, keys.region())?;
    sort_keys::<K::__Bits>(queue, keys, K::__FLIPS.reversed())
}

/// As [`sort`], and moves each value with its key. Equal keys keep their order.
///
/// A value is moved once for each byte of a key. [`arg_sort`] and [`gather`](super::gather) move a
/// large one only once.
pub fn sort_by_key<K: Number, V: Pod>(
    queue: &Queue,
    keys: &mut impl ArrayMut<K>,
    values: &mut impl ArrayMut<V>,
) -> Result<()> {
    const CALL: &str = "algorithms::sort_by_key";
    Error::same_len(CALL, keys.len(), values.len())?;
    let args = (keys.__arg(), values.__arg());
    check_overlaps(
        CALL,
        [
            Operand::new("keys", &args.0, true, false),
            Operand::new("values", &args.1, true, false),
        ],
    )?;
    let keys = words_mut::<K::__Bits>(CALL, queue, keys.region())?;
    by_word!(CALL, queue, V, |W, WIDTH| {
        let values = words_mut::<W>(CALL, queue, values.region())?;
        radix_sort::<_, _, WIDTH>(queue, keys, values, K::__FLIPS)
    })
}

/// The indices that [`gather`](super::gather) the keys in ascending order. Equal keys keep their order.
pub fn arg_sort<K: Number>(queue: &Queue, keys: &impl Array<K>) -> Result<Buffer<u32>> {
    const CALL: &str = "algorithms::arg_sort";
    check_len(CALL, keys.len())?;
    let mut keys = queue.duplicate(&words::<K>(CALL, queue, keys.region())?)?;
    let mut order = queue.unwritten(keys.len())?;
    queue.fill(&mut order, 1)?;
    scan(queue, &mut order.slice_mut(..)?, true)?;
    sort_by_key(queue, &mut keys, &mut order).map(|()| order)
}

fn sort_keys<T: Scalar>(queue: &Queue, keys: ViewMut<'_, T>, flips: Flips) -> Result<()> {
    let mut no_values = queue.zeros::<u8>(0)?;
    radix_sort::<_, _, 0>(queue, keys, no_values.slice_mut(..)?, flips)
}

/// `WIDTH` is the number of words in each value, or 2 for any greater number.
fn radix_sort<T: Scalar, V: Scalar, const WIDTH: u32>(
    queue: &Queue,
    mut keys: ViewMut<'_, T>,
    mut values: ViewMut<'_, V>,
    flips: Flips,
) -> Result<()> {
    let Built { kernels, group } = built!(queue, Radix<T, V>, Groups::OneOnCpu, WIDTH)?;
    if keys.is_empty() {
        return Ok(());
    }
    // The `KEYS` of the source.
    let tile = if group == 1 {
        32768
    } else {
        20 * group as usize
    };
    let tiles = keys.len().div_ceil(tile);
    let span_tiles = tiles.div_ceil(if tiles <= 8 * FEW_SPANS {
        FEW_SPANS
    } else {
        MAX_SPANS
    });
    let spans = tiles.div_ceil(span_tiles);
    let mut pass = Pass {
        flip: flips.all,
        flip_negative: flips.negative,
        width: (values.len() / keys.len()) as u32,
        tiles: tiles as u32,
        spans: spans as u32,
        span_tiles: span_tiles as u32,
        group,
        shift: 0,
    };
    if tiles == 1 {
        let mut other = (queue.unwritten(keys.len())?, queue.unwritten(values.len())?);
        return kernels.sort_tile(
            queue,
            pass,
            &mut keys,
            &mut other.0,
            &mut values,
            &mut other.1,
        );
    }
    // Zeroed, since a pass leaves gaps if another thread writes the keys meanwhile.
    let mut other = (queue.zeros(keys.len())?, queue.zeros(values.len())?);
    let mut by_tile = queue.unwritten(DIGITS * tiles)?;
    let mut by_span = queue.unwritten(DIGITS * spans)?;
    let mut starts = queue.unwritten(DIGITS * (spans + 1))?;
    let mut from = (keys, values);
    let mut to = (other.0.slice_mut(..)?, other.1.slice_mut(..)?);
    // With an even number of passes, the keys end where they began.
    for _ in 0..size_of::<T>().max(2) {
        let ((keys, values), (to_keys, to_values)) = (&mut from, &mut to);
        kernels.count_digits(queue, pass, keys, &mut by_tile, &mut by_span)?;
        if spans > FEW_SPANS {
            kernels.scan_counts(queue, pass, &by_span, &mut starts)?;
        }
        kernels.move_keys(
            queue, pass, keys, to_keys, values, to_values, &by_tile, &by_span, &starts,
        )?;
        (from, to) = (to, from);
        pass.shift += 8;
    }
    Ok(())
}
