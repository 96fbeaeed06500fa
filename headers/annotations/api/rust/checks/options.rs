//! The rules for build options and header names. The runtime uses them too.

use opencl_rt_core::marshal::require;

use crate::api::{Error, Program, Result};
use crate::guards::probe::support::has_fault;
use crate::guards::quirks::faults::Fault;
use crate::{CL_INVALID_BUILD_OPTIONS, CL_INVALID_VALUE};

/// The options whose operand may be the next word.
const TAKE_OPERAND: [&str; 4] = ["-D", "-I", "-U", "-include"];

/// A double quote as a C character, which opens no quoted text.
const QUOTE_CHARACTERS: [&str; 2] = [r#"'"'"#, r#"'\"'"#];

fn bad_options(options: &str, cause: &str) -> Error {
    Error::new(
        CL_INVALID_BUILD_OPTIONS,
        format!("the options {options:?} {cause}"),
    )
}

/// Splits build options into words as written. White space between double quotes stays in its word.
///
/// # Errors
/// `CL_INVALID_BUILD_OPTIONS` for a NUL, and for what makes a driver read past the end: an open
/// quote, an empty quoted word, or a last option that lacks its operand.
pub fn split_options(options: &str) -> Result<Vec<&str>> {
    if options.contains('\0') {
        return Err(bad_options(options, "contain a NUL"));
    }
    let (mut quoted, mut skip_to) = (false, 0);
    let (mut words, mut start) = (Vec::new(), 0);
    for (at, letter) in options.char_indices() {
        let character = QUOTE_CHARACTERS
            .iter()
            .find(|text| options[at..].starts_with(**text));
        match (letter, character) {
            _ if at < skip_to => {}
            ('"', _) => quoted = !quoted,
            _ if quoted => {}
            (_, Some(text)) => skip_to = at + text.len(),
            (' ' | '\t'..='\r', _) => {
                words.push(&options[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    words.push(&options[start..]);
    words.retain(|word| !word.is_empty());
    let cause = match words.last() {
        _ if quoted => "are incomplete: a quote is not closed",
        _ if words.contains(&"\"\"") => "are incomplete: a quoted word is empty",
        Some(last) if TAKE_OPERAND.contains(last) => "are incomplete: the last lacks its operand",
        _ => return Ok(words),
    };
    Err(bad_options(options, cause))
}

/// Checks options that go to a driver as they are. Drivers pair up all double quotes, even one that
/// is a C character, and read past the end if one is left over.
pub fn complete_options(options: &str) -> Result<()> {
    split_options(options)?;
    if options.matches('"').count() % 2 == 1 {
        let cause = "have a double quote that drivers take for the start of quoted text; write 34 for that character";
        return Err(bad_options(options, cause));
    }
    Ok(())
}

/// The options with only spaces between their words, since drivers differ on other white space.
pub(crate) fn spaced_options(options: &str) -> Result<String> {
    Ok(split_options(options)?.join(" "))
}

/// As [`spaced_options`], in a form that the compiler of a program's driver survives.
pub(crate) fn compiler_options(program: &Program, options: &str) -> Result<String> {
    if !has_fault(program, Fault::AbortsOnShortOrQuotedOperand)? {
        return spaced_options(options);
    }
    let (mut text, mut previous) = (String::new(), "");
    for word in split_options(options)? {
        let folder = (word.strip_prefix("-I")).or((previous == "-I").then_some(word));
        let quoted = folder.and_then(|folder| folder.strip_prefix('"')?.strip_suffix('"'));
        if quoted.unwrap_or(word).contains('"') || quoted == Some("") {
            let cause =
                format!("have the word {word:?}, which this driver would split at its quotes");
            return Err(bad_options(options, &cause));
        }
        text.extend([if word.len() == 1 { "" } else { " " }, word]);
        previous = word;
    }
    Ok(text.trim_start().to_owned())
}

/// Refuses a word that is neither an option nor an operand, where the driver would crash on it.
pub(crate) fn no_stray_word(program: &Program, options: &str) -> Result<()> {
    if !has_fault(program, Fault::CrashesOnStrayOption)? {
        return Ok(());
    }
    let mut is_operand = false;
    for word in split_options(options)? {
        // Such a driver takes a quote in a C character for the start of a longer word.
        let splits_otherwise = QUOTE_CHARACTERS.iter().any(|text| word.contains(text));
        let is_option = word.starts_with('-') && !matches!(word, "-" | "--");
        if splits_otherwise || !is_option && !is_operand {
            let cause = format!("have the word {word:?}, which is not an option");
            return Err(bad_options(options, &cause));
        }
        is_operand = !is_operand && TAKE_OPERAND.contains(&word);
    }
    Ok(())
}

/// Checks the name of an embedded header. PoCL writes each header to a file of that name, through a
/// short buffer, so the name must stay inside the driver's folder.
///
/// # Errors
/// `CL_INVALID_VALUE` unless it is a relative path of at most 255 bytes without `..`.
pub fn check_header_name(name: &str) -> Result<()> {
    let mut parts = name.split(['/', '\\']);
    let names_a_file = parts.clone().next_back() != Some(".");
    let stays_inside = parts.all(|part| !matches!(part, "" | ".."));
    let fits = names_a_file && stays_inside && name.len() <= 255 && !name.contains([':', '\0']);
    let rule = "is not a relative path of at most 255 bytes without `..`";
    let detail = || format!("the header name {name:?} {rule}");
    require(fits, CL_INVALID_VALUE, detail)
}
