//! Makes what bindgen read from added headers agree with the C compiler's layouts and symbols.
//!
//! bindgen drops a typedef's alignment, and pads by guesses. Here each type gets the C compiler's
//! alignment and offsets, or is left out.

use std::collections::HashMap;

use super::clang::Clang;
use super::cursor::{self, Cursor, Kind};
use super::declarations::{Declarations, PADDING};
use super::tree::{Config, Place, Tree};
use super::types::NESTED;
use crate::error::Result;
use crate::ir::{Field, Measured, Primitive, Type, TypeKind};

/// Whether this system's C compiler puts `_` in front of each symbol, which its loader takes off.
const HAS_PREFIX: bool = cfg!(target_vendor = "apple") || cfg!(all(windows, target_arch = "x86"));

pub(super) fn follow(
    clang: &Clang,
    tree: &Tree,
    config: Config,
    declared: &mut Declarations,
) -> Result<()> {
    let unit = clang.parse(&tree.path("main.c"), &tree.main(config), &tree.args(config))?;
    let mut follower = Follower {
        declared,
        unaligned: HashMap::new(),
    };
    for cursor in Cursor::root(&unit).declarations() {
        // Khronos's types are the base crate's.
        let place = || tree.place(&cursor.location().file_name);
        let is_khronos = || matches!(place(), Place::Header(at) if !tree.headers[at].is_added);
        match cursor.declares() {
            Some(Kind::Function) => follower.function(cursor),
            Some(Kind::Type) if !is_khronos() => follower.definition(&cursor.name(), cursor.ty()),
            _ => {}
        }
    }
    Ok(())
}

struct Follower<'a> {
    declared: &'a mut Declarations,
    /// What each typedef that changes an alignment stands for. Fields and parameters get that type.
    unaligned: HashMap<String, Type>,
}

impl Follower<'_> {
    fn function(&mut self, cursor: Cursor) {
        let (name, symbol) = (cursor.name(), cursor.symbol());
        if let Some(signature) = self.declared.functions.get_mut(&name) {
            let params = signature.params.iter_mut().map(|param| &mut param.ty);
            for ty in params.chain([&mut signature.returns]) {
                *ty = unalign(ty, &self.unaligned);
                if matches!(ty, Type::Array(..)) {
                    let cause = "it passes one of the compiler's vectors by value";
                    self.declared.flaws.insert(name.clone(), cause.into());
                }
            }
        }
        let bare = symbol.strip_prefix('_').filter(|_| HAS_PREFIX);
        (self.declared.symbols).insert(name, bare.unwrap_or(&symbol).to_owned());
    }

    fn definition(&mut self, name: &str, c_type: cursor::Type) {
        // A name that Rust has too has got an underscore.
        let names = [name.to_owned(), format!("{name}_")];
        let found = |name| Some((name, self.declared.types.get(name)?.clone()));
        let Some((name, kind)) = names.iter().find_map(found) else {
            return;
        };
        let followed = match kind {
            // The fields are the C library's own business.
            _ if name == "FILE" => Ok(TypeKind::Opaque),
            TypeKind::Alias(target) => self.alias(name, target, c_type),
            // The other case is `typedef struct x *x`.
            TypeKind::Record { union, fields, .. } if !c_type.canonical().fields().is_empty() => {
                self.record(name, union, fields, c_type)
            }
            other => Ok(other),
        };
        match followed {
            Ok(kind) => _ = self.declared.types.insert(name.clone(), kind),
            Err(cause) => self.declared.leave_out_type(name, cause.into()),
        }
    }

    /// Follows the record without a name that `ty` is, or that it holds or points to.
    fn nested(&mut self, ty: &Type, c_type: cursor::Type) {
        let c_type = c_type.canonical();
        match ty {
            Type::Named(name) if name.contains(NESTED) => self.definition(name, c_type),
            Type::Array(of, _) => self.nested(of, c_type.element()),
            Type::ConstPointer(to) | Type::MutPointer(to) => self.nested(to, c_type.pointee()),
            _ => {}
        }
    }

    /// Only a struct can have an alignment of its own in Rust.
    fn alias(&mut self, name: &str, target: Type, c_type: cursor::Type) -> Followed {
        self.nested(&target, c_type);
        if c_type.align() == natural_align(c_type) {
            return Ok(TypeKind::Alias(target));
        }
        let ty = unalign(&target, &self.unaligned);
        self.unaligned.insert(name.to_owned(), ty.clone());
        let layout = measure(c_type, natural_align(c_type), Vec::new(), false)?;
        let (union, fields) = match ty.name().and_then(|name| self.declared.types.get(name)) {
            Some(TypeKind::Record { union, fields, .. }) => (*union, fields.clone()),
            _ => (false, vec![field("value", ty)]),
        };
        let align = Some(layout.align);
        self.declared.layouts.insert(name.to_owned(), layout);
        Ok(TypeKind::Record {
            union,
            align,
            fields,
        })
    }

    fn record(
        &mut self,
        name: &str,
        union: bool,
        mut read: Vec<Field>,
        c_type: cursor::Type,
    ) -> Followed {
        read.retain(|field| !field.name.starts_with(PADDING));
        let members = c_type.canonical().fields();
        if members.len() != read.len() || members.iter().any(|member| member.is_bit_field()) {
            return Err("it has bit-fields");
        }
        let (mut fields, mut offsets, mut end, mut least_align) = (Vec::new(), Vec::new(), 0, 1);
        let mut passes = c_type.align() == natural_align(c_type);
        for (Field { name, ty }, member) in read.into_iter().zip(members) {
            let align = natural_align(member.ty());
            let atomic = innermost(member.ty()).value_type();
            if atomic.size().is_some() && atomic.align() != align {
                return Err("an `_Atomic` field changes its layout");
            }
            let offset = member.offset().filter(|offset| offset % align == 0);
            let offset = offset.ok_or("it is packed")?;
            if offset > u64::next_multiple_of(end, align) {
                let bytes = Type::Array(Box::new(Type::Primitive(Primitive::U8)), offset - end);
                fields.push(field(&format!("{PADDING}_{end}"), bytes));
                offsets.push(end);
                passes = false;
            }
            self.nested(&ty, member.ty());
            fields.push(field(&name, unalign(&ty, &self.unaligned)));
            offsets.push(offset);
            let size = member.ty().size().unwrap_or(0);
            passes &= align == member.ty().align() && size > 0;
            end = offset + size;
            least_align = least_align.max(align);
        }
        let layout = measure(c_type, least_align, offsets, passes)?;
        let align = Some(layout.align).filter(|align| *align > least_align);
        self.declared.layouts.insert(name.to_owned(), layout);
        Ok(TypeKind::Record {
            union,
            align,
            fields,
        })
    }
}

type Followed<T = TypeKind> = Result<T, &'static str>;

fn measure(
    c_type: cursor::Type,
    least_align: u64,
    offsets: Vec<u64>,
    passes: bool,
) -> Followed<Measured> {
    match (c_type.size().unwrap_or(0), c_type.align()) {
        (_, align) if align < least_align => Err("it is packed"),
        (size, align) if size % align != 0 => Err("its size is no multiple of its alignment"),
        (size, align) => Ok(Measured {
            size,
            align,
            offsets,
            passes,
        }),
    }
}

fn field(name: &str, ty: Type) -> Field {
    let name = name.to_owned();
    Field { name, ty }
}

fn unalign(ty: &Type, unaligned: &HashMap<String, Type>) -> Type {
    let found = ty.name().and_then(|name| unaligned.get(name));
    found.unwrap_or(ty).clone()
}

/// The alignment without that of any typedef.
fn natural_align(c_type: cursor::Type) -> u64 {
    innermost(c_type).align()
}

/// The type without typedefs and arrays. bindgen makes an array of a vector.
fn innermost(c_type: cursor::Type) -> cursor::Type {
    match c_type.canonical().element() {
        none if none.kind() == clang_sys::CXType_Invalid => c_type.canonical(),
        element => innermost(element),
    }
}
