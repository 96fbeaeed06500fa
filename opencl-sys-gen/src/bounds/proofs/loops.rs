//! The range of a variable that a loop changes.

use opencl_rt_core::proof::EVERYTHING;
use opencl_rt_core::proof::Operation::*;

use super::formulas::StepId;
use super::ranges::{Ranges, Scalar};
use crate::bounds::graph::{Node, NodeId, Op};

/// How many variables of loops may wait for each other's ranges. Each doubles the work.
const MAX_SUPPOSED: usize = 4;

impl Ranges<'_> {
    /// The values of an `Op::Carried` at the top of its loop, where the turn goes on along `path`.
    pub fn carried(&mut self, scalar: Scalar, path: NodeId) -> StepId {
        if let Some((_, range)) = self
            .supposed
            .iter()
            .find(|(supposed, _)| *supposed == scalar)
        {
            return *range;
        }
        // Without what is supposed of inner loops, an outer loop's range is worked out only once.
        let inner = self.supposed.split_off(
            self.supposed
                .partition_point(|(supposed, _)| *supposed < scalar),
        );
        let mut range = None;
        if self.supposed.len() < MAX_SUPPOSED {
            range = self
                .by_induction(scalar)
                .or_else(|| self.by_counting(scalar, path));
        }
        self.supposed.extend(inner);
        range.unwrap_or_else(|| self.formulas.fixed(EVERYTHING))
    }

    /// The first values of a variable, and the node and the path of its next one.
    fn parts(&mut self, (id, lane): Scalar) -> Option<(StepId, NodeId, NodeId)> {
        let Node {
            op: Op::Carried([start, back]),
            inputs,
            ..
        } = &self.graph.nodes[id]
        else {
            return None;
        };
        Some((self.of((inputs[0], lane), *start), *inputs.get(1)?, *back))
    }

    /// If a variable that has never fallen below its first value cannot do so in the next turn, it never
    /// does, and the loop's condition limits it on the other side. The same holds for one that never rises.
    fn by_induction(&mut self, scalar: Scalar) -> Option<StepId> {
        let ((first, next, back), limits) =
            (self.parts(scalar)?, self.graph.nodes[scalar.0].limits()?);
        [AtLeast, AtMost].into_iter().find_map(|side| {
            let all = self.formulas.fixed(limits);
            let supposed = self.formulas.apply(side, all, first);
            self.supposed.push((scalar, supposed));
            let later = self.of((next, scalar.1), back);
            self.supposed.pop();
            let (is_kept, either) = (
                self.formulas.apply(Within, later, supposed),
                self.formulas.apply(Either, first, later),
            );
            let range = self.formulas.apply(Add, either, is_kept);
            (self.formulas.is_always(is_kept, (0, 0)) && !self.formulas.is_always(range, limits))
                .then_some(range)
        })
    }

    /// A variable that moves by a step in each turn gets as far as a counter of the same loop lets it.
    fn by_counting(&mut self, scalar: Scalar, path: NodeId) -> Option<StepId> {
        let (nodes, (first, ..)) = (&self.graph.nodes, self.parts(scalar)?);
        let step = self.step(scalar)?;
        // The variables of one loop are neighbours.
        let is_of_loop = |id: &NodeId| nodes[*id].op == nodes[scalar.0].op;
        let others = (0..scalar.0)
            .rev()
            .take_while(is_of_loop)
            .chain((scalar.0 + 1..nodes.len()).take_while(is_of_loop));
        let turns = Vec::from_iter(others)
            .into_iter()
            .find_map(|counter| self.turns((counter, 0), path))?;
        let distance = self.formulas.apply(Mul, turns, step);
        let later = self.formulas.apply(Add, first, distance);
        Some(self.formulas.apply(Either, first, later))
    }

    /// What each turn adds to a variable, if that is all that happens to it.
    fn step(&mut self, scalar: Scalar) -> Option<StepId> {
        let (_, next, back) = self.parts(scalar)?;
        let (node, unknown) = (&self.graph.nodes[next], self.formulas.fixed(EVERYTHING));
        let (Op::Binary(sign @ ("+" | "-")) | Op::Offset(sign), true) =
            (&node.op, node.inputs.first() == Some(&scalar.0))
        else {
            return None;
        };
        self.supposed.push((scalar, unknown));
        let size = match node.op {
            Op::Offset(_) => self.distance(node, back),
            _ => self.of((node.inputs[1], scalar.1), back),
        };
        self.supposed.pop();
        Some(if *sign == "-" {
            self.formulas.with(Mul, size, (-1, -1))
        } else {
            size
        })
    }

    /// How many turns may have ended, going by a counter that rises and does not wrap.
    fn turns(&mut self, counter: Scalar, path: NodeId) -> Option<StepId> {
        let ((first, _, back), limits) =
            (self.parts(counter)?, self.graph.nodes[counter.0].limits()?);
        let (range, step) = (self.by_induction(counter)?, self.step(counter)?);
        let (now, last) = (
            self.narrowed(counter, range, path),
            self.narrowed(counter, range, back),
        );
        let distance = self.formulas.apply(Sub, now, first);
        let turns = self.formulas.apply(Div, distance, step);
        let turns = self.formulas.with(Max, turns, (0, 0));
        let (turns, next) = (
            self.formulas.with(Either, turns, (0, 0)),
            self.formulas.apply(Add, last, step),
        );
        Some(self.provided(turns, next, limits))
    }
}
