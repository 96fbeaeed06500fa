//! The names that a program defines: which are one number everywhere, and which depend on a `--const`.

use std::collections::{BTreeSet, HashMap, HashSet};

use clang_sys::*;

use super::dependencies::{Dependencies, Link, Text, tokens_of};
use super::device_macros::Dependence;
use super::types::label;
use crate::error::Result;
use crate::input::line_at;
use crate::ir::kernels::{Data, Definition, Label, Param, Place, Request, Takes};
use crate::parse::clang::{FileId, Unit};
use crate::parse::cursor::Cursor;
use crate::parse::outline::Define;

/// How the macros start whose values are the device's.
const OF_DEVICES: [&str; 4] = ["__", "cl_", "FP_FAST_", "CLK_"];
/// These start so too, but the source or an option decides them.
const NOT_OF_DEVICES: [&str; 6] = [
    "__cplusplus",
    "__FILE__",
    "__LINE__",
    "__kernel_exec",
    "__FAST_RELAXED_MATH__",
    "__has_include",
];
/// Names that start so too, and are none.
const KEYWORDS: &str = "__attribute__ __aligned__ __packed__ __typeof__ __const __constant __global \
                        __local __private __builtin_offsetof __VA_ARGS__";

pub(super) struct Names<'a> {
    request: &'a Request,
    texts: &'a [Text<'a>],
    ids: Vec<FileId>,
    dependencies: Dependencies<'a>,
    /// The first definition of each macro that took effect.
    macros: HashMap<&'a str, (&'a Define, Place)>,
    /// The macros that are no expression, or not always the same one.
    unfit: Vec<&'a str>,
    /// Each macro without parameters, enumerator and variable, in the source's order.
    candidates: Vec<Label>,
    /// What the dependencies call the last enum, which may have no name.
    enumeration: String,
}

impl<'a> Names<'a> {
    /// `top` has the cursors at the top of `unit`, which was compiled from `texts`.
    pub fn read(
        request: &'a Request,
        texts: &'a [Text<'a>],
        unit: &Unit<'_>,
        top: &[Cursor<'_>],
    ) -> Result<Self> {
        let mut this = Self {
            request,
            texts,
            ids: texts.iter().map(|(path, ..)| unit.file(path)).collect(),
            dependencies: Dependencies::new(texts),
            macros: HashMap::new(),
            unfit: vec!["{", "}", ";", "_Pragma"],
            candidates: Vec::new(),
            enumeration: String::new(),
        };
        for (index, cursor) in top.iter().enumerate() {
            let Some(file) = this.file_of(*cursor) else {
                continue;
            };
            match cursor.kind() {
                CXCursor_MacroDefinition => this.add_macro(file, *cursor)?,
                CXCursor_TypedefDecl
                | CXCursor_StructDecl
                | CXCursor_UnionDecl
                | CXCursor_EnumDecl
                | CXCursor_EnumConstantDecl
                | CXCursor_VarDecl => {
                    this.add_declaration(file, *cursor, top[index.saturating_sub(1)]);
                }
                _ => {}
            }
        }
        Ok(this)
    }

    fn file_of(&self, cursor: Cursor<'_>) -> Option<usize> {
        let file = cursor.location().file;
        self.ids.iter().position(|id| *id == file)
    }

    fn add_macro(&mut self, file: usize, cursor: Cursor<'_>) -> Result<()> {
        let (offset, label) = (cursor.location().offset, label(cursor));
        // The files that exist only in memory, such as that of the constants, share one ID.
        let defines = &self.texts[file].2.defines;
        let Some(define) = defines
            .get(&offset)
            .filter(|define| define.name == label.name)
        else {
            return Ok(());
        };
        let (name, place) = (define.name.as_str(), &label.place);
        if self
            .request
            .constants
            .iter()
            .any(|(constant, _)| constant == name)
        {
            return Err(place.error(format!(
                "`{name}` is a `--const`, so the source can only define it under `#ifndef {name}`"
            )));
        }
        let (first, first_place) = self.macros.entry(name).or_insert((define, place.clone()));
        let is_changed = first.body != define.body;
        let is_undefined = |(.., outline): &Text<'_>| {
            (outline.tokens.windows(2)).any(|pair| pair[0].text == "undef" && pair[1].text == name)
        };
        // clang would only warn, and each file would have another value.
        let is_clash = is_changed && self.request.files.len() > 1 && first_place.file != place.file;
        if is_clash && !self.texts.iter().any(is_undefined) {
            return Err(place.error(format!("`{name}` has another definition at {first_place}")));
        } else if is_changed || !is_one_expression(&define.body) {
            self.unfit.push(name);
        }
        let is_free =
            |token: &&String| !define.params.iter().flatten().any(|param| param == *token);
        let parts = define.body.iter().filter(is_free).map(String::as_str);
        self.dependencies
            .add(file, offset, name, parts, Link::Macro);
        let has_value = define.params.is_none() && !define.body.is_empty();
        self.candidates.extend(has_value.then_some(label));
        Ok(())
    }

    fn add_declaration(&mut self, file: usize, cursor: Cursor<'_>, previous: Cursor<'_>) {
        let (label, mut offsets, previous_name) =
            (label(cursor), cursor.offsets(), previous.name());
        // An enumerator without a value counts on from the one before it, past any `#if`.
        let counts_on = [cursor, previous].map(Cursor::kind) == [CXCursor_EnumConstantDecl; 2]
            && cursor.children().is_empty();
        if counts_on {
            offsets.start = offsets.start.min(previous.offsets().start);
        }
        let fields = HashSet::<String>::from_iter(
            cursor
                .ty()
                .canonical()
                .fields()
                .into_iter()
                .map(Cursor::name),
        );
        let parts = tokens_of(self.texts[file].2, offsets.clone())
            .map(|token| token.text.as_str())
            .filter(|token| !fields.contains(*token));
        let parts = parts.chain(counts_on.then_some(previous_name.as_str()));
        // An enumerator that is no `int` has the type of its enum, which the others may change.
        let is_wide =
            cursor.kind() == CXCursor_EnumConstantDecl && cursor.ty().kind() != CXType_Int;
        let parts = Vec::from_iter(parts.chain(is_wide.then_some(self.enumeration.as_str())));
        self.dependencies.add(
            file,
            offsets.end,
            &label.name,
            parts.clone(),
            Link::Declaration,
        );
        if cursor.kind() == CXCursor_EnumDecl {
            let name = format!("#enum {}", cursor.id());
            self.dependencies
                .add(file, offsets.end, &name, parts, Link::Declaration);
            self.enumeration = name;
        }
        if matches!(cursor.kind(), CXCursor_EnumConstantDecl | CXCursor_VarDecl) {
            self.candidates.push(label);
        }
    }

    /// Each name that is unknown until the load, with a `--const` that it depends on.
    fn chosen_at_load(&self) -> HashMap<&str, &str> {
        let constants = self.request.constants.iter().map(|(name, _)| name.as_str());
        self.dependencies
            .reach(constants, &[Link::Macro, Link::Declaration])
    }

    /// Refuses a `--const` whose value would change the signatures or layouts that Rust is given.
    pub fn check_constants<'p>(
        &self,
        types: &[Definition],
        params: impl Iterator<Item = (Cursor<'p>, &'p Param)>,
    ) -> Result<()> {
        let chosen = self.chosen_at_load();
        let refuse = |place: &Place, what: &str, constant: &str| {
            Err(place.error(format!(
                "{what} cannot depend on `{constant}`, which is chosen at load; give it with `-D`"
            )))
        };
        if let Some((place, constant)) = self.first_tested(&chosen) {
            return refuse(&place, "an `#if`", constant);
        }
        for Definition { label, .. } in types {
            if let Some(constant) = chosen.get(label.name.as_str()) {
                return refuse(
                    &label.place,
                    &format!("the layout of `{}`", label.name),
                    constant,
                );
            }
        }
        for (cursor, Param { label, takes, .. }) in params {
            let has_rows = matches!(
                takes,
                Takes::Array(Data::Array(..)) | Takes::Local(Data::Array(..))
            );
            let Some(file) = self.file_of(cursor) else {
                continue;
            };
            // After the name, only a row's length counts: `int x[TILE]` is a pointer.
            let name = cursor.location().offset;
            let tokens = tokens_of(self.texts[file].2, cursor.offsets());
            let mut of_type = tokens.filter(|token| has_rows || token.offset < name);
            if let Some(constant) = of_type.find_map(|token| chosen.get(token.text.as_str())) {
                return refuse(
                    &label.place,
                    &format!("the type of `{}`", label.name),
                    constant,
                );
            }
        }
        Ok(())
    }

    /// Where an `#if` first tests the value of one of the `names`, and what that name is made from.
    fn first_tested<'n>(&self, names: &HashMap<&str, &'n str>) -> Option<(Place, &'n str)> {
        self.dependencies.tested.iter().find_map(|(file, token)| {
            let (root, (path, text, _)) = (names.get(token.text.as_str())?, self.texts[*file]);
            let (file, line) = (path.display().to_string(), line_at(text, token.offset));
            Some((Place { file, line }, *root))
        })
    }

    /// Fails if an `#if` tests one of the macros that the checked source keeps as names, which count as 0.
    pub fn check_kept<'k>(&'k self, kept: impl Iterator<Item = &'k str>) -> Result<(), String> {
        let kept = kept.filter(|name| !self.macros.contains_key(name));
        match self.first_tested(&self.dependencies.reach(kept, &[Link::Macro])) {
            Some((place, name)) => Err(format!(
                "an `#if` tests `{name}`, whose value a device may choose ({place})"
            )),
            None => Ok(()),
        }
    }

    /// The lines that depend on a device's macro. `built_in` are the macros that clang has.
    pub fn dependence(&self, unit: &Unit<'_>, built_in: &[String]) -> Dependence {
        let asked = self
            .dependencies
            .parts()
            .filter(|name| self.dependencies.is_asked_about(name));
        let reserved = asked
            .chain(built_in.iter().map(String::as_str))
            .filter(|name| {
                // The checked source keeps the `CLK_` flags as names.
                OF_DEVICES[..3].iter().any(|start| name.starts_with(start))
                    && !NOT_OF_DEVICES.contains(name)
            });
        let named = self.request.device_macros.iter().map(String::as_str);
        let macros = BTreeSet::from_iter(
            reserved
                .chain(named)
                .filter(|name| !self.macros.contains_key(name)),
        );
        Dependence::find(macros.into_iter(), &self.dependencies, self.texts, unit)
    }

    /// The names that may be one number on every device, and the bodies of the macros that would
    /// be, but for a `--const`.
    pub fn sort(&self) -> (Vec<&Label>, HashMap<String, String>) {
        let is_of_device = |name: &&str| {
            let is_reserved = OF_DEVICES.iter().any(|start| name.starts_with(start))
                && !self.macros.contains_key(name)
                && !KEYWORDS.split(' ').any(|keyword| keyword == *name);
            // A name that is pasted together may be one that depends on a constant.
            let may_hide_constant = *name == "##" && !self.request.constants.is_empty();
            is_reserved
                || may_hide_constant
                || self
                    .request
                    .device_macros
                    .iter()
                    .any(|device| device == name)
        };
        let all_links = [Link::Macro, Link::Declaration, Link::Condition];
        let of_device = self
            .dependencies
            .reach(self.dependencies.parts().filter(is_of_device), &all_links);
        let unfit = self
            .dependencies
            .reach(self.unfit.iter().copied(), &[Link::Macro]);
        let (chosen, mut seen) = (self.chosen_at_load(), HashSet::new());
        let (mut fixed, mut formulas) = (Vec::new(), HashMap::new());
        for label in &self.candidates {
            let name = label.name.as_str();
            if of_device.contains_key(name) || unfit.contains_key(name) || !seen.insert(name) {
                continue;
            } else if !chosen.contains_key(name) {
                fixed.push(label);
            } else if let Some((define, _)) = self.macros.get(name) {
                formulas.insert(
                    name.into(),
                    define.body.join(" ").replace("( ", "(").replace(" )", ")"),
                );
            }
        }
        (fixed, formulas)
    }
}

/// Whether the brackets of a macro's body match, and no comma stands outside them.
fn is_one_expression(body: &[String]) -> bool {
    let depth = body
        .iter()
        .try_fold(0_usize, |depth, token| match token.as_str() {
            "(" | "[" => Some(depth + 1),
            ")" | "]" => depth.checked_sub(1),
            "," if depth == 0 => None,
            _ => Some(depth),
        });
    depth == Some(0)
}
