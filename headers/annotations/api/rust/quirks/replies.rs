//! Reads replies that drivers give in a wrong form, or crash on.

use opencl_rt_core::marshal::convert::FromRaw;
use opencl_rt_core::marshal::info::Query;
use opencl_rt_core::{InfoValue, marshal};

use crate::CL_PROGRAM_NUM_KERNELS;
use crate::api::Result;

/// Reads a handle or a 64-bit value. A driver that lacks the feature may answer with a 32-bit zero.
///
/// # Safety
/// `query` must only write its reply, which must be a `T` if it has that size.
pub(crate) unsafe fn maybe_short_zero<T: FromRaw>(query: Query<'_>) -> Result<T> {
    let Query { name, owner, ask } = query;
    // SAFETY: the caller vouches for the query, and zero is a null handle or a number.
    unsafe {
        let bytes = Vec::<u8>::read(Query::new(name, ask))?;
        if bytes == [0; 4] {
            T::adopt(marshal::convert::blank::<T>(), owner)
        } else {
            T::read(Query { name, owner, ask })
        }
    }
}

/// Reads a size that others are multiples of. PoCL 7.1 answers 0 for a kernel that has not run yet.
///
/// # Safety
/// `query` must return a size.
pub(crate) unsafe fn at_least_one(query: Query<'_>) -> Result<usize> {
    // SAFETY: the caller's promise is the same.
    unsafe { usize::read(query) }.map(|size| size.max(1))
}

/// Reads a program's kernel names. NVIDIA's driver crashes on that query if there are none.
///
/// # Safety
/// `query` must ask a program for its kernel names.
pub(crate) unsafe fn kernel_names(query: Query<'_>) -> Result<String> {
    let Query { name, owner, ask } = query;
    // SAFETY: the program answers the first query with a size, and the second with text.
    unsafe {
        match usize::read(Query::new(CL_PROGRAM_NUM_KERNELS, ask))? {
            0 => Ok(String::new()),
            _ => String::read(Query { name, owner, ask }),
        }
    }
}
