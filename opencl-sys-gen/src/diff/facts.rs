//! What can change about each kind of item, and which of those changes break a Rust program.

use crate::ir::{
    Constant, Extension, Function, Ir, Item, Macro, Origin, Param, Signature, Slot, Type, TypeDef,
    TypeKind, Types, Value,
};

use crate::rust::spell_integer;

/// Labels and values. A value that is a list has one member a line.
pub(super) type Facts = Vec<(&'static str, String)>;

pub(super) trait Compared: Item {
    const KIND: &'static str;

    /// What the item declares.
    fn facts(&self, ir: &Ir) -> Facts;

    /// Whether what it declares now breaks a program written against `old`. By default any change does.
    fn declaration_breaks(&self, old: &Self, [before, after]: [&Ir; 2]) -> bool {
        self.facts(after) != old.facts(before)
    }

    /// What it declares, and where it exists.
    fn all_facts(&self, ir: &Ir) -> Facts {
        let origin = self.origin();
        let place = vec![
            ("since", origin.since.to_string()),
            ("until", or_none(origin.until)),
            ("deprecated", or_none(origin.deprecated)),
            ("extension", or_none(origin.extension.as_ref())),
            ("provisional", origin.provisional.to_string()),
        ];
        [self.facts(ir), place].concat()
    }

    fn breaks(&self, old: &Self, releases: [&Ir; 2]) -> bool {
        self.declaration_breaks(old, releases) || is_narrower(self.origin(), old.origin())
    }

    fn is_provisional(&self, ir: &Ir) -> bool {
        let extension = self.origin().extension.as_deref();
        let extension = extension.and_then(|name| ir.extension(name));
        self.origin().provisional || extension.is_some_and(|e| e.origin.provisional)
    }
}

/// Whether some version loses the item. One that leaves the core leaves the versions' modules, and
/// one that goes to another extension leaves a crate that names only the first.
fn is_narrower(new: &Origin, old: &Origin) -> bool {
    let ends_earlier = new
        .until
        .is_some_and(|until| old.until.is_none_or(|before| until < before));
    new.since > old.since
        || ends_earlier
        || new.extension.is_some() && new.extension != old.extension
}

impl Compared for Extension {
    const KIND: &'static str = "extension";

    fn facts(&self, _: &Ir) -> Facts {
        let version = |[major, minor, patch]: [u32; 3]| format!("{major}.{minor}.{patch}");
        vec![("version", or_none(self.version.map(version)))]
    }

    fn declaration_breaks(&self, old: &Self, _: [&Ir; 2]) -> bool {
        old.version.is_some() && self.version.is_none()
    }
}

impl Compared for Function {
    const KIND: &'static str = "function";

    fn facts(&self, _: &Ir) -> Facts {
        vec![
            ("parameters", members(&self.signature.params)),
            ("returns", self.signature.returns.to_string()),
            ("at the crate root", self.root.to_string()),
        ]
    }

    /// Even another name for the same type breaks, since the slice form goes by that name.
    fn declaration_breaks(&self, old: &Self, _: [&Ir; 2]) -> bool {
        let in_other_table = !old.root && old.origin.extension != self.origin.extension;
        types_only(&self.signature) != types_only(&old.signature)
            || self.root != old.root
            || in_other_table
    }
}

impl Compared for Constant {
    const KIND: &'static str = "constant";

    fn facts(&self, _: &Ir) -> Facts {
        let number = |value: &i128| spell_integer(*value);
        let value = match &self.value {
            Value::Int(value) => number(value),
            Value::ByWidth { bits32, bits64 } => {
                format!("{} ({} on 32 bits)", number(bits64), number(bits32))
            }
            Value::Float(text) => text.clone(),
            Value::Text(text) => format!("{text:?}"),
        };
        vec![("value", value), ("type", self.ty.to_string())]
    }

    /// The constant that holds an extension's version is meant to change.
    fn declaration_breaks(&self, old: &Self, [before, after]: [&Ir; 2]) -> bool {
        let is_version = |constant: &Self, ir: &Ir| {
            let extension = constant.origin.extension.as_deref();
            let version = extension.and_then(|name| ir.extension(name)?.packed_version());
            version.is_some_and(|version| constant.value == Value::Int(version.into()))
        };
        let follows_version = is_version(old, before) && is_version(self, after);
        self.ty != old.ty || self.value != old.value && !follows_version
    }
}

impl Compared for Macro {
    const KIND: &'static str = "macro";

    fn facts(&self, _: &Ir) -> Facts {
        vec![
            ("parameters", self.params.join("\n")),
            ("body", self.body.clone()),
        ]
    }
}

impl Compared for TypeDef {
    const KIND: &'static str = "type";

    fn facts(&self, _: &Ir) -> Facts {
        let aligned = |align: &u64| format!(" aligned to {align}");
        let mut listed = &[][..];
        let definition = match &self.kind {
            TypeKind::Alias(ty) => ty.to_string(),
            TypeKind::Opaque => "opaque struct".into(),
            TypeKind::Table => "dispatch table".into(),
            TypeKind::Vector {
                element,
                lanes,
                align,
            } => format!("[{element}; {lanes}]{}", aligned(align)),
            TypeKind::Record {
                union,
                align,
                fields,
            } => {
                listed = fields;
                let keyword = if *union { "union" } else { "struct" };
                format!("{keyword}{}", String::from_iter(align.iter().map(aligned)))
            }
        };
        vec![("definition", definition), ("fields", members(listed))]
    }

    /// An alias may take another way to the same type. A new field breaks a struct's literals.
    fn declaration_breaks(&self, old: &Self, [before, after]: [&Ir; 2]) -> bool {
        match (&old.kind, &self.kind) {
            (TypeKind::Alias(was), TypeKind::Alias(is)) if was != is => {
                let resolved = |ir: &Ir, ty| without_names(Types::new(&ir.types).resolve(ty));
                resolved(before, was) != resolved(after, is)
            }
            (was, is) => was != is,
        }
    }
}

/// The table has every slot in every selection, and a slot's origin is its function's, whose changes
/// are listed once.
impl Compared for Slot {
    const KIND: &'static str = "slot";

    fn facts(&self, ir: &Ir) -> Facts {
        let position = ir.slots.iter().position(|slot| slot.name == self.name);
        vec![
            ("position", or_none(position)),
            ("signature", types_only(&self.signature)),
        ]
    }

    fn all_facts(&self, ir: &Ir) -> Facts {
        self.facts(ir)
    }

    fn is_provisional(&self, _: &Ir) -> bool {
        false
    }
}

/// The facts as they follow the name of an item that comes or goes.
pub(super) fn declaration(facts: &Facts) -> String {
    let spell = |(label, value): &(&str, String)| {
        let list = value.lines().collect::<Vec<_>>().join(", ");
        match (*label, value.as_str()) {
            ("parameters", _) => format!("({list})"),
            (_, "" | "none") => String::new(),
            ("returns", _) => format!(" -> {value}"),
            ("value" | "definition", _) => format!(" = {value}"),
            ("type", _) => format!(" as {value}"),
            ("fields", _) => format!(" {{ {list} }}"),
            ("position" | "version", _) => format!(", {label} {value}"),
            _ => String::new(),
        }
    };
    facts.iter().map(spell).collect()
}

/// One line for each fact that differs.
pub(super) fn differences(old: &Facts, new: &Facts) -> Vec<String> {
    let pairs = old.iter().zip(new).filter(|(old, new)| old != new);
    let lines = pairs.flat_map(|((label, old), (_, new))| match *label {
        "parameters" | "fields" => list_differences(label, old, new),
        _ => vec![format!("{label}: {old} -> {new}")],
    });
    lines.collect()
}

/// Of a long list, only the members that differ.
fn list_differences(label: &str, old: &str, new: &str) -> Vec<String> {
    let (before, after): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let mut lines = Vec::new();
    for (sign, list, other) in [('-', &before, &after), ('+', &after, &before)] {
        let only = (1..).zip(list).filter(|(_, m)| !other.contains(m));
        lines.extend(only.map(|(number, member)| format!("{label}: {sign} #{number} {member}")));
    }
    if lines.is_empty() {
        lines.push(format!("{label}: now in the order {}", after.join(", ")));
    }
    lines
}

fn or_none(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

fn members(members: &[Param]) -> String {
    members.iter().map(|member| format!("{member}\n")).collect()
}

/// The type, without the names of any parameters in it.
fn without_names(ty: &Type) -> String {
    match ty {
        Type::Function(callback) => format!("fn{}", types_only(callback)),
        _ => ty.to_string(),
    }
}

fn types_only(signature: &Signature) -> String {
    let params = signature.params.iter();
    let params = Vec::from_iter(params.map(|param| without_names(&param.ty)));
    format!("({}) -> {}", params.join(", "), signature.returns)
}
