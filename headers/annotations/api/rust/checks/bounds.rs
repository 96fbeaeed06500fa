//! Guards that keep a command inside its memory objects and its host slice.

use opencl_rt_core::marshal::{self, require};

use crate::api::{Error, Mem, MemObjectType, Result};
use crate::guards::probe::query::Object;
use crate::{
    CL_INVALID_BUFFER_SIZE, CL_INVALID_MEM_OBJECT, CL_INVALID_PIPE_SIZE, CL_INVALID_VALUE,
    CL_MEM_OBJECT_BUFFER, CL_MEM_OBJECT_PIPE, CL_MEM_SIZE, CL_MEM_TYPE, cl_mem_object_type,
    cl_uint,
};

pub(crate) const HOST: &str = "the host slice";

pub(crate) fn mem_type(mem: &Mem) -> Result<cl_mem_object_type> {
    // SAFETY: the query returns a number.
    unsafe { mem.ask(CL_MEM_TYPE) }
}

pub(crate) fn wrong_type(found: cl_mem_object_type, expected: &str) -> Error {
    let found = MemObjectType::from_raw(found);
    Error::new(
        CL_INVALID_MEM_OBJECT,
        format!("the memory object is a {found:?}, not {expected}"),
    )
}

pub(crate) fn is_pipe(mem: &Mem) -> Result<()> {
    match mem_type(mem)? {
        CL_MEM_OBJECT_PIPE => Ok(()),
        found => Err(wrong_type(found, "a pipe")),
    }
}

fn buffer_size(buffer: &Mem) -> Result<usize> {
    match mem_type(buffer)? {
        // SAFETY: the query returns a size.
        CL_MEM_OBJECT_BUFFER => unsafe { buffer.ask(CL_MEM_SIZE) },
        found => Err(wrong_type(found, "a buffer")),
    }
}

/// Checks that the object is a buffer, and has this range of bytes.
pub fn in_buffer(buffer: &Mem, offset: usize, size: usize) -> Result<()> {
    marshal::bounds::range("the buffer", buffer_size(buffer)?, offset, size)
}

pub(crate) type Triple = [usize; 3];

/// As [`in_buffer`], for a box with a row pitch and a slice pitch.
pub fn rect_in_buffer(
    buffer: &Mem,
    origin: Triple,
    region: Triple,
    pitches: [usize; 2],
) -> Result<()> {
    marshal::bounds::rect("the buffer", buffer_size(buffer)?, origin, region, pitches)
}

/// As [`rect_in_buffer`], for host memory.
pub fn rect_in_host<T>(
    host: *const [T],
    origin: Triple,
    region: Triple,
    pitches: [usize; 2],
) -> Result<()> {
    marshal::bounds::rect(
        HOST,
        marshal::args::byte_len(host)?,
        origin,
        region,
        pitches,
    )
}

/// Checks that a fill is a whole number of patterns, of a size that OpenCL allows.
pub fn whole_patterns(pattern_size: usize, offset: usize, size: usize) -> Result<()> {
    let allowed = pattern_size.is_power_of_two() && pattern_size <= 128;
    let fits = allowed && offset.is_multiple_of(pattern_size) && size.is_multiple_of(pattern_size);
    let rule = "must be a power of two up to 128 that divides";
    require(fits, CL_INVALID_VALUE, || {
        format!(
            "the pattern's size, {pattern_size}, {rule} the offset, {offset}, and the size, {size}"
        )
    })
}

/// Checks that a size is one that memory can have. Drivers round sizes up, and that can wrap.
pub fn allocatable(factors: &[usize]) -> Result<()> {
    let fits = (1..=isize::MAX as usize).contains(&marshal::bounds::product(factors));
    let detail = || format!("no memory has the size {factors:?}");
    require(fits, CL_INVALID_BUFFER_SIZE, detail)
}

/// Drivers compute a pipe's size in 32 bits.
pub(crate) fn pipe_fits(packet_size: cl_uint, packets: cl_uint) -> Result<()> {
    let size = u64::from(packet_size) * (u64::from(packets) + 1);
    let fits = packet_size > 0 && packets > 0 && size <= 1 << 30;
    let detail =
        || format!("{packets} packets of {packet_size} bytes are none, or more than 1 GiB");
    require(fits, CL_INVALID_PIPE_SIZE, detail)
}
