//! C types as the headers spell them. `Display` prints them in Rust's notation, for messages.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum Type {
    Void,
    Primitive(Primitive),
    /// A typedef or a struct in [`Ir::types`](crate::ir::Ir::types).
    Named(String),
    ConstPointer(Box<Type>),
    MutPointer(Box<Type>),
    Array(Box<Type>, u64),
    /// A pointer to a function, which may be null.
    Function(Box<Signature>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Primitive {
    Char,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Long,
    Ulong,
    /// `intptr_t`
    Isize,
    /// `size_t`
    Usize,
    F32,
    F64,
    /// `_Bool`, which Khronos's headers do not use.
    Bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signature {
    pub params: Vec<Param>,
    pub returns: Type,
    /// The function has `__attribute__((ms_abi))`, the calling convention of 64-bit Windows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ms_abi: bool,
}

/// A parameter. One that the header leaves unnamed is `arg1`, `arg2` and so on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Param {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
}

pub(crate) type Field = Param;

impl Type {
    pub fn named(name: &str) -> Self {
        Self::Named(name.to_owned())
    }

    /// `*mut Self`
    pub fn pointer(self) -> Self {
        Self::MutPointer(Box::new(self))
    }

    /// The typedef's name, if the type is just that.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            _ => None,
        }
    }

    /// What a pointer points to.
    pub fn pointee(&self) -> Option<&Type> {
        match self {
            Self::ConstPointer(to) | Self::MutPointer(to) => Some(to),
            _ => None,
        }
    }

    /// Calls `visit` on this type and on each one inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Type)) {
        visit(self);
        match self {
            Self::ConstPointer(inner) | Self::MutPointer(inner) | Self::Array(inner, _) => {
                inner.walk(visit);
            }
            Self::Function(signature) => signature.parts().for_each(|ty| ty.walk(visit)),
            Self::Void | Self::Primitive(_) | Self::Named(_) => {}
        }
    }

    /// The names of all the types that this one spells.
    pub fn mentions(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.walk(&mut |ty| names.extend(ty.name()));
        names
    }
}

impl Signature {
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    /// The parameters' types, then the return type.
    pub fn parts(&self) -> impl Iterator<Item = &Type> {
        let params = self.params.iter().map(|param| &param.ty);
        params.chain([&self.returns])
    }

    pub fn mentions(&self) -> Vec<&str> {
        self.parts().flat_map(Type::mentions).collect()
    }

    /// Whether the two differ at most in the names of parameters.
    pub fn is_like(&self, other: &Self) -> bool {
        self.params.len() == other.params.len()
            && self.ms_abi == other.ms_abi
            && self.parts().zip(other.parts()).all(|pair| match pair {
                (Type::Function(a), Type::Function(b)) => a.is_like(b),
                (a, b) => a == b,
            })
    }
}

impl Primitive {
    /// Each with its name in Rust, and then any other that it has in `core::ffi`.
    const NAMES: [(Self, &[&str]); 16] = [
        (Self::Char, &["c_char"]),
        (Self::I8, &["i8", "c_schar"]),
        (Self::U8, &["u8", "c_uchar"]),
        (Self::I16, &["i16", "c_short"]),
        (Self::U16, &["u16", "c_ushort"]),
        (Self::I32, &["i32", "c_int"]),
        (Self::U32, &["u32", "c_uint"]),
        (Self::I64, &["i64", "c_longlong"]),
        (Self::U64, &["u64", "c_ulonglong"]),
        (Self::Long, &["c_long"]),
        (Self::Ulong, &["c_ulong"]),
        (Self::Isize, &["isize"]),
        (Self::Usize, &["usize"]),
        (Self::F32, &["f32"]),
        (Self::F64, &["f64"]),
        (Self::Bool, &["bool"]),
    ];

    /// The one that has this name in Rust or in `core::ffi`.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::NAMES.iter().find(|row| row.1.contains(&name))?.0)
    }

    /// The name in Rust. Those that start with `c_` are in `core::ffi`.
    pub fn rust_name(self) -> &'static str {
        let row = Self::NAMES.iter().find(|row| row.0 == self);
        row.expect("each has a row").1[0]
    }

    /// The size in bytes, on a Unix whose pointers have `pointer` bytes.
    pub fn size(self, pointer: u64) -> u64 {
        match self {
            Self::Char | Self::I8 | Self::U8 | Self::Bool => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Long | Self::Ulong | Self::Isize | Self::Usize => pointer,
        }
    }

    /// The values that an integer type holds on every system with such pointers.
    pub fn range(self, pointer: u64) -> Option<RangeInclusive<i128>> {
        let bits = match self {
            Self::Long | Self::Ulong => 32,
            _ => self.size(pointer) * 8,
        };
        match self {
            Self::F32 | Self::F64 | Self::Bool => None,
            Self::Char => Some(0..=127),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Long | Self::Isize => {
                Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1)
            }
            _ => Some(0..=(1 << bits) - 1),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("c_void"),
            Self::Primitive(primitive) => f.write_str(primitive.rust_name()),
            Self::Named(name) => f.write_str(name),
            Self::ConstPointer(to) => write!(f, "*const {to}"),
            Self::MutPointer(to) => write!(f, "*mut {to}"),
            Self::Array(of, len) => write!(f, "[{of}; {len}]"),
            Self::Function(signature) => write!(f, "fn{signature}"),
        }
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(Param::to_string).collect();
        write!(f, "({})", params.join(", "))?;
        match &self.returns {
            Type::Void => Ok(()),
            returns => write!(f, " -> {returns}"),
        }
    }
}
