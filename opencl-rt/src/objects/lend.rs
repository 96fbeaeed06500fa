//! The memory that `Queue::lend` takes, and the C handles that its closure gets.

use bytemuck::Pod;

use super::{Buffer, Image, Pipe, Pixel, Svm};
use crate::alloc::MemObject;
use crate::error::{During, Result};
use crate::submit::Access;
use crate::sys::cl_mem;

/// Memory for [`Queue::lend`](crate::Queue::lend): a [`Buffer`], an [`Image`], a [`Pipe`] or an
/// [`Svm`], by `&` if the commands only read it and by `&mut` if they write. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be lent",
    note = "lend a reference to a whole buffer, image, pipe or SVM array; for a part, use `Buffer::sub_buffer`"
)]
pub trait LendArg: Lent {
    /// What the closure gets: a `cl_mem`, or the address of an `Svm`. It is null if there are no
    /// bytes.
    type Raw;

    #[doc(hidden)]
    fn __raw(&self) -> Self::Raw;
}

/// A tuple of up to twelve [`LendArg`]s. One is written `(&buffer,)`. The trait is sealed.
pub trait LendArgs: AllLent {
    /// The tuple of handles that the closure gets.
    type Raw;

    #[doc(hidden)]
    fn __raw(&self) -> Self::Raw;
}

/// An object, and whether it is written.
pub struct Lending<'a>(&'a MemObject, bool);

pub trait Lent {
    #[doc(hidden)]
    fn lending(&self) -> Lending<'_>;
}

pub trait AllLent {
    #[doc(hidden)]
    fn lendings(&self) -> Vec<Lending<'_>>;
}

/// Fails if an object cannot be given a handle of its own size.
pub(super) fn accesses(args: &impl LendArgs) -> Result<Vec<Access<'_>>> {
    let used = (args.lendings().into_iter()).filter(|lending| lending.0.storage.bytes > 0);
    used.map(|Lending(object, writes)| {
        object.exact_mem().during("Queue::lend", &"a buffer")?;
        Ok(Access::to_object(object, writes))
    })
    .collect()
}

macro_rules! lend_args {
    ($(<$bound:ident> $type:ty, $writes:literal, |$this:ident| -> $raw:ty $value:block)*) => {$(
        impl<T: $bound> Lent for $type {
            fn lending(&self) -> Lending<'_> {
                Lending(&self.object, $writes)
            }
        }

        impl<T: $bound> LendArg for $type {
            type Raw = $raw;

            fn __raw(&self) -> $raw {
                let $this = self;
                $value
            }
        }
    )*};
}

lend_args! {
    <Pod> &Buffer<T>, false, |memory| -> cl_mem { memory.object.exact_raw() }
    <Pod> &mut Buffer<T>, true, |memory| -> cl_mem { memory.object.exact_raw() }
    <Pixel> &Image<T>, false, |memory| -> cl_mem { memory.object.exact_raw() }
    <Pixel> &mut Image<T>, true, |memory| -> cl_mem { memory.object.exact_raw() }
    // Reading a packet changes a pipe.
    <Pod> &Pipe<T>, true, |memory| -> cl_mem { memory.object.exact_raw() }
    <Pod> &mut Pipe<T>, true, |memory| -> cl_mem { memory.object.exact_raw() }
    <Pod> &Svm<T>, false, |memory| -> *const T { memory.address() }
    <Pod> &mut Svm<T>, true, |memory| -> *mut T { memory.address() }
}

macro_rules! tuples {
    ([$($name:ident $index:tt)*] $($next:ident $position:tt $($rest:tt)*)?) => {
        impl<$($name: LendArg),*> AllLent for ($($name,)*) {
            fn lendings(&self) -> Vec<Lending<'_>> {
                vec![$(self.$index.lending()),*]
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($name: LendArg),*> LendArgs for ($($name,)*) {
            type Raw = ($($name::Raw,)*);

            fn __raw(&self) -> Self::Raw {
                ($(self.$index.__raw(),)*)
            }
        }

        tuples!(@next [$($name $index)*] $($next $position $($rest)*)?);
    };
    (@next $done:tt) => {};
    (@next [$($done:tt)*] $next:ident $position:tt $($rest:tt)*) => {
        tuples!([$($done)* $next $position] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
