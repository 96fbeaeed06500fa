//! The geometry of every transfer: a box within an array of up to three dimensions.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::Range;

use crate::command::Rect;
use crate::error::{Error, Result};

/// A box that lies within its array, which lies within an allocation, so no product here overflows.
/// A "line" is an array of one dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grid {
    /// The size of an element, in bytes.
    pub(crate) element: usize,
    /// Where the array starts in its allocation, in bytes.
    base: usize,
    shape: [usize; 3],
    pub(crate) origin: [usize; 3],
    pub(crate) size: [usize; 3],
}

#[inline]
fn check(call: &'static str, range: Range<usize>, len: usize) -> Result<Range<usize>> {
    if range.start <= range.end && range.end <= len {
        return Ok(range);
    }
    Err(Error::OutOfRange { call, range, len })
}

impl Grid {
    #[inline]
    pub(crate) fn whole(element: usize, base: usize, shape: [usize; 3]) -> Self {
        Self {
            element,
            base,
            shape,
            origin: [0; 3],
            size: shape,
        }
    }

    #[inline]
    pub(crate) fn line(element: usize, base: usize, len: usize) -> Self {
        Self::whole(element, base, [len, 1, 1])
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        if self.size.contains(&0) {
            0
        } else {
            self.size.iter().product()
        }
    }

    #[inline]
    pub(crate) fn byte_len(&self) -> usize {
        self.len() * self.element
    }

    /// The positions between two bounds, which must lie within the packed order.
    #[inline]
    pub(super) fn range(
        &self,
        call: &'static str,
        (start, end): (Bound<usize>, Bound<usize>),
    ) -> Result<Range<usize>> {
        let len = self.len();
        let first = match start {
            Included(start) => Some(start),
            Excluded(start) => start.checked_add(1),
            Unbounded => Some(0),
        };
        let past = match end {
            Included(end) => end.checked_add(1),
            Excluded(end) => Some(end),
            Unbounded => Some(len),
        };
        let range = first.unwrap_or(usize::MAX)..past.unwrap_or(usize::MAX);
        match first.and(past) {
            Some(_) => check(call, range, len),
            None => Err(Error::OutOfRange { call, range, len }),
        }
    }

    /// The one element at this position in the packed order.
    pub(crate) fn at(mut self, call: &'static str, index: usize) -> Result<Self> {
        self.range(call, (Included(index), Included(index)))?;
        let mut rest = index;
        for (origin, size) in self.origin.iter_mut().zip(&mut self.size) {
            *origin += rest % *size;
            rest /= std::mem::replace(size, 1);
        }
        Ok(self)
    }

    /// A box of a line that is read as an array of `shape`.
    pub(crate) fn rect(
        &self,
        call: &'static str,
        shape: &[usize],
        ranges: &[Range<usize>],
    ) -> Result<Self> {
        if !(1..=3).contains(&shape.len()) {
            return Err(Error::invalid(
                call,
                format!("{shape:?} must have 1 to 3 dimensions"),
            ));
        }
        let needed = (shape.iter()).try_fold(1usize, |len, &side| len.checked_mul(side));
        // A product that overflows is past the end of every array.
        let end = needed.map_or(Included(usize::MAX), Excluded);
        self.range(call, (Unbounded, end))?;
        let shape = std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        Self::whole(self.element, self.base, shape).crop(call, ranges)
    }

    /// A box of a whole array. Axes without a range are taken whole.
    pub(crate) fn crop(mut self, call: &'static str, ranges: &[Range<usize>]) -> Result<Self> {
        for (axis, range) in ranges.iter().enumerate() {
            let range = check(call, range.clone(), self.shape[axis])?;
            (self.origin[axis], self.size[axis]) = (range.start, range.len());
        }
        Ok(self)
    }

    #[inline]
    fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        let [ox, oy, oz] = self.origin;
        self.base + (((oz + z) * self.shape[1] + oy + y) * self.shape[0] + ox + x) * self.element
    }

    /// The bytes from the first element to the last.
    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        if self.len() == 0 {
            return self.base..self.base;
        }
        self.offset([0; 3])..self.offset(self.size.map(|side| side - 1)) + self.element
    }

    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        self.span().len() == self.byte_len()
    }

    /// The bytes of each row of a box that is not empty, in order.
    pub(crate) fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let [width, height, depth] = self.size;
        (0..height * depth).map(move |row| {
            let start = self.offset([0, row % height, row / height]);
            start..start + width * self.element
        })
    }

    /// The same bytes with fewer cuts: if the box has no gaps, as a line of bytes.
    pub(crate) fn joined(self) -> Self {
        match self.is_contiguous() {
            true => Self::line(1, self.span().start, self.byte_len()),
            false => self,
        }
    }

    /// The bytes from a position in the packed order to the end of its row.
    pub(crate) fn rest_of_row(&self, position: usize) -> Range<usize> {
        let row_len = self.size[0] * self.element;
        let row = position / row_len;
        let start = self.offset([0, row % self.size[1], row / self.size[1]]);
        start + position % row_len..start + row_len
    }

    /// The largest box that starts at an element's `position` in the packed order, goes on in that
    /// order, and has at most `max_bytes` or else one element.
    pub(crate) fn piece(mut self, position: usize, max_bytes: usize) -> Self {
        let (mut index, mut room) = (position / self.element, max_bytes / self.element);
        for (origin, size) in self.origin.iter_mut().zip(&mut self.size) {
            let (side, first) = (*size, index % *size);
            *origin += first;
            *size = room.clamp(1, side - first);
            // Only whole rows can be stacked, and only whole slices.
            room = if *size == side { room / side } else { 0 };
            index /= side;
        }
        self
    }

    /// Gives two equally long boxes the same sides, as a rect command needs. Boxes can get them if
    /// they have them already, or if one is contiguous.
    pub(crate) fn with_same_sides(self, other: Self) -> Option<(Self, Self)> {
        let reshape = |line: Self, size| Self::whole(line.element, line.span().start, size);
        if self.size == other.size {
            Some((self, other))
        } else if self.is_contiguous() {
            Some((reshape(self, other.size), other))
        } else {
            other
                .is_contiguous()
                .then(|| (self, reshape(other, self.size)))
        }
    }

    /// The same box, in an object that starts `bytes` into the allocation.
    #[inline]
    pub(crate) fn relative_to(self, bytes: usize) -> Self {
        Self {
            base: self.base - bytes,
            ..self
        }
    }

    pub(crate) fn to_rect(self) -> Rect {
        let row_pitch = self.shape[0] * self.element;
        let [x, y, z] = self.origin;
        let [width, height, depth] = self.size;
        Rect {
            origin: [self.base + x * self.element, y, z],
            region: [width * self.element, height, depth],
            row_pitch,
            slice_pitch: row_pitch * self.shape[1],
        }
    }
}
