//! Finds annotations that match nothing in the headers.

use std::collections::BTreeSet;

use super::constants::spelled;
use super::schema::{
    Annotations, EXTENSION, LIBRARY, Located, Rule, UNREVIEWED, best_match, matches,
};
use super::words::Word;
use crate::error::{Result, nearest};
use crate::ir::{Constant, Ir, Item, Signature, Types};

/// The names of one kind of thing.
struct Known {
    what: &'static str,
    names: BTreeSet<String>,
}

impl Known {
    fn new(what: &'static str, names: impl Iterator<Item = impl ToString>) -> Self {
        let names = names.map(|name| name.to_string()).collect();
        Self { what, names }
    }

    fn of<T: Item>(what: &'static str, releases: &[&Ir], list: fn(&Ir) -> &Vec<T>) -> Self {
        Self::new(
            what,
            releases.iter().flat_map(|ir| list(ir)).map(Item::name),
        )
    }

    /// What to say if `name` is not among these.
    fn cause(&self, name: &str) -> Option<String> {
        (!self.names.contains(name)).then(|| {
            let hint = nearest(name, self.names.iter().map(String::as_str));
            format!("the headers have no {} `{name}`{hint}", self.what)
        })
    }

    /// Checks that each of the names is among these.
    fn have<'a, T: 'a>(&self, names: impl Entries<'a, T>) -> Result<()> {
        let mut causes = names.into_iter().map(|(name, at)| (self.cause(name), at));
        let error = causes.find_map(|(cause, at)| Some(at.error(cause?)));
        error.map_or(Ok(()), Err)
    }

    /// Checks that each of the patterns matches one of these.
    fn have_matches<'a, T: 'a>(&self, patterns: impl Entries<'a, T>) -> Result<()> {
        let is_stale = |pattern| !self.names.iter().any(|name| matches(pattern, name));
        self.have(
            patterns
                .into_iter()
                .filter(|(pattern, _)| is_stale(pattern)),
        )
    }
}

/// Names, each with the annotation that has it.
trait Entries<'a, T: 'a>: IntoIterator<Item = (&'a String, &'a Located<T>)> {}

impl<'a, T: 'a, I: IntoIterator<Item = (&'a String, &'a Located<T>)>> Entries<'a, T> for I {}

/// An annotation that is itself the name.
fn named(name: &Located<String>) -> (&String, &Located<String>) {
    (name, name)
}

/// What annotations are checked against.
pub(super) struct Scope<'a> {
    /// What an entry can be about. For an overlay of `extend`, that is only what is added.
    pub subjects: &'a [&'a Ir],
    /// What an entry can refer to. A query of the base crate can get its key in such an overlay.
    pub known: &'a [&'a Ir],
}

impl Scope<'_> {
    /// Checks that each of `annotations` matches something. `merged` holds them and all the others.
    pub fn check(&self, annotations: &Annotations, merged: &Annotations) -> Result<()> {
        self.check_constants(annotations)?;
        self.check_functions(annotations, merged)?;
        check_added(annotations, self.subjects[0])?;
        self.check_types(annotations)?;

        let extensions = Known::of("extension", self.subjects, |ir| &ir.extensions);
        extensions.have(&annotations.extensions)?;
        extensions.have_matches(&annotations.pages)?;
        let required = (annotations.requires.iter())
            .flat_map(|(name, list)| list.iter().chain([name]).map(move |name| (name, list)));
        Known::of("extension", self.known, |ir| &ir.extensions).have(required)
    }

    fn check_constants(&self, annotations: &Annotations) -> Result<()> {
        let types = Vec::from_iter(self.subjects.iter().map(|ir| Types::new(&ir.types)));
        for name in (annotations.types.values()).chain(annotations.headings.values()) {
            if (types.iter()).all(|types| types.primitive(&spelled(name)).is_none()) {
                let all = self.subjects.iter().flat_map(|ir| &ir.types);
                let (text, hint) = (name.as_str(), nearest(name, all.map(Item::name)));
                return Err(name.error(format!("the headers have no number type `{text}`{hint}")));
            }
        }
        let all = || self.subjects.iter().flat_map(|ir| &ir.constants);
        let headings = all().filter_map(|constant| constant.heading.as_ref());
        Known::new("heading", headings).have(&annotations.headings)?;
        let constants = Known::new("constant", all().map(Item::name));
        constants.have_matches(&annotations.types)?;
        constants.have_matches(&annotations.groups)?;
        constants.have_matches(&annotations.deprecated)?;
        let codes = all().filter(|c| c.ty.name() == Some("cl_int") || c.origin.added);
        Known::new("status code", codes.map(Item::name)).have_matches(&annotations.statuses)?;
        for Constant { name, value, .. } in all() {
            if let Some(ty) = best_match(&annotations.types, name)
                && !types.iter().any(|types| types.holds(&spelled(ty), value))
            {
                return Err(ty.error(format!("the value of `{name}` is no `{}`", **ty)));
            }
        }
        Ok(())
    }

    fn check_functions(&self, annotations: &Annotations, merged: &Annotations) -> Result<()> {
        let functions = Known::of("function", self.subjects, |ir| &ir.functions);
        let entries = || (annotations.functions.iter()).filter(|(_, entry)| !entry.later);
        functions.have(entries())?;
        functions.have_matches(&annotations.summaries)?;
        let counted = entries().filter_map(|(_, entry)| Some((entry.counts.as_ref()?, entry)));
        Known::new("handle", merged.handles.values().map(|name| name.as_str())).have(counted)?;
        for word in &annotations.words {
            let letters = word.replace(' ', "");
            if !functions.names.iter().any(|name| name.contains(&letters)) {
                return Err(word.error(format!("no function's name has the word `{}`", **word)));
            }
        }

        let all = self.subjects.iter().flat_map(|ir| &ir.functions);
        let signatures: Vec<&Signature> = all.map(|function| &function.signature).collect();
        let params = || signatures.iter().flat_map(|signature| &signature.params);
        let param_types = Known::new("parameter of type", params().map(|param| &param.ty));
        param_types.have(&annotations.by_type)?;
        param_types.have(annotations.numbers.iter().map(named))?;
        let is_unused = |rule: &&Located<Rule>| {
            (rule.in_overlay || !rule.extend) && !signatures.iter().any(|s| rule.matches(s))
        };
        let Some(rule) = annotations.rules.iter().find(is_unused) else {
            return Ok(());
        };
        let names = Known::new("parameter", params().map(|param| &param.name));
        let mut pairs = rule.pattern.iter();
        let cause = pairs.find_map(|(name, ty)| names.cause(name).or(param_types.cause(ty)));
        let (pattern, cause) = (
            &rule.pattern,
            cause.map_or(String::new(), |c| format!(": {c}")),
        );
        Err(rule.error(format!("no function matches the rule {pattern:?}{cause}")))
    }

    fn check_types(&self, annotations: &Annotations) -> Result<()> {
        let types = Known::of("type", self.subjects, |ir| &ir.types);
        let constants = Known::of("constant", self.known, |ir| &ir.constants);
        types.have(&annotations.handles)?;
        for (name, newtype) in annotations.newtypes().filter(|(_, newtype)| !newtype.later) {
            let all = self.known.iter().flat_map(|ir| &ir.constants);
            let members = Vec::from_iter(all.filter(|c| c.ty.name() == Some(name)));
            let prefix = &newtype.prefix;
            if !members.is_empty() && !members.iter().any(|c| c.name.starts_with(prefix)) {
                return Err(newtype.error(format!("no member of `{name}` starts with `{prefix}`")));
            }
            types.have([(newtype.c.as_ref().unwrap_or(name), newtype)])?;
            let is_empty = members.is_empty() && newtype.also.is_empty() && !newtype.errors;
            if newtype.in_overlay && is_empty && !prefix.is_empty() {
                return Err(newtype.error(format!(
                    "no constant has the type `{name}`; give them that with `types.{name} = [\"{prefix}*\"]`"
                )));
            }
            constants.have(newtype.also.iter().map(|member| (member, newtype)))?;
        }
        for (name, files) in &annotations.info {
            for queries in files {
                types.have([(name, queries)])?;
                let keys = queries.keys.keys().chain(queries.readers.keys());
                constants.have(keys.map(|key| (key, queries)))?;
            }
        }
        Ok(())
    }
}

/// Checks the lists that are only about what `extend` adds.
fn check_added(annotations: &Annotations, ir: &Ir) -> Result<()> {
    let functions = || ir.functions.iter().filter(|function| function.origin.added);
    let types = ir.types.iter().filter(|ty| ty.origin.added);
    let names = Vec::from_iter(functions().map(Item::name).chain(types.map(Item::name)));
    for prefix in &annotations.prefixes {
        let starts = || names.iter().filter_map(|name| name.get(..prefix.len()));
        if starts().all(|start| start != **prefix) {
            let (text, hint) = (prefix.as_str(), nearest(prefix, starts()));
            return Err(prefix.error(format!(
                "nothing that `extend` adds starts with `{text}`{hint}"
            )));
        }
    }
    let types = Types::new(&ir.types);
    let returned = functions().flat_map(|function| {
        let (params, returns) = (&function.signature.params, &function.signature.returns);
        let written = params.iter().filter_map(|param| param.ty.pointee());
        written.chain([returns])
    });
    let codes = returned.filter(|ty| types.is_32_bits(ty));
    let what = "function for `extend` whose 32-bit status has the type";
    let statuses = Known::new(what, codes.flat_map(|ty| types.chain(ty)));
    statuses.have(annotations.status_types.iter().map(named))
}

/// For `extend`: finds the entries about what the base crate has, which this file cannot change.
pub(super) fn check_not_in_base(
    overlay: &Annotations,
    built_in: &Annotations,
    ir: &Ir,
) -> Result<()> {
    fn refuse<'a, T: 'a>(
        entries: impl Entries<'a, T>,
        is_base: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let cause = "is the base crate's; only `generate --overlay` can change it";
        let found = entries.into_iter().find(|(name, _)| is_base(name));
        found.map_or(Ok(()), |(name, entry)| {
            Err(entry.error(format!("`{name}` {cause}")))
        })
    }
    let is_base = |name: &str| (ir.functions.iter()).any(|f| f.name == name && !f.origin.added);
    refuse(&overlay.functions, is_base)?;
    refuse(&overlay.handles, |name| built_in.handles.contains_key(name))?;
    refuse(overlay.newtypes(), |name| built_in.newtype(name).is_some())
}

/// Finds the entries of an overlay that would have no effect, or whose mistake would be blamed on a
/// built-in file.
pub(super) fn check_uses(overlay: &Annotations, merged: &Annotations, ir: &Ir) -> Result<()> {
    let entries = merged.functions.values().map(|entry| &**entry);
    let forms = entries.flat_map(|entry| entry.forms.iter().chain([entry]));
    let used = forms.flat_map(|form| &form.hazards).map(String::as_str);
    let used: BTreeSet<&str> = used.chain([UNREVIEWED, EXTENSION, LIBRARY]).collect();
    if let Some((key, at)) = (overlay.hazards.iter()).find(|(key, _)| !used.contains(key.as_str()))
    {
        let hint = nearest(key, used);
        return Err(at.error(format!("no function has the hazard `{key}`{hint}")));
    }
    for queries in overlay.info.values().flatten() {
        let typed = || queries.all().map(|(name, _)| name.as_str());
        let mut readers = queries.readers.keys();
        if let Some(name) = readers.find(|name| typed().all(|typed| typed != *name)) {
            let hint = nearest(name, typed());
            return Err(queries.error(format!(
                "`{name}` has a reader, but no type in this file{hint}"
            )));
        }
    }
    for rule in overlay.rules.iter().filter(|rule| rule.in_order.is_empty()) {
        let mut named: Vec<String> = rule.params.keys().cloned().collect();
        for text in rule.params.values() {
            named.extend(Word::parse(&rule.file, text)?.links);
        }
        for function in ir.functions.iter().filter(|f| rule.matches(&f.signature)) {
            let params = || function.signature.params.iter().map(|p| p.name.as_str());
            if let Some(name) = named.iter().find(|name| params().all(|p| p != *name)) {
                let (user, hint) = (&function.name, nearest(name, params()));
                return Err(rule.error(format!(
                    "a rule matches `{user}`, which has no parameter `{name}`{hint}"
                )));
            }
        }
    }
    Ok(())
}
