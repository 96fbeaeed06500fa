//! Splits the text into its declarations, and finds those that checked code cannot use.

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use super::flags::Flags;
use super::hiding;
use crate::ir::code::{Code, Item, Obstacle, containing};
use crate::parse::cursor::{Cursor, Kind};
use crate::parse::kernels::device_macros::Dependence;
use crate::parse::kernels::params::is_kernel;
use crate::parse::kernels::preprocess::is_in_text;
use crate::parse::kernels::words::words_of;

/// The attributes that neither run code nor let the compiler assume something.
const HARMLESS_ATTRIBUTES: &str = "aligned packed unused maybe_unused used fallthrough overloadable \
    always_inline noinline const pure opencl_unroll_hint reqd_work_group_size work_group_size_hint \
    vec_type_hint intel_reqd_sub_group_size nosvm";
const PROMISES: &str = "_Noreturn _Nonnull __asm __asm__";
/// These can shape a type or a constant, and their meaning may change when the text is rewritten.
const UNSTEADY_WORDS: &str =
    "_Generic _Alignof __alignof __alignof__ __func__ __FUNCTION__ __PRETTY_FUNCTION__";
/// Of clang's own functions, these two have the same meaning everywhere.
const KNOWN_BUILT_INS: [&str; 2] = ["__builtin_offsetof", "__builtin_expect"];
/// A compiler calls these to fill and copy memory, and may take what the source calls so for them.
const COMPILERS_CALLS: [&str; 3] = ["memset", "memcpy", "memmove"];
/// The digraphs, and the start of an attribute as C23 writes it.
const UNKNOWN_SIGNS: [&str; 5] = ["<:", ":>", "<%", "%>", "[["];

/// The checks give a type's alignment to their temporaries, and to the variables that are cast to it. Each
/// may then take that much more of the stack.
const MAX_ALIGN: u64 = 4096;

/// An error says why no kernel of the program can be checked.
pub(super) fn read(
    code: &Code,
    outline: &str,
    top: &[Cursor<'_>],
    functions: &HashSet<String>,
    flags: &Flags,
    dependence: &Dependence,
) -> Result<Vec<Item>, String> {
    let mut items: Vec<Item> = Vec::new();
    for cursor in top {
        let (span, is_function) = (cursor.offsets(), cursor.kind() == CXCursor_FunctionDecl);
        let is_lone_semicolon = code.text[span.clone()].ends_with(';');
        let end = match is_function && cursor.is_definition() || is_lone_semicolon {
            true => span.end,
            false => (outline[span.end..].find(';')).map_or(span.end, |at| span.end + at + 1),
        };
        match items.last_mut() {
            // `typedef struct { .. } A, *B;` is three cursors.
            Some(last) if span.start < last.span.end => {
                last.span.end = last.span.end.max(end);
                last.is_function &= is_function;
            }
            last => {
                let start = after_pragmas(&code.text, last.map_or(0, |last| last.span.end));
                items.push(Item {
                    span: start.min(span.start)..end,
                    is_function,
                    obstacle: None,
                    is_chosen: false,
                });
            }
        }
    }
    for item in &mut items {
        let line = |offset: usize| code.lines.partition_point(|(start, _)| *start <= offset);
        let lines = &code.lines[line(item.span.start) - 1..line(item.span.end - 1)];
        // The checked source may have no copy of the item, or several.
        if let Some(at) = code.text[item.span.clone()].find("#pragma pack") {
            let place = code.place(item.span.start + at);
            return Err(format!(
                "`#pragma pack` stands inside a function or a declaration ({place})"
            ));
        }
        item.obstacle = dependence
            .among(lines.iter().map(|(_, place)| place))
            .or_else(|| unknown_word(code, outline, item));
        if item.obstacle.is_none() && !item.is_function {
            item.obstacle = hiding::kept_call(code, outline, item.span.clone(), functions, &[]);
        }
        item.is_chosen = words_of(&outline[item.span.clone()]).any(|word| {
            code.constants.iter().any(|(name, _)| name == word) || word.starts_with("FP_ILOGB")
        });
    }
    // A device chooses its flags too. A sampler only passes them on, and so must a function.
    let computing = top.iter().filter(|cursor| {
        cursor.kind() != CXCursor_FunctionDecl
            && cursor.ty().canonical().kind() != CXType_OCLSampler
    });
    let computing = computing.map(|cursor| containing(&items, cursor.offsets().start));
    for index in HashSet::<usize>::from_iter(computing) {
        items[index].is_chosen |= !flags.uses(outline, items[index].span.clone()).is_empty();
    }
    // A helper's copy has another name.
    let keeps_name = |cursor: &&Cursor<'_>| cursor.kind() == CXCursor_VarDecl || is_kernel(cursor);
    for cursor in top.iter().filter(keeps_name) {
        let (name, at) = (cursor.name(), cursor.location().offset);
        if COMPILERS_CALLS.contains(&name.as_str()) {
            let (index, reason) = (
                containing(&items, at),
                format!("a compiler may call `{name}` by itself"),
            );
            items[index].obstacle = Some(code.obstacle(at, reason));
        }
    }
    for cursor in top {
        let (start, is_function) = (
            cursor.offsets().start,
            cursor.kind() == CXCursor_FunctionDecl,
        );
        let index = containing(&items, start);
        // Only an item that is nothing but a function gets checks.
        if is_function && cursor.is_definition() && !items[index].is_function {
            items[index].obstacle =
                Some(code.obstacle(start, "a type is declared in a function's result"));
        }
        let mut parts = cursor.descendants().into_iter().chain([*cursor]);
        if let Some(part) = parts.find(|part| is_overaligned(*part)) {
            let reason =
                format!("a parameter has an alignment, or a type one of over {MAX_ALIGN} bytes");
            items[index].obstacle = Some(code.obstacle(part.location().offset, reason));
        }
    }
    // An item passes both on to its users. The analysis follows the calls.
    let mut users = vec![Vec::new(); items.len()];
    for cursor in top {
        let user = containing(&items, cursor.offsets().start);
        let used = cursor.descendants().into_iter().map(Cursor::referenced);
        for used in used.filter(|used| is_in_text(*used) && used.kind() != CXCursor_FunctionDecl) {
            users[containing(&items, used.location().offset)].push(user);
        }
    }
    // A declaration inherits attributes and lengths, so the checked source has all of a name's or none.
    for cursor in hiding::outer_declarations(top).filter(|cursor| is_in_text(cursor.first())) {
        let [first, this] =
            [cursor.first(), cursor].map(|each| containing(&items, each.location().offset));
        users[first].push(this);
        users[this].push(first);
    }
    // libclang does not show what an attribute names, so for constants each word counts as a use.
    let mut namers = vec![Vec::new(); items.len()];
    let declared =
        hiding::outer_declarations(top).filter(|cursor| cursor.kind() != CXCursor_FieldDecl);
    let mut declarers = HashMap::<String, Vec<usize>>::new();
    for cursor in declared {
        let item = containing(&items, cursor.location().offset);
        declarers.entry(cursor.name()).or_default().push(item);
    }
    for (namer, item) in items.iter().enumerate() {
        let words = HashSet::<&str>::from_iter(words_of(&outline[item.span.clone()]));
        for named in words
            .into_iter()
            .filter_map(|word| declarers.get(word))
            .flatten()
        {
            namers[*named].push(namer);
        }
    }
    // A typedef may come before its struct, so one pass in the text's order is not enough.
    let mut pending = Vec::from_iter((0..items.len()).rev());
    while let Some(used) = pending.pop() {
        if items[used].is_chosen && items[used].obstacle.is_none() {
            items[used].obstacle = changing_type(code, outline, &items[used]);
        }
        let (obstacle, is_chosen) = (items[used].obstacle.clone(), items[used].is_chosen);
        let uses = users[used].iter().map(|user| (user, &obstacle));
        for (index, obstacle) in uses.chain(namers[used].iter().map(|namer| (namer, &None))) {
            let user = &mut items[*index];
            if user.obstacle.is_none() && obstacle.is_some() || is_chosen && !user.is_chosen {
                user.obstacle = user.obstacle.take().or(obstacle.clone());
                user.is_chosen |= is_chosen;
                pending.push(*index);
            }
        }
    }
    Ok(items)
}

/// libclang does not tell the alignment of a parameter. That of a variable is tested with its size.
fn is_overaligned(declaration: Cursor<'_>) -> bool {
    match declaration.kind() {
        CXCursor_ParmDecl => declaration.has_alignment(),
        _ => declaration.declares() == Some(Kind::Type) && declaration.ty().align() > MAX_ALIGN,
    }
}

/// What lets a constant in `item` change a number's type or an alignment, which the analysis takes as fixed.
fn changing_type(code: &Code, outline: &str, item: &Item) -> Option<Obstacle> {
    let has = |wanted: &[&str]| {
        words_of(&outline[item.span.clone()]).any(|word| wanted.contains(&word.trim_matches('_')))
    };
    let reason = "a `--const` may change a type here, through `typeof`, packing or an alignment";
    let aligns_type =
        has(&["typedef", "struct", "union"]) && has(&["aligned", "packed", "Alignas"]);
    (has(&["typeof"]) || aligns_type).then(|| code.obstacle(item.span.start, reason))
}

/// The first attribute, word or sign in an item that could run code, undo a check or be misread.
fn unknown_word(code: &Code, outline: &str, item: &Item) -> Option<Obstacle> {
    let text = &outline[item.span.clone()];
    let refuse = |at: usize, name: &str| {
        code.obstacle(
            item.span.start + at,
            format!("the checks do not know `{name}`"),
        )
    };
    for (at, _) in text.match_indices("__attribute") {
        let (mut depth, mut names) = (0, String::new());
        for letter in text[at..].chars().skip_while(|letter| *letter != '(') {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            match depth {
                0 => break,
                2 => names.push(letter),
                _ => {}
            }
        }
        let is_harmless = |name: &&str| {
            HARMLESS_ATTRIBUTES
                .split(' ')
                .any(|known| known == name.trim_matches('_'))
        };
        if let Some(name) = words_of(&names).find(|name| !is_harmless(name)) {
            return Some(refuse(at, name));
        }
    }
    let is_unknown = |word: &&str| {
        word.starts_with("__builtin_") && !KNOWN_BUILT_INS.contains(word)
            || word.starts_with('_')
                && words_of(PROMISES)
                    .chain(words_of(UNSTEADY_WORDS))
                    .any(|known| known == *word)
    };
    let signs = String::from_iter(text.split_whitespace());
    let sign = UNKNOWN_SIGNS.into_iter().find(|sign| signs.contains(sign));
    let unknown = words_of(text).find(is_unknown).or(sign)?;
    Some(refuse(text.find(unknown).unwrap_or(0), unknown))
}

/// Where the next declaration starts. What clang calls its start may come after its attributes.
fn after_pragmas(text: &str, offset: usize) -> usize {
    let mut rest = &text[offset..];
    loop {
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == ';');
        match rest.split_once('\n').filter(|_| rest.starts_with('#')) {
            Some((_, after)) => rest = after,
            None => return text.len() - rest.len(),
        }
    }
}
