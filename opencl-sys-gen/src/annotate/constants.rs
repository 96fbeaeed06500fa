//! Gives each constant the type of its group.

use std::collections::HashMap;

use super::schema::{Annotations, best_match};
use crate::ir::{Constant, Group, Ir, Primitive, Type, Types, Value};

/// Types the constants of `ir`. One that `pinned` has too keeps the type it has there, since
/// older releases have few usable headings.
pub(super) fn give_types(annotations: &Annotations, ir: &mut Ir, pinned: Option<&Ir>) {
    let known = pinned.iter().flat_map(|pinned| &pinned.constants);
    let known: HashMap<&str, &Constant> = known.map(|c| (c.name.as_str(), c)).collect();
    let types = Types::new(&ir.types);
    for constant in &mut ir.constants {
        let known = known.get(constant.name.as_str());
        let by_heading = || is_error(constant).then_some(Group::Error);
        let group = best_match(&annotations.groups, &constant.name).map(|group| **group);
        let group = group.or_else(|| known.map_or_else(by_heading, |known| known.group));
        let heading = constant.heading.as_deref().unwrap_or("");
        let has_type = best_match(&annotations.types, &constant.name).is_some()
            || type_in(heading).is_some_and(|ty| types.primitive(&ty).is_some());
        let is_guessed_error = group.is_none() && !has_type && looks_like_error(constant);
        let group = group.or(is_guessed_error.then_some(Group::Error));
        let candidates = [
            group.map(|_| Type::named("cl_int")),
            best_match(&annotations.types, &constant.name).map(|name| spelled(name)),
            known.map(|known| known.ty.clone()),
            annotations.headings.get(heading).map(|name| spelled(name)),
            type_in(heading),
        ];
        // C's value matters more than the group, so a type that cannot hold it is passed over.
        let fits = |ty: &Type| types.holds(ty, &constant.value);
        let stated = candidates.into_iter().flatten().find(fits);
        // A cast names a type too, and a float's type is never in doubt.
        let is_literal = opencl_name(&constant.ty).is_some()
            && matches!(constant.value, Value::Int(_) | Value::ByWidth { .. });
        let is_inherited_guess =
            known.is_some_and(|known| known.is_guessed && stated.as_ref() == Some(&known.ty));
        constant.is_guessed =
            stated.is_none() && is_literal || is_inherited_guess || is_guessed_error;
        if let Some(ty) = stated.or_else(|| opencl_name(&constant.ty).filter(fits)) {
            constant.group = group.filter(|_| ty.name() == Some("cl_int"));
            constant.ty = ty;
        }
    }
}

pub(super) fn spelled(name: &str) -> Type {
    match name {
        "size_t" => Type::Primitive(Primitive::Usize),
        _ => Type::named(name),
    }
}

/// The type in headings like "cl_mem_flags - bitfield" and "Additional cl_context_properties".
fn type_in(heading: &str) -> Option<Type> {
    let mut words = heading
        .split([' ', ',', ':'])
        .filter(|word| !word.eq_ignore_ascii_case("additional"));
    words.next().map(Type::named)
}

fn is_error(constant: &Constant) -> bool {
    let heading = constant.heading.as_deref().unwrap_or("").to_lowercase();
    heading.contains("error") && matches!(constant.value, Value::Int(..=0))
}

/// Other people's headers often have no headings. Extensions get their codes from -1000 down.
fn looks_like_error(constant: &Constant) -> bool {
    let name = constant.name.to_uppercase();
    let is_named_so = name.contains("ERR") || name.contains("INVALID");
    let is_code =
        matches!(constant.value, Value::Int(code @ -99_999..0) if code <= -1000 || is_named_so);
    constant.origin.added && !constant.in_enum && is_code
}

/// OpenCL's name for a C type.
fn opencl_name(ty: &Type) -> Option<Type> {
    Some(Type::named(match ty {
        Type::Primitive(Primitive::I32) => "cl_int",
        Type::Primitive(Primitive::U32) => "cl_uint",
        Type::Primitive(Primitive::I64) => "cl_long",
        Type::Primitive(Primitive::U64) => "cl_ulong",
        Type::Primitive(Primitive::F32) => "cl_float",
        Type::Primitive(Primitive::F64) => "cl_double",
        _ => return None,
    }))
}
