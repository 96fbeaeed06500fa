//! The names whose value or type a device's compiler chooses. No type or constant can be trusted that is
//! made from one.
//!
//! Those are the `CLK_` flags, and the enumerators of an enum that does not fit an `int`. Compilers from
//! C23 on give all of these the enum's type, and older ones only the large ones.

use std::collections::HashMap;

use clang_sys::{CXCursor_EnumDecl, CXType_Int};

use crate::ir::code::Span;
use crate::parse::cursor::Cursor;
use crate::parse::kernels::words::words_in;

/// For the name of each such enumerator, where its enums stand.
pub(super) struct Flags(HashMap<String, Vec<Span>>);

impl Flags {
    pub fn find(top: &[Cursor<'_>]) -> Self {
        let mut enums = HashMap::<_, Vec<_>>::new();
        let all = top
            .iter()
            .flat_map(|item| item.descendants().into_iter().chain([*item]));
        for enumeration in all.filter(|cursor| cursor.kind() == CXCursor_EnumDecl) {
            let mut enumerators = enumeration.children();
            enumerators.retain(|child| child.is_declaration());
            if enumerators
                .iter()
                .any(|each| each.ty().kind() != CXType_Int)
            {
                for each in enumerators {
                    enums
                        .entry(each.name())
                        .or_default()
                        .push(enumeration.offsets());
                }
            }
        }
        Self(enums)
    }

    /// The offset of each use in a part of the outline. Inside its own enum, all agree on an enumerator.
    pub fn uses(&self, outline: &str, part: Span) -> Vec<usize> {
        let is_use = |(at, word): &(usize, &str)| match self.0.get(*word) {
            Some(enums) => !enums.iter().all(|own| own.contains(at)),
            None => word.starts_with("CLK_"),
        };
        words_in(outline, part)
            .filter(is_use)
            .map(|(at, _)| at)
            .collect()
    }
}
