//! A safe, fast OpenCL runtime: typed buffers, checked kernels and ordered queues.
//!
//! ```
//! use opencl_rt::{Buffer, Context, Device};
//!
//! let context = Context::new(&Device::best()?)?;
//! let queue = context.queue()?;
//! let source = "kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }";
//! let mut twice = context.program(source).build()?.kernel("twice")?;
//!
//! let mut numbers: Buffer<i32> = queue.upload(&[1, 2, 3])?;
//! // SAFETY: the kernel touches one element per work-item, and the buffer has that many.
//! unsafe { twice.launch(&queue, numbers.len(), (&mut numbers,))? };
//! assert_eq!(queue.download(&numbers)?, [2, 4, 6]);
//! # Ok::<(), opencl_rt::Error>(())
//! ```
//!
//! # Finding your way
//!
//! | To | Use |
//! |---|---|
//! | choose hardware | [`Device`], [`Platform`], [`Context`] |
//! | build and run device code | [`ProgramBuilder`], [`Program`], [`Kernel`], [`Arg`] |
//! | hold data | [`Buffer`], [`Image`], [`Svm`], [`Pipe`], and [`Pinned`] on the host |
//! | move data | [`Queue`], whose methods take any [`Memory`], whole or as a [`View`] |
//! | wait, await or time | [`Event`], [`Transfer`] |
//! | go below the runtime | `as_raw` and `from_raw` on each object, and [`sys`] |
//!
//! # Rules that hold everywhere
//!
//! - Lengths, offsets and ranges count elements. Elements are [`Pod`].
//! - New memory is zeroed or filled from a slice. Empty buffers, transfers and launches are fine.
//! - Commands that use the same memory run in the order of their calls, on any queues and threads.
//! - Objects can be dropped in any order, with work in flight.
//! - `as_raw` lends a handle. `from_raw` takes over one reference, even when it fails.

mod context;
mod device;
mod error;
mod event;
mod fast_path;
mod kernel;
mod memory;
mod program;
mod queue;
mod sampler;
mod transfer;

pub use bytemuck::{self, Pod, Zeroable};
pub use opencl_rt_sys as sys;
pub use sys::api::{
    AddressingMode, ChannelOrder, ChannelType, DeviceAffinityDomain, FilterMode, ImageFormat,
    Version, info,
};

pub use context::{Context, ContextBuilder};
pub use device::{Capability, Device, DeviceKind, Partition, Platform};
pub use error::{Error, Result};
pub use event::{Event, Profile, UserEvent};
pub use fast_path::FastPath;
pub use kernel::{Arg, Args, Extent, Kernel, Local, NativeArg, NativeArgs, NdRange, WorkGroupInfo};
pub use memory::{
    Buffer, GlGuard, Image, ImageShape, Map, MapMut, Memory, MemoryMut, Pinned, Pipe, Pixel, Svm,
    SvmKind, View, ViewMut,
};
pub use program::{Program, ProgramBuilder, ProgramObject};
pub use queue::{Queue, QueueBuilder};
pub use sampler::{Coordinates, Sampler};
pub use transfer::{HostMemory, Transfer};

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Clones are equal, since they refer to one object.
macro_rules! equal_by_handle {
    ($($type:ty),*) => {$(
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.as_raw() == other.as_raw()
            }
        }

        impl Eq for $type {}

        impl Hash for $type {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.as_raw().hash(state);
            }
        }
    )*};
}
equal_by_handle!(Context, Event, Program, Queue, Sampler);

/// Locks without regard to poison: no lock here is held while its data is half updated and a
/// caller's code runs.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Leaves a short path for the full one. Without the hint, the compiler takes each such branch for
/// an even chance, and lays out and inlines the rest of the short path as if it hardly ever ran.
#[cold]
fn give_up<T>() -> Option<T> {
    None
}
