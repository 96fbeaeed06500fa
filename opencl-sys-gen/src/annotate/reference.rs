//! Gives each item what its documentation says: a link, a summary, and since when it is deprecated.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::patterns::{best_match, check_match, replace_patterns};
use crate::ir::{Ir, Item, Origin, Version};

/// The contents of `reference.toml`, or the same tables in an overlay.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reference {
    /// The specification for headers that know this version, or a later one.
    specifications: BTreeMap<Version, String>,
    /// A link, and the patterns of the extensions that it is for.
    pages: BTreeMap<String, Vec<String>>,
    deprecated: BTreeMap<String, Version>,
    statuses: BTreeMap<String, String>,
    summaries: BTreeMap<String, String>,
    /// An overlay can hold other tables too.
    #[serde(flatten)]
    others: BTreeMap<String, serde::de::IgnoredAny>,
}

impl Reference {
    /// Adds an overlay's entries, which replace those of the same name or pattern.
    pub(super) fn add_overlay(&mut self, overlay: Self) {
        self.specifications.extend(overlay.specifications);
        replace_patterns(&mut self.pages, overlay.pages);
        self.deprecated.extend(overlay.deprecated);
        self.statuses.extend(overlay.statuses);
        self.summaries.extend(overlay.summaries);
    }

    pub fn apply(&self, ir: &mut Ir) {
        let newest = ir.version();
        let specification = self.specifications.range(..=newest).next_back();
        let specification = specification.map(|(_, link)| link.as_str());
        let pages: BTreeMap<String, String> = (ir.extensions.iter())
            .filter_map(|e| Some((e.name.clone(), self.page(&e.name, specification)?)))
            .collect();
        let link = |name: &str, origin: &mut Origin| {
            origin.link = match &origin.extension {
                Some(extension) => pages.get(extension).cloned(),
                None if origin.added => None,
                None => {
                    specification.map(|page| format!("{page}#{}", name.trim_end_matches("_fn")))
                }
            };
        };
        for item in &mut ir.extensions {
            link(&item.name, &mut item.origin);
        }
        for item in &mut ir.types {
            link(&item.name, &mut item.origin);
        }
        for item in &mut ir.macros {
            link(&item.name, &mut item.origin);
        }
        for item in &mut ir.slots {
            link(&item.name, &mut item.origin);
        }
        for function in &mut ir.functions {
            link(&function.name, &mut function.origin);
            function.summary = self.summaries.get(&function.name).cloned();
        }
        for constant in &mut ir.constants {
            link(&constant.name, &mut constant.origin);
            constant.meaning = self.statuses.get(&constant.name).cloned();
            if constant.deprecated {
                let since = self.deprecated.get(&constant.name);
                constant.origin.deprecated = Some(since.map_or(newest, |since| newest.min(*since)));
            }
        }
    }

    fn page(&self, extension: &str, specification: Option<&str>) -> Option<String> {
        let link = best_match(&self.pages, extension)?;
        let link = match link.strip_prefix(SPECIFICATION) {
            Some(rest) => format!("{}{rest}", specification?),
            None => link.clone(),
        };
        let vendor = extension.split('_').nth(1).unwrap_or_default();
        Some(
            link.replace("{name}", extension)
                .replace("{vendor}", vendor),
        )
    }

    /// Finds a table that this file cannot have.
    pub(super) fn check_tables(&self) -> Result<(), String> {
        match self.others.keys().find(|key| *key != "format") {
            Some(key) => Err(format!("has the unknown table `{key}`")),
            None => Ok(()),
        }
    }

    /// Finds text that would not stay what it is inside a doc comment.
    pub(super) fn check_text(&self) -> Result<(), String> {
        let is_link = |link: &str| {
            (link.starts_with("https://") || link.starts_with(SPECIFICATION))
                && link
                    .chars()
                    .all(|c| c.is_ascii_graphic() && !"()<>\\".contains(c))
        };
        let mut links = self.specifications.values().chain(self.pages.keys());
        if let Some(link) = links.find(|link| !is_link(link)) {
            return Err(format!(
                "{link:?} is no link: it must start with https://, and have no spaces or brackets"
            ));
        }
        let mut sentences = self.statuses.iter().chain(&self.summaries);
        match sentences.find(|(_, text)| text.contains(char::is_control)) {
            Some((name, _)) => Err(format!("the text of `{name}` must be one line")),
            None => Ok(()),
        }
    }

    /// Finds entries that match nothing in any of `releases`, whose constants have their types.
    pub(super) fn check_names(&self, releases: &[&Ir]) -> Result<(), String> {
        let extensions = releases.iter().flat_map(|ir| &ir.extensions);
        let functions = releases.iter().flat_map(|ir| &ir.functions);
        let constants = releases.iter().flat_map(|ir| &ir.constants);
        let statuses = constants
            .clone()
            .filter(|c| c.ty.name() == Some("cl_int") || c.origin.added);
        let pages = self.pages.values().flatten();
        check_match("extension", pages, extensions.map(Item::name))?;
        check_match("function", self.summaries.keys(), functions.map(Item::name))?;
        check_match(
            "constant",
            self.deprecated.keys(),
            constants.map(Item::name),
        )?;
        check_match(
            "status code",
            self.statuses.keys(),
            statuses.map(Item::name),
        )
    }
}

/// At the start of a page's link, this stands for the link to the specification.
const SPECIFICATION: &str = "{specification}";
