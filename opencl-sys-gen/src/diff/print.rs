//! A diff as text, Markdown and JSON.

use std::fmt::{self, Write};

use serde::Serialize;

use super::compare::{Diff, Entry, Impact};

/// The version of the JSON form.
const FORMAT: u32 = 1;

const SECTIONS: [(Impact, &str); 3] = [
    (Impact::Breaking, "Breaks Rust users"),
    (Impact::Additive, "Only adds"),
    (Impact::Provisional, "Provisional"),
];

impl Entry {
    fn group(&self) -> &str {
        self.extension.as_deref().unwrap_or("core")
    }
}

impl Diff {
    /// The report for a pull request or a page of release notes. Its headings start at `###`.
    pub fn to_markdown(&self) -> String {
        let mut text = format!("{}\n", self.verdict());
        for (title, groups) in self.sections() {
            _ = writeln!(text, "\n### {title}\n");
            for group in groups {
                _ = writeln!(text, "- {}", code_span(group[0].group()));
                for entry in group {
                    let item = code_span(&format!("{}{}", entry.name, entry.declaration));
                    _ = writeln!(text, "  - {} {} {item}", entry.change, entry.kind);
                    for detail in &entry.details {
                        _ = writeln!(text, "    - {}", code_span(detail));
                    }
                }
            }
        }
        text
    }

    /// The report for a program: an object with `format`, which is 1, `breaking` and `changes`. Each
    /// change has `impact` (`breaking`, `additive` or `provisional`), `extension` (null for the
    /// core), `change` (`added`, `removed` or `changed`), `kind`, `name`, `declaration` and `details`.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Report<'a> {
            format: u32,
            breaking: bool,
            changes: &'a [Entry],
        }

        let report = Report {
            format: FORMAT,
            breaking: self.is_breaking(),
            changes: &self.entries,
        };
        serde_json::to_string_pretty(&report).expect("the report has no maps") + "\n"
    }

    /// The title and the entries, by extension, of each impact that has any.
    fn sections(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = &[Entry]>)> {
        let sections = self.entries.chunk_by(|a, b| a.impact == b.impact);
        sections.map(|entries| {
            let (_, title) = SECTIONS[entries[0].impact as usize];
            (title, entries.chunk_by(|a, b| a.extension == b.extension))
        })
    }

    fn verdict(&self) -> String {
        if self.is_empty() {
            return "No differences.".into();
        }
        let [breaking, additive, provisional] =
            SECTIONS.map(|(impact, _)| self.with_impact(impact).count());
        let verdict = match breaking {
            0 => "Nothing breaks Rust users",
            _ => "This breaks Rust users",
        };
        format!("{verdict}: {breaking} breaking, {additive} additive, {provisional} provisional.")
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, groups) in self.sections() {
            writeln!(f, "{title}\n{}\n", "=".repeat(title.len()))?;
            for group in groups {
                writeln!(f, "{}", group[0].group())?;
                for entry in group {
                    let (verb, kind, name) = (entry.change, entry.kind, &entry.name);
                    writeln!(f, "  {verb:7} {kind} {name}{}", entry.declaration)?;
                    for detail in &entry.details {
                        writeln!(f, "            {detail}")?;
                    }
                }
                writeln!(f)?;
            }
        }
        writeln!(f, "{}", self.verdict())
    }
}

/// Markdown that shows `text` as it is. A string constant can hold backticks, so the span has more
/// of them than any run inside.
fn code_span(text: &str) -> String {
    let runs = text.split(|letter| letter != '`');
    let longest = runs.map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), " ".repeat(longest.min(1)));
    format!(
        "{fence}{gap}{}{gap}{fence}",
        text.replace(['\n', '\r'], " ")
    )
}
