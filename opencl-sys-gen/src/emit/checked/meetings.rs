//! The barriers that one driver needs at the ends of some ways; see `bounds/meetings.rs`.

use super::printer::{Block, Edits, Printer};
use crate::bounds::End;
use crate::ir::code::{Expression, Shape, Span, Statement, StatementKind};

impl Printer<'_> {
    /// Prints a statement, with its meetings.
    pub(super) fn statement(&mut self, statement: &Statement, edits: &mut Edits) {
        let (Span { start, end }, meetings) = (statement.span.clone(), &self.plan.meetings);
        let meets_before = statement.forks() && meetings.offsets.range(start..end).next().is_some();
        let meets_after = meetings.ends.contains(&End::Statement(start));
        let (open, at, close) = match &statement.kind {
            _ if !meets_before && !meets_after => return self.bare_statement(statement, edits),
            StatementKind::Block(inner) if !inner.is_empty() => ("", end - 1, ""),
            StatementKind::Declaration(_) => ("", end, ""),
            _ if meets_before => ("{ clrt_meet;\n", end, " }"),
            _ => ("{\n", end, " }"),
        };
        edits.push((start..start, open.into()));
        self.bare_statement(statement, edits);
        // A kernel's report has branches too.
        let is_last = self.is_kernel && start == self.definition.body.span.start;
        let report = if is_last { "clrt_report(clrt); " } else { "" };
        let meeting =
            meets_after.then(|| format!(" clrt_label(clrt_end_{start}); {report}clrt_meet;"));
        edits.push((at..at, meeting.unwrap_or_default() + close));
    }

    /// What comes before the jump at `offset`, whose `value` has been computed. A kernel's `report` is
    /// part of it.
    pub(super) fn before_jump(
        &self,
        offset: usize,
        value: Option<&Expression>,
        report: &str,
    ) -> String {
        let (meetings, end) = (
            &self.plan.meetings,
            value.map_or(End::Jump(offset), End::of),
        );
        match meetings.detours.get(&offset) {
            Some(body) => format!("clrt_go_to(clrt_end_{body}); {report}"),
            None if meetings.ends.contains(&end) => format!("{report}clrt_meet; "),
            None => report.into(),
        }
    }

    /// Text that can stand as an argument or an initializer.
    pub(super) fn value(&mut self, expression: &Expression) -> String {
        let mut value = self.bare_value(expression);
        if !self.plan.meetings.ends.contains(&End::of(expression)) {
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
