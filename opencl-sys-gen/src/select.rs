//! The select stage: narrows the IR to one version and a set of extensions.

use std::collections::{HashMap, HashSet};

use crate::annotate::Requires;
use crate::error::{Error, Result, nearest};
use crate::ir::{Ir, Item, Origin, Type, TypeDef, Types, Version};

/// Which extensions a generated crate has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extensions {
    /// All that the headers have at the chosen version.
    #[default]
    All,
    /// Core OpenCL only.
    None,
    /// These, and the ones that they depend on.
    Named(Vec<String>),
}

/// The result has each name once, and every type that it mentions.
pub(crate) fn select(
    ir: &Ir,
    version: Option<&str>,
    wanted: &Extensions,
    requires: &Requires,
) -> Result<Ir> {
    let version = version.map_or(Ok(ir.version()), |text| find_version(ir, text))?;
    let extensions = match wanted {
        Extensions::All => ir.extensions.iter().map(Item::name).collect(),
        Extensions::None => HashSet::new(),
        Extensions::Named(names) => with_dependencies(ir, version, names, requires)?,
    };
    let chosen = |origin: &Origin| {
        let extension = origin.extension.as_deref();
        origin.exists_at(version)
            && !origin.foreign
            && extension.is_none_or(|name| extensions.contains(name))
    };
    let mut selected = Ir {
        format: ir.format,
        versions: ir
            .versions
            .iter()
            .copied()
            .filter(|v| *v <= version)
            .collect(),
        extensions: keep(&ir.extensions, chosen),
        types: keep(&ir.types, chosen),
        constants: keep(&ir.constants, chosen),
        macros: keep(&ir.macros, chosen),
        functions: keep(&ir.functions, chosen),
        slots: ir.slots.clone(),
        warnings: ir.warnings.clone(),
    };
    add_mentioned_types(ir, &mut selected);
    retype_constants(ir, &mut selected);
    Ok(selected)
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

/// The chosen items, in order. Of several with one name, a stable one in core OpenCL wins.
pub(crate) fn keep<T: Item + Clone>(items: &[T], chosen: impl Fn(&Origin) -> bool) -> Vec<T> {
    let rank = |index: usize| {
        let origin = items[index].origin();
        (
            origin.provisional,
            origin.until.is_some(),
            origin.extension.is_some(),
            index,
        )
    };
    let mut indices: Vec<usize> = (0..items.len())
        .filter(|i| chosen(items[*i].origin()))
        .collect();
    indices.sort_by_key(|index| rank(*index));
    let mut seen = HashSet::new();
    indices.retain(|index| seen.insert(items[*index].name()));
    indices.sort_unstable();
    indices
        .into_iter()
        .map(|index| items[index].clone())
        .collect()
}

fn with_dependencies<'a>(
    ir: &'a Ir,
    version: Version,
    names: &'a [String],
    requires: &'a Requires,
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
            pending.extend(requires.get(name).into_iter().flatten().map(String::as_str));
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
    pending.extend(
        selected
            .functions
            .iter()
            .flat_map(|f| f.signature.mentions()),
    );
    pending.extend(
        selected
            .slots
            .iter()
            .flat_map(|slot| slot.signature.mentions()),
    );
    let needed = Types::new(&others).closure(pending);
    let added: Vec<TypeDef> = others
        .iter()
        .filter(|t| needed.contains(t.name()))
        .cloned()
        .collect();
    selected.types.extend(added);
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
