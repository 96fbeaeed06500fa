//! The compiler's options.

use std::path::{Path, PathBuf};

use super::scratch::Scratch;
use super::source::absolute;
use crate::driver::{Driver, Fault};
use crate::error::{Error, Result};
use crate::sys::api::__private::split_options;

/// Without it, most drivers keep no signatures.
pub(super) const ARG_INFO: &str = "-cl-kernel-arg-info";

pub(super) const FLUSH_DENORMALS: &str = "-cl-denorms-are-zero";

/// The C character `' '`, without a space.
const SPACE: &str = r"'\040'";

/// A macro's name, with its parameters if it has any, and its value.
pub(crate) type Define = (String, String);

pub(super) struct Options {
    /// The options as the cache's key spells them. That must stay the same in every release.
    pub(super) key_text: String,
    words: Vec<String>,
}

impl Options {
    /// Also returns the defines that have to stand in the source, where they can hold spaces and
    /// quotes on every driver. The others are options.
    pub(super) fn new(
        call: &'static str,
        defines: &[Define],
        given: &[String],
    ) -> Result<(Self, Vec<Define>)> {
        let (as_options, mut in_source) = match defines.iter().all(can_be_option) {
            true => (defines, Vec::new()),
            false => (&[][..], defines.to_vec()),
        };
        let (mut key, mut words) = (Vec::new(), Vec::new());
        for (name, value) in as_options {
            key.push(format!("-D{name}={value}"));
            // The specification demands the space.
            words.extend(["-D".into(), format!("{name}={value}")]);
        }
        key.extend_from_slice(given);
        let text = given.join(" ").replace(['\n', '\r', '\t'], " ");
        // As a character, a space must not end its word.
        let text = text.replace("=' '", &format!("={SPACE}"));
        let mut moved: Vec<Define> = Vec::new();
        for (flag, operand) in pair_operands(&split(call, &text)?) {
            let macro_word = operand.filter(|_| flag != "-I").unwrap_or_default();
            let (name, value) = macro_word.split_once('=').unwrap_or((macro_word, "1"));
            // The last word on a macro counts.
            moved.retain(|(own, _)| own != name);
            match flag == "-D" && has_odd_character(value) {
                true => moved.push((name.into(), value.into())),
                false => words.extend([flag].into_iter().chain(operand).map(String::from)),
            }
        }
        in_source.extend(moved);
        let key_text = key.join(" ").replace(['\n', '\r', '\t'], " ");
        Ok((Self { key_text, words }, in_source))
    }

    pub(super) fn has(&self, option: &str) -> bool {
        self.words.iter().any(|word| word == option)
    }

    /// The folders that the options name with `-I`.
    pub(super) fn include_dirs(&self) -> Vec<PathBuf> {
        let pairs = pair_operands(&Vec::from_iter(self.words.iter().map(String::as_str)));
        let dirs = pairs
            .into_iter()
            .filter_map(|(flag, dir)| dir.filter(|_| flag == "-I"));
        dirs.map(|dir| dir.replace('"', "").into()).collect()
    }

    /// The options, and one for each of `include_dirs`, as this driver can take them. `scratch` has
    /// to outlive the driver's use of them.
    pub(super) fn for_driver(
        &self,
        call: &'static str,
        driver: &Driver,
        include_dirs: &[&Path],
        scratch: &mut Scratch,
    ) -> Result<String> {
        let takes_quotes = !driver.has(Fault::NoQuotesInOptions);
        let mut words = Vec::new();
        for (flag, operand) in pair_operands(&Vec::from_iter(self.words.iter().map(String::as_str)))
        {
            if flag == FLUSH_DENORMALS && driver.has(Fault::RefusesDenormsOption) {
                continue;
            }
            words.push(flag.to_owned());
            words.extend(match (flag, operand) {
                ("-I", Some(dir)) if dir.contains('"') && !takes_quotes => {
                    let dir = absolute(Path::new(&dir.replace('"', "")))?;
                    Some(folder_word(call, &dir, takes_quotes, scratch)?)
                }
                _ => operand.map(String::from),
            });
        }
        for dir in include_dirs {
            words.extend(["-I".into(), folder_word(call, dir, takes_quotes, scratch)?]);
        }
        Ok(words.join(" "))
    }
}

/// Splits options into words, or refuses them if a driver could not.
pub(super) fn split<'a>(call: &'static str, options: &'a str) -> Result<Vec<&'a str>> {
    split_options(options).map_err(|cause| Error::invalid(call, cause.detail().unwrap_or_default()))
}

/// Each option with its operand, if it is `-D`, `-U` or `-I`. The two may be one word.
pub(super) fn pair_operands<'a>(words: &[&'a str]) -> Vec<(&'a str, Option<&'a str>)> {
    let (mut words, mut pairs) = (words.iter().copied(), Vec::new());
    while let Some(word) = words.next() {
        pairs.push(match word.split_at_checked(2) {
            Some(("-D" | "-U" | "-I", "")) => (word, words.next()),
            Some((flag @ ("-D" | "-U" | "-I"), operand)) => (flag, Some(operand)),
            _ => (word, None),
        });
    }
    pairs
}

/// Whether a value has a C character that drivers take for the start of quoted text, or for the end
/// of a word.
fn has_odd_character(value: &str) -> bool {
    [r#"'"'"#, r#"'\"'"#, SPACE]
        .iter()
        .any(|own| value.contains(own))
}

/// Whether every driver reads the define from an option as it is meant. An option acts on the
/// driver's own headers too, whose parameters have lower-case names.
fn can_be_option((name, value): &Define) -> bool {
    let is_made_of = |text: &str, extra: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    let is_word = is_made_of(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit());
    is_word && !name.contains(char::is_lowercase) && is_made_of(value, "_.+-")
}

/// An absolute folder as the operand of `-I`. One that cannot be spelled goes by a link.
fn folder_word(
    call: &'static str,
    dir: &Path,
    takes_quotes: bool,
    scratch: &mut Scratch,
) -> Result<String> {
    let spell = |dir: &Path| {
        // In options a backslash may be read as an escape, and Windows takes slashes too.
        let text = dir.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        if text.contains(['"', '\'', '\0', '\\']) {
            None
        } else if text.contains(char::is_whitespace) {
            takes_quotes.then(|| format!("\"{text}\""))
        } else {
            Some(text)
        }
    };
    let word = spell(dir).or_else(|| spell(&scratch.link_to(dir).ok()?));
    word.ok_or_else(|| {
        Error::invalid(
            call,
            format!("the driver cannot take the include folder {dir:?}"),
        )
    })
}
