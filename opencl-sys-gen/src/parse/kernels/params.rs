//! Which functions are kernels, and what each of their parameters takes.

use clang_sys::*;

use super::types::{Types, label, scalar_named};
use super::words::is_word;
use crate::error::Result;
use crate::ir::kernels::{Data, Label, Param, Takes};
use crate::parse::cursor::{Cursor, Type};

/// clang's numbers for the address spaces.
const GLOBAL: u32 = 1;
const LOCAL: u32 = 2;
const CONSTANT: u32 = 3;

/// Words that say where a value is and how it may be used, and not what it is.
const QUALIFIERS: &str = "const volatile restrict __private __generic __global __constant __local __read_only __write_only __read_write";

/// libclang has no kind for the attribute. The words are keywords, so no name can be one.
pub(super) fn is_kernel(function: &Cursor<'_>) -> bool {
    let is_keyword = |word| matches!(word, "kernel" | "__kernel");
    function.kind() == CXCursor_FunctionDecl
        && function.is_definition()
        && function.printed().split(|c| !is_word(c)).any(is_keyword)
}

pub(super) fn param(cursor: Cursor<'_>, types: &mut Types<'_>) -> Result<Param> {
    let (label, ty) = (label(cursor), cursor.ty());
    let (canonical, mut type_name) = (ty.canonical(), name_of(ty));
    let words = canonical.spelling();
    let has_word = |word| words.split(' ').any(|part| part == word);
    let (takes, is_written) = match canonical.kind() {
        CXType_Pointer | CXType_ConstantArray | CXType_IncompleteArray => {
            let target = target_of(ty);
            type_name = name_of(target);
            // An array has its elements' qualifiers itself.
            let qualified = if canonical.kind() == CXType_Pointer {
                canonical.pointee()
            } else {
                canonical
            };
            let data = types.data(target, &label)?;
            match qualified.address_space() {
                GLOBAL => (Takes::Array(data), !qualified.is_const()),
                CONSTANT => (Takes::Array(data), false),
                LOCAL => (Takes::Local(data), false),
                _ => {
                    return Err(label.place.error(format!(
                        "`{}` must point to global, constant or local memory",
                        label.name
                    )));
                }
            }
        }
        CXType_OCLSampler => (Takes::Sampler, false),
        CXType_Pipe => {
            let data;
            (data, type_name) = packet(cursor, &label, types)?;
            (Takes::Pipe(data), has_word("write_only"))
        }
        CXType_OCLImage1dRO..=CXType_OCLImage3dRW => (Takes::Image, !has_word("__read_only")),
        _ => (Takes::Value(types.data(ty, &label)?), false),
    };
    if label.name.is_empty() {
        return Err(label.place.error("each parameter of a kernel needs a name"));
    } else if ["typeof", "(unnamed", "(anonymous"]
        .iter()
        .any(|mark| type_name.contains('(') && type_name.contains(mark))
    {
        let advice = "needs a name that the device can be asked about; give it one with `typedef`";
        return Err(label
            .place
            .error(format!("the type of `{}` {advice}", label.name)));
    }
    Ok(Param {
        label,
        takes,
        is_written,
        type_name,
    })
}

/// What a pointer or an array parameter leads to, with as many of its typedefs as can be kept.
pub(super) fn target_of(mut ty: Type<'_>) -> Type<'_> {
    loop {
        ty = match ty.bare().kind() {
            CXType_Pointer => return ty.pointee(),
            CXType_ConstantArray | CXType_IncompleteArray => return ty.element(),
            CXType_Typedef => ty.declaration().underlying_type(),
            _ => ty.canonical(),
        };
    }
}

/// libclang does not tell a pipe's packet. It is the type that the declaration names, or built in.
fn packet(mut cursor: Cursor<'_>, label: &Label, types: &mut Types<'_>) -> Result<(Data, String)> {
    while let Some(named) = cursor
        .children()
        .into_iter()
        .find(|child| child.kind() == CXCursor_TypeRef)
    {
        if named.ty().canonical().kind() != CXType_Pipe {
            return Ok((types.data(named.ty(), label)?, name_of(named.ty())));
        }
        cursor = named.ty().declaration();
    }
    let whole = name_of(cursor.ty().canonical());
    let name = whole.rsplit("pipe ").next().unwrap_or_default();
    let number = scalar_named(name).ok_or_else(|| {
        label
            .place
            .error(format!("Rust cannot hold the packets of `{}`", label.name))
    })?;
    Ok((Data::Number(number), name.into()))
}

/// The type's name, as a driver reports it.
pub(super) fn name_of(ty: Type<'_>) -> String {
    let spelling = ty.spelling();
    // The qualifiers of a stored pointer's target are part of its type.
    if let Some(end) = spelling.rfind('*') {
        return spelling[..=end].into();
    }
    let words = spelling
        .split(' ')
        .filter(|word| !QUALIFIERS.split(' ').any(|qualifier| qualifier == *word));
    Vec::from_iter(words)
        .join(" ")
        .replace(" [", "[")
        .replace("unsigned ", "u")
}
