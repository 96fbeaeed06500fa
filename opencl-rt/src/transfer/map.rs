//! Device memory as host bytes: the driver's mapping where that is defined, or else a copy.
//!
//! While any bytes of an object are mapped, OpenCL forbids conflicting commands on all of it, on its
//! parent and on its sub-buffers. The runtime refuses only commands on the mapped bytes. So a map is
//! the driver's only if no other command can be made while its guard lives.

use std::alloc::Layout;
use std::cell::Cell;
use std::sync::Arc;

use super::{Route, Transfers, abandon};
use crate::alloc::{Allocator, Backing, DriverMapping, HostBlock, Region};
use crate::command::{Command, Direction};
use crate::device::SvmKind;
use crate::error::{Error, Result};
use crate::schedule::Borrower;
use crate::submit::Access;
use crate::sys::api::MapFlags;
use crate::timeline::Timeline;
use crate::util::lock;

/// Shows a region's elements, packed, at [`Self::start`] until it is ended or dropped.
pub(crate) struct Mapping<'a> {
    call: &'static str,
    timeline: Arc<Timeline>,
    allocator: Arc<Allocator>,
    pub(crate) region: Region<'a>,
    writes: bool,
    pub(crate) start: *mut u8,
    /// Whether the allocation's record has the bytes as borrowed.
    has_borrowed: bool,
    /// Whether the allocation's [`DriverMapping`] is this one's.
    has_mapped: bool,
    copy: Option<HostBlock>,
}

// SAFETY: mapped memory is ordinary memory to any thread, and any thread may unmap it.
unsafe impl Send for Mapping<'_> {}
// SAFETY: a shared guard only reads.
unsafe impl Sync for Mapping<'_> {}

impl<'a> Mapping<'a> {
    /// With `writes`, the region's owner is borrowed exclusively for `'a`.
    pub(crate) fn new(
        transfers: Transfers<'_>,
        region: Region<'a>,
        align: usize,
        writes: bool,
    ) -> Result<Self> {
        let mut this = Self {
            call: transfers.call,
            timeline: transfers.timeline.clone(),
            allocator: transfers.allocator.clone(),
            region,
            writes,
            start: std::ptr::without_provenance_mut(align),
            has_borrowed: false,
            has_mapped: false,
            copy: None,
        };
        if transfers.is_empty(region)? {
            return Ok(this);
        }
        let is_first = this.borrow()?;
        // A driver may rewrite a live mapping when it maps the range again, or when another device
        // takes the allocation.
        if is_first && this.timeline.driver.devices.len() == 1 && this.excludes_other_commands() {
            this.region = region.through_parent();
            match this.map()? {
                Some(start) if start.addr() % align == 0 => {
                    this.start = start;
                    return Ok(this);
                }
                _ => this.unmap()?,
            }
        }
        let bytes = region.grid.byte_len();
        let layout = Layout::from_size_align(bytes, align);
        let copy = HostBlock::ordinary(
            this.call,
            layout.map_err(|_| Error::too_large(this.call, bytes, 1))?,
        )?;
        // SAFETY: the block is initialised, and nothing else refers to it.
        unsafe { transfers.run(&this.route(Direction::ToHost, &copy))? };
        this.start = copy.bytes().cast();
        this.copy = Some(copy);
        Ok(this)
    }

    /// Whether every conflicting command on the allocation is either refused, because it overlaps
    /// this map, or cannot be written, because of Rust's borrow.
    fn excludes_other_commands(&self) -> bool {
        let storage = self.region.storage;
        match storage.backing {
            // A shared borrow can still write the rest, through a sub-buffer or `shared`. So can
            // the other parts of a divided view.
            Backing::Buffer(_) | Backing::Svm(_, SvmKind::Coarse) => {
                self.region.bytes().len() == storage.bytes
                    || self.writes && Arc::strong_count(storage) == 1
            }
            // An image has no second owner, and finer SVM is always mapped.
            _ => true,
        }
    }

    fn transfers(&self) -> Transfers<'_> {
        Transfers {
            call: self.call,
            timeline: &self.timeline,
            allocator: &self.allocator,
        }
    }

    fn borrower(&self) -> Borrower {
        match self.writes {
            true => Borrower::WriteMap,
            false => Borrower::ReadMap,
        }
    }

    fn access(&self) -> Access<'a> {
        Access::to_region(self.region, self.writes).by_borrower()
    }

    fn route(&self, direction: Direction, copy: &HostBlock) -> Route<'a> {
        let mut route = Route::new(direction, self.region, copy.bytes());
        route.is_by_borrower = true;
        route
    }

    /// Keeps conflicting commands off the bytes. Returns true if nothing else is borrowed.
    fn borrow(&mut self) -> Result<bool> {
        let mut usage = lock(&self.region.storage.usage);
        self.access().check_not_borrowed(self.call, &usage)?;
        let is_first = !usage.is_borrowed();
        usage.begin_borrow(self.borrower(), &self.region.bytes());
        self.has_borrowed = true;
        Ok(is_first)
    }

    /// Asks the driver to map. Returns the address if the elements lie packed there.
    fn map(&mut self) -> Result<Option<*mut u8>> {
        let (region, result) = (self.region, &Cell::new(None));
        let flags = match self.writes {
            true => MapFlags::READ | MapFlags::WRITE,
            false => MapFlags::READ,
        };
        let is_coarse = matches!(region.storage.backing, Backing::Svm(_, SvmKind::Coarse));
        let command = match (region.as_span(), region.as_pixels(), region.as_svm()) {
            (Some(span), ..) => Command::MapBuffer {
                span,
                flags,
                blocking: false,
                result,
            },
            (_, Some(pixels), _) => Command::MapImage {
                pixels,
                flags,
                result,
            },
            (.., Some(bytes)) if is_coarse => Command::MapSvm(bytes, flags),
            // Finer SVM is always mapped, so it is enough to wait.
            (.., Some(_)) => Command::Marker,
            _ => return Ok(None),
        };
        let needs_unmap = !matches!(command, Command::Marker);
        // SAFETY: the command uses just this region, the borrow keeps conflicting commands away
        // until the unmap, and the address is not used before the command has succeeded.
        let sent = unsafe { self.transfers().submit_with_event(self.access(), command)? };
        let mapped = result
            .get()
            .map(|mapping| mapping.address.as_ptr().cast::<u8>());
        let start = mapped.or(region.as_svm().map(|bytes| bytes.cast()));
        if let Some(start) = start.filter(|_| needs_unmap) {
            self.has_mapped = true;
            *lock(&region.storage.mapping) = Some(DriverMapping {
                timeline: self.timeline.clone(),
                address: start.expose_provenance(),
                writes: self.writes,
            });
        }
        self.transfers().wait(&sent)?;
        let Some((image, mapped)) = region.storage.image().zip(result.get()) else {
            return Ok(start);
        };
        let [width, height, depth] = region.grid.size;
        let tight = width * region.grid.element;
        // The layers of a 1D array are the second axis, yet go by the slice pitch.
        let row_pitch = if image.is_1d_array() {
            mapped.slice_pitch
        } else {
            mapped.row_pitch
        };
        let is_packed = (height == 1 || row_pitch == tight)
            && (depth == 1 || mapped.slice_pitch == tight * height);
        Ok(start.filter(|_| is_packed))
    }

    fn unmap(&mut self) -> Result<()> {
        let storage = self.region.storage;
        let has_mapped = std::mem::take(&mut self.has_mapped);
        let Some(mapping) = lock(&storage.mapping).take_if(|_| has_mapped) else {
            return Ok(());
        };
        let (transfers, command) = (self.transfers(), || storage.unmap_command(&mapping));
        // SAFETY: this is the address that the map returned, and no slice of it is left.
        unsafe {
            // Even a failed queue unmaps, or the driver would keep the memory for good.
            transfers
                .submit(&mut [self.access()], command())
                .inspect_err(|_| {
                    let _usage = lock(&storage.usage);
                    _ = self.timeline.send(command());
                })
        }
    }

    /// Like an unmap, this does not wait for the queue.
    fn write_back(&self, copy: HostBlock) -> Result<()> {
        let (transfers, bytes) = (self.transfers(), copy.bytes());
        // SAFETY: the block is kept until the command has ended.
        let written = unsafe { transfers.start(&self.route(Direction::ToDevice, &copy))? };
        abandon(&self.timeline, &written, Box::new(copy), bytes.len());
        Ok(())
    }

    /// Hands the elements back to the device. No slice of them may be left.
    pub(crate) fn end(&mut self) -> Result<()> {
        let result = match self.copy.take().filter(|_| self.writes) {
            Some(copy) => self.write_back(copy),
            None => self.unmap(),
        };
        if std::mem::take(&mut self.has_borrowed) {
            lock(&self.region.storage.usage).end_borrow(self.borrower(), &self.region.bytes());
        }
        result
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            self.timeline.fail(error.into());
        }
    }
}
