//! The TOML annotations of the slice form. Any file may hold any table, and they are merged.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::annotate::{AnnotationFile, parse_toml};
use crate::error::{Error, Result};

/// An annotation, with the file that messages about it name.
#[derive(Clone)]
pub(super) struct Located<T> {
    pub file: String,
    pub in_overlay: bool,
    value: T,
}

impl<T> Located<T> {
    /// What a header of `extend` implies. It counts as an overlay's.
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

type Table<T> = BTreeMap<String, Located<T>>;

macro_rules! schema {
    (lists { $($list:ident: $element:ty,)* } tables { $($table:ident: $value:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            #[serde(rename = "format")]
            _format: i64,
            $(#[serde(default)] $list: Vec<$element>,)*
            $(#[serde(default)] $table: BTreeMap<String, $value>,)*
            #[serde(default)]
            info: BTreeMap<String, Queries>,
            // The tables of the raw form, which the annotate stage reads from an overlay.
            headings: Option<IgnoredAny>,
            types: Option<IgnoredAny>,
            groups: Option<IgnoredAny>,
            requires: Option<IgnoredAny>,
            specifications: Option<IgnoredAny>,
            pages: Option<IgnoredAny>,
            deprecated: Option<IgnoredAny>,
            statuses: Option<IgnoredAny>,
            summaries: Option<IgnoredAny>,
        }

        #[derive(Clone, Default)]
        pub(super) struct Annotations {
            $(pub $list: Vec<Located<$element>>,)*
            $(pub $table: Table<$value>,)*
            /// For each C type, its queries from each file that has some.
            pub info: BTreeMap<String, Vec<Located<Queries>>>,
        }

        impl Annotations {
            fn add(&mut self, source: &AnnotationFile, file: File) -> Result<()> {
                let raw_form = [
                    file.headings, file.types, file.groups, file.requires, file.specifications,
                    file.pages, file.deprecated, file.statuses, file.summaries,
                ];
                if !source.is_overlay && raw_form.iter().any(Option::is_some) {
                    return Err(source.error("has a table of `constants.toml`, `extensions.toml` or `reference.toml`"));
                }
                let twice = |key, first| Err(source.error(format!("`{key}` is in {first} too")));
                $(self.$list.extend(file.$list.into_iter().map(|value| locate(source, value)));)*
                $(for (key, value) in file.$table {
                    if let Some(first) = self.$table.insert(key.clone(), locate(source, value)) {
                        return twice(key, first.file);
                    }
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
            pub fn apply(&mut self, overlay: Self) {
                self.rules.retain(|old| !overlay.rules.iter().any(|new| new.replaces(old)));
                // The first rule that matches a parameter wins, so the overlay's lists go in front.
                $(self.$list.splice(..0, overlay.$list);)*
                $(self.$table.extend(overlay.$table);)*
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
        handles: String,
        by_type: String,
        flags: Newtype,
        enumerations: Newtype,
        hazards: Hazard,
        extensions: Extension,
        functions: Entry,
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
        for file in files.into_iter().filter(|file| file.is_toml()) {
            annotations.add(file, parse_toml(file)?)?;
        }
        Ok(annotations)
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    /// Parameter names with their types.
    #[serde(rename = "match")]
    pub pattern: BTreeMap<String, String>,
    #[serde(default)]
    pub params: BTreeMap<String, String>,
    #[serde(default)]
    pub checks: Vec<String>,
    #[serde(default)]
    pub after: Vec<String>,
    /// It is only for the functions that `extend` adds, so it is not stale.
    #[serde(default)]
    pub extend: bool,
}

impl Rule {
    fn replaces(&self, other: &Self) -> bool {
        self.pattern == other.pattern && self.params.keys().eq(other.params.keys())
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

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queries {
    #[serde(default)]
    pub keys: BTreeMap<String, String>,
    #[serde(default)]
    pub later: BTreeMap<String, String>,
    #[serde(default)]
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
pub(super) struct Hazard {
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
    /// The handle whose `Clone` or `Drop` this function is.
    pub counts: Option<String>,
    /// Only newer headers than the pinned ones have the function.
    pub later: bool,
}
