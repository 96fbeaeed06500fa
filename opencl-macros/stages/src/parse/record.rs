//! The struct under `#[derive(ClType)]`.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Error, Ident, LitStr, Token, braced, parenthesized};

use crate::syntax::{self, Attribute, Type, list};

pub struct Record {
    pub name: Ident,
    pub body: Body,
}

pub enum Body {
    /// The Rust fields, and for a union, the members that C sees in their bytes.
    Fields(Vec<Field>, Option<Vec<Field>>),
    /// A tuple struct of one field, which C sees as that field.
    Wrapper(Type),
}

pub struct Field {
    pub docs: Vec<Attribute>,
    pub vis: TokenStream,
    pub name: Ident,
    pub ty: Type,
    pub c_name: Option<LitStr>,
    /// The field is a struct or union without a name in C, whose members count as its parent's.
    pub is_anonymous: bool,
}

pub fn record(input: ParseStream<'_>) -> syn::Result<Record> {
    let attrs = input.call(Attribute::parse_all)?;
    syntax::visibility(input)?;
    if !input.peek(Token![struct]) {
        return Err(input.error(
            "`ClType` is for structs; write an enum as `struct Mode(u32)`, and a union as a struct \
             of bytes with `#[members(..)]`",
        ));
    }
    input.parse::<Token![struct]>()?;
    let name: Ident = input.parse()?;
    let is_c =
        |token| matches!(token, TokenTree::Ident(word) if word == "C" || word == "transparent");
    let mut reprs = attrs.iter().filter(|attr| attr.is("repr"));
    if !reprs.any(|attr| attr.arguments().into_iter().any(is_c)) {
        let advice = "a struct that kernels share needs `#[repr(C)]`";
        return Err(Error::new(name.span(), advice));
    }
    if input.peek(Token![<]) {
        return Err(input.error("a struct that kernels share cannot be generic"));
    }
    let inside;
    let body = if input.peek(syn::token::Paren) {
        parenthesized!(inside in input);
        let mut types = list(&inside, |input| {
            input.call(Attribute::parse_all)?;
            syntax::visibility(input)?;
            input.parse()
        })?;
        let advice = "name the fields as the kernel does, or wrap a single value";
        let sole = types.pop().filter(|_| types.is_empty());
        Body::Wrapper(sole.ok_or_else(|| Error::new(name.span(), advice))?)
    } else {
        braced!(inside in input);
        let fields = list(&inside, field)?;
        if fields.is_empty() {
            return Err(Error::new(
                name.span(),
                "a kernel's struct has at least one field",
            ));
        }
        let members = attrs.iter().find(|attr| attr.is("members"));
        let members = members.map(|attr| attr.parse_arguments(|input| list(input, field)));
        Body::Fields(fields, members.transpose()?)
    };
    input.parse::<TokenStream>()?;
    Ok(Record { name, body })
}

fn field(input: ParseStream<'_>) -> syn::Result<Field> {
    let (mut docs, mut c_name, mut is_anonymous) = (Vec::new(), None, false);
    for attr in input.call(Attribute::parse_all)? {
        match attr.word().as_str() {
            "c_name" => attr.set_text(&mut c_name)?,
            "anonymous" => is_anonymous = true,
            "doc" => docs.push(attr),
            _ => {}
        }
    }
    let (vis, name) = (syntax::visibility(input)?, input.parse()?);
    input.parse::<Token![:]>()?;
    Ok(Field {
        docs,
        vis,
        name,
        ty: input.parse()?,
        c_name,
        is_anonymous,
    })
}
