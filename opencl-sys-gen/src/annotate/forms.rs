//! What a function becomes in the slice form.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::availability::{Availability, Builds};
use super::deps::ItemDeps;
use super::schema::Hazard;
use super::words::Word;
use crate::ir::{Function, Signature, Type};
use crate::rust::{Prefix, ident, spell};

/// In a file of `extend`, the module with a `Symbol` for each function of a library.
pub(crate) const SYMBOLS: &str = "__symbols";

pub(super) enum Outcome {
    Forms(Vec<Form>),
    /// `Clone` or `Drop` of this handle.
    Counts(String),
    RawOnly(String),
}

/// One declaration for `#[cl_api]`.
pub(crate) struct Form {
    pub function: Function,
    pub name: String,
    pub module: String,
    pub summary: String,
    /// Without any, the form is safe.
    pub hazards: Vec<Hazard>,
    pub is_provisional: bool,
    pub(super) signature: Signature,
    /// By the parameter's name. A parameter that another's word fills in has none.
    pub(super) words: BTreeMap<String, Word>,
    /// The type in the word `returns`.
    pub(super) returns: Option<TokenStream>,
    /// If the function has status codes that OpenCL lacks, their C type.
    pub(super) status: Option<Type>,
    /// The names in the annotations' checks.
    pub(super) checked: BTreeSet<String>,
    /// What was taken for granted, since only the header speaks of the function.
    pub(super) guesses: Vec<String>,
    /// The words on the function itself.
    pub(super) attributes: Vec<TokenStream>,
    pub(super) deps: ItemDeps,
}

impl Form {
    /// What `#[cl_api]` reads. The macro judges this here, and the emit stage adds documentation.
    pub fn declaration(&self, prefix: Prefix) -> TokenStream {
        let tokens = |text: &str| {
            text.parse::<TokenStream>()
                .expect("the text was read before")
        };
        let params = self.signature.params.iter().map(|param| {
            let word = self
                .words
                .get(&param.name)
                .filter(|word| word.meaning.is_some());
            let word = word.map(|word| tokens(&word.text)).into_iter();
            let (name, ty) = (ident(&param.name), tokens(&spell(&param.ty, prefix)));
            quote!(#(#[#word])* #name: #ty)
        });
        let returns = Some(&self.signature.returns).filter(|ty| **ty != Type::Void);
        let returns = returns.map(|ty| tokens(&spell(ty, prefix))).into_iter();
        let qualifier = tokens(if self.hazards.is_empty() {
            "safe"
        } else {
            "unsafe"
        });
        let (name, attributes) = (ident(&self.function.name), &self.attributes);
        quote!(#(#[#attributes])* pub #qualifier fn #name(#(#params),*) #(-> #returns)*;)
    }
}

impl Outcome {
    pub fn forms(&self) -> &[Form] {
        match self {
            Self::Forms(forms) => forms,
            _ => &[],
        }
    }

    /// Drops the forms that need what the selection lacks, and marks the provisional ones.
    pub fn keep_available(&mut self, availability: &Availability) {
        let Self::Forms(forms) = self else { return };
        let missing = availability.missing(&forms[0].deps).cloned();
        forms.retain_mut(|form| {
            let builds = availability.of(&form.deps);
            form.is_provisional |= !builds.contains(Builds::STABLE);
            builds.contains(Builds::PROVISIONAL)
        });
        if let Some(name) = missing.filter(|_| forms.is_empty()) {
            *self = Self::RawOnly(format!("it needs `{name}`, which this selection lacks"));
        }
    }
}
