//! A stable radix sort, from the lowest byte of the keys to the highest.
//!
//! Each pass counts the digits of each tile, scans the counts, and moves the keys to the other of two
//! arrays. Keys have an even number of bytes, so they end where they began.

use super::scan::scan;
use super::{Built, Number, largest_group, view_mut};
use crate::error::{Error, Result};
use crate::launch::words::{Operand, check_overlaps};
use crate::objects::{ArrayMut, Context, Queue, Scalar, ViewMut};

const DIGITS: usize = 256;

#[opencl_macros::cl_kernels(file = "sort.cl", includes = ["common.h"], generic(T, V), name = Radix)]
unsafe extern "C" {
    #[range(tiles * group)]
    #[group(group)]
    #[check(len(table) == 256 * tiles)]
    safe fn count_digits(
        group: u32,
        tiles: u64,
        #[len(keys)] count: u64,
        keys: &[T],
        table: &mut [u64],
        shift: u32,
        flip: T,
        flip_negative: T,
    );

    #[range(tiles * group)]
    #[group(group)]
    #[check(len(table) == 256 * tiles)]
    safe fn move_keys(
        group: u32,
        tiles: u64,
        #[len(keys, sorted_keys)] count: u64,
        keys: &[T],
        sorted_keys: &mut [T],
        #[len(values, sorted_values)] value_count: u64,
        values: &[V],
        sorted_values: &mut [V],
        table: &[u64],
        shift: u32,
        flip: T,
        flip_negative: T,
    );
}

/// Sorts in ascending order. Floats sort as `total_cmp` has them.
///
/// The sort needs device memory for a second copy of the keys, and up to 1.2 bytes more for each.
pub fn sort<K: Number>(queue: &Queue, keys: &mut impl ArrayMut<K>) -> Result<()> {
    let keys = view_mut("algorithms::sort", queue, keys.region())?;
    let mut no_values = queue.zeros::<u8>(0)?;
    radix_sort(queue, keys, no_values.slice_mut(..)?, K::__FLIPS)
}

/// As [`sort`], and moves each value with its key. Equal keys keep their order.
pub fn sort_by_key<K: Number, V: Number>(
    queue: &Queue,
    keys: &mut impl ArrayMut<K>,
    values: &mut impl ArrayMut<V>,
) -> Result<()> {
    const CALL: &str = "algorithms::sort_by_key";
    Error::same_len(CALL, keys.region().len(), values.region().len())?;
    let args = (keys.__arg(), values.__arg());
    check_overlaps(
        CALL,
        [
            Operand::new("keys", &args.0, true, false),
            Operand::new("values", &args.1, true, false),
        ],
    )?;
    let keys = view_mut(CALL, queue, keys.region())?;
    let values = view_mut::<V::__Bits>(CALL, queue, values.region())?;
    radix_sort(queue, keys, values, K::__FLIPS)
}

/// Builds the kernels for the largest work-group whose tile fits into local memory. A compiler may
/// need more of that than the source declares; Mesa 22.3 takes twice as much.
fn build<T: Scalar, V: Scalar>(context: &Context, items: usize) -> Result<Built<Radix<T, V>>> {
    let mut group = largest_group(context)?;
    loop {
        // SAFETY: the source is written for these defines.
        let kernels = unsafe {
            Radix::with_options(context, |program| {
                program.define("GROUP", group).define("ITEMS", items)
            })?
        };
        let (move_keys, mut fits) = (kernels.program().kernel("move_keys")?, true);
        for device in context.devices() {
            fits &= move_keys.work_group_info(device)?.local_memory <= device.local_memory()?;
        }
        if fits || group == 1 {
            return Ok(Built { kernels, group });
        }
        group /= 2;
    }
}

fn radix_sort<T: Scalar, V: Scalar>(
    queue: &Queue,
    keys: ViewMut<'_, T>,
    values: ViewMut<'_, V>,
    [flip, flip_negative]: [T; 2],
) -> Result<()> {
    // As many keys for each work-item as fit into the 32 KiB of local memory that every device has.
    let items: usize = match (size_of::<T>(), size_of::<V>()) {
        (4, 1) => 15,
        (4, _) => 11,
        _ => 7,
    };
    let Built { kernels, group } = queue.context().kept(|context| build(context, items))?;
    let tiles = keys.len().div_ceil(group * items);
    let mut table = queue.unwritten(DIGITS * tiles)?;
    // Zeroed, since a pass leaves gaps if another thread writes the keys meanwhile.
    let (mut other_keys, mut other_values) = (queue.zeros(keys.len())?, queue.zeros(values.len())?);
    let mut from = (keys, values);
    let mut to = (other_keys.slice_mut(..)?, other_values.slice_mut(..)?);
    let (group, tiles) = (group as u32, tiles as u64);
    for shift in (0..8 * size_of::<T>() as u32).step_by(8) {
        let (keys, values) = &from;
        kernels.count_digits(
            queue,
            group,
            tiles,
            keys,
            &mut table,
            shift,
            flip,
            flip_negative,
        )?;
        scan(queue, &mut table.slice_mut(..)?, true)?;
        kernels.move_keys(
            queue,
            group,
            tiles,
            keys,
            &mut to.0,
            values,
            &mut to.1,
            &table,
            shift,
            flip,
            flip_negative,
        )?;
        (from, to) = (to, from);
    }
    Ok(())
}
