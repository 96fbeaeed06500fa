//! The report of what the slice form covers.

use std::collections::HashSet;
use std::fmt;

use super::declare::NO_EXTENSION;
use super::forms::{Form, Outcome};
use super::input::Input;
use super::schema::Annotations;
use crate::ir::{Constant, Function, Ir, Primitive, Type};

/// What the annotations cover. `Display` prints a line for each query that has no key, for each
/// constant whose type was guessed, and for each function: safe, unsafe (why)
/// or raw only (why). Each list ends with its totals.
#[derive(Clone, Debug)]
pub struct Coverage {
    lines: Vec<(String, &'static str, String)>,
    keyless: Vec<String>,
    guessed: Vec<String>,
}

const CLASSES: [&str; 3] = ["safe", "unsafe", "raw only"];

/// A form's class, and what follows it on the line.
fn verdict(form: &Form) -> (&'static str, String) {
    let reasons = Vec::from_iter(form.hazards.iter().map(|hazard| &*hazard.reason));
    if reasons.is_empty() {
        (CLASSES[0], String::new())
    } else {
        (CLASSES[1], format!(" ({})", reasons.join("; ")))
    }
}

impl Coverage {
    pub(super) fn new(functions: &[(&Function, Outcome)], input: &Input) -> Self {
        let added = input.extends.then(|| input.ir.added());
        let ir = added.as_ref().unwrap_or(&input.ir);
        let line = |(function, outcome): &(&Function, Outcome)| {
            let (class, mut rest) = match outcome {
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
            let forms = outcome.forms().first();
            let mut guesses = forms.map_or(Vec::new(), |form| form.guesses.clone());
            let tables = Vec::from_iter(function.tables());
            guesses
                .extend((tables.len() > 1).then(|| format!("it is in {}", tables.join(" and "))));
            if !guesses.is_empty() {
                rest += &format!("; guessed: {}", guesses.join(", "));
            }
            (function.name.clone(), class, rest)
        };
        Self {
            lines: functions.iter().map(line).collect(),
            keyless: keyless_queries(&input.annotations, ir),
            guessed: (ir.constants.iter().filter(|c| c.is_guessed).map(guess)).collect(),
        }
    }
}

fn guess(constant: &Constant) -> String {
    let Constant { name, ty, .. } = constant;
    match &constant.heading {
        _ if constant.group.is_some() => format!("{name}: guessed a status code"),
        Some(heading) => {
            format!("{name}: guessed {ty} (its heading {heading:?} names no type that fits)")
        }
        None => format!("{name}: guessed {ty} (it has no heading)"),
    }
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
    let has_reply =
        capacity.ty == usize && buffer.ty == Type::Void.pointer() && size.ty == usize.pointer();
    selector.ty.name().filter(|_| has_reply)
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (lines, what) in [
            (&self.keyless, "queries have no key"),
            (&self.guessed, "constants have a guessed type"),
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

/// Tells of the functions that the bindings fall short of.
pub(super) fn warning(functions: &[(&Function, Outcome)], input: &Input) -> Option<String> {
    let is_short = |(function, outcome): &&(&Function, Outcome)| match outcome {
        Outcome::RawOnly(_) if input.extends => true,
        Outcome::RawOnly(reason) => {
            reason == NO_EXTENSION && input.pinned.function(&function.name).is_none()
        }
        _ => false,
    };
    let short = Vec::from_iter(functions.iter().filter(is_short));
    let Function { name, origin, .. } = short.first()?.0;
    let subject = match short.len() - 1 {
        0 => format!("`{name}` of {}", origin.header),
        more => format!("`{name}` of {} and {more} more", origin.header),
    };
    Some(match input.extends {
        true => format!("no slice form for {subject}; `opencl-sys-gen coverage HEADER` says why"),
        false => format!(
            "{subject} cannot be called: only OpenCL's loader and its extensions provide functions. \
             Bind a library's header with `opencl-sys-gen extend HEADER --library NAME`"
        ),
    })
}
