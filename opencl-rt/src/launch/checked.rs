//! What a launch of a checked kernel has more: a proof, and parameters after the kernel's own.
//!
//! Those are vectors of numbers, and then the queue's record if the kernel has a check on the device.
//! The numbers are the range, if the kernel asks for it, and two for each pointer or sampler: its size
//! and offset in bytes, or how it treats coordinates. Each parameter costs a GPU's driver time in every
//! launch, so there are as few as possible.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::proof::{LINEAR, NORMALIZED, Prover, UNCLAMPED, sampling};
use super::{CALL, Kind, Launcher, NdRange, Value};
use crate::driver::FastPath;
use crate::error::Result;
use crate::sys::api::{self, AddressingMode, FilterMode};
use crate::timeline::{Proof, Timeline};

/// The lanes of the largest vector.
const LANES: usize = 16;
/// PoCL takes a range for short if no side is above this, and then takes its offsets for below it.
const SHORT_RANGE: usize = 65535;

/// What the kernels of one program need if they lack the checks that a proof makes needless.
pub(crate) struct Versions {
    /// The value of each constant that was chosen at load, if it is an integer.
    pub(crate) constants: Vec<Option<i128>>,
    /// Gives the program with every check, which the first call builds.
    pub(crate) with_all_checks: Box<dyn Fn() -> Result<api::Program> + Send + Sync + RefUnwindSafe>,
}

pub(super) struct Checks {
    pub(super) proof: &'static Proof,
    /// `None` if this kernel has every check.
    pub(super) versions: Option<Arc<Versions>>,
    prover: Prover,
    /// As in the driver's policy, if this kernel can notice.
    hides_large_ids: bool,
    hides_large_offsets: bool,
    /// The kernel with every check, once a proof has failed.
    fallback: Option<Launcher>,
    /// The position of the first vector, and that of the record if there is one.
    first: u32,
    record_at: Option<u32>,
    /// What the driver holds, if `is_bound`. Keeping the record keeps its address from being used again.
    numbers: Vec<u64>,
    record: Option<api::Mem>,
    pub(super) is_bound: bool,
}

impl Launcher {
    /// Makes this the launcher of a checked kernel. Its slots are those of the kernel's own parameters.
    pub(crate) fn add_checks(&mut self, proof: &'static Proof, versions: Option<Arc<Versions>>) {
        let allows_offsets = self.driver.uses(FastPath::Offsets) && self.driver.devices.len() == 1;
        for (index, _) in proof
            .spans
            .iter()
            .filter(|(_, takes_offset)| *takes_offset && allows_offsets)
        {
            let slot = &mut self.slots[*index];
            let element = slot
                .parameter
                .as_ref()
                .and_then(|parameter| parameter.element());
            slot.offset_align = element.map(|element| 1 << element.size.trailing_zeros().min(7));
        }
        let count = 8 * usize::from(proof.reads_range) + 2 * proof.spans.len();
        let (whole, first) = (
            count.saturating_sub(1) / LANES * LANES,
            self.slots.len() as u32,
        );
        (self.ignores_groups, self.may_report) = (
            proof.ignores_groups,
            versions.is_none() || !proof.is_complete,
        );
        self.checks = Some(Box::new(Checks {
            proof,
            versions,
            prover: Prover::new(
                proof.steps,
                self.slots.iter().map(|slot| slot.writes).collect(),
            ),
            hides_large_ids: self.driver.policy.hides_large_ids,
            // The compiler learns of an id from its offset only together with the work-group's id.
            hides_large_offsets: self.driver.policy.hides_large_offsets && !proof.ignores_groups,
            fallback: None,
            first,
            record_at: self
                .may_report
                .then_some(first + (whole / LANES) as u32 + 1),
            numbers: vec![0; whole + (count - whole).next_power_of_two().max(2)],
            record: None,
            is_bound: false,
        }));
    }

    /// A kernel of the same function with every check, if some launches of this one need that.
    pub(crate) fn with_all_checks(&self, call: &'static str) -> Result<Option<Self>> {
        let Some(Checks {
            proof,
            versions: Some(versions),
            ..
        }) = self
            .checks
            .as_deref()
            .filter(|checks| !checks.proof.steps.is_empty() || checks.may_hide_ids())
        else {
            return Ok(None);
        };
        let mut other = self.in_program(call, &(versions.with_all_checks)()?)?;
        other.add_checks(proof, None);
        Ok(Some(other))
    }

    /// The launcher with every check, if the proof does not hold for this launch.
    pub(super) fn fallback(
        &mut self,
        range: &NdRange,
        values: &[Value<'_>],
    ) -> Result<Option<&mut Self>> {
        let Some(checks) = &mut self.checks else {
            return Ok(None);
        };
        // The source requires the same work-group on every device.
        let required = self.needs.iter().find_map(|needs| needs.required_size);
        // A range that is wrong or empty never runs.
        if !matches!(range.checked(&required), Ok((range, 1..)) if !checks.is_proved(&range, &required, values))
        {
            return Ok(None);
        }
        let fallback = match checks.fallback.take() {
            None => self.with_all_checks(CALL)?,
            kept => kept,
        };
        Ok(self
            .checks
            .as_mut()
            .zip(fallback)
            .map(|(checks, fallback)| checks.fallback.insert(fallback)))
    }
}

impl Checks {
    /// Whether this version of the kernel may run on `range`, which has been checked and rounded.
    #[inline]
    pub(super) fn is_proved(
        &mut self,
        range: &NdRange,
        required: &Option<[usize; 3]>,
        values: &[Value<'_>],
    ) -> bool {
        let is_hidden = self.may_hide_ids() && self.hides_ids_of(range);
        (self.versions.as_ref()).is_none_or(|versions| {
            !is_hidden
                && self.prover.holds(
                    range,
                    range.work_group(required),
                    values,
                    &versions.constants,
                )
        })
    }

    #[inline]
    fn may_hide_ids(&self) -> bool {
        self.hides_large_ids || self.hides_large_offsets
    }

    /// Whether `range` has ids that the driver's compiler gets wrong, unless they are hidden from it.
    fn hides_ids_of(&self, range: &NdRange) -> bool {
        let sides = range.global.get();
        let is_short = sides.iter().all(|side| *side <= SHORT_RANGE);
        sides.iter().enumerate().any(|(axis, side)| {
            let offset = range.offset.map_or(0, |offset| offset.get()[axis]);
            self.hides_large_ids && offset + side > 1 << 31
                || self.hides_large_offsets && is_short && offset >= SHORT_RANGE
        })
    }

    /// Sets the parameters that differ from what the driver holds.
    ///
    /// # Safety
    ///
    /// `kernel` is the launcher's, is borrowed exclusively, and has accepted the `values`.
    #[inline]
    pub(super) unsafe fn bind(
        &mut self,
        kernel: &api::Kernel,
        timeline: &Timeline,
        range: &NdRange,
        values: &[Value<'_>],
    ) -> api::Result<()> {
        let (mut numbers, was_bound) =
            (self.numbers.iter_mut(), std::mem::take(&mut self.is_bound));
        let mut is_same = was_bound;
        let mut put = |new: u64| {
            numbers
                .next()
                .into_iter()
                .for_each(|old| is_same &= std::mem::replace(old, new) == new)
        };
        if self.proof.reads_range {
            for (sides, default) in [(Some(range.global), 1), (range.offset, 0)] {
                let sides = sides.as_ref().map_or(&[][..], |sides| sides.get());
                (0..4).for_each(|axis| put(sides.get(axis).map_or(default, |side| *side as u64)));
            }
        }
        for (index, _) in self.proof.spans {
            let value = &values[*index];
            let (size, offset) = match value.kind {
                // SAFETY: the caller's promise is the same.
                Kind::Sampler(sampler, _) => (
                    unsafe { bind_sampler(kernel, *index, timeline, sampler)? },
                    0,
                ),
                Kind::Slice(slice) => (value.bytes() as u64, slice.region().bytes().start),
                _ => (value.bytes() as u64, 0),
            };
            put(size);
            put(offset as u64);
        }
        for (position, vector) in (self.first..)
            .zip(self.numbers.chunks(LANES))
            .filter(|_| !is_same)
        {
            // SAFETY: the parameter is a vector of as many `ulong`s.
            unsafe { api::set_kernel_arg(kernel, position, vector)? };
        }
        if let Some(position) = self.record_at {
            let record = timeline.record()?;
            if !was_bound || self.record.as_ref() != Some(record) {
                // SAFETY: the parameter is a pointer, and the buffer is kept.
                unsafe {
                    api::set_kernel_arg_mem(
                        kernel,
                        position,
                        Some(self.record.insert(record.clone())),
                    )?
                };
            }
        }
        self.is_bound = true;
        Ok(())
    }
}

/// Returns how a sampler treats coordinates. A linear filter also reads the neighbours of a pixel at the
/// edge, so one that clamps takes the place of one that does not.
///
/// # Safety
///
/// `kernel` is borrowed exclusively, and has taken the sampler at `index`.
#[cold]
unsafe fn bind_sampler(
    kernel: &api::Kernel,
    index: usize,
    timeline: &Timeline,
    sampler: &api::Sampler,
) -> api::Result<u64> {
    let bits = sampling(sampler)?;
    if bits & UNCLAMPED != 0 && bits & LINEAR != 0 {
        let modes = (
            bits & NORMALIZED != 0,
            AddressingMode::CLAMP_TO_EDGE,
            FilterMode::LINEAR,
        );
        // SAFETY: the context keeps this sampler.
        unsafe {
            api::set_kernel_arg_sampler(kernel, index as u32, &timeline.driver.sampler(modes)?)?
        };
    }
    Ok(bits)
}
