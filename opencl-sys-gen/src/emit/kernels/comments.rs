//! A C doc comment as Rust's, in which nothing runs as a doctest or counts as HTML.

const FENCE: &str = "```";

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
            .map_or(line, |own| own.trim_end_matches([' ', '*']));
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
        // rustc refuses the marks that change the direction of text.
        let is_unprintable = |c: char| {
            c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        };
        rest.replace(is_unprintable, " ")
    };
    let mut lines = Vec::from_iter(comment.lines().map(undecorate).skip_while(String::is_empty));
    lines.truncate(
        lines
            .iter()
            .rposition(|own| !own.is_empty())
            .map_or(0, |last| last + 1),
    );
    lines
}

/// Indentation or a fence would start a block of code, even inside a list or a quote.
fn prose(line: &str) -> String {
    let line = Vec::from_iter(line.split_whitespace()).join(" ");
    let line = line.replace(FENCE, r"\`\`\`").replace("~~~", r"\~\~\~");
    let mut text = String::new();
    for (index, part) in line.split_inclusive('`').enumerate() {
        let is_code = index % 2 == 1 && part.ends_with('`');
        let mut letters = part.chars().peekable();
        while let Some(letter) = letters.next() {
            let starts_tag = letter == '<'
                && letters
                    .peek()
                    .is_some_and(|c| c.is_ascii_alphabetic() || "/!?".contains(*c));
            text.extend((starts_tag && !is_code).then_some('\\'));
            text.push(letter);
        }
    }
    text
}
