//! Gives each parameter of a function its word, from its entry, the rules and its type.
//!
//! The file of `extend` is the user's, so no released signature is at stake, and an added function
//! gets bolder defaults.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use opencl_macros_stages::{self as stages, Word as Meaning};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::context::Context;
use super::deps::ItemDeps;
use super::fit::Fit;
use super::forms::{Form, Outcome, SYMBOLS};
use super::raw_form::StatusIn;
use super::schema::{EXTENSION, Entry, Hazard, LIBRARY, Located, Rule, UNREVIEWED};
use super::tables::status_table_name;
use super::words::{PASS, Word};
use crate::error::{Error, Result, nearest};
use crate::ir::{Function, Group, Param, Primitive, Signature, Type, TypeKind, is_identifier};
use crate::rust::{self, ident, identifiers, module_of};

/// Why a function that no table and no library has gets no slice form.
pub(super) const NO_EXTENSION: &str = "the headers give it no extension";
/// The module of the functions whose entries are in overlays.
const OVERLAY: &str = "overlay";
/// The methods that every table has.
const TABLE_METHODS: [&str; 3] = ["clone", "load", "platform"];

/// Stands in for the entry of a function that has none.
static BLANK: LazyLock<Entry> = LazyLock::new(Entry::default);

/// What one form is made from.
#[derive(Clone, Copy)]
struct Source<'a> {
    function: &'a Function,
    /// The function's, with the names of parameters that the annotations go by.
    signature: &'a Signature,
    file: &'a str,
    /// The function's entry, and the form's. For the first form the two are one.
    base: &'a Entry,
    entry: &'a Entry,
    /// The function has an entry.
    reviewed: bool,
}

/// The words of a function's parameters.
struct Covered {
    words: BTreeMap<String, Word>,
    /// The rules that apply.
    rules: Vec<Located<Rule>>,
    /// Why the words are not enough for a form.
    gap: Option<String>,
    guesses: Vec<String>,
}

impl<'a> Source<'a> {
    fn new(function: &'a Function, entry: Option<&'a Located<Entry>>) -> Self {
        let base = entry.map_or(&*BLANK, |entry| entry);
        Self {
            function,
            signature: &function.signature,
            file: entry.map_or("api/rules.toml", |entry| &entry.file),
            base,
            entry: base,
            reviewed: entry.is_some(),
        }
    }
}

impl<'a> Context<'a> {
    pub fn declare(&self, function: &Function, fit: &Fit) -> Result<Outcome> {
        // The folder's entries were written for the pinned signatures, and do not hold for a changed
        // one. An overlay is written for the user's own headers.
        let c_name = &function.name;
        let pinned = self.input.pinned.function(c_name).map(|f| &f.signature);
        let unchanged = pinned.filter(|pinned| pinned.is_like(&function.signature));
        let entry = self.annotations.functions.get(c_name);
        let entry =
            entry.filter(|entry| unchanged.is_some() || pinned.is_none() || entry.in_overlay);
        let mut source @ Source { file, base, .. } = Source::new(function, entry);
        source.signature = unchanged.unwrap_or(source.signature);
        let suffixes = BTreeSet::from_iter(base.forms.iter().filter_map(|f| f.suffix.as_ref()));
        if let Some(reason) = &base.raw_only {
            return Ok(Outcome::RawOnly(reason.clone()));
        } else if !function.root && function.origin.extension.is_none() {
            return Ok(Outcome::RawOnly(NO_EXTENSION.into()));
        } else if !function.root && function.signature.ms_abi {
            return Ok(Outcome::RawOnly("a table cannot call with `ms_abi`".into()));
        } else if let Some(handle) = &base.counts {
            return Ok(Outcome::Counts(handle.clone()));
        } else if suffixes.len() < base.forms.len() {
            let cause = format!("each further form of `{c_name}` needs its own `suffix`");
            return Err(Error::at(file, cause));
        }
        let mut forms = Vec::new();
        for entry in [base].into_iter().chain(&base.forms) {
            match self.form(&Source { entry, ..source }, fit)? {
                Ok(form) => forms.push(form),
                Err(gap) if !source.reviewed => return Ok(Outcome::RawOnly(gap)),
                Err(gap) => return Err(Error::at(file, format!("in `{c_name}`, {gap}"))),
            }
        }
        Ok(Outcome::Forms(forms))
    }

    /// The inner error says what is not covered.
    fn form(&self, source: &Source, fit: &Fit) -> Result<Result<Form, String>> {
        let (function, signature) = (source.function, source.signature);
        let (file, base, entry) = (source.file, source.base, source.entry);
        let Covered {
            words,
            rules,
            gap,
            mut guesses,
        } = self.cover(source)?;
        if let Some(gap) = gap {
            return Ok(Err(gap));
        }
        let (added, result) = (function.origin.added, &signature.returns);
        let handle = self.handle_of(result);
        let handle = handle.filter(|_| !matches!(result, Type::ConstPointer(_)));
        let mut returns = (entry.returns.as_ref().or(base.returns.as_ref()))
            .map(|text| (file, text.clone()))
            .or(handle.map(|handle| (handle.file.as_str(), handle.to_string())));
        let errcode = errcode(signature, &words);
        let has_status = errcode.is_none()
            && (result.name() == Some("cl_int") || added && self.is_status(result));
        if returns.is_none() && !has_status && *result != Type::Void {
            let default = self.default_result(result, errcode.is_some());
            let Some(default) = default.filter(|_| added) else {
                return Ok(Err(format!(
                    "no annotation covers its result, a `{result}`"
                )));
            };
            returns = Some((file, default));
        }
        match &returns {
            _ if !added || entry.returns.is_some() || base.returns.is_some() => {}
            Some((_, name)) if self.annotations.handles.values().any(|h| **h == *name) => {
                guesses.push(format!("the caller owns the returned `{name}`"));
            }
            None if has_status && result.name() != Some("cl_int") => {
                guesses.push(format!("`{result}` is a status"))
            }
            _ => {}
        }
        let returned = (has_status && returns.is_none()).then_some(result);
        let status = errcode.and_then(|param| param.ty.pointee()).or(returned);
        let status = status.filter(|ty| self.needs_status_table(function, ty));

        let name = self.name(source)?;
        let rust_name = ident(&name);
        let mut attributes = vec![quote!(name(#rust_name))];
        let meant = words
            .values()
            .filter_map(|w| Some((&*w.file, w.meaning.as_ref()?.rust())));
        let mut pieces = Vec::from_iter(meant);
        if let Some(table) = status.map(|ty| ident(&status_table_name(ty))) {
            attributes.push(quote!(statuses(#table)));
        }
        if function.root && added {
            let (symbols, symbol) = (ident(SYMBOLS), ident(&function.name));
            attributes.push(quote!(check(#symbols::#symbol.require())));
        }
        for check in self.platform_checks(source, &words) {
            attributes.push(quote!(check(#check)));
            pieces.push((file, check));
        }
        let (mut checked, mut result_type) = (ItemDeps::default(), None);
        if let Some((file, text)) = returns {
            let arguments = rust::tokens(file, &text)?;
            attributes.push(quote!(returns(#arguments)));
            let ty = stages::returned_type(arguments)
                .map_err(|cause| Error::at(file, format!("in `{text}`: {cause}")))?;
            pieces.push((file, result_type.insert(ty).clone()));
        }
        // What happens around the call belongs to one form, so another does not inherit it.
        let checks = entry.checks.as_ref().or(base.checks.as_ref());
        let mut lists: Vec<(&str, &str, &[String])> = Vec::new();
        lists.extend(rules.iter().map(|r| ("check", &*r.file, &r.checks[..])));
        lists.push(("check", file, checks.map_or(&[], Vec::as_slice)));
        // The macro joins these, so together they must be within the limit of depth too.
        rust::tokens(file, &entry.before.join("\n"))?;
        lists.push(("before", file, &entry.before));
        lists.extend(rules.iter().map(|r| ("after", &*r.file, &r.after[..])));
        lists.push(("after", file, &entry.after));
        lists.push(("on_error", file, entry.on_error.as_slice()));
        for (word, file, texts) in lists {
            for text in texts {
                let (word, piece) = (ident(word), rust::tokens(file, text)?);
                if word == "check" {
                    checked.add(file, piece.clone());
                }
                attributes.push(quote!(#word(#piece)));
                pieces.push((file, piece));
            }
        }

        let is_built_in = !self.input.is_overlay(file)
            && pieces.iter().all(|(file, _)| !self.input.is_overlay(file))
            && (self.input.pinned.function(&function.name))
                .is_some_and(|f| f.signature == *signature);
        let summary = self.annotations.summaries.get(&function.name);
        let summary = entry.doc.as_ref().or(summary.map(|text| &**text)).cloned();
        let status = status.cloned();
        let signature = self.spell_out_callbacks(signature.clone(), &words);
        let mut deps = ItemDeps::of_form(&signature, pieces);
        // Guards may call only a function that has an entry.
        deps.defines = (function.root && source.reviewed).then(|| name.clone());
        let form = Form {
            function: function.clone(),
            deps,
            module: match source.reviewed {
                false => UNREVIEWED.to_owned(),
                true if self.input.is_overlay(file) => OVERLAY.to_owned(),
                true => module_of(file)?,
            },
            summary: summary.unwrap_or_else(|| format!("Calls `{}`.", function.name)),
            hazards: self.hazards(source)?,
            is_provisional: function.origin.provisional,
            returns: result_type,
            signature,
            name,
            words,
            status,
            checked: checked.needs,
            guesses,
            attributes,
        };
        // The project's tests compile the built-in forms.
        Ok(match is_built_in {
            true => Ok(form),
            false => fit.form(&form).map(|()| form),
        })
    }

    fn name(&self, source: &Source) -> Result<String> {
        let mut name = self.function_name(&source.function.name);
        name.extend(source.entry.suffix.iter().flat_map(|suffix| ["_", suffix]));
        if !source.function.root && TABLE_METHODS.contains(&name.as_str()) {
            name.push('_');
        }
        match is_identifier(&name) {
            true => Ok(name),
            false => Err(Error::at(
                source.file,
                format!("`{name}` is not a name for a function"),
            )),
        }
    }

    /// An entry's words come first, then those of the rules, and then those of the types.
    fn cover(&self, source: &Source) -> Result<Covered> {
        let (function, signature) = (source.function, source.signature);
        let (mut words, mut rules, mut guesses) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, text) in source.base.params.iter().chain(&source.entry.params) {
            words.insert(name.clone(), Word::parse(source.file, text)?);
        }
        let usable = (self.annotations.rules.iter()).filter(|r| function.origin.added || !r.extend);
        for (rule, by_order) in usable.filter_map(|rule| rule.apply(signature, &self.types)) {
            // What the user has said of one parameter may change the meaning of its neighbours.
            let is_users = |name: &&str| {
                let word = words.get(*name).filter(|_| !rule.in_overlay);
                word.is_some_and(|word: &Word| self.input.is_overlay(&word.file))
            };
            if by_order.iter().any(is_users)
                || rule.params.keys().any(|name| words.contains_key(name))
            {
                continue;
            }
            for (name, text) in &rule.params {
                words.insert(name.clone(), Word::parse(&rule.file, text)?);
                guesses.extend((rule.extend && !rule.in_overlay).then(|| guess(name, text)));
            }
            rules.push(rule);
        }
        let linked: BTreeSet<String> = words.values().flat_map(|word| word.links.clone()).collect();
        let stray = (words.keys().chain(&linked)).find(|name| signature.param(name).is_none());
        let gap = stray.map(|name| {
            let hint = nearest(name, signature.params.iter().map(|p| p.name.as_str()));
            format!("there is no parameter `{name}`{hint}")
        });
        let mut uncovered = Vec::new();
        for param @ Param { name, ty } in &signature.params {
            if linked.contains(name) || words.contains_key(name) {
                continue;
            }
            match (self.word_for_type(ty)).or_else(|| self.default_word(function, param)) {
                Some((file, text)) => {
                    let word = Word::parse(file, &text)?;
                    let is_guess = matches!(word.meaning, Some(Meaning::Text | Meaning::Errcode));
                    guesses.extend((is_guess && function.origin.added).then(|| guess(name, &text)));
                    words.insert(name.clone(), word);
                }
                None => uncovered.push(format!("`{param}`")),
            }
        }
        let uncovered = Some(uncovered.join(", ")).filter(|list| !list.is_empty());
        let gap = gap.or(uncovered.map(|list| format!("no annotation covers {list}")));
        Ok(Covered {
            words,
            rules,
            gap,
            guesses,
        })
    }

    /// The word, after the file that gives it.
    fn word_for_type(&self, ty: &Type) -> Option<(&'a str, String)> {
        let handle = self.handle_of(ty);
        let (annotations, ty) = (self.annotations, &ty.to_string());
        if let Some(word) = annotations.by_type.get(ty) {
            Some((&word.file, word.to_string()))
        } else if let Some(handle) = handle {
            Some((&handle.file, format!("from(&{})", **handle)))
        } else if let Some(newtype) = annotations.newtype(ty) {
            Some((&newtype.file, format!("from({})", self.type_name(ty))))
        } else {
            let number = annotations.numbers.iter().find(|number| ***number == *ty)?;
            Some((&number.file, PASS.to_owned()))
        }
    }

    /// For an added function, the word of a parameter whose type's name has none.
    fn default_word<'f>(&self, function: &'f Function, param: &Param) -> Option<(&'f str, String)> {
        let header = function.origin.added.then_some(&*function.origin.header)?;
        let mut chain = self.types.chain(&param.ty);
        if let Some((_, word)) = chain.find_map(|ty| self.word_for_type(ty)) {
            return Some((header, word));
        }
        let signature = &function.signature;
        let is_errcode = |to: &Type| {
            signature.params.last() == Some(param)
                && self.is_listed_status(to)
                && !self.is_status(&signature.returns)
        };
        let word = match self.types.resolve(&param.ty) {
            Type::ConstPointer(to) if **to == Type::Primitive(Primitive::Char) => "text",
            Type::MutPointer(to) if is_errcode(to) => "errcode",
            Type::Primitive(_) => PASS,
            Type::Named(name) if self.types.get(name)?.kind != TypeKind::Opaque => PASS,
            _ => return None,
        };
        Some((header, word.to_owned()))
    }

    /// What an added function's result becomes, if it is no status. A plain `int` could be either,
    /// unless the status is written elsewhere.
    fn default_result(&self, returns: &Type, has_errcode: bool) -> Option<String> {
        let named = self.types.chain(returns).find_map(|ty| {
            let handle = self.handle_of(ty);
            let handle = handle.filter(|_| !matches!(ty, Type::ConstPointer(_)));
            let newtype = ty
                .name()
                .filter(|name| self.annotations.newtype(name).is_some());
            (handle.map(|name| name.to_string())).or(newtype.map(|name| self.type_name(name)))
        });
        named.or(match self.types.primitive(returns)? {
            Primitive::Bool => None,
            Primitive::I32 if !has_errcode => None,
            number => Some(number.rust_name().to_owned()),
        })
    }

    /// Where the slice form of an added function looks for the status, or would if there were one.
    pub fn status_in(&self, function: &Function) -> Option<StatusIn> {
        let signature = &function.signature;
        let source = Source::new(function, self.annotations.functions.get(&function.name));
        let Covered { words, gap, .. } = self.cover(&source).ok()?;
        // OpenCL's way to make an object, with another name for `errcode_ret`.
        let unnamed = signature.params.last().filter(|last| {
            gap.is_some()
                && !words.contains_key(&last.name)
                && self.types.resolve(&signature.returns).pointee().is_some()
                && matches!(&last.ty, Type::MutPointer(to) if self.is_status(to))
        });
        match errcode(signature, &words).or(unnamed) {
            Some(param) => matches!(&param.ty, Type::MutPointer(to) if self.types.is_integer(to))
                .then(|| StatusIn::Errcode(param.name.clone())),
            None => Some(StatusIn::Result).filter(|_| {
                let is_value = source.base.returns.is_some();
                !is_value
                    && self.is_status(&signature.returns)
                    && self.types.is_integer(&signature.returns)
            }),
        }
    }

    /// Whether a status of this type may be a code that OpenCL does not know by that name.
    fn needs_status_table(&self, function: &Function, ty: &Type) -> bool {
        let mut constants = self.input.ir.constants.iter();
        let mut has_codes = || constants.any(|c| c.origin.added && c.group == Some(Group::Error));
        function.origin.added
            && (self.is_listed_status(ty) || self.is_status(ty) && (function.root || has_codes()))
    }

    /// The macro reads a callback's parameters, so its type must be written out.
    fn spell_out_callbacks(
        &self,
        mut signature: Signature,
        words: &BTreeMap<String, Word>,
    ) -> Signature {
        for param in &mut signature.params {
            let meaning = words.get(&param.name).and_then(|w| w.meaning.as_ref());
            let Some(Meaning::Callback { data, .. }) = meaning else {
                continue;
            };
            param.ty = self.types.resolve(&param.ty).clone();
            // The macro finds the user's data by its name, which a typedef need not give.
            if let Type::Function(callback) = &mut param.ty
                && callback.param(&data.to_string()).is_none()
            {
                let params = callback.params.iter_mut();
                let mut untyped =
                    params.filter(|p| *self.types.resolve(&p.ty) == Type::Void.pointer());
                if let (Some(only), None) = (untyped.next(), untyped.next()) {
                    only.name = data.to_string();
                }
            }
        }
        signature
    }

    /// Checks the first handle's platform: that it has the slot, or is the table's and the handle's
    /// devices have the extension. A library's function only takes the turn.
    fn platform_checks(&self, source: &Source, words: &BTreeMap<String, Word>) -> Vec<TokenStream> {
        let (function, signature) = (source.function, source.signature);
        let is_handle = |word: &Word| match &word.meaning {
            Some(meaning @ (Meaning::From { .. } | Meaning::Array { .. })) => {
                let names = identifiers(meaning.rust());
                (self.annotations.handles.values()).any(|handle| names.contains(&**handle))
            }
            _ => false,
        };
        let mut params = signature.params.iter();
        let Some(first) = params.find(|param| words.get(&param.name).is_some_and(is_handle)) else {
            return Vec::new();
        };
        let handle = ident(&first.name);
        if let Some(extension) = function.table() {
            let mut checks = vec![quote!(own_table(self.platform(), &#handle))];
            // A user's copy of earlier annotations lacks this guard, and its hazard says so.
            if self.guards.definitions.contains_key("devices_have") {
                checks.push(match function.origin.also_in.is_empty() {
                    true => quote!(devices_have(&#handle, #extension)),
                    false => quote!(devices_have(&#handle, Self::EXTENSION)),
                });
            }
            return checks;
        }
        if function.origin.added {
            return vec![quote!(take_turn(&#handle))];
        }
        let slot = function.slot.map(Literal::usize_unsuffixed);
        Vec::from_iter(slot.map(|slot| quote!(provided(&#handle, #slot))))
    }

    fn hazards(&self, source: &Source) -> Result<Vec<Hazard>> {
        let (function, file, entry) = (source.function, source.file, source.entry);
        let mut keys: Vec<&str> = entry.hazards.iter().map(String::as_str).collect();
        if !source.reviewed {
            keys.push(UNREVIEWED);
        }
        if !function.root && !entry.safe {
            keys.push(EXTENSION);
        }
        if function.root && function.origin.added && !entry.safe {
            keys.push(LIBRARY);
        }
        if entry.safe != keys.is_empty() {
            let name = &function.name;
            return Err(Error::at(
                file,
                format!("`{name}` needs either `safe = true` or `hazards`"),
            ));
        }
        let hazards = &self.annotations.hazards;
        let hazard = |key: &str| match hazards.get(key) {
            Some(hazard) => Ok(Hazard::clone(hazard)),
            None => {
                let hint = nearest(key, hazards.keys().map(String::as_str));
                Err(Error::at(file, format!("there is no hazard `{key}`{hint}")))
            }
        };
        keys.into_iter().map(hazard).collect()
    }
}

fn guess(param: &str, word: &str) -> String {
    format!("`{param}` is `{word}`")
}

fn errcode<'a>(signature: &'a Signature, words: &BTreeMap<String, Word>) -> Option<&'a Param> {
    let mut params = signature.params.iter();
    params.find(|param| words.get(&param.name).is_some_and(Word::is_errcode))
}
