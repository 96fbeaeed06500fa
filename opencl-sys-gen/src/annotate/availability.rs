//! Decides which items of the slice form a selection can have, and which of them are provisional.

use std::collections::HashMap;

use super::deps::ItemDeps;
use super::input::Input;
use crate::error::{Error, Result, nearest};
use crate::ir::{Constant, Ir, Type, Types, Value};

bitflags::bitflags! {
    /// Those of the two ways to build a generated crate in which something holds.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Builds: u8 {
        const STABLE = 1;
        const PROVISIONAL = 2;
        const ALL = 3;
        const NONE = 0;
    }
}

/// The builds that have each C name, and each name of the slice form.
pub(super) struct Availability {
    pub names: HashMap<String, Builds>,
}

impl Availability {
    pub fn of_c_names(input: &Input) -> Self {
        let known = input.pinned.c_names().chain(input.source.c_names());
        let absent = known.map(|(name, _)| (name.to_owned(), Builds::NONE));
        let selected = (input.ir.c_names()).map(|(name, origin)| match origin.provisional {
            true => (name.to_owned(), Builds::PROVISIONAL),
            false => (name.to_owned(), Builds::ALL),
        });
        let names = absent.chain(selected).collect();
        Self { names }
    }

    /// Makes present each used integer constant that the selection lacks, and returns those. The
    /// driver may be newer than the bindings, so the crate gets a private copy of the pinned value.
    pub fn copy_constants(&mut self, pinned: &Ir, is_used: impl Fn(&str) -> bool) -> Vec<Constant> {
        let (types, mut copies) = (Types::new(&pinned.types), Vec::new());
        for constant in &pinned.constants {
            if !self.of_name(&constant.name).contains(Builds::PROVISIONAL)
                && is_used(&constant.name)
                && matches!(constant.value, Value::Int(_) | Value::ByWidth { .. })
                && let Some(primitive) = types.primitive(&constant.ty)
            {
                self.names.insert(constant.name.clone(), Builds::ALL);
                copies.push(Constant {
                    ty: Type::Primitive(primitive),
                    ..constant.clone()
                });
            }
        }
        copies.sort_by(|a, b| a.name.cmp(&b.name));
        copies
    }

    /// Makes each name that `items` define as absent as what its item needs. A name that several
    /// items define goes by the most present one.
    pub fn add(&mut self, items: &[&ItemDeps]) -> Result<()> {
        let defined = items.iter().filter_map(|item| item.defines.clone());
        let mut changed: HashMap<_, _> = defined.map(|name| (name, Builds::ALL)).collect();
        while !changed.is_empty() {
            self.names.extend(changed.drain());
            for item in items {
                if let Some(name) = &item.defines {
                    *changed.entry(name.clone()).or_insert(Builds::NONE) |= self.of(item);
                }
            }
            changed.retain(|name, builds| self.names[name] != *builds);
        }
        items.iter().try_for_each(|item| self.check_spelling(item))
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

    /// A name that is not OpenCL's is Rust's, and so is present.
    pub fn of_name(&self, name: &str) -> Builds {
        self.names.get(name).copied().unwrap_or(Builds::ALL)
    }

    pub fn of(&self, item: &ItemDeps) -> Builds {
        let builds = needs(item).map(|name| self.of_name(name));
        builds.fold(Builds::ALL, Builds::intersection)
    }

    /// The first thing that an item needs and the selection lacks.
    pub fn missing<'i>(&self, item: &'i ItemDeps) -> Option<&'i String> {
        needs(item).find(|name| !self.of_name(name).contains(Builds::PROVISIONAL))
    }
}

fn needs(item: &ItemDeps) -> impl Iterator<Item = &String> {
    let needs = item.needs.iter();
    needs.filter(|name| item.defines.as_ref() != Some(name))
}
