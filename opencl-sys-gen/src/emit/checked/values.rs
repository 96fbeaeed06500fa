//! Expressions, with a defined result wherever C leaves one undefined.
//!
//! Signed arithmetic wraps, a division by zero divides by one, and a float that no integer can hold
//! becomes the nearest that can. Float arithmetic keeps its shape, so the compiler fuses the same
//! operations as in the source.

use super::pointers::{pointer_type, space_of, zero};
use super::printer::{Block, Printer, splice};
use crate::bounds::Point;
use crate::ir::code::{Expression, Kind, Shape, Space, Type};
use crate::ir::kernels::Number;

impl Printer<'_> {
    /// As [`Self::value`], without a meeting after it.
    pub(super) fn bare_value(&mut self, expression: &Expression) -> String {
        let ty = &expression.ty;
        match &expression.kind {
            _ if expression.root().is_some() => {
                let mut block = Block(self.copy_limit(expression));
                let target = self.target(&mut block, expression, false);
                let value = self.read(&mut block, &target, ty);
                if block.0.is_empty() {
                    value
                } else {
                    block.giving(&value)
                }
            }
            Kind::Variable(_) | Kind::Deref(_) => unreachable!("each is its own root"),
            Kind::Sampler(sampling) => self.sampler(self.text(&expression.span), *sampling),
            Kind::Literal(_) | Kind::String(_) => self.text(&expression.span).into(),
            Kind::Null => zero(ty),
            Kind::Measure(word, operand) => format!("{word}({})", self.type_of(operand)),
            Kind::Member(whole, name, _) | Kind::Lanes(whole, name) => {
                format!("({}).{name}", self.value(whole))
            }
            Kind::Lane(vector, index) => {
                let mut block = Block::default();
                let kept = self.bind(&mut block, vector);
                let (index, test) = self.lane(&mut block, expression, vector, index, false);
                block.giving(&format!("({})({test} ? {kept}[{index}] : 0)", ty.name))
            }
            Kind::Address(inner) | Kind::Decay(inner) => {
                let (pointer, space) = self.address(inner);
                self.in_space(pointer, space, space_of(expression))
            }
            Kind::Offset(pointer, sign, count) => {
                let (start, count) = (self.value(pointer), self.operand(count));
                self.moved(pointer, &start, sign, &count)
            }
            Kind::Convert(operand, is_written) => self.conversion(operand, ty, *is_written),
            Kind::Unary("!", operand) if operand.ty.is_pointer() => {
                format!("!{}", self.integer_address(operand))
            }
            Kind::Unary("-", operand)
                if can_overflow(ty) && !matches!(operand.kind, Kind::Literal(Some(0..))) =>
            {
                arithmetic(ty, "u", "0", "-", &self.operand(operand))
            }
            Kind::Unary(operator, operand) => format!("({operator} {})", self.operand(operand)),
            Kind::Binary(left, ",", right) => {
                format!("({}, {})", self.effect(left), self.value(right))
            }
            Kind::Binary(left, operator, right) => self.binary(expression, left, operator, right),
            Kind::Choice(condition, then, otherwise) => {
                let (condition, then) = (self.condition(condition), self.value(then));
                format!("({condition}) ? {then} : {}", self.value(otherwise))
            }
            Kind::Assign(target, None, value) => {
                let (mut block, mut value) = (Block::default(), self.value(value));
                if !self.is_simple(target) {
                    value = self.keep(&mut block, &self.type_name(ty), &value);
                }
                let target = self.target(&mut block, target, true);
                let written = self.write(&mut block, &target, &value);
                block.giving(&written)
            }
            Kind::Assign(target, Some(operator), operand) => {
                self.update(target, operator, Some(operand), false)
            }
            Kind::Step(target, sign, is_postfix) => self.update(target, sign, None, *is_postfix),
            Kind::Call(function, arguments) => {
                let mut text = self.copy_of(*function) + "(clrt";
                for argument in arguments {
                    // clang copies a struct only after the other arguments, which may change it.
                    let mut block = Block::default();
                    let value = match argument.ty.shape {
                        Shape::Record { .. } => {
                            let kept = self.bind(&mut block, argument);
                            block.giving(&kept)
                        }
                        _ => self.value(argument),
                    };
                    text.extend([", ", &value]);
                    text.extend(
                        (argument.ty.shape == Shape::Sampler)
                            .then(|| format!(", {}", self.sampling(argument))),
                    );
                }
                text + ")"
            }
            Kind::BuiltIn(name, arguments) => self.built_in(expression, name, arguments),
            Kind::List(values) => {
                let edits = values
                    .iter()
                    .map(|value| (value.span.clone(), self.value(value)))
                    .collect();
                splice(&self.code.text, expression.span.clone(), edits)
            }
        }
    }

    /// Text that can stand beside any operator.
    pub(super) fn operand(&mut self, expression: &Expression) -> String {
        let text = self.value(expression);
        match expression.as_written().kind {
            Kind::Binary(..) | Kind::Choice(..) | Kind::List(_) | Kind::Convert(..) => {
                format!("({text})")
            }
            _ => text,
        }
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, expression: &Expression) -> String {
        match &expression.kind {
            Kind::Step(target, sign, _) => self.update(target, sign, None, false),
            Kind::Binary(left, ",", right) => {
                format!("({}, {})", self.effect(left), self.effect(right))
            }
            _ => self.value(expression),
        }
    }

    /// The value, or the address of a pointer.
    pub(super) fn number(&mut self, expression: &Expression) -> String {
        if expression.ty.is_pointer() {
            self.integer_address(expression)
        } else {
            self.value(expression)
        }
    }

    /// Computes a value now, and returns the name of a temporary that has it.
    pub(super) fn bind(&mut self, block: &mut Block, expression: &Expression) -> String {
        let value = self.value(expression);
        self.keep(block, &self.type_name(&expression.ty), &value)
    }

    fn integer_address(&mut self, pointer: &Expression) -> String {
        format!(
            "{}_address({})",
            pointer_type(space_of(pointer)),
            self.value(pointer)
        )
    }

    /// Makes a pointer generic, if the two spaces differ.
    fn in_space(&mut self, pointer: String, from: Space, to: Space) -> String {
        if from == to {
            return pointer;
        }
        let mut block = Block::default();
        let kept = self.keep(&mut block, pointer_type(from), &pointer);
        block.giving(&format!("clrt_private_add(clrt_private_to({kept}.base, {kept}.size, {kept}.unit, {kept}.name), {kept}.at)"))
    }

    fn conversion(&mut self, operand: &Expression, to: &Type, is_written: bool) -> String {
        match (operand.ty.pointer(), to.pointer()) {
            (Some((from, _)), Some((to, _))) => {
                let pointer = self.value(operand);
                self.in_space(pointer, from, to)
            }
            (Some(_), None) => format!("(({}){})", to.name, self.integer_address(operand)),
            _ => {
                let value = self.value(operand);
                let converted = to_integer(&value, &operand.ty, to);
                converted.unwrap_or_else(|| {
                    if is_written {
                        format!("({})({value})", to.name)
                    } else {
                        value
                    }
                })
            }
        }
    }

    fn binary(
        &mut self,
        whole: &Expression,
        left: &Expression,
        operator: &str,
        right: &Expression,
    ) -> String {
        let (ty, wrapping) = (&whole.ty, self.wrapping(whole));
        let wraps = can_overflow(ty) && matches!(operator, "+" | "-" | "*");
        if left.ty.is_pointer() || right.ty.is_pointer() || self.meets(Point::on(left)) {
            let (first, second) = (self.condition(left), self.number(right));
            return match operator {
                "-" => format!("(long)({first} - {second}) / (long){}", self.stride(left)),
                _ => format!("({first}) {operator} ({second})"),
            };
        } else if wraps && !ty.is_vector() {
            return format!(
                "({})({})",
                ty.name,
                self.unsigned(whole, left, operator, right)
            );
        }
        let mut block = Block::default();
        let is_guarded = is_integer(ty) && matches!(operator, "/" | "%") && !is_safe_divisor(right);
        let (first, second) = match &left.kind {
            _ if is_guarded && !(self.is_simple(left) && self.is_simple(right)) => {
                (self.bind(&mut block, left), self.bind(&mut block, right))
            }
            // A long chain must not nest its parentheses, which compilers limit.
            Kind::Binary(_, inner, _) if is_same_level(inner, operator) && !is_guarded => {
                (self.value(left), self.operand(right))
            }
            _ => (self.operand(left), self.operand(right)),
        };
        match is_guarded || wraps {
            true => block.giving(&arithmetic(ty, wrapping, &first, operator, &second)),
            false => format!("{first} {operator} {second}"),
        }
    }

    /// What comes before the name of a signed type to give the one that an operation is computed in: the
    /// unsigned type, or one that is signed where the launch has proved that it does not overflow.
    fn wrapping(&self, operation: &Expression) -> &'static str {
        if self.plan.proof.exact.contains(&operation.id) {
            "clrt_"
        } else {
            "u"
        }
    }

    /// A sum or a product of signed scalars, computed in their unsigned type.
    fn unsigned(
        &mut self,
        whole: &Expression,
        left: &Expression,
        operator: &str,
        right: &Expression,
    ) -> String {
        let (ty, wrapping) = (&whole.ty, self.wrapping(whole));
        let mut side = |side: &Expression, is_left: bool| match &side.kind {
            Kind::Binary(left, inner @ ("+" | "-" | "*"), right)
                if side.ty.shape == ty.shape
                    && !left.ty.is_pointer()
                    && self.wrapping(side) == wrapping =>
            {
                let text = self.unsigned(side, left, inner, right);
                if is_left && is_same_level(inner, operator) {
                    text
                } else {
                    format!("({text})")
                }
            }
            _ => format!("({wrapping}{}){}", ty.name, self.operand(side)),
        };
        format!("{} {operator} {}", side(left, true), side(right, false))
    }

    /// A compound assignment, or with no operand a step by one. Gives the old value if `gives_old`.
    fn update(
        &mut self,
        whole: &Expression,
        operator: &str,
        operand: Option<&Expression>,
        gives_old: bool,
    ) -> String {
        let (mut block, ty) = (Block::default(), &whole.ty);
        let right = match operand {
            Some(operand) if self.is_simple(whole) && self.is_simple(operand) => {
                self.operand(operand)
            }
            Some(operand) => self.bind_factors(&mut block, operand),
            None if ty.is_vector() => format!("({})(1)", ty.name),
            None => "1".into(),
        };
        let mut target = self.target(&mut block, whole, true);
        self.test_once(&mut block, &mut target);
        let mut old = self.read(&mut block, &target, ty);
        if gives_old || !self.is_simple(whole) {
            old = self.keep(&mut block, &self.type_name(ty), &old);
        }
        // clang has converted the operand to the type of the computation, except for a shift.
        let computed = operand.map_or(ty, |operand| {
            if matches!(operator, "<<" | ">>") {
                ty
            } else {
                &operand.ty
            }
        });
        let new = match ty.is_pointer() {
            true => self.moved(whole, &old, operator, &right),
            false if operand.is_some_and(is_safe_divisor) && matches!(operator, "/" | "%") => {
                format!("{old} {operator} {right}")
            }
            false => arithmetic(computed, self.wrapping(whole), &old, operator, &right),
        };
        let mut new = to_integer(&new, computed, ty).unwrap_or(new);
        if !self.is_simple(whole) {
            new = self.keep(&mut block, &ty.name, &new);
        }
        let written = self.write(&mut block, &target, &new);
        match gives_old {
            true => block.giving(&format!("{written}; {old}")),
            false => block.giving(&written),
        }
    }

    /// Whether an expression has no effect and no check, so that it can be repeated or moved.
    fn is_simple(&self, expression: &Expression) -> bool {
        match &expression.kind {
            Kind::Literal(_) | Kind::Measure(..) => true,
            // Another work-item may change a variable in memory between two reads.
            Kind::Variable(id) => !self.code.variables[*id].is_in_memory,
            Kind::Convert(inner, _)
            | Kind::Unary(_, inner)
            | Kind::Member(inner, ..)
            | Kind::Lanes(inner, _) => self.is_simple(inner),
            Kind::Binary(left, operator, right) => {
                (!matches!(*operator, "/" | "%") || is_safe_divisor(right))
                    && self.is_simple(left)
                    && self.is_simple(right)
            }
            _ => false,
        }
    }

    /// As `bind`, but a product of floats stays one, for the compiler to fuse with the next addition.
    fn bind_factors(&mut self, block: &mut Block, expression: &Expression) -> String {
        match &expression.kind {
            _ if is_integer(&expression.ty) => self.bind(block, expression),
            Kind::Binary(left, "*", right) => {
                format!("({} * {})", self.bind(block, left), self.bind(block, right))
            }
            Kind::Unary(sign @ ("-" | "+"), operand) => {
                format!("({sign}{})", self.bind_factors(block, operand))
            }
            Kind::Convert(operand, _) if operand.ty.shape == expression.ty.shape => {
                self.bind_factors(block, operand)
            }
            _ => self.bind(block, expression),
        }
    }
}

/// One operation in the type `ty`. The operands have no effects, or the operator is no division.
fn arithmetic(ty: &Type, wrapping: &str, left: &str, operator: &str, right: &str) -> String {
    let name = &ty.name;
    match (ty.number(), operator) {
        (Some(number), "/" | "%") if !number.is_float() => {
            let mut is_bad = format!("{right} == ({name})(0)");
            if number.is_signed() {
                let least = format!(
                    "({name})(({})(1ul << {}))",
                    number.scalar,
                    number.scalar_size * 8 - 1
                );
                is_bad += &format!(" || ({right} == ({name})(-1) && {left} == {least})");
            }
            format!("{left} {operator} ({is_bad} ? ({name})(1) : ({name})({right}))")
        }
        (_, "+" | "-" | "*") if can_overflow(ty) && ty.is_vector() => {
            format!(
                "as_{name}(as_u{name}(({name})({left})) {operator} as_u{name}(({name})({right})))"
            )
        }
        (_, "+" | "-" | "*") if can_overflow(ty) => {
            format!("(({name})(({wrapping}{name}){left} {operator} ({wrapping}{name}){right}))")
        }
        _ => format!("{left} {operator} {right}"),
    }
}

fn is_integer(ty: &Type) -> bool {
    ty.number().is_some_and(|number| !number.is_float())
}

/// Scalars below `int` are computed as `int`, so an operation has their type only in `++` and `--`.
fn can_overflow(ty: &Type) -> bool {
    ty.number()
        .is_some_and(|number| number.is_signed() && (number.scalar_size >= 4 || number.lanes > 1))
}

fn is_safe_divisor(divisor: &Expression) -> bool {
    // A vector of `char` takes only the literal's lowest byte.
    let highest = if divisor.ty.is_vector() {
        0x7f
    } else {
        0x7fff_ffff
    };
    matches!(divisor.as_written().kind, Kind::Literal(Some(value)) if (1..=highest).contains(&value))
}

fn is_same_level(inner: &str, outer: &str) -> bool {
    inner == outer || matches!((inner, outer), ("+", "-") | ("-", "+"))
}

/// The conversion of a scalar float to an integer. `None` for other types.
fn to_integer(value: &str, from: &Type, to: &Type) -> Option<String> {
    let (from, to) = (from.number()?, to.number()?);
    (from.is_float() && !to.is_float()).then(|| format!("(({to}){})", within(value, from, to)))
}

/// Floats, moved into the range of the integer `to`. NaN becomes the lowest.
pub(super) fn within(value: &str, from: Number, to: Number) -> String {
    let bits = to.scalar_size * 8 - u64::from(to.is_signed());
    let lowest = if to.is_signed() { -(1i128 << bits) } else { 0 };
    // The highest integer that a float with this many significant bits can hold.
    let highest = |digits: u64| (1i128 << bits) - (1 << bits.saturating_sub(digits));
    let lanes = if from.lanes > 1 {
        from.lanes.to_string()
    } else {
        String::new()
    };
    match from.scalar {
        "double" => format!(
            "fmin(fmax({value}, -(clrt_double){}ul), (clrt_double)(sizeof(clrt_double) == 8 ? {}ul : {}ul))",
            -lowest,
            highest(53),
            highest(24)
        ),
        "half" => format!(
            "fmin(fmax(convert_float{lanes}({value}), {lowest}.0f), {}.0f)",
            highest(24)
        ),
        _ => format!("fmin(fmax({value}, {lowest}.0f), {}.0f)", highest(24)),
    }
}
