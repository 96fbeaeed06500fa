//! Guards on the sizes of a launch.

use opencl_rt_core::marshal::require;

use crate::api::Result;
use crate::{
    CL_INVALID_VALUE, CL_INVALID_WORK_DIMENSION, CL_INVALID_WORK_GROUP_SIZE,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
};

/// Checks the number of dimensions.
#[inline]
pub fn work_sizes(global: &[usize]) -> Result<()> {
    let fits = matches!(global.len(), 1..=3);
    let detail = || "a launch has one, two or three dimensions";
    require(fits, CL_INVALID_WORK_DIMENSION, detail)
}

/// Some drivers divide by a local size without looking.
#[inline]
pub fn local_sizes(local: Option<&[usize]>) -> Result<()> {
    let fits = local.is_none_or(|sizes| sizes.iter().all(|&size| size > 0));
    require(fits, CL_INVALID_WORK_GROUP_SIZE, || "a local size is zero")
}

/// Checks the input of a sub-group query: nothing, a count, or a local size. PoCL 7.1 would answer
/// for a local size that is not there.
pub(crate) fn sub_group_input(name: u32, input: &[usize]) -> Result<()> {
    if !input.is_empty() {
        return work_sizes(input).and_then(|()| local_sizes(Some(input)));
    }
    let needs_input = matches!(
        name,
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE | CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE
    );
    let detail = || "this query needs a local size";
    require(!needs_input, CL_INVALID_VALUE, detail)
}
