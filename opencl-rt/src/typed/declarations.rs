//! What `#[cl_kernels]` and `#[derive(ClType)]` say of a program, as plain data.
//!
//! Only the macros' output names these types, and each build makes that output anew.
#![allow(missing_docs, missing_debug_implementations)]

use std::any::TypeId;

use crate::build::signature::{NamedType, Number, TypeKind};
use crate::source::carried_name;

#[derive(Clone, Copy)]
pub struct Declarations<'a> {
    /// The path and the bytes of each source. They are one program, in this order.
    pub sources: &'a [(&'a str, &'a [u8])],
    /// The same for each file that they may include.
    pub includes: &'a [(&'a str, &'a [u8])],
    pub include_dirs: &'a [&'a str],
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: &'a [&'a str],
    pub options: &'a [&'a str],
    /// Each type parameter, with the name of its scalar in OpenCL C.
    pub generics: &'a [(&'a str, &'a str)],
    /// Each macro that is chosen at load, with its value as OpenCL C and, if it is one, as an integer.
    pub constants: &'a [(&'a str, (String, Option<i128>))],
    /// The versions of OpenCL C to choose from, such as `3.0`, newest first.
    pub standards: &'a [&'a str],
    /// Whether the generator wrote the declarations, and so has stated each type's C name.
    pub is_generated: bool,
    pub kernels: &'a [Kernel<'a>],
}

#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub name: &'static str,
    /// Whether a person has vouched for it.
    pub is_safe: bool,
    /// Whether the checked source has it.
    pub is_checked: bool,
    pub params: &'a [Param],
}

pub struct Param {
    pub name: &'static str,
    /// The exact name in C, where another parameter's is alike.
    pub c_name: Option<&'static str>,
    /// What the kernel calls the type, or that of the elements.
    pub c_type: Option<&'static str>,
    pub takes: Takes,
    pub is_mut: bool,
}

#[derive(Clone, Copy)]
pub enum Takes {
    Value(Type),
    Array(Type),
    Local(Type),
    Pipe(Type),
    Image,
    Sampler,
}

/// A Rust type, where a parameter or a field has it.
#[derive(Clone, Copy)]
pub struct Type {
    pub layout: &'static Layout,
    /// The type's last name as it is written there, or that of its elements.
    pub spelling: &'static str,
}

pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    pub(crate) shape: Shape,
}

pub(crate) enum Shape {
    /// The built-in types that it can stand for. The first is the usual one.
    BuiltIn(&'static [&'static str]),
    /// A pointer, or an unsigned integer of its size.
    Address,
    Array(&'static Layout, usize),
    /// A struct or a union.
    Record(fn() -> TypeId, &'static [Field]),
    Padding,
}

pub struct Field {
    /// Empty for a struct or union whose members count as its parent's.
    pub name: &'static str,
    pub offset: usize,
    pub ty: Type,
}

impl<'a> Declarations<'a> {
    pub(crate) fn kernels_where(&self, keep: fn(&Kernel<'_>) -> bool) -> Vec<Kernel<'a>> {
        self.kernels.iter().copied().filter(keep).collect()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &(&str, &[u8])> {
        self.sources.iter().chain(self.includes)
    }

    /// What messages call the program.
    pub(super) fn name(&self) -> String {
        Vec::from_iter(self.sources.iter().map(|(path, _)| carried_name(path))).join(", ")
    }
}

impl Layout {
    pub(crate) const fn of<T>(name: &'static str, shape: Shape) -> Self {
        let size = size_of::<T>();
        Self { name, size, shape }
    }

    pub const fn record<T: 'static>(name: &'static str, fields: &'static [Field]) -> Self {
        Self::of::<T>(name, Shape::Record(TypeId::of::<T>, fields))
    }
}

impl Takes {
    /// The type that the kernel's is compared with. An image has none.
    pub(super) fn ty(self) -> Option<Type> {
        match self {
            Self::Value(ty) | Self::Array(ty) | Self::Local(ty) | Self::Pipe(ty) => Some(ty),
            Self::Image => None,
            Self::Sampler => Some(Type {
                layout: &const { Layout::of::<usize>("&Sampler", Shape::BuiltIn(&["sampler_t"])) },
                spelling: "",
            }),
        }
    }
}

impl Type {
    /// The built-in types that this one stands for. A spelling such as `cl_float3` picks one.
    pub(super) fn built_in_names(self) -> &'static [&'static str] {
        let Shape::BuiltIn(names) = self.layout.shape else {
            return &[];
        };
        let is_spelled = |name: &&str| self.spelling.strip_prefix("cl_") == Some(name);
        (names.iter().position(is_spelled)).map_or(names, |at| &names[at..=at])
    }

    pub(super) fn is_record(self) -> bool {
        matches!(self.layout.shape, Shape::Record(..))
    }

    /// What a launch by name takes the type for.
    pub(super) fn as_named_type(self) -> NamedType {
        let kind = match self.built_in_names().first() {
            Some(&"sampler_t") => TypeKind::Sampler,
            Some(name) => Number::parse(name).map_or(TypeKind::Other, TypeKind::Number),
            None if self.is_record() => TypeKind::Record,
            None => TypeKind::Other,
        };
        let size = self.layout.size;
        NamedType { kind, size }
    }

    /// An array's element and length.
    pub(super) fn element(self) -> Option<(Self, usize)> {
        match self.layout.shape {
            Shape::Array(layout, len) => Some((Self { layout, ..self }, len)),
            _ => None,
        }
    }

    /// What a kernel most likely calls it.
    pub(super) fn usual_c_name(self) -> String {
        let (mut inner, mut lengths) = (self, String::new());
        while let Some((element, len)) = inner.element() {
            (inner, lengths) = (element, format!("{lengths}[{len}]"));
        }
        let name = inner.built_in_names().first().unwrap_or(&inner.layout.name);
        format!("{name}{lengths}")
    }

    pub(super) fn rust_name(self) -> String {
        match (self.element(), self.built_in_names()) {
            (Some((element, len)), _) => format!("[{}; {len}]", element.rust_name()),
            (_, [_]) if self.spelling.starts_with("cl_") => self.spelling.into(),
            _ => self.layout.name.into(),
        }
    }
}
