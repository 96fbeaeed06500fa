//! Checks what the later stages rely on, so that they need no checks of their own.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::headers::{FORMAT, Ir, Item, Macro, TypeDef, TypeKind};
use super::layout::{Target, Types};
use super::types::{Param, Signature, Type};
use crate::input::MAX_DEPTH;

/// The most types that one definition may expand to.
const MAX_PARTS: usize = 100_000;

type Check = Result<(), String>;

pub(crate) fn is_identifier(name: &str) -> bool {
    let valid = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let starts_well = name.starts_with(|c: char| valid(c) && !c.is_ascii_digit());
    starts_well && name != "_" && name.len() <= 200 && name.chars().all(valid)
}

fn require(holds: bool, cause: impl Display) -> Check {
    if holds {
        Ok(())
    } else {
        Err(cause.to_string())
    }
}

impl Ir {
    /// The error is a cause, for the caller to put behind a file's name.
    pub fn validate(&self) -> Check {
        require(
            self.format == FORMAT,
            format_args!("unknown format {}", self.format),
        )?;
        let ascending = !self.versions.is_empty() && self.versions.is_sorted_by(|a, b| a < b);
        require(ascending, "the versions are missing or out of order")?;
        let types = Types::new(&self.types);
        let checker = Checker {
            ir: self,
            extensions: self.extensions.iter().map(Item::name).collect(),
        };
        check_nesting(&self.types)?;
        for name in ["cl_int", "cl_uint", "cl_platform_id"] {
            types.value_type(&Type::named(name))?;
        }
        let tables = self.types.iter().filter(|t| t.kind == TypeKind::Table);
        let has_table = tables.count() == 1 && !self.slots.is_empty();
        require(has_table, "there must be one dispatch table, with slots")?;
        distinct(self.slots.iter().map(Item::name))?;
        distinct(self.extensions.iter().map(Item::name))?;

        checker.each(&self.extensions, |extension| {
            let is_same = extension.origin.extension.as_ref() == Some(&extension.name);
            require(is_same, "its origin names another extension")
        })?;
        checker.each(&self.types, |definition| types.check_definition(definition))?;
        checker.each(&self.constants, |constant| {
            let holds = types.holds(&constant.ty, &constant.value);
            require(holds, format_args!("its value is no `{}`", constant.ty))
        })?;
        let constants = self.constants.iter().map(Item::name).collect();
        checker.each(&self.macros, |item| item.check(&constants))?;
        checker.each(&self.slots, |slot| types.check_signature(&slot.signature))?;
        checker.each(&self.functions, |function| {
            let slot = function
                .slot
                .map(|index| self.slots.get(index).map(Item::name));
            let in_place = slot.is_none_or(|name| name == Some(&function.name));
            require(in_place, "its slot holds another function")?;
            types.check_signature(&function.signature)
        })
    }
}

impl Macro {
    /// Whether the body is arithmetic on parameters, `constants` and decimal numbers.
    pub fn check(&self, constants: &HashSet<&str>) -> Check {
        const OPERATORS: [&str; 8] = ["<<", ">>", "&", "|", "^", "+", "-", "*"];
        distinct(self.params.iter().map(String::as_str))?;
        let (mut depth, mut wants_operand) = (0, true);
        for (index, token) in self.body.split(' ').enumerate() {
            let is_operand = self.params.iter().any(|param| param == token)
                || constants.contains(token)
                || token.parse::<u32>().is_ok_and(|n| n.to_string() == token);
            match token {
                _ if index > 16 * MAX_DEPTH => return Err("its body is too long".into()),
                "(" if wants_operand && depth < MAX_DEPTH => depth += 1,
                ")" if !wants_operand && depth > 0 => depth -= 1,
                _ if wants_operand && is_operand => wants_operand = false,
                _ if !wants_operand && OPERATORS.contains(&token) => wants_operand = true,
                _ => return Err(format!("its body has an unexpected `{token}`")),
            }
        }
        require(depth == 0 && !wants_operand, "its body is cut off")
    }
}

struct Checker<'a> {
    ir: &'a Ir,
    extensions: HashSet<&'a str>,
}

impl Checker<'_> {
    fn each<T: Item>(&self, items: &[T], check: impl Fn(&T) -> Check) -> Check {
        let mut seen = HashSet::new();
        items.iter().try_for_each(|item| {
            let origin = item.origin();
            let first = seen.insert((item.name(), &origin.header, &origin.extension, origin.since));
            require(first, "it occurs twice")
                .and_then(|()| self.common(item))
                .and_then(|()| check(item))
                .map_err(|cause| format!("`{}` of {}: {cause}", item.name(), origin.header))
        })
    }

    fn common(&self, item: &impl Item) -> Check {
        let origin = item.origin();
        require(is_identifier(item.name()), "the name is no C identifier")?;
        let printable = !origin.header.contains(char::is_control);
        require(printable, "the header's name is no file name")?;
        let versions = [Some(origin.since), origin.until, origin.deprecated];
        for version in versions.iter().flatten() {
            let is_known = self.ir.versions.contains(version);
            require(is_known, format_args!("unknown version {version}"))?;
        }
        origin.extension.iter().try_for_each(|name| {
            let is_known = self.extensions.contains(name.as_str());
            require(is_known, format_args!("unknown extension `{name}`"))
        })
    }
}

impl Types<'_> {
    pub fn check_definition(&self, definition: &TypeDef) -> Check {
        distinct(definition.tag.as_deref().into_iter())?;
        let align = match &definition.kind {
            TypeKind::Alias(ty) => return self.spelled(ty),
            TypeKind::Opaque | TypeKind::Table => return Ok(()),
            TypeKind::Vector { element, align, .. } => {
                let number = self.primitive(element).is_some();
                require(number, "its element is no number")?;
                *align
            }
            TypeKind::Record { fields, align, .. } => {
                require(!fields.is_empty(), "it has no fields")?;
                self.members(fields)?;
                align.unwrap_or(1)
            }
        };
        let valid = align.is_power_of_two() && align <= 1 << 16;
        require(valid, format_args!("{align} is no alignment"))?;
        self.value_type(&Type::named(&definition.name))
    }

    pub fn check_signature(&self, signature: &Signature) -> Check {
        self.members(&signature.params)?;
        let is_odd = |ty: &Type| {
            let measured = ty.name().and_then(|name| self.get(name)?.measured.as_ref());
            measured.is_some_and(|layout| !layout.passes)
        };
        if let Some(ty) = signature.parts().find(|ty| self.contains(ty, &is_odd)) {
            return Err(format!("Rust may not pass `{ty}` by value as C does"));
        }
        match &signature.returns {
            Type::Void => Ok(()),
            returns => self.value_type(returns),
        }
    }

    fn members(&self, members: &[Param]) -> Check {
        distinct(members.iter().map(|member| member.name.as_str()))?;
        members
            .iter()
            .try_for_each(|member| self.value_type(&member.ty))
    }

    /// A type that a field or parameter can have.
    fn value_type(&self, ty: &Type) -> Check {
        self.spelled(ty)?;
        let sized = self.layout(ty, Target::X86_64).is_some();
        require(
            sized,
            format_args!("`{ty}` has no size, or one above the limit of 1 GiB"),
        )
    }

    fn spelled(&self, ty: &Type) -> Check {
        match ty {
            Type::Void | Type::Primitive(_) => Ok(()),
            Type::Named(name) if self.get(name).is_some() => Ok(()),
            Type::Named(name) => Err(format!("it needs the missing type `{name}`")),
            Type::ConstPointer(to) | Type::MutPointer(to) | Type::Array(to, _) => self.spelled(to),
            Type::Function(signature) => self.check_signature(signature),
        }
    }
}

fn distinct<'a>(mut names: impl Iterator<Item = &'a str>) -> Check {
    let mut seen = HashSet::new();
    names.try_for_each(|name| {
        require(
            is_identifier(name),
            format_args!("`{name}` is no C identifier"),
        )?;
        require(seen.insert(name), format_args!("`{name}` occurs twice"))
    })
}

/// Refuses definitions that contain themselves, or that nest or expand beyond the limits.
pub(crate) fn check_nesting(definitions: &[TypeDef]) -> Check {
    let types = Types::new(definitions);
    let mut known = HashMap::new();
    match (definitions.iter()).find(|ty| measure(ty, &types, 0, &mut known).is_none()) {
        Some(TypeDef { name, origin, .. }) => Err(format!(
            "`{name}` of {} contains itself, or passes the limit of {MAX_DEPTH} nested types or {MAX_PARTS} parts",
            origin.header
        )),
        None => Ok(()),
    }
}

/// The height of a definition and the number of its parts.
fn measure<'a>(
    definition: &'a TypeDef,
    types: &Types<'a>,
    depth: usize,
    known: &mut HashMap<&'a str, (usize, usize)>,
) -> Option<(usize, usize)> {
    if depth > MAX_DEPTH {
        return None;
    }
    let (mut height, mut parts) = (1, 1);
    for mut ty in definition.kind.parts() {
        while let Type::Array(of, _) = ty {
            ty = of;
        }
        // A struct may point to itself, but a typedef may not.
        let is_alias = matches!(definition.kind, TypeKind::Alias(_));
        let names = if is_alias {
            ty.mentions()
        } else {
            ty.name().into_iter().collect()
        };
        for inner in names.into_iter().filter_map(|name| types.get(name)) {
            let extent = match known.get(inner.name.as_str()) {
                Some(extent) => *extent,
                None => measure(inner, types, depth + 1, known)?,
            };
            known.insert(&inner.name, extent);
            height = height.max(extent.0 + 1);
            parts += extent.1;
        }
    }
    (height <= MAX_DEPTH && parts <= MAX_PARTS).then_some((height, parts))
}
