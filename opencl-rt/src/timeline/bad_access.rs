//! The record in which a checked kernel reports a bad access, and its way to the host.
//!
//! Each queue has one record, which keeps the first report for good. A launch does not read it. The
//! next call that waits reads it once for all launches so far. So does the next event, whose read is a
//! [`Dependency`]: it fails whatever waits for the event, on this queue or on another.

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::dependency::Kind;
use super::{Dependency, Timeline};
use crate::command::{Command, Direction, Transfer};
use crate::error::{During, Error, Failure, Result};
use crate::sys::api::__private::shared::opencl_rt_core::{RECORD_BYTES, proof::Step};
use crate::sys::api::{self, MemFlags};
use crate::util::lock;

/// A program's checked source, as the generator writes it.
#[derive(Debug)]
pub struct Checked {
    /// Tells this source's reports from those of others.
    pub id: u64,
    /// The names of kernels and variables.
    pub names: &'static [&'static str],
    /// Each check's file and line, whether it is of a write, what its index counts, and its name.
    pub sites: &'static [(&'static str, u32, bool, &'static str, usize)],
    /// One for each kernel.
    pub proofs: &'static [Proof],
    /// What follows the definitions that all checked sources share.
    pub source: &'static str,
}

/// What a launch must know of a checked kernel.
#[derive(Debug)]
pub struct Proof {
    /// The kernel's name in the source.
    pub kernel: &'static str,
    /// Whether no check is left on the device once the steps hold.
    pub is_complete: bool,
    /// Whether it cannot tell its work-group, so that a launch may be split.
    pub ignores_groups: bool,
    /// Whether the kernel is given its range, of which such a launch has only a part.
    pub reads_range: bool,
    /// The index of each pointer and sampler among its parameters, and whether that takes an offset.
    pub spans: &'static [(usize, bool)],
    /// The formulas that a launch must pass.
    pub steps: &'static [Step],
}

/// Every checked source that has been loaded. A report may outlive its program.
static SOURCES: Mutex<Vec<&Checked>> = Mutex::new(Vec::new());

/// The host's copy of a record: `clrt_fault` of `checks.h`.
#[derive(Default)]
pub(super) struct Report([AtomicU64; 5]);

/// Two bits of a report's name.
const CONST: u32 = 1 << 31;
const MISALIGNED: u32 = 1 << 30;

#[derive(Default)]
pub(super) struct Record {
    buffer: OnceLock<api::Mem>,
    /// How many checked launches have been enqueued, and how many of them a read follows.
    launched: AtomicU64,
    covered: AtomicU64,
    reading: Mutex<()>,
}

impl Checked {
    /// Makes the reports of this source readable.
    pub(crate) fn register(&'static self) {
        let mut sources = lock(&SOURCES);
        if sources.iter().all(|source| source.id != self.id) {
            sources.push(self);
        }
    }
}

impl Report {
    fn read_of<'a>(&self, buffer: &'a api::Mem) -> Transfer<'a> {
        let host =
            ptr::slice_from_raw_parts_mut(ptr::from_ref(self).cast_mut().cast(), size_of::<Self>());
        Transfer {
            direction: Direction::ToHost,
            buffer,
            offset: 0,
            host,
        }
    }

    /// What a kernel has reported, once the read has ended.
    pub(super) fn failure(&self) -> Option<Failure> {
        let words = self.0.each_ref().map(|word| word.load(Ordering::Acquire));
        let [site, _]: [u32; 2] = bytemuck::cast(words[0]);
        let unknown = || Failure::new("a kernel has reported a bad access".into());
        (site != 0).then(|| describe(words).map_or_else(unknown, Failure::from))
    }
}

/// The error for a record that holds a report. `None` if that fits no checked source.
fn describe([first, second, index, size, program]: [u64; 5]) -> Option<Error> {
    let [site, name, unit, kernel]: [u32; 4] = bytemuck::cast([first, second]);
    let source = *lock(&SOURCES).iter().find(|source| source.id == program)?;
    let &(file, line, writes, counted, fixed_name) = source.sites.get(site as usize - 1)?;
    let (at, flags) = (index as i64, name & (CONST | MISALIGNED));
    let (name, mut index, len) = match u64::from(unit) {
        0 => (fixed_name, at, size),
        // The check of a pointer counts bytes.
        unit => (
            (name - flags) as usize,
            at.div_euclid(unit as i64),
            size / unit,
        ),
    };
    let kernel = *source.names.get(kernel as usize)?;
    let name = *source.names.get(name)?;
    let is_inside = (index as u64) < len;
    if is_inside && flags == 0 {
        // A wide access has started inside, and passed the end.
        index = len as i64;
    }
    let fault = match flags {
        _ if flags & CONST != 0 => "which is `const`".into(),
        MISALIGNED if is_inside => format!("at byte {at}, which is not aligned for the access"),
        _ => format!("which has {len}"),
    };
    let verb = if writes { "writes" } else { "reads" };
    let reason = format!("{verb} {counted} {index} of `{name}`, {fault}");
    Some(Error::OutOfBounds {
        kernel,
        file,
        line,
        name,
        index,
        len,
        reason,
    })
}

impl Timeline {
    /// The buffer that a checked kernel on this queue reports to.
    #[inline]
    pub(crate) fn record(&self) -> api::Result<&api::Mem> {
        if let Some(buffer) = self.record.buffer.get() {
            return Ok(buffer);
        }
        let (flags, mut zeros) = (
            MemFlags::READ_WRITE | MemFlags::COPY_HOST_PTR,
            [0u8; RECORD_BYTES],
        );
        // SAFETY: the call copies the bytes, and keeps no pointer.
        let buffer = unsafe {
            api::create_buffer_unchecked(
                &self.driver.raw,
                flags,
                zeros.len(),
                zeros.as_mut_ptr().cast(),
            )?
        };
        Ok(self.record.buffer.get_or_init(|| buffer))
    }

    /// Notes that a launch which may report has been enqueued. Its memory is still locked.
    #[inline]
    pub(super) fn count_checked_launch(&self) {
        self.record.launched.fetch_add(1, Ordering::Release);
    }

    /// Keeps other threads from reading the record, and from enqueueing a barrier.
    pub(super) fn lock_record(&self) -> MutexGuard<'_, ()> {
        lock(&self.record.reading)
    }

    /// Makes the queue depend on a read of the record that follows all launches so far.
    #[inline]
    pub(super) fn cover_launches(&self) -> api::Result<()> {
        let Record {
            launched, covered, ..
        } = &self.record;
        match launched.load(Ordering::Acquire) == covered.load(Ordering::Acquire) {
            true => Ok(()),
            false => self.read_record(&self.lock_record()),
        }
    }

    pub(super) fn read_record(&self, _lock: &MutexGuard<'_, ()>) -> api::Result<()> {
        let (launched, report) = (
            self.record.launched.load(Ordering::Acquire),
            Arc::<Report>::default(),
        );
        let read = Command::Transfer(report.read_of(self.record()?));
        let turn = self.take_turn();
        // SAFETY: the report is made of atomics, and is kept below until the read has ended. The read
        // bypasses the trace, which shows only the caller's commands.
        let event = unsafe { read.send_with_event(&self.raw)? };
        drop(turn);
        self.prepare_wait();
        self.driver
            .cleanup
            .drop_after(event.clone(), Box::new(report.clone()));
        self.driver.cleanup.sweep_oldest();
        let owner = self.record()?.clone();
        self.depend_on(&Dependency::new(
            event,
            Kind::Record(report, owner, launched),
        ));
        self.record.covered.fetch_max(launched, Ordering::Release);
        Ok(())
    }

    /// Fails if the queue has, for a call that has just waited for its commands. A blocking read of the
    /// record takes a GPU a tenth of the time of one with an event.
    #[inline]
    pub(crate) fn check_after_wait(&self, call: &'static str) -> Result<()> {
        let launched = self.record.launched.load(Ordering::Acquire);
        if launched != self.record.covered.load(Ordering::Acquire) {
            self.read_record_now(launched).during(call, &"a queue")?;
        }
        // Another thread may have enqueued the read.
        let reads = self
            .dependencies()
            .into_iter()
            .filter(|dependency| dependency.record().is_some());
        reads.for_each(|read| _ = read.wait());
        self.check(call)
    }

    fn read_record_now(&self, launched: u64) -> api::Result<()> {
        if !self.allows_blocking_calls() || self.driver.connection.is_some() {
            return self.cover_launches();
        }
        let report = Report::default();
        // SAFETY: the call blocks, and the report is made of atomics.
        unsafe { Command::BlockingTransfer(report.read_of(self.record()?)).send(&self.raw, None)? };
        match report.failure() {
            // An event that is made later must read the record too, and fail.
            Some(failure) => self.fail(failure),
            None => _ = self.record.covered.fetch_max(launched, Ordering::Release),
        }
        Ok(())
    }
}
