//! From a folder of headers to the IR.
//!
//! bindgen reads the declarations. libclang, called directly, reads what bindgen drops: macro
//! values and their types, comments, deprecation, and the versions at which each item exists.

use std::collections::BTreeSet;
use std::path::Path;

use super::clang::Clang;
use super::cursor::Kind;
use super::declarations::Declarations;
use super::outline::Outline;
use super::survey::{Entry, Survey};
use super::tree::{Config, Tree};
use super::{abi, constants, functions, gaps, left_out, limits, names, types};
use crate::error::{Error, Result};
use crate::input::MAX_DEPTH;
use crate::ir::{FORMAT, Ir, Types, Version};

pub(crate) fn parse(folder: &Path) -> Result<Ir> {
    let tree = Tree::read(folder)?;
    let mut ir = items(&Clang::load()?, &tree)?;
    let invalid = |cause| Error::at(&tree.folder, cause);
    let lacks = |name: &str| tree.headers.iter().all(|header| header.name != name);
    if lacks("cl_version.h") {
        gaps::add_versions(&mut ir, &Ir::pinned()?);
    }
    if lacks("cl_icd.h") {
        gaps::add_dispatch_table(&mut ir, &Ir::pinned()?);
    }
    ir.slots = functions::slots(&mut ir.types, &mut ir.functions).map_err(invalid)?;
    types::prune(&mut ir);
    ir.validate().map_err(invalid)?;
    Ok(ir)
}

/// All that the tree declares, with no slots yet, and with types that nothing uses.
pub(super) fn items(clang: &Clang, tree: &Tree) -> Result<Ir> {
    let outlines = tree
        .headers
        .iter()
        .map(|header| Outline::new(clang, header, tree.has_extensions(header)));
    let outlines = &outlines.collect::<Result<Vec<_>>>()?;
    limits::check(
        &limits::HEADERS,
        outlines,
        &|index, offset, cause| match offset {
            Some(offset) => tree.error_at(index, offset, cause),
            None => Error::at(&tree.headers[index].path, cause),
        },
    )?;

    let mut versions = versions(tree, outlines)?;
    if tree.has_added() {
        // The file of `extend` is for one version of the base crate.
        versions.drain(..versions.len() - 1);
    }
    let newest = Config {
        version: versions[versions.len() - 1],
        provisional: true,
        bits32: false,
    };
    let mut entries = Survey {
        clang,
        tree,
        outlines,
        versions: &versions,
    }
    .run(newest)?;
    names::rename_tags(tree, outlines, &entries)?;
    let mut declared = declarations(tree, &entries, newest)?;
    names::match_bindgen(&mut entries, &mut declared);
    for entry in entries
        .iter()
        .filter(|entry| entry.kind == Kind::Enumerator)
    {
        declared.widen_enum_of(&entry.name);
    }

    let invalid = |cause| Error::at(&tree.subject, cause);
    if tree.has_added() {
        abi::follow(clang, tree, newest, &mut declared)?;
    }
    let mut types = types::collect(&entries, &mut declared).map_err(invalid)?;
    if tree.has_added() {
        left_out::remove(&entries, &mut types, &mut declared);
    }
    let by_name = Types::new(&types);
    let functions = functions::functions(&entries, &declared, &by_name).map_err(invalid)?;
    let mut constants = constants::constants(&entries, &declared, &by_name);
    names::avoid_variables(&mut constants, &functions, &types);
    Ok(Ir {
        format: FORMAT,
        extensions: constants::extensions(tree, outlines, &entries, versions[0]),
        macros: constants::macros(&entries, &constants),
        functions,
        slots: Vec::new(),
        warnings: left_out::warnings(tree, outlines, &entries, &declared),
        versions,
        types,
        constants,
    })
}

/// The versions for which the headers define a `CL_VERSION_X_Y`, ascending and never none.
fn versions(tree: &Tree, outlines: &[Outline]) -> Result<Vec<Version>> {
    let khronos = outlines.iter().filter(|outline| !outline.is_added);
    let defines = khronos.flat_map(|outline| outline.defines.values());
    let parts = defines.filter_map(|define| define.name.strip_prefix("CL_VERSION_"));
    let versions: BTreeSet<Version> = parts.filter_map(Version::from_macro_part).collect();
    let cause = match versions.len() {
        0 => "defines no OpenCL version, such as CL_VERSION_1_0".to_owned(),
        count if count > MAX_DEPTH => {
            format!("defines more than the limit of {MAX_DEPTH} versions")
        }
        _ => return Ok(versions.into_iter().collect()),
    };
    Err(Error::at(tree.folder.join("cl_version.h"), cause))
}

/// bindgen is the slow part, so it sees an older version only if that has a name of its own.
fn declarations(tree: &Tree, entries: &[Entry], newest: Config) -> Result<Declarations> {
    let mut all = Declarations::new(tree, newest)?;
    let mut tried = BTreeSet::new();
    for entry in entries {
        let known = match entry.kind {
            Kind::Type => all.types.contains_key(&entry.name),
            Kind::Function => all.functions.contains_key(&entry.name),
            Kind::Enumerator => all.enumerators.contains_key(&entry.name),
            Kind::Macro | Kind::Static | Kind::Variable => true,
        };
        if let Some(version) = entry
            .origin
            .until
            .filter(|version| !known && tried.insert(*version))
        {
            let mut older = Declarations::new(tree, Config { version, ..newest })?;
            older.types.extend(all.types);
            older.functions.extend(all.functions);
            older.enumerators.extend(all.enumerators);
            all = older;
        }
    }
    Ok(all)
}
