//! One allocation, of any kind.

use std::ffi::c_void;
use std::fmt;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use super::sub_buffers::{SubBuffer, SubBuffers};
use super::{Allocator, ImageLayout};
use crate::command::Command;
use crate::device::SvmKind;
use crate::driver::{Limits, Release};
use crate::schedule::{self, Use, Worker};
use crate::sys::{self, api};
use crate::timeline::{Completion, Timeline};
use crate::util::lock;

pub(crate) type Usage = schedule::Usage<Timeline, Completion>;

pub(crate) struct Storage {
    pub(crate) backing: Backing,
    pub(crate) bytes: usize,
    /// The size of the driver's object. In a buffer from the pool it can be more than `bytes`.
    capacity: usize,
    /// What C code gets in place of such an object, since it can ask a handle for its size.
    exact: OnceLock<SubBuffer>,
    /// Unlike an address, never used again.
    pub(crate) id: u64,
    pub(crate) usage: Mutex<Usage>,
    /// Signalled, with the lock on `usage`, when host work ends.
    host_work_ended: Condvar,
    /// How many threads wait for that signal.
    waiting_for_host: AtomicUsize,
    /// At most one map is the driver's. The others are copies.
    pub(crate) mapping: Mutex<Option<DriverMapping>>,
    pub(crate) sub_buffers: SubBuffers,
    pub(crate) copied_for_kernels: Copied,
    /// Whether C code has put it in host memory that is not aligned as a driver's own is.
    pub(crate) is_misaligned: bool,
    /// Whether C code made this as a sub-buffer, which can have none of its own.
    pub(super) is_sub_buffer: bool,
    is_poolable: bool,
    /// Whether its handle has been lent or adopted.
    is_shown_to_c: AtomicBool,
    pub(crate) allocator: Arc<Allocator>,
}

/// What a kernel gets as a copy, beside the slices that are not aligned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Copied {
    Nothing,
    /// The driver would ignore a sub-buffer's offset.
    PartsWithOffset,
    /// The allocation can have no sub-buffers.
    Parts,
    /// The allocation is host memory that is not aligned.
    All,
}

pub(crate) enum Backing {
    /// OpenCL has no object of size 0.
    Empty,
    Buffer(api::Mem),
    Image(api::Mem, ImageLayout),
    Pipe(api::Mem),
    Svm(SvmPointer, SvmKind),
}

pub(crate) struct SvmPointer(pub(crate) NonNull<c_void>);

// SAFETY: the address is valid on every thread, and `Usage` orders all access to it.
unsafe impl Send for SvmPointer {}
// SAFETY: as above.
unsafe impl Sync for SvmPointer {}

impl SvmPointer {
    pub(crate) fn at(&self, offset: usize) -> *mut u8 {
        self.0.as_ptr().cast::<u8>().wrapping_add(offset)
    }
}

/// A live mapping. The allocation keeps it, so that it can be ended even if its guard is forgotten.
pub(crate) struct DriverMapping {
    pub(crate) timeline: Arc<Timeline>,
    /// With exposed provenance.
    pub(crate) address: usize,
    pub(crate) writes: bool,
}

pub(super) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Storage {
    pub(super) fn new(allocator: Arc<Allocator>, backing: Backing, bytes: usize) -> Self {
        Self {
            backing,
            bytes,
            capacity: bytes,
            exact: OnceLock::new(),
            id: unique_id(),
            usage: Mutex::new(Usage::new()),
            host_work_ended: Condvar::new(),
            waiting_for_host: AtomicUsize::new(0),
            mapping: Mutex::default(),
            sub_buffers: SubBuffers::default(),
            is_misaligned: false,
            is_sub_buffer: false,
            copied_for_kernels: match allocator.driver.policy.passes_slices_as_copies {
                true => Copied::PartsWithOffset,
                false => Copied::Nothing,
            },
            is_poolable: false,
            is_shown_to_c: AtomicBool::new(false),
            allocator,
        }
    }

    #[inline]
    pub(crate) fn mem(&self) -> Option<&api::Mem> {
        match &self.backing {
            Backing::Buffer(mem) | Backing::Image(mem, _) | Backing::Pipe(mem) => Some(mem),
            Backing::Empty | Backing::Svm(..) => None,
        }
    }

    pub(crate) fn image(&self) -> Option<&ImageLayout> {
        match &self.backing {
            Backing::Image(_, layout) => Some(layout),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn context(&self) -> sys::cl_context {
        self.allocator.driver.raw.as_raw()
    }

    /// Lets a new buffer, whose object has `capacity` bytes, enter the pool when it is dropped.
    pub(super) fn make_poolable(&mut self, capacity: usize) {
        (self.capacity, self.is_poolable) = (capacity, true);
        (self.allocator.pool.spare).fetch_add(capacity - self.bytes, Ordering::Relaxed);
    }

    /// Notes that C code has the handle. C code may retain the handle, so the memory never enters the
    /// pool, and relies on the order of the driver's queues, so no transfer stays in the background.
    pub(crate) fn show_to_c(&self) {
        self.is_shown_to_c.store(true, Ordering::Relaxed);
        let timelines = Vec::from_iter(lock(&self.usage).queues().into_iter().cloned());
        for timeline in timelines {
            timeline.wait_for_staging("as_raw");
            timeline.drop_in_background();
        }
    }

    pub(crate) fn is_shown_to_c(&self) -> bool {
        self.is_shown_to_c.load(Ordering::Relaxed)
    }

    /// An object that has just this allocation's bytes.
    pub(super) fn exact_mem(&self) -> api::Result<Option<&api::Mem>> {
        // A sub-buffer cannot have sub-buffers, so such a program gets exact sizes from now on.
        (self.allocator.pool.is_inexact).store(false, Ordering::Relaxed);
        let Some(larger) = self.mem().filter(|_| self.capacity != self.bytes) else {
            return Ok(self.mem());
        };
        if self.exact.get().is_none() {
            let _usage = self.lock_for_sub_buffer();
            // Another thread may have made it before the lock was free.
            if self.exact.get().is_none() {
                _ = self.exact.set(self.sub_buffer(larger, 0..self.bytes)?);
            }
        }
        Ok(self.exact.get().map(|exact| &*exact.mem))
    }

    /// Locks `usage` once `must_wait` is false, which only the end of host work may bring about.
    pub(crate) fn lock_after_host_work(
        &self,
        must_wait: impl FnMut(&mut Usage) -> bool,
    ) -> MutexGuard<'_, Usage> {
        let usage = lock(&self.usage);
        self.waiting_for_host.fetch_add(1, Ordering::Relaxed);
        let woken = self.host_work_ended.wait_while(usage, must_wait);
        self.waiting_for_host.fetch_sub(1, Ordering::Relaxed);
        woken.unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a command waits for host work. No more should begin then, or a loop of transfers could
    /// starve that command.
    #[inline]
    pub(crate) fn is_awaited(&self) -> bool {
        self.waiting_for_host.load(Ordering::Relaxed) > 0
    }

    #[inline]
    pub(crate) fn end_host_work(&self, work: &(Worker, Use)) {
        let mut usage = lock(&self.usage);
        usage.end_host_work(work);
        // A signal is a system call even if nobody waits.
        if self.is_awaited() {
            self.host_work_ended.notify_all();
        }
    }

    /// Locks `usage`. Where the driver needs it, the runtime then enqueues nothing on this memory.
    pub(super) fn lock_for_sub_buffer(&self) -> MutexGuard<'_, Usage> {
        if self.allocator.driver.policy.sub_buffers.release != Release::BetweenCommands {
            return lock(&self.usage);
        }
        lock(&self.usage).require_full_path();
        // A loan may be the caller's own. The contract of `Queue::lend` covers those of others.
        let is_transfer = |worker| worker != Worker::Loan;
        self.lock_after_host_work(|usage| usage.workers_against(&Use::WRITE_ALL).any(is_transfer))
    }

    /// `parent` is this allocation's object, and the caller holds [`Self::lock_for_sub_buffer`].
    pub(super) fn sub_buffer(
        &self,
        parent: &api::Mem,
        range: Range<usize>,
    ) -> api::Result<SubBuffer> {
        let driver = &self.allocator.driver;
        driver.count_sub_buffer();
        // Where a device has memory of its own, the driver would copy old bytes with the cover.
        let is_on_host = |limits: &Limits| limits.is_host_cpu;
        if driver.policy.sub_buffers.covers_parent && driver.limits.iter().all(is_on_host) {
            self.sub_buffers.cover(parent, self.capacity)?;
        }
        let keeps = driver.policy.sub_buffers.release != Release::AtOnce;
        self.sub_buffers.create(parent, range, keeps)
    }

    /// The command that ends `mapping`.
    pub(crate) fn unmap_command(&self, mapping: &DriverMapping) -> Command<'_> {
        Command::Unmap(
            self.mem(),
            ptr::with_exposed_provenance_mut(mapping.address),
        )
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(forgotten) = lock(&self.mapping).take() {
            // SAFETY: a guard borrows the memory, so this one is gone without having unmapped.
            let _ = unsafe { forgotten.timeline.send(self.unmap_command(&forgotten)) };
        }
        let usage = self.usage.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (pool, context) = (&self.allocator.pool, &self.allocator.driver.raw);
        let timelines = usage.queues();
        (pool.spare).fetch_sub(self.capacity - self.bytes, Ordering::Relaxed);
        drop(self.exact.take());
        // A new owner's commands would be in flight when those sub-buffers are released.
        let has_sub_buffers = self.sub_buffers.release_after(&timelines);
        let is_poolable = !has_sub_buffers
            && self.is_poolable
            && !*self.is_shown_to_c.get_mut()
            && pool.accepts(self.capacity)
            && !usage.is_borrowed();
        let backing = std::mem::replace(&mut self.backing, Backing::Empty);
        match (backing, &timelines[..]) {
            (Backing::Svm(pointer, _), timelines) => {
                // The free does not wait for commands. If they cannot be waited for, it is skipped.
                if timelines.iter().all(|timeline| timeline.drain()) {
                    // SAFETY: no command uses the memory, and no guard borrows it any more.
                    let free = || unsafe { api::svm_free(context, pointer.0.as_ptr()) };
                    // Only the check before the call can fail, so a second try frees nothing twice.
                    let _ = free().or_else(|_| free());
                }
            }
            (Backing::Buffer(mem), [only]) if is_poolable => pool.put(only, mem, self.capacity),
            (_, timelines) => {
                (timelines.iter()).for_each(|timeline| timeline.count_released(self.capacity))
            }
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.backing {
            Backing::Empty | Backing::Buffer(_) => "a buffer",
            Backing::Image(..) => "an image",
            Backing::Pipe(_) => "a pipe",
            Backing::Svm(..) => "shared virtual memory",
        };
        write!(f, "{kind} of {} bytes", self.bytes)
    }
}
