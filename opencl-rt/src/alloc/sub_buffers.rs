//! The driver's sub-buffers of one allocation.
//!
//! One driver crashes if a sub-buffer is released while any command on its allocation is in flight.
//! There they are kept here after their owners are gone, and used again for the same range.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::sys::api;
use crate::timeline::Timeline;
use crate::util::lock;

/// That driver's commands get slower with each sub-buffer, so it keeps at most about this many that
/// have no owner.
const MAX_UNUSED: usize = 256;

#[derive(Clone)]
pub(crate) struct SubBuffer {
    pub(super) mem: Arc<api::Mem>,
    /// Its bytes in the allocation: some, but not all.
    pub(crate) range: Range<usize>,
    _counted: Arc<()>,
}

#[derive(Default)]
pub(crate) struct SubBuffers {
    /// Each [`SubBuffer`] holds a clone.
    counter: Arc<()>,
    kept: Mutex<HashMap<Range<usize>, Arc<api::Mem>>>,
}

impl SubBuffers {
    pub(super) fn create(
        &self,
        parent: &api::Mem,
        range: Range<usize>,
        keeps: bool,
    ) -> api::Result<SubBuffer> {
        let region = api::BufferRegion {
            origin: range.start,
            size: range.len(),
        };
        let mut kept = lock(&self.kept);
        let mem = match kept.get(&range) {
            Some(mem) => mem.clone(),
            None => Arc::new(api::create_sub_buffer(
                parent,
                api::MemFlags::empty(),
                region,
            )?),
        };
        if keeps {
            kept.insert(range.clone(), mem.clone());
        }
        Ok(SubBuffer {
            mem,
            range,
            _counted: self.counter.clone(),
        })
    }

    fn owners(&self) -> usize {
        Arc::strong_count(&self.counter) - 1
    }

    pub(crate) fn any_has_owner(&self) -> bool {
        self.owners() > 0
    }

    pub(crate) fn keeps_too_many(&self) -> bool {
        lock(&self.kept).len() > MAX_UNUSED + 2 * self.owners()
    }

    /// The allocation must have no command in flight.
    pub(crate) fn release_unused(&self) {
        lock(&self.kept).retain(|_, mem| Arc::strong_count(mem) > 1);
    }

    /// Releases the kept ones once the commands so far on `timelines` have ended. Returns false if
    /// there are none.
    pub(super) fn release_after(
        &self,
        parent: Option<&api::Mem>,
        timelines: &[&Arc<Timeline>],
    ) -> bool {
        let kept = std::mem::take(&mut *lock(&self.kept));
        if kept.is_empty() {
            return false;
        }
        // That driver also crashes if their parent is released before them.
        let kept = Arc::new((kept, parent.cloned()));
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
