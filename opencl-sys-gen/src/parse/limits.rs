//! Refuses headers that would exhaust the compiler's stack, time or memory.

use std::collections::HashMap;

use super::outline::{Define, Outline, is_comment};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::input::MAX_DEPTH;

/// The most tokens that one macro may expand to.
const MAX_EXPANSION: usize = 4096;

pub(super) fn check(tree: &Tree, outlines: &[Outline]) -> Result<()> {
    let mut macros = Macros::default();
    for define in outlines.iter().flat_map(|outline| outline.defines.values()) {
        macros.defines.entry(&define.name).or_default().push(define);
    }

    for (index, (header, outline)) in tree.headers.iter().zip(outlines).enumerate() {
        let refuse = |offset, cause: String| tree.error_at(index, offset, cause);
        if let Some(offset) = too_deep(outline) {
            return Err(refuse(
                offset,
                format!("nesting is deeper than the limit of {MAX_DEPTH}"),
            ));
        }
        for (offset, define) in &outline.defines {
            if macros.of_name(&define.name, 0).is_none() {
                let name = &define.name;
                let cause = format!(
                    "`{name}` passes the limit of {MAX_DEPTH} nested macros or {MAX_EXPANSION} tokens"
                );
                return Err(refuse(*offset, cause));
            }
        }
        let tokens = outline.tokens.iter().map(|token| token.text.as_str());
        if macros.of_tokens(tokens, &[], 0).is_none() {
            let cause = format!("nested macro calls pass the limit of {MAX_EXPANSION} tokens");
            return Err(Error::at(tree.folder.join(&header.name), cause));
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

/// An upper bound on what a macro, or a run of tokens, expands to.
#[derive(Clone, Copy)]
struct Extent {
    height: usize,
    tokens: usize,
    /// How often the arguments are repeated, which multiplies when calls nest.
    copies: usize,
}

impl Extent {
    const TOKEN: Self = Self {
        height: 0,
        tokens: 1,
        copies: 1,
    };
}

/// Its methods give `None` beyond the limits.
#[derive(Default)]
struct Macros<'a> {
    defines: HashMap<&'a str, Vec<&'a Define>>,
    known: HashMap<&'a str, Extent>,
}

impl<'a> Macros<'a> {
    fn of_name(&mut self, name: &'a str, depth: usize) -> Option<Extent> {
        if let Some(extent) = self.known.get(name) {
            return Some(*extent);
        }
        let Some(defines) = self.defines.get(name).cloned() else {
            return Some(Extent::TOKEN);
        };
        if depth > MAX_DEPTH {
            return None;
        }
        // A macro does not expand inside itself.
        self.known.insert(name, Extent::TOKEN);
        let mut all = Extent::TOKEN;
        for define in defines {
            let params = define.params.as_deref().unwrap_or_default();
            let one = self.of_tokens(define.body.iter().map(String::as_str), params, depth + 1)?;
            all.height = all.height.max(one.height + 1);
            all.tokens = all.tokens.max(one.tokens);
            all.copies = all.copies.max(one.copies);
        }
        self.known.insert(name, all);
        (all.height <= MAX_DEPTH && all.tokens <= MAX_EXPANSION).then_some(all)
    }

    fn of_tokens(
        &mut self,
        tokens: impl Iterator<Item = &'a str>,
        params: &[String],
        depth: usize,
    ) -> Option<Extent> {
        let mut all = Extent {
            height: 0,
            tokens: 0,
            copies: 0,
        };
        // How often the text inside each open bracket is repeated.
        let (mut open, mut previous) = (Vec::new(), Extent::TOKEN);
        for token in tokens {
            let times: usize = open.last().copied().unwrap_or(1);
            match token {
                "(" => open.push(Some(times * previous.copies).filter(|n| *n <= MAX_EXPANSION)?),
                ")" => open.truncate(open.len().saturating_sub(1)),
                _ if token == "__VA_ARGS__" || params.iter().any(|param| param == token) => {
                    all.copies = all.copies.saturating_add(times);
                }
                _ => {}
            }
            previous = self.of_name(token, depth)?;
            all.height = all.height.max(previous.height);
            all.tokens = all.tokens.saturating_add(times * previous.tokens);
        }
        Some(all)
    }
}
