//! A C doc comment as Rust's, in which nothing runs as a doctest or counts as HTML.

use crate::emit::docs::{FENCE, printable, prose};

/// The `///` lines of a comment, each after `indent`.
pub(super) fn doc(comment: &str, indent: &str) -> String {
    let (mut text, mut is_fenced) = (String::new(), false);
    let mut push = |line: &str| text.extend([format!("{indent}/// {line}").trim_end(), "\n"]);
    for line in lines(comment) {
        if line.trim_start().starts_with(FENCE) {
            is_fenced = !is_fenced;
            push(if is_fenced { "```text" } else { FENCE });
        } else if is_fenced {
            push(&line);
        } else {
            push(&prose(&line));
        }
    }
    if is_fenced {
        push(FENCE);
    }
    text
}

/// The comment's lines without its marks, and without empty ones at either end.
fn lines(comment: &str) -> Vec<String> {
    let undecorate = |line: &str| {
        let (line, marks) = (
            line.trim(),
            ["///<", "//!<", "/**<", "/*!<", "///", "//!", "/**", "/*!"],
        );
        let line = line
            .strip_suffix("*/")
            .map_or(line, |text| text.trim_end_matches([' ', '*']));
        let rest = marks
            .iter()
            .find_map(|mark| line.strip_prefix(mark))
            .unwrap_or(line);
        // A row of stars or slashes is decoration, and so is the star that starts a block's line.
        let rest = if rest.chars().all(|c| "*/".contains(c)) {
            ""
        } else {
            rest
        };
        let rest = rest
            .strip_prefix("* ")
            .filter(|_| rest == line)
            .or(rest.strip_prefix(' '))
            .unwrap_or(rest);
        printable(rest)
    };
    let mut lines = Vec::from_iter(comment.lines().map(undecorate).skip_while(String::is_empty));
    lines.truncate(
        lines
            .iter()
            .rposition(|line| !line.is_empty())
            .map_or(0, |last| last + 1),
    );
    lines
}
