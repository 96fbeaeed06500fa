//! The parse stage for `extend`: the IR of the base crate, with what the user's headers add to it.

mod files;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::clang::Clang;
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::ir::{Function, Ir, Item, Origin, Type, TypeDef, TypeKind, Types, keep};

pub(crate) use files::Request;

/// Also returns the files that were read. `base` has each name once. With `is_library`, the functions
/// are a library's, and else they belong to extensions.
pub(crate) fn parse(
    base: Ir,
    khronos: &Path,
    request: &Request,
    is_library: bool,
) -> Result<(Ir, Vec<PathBuf>)> {
    let mut tree = Tree::read(khronos)?;
    let clang = &Clang::load()?;
    let search = files::Search::new(clang, request)?;
    let (added, named) = search.read(clang)?;
    let defines = request.defines.iter().map(|define| format!("-D{define}"));
    let options = search.options().chain(defines).collect();
    tree.add(added, named, options, is_library)?;
    let mut parsed = super::headers::items(clang, &tree)?;

    parsed.functions.retain(|function| function.origin.added);
    for function in &mut parsed.functions {
        function.root = is_library;
    }
    super::types::prune(&mut parsed);
    name_enums(&mut parsed);

    let ir = merge(base, parsed);
    let invalid = |cause| Error::at(&tree.subject, cause);
    ir.validate().map_err(invalid)?;
    check_callable(&ir.added()).map_err(invalid)?;
    Ok((
        ir,
        tree.headers.into_iter().map(|header| header.path).collect(),
    ))
}

/// Gives the members of `typedef enum tag { .. } name;` the type that prototypes use, `name`.
fn name_enums(ir: &mut Ir) {
    let used = HashSet::<&str>::from_iter(ir.functions.iter().flat_map(|f| f.signature.mentions()));
    let is_tag = |ty: &Type| ty.name().is_some_and(|name| !used.contains(name));
    for constant in ir
        .constants
        .iter_mut()
        .filter(|c| c.in_enum && is_tag(&c.ty))
    {
        let is_typedef = |ty: &&TypeDef| ty.kind == TypeKind::Alias(constant.ty.clone());
        if let Some(typedef) = ir.types.iter().find(is_typedef) {
            constant.ty = Type::named(&typedef.name);
        }
    }
}

/// An item that `base` has too is left to it, unless the user's header says something else.
fn merge(mut base: Ir, parsed: Ir) -> Ir {
    // A vendor's `cl_ext.h` has drafts of Khronos's provisional extensions, which are not its own.
    let is_draft = |name: &String| {
        base.extension(name)
            .is_some_and(|extension| extension.origin.provisional)
    };
    let is_added =
        |origin: &Origin| origin.added && !origin.extension.as_ref().is_some_and(is_draft);
    let added = parsed.filter(is_added);
    let constants = new_items(&base.constants, added.constants, |a, b| a.value == b.value);
    let macros = new_items(&base.macros, added.macros, |_, _| true);
    let functions = new_items(&base.functions, added.functions, |a, b| {
        a.signature.is_like(&b.signature)
    });
    let mut types = new_items(&base.types, keep(&parsed.types, |_| true), |old, new| {
        !is_added(&new.origin) || is_like(&old.kind, &new.kind)
    });

    // The release of Khronos's headers may have types that the base crate lacks.
    let mut pending = Vec::from_iter(types.iter().filter(|t| is_added(&t.origin)).map(Item::name));
    pending.extend(functions.iter().flat_map(|f| f.signature.mentions()));
    pending.extend(constants.iter().flat_map(|c| c.ty.mentions()));
    let needed = Types::new(&types).closure(pending);
    types.retain(|ty| needed.contains(&ty.name));

    // The base's pointer type does not fit a function that is declared anew.
    let is_outdated = |name: &str| {
        functions
            .iter()
            .any(|f| name.strip_suffix("_fn") == Some(&f.name))
    };
    base.types.retain(|ty| !is_outdated(&ty.name));

    let extensions = new_items(&base.extensions, added.extensions, |_, _| true);
    add(&mut base.extensions, extensions);
    add(&mut base.types, types);
    add(&mut base.constants, constants);
    add(&mut base.macros, macros);
    add(&mut base.functions, functions);
    base.warnings = parsed.warnings;
    base.warnings.extend(about_provisional(&base));

    let (first, known) = (base.versions[0], base.extensions.clone());
    for origin in base.items_mut().map(Item::origin_mut) {
        // The user's crate has no feature `provisional`.
        origin.provisional = false;
        if origin.added {
            (origin.since, origin.deprecated) = (first, None);
            origin
                .extension
                .take_if(|name| known.iter().all(|e| e.name != *name));
        }
    }
    base
}

fn about_provisional(ir: &Ir) -> Option<String> {
    let functions = ir.functions.iter().filter(|f| f.origin.added);
    let types = ir.types.iter().filter(|ty| ty.origin.added);
    let mut used = (functions.flat_map(|f| f.signature.mentions()))
        .chain(types.flat_map(|ty| ty.kind.mentions()));
    let types = Types::new(&ir.types);
    let name = used.find(|name| {
        types
            .get(name)
            .is_some_and(|ty| ty.origin.provisional && !ty.origin.added)
    })?;
    Some(format!(
        "the file uses `{name}`, so the base crate needs its feature `provisional`"
    ))
}

fn new_items<T: Item>(base: &[T], mut parsed: Vec<T>, is_same: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let base: HashMap<&str, &T> = base.iter().map(|item| (item.name(), item)).collect();
    parsed.retain(|new| base.get(new.name()).is_none_or(|old| !is_same(old, new)));
    parsed
}

fn add<T: Item>(base: &mut Vec<T>, mut added: Vec<T>) {
    added
        .iter_mut()
        .for_each(|item| item.origin_mut().added = true);
    let names: HashSet<&str> = added.iter().map(Item::name).collect();
    base.retain(|item| !names.contains(item.name()));
    base.extend(added);
}

fn is_like(old: &TypeKind, new: &TypeKind) -> bool {
    match (old, new) {
        (TypeKind::Alias(Type::Function(old)), TypeKind::Alias(Type::Function(new))) => {
            old.is_like(new)
        }
        // The user's header only mentions the struct, or has its own copy of the dispatch table.
        (_, TypeKind::Opaque) | (TypeKind::Table, _) => true,
        _ => old == new,
    }
}

fn check_callable(added: &Ir) -> Result<(), String> {
    let has_no_home = |f: &&Function| !f.root && f.origin.extension.is_none();
    if let Some(Function { name, origin, .. }) = added.functions.iter().find(has_no_home) {
        return Err(format!(
            "`{name}` belongs to no extension. If it is a library's function, add `--library NAME`. \
             If a driver has it, {} needs a line like `#define cl_vendor_name 1` above it",
            origin.header
        ));
    }
    let is_empty = added.functions.is_empty()
        && added.constants.is_empty()
        && added.extensions.is_empty()
        && added.types.iter().all(|ty| !ty.origin.added);
    match is_empty {
        true if added.warnings.is_empty() => {
            Err("declares nothing that the base crate lacks".into())
        }
        true => Err(format!("nothing is bound: {}", added.warnings.join("; "))),
        false => Ok(()),
    }
}
