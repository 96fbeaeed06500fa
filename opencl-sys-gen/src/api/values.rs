//! Flags, enumerations and info keys: constants, sorted into types.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use super::availability::{Availability, ItemDeps, Presence};
use super::fit::Fit;
use super::guards::Guards;
use super::names::Names;
use super::schema::{Annotations, Located, Newtype, Queries};
use super::{Input, handles, names, words};
use crate::emit::added::SYS;
use crate::emit::{CoreName, deprecation, ident, needs_twin, prose, provenance};
use crate::error::Result;
use crate::ir::{Constant, Group, Item, Origin, Version, is_identifier};

const GATE: &str = "#[cfg(feature = \"provisional\")]";

/// These go into `macro_rules!` invocations, which prettyplease cannot lay out, so they are text.
pub(super) struct Values {
    newtypes: Vec<Declaration>,
    /// The handles, the structs and the constants that overlays and added headers bring.
    others: Vec<Declaration>,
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
    /// It comes from an overlay or an added header, so the base crate lacks it.
    is_own: bool,
}

impl Declaration {
    /// A name whose C type or constant the selection lacks.
    fn absent(name: &str) -> Self {
        Self {
            deps: deps(name, [Availability::NOTHING.to_owned()]),
            text: String::new(),
            origin: None,
            is_own: false,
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
    pub fn new(annotations: &Annotations, names: &Names, fit: &Fit, input: &Input) -> Result<Self> {
        let mut values = Self {
            newtypes: Vec::new(),
            others: Vec::new(),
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
                let name = names.of_type(key);
                if !newtype.in_overlay {
                    values.add_members(&name, key, newtype, &input.ir.constants);
                }
                values.newtypes.push(match origins.get(c_type.as_str()) {
                    Some(&origin) => Declaration {
                        deps: deps(&name, [c_type.clone()]),
                        text: newtype_text(kind, key, &name, newtype, origin, &input.ir.constants),
                        origin: Some(origin.clone()),
                        is_own: newtype.in_overlay,
                    },
                    None => Declaration::absent(&name),
                });
            }
        }
        let constants: HashMap<&str, &Constant> =
            input.ir.constants.iter().map(|c| (c.name(), c)).collect();
        for (c_type, files) in &annotations.info {
            let (kind, is_own) = (
                names.of_type(c_type),
                files.iter().all(|own| own.in_overlay),
            );
            values.add_kind(&kind, c_type, origins.get(c_type.as_str()).copied(), is_own);
            for queries in files {
                let version = input.ir.version();
                values.add_keys(&kind, queries, &constants, version)?;
                for (c_name, ty) in queries.all().filter(|_| queries.in_overlay) {
                    let refuse = |cause| {
                        queries.error(format!("the reply of `{c_name}` cannot be read: {cause}"))
                    };
                    fit.reply(&words::tokens(&queries.file, ty)?)
                        .map_err(refuse)?;
                }
            }
        }
        Ok(values)
    }

    /// Declares each handle of an overlay that no Rust defines.
    pub fn add_handles(
        &mut self,
        annotations: &Annotations,
        guards: &Guards,
        input: &Input,
    ) -> Result<()> {
        for (c_type, name) in annotations
            .handles
            .iter()
            .filter(|(_, name)| name.in_overlay)
        {
            if guards.definitions.contains_key(&**name) {
                continue;
            }
            let Some(definition) = input.ir.types.iter().find(|own| own.name == *c_type) else {
                self.others.push(Declaration::absent(name));
                continue;
            };
            let (mut text, mut needs) = handles::declare(definition, name, annotations, input)?;
            needs.push(c_type.clone());
            if definition.origin.provisional {
                text = text.replace("\nimpl ", &format!("\n{GATE}\nimpl "));
            }
            self.add_other(deps(name, needs), text);
        }
        Ok(())
    }

    /// Lets C structs cross as they are.
    pub fn add_structs(&mut self, names: BTreeSet<String>, input: &Input) {
        for name in names {
            let root = if input.binds.extends() {
                "super"
            } else {
                "crate"
            };
            let path = format!("{root}::{}", ident(&name));
            let needs = ItemDeps {
                needs: [name].into(),
                ..ItemDeps::default()
            };
            self.add_other(
                needs.clone(),
                format!("marshal::convert::plain!(unsafe impl for {path} as Self);"),
            );
            self.add_other(needs, format!(
                "impl marshal::convert::ToRaw<*const Self> for {path} {{\n    fn to_raw(&self) -> *const Self {{ self }}\n}}"
            ));
        }
    }

    /// A newtype of the base crate cannot gain members, so the added ones are constants beside it.
    fn add_members(&mut self, name: &str, key: &str, newtype: &Newtype, constants: &[Constant]) {
        let is_member =
            |own: &&Constant| own.origin.added && newtype.c.is_none() && own.ty.name() == Some(key);
        for constant in constants.iter().filter(is_member) {
            let short = names::member(&constant.name, "CL_");
            let text = format!(
                "/// [`super::{c_name}`], as a `{name}`.\npub const {short}: {SYS}::api::{name} = {SYS}::api::{name}::from_raw(super::{c_name});",
                c_name = ident(&constant.name),
                short = ident(&short),
            );
            self.add_other(ItemDeps::default(), text);
        }
    }

    fn add_other(&mut self, deps: ItemDeps, text: String) {
        self.others.push(Declaration {
            deps,
            text,
            origin: None,
            is_own: true,
        });
    }

    fn add_kind(&mut self, kind: &str, c_type: &str, origin: Option<&Origin>, is_own: bool) {
        let text = format!(
            "/// A key of the C type [`{c_type}`], whose reply is a `T`.\npub type {kind}<T> = Key<kind::{kind}, T>;"
        );
        self.kinds.push(match origin {
            Some(origin) => Declaration {
                deps: deps(kind, [c_type.to_owned()]),
                text,
                origin: Some(origin.clone()),
                is_own,
            },
            None => Declaration::absent(kind),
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
            let mut name = names::member(c_name, "CL_");
            // The key would hide the constant that it is made from.
            if name == *c_name {
                name += "_KEY";
            }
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
                    is_own: queries.in_overlay,
                }
            };
            self.keys.push(at(version));
            self.undeprecated_keys
                .extend(needs_twin(origin, version).then(|| at(origin.since)));
        }
        Ok(())
    }

    pub fn deps(&self) -> impl Iterator<Item = &ItemDeps> {
        [&self.newtypes, &self.others, &self.kinds, &self.keys]
            .into_iter()
            .flatten()
            .map(|declaration| &declaration.deps)
    }

    /// What the overlays' keys name, each with its file.
    pub fn used_by_own_keys(&self) -> impl Iterator<Item = (&String, &String)> {
        own(&self.keys).flat_map(|key| &key.deps.must_exist)
    }

    /// For `extend`: the declarations that the base crate lacks, other than keys.
    pub fn own_types(&self, availability: &Availability) -> Vec<String> {
        kept(own(&self.newtypes).chain(&self.others), availability, "\n")
    }

    /// For `extend`: the inside of the module `info`, unless it would be empty.
    pub fn own_info(&self, availability: &Availability) -> Option<String> {
        let has_any = own(&self.kinds).chain(own(&self.keys)).next().is_some();
        has_any.then(|| info_items(own(&self.kinds), own(&self.keys), availability))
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
            kept(self.newtypes.iter().chain(&self.others), availability, "\n").join("\n\n")
        )
    }

    pub fn info_text(&self, availability: &Availability) -> String {
        format!(
            "//! The keys of the info queries, named as in C without `CL_`.\n\
             //!\n\
             //! A key knows its function and the type of its reply. [`Key::from_raw`] makes one for any other query.\n\n\
             use super::*;\n\n{}",
            info_items(self.kinds.iter(), self.keys.iter(), availability)
        )
    }
}

fn own(items: &[Declaration]) -> impl Iterator<Item = &Declaration> + Clone {
    items.iter().filter(|item| item.is_own)
}

fn info_items<'a>(
    kinds: impl Iterator<Item = &'a Declaration> + Clone,
    keys: impl Iterator<Item = &'a Declaration>,
    availability: &Availability,
) -> String {
    let markers = kinds.clone().filter_map(|kind| kind.deps.defines.as_ref());
    let markers: String = markers
        .map(|kind| format!("    pub enum {kind} {{}}\n"))
        .collect();
    let (kinds, keys) = (
        kept(kinds, availability, "\n").join("\n\n"),
        keys_text(keys, availability),
    );
    match markers.is_empty() {
        true => keys,
        false => format!("mod kind {{\n{markers}}}\n\n{kinds}\n\n{keys}"),
    }
}

fn keys_text<'a>(
    keys: impl IntoIterator<Item = &'a Declaration>,
    availability: &Availability,
) -> String {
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

fn kept<'a>(
    items: impl IntoIterator<Item = &'a Declaration>,
    availability: &Availability,
    line_break: &str,
) -> Vec<String> {
    let text = |Declaration { deps, text, .. }: &Declaration| match availability.of(deps) {
        Presence::Present => Some(text.clone()),
        Presence::Provisional => Some(format!("{GATE}{line_break}{text}")),
        Presence::Absent => None,
    };
    items.into_iter().filter_map(text).collect()
}

fn newtype_text(
    kind: &str,
    key: &str,
    name: &str,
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
        .for_each(|line| _ = writeln!(text, "    /// {}", prose(line)));
    if newtype.c.is_none() && key != name {
        _ = writeln!(text, "    #[doc(alias = \"{key}\")]");
    }
    // An added C type may have the name of its newtype.
    let root = if origin.added { "super::" } else { "" };
    _ = writeln!(text, "    pub struct {name}({root}{});", ident(c_type));

    let belongs = |constant: &&Constant| {
        constant.ty.name() == Some(key)
            || newtype.also.contains(&constant.name)
            || newtype.errors && constant.group == Some(Group::Error)
    };
    let mut taken = HashSet::new();
    for constant in constants.iter().filter(belongs) {
        let (name, own) = (&ident(&constant.name).to_string(), &constant.origin);
        let short = names::of_constant(constant, &newtype.prefix);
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
