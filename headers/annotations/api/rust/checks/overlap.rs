//! Guards that keep a copy from writing to its own source. Some drivers look only for one handle on
//! both sides, or not at all, and then copy wrong bytes.

use std::iter;

use opencl_rt_core::marshal::bounds::pitches_of;

use crate::api::{Error, Mem, Result};
use crate::guards::checks::bounds::Triple;
use crate::guards::probe::query::Object;
use crate::{CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_COPY_OVERLAP, CL_MEM_OFFSET};

/// One side of a copy: a buffer, an origin, and the pitches of a row and a slice.
type Side<'a> = (&'a Mem, Triple, [usize; 2]);

/// Both ranges must have been found inside their buffers.
pub(crate) fn apart(source: (&Mem, usize), target: (&Mem, usize), size: usize) -> Result<()> {
    let [source, target] = [source, target].map(|(mem, offset)| (mem, [offset, 0, 0], [0; 2]));
    rects_apart(source, target, [size, 1, 1])
}

/// Both rects must have been found inside their buffers.
pub(crate) fn rects_apart(source: Side<'_>, target: Side<'_>, region: Triple) -> Result<()> {
    if allocation(source.0)? != allocation(target.0)? {
        return Ok(());
    }
    // Each side's rows come in rising order, so one pass finds any two that meet.
    let (mut read, mut written) = (rows(source, region)?, rows(target, region)?);
    while let (Some(&from), Some(&to)) = (read.peek(), written.peek()) {
        if from.abs_diff(to) < region[0] {
            let detail = format!("the source and the target share byte {}", from.max(to));
            return Err(Error::new(CL_MEM_COPY_OVERLAP, detail));
        }
        _ = if from < to {
            read.next()
        } else {
            written.next()
        };
    }
    Ok(())
}

/// The address of the buffer's parent, or else of the buffer. Intel's runtime cannot retain a parent
/// whose own handles are gone.
fn allocation(buffer: &Mem) -> Result<usize> {
    // SAFETY: the query returns a handle, which has the size of an address.
    Ok(match unsafe { buffer.ask(CL_MEM_ASSOCIATED_MEMOBJECT)? } {
        0 => buffer.as_raw().addr(),
        parent => parent,
    })
}

/// Where each row starts, counted from the start of the buffer's parent if it has one.
fn rows(
    (mem, [x, y, z], pitches): Side<'_>,
    region @ [_, height, depth]: Triple,
) -> Result<iter::Peekable<impl Iterator<Item = usize>>> {
    // SAFETY: the query returns a size.
    let start = unsafe { mem.ask::<usize>(CL_MEM_OFFSET)? } + x;
    let [row, slice] = pitches_of(region, pitches).expect("the rect is inside its buffer");
    let of_slice = move |z| (y..y + height).map(move |y| start + y * row + z * slice);
    Ok((z..z + depth).flat_map(of_slice).peekable())
}
