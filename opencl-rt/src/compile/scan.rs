//! Finding comments and includes in OpenCL C, without preprocessing it.

use std::ops::Range;

/// Something that looks like an `#include`, wherever it stands.
pub(super) struct Include<'a> {
    /// Where the word `include` is.
    pub(super) at: usize,
    /// `None` if a macro gives the name.
    pub(super) file: Option<FileName<'a>>,
}

pub(super) struct FileName<'a> {
    pub(super) name: &'a str,
    pub(super) is_quoted: bool,
    /// The name with its quotes or angle brackets.
    pub(super) range: Range<usize>,
}

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Joins continued lines. `None` for the trigraphs that can spell a directive or a continuation.
pub(super) fn join_lines(text: &str) -> Option<String> {
    if text.contains("??=") || text.contains("??/") {
        return None;
    }
    let mut parts = text.split('\\');
    let mut joined = String::from(parts.next()?);
    for part in parts {
        let rest = part.trim_start_matches([' ', '\t', '\x0B', '\x0C']);
        let mut line_ends = ["\r\n", "\n\r", "\n", "\r"].into_iter();
        match line_ends.find_map(|end| rest.strip_prefix(end)) {
            Some(rest) => joined.push_str(rest),
            None => joined.extend(["\\", part]),
        }
    }
    Some(joined)
}

/// Every include of `text`, and perhaps more. Their order is part of the cache's key.
pub(super) fn includes(text: &str) -> Vec<Include<'_>> {
    let mut found = Vec::new();
    for directive in ["include", "import", "embed"] {
        for (at, _) in text.match_indices(directive) {
            let is_blank = |c: char| c != '\n' && c.is_whitespace() || c == '\0';
            let before = text[..at].trim_end_matches(is_blank);
            let rest = &text[at + directive.len()..];
            let rest = rest.strip_prefix("_next").unwrap_or(rest);
            let follows_hash = ["#", "%:", "*/"].iter().any(|own| before.ends_with(own));
            if follows_hash && !rest.starts_with(is_word) {
                let start = text.len() - rest.trim_start_matches([' ', '\t']).len();
                let file = file_name(text, start);
                found.push(Include { at, file });
            }
        }
    }
    found
}

/// Each `__has_include(..)` that writes its name out, with all its bytes.
pub(super) fn include_tests(text: &str) -> Vec<(Range<usize>, FileName<'_>)> {
    let after = |at: usize, mark: char| {
        let rest = text[at..]
            .trim_start_matches([' ', '\t'])
            .strip_prefix(mark)?;
        Some(text.len() - rest.trim_start_matches([' ', '\t']).len())
    };
    let test = |(at, word): (usize, &str)| {
        let file = file_name(text, after(at + word.len(), '(')?)?;
        Some((at..after(file.range.end, ')')?, file))
    };
    text.match_indices("__has_include")
        .filter_map(test)
        .collect()
}

pub(super) fn file_name(text: &str, start: usize) -> Option<FileName<'_>> {
    let (open, rest) = text[start..].split_at_checked(1)?;
    let close = match open {
        "\"" => '"',
        "<" => '>',
        _ => return None,
    };
    let name = &rest[..rest.find([close, '\n'])?];
    rest[name.len()..].starts_with(close).then(|| FileName {
        name,
        is_quoted: close == '"',
        range: start..start + name.len() + 2,
    })
}

/// `text`, whose lines are joined, with a space for each byte of a comment. If compilers could
/// disagree on where a comment is, it comes back unchanged.
pub(super) fn blank_comments(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let (mut rest, mut line_start) = (text, 0);
    while let Some(at) = rest.find(['/', '"', '\'', '\n', '\r']) {
        code.push_str(&rest[..at]);
        rest = &rest[at..];
        let end_of_line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let (len, is_comment) = match rest.as_bytes() {
            [b'/', b'/', ..] => (end_of_line(), true),
            [b'/', b'*', ..] => {
                // Some directives, such as `#warning`, read their line as plain text.
                let in_directive = code[line_start..].trim_start().starts_with(['#', '%']);
                let len = match rest[2..].find("*/").map(|end| end + 4) {
                    Some(len) if !in_directive || !rest[..len].contains(['\n', '\r']) => len,
                    _ => return text.into(),
                };
                (len, true)
            }
            // A raw string, or a separator of digits.
            [b'"', ..] if code.ends_with('R') => return text.into(),
            [b'\'', ..] if code.ends_with(|c: char| c.is_ascii_digit()) => return text.into(),
            [b'"' | b'\'', ..] => (literal_len(rest), false),
            [b'/', ..] => (1, false),
            _ => {
                line_start = code.len() + 1;
                (1, false)
            }
        };
        match is_comment {
            true => code.extend(std::iter::repeat_n(' ', len)),
            false => code.push_str(&rest[..len]),
        }
        rest = &rest[len..];
    }
    code + rest
}

/// The length of the string or character at the start of `text`. An open one ends with its line.
fn literal_len(text: &str) -> usize {
    let (bytes, mut is_escaped) = (text.as_bytes(), false);
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        match byte {
            b'\n' | b'\r' => return at,
            _ if byte == bytes[0] && !is_escaped => return at + 1,
            _ => is_escaped = byte == b'\\' && !is_escaped,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_are_blanked() {
        let cases = [
            ("a // é\rb /* c\n*/ d / e", "a      \rb         d / e"),
            (r#""//" '"' /**/ "\"/*" x"#, r#""//" '"'      "\"/*" x"#),
            ("don't /*\nx /*/*/", "don't /*\nx      "),
        ];
        for (text, code) in cases {
            assert_eq!(blank_comments(text), code);
        }
        for unclear in [
            "#pragma mark src/*.cl\nx\n/* */",
            "x /* y",
            "#include <a/*b>\nx */",
            "R\"(\")\" /* */",
            "1'0 // x",
        ] {
            assert_eq!(blank_comments(unclear), unclear);
        }
    }
}
