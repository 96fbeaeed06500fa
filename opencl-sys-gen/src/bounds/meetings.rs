//! Finds where a group must meet at more barriers, around a barrier that not every way passes.
//!
//! Where such ways join, PoCL gives each branch a copy of the rest of the kernel, and sends the whole group
//! down the copy that its first work-item takes. So `if (n) { barrier(..); if (i < n) y[i] = 0; }` writes for
//! every `i`, and a check fares no better. A meeting at the end of each way leaves only one branch into the
//! join. Meetings before the fork and after the join keep the optimiser from moving other branches between.

use super::flow::{Fork, State, Walker};
use super::graph::{Barrier, End, Graph, NodeId};
use crate::ir::code::{Code, Obstacle, Span};

impl Walker<'_> {
    /// Notes that the way which leads here may have passed a barrier that no earlier one has.
    pub(super) fn pass_barrier(&mut self) {
        self.passes += 1;
        self.state.passed = self.passes;
    }

    /// The same for a join of ways that have passed different barriers.
    pub(super) fn pass_join(&mut self) {
        self.pass_barrier();
        self.last_join = self.passes;
    }

    /// Notes that the way has got to `end`, and adds a meeting there if ways that passed different barriers have joined since `fork`.
    pub(super) fn meet_after_joins(&mut self, end: End, fork: Fork) {
        self.state.end = Some(end);
        if self.state.passed != fork.passed
            && self.last_join == self.state.passed
            && !self.state.is_unreachable
        {
            self.add_meeting(Some(end), vec![self.state.path]);
            self.last_join = 0;
        }
    }

    /// Notes that the way which leads here is one of those of the condition or the loop at `fork`.
    pub(super) fn note_way(&mut self, fork: &Span, end: End) {
        if !self.state.is_unreachable {
            self.ways.push((fork.clone(), end, self.state.path));
        }
    }

    /// A meeting before a jump is known only once the jump has landed. It is a barrier too, so the
    /// conditions around it get their meetings last.
    pub(super) fn meet_around_jumps(&mut self) {
        for (fork, end, path) in std::mem::take(&mut self.ways) {
            if self.graph.meetings.offsets.range(fork).next().is_some() {
                self.add_meeting(Some(end), vec![path]);
            }
        }
    }

    /// Adds a meeting to each of the `ways`. `body` is the end of a body that their jumps lead to.
    pub(super) fn add_meetings(&mut self, ways: &[State], body: Option<&State>) {
        let is_at_body = |way: &&State| {
            body.is_some_and(|body| body.passed == way.passed)
                && !matches!(way.end, Some(End::Expression(..)))
        };
        let (at_body, others): (Vec<_>, Vec<_>) = ways.iter().partition(is_at_body);
        for way in &others {
            self.add_meeting(way.end, vec![way.path]);
        }
        if let (Some(end @ End::Statement(body)), [_, ..]) =
            (body.and_then(|body| body.end), &at_body[..])
        {
            // The whole group gets there, unless only a part of it takes another way.
            self.add_meeting(Some(end), others.iter().map(|way| way.path).collect());
            for way in at_body {
                if let Some(End::Jump(jump)) = way.end {
                    self.graph.meetings.detours.insert(jump, body);
                }
            }
        }
    }

    /// A way with no `end` comes straight from a condition on which the group agrees.
    fn add_meeting(&mut self, end: Option<End>, inputs: Vec<NodeId>) {
        if let Some(
            end @ (End::Statement(offset) | End::Jump(offset) | End::Expression(_, offset)),
        ) = end
        {
            self.graph.meetings.ends.insert(end);
            self.graph.meetings.offsets.insert(offset);
            self.graph.barriers.push(Barrier {
                name: None,
                offset,
                inputs,
            });
        }
    }
}

/// PoCL's compiler can crash on a meeting in a `switch`.
pub(super) fn refuse_switches(code: &Code, graph: &Graph) -> Result<(), Obstacle> {
    let meeting_in = |switch: &Span| graph.meetings.offsets.range(switch.clone()).next();
    match graph.switches.iter().find_map(meeting_in) {
        Some(at) => Err(code.obstacle(*at, "a `switch` has a barrier in it, or a jump past one")),
        None => Ok(()),
    }
}
