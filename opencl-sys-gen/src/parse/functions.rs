//! Builds the IR's functions and dispatch slots.

use std::collections::{HashMap, HashSet};

use super::cursor::Kind;
use super::declarations::Declarations;
use super::survey::Entry;
use crate::ir::{Function, Origin, Signature, Slot, Type, TypeDef, TypeKind, Types};

pub(super) const TABLE: &str = "cl_icd_dispatch";

pub(super) fn functions(
    entries: &[Entry],
    declared: &Declarations,
    types: &Types,
) -> Result<Vec<Function>, String> {
    let prototypes = entries.iter().filter(|entry| entry.kind == Kind::Function);
    let at_home = |origin: &Origin| origin.extension.is_some() || origin.header != "cl_icd.h";
    let placed: HashSet<&str> = prototypes
        .filter(|e| at_home(&e.origin))
        .map(|e| e.name.as_str())
        .collect();
    let mut functions = Vec::new();
    let mut from_pointers = HashSet::new();
    for entry in entries {
        let origin = &entry.origin;
        let (name, signature) = match (entry.kind, entry.name.strip_suffix("_fn")) {
            (Kind::Function, _) if declared.flaws.contains_key(&entry.name) => continue,
            (Kind::Function, _) if at_home(origin) => {
                let missing = || {
                    format!(
                        "bindgen did not report `{}` of {}",
                        entry.name, origin.header
                    )
                };
                (
                    entry.name.as_str(),
                    declared
                        .functions
                        .get(&entry.name)
                        .ok_or_else(missing)?
                        .clone(),
                )
            }
            // Older Direct3D headers have only the pointer types; `cl_icd.h` has some prototypes.
            (Kind::Type, Some(name))
                if origin.extension.is_some() && is_entry_point(name) && !placed.contains(name) =>
            {
                match types.resolve(&Type::named(&entry.name)) {
                    Type::Function(signature) if from_pointers.insert(name) => {
                        (name, (**signature).clone())
                    }
                    _ => continue,
                }
            }
            _ => continue,
        };
        let has_vendor_suffix = name
            .bytes()
            .rev()
            .take(3)
            .all(|byte| byte.is_ascii_uppercase());
        let root = origin.header == "cl.h" || origin.header == "cl_gl.h" && !has_vendor_suffix;
        functions.push(Function {
            name: name.to_owned(),
            signature,
            root,
            symbol: declared.symbols.get(name).cloned(),
            slot: None,
            summary: None,
            origin: origin.clone(),
        });
    }
    Ok(functions)
}

fn is_entry_point(name: &str) -> bool {
    name.strip_prefix("cl")
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// Takes the fields out of the dispatch table's struct, and tells each function its slot.
pub(super) fn slots(
    types: &mut [TypeDef],
    functions: &mut [Function],
) -> Result<Vec<Slot>, String> {
    let by_name = Types::new(types);
    let Some(TypeDef {
        kind: TypeKind::Record { fields, .. },
        origin,
        ..
    }) = by_name.get(TABLE)
    else {
        return Err(format!("cl_icd.h does not define `{TABLE}`"));
    };
    let prototypes: HashMap<&str, &Function> =
        functions.iter().map(|f| (f.name.as_str(), f)).collect();
    let mut slots = Vec::new();
    for field in fields {
        // The prototype comes first, so that each function fits its slot in every release.
        let (signature, origin) = match (
            prototypes.get(field.name.as_str()),
            by_name.resolve(&field.ty),
        ) {
            (Some(function), _) => (function.signature.clone(), &function.origin),
            (None, Type::Function(signature)) => ((**signature).clone(), origin),
            // A reserved slot still takes its place.
            (None, Type::MutPointer(_)) => (
                Signature {
                    params: Vec::new(),
                    returns: Type::Void,
                    ms_abi: false,
                },
                origin,
            ),
            _ => {
                return Err(format!(
                    "`{}` in `{TABLE}` of cl_icd.h is no pointer",
                    field.name
                ));
            }
        };
        slots.push(Slot {
            name: field.name.clone(),
            signature,
            origin: origin.clone(),
        });
    }
    let indices: HashMap<&str, usize> = slots
        .iter()
        .enumerate()
        .map(|(i, s)| (s.name.as_str(), i))
        .collect();
    for function in functions {
        function.slot = indices.get(function.name.as_str()).copied();
    }
    for definition in types
        .iter_mut()
        .filter(|definition| definition.name == TABLE)
    {
        definition.kind = TypeKind::Table;
    }
    Ok(slots)
}
