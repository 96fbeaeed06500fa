//! A value for every byte of an allocation, stored once per run of bytes.

use std::collections::BTreeMap;
use std::iter::once;
use std::mem;
use std::ops::Range;

/// Divides `0..usize::MAX` into segments, each with a value. One segment needs no allocation.
#[derive(Default)]
pub(super) struct RangeMap<V> {
    /// The value of the segment that starts at 0.
    first: V,
    /// The other segments by their starts. Each ends where the next starts.
    rest: BTreeMap<usize, V>,
}

impl<V: Clone> RangeMap<V> {
    pub(super) fn is_whole(&self) -> bool {
        self.rest.is_empty()
    }

    /// Whether a segment starts or ends at `at`.
    pub(super) fn is_boundary(&self, at: usize) -> bool {
        at == 0 || at == usize::MAX || self.rest.contains_key(&at)
    }

    /// The value of the segment that holds `at`.
    pub(super) fn value_at(&mut self, at: usize) -> &mut V {
        match self.rest.range_mut(..=at).next_back() {
            Some((_, value)) => value,
            None => &mut self.first,
        }
    }

    /// The value of `range`, if that is exactly one segment.
    pub(super) fn exactly(&self, range: &Range<usize>) -> Option<&V> {
        let (segment, value) = self.overlapping(range).next()?;
        (segment == *range).then_some(value)
    }

    /// The segments that overlap `range`, in order.
    pub(super) fn overlapping(
        &self,
        range: &Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, &V)> {
        let holding_start = self.rest.range(..=range.start).next_back();
        let mut next = Some(holding_start.unwrap_or((&0, &self.first)));
        let (mut later, end) = (self.rest.range(range.start + 1..), range.end);
        std::iter::from_fn(move || {
            let (&start, value) = next.filter(|(start, _)| **start < end)?;
            next = later.next();
            Some((start..next.map_or(usize::MAX, |(end, _)| *end), value))
        })
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        once(&self.first).chain(self.rest.values())
    }

    /// Splits segments at both ends of `range`, and returns the values within it.
    pub(super) fn within(&mut self, range: &Range<usize>) -> impl Iterator<Item = &mut V> {
        self.split_at_ends(range);
        let first = (range.start == 0).then_some(&mut self.first);
        let rest = self.rest.range_mut(range.clone()).map(|(_, value)| value);
        first.into_iter().chain(rest)
    }

    /// Makes `range` one segment with `value`, and hands each old value to `replaced`.
    pub(super) fn replace(&mut self, range: &Range<usize>, value: V, mut replaced: impl FnMut(V)) {
        self.split_at_ends(range);
        replaced(mem::replace(self.value_at(range.start), value));
        while let Some((&start, _)) = self.rest.range(range.start + 1..range.end).next() {
            self.rest.remove(&start).into_iter().for_each(&mut replaced);
        }
    }

    /// Removes the boundaries at both ends of `range`, where the values on either side are equal.
    pub(super) fn join_at_ends(&mut self, range: &Range<usize>)
    where
        V: PartialEq,
    {
        for at in [range.start, range.end] {
            if let Some(after) = self.rest.remove(&at)
                && *self.value_at(at) != after
            {
                self.rest.insert(at, after);
            }
        }
    }

    fn split_at_ends(&mut self, range: &Range<usize>) {
        for at in [range.start, range.end] {
            if !self.is_boundary(at) {
                let value = self.value_at(at).clone();
                self.rest.insert(at, value);
            }
        }
    }
}
