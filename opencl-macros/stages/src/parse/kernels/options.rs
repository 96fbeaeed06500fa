//! The arguments of `#[cl_kernels(..)]` itself.

use std::collections::HashSet;

use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Token, bracketed, parenthesized};

use crate::syntax::{Type, flat, list};

#[derive(Default)]
pub struct Options {
    /// Always there, once the options have been read.
    pub source: Option<Source>,
    pub name: Option<Ident>,
    pub includes: Vec<LitStr>,
    pub include_dirs: Vec<LitStr>,
    pub defines: Vec<LitStr>,
    pub options: Vec<LitStr>,
    /// The lines of words that the source must have, each with its kernel.
    pub words: Option<Vec<[LitStr; 2]>>,
    /// Each type parameter, with its bound.
    pub generics: Vec<(Ident, Option<Type>)>,
}

pub enum Source {
    File(LitStr),
    /// An expression, and the file's name if it is an `include_str!`.
    Text(Type, Option<LitStr>),
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (mut this, mut seen) = (Self::default(), HashSet::new());
        list(input, |input| {
            let key: Ident = input.parse()?;
            if !seen.insert(key.to_string()) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            this.read(&key, input)
        })?;
        if seen.contains("file") == seen.contains("source") {
            let advice = "give either `file = \"kernels.cl\"` or `source = TEXT`";
            return Err(Error::new(Span::call_site(), advice));
        }
        Ok(this)
    }
}

impl Options {
    fn read(&mut self, key: &Ident, input: ParseStream<'_>) -> syn::Result<()> {
        let inside;
        if key == "generic" {
            parenthesized!(inside in input);
            self.generics = list(&inside, |input| {
                let (name, colon) = (input.parse()?, input.parse::<Option<Token![:]>>()?);
                Ok((name, colon.map(|_| input.parse()).transpose()?))
            })?;
            return Ok(());
        }
        input.parse::<Token![=]>()?;
        match key.to_string().as_str() {
            "file" => self.source = Some(Source::File(input.parse()?)),
            "source" => {
                let text = input.parse()?;
                let file = included_file(&text);
                self.source = Some(Source::Text(text, file));
            }
            "name" => self.name = Some(input.parse()?),
            "includes" => self.includes = texts(input)?,
            "include_dirs" => self.include_dirs = texts(input)?,
            "defines" => self.defines = texts(input)?,
            "options" => self.options = texts(input)?,
            "words" => {
                bracketed!(inside in input);
                self.words = Some(list(&inside, |input| {
                    let kernel = input.parse()?;
                    input.parse::<Token![=]>()?;
                    Ok([kernel, input.parse()?])
                })?);
            }
            _ => {
                let known = "`file`, `source`, `name`, `includes`, `include_dirs`, `defines`, \
                             `options`, `words` or `generic(..)`";
                let message = format!("unknown option `{key}`; expected {known}");
                return Err(Error::new(key.span(), message));
            }
        }
        Ok(())
    }
}

fn texts(input: ParseStream<'_>) -> syn::Result<Vec<LitStr>> {
    let inside;
    bracketed!(inside in input);
    list(&inside, Parse::parse)
}

fn included_file(text: &Type) -> Option<LitStr> {
    match &flat(text.to_token_stream())[..] {
        [.., TokenTree::Ident(name), _, TokenTree::Group(file)] if name == "include_str" => {
            syn::parse2(file.stream()).ok()
        }
        _ => None,
    }
}
