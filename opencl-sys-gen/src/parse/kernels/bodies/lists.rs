//! Lists of values in braces: initializers and literals.

use clang_sys::*;

use super::reader::{KEPT_IN_MEMORY, Read, Reader};
use crate::ir::code::{Expression, Kind};
use crate::parse::cursor::Cursor;

impl Reader<'_> {
    pub(super) fn list(&mut self, cursor: Cursor<'_>) -> Read<Expression> {
        let (mut values, earlier) = (Vec::new(), self.assignments.len());
        self.list_values(cursor, &mut values)?;
        // A compiler computes the values in the order of the members, and drops needless ones.
        if self.assignments.len() > earlier {
            return self.refuse(cursor, "a list of values has an assignment in it");
        }
        // libclang does not show that conversion, so the checks could not limit the float.
        if values.iter().any(|value| self.may_not_fit_integer(value))
            && self.types.holds_integer_vector(cursor.ty())
        {
            return self.refuse(cursor, "a float may fill a vector of integers in this list");
        }
        let has_values = values.len() > 1;
        let list = self.typed(cursor, Kind::List(values))?;
        // Where braces are left out, another length moves a value to a member of another type.
        match has_values && !list.ty.innermost().is_fixed {
            true => self.refuse(
                cursor,
                "a list fills a struct whose size a constant chooses",
            ),
            false => Ok(list),
        }
    }

    /// Collects the values of an initializer or a literal, at any depth, without their designators.
    fn list_values(&mut self, cursor: Cursor<'_>, values: &mut Vec<Expression>) -> Read<()> {
        let mut children = cursor.children();
        children.retain(|child| child.is_expression());
        let is_designated = match self.text(self.span(cursor)).as_bytes() {
            // A number such as `.5f` starts with a dot too.
            [b'.', b'0'..=b'9', ..] => false,
            [b'.' | b'[', ..] => cursor.kind() == CXCursor_UnexposedExpr,
            _ => false,
        };
        match (cursor.kind(), children.last()) {
            // A compiler repeats only a constant value over a range of elements.
            (_, Some(last))
                if is_designated
                    && (self.text(self.span(cursor).start..self.span(*last).start))
                        .contains("...") =>
            {
                self.unknown(cursor)
            }
            (CXCursor_InitListExpr, _)
                if children.iter().any(|child| child.offsets().is_empty()) =>
            {
                self.refuse(cursor, "a designator names a member of an unnamed struct")
            }
            (CXCursor_InitListExpr, _) => children
                .iter()
                .try_for_each(|child| self.list_values(*child, values)),
            (kind, Some(last))
                if kind == CXCursor_CompoundLiteralExpr
                    || is_designated && self.span(*last) != self.span(cursor) =>
            {
                self.list_values(*last, values)
            }
            _ => {
                values.push(self.expression(cursor)?);
                match values.last().is_some_and(|value| value.ty.is_pointer()) {
                    true => self.refuse(cursor, KEPT_IN_MEMORY),
                    false => Ok(()),
                }
            }
        }
    }

    /// Whether `value` is a scalar float, other than a literal that fits every integer.
    fn may_not_fit_integer(&self, value: &Expression) -> bool {
        let literal = self
            .text(value.span.clone())
            .trim_end_matches(['f', 'F'])
            .parse::<f64>();
        value
            .ty
            .number()
            .is_some_and(|number| number.is_float() && number.lanes == 1)
            && !literal.is_ok_and(|literal| (0.0..=127.0).contains(&literal))
    }
}
