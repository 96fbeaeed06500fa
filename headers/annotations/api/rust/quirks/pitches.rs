//! Gives drivers the pitches of an image's host data in a form that they all read alike.

use std::borrow::Cow;

use bytemuck::Pod;

use super::faults::Fault;
use crate::api::{Context, ImageDesc, ImageFormat, Mem, Result};
use crate::guards::checks::bounds::mem_type;
use crate::guards::checks::images::{host_layout, sizes_of};
use crate::guards::probe::support::has_fault;
use crate::{CL_MEM_OBJECT_IMAGE1D_ARRAY, cl_mem_object_type};

/// The specification puts the layers of a 1D array a slice pitch apart, and most drivers a row pitch.
/// Both give the same layout if the row pitch is that distance and the slice pitch is left out.
fn portable(kind: cl_mem_object_type, [row, slice]: [usize; 2]) -> [usize; 2] {
    match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY if slice != 0 && slice >= row => [slice, 0],
        _ => [row, slice],
    }
}

/// The row and slice pitch to pass when an image is read or written.
pub(crate) fn transfer_pitches(image: &Mem, row: usize, slice: usize) -> Result<[usize; 2]> {
    match slice {
        0 => Ok([row, 0]),
        _ => Ok(portable(mem_type(image)?, [row, slice])),
    }
}

/// The description to pass when an image is created.
pub(crate) fn portable_desc<'a>(desc: &ImageDesc<'a>) -> ImageDesc<'a> {
    let raw = desc.as_raw();
    let [row, slice] = portable(raw.image_type, [raw.image_row_pitch, raw.image_slice_pitch]);
    desc.pitches(row, slice)
}

/// The data and the pitches to create an image with. For a driver that ignores pitches, the data is
/// a copy without the gaps. The data must have passed `fills_image`.
pub(crate) fn initial_pixels<'a, T: Pod>(
    context: &Context,
    host: &'a [T],
    format: &ImageFormat,
    kind: cl_mem_object_type,
    sizes: [usize; 4],
    pitches: [usize; 2],
) -> Result<(Cow<'a, [u8]>, [usize; 2])> {
    let host: &[u8] = bytemuck::cast_slice(host);
    if pitches == [0; 2] || !has_fault(context, Fault::IgnoresPitchesOfNewImage)? {
        return Ok((host.into(), portable(kind, pitches)));
    }
    let [bytes, rows, slices] = host_layout(format, kind, sizes)?;
    let row_pitch = pitches[0].max(bytes);
    let slice_pitch = pitches[1].max(row_pitch * rows);
    let lines = host.chunks(slice_pitch).take(slices);
    let lines = lines.flat_map(|slice| slice.chunks(row_pitch).take(rows));
    let packed = lines.flat_map(|line| &line[..bytes]).copied().collect();
    Ok((Cow::Owned(packed), [0; 2]))
}

/// Like [`initial_pixels`], for an image that a description gives.
pub(crate) fn described_pixels<'a, 'd, T: Pod>(
    context: &Context,
    host: &'a [T],
    format: &ImageFormat,
    desc: &ImageDesc<'d>,
) -> Result<(Cow<'a, [u8]>, ImageDesc<'d>)> {
    let raw = desc.as_raw();
    let pitches = [raw.image_row_pitch, raw.image_slice_pitch];
    let (pixels, [row, slice]) = initial_pixels(
        context,
        host,
        format,
        raw.image_type,
        sizes_of(desc),
        pitches,
    )?;
    Ok((pixels, desc.pitches(row, slice)))
}
