//! Compiles the headers once per version to learn what exists when, and each constant's value.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::clang::{Clang, Evaluated, Kind};
use super::outline::{Define, Outline};
use super::tree::{Config, Place, Tree};
use crate::error::Result;
use crate::ir::{Origin, Version, is_identifier};

const PROBE: &str = "opencl_sys_gen_probe_";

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
        let probes = self.probes();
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
        let stable = self.look(
            Config {
                provisional: false,
                ..newest
            },
            "",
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
        entries.sort_by(|a, b| (a.position, &a.origin.header).cmp(&(b.position, &b.origin.header)));
        Ok(entries)
    }

    /// C code that gives each macro that may be a constant to a variable. clang then works out
    /// its type and value, or rejects the line, as it does for attribute macros.
    fn probes(&self) -> String {
        let mut text = String::new();
        let mut seen = HashSet::new();
        for define in self
            .outlines
            .iter()
            .flat_map(|outline| outline.defines.values())
        {
            let Define {
                name, params, body, ..
            } = define;
            // A macro with the user's file and line in it is no constant.
            let unfit =
                |token: &String| ["__FILE__", "__LINE__", "{", ";"].contains(&token.as_str());
            // In 2020, two constants ended in a stray semicolon.
            let body = body.strip_suffix(&[";".to_owned()]).unwrap_or(body);
            let plausible = params.is_none() && !body.is_empty() && !body.iter().any(unfit);
            if name.starts_with("CL_") && plausible && seen.insert(name) {
                let _ = writeln!(
                    text,
                    "#ifdef {name}\nstatic const __auto_type {PROBE}{name} = {name};\n#endif"
                );
            }
        }
        text
    }

    fn look(&self, config: Config, probes: &str) -> Result<Vec<Entry<'a>>> {
        let (path, main) = (self.tree.path("main.c"), self.tree.main(config));
        let unit = self
            .clang
            .parse(&path, &format!("{main}{probes}"), &self.tree.args(config))?;
        let is_probe =
            |file: &str, line| path.as_os_str() == file && line as usize > main.lines().count();
        // An extension may use a newer type without a guard. C cannot use that declaration at the
        // older version, and the rest of the release is no worse for it.
        let must_compile = Some(&config.version) == self.versions.last() && config.provisional;
        if let Some(error) = unit
            .first_error()
            .filter(|error| must_compile && !is_probe(&error.file, error.line))
        {
            return Err(self.tree.error(&error));
        }
        let (declarations, files) = unit.declarations();
        let places: Vec<Place> = files.iter().map(|file| self.tree.place(file)).collect();
        let probed = declarations
            .iter()
            .filter_map(|d| Some((d.name.strip_prefix(PROBE)?, d.evaluate()?)));
        let values: HashMap<&str, Evaluated> = probed.collect();

        let mut entries = Vec::new();
        for declaration in declarations
            .iter()
            .filter(|d| d.kind != Kind::Variable && is_identifier(&d.name))
        {
            let (kind, offset) = (declaration.kind, declaration.offset);
            let (header, index) = match &places[declaration.file] {
                Place::Header(index) => (&self.tree.headers[*index].name, *index),
                Place::StandIn(name) if kind == Kind::Type => (name, usize::MAX),
                _ => continue,
            };
            let outline = self.outlines.get(index);
            let after = outline
                .filter(|_| kind == Kind::Function)
                .and_then(|o| o.deprecated_after(offset));
            let origin = Origin {
                header: header.clone(),
                since: config.version,
                until: None,
                deprecated: after
                    .and_then(|last| self.versions.iter().copied().find(|v| *v > last)),
                extension: outline
                    .and_then(|outline| outline.extension_at(offset))
                    .cloned(),
                provisional: false,
                foreign: outline.is_none(),
            };
            entries.push(Entry {
                kind,
                name: declaration.name.clone(),
                origin,
                define: outline.and_then(|outline| outline.defines.get(&offset)),
                value: values.get(declaration.name.as_str()).cloned(),
                value32: None,
                is_function_type: declaration.is_function_type(),
                position: (index, offset),
            });
        }
        Ok(entries)
    }
}
