//! The types of variables and expressions.

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use crate::ir::code::{Shape, Space, Span, Type};
use crate::ir::kernels::Number;
use crate::parse::cursor::{Cursor, Type as ClangType};
use crate::parse::kernels::params::{name_of, target_of};
use crate::parse::kernels::preprocess::is_in_text;
use crate::parse::kernels::types::scalar;

/// What a struct or a union holds, at any depth.
#[derive(Clone, Copy, Default)]
struct Contents {
    has_holes: bool,
    has_union: bool,
    has_integer_vector: bool,
}

#[derive(Default)]
pub(super) struct Types {
    /// By the id of a record's declaration.
    records: HashMap<usize, Contents>,
    /// The items that a constant which is chosen at load takes part in.
    pub chosen: Vec<Span>,
    /// The names of the types that have been read.
    pub names: HashSet<String>,
}

impl Types {
    /// Whether no constant that is chosen at load takes part in a declaration.
    pub fn is_fixed(&self, declaration: Cursor<'_>) -> bool {
        let offset = declaration.location().offset;
        !is_in_text(declaration) || !self.chosen.iter().any(|item| item.contains(&offset))
    }

    /// `None` if the checks know no such type.
    pub fn read(&mut self, ty: ClangType<'_>) -> Option<Type> {
        let canonical = ty.canonical();
        let mut name = name_of(canonical);
        let mut has_holes = false;
        let shape = match canonical.kind() {
            CXType_Void => Shape::Void,
            CXType_Bool => Shape::Bool,
            CXType_Pointer => return self.pointer_to(ty, canonical.pointee()),
            CXType_ConstantArray => {
                let element = self.read(target_of(ty))?;
                // A typedef's name stays right if the length depends on a constant.
                (name, has_holes) = (name_of(ty), element.has_holes);
                // A typedef may promise an alignment that only the first element has.
                let is_aligned = element.size.is_multiple_of(element.align);
                (is_aligned && !element.is_pointer()).then(|| Shape::Array(element.into()))?
            }
            CXType_Record => {
                let contents = self.contents(canonical);
                has_holes = contents.has_holes;
                let has_union = contents.has_union;
                Shape::Record { has_union }
            }
            CXType_Atomic => {
                name = format!("atomic_{}", scalar(canonical.value_type())?);
                Shape::Opaque
            }
            // A constant could change which integer it is.
            CXType_Enum if !self.is_fixed(canonical.declaration()) => return None,
            CXType_OCLEvent => Shape::Opaque,
            CXType_OCLSampler => Shape::Sampler,
            CXType_OCLImage1dRO..=CXType_OCLImage3dRW => Shape::Image {
                is_read_write: canonical.kind() >= CXType_OCLImage1dRW,
            },
            _ => {
                let number = number(canonical)?;
                (name, has_holes) = (number.to_string(), number.lanes == 3);
                Shape::Number(number)
            }
        };
        self.names.insert(name.clone());
        Some(Type {
            is_fixed: match shape {
                Shape::Array(_) => self.chosen.is_empty(),
                Shape::Record { .. } => self.is_fixed(canonical.declaration()),
                _ => true,
            },
            shape,
            name,
            // The checks divide by sizes.
            size: Some(canonical.size().unwrap_or(1)).filter(|size| *size > 0)?,
            align: ty.align(),
            named_align: canonical.align(),
            has_holes,
            is_volatile: canonical.is_volatile(),
        })
    }

    /// The type of a value or a parameter. libclang shows a parameter that is written as an array,
    /// and what is computed from it, as that array.
    pub fn read_value(&mut self, ty: ClangType<'_>) -> Option<Type> {
        match ty.canonical().kind() {
            CXType_ConstantArray | CXType_IncompleteArray => self.pointer_to(ty, ty.canonical()),
            _ => self.read(ty),
        }
    }

    /// `qualified` has the address space.
    fn pointer_to(&mut self, pointer: ClangType<'_>, qualified: ClangType<'_>) -> Option<Type> {
        let target = self
            .read(target_of(pointer))
            .filter(|ty| !ty.is_pointer())?;
        Some(pointer_type(space(qualified), target))
    }

    /// Whether an array or a struct has a vector of integers in it.
    pub fn holds_integer_vector(&mut self, ty: ClangType<'_>) -> bool {
        let ty = ty.canonical();
        ty.kind() != CXType_ExtVector && self.contents(ty).has_integer_vector
    }

    fn contents(&mut self, ty: ClangType<'_>) -> Contents {
        match ty.kind() {
            CXType_ConstantArray => return self.contents(ty.element().canonical()),
            CXType_Record => {}
            kind => {
                let has_holes = kind == CXType_ExtVector && ty.len() == 3;
                return Contents {
                    has_holes,
                    has_union: false,
                    has_integer_vector: kind == CXType_ExtVector
                        && number(ty).is_some_and(|number| !number.is_float()),
                };
            }
        }
        if let Some(contents) = self.records.get(&ty.declaration().id()) {
            return *contents;
        }
        let fields = Vec::from_iter(ty.fields().iter().map(|field| field.ty().canonical()));
        let sizes = fields.iter().map(|field| field.size().unwrap_or(0));
        let is_union = ty.declaration().kind() == CXCursor_UnionDecl;
        let filled = match is_union {
            true => sizes.min().unwrap_or(0),
            false => sizes.sum(),
        };
        let mut contents = Contents {
            has_holes: !self.is_fixed(ty.declaration()) || Some(filled) != ty.size(),
            has_union: is_union,
            has_integer_vector: false,
        };
        for field in fields {
            let inner = self.contents(field);
            contents.has_holes |= inner.has_holes;
            contents.has_union |= inner.has_union;
            contents.has_integer_vector |= inner.has_integer_vector;
        }
        self.records.insert(ty.declaration().id(), contents);
        contents
    }
}

fn pointer_type(space: Space, target: Type) -> Type {
    Type {
        shape: Shape::Pointer(space, target.into()),
        name: String::new(),
        size: 8,
        align: 8,
        named_align: 8,
        has_holes: false,
        is_volatile: false,
        is_fixed: true,
    }
}

pub(super) fn space(ty: ClangType<'_>) -> Space {
    match ty.canonical().address_space() {
        1 => Space::Global,
        2 => Space::Local,
        3 => Space::Constant,
        _ => Space::Private,
    }
}

fn number(ty: ClangType<'_>) -> Option<Number> {
    match ty.kind() {
        CXType_Enum => scalar(ty.declaration().integer_type()),
        CXType_ExtVector if matches!(ty.len(), 2 | 3 | 4 | 8 | 16) => Some(Number {
            lanes: ty.len(),
            ..scalar(ty.element())?
        }),
        _ => scalar(ty),
    }
}
