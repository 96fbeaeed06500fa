//! Refuses Rust that could overflow the stack of whatever parses, prints or drops it.
//!
//! Syntax nests without brackets too, as in `&&&T`, `A<A<T>>`, `|| || x` and `a + b + c`. Each level
//! takes an operator, a keyword or a bracket, so their number bounds the depth without a parse.

use std::{panic, thread};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::spelling::is_keyword;
use crate::error::{self, Error};
use crate::input::MAX_DEPTH;

/// The most operators, keywords and brackets that may lie around any token.
const MAX_OPERATORS: usize = 128;
const STACK_BYTES: usize = 256 << 20;

pub(super) fn check(tokens: TokenStream) -> Result<(), String> {
    deepest_inside(tokens, 0, 0).map(drop)
}

/// Runs `work` on a stack that holds whatever is within the limits. Without optimisation, as in a build
/// script, syn takes tens of KiB for each level of a type, and the caller's stack may have 1 MiB.
pub(crate) fn on_large_stack<T: Send>(
    work: impl FnOnce() -> error::Result<T> + Send,
) -> error::Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        let worker =
            worker.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        worker
            .join()
            .unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

pub(crate) fn punct(token: &TokenTree) -> Option<char> {
    match token {
        TokenTree::Punct(punct) => Some(punct.as_char()),
        _ => None,
    }
}

/// How deep one statement, or one element of a list, may be so far.
struct Depth {
    /// The depth of the next token.
    here: usize,
    /// The depth of the deepest earlier token. Each later operator can add to it, as in `(..).f()`.
    deepest: usize,
    /// Each `<` or `|` that may have opened generic arguments or a closure's parameters, and its depth.
    lists: Vec<(char, usize)>,
}

impl Depth {
    fn at(start: usize) -> Self {
        Self {
            here: start,
            deepest: start,
            lists: Vec::new(),
        }
    }

    fn add_level(&mut self) {
        self.here += 1;
        self.deepest += 1;
    }
}

/// The depth of the deepest token inside this many `brackets`, which stand at the depth `outer`.
fn deepest_inside(tokens: TokenStream, brackets: usize, outer: usize) -> Result<usize, String> {
    let tokens = Vec::from_iter(tokens);
    let (mut depth, mut deepest) = (Depth::at(outer), outer);
    for (index, token) in tokens.iter().enumerate() {
        let (before, next) = (&tokens[..index], tokens.get(index + 1));
        match token {
            TokenTree::Punct(mark) => match (before.last().and_then(punct), mark.as_char()) {
                (_, ';') | (Some('='), '>') => depth = Depth::at(outer),
                (_, ',') => match depth.lists.last() {
                    Some(&(_, start)) => depth.here = start,
                    None => depth = Depth::at(outer),
                },
                // The path of a `use` nests at each `::`.
                (Some(':'), ':') => depth.add_level(),
                (_, ':' | '#' | '\'') | (Some('#'), '!') | (Some('-'), '>') => {}
                (_, '>') => {
                    depth.lists.pop_if(|list| list.0 == '<');
                    depth.add_level();
                }
                (_, opener @ ('<' | '|')) if may_open_list(before, opener, next) => {
                    depth.add_level();
                    depth.lists.push((opener, depth.here));
                }
                _ => depth.add_level(),
            },
            TokenTree::Ident(word) if is_keyword(&word.to_string()) => depth.add_level(),
            TokenTree::Ident(_) | TokenTree::Literal(_) => {}
            TokenTree::Group(_) if brackets == MAX_DEPTH => {
                return Err(format!("nests deeper than {MAX_DEPTH} brackets"));
            }
            TokenTree::Group(group) => {
                let inside = deepest_inside(group.stream(), brackets + 1, depth.here + 1)?;
                if !starts_attribute(before) {
                    depth.add_level();
                }
                depth.deepest = depth.deepest.max(inside);
            }
        }
        deepest = deepest.max(depth.deepest);
        if deepest > MAX_OPERATORS {
            return Err(format!(
                "a type or an expression passes the limit of {MAX_OPERATORS} operators, keywords and \
                 brackets, on line {} of its Rust",
                token.span().start().line
            ));
        }
        let is_block =
            matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        if is_block && next.is_some_and(starts_statement) {
            depth = Depth::at(outer);
        }
    }
    Ok(deepest)
}

/// False for the operators in `A | B` and `1 << 3`, so that a long table of flags is within the limit.
fn may_open_list(before: &[TokenTree], opener: char, next: Option<&TokenTree>) -> bool {
    let is_literal = |token: &TokenTree| matches!(token, TokenTree::Literal(_));
    match before {
        [.., last] if is_literal(last) => false,
        [.., value, last] if opener == '<' && punct(last) == Some('<') && is_literal(value) => {
            false
        }
        [.., last] if opener == '<' => punct(last) != Some('<') || !next.is_some_and(is_literal),
        [.., TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => false,
        // A closure can follow a keyword, or a label such as `'outer`.
        [.., mark, TokenTree::Ident(_)] if punct(mark) == Some('\'') => true,
        [.., TokenTree::Ident(word)] => is_keyword(&word.to_string()),
        _ => true,
    }
}

/// Whether a token after a `}` starts a new statement or item.
fn starts_statement(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(word) => !["as", "else", "in"].iter().any(|joiner| word == joiner),
        _ => punct(token) == Some('#'),
    }
}

/// Whether tokens end in `#` or `#!`. Each line of a doc comment is an attribute, and nests nothing.
fn starts_attribute(tokens: &[TokenTree]) -> bool {
    let mut marks = tokens.iter().rev().map(punct);
    matches!(
        (marks.next().flatten(), marks.next().flatten()),
        (Some('#'), _) | (Some('!'), Some('#'))
    )
}
