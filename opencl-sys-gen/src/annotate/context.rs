//! What the names, the forms and the values of the slice form are all decided from.

use std::collections::HashSet;

use super::guards::Guards;
use super::input::Input;
use super::schema::{Annotations, Located};
use crate::ir::{Type, Types};

pub(super) struct Context<'a> {
    pub input: &'a Input,
    pub annotations: &'a Annotations,
    pub guards: &'a Guards,
    /// Those of the selection.
    pub types: Types<'a>,
    /// The C names that `extend` adds.
    pub added: HashSet<&'a str>,
}

impl<'a> Context<'a> {
    pub fn new(input: &'a Input, guards: &'a Guards) -> Self {
        let added = input.ir.c_names().filter(|(_, origin)| origin.added);
        Self {
            input,
            annotations: &input.annotations,
            guards,
            types: Types::new(&input.ir.types),
            added: added.map(|(name, _)| name).collect(),
        }
    }

    /// Whether a value of this type, from an added function, is a status code.
    pub fn is_status(&self, ty: &Type) -> bool {
        self.is_listed_status(ty) || self.types.chain(ty).any(|ty| ty.name() == Some("cl_int"))
    }

    pub fn is_listed_status(&self, ty: &Type) -> bool {
        let listed = &self.annotations.status_types;
        (self.types.chain(ty)).any(|ty| listed.iter().any(|name| **name == ty.to_string()))
    }

    /// What C passes for the handle `c_name`: that type, or for a struct, a pointer to it.
    pub fn raw_handle(&self, c_name: &str) -> Type {
        let named = Type::named(c_name);
        let resolved = self.types.resolve(&named).name();
        match resolved.and_then(|name| self.types.get(name)) {
            Some(_) => named.pointer(),
            None => named,
        }
    }

    /// The name of the handle that a C value of this type is.
    pub fn handle_of(&self, ty: &Type) -> Option<&'a Located<String>> {
        let (handles, types) = (&self.annotations.handles, &self.types);
        let is_it = |c_name: &str| match (self.raw_handle(c_name), ty.pointee()) {
            (Type::MutPointer(object), Some(to)) => types.resolve(&object) == types.resolve(to),
            (raw, _) => raw == *ty,
        };
        let found = handles.iter().find(|(c_name, _)| is_it(c_name));
        found.map(|(_, name)| name)
    }
}
