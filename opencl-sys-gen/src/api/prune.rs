//! Decides which drafts a selection can have, and which of them are provisional.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Input;
use crate::error::{Error, Result, nearest};
use crate::ir::{Constant, Ir, Item, Origin, Types, Value};

/// What an item of the slice form gives and needs.
#[derive(Default)]
pub(super) struct Draft {
    pub file: String,
    pub defines: Vec<String>,
    pub mentions: BTreeSet<String>,
    /// The mentions that come from TOML, where a name that nothing defines is a misspelling.
    pub must_exist: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Present,
    Provisional,
    Absent,
}

/// A constant that guards use and the selection lacks. The driver may be newer than the bindings,
/// so the guards get a private copy with the pinned value.
pub(super) struct Borrowed<'a> {
    pub constant: &'a Constant,
    pub primitive: &'static str,
}

/// The state of every C name and of every name that a draft defines.
pub(super) struct Names<'a> {
    states: HashMap<String, State>,
    pub borrowed: BTreeMap<&'a str, Borrowed<'a>>,
}

fn c_names(ir: &Ir) -> impl Iterator<Item = (&str, &Origin)> {
    fn of(items: &[impl Item]) -> impl Iterator<Item = (&str, &Origin)> {
        items.iter().map(|item| (item.name(), item.origin()))
    }
    of(&ir.types)
        .chain(of(&ir.constants))
        .chain(of(&ir.functions))
}

impl<'a> Names<'a> {
    /// A name that is always absent.
    pub const NOTHING: &'static str = "a type or constant of other headers";

    /// `slice_names` are the Rust names of the pinned functions, absent unless a draft defines them.
    pub fn new(
        input: &Input<'a>,
        drafts: &[&Draft],
        slice_names: impl Iterator<Item = String>,
    ) -> Result<Self> {
        let mut states: HashMap<String, State> = c_names(input.pinned)
            .map(|(name, _)| (name.to_owned(), State::Absent))
            .collect();
        states.extend(c_names(input.ir).map(|(name, origin)| {
            (
                name.to_owned(),
                if origin.provisional {
                    State::Provisional
                } else {
                    State::Present
                },
            )
        }));
        let absent = slice_names.chain([Self::NOTHING.to_owned()]);
        states.extend(absent.map(|name| (name, State::Absent)));

        let mentioned: HashSet<&String> = drafts.iter().flat_map(|draft| &draft.mentions).collect();
        let types = Types::new(&input.pinned.types);
        let mut borrowed = BTreeMap::new();
        for constant in input
            .pinned
            .constants
            .iter()
            .filter(|c| mentioned.contains(&c.name))
        {
            if states[&constant.name] == State::Absent
                && matches!(constant.value, Value::Int(_) | Value::ByWidth { .. })
                && let Some(primitive) = types.primitive(&constant.ty)
            {
                states.insert(constant.name.clone(), State::Present);
                borrowed.insert(
                    constant.name(),
                    Borrowed {
                        constant,
                        primitive: primitive.rust_name(),
                    },
                );
            }
        }

        let defined = drafts.iter().flat_map(|draft| &draft.defines);
        states.extend(defined.map(|name| (name.clone(), State::Present)));
        let mut names = Self { states, borrowed };
        drafts
            .iter()
            .try_for_each(|draft| names.check_spelling(draft))?;
        while names.lower(drafts) {}
        Ok(names)
    }

    fn check_spelling(&self, draft: &Draft) -> Result<()> {
        draft
            .must_exist
            .iter()
            .find(|name| !self.states.contains_key(*name))
            .map_or(Ok(()), |name| {
                let hint = nearest(name, self.states.keys().map(String::as_str));
                let user = draft
                    .defines
                    .first()
                    .map_or(String::new(), |user| format!(", which `{user}` uses"));
                Err(Error::at(
                    &draft.file,
                    format!("nothing defines `{name}`{user}{hint}"),
                ))
            })
    }

    /// Gives each defined name the state of its best draft, and tells whether any changed.
    fn lower(&mut self, drafts: &[&Draft]) -> bool {
        let mut best: HashMap<&String, State> = HashMap::new();
        for draft in drafts {
            let state = self.of(draft);
            for name in &draft.defines {
                best.entry(name)
                    .and_modify(|best| *best = state.min(*best))
                    .or_insert(state);
            }
        }
        let changed = best
            .iter()
            .any(|(name, state)| self.states[*name] != *state);
        self.states
            .extend(best.into_iter().map(|(name, state)| (name.clone(), state)));
        changed
    }

    pub fn state(&self, name: &str) -> State {
        // A C type that neither release has belongs to a later one. Any other word is Rust's.
        let unknown = if name.starts_with("cl_") {
            State::Absent
        } else {
            State::Present
        };
        self.states.get(name).copied().unwrap_or(unknown)
    }

    pub fn of(&self, draft: &Draft) -> State {
        self.needs(draft)
            .map(|name| self.state(name))
            .max()
            .unwrap_or(State::Present)
    }

    /// The first thing that a draft needs and the selection lacks.
    pub fn missing<'d>(&self, draft: &'d Draft) -> Option<&'d String> {
        self.needs(draft)
            .find(|name| self.state(name) == State::Absent)
    }

    fn needs<'d>(&self, draft: &'d Draft) -> impl Iterator<Item = &'d String> + use<'d> {
        draft
            .mentions
            .iter()
            .filter(|name| !draft.defines.contains(name))
    }
}
