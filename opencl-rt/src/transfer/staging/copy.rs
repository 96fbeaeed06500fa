//! Copies between a caller's memory and a chunk, on threads that all contexts share.
//!
//! The threads hold no object of OpenCL, and end when they have been idle for a while. Whoever waits
//! for a copy takes part in it, so it ends even if there is no thread.

use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::HostRegion;
use crate::alloc::Grid;
use crate::command::Direction;
use crate::util::lock;

/// Eight nearly fill a PCIe 5 bus on an idle host. Where memory is slower, fifteen gain a third.
const MAX_THREADS: usize = 15;
const IDLE_TIME: Duration = Duration::from_secs(1);
/// How long a thread looks for the next piece before it sleeps. Waking it takes longer than a small piece does.
const SPIN_TIME: Duration = Duration::from_micros(80);

pub(super) struct ChunkCopy {
    pub(super) direction: Direction,
    pub(super) host: HostRegion,
    /// Where the chunk's bytes start, in the packed order of the host's.
    pub(super) position: usize,
    pub(super) chunk: *mut [u8],
    /// The bytes that a thread takes at a time.
    pub(super) share: usize,
}

// SAFETY: the memory is left to the copy until it has ended, and each share goes to one thread.
unsafe impl Send for ChunkCopy {}
// SAFETY: as above.
unsafe impl Sync for ChunkCopy {}

/// A copy that has been started. Dropping it waits for its end.
pub(super) struct Copying(Arc<Progress>);

struct Progress {
    copy: ChunkCopy,
    cores: usize,
    /// Where the next share starts in the chunk.
    next: AtomicUsize,
    bytes_left: Mutex<usize>,
    ended: Condvar,
}

struct Crew {
    /// Copies that may have shares left, oldest first.
    copies: VecDeque<Arc<Progress>>,
    threads: usize,
    idle: usize,
}

static CREW: Mutex<Crew> = Mutex::new(Crew {
    copies: VecDeque::new(),
    threads: 0,
    idle: 0,
});
static NEW_COPY: Condvar = Condvar::new();
/// How many copies have been started.
static STARTED: AtomicUsize = AtomicUsize::new(0);

impl ChunkCopy {
    /// # Safety
    ///
    /// The host has the bytes. Both sides are left to the copy until the result is dropped, which it
    /// must be.
    pub(super) unsafe fn start(self, cores: usize) -> Copying {
        let shares = self.chunk.len().div_ceil(self.share);
        let progress = Arc::new(Progress {
            next: AtomicUsize::new(0),
            bytes_left: Mutex::new(self.chunk.len()),
            ended: Condvar::new(),
            copy: self,
            cores,
        });
        let mut crew = lock(&CREW);
        crew.copies.push_back(progress.clone());
        let missing = (cores - 1).min(MAX_THREADS).saturating_sub(crew.threads);
        for _ in 0..missing.min(shares) {
            let thread = std::thread::Builder::new().name("opencl-rt copy".into());
            crew.threads += usize::from(thread.spawn(serve).is_ok());
        }
        let is_any_idle = crew.idle > 0;
        drop(crew);
        STARTED.fetch_add(1, Ordering::Relaxed);
        if is_any_idle {
            NEW_COPY.notify_all();
        }
        Copying(progress)
    }

    /// # Safety
    ///
    /// The range lies within the chunk, and is this thread's share of a copy that has not ended.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    unsafe fn copy(&self, mut start: usize, end: usize, cores: usize) {
        let HostRegion { bytes, grid } = self.host;
        let grid = grid.unwrap_or(Grid::line(1, 0, bytes.len()));
        while start < end {
            let row = grid.rest_of_row(self.position + start);
            let len = row.len().min(end - start);
            // SAFETY: `bytes` starts at the grid's first element, and both sides have `len` bytes.
            unsafe {
                let host = bytes.cast::<u8>().add(row.start - grid.span().start);
                let chunk = self.chunk.cast::<u8>().add(start);
                match self.direction {
                    #[cfg(target_arch = "x86_64")]
                    Direction::ToDevice => {
                        super::for_device::copy_for_device(host, chunk, len, cores)
                    }
                    #[cfg(not(target_arch = "x86_64"))]
                    Direction::ToDevice => ptr::copy_nonoverlapping(host, chunk, len),
                    Direction::ToHost => ptr::copy_nonoverlapping(chunk, host, len),
                }
            }
            start += len;
        }
    }
}

impl Progress {
    /// Copies shares until none is left to take.
    fn help(&self) {
        let (len, mut copied) = (self.copy.chunk.len(), 0);
        while let start = self.next.fetch_add(self.copy.share, Ordering::Relaxed)
            && start < len
        {
            let end = len.min(start + self.copy.share);
            // SAFETY: no other thread has this share, and the copy cannot end without it.
            unsafe { self.copy.copy(start, end, self.cores) };
            copied += end - start;
        }
        if copied > 0 {
            let mut left = lock(&self.bytes_left);
            *left -= copied;
            if *left == 0 {
                self.ended.notify_one();
            }
        }
        lock(&CREW).copies.retain(|copy| !ptr::eq(&**copy, self));
    }
}

impl Drop for Copying {
    fn drop(&mut self) {
        self.0.help();
        spin_until(|| self.0.bytes_left.try_lock().is_ok_and(|left| *left == 0));
        drop((self.0.ended).wait_while(lock(&self.0.bytes_left), |left| *left > 0));
    }
}

fn spin_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < SPIN_TIME {
        std::hint::spin_loop();
    }
}

fn serve() {
    loop {
        let mut crew = lock(&CREW);
        crew.idle += 1;
        let woken = NEW_COPY.wait_timeout_while(crew, IDLE_TIME, |crew| crew.copies.is_empty());
        let (mut crew, _) = woken.unwrap_or_else(PoisonError::into_inner);
        crew.idle -= 1;
        let Some(oldest) = crew.copies.front().cloned() else {
            crew.threads -= 1;
            return;
        };
        let (started, is_last) = (STARTED.load(Ordering::Relaxed), crew.copies.len() == 1);
        drop(crew);
        oldest.help();
        spin_until(|| !is_last || STARTED.load(Ordering::Relaxed) != started);
    }
}
