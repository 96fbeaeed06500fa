//! Rust closures as commands.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use crate::event::Gate;
use crate::memory::{Bytes, Sealed as _};
use crate::queue::Mode;
use crate::sys::api;
use crate::{Buffer, Capability, Error, Pod, Queue, Result};

const CALL: &str = "Queue::launch_native";

/// A buffer for [`Queue::launch_native`]: the closure gets a `&Buffer<T>` as `&[T]`, and a
/// `&mut Buffer<T>` as `&mut [T]`. The trait is sealed.
pub trait NativeArg: Borrowed {
    /// What the closure gets.
    type Slice<'a>;

    #[doc(hidden)]
    unsafe fn slice<'a>(part: Part) -> Self::Slice<'a>;
}

/// A tuple of up to eight [`NativeArg`]s. The trait is sealed.
pub trait NativeArgs: Loans {
    /// The tuple of slices that the closure gets.
    type Slices<'a>;

    #[doc(hidden)]
    unsafe fn slices<'a>(parts: &[Part]) -> Self::Slices<'a>;
}

pub trait Borrowed {
    #[doc(hidden)]
    fn loan(&self) -> Loan<'_>;
}

pub trait Loans {
    #[doc(hidden)]
    fn loans(&self) -> Vec<Loan<'_>>;
}

pub struct Loan<'a> {
    bytes: &'a Bytes,
    len: usize,
    align: usize,
    writes: bool,
}

/// The aligned address and the length of one slice.
#[derive(Clone, Copy)]
pub struct Part(*mut u8, usize);

macro_rules! native_arg {
    ($($mut:ident)?, $writes:expr) => {
        impl<T: Pod> Borrowed for &$($mut)? Buffer<T> {
            fn loan(&self) -> Loan<'_> {
                Loan { bytes: &self.bytes, len: self.place().grid.len(), align: align_of::<T>(), writes: $writes }
            }
        }

        impl<T: Pod> NativeArg for &$($mut)? Buffer<T> {
            type Slice<'a> = &'a $($mut)? [T];

            unsafe fn slice<'a>(Part(start, len): Part) -> Self::Slice<'a> {
                // SAFETY: `Queue::launch_native` made the part from this buffer.
                unsafe { &$($mut)? *ptr::slice_from_raw_parts_mut(start.cast(), len) }
            }
        }
    };
}

native_arg!(, false);
native_arg!(mut, true);

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        impl<$($name: NativeArg),*> Loans for ($($name,)*) {
            fn loans(&self) -> Vec<Loan<'_>> {
                vec![$(self.$index.loan()),*]
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($name: NativeArg),*> NativeArgs for ($($name,)*) {
            type Slices<'a> = ($($name::Slice<'a>,)*);

            unsafe fn slices<'a>(_parts: &[Part]) -> Self::Slices<'a> {
                // SAFETY: there is a part per loan, in order.
                ($(unsafe { $name::slice(_parts[$index]) },)*)
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

type Body<'a> = Box<dyn FnOnce(&[Part]) + Send + 'a>;

impl Queue {
    /// Enqueues a closure, which a CPU device runs in the queue's order with the buffers as slices.
    /// Needs [`Capability::NativeKernels`]. If the closure panics, the queue fails.
    ///
    /// ```
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// # if !queue.device().supports(opencl_rt::Capability::NativeKernels)? { return Ok(()); }
    /// let (numbers, mut total) = (queue.upload(&[1, 2, 3])?, queue.zeros::<i32>(1)?);
    /// // SAFETY: the closure does not use OpenCL.
    /// unsafe { queue.launch_native((&numbers, &mut total), |(all, total)| total[0] = all.iter().sum())? };
    /// assert_eq!(queue.download(&total)?, [6]);
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The closure runs on a thread of the driver. It makes no OpenCL call, and neither uses nor
    /// drops an object of this crate.
    #[doc(alias = "clEnqueueNativeKernel")]
    pub unsafe fn launch_native<A, F>(&self, args: A, body: F) -> Result<()>
    where
        A: NativeArgs,
        F: for<'a> FnOnce(A::Slices<'a>) + Send + 'static,
    {
        // SAFETY: the parts come from these loans, and outlive the closure's call.
        let body: Body<'_> = Box::new(move |parts| body(unsafe { A::slices(parts) }));
        // SAFETY: the box holds only an `F`, which is `'static`; `A` merely selects its code.
        let body = unsafe { std::mem::transmute::<Body<'_>, Body<'static>>(body) };
        // SAFETY: the caller's promise is the same.
        unsafe { self.enqueue_native(&args.loans(), body) }
    }

    /// # Safety
    ///
    /// As for [`Self::launch_native`].
    unsafe fn enqueue_native(&self, loans: &[Loan<'_>], body: Body<'static>) -> Result<()> {
        self.device().require(CALL, Capability::NativeKernels)?;
        let (mut mems, mut accesses, mut plan) = (Vec::new(), Vec::new(), Vec::new());
        for (index, loan) in loans.iter().enumerate() {
            let (storage, range) = (&loan.bytes.storage, &loan.bytes.range);
            let clashes = |other: &Loan<'_>| {
                let overlaps =
                    other.bytes.range.start < range.end && range.start < other.bytes.range.end;
                Arc::ptr_eq(&other.bytes.storage, storage)
                    && overlaps
                    && (other.writes || loan.writes)
            };
            if let Some(other) = loans[..index].iter().position(clashes) {
                return Err(Error::invalid(
                    CALL,
                    format!("buffers {other} and {index} overlap, and one is written"),
                ));
            }
            self.context.owns(
                CALL,
                &format_args!("buffer {index}"),
                storage.context.as_raw(),
            )?;
            plan.push((
                storage.mem().map(|_| (mems.len(), range.start)),
                loan.len,
                loan.align,
            ));
            mems.extend(storage.mem().cloned());
            accesses.push(crate::queue::Access {
                storage,
                bytes: range.clone(),
                writes: loan.writes,
                by_holder: false,
            });
        }
        let panic = Arc::new(OnceLock::new());
        let report = panic.clone();
        let mut run = Some(move |addresses: &[*mut c_void]| {
            let part = |&(place, len, align): &(Option<(usize, usize)>, usize, usize)| {
                let start = match place {
                    Some((index, offset)) => addresses[index].cast::<u8>().wrapping_add(offset),
                    None => ptr::without_provenance_mut(align),
                };
                NonNull::new(start)
                    .filter(|_| start.addr() % align == 0)
                    .map(|_| Part(start, len))
            };
            let failure = match plan.iter().map(part).collect::<Option<Vec<_>>>() {
                Some(parts) => catch_unwind(AssertUnwindSafe(|| body(&parts)))
                    .err()
                    .map(describe_panic),
                None => {
                    Some("the device's memory is not aligned for a native kernel's elements".into())
                }
            };
            if let Some(failure) = failure {
                let _ = report.set(failure);
            }
        });
        self.submit(CALL, Mode::Tracked, accesses.iter().cloned(), &mut |slot| {
            let (Some(run), Some(slot)) = (run.take(), slot) else {
                return Ok(());
            };
            // SAFETY: the slices lie apart, other commands are ordered, and the caller vouches for
            // the closure.
            unsafe {
                api::enqueue_native_kernel(&self.timeline.raw, run, &mems, &[], Some(&mut *slot))
            }
            .map_err(|cause| Error::driver(CALL, &"a closure", cause))?;
            // Added before the buffers are unlocked, so that a queue which takes them inherits it.
            self.timeline.add_gates(Option::as_slice(
                &slot.clone().map(|event| Gate::native(event, panic.clone())),
            ));
            Ok(())
        })?;
        Ok(())
    }
}

fn describe_panic(payload: Box<dyn Any + Send>) -> String {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref::<&str>().copied());
    format!("a native kernel panicked: {}", text.unwrap_or("no message"))
}
