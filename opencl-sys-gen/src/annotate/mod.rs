//! The annotate stage: makes every decision, from the IR and what the annotations add to it.

mod availability;
mod bindings;
mod constants;
mod context;
mod coverage;
mod declare;
mod defaults;
mod deps;
mod fit;
mod forms;
mod guards;
mod handles;
mod input;
pub(crate) mod kernels;
mod lacks;
mod names;
mod raw_form;
mod schema;
mod select;
mod stale;
mod tables;
mod values;
mod words;

pub(crate) use bindings::{Bindings, annotate, coverage};
pub use coverage::Coverage;
pub(crate) use forms::{Form, SYMBOLS};
pub(crate) use handles::{Counter, Handle};
pub(crate) use input::{Request, compared};
pub(crate) use raw_form::{StatusIn, status_in};
pub use select::Extensions;
pub(crate) use select::newest;
pub(crate) use tables::{StatusTable, Table};
pub(crate) use values::{Kind, Value};
