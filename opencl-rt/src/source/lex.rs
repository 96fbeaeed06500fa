//! Splits OpenCL C into the lines that a preprocessor sees.

/// One such line. Backslashes and comments can make it of several written ones.
pub(crate) struct Line<'a> {
    /// With its line break.
    pub(crate) written: &'a str,
    /// Joined, and with a space for each comment.
    pub(crate) code: String,
    /// Whether the text ends in a comment that is still open.
    pub(super) is_cut_off: bool,
}

/// What an include names.
#[derive(Clone, Copy)]
pub(super) struct FileName<'a> {
    pub(super) name: &'a str,
    /// If not, it stands in angle brackets.
    pub(super) is_quoted: bool,
}

impl Line<'_> {
    /// The name of the line's directive and what follows it, or two empty texts.
    pub(super) fn directive(&self) -> (&str, &str) {
        let code = self.code.trim_start();
        let rest = code.strip_prefix('#').or(code.strip_prefix("%:"));
        let rest = rest.unwrap_or_default().trim_start();
        let end = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        (&rest[..end], rest[end..].trim())
    }

    /// The number, and perhaps the file name, that a `#line` gives to the next line.
    pub(super) fn renumbering(&self) -> Option<(usize, Option<&str>)> {
        let (number, rest) = match self.directive() {
            ("line", operands) => operands.split_once(' ').unwrap_or((operands, "")),
            // A preprocessor's output leaves the word out.
            number_and_rest => number_and_rest,
        };
        let name = file_name(rest).map(|(file, _)| file.name);
        Some((number.parse::<u32>().ok()? as usize, name))
    }

    pub(super) fn line_breaks(&self) -> usize {
        self.written.matches('\n').count()
    }

    /// One line of `code` that can take this line's place without moving the lines after it.
    pub(crate) fn replaced_by(&self, code: &str) -> String {
        format!("{code}{}", "\n".repeat(self.line_breaks()))
    }
}

/// Where in a line the next character is.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Code,
    /// In a string or a character that this quote ends.
    Literal(char),
    LineComment,
    BlockComment,
}

/// `text` has only `\n` as its line break.
pub(crate) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut letters = spliced(text).peekable();
    let (mut lines, mut start, mut code) = (Vec::new(), 0, String::new());
    let mut state = State::Code;
    while let Some((at, letter)) = letters.next() {
        let mut next_is = |wanted: char| letters.next_if(|next| next.1 == wanted).is_some();
        match (state, letter) {
            (State::BlockComment, '*') if next_is('/') => state = State::Code,
            (State::BlockComment, _) => {}
            (_, '\n') => {
                lines.push(Line {
                    written: &text[start..=at],
                    code: std::mem::take(&mut code),
                    is_cut_off: false,
                });
                (start, state) = (at + 1, State::Code);
            }
            (State::LineComment, _) => {}
            (State::Code, '/') if next_is('/') => state = State::LineComment,
            (State::Code, '/') if next_is('*') => {
                code.push(' ');
                state = State::BlockComment;
            }
            (State::Literal(_), '\\') => {
                code.push(letter);
                code.extend(letters.next_if(|next| next.1 != '\n').map(|next| next.1));
            }
            _ => {
                code.push(letter);
                state = match (state, letter) {
                    (State::Code, '"' | '\'') => State::Literal(letter),
                    (State::Literal(quote), _) if quote == letter => State::Code,
                    _ => state,
                };
            }
        }
    }
    lines.push(Line {
        written: &text[start..],
        code,
        is_cut_off: state == State::BlockComment,
    });
    lines
}

/// The characters and their offsets, without each backslash that ends a line, or that line break.
fn spliced(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut skip_to = 0;
    text.char_indices().filter(move |&(at, letter)| {
        let after = (letter == '\\').then(|| text[at + 1..].trim_start_matches([' ', '\t']));
        if let Some(rest) = after.and_then(|after| after.strip_prefix('\n')) {
            skip_to = text.len() - rest.len();
        }
        at >= skip_to
    })
}

/// The `"name"` or `<name>` that `code` starts with, and the code after it.
pub(super) fn file_name(code: &str) -> Option<(FileName<'_>, &str)> {
    let (open, rest) = code.trim_start().split_at_checked(1)?;
    let (name, rest) = match open {
        "\"" => rest.split_once('"')?,
        "<" => rest.split_once('>')?,
        _ => return None,
    };
    let is_quoted = open == "\"";
    Some((FileName { name, is_quoted }, rest))
}

/// Whether the character can be part of an identifier or a number.
pub(crate) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The identifiers and numbers of `code`.
pub(crate) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

pub(crate) fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    words(code).filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_and_lose_their_comments() {
        let text = "// C:\\\n#a\n# inc\\ \nlude \"x//y\" /* b\n#c */ d\n'\"' \"\\\"/*\" // e\n\
                    %:error it's\n/\\\n* f *\\\n/#g /*";
        let lines = lines(text);
        assert_eq!(
            String::from_iter(lines.iter().map(|line| line.written)),
            text
        );
        let expected = [
            ("", ""),
            ("include", "\"x//y\"   d"),
            ("", ""),
            ("error", "it's"),
            ("g", ""),
        ];
        assert_eq!(Vec::from_iter(lines.iter().map(Line::directive)), expected);
        assert_eq!(lines[2].code, "'\"' \"\\\"/*\" ");
        assert_eq!(lines.iter().position(|line| line.is_cut_off), Some(4));
    }
}
