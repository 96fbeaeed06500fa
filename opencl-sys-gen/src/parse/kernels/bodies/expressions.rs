//! Expressions. libclang has no kind for a conversion that is not written out, nor for a vector's
//! lanes, so their spans tell them apart.

use clang_sys::*;

use super::reader::{KEPT_IN_MEMORY, Read, Reader, UNWRITTEN_LENGTH};
use super::types::space;
use crate::ir::code::{Expression, Kind, Shape, Space, Span, Type, VariableId};
use crate::parse::cursor::{Cursor, Evaluated, Type as ClangType};
use crate::parse::kernels::params::target_of;
use crate::parse::kernels::words::is_word;

const BINARY: [&str; 19] = [
    "+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", ">", "<=", ">=", "==", "!=", "&&",
    "||", ",",
];

impl Reader<'_> {
    pub(super) fn expression(&mut self, cursor: Cursor<'_>) -> Read<Expression> {
        let (span, mut operands) = (self.span(cursor), cursor.children());
        operands.retain(|child| child.is_expression());
        let text = self.text(span.clone());
        // A macro that takes arguments, such as `as_int`, leaves its name free for a variable.
        let is_macro =
            text.len() < 256 && self.macros.contains(text) && cursor.kind() != CXCursor_DeclRefExpr;
        let kind = match (cursor.kind(), &operands[..]) {
            (CXCursor_UnexposedExpr, [operand]) if self.span(*operand) == span => {
                return self.conversion(cursor, *operand, false);
            }
            _ if is_macro && cursor.ty().canonical().kind() == CXType_Pointer => Kind::Null,
            _ if is_macro && (text.starts_with("CLK_") || text.starts_with("FP_ILOGB")) => {
                return self.with_its_type(cursor);
            }
            _ if is_macro => self.literal(cursor),
            // The type of a wide character is signed on some systems only.
            (CXCursor_CharacterLiteral, _) if !text.starts_with('\'') => {
                return self.unknown(cursor);
            }
            (CXCursor_ParenExpr, [inner]) => {
                return Ok(Expression {
                    span,
                    ..self.expression(*inner)?
                });
            }
            (CXCursor_CStyleCastExpr, [.., operand]) => {
                return self.conversion(cursor, *operand, true);
            }
            (
                CXCursor_IntegerLiteral
                | CXCursor_FloatingLiteral
                | CXCursor_CharacterLiteral
                | CXCursor_CXXBoolLiteralExpr,
                _,
            ) => self.literal(cursor),
            // A prefix changes the bytes of a string.
            (CXCursor_StringLiteral, _) if cursor.name().starts_with('"') => {
                Kind::String(cursor.name())
            }
            (CXCursor_DeclRefExpr, _) => return self.name(cursor),
            (CXCursor_MemberRefExpr, [whole]) => return self.member(cursor, *whole),
            (CXCursor_UnexposedExpr, [vector]) if self.span(*vector).start == span.start => {
                self.lanes(cursor, *vector)?
            }
            (CXCursor_ArraySubscriptExpr, [left, right]) => {
                let (left, right) = self.pair(cursor, [*left, *right])?;
                match left.ty.is_vector() {
                    // clang counts from the address of the first lane that is named.
                    true if matches!(left.kind, Kind::Lanes(..)) => return self.unknown(cursor),
                    true => Kind::Lane(left.into(), right.into()),
                    false => Kind::Deref(self.offset(span, left, "+", right).into()),
                }
            }
            (CXCursor_UnaryOperator, [operand]) => self.unary(cursor, *operand)?,
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, [left, right]) => {
                return self.binary(cursor, *left, *right);
            }
            (CXCursor_ConditionalOperator, [condition, then, otherwise]) => Kind::Choice(
                self.expression(*condition)?.into(),
                self.expression(*then)?.into(),
                self.expression(*otherwise)?.into(),
            ),
            (CXCursor_CallExpr, [_, arguments @ ..]) => self.call(cursor, arguments)?,
            (CXCursor_InitListExpr | CXCursor_CompoundLiteralExpr, _) => return self.list(cursor),
            (CXCursor_UnaryExpr, [operand]) if self.span(*operand).end == span.end => {
                let word = self
                    .text(span.start..self.span(*operand).start)
                    .trim()
                    .into();
                let operand = self.expression(*operand)?;
                if !["sizeof", "vec_step"].map(String::from).contains(&word) {
                    return self.unknown(cursor);
                } else if matches!(operand.kind, Kind::List(_)) && !operand.ty.is_fixed {
                    return self.refuse(cursor, UNWRITTEN_LENGTH);
                }
                Kind::Measure(word, operand.into())
            }
            (CXCursor_UnaryExpr, _) => Kind::Literal(None),
            (CXCursor_UnexposedExpr, _)
                if text.starts_with("__builtin_offsetof") && operands.is_empty() =>
            {
                Kind::Literal(None)
            }
            _ => return self.unknown(cursor),
        };
        self.typed(cursor, kind)
    }

    pub(super) fn typed(&mut self, cursor: Cursor<'_>, kind: Kind) -> Read<Expression> {
        let is_stored = matches!(
            kind,
            Kind::Deref(_) | Kind::Member(..) | Kind::List(_) | Kind::String(_)
        );
        let ty = match is_stored {
            true => self.types.read(cursor.ty()).filter(|ty| !ty.is_pointer()),
            false => self.types.read_value(cursor.ty()),
        };
        let mut ty = self.known(cursor, ty)?;
        if let Kind::Call(..) = kind {
            self.keep_lengths(cursor, &mut ty, 0..0)?;
        }
        // The checks must know which image or sampler a built-in function is given.
        if matches!(ty.shape, Shape::Image { .. } | Shape::Sampler)
            && !matches!(kind, Kind::Sampler(_))
        {
            return self.unknown(cursor);
        }
        Ok(self.node(self.span(cursor), ty, kind))
    }

    fn node(&mut self, span: Span, ty: Type, kind: Kind) -> Expression {
        self.expressions += 1;
        let id = self.expressions;
        Expression { id, span, ty, kind }
    }

    fn literal(&self, cursor: Cursor<'_>) -> Kind {
        // An enumerator may be made of a constant, and a device has its own values for its flags.
        let is_fixed = match cursor.kind() {
            _ if self.macros.contains(self.text(self.span(cursor))) => false,
            CXCursor_DeclRefExpr => self.types.is_fixed(cursor.referenced()),
            _ => true,
        };
        Kind::Literal(match cursor.evaluate() {
            Some(Evaluated::Int { value, .. }) if is_fixed => Some(value),
            _ => None,
        })
    }

    /// A name that another compiler or another constant may give another type, cast to the one it has here.
    fn with_its_type(&mut self, name: Cursor<'_>) -> Read<Expression> {
        self.pass_flags(name);
        let value = self.typed(name, self.literal(name))?;
        self.typed(name, Kind::Convert(value.into(), true))
    }

    fn name(&mut self, cursor: Cursor<'_>) -> Read<Expression> {
        let declaration = cursor.referenced();
        let id = match (declaration.kind(), self.variables.get(&declaration.id())) {
            (CXCursor_EnumConstantDecl, _) => {
                let is_flag = !self.flags.uses(&self.outline, self.span(cursor)).is_empty();
                return match is_flag || !self.types.is_fixed(declaration) {
                    true => self.with_its_type(cursor),
                    false => self.typed(cursor, self.literal(cursor)),
                };
            }
            (_, Some(id)) => *id,
            (CXCursor_VarDecl, None) => {
                let is_sampler = declaration.ty().canonical().kind() == CXType_OCLSampler;
                match self.initializer(declaration) {
                    Some(value) if is_sampler => return self.sampler(cursor, value),
                    _ => self.program_variable(cursor, declaration)?,
                }
            }
            _ => return self.unknown(cursor),
        };
        // The checks may name its type here, though another function has read its declaration.
        self.types.read(declaration.ty());
        let ty = self.code.variables[id].ty.clone();
        self.uses.push((id, false));
        Ok(self.node(self.span(cursor), ty, Kind::Variable(id)))
    }

    fn program_variable(&mut self, user: Cursor<'_>, declaration: Cursor<'_>) -> Read<VariableId> {
        if space(declaration.ty()) != Space::Constant || self.initializer(declaration).is_none() {
            let name = declaration.name();
            return self.refuse(
                user,
                format!(
                    "`{name}` is a variable of the whole program, and no `constant` with a value"
                ),
            );
        }
        self.declare(declaration)
    }

    fn conversion(
        &mut self,
        cursor: Cursor<'_>,
        operand: Cursor<'_>,
        is_written: bool,
    ) -> Read<Expression> {
        let is_sampler = |cursor: Cursor<'_>| cursor.ty().canonical().kind() == CXType_OCLSampler;
        if is_sampler(cursor) && !is_sampler(operand) {
            return self.sampler(cursor, operand);
        }
        let (span, mut operand) = (self.span(cursor), self.expression(operand)?);
        let ty = self.types.read_value(cursor.ty());
        let mut ty = self.known(cursor, ty)?;
        let kind = match (&operand.kind, ty.pointer()) {
            (Kind::String(_), _) if !is_written => return Ok(operand),
            // `(int4)truth` is -1, `(int4)(truth)` and an operand are 1, and libclang shows no difference.
            _ if ty.is_vector() && operand.as_written().ty.shape == Shape::Bool => {
                return self.refuse(cursor, "a `bool` is converted to a vector");
            }
            (Kind::Null | Kind::Literal(Some(0)), Some(_)) => Kind::Null,
            (_, Some(_)) if operand.ty.is_array() => {
                self.take_address(cursor, &operand)?;
                Kind::Decay(operand.into())
            }
            (_, Some((to, _))) => match operand.ty.pointer() {
                None => return self.refuse(cursor, "a pointer is made from an integer"),
                Some((from, _)) if from != to && to != Space::Private => {
                    return self.refuse(cursor, "a generic pointer is cast to an address space");
                }
                Some(_) if !is_written && is_same(&operand.ty, &ty) => return Ok(operand),
                Some(_) => {
                    self.keep_lengths(cursor, &mut ty, span.start..operand.span.start)?;
                    Kind::Convert(operand.into(), is_written)
                }
            },
            // A value is read, or an enum becomes its integer.
            _ if is_same(&operand.ty, &ty) && !(is_written && ty.number().is_some()) => {
                operand.span = span;
                return Ok(operand);
            }
            _ => Kind::Convert(operand.into(), is_written),
        };
        Ok(self.node(span, ty, kind))
    }

    /// Notes that a pointer now leads into the variable that `target` is a part of.
    fn take_address(&mut self, cursor: Cursor<'_>, target: &Expression) -> Read<()> {
        match target.root().map(|root| &root.kind) {
            _ if target.ty.is_pointer() => self.refuse(cursor, KEPT_IN_MEMORY),
            _ if matches!(target.ty.shape, Shape::Image { .. } | Shape::Sampler) => {
                self.unknown(cursor)
            }
            Some(Kind::Variable(id)) => {
                self.code.variables[*id].is_in_memory = true;
                Ok(())
            }
            Some(_) => Ok(()),
            None => self.refuse(
                cursor,
                "a pointer leads into a value that is in no variable",
            ),
        }
    }

    fn note_assignment(&mut self, target: &Expression) {
        if let Some(Kind::Variable(id)) = target.root().map(|root| &root.kind) {
            self.code.variables[*id].is_assigned = true;
            self.assignments.push(*id);
            self.uses
                .push((*id, matches!(target.kind, Kind::Variable(_))));
        }
    }

    /// Operands that C computes in any order. So none may assign a variable that another names.
    fn unordered(&mut self, whole: Cursor<'_>, operands: &[Cursor<'_>]) -> Read<Vec<Expression>> {
        let (first, mut values) = (self.uses.len(), Vec::new());
        for operand in operands {
            let start = self.uses.len();
            values.push(self.expression(*operand)?);
            let (earlier, own) = (&self.uses[first..start], &self.uses[start..]);
            if let Some(id) = assigned_and_named(earlier, own).or(assigned_and_named(own, earlier))
            {
                let name = &self.code.variables[id].name;
                return self.refuse(
                    whole,
                    format!("`{name}` is changed and used in no defined order"),
                );
            }
        }
        Ok(values)
    }

    fn pair(
        &mut self,
        whole: Cursor<'_>,
        operands: [Cursor<'_>; 2],
    ) -> Read<(Expression, Expression)> {
        let Ok([left, right]) = <[_; 2]>::try_from(self.unordered(whole, &operands)?) else {
            unreachable!("each operand gives one value")
        };
        Ok((left, right))
    }

    fn member(&mut self, cursor: Cursor<'_>, whole: Cursor<'_>) -> Read<Expression> {
        let (record, mut whole) = (whole.ty().canonical(), self.expression(whole)?);
        if let Some((_, target)) = whole.ty.pointer() {
            whole = self.node(
                whole.span.clone(),
                target.clone(),
                Kind::Deref(whole.into()),
            );
        }
        let name = cursor.name();
        // The members of a struct without a name count as its parent's.
        if !is_name(&name) {
            return Ok(whole);
        }
        let shows_holes = whole.ty.has_holes && whole.ty.shape == Shape::Record { has_union: true };
        let Some(offset) = self.record_of(cursor, record).offset_of(&name) else {
            return self.unknown(cursor);
        };
        let member = self.typed(cursor, Kind::Member(whole.into(), name, offset))?;
        // The checks read such bytes through their address.
        match member.root().is_none() && (shows_holes || member.ty.shape == Shape::Bool) {
            true => self.refuse(
                cursor,
                "a union or a `bool` is read from a value that is in no variable",
            ),
            false => Ok(member),
        }
    }

    /// The type of the record that a member is named in. `record` is that of the member's operand.
    fn record_of<'c>(&self, member: Cursor<'c>, record: ClangType<'c>) -> ClangType<'c> {
        let is_unnamed =
            |inner: &Cursor<'_>| inner.kind() == CXCursor_MemberRefExpr && !is_name(&inner.name());
        match (member.children().pop().filter(is_unnamed), record.kind()) {
            (Some(inner), _) => self.record_of(
                inner,
                inner
                    .children()
                    .pop()
                    .map_or(record, |outer| outer.ty().canonical()),
            ),
            (_, CXType_Pointer | CXType_ConstantArray | CXType_IncompleteArray) => {
                target_of(record).canonical()
            }
            _ => record,
        }
    }

    fn lanes(&mut self, cursor: Cursor<'_>, vector: Cursor<'_>) -> Read<Kind> {
        let after = self
            .text(self.span(vector).end..self.span(cursor).end)
            .trim_start();
        let names = after.strip_prefix('.').or(after.strip_prefix("->"));
        let names = String::from(names.unwrap_or_default().trim());
        let mut vector = self.expression(vector)?;
        if let Some((_, target)) = vector.ty.pointer() {
            vector = self.node(
                vector.span.clone(),
                target.clone(),
                Kind::Deref(vector.into()),
            );
        }
        // Both would include a fourth lane of three, which has no value.
        let is_undefined = vector.ty.has_holes && matches!(names.as_str(), "hi" | "odd");
        match vector.ty.is_vector() && is_name(&names) && !is_undefined {
            true => Ok(Kind::Lanes(vector.into(), names)),
            false => self.unknown(cursor),
        }
    }

    /// One of `left` and `right` is a pointer.
    fn offset(
        &mut self,
        span: Span,
        left: Expression,
        sign: &'static str,
        right: Expression,
    ) -> Expression {
        let (pointer, count) = if left.ty.is_pointer() {
            (left, right)
        } else {
            (right, left)
        };
        self.node(
            span,
            pointer.ty.clone(),
            Kind::Offset(pointer.into(), sign, count.into()),
        )
    }

    fn unary(&mut self, cursor: Cursor<'_>, operand: Cursor<'_>) -> Read<Kind> {
        let (span, inner) = (self.span(cursor), self.span(operand));
        let is_postfix = span.start == inner.start;
        let operator = self.text(if is_postfix {
            inner.end..span.end
        } else {
            span.start..inner.start
        });
        let known = ["*", "&", "++", "--", "+", "-", "~", "!"];
        let Some(operator) = known.into_iter().find(|known| *known == operator.trim()) else {
            return self.unknown(cursor);
        };
        let operand = Box::new(self.expression(operand)?);
        Ok(match operator {
            "*" => Kind::Deref(operand),
            "&" => {
                self.take_address(cursor, &operand)?;
                Kind::Address(operand)
            }
            "++" | "--" => {
                self.note_assignment(&operand);
                Kind::Step(operand, &operator[1..], is_postfix)
            }
            _ => Kind::Unary(operator, operand),
        })
    }

    fn binary(
        &mut self,
        cursor: Cursor<'_>,
        left: Cursor<'_>,
        right: Cursor<'_>,
    ) -> Read<Expression> {
        let text = self
            .text(self.span(left).end..self.span(right).start)
            .trim();
        let find = |text: &str| BINARY.into_iter().find(|known| *known == text);
        let (operator, is_assignment) = match (find(text), text.strip_suffix('=')) {
            (Some(operator), _) => (Some(operator), false),
            (None, Some(before)) if before.is_empty() || find(before).is_some() => {
                (find(before), true)
            }
            _ => return self.unknown(cursor),
        };
        let (left, right) = match operator {
            Some("," | "&&" | "||") => (self.expression(left)?, self.expression(right)?),
            _ => self.pair(cursor, [left, right])?,
        };
        let kind = match operator {
            Some(sign @ ("+" | "-"))
                if !is_assignment && left.ty.is_pointer() != right.ty.is_pointer() =>
            {
                return Ok(self.offset(self.span(cursor), left, sign, right));
            }
            Some(operator) if !is_assignment => Kind::Binary(left.into(), operator, right.into()),
            _ if left.root().is_none() || left.ty.shape == Shape::Sampler => {
                return self.unknown(cursor);
            }
            _ => {
                self.note_assignment(&left);
                Kind::Assign(left.into(), operator, right.into())
            }
        };
        self.typed(cursor, kind)
    }

    fn call(&mut self, cursor: Cursor<'_>, arguments: &[Cursor<'_>]) -> Read<Kind> {
        let (callee, name) = (cursor.referenced(), cursor.name());
        let (values, definition) = (self.unordered(cursor, arguments)?, callee.definition());
        self.understood.push(self.span(cursor).start);
        // Without a prototype, no argument is converted to its parameter's type.
        let has_prototype = callee.ty().canonical().kind() == CXType_FunctionProto;
        match self.functions.get(&definition.id()) {
            Some(id)
                if (has_prototype || values.is_empty())
                    && definition.params().len() == values.len() =>
            {
                Ok(Kind::Call(*id, values))
            }
            // clang drops that operand if it knows the first.
            None if name == "__builtin_expect"
                && !matches!(values[1].as_written().kind, Kind::Literal(_)) =>
            {
                self.refuse(
                    cursor,
                    "`__builtin_expect` expects a value that is no literal",
                )
            }
            None if !self.declared.contains(&callee.id()) => Ok(Kind::BuiltIn(name, values)),
            _ => self.refuse(
                cursor,
                format!("`{name}` has no definition that fits this call"),
            ),
        }
    }
}

fn assigned_and_named(
    assigning: &[(VariableId, bool)],
    naming: &[(VariableId, bool)],
) -> Option<VariableId> {
    let mut assigned = assigning
        .iter()
        .filter(|(_, is_assigned)| *is_assigned)
        .map(|(id, _)| *id);
    assigned.find(|id| naming.contains(&(*id, false)))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word)
}

/// Whether two types differ at most in their qualifiers and in how they are spelled.
fn is_same(left: &Type, right: &Type) -> bool {
    match (&left.shape, &right.shape) {
        (Shape::Pointer(from, left), Shape::Pointer(to, right)) => {
            from == to && left.align == right.align && is_same(left, right)
        }
        (Shape::Array(_), Shape::Array(_)) => is_same(left.innermost(), right.innermost()),
        _ => left.shape == right.shape && left.name == right.name,
    }
}
