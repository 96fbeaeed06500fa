//! Refuses recursion, which OpenCL C forbids and on which a driver's compiler may abort.

use std::collections::HashSet;

use clang_sys::CXCursor_FunctionDecl;

use super::types::label;
use crate::error::Result;
use crate::parse::cursor::Cursor;

/// Follows the calls of each kernel, depth first.
pub(super) fn check(kernels: &[Cursor<'_>]) -> Result<()> {
    let (mut seen, mut open) = (HashSet::new(), HashSet::new());
    for kernel in kernels {
        // Each function that is being followed, with the calls that it has left.
        let mut path = vec![(*kernel, kernel.calls())];
        open.insert(kernel.id());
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
