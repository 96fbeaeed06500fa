//! Decides which items of the slice form a selection can have, and which of them are provisional.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Input;
use super::guards::Guards;
use crate::error::{Error, Result, nearest};
use crate::ir::{Constant, Ir, Item, Origin, Types, Value};

/// What an item that is made from TOML defines and needs.
#[derive(Clone, Default)]
pub(super) struct ItemDeps {
    pub defines: Option<String>,
    pub needs: BTreeSet<String>,
    /// The names that are misspelled unless something defines them, each with the file that has it.
    pub must_exist: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Presence {
    Present,
    Provisional,
    Absent,
}

/// A constant that guards use and the selection lacks. The driver may be newer than the bindings,
/// so the crate gets a private copy with the pinned value.
pub(super) struct PrivateConstant<'a> {
    pub constant: &'a Constant,
    pub primitive: &'static str,
}

/// The presence of every C name, and of every name of the slice form.
pub(super) struct Availability<'a> {
    names: HashMap<String, Presence>,
    pub private_constants: BTreeMap<&'a str, PrivateConstant<'a>>,
}

pub(super) fn c_names(ir: &Ir) -> impl Iterator<Item = (&str, &Origin)> {
    fn of(items: &[impl Item]) -> impl Iterator<Item = (&str, &Origin)> {
        items.iter().map(|item| (item.name(), item.origin()))
    }
    of(&ir.types)
        .chain(of(&ir.constants))
        .chain(of(&ir.functions))
}

impl<'a> Availability<'a> {
    /// A name that is always absent.
    pub const NOTHING: &'static str = "a type or constant of other headers";

    /// Knows the C names only.
    pub fn of_selection(input: &Input<'a>) -> Self {
        let known = c_names(input.pinned).chain(c_names(input.source));
        let absent = known.map(|(name, _)| name).chain([Self::NOTHING]);
        let selected = c_names(input.ir).map(|(name, origin)| match origin.provisional {
            true => (name, Presence::Provisional),
            false => (name, Presence::Present),
        });
        let names = absent.map(|name| (name, Presence::Absent)).chain(selected);
        Self {
            names: names.map(|(name, at)| (name.to_owned(), at)).collect(),
            private_constants: BTreeMap::new(),
        }
    }

    /// Adds the names of the slice form. `functions` are the Rust names of the pinned functions,
    /// which are absent unless one of `items` defines them.
    pub fn with_slice_form(
        mut self,
        input: &Input<'a>,
        guards: &Guards,
        items: &[&ItemDeps],
        functions: impl Iterator<Item = String>,
    ) -> Result<Self> {
        self.names
            .extend(functions.map(|name| (name, Presence::Absent)));
        for name in items.iter().filter_map(|item| item.defines.clone()) {
            if let Some(guard) = guards.definitions.get(&name).filter(|g| g.in_overlay) {
                let cause = format!("the slice form has `{name}` already; rename it");
                return Err(Error::at(&guard.file, cause));
            }
            self.names.insert(name, Presence::Present);
        }
        let definitions = guards.definitions.iter();
        self.names
            .extend(definitions.map(|(name, guard)| (name.clone(), guard.presence())));
        self.copy_constants(input.pinned, guards, items);
        items
            .iter()
            .try_for_each(|item| self.check_spelling(item))?;
        while self.propagate(items) {}
        Ok(self)
    }

    fn copy_constants(&mut self, pinned: &'a Ir, guards: &Guards, items: &[&ItemDeps]) {
        let needs = items.iter().flat_map(|item| &item.needs);
        let imports = guards.imports.iter().map(|import| &import.name);
        let used: HashSet<&String> = needs.chain(imports).collect();
        let types = Types::new(&pinned.types);
        for constant in &pinned.constants {
            if (guards.imports_all || used.contains(&constant.name))
                && self.presence(&constant.name) == Presence::Absent
                && matches!(constant.value, Value::Int(_) | Value::ByWidth { .. })
                && let Some(primitive) = types.primitive(&constant.ty)
            {
                self.names.insert(constant.name.clone(), Presence::Present);
                let copy = PrivateConstant {
                    constant,
                    primitive: primitive.rust_name(),
                };
                self.private_constants.insert(constant.name(), copy);
            }
        }
    }

    fn check_spelling(&self, item: &ItemDeps) -> Result<()> {
        let mut names = item.must_exist.iter();
        let Some((name, file)) = names.find(|(name, _)| !self.names.contains_key(*name)) else {
            return Ok(());
        };
        let hint = nearest(name, self.names.keys().map(String::as_str));
        let user = item.defines.as_ref();
        let user = user.map_or(String::new(), |user| format!(", which `{user}` uses"));
        Err(Error::at(
            file,
            format!("nothing defines `{name}`{user}{hint}"),
        ))
    }

    /// Makes each defined name as absent as what its item needs, and tells whether any changed. A
    /// name that several items define goes by the most present one.
    fn propagate(&mut self, items: &[&ItemDeps]) -> bool {
        let mut best: HashMap<&String, Presence> = HashMap::new();
        for item in items {
            if let Some(name) = &item.defines {
                let presence = best.entry(name).or_insert(Presence::Absent);
                *presence = self.of(item).min(*presence);
            }
        }
        best.retain(|name, presence| self.names[*name] != *presence);
        let changed = !best.is_empty();
        self.names
            .extend(best.into_iter().map(|(name, at)| (name.clone(), at)));
        changed
    }

    /// A name that is not OpenCL's is Rust's own, and so is present.
    pub fn presence(&self, name: &str) -> Presence {
        self.names.get(name).copied().unwrap_or(Presence::Present)
    }

    pub fn of(&self, item: &ItemDeps) -> Presence {
        let presences = needs(item).map(|name| self.presence(name));
        presences.max().unwrap_or(Presence::Present)
    }

    /// The first thing that an item needs and the selection lacks.
    pub fn missing<'i>(&self, item: &'i ItemDeps) -> Option<&'i String> {
        needs(item).find(|name| self.presence(name) == Presence::Absent)
    }
}

fn needs(item: &ItemDeps) -> impl Iterator<Item = &String> {
    let needs = item.needs.iter();
    needs.filter(|name| item.defines.as_ref() != Some(name))
}
