//! Matches the items of two releases, and judges each difference.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::facts::{self, Compared};
use crate::ir::{Ir, Item, keep};

/// The items that were added, removed or changed. `Display` prints those that break Rust users,
/// those that only add, and the provisional ones, each grouped by extension.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// Sorted by impact, then by extension. Core OpenCL has none, and comes first.
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Entry {
    pub impact: Impact,
    pub extension: Option<String>,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub kind: &'static str,
    pub name: String,
    /// What follows the name of an item that comes or goes, such as its parameters.
    pub declaration: String,
    /// What differs about a changed item, one fact each.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Impact {
    /// A program may no longer compile, or may get another value.
    Breaking,
    /// Every program works as before, but may get a deprecation warning.
    Additive,
    /// Only programs with the feature `provisional` see it, and they were promised nothing.
    Provisional,
}

impl Diff {
    /// Whether both sources declare the same.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a program that works with the old bindings may fail with the new ones. Provisional
    /// items do not count.
    pub fn is_breaking(&self) -> bool {
        self.with_impact(Impact::Breaking).next().is_some()
    }

    pub(super) fn with_impact(&self, impact: Impact) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |e| e.impact == impact)
    }

    pub(crate) fn new(old: &Ir, new: &Ir) -> Self {
        let mut diff = Self::default();
        let releases @ [old, new] = [&distinct(old), &distinct(new)];
        for (change, impact, from, other) in [
            ("added", Impact::Additive, new, old),
            ("removed", Impact::Breaking, old, new),
        ] {
            let versions = from.versions.iter();
            let only = versions.filter(|version| !other.versions.contains(version));
            diff.entries.extend(only.map(|version| Entry {
                impact,
                extension: None,
                change,
                kind: "version",
                name: version.to_string(),
                declaration: String::new(),
                details: Vec::new(),
            }));
        }
        diff.compare(releases, |ir| &ir.extensions);
        diff.compare(releases, |ir| &ir.functions);
        diff.compare(releases, |ir| &ir.constants);
        diff.compare(releases, |ir| &ir.macros);
        diff.compare(releases, |ir| &ir.types);
        diff.compare(releases, |ir| &ir.slots);
        diff.entries
            .sort_by_cached_key(|entry| (entry.impact, entry.extension.clone()));
        diff
    }

    fn compare<T: Compared>(&mut self, [old, new]: [&Ir; 2], list: fn(&Ir) -> &Vec<T>) {
        let entry = |item: &T, change, impact| Entry {
            impact,
            extension: item.origin().extension.clone(),
            change,
            kind: T::KIND,
            name: item.name().to_owned(),
            declaration: String::new(),
            details: Vec::new(),
        };
        let whole = |ir: &Ir, item: &T, change, impact| Entry {
            declaration: facts::declaration(&item.facts(ir)),
            ..match item.is_provisional(ir) {
                true => entry(item, change, Impact::Provisional),
                false => entry(item, change, impact),
            }
        };
        let mut unmatched: HashMap<&str, &T> =
            list(old).iter().map(|item| (item.name(), item)).collect();
        for item in list(new) {
            let Some(before) = unmatched.remove(item.name()) else {
                self.entries
                    .push(whole(new, item, "added", Impact::Additive));
                continue;
            };
            let details = facts::differences(&before.all_facts(old), &item.all_facts(new));
            if details.is_empty() {
                continue;
            }
            let breaks = item.breaks(before, [old, new]);
            let impact = match (before.is_provisional(old), item.is_provisional(new)) {
                (true, false) if !breaks => Impact::Additive,
                (true, _) => Impact::Provisional,
                (false, false) if !breaks => Impact::Additive,
                (false, _) => Impact::Breaking,
            };
            self.entries.push(Entry {
                details,
                ..entry(item, "changed", impact)
            });
        }
        let removed = list(old).iter();
        let removed = removed.filter(|item| unmatched.contains_key(item.name()));
        self.entries
            .extend(removed.map(|item| whole(old, item, "removed", Impact::Breaking)));
    }
}

/// Each name once, and nothing that only repeats what another item says.
fn distinct(ir: &Ir) -> Ir {
    let mut ir = Ir {
        types: keep(&ir.types, |origin| !origin.foreign),
        ..ir.filter(|_| true)
    };
    let functions: HashSet<&str> = ir.functions.iter().map(Item::name).collect();
    ir.types.retain(|t| {
        !t.name
            .strip_suffix("_fn")
            .is_some_and(|name| functions.contains(name))
    });

    let provisional = ir.extensions.iter().filter(|e| e.origin.provisional);
    let provisional: HashSet<String> = provisional.map(|e| e.name.clone()).collect();
    for item in ir
        .items_mut()
        .filter(|item| !provisional.contains(item.name()))
    {
        let origin = item.origin_mut();
        origin.provisional &= (origin.extension.as_ref()).is_none_or(|e| !provisional.contains(e));
    }
    ir
}
