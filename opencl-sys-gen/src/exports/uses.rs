//! The paths in a `use` item.

use syn::UseTree;

/// One path of a `use`, and the name that it brings into scope.
#[derive(Clone)]
pub(crate) struct Leaf {
    pub path: Vec<String>,
    pub name: String,
}

pub(crate) fn leaves(tree: &UseTree) -> Vec<Leaf> {
    let leaf = |last: String, name: String| {
        let path = vec![last];
        vec![Leaf { path, name }]
    };
    match tree {
        UseTree::Name(only) => leaf(only.ident.to_string(), only.ident.to_string()),
        UseTree::Rename(alias) => leaf(alias.ident.to_string(), alias.rename.to_string()),
        UseTree::Glob(_) => leaf("*".into(), "*".into()),
        UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
        UseTree::Path(parent) => {
            let mut leaves = leaves(&parent.tree);
            for leaf in &mut leaves {
                leaf.path.insert(0, parent.ident.to_string());
                if leaf.name == "self" {
                    leaf.name = parent.ident.to_string();
                }
            }
            leaves
        }
    }
}
