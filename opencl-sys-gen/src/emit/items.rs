//! Types, constants and the version macros.

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::quote;

use super::docs::{doc, prose};
use super::emitter::{Emitter, c_string};
use crate::ir::{
    Constant, Field, Group, Macro, Primitive, Type, TypeDef, TypeKind, Value, Version,
};
use crate::rust::{ident, rust_type, spell_float, spell_integer};

impl Emitter<'_> {
    pub(super) fn type_def(&self, definition: &TypeDef) -> TokenStream {
        let name = ident(&definition.name);
        let head = self.head(definition, "");
        let gate = self.gate(&definition.origin);
        let item = match &definition.kind {
            TypeKind::Alias(ty) => {
                let ty = rust_type(ty);
                quote!(#head pub type #name = #ty;)
            }
            TypeKind::Opaque => quote! {
                #head
                #[repr(C)]
                pub struct #name {
                    _opaque: core::marker::PhantomData<(*mut u8, core::marker::PhantomPinned)>,
                    _size: [u8; 0],
                }
            },
            TypeKind::Vector {
                element,
                lanes,
                align,
            } => {
                let array = rust_type(&Type::Array(Box::new(element.clone()), *lanes));
                let (lane, align) = (rust_type(element), Literal::u64_unsuffixed(*align));
                let traits = self.zero_traits(definition);
                quote! {
                    #head
                    #[repr(C, align(#align))]
                    #[derive(Clone, Copy, Debug, PartialEq)]
                    pub struct #name {
                        #[doc = " The components."]
                        pub s: #array,
                    }
                    #gate
                    impl From<#array> for #name {
                        #[inline]
                        fn from(s: #array) -> Self { Self { s } }
                    }
                    #gate
                    impl core::ops::Index<usize> for #name {
                        type Output = #lane;
                        #[inline]
                        fn index(&self, lane: usize) -> &#lane { &self.s[lane] }
                    }
                    #gate
                    impl core::ops::IndexMut<usize> for #name {
                        #[inline]
                        fn index_mut(&mut self, lane: usize) -> &mut #lane { &mut self.s[lane] }
                    }
                    #traits
                }
            }
            TypeKind::Record {
                union,
                align,
                fields,
            } => {
                let align = align
                    .map(Literal::u64_unsuffixed)
                    .map(|align| quote!(, align(#align)));
                let keyword = if *union {
                    quote!(union)
                } else {
                    quote!(struct)
                };
                let debug = definition.traits.debug.then(|| quote!(, Debug));
                let partial_eq = definition.traits.partial_eq.then(|| quote!(, PartialEq));
                let fields = fields.iter().map(field);
                let traits = self.zero_traits(definition);
                quote! {
                    #head
                    #[repr(C #align)]
                    #[derive(Clone, Copy #debug #partial_eq)]
                    pub #keyword #name { #(#fields),* }
                    #traits
                }
            }
            TypeKind::Table => self.dispatch_table(definition),
        };
        let tag = definition
            .tag
            .as_deref()
            .map(ident)
            .map(|tag| quote!(#gate #[doc(hidden)] pub type #tag = #name;));
        quote!(#item #tag)
    }

    /// All-zero bytes are valid for every C type.
    fn zero_traits(&self, definition: &TypeDef) -> TokenStream {
        let (name, gate) = (ident(&definition.name), self.gate(&definition.origin));
        let pod =
            (definition.traits.pod).then(|| quote!(#gate unsafe impl bytemuck::Pod for #name {}));
        quote! {
            #gate
            impl Default for #name {
                #[inline]
                fn default() -> Self { bytemuck::Zeroable::zeroed() }
            }
            #gate unsafe impl bytemuck::Zeroable for #name {}
            #pod
        }
    }

    /// A constant, deprecated if it is at `version`.
    pub(super) fn constant(&self, constant: &Constant, version: Version) -> TokenStream {
        let head = self.head_at(constant, &constant_summary(constant), version);
        let (name, ty) = (ident(&constant.name), rust_type(&constant.ty));
        let value = match &constant.value {
            Value::Int(value) => integer(*value),
            Value::Float(text) => float(text, self.types.primitive(&constant.ty)),
            Value::Text(text) => {
                let text = c_string(text);
                return quote!(#head pub const #name: &core::ffi::CStr = #text;);
            }
            Value::ByWidth { bits32, bits64 } => {
                let (narrow, wide) = (integer(*bits32), integer(*bits64));
                return quote! {
                    #head #[cfg(target_pointer_width = "32")] pub const #name: #ty = #narrow;
                    #head #[cfg(not(target_pointer_width = "32"))] pub const #name: #ty = #wide;
                };
            }
        };
        quote!(#head pub const #name: #ty = #value;)
    }

    pub(super) fn const_fn(&self, item: &Macro) -> TokenStream {
        let mut words: Vec<String> = Vec::new();
        for token in item.body.split(' ') {
            let word = match self
                .ir
                .constants
                .iter()
                .find(|constant| constant.name == token)
            {
                _ if item.params.iter().any(|param| param == token) => ident(token).to_string(),
                Some(constant) if self.types.primitive(&constant.ty) != Some(Primitive::U32) => {
                    format!("({} as cl_uint)", ident(token))
                }
                Some(_) => ident(token).to_string(),
                None => token.to_owned(),
            };
            words.push(word);
            // C puts each parameter in brackets, which Rust has no need of.
            if let [.., open, _, close] = words.as_slice()
                && open == "("
                && close == ")"
            {
                words.pop();
                words.swap_remove(words.len() - 2);
            }
        }
        let mut body: TokenStream = words
            .join(" ")
            .parse()
            .expect("a valid IR has balanced brackets");
        while let [TokenTree::Group(outer)] = &Vec::from_iter(body.clone())[..] {
            body = outer.stream();
        }
        let (head, name) = (
            self.head(item, "The C macro of this name."),
            ident(&item.name),
        );
        let params = item.params.iter().map(|param| ident(param));
        quote! {
            #head
            #[inline]
            #[allow(unused_parens, unused_variables)]
            pub const fn #name(#(#params: cl_uint),*) -> cl_uint { #body }
        }
    }
}

fn constant_summary(constant: &Constant) -> String {
    match (constant.group, &constant.meaning) {
        (Some(Group::Error) | None, Some(meaning)) => {
            format!("A status code: {}.\n\n", prose(meaning))
        }
        (Some(Group::Error), None) => "A status code.".into(),
        (Some(Group::ExecutionStatus), _) => "A command's execution status.".into(),
        (None, None) => String::new(),
    }
}

fn field(field: &Field) -> TokenStream {
    let docs = doc("As in C.");
    let (name, ty) = (ident(&field.name), rust_type(&field.ty));
    quote!(#docs pub #name: #ty)
}

fn integer(value: i128) -> TokenStream {
    spell_integer(value).parse().expect("a number is a token")
}

fn float(text: &str, primitive: Option<Primitive>) -> TokenStream {
    let ty = primitive.unwrap_or(Primitive::F64).rust_name();
    let text = spell_float(text.parse().unwrap_or(f64::NAN), ty);
    text.parse().expect("a number is tokens")
}
