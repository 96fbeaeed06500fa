//! The driver's sub-buffers of one allocation.
//!
//! Two drivers crash if one is freed at the wrong moment, and a command in flight delays a free to a
//! moment that the driver chooses. For those drivers a sub-buffer outlives its owner, and is used
//! again for the same range.
//!
//! - With `Release::WhenIdle`, no newer sub-buffer may overlap it. So the newest are released first,
//!   when the allocation has no command in flight.
//! - With `Release::BetweenCommands`, no command on the parent may be in its enqueue call. Each is
//!   released under the allocation's lock, when no command holds it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::sys::api;
use crate::timeline::Timeline;
use crate::util::{lock, overlap};

/// Each kept sub-buffer slows the allocation's commands. So the ones without an owner are released
/// once this many are kept, beyond twice what the last such release left.
const MAX_UNUSED: usize = 256;

#[derive(Clone)]
pub(crate) struct SubBuffer {
    pub(super) mem: Arc<api::Mem>,
    /// Some bytes of the allocation, but not all.
    pub(crate) range: Range<usize>,
    _counted: Arc<()>,
}

#[derive(Default)]
pub(crate) struct SubBuffers {
    /// Each [`SubBuffer`] holds a clone.
    counter: Arc<()>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    oldest_first: Vec<Range<usize>>,
    by_range: HashMap<Range<usize>, Arc<api::Mem>>,
    left_by_last_release: usize,
    /// See [`SubBuffers::cover`].
    cover: Option<api::Mem>,
}

impl SubBuffers {
    pub(super) fn create(
        &self,
        parent: &api::Mem,
        range: Range<usize>,
        keeps: bool,
    ) -> api::Result<SubBuffer> {
        let mut kept = lock(&self.kept);
        let mem = match kept.by_range.get(&range) {
            Some(mem) => mem.clone(),
            None => Arc::new(create(parent, &range)?),
        };
        if keeps && kept.by_range.insert(range.clone(), mem.clone()).is_none() {
            kept.oldest_first.push(range.clone());
        }
        Ok(SubBuffer {
            mem,
            range,
            _counted: self.counter.clone(),
        })
    }

    /// Makes a sub-buffer of all the `bytes` of `parent`, unless there is one. No command names it.
    /// The cover stays to the end, so that a driver finds no gap to fill with sub-buffers of its own.
    pub(super) fn cover(&self, parent: &api::Mem, bytes: usize) -> api::Result<()> {
        let mut kept = lock(&self.kept);
        if kept.cover.is_none() {
            kept.cover = Some(create(parent, &(0..bytes))?);
        }
        Ok(())
    }

    pub(crate) fn any_has_owner(&self) -> bool {
        Arc::strong_count(&self.counter) > 1
    }

    pub(crate) fn keeps_too_many(&self) -> bool {
        let kept = lock(&self.kept);
        kept.by_range.len() > MAX_UNUSED + 2 * kept.left_by_last_release
    }

    /// The allocation must have no command in flight.
    pub(crate) fn release_unused(&self) {
        lock(&self.kept).release_unused();
    }

    /// Releases those that neither an owner nor the driver holds, so each is freed in this call. No
    /// command on the allocation may be enqueued meanwhile.
    pub(crate) fn release_unreferenced(&self) {
        let kept = &mut *lock(&self.kept);
        kept.by_range.retain(|_, mem| {
            Arc::strong_count(mem) > 1
                || api::get_mem_object_info(mem, api::info::MEM_REFERENCE_COUNT) != Ok(1)
        });
        (kept.oldest_first).retain(|range| kept.by_range.contains_key(range));
        kept.left_by_last_release = kept.by_range.len();
    }

    /// Releases the kept ones once the commands so far on `timelines` have ended. Returns false if
    /// there are none.
    pub(super) fn release_after(&self, timelines: &[&Arc<Timeline>]) -> bool {
        let kept = std::mem::take(&mut *lock(&self.kept));
        if kept.by_range.is_empty() && kept.cover.is_none() {
            return false;
        }
        let kept = Arc::new(kept);
        for timeline in timelines {
            if let Ok(end) = timeline.marker() {
                let _ = timeline.flush();
                (timeline.driver.cleanup).drop_after(end.event, Box::new(kept.clone()));
            }
            timeline.driver.cleanup.sweep_oldest();
        }
        true
    }
}

fn create(parent: &api::Mem, range: &Range<usize>) -> api::Result<api::Mem> {
    let region = api::BufferRegion {
        origin: range.start,
        size: range.len(),
    };
    // SAFETY: on the drivers that ask for an order, the policy has sub-buffers made under the
    // allocation's lock and released as this module describes, and has threads take turns on a queue.
    unsafe { api::create_sub_buffer(parent, api::MemFlags::empty(), region) }
}

impl Kept {
    fn release_unused(&mut self) {
        let mut staying: Vec<Range<usize>> = Vec::new();
        while let Some(range) = self.oldest_first.pop() {
            let has_owner = Arc::strong_count(&self.by_range[&range]) > 1;
            if has_owner || staying.iter().any(|newer| overlap(newer, &range)) {
                staying.push(range);
            } else {
                self.by_range.remove(&range);
            }
        }
        staying.reverse();
        self.left_by_last_release = staying.len();
        self.oldest_first = staying;
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.release_unused();
    }
}
