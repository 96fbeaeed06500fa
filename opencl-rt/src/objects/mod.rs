//! The public types. They hold the documentation and the Rust types, and leave the work to the
//! layers below.

#[doc(hidden)]
#[path = "typed.rs"]
pub mod __private;
mod args;
mod array;
mod buffer;
mod checked;
mod cl_type;
mod context;
mod event;
mod gl;
mod image;
#[cfg(feature = "algorithms")]
mod kept;
mod kernel;
mod lend;
mod map;
mod native;
mod pinned;
mod pipe;
mod pixel;
mod program;
mod program_builder;
mod queue;
mod queue_builder;
mod sampler;
mod svm;
mod transfer;
mod user_event;
mod view;

use std::hash::{Hash, Hasher};

pub use args::{Arg, Args, Local};
pub use array::{Array, ArrayMut, Shared};
pub use buffer::Buffer;
pub use cl_type::{ClType, Float, InPacked, Padding, Scalar};
pub use context::{Context, ContextBuilder};
pub use event::{Event, Profile};
pub use gl::GlGuard;
pub use image::Image;
pub use kernel::{Kernel, WorkGroupInfo};
pub use lend::{LendArg, LendArgs};
pub use map::{Map, MapMut};
pub use native::{NativeArg, NativeArgs};
pub use pinned::Pinned;
pub use pipe::Pipe;
pub use pixel::Pixel;
pub use program::{Program, ProgramObject};
pub use program_builder::ProgramBuilder;
pub use queue::Queue;
pub use queue_builder::QueueBuilder;
pub use sampler::{Coordinates, Sampler};
pub use svm::Svm;
pub use transfer::{HostMemory, Transfer};
pub use user_event::UserEvent;
pub use view::{Memory, MemoryMut, View, ViewMut};

/// Clones are equal, since they refer to one object. Each type comes with the way to its handle: a
/// queue's or an event's own `as_raw` would wait for staged transfers.
macro_rules! equal_by_handle {
    ($($type:ident $(.$field:ident)*),*) => {$(
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self$(.$field)*.as_raw() == other$(.$field)*.as_raw()
            }
        }

        impl Eq for $type {}

        impl Hash for $type {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self$(.$field)*.as_raw().hash(state);
            }
        }
    )*};
}
equal_by_handle!(
    Context,
    Event.completion.event,
    Program,
    Queue.timeline.raw,
    Sampler
);
