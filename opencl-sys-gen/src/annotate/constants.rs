//! Gives each constant the type of its group.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::patterns::{best_match, check_match, replace_patterns};
use crate::error::nearest;
use crate::ir::{Constant, Doubt, Group, Ir, Item, Primitive, Type, Types, Value};

/// The contents of `constants.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConstantTypes {
    #[serde(rename = "format")]
    _format: i64,
    #[serde(default)]
    headings: BTreeMap<String, String>,
    #[serde(default)]
    types: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    groups: BTreeMap<Group, Vec<String>>,
    /// The right type of constants that were released with another, which they keep.
    #[serde(default)]
    mistyped: BTreeMap<String, Vec<String>>,
}

/// The same tables in an overlay, which can hold others too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ConstantTables {
    headings: BTreeMap<String, String>,
    types: BTreeMap<String, Vec<String>>,
    groups: BTreeMap<Group, Vec<String>>,
}

impl From<ConstantTables> for ConstantTypes {
    fn from(tables: ConstantTables) -> Self {
        Self {
            _format: super::FORMAT,
            headings: tables.headings,
            types: tables.types,
            groups: tables.groups,
            mistyped: BTreeMap::new(),
        }
    }
}

impl ConstantTypes {
    /// Adds an overlay's entries, which replace those of the same heading or pattern.
    pub(super) fn add_overlay(&mut self, overlay: Self) {
        self.headings.extend(overlay.headings);
        replace_patterns(&mut self.types, overlay.types);
        replace_patterns(&mut self.groups, overlay.groups);
    }

    /// Types the constants of `ir`. One that `pinned` has too keeps the type it has there, since
    /// older releases have few usable headings.
    pub fn apply(&self, ir: &mut Ir, pinned: Option<&Ir>) {
        let known = pinned.iter().flat_map(|pinned| &pinned.constants);
        let known: HashMap<&str, &Constant> = known.map(|c| (c.name.as_str(), c)).collect();
        let types = Types::new(&ir.types);
        for constant in &mut ir.constants {
            let known = known.get(constant.name.as_str());
            let by_heading = || is_error(constant).then_some(Group::Error);
            let group = best_match(&self.groups, &constant.name).copied();
            let group = group.or_else(|| known.map_or_else(by_heading, |known| known.group));
            let heading = constant.heading.as_deref().unwrap_or("");
            let has_type = best_match(&self.types, &constant.name).is_some()
                || type_in(heading).is_some_and(|ty| types.primitive(&ty).is_some());
            let group = group.or((!has_type && looks_like_error(constant)).then_some(Group::Error));
            let candidates = [
                group.map(|_| Type::named("cl_int")),
                best_match(&self.types, &constant.name).map(|name| spelled(name)),
                known.map(|known| known.ty.clone()),
                self.headings.get(heading).map(|name| spelled(name)),
                type_in(heading),
            ];
            // C's value matters more than the group, so a type that cannot hold it is passed over.
            let fits = |ty: &Type| types.holds(ty, &constant.value);
            let stated = candidates.into_iter().flatten().find(fits);
            // A cast names a type too, and a float's type is never in doubt.
            let is_literal = own_name(&constant.ty).is_some()
                && matches!(constant.value, Value::Int(_) | Value::ByWidth { .. });
            let is_inherited_guess = known.is_some_and(|known| {
                known.doubt == Some(Doubt::Guessed) && stated.as_ref() == Some(&known.ty)
            });
            let is_guessed = stated.is_none() && is_literal || is_inherited_guess;
            if let Some(ty) = stated.or_else(|| own_name(&constant.ty).filter(fits)) {
                constant.group = group.filter(|_| ty.name() == Some("cl_int"));
                constant.ty = ty;
            }
            let right = best_match(&self.mistyped, &constant.name);
            constant.doubt = match right.filter(|right| spelled(right) != constant.ty) {
                Some(right) => Some(Doubt::Mistyped(right.clone())),
                None => is_guessed.then_some(Doubt::Guessed),
            };
        }
    }

    /// Finds entries that match nothing in any of `releases`, or give a type that is too small.
    pub(super) fn check(&self, releases: &[&Ir]) -> Result<(), String> {
        let types = Vec::from_iter(releases.iter().map(|ir| Types::new(&ir.types)));
        let constants = || releases.iter().flat_map(|ir| &ir.constants);
        let named = self.types.keys().chain(self.mistyped.keys());
        for name in named.chain(self.headings.values()) {
            if types
                .iter()
                .all(|types| types.primitive(&spelled(name)).is_none())
            {
                let known = releases.iter().flat_map(|ir| &ir.types);
                let hint = nearest(name, known.map(Item::name));
                return Err(format!("the headers have no number type `{name}`{hint}"));
            }
        }
        let headings = || constants().filter_map(|constant| constant.heading.as_deref());
        if let Some(stale) = self
            .headings
            .keys()
            .find(|key| headings().all(|heading| heading != *key))
        {
            return Err(format!(
                "the headers have no heading `{stale}`{}",
                nearest(stale, headings())
            ));
        }
        let lists = self.types.values().chain(self.groups.values());
        let patterns = lists.chain(self.mistyped.values()).flatten();
        check_match("constant", patterns, constants().map(Item::name))?;
        for constant in constants() {
            if let Some(ty) = best_match(&self.types, &constant.name)
                && !types
                    .iter()
                    .any(|types| types.holds(&spelled(ty), &constant.value))
            {
                return Err(format!("the value of `{}` is no `{ty}`", constant.name));
            }
        }
        Ok(())
    }
}

fn spelled(name: &str) -> Type {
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
fn own_name(ty: &Type) -> Option<Type> {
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
