//! Guards on the sizes of a launch.

use crate::api::{Error, Result};
use crate::{
    CL_INVALID_VALUE, CL_INVALID_WORK_DIMENSION, CL_INVALID_WORK_GROUP_SIZE,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
};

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

/// Checks the input of a sub-group query: nothing, a count, or a local size. PoCL 7.1 would answer
/// for a local size that is not there.
pub(crate) fn sub_group_input(name: u32, input: &[usize]) -> Result<()> {
    if input.is_empty() {
        if matches!(
            name,
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE | CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE
        ) {
            return Err(Error::new(
                CL_INVALID_VALUE,
                "this query needs a local size",
            ));
        }
        Ok(())
    } else {
        work_sizes(input).and_then(|()| local_sizes(Some(input)))
    }
}
