//! Generated crates, built and judged by the C compiler.

mod abi;
mod added;
mod annotations;
mod c_names;
mod c_types;
mod library;
mod narrow;
mod old_releases;
mod random_header;
mod raw_form;
mod versions;
