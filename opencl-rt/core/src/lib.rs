//! What generated OpenCL bindings call: library loading, errors and marshalling.

pub mod library;
