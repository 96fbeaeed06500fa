//! The words that go on a parameter.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Error, Ident, Token, parenthesized};

use crate::syntax::{Attribute, Type};

const WORDS: &str = "`from`, `fixed`, `array`, `host`, `text`, `texts`, `blobs`, `out`, `list`, \
                     `info`, `errcode`, `callback` or `native`";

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
        kind: Strings,
        len: Ident,
        sizes: Option<Ident>,
    },
    Out {
        ty: Type,
        optional: bool,
    },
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

#[derive(Clone, Copy)]
pub enum Strings {
    Terminated,
    Sized,
    Bytes,
}

pub struct Closure {
    /// `Fn` or `FnOnce`.
    pub kind: Ident,
    pub inputs: TokenStream,
    pub args: TokenStream,
    pub optional: bool,
}

pub fn parse(attr: &Attribute) -> syn::Result<Word> {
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
        "texts" => {
            rest.read()?;
            let sizes = rest.param("sizes");
            let kind = if sizes.is_some() {
                Strings::Sized
            } else {
                Strings::Terminated
            };
            Word::Strings {
                kind,
                len: rest.required("len")?,
                sizes,
            }
        }
        "blobs" => {
            rest.read()?;
            let (len, sizes) = (rest.required("len")?, Some(rest.required("sizes")?));
            Word::Strings {
                kind: Strings::Bytes,
                len,
                sizes,
            }
        }
        "out" => Word::Out {
            ty: rest.read_typed()?,
            optional: rest.flag("optional"),
        },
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
    if matches!(
        word,
        Word::Array {
            bytes: true,
            optional: true,
            ..
        }
    ) {
        return Err(Error::new_spanned(
            attr,
            "an array that counts `bytes` cannot be `optional`",
        ));
    }
    rest.finish().map(|()| word)
}

/// The tokens of `word(EXPR)`. The compiler parses them where they land.
pub fn expression(attr: &Attribute) -> syn::Result<TokenStream> {
    Some(attr.arguments())
        .filter(|tokens| !tokens.is_empty())
        .ok_or_else(|| Error::new_spanned(attr, "this word needs an expression in parentheses"))
}

pub fn typed_arguments(attr: &Attribute) -> syn::Result<(Type, Arguments<'_>)> {
    let mut rest = Arguments::new(attr);
    Ok((rest.read_typed()?, rest))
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

enum Value {
    Flag,
    Param(Ident),
    Group(TokenStream),
}

/// The `flag`, `key = parameter` and `key(..)` arguments of a word. Each is taken once, and
/// whatever is left over is an error.
pub struct Arguments<'a> {
    attr: &'a Attribute,
    left: Vec<(Ident, Value)>,
}

impl<'a> Arguments<'a> {
    fn new(attr: &'a Attribute) -> Self {
        Self {
            attr,
            left: Vec::new(),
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
        while !input.is_empty() {
            let key = input.parse()?;
            let value = if input.parse::<Option<Token![=]>>()?.is_some() {
                Value::Param(input.parse()?)
            } else if input.peek(syn::token::Paren) {
                Value::Group(group(input)?)
            } else {
                Value::Flag
            };
            self.left.push((key, value));
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    fn take<T>(&mut self, key: &str, pick: fn(&Value) -> Option<T>) -> Option<T> {
        let index = self
            .left
            .iter()
            .position(|(name, value)| name == key && pick(value).is_some())?;
        pick(&self.left.remove(index).1)
    }

    pub fn flag(&mut self, key: &str) -> bool {
        self.take(key, |value| matches!(value, Value::Flag).then_some(()))
            .is_some()
    }

    fn param(&mut self, key: &str) -> Option<Ident> {
        self.take(key, |value| {
            if let Value::Param(name) = value {
                Some(name.clone())
            } else {
                None
            }
        })
    }

    fn group(&mut self, key: &str) -> TokenStream {
        self.take(key, |value| {
            if let Value::Group(inner) = value {
                Some(inner.clone())
            } else {
                None
            }
        })
        .unwrap_or_default()
    }

    fn required(&mut self, key: &str) -> syn::Result<Ident> {
        self.param(key).ok_or_else(|| {
            Error::new_spanned(self.attr, format!("this word needs `{key} = PARAMETER`"))
        })
    }

    pub fn finish(self) -> syn::Result<()> {
        self.left.first().map_or(Ok(()), |(key, _)| {
            Err(Error::new(
                key.span(),
                format!("`{key}` is unknown here, or is given twice"),
            ))
        })
    }
}
