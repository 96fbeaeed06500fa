//! The TOML annotations of the slice form. Any file may hold any table, and they are merged.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use serde::Deserialize;

use crate::annotate::parse_toml;
use crate::error::{Error, Result};

/// An annotation, with the file that messages about it name.
pub(super) struct Located<T> {
    pub file: String,
    value: T,
}

impl<T> Located<T> {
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
        }

        #[derive(Default)]
        pub(super) struct Annotations {
            $(pub $list: Vec<Located<$element>>,)*
            $(pub $table: Table<$value>,)*
        }

        impl Annotations {
            fn merge(&mut self, name: &str, file: File) -> Result<()> {
                $(self.$list.extend(file.$list.into_iter().map(|value| locate(name, value)));)*
                $(for (key, value) in file.$table {
                    if let Some(first) = self.$table.insert(key.clone(), locate(name, value)) {
                        return Err(Error::at(name, format!("`{key}` is in {} too", first.file)));
                    }
                })*
                Ok(())
            }
        }
    };
}

schema! {
    lists {
        words: String,
        numbers: String,
        rules: Rule,
    }
    tables {
        handles: String,
        by_type: String,
        flags: Newtype,
        enumerations: Newtype,
        info: Queries,
        hazards: Hazard,
        extensions: Extension,
        functions: Entry,
    }
}

fn locate<T>(file: &str, value: T) -> Located<T> {
    Located {
        file: file.to_owned(),
        value,
    }
}

impl Annotations {
    pub fn read(files: &[(String, String)]) -> Result<Self> {
        let mut annotations = Self::default();
        for (name, text) in files.iter().filter(|(name, _)| name.ends_with(".toml")) {
            annotations.merge(name, parse_toml(Path::new(name), text)?)?;
        }
        Ok(annotations)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    /// Parameter names with their types.
    #[serde(rename = "match")]
    pub pattern: BTreeMap<String, String>,
    #[serde(default)]
    pub params: BTreeMap<String, String>,
    #[serde(default)]
    pub checks: Vec<String>,
}

#[derive(Deserialize)]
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queries {
    pub keys: BTreeMap<String, String>,
    #[serde(default)]
    pub later: BTreeMap<String, String>,
    #[serde(default)]
    pub readers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hazard {
    pub reason: String,
    pub duty: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extension {
    /// The oldest and the newest version whose functions have the same signatures.
    pub versions: [String; 2],
}

/// A function, or one more form of it. A form inherits what it leaves out, except its safety.
#[derive(Default, Deserialize)]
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
