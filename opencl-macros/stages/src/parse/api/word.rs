//! The words that go on a parameter.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Error, Ident, Token, parenthesized};

use crate::syntax::{Attribute, Type, list};

const WORDS: &str = "`from`, `fixed`, `array`, `host`, `text`, `texts`, `blobs`, `out`, `inout`, \
                     `list`, `info`, `errcode`, `callback` or `native`";

pub enum Word {
    From {
        ty: Type,
        with: TokenStream,
        by_pointer: bool,
    },
    Fixed(TokenStream),
    Array {
        element: Type,
        len: Ident,
        optional: bool,
        out: bool,
        untyped: bool,
        bytes: bool,
    },
    Host {
        len: Option<Ident>,
        raw: bool,
        out: bool,
    },
    Text,
    Strings {
        is_text: bool,
        len: Ident,
        sizes: Option<Ident>,
    },
    Out {
        ty: Type,
        optional: bool,
    },
    InOut(Type),
    List {
        element: Type,
        capacity: Ident,
        found: Ident,
        owned: bool,
    },
    Info {
        kind: Type,
        key: Ident,
        size: Ident,
        size_ret: Ident,
    },
    Errcode,
    Callback {
        closure: Closure,
        data: Ident,
    },
    Native {
        block: Ident,
        size: Ident,
        objects: Ident,
        locations: Ident,
    },
}

pub struct Closure {
    /// `Fn` or `FnOnce`.
    pub kind: Ident,
    pub inputs: TokenStream,
    pub args: TokenStream,
    pub optional: bool,
}

impl Word {
    /// The types and expressions in the word, with commas between them.
    pub fn rust(&self) -> TokenStream {
        match self {
            Self::From { ty, with, .. } => quote!(#ty, #with),
            Self::Fixed(value) => value.clone(),
            Self::Array { element: ty, .. }
            | Self::Out { ty, .. }
            | Self::InOut(ty)
            | Self::List { element: ty, .. }
            | Self::Info { kind: ty, .. } => quote!(#ty),
            Self::Callback { closure, .. } => {
                let Closure { inputs, args, .. } = closure;
                quote!(#inputs, #args)
            }
            _ => TokenStream::new(),
        }
    }
}

/// The word, and the other parameters that it names.
pub fn parse(attr: &Attribute) -> syn::Result<(Word, Vec<Ident>)> {
    let name = attr.word();
    let mut rest = Arguments::new(attr);
    let word = match name.as_str() {
        "from" => Word::From {
            ty: rest.read_typed()?,
            with: rest.group("with"),
            by_pointer: rest.flag("by_pointer"),
        },
        "fixed" => Word::Fixed(expression(attr)?),
        "array" => Word::Array {
            element: rest.read_typed()?,
            len: rest.required("len")?,
            optional: rest.flag("optional"),
            out: rest.flag("out"),
            untyped: rest.flag("untyped"),
            bytes: rest.flag("bytes"),
        },
        "host" => {
            rest.read()?;
            Word::Host {
                len: rest.param("len"),
                raw: rest.flag("raw"),
                out: rest.flag("out"),
            }
        }
        "text" => rest.read().map(|()| Word::Text)?,
        "texts" | "blobs" => {
            rest.read()?;
            let (is_text, len) = (name == "texts", rest.required("len")?);
            let sizes = match is_text {
                true => rest.param("sizes"),
                false => Some(rest.required("sizes")?),
            };
            Word::Strings {
                is_text,
                len,
                sizes,
            }
        }
        "out" => Word::Out {
            ty: rest.read_typed()?,
            optional: rest.flag("optional"),
        },
        "inout" => Word::InOut(rest.read_typed()?),
        "list" => Word::List {
            element: rest.read_typed()?,
            capacity: rest.required("capacity")?,
            found: rest.required("found")?,
            owned: rest.flag("owned"),
        },
        "info" => Word::Info {
            kind: rest.read_typed()?,
            key: rest.required("key")?,
            size: rest.required("size")?,
            size_ret: rest.required("size_ret")?,
        },
        "errcode" => rest.read().map(|()| Word::Errcode)?,
        "callback" => {
            let (kind, inputs) = rest.read_after(closure_type)?;
            let (args, optional) = (rest.group("args"), rest.flag("optional"));
            let closure = Closure {
                kind,
                inputs,
                args,
                optional,
            };
            Word::Callback {
                closure,
                data: rest.required("data")?,
            }
        }
        "native" => {
            rest.read()?;
            Word::Native {
                block: rest.required("block")?,
                size: rest.required("size")?,
                objects: rest.required("objects")?,
                locations: rest.required("locations")?,
            }
        }
        _ => {
            let word = attr
                .name
                .as_ref()
                .map_or(quote!(#attr), |name| quote!(#name));
            return Err(Error::new_spanned(
                word,
                format!("unknown word; expected {WORDS}"),
            ));
        }
    };
    if matches!(word, Word::Array { bytes, optional, .. } if bytes && optional) {
        let cause = "an array that counts `bytes` cannot be `optional`";
        return Err(Error::new_spanned(attr, cause));
    }
    Ok((word, rest.finish()?))
}

/// The tokens of `word(EXPR)`. The compiler parses them where they land.
pub fn expression(attr: &Attribute) -> syn::Result<TokenStream> {
    Some(attr.arguments())
        .filter(|tokens| !tokens.is_empty())
        .ok_or_else(|| Error::new_spanned(attr, "this word needs an expression in parentheses"))
}

/// The type in `returns(..)`, and whether the word has `even_on_error`.
pub fn returns(attr: &Attribute) -> syn::Result<(Type, bool)> {
    let mut rest = Arguments::new(attr);
    let read = (rest.read_typed()?, rest.flag("even_on_error"));
    rest.finish().map(|_| read)
}

fn closure_type(input: ParseStream<'_>) -> syn::Result<(Ident, TokenStream)> {
    let kind: Ident = input.parse()?;
    if kind != "Fn" && kind != "FnOnce" {
        return Err(Error::new(
            kind.span(),
            "a callback is `FnOnce(..)`, or `Fn(..)` if it repeats",
        ));
    }
    Ok((kind, group(input)?))
}

fn group(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let content;
    parenthesized!(content in input);
    content.parse()
}

/// A key, with its parameter or with what it has in parentheses.
type Argument = (Ident, Option<Ident>, Option<TokenStream>);

/// The `flag`, `key = parameter` and `key(..)` arguments of a word. Each is taken once, and
/// whatever is left over is an error.
struct Arguments<'a> {
    attr: &'a Attribute,
    left: Vec<Argument>,
    /// The keys that the word may have.
    asked: Vec<&'static str>,
    links: Vec<Ident>,
}

impl<'a> Arguments<'a> {
    fn new(attr: &'a Attribute) -> Self {
        Self {
            attr,
            left: Vec::new(),
            asked: Vec::new(),
            links: Vec::new(),
        }
    }

    fn read(&mut self) -> syn::Result<()> {
        self.attr.parse_arguments(|input| self.read_list(input))
    }

    fn read_typed(&mut self) -> syn::Result<Type> {
        self.read_after(|input| input.parse())
    }

    fn read_after<T>(&mut self, first: fn(ParseStream<'_>) -> syn::Result<T>) -> syn::Result<T> {
        let missing = Error::new_spanned(self.attr, "this word needs a type as its first argument");
        self.attr.parse_arguments(|input: ParseStream<'_>| {
            if input.is_empty() || input.peek2(Token![=]) {
                return Err(missing);
            }
            let first = first(input)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
            self.read_list(input).map(|()| first)
        })
    }

    fn read_list(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        self.left = list(input, |input| {
            let (key, equals) = (input.parse()?, input.parse::<Option<Token![=]>>()?);
            let param = equals.map(|_| input.parse()).transpose()?;
            let has_group = param.is_none() && input.peek(syn::token::Paren);
            Ok((key, param, has_group.then(|| group(input)).transpose()?))
        })?;
        Ok(())
    }

    /// Removes the argument `key`, if it has a parameter and a group as `shape` says.
    fn take(&mut self, key: &'static str, shape: [bool; 2]) -> Option<Argument> {
        self.asked.push(key);
        let is_it = |(name, param, group): &Argument| {
            name == key && [param.is_some(), group.is_some()] == shape
        };
        Some(self.left.remove(self.left.iter().position(is_it)?))
    }

    fn flag(&mut self, key: &'static str) -> bool {
        self.take(key, [false, false]).is_some()
    }

    fn param(&mut self, key: &'static str) -> Option<Ident> {
        let param = self.take(key, [true, false])?.1;
        self.links.extend(param.clone());
        param
    }

    fn group(&mut self, key: &'static str) -> TokenStream {
        let taken = self.take(key, [false, true]);
        taken.and_then(|(.., group)| group).unwrap_or_default()
    }

    fn required(&mut self, key: &'static str) -> syn::Result<Ident> {
        self.param(key).ok_or_else(|| {
            Error::new_spanned(self.attr, format!("this word needs `{key} = PARAMETER`"))
        })
    }

    /// Returns the parameters that were named.
    fn finish(self) -> syn::Result<Vec<Ident>> {
        let Some((key, ..)) = self.left.first() else {
            return Ok(self.links);
        };
        let mut message = format!("`{key}` is unknown here, or is given twice");
        if !self.asked.is_empty() {
            message += &format!("; this word takes `{}`", self.asked.join("`, `"));
        }
        Err(Error::new(key.span(), message))
    }
}
