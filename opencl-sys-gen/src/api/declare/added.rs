//! What a function that `extend` adds gets beyond the built-in rules. Its file is the user's own, so
//! no released signature is at stake, and the defaults can be bolder.

use std::collections::BTreeMap;

use super::{Declarer, Outcome, matches};
use crate::api::schema::Annotations;
use crate::api::words::{PASS, Word};
use crate::emit::StatusIn;
use crate::ir::{Function, Param, Primitive, Signature, Type, TypeKind, Types};

impl Annotations {
    pub fn is_status(&self, ty: &Type, types: &Types) -> bool {
        self.is_own_status(ty, types) || types.chain(ty).any(|ty| ty.name() == Some("cl_int"))
    }

    fn is_own_status(&self, ty: &Type, types: &Types) -> bool {
        let listed = &self.status_types;
        (types.chain(ty)).any(|ty| listed.iter().any(|own| **own == ty.to_string()))
    }
}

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

    /// Where the slice form looks for the status, or would if the function had one.
    pub fn status_in(&self, function: &Function, outcome: &Outcome) -> Option<StatusIn> {
        let Signature { params, returns } = &function.signature;
        let entry = self.annotations.functions.get(&function.name);
        let is_errcode = |(index, param): &(usize, &Param)| match outcome.forms().first() {
            Some(form) => (form.words.get(&form.signature.params[*index].name))
                .is_some_and(|word| word.name == "errcode"),
            None => self.would_be_errcode(function, param),
        };
        let is_integer = |ty: &Type| {
            self.types
                .primitive(ty)
                .is_some_and(|own| own.range(8).is_some())
        };
        match params.iter().enumerate().find(is_errcode) {
            Some((_, param)) => matches!(&param.ty, Type::MutPointer(to) if is_integer(to))
                .then(|| StatusIn::Errcode(param.name.clone())),
            None => {
                let is_value = entry.is_some_and(|own| own.returns.is_some());
                (!is_value && self.is_status(returns) && is_integer(returns))
                    .then_some(StatusIn::Result)
            }
        }
    }

    fn would_be_errcode(&self, function: &Function, param: &Param) -> bool {
        let (annotations, signature) = (self.annotations, &function.signature);
        let entry = annotations.functions.get(&function.name);
        let rules = annotations
            .rules
            .iter()
            .filter(|own| matches(own, signature));
        let mut tables =
            (entry.map(|own| &own.params).into_iter()).chain(rules.map(|own| &own.params));
        let word = tables.find_map(|words| words.get(&param.name).cloned());
        match word.or_else(|| self.default_word(function, param)) {
            Some(word) => word.trim() == "errcode",
            // OpenCL's way to make an object, with another name for `errcode_ret`.
            None => {
                signature.params.last() == Some(param)
                    && self.types.resolve(&signature.returns).pointee().is_some()
                    && matches!(&param.ty, Type::MutPointer(to) if self.is_status(to))
            }
        }
    }

    pub(super) fn is_status(&self, ty: &Type) -> bool {
        self.annotations.is_status(ty, &self.types)
    }

    /// The name of the table of codes for a status of this type, unless OpenCL's own will do.
    pub(super) fn status_table(&self, function: &Function, ty: &Type) -> Option<(String, Type)> {
        let is_own = self.is_own_status(ty);
        let needs_table = is_own || self.is_status(ty) && (function.root || self.has_own_codes);
        (function.origin.added && needs_table).then(|| (format!("STATUSES_OF_{ty}"), ty.clone()))
    }

    fn is_own_status(&self, ty: &Type) -> bool {
        self.annotations.is_own_status(ty, &self.types)
    }

    /// The macro reads a callback's parameters, so its type must be written out.
    pub(super) fn spell_out_callbacks(
        &self,
        signature: &mut Signature,
        words: &BTreeMap<String, Word>,
    ) {
        for param in &mut signature.params {
            let Some(word) = words.get(&param.name).filter(|own| own.name == "callback") else {
                continue;
            };
            param.ty = self.types.resolve(&param.ty).clone();
            // The macro finds the user's data by its name, which a typedef need not give.
            if let (Type::Function(callback), Some(data)) = (&mut param.ty, word.link("data"))
                && callback.params.iter().all(|own| own.name != data)
            {
                let untyped = Type::MutPointer(Box::new(Type::Void));
                let params = callback.params.iter_mut();
                let mut candidates = params.filter(|own| *self.types.resolve(&own.ty) == untyped);
                if let (Some(only), None) = (candidates.next(), candidates.next()) {
                    only.name = data;
                }
            }
        }
    }
}
