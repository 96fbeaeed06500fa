//! The runtime on a real driver: the one that `OPENCL_RT_DEVICE` selects.

#[cfg(feature = "algorithms")]
mod algorithms;
mod buffers;
mod builds;
mod cache;
mod conveniences;
mod events;
mod fast_paths;
mod faults;
mod headers;
mod images;
mod includes;
mod kernels;
mod lend;
mod lifetimes;
mod limits;
mod maps;
mod model;
mod named_types;
mod ordering;
mod pool;
mod raw;
mod selection;
mod shared_memory;
mod short_paths;
mod slices;
mod staging;
mod sub_buffers;
mod support;
mod trace;
mod typed;
