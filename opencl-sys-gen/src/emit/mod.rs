//! The emit stage: prints what the annotate stage has decided.

mod added;
pub(crate) mod checked;
mod dispatch;
mod docs;
mod emitter;
mod forms;
mod functions;
mod icd;
mod items;
pub(crate) mod kernels;
mod manifest;
mod package;
mod slice_form;
mod values;
mod versions;

pub(crate) use added::{Base, added};
pub use manifest::Dependencies;
pub(crate) use package::package;
