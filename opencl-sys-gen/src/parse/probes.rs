//! Has clang work out each macro's value, and refuses a value that would not be exactly C's.

use std::collections::{HashMap, HashSet};

use super::clang::Diagnostic;
use super::cursor::{Cursor, Evaluated, Kind};
use super::outline::{Define, Outline};

const PREFIX: &str = "opencl_sys_gen_probe_";

const PREAMBLE: &str = "#define UNWRAP(x) UNWRAPPED x\n#define UNWRAPPED(x) x\n";
const LINES_PER_PROBE: u32 = 4;

/// clang's words for an expression that has no value in C. It makes one up for most of them.
const UNDEFINED: [&str; 4] = [
    DIVISION,
    "outside the range",
    "overflow in expression",
    "shift count",
];
const DIVISION: &str = "division by zero";

/// Said of a macro that is an expression of another kind, such as a pointer.
pub(super) const NO_NUMBER: &str = "it is no constant number or string";

/// The macros that may be constants.
#[derive(Default)]
pub(super) struct Probes<'a>(Vec<&'a Define>);

impl<'a> Probes<'a> {
    pub fn new(outlines: &'a [Outline]) -> Self {
        let defines = outlines.iter().flat_map(|outline| {
            let is_wanted = |define: &&Define| match outline.is_added {
                true => !define.is_marker(),
                false => define.name.starts_with("CL_"),
            };
            outline.defines.values().filter(is_wanted)
        });
        let mut seen = HashSet::new();
        let wanted = defines.filter(|define| may_be_constant(define) && seen.insert(&define.name));
        Self(wanted.collect())
    }

    /// C code that gives each macro to a variable. clang then works out its type and value, or
    /// rejects the line, as it does for attribute macros.
    ///
    /// The width of the bit-field has a float in it, so clang has to fold it, and says in a note
    /// what was undefined. Its plain warnings miss some cases, and fire in branches not taken.
    pub fn text(&self) -> String {
        let probes = self.0.iter().map(|Define { name, body, .. }| {
            // libclang gives no value for a string in brackets.
            let is_string = body.iter().any(|token| token.starts_with('"'))
                && body.iter().all(|token| token.starts_with(['(', '"', ')']));
            let brackets = body.iter().filter(|token| is_string && *token == "(");
            let value = brackets.fold(name.clone(), |inner, _| format!("UNWRAP({inner})"));
            format!(
                "#ifdef {name}\n\
                 static const __auto_type {PREFIX}{name} = {value};\n\
                 struct {{ int : 0.5 < {name}; }};\n\
                 #endif\n"
            )
        });
        PREAMBLE.to_owned() + &probes.collect::<String>()
    }

    /// Each constant's value, or why it has no exact one. Other macros are left out.
    /// The lines of `diagnostics` count from the start of [`Self::text`].
    pub fn values(
        &self,
        declarations: &[(Kind, String, Cursor)],
        diagnostics: &[Diagnostic],
    ) -> HashMap<&'a str, Result<Evaluated, String>> {
        let variables: HashMap<&str, Cursor> = declarations
            .iter()
            .filter_map(|(_, name, variable)| Some((name.strip_prefix(PREFIX)?, *variable)))
            .collect();
        let mut by_probe: HashMap<u32, Vec<&Diagnostic>> = HashMap::new();
        let first_line = PREAMBLE.lines().count() as u32 + 1;
        for diagnostic in diagnostics.iter().filter(|d| d.line >= first_line) {
            let index = (diagnostic.line - first_line) / LINES_PER_PROBE;
            by_probe.entry(index).or_default().push(diagnostic);
        }
        let values = self.0.iter().zip(0..).filter_map(|(define, index)| {
            let name = define.name.as_str();
            let diagnostics = by_probe.remove(&index).unwrap_or_default();
            let value = exact_value(define, variables.get(name).copied(), &diagnostics);
            Some((name, value.transpose()?))
        });
        values.collect()
    }
}

fn may_be_constant(define: &Define) -> bool {
    // Macros that tell where or when the user's code is compiled.
    const VARYING: [&str; 6] = [
        "__FILE__",
        "__LINE__",
        "__COUNTER__",
        "__DATE__",
        "__TIME__",
        "__TIMESTAMP__",
    ];
    let unfit = |token: &String| {
        VARYING.contains(&token.as_str()) || ["{", "}", ";", "_Pragma"].contains(&token.as_str())
    };
    // In 2020, two constants ended in a stray semicolon.
    let body = define.body.strip_suffix(&[";".to_owned()]);
    let body = body.unwrap_or(&define.body);
    let count = |bracket: &str| body.iter().filter(|token| *token == bracket).count();
    define.params.is_none()
        && count("(") == count(")")
        && !body.is_empty()
        && !body.iter().any(unfit)
}

fn exact_value(
    define: &Define,
    variable: Option<Cursor>,
    diagnostics: &[&Diagnostic],
) -> Result<Option<Evaluated>, String> {
    let is_garbled = |text: &String| text.contains(char::REPLACEMENT_CHARACTER);
    let value = variable.and_then(Cursor::evaluate);
    if define.body.iter().any(is_garbled)
        || matches!(&value, Some(Evaluated::Text(text)) if is_garbled(text))
    {
        return Err("it holds bytes that are not UTF-8".into());
    }
    if let Some(diagnostic) = diagnostics.iter().find(|d| is_bad_literal(d)) {
        return Err(diagnostic.message.clone());
    }
    // A float that is divided by zero is an infinity or a NaN, in C as in Rust.
    let is_float = matches!(value, Some(Evaluated::Float { .. }));
    let is_fatal = |text: &&String| is_undefined(text) && !(is_float && text.contains(DIVISION));
    if let Some(remark) = remarks(diagnostics).find(is_fatal) {
        return Err(format!("C does not define its value ({remark})"));
    }
    match &value {
        Some(Evaluated::Int { size, .. } | Evaluated::Float { size, .. }) if *size > 8 => {
            return Err("its type is wider than 64 bits".into());
        }
        Some(Evaluated::Int { .. } | Evaluated::Float { .. }) => {}
        Some(Evaluated::Text(_)) | None => {
            let literal = variable.and_then(Cursor::string_literal);
            check_string(&literal.unwrap_or_default())?;
        }
    }
    // Of a list such as `4, 8`, clang keeps the first value and rejects the rest of the line.
    let variable_line = (PREAMBLE.lines().count() as u32 + 2) % LINES_PER_PROBE;
    let is_cut = |d: &&Diagnostic| d.is_error && d.line % LINES_PER_PROBE == variable_line;
    if variable.is_some() && (value.is_none() || diagnostics.iter().any(is_cut)) {
        return Err(NO_NUMBER.into());
    }
    Ok(value)
}

fn is_bad_literal(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error
        && (diagnostic.is_lexical || diagnostic.message.contains("literal is too large"))
}

/// What clang says about the parts of an expression that it evaluated.
fn remarks<'a>(diagnostics: &[&'a Diagnostic]) -> impl Iterator<Item = &'a String> {
    let notes = diagnostics.iter().flat_map(|d| &d.notes);
    // clang notes only the first fault. That may be a shift such as `~0 << 4`, on whose value all
    // compilers agree. Its warnings are then the only sign of a second fault.
    let hides_others = notes.clone().any(|note| note.contains("left shift"));
    let warnings = diagnostics.iter().filter(move |_| hides_others);
    notes.chain(warnings.map(|d| &d.message))
}

fn is_undefined(remark: &str) -> bool {
    UNDEFINED.iter().any(|words| remark.contains(words))
}

/// An error for a declaration, such as an enumerator, to which clang gave a made-up value.
pub(super) fn undefined_in_declaration(diagnostic: &Diagnostic) -> Option<Diagnostic> {
    let mut remarks = [&diagnostic.message].into_iter().chain(&diagnostic.notes);
    let remark = remarks.find(|remark| is_undefined(remark))?;
    Some(Diagnostic {
        message: format!("C does not define a value on this line ({remark})"),
        ..diagnostic.clone()
    })
}

/// A string becomes a `&CStr`. `literal` is as clang prints it.
fn check_string(literal: &str) -> Result<(), &'static str> {
    if literal.starts_with(['L', 'u', 'U']) && !literal.starts_with("u8") {
        Err("it is a wide string, and only strings of `char` are supported")
    } else if literal.replace(r"\\", "").contains(r"\000") {
        Err("its string holds a NUL byte")
    } else {
        Ok(())
    }
}
