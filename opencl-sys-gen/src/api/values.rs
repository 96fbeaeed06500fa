//! Flags, enumerations and info keys: constants, sorted into types.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use super::availability::{Availability, ItemDeps, Presence};
use super::schema::{Annotations, Located, Newtype, Queries};
use super::{Input, names, words};
use crate::emit::{CoreName, deprecation, needs_twin, provenance};
use crate::error::Result;
use crate::ir::{Constant, Group, Item, Origin, Version, is_identifier};

const GATE: &str = "#[cfg(feature = \"provisional\")]";

/// These go into `macro_rules!` invocations, which prettyplease cannot lay out, so they are text.
pub(super) struct Values {
    newtypes: Vec<Declaration>,
    kinds: Vec<Declaration>,
    keys: Vec<Declaration>,
    /// The deprecated keys once more, for the versions in which they are not.
    undeprecated_keys: Vec<Declaration>,
}

struct Declaration {
    deps: ItemDeps,
    text: String,
    /// That of its C type or constant, if the selection has that.
    origin: Option<Origin>,
}

impl Declaration {
    /// A name whose C type or constant the selection lacks.
    fn absent(name: &str) -> Self {
        Self {
            deps: deps(name, [Availability::NOTHING.to_owned()]),
            text: String::new(),
            origin: None,
        }
    }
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
            undeprecated_keys: Vec::new(),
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
                let name = names::of_type(key);
                values.newtypes.push(match origins.get(c_type.as_str()) {
                    Some(&origin) => Declaration {
                        deps: deps(&name, [c_type.clone()]),
                        text: newtype_text(kind, key, newtype, origin, &input.ir.constants),
                        origin: Some(origin.clone()),
                    },
                    None => Declaration::absent(&name),
                });
            }
        }
        let constants: HashMap<&str, &Constant> =
            input.ir.constants.iter().map(|c| (c.name(), c)).collect();
        for (c_type, files) in &annotations.info {
            values.add_kind(c_type, origins.get(c_type.as_str()).copied());
            for queries in files {
                let version = input.ir.version();
                values.add_keys(&names::of_type(c_type), queries, &constants, version)?;
            }
        }
        Ok(values)
    }

    fn add_kind(&mut self, c_type: &str, origin: Option<&Origin>) {
        let kind = names::of_type(c_type);
        let text = format!(
            "/// A key of the C type [`{c_type}`], whose reply is a `T`.\npub type {kind}<T> = Key<kind::{kind}, T>;"
        );
        self.kinds.push(match origin {
            Some(origin) => Declaration {
                deps: deps(&kind, [c_type.to_owned()]),
                text,
                origin: Some(origin.clone()),
            },
            None => Declaration::absent(&kind),
        });
    }

    fn add_keys(
        &mut self,
        kind: &str,
        queries: &Located<Queries>,
        constants: &HashMap<&str, &Constant>,
        version: Version,
    ) -> Result<()> {
        for (c_name, ty) in queries.all() {
            let name = names::member(c_name, "CL_");
            let Some(constant) = constants.get(c_name.as_str()) else {
                self.keys.push(Declaration::absent(&name));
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
            let origin = &constant.origin;
            let at = |version| {
                let deprecated = deprecation(origin, version);
                let attribute = deprecated.map(|note| format!("\n    #[deprecated = {note:?}]"));
                Declaration {
                    deps: deps.clone(),
                    text: format!(
                        "/// {}{}\n    {name} = {c_name}: {kind}<{ty}>{reader};",
                        provenance(origin),
                        attribute.unwrap_or_default()
                    ),
                    origin: Some(origin.clone()),
                }
            };
            self.keys.push(at(version));
            self.undeprecated_keys
                .extend(needs_twin(origin, version).then(|| at(origin.since)));
        }
        Ok(())
    }

    pub fn deps(&self) -> impl Iterator<Item = &ItemDeps> {
        [&self.newtypes, &self.kinds, &self.keys]
            .into_iter()
            .flatten()
            .map(|declaration| &declaration.deps)
    }

    /// The flags and enumerations of core OpenCL.
    pub fn core_newtypes(&self, availability: &Availability) -> Vec<CoreName> {
        core_names("api::types", &self.newtypes, availability)
    }

    /// The names in `info` that belong to core OpenCL.
    pub fn core_info(&self, availability: &Availability) -> Vec<CoreName> {
        let lists = [&self.kinds, &self.keys].into_iter();
        lists
            .flat_map(|list| core_names("api::info", list, availability))
            .collect()
    }

    pub fn undeprecated_keys_text(&self, availability: &Availability) -> String {
        keys_text(&self.undeprecated_keys, availability)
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
            .filter_map(|kind| kind.deps.defines.as_ref())
            .map(|kind| format!("    pub enum {kind} {{}}\n"));
        format!(
            "//! The keys of the info queries, named as in C without `CL_`.\n\
             //!\n\
             //! A key knows its function and the type of its reply. [`Key::from_raw`] makes one for any other query.\n\n\
             use super::*;\n\nmod kind {{\n{}}}\n\n{}\n\n{}",
            markers.collect::<String>(),
            kept(&self.kinds, availability, "\n").join("\n\n"),
            keys_text(&self.keys, availability),
        )
    }
}

fn keys_text(keys: &[Declaration], availability: &Availability) -> String {
    let keys = kept(keys, availability, "\n    ").join("\n    ");
    format!("marshal::info::keys! {{ unsafe {{\n    {keys}\n}} }}\n")
}

fn core_names(home: &str, items: &[Declaration], availability: &Availability) -> Vec<CoreName> {
    let present = items.iter();
    let present = present.filter(|item| availability.of(&item.deps) == Presence::Present);
    present
        .filter_map(|item| CoreName::new(home, item.deps.defines.as_ref()?, item.origin.as_ref()?))
        .collect()
}

fn kept(items: &[Declaration], availability: &Availability, line_break: &str) -> Vec<String> {
    let text = |Declaration { deps, text, .. }: &Declaration| match availability.of(deps) {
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
        .unwrap_or_else(|| format!("The {kind} [`{key}`]. {}", provenance(origin)));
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
