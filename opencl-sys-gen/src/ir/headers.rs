//! What a header release declares.
//!
//! A whole IR holds every OpenCL version at once, so a name can occur twice with different
//! origins: `CL_DEPTH` comes from an extension up to 1.2 and from `cl.h` after it. In a selected
//! IR each name occurs once.

use std::collections::HashSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::types::{Field, Signature, Type};
use super::version::Version;

/// The version of the JSON form. Raise it when an older generator would misread the new form.
pub(crate) const FORMAT: u32 = 1;

/// Everything that one release of the headers declares, in header order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ir {
    pub format: u32,
    /// Ascending and never empty. Selection drops those above the chosen one.
    pub versions: Vec<Version>,
    pub extensions: Vec<Extension>,
    pub types: Vec<TypeDef>,
    pub constants: Vec<Constant>,
    pub macros: Vec<Macro>,
    pub functions: Vec<Function>,
    /// The fields of the dispatch table, in order.
    pub slots: Vec<Slot>,
    /// What the user should know about the added headers.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Ir {
    /// The newest version; in a selected IR, the chosen one.
    pub fn version(&self) -> Version {
        self.versions.last().copied().unwrap_or_default()
    }

    pub fn extension(&self, name: &str) -> Option<&Extension> {
        self.extensions.iter().find(|e| e.name == name)
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|f| f.name == name)
    }

    /// Only the added items, with all types, since they use the base crate's too.
    pub fn added(&self) -> Self {
        let is_added = |origin: &Origin| origin.added;
        Self {
            types: self.types.clone(),
            ..self.filter(is_added)
        }
    }

    /// The chosen items, each name once. The dispatch table stays whole.
    pub fn filter(&self, chosen: impl Fn(&Origin) -> bool) -> Self {
        Self {
            format: self.format,
            versions: self.versions.clone(),
            extensions: keep(&self.extensions, &chosen),
            types: keep(&self.types, &chosen),
            constants: keep(&self.constants, &chosen),
            macros: keep(&self.macros, &chosen),
            functions: keep(&self.functions, &chosen),
            slots: self.slots.clone(),
            warnings: self.warnings.clone(),
        }
    }

    /// The types, constants and functions.
    pub fn c_names(&self) -> impl Iterator<Item = (&str, &Origin)> {
        fn of(items: &[impl Item]) -> impl Iterator<Item = (&str, &Origin)> {
            items.iter().map(|item| (item.name(), item.origin()))
        }
        (of(&self.types).chain(of(&self.constants))).chain(of(&self.functions))
    }

    /// The signatures of the functions and the slots.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        let functions = self.functions.iter().map(|function| &function.signature);
        functions.chain(self.slots.iter().map(|slot| &slot.signature))
    }

    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut dyn Item> {
        fn of(items: &mut [impl Item + 'static]) -> impl Iterator<Item = &mut dyn Item> {
            items.iter_mut().map(|item| item as &mut dyn Item)
        }
        (of(&mut self.extensions).chain(of(&mut self.types)))
            .chain(of(&mut self.constants).chain(of(&mut self.macros)))
            .chain(of(&mut self.functions).chain(of(&mut self.slots)))
    }
}

/// The chosen items, in order. Of several with one name, a stable one in core OpenCL wins.
pub(crate) fn keep<T: Item + Clone>(items: &[T], chosen: impl Fn(&Origin) -> bool) -> Vec<T> {
    let all = items.iter().enumerate();
    let mut kept = Vec::from_iter(all.filter(|(_, item)| chosen(item.origin())));
    kept.sort_by_key(|(_, item)| {
        let origin = item.origin();
        let (ends, in_extension) = (origin.until.is_some(), origin.extension.is_some());
        (origin.provisional, ends, in_extension)
    });
    let mut seen = HashSet::new();
    kept.retain(|(_, item)| seen.insert(item.name()));
    kept.sort_by_key(|(index, _)| *index);
    kept.into_iter().map(|(_, item)| item.clone()).collect()
}

/// Where an item is declared, and under which conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Origin {
    /// The file name, such as `cl_ext.h`.
    pub header: String,
    /// The first target version at which C sees the item.
    pub since: Version,
    /// The last such version, unless that is the newest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Version>,
    /// The first version in which the item is deprecated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
    /// An added header announces these extensions together with `extension`, so any may have the item.
    #[serde(skip)]
    pub also_in: Vec<String>,
    /// C sees the item only with `CL_ENABLE_BETA_EXTENSIONS`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub provisional: bool,
    /// The item comes from a system header, or from the stand-in for one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub foreign: bool,
    /// The item is among those that `extend` writes, and not in the base crate.
    #[serde(skip)]
    pub added: bool,
    /// Where the item is specified. Set by the annotate stage.
    #[serde(skip)]
    pub link: Option<String>,
}

impl Origin {
    pub fn exists_at(&self, version: Version) -> bool {
        self.since <= version && self.until.is_none_or(|until| version <= until)
    }

    pub fn is_core(&self) -> bool {
        self.extension.is_none() && !self.foreign && !self.provisional
    }

    /// Whether a core item is deprecated at `version`, but not in every version that has it.
    pub fn is_deprecated_later(&self, version: Version) -> bool {
        let is_later = |deprecated| self.since < deprecated && deprecated <= version;
        self.is_core() && self.deprecated.is_some_and(is_later)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Extension {
    pub name: String,
    /// Major, minor and patch, where the headers give them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<[u32; 3]>,
    /// The origin's `extension` is this extension.
    pub origin: Origin,
}

impl Extension {
    /// The version as a `cl_version`.
    pub fn packed_version(&self) -> Option<u32> {
        self.version
            .map(|[major, minor, patch]| major << 22 | minor << 12 | patch)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TypeDef {
    pub name: String,
    pub kind: TypeKind,
    /// The name behind `struct`, where it differs from the typedef's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// For a record that `extend` has read.
    #[serde(skip)]
    pub measured: Option<Measured>,
    /// Set by the annotate stage.
    #[serde(skip)]
    pub traits: Traits,
    pub origin: Origin,
}

/// A record's layout, as the C compiler gives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Measured {
    pub size: u64,
    pub align: u64,
    /// Of each field, or of none.
    pub offsets: Vec<u64>,
    /// Rust passes the record by value as C does. Fields that only pad, an empty array, or an
    /// alignment from a typedef can change the registers or the place on the stack.
    pub passes: bool,
}

/// What a struct can implement in Rust, beyond `Copy` and `Zeroable`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Traits {
    pub debug: bool,
    pub partial_eq: bool,
    pub pod: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum TypeKind {
    Alias(Type),
    /// Declared and never defined, like the struct behind a handle.
    Opaque,
    Record {
        #[serde(default, skip_serializing_if = "Not::not")]
        union: bool,
        /// An alignment above the one that the fields ask for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        align: Option<u64>,
        fields: Vec<Field>,
    },
    Vector {
        element: Type,
        lanes: u64,
        align: u64,
    },
    /// The dispatch table, whose fields are [`Ir::slots`].
    Table,
}

impl TypeKind {
    /// The types that the definition spells.
    pub fn parts(&self) -> Vec<&Type> {
        match self {
            Self::Alias(ty) | Self::Vector { element: ty, .. } => vec![ty],
            Self::Record { fields, .. } => fields.iter().map(|field| &field.ty).collect(),
            Self::Opaque | Self::Table => Vec::new(),
        }
    }

    pub fn mentions(&self) -> Vec<&str> {
        self.parts().into_iter().flat_map(Type::mentions).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Constant {
    pub name: String,
    /// C's type for the value. The annotate stage replaces it with the type of its group.
    #[serde(rename = "type")]
    pub ty: Type,
    pub value: Value,
    /// The comment that it stands under, such as `cl_device_info`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// The header calls it deprecated, and does not say since when. The annotate stage does, in
    /// the origin.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub deprecated: bool,
    /// The constant is added, and a member of the C enum that is its type.
    #[serde(skip)]
    pub in_enum: bool,
    /// Set by the annotate stage.
    #[serde(skip)]
    pub group: Option<Group>,
    /// Nothing names a type, so the constant has that of its literal. Set by the annotate stage.
    #[serde(skip)]
    pub is_guessed: bool,
    /// What a status code usually means, as a clause. Set by the annotate stage.
    #[serde(skip)]
    pub meaning: Option<String>,
    pub origin: Origin,
}

/// The sets of `cl_int` constants that have no type of their own in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Group {
    /// `CL_SUCCESS` and the error codes.
    Error,
    ExecutionStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum Value {
    Int(i128),
    /// An integer that depends on the pointer width.
    ByWidth {
        bits32: i128,
        bits64: i128,
    },
    /// In Rust's notation, since JSON has no `inf` or `NaN`.
    Float(String),
    Text(String),
}

/// A function-like macro that computes with unsigned integers, such as `CL_MAKE_VERSION`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Macro {
    pub name: String,
    pub params: Vec<String>,
    /// Tokens with a space between them. C and Rust read them alike.
    pub body: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Function {
    pub name: String,
    pub signature: Signature,
    /// The loader or a library exports it, so it is at the crate root and not in an extension's table.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub root: bool,
    /// The name that a library exports, which `__asm__` can change.
    #[serde(skip)]
    pub symbol: Option<String>,
    /// The index in [`Ir::slots`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<usize>,
    /// What the C function does. Set by the annotate stage.
    #[serde(skip)]
    pub summary: Option<String>,
    pub origin: Origin,
}

impl Function {
    /// The extension whose table has the function.
    pub fn table(&self) -> Option<&str> {
        self.origin.extension.as_deref().filter(|_| !self.root)
    }

    /// That extension, and the others whose tables have the function.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        let others = self.origin.also_in.iter().filter(|_| !self.root);
        self.table().into_iter().chain(others.map(String::as_str))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slot {
    pub name: String,
    pub signature: Signature,
    /// The origin of the slot's function, which a selected IR may lack.
    pub origin: Origin,
}

/// What the lists of an IR have in common.
pub(crate) trait Item {
    fn name(&self) -> &str;
    fn origin(&self) -> &Origin;
    fn origin_mut(&mut self) -> &mut Origin;
}

macro_rules! items {
    ($($item:ty),*) => {$(
        impl Item for $item {
            fn name(&self) -> &str {
                &self.name
            }

            fn origin(&self) -> &Origin {
                &self.origin
            }

            fn origin_mut(&mut self) -> &mut Origin {
                &mut self.origin
            }
        }
    )*};
}

items!(Extension, TypeDef, Constant, Macro, Function, Slot);
