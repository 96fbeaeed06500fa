//! What a program may declare, as far as its tokens show. An answer errs towards "yes".

use std::collections::HashSet;

use super::lex::{is_word, words};

/// An array of this many elements or fewer is small, if they are numbers or vectors.
const SMALL_ARRAY: usize = 256;

/// Whether `code` may have a variable that outlives a launch: one at program scope, or a `static` one.
pub(crate) fn may_have_variables(code: &str) -> bool {
    let (macros, rest): (Vec<_>, Vec<_>) = code
        .lines()
        .partition(|line| line.trim_start().starts_with('#'));
    let rest = rest.join("\n");
    let defined = HashSet::from_iter(macros.iter().filter_map(|line| words(line).nth(1)));
    // The tokens of the current statement that are in no brackets, and the opening brackets.
    let (mut statement, mut depth) = (Vec::new(), 0usize);
    for token in tokens(&rest) {
        match token {
            "static" if depth > 0 => return true,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            // A function's body ends its statement.
            "{" if depth == 0
                && statement.last() == Some(&"(")
                && !statement.contains(&"typedef") =>
            {
                statement.clear()
            }
            ";" if depth == 0 && declares_variable(&statement, &defined) => return true,
            ";" if depth == 0 => statement.clear(),
            _ if depth == 0 => statement.push(token),
            _ => {}
        }
        depth += usize::from(matches!(token, "(" | "[" | "{"));
    }
    // A macro can hold a whole declaration, and the branches of an `#if` can each open one bracket.
    depth > 0 || macros.iter().any(|line| line.contains(';'))
}

fn declares_variable(statement: &[&str], macros: &HashSet<&str>) -> bool {
    let has = |wanted: &[&str]| statement.iter().any(|token| wanted.contains(token));
    let is_type_or_function = match statement {
        [] | ["struct" | "union" | "enum", _] | [.., "{"] => true,
        [_, .., name, "("] => *name != "__attribute__" && !macros.contains(name),
        _ => false,
    };
    let is_constant = has(&["constant", "__constant", "sampler_t"]) && !has(&["*"]);
    !has(&["typedef"]) && !is_constant && (has(&["="]) || !is_type_or_function)
}

/// Whether `code` may declare a large array in private memory.
pub(crate) fn may_have_large_arrays(code: &str) -> bool {
    code.split([';', '{', '}']).any(|statement| {
        let tokens = tokens(statement);
        let is_shared =
            |token: &&str| matches!(token.trim_start_matches('_'), "local" | "constant");
        // In parentheses, `a, b[i]` are arguments.
        let end = tokens
            .iter()
            .position(|token| *token == "(")
            .unwrap_or(tokens.len());
        let declares_large = |at: usize| match &tokens[at..] {
            ["return" | "else" | "do" | "sizeof", ..] => false,
            [before, name, "[", rest @ ..] if name.starts_with(is_word) => {
                let is_declared = before.starts_with(is_word)
                    || *before == "," && at < end && starts_with_type(&tokens);
                is_declared && !(is_small(rest) && tokens[..=at].iter().any(is_number_type))
            }
            // A macro gives the array's name.
            [before, name, "(", _, ")", "[", ..] => {
                before.starts_with(is_word) && name.starts_with(is_word)
            }
            _ => false,
        };
        (0..tokens.len()).any(declares_large) && !tokens[..end].iter().any(is_shared)
    })
}

/// Whether `code` may have local memory, or call a work-item or work-group function other than
/// `get_global_id`.
pub(crate) fn may_tell_groups(code: &str) -> bool {
    const STARTS: &str = "get_local get_global_size get_global_offset get_global_linear get_group get_num \
                          get_enqueued get_work get_default_queue enqueue amd_ intel_ arm_ qcom_ _cl_ _Z";
    const HARMLESS: &str = "kernel global constant private const restrict read_only write_only read_write \
                            attribute inline typeof";
    let tells = |word: &str| match word.strip_prefix("__") {
        // A compiler's own functions, and assembly, can read any id.
        Some(reserved) => {
            !HARMLESS
                .split(' ')
                .any(|known| known == reserved.trim_end_matches('_'))
                && reserved.contains(char::is_lowercase)
        }
        None => {
            matches!(word, "local" | "asm" | "barrier" | "to_local")
                || ["work_group", "sub_group", "group_events"]
                    .iter()
                    .any(|part| word.contains(part))
                || STARTS.split(' ').any(|start| word.starts_with(start))
        }
    };
    // Pasting can make any name, and has three spellings.
    ["##", "%:%:", "??"]
        .iter()
        .any(|paste| code.contains(paste))
        || words(code).any(tells)
}

/// Whether a statement starts as a declaration does, and not as the values in an initialiser.
fn starts_with_type(tokens: &[&str]) -> bool {
    tokens
        .iter()
        .take(2)
        .all(|token| token.starts_with(is_word))
        || is_number_type(&tokens[0])
}

fn is_number_type(token: &&str) -> bool {
    let scalar = token.trim_end_matches(|c: char| c.is_ascii_digit());
    let signed = scalar.strip_prefix('u').unwrap_or(scalar);
    [
        "char", "short", "int", "long", "half", "float", "double", "size_t", "bool",
    ]
    .contains(&signed)
}

/// `tokens` follow the `[` of an array's declaration.
fn is_small(tokens: &[&str]) -> bool {
    match tokens {
        [_, "]", "[", ..] => false,
        [length, "]", ..] => length
            .parse()
            .is_ok_and(|length: usize| length <= SMALL_ARRAY),
        // The initialiser spells each element out.
        other => other.first() == Some(&"]"),
    }
}

/// Words, and each other character but white space, outside strings and characters.
fn tokens(code: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let mut is_escaped = true;
        let ends_literal = |c: char| {
            let is_end = c == '\n' || c == first && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        };
        let len = match first {
            '"' | '\'' => rest.find(ends_literal).map(|end| end + 1),
            _ if is_word(first) => rest.find(|c| !is_word(c)),
            _ => Some(first.len_utf8()),
        };
        let (token, after) = rest.split_at(len.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

#[cfg(test)]
mod tests;
