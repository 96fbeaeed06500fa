//! Attributes and types, kept as tokens.
//!
//! The macro needs little of their structure, and syn's syntax trees would add two seconds to every
//! user's first build. The compiler checks the tokens where they land.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Ident, Token};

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
        self.name.as_ref().is_some_and(|own| own == name)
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
        let [_, TokenTree::Group(list), rest @ ..] = &tokens[tokens.iter().position(is_fn)?..]
        else {
            return None;
        };
        let params = |input: ParseStream<'_>| {
            let mut params = Vec::new();
            while !input.is_empty() {
                let named = input.peek2(Token![:]) && !input.peek2(Token![::]);
                let name = if named {
                    Some(input.parse::<TokenTree>()?)
                } else {
                    None
                };
                if named {
                    input.parse::<Token![:]>()?;
                }
                params.push((name, input.parse()?));
                input.parse::<Option<Token![,]>>()?;
            }
            Ok(params)
        };
        let returns =
            matches!(rest.first(), Some(TokenTree::Punct(arrow)) if arrow.as_char() == '-');
        Some(FunctionType {
            params: params.parse2(list.stream()).ok()?,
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

/// Tokens without the invisible groups that `macro_rules` puts around its fragments.
fn flat(tokens: TokenStream) -> Vec<TokenTree> {
    let unwrap = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flat(group.stream()),
        token => vec![token],
    };
    tokens.into_iter().flat_map(unwrap).collect()
}
