//! Aligned host memory: ordinary, or pinned so that a device can reach it directly.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use super::Allocator;
use crate::command::{Command, Span};
use crate::error::{During, Error, Result};
use crate::sys::api::{self, MapFlags, MemFlags};
use crate::util::lock;

/// The start and end address of each pinned block. A slice of one arrives in `Queue::write` like any
/// other, and staging it would only add a copy. The list is sorted. A B-tree would gain little beside
/// the time of pinning, and take every user's build longer.
static PINNED: Mutex<Vec<[usize; 2]>> = Mutex::new(Vec::new());

/// The index of the block that holds `address`, or else where such a block belongs.
fn position(blocks: &[[usize; 2]], address: usize) -> usize {
    blocks.partition_point(|&[_, end]| end <= address)
}

pub(crate) fn is_pinned(address: usize) -> bool {
    let blocks = lock(&PINNED);
    (blocks.get(position(&blocks, address))).is_some_and(|&[start, _]| start <= address)
}

/// A block starts zeroed, and does not keep its `Context` alive.
pub(crate) struct HostBlock {
    start: NonNull<u8>,
    layout: Layout,
    /// Pinned memory is a buffer that stays mapped. `None` for ordinary memory.
    mapping: Option<(api::CommandQueue, api::Mem, NonNull<c_void>)>,
}

// SAFETY: a block owns its bytes, as a `Vec<u8>` does.
unsafe impl Send for HostBlock {}
// SAFETY: as above.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    pub(crate) fn ordinary(call: &'static str, layout: Layout) -> Result<Self> {
        let start = match layout.size() {
            0 => ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc_zeroed(layout) },
        };
        let start = NonNull::new(start).ok_or_else(|| Error::too_large(call, layout.size(), 1))?;
        Ok(Self {
            start,
            layout,
            mapping: None,
        })
    }

    pub(crate) fn bytes(&self) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(self.start.as_ptr(), self.layout.size())
    }
}

impl Allocator {
    /// The layout's size is not zero.
    pub(crate) fn pinned(&self, call: &'static str, layout: Layout) -> Result<HostBlock> {
        if self.pinning_queue.get().is_none() {
            let queue = self.driver.create_queue(call, 0, false)?;
            self.pinning_queue.get_or_init(|| queue);
        }
        let (context, queue) = (&self.driver.raw, self.pinning_queue.wait());
        let size = layout.size() + (layout.align() - 1);
        let object = format!("{size} bytes of pinned memory");
        let flags = MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR;
        // SAFETY: there is no host pointer, and the bytes are zeroed below.
        let buffer = unsafe { api::create_buffer_unchecked(context, flags, size, ptr::null_mut()) }
            .during(call, &object)?;
        let result = Cell::new(None);
        let map = Command::MapBuffer {
            span: Span {
                buffer: &buffer,
                offset: 0,
                size,
            },
            flags: MapFlags::READ | MapFlags::WRITE,
            blocking: true,
            result: &result,
        };
        // SAFETY: no other command ever uses the buffer, which stays mapped until the drop.
        unsafe { map.send(queue, None) }.during(call, &object)?;
        let mapped = result.get().expect("a map sets its result").address;
        let padding = mapped.addr().get().wrapping_neg() % layout.align();
        // SAFETY: the padding is less than the alignment, which the size allows for.
        let start = unsafe { mapped.cast::<u8>().add(padding) };
        // SAFETY: these bytes are mapped for writing.
        unsafe { start.write_bytes(0, layout.size()) };
        let (mut blocks, address) = (lock(&PINNED), start.addr().get());
        let index = position(&blocks, address);
        blocks.insert(index, [address, address + layout.size()]);
        Ok(HostBlock {
            start,
            layout,
            mapping: Some((queue.clone(), buffer, mapped)),
        })
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        if let Some((queue, buffer, mapped)) = &self.mapping {
            let mut blocks = lock(&PINNED);
            let index = position(&blocks, self.start.addr().get());
            blocks.remove(index);
            drop(blocks);
            // SAFETY: this is the address that the map returned, and nothing borrows the bytes.
            let _ = unsafe { Command::Unmap(Some(buffer), mapped.as_ptr()).send(queue, None) };
            let _ = api::finish(queue);
        } else if self.layout.size() > 0 {
            // SAFETY: `ordinary` allocated it with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
        }
    }
}
