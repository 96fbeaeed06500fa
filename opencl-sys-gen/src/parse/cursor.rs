//! A safe view of libclang's syntax tree: declarations and their types.
//!
//! Each value borrows its unit. libclang answers a question that does not fit a cursor or a type with
//! an invalid one, so every call here is sound while the unit lives.
#![allow(
    non_upper_case_globals,
    reason = "libclang's constants appear in patterns"
)]

use std::marker::PhantomData;

use clang_sys::*;

use super::clang::{FileId, Unit, descendants, place, string};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(CXCursor, PhantomData<&'a ()>);

#[derive(Clone, Copy)]
pub(super) struct Type<'a>(CXType, PhantomData<&'a ()>);

/// Where a name stands, or the macro call that made it.
pub(super) struct Location {
    pub file: FileId,
    pub file_name: String,
    pub line: usize,
    pub offset: usize,
}

/// Methods that each make one call on the wrapped value.
macro_rules! calls {
    ($($(#[$doc:meta])* $name:ident -> $output:ty = |$raw:ident| $call:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $output {
            let $raw = self.0;
            // SAFETY: the unit is live, and each string is fresh from libclang.
            unsafe { $call }
        }
    )*};
}

fn cursor<'a>(raw: CXCursor) -> Cursor<'a> {
    Cursor(raw, PhantomData)
}

fn ty<'a>(raw: CXType) -> Type<'a> {
    Type(raw, PhantomData)
}

impl<'a> Cursor<'a> {
    pub fn root(unit: &'a Unit<'_>) -> Self {
        // SAFETY: the unit is live.
        cursor(unsafe { clang_getTranslationUnitCursor(unit.raw()) })
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    /// Tells declarations apart.
    pub fn id(self) -> usize {
        self.0.data[0].addr()
    }

    calls! {
        name -> String = |raw| string(clang_getCursorSpelling(raw));
        comment -> String = |raw| string(clang_Cursor_getRawCommentText(raw));
        children -> Vec<Self> = |raw| descendants(raw).into_iter().map(cursor).collect();
        ty -> Type<'a> = |raw| ty(clang_getCursorType(raw));
        /// What a typedef stands for.
        underlying_type -> Type<'a> = |raw| ty(clang_getTypedefDeclUnderlyingType(raw));
        /// The integer that an enum is stored as.
        integer_type -> Type<'a> = |raw| ty(clang_getEnumDeclIntegerType(raw));
        signed_value -> i64 = |raw| clang_getEnumConstantDeclValue(raw);
        unsigned_value -> u64 = |raw| clang_getEnumConstantDeclUnsignedValue(raw);
        is_definition -> bool = |raw| clang_isCursorDefinition(raw) != 0;
        is_bit_field -> bool = |raw| clang_Cursor_isBitField(raw) != 0;
        /// A field's offset in bytes.
        offset -> Option<u64> = |raw| u64::try_from(clang_Cursor_getOffsetOfField(raw)).ok().map(|bits| bits / 8);
        /// The file that an `#include` found.
        included_file -> String = |raw| string(clang_getFileName(clang_getIncludedFile(raw)));
        params -> Vec<Self> = |raw| {
            let count = u32::try_from(clang_Cursor_getNumArguments(raw)).unwrap_or(0);
            (0..count).map(|index| cursor(clang_Cursor_getArgument(raw, index))).collect()
        };
        location -> Location = |raw| {
            let (file, line, offset) = place(clang_getCursorLocation(raw));
            Location { file: FileId::new(file), file_name: string(clang_getFileName(file)), line: line as usize, offset }
        };
        /// The declaration as C, with its attributes and without its body.
        printed -> String = |raw| {
            let policy = clang_getCursorPrintingPolicy(raw);
            clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);
            let text = string(clang_getCursorPrettyPrinted(raw, policy));
            clang_PrintingPolicy_dispose(policy);
            text
        };
    }
}

impl<'a> Type<'a> {
    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    calls! {
        spelling -> String = |raw| string(clang_getTypeSpelling(raw));
        /// Without typedefs.
        canonical -> Self = |raw| ty(clang_getCanonicalType(raw));
        /// Without `struct`, `union` or `enum` in front.
        bare -> Self = |raw| ty(if raw.kind == CXType_Elaborated { clang_Type_getNamedType(raw) } else { raw });
        declaration -> Cursor<'a> = |raw| cursor(clang_getTypeDeclaration(raw));
        pointee -> Self = |raw| ty(clang_getPointeeType(raw));
        /// That of an array or a vector.
        element -> Self = |raw| ty(clang_getElementType(raw));
        len -> u64 = |raw| u64::try_from(clang_getNumElements(raw)).unwrap_or(0);
        /// What an atomic type holds.
        value_type -> Self = |raw| ty(clang_Type_getValueType(raw));
        is_const -> bool = |raw| clang_isConstQualifiedType(raw) != 0;
        /// `None` for an incomplete type.
        size -> Option<u64> = |raw| u64::try_from(clang_Type_getSizeOf(raw)).ok();
        align -> u64 = |raw| u64::try_from(clang_Type_getAlignOf(raw)).unwrap_or(1);
        address_space -> u32 = |raw| if raw.kind == CXType_Invalid { 0 } else { clang_getAddressSpace(raw) };
    }

    /// A record's fields, those without a name too.
    pub fn fields(self) -> Vec<Cursor<'a>> {
        extern "C" fn visit(field: CXCursor, list: CXClientData) -> CXVisitorResult {
            // SAFETY: `list` is the vector below, which nothing else touches during the visit.
            unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(field);
            CXVisit_Continue
        }
        let mut list: Vec<CXCursor> = Vec::new();
        // SAFETY: the unit is live, and `visit` expects this vector.
        unsafe { clang_Type_visitFields(self.0, visit, (&raw mut list).cast()) };
        list.into_iter().map(cursor).collect()
    }
}
