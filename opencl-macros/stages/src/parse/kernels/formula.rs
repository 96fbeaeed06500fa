//! The arithmetic in a kernel's words, such as `len(a) >= rows * inner`.

use std::fmt;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitInt, Token, bracketed, parenthesized};

use crate::syntax::join;

/// The most terms and parentheses in one formula. Both this parser and rustc recurse on them.
const MAX_TERMS: usize = 64;

/// What can be asked of a parameter that is memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Len,
    /// An image's size along this axis.
    Side(usize),
}

impl Measure {
    const SIDES: [&str; 3] = ["width", "height", "depth"];

    pub fn named(word: &str) -> Option<Self> {
        let side = Self::SIDES.iter().position(|side| *side == word);
        (word == "len")
            .then_some(Self::Len)
            .or(side.map(Self::Side))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Len => "len",
            Self::Side(axis) => Self::SIDES[axis],
        }
    }
}

/// Operands with `+`, `-`, `*`, `/`, `%`, `<<` or `>>` between them. Rust's precedence applies
/// where they land.
pub struct Formula(pub Vec<Term>);

pub enum Term {
    Number(u64),
    /// A parameter or a constant, and what follows the name: `.field`, `[lane]` or `::NAME`.
    Name(Ident, TokenStream),
    Measure(Measure, Ident),
    Operator(TokenStream),
    /// `div_ceil`, `min` or `max` with its arguments, or plain parentheses.
    Call(Option<Ident>, Vec<Formula>),
}

pub struct Check {
    pub left: Formula,
    pub comparison: &'static str,
    pub right: Formula,
}

impl Formula {
    /// The names and measures, at any depth.
    pub fn variables(&self) -> Vec<&Term> {
        let within = self.0.iter().flat_map(|term| match term {
            Term::Name(..) | Term::Measure(..) => vec![term],
            Term::Call(_, arguments) => arguments.iter().flat_map(Self::variables).collect(),
            Term::Number(_) | Term::Operator(_) => Vec::new(),
        });
        within.collect()
    }

    /// `x`, if the formula is just `len(x)`.
    pub fn as_len(&self) -> Option<&Ident> {
        match &self.0[..] {
            [Term::Measure(Measure::Len, name)] => Some(name),
            _ => None,
        }
    }

    fn read(input: ParseStream<'_>, terms: &mut usize) -> syn::Result<Self> {
        let mut formula = vec![Term::read(input, terms)?];
        while let Some((next, _)) = input.cursor().punct() {
            let operator = match next.as_char() {
                '+' | '-' | '*' | '/' | '%' => {
                    input.parse::<proc_macro2::Punct>()?.into_token_stream()
                }
                _ if input.peek(Token![<<]) => input.parse::<Token![<<]>()?.into_token_stream(),
                _ if input.peek(Token![>>]) => input.parse::<Token![>>]>()?.into_token_stream(),
                _ => break,
            };
            formula.extend([Term::Operator(operator), Term::read(input, terms)?]);
        }
        Ok(Self(formula))
    }
}

impl Parse for Formula {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Self::read(input, &mut 0)
    }
}

impl Term {
    fn read(input: ParseStream<'_>, terms: &mut usize) -> syn::Result<Self> {
        *terms += 1;
        if *terms > MAX_TERMS {
            return Err(input.error(format!("a formula may have {MAX_TERMS} terms")));
        }
        let inside;
        if input.peek(LitInt) {
            return input.parse::<LitInt>()?.base10_parse().map(Self::Number);
        } else if input.peek(syn::token::Paren) {
            parenthesized!(inside in input);
            return Ok(Self::Call(None, vec![Formula::read(&inside, terms)?]));
        } else if !input.peek(Ident) && !input.peek2(Token![::]) {
            return Err(
                input.error("expected a whole number, a parameter, a constant or `len(PARAMETER)`")
            );
        }
        let name = Ident::parse_any(input)?;
        if !input.peek(syn::token::Paren) {
            return Ok(Self::Name(name, suffix(input)?));
        }
        parenthesized!(inside in input);
        if let Some(measure) = Measure::named(&name.to_string()) {
            return Ok(Self::Measure(measure, inside.parse()?));
        } else if !["div_ceil", "min", "max"].iter().any(|known| name == known) {
            let known = "`len`, `width`, `height`, `depth`, `div_ceil`, `min` or `max`";
            let message = format!("unknown function `{name}`; expected {known}");
            return Err(Error::new(name.span(), message));
        }
        let first = Formula::read(&inside, terms)?;
        inside.parse::<Token![,]>()?;
        let second = Formula::read(&inside, terms)?;
        Ok(Self::Call(Some(name), vec![first, second]))
    }
}

/// The fields, lanes or parts of a path after a name.
fn suffix(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let mut suffix = TokenStream::new();
    loop {
        if input.peek(syn::token::Bracket) {
            let inside;
            bracketed!(inside in input);
            let lane: LitInt = inside.parse()?;
            suffix.extend(quote!([#lane]));
            continue;
        } else if input.peek(Token![::]) {
            input.parse::<Token![::]>()?.to_tokens(&mut suffix);
        } else if input.peek(Token![.]) {
            input.parse::<Token![.]>()?.to_tokens(&mut suffix);
        } else {
            return Ok(suffix);
        }
        Ident::parse_any(input)?.to_tokens(&mut suffix);
    }
}

impl Parse for Check {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let left = input.parse()?;
        let comparison = match () {
            () if input.parse::<Option<Token![==]>>()?.is_some() => "==",
            () if input.parse::<Option<Token![!=]>>()?.is_some() => "!=",
            () if input.parse::<Option<Token![>=]>>()?.is_some() => ">=",
            () if input.parse::<Option<Token![<=]>>()?.is_some() => "<=",
            () if input.parse::<Option<Token![>]>>()?.is_some() => ">",
            () if input.parse::<Option<Token![<]>>()?.is_some() => "<",
            () => return Err(input.error("a check compares, as in `len(a) >= rows * columns`")),
        };
        Ok(Self {
            left,
            comparison,
            right: input.parse()?,
        })
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.0, " "))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name, suffix) => write!(f, "{name}{}", suffix.to_string().replace(' ', "")),
            Self::Measure(measure, name) => write!(f, "{}({name})", measure.name()),
            Self::Operator(operator) => write!(f, "{operator}"),
            Self::Call(name, arguments) => {
                write!(f, "{}({})", quote!(#name), join(arguments, ", "))
            }
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.left, self.comparison, self.right)
    }
}
