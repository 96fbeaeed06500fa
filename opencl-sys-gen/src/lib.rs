//! Generates Rust bindings from any release of the Khronos OpenCL headers.
