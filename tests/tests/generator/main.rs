//! Generated crates, built and judged by the C compiler.

mod abi;
mod annotations;
mod c_names;
mod c_types;
mod library;
mod narrow;
mod raw_form;
mod versions;
