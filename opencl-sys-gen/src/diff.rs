//! What changed between two releases.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use crate::ir::{
    Constant, Extension, Function, Ir, Item, Macro, Origin, Param, Signature, Type, TypeDef,
    TypeKind, Value,
};
use crate::select::keep;

/// The items that were added, removed or changed. `Display` prints them, grouped by extension.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// Lines by extension. Core OpenCL has none, and comes first.
    groups: BTreeMap<Option<String>, Vec<String>>,
    /// How many were added, removed and changed.
    counts: [usize; 3],
}

#[derive(Clone, Copy)]
enum Change {
    Added,
    Removed,
    Changed,
}

/// What can change about an item, as label and value.
type Facts = Vec<(&'static str, String)>;

impl Diff {
    /// Whether both sources declare the same.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(crate) fn new(old: &Ir, new: &Ir) -> Self {
        let mut diff = Self::default();
        let (old, new) = (&distinct(old), &distinct(new));
        for (change, from, other) in [(Change::Added, new, old), (Change::Removed, old, new)] {
            for version in from
                .versions
                .iter()
                .filter(|version| !other.versions.contains(version))
            {
                diff.note(None, change, format!("version {version}"));
            }
        }
        diff.compare("extension", &old.extensions, &new.extensions, |_, item| {
            extension(item)
        });
        diff.compare("function", &old.functions, &new.functions, |_, item| {
            function(item)
        });
        diff.compare("constant", &old.constants, &new.constants, |_, item| {
            constant(item)
        });
        diff.compare("macro", &old.macros, &new.macros, |_, item| const_fn(item));
        diff.compare("type", &old.types, &new.types, |_, item| type_def(item));
        diff.compare("slot", &old.slots, &new.slots, |index, slot| {
            vec![
                ("position", index.to_string()),
                ("signature", types_only(&slot.signature)),
            ]
        });
        diff
    }

    fn compare<T: Item + Clone>(
        &mut self,
        kind: &str,
        old: &[T],
        new: &[T],
        facts: impl Fn(usize, &T) -> Facts,
    ) {
        // A slot's origin is its function's, whose changes are listed once.
        let all_facts = |index, item: &T| {
            [
                facts(index, item),
                if kind == "slot" {
                    Vec::new()
                } else {
                    origin(item.origin())
                },
            ]
            .concat()
        };
        let describe = |index, item: &T| {
            let facts = facts(index, item);
            let shown: String = facts
                .iter()
                .map(|(label, value)| summary(label, value))
                .collect();
            let provisional = if item.origin().provisional {
                ", provisional"
            } else {
                ""
            };
            format!("{kind} {}{shown}{provisional}", item.name())
        };
        let mut before: HashMap<&str, usize> = old
            .iter()
            .enumerate()
            .map(|(i, item)| (item.name(), i))
            .collect();
        for (index, item) in new.iter().enumerate() {
            let group = item.origin().extension.as_ref();
            let Some(old_index) = before.remove(item.name()) else {
                self.note(group, Change::Added, describe(index, item));
                continue;
            };
            let pairs = all_facts(old_index, &old[old_index])
                .into_iter()
                .zip(all_facts(index, item));
            let details: String = pairs
                .filter(|(a, b)| a != b)
                .map(|((label, a), (_, b))| detail(label, &a, &b))
                .collect();
            if !details.is_empty() {
                self.note(
                    group,
                    Change::Changed,
                    format!("{kind} {}{details}", item.name()),
                );
            }
        }
        for (index, item) in old
            .iter()
            .enumerate()
            .filter(|(_, item)| before.contains_key(item.name()))
        {
            self.note(
                item.origin().extension.as_ref(),
                Change::Removed,
                describe(index, item),
            );
        }
    }

    fn note(&mut self, group: Option<&String>, change: Change, text: String) {
        let verb = ["added  ", "removed", "changed"][change as usize];
        self.counts[change as usize] += 1;
        self.groups
            .entry(group.cloned())
            .or_default()
            .push(format!("{verb} {text}"));
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return writeln!(f, "No differences.");
        }
        for (extension, lines) in &self.groups {
            writeln!(f, "{}", extension.as_deref().unwrap_or("core"))?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            writeln!(f)?;
        }
        let [added, removed, changed] = self.counts;
        writeln!(f, "{added} added, {removed} removed, {changed} changed")
    }
}

/// A fact as it follows the name of an item that comes or goes.
fn summary(label: &str, value: &str) -> String {
    let list = value.lines().collect::<Vec<_>>().join(", ");
    match (label, value) {
        ("parameters", _) => format!("({list})"),
        (_, "" | "none") => String::new(),
        ("returns", _) => format!(" -> {value}"),
        ("value" | "definition", _) => format!(" = {value}"),
        ("type", _) => format!(" as {value}"),
        ("fields", _) => format!(" {{ {list} }}"),
        ("position" | "version", _) => format!(", {label} {value}"),
        _ => String::new(),
    }
}

/// Of a long list, only the members that differ.
fn detail(label: &str, old: &str, new: &str) -> String {
    let line = |text: String| format!("\n            {text}");
    let (before, after): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    if !matches!(label, "parameters" | "fields") {
        return line(format!("{label}: {old} -> {new}"));
    }
    let only = |sign: char, list: &[&str], other: &[&str]| -> String {
        let members = list
            .iter()
            .enumerate()
            .filter(|(_, member)| !other.contains(member));
        members
            .map(|(index, member)| line(format!("{label}: {sign} #{} {member}", index + 1)))
            .collect()
    };
    let members = only('-', &before, &after) + &only('+', &after, &before);
    if members.is_empty() {
        line(format!("{label}: now in the order {}", after.join(", ")))
    } else {
        members
    }
}

/// Each name once, and nothing that only repeats what another item says.
fn distinct(ir: &Ir) -> Ir {
    let all = |_: &Origin| true;
    let mut ir = Ir {
        types: keep(&ir.types, |origin| !origin.foreign),
        constants: keep(&ir.constants, all),
        macros: keep(&ir.macros, all),
        functions: keep(&ir.functions, all),
        ..ir.clone()
    };
    let functions: HashSet<&str> = ir.functions.iter().map(Item::name).collect();
    ir.types.retain(|t| {
        !t.name
            .strip_suffix("_fn")
            .is_some_and(|name| functions.contains(name))
    });

    let provisional = ir.extensions.iter().filter(|e| e.origin.provisional);
    let provisional: HashSet<&String> = provisional.map(|extension| &extension.name).collect();
    let origins = (ir.types.iter_mut().map(|item| &mut item.origin))
        .chain(ir.constants.iter_mut().map(|item| &mut item.origin))
        .chain(ir.macros.iter_mut().map(|item| &mut item.origin))
        .chain(ir.functions.iter_mut().map(|item| &mut item.origin));
    for origin in origins {
        origin.provisional &= !origin
            .extension
            .as_ref()
            .is_some_and(|name| provisional.contains(name));
    }
    ir
}

fn or_none(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

fn origin(origin: &Origin) -> Facts {
    vec![
        ("since", origin.since.to_string()),
        ("until", or_none(origin.until)),
        ("deprecated", or_none(origin.deprecated)),
        ("extension", or_none(origin.extension.as_ref())),
        ("provisional", origin.provisional.to_string()),
    ]
}

fn extension(item: &Extension) -> Facts {
    vec![(
        "version",
        or_none(
            item.version
                .map(|[major, minor, patch]| format!("{major}.{minor}.{patch}")),
        ),
    )]
}

fn members(members: &[Param]) -> String {
    members.iter().map(|member| format!("{member}\n")).collect()
}

fn function(item: &Function) -> Facts {
    vec![
        ("parameters", members(&item.signature.params)),
        ("returns", item.signature.returns.to_string()),
    ]
}

fn types_only(signature: &Signature) -> String {
    let spell = |ty: &Type| match ty {
        Type::Function(callback) => format!("fn{}", types_only(callback)),
        _ => ty.to_string(),
    };
    let params: Vec<String> = signature
        .params
        .iter()
        .map(|param| spell(&param.ty))
        .collect();
    format!("({}) -> {}", params.join(", "), signature.returns)
}

fn constant(item: &Constant) -> Facts {
    let number = |value: &i128| {
        if *value > 255 {
            format!("{value:#X}")
        } else {
            value.to_string()
        }
    };
    let value = match &item.value {
        Value::Int(value) => number(value),
        Value::ByWidth { bits32, bits64 } => {
            format!("{} ({} on 32 bits)", number(bits64), number(bits32))
        }
        Value::Float(text) => text.clone(),
        Value::Text(text) => format!("{text:?}"),
    };
    vec![
        ("value", value),
        ("type", item.ty.to_string()),
        ("marked deprecated", item.deprecated.to_string()),
    ]
}

fn const_fn(item: &Macro) -> Facts {
    vec![
        ("parameters", item.params.join("\n")),
        ("body", item.body.clone()),
    ]
}

fn type_def(item: &TypeDef) -> Facts {
    let (definition, fields) = match &item.kind {
        TypeKind::Alias(ty) => (ty.to_string(), String::new()),
        TypeKind::Opaque => ("opaque struct".into(), String::new()),
        TypeKind::Table => ("dispatch table".into(), String::new()),
        TypeKind::Vector {
            element,
            lanes,
            align,
        } => (
            format!("[{element}; {lanes}] aligned to {align}"),
            String::new(),
        ),
        TypeKind::Record {
            union,
            align,
            fields,
        } => {
            let aligned = align
                .map(|align| format!(" aligned to {align}"))
                .unwrap_or_default();
            (
                format!("{}{aligned}", if *union { "union" } else { "struct" }),
                members(fields),
            )
        }
    };
    vec![("definition", definition), ("fields", fields)]
}
