//! The generator's error, and the hints that go into its messages.

use std::fmt;
use std::path::Path;

/// Why the generator stopped. The message names the file and the cause.
///
/// `Debug` prints the same text as `Display`, since a `build.rs` usually unwraps.
pub struct Error {
    message: String,
}

/// The result of a generator call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        Self { message }
    }

    /// An error about the file at `path`.
    pub(crate) fn at(path: impl AsRef<Path>, cause: impl fmt::Display) -> Self {
        Self::new(format!("{}: {cause}", path.as_ref().display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// The tail of a message about the unknown `name`: "; the nearest names are `a`, `b`, `c`".
///
/// The tail is empty when nothing in `known` is near.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // The distance is quadratic, and no real name is this long.
    let name: String = name.chars().take(100).collect::<String>().to_lowercase();
    let mut near: Vec<(usize, &str)> = known
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::damerau_levenshtein(&name, &lower);
            if name.len() > 2 && lower.contains(&name) {
                Some((distance.min(2), candidate))
            } else {
                (distance <= name.len().max(lower.len()) / 2).then_some((distance, candidate))
            }
        })
        .collect();
    near.sort_unstable();
    near.dedup();
    let names: Vec<String> = near.iter().take(3).map(|(_, n)| format!("`{n}`")).collect();
    match names.as_slice() {
        [] => String::new(),
        [one] => format!("; the nearest name is {one}"),
        _ => format!("; the nearest names are {}", names.join(", ")),
    }
}
