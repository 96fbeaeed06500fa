//! The tables of the slice form: each extension's functions, and the status codes of added headers.

use std::collections::{BTreeMap, HashSet};

use super::forms::Form;
use super::input::Input;
use super::names;
use crate::error::Result;
use crate::ir::{Constant, Extension, Group, Ir, Type, Types};

/// An extension that has functions in the slice form.
pub(crate) struct Table {
    pub name: String,
    pub extension: Extension,
    /// The oldest and the newest version that a driver may report. `None` means any.
    pub versions: Option<[[u32; 3]; 2]>,
}

/// The codes that a status of one type may be, beyond OpenCL's.
pub(crate) struct StatusTable {
    pub name: String,
    pub codes: Vec<Constant>,
}

pub(super) fn of_extensions(input: &Input, forms: &[Form]) -> Result<Vec<Table>> {
    let used = HashSet::<&str>::from_iter(forms.iter().flat_map(|form| form.function.tables()));
    let extensions = input.ir.extensions.iter();
    let tables = extensions
        .filter(|e| used.contains(&*e.name))
        .map(|extension| {
            Ok(Table {
                name: names::of_type(&extension.name),
                extension: extension.clone(),
                versions: versions(input, extension)?,
            })
        });
    tables.collect()
}

pub(super) fn status_table_name(ty: &Type) -> String {
    format!("STATUSES_OF_{ty}")
}

pub(super) fn of_statuses(ir: &Ir, forms: &[Form]) -> Vec<StatusTable> {
    let types = Types::new(&ir.types);
    let used = forms.iter().filter_map(|form| form.status.as_ref());
    let by_name = BTreeMap::from_iter(used.map(|ty| (status_table_name(ty), ty)));
    let table = |(name, status): (String, &Type)| {
        let is_code = |constant: &&Constant| {
            let has_type = constant.ty.name().is_some_and(|name| types.is_added(name))
                && types.chain(status).any(|ty| *ty == constant.ty);
            constant.origin.added && (has_type || constant.group == Some(Group::Error))
        };
        let codes = ir.constants.iter().filter(is_code).cloned().collect();
        StatusTable { name, codes }
    };
    by_name.into_iter().map(table).collect()
}

/// The versions of an extension whose functions are known to have these headers' signatures.
/// `None` means any: a released extension does not change them.
fn versions(input: &Input, extension: &Extension) -> Result<Option<[[u32; 3]; 2]>> {
    let declared = extension.version.filter(|version| *version != [0; 3]);
    let Some(annotated) = input.annotations.extensions.get(&extension.name) else {
        // Older headers do not mark what is provisional.
        let pinned = input.pinned.extension(&extension.name);
        let marked = pinned
            .into_iter()
            .chain([extension])
            .any(|e| e.origin.provisional);
        return Ok(declared
            .filter(|[major, ..]| marked && *major == 0)
            .map(|version| [version; 2]));
    };
    let parse = |text: &String| {
        let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
        numbers
            .and_then(|numbers| <[u32; 3]>::try_from(numbers).ok())
            .ok_or_else(|| annotated.error(format!("`{text}` is no version like 0.9.5")))
    };
    let [oldest, newest] = annotated.versions.each_ref().map(parse);
    let [oldest @ [major, minor, patch], newest] = [oldest?, newest?];
    let new_meanings = annotated.new_meanings.iter().map(parse);
    let new_meanings = new_meanings.collect::<Result<Vec<_>>>()?;
    Ok(Some(match declared {
        // Headers that give no version are older than the annotation's oldest.
        None => [[0; 3], [major, minor, patch.saturating_sub(1)]],
        Some(version) if (oldest..=newest).contains(&version) => {
            let in_effect = new_meanings.into_iter().filter(|since| *since <= version);
            [in_effect.fold(oldest, Ord::max), newest]
        }
        Some(version @ [0, ..]) => [version; 2],
        Some([major, ..]) => [[major, 0, 0], [major, 99, 99]],
    }))
}
