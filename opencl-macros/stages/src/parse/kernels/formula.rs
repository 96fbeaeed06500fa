//! The arithmetic in a kernel's words, such as `len(a) >= rows * inner`.

use std::fmt;

use proc_macro2::Punct;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitInt, Token, parenthesized};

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

/// Terms with `+`, `-`, `*`, `/` or `%` between them. Rust's precedence applies where they land.
pub struct Formula {
    pub first: Term,
    pub rest: Vec<(Punct, Term)>,
}

pub enum Term {
    Number(u64),
    Param(Ident),
    Measure(Measure, Ident),
    Parentheses(Box<Formula>),
    DivCeil(Box<[Formula; 2]>),
}

pub struct Check {
    pub left: Formula,
    pub comparison: &'static str,
    pub right: Formula,
}

impl Formula {
    /// Calls `visit` on each term, at any depth.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Term)) {
        for term in [&self.first]
            .into_iter()
            .chain(self.rest.iter().map(|(_, term)| term))
        {
            visit(term);
            match term {
                Term::Parentheses(inner) => inner.walk(visit),
                Term::DivCeil(pair) => pair.iter().for_each(|part| part.walk(visit)),
                _ => {}
            }
        }
    }

    /// `x`, if the formula is just `len(x)`.
    pub fn as_len(&self) -> Option<&Ident> {
        match &self.first {
            Term::Measure(Measure::Len, name) if self.rest.is_empty() => Some(name),
            _ => None,
        }
    }

    fn read(input: ParseStream<'_>, terms: &mut usize) -> syn::Result<Self> {
        let (first, mut rest) = (Term::read(input, terms)?, Vec::new());
        while (input.cursor().punct()).is_some_and(|(next, _)| "+-*/%".contains(next.as_char())) {
            rest.push((input.parse()?, Term::read(input, terms)?));
        }
        Ok(Self { first, rest })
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
            return Ok(Self::Parentheses(Formula::read(&inside, terms)?.into()));
        } else if !input.peek(Ident) {
            return Err(input.error("expected a whole number, a parameter or `len(PARAMETER)`"));
        }
        let name: Ident = input.parse()?;
        if !input.peek(syn::token::Paren) {
            return Ok(Self::Param(name));
        }
        parenthesized!(inside in input);
        if let Some(measure) = Measure::named(&name.to_string()) {
            return Ok(Self::Measure(measure, inside.parse()?));
        } else if name != "div_ceil" {
            let known = "`len`, `width`, `height`, `depth` or `div_ceil`";
            let message = format!("unknown function `{name}`; expected {known}");
            return Err(Error::new(name.span(), message));
        }
        let dividend = Formula::read(&inside, terms)?;
        inside.parse::<Token![,]>()?;
        Ok(Self::DivCeil(
            [dividend, Formula::read(&inside, terms)?].into(),
        ))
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
        write!(f, "{}", self.first)?;
        (self.rest.iter()).try_for_each(|(operator, term)| write!(f, " {operator} {term}"))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Param(name) => write!(f, "{name}"),
            Self::Measure(measure, name) => write!(f, "{}({name})", measure.name()),
            Self::Parentheses(inner) => write!(f, "({inner})"),
            Self::DivCeil(pair) => write!(f, "div_ceil({}, {})", pair[0], pair[1]),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.left, self.comparison, self.right)
    }
}
