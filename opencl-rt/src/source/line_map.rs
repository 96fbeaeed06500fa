//! The map from the compiler's lines back to the user's files.
//!
//! The map is the text's own `#line` directives. Most compilers follow them, and for the others the
//! runtime does.

use super::{lex, quoted};

/// What the drivers that ignore `#line` call the source.
const SOURCE_NAMES: [&str; 2] = ["<kernel>", "input.cl"];

/// Makes the line after it the one with this number, in the file `name`.
pub(crate) fn line_directive(number: usize, name: &str) -> String {
    format!("#line {number} {}\n", quoted(name))
}

/// The lines of `text` as comments. Before the source, each stands at its own number, where a tool
/// that quotes the source by line number finds it.
pub(crate) fn repeated_lines(text: &str) -> String {
    // A backslash or its trigraph would continue the comment.
    let is_noise = |c: char| c.is_whitespace() || "\\?/".contains(c);
    let comment = |line: &str| format!("// {}\n", line.trim_start().trim_end_matches(is_noise));
    text.lines().map(comment).collect()
}

/// Gives each place in a log the file and the line that the `#line` directives say. The compiler has
/// read `source` and `files`, each of which is a path and a text.
pub(crate) fn map_log(log: &str, source: &str, files: &[(String, String)]) -> String {
    let source = LineMap::new(source);
    let files = Vec::from_iter(files.iter().map(|(path, text)| (path, LineMap::new(text))));
    let maps = (SOURCE_NAMES.into_iter().map(|name| (name, &source)))
        .chain(files.iter().map(|(path, map)| (path.as_str(), map)));
    let (mut mapped, mut rest) = (String::new(), log);
    while !rest.is_empty() {
        let place = maps.clone().find_map(|(driver_name, map)| {
            let (line, after) = rest
                .strip_prefix(driver_name)?
                .strip_prefix(':')?
                .split_once(':')?;
            Some((map.place(line.parse().ok()?)?, after))
        });
        if let Some((place, after)) = place {
            mapped += &place;
            rest = after;
        }
        let word = rest
            .split_inclusive(char::is_whitespace)
            .next()
            .unwrap_or_default();
        mapped += word;
        rest = &rest[word.len()..];
    }
    mapped
}

/// For each `#line` of a text: the position of the next line, and the number and file that it gets.
struct LineMap(Vec<(usize, usize, String)>);

impl LineMap {
    fn new(text: &str) -> Self {
        let (mut map, mut position, mut name) = (Vec::new(), 1, String::new());
        for line in lex::lines(text) {
            position += line.line_breaks();
            if let Some((number, new_name)) = line.renumbering() {
                name = new_name.map_or(name, String::from);
                map.push((position, number, name.clone()));
            }
        }
        Self(map)
    }

    /// The `file:line:` of the line at this position.
    fn place(&self, position: usize) -> Option<String> {
        let before = self.0.partition_point(|(start, ..)| *start <= position);
        let (start, number, name) = self.0[..before].last()?;
        Some(format!("{name}:{}:", number + (position - start)))
    }
}
