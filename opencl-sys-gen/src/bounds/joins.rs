//! Where the ways through the code part and join: conditions and jumps.

use std::mem;

use super::flow::{Jump, RESULT, State, Walked, Walker, Way};
use super::graph::{NodeId, Op};
use super::meetings::{Parting, Point};
use crate::ir::code::{Expression, Span, Statement, StatementKind};

/// A point at which ways part.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    pub path: NodeId,
    /// How many jumps had not reached their targets.
    jumps: usize,
}

impl Walker<'_> {
    pub(super) fn fork(&self) -> Fork {
        Fork {
            path: self.state.path,
            jumps: self.jumps.len(),
        }
    }

    /// Walks `arm` once for a true `condition` and once for a false one, and joins the two at `join`.
    /// `arms` is the text of both. An arm says where it ends, unless it is empty. Returns the condition.
    pub(super) fn branch(
        &mut self,
        condition: &Expression,
        (arms, join): (Span, Point),
        mut arm: impl FnMut(&mut Self, bool) -> Walked<Option<Point>>,
    ) -> Walked<NodeId> {
        let truth = self.truth(condition)?;
        let (before, fork, mut ways) = (self.state.clone(), self.fork(), Vec::new());
        let mut points = Vec::new();
        for holds in [true, false] {
            self.state = before.clone();
            self.state.path = self.graph.extend_path(before.path, truth, holds);
            points.push((Point::on(condition), self.state.path));
            points.extend(arm(self, holds)?.map(|end| (end, self.state.path)));
            ways.push(mem::take(&mut self.state));
        }
        self.merge(ways, fork);
        points.push((join, self.state.path));
        self.meetings.partings.push(Parting { text: arms, points });
        Ok(truth)
    }

    /// Starts a way that takes `state` to the target of a `jump`.
    pub(super) fn start_jump(&mut self, jump: Jump, state: State, end: Option<Point>) {
        self.jumps.push((jump, Way { state, end }));
    }

    /// Ends the way that leads here with a `jump`.
    pub(super) fn jump(&mut self, jump: Jump, end: Option<Point>) {
        self.start_jump(jump, self.state.clone(), end);
        self.state.is_unreachable = true;
    }

    /// Joins the way that leads here with the jumps of one kind since `fork`. Returns where each of those
    /// leaves the text, with its path.
    pub(super) fn land(&mut self, jump: Jump, fork: Fork) -> Vec<(Point, NodeId)> {
        let (mut ways, mut ends) = (Vec::new(), Vec::new());
        for (_, way) in (self.jumps).extract_if(fork.jumps.., |(kind, _)| *kind == jump) {
            ends.extend(way.end.map(|end| (end, way.state.path)));
            ways.push(way.state);
        }
        ways.push(mem::take(&mut self.state));
        self.merge(ways, fork);
        ends
    }

    /// The same for the jumps to the end of a loop's or a function's `body`. Returns the text that they skip.
    pub(super) fn land_after(&mut self, body: &Statement, jump: Jump, fork: Fork) -> Span {
        // With no brace to close it, the body's last meeting lies at its very end.
        let end = body.span.end + usize::from(!matches!(body.kind, StatementKind::Block(_)));
        let mut first = end;
        for (point, path) in self.land(jump, fork) {
            first = first.min(point.offset() + 1);
            self.meetings.partings.push(Parting {
                text: point.offset() + 1..end,
                points: vec![(point, path)],
            });
        }
        first..end
    }

    /// Joins ways that parted at `fork`.
    pub(super) fn merge(&mut self, mut ways: Vec<State>, fork: Fork) {
        if ways.iter().any(|way| !way.is_unreachable) {
            ways.retain(|way| !way.is_unreachable);
        }
        let conditions = ways
            .iter()
            .flat_map(|way| self.graph.conditions(way.path, fork.path))
            .collect();
        let choice = self.graph.join(conditions);
        let mut merged = ways[0].clone();
        merged.values.retain(|id, value| {
            let Some(mut inputs) =
                Option::<Vec<_>>::from_iter(ways.iter().map(|way| way.values.get(id).copied()))
            else {
                return false;
            };
            // A result may come from inside a loop, where one node stands for many values.
            if *id == RESULT && ways.len() > 1 || inputs.iter().any(|input| input != value) {
                let paths = ways.iter().map(|way| way.path).collect();
                inputs.push(choice);
                *value = self
                    .graph
                    .add(Op::Merge(paths), self.graph.nodes[*value].ty, inputs);
            }
            true
        });
        if self.jumps.len() == fork.jumps {
            merged.path = fork.path;
        } else if ways.len() > 1 {
            // Some work-items have jumped further, so what follows still depends on the conditions.
            merged.path = self.graph.extend_path(fork.path, choice, true);
        }
        self.state = merged;
    }
}
