//! The objects that commands go through, and the elements of one that a transfer touches.

use std::ops::{Range, RangeBounds};
use std::ptr;
use std::sync::Arc;

use super::storage::unique_id;
use super::{Backing, Grid, Storage, SubBuffer};
use crate::command::{Pixels, Span};
use crate::error::{During, Error, Result};
use crate::sys::{self, api};

/// A whole allocation or a sub-buffer, with its element type erased.
#[derive(Clone)]
pub struct MemObject {
    pub(crate) sub_buffer: Option<SubBuffer>,
    pub(crate) storage: Arc<Storage>,
    /// Identifies the object that a kernel gets. Unlike an address, it is never used again.
    pub(crate) id: u64,
}

impl MemObject {
    pub(crate) fn whole(storage: Arc<Storage>) -> Self {
        Self {
            sub_buffer: None,
            id: storage.id,
            storage,
        }
    }

    /// The object's bytes in its allocation.
    #[inline]
    pub(crate) fn range(&self) -> Range<usize> {
        (self.sub_buffer.as_ref()).map_or(0..self.storage.bytes, |part| part.range.clone())
    }

    /// `None` for SVM and for an empty buffer.
    #[inline]
    pub(crate) fn mem(&self) -> Option<&api::Mem> {
        (self.sub_buffer.as_ref()).map_or(self.storage.mem(), |part| Some(&*part.mem))
    }

    /// The handle for C code to keep, or null.
    pub(crate) fn lend_raw(&self) -> sys::cl_mem {
        self.storage.show_to_c();
        self.exact_raw()
    }

    /// As [`mem`](Self::mem), with the object's own size even if the pool gave it more.
    pub(crate) fn exact_mem(&self) -> api::Result<Option<&api::Mem>> {
        let whole = self.storage.exact_mem();
        (self.sub_buffer.as_ref()).map_or(whole, |part| Ok(Some(&*part.mem)))
    }

    /// The handle of [`exact_mem`](Self::exact_mem), or null. If that fails, the handle is larger.
    pub(crate) fn exact_raw(&self) -> sys::cl_mem {
        let mem = self.exact_mem().unwrap_or(self.mem());
        mem.map_or(ptr::null_mut(), api::Mem::as_raw)
    }

    /// All of the object, as an array of `shape` whose elements have `element` bytes.
    #[inline]
    pub(crate) fn region(&self, element: usize, shape: [usize; 3]) -> Region<'_> {
        self.region_of(Grid::whole(element, self.range().start, shape))
    }

    #[inline]
    pub(crate) fn region_of(&self, grid: Grid) -> Region<'_> {
        Region {
            storage: &self.storage,
            sub_buffer: self.sub_buffer.as_ref(),
            grid,
        }
    }

    /// An object for an aligned region of a buffer, which has no gaps.
    pub(crate) fn for_region(call: &'static str, region: Region<'_>) -> Result<Self> {
        match region
            .sub_buffer
            .filter(|part| part.range == region.bytes())
        {
            Some(_) => Ok(region.owner()),
            None => Self::part_of(call, region.storage, region.bytes()),
        }
    }

    /// An object for some bytes of a buffer's allocation.
    pub(crate) fn part_of(
        call: &'static str,
        storage: &Arc<Storage>,
        range: Range<usize>,
    ) -> Result<Self> {
        let Some(parent) = storage.mem().filter(|_| !range.is_empty()) else {
            return Ok(storage.allocator.object(Backing::Empty, 0));
        };
        if range.len() == storage.bytes {
            return Ok(Self::whole(storage.clone()));
        }
        if storage.is_sub_buffer {
            let reason = "the buffer was adopted as a sub-buffer, which OpenCL cannot divide further; use `slice`";
            return Err(Error::invalid(call, reason));
        }
        let (driver, origin) = (&storage.allocator.driver, range.start);
        for (device, limits) in driver.devices.iter().zip(&driver.limits) {
            let align = limits.sub_buffer_align;
            if origin % align != 0 {
                let reason = format!(
                    "the range starts at byte {origin}, but {device:?} needs a multiple of {align}"
                );
                return Err(Error::invalid(call, reason));
            }
        }
        let mut usage = storage.lock_for_sub_buffer();
        let sub_buffer = (storage.sub_buffer(parent, range.clone())).during(call, storage)?;
        if driver.has_several_queues() {
            usage.prepare_sub_buffer(&range, &mut |queue| queue.marker().during(call, storage))?;
        }
        Ok(Self {
            sub_buffer: Some(sub_buffer),
            storage: storage.clone(),
            id: unique_id(),
        })
    }
}

pub(crate) fn whole_elements(call: &'static str, bytes: usize, element: usize) -> Result<usize> {
    match bytes.checked_rem(element) {
        Some(0) => Ok(bytes / element),
        _ => Err(Error::invalid(
            call,
            format!("{bytes} bytes do not divide into elements of {element}"),
        )),
    }
}

/// What has elements in device memory.
pub trait AsRegion {
    #[doc(hidden)]
    fn region(&self) -> Region<'_>;
}

/// Some elements of a [`MemObject`].
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(crate) storage: &'a Arc<Storage>,
    /// The sub-buffer that commands go through, if any.
    pub(crate) sub_buffer: Option<&'a SubBuffer>,
    /// Counted from the start of the allocation, also in a sub-buffer.
    pub(crate) grid: Grid,
}

impl<'a> Region<'a> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.grid.len()
    }

    #[inline]
    pub(crate) fn with(self, grid: Grid) -> Self {
        Self { grid, ..self }
    }

    /// The elements as a line, which is an error unless they lie in memory as one.
    #[inline]
    pub(crate) fn line(self, call: &'static str) -> Result<Self> {
        if let Some(fault) = self.why_no_array() {
            return Err(Error::invalid(call, format!("the memory {fault}")));
        }
        Ok(self.part(0..self.len()))
    }

    /// Some elements of a region that has no gaps. The range lies within it.
    #[inline]
    pub(crate) fn part(self, range: Range<usize>) -> Self {
        let size = self.grid.element;
        self.with(Grid::line(
            size,
            self.bytes().start + range.start * size,
            range.len(),
        ))
    }

    #[inline]
    pub(crate) fn slice(self, call: &'static str, range: impl RangeBounds<usize>) -> Result<Self> {
        let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
        let line = self.line(call)?;
        Ok(line.part(line.grid.range(call, bounds)?))
    }

    pub(crate) fn chunks(
        self,
        call: &'static str,
        len: usize,
    ) -> Result<impl ExactSizeIterator<Item = Self>> {
        if len == 0 {
            return Err(Error::invalid(call, "a chunk needs at least one element"));
        }
        let (line, all) = (self.line(call)?, self.len());
        let chunk = move |first: usize| line.part(first..all.min(first.saturating_add(len)));
        Ok((0..all).step_by(len).map(chunk))
    }

    /// The same bytes, as elements of this size.
    pub(crate) fn cast(self, call: &'static str, element: usize) -> Result<Self> {
        let bytes = self.line(call)?.bytes();
        let len = whole_elements(call, bytes.len(), element)?;
        Ok(self.with(Grid::line(element, bytes.start, len)))
    }

    /// A second owner of the object that commands go through.
    pub(crate) fn owner(self) -> MemObject {
        MemObject {
            sub_buffer: self.sub_buffer.cloned(),
            storage: self.storage.clone(),
            id: unique_id(),
        }
    }

    /// Why a kernel's pointer cannot stand for these elements.
    pub(crate) fn why_no_array(&self) -> Option<&'static str> {
        match self.storage.backing {
            Backing::Image(..) => Some("is a view of an image, which a kernel takes only whole"),
            _ => (!self.grid.is_contiguous()).then_some("is a view with gaps between its rows"),
        }
    }

    /// Whether a sub-buffer could start where these elements do, or there are none. On some drivers a
    /// small new one must also end at such a place.
    pub(crate) fn suits_sub_buffer(&self) -> bool {
        /// A buffer can have only so many larger parts.
        const SMALL: usize = 1 << 20;
        let (driver, bytes) = (&self.storage.allocator.driver, self.bytes());
        let is_aligned = |at: usize| {
            (driver.limits.iter()).all(|limits| at.is_multiple_of(limits.sub_buffer_align))
        };
        let minds_end = driver.policy.sub_buffers.avoids_unaligned_ends
            && bytes.len() < SMALL
            && bytes.end < self.storage.bytes
            && self.in_buffer().is_some()
            && self.sub_buffer.is_none_or(|part| part.range != bytes);
        bytes.is_empty() || is_aligned(bytes.start) && (!minds_end || is_aligned(bytes.end))
    }

    pub(crate) fn is_same(&self, other: Self) -> bool {
        Arc::ptr_eq(self.storage, other.storage) && self.bytes() == other.bytes()
    }

    /// The same elements, for a command that goes through the allocation itself.
    pub(crate) fn through_parent(self) -> Self {
        Self {
            sub_buffer: None,
            ..self
        }
    }

    /// The bytes of the allocation, from the first element to the last.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        match self.storage.backing {
            // Only the driver knows how an image is laid out.
            Backing::Image(..) => 0..self.storage.bytes,
            _ => self.grid.span(),
        }
    }

    /// If the elements are in a buffer: the driver's object, and where they lie in it.
    #[inline]
    pub(crate) fn in_buffer(&self) -> Option<(&'a api::Mem, Grid)> {
        match (self.sub_buffer, &self.storage.backing) {
            (Some(part), _) => Some((&*part.mem, self.grid.relative_to(part.range.start))),
            (None, Backing::Buffer(mem)) => Some((mem, self.grid)),
            _ => None,
        }
    }

    /// If the elements are in a buffer and have no gaps: their bytes.
    #[inline]
    pub(crate) fn as_span(&self) -> Option<Span<'a>> {
        let (buffer, grid) = self.in_buffer()?;
        grid.is_contiguous().then(|| Span {
            buffer,
            offset: grid.span().start,
            size: grid.byte_len(),
        })
    }

    pub(crate) fn as_pixels(&self) -> Option<Pixels<'a>> {
        let Backing::Image(image, _) = &self.storage.backing else {
            return None;
        };
        Some(Pixels {
            image,
            origin: self.grid.origin,
            region: self.grid.size,
        })
    }

    /// If the elements are in SVM, where they never have gaps: their bytes.
    pub(crate) fn as_svm(&self) -> Option<*mut [u8]> {
        let Backing::Svm(pointer, _) = &self.storage.backing else {
            return None;
        };
        let span = self.grid.span();
        Some(ptr::slice_from_raw_parts_mut(
            pointer.at(span.start),
            span.len(),
        ))
    }
}
