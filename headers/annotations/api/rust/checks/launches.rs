//! Guards on the sizes of a launch.

use crate::api::{Error, Result};
use crate::{CL_INVALID_WORK_DIMENSION, CL_INVALID_WORK_GROUP_SIZE};

/// Checks the number of dimensions.
#[inline]
pub fn work_sizes(global: &[usize]) -> Result<()> {
    if matches!(global.len(), 1..=3) {
        return Ok(());
    }
    Err(Error::new(
        CL_INVALID_WORK_DIMENSION,
        "a launch has one, two or three dimensions",
    ))
}

/// Some drivers divide by a local size without looking.
#[inline]
pub fn local_sizes(local: Option<&[usize]>) -> Result<()> {
    if local.is_none_or(|sizes| sizes.iter().all(|&size| size > 0)) {
        return Ok(());
    }
    Err(Error::new(
        CL_INVALID_WORK_GROUP_SIZE,
        "a local size is zero",
    ))
}

/// Checks the input of a sub-group query: nothing, a count, or a local size.
pub(crate) fn sub_group_input(input: &[usize]) -> Result<()> {
    if input.is_empty() {
        Ok(())
    } else {
        work_sizes(input).and_then(|()| local_sizes(Some(input)))
    }
}
