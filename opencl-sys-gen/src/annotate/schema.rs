//! The TOML annotations. Any file may hold any table, and all files are merged.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::folder::{AnnotationFile, FORMAT_FILE};
use crate::ir::{Group, Param, Signature, Type, Types, Version};

/// The `format` that each TOML file states.
const FORMAT: i64 = 1;

/// The hazards of a function without an entry, of every function of a table, and of a library's.
pub(super) const UNREVIEWED: &str = "unreviewed";
pub(super) const EXTENSION: &str = "extension";
pub(super) const LIBRARY: &str = "library";

/// An annotation, with the file that messages about it name.
#[derive(Clone)]
pub(super) struct Located<T> {
    pub file: String,
    pub in_overlay: bool,
    value: T,
}

impl<T> Located<T> {
    /// What a header of `extend` implies, which counts as an overlay's.
    pub fn implied(header: &str, value: T) -> Self {
        Self {
            file: header.to_owned(),
            in_overlay: true,
            value,
        }
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at(&self.file, cause)
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Values by a name in which `*` stands for any text. A file lists the patterns under each value.
pub(super) type Patterns<T> = BTreeMap<String, Located<T>>;

/// The value of the longest pattern that matches `name`.
pub(super) fn best_match<'a, T: Ord>(
    patterns: &'a Patterns<T>,
    name: &str,
) -> Option<&'a Located<T>> {
    let found = patterns
        .iter()
        .filter(|(pattern, _)| matches(pattern, name));
    let best = found.max_by_key(|&(pattern, value)| (pattern.len(), &value.value));
    best.map(|(_, value)| value)
}

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let mut text = (name.strip_prefix(prefix)).and_then(|name| name.strip_suffix(suffix));
    for part in middle.split('*') {
        text = text.and_then(|text| Some(text.split_once(part)?.1));
    }
    text.is_some()
}

macro_rules! schema {
    (
        lists { $($list:ident: $element:ty,)* }
        tables { $($table:ident: $key:ty => $value:ty,)* }
        patterns { $($patterns:ident: $meaning:ty,)* }
    ) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct File {
            #[serde(rename = "format")]
            _format: i64,
            $($list: Vec<$element>,)*
            $($table: BTreeMap<$key, $value>,)*
            $($patterns: BTreeMap<$meaning, Vec<String>>,)*
            info: BTreeMap<String, Queries>,
            /// Users' stored files have this table of right types, which counts as more `types`.
            mistyped: BTreeMap<String, Vec<String>>,
        }

        #[derive(Clone, Default)]
        pub(super) struct Annotations {
            $(pub $list: Vec<Located<$element>>,)*
            $(pub $table: BTreeMap<$key, Located<$value>>,)*
            $(pub $patterns: Patterns<$meaning>,)*
            /// For each C type, its queries from each file that has some.
            pub info: BTreeMap<String, Vec<Located<Queries>>>,
        }

        impl Annotations {
            fn add(&mut self, source: &AnnotationFile, mut file: File) -> Result<()> {
                let twice = |key, first| Err(source.error(format!("`{key}` is in {first} too")));
                $(self.$list.extend(file.$list.into_iter().map(|value| locate(source, value)));)*
                $(for (key, value) in file.$table {
                    if let Some(first) = self.$table.insert(key.clone(), locate(source, value)) {
                        return twice(key.to_string(), first.file);
                    }
                })*
                for (ty, patterns) in file.mistyped {
                    file.types.entry(ty).or_default().extend(patterns);
                }
                $(for (value, patterns) in file.$patterns {
                    let entry = |pattern| (pattern, locate(source, value.clone()));
                    self.$patterns.extend(patterns.into_iter().map(entry));
                })*
                for (key, queries) in file.info {
                    if let Some(first) = self.info.insert(key.clone(), vec![locate(source, queries)]) {
                        return twice(key, first[0].file.clone());
                    }
                }
                Ok(())
            }

            /// Adds an overlay, whose entries replace those of the same keys. A query's key is its
            /// constant.
            fn apply(&mut self, overlay: Self) {
                self.rules.retain(|old| !overlay.rules.iter().any(|new| new.replaces(old)));
                // The first rule that matches a parameter wins, so the overlay's lists go in front.
                $(self.$list.splice(..0, overlay.$list);)*
                $(self.$table.extend(overlay.$table);)*
                $(self.$patterns.extend(overlay.$patterns);)*
                for (c_type, added) in overlay.info {
                    let files = self.info.entry(c_type).or_default();
                    for (name, _) in added.iter().flat_map(|queries| queries.all()) {
                        files.iter_mut().for_each(|queries| queries.value.remove(name));
                    }
                    files.extend(added);
                }
            }
        }
    };
}

schema! {
    lists {
        words: String,
        numbers: String,
        later_names: String,
        prefixes: String,
        status_types: String,
        rules: Rule,
    }
    tables {
        headings: String => String,
        requires: String => Vec<String>,
        specifications: Version => String,
        deprecated: String => Version,
        statuses: String => String,
        summaries: String => String,
        handles: String => String,
        by_type: String => String,
        flags: String => Newtype,
        enumerations: String => Newtype,
        hazards: String => Hazard,
        extensions: String => Extension,
        functions: String => Entry,
    }
    patterns {
        types: String,
        groups: Group,
        pages: String,
    }
}

fn locate<T>(file: &AnnotationFile, value: T) -> Located<T> {
    Located {
        file: file.path.clone(),
        in_overlay: file.is_overlay,
        value,
    }
}

impl Annotations {
    /// Merges those of `files` that are TOML. A key may be in only one of them.
    pub fn read<'a>(files: impl IntoIterator<Item = &'a AnnotationFile>) -> Result<Self> {
        let mut annotations = Self::default();
        for file in files
            .into_iter()
            .filter(|file| !file.is_rust() && file.name != FORMAT_FILE)
        {
            annotations.add(file, file.parse(FORMAT)?)?;
        }
        Ok(annotations)
    }

    pub fn with(&self, overlays: &[Self]) -> Self {
        let mut merged = self.clone();
        (overlays.iter()).for_each(|overlay| merged.apply(overlay.clone()));
        merged
    }

    /// The flags, then the enumerations.
    pub fn newtypes(&self) -> impl Iterator<Item = (&String, &Located<Newtype>)> {
        self.flags.iter().chain(&self.enumerations)
    }

    pub fn newtype(&self, key: &str) -> Option<&Located<Newtype>> {
        self.flags.get(key).or(self.enumerations.get(key))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rule {
    /// Parameter names with their types.
    #[serde(rename = "match")]
    pub pattern: BTreeMap<String, String>,
    /// Runs of neighbouring parameters, by their types alone, with `|` between choices. The rest of
    /// the rule calls those parameters `$1`, `$2` and so on.
    pub in_order: Vec<Vec<String>>,
    pub params: BTreeMap<String, String>,
    pub checks: Vec<String>,
    pub after: Vec<String>,
    /// The rule is only for the functions that `extend` adds, so it is not stale.
    pub extend: bool,
}

impl Rule {
    pub fn matches(&self, signature: &Signature) -> bool {
        let has = |name, ty: &str| {
            signature
                .param(name)
                .is_some_and(|p| p.ty.to_string() == ty)
        };
        self.pattern.iter().all(|(name, ty)| has(name, ty))
    }

    fn replaces(&self, other: &Self) -> bool {
        (&self.pattern, &self.in_order) == (&other.pattern, &other.in_order)
            && self.params.keys().eq(other.params.keys())
    }
}

impl Located<Rule> {
    /// If the rule applies: the rule with names for its `$N`, and those names.
    pub fn apply<'s>(
        &self,
        signature: &'s Signature,
        types: &Types,
    ) -> Option<(Self, Vec<&'s str>)> {
        let fits = |(param, choices): (&Param, &String)| {
            let ty = without_added_names(&param.ty, types);
            choices.split('|').any(|choice| choice.trim() == ty)
        };
        let (mut rest, mut names) = (&signature.params[..], Vec::new());
        for run in self.in_order.iter().filter(|run| !run.is_empty()) {
            let mut places = rest.windows(run.len());
            let start = places.position(|params| params.iter().zip(run).all(fits))?;
            names.extend(rest[start..][..run.len()].iter().map(|param| &*param.name));
            rest = &rest[start + run.len()..];
        }
        let fill = |text: &String| {
            let numbered = names.iter().enumerate().rev();
            numbered.fold(text.clone(), |text, (at, name)| {
                text.replace(&format!("${}", at + 1), name)
            })
        };
        let mut rule = self.matches(signature).then(|| self.clone())?;
        let fill_both = |(name, word)| (fill(name), fill(word));
        rule.value.params = self.params.iter().map(fill_both).collect();
        rule.value.checks = self.checks.iter().map(fill).collect();
        rule.value.after = self.after.iter().map(fill).collect();
        Some((rule, names))
    }
}

/// Spells a type without a header's own names for OpenCL's. A number's name says what it means.
fn without_added_names(ty: &Type, types: &Types) -> String {
    match (ty, types.aliased(ty)) {
        (Type::ConstPointer(to), _) => format!("*const {}", without_added_names(to, types)),
        (Type::MutPointer(to), _) => format!("*mut {}", without_added_names(to, types)),
        (Type::Named(name), Some(meant)) if types.is_added(name) && !types.is_integer(ty) => {
            without_added_names(meant, types)
        }
        _ => ty.to_string(),
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Newtype {
    pub prefix: String,
    /// The C type, for a set of constants that has none of its own.
    pub c: Option<String>,
    /// Takes every error code as a member.
    #[serde(default)]
    pub errors: bool,
    #[serde(default)]
    pub also: Vec<String>,
    pub doc: Option<String>,
    /// Only newer headers than the pinned ones have the type.
    #[serde(default)]
    pub later: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Queries {
    pub keys: BTreeMap<String, String>,
    pub later: BTreeMap<String, String>,
    pub readers: BTreeMap<String, String>,
}

impl Queries {
    /// Each constant, with the type of its reply.
    pub fn all(&self) -> impl Iterator<Item = (&String, &String)> {
        self.keys.iter().chain(&self.later)
    }

    fn remove(&mut self, name: &str) {
        for table in [&mut self.keys, &mut self.later, &mut self.readers] {
            table.remove(name);
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hazard {
    pub reason: String,
    pub duty: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extension {
    /// The oldest and the newest version whose functions have the same signatures.
    pub versions: [String; 2],
    /// The versions among those that gave a value another meaning. Bindings from such a version or a
    /// later one refuse a driver from before it.
    #[serde(default)]
    pub new_meanings: Vec<String>,
}

/// A function, or one more form of it. A form inherits what it leaves out, except its safety.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Entry {
    pub suffix: Option<String>,
    pub doc: Option<String>,
    pub safe: bool,
    pub hazards: Vec<String>,
    pub params: BTreeMap<String, String>,
    pub returns: Option<String>,
    pub checks: Option<Vec<String>>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub on_error: Option<String>,
    pub forms: Vec<Entry>,
    /// Why the function gets no slice form.
    pub raw_only: Option<String>,
    /// The extension whose table has a function that `extend` adds.
    pub extension: Option<String>,
    /// The handle whose `Clone` or `Drop` this function is.
    pub counts: Option<String>,
    /// Only newer headers than the pinned ones have the function.
    pub later: bool,
}
