//! Compiles the headers once per version to learn what exists when, and each constant's value.

use std::collections::{HashMap, HashSet};

use super::clang::{Clang, Diagnostic};
use super::cursor::{Cursor, Evaluated, Kind};
use super::outline::{Define, Outline};
use super::probes::{NO_NUMBER, Probes, undefined_in_declaration};
use super::tree::{Config, Place, Tree};
use crate::error::Result;
use crate::ir::{Origin, Version, is_identifier};

/// One name in one header and extension, over all the versions that have it.
pub(super) struct Entry<'a> {
    pub kind: Kind,
    pub name: String,
    pub origin: Origin,
    pub define: Option<&'a Define>,
    pub value: Option<Evaluated>,
    /// The value on a 32-bit target.
    pub value32: Option<Evaluated>,
    pub is_function_type: bool,
    /// Why a macro of an added header has no value in Rust.
    pub flaw: Option<String>,
    /// The name of a tag that was renamed, since a typedef has that name for another type.
    pub tag: Option<String>,
    /// The header's index and the offset in it.
    position: (usize, usize),
}

impl Entry<'_> {
    fn key(&self) -> (Kind, String, usize, Option<String>) {
        (
            self.kind,
            self.name.clone(),
            self.position.0,
            self.origin.extension.clone(),
        )
    }
}

pub(super) struct Survey<'a> {
    pub clang: &'a Clang,
    pub tree: &'a Tree,
    pub outlines: &'a [Outline],
    pub versions: &'a [Version],
}

impl<'a> Survey<'a> {
    /// Every declaration and macro, in header order.
    pub fn run(&self, newest: Config) -> Result<Vec<Entry<'a>>> {
        let probes = Probes::new(self.outlines);
        let mut entries: Vec<Entry> = Vec::new();
        let mut index = HashMap::new();
        for &version in self.versions.iter().rev() {
            for mut entry in self.look(Config { version, ..newest }, &probes)? {
                // As text, because a NaN does not equal itself.
                let key = (entry.key(), format!("{:?}", entry.value));
                let at = *index.entry(key).or_insert_with(|| {
                    entry.origin.until = (version != newest.version).then_some(version);
                    entries.push(entry);
                    entries.len() - 1
                });
                entries[at].origin.since = version;
            }
        }
        entries.sort_by(|a, b| (a.position, &a.origin.header).cmp(&(b.position, &b.origin.header)));
        // The file of `extend` is for this machine, and has no feature `provisional`.
        if self.tree.has_added() {
            return Ok(entries);
        }
        let stable = self.look(
            Config {
                provisional: false,
                ..newest
            },
            &Probes::default(),
        )?;
        let stable: HashSet<_> = stable.iter().map(Entry::key).collect();
        let narrow = self.look(
            Config {
                bits32: true,
                ..newest
            },
            &probes,
        )?;
        let narrow: HashMap<_, _> = narrow.into_iter().map(|e| (e.key(), e.value)).collect();
        for entry in entries
            .iter_mut()
            .filter(|entry| entry.origin.until.is_none())
        {
            entry.origin.provisional = !stable.contains(&entry.key());
            entry.value32 = narrow.get(&entry.key()).cloned().flatten();
        }
        Ok(entries)
    }

    fn look(&self, config: Config, probes: &Probes) -> Result<Vec<Entry<'a>>> {
        let (path, main) = (self.tree.path("main.c"), self.tree.main(config));
        let text = format!("{main}{}", probes.text());
        let unit = self.clang.parse(&path, &text, &self.tree.args(config))?;
        let main_lines = main.lines().count() as u32;
        let (mut in_probes, in_headers): (Vec<_>, Vec<_>) = unit
            .diagnostics()
            .into_iter()
            .partition(|d| path.as_os_str() == d.file.as_str() && d.line > main_lines);
        in_probes.iter_mut().for_each(|d| d.line -= main_lines);

        // An extension may use a newer type without a guard. C cannot use that declaration at the
        // older version, and the rest of the release is no worse for it.
        let must_compile = Some(&config.version) == self.versions.last() && config.provisional;
        // clang skips gcc's attribute for the byte order of fields, and their values would be wrong.
        let is_fatal = |d: &&Diagnostic| d.is_error || d.message.contains("scalar_storage_order");
        if let Some(error) = in_headers.iter().find(|d| must_compile && is_fatal(d)) {
            return Err(self.tree.error(error));
        }
        if let Some(error) = in_headers.iter().find_map(undefined_in_declaration) {
            return Err(self.tree.error(&error));
        }
        let top = Cursor::root(&unit).declarations().into_iter();
        let declarations = Vec::from_iter(top.filter_map(|c| Some((c.declares()?, c.name(), c))));
        let values = probes.values(&declarations, &in_probes);

        let typedefs = declarations
            .iter()
            .filter(|(kind, _, cursor)| *kind == Kind::Type && cursor.keyword().is_none());
        let typedefs: HashMap<String, usize> = typedefs
            .map(|(_, name, cursor)| (name.clone(), cursor.ty().canonical().declaration().id()))
            .collect();

        let (mut entries, mut places) = (Vec::new(), HashMap::new());
        for (kind, name, cursor) in declarations {
            if !is_identifier(&name) {
                continue;
            }
            let location = cursor.location();
            let (place, offset) = (places.entry(location.file_name), location.offset);
            let (header, index) = match &*place.or_insert_with_key(|file| self.tree.place(file)) {
                Place::Header(index) => (&self.tree.headers[*index].name, *index),
                Place::System(name) if kind == Kind::Type => (name, usize::MAX),
                _ => continue,
            };
            let outline = self.outlines.get(index);
            let after = outline
                .filter(|_| kind == Kind::Function)
                .and_then(|o| o.deprecated_after(offset));
            let added = outline.is_some_and(|outline| outline.is_added);
            let extensions = outline.map_or(&[][..], |outline| outline.extensions_at(offset));
            let origin = Origin {
                header: header.clone(),
                since: config.version,
                deprecated: after
                    .and_then(|last| self.versions.iter().copied().find(|v| *v > last)),
                extension: extensions.first().cloned(),
                also_in: Vec::from(extensions.get(1..).filter(|_| added).unwrap_or_default()),
                foreign: outline.is_none(),
                added,
                ..Origin::default()
            };
            let value = values.get(name.as_str()).filter(|_| kind == Kind::Macro);
            let (value, flaw) = match value.cloned().transpose() {
                Ok(value) => (value, None),
                Err(cause) if self.tree.has_added() || cause == NO_NUMBER => (None, Some(cause)),
                Err(cause) => {
                    let target = config.bits32.then_some(" on a 32-bit target");
                    let target = target.unwrap_or_default();
                    let cause = format!("`{name}` cannot be translated{target}: {cause}");
                    return Err(self.tree.error_at(index, offset, cause));
                }
            };
            let is_other = |meant: &usize| *meant != cursor.ty().declaration().id();
            let keyword =
                (cursor.keyword()).filter(|_| added && typedefs.get(&name).is_some_and(is_other));
            entries.push(Entry {
                kind,
                tag: keyword.map(|_| name.clone()),
                name: keyword.map_or(name.clone(), |keyword| format!("{keyword}_{name}")),
                origin,
                flaw,
                define: outline.and_then(|outline| outline.defines.get(&offset)),
                value,
                value32: None,
                is_function_type: kind == Kind::Type && cursor.ty().is_function(),
                position: (index, offset),
            });
        }
        Ok(entries)
    }
}
