//! Statements.

use std::collections::BTreeSet;

use clang_sys::*;

use super::reader::{Read, Reader};
use crate::ir::code::{Expression, Loop, Shape, Space, Statement, StatementKind, VariableId};
use crate::parse::cursor::Cursor;
use crate::parse::kernels::words::words_of;

impl Reader<'_> {
    pub(super) fn statement(&mut self, cursor: Cursor<'_>) -> Read<Statement> {
        let children = cursor.children();
        let kind = match (cursor.kind(), &children[..]) {
            (CXCursor_CompoundStmt | CXCursor_NullStmt, _) => {
                let statements = children.iter().map(|child| self.statement(*child));
                StatementKind::Block(statements.collect::<Read<_>>()?)
            }
            (CXCursor_DeclStmt, _) => {
                let variables = children
                    .iter()
                    .filter(|child| child.kind() == CXCursor_VarDecl);
                let variables = variables.map(|variable| self.local_variable(*variable));
                StatementKind::Declaration(variables.collect::<Read<_>>()?)
            }
            (CXCursor_IfStmt, [condition, then, rest @ ..]) => {
                let (condition, then) = (self.expression(*condition)?, self.statement(*then)?);
                let otherwise = rest.first().map(|otherwise| self.statement(*otherwise));
                StatementKind::If(condition, then.into(), otherwise.transpose()?.map(Box::new))
            }
            (CXCursor_WhileStmt, [condition, body]) => {
                self.repeat([None, Some(*condition), None], *body, true)?
            }
            (CXCursor_DoStmt, [body, condition]) => {
                self.repeat([None, Some(*condition), None], *body, false)?
            }
            (CXCursor_ForStmt, [header @ .., body]) => {
                self.repeat(self.for_parts(cursor, header), *body, true)?
            }
            (CXCursor_SwitchStmt, [selector, body]) if body.kind() == CXCursor_CompoundStmt => {
                StatementKind::Switch(self.expression(*selector)?, self.cases(*body)?)
            }
            (CXCursor_BreakStmt, _) => StatementKind::Break,
            (CXCursor_ContinueStmt, _) => StatementKind::Continue,
            (CXCursor_ReturnStmt, _) => {
                let value = children.first().map(|value| self.expression(*value));
                StatementKind::Return(value.transpose()?)
            }
            // A statement with an attribute, such as `#pragma unroll`.
            (CXCursor_UnexposedStmt, [.., inner]) if is_loop_or_empty(*inner) => {
                let mut statement = self.statement(*inner)?;
                statement.span.start = self.span(cursor).start;
                return Ok(statement);
            }
            _ if cursor.is_expression() => StatementKind::Expression(self.expression(cursor)?),
            _ => return self.unknown(cursor),
        };
        // clang leaves the semicolon out of most statements.
        let mut span = self.span(cursor);
        let is_whole = matches!(
            kind,
            StatementKind::Block(_) | StatementKind::Declaration(_)
        );
        span.end = match &kind {
            StatementKind::If(_, then, otherwise) => otherwise.as_ref().unwrap_or(then).span.end,
            StatementKind::Loop(repeated) if repeated.tests_first => repeated.body.span.end,
            _ if is_whole || cursor.kind() == CXCursor_SwitchStmt => span.end,
            _ => self.end_of_declarator(span.end, ";") + 1,
        };
        Ok(Statement { span, kind })
    }

    fn local_variable(&mut self, cursor: Cursor<'_>) -> Read<(VariableId, Option<Expression>)> {
        let id = self.declare(cursor)?;
        let variable = &self.code.variables[id];
        let value = match variable.space {
            _ if words_of(self.text(variable.span.clone())).any(|word| word == "extern") => {
                return self.refuse(cursor, "an `extern` variable may lie anywhere");
            }
            Space::Global => return self.refuse(cursor, "a `static` variable outlives the launch"),
            // The compiler computes the value, so no check can stand in it.
            Space::Constant if variable.ty.shape != Shape::Sampler => None,
            _ => self.initializer(cursor),
        };
        Ok((id, value.map(|value| self.expression(value)).transpose()?))
    }

    fn repeat(
        &mut self,
        [start, condition, step]: [Option<Cursor<'_>>; 3],
        body: Cursor<'_>,
        tests_first: bool,
    ) -> Read<StatementKind> {
        let start = start.map(|start| self.statement(start)).transpose()?;
        let earlier = self.assignments.len();
        Ok(StatementKind::Loop(Box::new(Loop {
            start,
            condition: condition.map(|test| self.expression(test)).transpose()?,
            step: step.map(|step| self.expression(step)).transpose()?,
            body: self.statement(body)?,
            tests_first,
            assigned: Vec::from_iter(BTreeSet::from_iter(
                self.assignments[earlier..].iter().copied(),
            )),
        })))
    }

    /// libclang lists only the parts of a `for` that are written, so the semicolons tell which they are.
    fn for_parts<'c>(&self, cursor: Cursor<'_>, written: &[Cursor<'c>]) -> [Option<Cursor<'c>>; 3] {
        let (mut parts, mut index, mut offset) = ([None; 3], 0, self.span(cursor).start);
        for part in written {
            index += self
                .text(offset..self.span(*part).start)
                .matches(';')
                .count();
            parts[index.min(2)] = Some(*part);
            index += usize::from(part.kind() == CXCursor_DeclStmt);
            offset = self.span(*part).end;
        }
        parts
    }

    fn cases(&mut self, body: Cursor<'_>) -> Read<Vec<(bool, Statement)>> {
        let (mut cases, mut has_variable) = (Vec::new(), false);
        for mut cursor in body.children() {
            let is_label = |cursor: Cursor<'_>| {
                matches!(cursor.kind(), CXCursor_CaseStmt | CXCursor_DefaultStmt)
            };
            let has_label = is_label(cursor);
            if has_label && has_variable {
                return self.refuse(cursor, "a `case` jumps over a declaration");
            }
            while let Some(inner) = cursor.children().pop().filter(|_| is_label(cursor)) {
                for value in cursor.children().into_iter().rev().skip(1) {
                    self.pass_flags(value);
                }
                cursor = inner;
            }
            has_variable |= cursor.kind() == CXCursor_DeclStmt;
            cases.push((has_label, self.statement(cursor)?));
        }
        Ok(cases)
    }
}

fn is_loop_or_empty(cursor: Cursor<'_>) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_NullStmt
    )
}
