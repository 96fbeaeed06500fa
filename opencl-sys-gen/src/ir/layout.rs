//! Follows typedefs and computes layouts.

use std::collections::{HashMap, HashSet};

use super::headers::{TypeDef, TypeKind, Value};
use super::types::{Primitive, Type};

/// What a layout depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub pointer: u64,
    /// The alignment of an 8-byte number inside a struct.
    pub align8: u64,
}

impl Target {
    pub const X86_64: Self = Self {
        pointer: 8,
        align8: 8,
    };
    pub const I686: Self = Self {
        pointer: 4,
        align8: 4,
    };
    pub const ARM32: Self = Self {
        pointer: 4,
        align8: 8,
    };
    pub const ALL: [Self; 3] = [Self::X86_64, Self::I686, Self::ARM32];
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub size: u64,
    pub align: u64,
    /// Every byte belongs to a number: there is no padding, pointer, `bool` or union.
    pub plain: bool,
}

/// Type definitions by name. The definitions must be free of cycles, which validation checks.
pub(crate) struct Types<'a>(HashMap<&'a str, &'a TypeDef>);

impl<'a> Types<'a> {
    /// Of two definitions with one name, the first counts.
    pub fn new(types: &'a [TypeDef]) -> Self {
        Self(types.iter().rev().map(|t| (t.name.as_str(), t)).collect())
    }

    pub fn get(&self, name: &str) -> Option<&'a TypeDef> {
        self.0.get(name).copied()
    }

    /// The known types among `pending`, and all that their definitions mention in turn.
    pub fn closure(&self, mut pending: Vec<&'a str>) -> HashSet<String> {
        let mut found = HashSet::new();
        while let Some(name) = pending.pop() {
            if let Some(definition) = self.get(name).filter(|t| found.insert(t.name.clone())) {
                pending.extend(definition.kind.mentions());
            }
        }
        found
    }

    /// What `ty` is another name for, if it is a typedef.
    pub fn aliased(&self, ty: &Type) -> Option<&'a Type> {
        match &self.get(ty.name()?)?.kind {
            TypeKind::Alias(target) => Some(target),
            _ => None,
        }
    }

    /// The type at the end of a chain of typedefs.
    pub fn resolve<'t>(&self, ty: &'t Type) -> &'t Type
    where
        'a: 't,
    {
        self.chain(ty).last().unwrap_or(ty)
    }

    /// `ty`, then each type that it is another name for.
    pub fn chain<'t>(&self, ty: &'t Type) -> impl Iterator<Item = &'t Type>
    where
        'a: 't,
    {
        std::iter::successors(Some(ty), |ty| self.aliased(ty))
    }

    pub fn primitive(&self, ty: &Type) -> Option<Primitive> {
        match self.resolve(ty) {
            Type::Primitive(primitive) => Some(*primitive),
            _ => None,
        }
    }

    pub fn is_integer(&self, ty: &Type) -> bool {
        self.primitive(ty)
            .is_some_and(|number| number.range(8).is_some())
    }

    /// Whether the type can be a status code.
    pub fn is_32_bits(&self, ty: &Type) -> bool {
        matches!(self.primitive(ty), Some(Primitive::I32 | Primitive::U32))
    }

    pub fn is_added(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|definition| definition.origin.added)
    }

    /// Whether `ty`, or a field or an element of it at any depth, passes `test`.
    pub fn contains(&self, ty: &Type, test: &dyn Fn(&Type) -> bool) -> bool {
        match self.resolve(ty) {
            ty if test(ty) => true,
            Type::Array(of, _) => self.contains(of, test),
            Type::Named(name) => self.get(name).is_some_and(|definition| {
                let mut parts = definition.kind.parts().into_iter();
                parts.any(|part| self.contains(part, test))
            }),
            _ => false,
        }
    }

    /// Whether a constant of type `ty` can have exactly this value.
    pub fn holds(&self, ty: &Type, value: &Value) -> bool {
        let fits = |number: &i128, pointer| {
            let range = self.primitive(ty).and_then(|p| p.range(pointer));
            range.is_some_and(|range| range.contains(number))
        };
        match value {
            Value::Int(number) => fits(number, 4),
            Value::ByWidth { bits32, bits64 } => fits(bits32, 4) && fits(bits64, 8),
            Value::Float(text) => {
                let is_float = matches!(self.primitive(ty), Some(Primitive::F32 | Primitive::F64));
                is_float && text.parse::<f64>().is_ok()
            }
            Value::Text(text) => matches!(ty, Type::ConstPointer(_)) && !text.contains('\0'),
        }
    }

    /// `None` for a type that has no size, or an absurd one, and for the dispatch table.
    pub fn layout(&self, ty: &Type, target: Target) -> Option<Layout> {
        let scalar = |size: u64, plain| {
            let align = if size == 8 { target.align8 } else { size };
            Some(Layout { size, align, plain })
        };
        let array = |of: &Type, len: u64| {
            let element = self.layout(of, target)?;
            let size = element
                .size
                .checked_mul(len)
                .filter(|size| *size < 1 << 30)?;
            Some(Layout { size, ..element })
        };
        let name = match self.resolve(ty) {
            Type::Void => return None,
            Type::Primitive(primitive) => {
                return scalar(
                    primitive.size(target.pointer),
                    *primitive != Primitive::Bool,
                );
            }
            Type::Array(of, len) => return array(of, *len),
            Type::Named(name) => name,
            _ => return scalar(target.pointer, false),
        };
        let (layout, align) = match &self.get(name)?.kind {
            TypeKind::Vector {
                element,
                lanes,
                align,
            } => (array(element, *lanes)?, *align),
            TypeKind::Record {
                union,
                align,
                fields,
            } => {
                let mut all = Layout {
                    size: 0,
                    align: 1,
                    plain: !union,
                };
                for field in fields {
                    let one = self.layout(&field.ty, target)?;
                    let offset = if *union {
                        0
                    } else {
                        all.size.next_multiple_of(one.align)
                    };
                    all.plain &= one.plain && offset == all.size;
                    all.size = all.size.max(offset + one.size);
                    all.align = all.align.max(one.align);
                }
                (all, align.unwrap_or(1))
            }
            _ => return None,
        };
        let align = align.max(layout.align);
        let size = layout
            .size
            .checked_next_multiple_of(align)
            .filter(|size| *size < 1 << 30)?;
        let plain = layout.plain && size == layout.size;
        Some(Layout { size, align, plain })
    }
}
