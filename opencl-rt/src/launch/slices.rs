//! Slices as arguments. A driver takes whole objects, so each slice first becomes one.

use std::ops::Range;
use std::sync::Arc;

use super::{Argument, CALL, Kind, Launcher, NdRange, Slot, Value};
use crate::alloc::{Backing, Copied, MemObject, Region, Storage};
use crate::command::Command;
use crate::device::SvmKind;
use crate::error::{Error, Result};
use crate::submit::{Access, limit_kept_sub_buffers};
use crate::timeline::{Completion, Timeline};
use crate::transfer::{Transfers, copy_between};

/// What the kernel gets for a slice.
pub(super) struct StandIn<'a> {
    slice: Region<'a>,
    object: MemObject,
    /// The object is a temporary, and not the slice's own memory.
    is_copy: bool,
    is_written: bool,
}

impl Slot {
    #[inline(always)]
    fn takes_offset(&self, slice: Region<'_>) -> bool {
        self.offset_align
            .is_some_and(|align| slice.bytes().start & (usize::from(align) - 1) == 0)
    }

    /// Whether the kernel can take a slice as its whole buffer and an offset. OpenCL does not define
    /// the use of a buffer beside its sub-buffer, so the buffer must have none.
    #[inline(always)]
    pub(super) fn takes_in_place(&self, value: &Value<'_>) -> bool {
        let Kind::Slice(slice) = value.kind else {
            return false;
        };
        let slice = slice.region();
        self.takes_offset(slice)
            && slice.as_span().is_some_and(|span| span.size > 0)
            && slice.sub_buffer.is_none()
            && slice.storage.copied_for_kernels != Copied::All
            && !slice.storage.sub_buffers.any_has_owner()
    }
}

impl Launcher {
    /// The elements of an argument that the driver cannot take as it is.
    pub(super) fn as_slice<'a>(&self, value: &Value<'a>) -> Option<Region<'a>> {
        match value.kind {
            Kind::Slice(slice) => Some(slice.region()),
            Kind::Buffer(buffer) if needs_copy(&buffer.storage, buffer.range()) => {
                Some(as_bytes(buffer))
            }
            _ => None,
        }
    }

    /// As [`launch`](Self::launch), if some of the values are slices.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch).
    #[cold]
    pub(super) unsafe fn launch_with_slices<'a>(
        &mut self,
        timeline: &Arc<Timeline>,
        range: &NdRange,
        values: &[Value<'a>],
        wants_event: bool,
    ) -> Result<Option<Completion>> {
        let (mut stand_ins, mut positions) = (Vec::<StandIn<'_>>::new(), Vec::new());
        // Two parameters may share one stand-in.
        let takes_offsets = (self.slots.iter().zip(values)).all(|(slot, value)| {
            self.as_slice(value)
                .is_none_or(|slice| slot.takes_offset(slice))
        });
        // A sub-buffer shares the stand-in of a slice with its bytes, whose copy would undo its results.
        let like_a_slice = |value: &Value<'a>| {
            let Kind::Buffer(buffer) = value.kind else {
                return None;
            };
            let mut slices = values.iter().filter_map(|other| self.as_slice(other));
            slices.find(|slice| slice.is_same(as_bytes(buffer)))
        };
        for (index, value) in values.iter().enumerate() {
            let Some(slice) = self.as_slice(value).or_else(|| like_a_slice(value)) else {
                continue;
            };
            let argument = Argument(index, &self.name);
            timeline
                .driver
                .owns(CALL, &argument, slice.storage.context())?;
            if let Some(fault) = slice.why_no_array() {
                return Err(Error::invalid(CALL, format!("{argument} {fault}")));
            }
            // Two copies of one slice would overwrite each other's results.
            let position = stand_ins
                .iter()
                .position(|stand_in| stand_in.slice.is_same(slice));
            if position.is_none() {
                stand_ins.push(StandIn::new(timeline, slice, takes_offsets)?);
            }
            let position = position.unwrap_or(stand_ins.len() - 1);
            stand_ins[position].is_written |= self.slots.get(index).is_none_or(|slot| slot.writes);
            positions.push((index, position));
        }
        let mut whole = values.to_vec();
        for (index, position) in positions {
            whole[index].kind = stand_ins[position].kind();
        }
        let copies = Vec::from_iter(stand_ins.iter().filter(|stand_in| stand_in.is_copy));
        // SAFETY: each object has the bytes of its slice, so the caller's promise holds for it.
        unsafe { self.launch_objects(timeline, range, &whole, &copies, wants_event) }
    }
}

impl<'a> StandIn<'a> {
    fn new(timeline: &Arc<Timeline>, slice: Region<'a>, takes_offset: bool) -> Result<Self> {
        let (allocator, bytes) = (&slice.storage.allocator, slice.bytes().len());
        // A pointer into SVM is an offset already.
        let is_in_place = takes_offset && slice.as_svm().is_some();
        let is_copy =
            !is_in_place && (!slice.suits_sub_buffer() || needs_copy(slice.storage, slice.bytes()));
        let object = match &slice.storage.backing {
            Backing::Svm(..) if is_copy => allocator.svm(CALL, timeline, SvmKind::Coarse, bytes)?,
            Backing::Svm(..) if bytes > 0 => MemObject::whole(slice.storage.clone()),
            // The launch copies into it first.
            _ if is_copy => Transfers {
                call: CALL,
                timeline,
                allocator,
            }
            .create_buffer(1, bytes, &|_| Ok(()))?,
            _ => {
                limit_kept_sub_buffers(slice.storage);
                MemObject::for_region(CALL, slice)?
            }
        };
        Ok(Self {
            slice,
            object,
            is_copy,
            is_written: false,
        })
    }

    fn kind(&self) -> Kind<'_> {
        match self.object.storage.backing {
            Backing::Svm(..) if self.is_copy => Kind::Svm(&self.object),
            Backing::Svm(..) => Kind::SvmFrom(
                &self.object,
                self.slice.bytes().start,
                self.slice.bytes().end,
            ),
            _ => Kind::Buffer(&self.object),
        }
    }

    /// What the copies use.
    pub(super) fn accesses(&self) -> [Access<'_>; 2] {
        let mut of_slice = Access::to_region(self.slice, self.is_written);
        // A map of SVM counts on each launch using all of the array.
        if matches!(self.slice.storage.backing, Backing::Svm(..)) {
            of_slice.bytes = 0..self.slice.storage.bytes;
        }
        [of_slice, Access::to_object(&self.object, true)]
    }

    pub(super) fn copy_in(&self) -> Command<'_> {
        copy_between(self.slice, self.temporary())
    }

    pub(super) fn copy_back(&self) -> Option<Command<'_>> {
        self.is_written
            .then(|| copy_between(self.temporary(), self.slice))
    }

    fn temporary(&self) -> Region<'_> {
        self.object
            .region(self.slice.grid.element, [self.slice.len(), 1, 1])
    }
}

fn as_bytes(buffer: &MemObject) -> Region<'_> {
    buffer.region(1, [buffer.range().len(), 1, 1])
}

/// Whether a kernel must get a copy of these bytes of an allocation, however they are aligned in it.
#[inline(always)]
pub(super) fn needs_copy(storage: &Storage, bytes: Range<usize>) -> bool {
    let needs_copy = match storage.copied_for_kernels {
        Copied::Nothing => return false,
        Copied::PartsWithOffset => bytes.start > 0,
        Copied::Parts => bytes.len() < storage.bytes,
        Copied::All => true,
    };
    needs_copy && !bytes.is_empty()
}
