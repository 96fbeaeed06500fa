//! The barriers that one driver needs around some forks and joins; see `bounds/meetings.rs`.

use super::printer::{Block, Edits, Printer};
use crate::bounds::Point;
use crate::ir::code::{Expression, Shape, Span, Statement, StatementKind};

pub(super) const REPORT: &str = "clrt_report(clrt); ";

/// Where the jumps with these `labels` land. They join the other ways one at a time, since PoCL 3 can crash
/// where three ways join after barriers.
pub(super) fn joins(labels: &[usize]) -> String {
    let join = |label| format!("clrt_meet; clrt_label(clrt_from_{label}); ");
    labels.iter().map(join).collect()
}

impl Printer<'_> {
    pub(super) fn meets(&self, point: Point) -> bool {
        self.plan.meetings.points.contains(&point)
    }

    /// Prints a statement, with the meeting after it.
    pub(super) fn statement(&mut self, statement: &Statement, edits: &mut Edits) {
        if !self.meets(Point::after(statement)) {
            return self.bare_statement(statement, edits);
        }
        let Span { start, end } = statement.span;
        let once = if self.has_join(statement) {
            " clrt_once"
        } else {
            ""
        };
        edits.push((start..start, format!("{once}{{\n")));
        self.bare_statement(statement, edits);
        edits.push((end..end, " clrt_meet; }".into()));
    }

    /// Whether several ways with meetings get to the end of `statement`, and it can stand in a loop.
    fn has_join(&self, statement: &Statement) -> bool {
        let has = |word| self.text(&statement.span).contains(word);
        match &statement.kind {
            StatementKind::If(condition, ..) => {
                self.meets(Point::on(condition))
                    && !["break", "continue", "return"].into_iter().any(has)
            }
            StatementKind::Loop(repeated) => {
                self.meets(Point::Body(repeated.body.span.start))
                    && (has("break") || self.plan.exits.contains_key(&statement.span.start))
            }
            _ => false,
        }
    }

    /// What comes last in a loop's or a function's `body`, with the `labels` of the jumps that lead there. A
    /// kernel's `report` has branches too, so it stands before the meeting.
    pub(super) fn end_of_body(&self, body: &Span, report: &str, labels: &[usize]) -> String {
        match self.meets(Point::Body(body.start)) {
            true => format!(
                "clrt_label(clrt_end_{}); {report}{}clrt_meet; ",
                body.start,
                joins(labels)
            ),
            false => report.into(),
        }
    }

    /// A statement that jumps, unless it needs no change. `value` is the text of what it returns.
    pub(super) fn jump(&mut self, jump: &Statement, value: Option<String>) -> Option<String> {
        let (offset, is_met) = (jump.span.start, self.meets(Point::before(jump)));
        let (labels, body) = match jump.kind {
            StatementKind::Break => (&mut self.labels.breaks, None),
            StatementKind::Continue => (&mut self.labels.continues, self.labels.body),
            _ => (
                &mut self.labels.returns,
                Some(self.definition.body.span.start),
            ),
        };
        let ends_kernel = self.is_kernel && matches!(jump.kind, StatementKind::Return(_));
        let report = if ends_kernel { REPORT } else { "" };
        labels.extend((is_met && !ends_kernel).then_some(offset));
        let before = match body.filter(|body| self.meets(Point::Body(*body))) {
            _ if is_met && ends_kernel => format!("{report}clrt_meet; "),
            _ if is_met => format!("clrt_meet; clrt_go_to(clrt_from_{offset}); "),
            Some(body) => format!("clrt_go_to(clrt_end_{body}); {report}"),
            None => report.into(),
        };
        match value {
            None if before.is_empty() => None,
            None => Some(format!("{{ {before}{} }}", self.text(&jump.span))),
            Some(value) if before.is_empty() => Some(format!("return {value};")),
            Some(value) if self.definition.result.shape == Shape::Void => {
                Some(format!("{{ {value}; {before}return; }}"))
            }
            Some(value) => Some(format!(
                "{{ clrt_result = {value}; {before}return clrt_result; }}"
            )),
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
