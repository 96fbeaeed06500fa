//! Reading into new memory, where page faults take several times as long as the transfer.

use super::copy::ChunkCopy;
use super::{HostRegion, Transfers};
use crate::alloc::{Grid, Region};
use crate::command::Direction;
use crate::error::Result;

const HUGE_PAGE: usize = 2 << 20;
/// A smaller vector may be part of the heap, where advice about its pages would outlive it.
const MIN_BYTES: usize = 32 << 20;

impl Transfers<'_> {
    /// As [`Self::read`], into memory that has just been allocated.
    pub(crate) fn read_into_new(self, region: Region<'_>, data: &mut [u8]) -> Result<()> {
        if data.len() >= MIN_BYTES && self.timeline.limits().stages_transfers {
            let first = data.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
            let len = (data.len() - first) / HUGE_PAGE * HUGE_PAGE;
            let pages = &mut data[first..first + len];
            advise(pages);
            touch(pages, self.allocator.driver.cores);
        }
        self.read(region, data)
    }
}

/// Asks for huge pages. It is only a hint, and changes no contents.
#[cfg(target_os = "linux")]
fn advise(pages: &mut [u8]) {
    use std::ffi::{c_int, c_void};
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(address: *mut c_void, len: usize, advice: c_int) -> c_int;
    }
    // SAFETY: the slice is whole pages.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise(_: &mut [u8]) {}

/// Writes the first byte of each page, on several threads. Left to the transfer, they would all fault
/// on the same page, and wait for each other.
fn touch(pages: &mut [u8], cores: usize) {
    let mut zeros = vec![0; pages.len() / HUGE_PAGE];
    let mut first_bytes = Grid::whole(1, 0, [HUGE_PAGE, zeros.len(), 1]);
    first_bytes.size[0] = 1;
    let copy = ChunkCopy {
        direction: Direction::ToHost,
        host: HostRegion {
            bytes: pages,
            grid: Some(first_bytes),
        },
        position: 0,
        chunk: &raw mut *zeros,
        share: 1,
    };
    // SAFETY: the grid lies within `pages`, and the drop waits for the copy.
    drop(unsafe { copy.start(cores) });
}
