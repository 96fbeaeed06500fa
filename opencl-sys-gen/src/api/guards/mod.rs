//! The Rust among the annotations: handles, guards and structs, which know OpenCL by name.
//!
//! The files are ordinary modules. They are copied as text, so their comments survive, and only
//! their `lacks` attributes are resolved on the way.

mod items;
mod lacks;
mod migrate;

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::IgnoredAny;
use syn::Item;

pub(super) use self::lacks::apply;
use self::lacks::{Builds, Resolver};
use super::availability::{Availability, Presence};
use super::{Input, words};
use crate::annotate::{AnnotationFile, parse_toml_of_format};
use crate::error::{Error, Result, nearest};
use crate::exports::Modules;

const FOLDER: &str = "api/rust/";
const ROOT: &str = "mod.rs";
/// How the module of a Rust overlay is named.
const OVERLAY: &str = "overlay_";
/// The module that exports guards to the files of `extend`.
const SHARED: [&str; 2] = ["__private", "shared"];
/// States the format of the Rust. Format 1 had no such file.
pub(super) const FORMAT_FILE: &str = "api/rust/format.toml";
const FORMAT: i64 = 2;

/// The module `crate::guards` of one selection.
#[derive(Default)]
pub(super) struct Guards {
    /// Each file's text, by its path below the module's folder.
    pub files: BTreeMap<String, String>,
    /// The names that modules make visible outside themselves.
    pub definitions: BTreeMap<String, Definition>,
    /// The names that are imported from the crate's root or from `api`.
    pub imports: Vec<Import>,
    /// A module imports with `*` from the crate, so any constant may be in use.
    pub imports_all: bool,
}

pub(super) struct Import {
    pub name: String,
    builds: Builds,
    file: String,
    in_overlay: bool,
}

pub(super) struct Definition {
    builds: Builds,
    pub file: String,
    pub in_overlay: bool,
}

impl Definition {
    pub fn presence(&self) -> Presence {
        self.builds.presence()
    }
}

/// The files of `crate::guards` that are not yet read, by their paths below its folder.
type Sources = BTreeMap<String, AnnotationFile>;

impl Guards {
    /// `later_names` are C names that `lacks` may test although no known headers have them.
    pub fn read(input: &Input, c_names: &Availability, later_names: &[&str]) -> Result<Self> {
        let mut later_names = later_names.to_vec();
        let mut sources = match input.files.iter().find(|file| file.name == FORMAT_FILE) {
            Some(format) => {
                parse_toml_of_format::<IgnoredAny>(format, FORMAT)?;
                modules(input.files)?
            }
            None => {
                later_names.extend(migrate::tested_names());
                migrate::modules(input.files)?
            }
        };
        add_overlays(&mut sources, input.overlays)?;

        let mut reader = Reader {
            resolver: Resolver::new(input, c_names, &later_names),
            sources,
            guards: Self::default(),
        };
        reader.file(ROOT, Builds::ALL)?;
        match reader.sources.into_values().next() {
            Some(file) => Err(file.error("is not declared with `mod` by `mod.rs` or its modules")),
            None => Ok(reader.guards),
        }
    }

    /// The module and the text of each Rust overlay.
    pub fn overlays(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = self
            .files
            .iter()
            .filter(|(name, _)| name.starts_with(OVERLAY));
        files.map(|(name, text)| (name.trim_end_matches(".rs"), text.as_str()))
    }

    /// Whether a guard has said how the C struct `name` crosses.
    pub fn has_crossing_for(&self, name: &str) -> bool {
        let impls = [
            format!("impl for {name} "),
            format!("impl for crate::{name} "),
        ];
        (self.files.values()).any(|text| impls.iter().any(|own| text.contains(own)))
    }

    /// The names that a file of `extend` can see, each with the module of `api` that has it.
    pub fn shared_names(&self) -> Result<BTreeMap<String, &'static [&'static str]>> {
        let (modules, mut names) = (Modules::read(&self.files, ROOT)?, BTreeMap::new());
        for module in [&SHARED[..], &[]] {
            let exports = modules.exports(&Vec::from_iter(module.iter().map(ToString::to_string)));
            names.extend(exports.into_iter().map(|own| (own.name, module)));
        }
        names.retain(|name, _| self.definitions.get(name).is_none_or(|own| !own.in_overlay));
        Ok(names)
    }

    /// Reports a built-in guard that the base crate keeps to itself, among the overlays' imports and
    /// `used`, which are names with the files that use them.
    pub fn check_shared<'a>(
        &'a self,
        used: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> Result<()> {
        let names = self.shared_names()?;
        let visible = || names.keys().map(String::as_str);
        let imports = self.imports.iter().filter(|own| own.in_overlay);
        for (name, file) in used.chain(imports.map(|own| (&own.name, &own.file))) {
            let is_built_in = self
                .definitions
                .get(name)
                .is_some_and(|own| !own.in_overlay);
            if is_built_in && name != SHARED[0] && visible().all(|own| own != name) {
                let hint = nearest(name, visible());
                return Err(Error::at(
                    file,
                    format!("the base crate does not share the guard `{name}`{hint}"),
                ));
            }
        }
        Ok(())
    }

    /// Reports an import that rustc would refuse in the generated crate.
    pub fn check_imports(&self, availability: &Availability) -> Result<()> {
        for Import {
            name, builds, file, ..
        } in &self.imports
        {
            let problem = match availability.presence(name) {
                Presence::Absent => "this selection lacks",
                Presence::Provisional if builds.presence() == Presence::Present => "is provisional",
                _ => continue,
            };
            let advice = "mark the import and what uses it with `#[cfg(not(lacks = \"C_NAME\"))]`";
            return Err(Error::at(
                file,
                format!("imports `{name}`, which {problem}; {advice}"),
            ));
        }
        Ok(())
    }
}

fn rust_files(files: &[AnnotationFile]) -> impl Iterator<Item = &AnnotationFile> {
    files.iter().filter(|file| file.name.ends_with(".rs"))
}

fn modules(files: &[AnnotationFile]) -> Result<Sources> {
    let below_folder = |file: &AnnotationFile| match file.name.strip_prefix(FOLDER) {
        Some(name) => Ok((name.to_owned(), file.clone())),
        None => Err(file.error(format!("is Rust, which belongs in `{FOLDER}`"))),
    };
    rust_files(files).map(below_folder).collect()
}

/// Makes each Rust overlay one more module, whose names the root exports.
fn add_overlays(sources: &mut Sources, overlays: &[AnnotationFile]) -> Result<()> {
    let mut root = sources
        .remove(ROOT)
        .ok_or_else(|| Error::new(format!("the annotations lack `{FOLDER}{ROOT}`")))?;
    for overlay in rust_files(overlays) {
        let stem = Path::new(&overlay.name).file_stem().unwrap_or_default();
        let stem = stem.to_string_lossy().to_ascii_lowercase();
        let module = format!("{OVERLAY}{stem}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if let Some(other) = sources.insert(format!("{module}.rs"), overlay.clone()) {
            let cause = format!("would be the same module as {}; rename one", other.path);
            return Err(overlay.error(cause));
        }
        root.text += &format!("\nmod {module};\npub use self::{module}::*;\n");
    }
    sources.insert(ROOT.to_owned(), root);
    Ok(())
}

fn parse(file: &AnnotationFile) -> Result<syn::File> {
    syn::parse2(words::tokens(&file.path, &file.text)?)
        .map_err(|error| error_at(file, error.span(), format!("is not Rust: {error}")))
}

fn error_at(file: &AnnotationFile, at: proc_macro2::Span, cause: String) -> Error {
    Error::new(format!("{}:{}: {cause}", file.path, at.start().line))
}

/// Follows the `mod` declarations, as rustc will.
struct Reader<'a> {
    resolver: Resolver<'a>,
    sources: Sources,
    guards: Guards,
}

impl Reader<'_> {
    fn file(&mut self, name: &str, builds: Builds) -> Result<()> {
        let file = self.sources.remove(name).expect("the caller found it");
        let syntax = parse(&file)?;
        let text = self.resolver.resolve(&file, &syntax)?;
        self.guards.files.insert(name.to_owned(), text);
        let folder = match name.rsplit('/').next() {
            Some(ROOT) => name[..name.len() - ROOT.len()].to_owned(),
            _ => format!("{}/", name.trim_end_matches(".rs")),
        };
        self.items(&file, &folder, &syntax.items, builds)
    }

    /// `folder` holds the files of the modules that `items` declare.
    fn items(
        &mut self,
        file: &AnnotationFile,
        folder: &str,
        items: &[Item],
        outer: Builds,
    ) -> Result<()> {
        for item in items {
            let builds = outer.and(self.resolver.builds_of(file, item)?);
            for name in items::exported_names(item) {
                self.define(name, file, builds)?;
            }
            match item {
                Item::Use(import) if builds != Builds::NONE => {
                    let (names, all) = items::imports_from_crate(import);
                    self.guards
                        .imports
                        .extend(names.into_iter().map(|name| Import {
                            name,
                            builds,
                            file: file.path.clone(),
                            in_overlay: file.is_overlay,
                        }));
                    self.guards.imports_all |= all;
                }
                Item::Mod(module) => self.module(file, folder, module, builds)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn module(
        &mut self,
        file: &AnnotationFile,
        folder: &str,
        module: &syn::ItemMod,
        builds: Builds,
    ) -> Result<()> {
        let path = format!("{folder}{}", module.ident);
        if let Some((_, items)) = &module.content {
            return self.items(file, &format!("{path}/"), items, builds);
        }
        let candidates = [format!("{path}.rs"), format!("{path}/{ROOT}")];
        match candidates
            .iter()
            .find(|name| self.sources.contains_key(*name))
        {
            Some(name) => self.file(name, builds),
            None => {
                let cause = format!("there is no file `{path}.rs` for this module");
                Err(error_at(file, module.ident.span(), cause))
            }
        }
    }

    fn define(&mut self, name: String, file: &AnnotationFile, builds: Builds) -> Result<()> {
        let definition = self.guards.definitions.entry(name.clone());
        let definition = definition.or_insert_with(|| Definition {
            builds,
            file: file.path.clone(),
            in_overlay: file.is_overlay,
        });
        // An overlay cannot replace a guard: the built-in entries are sound only with their own.
        if file.is_overlay && definition.file != file.path {
            let cause = format!("`{name}` is in {} too; rename it", definition.file);
            return Err(file.error(cause));
        }
        definition.builds = definition.builds.or(builds);
        Ok(())
    }
}
