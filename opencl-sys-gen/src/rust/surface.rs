//! One line for each public item of a generated crate.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::exports::{Definition, Export, Exports};
use super::public_items::PublicItem;
use crate::error::Result;

/// Each line is a path, a colon, and the item's `cfg`s and declaration. An item with several paths
/// is declared at the shortest, and the others say `pub use` and that path.
pub(crate) fn surface(files: &BTreeMap<String, String>) -> Result<String> {
    let modules = Exports::read(files, "src/lib.rs")?;
    let mut lines = BTreeSet::new();
    let mut first_paths: HashMap<*const PublicItem, String> = HashMap::new();
    // Each is a module, its public path with the final `::`, and the `cfg`s on the way to it.
    let mut pending = VecDeque::from([(&[][..], String::new(), Vec::new())]);
    while let Some((module, prefix, outer)) = pending.pop_front() {
        for Export {
            name,
            mut cfgs,
            definition,
        } in modules.of(module)
        {
            cfgs.extend(&outer);
            cfgs.sort_unstable();
            cfgs.dedup();
            let path = format!("{prefix}{name}");
            let conditions: String = cfgs.iter().map(|cfg| format!("{cfg} ")).collect();
            let mut add = |member: &str, declaration: &str| {
                let separator = if member.is_empty() { "" } else { "::" };
                let path = format!("{path}{separator}{member}");
                lines.insert((path, format!("{conditions}{declaration}")));
            };
            match definition {
                Definition::Outside(original) => {
                    add("", &format!("pub use {}", original.join("::")))
                }
                Definition::Module(inner) => {
                    add("", "pub mod");
                    // A module that exports one above itself would have no end of paths.
                    if !module.starts_with(inner) && prefix.matches("::").count() < MAX_DEPTH {
                        pending.push_back((inner, format!("{path}::"), cfgs.clone()));
                    }
                }
                Definition::Item(item) => {
                    let first = first_paths.entry(item).or_insert_with(|| path.clone());
                    if *first != path {
                        add("", &format!("pub use {first}"));
                        continue;
                    }
                    add("", &item.declaration);
                    let of_impls = modules.impls_of(item).flat_map(|block| &block.members);
                    for (name, declaration) in item.members.iter().chain(of_impls) {
                        add(name, declaration);
                    }
                }
            }
        }
    }
    let lines = lines.iter();
    Ok(lines
        .map(|(path, text)| format!("{path}: {text}\n"))
        .collect())
}

/// Deeper than any module of a real crate.
const MAX_DEPTH: usize = 8;
