//! A safe, fast OpenCL runtime: typed buffers, checked kernels and ordered queues.
//!
//! ```
//! use opencl_rt::{Buffer, Context, Device, cl_kernels};
//!
//! #[cl_kernels(source = "kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }")]
//! unsafe extern "C" {
//!     #[range(len(v))]
//!     safe fn twice(v: &mut [i32]);
//! }
//!
//! let context = Context::new(&Device::best()?)?;
//! let (queue, kernels) = (context.queue()?, Kernels::new(&context)?);
//!
//! let mut numbers: Buffer<i32> = queue.upload(&[1, 2, 3])?;
//! kernels.twice(&queue, &mut numbers)?;
//! assert_eq!(queue.download(&numbers)?, [2, 4, 6]);
//! # Ok::<(), opencl_rt::Error>(())
//! ```
//!
//! # Finding your way
//!
//! | To | Use |
//! |---|---|
//! | choose hardware | [`Device`], [`Platform`], [`Context`] |
//! | run kernels as typed methods | [`cl_kernels`], [`ClType`](macro@ClType), and `opencl-sys-gen kernels` to write their input |
//! | build and run source made at run time | [`ProgramBuilder`], [`Program`], [`Kernel`], [`Arg`] |
//! | hold data | [`Buffer`], [`Image`], [`Svm`], [`Pipe`], and [`Pinned`] on the host |
//! | move data | [`Queue`], whose methods take any [`Memory`], whole or as a [`View`] |
//! | sum, scan, sort, filter or count | `algorithms`, behind the feature of that name |
//! | wait, await or time | [`Event`], [`Transfer`] |
//! | see where the time goes | `OPENCL_RT_TRACE=FILE` in the environment, and Perfetto to open the file |
//! | go below the runtime | [`Queue::lend`] for a C library, `as_raw` and `from_raw` on each object, and [`sys`] |
//!
//! # Rules that hold everywhere
//!
//! - Lengths, offsets and ranges count elements. Elements are [`Pod`].
//! - New memory is zeroed or filled from a slice. Empty buffers, transfers and launches are fine.
//! - Commands that use the same memory run in the order of their calls, on any queues and threads.
//! - Objects can be dropped in any order, with work in flight.
//! - `as_raw` lends a handle. `from_raw` takes over one reference, even when it fails.

// The layers, from the bottom up. Each imports only those before it.

mod util;

mod error;

mod device;

mod wait;

mod trace;

mod driver;

mod schedule;

mod command;

mod timeline;

mod alloc;

mod submit;

mod transfer;

mod source;

mod build;

mod cache;

mod typed;

mod launch;

mod objects;

#[cfg(feature = "algorithms")]
pub mod algorithms;

// The macros' output names this crate.
#[cfg(feature = "algorithms")]
extern crate self as opencl_rt;

pub use bytemuck::{self, Pod, Zeroable};
#[cfg(feature = "half")]
pub use half;
pub use opencl_macros::{ClType, cl_kernels};
pub use opencl_rt_sys as sys;
pub use sys::api::{
    AddressingMode, ChannelOrder, ChannelType, DeviceAffinityDomain, FilterMode, ImageFormat,
    Version, info,
};

pub use alloc::ImageShape;
pub use device::{Capability, Device, DeviceKind, Partition, Platform, SvmKind};
pub use driver::FastPath;
pub use error::{Error, Result};
pub use launch::{Extent, NdRange};
pub use objects::*;
