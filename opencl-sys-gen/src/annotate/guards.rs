//! The Rust among the annotations: handles, guards and structs, which know OpenCL by name.
//!
//! The files are ordinary modules. The generator copies them as text, so their comments survive,
//! and resolves only their `lacks` attributes on the way.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::de::IgnoredAny;
use syn::Item;

use super::availability::{Availability, Builds};
use super::input::Input;
use super::lacks::Resolver;
use crate::error::{Error, Result, nearest};
use crate::folder::{AnnotationFile, FORMAT_FILE, GUARDS, ROOT};
use crate::ir::{Ir, Origin};
use crate::rust::{self, Definition, Exports, Module};

const FORMAT: i64 = 2;
/// How the module of a Rust overlay is named.
const OVERLAY: &str = "overlay_";
/// The module that exports guards to the files of `extend`.
const SHARED: [&str; 2] = ["__private", "shared"];

/// The module `crate::guards` of one selection.
#[derive(Default)]
pub(crate) struct Guards {
    /// Each file's text, by its path below the module's folder.
    pub files: BTreeMap<String, String>,
    /// The names that modules make visible outside themselves.
    pub(super) definitions: BTreeMap<String, Site>,
    /// The names that are imported from the crate's root or from `api`. One may be `*`.
    imports: Vec<(String, Site)>,
}

/// Where a name is defined or imported.
#[derive(Clone)]
pub(super) struct Site {
    pub builds: Builds,
    pub file: String,
    pub in_overlay: bool,
}

impl Guards {
    pub(super) fn read(input: &Input) -> Result<Self> {
        let (sources, resolver) = (sources(&input.files)?, Resolver::new(input));
        let open = |name: &str| {
            sources
                .get(name)
                .map(|f| (f.path.as_str(), f.text.as_str()))
        };
        let (mut guards, mut declared_in) = (Self::default(), HashMap::new());
        for module in rust::modules(ROOT, &open)? {
            let Module { path, syntax, .. } = &module;
            let file = &sources[&module.file];
            if !module.is_inline {
                let text = resolver.resolve(file, syntax)?;
                guards.files.insert(module.file.clone(), text);
            }
            let outer = declared_in.get(path).copied().unwrap_or(Builds::ALL);
            for item in &syntax.items {
                let builds = outer & resolver.builds_of(file, item)?;
                if let Item::Mod(child) = item {
                    declared_in.insert([path, &[child.ident.to_string()][..]].concat(), builds);
                }
                guards.add(item, file, builds)?;
            }
        }
        match (sources.iter()).find(|(name, _)| !guards.files.contains_key(*name)) {
            Some((_, file)) => {
                Err(file.error("is not declared with `mod` by `mod.rs` or its modules"))
            }
            None => Ok(guards),
        }
    }

    fn add(&mut self, item: &Item, file: &AnnotationFile, builds: Builds) -> Result<()> {
        let site = Site {
            builds,
            file: file.path.clone(),
            in_overlay: file.is_overlay,
        };
        for name in rust::exported_names(item) {
            let first = self.definitions.entry(name.clone()).or_insert(site.clone());
            // An overlay cannot replace a guard: the built-in entries are sound only with theirs.
            if file.is_overlay && first.file != file.path {
                return Err(file.error(format!("`{name}` is in {} too; rename it", first.file)));
            }
            first.builds |= builds;
        }
        if let (Item::Use(import), true) = (item, builds != Builds::NONE) {
            for leaf in rust::leaves(&import.tree) {
                match Vec::from_iter(leaf.path.iter().map(String::as_str))[..] {
                    ["crate", "api", .., "*"] => {}
                    ["crate", name] | ["crate", "api", name] | ["crate", "api", "info", name] => {
                        self.imports.push((name.to_owned(), site.clone()));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Whether a guard may use this name of the crate.
    pub(super) fn imports(&self, name: &str) -> bool {
        (self.imports.iter()).any(|(import, _)| import == name || import == "*")
    }

    /// The module and the text of each Rust overlay.
    pub fn overlays(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = (self.files.iter()).filter(|(name, _)| name.starts_with(OVERLAY));
        files.map(|(name, text)| (name.trim_end_matches(".rs"), text.as_str()))
    }

    /// Whether a guard has said how the C struct `name` crosses.
    pub(super) fn has_crossing_for(&self, name: &str) -> bool {
        let heads = ["", "crate::"].map(|path| format!("impl for {path}{name} "));
        (self.files.values()).any(|text| heads.iter().any(|head| text.contains(head)))
    }

    /// The names that are public in every build. A type goes with the C type that is its search
    /// alias, and what has none, such as `Error`, belongs to every version.
    pub(super) fn public_names(&self, ir: &Ir) -> Result<Vec<(String, Origin)>> {
        let (exports, origins) = (
            Exports::read(&self.files, ROOT)?,
            HashMap::<_, _>::from_iter(ir.c_names()),
        );
        let public = exports
            .of(&[])
            .into_iter()
            .filter(|export| export.cfgs.is_empty());
        let names = public.filter_map(|export| match export.definition {
            Definition::Item(item) if !item.aliases.is_empty() => {
                Some((export.name, (*origins.get(&*item.aliases[0])?).clone()))
            }
            _ => Some((export.name, Origin::default())),
        });
        Ok(names.collect())
    }

    /// The names that a file of `extend` can see, each with its path below `api`. Any other built-in
    /// guard is an error, among the overlays' imports and `used`, which are names with their files.
    pub(super) fn shared<'a>(
        &'a self,
        used: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> Result<BTreeMap<String, String>> {
        let (exports, mut shared) = (Exports::read(&self.files, ROOT)?, BTreeMap::new());
        for module in [&SHARED.map(String::from)[..], &[]] {
            let path = |name: &String| [module, std::slice::from_ref(name)].concat().join("::");
            shared.extend(
                exports
                    .of(module)
                    .iter()
                    .map(|e| (e.name.clone(), path(&e.name))),
            );
        }
        let in_overlay = |name: &String| self.definitions.get(name).map(|site| site.in_overlay);
        shared.retain(|name, _| in_overlay(name) != Some(true));
        let imports = self.imports.iter().filter(|(_, site)| site.in_overlay);
        for (name, file) in used.chain(imports.map(|(name, site)| (name, &site.file))) {
            if in_overlay(name) == Some(false) && name != SHARED[0] && !shared.contains_key(name) {
                let hint = nearest(name, shared.keys().map(String::as_str));
                let cause = format!("the base crate does not share the guard `{name}`{hint}");
                return Err(Error::at(file, cause));
            }
        }
        Ok(shared)
    }

    /// Reports an import that rustc would refuse in the generated crate.
    pub(super) fn check_imports(&self, availability: &Availability) -> Result<()> {
        for (name, site) in &self.imports {
            let problem = match availability.of_name(name) {
                Builds::NONE | Builds::STABLE => "this selection lacks",
                Builds::PROVISIONAL if site.builds == Builds::ALL => "is provisional",
                _ => continue,
            };
            let advice = "mark the import and what uses it with `#[cfg(not(lacks = \"C_NAME\"))]`";
            let cause = format!("imports `{name}`, which {problem}; {advice}");
            return Err(Error::at(&site.file, cause));
        }
        Ok(())
    }
}

/// The files of `crate::guards`, by their paths below its folder. Each Rust overlay is one more
/// module, whose names the root exports.
fn sources(files: &[AnnotationFile]) -> Result<BTreeMap<String, AnnotationFile>> {
    if let Some(format) = files.iter().find(|file| file.name == FORMAT_FILE) {
        format.parse::<IgnoredAny>(FORMAT)?;
    }
    let (mut sources, mut exports) = (BTreeMap::new(), String::new());
    for file in files.iter().filter(|file| file.is_rust()) {
        let name = if file.is_overlay {
            let stem = Path::new(&file.name).file_stem().unwrap_or_default();
            let module = format!("{OVERLAY}{}", stem.display()).to_ascii_lowercase();
            let module = module.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            exports += &format!("\nmod {module};\npub use self::{module}::*;\n");
            module + ".rs"
        } else {
            let misplaced = || file.error(format!("is Rust, which belongs in `{GUARDS}`"));
            file.name.strip_prefix(GUARDS).ok_or_else(misplaced)?.into()
        };
        if let Some(other) = sources.insert(name, file.clone()) {
            let cause = format!("would be the same module as {}; rename one", other.path);
            return Err(file.error(cause));
        }
    }
    let no_root = || Error::new(format!("the annotations lack `{GUARDS}{ROOT}`"));
    sources.get_mut(ROOT).ok_or_else(no_root)?.text += &exports;
    Ok(sources)
}
