//! What a function that `extend` adds gets beyond the built-in rules. Its file is the user's own, so
//! no released signature is at stake, and the defaults can be bolder.

use std::collections::BTreeMap;

use super::Declarer;
use crate::api::words::{PASS, Word};
use crate::ir::{Function, Param, Primitive, Signature, Type, TypeKind};

impl Declarer<'_> {
    /// The word of a parameter that no entry, rule or table covers under its own type's name.
    pub(super) fn default_word(&self, function: &Function, param: &Param) -> Option<String> {
        let mut chain = self.types.chain(&param.ty);
        if let Some((_, word)) = chain.find_map(|ty| self.word_for_type(&ty.to_string())) {
            return Some(word);
        }
        let signature = &function.signature;
        let is_errcode = |to: &Type| {
            signature.params.last() == Some(param)
                && self.is_own_status(to)
                && !self.is_status(&signature.returns)
        };
        let word = match self.types.resolve(&param.ty) {
            Type::ConstPointer(to) if **to == Type::Primitive(Primitive::Char) => "text",
            Type::MutPointer(to) if is_errcode(to) => "errcode",
            Type::Primitive(_) => PASS,
            Type::Named(name) if self.types.get(name)?.kind != TypeKind::Opaque => PASS,
            _ => return None,
        };
        Some(word.to_owned())
    }

    /// What a result that is not a status becomes. A plain `int` could be either, unless the status
    /// is written elsewhere.
    pub(super) fn default_result(&self, returns: &Type, has_errcode: bool) -> Option<String> {
        let annotations = self.annotations;
        let named = self
            .types
            .chain(returns)
            .filter_map(Type::name)
            .find_map(|name| {
                let is_newtype = annotations.flags.contains_key(name)
                    || annotations.enumerations.contains_key(name);
                let handle = annotations.handles.get(name).map(|own| own.to_string());
                handle.or(is_newtype.then(|| self.names.of_type(name)))
            });
        named.or(match self.types.primitive(returns)? {
            Primitive::Bool => None,
            Primitive::I32 if !has_errcode => None,
            number => Some(number.rust_name().to_owned()),
        })
    }

    pub(super) fn is_status(&self, ty: &Type) -> bool {
        self.is_own_status(ty) || self.types.chain(ty).any(|ty| ty.name() == Some("cl_int"))
    }

    /// The name of the table of codes for a status of this type, unless OpenCL's own will do.
    pub(super) fn status_table(&self, function: &Function, ty: &Type) -> Option<(String, Type)> {
        let is_own = self.is_own_status(ty);
        let needs_table = is_own || self.is_status(ty) && (function.root || self.has_own_codes);
        (function.origin.added && needs_table).then(|| (format!("STATUSES_OF_{ty}"), ty.clone()))
    }

    fn is_own_status(&self, ty: &Type) -> bool {
        let listed = &self.annotations.status_types;
        (self.types.chain(ty)).any(|ty| listed.iter().any(|own| **own == ty.to_string()))
    }

    /// The macro reads a callback's parameters, so its type must be written out.
    pub(super) fn spell_out_callbacks(
        &self,
        signature: &mut Signature,
        words: &BTreeMap<String, Word>,
    ) {
        for param in &mut signature.params {
            if words
                .get(&param.name)
                .is_some_and(|word| word.name == "callback")
            {
                param.ty = self.types.resolve(&param.ty).clone();
            }
        }
    }
}
