//! From tokens to declarations. Nothing here relates one parameter to another.

pub mod api;
pub mod kernels;
pub mod record;

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Ident, LitStr, Token, braced, parenthesized};

use crate::report::Report;
use crate::syntax::{self, Attribute, Type};

/// The words that one macro reads in an `extern` block.
pub trait Vocabulary {
    const MACRO: &str;
    const ABI: &str;
    /// The message for a block with another ABI.
    const WRONG_ABI: &str;
    type Options: Parse;
    type FunctionWords: Default;
    /// What a parameter's attributes say together.
    type ParamWord: Default;

    fn function_word(attr: Attribute, words: &mut Self::FunctionWords) -> syn::Result<()>;
    fn param_word(attrs: &[Attribute], report: &mut Report) -> syn::Result<Self::ParamWord>;
}

pub struct Block<V: Vocabulary> {
    pub options: V::Options,
    pub attrs: Vec<Attribute>,
    pub is_unsafe: bool,
    pub functions: Vec<Function<V>>,
}

pub struct Function<V: Vocabulary> {
    pub words: V::FunctionWords,
    pub vis: TokenStream,
    pub safe: Option<Token![safe]>,
    pub ident: Ident,
    pub params: Vec<Param<V>>,
    pub output: Option<Type>,
    /// A word could not be read, so what is missing says nothing new.
    pub damaged: bool,
}

pub struct Param<V: Vocabulary> {
    pub name: Ident,
    pub ty: Type,
    pub word: V::ParamWord,
}

pub fn block<V: Vocabulary>(
    options: TokenStream,
    block: TokenStream,
    report: &mut Report,
) -> syn::Result<Block<V>> {
    let options = syn::parse2(options)?;
    let parser = |input: ParseStream<'_>| {
        let attrs = input.call(Attribute::parse_all)?;
        let is_unsafe = input.parse::<Option<Token![unsafe]>>()?.is_some();
        if !input.peek(Token![extern]) || !input.peek2(LitStr) {
            return Err(input.error(format!(
                "{} goes on an `extern {:?}` block",
                V::MACRO,
                V::ABI
            )));
        }
        input.parse::<Token![extern]>()?;
        let abi: LitStr = input.parse()?;
        if abi.value() != V::ABI {
            report.at(abi, V::WRONG_ABI);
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

fn function<V: Vocabulary>(
    input: ParseStream<'_>,
    report: &mut Report,
) -> syn::Result<Function<V>> {
    let mut damaged = false;
    let mut words = V::FunctionWords::default();
    for attr in input.call(Attribute::parse_all)? {
        damaged |= report.keep(V::function_word(attr, &mut words)).is_none();
    }
    let vis = syntax::visibility(input)?;
    let safe = input.parse()?;
    input.parse::<Option<Token![unsafe]>>()?;
    if !input.peek(Token![fn]) {
        return Err(input.error(format!("a {} block holds only functions", V::MACRO)));
    }
    input.parse::<Token![fn]>()?;
    let ident = input.parse()?;

    let inside;
    parenthesized!(inside in input);
    let params = syntax::list(&inside, |input| {
        let word = V::param_word(&input.call(Attribute::parse_all)?, report);
        damaged |= word.is_err();
        let word = report.keep(word).unwrap_or_default();
        let (name, _, ty) = (input.parse()?, input.parse::<Token![:]>()?, input.parse()?);
        Ok(Param { name, ty, word })
    })?;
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
