//! Which source files import which, for the tests that keep a crate's structure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

use crate::files::read_tree;

/// A module's path below the root, which is the empty one.
type Module = Vec<String>;

/// For each file of a module tree, the other files that it names. A file also counts as naming the
/// modules that it declares, so a child that imports from its parent closes a circle.
pub struct Imports(BTreeMap<Module, BTreeSet<Module>>);

impl Imports {
    /// Reads the files below `folder`, which is the module `root`, such as `crate`. Unit tests, what
    /// `quote!` prints, and a `main.rs` do not count.
    pub fn read(folder: &Path, root: &str) -> Self {
        let root = Vec::from_iter(root.split("::").map(String::from));
        let mut paths = BTreeMap::new();
        for (file, bytes) in read_tree(folder) {
            let file = Path::new(&file);
            if file.extension().is_some_and(|end| end == "rs") && !file.ends_with("main.rs") {
                let file = file.with_extension("");
                let mut module = Vec::from_iter(file.iter().map(|part| part.display().to_string()));
                module.pop_if(|last| last == "mod" || last == "lib");
                let code = String::from_utf8(bytes).unwrap().parse().unwrap();
                let mut found = Vec::new();
                find_paths(code, &[&root[..], &module].concat(), &mut found);
                paths.insert(module, found);
            }
        }
        let file_of = |path: &[String]| {
            let starts = (0..=path.len()).rev().map(|len| &path[..len]);
            starts
                .into_iter()
                .find(|start| paths.contains_key(*start))
                .unwrap()
                .to_vec()
        };
        let mut imports: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
        for (module, found) in &paths {
            let inside = found.iter().filter_map(|path| path.strip_prefix(&root[..]));
            let others = inside.map(file_of).filter(|other| other != module);
            imports.entry(module.clone()).or_default().extend(others);
            if let Some((_, parent)) = module.split_last() {
                imports
                    .entry(file_of(parent))
                    .or_default()
                    .insert(module.clone());
            }
        }
        assert!(imports.len() > 1, "{} has no modules", folder.display());
        Self(imports)
    }

    /// Fails with the files that import each other in a circle, if any do.
    #[track_caller]
    pub fn assert_no_circle(&self) {
        let mut left = self.0.clone();
        while let Some((leaf, _)) =
            (left.iter()).find(|(_, used)| used.iter().all(|m| !left.contains_key(m)))
        {
            left.remove(&leaf.clone());
        }
        // Each file that is left imports another such file, so following those must come round.
        let mut walk = Vec::from_iter(left.keys().next());
        while let Some(last) = walk.last() {
            let next = left[*last]
                .iter()
                .find(|other| left.contains_key(*other))
                .unwrap();
            if let Some(start) = walk.iter().position(|module| *module == next) {
                let names = Vec::from_iter(walk[start..].iter().map(|module| module.join("::")));
                panic!("these files import each other in a circle: {names:?}");
            }
            walk.push(next);
        }
    }

    /// Fails unless `layers` are all the top modules, and each imports only from those before it.
    #[track_caller]
    pub fn assert_layers(&self, layers: &[&str]) {
        let rank = |module: &Module| match module.first() {
            Some(top) => (layers.iter().position(|layer| layer == top))
                .unwrap_or_else(|| panic!("`{top}` is not among the layers")),
            None => layers.len(),
        };
        for (module, used) in &self.0 {
            if let Some(above) = used.iter().find(|other| rank(other) > rank(module)) {
                panic!(
                    "`{}` imports `crate::{}`",
                    module.join("::"),
                    above.join("::")
                );
            }
        }
    }
}

/// Adds the full form of each path that starts with `crate`, `super` or `self`.
fn find_paths(code: TokenStream, module: &[String], found: &mut Vec<Vec<String>>) {
    let tokens = Vec::from_iter(code);
    let word = |index: usize| {
        tokens
            .get(index)
            .map(ToString::to_string)
            .unwrap_or_default()
    };
    for (index, token) in tokens.iter().enumerate() {
        let before = |steps| index.checked_sub(steps).map(word).unwrap_or_default();
        match token {
            TokenTree::Group(_) if before(2) == "quote" || before(1) == "tests" => {}
            TokenTree::Group(group) if before(2) == "mod" => {
                find_paths(group.stream(), &[module, &[before(1)]].concat(), found);
            }
            TokenTree::Group(group) => find_paths(group.stream(), module, found),
            TokenTree::Ident(first)
                if ["crate", "super", "self"]
                    .iter()
                    .any(|start| first == start)
                    && word(index + 1) == ":"
                    && (before(1), before(2)) != (":".into(), ":".into()) =>
            {
                follow(&tokens[index..], module.to_vec(), found);
            }
            _ => {}
        }
    }
}

/// Follows the path, or the tree of a `use`, that `tokens` start with.
fn follow(tokens: &[TokenTree], mut path: Vec<String>, found: &mut Vec<Vec<String>>) {
    match tokens.first() {
        Some(TokenTree::Group(branches)) => {
            let branches = Vec::from_iter(branches.stream());
            for branch in branches.split(|token| token.to_string() == ",") {
                follow(branch, path.clone(), found);
            }
            return;
        }
        Some(part) if part.to_string() == "crate" => path = vec!["crate".into()],
        Some(part) if part.to_string() == "super" => drop(path.pop()),
        Some(part) if part.to_string() == "self" => {}
        Some(part) => path.push(part.to_string()),
        None => return,
    }
    match tokens.get(1) {
        Some(colon) if colon.to_string() == ":" => follow(&tokens[3..], path, found),
        _ => found.push(path),
    }
}
