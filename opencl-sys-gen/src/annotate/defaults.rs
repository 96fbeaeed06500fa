//! What the headers of `extend` say themselves, as annotations that an overlay can replace.

use std::collections::BTreeMap;

use super::schema::{Annotations, Located, Newtype};
use crate::error::{Result, nearest};
use crate::ir::{Constant, Ir, Item, Type, Types, Value};

/// Makes each added C enum an enumeration, and finds the types that are status codes.
pub(super) fn add(annotations: &mut Annotations, ir: &Ir) {
    let mut members: BTreeMap<&str, Vec<&Constant>> = BTreeMap::new();
    for constant in ir.constants.iter().filter(|c| c.origin.added) {
        if let Some(name) = constant.ty.name() {
            members.entry(name).or_default().push(constant);
        }
    }
    let types = Types::new(&ir.types);
    for (name, members) in members {
        if !types.is_added(name) {
            continue;
        }
        let header = &members[0].origin.header;
        if types.is_32_bits(&Type::named(name)) && members.iter().any(|member| is_success(member)) {
            (annotations.status_types).push(Located::implied(header, name.to_owned()));
        }
        if members.iter().any(|member| member.in_enum) && !annotations.flags.contains_key(name) {
            let newtype = Newtype {
                prefix: shared_prefix(name, &members).to_owned(),
                ..Newtype::default()
            };
            let entry = annotations.enumerations.entry(name.to_owned());
            entry.or_insert(Located::implied(header, newtype));
        }
    }
}

/// Moves each function whose entry has an `extension`.
pub(super) fn move_functions(annotations: &Annotations, ir: &mut Ir) -> Result<()> {
    for function in &mut ir.functions {
        let entry = annotations.functions.get(&function.name);
        let Some((entry, name)) = entry.and_then(|e| Some((e, e.extension.as_ref()?))) else {
            continue;
        };
        let known = || ir.extensions.iter().map(Item::name);
        if function.root || known().all(|known| known != name) {
            let (function, hint) = (&function.name, nearest(name, known()));
            return Err(entry.error(format!("no extension `{name}` can have `{function}`{hint}")));
        }
        (function.origin.extension, function.origin.also_in) = (Some(name.clone()), Vec::new());
    }
    Ok(())
}

fn is_success(constant: &Constant) -> bool {
    let name = constant.name.replace('_', "").to_lowercase();
    let is_named_so = ["success", "ok", "noerror"]
        .iter()
        .any(|end| name.ends_with(end));
    is_named_so && constant.value == Value::Int(0)
}

/// The whole words that all members start with. The type's own name comes first, since a later
/// member is least likely to change that.
fn shared_prefix<'a>(name: &str, members: &[&'a Constant]) -> &'a str {
    let first = members[0].name.as_str();
    let fits = |&len: &usize| {
        let starts_word = |member: &&Constant| match member.name.as_bytes().get(len - 1..=len) {
            Some([b'_', next]) => next.is_ascii_alphabetic(),
            Some([last, next]) => next.is_ascii_uppercase() && last.is_ascii_lowercase(),
            _ => false,
        };
        (members.iter()).all(|member| starts_word(member) && member.name.starts_with(&first[..len]))
    };
    let is_name = |&len: &usize| {
        first[..len]
            .trim_end_matches('_')
            .eq_ignore_ascii_case(name)
    };
    let lens = Vec::from_iter((1..first.len()).filter(fits));
    let len = lens.iter().copied().find(is_name).or(lens.last().copied());
    &first[..len.unwrap_or(0)]
}
