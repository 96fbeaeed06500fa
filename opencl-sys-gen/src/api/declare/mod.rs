//! Gives each parameter of a function its word, from its entry, the rules and its type.

mod added;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::availability::{Availability, ItemDeps};
use super::fit::Fit;
use super::names::Names;
use super::schema::{Annotations, Entry, Located, Rule};
use super::words::{self, PASS, Word};
use super::{Input, names};
use crate::emit::added::SYMBOLS;
use crate::emit::ident;
use crate::error::{Error, Result, nearest};
use crate::ir::{Function, Group, Param, Signature, Type, Types};

/// The hazards of a function without an entry, of every function of a table, and of a library's.
pub(super) const UNREVIEWED: &str = "unreviewed";
pub(super) const EXTENSION: &str = "extension";
pub(super) const LIBRARY: &str = "library";
/// Why a function that no table and no library has gets no slice form.
pub(super) const NO_EXTENSION: &str = "the headers give it no extension";
/// The module of the functions whose entries are in overlays.
const OVERLAY: &str = "overlay";
/// What every table has of its own.
const TABLE_METHODS: [&str; 3] = ["clone", "load", "platform"];

pub(super) enum Outcome {
    Forms(Vec<Form>),
    /// `Clone` or `Drop` of this handle.
    Counts(String),
    RawOnly(String),
}

/// One declaration for `#[cl_api]`.
pub(super) struct Form {
    pub name: String,
    pub module: String,
    pub doc: Option<String>,
    /// The reason and the duty of each. Without any, the form is safe.
    pub hazards: Vec<(String, String)>,
    pub signature: Signature,
    pub words: BTreeMap<String, Word>,
    /// The arguments of the word `returns`.
    pub returns: Option<TokenStream>,
    /// If it has status codes of its own, the name of their table and their C type.
    pub status: Option<(String, Type)>,
    /// The names in the annotations' checks.
    pub checked: BTreeSet<String>,
    /// The words on the function itself.
    pub attributes: Vec<TokenStream>,
    pub deps: ItemDeps,
}

impl Outcome {
    pub fn forms(&self) -> &[Form] {
        if let Self::Forms(forms) = self {
            forms
        } else {
            &[]
        }
    }

    pub fn drop_unavailable(&mut self, availability: &Availability) {
        let Self::Forms(forms) = self else { return };
        let missing = forms
            .iter()
            .find_map(|form| availability.missing(&form.deps))
            .cloned();
        forms.retain(|form| availability.missing(&form.deps).is_none());
        if let Some(name) = missing.filter(|_| forms.is_empty()) {
            *self = Self::RawOnly(format!("it needs `{name}`, which this selection lacks"));
        }
    }
}

/// Of two added functions that would have one name in one block, the later stays raw.
pub(super) fn drop_repeated_names(functions: &mut [(&Function, Outcome)]) {
    let mut first_with = HashMap::new();
    for (function, outcome) in functions.iter_mut().filter(|(own, _)| own.origin.added) {
        let taken = outcome.forms().iter().find_map(|form| {
            let key = (&function.origin.extension, form.name.clone());
            let first = *first_with.entry(key).or_insert(&function.name);
            (*first != function.name)
                .then(|| format!("`{first}` has the name `{}`; give it a `suffix`", form.name))
        });
        if let Some(reason) = taken {
            *outcome = Outcome::RawOnly(reason);
        }
    }
}

pub(super) fn matches(rule: &Rule, signature: &Signature) -> bool {
    rule.pattern.iter().all(|(name, ty)| {
        signature
            .params
            .iter()
            .any(|param| param.name == *name && param.ty.to_string() == *ty)
    })
}

pub(super) struct Declarer<'a> {
    annotations: &'a Annotations,
    names: &'a Names<'a>,
    fit: &'a Fit<'a>,
    types: Types<'a>,
    pinned: HashMap<&'a str, &'a Signature>,
    /// Whether the added headers have status codes of their own.
    has_own_codes: bool,
}

/// A function's entry and, for any form but the first, that form's.
struct FormSource<'a> {
    file: &'a str,
    base: &'a Entry,
    own: &'a Entry,
    module: String,
    /// The function has an entry.
    reviewed: bool,
}

impl<'a> Declarer<'a> {
    pub fn new(
        annotations: &'a Annotations,
        names: &'a Names<'a>,
        fit: &'a Fit<'a>,
        input: &Input<'a>,
    ) -> Self {
        let pinned = input
            .pinned
            .functions
            .iter()
            .map(|f| (f.name.as_str(), &f.signature));
        Self {
            annotations,
            names,
            fit,
            types: Types::new(&input.ir.types),
            pinned: pinned.collect(),
            has_own_codes: (input.ir.constants.iter())
                .any(|own| own.origin.added && own.group == Some(Group::Error)),
        }
    }

    pub fn declare(&self, function: &Function) -> Result<Outcome> {
        // The folder's entries were written for the pinned signatures, and do not hold for a changed
        // one. An overlay is written for the user's own headers.
        let pinned = self.pinned.get(function.name.as_str()).copied();
        let unchanged = pinned.filter(|pinned| pinned.is_like(&function.signature));
        let signature = unchanged.unwrap_or(&function.signature);
        let entry = self.annotations.functions.get(&function.name);
        let entry =
            entry.filter(|entry| unchanged.is_some() || pinned.is_none() || entry.in_overlay);
        let is_callable = function.root || function.origin.extension.is_some();
        match entry {
            Some(entry) if is_callable || entry.raw_only.is_some() => {
                self.by_entry(function, signature, entry)
            }
            _ if !is_callable => Ok(Outcome::RawOnly(NO_EXTENSION.into())),
            _ => {
                let blank = Entry::default();
                let source = FormSource {
                    file: "api/rules.toml",
                    base: &blank,
                    own: &blank,
                    module: UNREVIEWED.to_owned(),
                    reviewed: false,
                };
                Ok(self
                    .form(function, signature, &source)?
                    .map_or_else(Outcome::RawOnly, |form| Outcome::Forms(vec![form])))
            }
        }
    }

    fn by_entry(
        &self,
        function: &Function,
        signature: &Signature,
        entry: &Located<Entry>,
    ) -> Result<Outcome> {
        if let Some(reason) = &entry.raw_only {
            return Ok(Outcome::RawOnly(reason.clone()));
        }
        if let Some(handle) = &entry.counts {
            return Ok(Outcome::Counts(handle.clone()));
        }
        let suffixes: BTreeSet<_> = entry
            .forms
            .iter()
            .filter_map(|form| form.suffix.as_ref())
            .collect();
        if suffixes.len() < entry.forms.len() {
            return Err(entry.error(format!(
                "each further form of `{}` needs its own `suffix`",
                function.name
            )));
        }
        let forms = [&**entry].into_iter().chain(&entry.forms).map(|own| {
            let source = FormSource {
                file: &entry.file,
                base: entry,
                own,
                module: match entry.in_overlay {
                    true => OVERLAY.to_owned(),
                    false => names::module_of(&entry.file)?,
                },
                reviewed: true,
            };
            let form = self.form(function, signature, &source)?;
            form.map_err(|gap| entry.error(format!("in `{}`, {gap}", function.name)))
        });
        forms.collect::<Result<_>>().map(Outcome::Forms)
    }

    /// The inner error says what is not covered.
    fn form(
        &self,
        function: &Function,
        signature: &Signature,
        source: &FormSource,
    ) -> Result<Result<Form, String>> {
        let FormSource {
            file, base, own, ..
        } = *source;
        let mut rules = Vec::new();
        let words = match self.words(function, signature, source, &mut rules)? {
            Ok(words) => words,
            Err(gap) => return Ok(Err(gap)),
        };
        let own_checks = own.checks.as_ref().or(base.checks.as_ref());
        let checks = of_rules(&rules, |rule| &rule.checks);
        let checks = checks.chain(own_checks.into_iter().flatten().map(|text| (file, text)));
        let handle = signature
            .returns
            .name()
            .and_then(|name| self.annotations.handles.get(name));
        let returns = own.returns.as_ref().or(base.returns.as_ref());
        let mut returns = returns
            .map(|text| (file, text.clone()))
            .or(handle.map(|handle| (handle.file.as_str(), handle.to_string())));
        let is_errcode = |param: &&Param| {
            words
                .get(&param.name)
                .is_some_and(|word| word.name == "errcode")
        };
        let errcode = signature.params.iter().find(is_errcode);
        let has_status = errcode.is_none()
            && match function.origin.added {
                true => self.is_status(&signature.returns),
                false => signature.returns.name() == Some("cl_int"),
            };
        if returns.is_none() && !has_status && signature.returns != Type::Void {
            let default = self.default_result(&signature.returns, errcode.is_some());
            let Some(default) = default.filter(|_| function.origin.added) else {
                return Ok(Err(format!(
                    "no annotation covers its result, a `{}`",
                    signature.returns
                )));
            };
            returns = Some((file, default));
        }
        let returned = (has_status && returns.is_none()).then_some(&signature.returns);
        let status = errcode.and_then(|param| param.ty.pointee()).or(returned);
        let status = status.and_then(|ty| self.status_table(function, ty));

        let mut name = self.names.function(&function.name);
        name.extend(own.suffix.iter().flat_map(|suffix| ["_", suffix]));
        if !function.root && TABLE_METHODS.contains(&name.as_str()) {
            name.push('_');
        }
        if !crate::ir::is_identifier(&name) {
            return Err(Error::at(
                file,
                format!("`{name}` is not a name for a function"),
            ));
        }
        let rust_name = ident(&name);
        let mut attributes = vec![quote!(name(#rust_name))];
        let mut pieces = Vec::from_iter(
            words
                .values()
                .map(|word| (word.file.as_str(), word.arguments.clone())),
        );
        if let Some((table, _)) = &status {
            let table = ident(table);
            attributes.push(quote!(statuses(#table)));
        }
        if function.root && function.origin.added {
            let (symbols, symbol) = (ident(SYMBOLS), ident(&function.name));
            attributes.push(quote!(check(#symbols::#symbol.require())));
        }
        if let Some(check) = self.platform_check(function, signature, &words) {
            attributes.push(quote!(check(#check)));
            pieces.push((file, check));
        }
        // What happens around the call belongs to one form, so another does not inherit it.
        let texts = returns
            .iter()
            .map(|(file, text)| ("returns", (*file, text)));
        let texts = texts.chain(checks.map(|text| ("check", text)));
        let texts = texts.chain(own.before.iter().map(|text| ("before", (file, text))));
        let texts = texts.chain(of_rules(&rules, |rule| &rule.after).map(|text| ("after", text)));
        let texts = texts.chain(own.after.iter().map(|text| ("after", (file, text))));
        let texts = texts.chain(own.on_error.iter().map(|text| ("on_error", (file, text))));
        let mut checked = BTreeSet::new();
        for (word, (file, text)) in texts {
            let (word, piece) = (ident(word), words::tokens(file, text)?);
            if word == "check" {
                words::used_names(piece.clone(), &mut checked);
            }
            attributes.push(quote!(#word(#piece)));
            pieces.push((file, piece));
        }

        // Guards may call only a function that has an entry.
        let callable = (function.root && source.reviewed).then(|| name.clone());
        let is_built_in = pieces.iter().all(|(file, _)| !self.fit.is_overlay(file))
            && !self.fit.is_overlay(file)
            && self.pinned.get(function.name.as_str()) == Some(&signature);
        let mut signature = signature.clone();
        self.spell_out_callbacks(&mut signature, &words);
        let form = Form {
            deps: deps(callable, &signature, pieces),
            module: source.module.clone(),
            doc: own.doc.clone(),
            hazards: self.hazards(function, source)?,
            returns: returns
                .map(|(file, text)| words::tokens(file, &text))
                .transpose()?,
            signature,
            name,
            words,
            status,
            checked,
            attributes,
        };
        // The project's own tests compile the built-in forms.
        Ok(match is_built_in {
            true => Ok(form),
            false => self.fit.form(function, &form).map(|()| form),
        })
    }

    /// Also appends the rules that apply to `rules`.
    fn words(
        &self,
        function: &Function,
        signature: &Signature,
        source: &FormSource,
        rules: &mut Vec<&'a Located<Rule>>,
    ) -> Result<Result<BTreeMap<String, Word>, String>> {
        let mut words = BTreeMap::new();
        for (name, text) in source.base.params.iter().chain(&source.own.params) {
            words.insert(name.clone(), Word::parse(source.file, text)?);
        }
        for rule in self
            .annotations
            .rules
            .iter()
            .filter(|rule| matches(rule, signature) && (function.origin.added || !rule.extend))
        {
            if !rule.params.keys().any(|name| words.contains_key(name)) {
                for (name, text) in &rule.params {
                    words.insert(name.clone(), Word::parse(&rule.file, text)?);
                }
                rules.push(rule);
            }
        }
        let linked: BTreeSet<String> = words.values().flat_map(|word| word.links.clone()).collect();
        let params = || signature.params.iter().map(|param| param.name.as_str());
        if let Some(name) = words
            .keys()
            .chain(&linked)
            .find(|name| params().all(|param| param != *name))
        {
            return Ok(Err(format!(
                "there is no parameter `{name}`{}",
                nearest(name, params())
            )));
        }
        for param in &signature.params {
            if !linked.contains(&param.name) && !words.contains_key(&param.name) {
                let default = || {
                    let word = self
                        .default_word(function, param)
                        .filter(|_| function.origin.added);
                    Some((function.origin.header.as_str(), word?))
                };
                let Some((file, text)) = self.word_for_type(&param.ty.to_string()).or_else(default)
                else {
                    return Ok(Err(format!(
                        "no annotation covers `{}: {}`",
                        param.name, param.ty
                    )));
                };
                words.insert(param.name.clone(), Word::parse(file, &text)?);
            }
        }
        words.retain(|_, word| word.name != PASS);
        Ok(Ok(words))
    }

    /// The word, after the file that gives it.
    fn word_for_type(&self, ty: &str) -> Option<(&str, String)> {
        let Annotations {
            by_type,
            handles,
            flags,
            enumerations,
            numbers,
            ..
        } = self.annotations;
        if let Some(word) = by_type.get(ty) {
            Some((&word.file, word.to_string()))
        } else if let Some(handle) = handles.get(ty) {
            Some((&handle.file, format!("from(&{})", **handle)))
        } else if let Some(newtype) = flags.get(ty).or(enumerations.get(ty)) {
            Some((&newtype.file, format!("from({})", self.names.of_type(ty))))
        } else {
            let number = numbers.iter().find(|number| ***number == ty)?;
            Some((&number.file, PASS.to_owned()))
        }
    }

    /// Checks the first handle's platform: that it has the slot, or is the table's. A library's
    /// function only takes the turn.
    fn platform_check(
        &self,
        function: &Function,
        signature: &Signature,
        words: &BTreeMap<String, Word>,
    ) -> Option<TokenStream> {
        let is_handle = |word: &Word| {
            let mut names = BTreeSet::new();
            words::identifiers(word.arguments.clone(), &mut names);
            matches!(word.name.as_str(), "from" | "array")
                && self
                    .annotations
                    .handles
                    .values()
                    .any(|handle| names.contains(&**handle))
        };
        let first = signature
            .params
            .iter()
            .find(|param| words.get(&param.name).is_some_and(is_handle))?;
        let handle = ident(&first.name);
        if !function.root {
            return Some(quote!(own_table(self.platform(), &#handle)));
        }
        if function.origin.added {
            return Some(quote!(take_turn(&#handle)));
        }
        let slot = Literal::usize_unsuffixed(function.slot?);
        Some(quote!(provided(&#handle, #slot)))
    }

    fn hazards(&self, function: &Function, source: &FormSource) -> Result<Vec<(String, String)>> {
        let FormSource { file, own, .. } = *source;
        let mut keys: Vec<&str> = own.hazards.iter().map(String::as_str).collect();
        if !source.reviewed {
            keys.push(UNREVIEWED);
        }
        if !function.root && !own.safe {
            keys.push(EXTENSION);
        }
        if function.root && function.origin.added && !own.safe {
            keys.push(LIBRARY);
        }
        if own.safe != keys.is_empty() {
            let name = &function.name;
            return Err(Error::at(
                file,
                format!("`{name}` needs either `safe = true` or `hazards`"),
            ));
        }
        let hazards = &self.annotations.hazards;
        let hazard = |key: &str| match hazards.get(key) {
            Some(hazard) => Ok((hazard.reason.clone(), hazard.duty.clone())),
            None => {
                let hint = nearest(key, hazards.keys().map(String::as_str));
                Err(Error::at(file, format!("there is no hazard `{key}`{hint}")))
            }
        };
        keys.into_iter().map(hazard).collect()
    }
}

/// One list of each rule, with the rule's file before every text.
fn of_rules<'a>(
    rules: &[&'a Located<Rule>],
    list: fn(&Rule) -> &Vec<String>,
) -> impl Iterator<Item = (&'a str, &'a String)> {
    rules
        .iter()
        .flat_map(move |&rule| list(rule).iter().map(|text| (rule.file.as_str(), text)))
}

/// `pieces` are the Rust in a form's words, each after its file.
fn deps(
    defines: Option<String>,
    signature: &Signature,
    pieces: Vec<(&str, TokenStream)>,
) -> ItemDeps {
    let mut deps = ItemDeps {
        defines,
        ..ItemDeps::default()
    };
    let mut locals = BTreeSet::new();
    for (file, piece) in pieces {
        let mut free = BTreeSet::new();
        words::bound_names(piece.clone(), &mut locals);
        words::used_names(piece.clone(), &mut deps.needs);
        words::free_names(piece, &mut free);
        let located = free.into_iter().map(|name| (name, file.to_owned()));
        deps.must_exist.extend(located);
    }
    let callbacks = signature.params.iter().filter_map(|param| match &param.ty {
        Type::Function(callback) => Some(&callback.params),
        _ => None,
    });
    let params = callbacks.flatten().chain(&signature.params);
    locals.extend(params.map(|param| param.name.clone()));
    deps.needs.retain(|name| !locals.contains(name));
    deps.must_exist.retain(|name, _| !locals.contains(name));
    let types = signature.mentions().into_iter();
    deps.needs.extend(types.map(str::to_owned));
    deps
}
