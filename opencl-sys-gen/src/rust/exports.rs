//! Tells which names each module of a tree exports.
//!
//! `pub use` is followed as rustc will, and what is `#[doc(hidden)]` is left out.

use std::collections::{BTreeMap, HashSet};

use super::items::{Leaf, leaves};
use super::modules::modules;
use super::public_items::{Impl, PublicItem, Source, is_shown};
use crate::error::Result;

/// A tree of modules, by their paths below the root.
pub(crate) struct Exports(BTreeMap<Vec<String>, Module>);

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

impl Module {
    fn new(source: Source, items: &[syn::Item]) -> Self {
        let mut module = Self::default();
        for item in items {
            match item {
                syn::Item::Mod(child) => {
                    let attributes = source.attributes(&child.attrs);
                    if is_shown(&child.vis, &attributes) {
                        module
                            .children
                            .push((child.ident.to_string(), attributes.cfgs));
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
                syn::Item::Trait(item) if !is_shown(&item.vis, &source.attributes(&item.attrs)) => {
                    let name = item.ident.to_string();
                    let path = vec!["self".to_owned(), name.clone()];
                    module.imports.push(Leaf { path, name });
                }
                syn::Item::Impl(block) => module.impls.extend(source.implementation(block)),
                _ => module.items.extend(source.public_items(item)),
            }
        }
        module
    }
}

impl Exports {
    /// `files` has the text of `root` and of the modules that it declares, by their paths.
    pub fn read(files: &BTreeMap<String, String>, root: &str) -> Result<Self> {
        let open = |file: &str| {
            let (file, text) = files.get_key_value(file)?;
            Some((file.as_str(), text.as_str()))
        };
        let read = modules(root, &open)?.into_iter().map(|module| {
            let source = Source(&files[&module.file]);
            let exports = Module::new(source, &module.syntax.items);
            (module.path, exports)
        });
        Ok(Self(read.collect()))
    }

    pub fn of(&self, path: &[String]) -> Vec<Export<'_>> {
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
        let named: HashSet<String> = exports.iter().map(|export| export.name.clone()).collect();
        for (leaf, cfgs) in globs.filter(|_| wanted.is_none() || named.is_empty()) {
            let Some(home) = self.module_at(path, &leaf.path[..leaf.path.len() - 1]) else {
                continue;
            };
            let found = self.named_exports(home, wanted, visiting).into_iter();
            let visible = found.filter(|inner| !named.contains(&inner.name));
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
        let in_scope = self.0.values().filter(|module| {
            let mut namesakes = module.items.iter().filter(|other| other.name == item.name);
            module.impls.iter().any(|block| block.of == item.name)
                && (namesakes.clone().next().is_none()
                    || namesakes.any(|other| std::ptr::eq(other, item)))
        });
        in_scope.flat_map(|module| {
            let blocks = module.impls.iter().filter(|block| block.of == item.name);
            blocks.filter(|block| block.is_for_users(&module.imports))
        })
    }
}
