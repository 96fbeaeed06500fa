//! Picking elements: by flags, by indices, or one for each run of equal keys.
//!
//! Flags and keys are read once, into a bit for each element. A scan of the bits' counts then tells
//! where each marked element goes.

use bytemuck::Pod;

use super::fit::{Built, Groups, built};
use super::scan::scan;
use super::{Integer, Number, by_word, check_len, element_size, first_fault, words, words_mut};
use crate::alloc::{AsRegion, Region};
use crate::error::{Error, Result};
use crate::objects::{Array, Buffer, Queue, Scalar};

#[opencl_macros::cl_kernels(file = "marks.cl", includes = ["common.h"], generic(T), name = Mark)]
unsafe extern "C" {
    #[range(div_ceil(words, group) * group)]
    #[group(group)]
    #[check(words == div_ceil(count, 32))]
    safe fn mark(
        group: u32,
        #[len(x)] count: u32,
        x: &[T],
        #[len(bits, counts)] words: u32,
        bits: &mut [u32],
        counts: &mut [u32],
        marks_runs: u32,
    );
}

#[opencl_macros::cl_kernels(file = "select.cl", includes = ["common.h"], generic(T), name = Select)]
unsafe extern "C" {
    #[range(div_ceil(count, group * 8) * group)]
    #[group(group)]
    #[check(len(bits) == div_ceil(count, 32), len(ends) == len(bits))]
    #[check(len(x) == count * width, len(kept) == kept_count * width)]
    safe fn keep_marked(
        group: u32,
        width: u32,
        count: u32,
        x: &[T],
        bits: &[u32],
        ends: &[u32],
        kept_count: u32,
        kept: &mut [T],
    );

    #[range(div_ceil(count, group * 8) * group)]
    #[group(group)]
    #[check(len(x) == values * width, len(picked) == count * width, len(fault) == 1)]
    safe fn gather(
        group: u32,
        width: u32,
        values: u64,
        x: &[T],
        #[len(indices)] count: u32,
        indices: &[u32],
        picked: &mut [T],
        fault: &mut [u32],
    );
}

#[opencl_macros::cl_kernels(file = "runs.cl", includes = ["common.h"], generic(T), name = Runs)]
unsafe extern "C" {
    #[range(div_ceil(words, group) * group)]
    #[group(group)]
    safe fn sum_pieces(
        group: u32,
        #[len(x)] count: u32,
        x: &[T],
        #[len(bits, ends, owners, leads)] words: u32,
        bits: &[u32],
        ends: &[u32],
        #[len(sums)] runs: u32,
        sums: &mut [T],
        owners: &mut [u32],
        leads: &mut [T],
    );

    #[range(div_ceil(count, group) * group)]
    #[group(group)]
    safe fn add_leads(
        group: u32,
        #[len(owners, leads)] count: u32,
        owners: &[u32],
        leads: &[T],
        #[len(sums)] runs: u32,
        sums: &mut [T],
    );
}

/// The values whose flag is not 0, in their order.
pub fn compact<T: Pod, F: Integer>(
    queue: &Queue,
    values: &impl Array<T>,
    flags: &impl Array<F>,
) -> Result<Buffer<T>> {
    const CALL: &str = "algorithms::compact";
    Error::same_len(CALL, values.len(), flags.len())?;
    Marks::new::<F::__Bits>(CALL, queue, flags.region(), false)?.keep(CALL, queue, values.region())
}

/// The value at each index. An index that is out of range is an error.
pub fn gather<T: Pod>(
    queue: &Queue,
    values: &impl Array<T>,
    indices: &impl Array<u32>,
) -> Result<Buffer<T>> {
    const CALL: &str = "algorithms::gather";
    check_len(CALL, indices.len())?;
    let indices = words::<u32>(CALL, queue, indices.region())?;
    let (picked, mut fault) = (queue.unwritten(indices.len())?, queue.zeros(1)?);
    let len = values.len();
    by_word!(CALL, queue, T, |W, WIDTH| {
        let Built { kernels, group } = built!(queue, Select<W>, Groups::Largest, WIDTH)?;
        let width = (size_of::<T>() / size_of::<W>()) as u32;
        let from = words(CALL, queue, values.region())?;
        let mut to = words_mut(CALL, queue, picked.region())?;
        kernels.gather(
            queue, group, width, len as u64, &from, &indices, &mut to, &mut fault,
        )?
    });
    let Some((at, index)) = first_fault(queue, &fault, &indices)? else {
        return Ok(picked);
    };
    let reason = format!("`indices[{at}]` is {index}, but there are {len} values");
    Err(Error::invalid(CALL, reason))
}

/// For each run of equal keys, the key and the sum of its values. Floats are equal if their bits are.
///
/// After [`sort_by_key`](super::sort_by_key), that is one sum for each different key.
pub fn sum_by_key<K: Number, V: Number>(
    queue: &Queue,
    keys: &impl Array<K>,
    values: &impl Array<V>,
) -> Result<(Buffer<K>, Buffer<V>)> {
    const CALL: &str = "algorithms::sum_by_key";
    Error::same_len(CALL, keys.len(), values.len())?;
    let values = words::<V::__Summand>(CALL, queue, values.region())?;
    let Built { kernels, group } = built!(queue, Runs<V::__Summand>, Groups::Largest)?;
    let starts = Marks::new::<K::__Bits>(CALL, queue, keys.region(), true)?;
    let (bits, ends, pieces) = (&starts.bits, &starts.ends, starts.bits.len());
    let (mut owners, mut leads) = (queue.zeros(pieces)?, queue.zeros(pieces)?);
    let mut sums = queue.zeros(starts.count as usize)?;
    kernels.sum_pieces(
        queue,
        group,
        &values,
        bits,
        ends,
        &mut sums,
        &mut owners,
        &mut leads,
    )?;
    if pieces > 1 {
        // What the runs still lack is the same problem, at a 32nd of the size.
        let (owners, leads) = sum_by_key(queue, &owners, &leads)?;
        kernels.add_leads(queue, group, &owners, &leads, &mut sums)?;
    }
    Ok((starts.keep(CALL, queue, keys.region())?, sums.cast()?))
}

/// A bit for each element of an array.
struct Marks {
    bits: Buffer<u32>,
    /// The number of set bits up to the end of each word.
    ends: Buffer<u32>,
    /// The number of all set bits.
    count: u32,
}

impl Marks {
    /// Marks the elements that are not 0, or with `marks_runs` the first of each run. Waits.
    fn new<B: Scalar>(
        call: &'static str,
        queue: &Queue,
        x: Region<'_>,
        marks_runs: bool,
    ) -> Result<Self> {
        check_len(call, x.len())?;
        let x = words::<B>(call, queue, x)?;
        let Built { kernels, group } = built!(queue, Mark<B>, Groups::Largest)?;
        let len = x.len().div_ceil(32);
        let (mut bits, mut ends) = (queue.unwritten(len)?, queue.unwritten(len)?);
        kernels.mark(queue, group, &x, &mut bits, &mut ends, marks_runs.into())?;
        scan(queue, &mut ends.slice_mut(..)?, false)?;
        let count = match len {
            0 => 0,
            _ => queue.read_at(&ends, len - 1)?,
        };
        Ok(Self { bits, ends, count })
    }

    /// The marked elements of `x`, which is as long as the array that was marked.
    fn keep<T: Pod>(&self, call: &'static str, queue: &Queue, x: Region<'_>) -> Result<Buffer<T>> {
        let (Self { bits, ends, count }, len) = (self, x.len() as u32);
        let kept = queue.unwritten(*count as usize)?;
        by_word!(call, queue, T, |W, WIDTH| {
            let Built { kernels, group } = built!(queue, Select<W>, Groups::Largest, WIDTH)?;
            let width = (size_of::<T>() / size_of::<W>()) as u32;
            let (from, mut to) = (
                words(call, queue, x)?,
                words_mut(call, queue, kept.region())?,
            );
            kernels.keep_marked(queue, group, width, len, &from, bits, ends, *count, &mut to)?
        });
        Ok(kept)
    }
}
