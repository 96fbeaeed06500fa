//! Builds the IR's constants, macros and extensions from the survey.

use std::collections::{HashMap, HashSet};

use super::cursor::{Evaluated, Kind};
use super::declarations::Declarations;
use super::outline::{Define, Outline};
use super::survey::Entry;
use super::tree::Tree;
use super::types::NESTED;
use crate::ir::{Constant, Extension, Macro, Origin, Primitive, Type, Types, Value, Version};

pub(super) fn constants(
    entries: &[Entry],
    declared: &Declarations,
    types: &Types,
) -> Vec<Constant> {
    let defines: HashMap<&str, &Define> = entries
        .iter()
        .filter_map(|e| Some((e.name.as_str(), e.define?)))
        .collect();
    // A union of flags is of their type, whatever it stands under.
    let heading = |define: &Define| {
        let first = define
            .body
            .iter()
            .find_map(|token| defines.get(token.as_str()));
        let flag = first.filter(|_| define.body.iter().any(|token| token == "|"));
        flag.map_or(&define.heading, |flag| &flag.heading).clone()
    };
    // A macro hides the enumerator of its name, unless it only repeats that.
    let repeats = |entry: &Entry| match (&entry.value, declared.enumerators.get(&entry.name)) {
        (Some(Evaluated::Int { value, .. }), Some((_, other))) => value == other,
        _ => false,
    };
    let hiding = entries.iter().filter(|e| e.value.is_some() && !repeats(e));
    let hiding: HashSet<&String> = hiding.map(|entry| &entry.name).collect();
    let constant = |entry: &Entry| {
        let (ty, value) = match entry.kind {
            // The macros of this header only tell the other headers what to declare.
            _ if entry.origin.header == "cl_version.h" => return None,
            Kind::Macro if !repeats(entry) => typed_value(entry, types)?,
            Kind::Enumerator if !hiding.contains(&entry.name) => {
                let (ty, value) = declared.enumerators.get(&entry.name)?;
                let name = ty.name().filter(|name| !name.contains(NESTED));
                let has_name = name.is_some_and(|name| types.get(name).is_some());
                let value = Value::Int(*value);
                let mut numbers = [
                    Primitive::I32,
                    Primitive::U32,
                    Primitive::I64,
                    Primitive::U64,
                ]
                .map(Type::Primitive)
                .into_iter();
                match has_name {
                    true => (ty.clone(), value),
                    false => (numbers.find(|ty| types.holds(ty, &value))?, value),
                }
            }
            _ => return None,
        };
        Some(Constant {
            name: entry.name.clone(),
            in_enum: entry.origin.added && entry.kind == Kind::Enumerator && ty.name().is_some(),
            ty,
            value,
            heading: entry.define.and_then(heading),
            deprecated: entry.define.is_some_and(|define| define.deprecated),
            group: None,
            is_guessed: false,
            meaning: None,
            origin: entry.origin.clone(),
        })
    };
    entries.iter().filter_map(constant).collect()
}

fn typed_value(entry: &Entry, types: &Types) -> Option<(Type, Value)> {
    let body = entry.define.map_or(&[][..], |define| &define.body);
    // Added headers are not compiled for 32 bits, so the spelling must tell.
    let is_pointer_wide = entry.origin.added && body.iter().any(|token| is_size(token, types));
    let (primitive, value) = match entry.value.clone()? {
        Evaluated::Text(text) => {
            return Some((
                Type::ConstPointer(Box::new(Type::Primitive(Primitive::Char))),
                Value::Text(text),
            ));
        }
        Evaluated::Float { value, size: 4 } => {
            (Primitive::F32, Value::Float(format!("{:?}", value as f32)))
        }
        Evaluated::Float { value, .. } => (Primitive::F64, Value::Float(format!("{value:?}"))),
        Evaluated::Int {
            value,
            signed,
            size,
        } => {
            let (bits32, size32) = match entry.value32 {
                Some(Evaluated::Int { value, size, .. }) => (value, size),
                _ if is_pointer_wide && size == 8 && signed => ((value as i32).into(), 4),
                _ if is_pointer_wide && size == 8 => ((value as u32).into(), 4),
                _ => (value, size),
            };
            let choices = match size {
                _ if size != size32 => [Primitive::Usize, Primitive::Isize],
                1 => [Primitive::U8, Primitive::I8],
                2 => [Primitive::U16, Primitive::I16],
                4 => [Primitive::U32, Primitive::I32],
                _ => [Primitive::U64, Primitive::I64],
            };
            let value = if bits32 == value {
                Value::Int(value)
            } else {
                Value::ByWidth {
                    bits32,
                    bits64: value,
                }
            };
            (choices[usize::from(signed)], value)
        }
    };
    // Whether an expression keeps the typedef of its cast depends on clang's version.
    let mut spelled = body.iter().map(|token| Type::named(token));
    let cast = spelled.find(|ty| types.primitive(ty) == Some(primitive));
    Some((cast.unwrap_or(Type::Primitive(primitive)), value))
}

/// Whether a token of a macro makes its value as wide as a pointer.
fn is_size(token: &str, types: &Types) -> bool {
    let number = types.primitive(&Type::named(token));
    matches!(number, Some(Primitive::Usize | Primitive::Isize))
        || matches!(token, "size_t" | "sizeof" | "offsetof" | "SIZE_MAX")
        || matches!(token, "intptr_t" | "uintptr_t" | "ptrdiff_t" | "ssize_t")
}

/// The function-like macros that are plain arithmetic.
pub(super) fn macros(entries: &[Entry], constants: &[Constant]) -> Vec<Macro> {
    let numbers = constants
        .iter()
        .filter(|c| matches!(c.value, Value::Int(_)));
    let numbers = numbers.map(|constant| constant.name.as_str()).collect();
    let candidates = entries
        .iter()
        .filter(|entry| entry.name.starts_with("CL_"))
        .filter_map(|entry| {
            let define = entry.define?;
            let (params, body) = (define.params.clone()?, define.body.join(" "));
            Some(Macro {
                name: entry.name.clone(),
                params,
                body,
                origin: entry.origin.clone(),
            })
        });
    candidates
        .filter(|item| item.check(&numbers).is_ok())
        .collect()
}

pub(super) fn extensions(
    tree: &Tree,
    outlines: &[Outline],
    entries: &[Entry],
    first: Version,
) -> Vec<Extension> {
    let mut members: HashMap<&str, Vec<&Entry>> = HashMap::new();
    let by_name: HashMap<&str, &Entry> =
        entries.iter().rev().map(|e| (e.name.as_str(), e)).collect();
    // A header's include guard stands above its first extension, and is no part of it.
    for entry in entries
        .iter()
        .filter(|entry| entry.define.is_none_or(|define| !define.body.is_empty()))
    {
        if let Some(extension) = &entry.origin.extension {
            members.entry(extension).or_default().push(entry);
        }
    }
    let (mut extensions, mut seen) = (Vec::new(), HashSet::new());
    // Where Khronos's headers have the extension too, it is the user's text that was compiled.
    let mut headers = Vec::from_iter(tree.headers.iter().zip(outlines));
    headers.sort_by_key(|(header, _)| !header.is_added);
    for (header, outline) in headers {
        for name in outline.extensions.iter().filter(|name| seen.insert(*name)) {
            let members = members.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            let origins = || members.iter().map(|entry| &entry.origin);
            let packed = by_name.get(format!("{}_EXTENSION_VERSION", name.to_uppercase()).as_str());
            let version = match packed.and_then(|entry| entry.value.as_ref()) {
                Some(&Evaluated::Int { value, .. }) => {
                    let packed = value as u32;
                    Some([packed >> 22, packed >> 12 & 0x3FF, packed & 0xFFF])
                }
                _ => None,
            };
            let origin = Origin {
                header: header.name.clone(),
                since: origins().map(|origin| origin.since).min().unwrap_or(first),
                extension: Some(name.clone()),
                provisional: origins().any(|o| o.provisional)
                    && origins().all(|o| o.provisional || o.until.is_some()),
                added: header.is_added,
                ..Origin::default()
            };
            extensions.push(Extension {
                name: name.clone(),
                version,
                origin,
            });
        }
    }
    extensions
}
