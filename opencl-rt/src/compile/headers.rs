//! Headers that come as text, and the names under which a driver gets them.
//!
//! Drivers match an include against a header's name letter by letter, or make a file of that name.
//! So each header gets a plain name, and the includes that mean it are rewritten.

use std::collections::HashSet;

use super::{scan, scratch, source};
use crate::error::{Error, Result};
use crate::sys::api::__private::check_header_name;

/// Stands for a leading `..`, which would lead out of the driver's folder.
const PARENT: &str = "opencl_rt_parent";

pub(super) struct Headers {
    /// The names and texts, as the caller gave them.
    pub(super) given: Vec<(String, String)>,
    plain_names: HashSet<String>,
}

impl Headers {
    pub(super) fn new(call: &'static str, given: Vec<(String, String)>) -> Result<Self> {
        for (name, text) in &given {
            source::clean(call, text)?;
            if check_header_name(&plain_name(name)).is_err() {
                let reason =
                    format!("the header name {name:?} is not a relative path of at most 255 bytes");
                return Err(Error::invalid(call, reason));
            }
        }
        let plain_names = given.iter().map(|(name, _)| plain_name(name)).collect();
        Ok(Self { given, plain_names })
    }

    /// The plain name of the header that `#include "name"` means, if any. It is looked for as it is
    /// written, and then beside `includer`, which is a header's name or empty.
    pub(super) fn find(&self, name: &str, includer: &str) -> Option<String> {
        let beside = includer.rsplit_once('/').filter(|_| !name.starts_with('/'));
        let beside = beside.map(|(folder, _)| format!("{folder}/{name}"));
        let mut candidates = [Some(name), beside.as_deref()]
            .into_iter()
            .flatten()
            .map(plain_name);
        candidates.find(|candidate| self.plain_names.contains(candidate))
    }

    /// The text of the header that [`find`](Self::find) has named. The first of that name counts.
    pub(super) fn text(&self, name: &str) -> &str {
        let found = self.given.iter().find(|own| plain_name(&own.0) == name);
        found.map_or("", |own| &own.1)
    }

    /// `text`, with each include of a header as `prefix` and the header's plain name.
    pub(super) fn rewrite(&self, text: &str, includer: &str, prefix: &str) -> String {
        let mut files = Vec::from_iter(scan::includes(text).into_iter().filter_map(|own| own.file));
        files.sort_by_key(|file| file.range.start);
        let (mut rewritten, mut done) = (String::new(), 0);
        for file in files {
            let new_name = self
                .find(file.name, includer)
                .map(|name| format!("{prefix}{name}"));
            if let Some(name) =
                new_name.filter(|name| name != file.name && file.range.start >= done)
            {
                rewritten.extend([&text[done..file.range.start], "\"", &name, "\""]);
                done = file.range.end;
            }
        }
        rewritten + &text[done..]
    }

    /// The plain names and the rewritten texts.
    pub(super) fn for_driver(&self, prefix: &str) -> Vec<(String, String)> {
        let prepare = |(name, text): &(String, String)| {
            let text = self.rewrite(source::trim(text), name, prefix);
            (plain_name(name), text + "\n")
        };
        self.given.iter().map(prepare).collect()
    }
}

/// Gives the caller's names back to the headers in a log.
pub(super) fn restore_names(log: &str, prefix: &str) -> String {
    // Mesa shows headers as files of this folder, which does not exist.
    let mesas = format!("{}/", std::env::temp_dir().join("openclon12").display());
    scratch::remove_path(log, prefix)
        .replace(&mesas, "")
        .replace(PARENT, "..")
}

/// A relative name without `.` and `..`. An absolute one stays as it is.
fn plain_name(name: &str) -> String {
    if name.starts_with('/') {
        return name.into();
    }
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != PARENT) => _ = parts.pop(),
            ".." => parts.push(PARENT),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
