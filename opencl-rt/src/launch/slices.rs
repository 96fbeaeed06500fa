//! Slices as arguments. A driver takes whole objects, so each slice first becomes one.

use std::ops::Range;
use std::sync::Arc;

use super::{Argument, CALL, Kind, Launcher, NdRange, Value};
use crate::alloc::{Backing, MemObject, Region};
use crate::error::{Error, Result};
use crate::submit::{Access, limit_kept_sub_buffers};
use crate::timeline::{Completion, Timeline};
use crate::transfer::Transfers;
use crate::util::lock;

/// What the kernel gets for a slice.
struct StandIn<'a> {
    slice: Region<'a>,
    object: MemObject,
    /// The object is a temporary, and not the slice's own memory.
    is_copy: bool,
    is_written: bool,
}

impl Launcher {
    /// As [`launch`](Self::launch), if some of the values are slices. The event is that of the last
    /// copy back, if there is one.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch).
    #[cold]
    pub(super) unsafe fn launch_with_slices(
        &mut self,
        timeline: &Arc<Timeline>,
        range: &NdRange,
        values: &[Value<'_>],
        wants_event: bool,
    ) -> Result<Option<Completion>> {
        let (mut stand_ins, mut positions) = (Vec::<StandIn<'_>>::new(), Vec::new());
        for (index, value) in values.iter().enumerate() {
            let Kind::Slice(slice) = value.kind else {
                continue;
            };
            let slice = slice.region();
            let is_written = self.slots.get(index).is_none_or(|slot| slot.writes);
            check(timeline, Argument(index, &self.name), slice, is_written)?;
            // Two copies of one slice would overwrite each other's results.
            let position = stand_ins.iter().position(|own| own.slice.is_same(slice));
            if position.is_none() {
                stand_ins.push(StandIn::new(timeline, slice)?);
            }
            let position = position.unwrap_or(stand_ins.len() - 1);
            stand_ins[position].is_written |= is_written;
            positions.push((index, position));
        }
        let mut whole = values.to_vec();
        for (index, position) in positions {
            whole[index].kind = stand_ins[position].kind();
        }
        let copies = Vec::from_iter(stand_ins.iter().filter(|own| own.is_copy && own.is_written));
        // SAFETY: each object has the bytes of its slice, so the caller's promise holds for it.
        let mut event = unsafe { self.launch(timeline, range, &whole, wants_event)? };
        for StandIn { slice, object, .. } in copies {
            let copy = object.region(slice.grid.element, [slice.len(), 1, 1]);
            event = Some(transfers(timeline, *slice).copy_between_buffers(copy, *slice)?);
        }
        Ok(event.filter(|_| wants_event))
    }
}

fn check(
    timeline: &Timeline,
    argument: Argument<'_>,
    slice: Region<'_>,
    is_written: bool,
) -> Result<()> {
    timeline
        .driver
        .owns(CALL, &argument, slice.storage.context())?;
    if let Some(fault) = slice.why_no_array() {
        return Err(Error::invalid(CALL, format!("{argument} {fault}")));
    } else if slice.bytes().is_empty() {
        return Ok(());
    }
    // The copy back must not be the first to find that a map forbids it.
    Access::to_region(slice, is_written).check_not_borrowed(CALL, &lock(&slice.storage.usage))
}

fn transfers<'a>(timeline: &'a Arc<Timeline>, slice: Region<'a>) -> Transfers<'a> {
    Transfers {
        call: CALL,
        timeline,
        allocator: &slice.storage.allocator,
    }
}

impl<'a> StandIn<'a> {
    fn new(timeline: &Arc<Timeline>, slice: Region<'a>) -> Result<Self> {
        let is_svm = matches!(slice.storage.backing, Backing::Svm(..));
        let is_copy = !is_svm && !slice.is_aligned();
        let object = if is_copy {
            transfers(timeline, slice).duplicate(slice)?
        } else if is_svm && !slice.bytes().is_empty() {
            MemObject::whole(slice.storage.clone())
        } else {
            limit_kept_sub_buffers(slice.storage);
            MemObject::for_region(CALL, slice)?
        };
        Ok(Self {
            slice,
            object,
            is_copy,
            is_written: false,
        })
    }

    fn kind(&self) -> Kind<'_> {
        match (&self.object.storage.backing, self.slice.bytes()) {
            (Backing::Svm(..), Range { start, .. }) => Kind::SvmFrom(&self.object, start),
            _ => Kind::Buffer(&self.object),
        }
    }
}
