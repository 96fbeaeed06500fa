//! Gives each parameter of a function its word, from its entry, the rules and its type.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::prune::{Draft, Names};
use super::schema::{Annotations, Entry, Located, Rule};
use super::words::{self, PASS, Word};
use super::{Input, names, support};
use crate::emit::ident;
use crate::error::{Error, Result, nearest};
use crate::ir::{Function, Signature, Type};

/// The hazards of a function without an entry, and of every function of a table.
const UNREVIEWED: &str = "unreviewed";
const EXTENSION: &str = "extension";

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
    /// The words on the function itself.
    pub attributes: Vec<TokenStream>,
    pub draft: Draft,
}

impl Outcome {
    pub fn forms(&self) -> &[Form] {
        if let Self::Forms(forms) = self {
            forms
        } else {
            &[]
        }
    }

    pub fn prune(&mut self, names: &Names) {
        let Self::Forms(forms) = self else { return };
        let missing = forms
            .iter()
            .find_map(|form| names.missing(&form.draft))
            .cloned();
        forms.retain(|form| names.missing(&form.draft).is_none());
        if let Some(name) = missing.filter(|_| forms.is_empty()) {
            *self = Self::RawOnly(format!("it needs `{name}`, which this selection lacks"));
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

/// Whether two signatures differ at most in the names of parameters.
fn alike(a: &Signature, b: &Signature) -> bool {
    a.params.len() == b.params.len()
        && a.parts().zip(b.parts()).all(|pair| match pair {
            (Type::Function(a), Type::Function(b)) => alike(a, b),
            (a, b) => a == b,
        })
}

pub(super) struct Declarer<'a> {
    annotations: &'a Annotations,
    pinned: HashMap<&'a str, &'a Signature>,
}

/// A function's entry and, for any form but the first, that form's.
struct Source<'a> {
    file: &'a str,
    base: &'a Entry,
    own: &'a Entry,
    reviewed: bool,
}

impl<'a> Declarer<'a> {
    pub fn new(annotations: &'a Annotations, input: &Input<'a>) -> Self {
        let pinned = input
            .pinned
            .functions
            .iter()
            .map(|f| (f.name.as_str(), &f.signature));
        Self {
            annotations,
            pinned: pinned.collect(),
        }
    }

    pub fn declare(&self, function: &Function) -> Result<Outcome> {
        // An entry speaks of the pinned signature. It says nothing about a changed one.
        let pinned = self.pinned.get(function.name.as_str()).copied();
        let unchanged = pinned.filter(|pinned| alike(pinned, &function.signature));
        let signature = unchanged.unwrap_or(&function.signature);
        let entry = self.annotations.functions.get(&function.name);
        match entry.filter(|_| unchanged.is_some() || pinned.is_none()) {
            Some(entry) => self.by_entry(function, signature, entry),
            None if !function.root && function.origin.extension.is_none() => {
                Ok(Outcome::RawOnly("the headers give it no extension".into()))
            }
            None => {
                let blank = Entry::default();
                let source = Source {
                    file: "api/rules.toml",
                    base: &blank,
                    own: &blank,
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
            let source = Source {
                file: &entry.file,
                base: entry,
                own,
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
        source: &Source,
    ) -> Result<Result<Form, String>> {
        let Source {
            file, base, own, ..
        } = *source;
        let mut checks = Vec::new();
        let words = match self.words(signature, source, &mut checks)? {
            Ok(words) => words,
            Err(gap) => return Ok(Err(gap)),
        };
        checks.extend(
            own.checks
                .as_ref()
                .or(base.checks.as_ref())
                .into_iter()
                .flatten(),
        );
        let handle = signature
            .returns
            .name()
            .and_then(|name| self.annotations.handles.get(name));
        let returns = own
            .returns
            .as_ref()
            .or(base.returns.as_ref())
            .or(handle.map(|handle| &**handle));
        let has_status = signature.returns.name() == Some("cl_int")
            && words.values().all(|word| word.name != "errcode");
        if returns.is_none() && !has_status && signature.returns != Type::Void {
            return Ok(Err(format!(
                "no annotation covers its result, a `{}`",
                signature.returns
            )));
        }

        let mut name = names::function(&function.name, &self.annotations.words);
        name.extend(own.suffix.iter().flat_map(|suffix| ["_", suffix]));
        if !crate::ir::is_identifier(&name) {
            return Err(Error::at(
                file,
                format!("`{name}` is not a name for a function"),
            ));
        }
        let rust_name = ident(&name);
        let mut attributes = vec![quote!(name(#rust_name))];
        let mut pieces: Vec<TokenStream> =
            words.values().map(|word| word.arguments.clone()).collect();
        let platform_check = self
            .platform_check(function, signature, &words)
            .map(|check| ("check", Ok(check)));
        // What happens around the call belongs to one form, so another does not inherit it.
        let texts = returns.into_iter().map(|text| ("returns", text));
        let texts = texts.chain(checks.into_iter().map(|text| ("check", text)));
        let texts = texts.chain(own.before.iter().map(|text| ("before", text)));
        let texts = texts.chain(own.after.iter().map(|text| ("after", text)));
        let texts = texts.chain(own.on_error.iter().map(|text| ("on_error", text)));
        for (word, piece) in platform_check
            .into_iter()
            .chain(texts.map(|(word, text)| (word, words::tokens(file, text))))
        {
            let (word, piece) = (ident(word), piece?);
            attributes.push(quote!(#word(#piece)));
            pieces.push(piece);
        }

        Ok(Ok(Form {
            // Guards count on a function's reviewed signature.
            draft: draft(
                file,
                (function.root && source.reviewed).then_some(&name),
                signature,
                pieces,
            ),
            module: if source.reviewed {
                support::module_of(file)?
            } else {
                UNREVIEWED.to_owned()
            },
            doc: own.doc.clone(),
            hazards: self.hazards(function, source)?,
            signature: signature.clone(),
            name,
            words,
            attributes,
        }))
    }

    /// Adds the checks of the rules that apply to `checks`.
    fn words(
        &self,
        signature: &Signature,
        source: &Source,
        checks: &mut Vec<&'a String>,
    ) -> Result<Result<BTreeMap<String, Word>, String>> {
        let mut words = BTreeMap::new();
        for (name, text) in source.base.params.iter().chain(&source.own.params) {
            words.insert(name.clone(), Word::parse(source.file, text)?);
        }
        for rule in self
            .annotations
            .rules
            .iter()
            .filter(|rule| matches(rule, signature))
        {
            if !rule.params.keys().any(|name| words.contains_key(name)) {
                for (name, text) in &rule.params {
                    words.insert(name.clone(), Word::parse(&rule.file, text)?);
                }
                checks.extend(&rule.checks);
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
                let Some(text) = self.word_for_type(&param.ty.to_string()) else {
                    return Ok(Err(format!(
                        "no annotation covers `{}: {}`",
                        param.name, param.ty
                    )));
                };
                words.insert(param.name.clone(), Word::parse("api/types.toml", &text)?);
            }
        }
        words.retain(|_, word| word.name != PASS);
        Ok(Ok(words))
    }

    fn word_for_type(&self, ty: &str) -> Option<String> {
        let Annotations {
            by_type,
            handles,
            flags,
            enumerations,
            numbers,
            ..
        } = self.annotations;
        if let Some(word) = by_type.get(ty) {
            Some(word.to_string())
        } else if let Some(handle) = handles.get(ty) {
            Some(format!("from(&{})", **handle))
        } else if flags.contains_key(ty) || enumerations.contains_key(ty) {
            Some(format!("from({})", names::of_type(ty)))
        } else {
            numbers
                .iter()
                .any(|number| **number == ty)
                .then(|| PASS.to_owned())
        }
    }

    /// Checks the first handle's platform: that it has the slot, or is the table's.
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
        let slot = Literal::usize_unsuffixed(function.slot?);
        Some(quote!(provided(&#handle, #slot)))
    }

    fn hazards(&self, function: &Function, source: &Source) -> Result<Vec<(String, String)>> {
        let Source { file, own, .. } = *source;
        let mut keys: Vec<&str> = own.hazards.iter().map(String::as_str).collect();
        if !source.reviewed {
            keys.push(UNREVIEWED);
        }
        if !function.root && !own.safe {
            keys.push(EXTENSION);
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

fn draft(
    file: &str,
    name: Option<&String>,
    signature: &Signature,
    pieces: Vec<TokenStream>,
) -> Draft {
    let mut draft = Draft {
        file: file.to_owned(),
        defines: name.into_iter().cloned().collect(),
        ..Draft::default()
    };
    let mut locals = BTreeSet::new();
    for piece in pieces {
        words::bound_names(piece.clone(), &mut locals);
        words::identifiers(piece.clone(), &mut draft.mentions);
        words::free_names(piece, &mut draft.must_exist);
    }
    let callbacks = signature.params.iter().filter_map(|param| match &param.ty {
        Type::Function(callback) => Some(&callback.params),
        _ => None,
    });
    locals.extend(
        callbacks
            .flatten()
            .chain(&signature.params)
            .map(|param| param.name.clone()),
    );
    draft.mentions.retain(|name| !locals.contains(name));
    draft.must_exist.retain(|name| !locals.contains(name));
    draft
        .mentions
        .extend(signature.mentions().into_iter().map(str::to_owned));
    draft
}
