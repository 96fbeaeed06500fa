//! The types that kernels share with the host, with the device's layouts.

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use crate::error::Result;
use crate::input::MAX_DEPTH;
use crate::ir::kernels::{Data, Definition, Field, Kind, Label, Number, Place, Record};
use crate::parse::cursor::{Cursor, Type};

/// The most fields of one struct, with those of the structs inside it. libclang visits them all for
/// each offset.
const MAX_FIELDS: usize = 4096;
const MAX_SIZE: u64 = 1 << 28;

pub(super) const SCALARS: [(&str, u64, &[CXTypeKind]); 11] = [
    ("char", 1, &[CXType_Char_S, CXType_SChar]),
    // A pointer to `void` takes bytes.
    ("uchar", 1, &[CXType_UChar, CXType_Void]),
    ("short", 2, &[CXType_Short]),
    ("ushort", 2, &[CXType_UShort]),
    ("int", 4, &[CXType_Int]),
    ("uint", 4, &[CXType_UInt]),
    ("long", 8, &[CXType_Long]),
    ("ulong", 8, &[CXType_ULong]),
    ("half", 2, &[CXType_Half]),
    ("float", 4, &[CXType_Float]),
    ("double", 8, &[CXType_Double]),
];

pub(super) struct Types<'a> {
    /// The first typedef of each struct, union and enum, whose name it takes.
    typedefs: HashMap<usize, Cursor<'a>>,
    definitions: Vec<Definition>,
    /// For each definition, its fields at all levels, and how many levels there are.
    extents: Vec<(usize, usize)>,
    by_declaration: HashMap<usize, usize>,
    seen_typedefs: HashSet<usize>,
}

pub(super) fn label(cursor: Cursor<'_>) -> Label {
    let location = cursor.location();
    // Newer versions of clang describe what has no name.
    let name = Some(cursor.name()).filter(|name| !name.contains(' '));
    Label {
        name: name.unwrap_or_default(),
        comment: cursor.comment(),
        place: Place {
            file: location.file_name.trim_start_matches("./").into(),
            line: location.line,
        },
    }
}

pub(super) fn scalar_named(name: &str) -> Option<Number> {
    scalar_where(|(scalar, ..)| *scalar == name.trim_start_matches("signed "))
}

pub(super) fn scalar(ty: Type<'_>) -> Option<Number> {
    scalar_where(|(.., kinds)| kinds.contains(&ty.canonical().kind()))
}

fn scalar_where(test: impl Fn(&(&str, u64, &[CXTypeKind])) -> bool) -> Option<Number> {
    let (scalar, scalar_size, _) = SCALARS.into_iter().find(test)?;
    Some(Number {
        scalar,
        scalar_size,
        lanes: 1,
    })
}

impl<'a> Types<'a> {
    pub fn new(top: &[Cursor<'a>]) -> Self {
        let mut typedefs = HashMap::new();
        for typedef in top
            .iter()
            .filter(|cursor| cursor.kind() == CXCursor_TypedefDecl)
        {
            let target = typedef.underlying_type().bare();
            if matches!(target.kind(), CXType_Record | CXType_Enum) {
                typedefs
                    .entry(target.canonical().declaration().id())
                    .or_insert(*typedef);
            }
        }
        Self {
            typedefs,
            definitions: Vec::new(),
            extents: Vec::new(),
            by_declaration: HashMap::new(),
            seen_typedefs: HashSet::new(),
        }
    }

    pub fn finish(self) -> Vec<Definition> {
        self.definitions
    }

    /// `user` is the parameter that has the type.
    pub fn data(&mut self, ty: Type<'_>, user: &Label) -> Result<Data> {
        self.read(ty, user, &user.name, 0)
    }

    /// `user` is a parameter or a field. A type without a name gets `path`.
    fn read(&mut self, ty: Type<'_>, user: &Label, path: &str, depth: usize) -> Result<Data> {
        let refuse = |why: &str| {
            let (name, ty) = (&user.name, ty.spelling().replace("__private ", ""));
            Err(user.place.error(format!(
                "`{name}` has the type `{ty}`, which Rust cannot hold: {why}"
            )))
        };
        let canonical = ty.canonical();
        if depth > MAX_DEPTH {
            return refuse(&format!(
                "it is nested deeper than the limit of {MAX_DEPTH}"
            ));
        } else if canonical.size().is_some_and(|size| size > MAX_SIZE) {
            return refuse(&format!(
                "it is larger than the limit of {} MiB",
                MAX_SIZE >> 20
            ));
        }
        let data = match canonical.kind() {
            CXType_Pointer => Data::Address,
            CXType_Atomic => self.read(canonical.value_type(), user, path, depth + 1)?,
            CXType_ConstantArray if canonical.len() > 0 => {
                let array = if ty.kind() == CXType_ConstantArray {
                    ty
                } else {
                    canonical
                };
                Data::Array(
                    self.read(array.element(), user, path, depth + 1)?.into(),
                    array.len(),
                )
            }
            CXType_ConstantArray | CXType_IncompleteArray => {
                return refuse("an array needs a length above 0");
            }
            CXType_ExtVector => match (scalar(canonical.element()), canonical.len()) {
                (Some(number), lanes @ (2 | 3 | 4 | 8 | 16)) => {
                    Data::Number(Number { lanes, ..number })
                }
                _ => return refuse("it is no vector of OpenCL C"),
            },
            CXType_Record | CXType_Enum if canonical.size().is_none() => {
                return refuse("it is never defined");
            }
            CXType_Record if canonical.size() == Some(0) => return refuse("it is empty"),
            CXType_Record | CXType_Enum => Data::Defined(self.define(canonical, path, depth)?),
            CXType_Bool => {
                return refuse("its size and its bits differ between devices; use `uchar`");
            }
            _ => match scalar(canonical) {
                Some(number) => Data::Number(number),
                None => return refuse("it is no number, vector, array, struct, union or enum"),
            },
        };
        self.note_typedef(ty.bare(), &data);
        Ok(data)
    }

    /// Gives Rust an alias, if this is a typedef of the user's that has not named a type already.
    fn note_typedef(&mut self, ty: Type<'_>, data: &Data) {
        if ty.kind() != CXType_Typedef || !self.seen_typedefs.insert(ty.declaration().id()) {
            return;
        }
        let label = label(ty.declaration());
        let is_built_in = label.place.file.is_empty() || ty.declaration().is_in_system_header();
        let is_same =
            matches!(data, Data::Defined(at) if self.definitions[*at].label.name == label.name);
        if !is_built_in && !is_same {
            self.push(label, Kind::Alias(data.clone()), (0, 0));
        }
    }

    fn define(&mut self, ty: Type<'_>, path: &str, depth: usize) -> Result<usize> {
        let declaration = ty.declaration();
        if let Some(&index) = self.by_declaration.get(&declaration.id()) {
            return Ok(index);
        }
        let mut named = label(declaration);
        if let Some(typedef) = self
            .typedefs
            .get(&declaration.id())
            .map(|typedef| label(*typedef))
        {
            named.name = typedef.name;
            named.comment = if named.comment.is_empty() {
                typedef.comment
            } else {
                named.comment
            };
        } else if named.name.is_empty() {
            named.name = path.into();
        }
        let (kind, extent) = match ty.kind() {
            CXType_Enum => (enumeration(declaration, &named)?, (0, 0)),
            _ => self.record(ty, &named, depth)?,
        };
        let index = self.push(named, kind, extent);
        self.by_declaration.insert(declaration.id(), index);
        Ok(index)
    }

    fn record(
        &mut self,
        ty: Type<'_>,
        named: &Label,
        depth: usize,
    ) -> Result<(Kind, (usize, usize))> {
        let (cursors, mut fields, mut unnamed) = (ty.fields(), Vec::new(), 0);
        let (mut count, mut levels) = (cursors.len(), 0);
        for cursor in &cursors {
            let label = label(*cursor);
            if cursor.is_bit_field() {
                return Err(label.place.error(format!(
                    "`{}` is a bit-field, which Rust cannot hold",
                    label.name
                )));
            }
            unnamed += usize::from(label.name.is_empty());
            let path = match label.name.as_str() {
                "" => format!("{}_anon{unnamed}", named.name),
                name => format!("{}_{name}", named.name),
            };
            let data = self.read(cursor.ty(), &label, &path, depth + 1)?;
            let inner = self.extent(&data);
            (count, levels) = (count + inner.0, levels.max(inner.1 + 1));
            if count > MAX_FIELDS || levels > MAX_DEPTH {
                let limits =
                    format!("{MAX_FIELDS} fields or {MAX_DEPTH} levels, with those inside it");
                return Err(named
                    .place
                    .error(format!("`{}` passes the limit of {limits}", named.name)));
            }
            let size = cursor.ty().size().unwrap_or_default();
            fields.push(Field {
                label,
                offset: 0,
                size,
                data,
            });
        }
        for (field, cursor) in fields.iter_mut().zip(cursors) {
            field.offset = cursor
                .offset()
                .ok_or_else(|| field.label.place.error("clang gives this field no offset"))?;
        }
        let record = Record {
            is_union: ty.declaration().kind() == CXCursor_UnionDecl,
            size: ty.size().unwrap_or_default(),
            align: ty.align(),
            fields,
        };
        Ok((Kind::Record(record), (count, levels)))
    }

    fn extent(&self, data: &Data) -> (usize, usize) {
        match data {
            Data::Array(element, _) => self.extent(element),
            Data::Defined(index) => self.extents[*index],
            Data::Number(_) | Data::Address => (0, 0),
        }
    }

    fn push(&mut self, label: Label, kind: Kind, extent: (usize, usize)) -> usize {
        self.definitions.push(Definition { label, kind });
        self.extents.push(extent);
        self.definitions.len() - 1
    }
}

fn enumeration(declaration: Cursor<'_>, named: &Label) -> Result<Kind> {
    let number = scalar(declaration.integer_type()).ok_or_else(|| {
        named
            .place
            .error(format!("Rust cannot hold the values of `{}`", named.name))
    })?;
    let value = |constant: Cursor<'_>| match number.scalar.starts_with('u') {
        true => (label(constant), constant.unsigned_value().into()),
        false => (label(constant), constant.signed_value().into()),
    };
    let constants = declaration
        .children()
        .into_iter()
        .filter(|cursor| cursor.kind() == CXCursor_EnumConstantDecl);
    Ok(Kind::Enum(number, constants.map(value).collect()))
}
