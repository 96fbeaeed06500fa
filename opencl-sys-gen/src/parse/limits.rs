//! Refuses headers that would exhaust the compiler's stack, time or memory.

use std::collections::HashMap;

use super::outline::{Define, Outline, is_comment};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::input::MAX_DEPTH;

/// The most tokens that one macro may expand to.
const MAX_EXPANSION: usize = 4096;

type Macros<'a> = HashMap<&'a str, Vec<&'a Define>>;

pub(super) fn check(tree: &Tree, outlines: &[Outline]) -> Result<()> {
    let mut macros = Macros::new();
    for define in outlines.iter().flat_map(|outline| outline.defines.values()) {
        macros.entry(&define.name).or_default().push(define);
    }
    let mut known = HashMap::new();
    for (header, outline) in tree.headers.iter().zip(outlines) {
        let refuse = |offset: usize, cause: String| {
            let line = header
                .text
                .bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count()
                + 1;
            Error::new(format!(
                "{}:{line}: {cause}",
                tree.folder.join(&header.name).display()
            ))
        };
        if let Some(offset) = too_deep(outline) {
            return Err(refuse(
                offset,
                format!("nesting is deeper than the limit of {MAX_DEPTH}"),
            ));
        }
        for (offset, define) in &outline.defines {
            if expansion(&define.name, &macros, 0, &mut known).is_none() {
                let name = &define.name;
                let cause = format!(
                    "`{name}` passes the limit of {MAX_DEPTH} nested macros or {MAX_EXPANSION} tokens"
                );
                return Err(refuse(*offset, cause));
            }
        }
    }
    Ok(())
}

/// The offset of the first token that is nested too deeply.
fn too_deep(outline: &Outline) -> Option<usize> {
    let (mut brackets, mut conditions, mut run) = (0_usize, 0_usize, 0);
    let mut previous = "";
    for token in outline.tokens.iter().filter(|token| !is_comment(token)) {
        match (previous, token.text.as_str()) {
            (_, "(" | "[" | "{") => brackets += 1,
            (_, ")" | "]" | "}") => brackets = brackets.saturating_sub(1),
            ("#", "if" | "ifdef" | "ifndef") => conditions += 1,
            ("#", "endif") => conditions = conditions.saturating_sub(1),
            _ => {}
        }
        // Pointers, array bounds and unary operators nest without brackets around each other.
        match token.text.as_str() {
            "*" | "[" | "-" | "+" | "~" | "!" | "?" => run += 1,
            ";" | "," | "#" => run = 0,
            _ => {}
        }
        if brackets.max(conditions).max(run) > MAX_DEPTH {
            return Some(token.offset);
        }
        previous = &token.text;
    }
    None
}

/// The height of a macro's expansion and its number of tokens, or `None` beyond the limits.
fn expansion<'a>(
    name: &'a str,
    macros: &Macros<'a>,
    depth: usize,
    known: &mut HashMap<&'a str, (usize, usize)>,
) -> Option<(usize, usize)> {
    let Some(defines) = macros.get(name) else {
        return Some((0, 1));
    };
    if let Some(extent) = known.get(name) {
        return Some(*extent);
    }
    if depth > MAX_DEPTH {
        return None;
    }
    // A macro does not expand inside itself.
    known.insert(name, (0, 1));
    let (mut height, mut size) = (1, 1);
    for define in defines {
        let mut tokens = 0;
        for token in &define.body {
            let inner = expansion(token, macros, depth + 1, known)?;
            height = height.max(inner.0 + 1);
            tokens += inner.1;
        }
        size = size.max(tokens);
    }
    known.insert(name, (height, size));
    (height <= MAX_DEPTH && size <= MAX_EXPANSION).then_some((height, size))
}
