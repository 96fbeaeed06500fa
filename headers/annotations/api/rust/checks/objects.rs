//! Checks that arguments belong together. Drivers use an object of another context or platform as
//! if it were their own.

use std::ffi::c_void;

use opencl_rt_core::marshal::{self, require, turn::Turn};

use crate::api::{Context, Platform, Result};
use crate::guards::probe::platform::OnPlatform;
use crate::guards::probe::query::InContext;
use crate::guards::quirks::turns::take_turn;
use crate::{
    CL_INVALID_CONTEXT, CL_INVALID_DEVICE, CL_INVALID_PLATFORM, CL_INVALID_VALUE,
    CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS,
};

/// Checks that `others` are all on the platform of `first`, or of the first of them.
pub fn same_platform<'a, T: OnPlatform + 'a>(
    first: impl OnPlatform,
    others: impl IntoIterator<Item = &'a T>,
) -> Result<()> {
    let mut expected = first.platform()?;
    for other in others {
        if let Some(platform) = other.platform()? {
            let is_same = *expected.get_or_insert(platform) == platform;
            let detail = || "the arguments belong to different platforms";
            require(is_same, CL_INVALID_DEVICE, detail)?;
        }
    }
    Ok(())
}

/// Checks that an extension's table is that of the object's platform, and takes the turn if its driver
/// needs that. The generator makes this guard the first check of every method of a table.
pub fn own_table(platform: &Platform, object: &impl OnPlatform) -> Result<Option<Turn>> {
    let is_own = object.platform()?.is_none_or(|found| found == *platform);
    let detail = || "this table was loaded for another platform";
    require(is_own, CL_INVALID_PLATFORM, detail)?;
    take_turn(platform)
}

/// Checks that `others` all belong to `context`.
pub fn of_context<'a, T: InContext + 'a>(
    context: &Context,
    others: impl IntoIterator<Item = &'a T>,
) -> Result<()> {
    others
        .into_iter()
        .try_for_each(|other| is_context(context.as_raw().cast(), other))
}

/// Checks that `others` all share the context of `first`.
#[inline]
pub fn same_context<'a, T: InContext + 'a>(
    first: &impl InContext,
    others: impl IntoIterator<Item = &'a T>,
) -> Result<()> {
    let mut others = others.into_iter().peekable();
    if others.peek().is_none() {
        return Ok(());
    }
    let context = first.context()?.as_ptr();
    others.try_for_each(|other| is_context(context, other))
}

fn is_context(context: *mut c_void, object: &impl InContext) -> Result<()> {
    let is_same = object.context()?.as_ptr() == context;
    let detail = || "the arguments belong to different contexts";
    require(is_same, CL_INVALID_CONTEXT, detail)
}

/// Checks that a list has something in it. A loader finds the driver through its first element.
pub fn not_empty<T>(name: &str, list: &[T]) -> Result<()> {
    let detail = || format!("`{name}` is empty");
    require(!list.is_empty(), CL_INVALID_VALUE, detail)
}

/// Loaders differ in whether no platform is an error.
pub(crate) fn some_platform(platforms: &[Platform]) -> Result<()> {
    marshal::status(if platforms.is_empty() {
        CL_PLATFORM_NOT_FOUND_KHR
    } else {
        CL_SUCCESS
    })
}

/// Checks that nothing is in a list twice.
pub fn distinct<T: PartialEq>(name: &str, list: &[T]) -> Result<()> {
    (1..list.len()).try_for_each(|index| {
        let is_new = !list[..index].contains(&list[index]);
        let detail = || format!("element {index} of `{name}` is a repeat");
        require(is_new, CL_INVALID_VALUE, detail)
    })
}
