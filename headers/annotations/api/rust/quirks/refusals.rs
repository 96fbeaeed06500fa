//! Refuses valid calls that a driver would answer with a wrong result, or with damage. Each
//! function is named for what the driver must get right.

use opencl_rt_core::marshal::require;

use super::faults::Fault;
use crate::api::{Context, Event, ImageDesc, Mem, Program, Result};
use crate::guards::checks::bounds::{Triple, mem_type};
use crate::guards::probe::support::{has_fault, refuse_with_fault};
use crate::{
    CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D_ARRAY,
    CL_PROFILING_INFO_NOT_AVAILABLE, cl_mem_object_type,
};

pub(crate) fn has_real_times(event: &Event) -> Result<()> {
    let is_real = !has_fault(event, Fault::MakesUpProfilingTimes)?;
    let detail = || "this driver does not time commands";
    require(is_real, CL_PROFILING_INFO_NOT_AVAILABLE, detail)
}

pub(crate) fn specializes(program: &Program) -> Result<()> {
    let detail = "this driver ignores specialization constants; put the value into the module";
    refuse_with_fault(program, Fault::IgnoresSpecializationConstants, detail)
}

/// Without its headers, the compiler would fail, or take other files of the same names.
pub(crate) fn passes_headers_on(headers: &[Program]) -> Result<()> {
    let Some(header) = headers.first() else {
        return Ok(());
    };
    let detail = "this driver compiles on another machine, without the headers; put their text into the source";
    refuse_with_fault(header, Fault::CompilesElsewhere, detail)
}

pub(crate) fn counts_pixels(image: &Mem, kind: cl_mem_object_type) -> Result<()> {
    if kind != CL_MEM_OBJECT_IMAGE1D_BUFFER {
        return Ok(());
    }
    let detail = "this driver misplaces the pixels of an image over a buffer; use the buffer";
    refuse_with_fault(image, Fault::MisreadsImageOfBuffer, detail)
}

pub(crate) fn copies_between_types(images: [&Mem; 2]) -> Result<()> {
    let is_1d_array = |image| mem_type(image).map(|kind| kind == CL_MEM_OBJECT_IMAGE1D_ARRAY);
    if is_1d_array(images[0])? == is_1d_array(images[1])? {
        return Ok(());
    }
    let detail = "this driver cannot copy between an array of 1D images and an image of another type; copy through a buffer";
    refuse_with_fault(images[0], Fault::CorruptsHeapOnImageArrayCopy, detail)
}

pub(crate) fn fills_all_layers(context: &Context, desc: &ImageDesc<'_>) -> Result<()> {
    let desc = desc.as_raw();
    let is_array = matches!(
        desc.image_type,
        CL_MEM_OBJECT_IMAGE1D_ARRAY | CL_MEM_OBJECT_IMAGE2D_ARRAY
    );
    if !is_array || desc.image_array_size < 2 {
        return Ok(());
    }
    let detail = "this driver gives a new array of images only its first layer; create it without data, and write it";
    refuse_with_fault(context, Fault::FillsOnlyFirstLayer, detail)
}

/// Checks the host side of a transfer of this many bytes, rows and slices.
pub(crate) fn keeps_host_pitches(
    memory: &Mem,
    [bytes, rows, slices]: Triple,
    [row_pitch, slice_pitch]: [usize; 2],
) -> Result<()> {
    let row_pitch = row_pitch.max(bytes);
    let slice_pitch = slice_pitch.max(row_pitch.saturating_mul(rows));
    let has_gaps =
        rows > 1 && row_pitch > bytes || slices > 1 && slice_pitch > bytes.saturating_mul(rows);
    if !has_gaps {
        return Ok(());
    }
    let detail = "this driver takes host memory as tightly packed, whatever its pitches";
    refuse_with_fault(memory, Fault::IgnoresHostPitches, detail)
}
