//! Lists of names in which `*` stands for any text.

use std::collections::BTreeMap;

use crate::error::nearest;

/// Adds `new` to `old`, where a pattern leaves the key that it had.
pub(super) fn replace_patterns<K: Ord>(
    old: &mut BTreeMap<K, Vec<String>>,
    new: BTreeMap<K, Vec<String>>,
) {
    for (key, patterns) in new {
        for list in old.values_mut() {
            list.retain(|pattern| !patterns.contains(pattern));
        }
        old.entry(key).or_default().extend(patterns);
    }
}

/// Finds a pattern that matches none of `names`. `what` says what those are names of.
pub(super) fn check_match<'a>(
    what: &str,
    mut patterns: impl Iterator<Item = &'a String>,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), String> {
    match patterns.find(|pattern| !names.clone().any(|name| matches(pattern, name))) {
        Some(stale) => Err(format!(
            "the headers have no {what} `{stale}`{}",
            nearest(stale, names)
        )),
        None => Ok(()),
    }
}

/// The key whose list has the longest pattern that matches `name`.
pub(super) fn best_match<'a, K>(lists: &'a BTreeMap<K, Vec<String>>, name: &str) -> Option<&'a K> {
    let pairs = lists
        .iter()
        .flat_map(|(key, list)| list.iter().map(move |pattern| (key, pattern)));
    let found = pairs.filter(|(_, pattern)| matches(pattern, name));
    found
        .max_by_key(|(_, pattern)| pattern.len())
        .map(|(key, _)| key)
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name
        .strip_prefix(prefix)
        .and_then(|name| name.strip_suffix(suffix));
    let after = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    inner.is_some_and(|text| {
        middle
            .split('*')
            .try_fold(text, |text, part| Some(&text[after(text, part)?..]))
            .is_some()
    })
}
