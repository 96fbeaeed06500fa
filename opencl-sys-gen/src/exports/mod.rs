//! Reads Rust modules, and tells which names each one exports.
//!
//! It follows `mod` and `pub use` as rustc will, and leaves out what is `#[doc(hidden)]`.

mod items;
mod uses;

use std::collections::{BTreeMap, HashSet};

use syn::Visibility;

use self::items::{Attributes, Source};
pub(crate) use self::items::{Impl, PublicItem};
pub(crate) use self::uses::{Leaf, leaves};
use crate::error::{Error, Result};

/// A module's path below the root.
pub(crate) type ModulePath = Vec<String>;

/// A tree of modules, by their paths.
#[derive(Default)]
pub(crate) struct Modules(BTreeMap<ModulePath, Module>);

#[derive(Default)]
struct Module {
    items: Vec<PublicItem>,
    impls: Vec<Impl>,
    /// The public modules in this one, each with its `cfg`s.
    children: Vec<(String, Vec<String>)>,
    re_exports: Vec<(Leaf, Vec<String>)>,
    /// The names that the other `use` items bring in and the private traits, with their paths.
    imports: Vec<Leaf>,
}

/// A name that a module exports.
#[derive(Clone)]
pub(crate) struct Export<'a> {
    pub name: String,
    /// The `cfg` attributes on the way from the module to the definition.
    pub cfgs: Vec<&'a str>,
    pub definition: Definition<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Definition<'a> {
    Item(&'a PublicItem),
    Module(&'a [String]),
    /// Something outside these modules, by its path.
    Outside(&'a [String]),
}

impl Modules {
    /// `files` has the text of `root` and of the modules that it declares, by their paths.
    pub fn read(files: &BTreeMap<String, String>, root: &str) -> Result<Self> {
        let mut modules = Self::default();
        let folder = root.rfind('/').map_or("", |slash| &root[..=slash]);
        modules.read_file(files, root, folder, Vec::new())?;
        Ok(modules)
    }

    /// `folder` holds the files of the modules that this one declares.
    fn read_file(
        &mut self,
        files: &BTreeMap<String, String>,
        name: &str,
        folder: &str,
        path: ModulePath,
    ) -> Result<()> {
        let source = Source(&files[name]);
        let file = syn::parse_file(source.0)
            .map_err(|error| Error::at(name, format!("is not valid Rust: {error}")))?;
        self.read_items(files, source, &file.items, folder, path)
    }

    fn read_items(
        &mut self,
        files: &BTreeMap<String, String>,
        source: Source,
        items: &[syn::Item],
        folder: &str,
        path: ModulePath,
    ) -> Result<()> {
        let mut module = Module::default();
        for item in items {
            match item {
                syn::Item::Mod(child) => {
                    let (name, attributes) =
                        (child.ident.to_string(), source.attributes(&child.attrs));
                    let below = [path.as_slice(), std::slice::from_ref(&name)].concat();
                    let inner = format!("{folder}{name}/");
                    let candidates = [format!("{folder}{name}.rs"), format!("{inner}mod.rs")];
                    if let Some((_, items)) = &child.content {
                        self.read_items(files, source, items, &inner, below)?;
                    } else if let Some(file) = candidates.iter().find(|f| files.contains_key(*f)) {
                        self.read_file(files, file, &inner, below)?;
                    }
                    if is_shown(&child.vis, &attributes) {
                        module.children.push((name, attributes.cfgs));
                    }
                }
                syn::Item::Use(import) => {
                    let (attributes, leaves) =
                        (source.attributes(&import.attrs), leaves(&import.tree));
                    if is_shown(&import.vis, &attributes) {
                        let named = leaves.iter().filter(|leaf| leaf.name != "_");
                        let with_cfgs = named.map(|leaf| (leaf.clone(), attributes.cfgs.clone()));
                        module.re_exports.extend(with_cfgs);
                    } else {
                        module.imports.extend(leaves);
                    }
                }
                syn::Item::Trait(own) if !is_shown(&own.vis, &source.attributes(&own.attrs)) => {
                    let name = own.ident.to_string();
                    let path = vec!["self".to_owned(), name.clone()];
                    module.imports.push(Leaf { path, name });
                }
                syn::Item::Impl(block) => module.impls.extend(source.implementation(block)),
                _ => module.items.extend(source.public_items(item, &path)),
            }
        }
        self.0.insert(path, module);
        Ok(())
    }

    pub fn exports(&self, path: &[String]) -> Vec<Export<'_>> {
        self.named_exports(path, None, &mut Vec::new())
    }

    /// All that a module exports, or only what has the name `wanted`. `visiting` stops a cycle.
    fn named_exports<'a>(
        &'a self,
        path: &[String],
        wanted: Option<&str>,
        visiting: &mut Vec<(&'a [String], Option<String>)>,
    ) -> Vec<Export<'a>> {
        let Some((path, module)) = self.0.get_key_value(path) else {
            return Vec::new();
        };
        let visit = (path.as_slice(), wanted.map(str::to_owned));
        if visiting.contains(&visit) {
            return Vec::new();
        }
        visiting.push(visit);
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted == name);
        let export = |name: &str, cfgs: &'a [String], definition| Export {
            name: name.to_owned(),
            cfgs: cfgs.iter().map(String::as_str).collect(),
            definition,
        };
        let through = |cfgs: &'a [String], mut inner: Export<'a>| {
            inner.cfgs.extend(cfgs.iter().map(String::as_str));
            inner
        };

        let mut exports = Vec::new();
        for item in module.items.iter().filter(|item| is_wanted(&item.name)) {
            exports.push(export(&item.name, &item.cfgs, Definition::Item(item)));
        }
        for (name, cfgs) in module.children.iter().filter(|(name, _)| is_wanted(name)) {
            let child = self.module_at(path, std::slice::from_ref(name));
            exports.extend(child.map(|child| export(name, cfgs, Definition::Module(child))));
        }
        let globs = module
            .re_exports
            .iter()
            .filter(|(leaf, _)| leaf.name == "*");
        for (leaf, cfgs) in &module.re_exports {
            let (last, parent) = leaf.path.split_last().expect("a path is never empty");
            if leaf.name == "*" || !is_wanted(&leaf.name) {
                continue;
            }
            let home = self.module_at(path, parent);
            let found = home.map(|home| self.named_exports(home, Some(last), visiting));
            match found.filter(|found| !found.is_empty()) {
                Some(found) => exports.extend(found.into_iter().map(|inner| Export {
                    name: leaf.name.clone(),
                    ..through(cfgs, inner)
                })),
                None => exports.push(export(&leaf.name, cfgs, Definition::Outside(&leaf.path))),
            }
        }
        // A module's own name hides the same name from a glob.
        let own: HashSet<String> = exports.iter().map(|export| export.name.clone()).collect();
        for (leaf, cfgs) in globs.filter(|_| wanted.is_none() || own.is_empty()) {
            let Some(home) = self.module_at(path, &leaf.path[..leaf.path.len() - 1]) else {
                continue;
            };
            let found = self.named_exports(home, wanted, visiting).into_iter();
            let visible = found.filter(|inner| !own.contains(&inner.name));
            exports.extend(visible.map(|inner| through(cfgs, inner)));
        }
        visiting.pop();
        exports
    }

    /// The module that `path` names inside the module `from`, if it is one of these.
    fn module_at(&self, from: &[String], path: &[String]) -> Option<&[String]> {
        let mut at = from.to_vec();
        for part in path {
            match part.as_str() {
                "crate" => at.clear(),
                "self" => {}
                "super" => drop(at.pop()?),
                _ => at.push(part.clone()),
            }
        }
        self.0.get_key_value(&at).map(|(path, _)| path.as_slice())
    }

    /// The `impl` blocks of a type: those beside it, and those in modules with no type of that name.
    pub fn impls_of<'a>(&'a self, item: &'a PublicItem) -> impl Iterator<Item = &'a Impl> {
        let in_scope = self.0.iter().filter(|(path, module)| {
            module.impls.iter().any(|block| block.of == item.name)
                && (**path == item.module || module.items.iter().all(|own| own.name != item.name))
        });
        in_scope.flat_map(|(_, module)| {
            let blocks = module.impls.iter().filter(|block| block.of == item.name);
            blocks.filter(|block| block.is_for_users(&module.imports))
        })
    }
}

fn is_shown(visibility: &Visibility, attributes: &Attributes) -> bool {
    matches!(visibility, Visibility::Public(_)) && !attributes.is_hidden
}
