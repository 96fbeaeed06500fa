//! The report of what the slice form covers.

use std::collections::HashSet;
use std::fmt;

use super::Input;
use super::declare::{Form, Outcome};
use super::schema::Annotations;
use crate::ir::{Constant, Doubt, Function, Ir, Primitive, Type};

/// What the annotations cover. `Display` prints a line for each query that has no key, for each
/// constant whose type was guessed or is known to be wrong, and for each function: safe, unsafe (why)
/// or raw only (why). Each list ends with its totals.
#[derive(Clone, Debug)]
pub struct Coverage {
    lines: Vec<(String, &'static str, String)>,
    keyless: Vec<String>,
    doubted: Vec<String>,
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
    pub(super) fn new(
        functions: &[(&Function, Outcome)],
        annotations: &Annotations,
        input: &Input,
    ) -> Self {
        let added = input.binds.extends().then(|| input.ir.added());
        let ir = added.as_ref().unwrap_or(input.ir);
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
            keyless: keyless_queries(annotations, ir),
            doubted: ir.constants.iter().filter_map(doubt).collect(),
        }
    }
}

fn doubt(constant: &Constant) -> Option<String> {
    let Constant { name, ty, .. } = constant;
    Some(match (constant.doubt.as_ref()?, &constant.heading) {
        (Doubt::Mistyped(right), _) => format!("{name}: kept as {ty} (it should be {right})"),
        (Doubt::Guessed, Some(heading)) => {
            format!("{name}: guessed {ty} (its heading {heading:?} names no type that fits)")
        }
        (Doubt::Guessed, None) => format!("{name}: guessed {ty} (it has no heading)"),
    })
}

/// A constant is a query if its type has keys, or selects the reply of a function.
fn keyless_queries(annotations: &Annotations, ir: &Ir) -> Vec<String> {
    let selectors = ir.functions.iter().filter_map(reply_selector);
    let selectors = selectors.filter(|name| !annotations.enumerations.contains_key(*name));
    let kinds = annotations.info.keys().map(String::as_str);
    let kinds: HashSet<&str> = kinds.chain(selectors).collect();
    let keys = annotations.info.values().flatten();
    let keys: HashSet<&String> = keys.flat_map(|q| q.all().map(|(name, _)| name)).collect();
    let is_keyless = |constant: &&Constant| {
        constant.ty.name().is_some_and(|name| kinds.contains(name))
            && !matches!(constant.doubt, Some(Doubt::Mistyped(_)))
            && !keys.contains(&constant.name)
    };
    let keyless = ir.constants.iter().filter(is_keyless);
    keyless
        .map(|Constant { name, ty, .. }| format!("{name}: no key ({ty})"))
        .collect()
}

/// The type that a function takes just before a capacity, a buffer and a place for the reply's size.
fn reply_selector(function: &Function) -> Option<&str> {
    let [.., selector, capacity, buffer, size] = function.signature.params.as_slice() else {
        return None;
    };
    let usize = Type::Primitive(Primitive::Usize);
    let has_reply = capacity.ty == usize
        && buffer.ty == Type::MutPointer(Box::new(Type::Void))
        && size.ty == Type::MutPointer(Box::new(usize));
    selector.ty.name().filter(|_| has_reply)
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (lines, what) in [
            (&self.keyless, "queries have no key"),
            (&self.doubted, "constants have a guessed or wrong type"),
        ] {
            if !lines.is_empty() {
                writeln!(f, "{}\n\n{} {what}\n", lines.join("\n"), lines.len())?;
            }
        }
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
