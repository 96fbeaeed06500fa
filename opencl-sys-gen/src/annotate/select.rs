//! Narrows the IR to one version and a set of extensions.

use std::collections::{HashMap, HashSet};

use super::schema::Annotations;
use crate::error::{Error, Result, nearest};
use crate::ir::{Ir, Item, Origin, Signature, Type, Types, Version, keep};

/// Which extensions a generated crate has.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extensions {
    /// All that the headers have at the chosen version.
    #[default]
    All,
    /// Core OpenCL only.
    None,
    /// The named ones, and the ones that they depend on.
    Named(Vec<String>),
}

/// The result has each name once, and every type that it mentions.
pub(super) fn select(
    ir: &Ir,
    version: Option<&str>,
    wanted: &Extensions,
    annotations: &Annotations,
) -> Result<Ir> {
    let version = version.map_or(Ok(ir.version()), |text| find_version(ir, text))?;
    let extensions = match wanted {
        Extensions::All => ir.extensions.iter().map(Item::name).collect(),
        Extensions::None => HashSet::new(),
        Extensions::Named(names) => with_dependencies(ir, version, names, annotations)?,
    };
    let chosen = |origin: &Origin| {
        let extension = origin.extension.as_deref();
        extension.is_none_or(|name| extensions.contains(name))
    };
    let mut selected = narrow(ir, version, chosen);
    let named = ir.extensions.iter().filter(|extension| match wanted {
        Extensions::Named(names) => names.contains(&extension.name),
        _ => false,
    });
    for extension in named.filter(|extension| extension.origin.provisional) {
        selected.warnings.push(format!(
            "`{}` is provisional in these headers, so the crate has it only with the feature \
             `provisional`",
            extension.name
        ));
    }
    Ok(selected)
}

/// All that the newest version has.
pub(crate) fn newest(ir: &Ir) -> Ir {
    narrow(ir, ir.version(), |_| true)
}

fn narrow(ir: &Ir, version: Version, chosen: impl Fn(&Origin) -> bool) -> Ir {
    let mut selected =
        ir.filter(|origin| origin.exists_at(version) && !origin.foreign && chosen(origin));
    selected.versions.retain(|other| *other <= version);
    add_mentioned_types(ir, &mut selected);
    retype_constants(ir, &mut selected);
    // C could not expand a macro either whose constants the selection lacks.
    let constants = selected.constants.iter().map(Item::name).collect();
    selected
        .macros
        .retain(|item| item.check(&constants).is_ok());
    selected
}

fn find_version(ir: &Ir, text: &str) -> Result<Version> {
    let found = ir
        .versions
        .iter()
        .find(|version| version.to_string() == text);
    found.copied().ok_or_else(|| {
        let known: Vec<String> = ir.versions.iter().map(Version::to_string).collect();
        Error::new(format!(
            "unknown OpenCL version `{text}`; these headers know {}",
            known.join(", ")
        ))
    })
}

fn with_dependencies<'a>(
    ir: &'a Ir,
    version: Version,
    names: &'a [String],
    annotations: &'a Annotations,
) -> Result<HashSet<&'a str>> {
    for name in names {
        let Some(extension) = ir.extension(name) else {
            let hint = nearest(name, ir.extensions.iter().map(Item::name));
            return Err(Error::new(format!("unknown extension `{name}`{hint}")));
        };
        let Origin { since, header, .. } = &extension.origin;
        if *since > version {
            return Err(Error::new(format!(
                "{header} has `{name}` only from OpenCL {since} on, and {version} was asked for"
            )));
        }
    }
    let mut owners: HashMap<&str, Vec<Option<&str>>> = HashMap::new();
    for definition in ir.types.iter().filter(|t| t.origin.exists_at(version)) {
        owners
            .entry(&definition.name)
            .or_default()
            .push(definition.origin.extension.as_deref());
    }
    let types = ir.types.iter().map(|t| (&t.origin, t.kind.mentions()));
    let constants = ir.constants.iter().map(|c| (&c.origin, c.ty.mentions()));
    let functions = ir
        .functions
        .iter()
        .map(|f| (&f.origin, f.signature.mentions()));
    let mut needs: HashMap<&str, Vec<&str>> = HashMap::new();
    for (origin, mentions) in types.chain(constants).chain(functions) {
        let Some(user) = origin
            .extension
            .as_deref()
            .filter(|_| origin.exists_at(version))
        else {
            continue;
        };
        let declared = mentions.iter().filter_map(|name| owners.get(name));
        let elsewhere =
            declared.filter(|owners| !owners.contains(&None) && !owners.contains(&Some(user)));
        needs
            .entry(user)
            .or_default()
            .extend(elsewhere.filter_map(|owners| owners[0]));
    }
    let mut pending: Vec<&str> = names.iter().map(String::as_str).collect();
    let mut found = HashSet::new();
    while let Some(name) = pending.pop() {
        if found.insert(name) {
            pending.extend(needs.get(name).into_iter().flatten());
            let required = annotations
                .requires
                .get(name)
                .map_or(&[][..], |names| names);
            pending.extend(required.iter().map(String::as_str));
        }
    }
    Ok(found)
}

/// The dispatch table is whole at every version, so it needs types from outside the selection.
fn add_mentioned_types(ir: &Ir, selected: &mut Ir) {
    let present: HashSet<&str> = selected.types.iter().map(Item::name).collect();
    let mut others = keep(&ir.types, |_| true);
    others.retain(|definition| !present.contains(definition.name()));

    let mut pending = vec!["cl_int", "cl_uint", "cl_platform_id"];
    pending.extend(selected.types.iter().flat_map(|t| t.kind.mentions()));
    pending.extend(selected.signatures().flat_map(Signature::mentions));
    let needed = Types::new(&others).closure(pending);
    others.retain(|definition| needed.contains(&definition.name));
    selected.types.extend(others);
}

/// A constant whose group's type is newer, or provisional, gets the type behind that one.
fn retype_constants(ir: &Ir, selected: &mut Ir) {
    let (all, present) = (Types::new(&ir.types), Types::new(&selected.types));
    for constant in &mut selected.constants {
        let usable = |ty: &Type| {
            let definition = ty.name().and_then(|name| present.get(name));
            definition.is_some_and(|t| constant.origin.provisional || !t.origin.provisional)
        };
        let mut ty = &constant.ty;
        while let Some(target) = all.aliased(ty).filter(|_| !usable(ty)) {
            ty = target;
        }
        constant.ty = ty.clone();
    }
}
