//! Flags, enumerations and info keys: constants, sorted into types.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use super::availability::{Availability, ItemDeps, Presence};
use super::schema::{Annotations, Located, Newtype, Queries};
use super::{Input, names, words};
use crate::emit::provenance;
use crate::error::Result;
use crate::ir::{Constant, Group, Item, Origin, is_identifier};

const GATE: &str = "#[cfg(feature = \"provisional\")]";

/// These go into `macro_rules!` invocations, which prettyplease cannot lay out, so they are text.
pub(super) struct Values {
    newtypes: Vec<(ItemDeps, String)>,
    kinds: Vec<(ItemDeps, String)>,
    keys: Vec<(ItemDeps, String)>,
}

fn deps(defines: &str, needs: impl IntoIterator<Item = String>) -> ItemDeps {
    ItemDeps {
        defines: Some(defines.to_owned()),
        needs: needs.into_iter().collect(),
        ..ItemDeps::default()
    }
}

impl Values {
    pub fn new(annotations: &Annotations, input: &Input) -> Result<Self> {
        let mut values = Self {
            newtypes: Vec::new(),
            kinds: Vec::new(),
            keys: Vec::new(),
        };
        let origins: HashMap<&str, &Origin> = input
            .ir
            .types
            .iter()
            .map(|t| (t.name(), &t.origin))
            .collect();
        for (kind, table) in [
            ("flags", &annotations.flags),
            ("enumeration", &annotations.enumerations),
        ] {
            for (key, newtype) in table {
                let c_type = newtype.c.as_ref().unwrap_or(key);
                if !is_identifier(key) || !is_identifier(c_type) {
                    return Err(newtype.error(format!("`{key}` is not the name of a type")));
                }
                let origin = origins.get(c_type.as_str()).copied();
                let text = origin
                    .map(|origin| newtype_text(kind, key, newtype, origin, &input.ir.constants));
                // A type that not even the pinned release has is as absent as any other.
                let needs = if origin.is_some() {
                    c_type.clone()
                } else {
                    Availability::NOTHING.to_owned()
                };
                values.newtypes.push((
                    deps(&names::of_type(key), [needs]),
                    text.unwrap_or_default(),
                ));
            }
        }
        let constants: HashMap<&str, &Constant> =
            input.ir.constants.iter().map(|c| (c.name(), c)).collect();
        for (c_type, files) in &annotations.info {
            values.add_kind(c_type, origins.contains_key(c_type.as_str()));
            for queries in files {
                values.add_keys(&names::of_type(c_type), queries, &constants)?;
            }
        }
        Ok(values)
    }

    fn add_kind(&mut self, c_type: &str, exists: bool) {
        let kind = names::of_type(c_type);
        let text = format!(
            "/// A key of the C type [`{c_type}`], whose reply is a `T`.\npub type {kind}<T> = Key<kind::{kind}, T>;"
        );
        let needs = if exists {
            c_type
        } else {
            Availability::NOTHING
        };
        self.kinds.push((deps(&kind, [needs.to_owned()]), text));
    }

    fn add_keys(
        &mut self,
        kind: &str,
        queries: &Located<Queries>,
        constants: &HashMap<&str, &Constant>,
    ) -> Result<()> {
        for (c_name, ty) in queries.all() {
            let name = names::member(c_name, "CL_");
            let Some(constant) = constants.get(c_name.as_str()) else {
                self.keys.push((
                    deps(&name, [Availability::NOTHING.to_owned()]),
                    String::new(),
                ));
                continue;
            };
            let reader = queries
                .readers
                .get(c_name)
                .map_or(String::new(), |reader| format!(" => {reader}"));
            let mut must_exist = BTreeSet::new();
            words::free_names(
                words::tokens(&queries.file, &format!("{ty}; {reader}"))?,
                &mut must_exist,
            );
            let needs = must_exist.iter().cloned();
            let mut deps = deps(&name, needs.chain([kind.to_owned(), c_name.clone()]));
            let located = must_exist
                .into_iter()
                .map(|name| (name, queries.file.clone()));
            deps.must_exist.extend(located);
            let origin = provenance(c_name, &constant.origin);
            let text = format!("/// {origin}\n    {name} = {c_name}: {kind}<{ty}>{reader};");
            self.keys.push((deps, text));
        }
        Ok(())
    }

    pub fn deps(&self) -> impl Iterator<Item = &ItemDeps> {
        [&self.newtypes, &self.kinds, &self.keys]
            .into_iter()
            .flatten()
            .map(|(deps, _)| deps)
    }

    pub fn newtypes_text(&self, availability: &Availability) -> String {
        let head =
            "//! Flags and enumerations, which keep the bits and values that they do not know.";
        format!(
            "{head}\n\nuse super::*;\n\n{}\n",
            kept(&self.newtypes, availability, "\n").join("\n\n")
        )
    }

    pub fn info_text(&self, availability: &Availability) -> String {
        let markers = self
            .kinds
            .iter()
            .filter_map(|(deps, _)| deps.defines.as_ref())
            .map(|kind| format!("    pub enum {kind} {{}}\n"));
        format!(
            "//! The keys of the info queries, named as in C without `CL_`.\n\
             //!\n\
             //! A key knows its function and the type of its reply. [`Key::from_raw`] makes one for any other query.\n\n\
             use super::*;\n\nmod kind {{\n{}}}\n\n{}\n\nmarshal::info::keys! {{ unsafe {{\n    {}\n}} }}\n",
            markers.collect::<String>(),
            kept(&self.kinds, availability, "\n").join("\n\n"),
            kept(&self.keys, availability, "\n    ").join("\n    "),
        )
    }
}

fn kept(
    items: &[(ItemDeps, String)],
    availability: &Availability,
    line_break: &str,
) -> Vec<String> {
    let text = |(deps, text): &(ItemDeps, String)| match availability.of(deps) {
        Presence::Present => Some(text.clone()),
        Presence::Provisional => Some(format!("{GATE}{line_break}{text}")),
        Presence::Absent => None,
    };
    items.iter().filter_map(text).collect()
}

fn newtype_text(
    kind: &str,
    key: &str,
    newtype: &Newtype,
    origin: &Origin,
    constants: &[Constant],
) -> String {
    let c_type = newtype.c.as_deref().unwrap_or(key);
    let mut text = format!("marshal::newtype::{kind}! {{\n");
    let summary = newtype
        .doc
        .clone()
        .unwrap_or_else(|| format!("The {kind} [`{key}`]. {}", provenance(key, origin)));
    summary
        .lines()
        .for_each(|line| _ = writeln!(text, "    /// {line}"));
    if newtype.c.is_none() {
        _ = writeln!(text, "    #[doc(alias = \"{key}\")]");
    }
    _ = writeln!(text, "    pub struct {}({c_type});", names::of_type(key));

    let belongs = |constant: &&Constant| {
        constant.ty.name() == Some(key)
            || newtype.also.contains(&constant.name)
            || newtype.errors && constant.group == Some(Group::Error)
    };
    let mut taken = HashSet::new();
    for Constant {
        name, origin: own, ..
    } in constants.iter().filter(belongs)
    {
        let short = names::member(name, &newtype.prefix);
        let member = if taken.insert(short.clone()) {
            &short
        } else {
            name
        };
        let gate = if own.provisional && !origin.provisional {
            format!("{GATE} ")
        } else {
            String::new()
        };
        _ = writeln!(text, "    {gate}{member} = {name},");
    }
    text + "}"
}
