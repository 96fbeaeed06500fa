//! A safe view of libclang's syntax tree: declarations and their types.
//!
//! Each value borrows its unit. libclang answers a question that does not fit a cursor or a type with
//! an invalid one, so every call here is sound while the unit lives.
#![allow(
    non_upper_case_globals,
    reason = "libclang's constants appear in patterns"
)]

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ops::Range;

use clang_sys::*;

use super::clang::{FileId, Unit, place, string};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(CXCursor, PhantomData<&'a ()>);

#[derive(Clone, Copy)]
pub(super) struct Type<'a>(CXType, PhantomData<&'a ()>);

/// The declarations that the parser of headers looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Macro,
    Enumerator,
    Type,
    Function,
    /// A function that only the including file has, such as a `static inline` one.
    Static,
    Variable,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Evaluated {
    Int {
        value: i128,
        signed: bool,
        size: u64,
    },
    Float {
        value: f64,
        size: u64,
    },
    /// The text ends at the literal's first NUL byte, and has U+FFFD for bytes that are not UTF-8.
    Text(String),
}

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

    /// `None` unless this is a macro or a valid declaration.
    pub fn declares(self) -> Option<Kind> {
        Some(match self.kind() {
            _ if self.is_invalid() => return None,
            CXCursor_MacroDefinition => Kind::Macro,
            CXCursor_EnumConstantDecl => Kind::Enumerator,
            CXCursor_TypedefDecl | CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_EnumDecl => {
                Kind::Type
            }
            CXCursor_FunctionDecl if self.is_external() => Kind::Function,
            CXCursor_FunctionDecl => Kind::Static,
            CXCursor_VarDecl => Kind::Variable,
            _ => return None,
        })
    }

    /// The children, and the types and enumerators inside the records among them. In C, those are in
    /// the scope of the record itself.
    pub fn declarations(self) -> Vec<Self> {
        let with_inner = |child: Self| match child.kind() {
            CXCursor_StructDecl | CXCursor_UnionDecl => {
                [vec![child], child.declarations()].concat()
            }
            _ => vec![child],
        };
        self.children().into_iter().flat_map(with_inner).collect()
    }

    /// Whether a declaration has the attribute `aligned`.
    pub fn has_alignment(self) -> bool {
        let is_attribute = |child: &Self| child.kind() == CXCursor_AlignedAttr;
        self.children().iter().any(is_attribute)
    }

    /// The keyword in front of the name, if this declares a tag.
    pub fn keyword(self) -> Option<&'static str> {
        match self.kind() {
            CXCursor_StructDecl => Some("struct"),
            CXCursor_UnionDecl => Some("union"),
            CXCursor_EnumDecl => Some("enum"),
            _ => None,
        }
    }

    /// The value of a variable's initialiser, if that is a constant.
    pub fn evaluate(self) -> Option<Evaluated> {
        // SAFETY: the cursor's unit is live, and the result is read as its kind says, then disposed.
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            if result.is_null() {
                return None;
            }
            let size = self.ty().size().unwrap_or(0);
            let evaluated = match clang_EvalResult_getKind(result) {
                CXEval_Int => {
                    let signed = clang_EvalResult_isUnsignedInt(result) == 0;
                    let value = match signed {
                        true => clang_EvalResult_getAsLongLong(result).into(),
                        false => clang_EvalResult_getAsUnsigned(result).into(),
                    };
                    Some(Evaluated::Int {
                        value,
                        signed,
                        size,
                    })
                }
                CXEval_Float => Some(Evaluated::Float {
                    value: clang_EvalResult_getAsDouble(result),
                    size,
                }),
                CXEval_StrLiteral => {
                    let text = CStr::from_ptr(clang_EvalResult_getAsStr(result));
                    Some(Evaluated::Text(text.to_string_lossy().into_owned()))
                }
                _ => None,
            };
            clang_EvalResult_dispose(result);
            evaluated
        }
    }

    /// The first string literal in a variable's initialiser, as clang prints it: in one piece,
    /// with its prefix, and with octal escapes.
    pub fn string_literal(self) -> Option<String> {
        let mut inside = self.descendants().into_iter();
        let literal = inside.find(|cursor| cursor.kind() == CXCursor_StringLiteral);
        literal.map(Self::name)
    }

    /// The calls in a function, at any depth.
    pub fn calls(self) -> Vec<Self> {
        let mut calls = self.descendants();
        calls.retain(|cursor| cursor.kind() == CXCursor_CallExpr);
        calls
    }

    calls! {
        name -> String = |raw| string(clang_getCursorSpelling(raw));
        /// The name for the linker.
        symbol -> String = |raw| string(clang_Cursor_getMangling(raw));
        comment -> String = |raw| string(clang_Cursor_getRawCommentText(raw));
        /// The children, and those of the enumerations among them.
        children -> Vec<Self> = |raw| collect(|list| clang_visitChildren(raw, visit_child, list));
        /// All that is inside, at any depth.
        descendants -> Vec<Self> = |raw| collect(|list| clang_visitChildren(raw, visit_descendant, list));
        /// The declaration that a call or a name refers to.
        referenced -> Self = |raw| cursor(clang_getCursorReferenced(raw));
        /// The first declaration of what this declares.
        first -> Self = |raw| cursor(clang_getCanonicalCursor(raw));
        is_expression -> bool = |raw| clang_isExpression(raw.kind) != 0;
        is_attribute -> bool = |raw| clang_isAttribute(raw.kind) != 0;
        is_declaration -> bool = |raw| clang_isDeclaration(raw.kind) != 0;
        result_type -> Type<'a> = |raw| ty(clang_getCursorResultType(raw));
        /// The definition of what a call or a name refers to.
        definition -> Self = |raw| cursor(clang_getCursorDefinition(raw));
        /// The offsets in its file at which a declaration starts and ends.
        offsets -> Range<usize> = |raw| {
            let extent = clang_getCursorExtent(raw);
            place(clang_getRangeStart(extent)).2..place(clang_getRangeEnd(extent)).2
        };
        is_invalid -> bool = |raw| clang_isInvalidDeclaration(raw) != 0;
        is_in_system_header -> bool = |raw| clang_Location_isInSystemHeader(clang_getCursorLocation(raw)) != 0;
        is_external -> bool = |raw| clang_getCursorLinkage(raw) == CXLinkage_External;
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

    /// Whether this is a function, and not a pointer to one.
    pub fn is_function(self) -> bool {
        matches!(
            self.canonical().kind(),
            CXType_FunctionProto | CXType_FunctionNoProto
        )
    }

    /// The offset in bytes of a record's member, also of one inside a member without a name.
    pub fn offset_of(self, member: &str) -> Option<u64> {
        let member = CString::new(member).ok()?;
        // SAFETY: the unit is live, and so is the name during the call.
        let bits = unsafe { clang_Type_getOffsetOf(self.0, member.as_ptr()) };
        u64::try_from(bits).ok().map(|bits| bits / 8)
    }

    calls! {
        spelling -> String = |raw| string(clang_getTypeSpelling(raw));
        /// Without typedefs.
        canonical -> Self = |raw| ty(clang_getCanonicalType(raw));
        /// Without `struct`, `union` or `enum` in front.
        bare -> Self = |raw| ty(if raw.kind == CXType_Elaborated { clang_Type_getNamedType(raw) } else { raw });
        declaration -> Cursor<'a> = |raw| cursor(clang_getTypeDeclaration(raw));
        pointee -> Self = |raw| ty(clang_getPointeeType(raw));
        /// The element of an array or a vector.
        element -> Self = |raw| ty(clang_getElementType(raw));
        len -> u64 = |raw| u64::try_from(clang_getNumElements(raw)).unwrap_or(0);
        /// What an atomic type holds.
        value_type -> Self = |raw| ty(clang_Type_getValueType(raw));
        is_const -> bool = |raw| clang_isConstQualifiedType(raw) != 0;
        is_volatile -> bool = |raw| clang_isVolatileQualifiedType(raw) != 0;
        /// `None` for an incomplete type.
        size -> Option<u64> = |raw| u64::try_from(clang_Type_getSizeOf(raw)).ok();
        align -> u64 = |raw| u64::try_from(clang_Type_getAlignOf(raw)).unwrap_or(1);
        address_space -> u32 = |raw| if raw.kind == CXType_Invalid { 0 } else { clang_getAddressSpace(raw) };
        /// A record's fields, those without a name too.
        fields -> Vec<Cursor<'a>> = |raw| collect(|list| clang_Type_visitFields(raw, visit_field, list));
    }
}

/// The cursors that `visit` reaches. `visit` gives its argument to one of the visitors below.
fn collect<'a, R>(visit: impl FnOnce(CXClientData) -> R) -> Vec<Cursor<'a>> {
    let mut list: Vec<CXCursor> = Vec::new();
    visit((&raw mut list).cast());
    list.into_iter().map(cursor).collect()
}

extern "C" fn visit_field(field: CXCursor, list: CXClientData) -> CXVisitorResult {
    // SAFETY: `list` is the vector of `collect`, which nothing else touches during the visit.
    unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(field);
    CXVisit_Continue
}

extern "C" fn visit_descendant(
    child: CXCursor,
    _: CXCursor,
    list: CXClientData,
) -> CXChildVisitResult {
    visit_field(child, list);
    CXChildVisit_Recurse
}

extern "C" fn visit_child(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
    visit_field(child, list);
    match child.kind {
        CXCursor_EnumDecl => CXChildVisit_Recurse,
        _ => CXChildVisit_Continue,
    }
}
