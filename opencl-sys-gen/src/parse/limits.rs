//! Refuses C that would exhaust the compiler's stack, time or memory.

use std::collections::HashMap;

use super::outline::{Define, Outline, is_comment};
use crate::error::{Error, Result};
use crate::input::MAX_DEPTH;

pub(super) struct Limits {
    /// The deepest nesting of brackets, casts, conditionals and macros.
    pub depth: usize,
    /// The most tokens in a row without a comma or a semicolon.
    pub row: usize,
    /// The most operators in such a row, branches of one `if`, and statements nested without braces.
    pub operators: usize,
    /// The most tokens that one macro may expand to.
    pub expansion: usize,
    /// The most tokens that one file may expand to.
    pub file: usize,
}

pub(super) const HEADERS: Limits = Limits {
    depth: MAX_DEPTH,
    row: usize::MAX,
    operators: MAX_DEPTH,
    expansion: 4096,
    file: usize::MAX,
};

/// `refuse` makes the error, from the outline's index and perhaps an offset in its text.
pub(super) fn check(
    limits: &Limits,
    outlines: &[Outline],
    refuse: &dyn Fn(usize, Option<usize>, String) -> Error,
) -> Result<()> {
    let Limits {
        depth,
        expansion,
        file,
        ..
    } = *limits;
    let mut macros = Macros {
        limits,
        defines: HashMap::new(),
        known: HashMap::new(),
    };
    for define in outlines.iter().flat_map(|outline| outline.defines.values()) {
        macros.defines.entry(&define.name).or_default().push(define);
    }

    for (index, outline) in outlines.iter().enumerate() {
        if let Some((offset, limit)) = too_deep(limits, outline) {
            return Err(refuse(
                index,
                Some(offset),
                format!("nesting is deeper than the limit of {limit}"),
            ));
        }
        for (offset, define) in &outline.defines {
            if macros.of_name(&define.name, 0).is_none() {
                let name = &define.name;
                let cause = format!(
                    "`{name}` passes the limit of {depth} nested macros or {expansion} tokens"
                );
                return Err(refuse(index, Some(*offset), cause));
            }
        }
        let tokens = outline.tokens.iter().map(|token| token.text.as_str());
        let cause = match macros.of_tokens(tokens, &[], 0) {
            None => format!("nested macro calls pass the limit of {expansion} tokens"),
            Some(all) if all.tokens > file => {
                format!("its macros expand beyond the limit of {file} tokens")
            }
            Some(_) => continue,
        };
        return Err(refuse(index, None, cause));
    }
    Ok(())
}

/// The offset of the first token that is nested too deeply, and the limit that it passes.
fn too_deep(limits: &Limits, outline: &Outline) -> Option<(usize, usize)> {
    let (mut brackets, mut conditions, mut run) = (0_usize, 0_usize, 0);
    let (mut previous, mut row, mut casts, mut branches) = ("", 0, 0, HashMap::new());
    let (mut heads, mut head_at) = (0, 0);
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
        row = if [";", ",", "#"].contains(&&*token.text) {
            0
        } else {
            row + 1
        };
        // So do casts, and the branches of an `if`.
        match (previous, token.text.as_str()) {
            (")", "(") => casts += 1,
            ("else", "if") => *branches.entry(brackets).or_default() += 1,
            (_, "if") if previous != "#" => _ = branches.remove(&brackets),
            _ if row == 0 => casts = 0,
            _ => {}
        }
        // And statements that are each other's bodies.
        match token.text.as_str() {
            "do" | "for" | "while" | "switch" | "if" if previous != "#" => {
                (heads, head_at) = (heads + 1, brackets)
            }
            ";" if brackets <= head_at => heads = 0,
            "}" => heads = 0,
            _ => {}
        }
        let chain = branches.get(&brackets).copied().unwrap_or(0);
        let counts = [
            (brackets.max(conditions).max(casts), limits.depth),
            (run.max(chain).max(heads), limits.operators),
            (row, limits.row),
        ];
        if let Some((_, limit)) = counts.into_iter().find(|(count, limit)| count > limit) {
            return Some((token.offset, limit));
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

/// The methods give `None` beyond the limits.
struct Macros<'a> {
    limits: &'a Limits,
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
        if depth > self.limits.depth {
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
        (all.height <= self.limits.depth && all.tokens <= self.limits.expansion).then_some(all)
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
                "(" => open.push(
                    Some(times.saturating_mul(previous.copies))
                        .filter(|n| *n <= self.limits.expansion)?,
                ),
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
