//! Loops: their early exits, and the reads whose tests wait until the loop has ended.
//!
//! A test that branches keeps a GPU from starting a loop's reads together. So a read that no loop or barrier
//! depends on only clamps its index, and remembers the lowest that was bad.

use std::fmt::Write;
use std::mem;

use super::meetings::joins;
use super::printer::{About, Deferred, Edits, Printer, splice};
use crate::bounds::{Exit, Point};
use crate::ir::code::{Expression, Loop, Span, Statement, StatementKind};

impl Printer<'_> {
    pub(super) fn repeat(&mut self, repeated: &Loop, whole: Span, edits: &mut Edits) {
        // The first clause is no part of a turn, so the analysis does not expect its tests to wait.
        let deferred = self.deferred.take();
        repeated
            .start
            .iter()
            .for_each(|first| self.statement(first, edits));
        self.deferred = deferred;
        if let Some(test) = &repeated.condition {
            edits.push((test.span.clone(), self.tested(test, "clrt_loop_test")));
        }
        edits.extend(
            repeated
                .step
                .iter()
                .map(|step| (step.span.clone(), self.effect(step))),
        );
        let (body, mut inner) = (repeated.body.span.clone(), Vec::new());
        let outer = (self.labels.breaks.len(), self.labels.continues.len());
        let outer_body = self.labels.body.replace(body.start);
        self.statement(&repeated.body, &mut inner);
        self.labels.body = outer_body;
        let mut breaks = self.labels.breaks.split_off(outer.0);
        let continues = self.labels.continues.split_off(outer.1);
        let mut text = splice(&self.code.text, body.clone(), inner);
        let guards = String::from_iter(
            repeated
                .start
                .iter()
                .map(|first| self.after_declaration(first, whole.end)),
        );
        if !guards.is_empty() {
            text = format!("{{{guards}\n{text} }}");
        }
        let exit: Option<String> = self.plan.exits.get(&whole.start).map(|exit| match exit {
            Exit::Alone => "clrt->first.site".into(),
            Exit::WithLaunchUnlessProved => {
                "clrt_proved ? clrt->first.site : clrt_gives_up(clrt)".into()
            }
            Exit::WithLaunch => format!("{}clrt_gives_up(clrt)", self.unless_none_can_fail()),
            Exit::WithGroup => "clrt->halts".into(),
        });
        let vary = format!("clrt_vary({});", self.plan.has_barrier);
        let exits = match (exit, self.meets(Point::Body(body.start))) {
            (Some(exit), true) => {
                let label = whole.start;
                breaks.push(label);
                format!("if (clrt_fork({exit})) {{ clrt_go_to(clrt_from_{label}); break; }}")
            }
            (None, true) => String::new(),
            (Some(exit), false) => format!("if ({exit}) break; {vary}"),
            (None, false) => vary,
        };
        let end = self.end_of_body(&body, "", &continues);
        edits.push((body, format!("{{ {exits}\n{text} {end}}}")));
        edits.push((whole.end..whole.end, joins(&breaks)));
    }

    /// What comes before a look at the record, which a kernel with no check left does not have.
    pub(super) fn unless_none_can_fail(&self) -> &'static str {
        match self.plan.proof.remaining.is_empty() {
            true => "!clrt_proved && ",
            false => "",
        }
    }

    /// A statement that stands in a block, where others can follow it.
    pub(super) fn in_block(&mut self, statement: &Statement, block_end: usize, edits: &mut Edits) {
        let Span { start, end } = statement.span;
        let guards = self.after_declaration(statement, block_end);
        edits.extend((!guards.is_empty()).then_some((end..end, guards)));
        if !matches!(statement.kind, StatementKind::Loop(_))
            || self.text(&statement.span).contains("return")
        {
            return self.statement(statement, edits);
        }
        let outer = self.deferred.replace(Deferred {
            start,
            tests: String::new(),
        });
        self.statement(statement, edits);
        edits.extend(
            mem::replace(&mut self.deferred, outer).map(|deferred| (end..end, deferred.tests)),
        );
    }

    /// An index below `length`, or 0, in place of `index`. `kind` is `int` or `long`.
    pub(super) fn clamped(
        &mut self,
        place: &Expression,
        about: About<'_>,
        kind: &str,
        index: &str,
        length: &str,
    ) -> String {
        self.temporaries += 1;
        let seen = format!("clrt_{}", self.temporaries);
        _ = write!(
            self.declarations,
            " clrt_seen_{kind} {seen} = {{false, -1}};"
        );
        let first_bad = format!("clrt_first_bad_{kind}({seen}, {length}), {length}");
        let test = self.test(&format!("clrt_has_{kind}"), place, about, &first_bad);
        (self.deferred.iter_mut()).for_each(|deferred| {
            _ = write!(
                deferred.tests,
                " if ({seen}.any) {test}; {seen}.excess = -1; {seen}.any = false;"
            )
        });
        let unless_proved = if self.plan.proof.sites.contains(&place.id) {
            format!("clrt_proved ? {index} : ")
        } else {
            String::new()
        };
        format!("{unless_proved}clrt_clamp_{kind}(&{seen}, {index}, {length})")
    }
}
