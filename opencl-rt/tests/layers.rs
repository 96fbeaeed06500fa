//! The source keeps the structure that `docs/architecture.md` shows.

use std::fs;
use std::path::Path;

/// The code of each file below `folder`, without its comments, by its path below `src`.
fn sources(folder: &Path, prefix: &str, found: &mut Vec<(String, String)>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            sources(&path, &format!("{name}/"), found);
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            found.push((name, Vec::from_iter(code).join("\n")));
        }
    }
}

fn all_sources() -> Vec<(String, String)> {
    let mut found = Vec::new();
    sources(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        "",
        &mut found,
    );
    found.sort();
    found
}

fn files_with(text: &str) -> Vec<String> {
    let files = all_sources()
        .into_iter()
        .filter(|(_, code)| code.contains(text));
    files.map(|(name, _)| name).collect()
}

#[test]
fn each_module_imports_only_those_before_it() {
    let sources = all_sources();
    let (_, root) = sources.iter().find(|(name, _)| name == "lib.rs").unwrap();
    let layers = Vec::from_iter(root.lines().filter_map(|line| {
        line.trim_start_matches("pub ")
            .strip_prefix("mod ")?
            .strip_suffix(';')
    }));
    assert_eq!(
        (layers[0], layers[layers.len() - 1]),
        ("util", "algorithms")
    );
    for (name, code) in sources.iter().filter(|(name, _)| name != "lib.rs") {
        let top = name.split(['/', '.']).next().unwrap();
        let below = &layers[..layers.iter().position(|layer| *layer == top).unwrap()];
        // The root's own exports and `crate::{..}` are not layers, so they fail too.
        for path in code.split("crate::").skip(1) {
            let target = path
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap();
            assert!(
                target == "sys" || below.contains(&target),
                "{name} imports `crate::{target}`"
            );
        }
        // A layer's top file could reach the root through `super`, but its tests may use that.
        let is_top = !name.trim_end_matches("/mod.rs").contains('/');
        let way_up = if is_top { "super::" } else { "super::super::" };
        let code = code.split("mod tests {").next().unwrap();
        assert!(!code.contains(way_up), "{name} has `{way_up}`");
    }
}

#[test]
fn one_file_sends_commands_and_the_scheduler_calls_no_driver() {
    assert_eq!(files_with("enqueue_"), ["command/send.rs"]);
    assert_eq!(files_with("impl Queue {"), ["objects/queue.rs"]);
    assert_eq!(files_with("Fault::"), ["driver/policy.rs"]);
    assert!(
        !files_with("crate::sys")
            .iter()
            .any(|name| name.starts_with("schedule/"))
    );
}
