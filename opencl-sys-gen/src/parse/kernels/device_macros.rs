//! Finds the lines whose text may differ on the device, because a device's macro decides it.

use std::collections::{BTreeMap, HashMap};

use super::dependencies::{Dependencies, Link, Text};
use crate::ir::code::Obstacle;
use crate::ir::kernels::Place;
use crate::parse::clang::Unit;
use crate::parse::outline::{is_comment, lines};

/// The device's macro that each dependent line depends on, by file and line.
pub(super) struct Dependence(HashMap<String, BTreeMap<usize, String>>);

impl Dependence {
    /// A line depends on one of `macros` if an `#if` around it does, or a macro that it uses.
    pub fn find<'a>(
        macros: impl Iterator<Item = &'a str>,
        dependencies: &'a Dependencies<'_>,
        texts: &[Text<'_>],
        unit: &Unit<'_>,
    ) -> Self {
        let causes = dependencies.reach(macros, &[Link::Macro, Link::Condition]);
        let of_file = |(file, (path, text, outline)): (usize, &Text<'_>)| {
            let skipped = unit.skipped_ranges(path).unwrap_or_default();
            let (mut found, mut number, mut counted) = (BTreeMap::new(), 1, 0);
            for line in lines(text, &outline.tokens) {
                let mut code = line.iter().filter(|token| !is_comment(token)).peekable();
                let Some(start) = code
                    .peek()
                    .filter(|first| first.text != "#")
                    .map(|first| first.offset)
                else {
                    continue;
                };
                number += text[counted..start].matches('\n').count();
                counted = start;
                let used = code.find_map(|token| causes.get(token.text.as_str()));
                let used = used.filter(|_| !skipped.iter().any(|range| range.contains(&start)));
                let cause = causes.get(dependencies.branch(file, start)).or(used);
                found.extend(cause.map(|cause| (number, cause.to_string())));
            }
            (path.display().to_string(), found)
        };
        Self(texts.iter().enumerate().map(of_file).collect())
    }

    /// The first dependent line among `places`, or between two of them. A macro's call and a branch
    /// that clang has skipped leave such gaps.
    pub fn among<'p>(&self, places: impl Iterator<Item = &'p Place>) -> Option<Obstacle> {
        let mut previous: Option<&Place> = None;
        for place in places {
            let before = previous
                .replace(place)
                .filter(|before| before.file == place.file && before.line < place.line);
            let mut lines = self
                .0
                .get(&place.file)
                .into_iter()
                .flat_map(|lines| lines.range(before.unwrap_or(place).line..=place.line));
            if let Some((line, cause)) = lines.next() {
                return Some(Obstacle {
                    place: Place {
                        line: *line,
                        ..place.clone()
                    },
                    reason: format!(
                        "the code depends on the device's macro `{cause}`; `-D` can settle that"
                    ),
                });
            }
        }
        None
    }
}
