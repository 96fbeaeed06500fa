//! Attributes and types, kept as tokens.
//!
//! The macro needs little of their structure, and syn's syntax trees would add two seconds to every
//! user's first build. The compiler checks the tokens where they land.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Ident, LitStr, Token};

#[derive(Clone)]
pub struct Attribute {
    tokens: TokenStream,
    /// The first word.
    pub name: Option<Ident>,
    /// What stands in parentheses after it.
    arguments: Option<Group>,
}

impl Attribute {
    pub fn parse_all(input: ParseStream<'_>) -> syn::Result<Vec<Self>> {
        let mut attrs = Vec::new();
        while input.peek(Token![#]) && input.peek2(syn::token::Bracket) {
            let (pound, body): (Token![#], Group) = (input.parse()?, input.parse()?);
            let (name, arguments) = match flat(body.stream()).as_slice() {
                [TokenTree::Ident(name), TokenTree::Group(group)] => {
                    (Some(name.clone()), Some(group.clone()))
                }
                [TokenTree::Ident(name)] => (Some(name.clone()), None),
                [TokenTree::Ident(name), TokenTree::Punct(next), ..] if next.as_char() == '=' => {
                    (Some(name.clone()), None)
                }
                _ => (None, None),
            };
            attrs.push(Self {
                tokens: quote!(#pound #body),
                name,
                arguments,
            });
        }
        Ok(attrs)
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|word| word == name)
    }

    /// The first word, or nothing.
    pub fn word(&self) -> String {
        self.name.as_ref().map(Ident::to_string).unwrap_or_default()
    }

    /// Stores the value of a word that may be given once.
    pub fn set<T>(&self, slot: &mut Option<T>, value: T) -> syn::Result<()> {
        let repeated = || Error::new_spanned(self, format!("`{}` is given twice", self.word()));
        slot.replace(value).map_or(Ok(()), |_| Err(repeated()))
    }

    /// Stores the text of `word("text")`, which may be given once.
    pub fn set_text(&self, slot: &mut Option<LitStr>) -> syn::Result<()> {
        let text: LitStr = self.parse_arguments(|input| input.parse())?;
        // The text goes into C source, where it must stay a name.
        let is_allowed = |c: char| c.is_alphanumeric() || "_ []*".contains(c);
        if text.value().trim().is_empty() || !text.value().chars().all(is_allowed) {
            return Err(Error::new_spanned(text, "this is no name of OpenCL C"));
        }
        self.set(slot, text)
    }

    pub fn arguments(&self) -> TokenStream {
        self.arguments
            .as_ref()
            .map(Group::stream)
            .unwrap_or_default()
    }

    /// Runs a parser on the arguments. An early end is reported at the attribute.
    pub fn parse_arguments<T>(
        &self,
        parser: impl FnOnce(ParseStream<'_>) -> syn::Result<T>,
    ) -> syn::Result<T> {
        let Some(group) = &self.arguments else {
            return parser
                .parse2(TokenStream::new())
                .map_err(|error| Error::new_spanned(self, error));
        };
        let inside = |input: ParseStream<'_>| {
            let content;
            syn::parenthesized!(content in input);
            parser(&content)
        };
        inside.parse2(group.to_token_stream())
    }
}

impl ToTokens for Attribute {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

/// A type or a path: the tokens up to the next `,` or `;` outside angle brackets.
#[derive(Clone)]
pub struct Type(TokenStream);

impl Parse for Type {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (mut tokens, mut depth, mut in_arrow) = (TokenStream::new(), 0usize, false);
        while !input.is_empty() && (depth > 0 || !input.peek(Token![,]) && !input.peek(Token![;])) {
            let token: TokenTree = input.parse()?;
            let punct = if let TokenTree::Punct(punct) = &token {
                Some((punct.as_char(), punct.spacing()))
            } else {
                None
            };
            match punct {
                Some(('<', _)) => depth += 1,
                Some(('>', _)) if !in_arrow => depth = depth.saturating_sub(1),
                _ => {}
            }
            in_arrow = punct == Some(('-', Spacing::Joint));
            tokens.extend([token]);
        }
        if tokens.is_empty() {
            Err(input.error("expected a type"))
        } else {
            Ok(Self(tokens))
        }
    }
}

impl ToTokens for Type {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

impl Type {
    /// For a reference, whether it is `&mut`, and what it refers to.
    pub fn reference(&self) -> Option<(bool, Self)> {
        let tokens = flat(self.0.clone());
        let (TokenTree::Punct(first), rest) = tokens.split_first()? else {
            return None;
        };
        let is_mut = matches!(rest.first(), Some(TokenTree::Ident(word)) if word == "mut");
        let target = rest[usize::from(is_mut)..].iter().cloned().collect();
        (first.as_char() == '&').then_some((is_mut, Self(target)))
    }

    /// For `[T]` and `[T; N]`, the element and whether there is a length.
    pub fn element(&self) -> Option<(Self, bool)> {
        let [TokenTree::Group(group)] = &flat(self.0.clone())[..] else {
            return None;
        };
        let inside = |input: ParseStream<'_>| {
            Ok((input.parse()?, !input.parse::<TokenStream>()?.is_empty()))
        };
        let is_bracket = group.delimiter() == Delimiter::Bracket;
        inside.parse2(group.stream()).ok().filter(|_| is_bracket)
    }

    /// For a path, its last name, and what stands in angle brackets after that.
    pub fn last_name(&self) -> Option<(String, Option<Self>)> {
        let tokens = flat(self.0.clone());
        let is_angle =
            |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == '<');
        let (path, rest) =
            tokens.split_at(tokens.iter().position(is_angle).unwrap_or(tokens.len()));
        let TokenTree::Ident(name) = path.last()? else {
            return None;
        };
        let argument = match rest {
            [_, inside @ .., _] => Some(Self(inside.iter().cloned().collect())),
            _ => None,
        };
        Some((name.to_string(), argument))
    }

    /// The last name of the type, or of its elements. `cl_float3` and `cl_float4` are one type to
    /// the compiler, so only this tells which is meant.
    pub fn innermost_name(&self) -> String {
        match (self.element(), self.last_name().unwrap_or_default()) {
            (Some((inner, _)), _) | (_, (_, Some(inner))) => inner.innermost_name(),
            (_, (name, None)) => name,
        }
    }

    /// For an `include_str!`, the file's name.
    pub fn included_file(&self) -> Option<LitStr> {
        match &flat(self.0.clone())[..] {
            [.., TokenTree::Ident(name), _, TokenTree::Group(file)] if name == "include_str" => {
                syn::parse2(file.stream()).ok()
            }
            _ => None,
        }
    }

    /// For a raw pointer, whether it is `*mut`.
    pub fn pointer(&self) -> Option<bool> {
        match flat(self.0.clone()).as_slice() {
            [TokenTree::Punct(star), TokenTree::Ident(kind), ..] if star.as_char() == '*' => {
                Some(kind == "mut")
            }
            _ => None,
        }
    }

    /// The function in an `Option<unsafe extern "system" fn(..)>`.
    pub fn function(&self) -> Option<FunctionType> {
        let tokens = flat(self.0.clone());
        let is_fn = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "fn");
        let [_, TokenTree::Group(inputs), rest @ ..] = &tokens[tokens.iter().position(is_fn)?..]
        else {
            return None;
        };
        let param = |input: ParseStream<'_>| {
            let is_named = input.peek2(Token![:]) && !input.peek2(Token![::]);
            let name = is_named.then(|| input.parse::<TokenTree>()).transpose()?;
            is_named.then(|| input.parse::<Token![:]>()).transpose()?;
            Ok((name, input.parse()?))
        };
        let params = |input: ParseStream<'_>| list(input, param);
        let returns =
            matches!(rest.first(), Some(TokenTree::Punct(arrow)) if arrow.as_char() == '-');
        Some(FunctionType {
            params: params.parse2(inputs.stream()).ok()?,
            returns,
        })
    }
}

pub struct FunctionType {
    /// Each with its name, if it has one.
    pub params: Vec<(Option<TokenTree>, Type)>,
    pub returns: bool,
}

/// Nothing, `pub` or `pub(..)`.
pub fn visibility(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let public: Option<Token![pub]> = input.parse()?;
    let scope: Option<Group> = input
        .peek(syn::token::Paren)
        .then(|| input.parse())
        .transpose()?;
    Ok(quote!(#public #scope))
}

/// Items with commas between them, up to the end of the input.
pub fn list<T>(
    input: ParseStream<'_>,
    mut item: impl FnMut(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(item(input)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}

pub fn join(items: &[impl ToString], separator: &str) -> String {
    Vec::from_iter(items.iter().map(ToString::to_string)).join(separator)
}

/// A macro's options, each a key and then what `value` reads. Returns the keys, of which none repeats.
pub fn options(
    input: ParseStream<'_>,
    mut value: impl FnMut(&Ident, ParseStream<'_>) -> syn::Result<()>,
) -> syn::Result<Vec<Ident>> {
    let mut keys = Vec::new();
    list(input, |input| {
        let key: Ident = input.parse()?;
        if keys.contains(&key) {
            return Err(Error::new(key.span(), format!("`{key}` is given twice")));
        }
        value(&key, input).map(|()| keys.push(key))
    })?;
    Ok(keys)
}

/// Tokens without the invisible groups that `macro_rules` puts around its fragments.
fn flat(tokens: TokenStream) -> Vec<TokenTree> {
    let unwrap = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flat(group.stream()),
        token => vec![token],
    };
    tokens.into_iter().flat_map(unwrap).collect()
}
