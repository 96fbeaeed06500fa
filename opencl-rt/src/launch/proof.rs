//! Works out a checked kernel's formulas for one launch, to tell which of its two versions may run.

use std::ptr;

use super::{Kind, NdRange, Value};
use crate::alloc::Backing;
use crate::sys::api::__private::shared::opencl_rt_core::proof::{
    EVERYTHING, Input, Range, Step, holds,
};
use crate::sys::api::{self, AddressingMode, FilterMode, info};
use crate::util::overlap;

/// The alignment of the largest built-in type.
const WIDEST: usize = 128;

/// How a sampler treats coordinates, as the generator's `Sampling` has it.
pub(super) const UNCLAMPED: u64 = 1;
pub(super) const NORMALIZED: u64 = 2;
pub(super) const LINEAR: u64 = 4;
const REPEATS: u64 = 8;

pub(super) struct Prover {
    steps: &'static [Step],
    /// Whether the kernel may write each argument.
    writes: Vec<bool>,
    /// Each input, after the index of its step.
    inputs: Vec<(usize, Input)>,
    /// Each step's range in the last launch. Empty unless the proof held.
    ranges: Vec<Range>,
}

impl Prover {
    pub(super) fn new(steps: &'static [Step], writes: Vec<bool>) -> Self {
        let input = |(index, step): (usize, &Step)| {
            if let Step::Given(input) = step {
                Some((index, *input))
            } else {
                None
            }
        };
        Self {
            steps,
            writes,
            inputs: steps.iter().enumerate().filter_map(input).collect(),
            ranges: Vec::new(),
        }
    }

    /// `group` is the launch's work-group, unless the driver chooses it.
    #[inline]
    pub(super) fn holds(
        &mut self,
        range: &NdRange,
        group: Option<&[usize]>,
        values: &[Value<'_>],
        constants: &[Option<i128>],
    ) -> bool {
        let given = |input| {
            let exactly = match input {
                Input::Constant(index) => constants[usize::from(index)],
                Input::Overlaps => Some(overlaps(&self.writes, values).into()),
                Input::Integer(index, ..)
                | Input::Bytes(index)
                | Input::Side(index, _)
                | Input::Unclamped(index)
                | Input::Misaligned(index) => values
                    .get(usize::from(index))
                    .and_then(|value| of_argument(input, value)),
                _ => return of_range(input, range, group),
            };
            exactly.map_or(EVERYTHING, |value| (value, value))
        };
        let is_as_before = !self.ranges.is_empty()
            && self
                .inputs
                .iter()
                .all(|(index, input)| self.ranges[*index] == given(*input));
        let has_held = is_as_before || holds(self.steps, &mut self.ranges, given);
        if !has_held {
            self.ranges.clear();
        }
        has_held
    }
}

/// `None` for an argument of the wrong kind, which the launch then refuses.
fn of_argument(input: Input, value: &Value<'_>) -> Option<i128> {
    Some(match (input, value.kind) {
        (Input::Integer(_, offset, size, is_signed), Kind::Plain(bytes)) => {
            match (bytes.get(offset as usize..)?.get(..size.into())?, is_signed) {
                (&[a, b, c, d], true) => i32::from_ne_bytes([a, b, c, d]).into(),
                (&[a, b, c, d], false) => u32::from_ne_bytes([a, b, c, d]).into(),
                (&[a, b], true) => i16::from_ne_bytes([a, b]).into(),
                (&[a, b], false) => u16::from_ne_bytes([a, b]).into(),
                (&[a], true) => (a as i8).into(),
                (&[a], false) => a.into(),
                (long, true) => i64::from_ne_bytes(long.try_into().ok()?).into(),
                (long, false) => u64::from_ne_bytes(long.try_into().ok()?).into(),
            }
        }
        (Input::Bytes(_), _) => value.bytes() as i128,
        (Input::Side(_, axis), Kind::Image(image)) => {
            image.storage.image()?.shape.parts().2[usize::from(axis)] as i128
        }
        (Input::Unclamped(_), Kind::Sampler(sampler, _)) => {
            (sampling(sampler).ok()? & (UNCLAMPED | REPEATS)).into()
        }
        (Input::Misaligned(_), _) => {
            let (storage, bytes) = value.memory()?;
            match &storage.backing {
                Backing::Svm(pointer, _) => (pointer.at(bytes.start).addr() % WIDEST) as i128,
                _ => storage.is_misaligned.into(),
            }
        }
        _ => return None,
    })
}

/// Without a `group`, the driver may choose any. On some devices the last group may be smaller.
fn of_range(input: Input, range: &NdRange, group: Option<&[usize]>) -> Range {
    let side = |sides: &[usize], axis: u8, default: usize| {
        sides.get(usize::from(axis)).map_or(default, |side| *side) as i128
    };
    let size = |axis| side(range.global.get(), axis, 1);
    let offset = |axis| range.offset.map_or(0, |offset| side(offset.get(), axis, 0));
    let (smallest, largest) = (
        |axis| group.map_or(1, |group| side(group, axis, 1)),
        |axis| group.map_or(size(axis), |group| side(group, axis, 1)),
    );
    let groups = |axis, part: i128| (size(axis) + part - 1) / part.max(1);
    match input {
        Input::GlobalId(axis) => (offset(axis), offset(axis) + size(axis) - 1),
        Input::GlobalSize(axis) => (size(axis), size(axis)),
        Input::GlobalOffset(axis) => (offset(axis), offset(axis)),
        Input::LocalId(axis) => (0, largest(axis) - 1),
        Input::LocalSize(axis) => ((size(axis) - 1) % smallest(axis) + 1, largest(axis)),
        Input::GroupId(axis) => (0, groups(axis, smallest(axis)) - 1),
        Input::NumGroups(axis) => (groups(axis, largest(axis)), groups(axis, smallest(axis))),
        _ => EVERYTHING,
    }
}

/// Whether an argument that is written shares memory with another.
fn overlaps(writes: &[bool], values: &[Value<'_>]) -> bool {
    let memory = || {
        writes
            .iter()
            .zip(values)
            .filter_map(|(writes, value)| Some((*writes, value.memory()?)))
    };
    memory()
        .enumerate()
        .any(|(index, (writes, (storage, bytes)))| {
            memory().take(index).any(|(other_writes, (other, its))| {
                (writes || other_writes) && ptr::eq(storage, other) && overlap(&bytes, &its)
            })
        })
}

#[cold]
pub(super) fn sampling(sampler: &api::Sampler) -> api::Result<u64> {
    let addressing = match api::get_sampler_info(sampler, info::SAMPLER_ADDRESSING_MODE)? {
        AddressingMode::CLAMP | AddressingMode::CLAMP_TO_EDGE => 0,
        AddressingMode::REPEAT | AddressingMode::MIRRORED_REPEAT => REPEATS,
        _ => UNCLAMPED,
    };
    let is_normalized = api::get_sampler_info(sampler, info::SAMPLER_NORMALIZED_COORDS)?;
    let is_linear =
        api::get_sampler_info(sampler, info::SAMPLER_FILTER_MODE)? != FilterMode::NEAREST;
    Ok(addressing | (u64::from(is_normalized) * NORMALIZED) | (u64::from(is_linear) * LINEAR))
}
