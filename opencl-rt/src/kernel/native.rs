//! Rust closures as commands.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use crate::context::Driver;
use crate::event::{Gate, made_by};
use crate::memory::{Bytes, Sealed as _};
use crate::queue::{Access, EventSlot, Mode};
use crate::sys::api;
use crate::{Buffer, Capability, Error, Pod, Queue, Result, overlap};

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
        let (mems, plan) = Self::plan(loans)?;
        // PoCL hands out the addresses of several objects in an order of its own. Its memory does
        // not move, so there a kernel per object notes the address first.
        let noted_count = if self.context.0.driver == Driver::Pocl {
            mems.len()
        } else {
            0
        };
        let noted: Arc<[AtomicPtr<c_void>]> =
            (0..noted_count).map(|_| AtomicPtr::default()).collect();
        let panic = Arc::new(OnceLock::new());
        let (notes, report) = (noted.clone(), panic.clone());
        let mut run = Some(move |given: &[*mut c_void]| {
            let address = |index: usize| {
                notes
                    .get(index)
                    .map_or(given[index], |own| own.load(Acquire))
            };
            let parts: Option<Vec<_>> = plan.iter().map(|place| place.part(&address)).collect();
            let failure = match parts {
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
        let mut enqueue = |queue: &api::CommandQueue, _: EventSlot<'_>| {
            let Some(run) = run.take() else { return Ok(()) };
            for (index, mem) in mems.iter().enumerate().take(noted_count) {
                let noted = noted.clone();
                let note = move |given: &[*mut c_void]| noted[index].store(given[0], Release);
                // SAFETY: the closure only keeps an address.
                unsafe {
                    api::enqueue_native_kernel(queue, note, slice::from_ref(mem), &[], None)?
                };
            }
            // SAFETY: the slices lie apart, other commands are ordered, and the caller vouches for
            // the closure.
            let event = made_by(queue, |event| unsafe {
                api::enqueue_native_kernel(queue, run, &mems, &[], event)
            })?;
            // Added before the buffers are unlocked, so that a queue which takes them inherits it.
            self.timeline
                .add_gates(&[Gate::native(event, panic.clone())]);
            Ok(())
        };
        let accesses = Vec::from_iter(loans.iter().map(Loan::access));
        self.command(CALL, Mode::Detached, &accesses, &mut enqueue)
            .map(drop)
    }

    /// The distinct objects behind the loans, and where each slice lies in them.
    fn plan(loans: &[Loan<'_>]) -> Result<(Vec<api::Mem>, Vec<Placement>)> {
        let (mut mems, mut plan) = (Vec::new(), Vec::new());
        for (index, loan) in loans.iter().enumerate() {
            if let Some(other) = loans[..index]
                .iter()
                .position(|other| loan.clashes_with(other))
            {
                let reason = format!("buffers {other} and {index} overlap, and one is written");
                return Err(Error::invalid(CALL, reason));
            }
            let object = loan.bytes.storage.mem().map(|mem| {
                mems.iter().position(|own| own == mem).unwrap_or_else(|| {
                    mems.push(mem.clone());
                    mems.len() - 1
                })
            });
            let Loan { len, align, .. } = *loan;
            plan.push(Placement {
                object,
                offset: loan.bytes.range.start,
                len,
                align,
            });
        }
        Ok((mems, plan))
    }
}

impl Loan<'_> {
    fn access(&self) -> Access<'_> {
        let Bytes { storage, range, .. } = self.bytes;
        Access {
            storage,
            bytes: range.clone(),
            writes: self.writes,
            by_holder: false,
        }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        let (a, b) = (self.bytes, other.bytes);
        Arc::ptr_eq(&a.storage, &b.storage)
            && overlap(&a.range, &b.range)
            && (self.writes || other.writes)
    }
}

/// Where a slice will be, once the objects' addresses are known.
struct Placement {
    /// `None` if the slice has no bytes.
    object: Option<usize>,
    offset: usize,
    len: usize,
    align: usize,
}

impl Placement {
    fn part(&self, address: &dyn Fn(usize) -> *mut c_void) -> Option<Part> {
        let start = match self.object {
            Some(index) => NonNull::new(address(index))?
                .as_ptr()
                .cast::<u8>()
                .wrapping_add(self.offset),
            None => ptr::without_provenance_mut(self.align),
        };
        start
            .addr()
            .is_multiple_of(self.align)
            .then_some(Part(start, self.len))
    }
}

fn describe_panic(payload: Box<dyn Any + Send>) -> String {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref::<&str>().copied());
    format!("a native kernel panicked: {}", text.unwrap_or("no message"))
}
