//! Rust closures as commands.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use crate::alloc::MemObject;
use crate::command::{Command, NativeBody, Span};
use crate::device::Capability;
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

/// One of the driver's objects. If it is written, only one slice has it.
struct DriverBuffer<'a> {
    mem: &'a api::Mem,
    size: usize,
    writes: bool,
}

/// Where a slice will be, once the addresses of the driver's buffers are known.
struct Placement {
    /// The index of its buffer; `None` if the slice has no bytes.
    buffer: Option<usize>,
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
    let (buffers, placements) = place(slices)?;
    let used = slices.iter().filter(|arg| arg.object.storage.bytes > 0);
    let mut accesses = Vec::from_iter(used.map(|arg| Access::to_object(arg.object, arg.writes)));
    let mut submission = Submission::order(CALL, timeline, &mut accesses)?;
    // Such a driver mixes up the addresses of a native kernel's buffers. A map tells each for sure.
    let (mapped, given) = match timeline.driver.policy.maps_native_buffers {
        true => (&buffers[..], &[][..]),
        false => (&[][..], &buffers[..]),
    };
    let mut maps = Vec::new();
    let panic = Arc::new(OnceLock::new());
    let sent = mapped
        .iter()
        .try_for_each(|buffer| buffer.map(timeline).map(|address| maps.push(address)));
    let sent = sent.and_then(|()| {
        let command = Command::Native {
            body: with_slices(body, placements, maps.clone(), panic.clone()),
            buffers: &Vec::from_iter(given.iter().map(|buffer| buffer.mem.clone())),
        };
        // SAFETY: the slices lie apart, other commands are ordered, and the caller vouches for the
        // closure.
        let sent = unsafe { timeline.send_with_event(command) }?;
        // The dependency comes before the record, so that a queue which takes a buffer over
        // inherits it.
        timeline.depend_on(&Dependency::on_native_kernel(sent.event.clone(), panic));
        Ok(timeline.completion(sent.event))
    });
    let mut unmapped = Ok(());
    for (buffer, &address) in mapped.iter().zip(&maps) {
        let command = Command::Unmap(Some(buffer.mem), ptr::with_exposed_provenance_mut(address));
        // SAFETY: only the native kernel uses the mapping, and the queue is in order.
        unmapped = unmapped.and(unsafe { timeline.send(command) });
    }
    // The native kernel's event does not cover the unmaps.
    submission.record(sent.as_ref().ok().filter(|_| maps.is_empty()));
    sent.and(unmapped).during(CALL, &"a native kernel")
}

/// What the driver runs. The buffers are at the addresses in `maps`, or else where the driver says.
/// A failure goes into `report`.
fn with_slices(
    body: Body<'static>,
    placements: Vec<Placement>,
    maps: Vec<usize>,
    report: Arc<OnceLock<String>>,
) -> NativeBody {
    Box::new(move |given: &[*mut c_void]| {
        let address = |index: usize| match maps.get(index) {
            Some(&address) => ptr::with_exposed_provenance_mut(address),
            None => given[index],
        };
        let parts: Option<Vec<_>> = placements
            .iter()
            .map(|placement| placement.part(&address))
            .collect();
        let outcome = match parts {
            Some(parts) => catch_unwind(AssertUnwindSafe(|| body(&parts))).map_err(describe_panic),
            None => Err("the device's memory is not aligned for a native kernel's elements".into()),
        };
        if let Err(failure) = outcome {
            let _ = report.set(failure);
        }
    })
}

/// The distinct buffers, and which of them each slice is.
fn place<'a>(slices: &[SliceArg<'a>]) -> Result<(Vec<DriverBuffer<'a>>, Vec<Placement>)> {
    let (mut buffers, mut placements) = (Vec::<DriverBuffer<'a>>::new(), Vec::new());
    for (index, arg) in slices.iter().enumerate() {
        if let Some(other) = slices[..index]
            .iter()
            .position(|other| arg.clashes_with(other))
        {
            let reason = format!("buffers {other} and {index} overlap, and one is written");
            return Err(Error::invalid(CALL, reason));
        }
        let SliceArg {
            object,
            len,
            align,
            writes,
        } = *arg;
        let buffer = object.mem().map(|mem| {
            let known = buffers.iter().position(|buffer| buffer.mem == mem);
            known.unwrap_or_else(|| {
                let size = object.range().len();
                buffers.push(DriverBuffer { mem, size, writes });
                buffers.len() - 1
            })
        });
        placements.push(Placement { buffer, len, align });
    }
    Ok((buffers, placements))
}

impl DriverBuffer<'_> {
    /// Enqueues a map, and returns its address. The caller has ordered it.
    fn map(&self, timeline: &Timeline) -> api::Result<usize> {
        let result = Cell::new(None);
        let command = Command::MapBuffer {
            span: Span {
                buffer: self.mem,
                offset: 0,
                size: self.size,
            },
            flags: match self.writes {
                true => api::MapFlags::READ | api::MapFlags::WRITE,
                false => api::MapFlags::READ,
            },
            blocking: false,
            result: &result,
        };
        // SAFETY: the range is the buffer's own, and no conflicting command or map is live.
        unsafe { timeline.send(command)? };
        let mapped = result.get().expect("a map that succeeds has an address");
        Ok(mapped.address.as_ptr().expose_provenance())
    }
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
            Some(index) => NonNull::new(address(index))?.as_ptr().cast::<u8>(),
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
