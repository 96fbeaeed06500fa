//! Finds the accesses whose indices have a range, and the formulas that a launch proves them with.
//!
//! A launch whose formulas all hold runs without the checks of those accesses. Any other launch has every
//! check, so a loose formula costs time, and only a formula that is too tight would be a fault.

mod conditions;
mod formulas;
mod loops;
mod ranges;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use opencl_rt_core::proof::Operation::*;
use opencl_rt_core::proof::{Input, Range, Step};

use self::formulas::{Formulas, StepId};
use self::ranges::Ranges;
use super::graph::{ALWAYS, Check, Graph, NodeId, Op, Test};
use super::pointers::Targets;
use crate::ir::code::{Code, Obstacle, PREFIX, Space};

/// The alignment of a buffer's start, which is that of the largest built-in type.
const BUFFER_ALIGN: u64 = 128;
/// The distances that an access may have from either end of its memory.
const POSITIVE: Range = (0, u64::MAX as i128);

const FROM_DATA: &str = "the index depends on data or on a float, and is not limited on both sides";
const NO_RANGE: &str = "the index has no range that fits, or may overflow";

#[derive(Default)]
pub(crate) struct Proof {
    /// The expressions whose checks, or whose guards against overflow, the steps make needless.
    pub sites: HashSet<usize>,
    pub exact: HashSet<usize>,
    /// Those of the `sites` that fit in every launch, which the device's compiler can often see too.
    pub constant: HashSet<usize>,
    /// Those of the `sites` that index an array of rows, and never pass from one row into the next.
    pub within_rows: HashSet<usize>,
    pub steps: Vec<Step>,
    /// Each access that keeps its check, with the reason.
    pub remaining: Vec<Obstacle>,
}

struct Prover<'a> {
    code: &'a Code,
    targets: &'a [Targets],
    ranges: Ranges<'a>,
    /// For each node, whether it is made from something that has no range.
    is_data: Vec<bool>,
}

/// `group` is the kernel's `reqd_work_group_size`.
pub(super) fn prove(
    code: &Code,
    graph: &Graph,
    targets: &[Targets],
    group: Option<[u64; 3]>,
) -> Proof {
    let mut formulas = Formulas::default();
    (formulas.constants, formulas.group) = (
        code.constants.iter().map(|(_, default)| *default).collect(),
        group,
    );
    let constants = code
        .constants
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    let ranges = Ranges {
        graph,
        formulas,
        constants,
        supposed: Vec::new(),
        known: HashMap::new(),
        depth: 0,
    };
    let is_data = graph.fed_by(
        graph
            .sites
            .values()
            .copied()
            .chain((0..graph.nodes.len()).filter(|id| graph.nodes[*id].is_float())),
    );
    let mut prover = Prover {
        code,
        targets,
        ranges,
        is_data,
    };

    // A helper's access is proved only if it is on every way through the calls.
    let mut sites = BTreeMap::<_, Vec<&Check>>::new();
    graph.checks.iter().for_each(|check| {
        sites
            .entry((check.offset, check.site))
            .or_default()
            .push(check)
    });
    let (mut proof, mut required, mut indices) = (Proof::default(), Vec::new(), Vec::new());
    for ((offset, site), checks) in sites {
        match checks
            .iter()
            .map(|check| prover.requirements(check))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(steps) => {
                proof.sites.insert(site);
                proof.constant.extend(
                    steps
                        .concat()
                        .iter()
                        .all(|step| prover.ranges.formulas.is_fixed(*step))
                        .then_some(site),
                );
                required.extend(steps.concat());
                let rows = checks.iter().map(|check| prover.within_rows(check));
                if let Some(steps) = Option::<Vec<_>>::from_iter(rows) {
                    proof.within_rows.insert(site);
                    required.extend(steps.concat());
                }
                indices.extend(checks.iter().filter_map(|check| check.test.subject()));
            }
            Err(reason) => {
                let reason = format!("{}{reason}", prover.names(&checks));
                proof.remaining.push(code.obstacle(offset, reason));
            }
        }
    }

    // A compiler vectorises a loop more readily if it knows that its indices do not wrap.
    let (is_index, mut operations) = (graph.feeding(indices), BTreeMap::<_, Vec<_>>::new());
    for (id, node, path) in &graph.signed {
        operations.entry(*id).or_default().push((*node, *path));
    }
    for (id, uses) in operations
        .into_iter()
        .filter(|(_, uses)| uses.iter().any(|(node, _)| is_index[*node]))
    {
        if let Some(steps) = Option::<Vec<_>>::from_iter(
            uses.into_iter()
                .map(|(node, path)| prover.no_overflow(node, path)),
        ) {
            proof.exact.insert(id);
            required.extend(steps);
        }
    }
    // Through a second argument, one work-item's bad value could keep another in its loop.
    let has_loop_on_data = graph.loops.iter().any(|each| prover.is_data[each.goes_on]);
    if has_loop_on_data || code.text.contains(&format!("{PREFIX}restrict")) {
        required.push(prover.is_zero(Input::Overlaps));
    }
    proof.steps = prover.ranges.formulas.finish(&required);
    proof
}

impl Prover<'_> {
    /// What an access may lead into, as the start of a line of the report.
    fn names(&self, checks: &[&Check]) -> String {
        let pointers = checks.iter().filter_map(|check| check.test.subject());
        let origins = pointers.flat_map(|pointer| &self.targets[pointer].origins);
        let variables = origins.map(|index| self.ranges.graph.origins[*index].variable);
        let names = BTreeSet::from_iter(variables.map(|id| &self.code.variables[id].name));
        names.iter().map(|name| format!("`{name}`: ")).collect()
    }

    /// The steps that a launch must pass in place of a check, or why there are none.
    fn requirements(&mut self, check: &Check) -> Result<Vec<StepId>, &'static str> {
        let (mut required, reach) = (Vec::new(), self.ranges.reach(check.path));
        let (subject, room, size) = match check.test {
            _ if self.ranges.formulas.is_empty(reach) => return Ok(required),
            Test::Index {
                index,
                lane,
                length,
            } => (
                (index, lane),
                self.ranges.of((length, 0), ALWAYS),
                self.ranges.formulas.fixed((1, 1)),
            ),
            Test::Memory {
                pointer,
                size,
                align,
                writes,
            } => {
                let room = self.room(pointer, align, writes, &mut required)?;
                ((pointer, 0), room, self.ranges.of((size, 0), ALWAYS))
            }
            Test::Clamps(sampler) => {
                let argument = self
                    .ranges
                    .part_of_argument(sampler)
                    .ok_or("the sampler is not known")?;
                return Ok(vec![self.is_zero(Input::Unclamped(argument.0))]);
            }
            Test::Passes => return Ok(required),
            Test::Always(reason) => return Err(reason),
        };
        let range = self.ranges.of(subject, check.path);
        let (formulas, is_data) = (&mut self.ranges.formulas, self.is_data[subject.0]);
        let end = formulas.apply(Add, range, size);
        let left = formulas.apply(Sub, room, end);
        let step = self.stays_inside([range, left], reach, !is_data);
        required.push(step.ok_or(if is_data { FROM_DATA } else { NO_RANGE })?);
        Ok(required)
    }

    /// The step that requires an access's distances from the start and to the end to be 0 or more, if a
    /// made-up launch meets that. `if_untried` decides where none of those makes the access.
    fn stays_inside(
        &mut self,
        [from_start, to_end]: [StepId; 2],
        reach: StepId,
        if_untried: bool,
    ) -> Option<StepId> {
        let formulas = &mut self.ranges.formulas;
        let margins = formulas.apply(Either, from_start, to_end);
        if !formulas.may_fit(margins, POSITIVE).unwrap_or(if_untried) {
            return None;
        }
        let margins = formulas.apply(Add, margins, reach);
        Some(formulas.with(Require, margins, POSITIVE))
    }

    /// The size in bytes of what `pointer` leads into.
    fn room(
        &mut self,
        pointer: NodeId,
        align: u64,
        writes: bool,
        required: &mut Vec<StepId>,
    ) -> Result<StepId, &'static str> {
        let (
            graph,
            Targets {
                origins,
                is_punned,
                align: kept,
            },
        ) = (self.ranges.graph, &self.targets[pointer]);
        let (Some(origin), 1) = (
            origins.first().map(|index| &graph.origins[*index]),
            origins.len(),
        ) else {
            return Err("the pointer may lead into several variables or arguments");
        };
        let variable = &self.code.variables[origin.variable];
        // The checked source aligns each variable that it declares.
        let is_wider = *is_punned && variable.is_param && align > variable.align;
        let argument = origin.argument.map(|index| index as u16);
        if writes && variable.is_const {
            return Err("the write is to what is `const`");
        } else if *is_punned && (align > *kept || align > BUFFER_ALIGN)
            || is_wider && matches!(origin.space, Space::Local | Space::Private)
        {
            return Err("the access may be misaligned");
        } else if let (true, Some(argument)) = (is_wider, argument) {
            required.push(self.is_zero(Input::Misaligned(argument)));
        }
        Ok(match argument {
            Some(argument) => self.ranges.formulas.given(Input::Bytes(argument)),
            None => self.ranges.of((origin.size, 0), ALWAYS),
        })
    }

    /// The steps which show that `x` in `rows[y][x]` stays within its row, and likewise with more indices.
    fn within_rows(&mut self, check: &Check) -> Option<Vec<StepId>> {
        let Test::Memory { pointer, .. } = check.test else {
            return None;
        };
        let nodes = &self.ranges.graph.nodes;
        let (mut inner, mut required) = (&nodes[pointer], Vec::new());
        while inner.op == Op::Offset("+") {
            let mut start = &nodes[inner.inputs[0]];
            if start.op == Op::Elements {
                start = &nodes[start.inputs[0]];
            }
            match start.op {
                Op::Start(_) => return (!required.is_empty()).then_some(required),
                Op::Offset("+") => {}
                _ => return None,
            }
            let offset = self.ranges.distance(inner, check.path);
            let row = self.ranges.of((start.inputs[2], 0), ALWAYS);
            let (reach, formulas) = (self.ranges.reach(check.path), &mut self.ranges.formulas);
            let last = formulas.with(Sub, row, (1, 1));
            let left = formulas.apply(Sub, last, offset);
            required.push(self.stays_inside([offset, left], reach, false)?);
            inner = start;
        }
        None
    }

    fn no_overflow(&mut self, node: NodeId, path: NodeId) -> Option<StepId> {
        let (exact, limits) = (
            self.ranges.exact((node, 0), path)?,
            self.ranges.graph.nodes[node].limits()?,
        );
        let formulas = &mut self.ranges.formulas;
        formulas
            .may_fit(exact, limits)?
            .then(|| formulas.with(Require, exact, limits))
    }

    fn is_zero(&mut self, input: Input) -> StepId {
        let given = self.ranges.formulas.given(input);
        self.ranges.formulas.with(Require, given, (0, 0))
    }
}
