//! The report of what the slice form covers.

use std::fmt;

use super::declare::{Form, Outcome};
use crate::ir::Function;

/// For each function: safe, unsafe (why) or raw only (why). `Display` prints one line for each,
/// and then the totals.
#[derive(Clone, Debug)]
pub struct Coverage {
    lines: Vec<(String, &'static str, String)>,
}

const CLASSES: [&str; 3] = ["safe", "unsafe", "raw only"];

/// A form's class, and what follows it on the line.
fn verdict(form: &Form) -> (&'static str, String) {
    let reasons: Vec<&str> = form
        .hazards
        .iter()
        .map(|(reason, _)| reason.as_str())
        .collect();
    if reasons.is_empty() {
        (CLASSES[0], String::new())
    } else {
        (CLASSES[1], format!(" ({})", reasons.join("; ")))
    }
}

impl Coverage {
    pub(super) fn new(functions: &[(&Function, Outcome)]) -> Self {
        let line = |(function, outcome): &(&Function, Outcome)| {
            let (class, rest) = match outcome {
                Outcome::RawOnly(reason) => (CLASSES[2], format!(" ({reason})")),
                Outcome::Counts(handle) => {
                    (CLASSES[0], format!(", through Clone and Drop of {handle}"))
                }
                Outcome::Forms(forms) => {
                    let first = verdict(&forms[0]);
                    let others = forms.iter().map(|form| (&form.name, verdict(form)));
                    let others = others.filter(|(_, other)| *other != first);
                    let others: String = others
                        .map(|(name, (class, why))| format!("; {name} is {class}{why}"))
                        .collect();
                    (first.0, format!("{}{others}", first.1))
                }
            };
            (function.name.clone(), class, rest)
        };
        Self {
            lines: functions.iter().map(line).collect(),
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, class, rest) in &self.lines {
            writeln!(f, "{name}: {class}{rest}")?;
        }
        let totals = CLASSES.map(|class| {
            format!(
                "{} {class}",
                self.lines.iter().filter(|line| line.1 == class).count()
            )
        });
        writeln!(f, "\n{} functions: {}", self.lines.len(), totals.join(", "))
    }
}
