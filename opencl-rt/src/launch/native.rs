//! Rust closures as commands.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use crate::alloc::MemObject;
use crate::command::Command;
use crate::device::Capability;
use crate::driver::Fault;
use crate::error::{During, Error, Result};
use crate::submit::{Access, Submission};
use crate::sys::api;
use crate::timeline::{Dependency, Timeline};
use crate::util::overlap;

const CALL: &str = "Queue::launch_native";

/// A closure that takes one part per slice.
pub(crate) type Body<'a> = Box<dyn FnOnce(&[Part]) + Send + 'a>;

/// A buffer that a closure gets as a slice.
pub struct SliceArg<'a> {
    pub(crate) object: &'a MemObject,
    pub(crate) len: usize,
    pub(crate) align: usize,
    pub(crate) writes: bool,
}

/// The aligned address and the length of one slice.
#[derive(Clone, Copy)]
pub struct Part(pub(crate) *mut u8, pub(crate) usize);

/// Where a slice will be, once the addresses of the driver's buffers are known.
struct Placement {
    /// The index of its buffer; `None` if the slice has no bytes.
    buffer: Option<usize>,
    offset: usize,
    len: usize,
    align: usize,
}

/// # Safety
///
/// The closure makes no OpenCL call, and neither uses nor drops an object of this crate.
pub(crate) unsafe fn launch(
    timeline: &Arc<Timeline>,
    slices: &[SliceArg<'_>],
    body: Body<'static>,
) -> Result<()> {
    timeline.device().require(CALL, Capability::NativeKernels)?;
    // Such a driver hands out the addresses of several buffers in an order of its own. Its memory
    // does not move, so a native kernel per allocation can note the address first.
    let notes_addresses = timeline.driver.has(Fault::ReordersNativeKernelBuffers);
    let (buffers, placements) = place(slices, notes_addresses)?;
    let noted = buffers.iter().filter(|_| notes_addresses);
    let noted: Arc<[AtomicPtr<c_void>]> = noted.map(|_| AtomicPtr::default()).collect();
    let panic = Arc::new(OnceLock::new());

    let (addresses, report) = (noted.clone(), panic.clone());
    let run = Box::new(move |given: &[*mut c_void]| {
        let address = |index: usize| {
            addresses
                .get(index)
                .map_or(given[index], |own| own.load(Acquire))
        };
        let parts: Option<Vec<_>> = placements.iter().map(|own| own.part(&address)).collect();
        let outcome = match parts {
            Some(parts) => catch_unwind(AssertUnwindSafe(|| body(&parts))).map_err(describe_panic),
            None => Err("the device's memory is not aligned for a native kernel's elements".into()),
        };
        if let Err(failure) = outcome {
            let _ = report.set(failure);
        }
    });

    let used = slices.iter().filter(|arg| arg.object.storage.bytes > 0);
    let mut accesses = Vec::from_iter(used.map(|arg| Access::to_object(arg.object, arg.writes)));
    let mut submission = Submission::order(CALL, timeline, &mut accesses)?;
    for (index, buffer) in buffers.iter().enumerate().take(noted.len()) {
        let (noted, buffers) = (noted.clone(), slice::from_ref(buffer));
        let body = Box::new(move |given: &[*mut c_void]| noted[index].store(given[0], Release));
        // SAFETY: the closure only keeps an address.
        unsafe { timeline.send(Command::Native { body, buffers }) }
            .during(CALL, &"a native kernel")?;
    }
    let command = Command::Native {
        body: run,
        buffers: &buffers,
    };
    // SAFETY: the slices lie apart, other commands are ordered, and the caller vouches for the closure.
    let sent = unsafe { timeline.send_with_event(command) }.during(CALL, &"a native kernel")?;
    // The dependency comes before the record, so that a queue which takes a buffer over inherits it.
    timeline.depend_on(&Dependency::on_native_kernel(sent.event.clone(), panic));
    submission.record(Some(&timeline.completion(sent.event)));
    Ok(())
}

/// The distinct buffers to give the driver, and where each slice lies in them.
fn place(
    slices: &[SliceArg<'_>],
    through_parents: bool,
) -> Result<(Vec<api::Mem>, Vec<Placement>)> {
    let (mut buffers, mut placements) = (Vec::new(), Vec::new());
    for (index, arg) in slices.iter().enumerate() {
        if let Some(other) = slices[..index]
            .iter()
            .position(|other| arg.clashes_with(other))
        {
            let reason = format!("buffers {other} and {index} overlap, and one is written");
            return Err(Error::invalid(CALL, reason));
        }
        let (mem, offset) = match through_parents {
            true => (arg.object.storage.mem(), arg.object.range().start),
            false => (arg.object.mem(), 0),
        };
        let buffer = mem.map(|mem| {
            buffers
                .iter()
                .position(|own| own == mem)
                .unwrap_or_else(|| {
                    buffers.push(mem.clone());
                    buffers.len() - 1
                })
        });
        let SliceArg { len, align, .. } = *arg;
        placements.push(Placement {
            buffer,
            offset,
            len,
            align,
        });
    }
    Ok((buffers, placements))
}

impl SliceArg<'_> {
    fn clashes_with(&self, other: &Self) -> bool {
        let (a, b) = (self.object, other.object);
        Arc::ptr_eq(&a.storage, &b.storage)
            && overlap(&a.range(), &b.range())
            && (self.writes || other.writes)
    }
}

impl Placement {
    /// `None` if the slice would not be aligned.
    fn part(&self, address: &dyn Fn(usize) -> *mut c_void) -> Option<Part> {
        let start = match self.buffer {
            Some(index) => {
                (NonNull::new(address(index))?.as_ptr().cast::<u8>()).wrapping_add(self.offset)
            }
            None => ptr::without_provenance_mut(self.align),
        };
        (start.addr().is_multiple_of(self.align)).then_some(Part(start, self.len))
    }
}

fn describe_panic(payload: Box<dyn Any + Send>) -> String {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let text = owned.or(payload.downcast_ref::<&str>().copied());
    format!("a native kernel panicked: {}", text.unwrap_or("no message"))
}
