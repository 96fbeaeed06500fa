//! Checked pointers, and the names of the types that they point to.

use super::printer::{About, Printer};
use crate::ir::code::{Expression, Kind, Shape, Space, Type, VariableId};

pub(super) fn qualifier(space: Space) -> &'static str {
    match space {
        Space::Global => "global ",
        Space::Constant => "constant ",
        Space::Local => "local ",
        Space::Private => "",
    }
}

pub(super) fn pointer_type(space: Space) -> &'static str {
    match space {
        Space::Global => "clrt_global",
        Space::Constant => "clrt_constant",
        Space::Local => "clrt_local",
        Space::Private => "clrt_private",
    }
}

pub(super) fn pointer_name(name: &str) -> String {
    format!("clrt_p_{name}")
}

pub(super) fn space_of(pointer: &Expression) -> Space {
    pointer
        .ty
        .pointer()
        .map_or(Space::Private, |(space, _)| space)
}

pub(super) fn zero(ty: &Type) -> String {
    match &ty.shape {
        Shape::Pointer(space, _) => format!("{}_to(0, 0, 1, 0)", pointer_type(*space)),
        Shape::Record { .. } => format!("({}){{}}", ty.name),
        _ => "0".into(),
    }
}

/// Whether a type's name alone gives its layout on the device.
fn has_usable_name(ty: &Type) -> bool {
    !ty.is_array() && !ty.name.contains('(')
}

impl Printer<'_> {
    pub(super) fn type_name(&self, ty: &Type) -> String {
        match ty.pointer() {
            Some((space, _)) => pointer_type(space).into(),
            None if ty.name == "double" => "clrt_double".into(),
            None => ty.name.clone(),
        }
    }

    pub(super) fn variable(&self, id: VariableId) -> String {
        let variable = &self.code.variables[id];
        match variable.ty.is_pointer() {
            // These are all declared at the start of the function.
            true if !variable.is_param => format!("clrt_p{id}_{}", variable.name),
            true => pointer_name(&variable.name),
            false if self.plan.copied.contains(&id) => format!("clrt_argument({})", variable.name),
            false => variable.name.clone(),
        }
    }

    /// A pointer to the start of an argument or a variable.
    pub(super) fn pointer_to(
        &mut self,
        space: Space,
        id: VariableId,
        start: &str,
        size: &str,
        unit: &str,
    ) -> String {
        let variable = &self.code.variables[id];
        let (name, flag) = (
            self.shared.name(&variable.name),
            if variable.is_const {
                " | clrt_const"
            } else {
                ""
            },
        );
        format!(
            "{}_to(({}char *){start}, {size}, {unit}, {name}{flag})",
            pointer_type(space),
            qualifier(space)
        )
    }

    /// The address of a variable, an element or a member, and its address space.
    pub(super) fn address(&mut self, part: &Expression) -> (String, Space) {
        match &part.kind {
            Kind::Deref(pointer) => (self.value(pointer), space_of(pointer)),
            Kind::Member(whole, name, _) => {
                let (pointer, space) = self.address(whole);
                let offset = format!("__builtin_offsetof({}, {name})", self.type_of(whole));
                (
                    format!("{}_add({pointer}, {offset})", pointer_type(space)),
                    space,
                )
            }
            Kind::Variable(id) => {
                let variable = &self.code.variables[*id];
                let (name, mut unit, mut ty) =
                    (self.variable(*id), self.variable(*id), &variable.ty);
                while let Shape::Array(element) = &ty.shape {
                    (unit, ty) = (unit + "[0]", element);
                }
                let (start, size, unit) = (
                    format!("&{name}"),
                    format!("sizeof {name}"),
                    format!("sizeof {unit}"),
                );
                (
                    self.pointer_to(variable.space, *id, &start, &size, &unit),
                    variable.space,
                )
            }
            _ => unreachable!("the analysis has refused any other address"),
        }
    }

    /// `pointer`, whose text is `start`, moved by `count` of its elements.
    pub(super) fn moved(
        &self,
        pointer: &Expression,
        start: &str,
        sign: &str,
        count: &str,
    ) -> String {
        let sign = sign.trim_start_matches('+');
        format!(
            "{}_add({start}, {sign}(ulong){count} * {})",
            pointer_type(space_of(pointer)),
            self.stride(pointer)
        )
    }

    pub(super) fn stride(&self, pointer: &Expression) -> String {
        match pointer.ty.pointer() {
            Some((_, target)) if has_usable_name(target) => self.stride_of(target),
            _ => format!("sizeof({})", self.target_type(pointer)),
        }
    }

    pub(super) fn stride_of(&self, ty: &Type) -> String {
        if ty.shape == Shape::Void {
            "1".into()
        } else {
            format!("sizeof({})", ty.name)
        }
    }

    /// The type of an expression, in words that stay right whatever constants are chosen at load.
    pub(super) fn type_of(&self, expression: &Expression) -> String {
        match &expression.kind {
            _ if expression.ty.is_pointer() => format!("{}char *", qualifier(space_of(expression))),
            _ if has_usable_name(&expression.ty) => expression.ty.name.clone(),
            Kind::Variable(id) => format!("__typeof__({})", self.variable(*id)),
            Kind::Member(whole, name, _) => {
                format!("__typeof__((({} *)0)->{name})", self.type_of(whole))
            }
            Kind::Deref(pointer) => self.target_type(pointer),
            _ => format!("__typeof__({})", expression.ty.name),
        }
    }

    fn target_type(&self, pointer: &Expression) -> String {
        match &pointer.kind {
            Kind::Decay(array) => format!("__typeof__(**({} *)0)", self.type_of(array)),
            Kind::Address(inner) => self.type_of(inner),
            Kind::Choice(_, first, inner) if matches!(first.kind, Kind::Null) => {
                self.target_type(inner)
            }
            Kind::Offset(inner, ..)
            | Kind::Step(inner, ..)
            | Kind::Assign(inner, ..)
            | Kind::Choice(_, inner, _)
            | Kind::Binary(_, _, inner) => self.target_type(inner),
            _ => format!(
                "__typeof__({})",
                pointer.ty.pointer().map_or("", |(_, target)| &target.name)
            ),
        }
    }

    /// Whether `size` bytes can be read or written at `pointer`, a temporary. `place` has the site.
    pub(super) fn fits(
        &mut self,
        place: &Expression,
        (pointer, space): (&str, Space),
        size: &str,
        align: &str,
        writes: bool,
    ) -> String {
        let about = About {
            writes,
            unit: "element",
            name: None,
        };
        let check = format!("{}_fits", pointer_type(space));
        self.test(
            &check,
            place,
            about,
            &format!("{pointer}, {size}, {align}, {writes}"),
        )
    }
}
