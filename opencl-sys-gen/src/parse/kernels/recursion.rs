//! Refuses recursion, which OpenCL C forbids and on which a driver's compiler may abort.

use std::collections::HashSet;

use clang_sys::CXCursor_FunctionDecl;

use super::types::label;
use crate::error::Result;
use crate::parse::cursor::Cursor;

/// Follows the calls of each function in `top`, depth first. PoCL 7 refuses recursion even where no
/// kernel calls it.
pub(super) fn check(top: &[Cursor<'_>]) -> Result<()> {
    let (mut seen, mut open) = (HashSet::new(), HashSet::new());
    for function in top {
        if function.kind() != CXCursor_FunctionDecl || !seen.insert(function.id()) {
            continue;
        }
        // Each function that is being followed, with the calls that it has left.
        let mut path = vec![(*function, function.calls())];
        open.insert(function.id());
        while let Some((caller, calls)) = path.last_mut() {
            let Some(call) = calls.pop() else {
                open.remove(&caller.id());
                path.pop();
                continue;
            };
            let callee = call.definition();
            if open.contains(&callee.id()) {
                let (place, name) = (label(call).place, callee.name());
                return Err(place.error(format!(
                    "this call makes `{name}` recursive, which OpenCL C forbids; write a loop"
                )));
            } else if callee.kind() == CXCursor_FunctionDecl && seen.insert(callee.id()) {
                open.insert(callee.id());
                path.push((callee, callee.calls()));
            }
        }
    }
    Ok(())
}
