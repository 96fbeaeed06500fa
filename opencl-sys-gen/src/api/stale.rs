//! Finds annotations that match nothing in the headers.

use std::collections::BTreeSet;

use super::declare::{EXTENSION, LIBRARY, UNREVIEWED, matches};
use super::schema::{Annotations, Located, Rule};
use super::words::Word;
use crate::error::{Result, nearest};
use crate::ir::{Ir, Item, Primitive, Type, Types};

struct Known {
    what: &'static str,
    names: BTreeSet<String>,
}

impl Known {
    fn of<T: Item>(what: &'static str, releases: &[&Ir], list: fn(&Ir) -> &Vec<T>) -> Self {
        let items = releases.iter().flat_map(|ir| list(ir));
        Self {
            what,
            names: items.map(|item| item.name().to_owned()).collect(),
        }
    }

    /// What to say if `name` is not among these.
    fn cause(&self, name: &str) -> Option<String> {
        (!self.names.contains(name)).then(|| {
            let hint = nearest(name, self.names.iter().map(String::as_str));
            format!("the headers have no {} `{name}`{hint}", self.what)
        })
    }

    fn has<T>(&self, name: &str, at: &Located<T>) -> Result<()> {
        self.cause(name)
            .map_or(Ok(()), |cause| Err(at.error(cause)))
    }
}

/// Checks that each of `annotations` matches something in one of `releases`. `merged` holds them
/// and all the others.
pub(super) fn check(
    annotations: &Annotations,
    merged: &Annotations,
    releases: &[&Ir],
) -> Result<()> {
    let types = Known::of("type", releases, |ir| &ir.types);
    let constants = Known::of("constant", releases, |ir| &ir.constants);
    let functions = Known::of("function", releases, |ir| &ir.functions);
    let extensions = Known::of("extension", releases, |ir| &ir.extensions);
    let signatures = || {
        let functions = releases.iter().flat_map(|ir| &ir.functions);
        functions.map(|function| &function.signature)
    };
    let params = signatures().flat_map(|signature| &signature.params);
    let param_types = Known {
        what: "parameter of type",
        names: params.map(|param| param.ty.to_string()).collect(),
    };

    let handles = Known {
        what: "handle",
        names: merged
            .handles
            .values()
            .map(|name| name.to_string())
            .collect(),
    };
    for (name, entry) in annotations
        .functions
        .iter()
        .filter(|(_, entry)| !entry.later)
    {
        functions.has(name, entry)?;
        entry
            .counts
            .iter()
            .try_for_each(|handle| handles.has(handle, entry))?;
    }
    check_added(annotations, releases[0])?;
    for word in &annotations.words {
        if !functions
            .names
            .iter()
            .any(|name| name.contains(&word.replace(' ', "")))
        {
            return Err(word.error(format!("no function's name has the word `{}`", **word)));
        }
    }
    annotations
        .extensions
        .iter()
        .try_for_each(|(name, at)| extensions.has(name, at))?;
    annotations
        .handles
        .iter()
        .try_for_each(|(name, at)| types.has(name, at))?;
    annotations
        .by_type
        .iter()
        .try_for_each(|(name, at)| param_types.has(name, at))?;
    annotations
        .numbers
        .iter()
        .try_for_each(|name| param_types.has(name, name))?;
    let newtypes = annotations.flags.iter().chain(&annotations.enumerations);
    for (name, newtype) in newtypes.filter(|(_, newtype)| !newtype.later) {
        let members: Vec<_> = releases
            .iter()
            .flat_map(|ir| &ir.constants)
            .filter(|c| c.ty.name() == Some(name))
            .collect();
        if !members.is_empty() && !members.iter().any(|c| c.name.starts_with(&newtype.prefix)) {
            return Err(newtype.error(format!(
                "no member of `{name}` starts with `{}`",
                newtype.prefix
            )));
        }
        types.has(newtype.c.as_ref().unwrap_or(name), newtype)?;
        let prefix = &newtype.prefix;
        if newtype.in_overlay
            && members.is_empty()
            && newtype.also.is_empty()
            && !newtype.errors
            && !prefix.is_empty()
        {
            return Err(newtype.error(format!(
                "no constant has the type `{name}`; give them that with `types.{name} = [\"{prefix}*\"]`"
            )));
        }
        newtype
            .also
            .iter()
            .try_for_each(|member| constants.has(member, newtype))?;
    }
    for (name, files) in &annotations.info {
        for queries in files {
            types.has(name, queries)?;
            let mut keys = queries.keys.keys().chain(queries.readers.keys());
            keys.try_for_each(|key| constants.has(key, queries))?;
        }
    }
    let unused = |rule: &&Located<Rule>| {
        (rule.in_overlay || !rule.extend) && !signatures().any(|signature| matches(rule, signature))
    };
    let Some(rule) = annotations.rules.iter().find(unused) else {
        return Ok(());
    };
    let params = signatures().flat_map(|signature| &signature.params);
    let param_names = Known {
        what: "parameter",
        names: params.map(|param| param.name.clone()).collect(),
    };
    let mut causes = rule
        .pattern
        .iter()
        .flat_map(|(name, ty)| [param_names.cause(name), param_types.cause(ty)]);
    let cause = causes.find_map(|cause| Some(format!(": {}", cause?)));
    Err(rule.error(format!(
        "no function matches the rule {:?}{}",
        rule.pattern,
        cause.unwrap_or_default()
    )))
}

/// Checks the lists that are only about what `extend` adds.
fn check_added(annotations: &Annotations, ir: &Ir) -> Result<()> {
    let functions = || ir.functions.iter().filter(|own| own.origin.added);
    let types = ir.types.iter().filter(|own| own.origin.added);
    let names = Vec::from_iter(functions().map(Item::name).chain(types.map(Item::name)));
    for prefix in &annotations.prefixes {
        if !names.iter().any(|name| name.starts_with(prefix.as_str())) {
            let hint = nearest(
                prefix,
                names.iter().filter_map(|name| name.get(..prefix.len())),
            );
            return Err(prefix.error(format!(
                "nothing that `extend` adds starts with `{}`{hint}",
                **prefix
            )));
        }
    }
    let types = Types::new(&ir.types);
    let returned = functions().flat_map(|own| {
        let written = own
            .signature
            .params
            .iter()
            .filter_map(|param| param.ty.pointee());
        written.chain([&own.signature.returns])
    });
    let is_code = |ty: &&Type| matches!(types.primitive(ty), Some(Primitive::I32 | Primitive::U32));
    let codes = returned.filter(is_code).flat_map(|ty| types.chain(ty));
    let statuses = Known {
        what: "function for `extend` whose 32-bit status has the type",
        names: codes.map(Type::to_string).collect(),
    };
    (annotations.status_types.iter()).try_for_each(|name| statuses.has(name, name))
}

/// For `extend`: finds the entries about what the base crate has, which this file cannot change.
pub(super) fn check_not_in_base(
    overlay: &Annotations,
    built_in: &Annotations,
    ir: &Ir,
) -> Result<()> {
    let cause =
        |name| format!("`{name}` is the base crate's; only `generate --overlay` can change it");
    let is_base = |name: &String| {
        ir.functions
            .iter()
            .any(|own| own.name == *name && !own.origin.added)
    };
    if let Some((name, entry)) = overlay.functions.iter().find(|(name, _)| is_base(name)) {
        return Err(entry.error(cause(name)));
    }
    if let Some((name, entry)) = overlay
        .handles
        .iter()
        .find(|(name, _)| built_in.handles.contains_key(*name))
    {
        return Err(entry.error(cause(name)));
    }
    let is_built_in =
        |name| built_in.flags.contains_key(name) || built_in.enumerations.contains_key(name);
    let mut newtypes = overlay.flags.iter().chain(&overlay.enumerations);
    match newtypes.find(|(name, _)| is_built_in(*name)) {
        Some((name, entry)) => Err(entry.error(cause(name))),
        None => Ok(()),
    }
}

/// Finds the entries of an overlay that would have no effect, or whose mistake would be blamed on a
/// built-in file.
pub(super) fn check_uses(overlay: &Annotations, merged: &Annotations, ir: &Ir) -> Result<()> {
    let entries = merged.functions.values().map(|entry| &**entry);
    let forms = entries.flat_map(|entry| entry.forms.iter().chain([entry]));
    let used = forms.flat_map(|form| &form.hazards).map(String::as_str);
    let used: BTreeSet<&str> = used.chain([UNREVIEWED, EXTENSION, LIBRARY]).collect();
    if let Some((key, at)) = overlay
        .hazards
        .iter()
        .find(|(key, _)| !used.contains(key.as_str()))
    {
        let hint = nearest(key, used);
        return Err(at.error(format!("no function has the hazard `{key}`{hint}")));
    }
    for queries in overlay.info.values().flatten() {
        let typed = || queries.all().map(|(name, _)| name.as_str());
        if let Some(name) = queries
            .readers
            .keys()
            .find(|name| typed().all(|typed| typed != *name))
        {
            let hint = nearest(name, typed());
            return Err(queries.error(format!(
                "`{name}` has a reader, but no type in this file{hint}"
            )));
        }
    }
    for rule in &overlay.rules {
        let mut named: Vec<String> = rule.params.keys().cloned().collect();
        for text in rule.params.values() {
            named.extend(Word::parse(&rule.file, text)?.links);
        }
        for function in ir.functions.iter().filter(|f| matches(rule, &f.signature)) {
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
