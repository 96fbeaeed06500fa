//! The events of Chrome's trace format, as JSON text. Each has a comma in front.

use std::fmt::{self, Debug, Display, Write};
use std::ops::Range;

/// A track's `pid` and `tid`.
pub(super) type TrackId = (u32, u32);

/// All of an event but its track and its times.
pub(crate) struct Label {
    category: &'static str,
    pub(super) name: String,
    /// The members of a JSON object.
    args: String,
}

impl Label {
    pub(crate) fn new(category: &'static str, name: String) -> Self {
        Self {
            category,
            name,
            args: String::new(),
        }
    }

    /// Adds an integer, a slice of them or a `bool`, whose `Debug` forms are JSON.
    pub(crate) fn value(&mut self, key: &'static str, value: &dyn Debug) -> &mut Self {
        let comma = if self.args.is_empty() { "" } else { "," };
        let _ = write!(self.args, r#"{comma}"{key}":{value:?}"#);
        self
    }

    pub(crate) fn text(&mut self, key: &'static str, text: &str) -> &mut Self {
        self.value(key, &format_args!("{}", Quoted(text)))
    }

    /// Writes a complete event. `times` are in nanoseconds.
    pub(super) fn write(&self, out: &mut String, (pid, tid): TrackId, times: Range<u64>) {
        let _ = write!(
            out,
            r#",
{{"ph":"X","pid":{pid},"tid":{tid},"ts":{},"dur":{},"cat":"{}","name":{},"args":{{{}}}}}"#,
            Micros(times.start),
            Micros(times.end.saturating_sub(times.start)),
            self.category,
            Quoted(&self.name),
            self.args,
        );
    }
}

/// The event that names a `"thread"` or a `"process"`.
pub(super) fn name_event(kind: &str, (pid, tid): TrackId, name: &str) -> String {
    format!(
        r#",
{{"ph":"M","pid":{pid},"tid":{tid},"name":"{kind}_name","args":{{"name":{}}}}}"#,
        Quoted(name)
    )
}

/// Nanoseconds, shown as microseconds.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                ..' ' => write!(f, "\\u{:04x}", c as u32)?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
