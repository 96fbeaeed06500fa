//! Reading into new memory, where page faults take several times as long as the transfer.

use std::ptr;

use bytemuck::Pod;

use super::copy::ChunkCopy;
use super::{HostRegion, Route, Transfers};
use crate::alloc::{Grid, Region};
use crate::command::Direction;
use crate::error::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;
/// A smaller vector may be part of the heap, where advice about its pages would outlive it.
const MIN_BYTES: usize = 32 << 20;

impl Transfers<'_> {
    /// As [`Self::read`], into a new vector of the region's elements or bytes. Zeroing it first would take
    /// as long as the transfer.
    pub(crate) fn read_into_new<T: Pod>(self, region: Region<'_>, len: usize) -> Result<Vec<T>> {
        let mut data = Vec::new();
        (data.try_reserve_exact(len))
            .map_err(|_| Error::too_large(self.call, len, size_of::<T>()))?;
        let spare = &mut data.spare_capacity_mut()[..len];
        let bytes =
            ptr::slice_from_raw_parts_mut(spare.as_mut_ptr().cast::<u8>(), size_of_val(spare));
        if bytes.len() >= MIN_BYTES && self.timeline.limits().stages_transfers {
            let first = bytes.addr().wrapping_neg() % HUGE_PAGE;
            let whole = (bytes.len() - first) / HUGE_PAGE * HUGE_PAGE;
            let pages =
                ptr::slice_from_raw_parts_mut(bytes.cast::<u8>().wrapping_add(first), whole);
            // SAFETY: the pages lie within the vector's memory.
            unsafe {
                advise(pages);
                touch(pages, self.allocator.driver.cores);
            }
        }
        // SAFETY: nothing else refers to the memory, and a transfer that succeeds has written all of it.
        unsafe {
            self.run(&Route::new(Direction::ToHost, region, bytes))?;
            data.set_len(len);
        }
        Ok(data)
    }
}

/// Asks for huge pages. It is only a hint, and changes no contents.
///
/// # Safety
///
/// `pages` are whole pages that nothing else refers to.
#[cfg(target_os = "linux")]
unsafe fn advise(pages: *mut [u8]) {
    use std::ffi::{c_int, c_void};
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(address: *mut c_void, len: usize, advice: c_int) -> c_int;
    }
    // SAFETY: the caller's promise is the same.
    unsafe { madvise(pages.cast(), pages.len(), MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
unsafe fn advise(_: *mut [u8]) {}

/// Writes the first byte of each page, on several threads. Left to the transfer, they would all fault
/// on the same page, and wait for each other.
///
/// # Safety
///
/// `pages` are whole pages that nothing else refers to.
unsafe fn touch(pages: *mut [u8], cores: usize) {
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
