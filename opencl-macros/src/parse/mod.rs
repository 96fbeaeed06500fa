//! From tokens to declarations. Nothing here relates one parameter to another.

mod options;
mod word;

use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitStr, Token, braced, parenthesized};

pub use self::options::{Options, Table};
pub use self::word::{Closure, Strings, Word};
use crate::report::Report;
use crate::syntax::{self, Attribute, Type};

pub struct Block {
    pub options: Options,
    pub attrs: Vec<Attribute>,
    pub is_unsafe: bool,
    pub functions: Vec<Function>,
}

pub struct Function {
    pub words: FunctionWords,
    pub vis: TokenStream,
    pub safe: Option<Token![safe]>,
    pub ident: Ident,
    pub params: Vec<Param>,
    pub output: Option<Type>,
    /// A word could not be read, so what is missing says nothing new.
    pub damaged: bool,
}

#[derive(Default)]
pub struct FunctionWords {
    /// The attributes that are not ours.
    pub others: Vec<Attribute>,
    pub name: Option<Ident>,
    pub returns: Option<Type>,
    pub even_on_error: bool,
    pub checks: Vec<TokenStream>,
    pub before: Vec<TokenStream>,
    pub after: Vec<TokenStream>,
    pub on_error: Option<TokenStream>,
}

pub struct Param {
    pub name: Ident,
    pub ty: Type,
    pub word: Option<Word>,
}

pub fn block(options: TokenStream, block: TokenStream, report: &mut Report) -> syn::Result<Block> {
    let options = syn::parse2(options)?;
    let parser = |input: ParseStream<'_>| {
        let attrs = input.call(Attribute::parse_all)?;
        let is_unsafe = input.parse::<Option<Token![unsafe]>>()?.is_some();
        if !input.peek(Token![extern]) || !input.peek2(LitStr) {
            return Err(input.error("`#[cl_api]` goes on an `extern \"system\"` block"));
        }
        input.parse::<Token![extern]>()?;
        let abi: LitStr = input.parse()?;
        if abi.value() != "system" {
            report.at(abi, "OpenCL's calling convention is \"system\"");
        }
        let body;
        braced!(body in input);
        let mut functions = Vec::new();
        while !body.is_empty() {
            functions.push(function(&body, report)?);
        }
        Ok(Block {
            options,
            attrs,
            is_unsafe,
            functions,
        })
    };
    parser.parse2(block)
}

fn function(input: ParseStream<'_>, report: &mut Report) -> syn::Result<Function> {
    let mut damaged = false;
    let mut words = FunctionWords::default();
    for attr in input.call(Attribute::parse_all)? {
        damaged |= report.keep(function_word(attr, &mut words)).is_none();
    }
    let vis = syntax::visibility(input)?;
    let safe = input.parse()?;
    input.parse::<Option<Token![unsafe]>>()?;
    if !input.peek(Token![fn]) {
        return Err(input.error("a `#[cl_api]` block holds only functions"));
    }
    input.parse::<Token![fn]>()?;
    let ident = input.parse()?;

    let list;
    parenthesized!(list in input);
    let mut params = Vec::new();
    while !list.is_empty() {
        let attrs = list.call(Attribute::parse_all)?;
        if let Some(second) = attrs.get(1) {
            report.at(second, "a parameter takes one word");
        }
        let word = attrs
            .first()
            .and_then(|attr| report.keep(word::parse(attr)));
        damaged |= word.is_none() && !attrs.is_empty();
        let name = list.parse()?;
        list.parse::<Token![:]>()?;
        params.push(Param {
            name,
            ty: list.parse()?,
            word,
        });
        if !list.is_empty() {
            list.parse::<Token![,]>()?;
        }
    }
    let arrow: Option<Token![->]> = input.parse()?;
    let output = arrow.map(|_| input.parse()).transpose()?;
    input.parse::<Token![;]>()?;
    Ok(Function {
        words,
        vis,
        safe,
        ident,
        params,
        output,
        damaged,
    })
}

fn function_word(attr: Attribute, words: &mut FunctionWords) -> syn::Result<()> {
    let name = attr.name.as_ref().map(Ident::to_string).unwrap_or_default();
    let repeated = match name.as_str() {
        "name" => words
            .name
            .replace(attr.parse_arguments(|input| input.parse())?)
            .is_some(),
        "on_error" => words.on_error.replace(word::expression(&attr)?).is_some(),
        "returns" => {
            let (ty, mut rest) = word::typed_arguments(&attr)?;
            words.even_on_error = rest.flag("even_on_error");
            rest.finish()?;
            words.returns.replace(ty).is_some()
        }
        other => {
            match other {
                "check" => words.checks.push(word::expression(&attr)?),
                "before" => words.before.push(word::expression(&attr)?),
                "after" => words.after.push(word::expression(&attr)?),
                _ => words.others.push(attr),
            }
            return Ok(());
        }
    };
    if repeated {
        return Err(syn::Error::new_spanned(
            attr,
            format!("`{name}` is given twice"),
        ));
    }
    Ok(())
}
