//! Keeps a command inside its images, and a new image inside its host data.

use opencl_rt_core::marshal::bounds::product;
use opencl_rt_core::marshal::{self, require};

use super::bounds::{HOST, Triple, in_buffer, mem_type, rect_in_host, wrong_type};
use super::objects::of_context;
use crate::api::{Context, Error, ImageDesc, ImageFormat, Mem, MemObjectType, Result};
use crate::guards::probe::query::{Object, borrow_handle};
use crate::guards::quirks::refusals::{copies_between_types, counts_pixels, keeps_host_pitches};
use crate::{
    CL_IMAGE_ARRAY_SIZE, CL_IMAGE_DEPTH, CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_FORMAT,
    CL_IMAGE_FORMAT_MISMATCH, CL_IMAGE_FORMAT_NOT_SUPPORTED, CL_IMAGE_HEIGHT,
    CL_IMAGE_NUM_MIP_LEVELS, CL_IMAGE_WIDTH, CL_INVALID_IMAGE_DESCRIPTOR, CL_INVALID_IMAGE_SIZE,
    CL_INVALID_MEM_OBJECT, CL_INVALID_VALUE, CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,
    CL_MEM_OBJECT_IMAGE3D, cl_mem_object_type, cl_uint, clGetImageInfo,
};

pub(crate) fn is_image(mem: &Mem) -> Result<cl_mem_object_type> {
    let found = mem_type(mem)?;
    image_extent(found, [1; 4]).map(|_| found)
}

/// An image's size in the three coordinates of an origin or a region, from its width, height, depth
/// and array size.
fn image_extent(
    kind: cl_mem_object_type,
    [width, height, depth, layers]: [usize; 4],
) -> Result<Triple> {
    match kind {
        CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE1D_BUFFER => Ok([width, 1, 1]),
        CL_MEM_OBJECT_IMAGE1D_ARRAY => Ok([width, layers, 1]),
        CL_MEM_OBJECT_IMAGE2D => Ok([width, height, 1]),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => Ok([width, height, layers]),
        CL_MEM_OBJECT_IMAGE3D => Ok([width, height, depth]),
        found => Err(wrong_type(found, "an image")),
    }
}

/// A region of an image as host memory holds it: bytes, rows and slices.
fn host_region(kind: cl_mem_object_type, pixel: usize, [width, height, depth]: Triple) -> Triple {
    let bytes = width.saturating_mul(pixel);
    // The layers of a 1D array are a slice pitch apart.
    if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY {
        [bytes, 1, height]
    } else {
        [bytes, height, depth]
    }
}

/// Checks a region against its image, and returns it as host memory would hold it.
pub fn in_image(image: &Mem, origin: Triple, region: Triple) -> Result<Triple> {
    let kind = is_image(image)?;
    counts_pixels(image, kind)?;
    // SAFETY: the object is an image, and these queries return sizes.
    let size = |name| unsafe { image.ask_with::<usize>(clGetImageInfo, name) };
    let layered = matches!(
        kind,
        CL_MEM_OBJECT_IMAGE1D_ARRAY | CL_MEM_OBJECT_IMAGE2D_ARRAY
    );
    let layers = if layered {
        size(CL_IMAGE_ARRAY_SIZE)?
    } else {
        1
    };
    let sizes = [
        size(CL_IMAGE_WIDTH)?,
        size(CL_IMAGE_HEIGHT)?,
        size(CL_IMAGE_DEPTH)?,
        layers,
    ];
    marshal::bounds::region(image_extent(kind, sizes)?, origin, region)?;
    // SAFETY: the object is an image, and the query returns a number.
    match unsafe { image.ask_with::<cl_uint>(clGetImageInfo, CL_IMAGE_NUM_MIP_LEVELS) } {
        // Such an image has a fourth coordinate, which the driver would read beyond the origin.
        Ok(2..) => Err(Error::new(
            CL_INVALID_MEM_OBJECT,
            "an image with mip levels needs the raw form",
        )),
        // Drivers from before OpenCL 1.2 do not know the query.
        Err(error) if error.code() != CL_INVALID_VALUE => Err(error),
        _ => Ok(host_region(kind, size(CL_IMAGE_ELEMENT_SIZE)?, region)),
    }
}

/// Checks that the memory object which a description names, if any, belongs to `context`.
pub(crate) fn view_in_context(context: &Context, desc: Option<&ImageDesc<'_>>) -> Result<()> {
    let viewed = desc.map(|desc| &desc.as_raw().buffer);
    let viewed = viewed.filter(|raw| !raw.is_null());
    // SAFETY: a description borrows its memory object.
    let viewed = viewed.map(|raw| unsafe { borrow_handle::<Mem, _>(raw) });
    of_context(context, viewed)
}

pub(crate) fn image_and_host<T>(
    image: &Mem,
    origin: Triple,
    region: Triple,
    pitches: [usize; 2],
    host: *const [T],
) -> Result<()> {
    let on_host = in_image(image, origin, region)?;
    rect_in_host(host, [0; 3], on_host, pitches)?;
    keeps_host_pitches(image, on_host, pitches)
}

pub(crate) fn image_and_buffer(
    image: &Mem,
    origin: Triple,
    region: Triple,
    buffer: &Mem,
    offset: usize,
) -> Result<()> {
    in_buffer(buffer, offset, product(&in_image(image, origin, region)?))
}

pub(crate) fn image_and_image(
    images: [&Mem; 2],
    origins: [Triple; 2],
    region: Triple,
) -> Result<()> {
    let format = |index: usize| {
        in_image(images[index], origins[index], region)?;
        // SAFETY: the object is an image, and the query returns its format.
        unsafe { images[index].ask_with::<ImageFormat>(clGetImageInfo, CL_IMAGE_FORMAT) }
    };
    let (source, target) = (format(0)?, format(1)?);
    let detail = || format!("{source:?} is not {target:?}");
    require(source == target, CL_IMAGE_FORMAT_MISMATCH, detail)?;
    copies_between_types(images)
}

/// The bytes, rows and slices of a whole image. `sizes` are its width, height, depth and array size.
pub(crate) fn host_layout(
    format: &ImageFormat,
    kind: cl_mem_object_type,
    sizes: [usize; 4],
) -> Result<Triple> {
    let pixel = format.pixel_size().ok_or_else(|| {
        let detail = format!("the pixel size of {format:?} is not known");
        Error::new(CL_IMAGE_FORMAT_NOT_SUPPORTED, detail)
    })?;
    Ok(host_region(kind, pixel, image_extent(kind, sizes)?))
}

/// The width, height, depth and array size.
pub(crate) fn sizes_of(desc: &ImageDesc<'_>) -> [usize; 4] {
    let raw = desc.as_raw();
    [
        raw.image_width,
        raw.image_height,
        raw.image_depth,
        raw.image_array_size,
    ]
}

/// Checks that host data holds a whole new image. Drivers also read the gap after the last row or
/// slice. Some multiply by every size, so one that the type does not have must be 0 or 1.
pub(crate) fn fills_image<T>(
    host: &[T],
    format: &ImageFormat,
    kind: cl_mem_object_type,
    sizes: [usize; 4],
    pitches: [usize; 2],
) -> Result<()> {
    let region @ [bytes, rows, slices] = host_layout(format, kind, sizes)?;
    let extent = image_extent(kind, sizes)?;
    let layered = kind != CL_MEM_OBJECT_IMAGE2D && image_extent(kind, [2; 4])? != [2, 1, 1];
    let stray_size = product(&sizes.map(|size| size.max(1))) != product(&extent);
    if stray_size || pitches[1] != 0 && !layered {
        let kind = MemObjectType::from_raw(kind);
        let detail =
            format!("a {kind:?} cannot have the sizes {sizes:?} and the pitches {pitches:?}");
        return Err(Error::new(CL_INVALID_IMAGE_SIZE, detail));
    }
    rect_in_host(host, [0; 3], region, pitches)?;
    let slice = pitches[1].max(product(&[pitches[0].max(bytes), rows]));
    marshal::bounds::range(HOST, size_of_val(host), 0, product(&[slice, slices]))
}

pub(crate) fn fills_described_image<T>(
    host: &[T],
    format: &ImageFormat,
    desc: &ImageDesc<'_>,
) -> Result<()> {
    let (sizes, desc) = (sizes_of(desc), desc.as_raw());
    let is_view = !desc.buffer.is_null() || desc.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
    let detail = || "an image over a buffer takes no data";
    require(!is_view, CL_INVALID_IMAGE_DESCRIPTOR, detail)?;
    let pitches = [desc.image_row_pitch, desc.image_slice_pitch];
    fills_image(host, format, desc.image_type, sizes, pitches)
}
