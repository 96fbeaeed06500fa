//! Functions and statements.

use std::fmt::Write;

use super::meetings::REPORT;
use super::pointers::{pointer_name, pointer_type, zero};
use super::printer::{Edits, Printer, splice};
use crate::bounds::{Exit, Point};
use crate::ir::code::{
    Expression, FunctionId, Shape, Space, Span, Statement, StatementKind, Variable, VariableId,
};

/// A larger variable could reach past the guard page of a CPU's stack. A GPU allows less.
const MAX_PRIVATE_BYTES: u64 = 1 << 20;
/// The checks keep a struct that is copied in private memory, which the source may not need at all.
const MAX_COPIED_BYTES: u64 = 1 << 16;

impl Printer<'_> {
    /// The kernel, with the parameters that the runtime fills in after its own.
    pub(super) fn kernel(mut self) -> String {
        self.is_kernel = true;
        let (function, definition) = (&self.code.functions[self.function], self.definition);
        let name = self.shared.name(&function.name);
        let has_exit = |wanted| self.plan.exits.values().any(|exit| *exit == wanted);
        let waits = match has_exit(Exit::WithLaunch) || !self.plan.polls.is_empty() {
            true => "true",
            false if has_exit(Exit::WithLaunchUnlessProved) => "!clrt_proved",
            false => "false",
        };
        // Where no check is left, the kernel needs no record.
        let unless_proved = if self.plan.proof.remaining.is_empty() {
            "_unless_proved"
        } else {
            ""
        };
        let mut start = format!("\n    clrt_begin({name}, {waits}, clrt_record{unless_proved});");
        let mut count: usize = 0;
        if self.plan.reads_range {
            (start, count) = (start + "\n    clrt->range = clrt_given_0.s01234567;", 8);
        }
        for (index, _) in &self.plan.spans {
            let (id, [size, offset]) = (
                definition.params[*index],
                [count, count + 1].map(|at| format!("clrt_given_{}.s{:x}", at / 16, at % 16)),
            );
            let variable = &self.code.variables[id];
            count += 2;
            let Some((space, target)) = variable.ty.pointer() else {
                self.samplers.insert(id, size);
                continue;
            };
            let (first, unit) = (
                format!("{} + {offset}", variable.name),
                self.stride_of(target.innermost()),
            );
            let pointer = self.pointer_to(space, id, &first, &size, &unit);
            _ = write!(
                start,
                "\n    {} {} = {pointer};",
                pointer_type(space),
                pointer_name(&variable.name)
            );
        }
        let vector = |index: usize| {
            format!(
                "ulong{} clrt_given_{index}",
                (count - 16 * index).next_power_of_two().clamp(2, 16)
            )
        };
        let vectors = Vec::from_iter((0..count.div_ceil(16).max(1)).map(vector));
        let params = format!("{} clrt_takes_record{unless_proved}", vectors.join(", "));
        let (list, body) = (&definition.param_list, &definition.body.span);
        let mut edits = vec![match definition.params.is_empty() {
            true => (list.clone(), params),
            false => (list.end..list.end, format!(",\n        {params}")),
        }];
        for id in (definition.params.iter()).filter(|id| self.plan.copied.contains(id)) {
            let name = &self.code.variables[*id].name;
            _ = write!(start, "\n    clrt_copy_argument({name});");
        }
        if self.plan.has_barrier {
            start += "\n    clrt_vary_kernel;";
        }
        self.copy_params();
        self.statement(&definition.body, &mut edits);
        edits.insert(0, (self.start_of(body), start + &self.declarations));
        let end = self.end_of_body(body, REPORT, &[]);
        edits.push((body.end - 1..body.end - 1, format!("    {end}\n")));
        if definition.takes_struct(self.code) {
            self.prototypes += "clrt_takes_struct ";
        }
        self.prototypes
            + &splice(
                &self.code.text,
                self.code.items[function.item].span.clone(),
                edits,
            )
    }

    /// The name of this kernel's copy of `function`.
    pub(super) fn copy_of(&mut self, function: FunctionId) -> String {
        let (callee, caller) = (
            &self.code.functions[function],
            &self.code.functions[self.function],
        );
        let known = self.copies.get(&function).cloned();
        let mut printer = Printer::new(self.code, self.plan, self.shared, self.copies, function);
        let (result, params) = printer.signature();
        let name = known.unwrap_or_else(|| {
            let body = printer.body();
            let (prototypes, shared) = (printer.prototypes, printer.shared);
            let name = format!("clrt_{}_{}", shared.copies.len(), callee.name);
            let known = shared
                .copies
                .entry((function, body.clone()))
                .or_insert(name.clone())
                .clone();
            if known == name {
                shared.append(
                    callee.item,
                    &format!("{prototypes}{result} {name}({params}) {body}"),
                );
            }
            known
        });
        if callee.item > caller.item {
            _ = writeln!(self.prototypes, "{result} {name}({params});");
        }
        self.copies.insert(function, name.clone());
        name
    }

    /// What stands before a copy's name, and its parameters.
    fn signature(&mut self) -> (String, String) {
        let mut params = String::from("clrt_state *clrt");
        for (index, id) in self.definition.params.iter().enumerate() {
            let variable = &self.code.variables[*id];
            _ = match variable.ty.pointer() {
                Some((space, _)) => write!(
                    params,
                    ", {} {}",
                    pointer_type(space),
                    pointer_name(&variable.name)
                ),
                None => write!(params, ", {}", self.text(&variable.span)),
            };
            if variable.ty.shape == Shape::Sampler {
                self.samplers.insert(*id, format!("clrt_sampling_{index}"));
                _ = write!(params, ", uint clrt_sampling_{index}");
            }
        }
        (
            format!("clrt_inline {}", self.type_name(&self.definition.result)),
            params,
        )
    }

    fn body(&mut self) -> String {
        let (body, result, mut edits) =
            (&self.definition.body, &self.definition.result, Vec::new());
        // A `sizeof` in a type must not find an outer variable in place of a pointer that is renamed.
        let params = self.definition.params.iter();
        for param in params.map(|id| &self.code.variables[*id]) {
            if param.ty.is_pointer() && !param.name.is_empty() {
                _ = write!(self.declarations, " struct clrt_renamed *{};", param.name);
            }
        }
        self.copy_params();
        let mut last_value = zero(result);
        if result.shape != Shape::Void && self.meets(Point::Body(body.span.start)) {
            let ty = self.type_name(result);
            _ = write!(self.declarations, " {ty} clrt_result = {last_value};");
            last_value = "clrt_result".into();
        }
        self.statement(body, &mut edits);
        edits.insert(
            0,
            (
                self.start_of(&body.span),
                format!("\n{}", self.declarations),
            ),
        );
        let last = match &body.kind {
            StatementKind::Block(statements) => statements.last().map(|last| &last.kind),
            _ => None,
        };
        let mut end = self.end_of_body(&body.span, "", &self.labels.returns);
        let may_get_here = !end.is_empty() || !matches!(last, Some(StatementKind::Return(_)));
        if result.shape != Shape::Void && may_get_here {
            _ = write!(end, "return {last_value}; ");
        }
        edits.push((body.span.end - 1..body.span.end - 1, end));
        splice(&self.code.text, body.span.clone(), edits)
    }

    /// As [`Self::statement`], without a meeting at its end.
    pub(super) fn bare_statement(&mut self, statement: &Statement, edits: &mut Edits) {
        let span = statement.span.clone();
        match &statement.kind {
            StatementKind::Block(statements) => statements
                .iter()
                .for_each(|inner| self.in_block(inner, span.end, edits)),
            StatementKind::Expression(expression) => {
                edits.push((expression.span.clone(), self.effect(expression)))
            }
            StatementKind::Declaration(variables) => self.declaration(variables, edits),
            StatementKind::If(condition, then, otherwise) => {
                edits.push((condition.span.clone(), self.condition(condition)));
                [then]
                    .into_iter()
                    .chain(otherwise)
                    .for_each(|inner| self.statement(inner, edits));
            }
            StatementKind::Loop(repeated) => self.repeat(repeated, span, edits),
            StatementKind::Switch(selector, cases) => {
                let (ty, value) = (self.type_name(&selector.ty), self.value(selector));
                edits.push((
                    selector.span.clone(),
                    format!("clrt_selector({ty}, ({value}))"),
                ));
                cases
                    .iter()
                    .for_each(|(_, inner)| self.in_block(inner, span.end, edits));
            }
            StatementKind::Return(Some(value)) => {
                let value = self.value(value);
                edits.extend(self.jump(statement, Some(value)).map(|jump| (span, jump)));
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(None) => {
                edits.extend(self.jump(statement, None).map(|jump| (span, jump)));
            }
        }
    }

    fn declaration(&mut self, variables: &[(VariableId, Option<Expression>)], edits: &mut Edits) {
        for (id, value) in variables {
            let variable = &self.code.variables[*id];
            let alignment = self.plan.alignments.get(id);
            let mut added = alignment.map_or(String::new(), |align| aligned(*align));
            let mut first = value.as_ref().map(|value| self.value(value));
            if let Some((space, _)) = variable.ty.pointer() {
                // The declaration stays, for `sizeof` and its kin, and assigns to the checked pointer.
                let (name, checked) = (&variable.name, self.variable(*id));
                _ = write!(self.declarations, " {} {checked};", pointer_type(space));
                let pointer = first.unwrap_or_else(|| zero(&variable.ty));
                first = Some(format!("(__typeof__({name}))({checked} = {pointer}, 0l)"));
            } else if value.is_none()
                && variable.space == Space::Private
                && (!variable.is_in_memory || self.plan.zeroed.contains(id))
            {
                let is_aggregate =
                    matches!(variable.ty.shape, Shape::Array(_) | Shape::Record { .. });
                first = Some(if is_aggregate { "{}" } else { "0" }.into());
            }
            match (value, first) {
                (Some(value), Some(first)) => edits.push((value.span.clone(), first)),
                (_, first) => added.extend(first.map(|first| format!(" = {first}"))),
            }
            if let (Some(value), Shape::Sampler) = (value, &variable.ty.shape) {
                self.samplers.insert(*id, self.sampling(value));
            }
            edits.push((variable.span.end..variable.span.end, added));
        }
    }

    /// What follows a statement if it declares variables, whose scope ends at the offset `end`.
    pub(super) fn after_declaration(&self, statement: &Statement, end: usize) -> String {
        let StatementKind::Declaration(variables) = &statement.kind else {
            return String::new();
        };
        variables
            .iter()
            .flat_map(|(id, _)| [self.size_limit(*id), self.own_copy(*id, end)])
            .flatten()
            .collect()
    }

    /// What gives each work-item its own copy of a variable in memory, if a barrier comes before the `end` of its
    /// scope. The whole group then gets to its declaration.
    fn own_copy(&self, id: VariableId, end: usize) -> Option<String> {
        let variable = &self.code.variables[id];
        let is_private = variable.is_in_memory && variable.space == Space::Private;
        (is_private && self.plan.meetings.has_barrier(variable.span.end..end))
            .then(|| format!(" clrt_own_copy({});", self.variable(id)))
    }

    /// The same for the function's parameters.
    fn copy_params(&mut self) {
        let (params, body) = (self.definition.params.iter(), &self.definition.body.span);
        self.declarations +=
            &String::from_iter(params.filter_map(|id| self.own_copy(*id, body.end)));
    }

    /// What keeps a variable from being so large that a driver loses count.
    fn size_limit(&self, id: VariableId) -> Option<String> {
        let Variable {
            name,
            ty,
            space,
            has_alignment,
            ..
        } = &self.code.variables[id];
        let most = match space {
            // Drivers add up a kernel's local memory in 32 bits.
            Space::Local => u64::from(u32::MAX / 2) / self.plan.local_variables,
            Space::Private => MAX_PRIVATE_BYTES,
            _ => return None,
        };
        let limit = |measure: &str, what: &str| {
            format!(
                " _Static_assert({measure}({name}) <= {most}, \"`{name}` has {what}over {most} bytes\");"
            )
        };
        let size = (!ty.is_fixed || ty.size > most).then(|| limit("sizeof", ""));
        // The room before an aligned variable takes memory too.
        let alignment = has_alignment.then(|| limit("__alignof__", "an alignment of "));
        Some(size.into_iter().chain(alignment).collect())
    }

    /// The same for a value that is read whole.
    pub(super) fn copy_limit(&self, value: &Expression) -> String {
        let (ty, most) = (&value.ty, MAX_COPIED_BYTES);
        match matches!(ty.shape, Shape::Record { .. }) && (!ty.is_fixed || ty.size > most) {
            true => format!(
                "_Static_assert(sizeof({}) <= {most}, \"a struct of over {most} bytes is copied\"); ",
                self.type_of(value)
            ),
            false => String::new(),
        }
    }

    /// Where a function's own text can start: after the pragmas that must come first in a block.
    fn start_of(&self, body: &Span) -> Span {
        let mut rest = self.text(body)[1..].trim_start();
        while let Some((line, after)) = rest.split_once('\n')
            && line.starts_with('#')
            && !line.contains("unroll")
        {
            rest = after.trim_start();
        }
        let before = &self.text(body)[..body.len() - rest.len()];
        let start = body.start + before.trim_end().len();
        start..start
    }
}

pub(super) fn aligned(align: u64) -> String {
    format!(" __attribute__((aligned({align})))")
}
