//! What each parameter adds to the signature and the body.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use super::{Scope, local};
use crate::parse::api::{Closure, Param, Word};
use crate::plan::api::{Role, Step};
use crate::syntax::{FunctionType, Type};

/// The parts of a function, each in the order of the C parameters.
#[derive(Default)]
pub struct Pieces {
    pub generics: Vec<TokenStream>,
    pub inputs: Vec<TokenStream>,
    /// Counts, then fixed values. Guards can see both.
    pub measure: Vec<TokenStream>,
    pub fix: Vec<TokenStream>,
    /// Whatever the arguments point into. It comes after the guards, since it can allocate.
    pub prepare: Vec<TokenStream>,
    pub arguments: Vec<TokenStream>,
    /// Statements for after success.
    pub collect: Vec<TokenStream>,
    /// The type of each part of the result, and a `Result` of it.
    pub results: Vec<(TokenStream, TokenStream)>,
}

/// The variable that holds what was prepared for a parameter.
pub fn holder(name: &Ident) -> Ident {
    local(&format_ident!("held_{name}").to_string())
}

pub fn adopt(ty: &Type, raw: &Ident, scope: &Scope) -> TokenStream {
    let Scope { helpers, owner, .. } = scope;
    let trusted = quote_spanned!(ty.span()=> <#ty as #helpers::convert::FromRaw>::adopt);
    quote!(unsafe { #trusted(#raw, #owner) })
}

impl Pieces {
    pub fn of(steps: &[Step<'_>], scope: &Scope) -> Self {
        let mut pieces = Self::default();
        for step in steps {
            let argument = pieces.add(step, scope);
            pieces.arguments.push(argument);
        }
        pieces
    }

    /// Returns the C argument.
    fn add(&mut self, step: &Step<'_>, scope: &Scope) -> TokenStream {
        let Param { name, ty, .. } = step.param;
        let helpers = &scope.helpers;
        match &step.role {
            Role::Pass => self.inputs.push(quote!(#name: #ty)),
            Role::PerCall => {}
            Role::Key(kind) => {
                self.generics.push(quote!(Value));
                self.inputs.push(quote!(#name: #kind<Value>));
            }
            Role::Count { first, others } => {
                let (label, len) = (first.name.to_string(), length(first, scope));
                self.measure
                    .push(quote!(let #name: #ty = #helpers::args::count(#label, #len)?;));
                for other in others {
                    let (other_label, other_len) = (other.name.to_string(), length(other, scope));
                    self.measure.push(quote! {
                        #helpers::args::same_len((#label, #len), #other_label, (#other_len).into())?;
                    });
                }
            }
            Role::Part { owner, method } => {
                let held = holder(owner);
                return quote!(#held.#method());
            }
            Role::Callback {
                closure,
                pointer,
                data,
            } => {
                return self.callback(name, closure, pointer, data, scope);
            }
            Role::Word(word) => return self.word(step, word, scope),
        }
        quote!(#name)
    }

    fn word(&mut self, step: &Step<'_>, word: &Word, scope: &Scope) -> TokenStream {
        let Param { name, ty, .. } = step.param;
        let (helpers, held, label) = (&scope.helpers, holder(name), name.to_string());
        // C declares some inputs without `const`.
        let constness = (ty.pointer() == Some(true)).then(|| quote!(.cast_mut()));
        match word {
            Word::From {
                ty: from,
                with,
                by_pointer,
            } => {
                self.inputs.push(quote!(#name: #from));
                let raw = if *by_pointer { quote!(_) } else { quote!(#ty) };
                let to_raw =
                    quote_spanned!(from.span()=> <#from as #helpers::convert::ToRaw<#raw>>::to_raw);
                let with = (!with.is_empty()).then(|| quote!(| (#with)));
                let value = quote!(#to_raw(&#name) #with);
                if !by_pointer {
                    return value;
                }
                // C gets a copy, so it can do no harm by writing there.
                self.prepare.push(quote!(let mut #held = #value;));
                quote!(&raw mut #held)
            }
            Word::Fixed(value) => {
                self.fix.push(quote!(let #name: #ty = #value;));
                quote!(#name)
            }
            Word::Array {
                element,
                optional,
                out,
                untyped,
                ..
            } => {
                let cast = untyped.then(|| quote!(.cast()));
                let mutability = out.then(|| quote!(mut));
                let (mut input, mut items) = (quote!(&#mutability [#element]), quote!(#name));
                if *optional {
                    input = quote!(::std::option::Option<#input>);
                    items = quote!(#name.unwrap_or_default());
                }
                self.inputs.push(quote!(#name: #input));
                if *out {
                    return quote!(#helpers::args::start_out(#items) #cast);
                }
                let raw_slice = quote_spanned!(element.span()=> <#element as #helpers::convert::Element>::raw_slice);
                self.prepare.push(quote!(let #held = #raw_slice(#items);));
                quote!(#helpers::args::start(&*#held) #constness #cast)
            }
            Word::Host { raw, out, .. } => {
                let element = match self.generics.len() {
                    0 => format_ident!("T"),
                    taken => format_ident!("T{taken}"),
                };
                let (kind, memory) = match (raw, out) {
                    (true, true) => (quote!(*mut), quote!(#name)),
                    (true, false) => (quote!(*const), quote!(#name)),
                    (false, true) => (quote!(&mut), quote!(&raw mut *#name)),
                    (false, false) => (quote!(&), quote!(#name)),
                };
                self.generics.push(quote!(#element: #helpers::Pod));
                self.inputs.push(quote!(#name: #kind [#element]));
                quote!(#helpers::args::start(#memory) #constness .cast())
            }
            Word::Text => {
                self.inputs.push(quote!(#name: &str));
                self.prepare
                    .push(quote!(let #held = #helpers::args::Text::new(#label, #name)?;));
                quote!(#held.as_ptr() #constness)
            }
            Word::Strings { is_text, sizes, .. } => {
                let (element, make) = match is_text {
                    true if sizes.is_none() => (quote!(str), quote!(to_terminated)),
                    true => (quote!(str), quote!(to_text)),
                    false => (quote!([u8]), quote!(to_bytes)),
                };
                self.inputs.push(quote!(#name: &[&#element]));
                self.prepare
                    .push(quote!(let #held = #helpers::args::Pointers::#make(#label, #name)?;));
                quote!(#held.starts())
            }
            Word::Out { ty, optional } => {
                self.prepare
                    .push(quote!(let mut #held = #helpers::convert::blank::<#ty>();));
                let value = adopt(ty, &held, scope);
                if !optional {
                    self.results.push((quote!(#ty), value));
                    return quote!(&raw mut #held);
                }
                self.inputs
                    .push(quote!(#name: ::std::option::Option<&mut ::std::option::Option<#ty>>));
                self.collect
                    .push(quote!(if let Some(#name) = #name { *#name = #value.ok(); }));
                quote!(if #name.is_some() { &raw mut #held } else { ::std::ptr::null_mut() })
            }
            Word::InOut(ty) => {
                self.inputs.push(quote!(#name: &mut #ty));
                quote!(#helpers::args::start_out(::std::slice::from_mut(#name)))
            }
            Word::Errcode => {
                self.prepare.push(quote!(let mut #held = 0;));
                quote!(&raw mut #held)
            }
            Word::Native { objects, .. } => {
                self.inputs.push(quote! {
                    #name: impl FnOnce(&[*mut ::std::ffi::c_void]) + Send + 'static
                });
                self.prepare.push(quote! {
                    let mut #held = #helpers::callback::Native::new(
                        ::std::boxed::Box::new(#name),
                        &#helpers::convert::Element::raw_slice(#objects),
                    );
                });
                self.collect.push(quote!(#held.keep();));
                quote!(Some(#helpers::callback::Native::run))
            }
            Word::List { .. } | Word::Info { .. } | Word::Callback { .. } => quote!(#name),
        }
    }

    fn callback(
        &mut self,
        name: &Ident,
        closure: &Closure,
        pointer: &FunctionType,
        data: &Ident,
        scope: &Scope,
    ) -> TokenStream {
        let Closure {
            kind,
            inputs,
            args,
            optional,
        } = closure;
        let (helpers, held) = (&scope.helpers, holder(name));
        let (sync, store, run) = match kind == "Fn" {
            true => (quote!(+ Sync), quote!(::std::sync::Arc), quote!(repeat)),
            false => (quote!(), quote!(::std::boxed::Box), quote!(once)),
        };
        let bounds = quote!(#kind(#inputs) + Send #sync);
        let (input, stored) = if *optional {
            (
                quote!(::std::option::Option<::std::boxed::Box<dyn #bounds>>),
                quote!(#name.map(Into::into)),
            )
        } else {
            (
                quote!(impl #bounds + 'static),
                quote!(Some(#store::new(#name))),
            )
        };
        let params = pointer.params.iter().map(|(name, ty)| match name {
            Some(name) => quote!(#name: #ty),
            None => quote!(_: #ty),
        });
        let (trampoline, closure) = (format_ident!("call_{name}"), local("closure"));
        self.inputs.push(quote!(#name: #input));
        self.prepare.push(quote! {
            #[allow(unused_variables)]
            unsafe extern "system" fn #trampoline(#(#params),*) {
                #helpers::callback::#run(#data, |#closure: #store<dyn #bounds>| unsafe { #closure(#args) });
            }
            let #held = #helpers::callback::Ticket::new::<#store<dyn #bounds>>(#stored);
        });
        self.collect.push(quote!(#held.keep();));
        quote!(if #held.is_some() { Some(#trampoline) } else { None })
    }
}

/// What a parameter gives its count: a `usize`, or an `Option` of one if it is optional.
fn length(param: &Param, scope: &Scope) -> TokenStream {
    let (name, helpers) = (&param.name, &scope.helpers);
    match param.word {
        Some(Word::Host { .. } | Word::Array { bytes: true, .. }) => {
            quote!(#helpers::args::byte_len(#name)?)
        }
        Some(Word::Array { optional: true, .. }) => quote!(#name.as_deref().map(<[_]>::len)),
        _ => quote!(#name.len()),
    }
}
