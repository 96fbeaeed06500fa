//! The bytes of an allocation that are lent to the host or to OpenGL.

use std::ops::Range;

use super::range_map::RangeMap;

/// Who has borrowed some bytes, and so keeps commands away from them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Borrower {
    /// Commands and other maps may still read the bytes.
    ReadMap,
    WriteMap,
    OpenGl,
}

#[derive(Clone, Default, PartialEq)]
struct Borrowers {
    read_maps: usize,
    exclusive: Option<Borrower>,
}

#[derive(Default)]
pub(super) struct Borrows {
    bytes: RangeMap<Borrowers>,
    count: usize,
}

impl Borrows {
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// A borrow that forbids reading or writing `bytes`, with the bytes that it covers.
    pub(super) fn conflict(
        &self,
        bytes: &Range<usize>,
        writes: bool,
    ) -> Option<(Borrower, Range<usize>)> {
        self.bytes.overlapping(bytes).find_map(|(range, found)| {
            let reader = (writes && found.read_maps > 0).then_some(Borrower::ReadMap);
            Some((found.exclusive.or(reader)?, range))
        })
    }

    pub(super) fn begin(&mut self, borrower: Borrower, bytes: &Range<usize>) {
        self.count += 1;
        for found in self.bytes.within(bytes) {
            match borrower {
                Borrower::ReadMap => found.read_maps += 1,
                _ => found.exclusive = Some(borrower),
            }
        }
    }

    pub(super) fn end(&mut self, borrower: Borrower, bytes: &Range<usize>) {
        self.count -= 1;
        for found in self.bytes.within(bytes) {
            match borrower {
                Borrower::ReadMap => found.read_maps -= 1,
                _ => found.exclusive = None,
            }
        }
        self.bytes.join_at_ends(bytes);
    }
}
