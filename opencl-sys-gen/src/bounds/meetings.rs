//! Finds where a group must meet at more barriers, around a barrier that not every way passes.
//!
//! PoCL makes a loop over the work-items from the code between two barriers. Where that code has a choice
//! of barriers to end at, the first work-item runs it alone and the others follow its branches, checks
//! included. So `if (n) { barrier(..); if (i < n) y[i] = 0; }` may write for every `i`. The group therefore
//! meets on both sides of each fork and each join, which leaves no other code between those barriers.

use std::collections::{BTreeSet, HashSet};

use super::graph::{Barrier, Graph, NodeId};
use crate::ir::code::{Code, Expression, Obstacle, Span, Statement};

/// A place where a group can meet. The last number of each is its offset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Point {
    /// After the statement that starts at the first offset.
    Statement(usize, usize),
    /// Before the jump of the `break`, `continue` or `return` that ends here.
    Jump(usize),
    /// After the expression with this id.
    Expression(usize, usize),
    /// Before and after the branch on the expression with this id.
    Condition(usize, usize),
    /// At the end of the loop's or the function's body that starts here. A jump with no meeting of its own
    /// goes to this one, so only some work-items need take it.
    Body(usize),
}

impl Point {
    pub fn after(statement: &Statement) -> Self {
        Self::Statement(statement.span.start, statement.span.end)
    }

    pub fn before(jump: &Statement) -> Self {
        Self::Jump(jump.span.end - 1)
    }

    pub fn after_value(expression: &Expression) -> Self {
        Self::Expression(expression.id, expression.span.end)
    }

    pub fn on(condition: &Expression) -> Self {
        Self::Condition(condition.id, condition.span.end)
    }

    pub(super) fn offset(self) -> usize {
        let (Self::Statement(_, offset)
        | Self::Jump(offset)
        | Self::Expression(_, offset)
        | Self::Condition(_, offset)
        | Self::Body(offset)) = self;
        offset
    }
}

/// A condition, a loop, a jump or a function, whose ways part and join again.
pub(super) struct Parting {
    /// The text that only some of the ways pass.
    pub text: Span,
    /// Where the group meets if that text has a barrier or a meeting, each with its path.
    pub points: Vec<(Point, NodeId)>,
}

/// The barriers that the checked source adds, and what they follow from.
#[derive(Default)]
pub(crate) struct Meetings {
    pub points: HashSet<Point>,
    /// Those that have no meetings so far.
    pub(super) partings: Vec<Parting>,
    /// The text of each `switch`, after its selector.
    pub(super) switches: Vec<Span>,
    /// The offset of each meeting, and one in each call that is a barrier or leads to one.
    pub(super) barriers: BTreeSet<usize>,
}

impl Meetings {
    /// Whether `text` has a barrier of any kind, or a call that leads to one.
    pub fn has_barrier(&self, text: Span) -> bool {
        self.barriers.range(text).next().is_some()
    }

    /// Finds the meetings, and adds them to `graph`. One can call for others, both around it and before it.
    pub(super) fn place(&mut self, graph: &mut Graph) {
        loop {
            let has_barrier =
                |parting: &mut Parting| self.barriers.range(parting.text.clone()).next().is_some();
            let partings = self.partings.extract_if(.., has_barrier);
            let points = Vec::from_iter(partings.flat_map(|parting| parting.points));
            if points.is_empty() {
                return;
            }
            for (point, path) in points {
                self.points.insert(point);
                self.barriers.insert(point.offset());
                graph.barriers.push(Barrier {
                    name: None,
                    offset: point.offset(),
                    inputs: vec![path],
                });
            }
        }
    }

    /// PoCL's compiler can crash on a barrier in a `switch`.
    pub(super) fn refuse_switches(&self, code: &Code) -> Result<(), Obstacle> {
        let barrier_in = |switch: &Span| self.barriers.range(switch.clone()).next();
        match self.switches.iter().find_map(barrier_in) {
            Some(at) => {
                Err(code.obstacle(*at, "a `switch` has a barrier in it, or a jump past one"))
            }
            None => Ok(()),
        }
    }
}
