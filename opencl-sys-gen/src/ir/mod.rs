//! The intermediate representation: what a header release declares, as plain data.
//!
//! A whole IR holds every OpenCL version at once, so a name can occur twice with different
//! origins: `CL_DEPTH` comes from an extension up to 1.2 and from `cl.h` after it. In a selected
//! IR each name occurs once.

mod json;
pub(crate) mod kernels;
mod layout;
mod types;
mod validate;
mod version;

use serde::{Deserialize, Serialize};

pub(crate) use layout::{Target, Types};
pub(crate) use types::{Field, Param, Primitive, Signature, Type};
pub(crate) use validate::{check_nesting, is_identifier};
pub(crate) use version::Version;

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

    /// Only the added items, with all types, since they use the base crate's too.
    pub fn added(&self) -> Self {
        fn added<T: Item + Clone>(items: &[T]) -> Vec<T> {
            items
                .iter()
                .filter(|item| item.origin().added)
                .cloned()
                .collect()
        }
        Self {
            format: self.format,
            versions: self.versions.clone(),
            extensions: added(&self.extensions),
            types: self.types.clone(),
            constants: added(&self.constants),
            macros: added(&self.macros),
            functions: added(&self.functions),
            slots: Vec::new(),
            warnings: self.warnings.clone(),
        }
    }

    pub fn origins_mut(&mut self) -> impl Iterator<Item = &mut Origin> {
        fn of(items: &mut [impl Item]) -> impl Iterator<Item = &mut Origin> {
            items.iter_mut().map(Item::origin_mut)
        }
        (of(&mut self.extensions).chain(of(&mut self.types)))
            .chain(of(&mut self.constants).chain(of(&mut self.macros)))
            .chain(of(&mut self.functions).chain(of(&mut self.slots)))
    }
}

/// Where an item is declared, and under which conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// C sees the item only with `CL_ENABLE_BETA_EXTENSIONS`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub provisional: bool,
    /// The item belongs to Windows or VA-API, and comes from a stand-in header.
    #[serde(default, skip_serializing_if = "is_false")]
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Extension {
    pub name: String,
    /// Major, minor and patch, where the headers give them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<[u32; 3]>,
    /// Its `extension` is this extension.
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
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum TypeKind {
    Alias(Type),
    /// Declared and never defined, like the struct behind a handle.
    Opaque,
    Record {
        #[serde(default, skip_serializing_if = "is_false")]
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
    #[serde(default, skip_serializing_if = "is_false")]
    pub deprecated: bool,
    /// It is added, and a member of the C enum that is its type.
    #[serde(skip)]
    pub in_enum: bool,
    /// Set by the annotate stage.
    #[serde(skip)]
    pub group: Option<Group>,
    /// Set by the annotate stage.
    #[serde(skip)]
    pub doubt: Option<Doubt>,
    /// What a status code usually means, as a clause. Set by the annotate stage.
    #[serde(skip)]
    pub meaning: Option<String>,
    pub origin: Origin,
}

/// Why a constant's type may be wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// Nothing names a type, so it has that of its literal.
    Guessed,
    /// It keeps the type that it was released with, and should have had this one.
    Mistyped(String),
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
    #[serde(default, skip_serializing_if = "is_false")]
    pub root: bool,
    /// Its index in [`Ir::slots`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<usize>,
    /// What it does, unless its slice form's text says that. Set by the annotate stage.
    #[serde(skip)]
    pub summary: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slot {
    pub name: String,
    pub signature: Signature,
    /// That of its function, which a selected IR may lack.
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

fn is_false(value: &bool) -> bool {
    !value
}
