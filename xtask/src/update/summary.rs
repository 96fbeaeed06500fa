//! What a move to another release changed, as Markdown for a pull request.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use opencl_rt_headers::PINNED;

use crate::Result;
use crate::generate::{CRATE, IR, generator};
use crate::shell::capture;

const COVERAGE: &str = "opencl-sys-gen/tests/cli/snapshots/cli__pinned__coverage.snap";

/// Compares the tree with the copies in the folder `before`.
pub fn summary(name: &str, before: &Path) -> Result<String> {
    let mut diff = generator("diff --format markdown")?;
    let diff = capture(diff.arg(before.join(IR)).arg(IR))?;
    let retyped = section(
        "Constants with another type",
        "A new type breaks users. To keep the old one, name it in `headers/annotations/constants.toml`.",
        retyped_constants(&text_of(&before.join(CRATE))?, &text_of(CRATE.as_ref())?),
    );
    let coverage = section(
        "New in the coverage report",
        "Annotate what is raw only, has no key or has a guessed type, and what no annotation vouches for.",
        new_lines(
            &text_of(&before.join(COVERAGE))?,
            &text_of(COVERAGE.as_ref())?,
        ),
    );
    Ok(format!(
        "## Move the OpenCL headers from {} to {name}\n\n{diff}{retyped}{coverage}",
        PINNED.name()
    ))
}

/// The text of a file, or of all the files below a folder.
fn text_of(path: &Path) -> Result<String> {
    if !path.is_dir() {
        return Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned());
    }
    let entries = fs::read_dir(path)?;
    entries.map(|entry| text_of(&entry?.path())).collect()
}

/// The lines are an indented code block, which nothing in them can end.
fn section(title: &str, advice: &str, lines: Vec<String>) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let lines: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    format!("\n### {title}\n\n{advice}\n\n{lines}")
}

/// `diff` cannot see these, since one generator gives a constant the same type in every release.
fn retyped_constants(old_code: &str, new_code: &str) -> Vec<String> {
    fn types(code: &str) -> BTreeMap<&str, &str> {
        let constants = code.lines().filter_map(|l| l.strip_prefix("pub const "));
        let heads = constants.filter_map(|rest| rest.split(" =").next()?.split_once(": "));
        heads.collect()
    }
    let (old, new) = (types(old_code), types(new_code));
    let changed = old.iter().filter_map(|(name, was)| {
        let is = new.get(name).filter(|is| *is != was)?;
        Some(format!("{name}: {was} -> {is}"))
    });
    changed.collect()
}

/// Compares two snapshots, whose own text follows a header that ends with `---`.
fn new_lines(old: &str, new: &str) -> Vec<String> {
    let old: HashSet<&str> = old.lines().collect();
    let (_, new) = new.split_once("\n---\n").unwrap_or_default();
    let added = new.lines().filter(|line| !old.contains(line));
    added.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_with_another_type_is_reported() {
        let old = "pub const A: cl_int = 1;\npub const B: cl_int = 2;\npub const C: cl_int = 3;";
        let new = "pub const A: cl_int = 9;\npub const B: cl_uint = 2;\npub const D: usize = 3;";
        assert_eq!(retyped_constants(old, new), ["B: cl_int -> cl_uint"]);
    }
}
