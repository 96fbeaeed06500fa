//! The barriers that one driver needs around some forks and joins; see `bounds/meetings.rs`.

use super::printer::{Block, Edits, Printer};
use crate::bounds::Point;
use crate::ir::code::{Expression, Shape, Span, Statement};

impl Printer<'_> {
    pub(super) fn meets(&self, point: Point) -> bool {
        self.plan.meetings.points.contains(&point)
    }

    /// Prints a statement, with the meeting after it.
    pub(super) fn statement(&mut self, statement: &Statement, edits: &mut Edits) {
        let (Span { start, end }, meets) =
            (statement.span.clone(), self.meets(Point::after(statement)));
        edits.extend(meets.then(|| (start..start, "{\n".into())));
        self.bare_statement(statement, edits);
        edits.extend(meets.then(|| (end..end, " clrt_meet; }".into())));
    }

    /// What comes last in a loop's or a function's `body`. A kernel's `report` has branches too, so it
    /// stands before the meeting.
    pub(super) fn end_of_body(&self, body: &Span, report: &str) -> String {
        match self.meets(Point::Body(body.start)) {
            true => format!("clrt_label(clrt_end_{}); {report} clrt_meet; ", body.start),
            false => report.into(),
        }
    }

    /// The same before the jump at `offset`, whose `value` has been computed.
    pub(super) fn before_jump(
        &self,
        offset: usize,
        value: Option<&Expression>,
        report: &str,
    ) -> String {
        match self.plan.meetings.bodies.get(&offset) {
            _ if self.meets(value.map_or(Point::Jump(offset), Point::after_value)) => {
                format!("{report}clrt_meet; ")
            }
            Some(body) if self.meets(Point::Body(*body)) => {
                format!("clrt_go_to(clrt_end_{body}); {report}")
            }
            _ => report.into(),
        }
    }

    /// An expression that is tested for zero.
    pub(super) fn condition(&mut self, condition: &Expression) -> String {
        self.tested(condition, "clrt_fork")
    }

    /// The same, with the macro of `checks.h` that makes its `meetings`.
    pub(super) fn tested(&mut self, condition: &Expression, meetings: &str) -> String {
        let number = self.number(condition);
        match self.meets(Point::on(condition)) {
            true => format!("{meetings}(({number}))"),
            false => number,
        }
    }

    /// Text that can stand as an argument or an initializer.
    pub(super) fn value(&mut self, expression: &Expression) -> String {
        let mut value = self.bare_value(expression);
        if !self.meets(Point::after_value(expression)) {
            return value;
        }
        let mut block = Block::default();
        value = match expression.ty.shape {
            Shape::Void => format!("{value}; clrt_meet"),
            _ => format!(
                "clrt_meet; {}",
                self.keep(&mut block, &self.type_name(&expression.ty), &value)
            ),
        };
        format!("({{ {}{value}; }})", block.0)
    }
}
