//! What a release's users stored, and the last release's documented programs, work with today's
//! crates. The releases come from git's history.

mod formats;
mod programs;
mod stamps;
mod tree;

/// The release that brought IR 1 and annotations 1, whose guards have format 1.
const FIRST: &str = "05fecc8";
/// The release that brought guards 2, overlays and the table `mistyped` of constants.
const SECOND: &str = "7adcca4";
/// The release whose examples must run.
const LAST: &str = SECOND;
