//! Builds the steps that a launch works out, and tries each on a few made-up launches.
//!
//! The trials decide only which accesses are worth a formula. Whether one holds is up to the real launch.

use std::collections::HashMap;

use opencl_rt_core::proof::{Input, Operation, Range, Step};

use crate::ir::kernels::Number;

/// The index of a step.
pub(super) type StepId = u32;

const TRIALS: usize = 4;

#[derive(Default)]
pub(super) struct Formulas {
    steps: Vec<Step>,
    trials: Vec<[Range; TRIALS]>,
    known: HashMap<Step, StepId>,
    /// The default of each constant that is chosen at load.
    pub constants: Vec<i128>,
    /// The kernel's `reqd_work_group_size`.
    pub group: Option<[u64; 3]>,
}

/// The values of a scalar or of one lane.
pub(super) fn range_of(number: Number) -> Range {
    let bits = number.scalar_size * 8 - u64::from(number.is_signed());
    (
        if number.is_signed() { -(1 << bits) } else { 0 },
        (1 << bits) - 1,
    )
}

impl Formulas {
    fn add(&mut self, step: Step, trials: [Range; TRIALS]) -> StepId {
        *self.known.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.trials.push(trials);
            self.steps.len() as StepId - 1
        })
    }

    pub fn fixed(&mut self, (low, high): Range) -> StepId {
        self.add(Step::Fixed(low, high), [(low, high); TRIALS])
    }

    pub fn given(&mut self, input: Input) -> StepId {
        self.add(
            Step::Given(input),
            std::array::from_fn(|trial| self.made_up(input, trial)),
        )
    }

    pub fn apply(&mut self, operation: Operation, a: StepId, b: StepId) -> StepId {
        let [first, second] = [a, b].map(|step| self.trials[step as usize]);
        let trials = std::array::from_fn(|trial| operation.apply(first[trial], second[trial]));
        match (operation, self.steps[a as usize], self.steps[b as usize]) {
            (Operation::Require, Step::Fixed(..), _) if trials[0] != (0, 0) => {}
            (_, Step::Fixed(..), Step::Fixed(..)) => return self.fixed(trials[0]),
            (Operation::Add, Step::Fixed(0, 0), _) => return b,
            (Operation::Add, _, Step::Fixed(0, 0)) => return a,
            _ => {}
        }
        self.add(Step::Apply(operation, a, b), trials)
    }

    /// As `apply`, with a second operand that is the same for every launch.
    pub fn with(&mut self, operation: Operation, a: StepId, b: Range) -> StepId {
        let b = self.fixed(b);
        self.apply(operation, a, b)
    }

    /// Whether a step has this range in every trial.
    pub fn is_always(&self, step: StepId, range: Range) -> bool {
        self.trials[step as usize] == [range; TRIALS]
    }

    pub fn is_fixed(&self, step: StepId) -> bool {
        matches!(self.steps[step as usize], Step::Fixed(..))
    }

    /// Whether a step has no values in any launch.
    pub fn is_empty(&self, step: StepId) -> bool {
        matches!(self.steps[step as usize], Step::Fixed(low, high) if low > high)
    }

    /// Whether a trial has some `values`, all within `limits`. `None` if no trial has any.
    pub fn may_fit(&self, values: StepId, limits: Range) -> Option<bool> {
        let trials = self.trials[values as usize]
            .into_iter()
            .filter(|(low, high)| low <= high);
        trials
            .map(|(low, high)| limits.0 <= low && high <= limits.1)
            .max()
    }

    /// A launch of moderate size, with memory to spare. Its integers are equal, rising or falling.
    fn made_up(&self, input: Input, trial: usize) -> Range {
        let group = |axis: u8| {
            self.group.map_or([16, 8, 4, 16][trial], |group| {
                group[usize::from(axis)].into()
            })
        };
        let exactly = |value: i128| (value, value);
        match input {
            Input::Integer(argument, offset, ..) => {
                let position = (i128::from(argument) + i128::from(offset / 4)) % 24;
                exactly(
                    [
                        64,
                        4 + 5 * position,
                        127 - 5 * position,
                        (100 >> (position / 2)).max(1),
                    ][trial],
                )
            }
            Input::Bytes(_) | Input::Side(..) => exactly(1 << 29),
            Input::Unclamped(_)
            | Input::Misaligned(_)
            | Input::Overlaps
            | Input::GlobalOffset(_) => exactly(0),
            Input::Constant(index) => exactly(self.constants[usize::from(index)]),
            Input::GlobalId(axis) => (0, 4 * group(axis) - 1),
            Input::GlobalSize(axis) => exactly(4 * group(axis)),
            Input::LocalId(axis) => (0, group(axis) - 1),
            Input::LocalSize(axis) => exactly(group(axis)),
            Input::GroupId(_) => (0, 3),
            Input::NumGroups(_) => exactly(4),
        }
    }

    /// The steps that the `required` ones need, numbered anew.
    pub fn finish(self, required: &[StepId]) -> Vec<Step> {
        let mut is_needed = vec![false; self.steps.len()];
        for step in required.iter().map(|step| *step as usize) {
            is_needed[step] = matches!(self.steps[step], Step::Apply(..));
        }
        for (index, step) in self.steps.iter().enumerate().rev() {
            if let (true, Step::Apply(_, a, b)) = (is_needed[index], *step) {
                (is_needed[a as usize], is_needed[b as usize]) = (true, true);
            }
        }
        let (mut kept, mut numbers) = (Vec::new(), Vec::new());
        for (step, is_needed) in self.steps.into_iter().zip(is_needed) {
            numbers.push(kept.len() as StepId);
            kept.extend(is_needed.then(|| match step {
                Step::Apply(operation, a, b) => {
                    Step::Apply(operation, numbers[a as usize], numbers[b as usize])
                }
                other => other,
            }));
        }
        kept
    }
}
