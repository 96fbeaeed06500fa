//! The parse stage: from a folder of headers to the IR.
//!
//! bindgen reads the declarations. libclang, called directly, reads what bindgen drops: macro
//! values and their types, comments, deprecation, and the versions at which each item exists.

mod clang;
mod constants;
mod cursor;
mod declarations;
mod functions;
pub(crate) mod kernels;
mod limits;
mod outline;
mod probes;
mod survey;
mod tree;
mod types;

use std::collections::BTreeSet;
use std::path::Path;

use clang::{Clang, Kind};
use declarations::Declarations;
use outline::Outline;
use survey::{Entry, Survey};
use tree::{Config, Tree};

use crate::error::{Error, Result};
use crate::input::MAX_DEPTH;
use crate::ir::{FORMAT, Ir, Types, Version};

pub(crate) fn parse(folder: &Path) -> Result<Ir> {
    let tree = &Tree::read(folder)?;
    let clang = &Clang::load()?;
    let outlines = tree
        .headers
        .iter()
        .map(|header| Outline::new(clang, header));
    let outlines = &outlines.collect::<Result<Vec<_>>>()?;
    limits::check(
        &limits::HEADERS,
        outlines,
        &|index, offset, cause| match offset {
            Some(offset) => tree.error_at(index, offset, cause),
            None => Error::at(tree.folder.join(&tree.headers[index].name), cause),
        },
    )?;

    let versions = versions(tree, outlines)?;
    let newest = Config {
        version: versions[versions.len() - 1],
        provisional: true,
        bits32: false,
    };
    let entries = Survey {
        clang,
        tree,
        outlines,
        versions: &versions,
    }
    .run(newest)?;
    let mut declared = declarations(tree, &entries, newest)?;

    let invalid = |cause| Error::at(&tree.folder, cause);
    let mut types = types::collect(&entries, &mut declared).map_err(invalid)?;
    let by_name = Types::new(&types);
    let constants = constants::constants(&entries, &declared, &by_name);
    let mut functions = functions::functions(&entries, &declared, &by_name).map_err(invalid)?;
    let slots = functions::slots(&mut types, &mut functions).map_err(invalid)?;
    let signatures = functions.iter().map(|function| &function.signature);
    types::prune(
        &mut types,
        signatures.chain(slots.iter().map(|slot| &slot.signature)),
    );

    let extensions = constants::extensions(tree, outlines, &entries, versions[0]);
    let macros = constants::macros(&entries, &constants);
    let ir = Ir {
        format: FORMAT,
        versions,
        extensions,
        types,
        constants,
        macros,
        functions,
        slots,
    };
    ir.validate().map_err(invalid)?;
    Ok(ir)
}

/// The versions for which the headers define a `CL_VERSION_X_Y`, ascending and never none.
fn versions(tree: &Tree, outlines: &[Outline]) -> Result<Vec<Version>> {
    let defines = outlines.iter().flat_map(|outline| outline.defines.values());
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
            Kind::Macro | Kind::Variable => true,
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
