//! Splits OpenCL C into the lines that a preprocessor sees.

/// One such line. Backslashes and comments can make it of several written ones.
pub(super) struct Line<'a> {
    /// With its line break.
    pub(super) written: &'a str,
    /// Joined, and with a space for each comment.
    pub(super) code: String,
}

impl Line<'_> {
    /// The name of the line's directive and what follows it, or two empty texts.
    pub(super) fn directive(&self) -> (&str, &str) {
        let rest = self.code.trim_start().strip_prefix('#').unwrap_or_default();
        let rest = rest.trim_start();
        let end = rest
            .find(|c| !super::scan::is_word(c))
            .unwrap_or(rest.len());
        (&rest[..end], rest[end..].trim())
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
pub(super) fn split(text: &str) -> Vec<Line<'_>> {
    let mut letters = spliced(text).peekable();
    let (mut lines, mut start, mut code) = (Vec::new(), 0, String::new());
    let mut state = State::Code;
    while let Some((at, letter)) = letters.next() {
        let mut next_is = |wanted: char| letters.next_if(|next| next.1 == wanted).is_some();
        match (state, letter) {
            (State::BlockComment, '*') if next_is('/') => state = State::Code,
            (State::BlockComment, _) => {}
            (_, '\n') => {
                let (written, code) = (&text[start..=at], std::mem::take(&mut code));
                lines.push(Line { written, code });
                (start, state) = (at + 1, State::Code);
            }
            (State::LineComment, _) => {}
            (State::Code, '/') if next_is('/') => state = State::LineComment,
            (State::Code, '/') if next_is('*') => {
                code.push(' ');
                state = State::BlockComment;
            }
            (State::Literal(quote), '\\') if next_is(quote) || next_is('\\') => {
                code.push_str("\\_")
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
    let written = &text[start..];
    lines.push(Line { written, code });
    lines
}

/// The characters and their offsets, without each backslash that ends a line, or that line break.
fn spliced(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut skip_to = 0;
    text.char_indices().filter(move |&(at, letter)| {
        let after = (letter == '\\').then(|| text[at + 1..].trim_start_matches([' ', '\t']));
        if let Some(rest) = after.and_then(|own| own.strip_prefix('\n')) {
            skip_to = text.len() - rest.len();
        }
        at >= skip_to
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_are_joined_and_lose_their_comments() {
        let text = "// C:\\\n#a\n# inc\\ \nlude \"x//y\" /* b\n#c */ d\n'\"' \"\\\"/*\" // e\n#error it's\n/\\\n* f *\\\n/#g";
        let lines = super::split(text);
        assert_eq!(
            String::from_iter(lines.iter().map(|line| line.written)),
            text
        );
        let directives = Vec::from_iter(lines.iter().map(|line| line.directive()));
        let expected = [
            ("", ""),
            ("include", "\"x//y\"   d"),
            ("", ""),
            ("error", "it's"),
            ("g", ""),
        ];
        assert_eq!(directives, expected);
    }
}
