//! Resolves conditions such as `#[cfg(not(lacks = "clRetainDevice"))]` for one selection.

use std::collections::HashMap;
use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;

use super::availability::{Availability, Builds};
use super::input::Input;
use crate::error::{Result, nearest};
use crate::folder::AnnotationFile;
use crate::rust::{Edit, apply, error_at, identifiers, punct};

const PROVISIONAL: &str = "feature = \"provisional\"";

/// The `cfg` predicate that holds in these builds.
fn spell(builds: Builds) -> String {
    match builds {
        Builds::ALL => "true".into(),
        Builds::NONE => "false".into(),
        Builds::PROVISIONAL => PROVISIONAL.into(),
        _ => format!("not({PROVISIONAL})"),
    }
}

/// A `cfg` predicate with its `lacks` resolved.
struct Predicate {
    /// The builds in which it is sure to hold, and those in which it may. The two differ if it tests
    /// something that only rustc knows, such as the target.
    surely: Builds,
    possibly: Builds,
    text: String,
}

impl Predicate {
    fn known(builds: Builds) -> Self {
        Self {
            surely: builds,
            possibly: builds,
            text: spell(builds),
        }
    }
}

pub(super) struct Resolver {
    /// For each name that `lacks` may test, the builds that have it.
    names: HashMap<String, Builds>,
}

impl Resolver {
    pub fn new(input: &Input) -> Self {
        let later = input.annotations.later_names.iter();
        let mut names = HashMap::from_iter(later.map(|name| (name.to_string(), Builds::NONE)));
        names.extend(Availability::of_c_names(input).names);
        // A guard is written for the pinned signature, so a changed function is of no use to it.
        for function in &input.ir.functions {
            let pinned = input.pinned.function(&function.name);
            if pinned.is_some_and(|pinned| !pinned.signature.is_like(&function.signature)) {
                names.insert(function.name.clone(), Builds::NONE);
            }
        }
        Self { names }
    }

    /// The builds that may have an item.
    pub fn builds_of(&self, file: &AnnotationFile, item: &syn::Item) -> Result<Builds> {
        let tokens = Vec::from_iter(item.to_token_stream());
        let mut builds = Builds::ALL;
        for attribute in tokens.chunks(2).map_while(as_attribute) {
            if let [TokenTree::Ident(name), TokenTree::Group(arguments)] = &parts(attribute)[..]
                && name == "cfg"
            {
                builds &= self.predicate(file, &first_argument(arguments))?.possibly;
            }
        }
        Ok(builds)
    }

    /// The file's text without any `lacks`. A top-level item that no build has is left out, with
    /// the comments above it.
    pub fn resolve(&self, file: &AnnotationFile, syntax: &syn::File) -> Result<String> {
        let mut edits = Vec::new();
        let inner_attributes = syntax.attrs.last();
        let mut previous_end = inner_attributes.map_or(0, |last| last.span().byte_range().end);
        for item in &syntax.items {
            let Range { start, end } = item.span().byte_range();
            if self.builds_of(file, item)? == Builds::NONE {
                // The rest of the previous item's line may be a comment on that item.
                let line_end = file.text[previous_end..start].find('\n').unwrap_or(0);
                edits.push((previous_end + line_end..end, String::new()));
            }
            previous_end = end;
        }
        self.find_predicates(file, syntax.to_token_stream(), &mut edits)?;
        Ok(apply(&file.text, edits))
    }

    /// Looks at tokens and not at syntax, so that the arguments of macros are covered too.
    fn find_predicates(
        &self,
        file: &AnnotationFile,
        tokens: TokenStream,
        edits: &mut Vec<Edit>,
    ) -> Result<()> {
        let tokens = Vec::from_iter(tokens);
        for (index, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else {
                continue;
            };
            let (arguments, is_cfg) = match (&tokens[..index], &parts(group)[..]) {
                ([.., TokenTree::Ident(name), TokenTree::Punct(bang)], _)
                    if name == "cfg" && bang.as_char() == '!' =>
                {
                    (group.clone(), false)
                }
                ([.., TokenTree::Punct(_)], [TokenTree::Ident(name), TokenTree::Group(inner)])
                    if group.delimiter() == Delimiter::Bracket
                        && (name == "cfg" || name == "cfg_attr") =>
                {
                    (inner.clone(), name == "cfg")
                }
                _ => {
                    self.find_predicates(file, group.stream(), edits)?;
                    continue;
                }
            };
            let written = first_argument(&arguments);
            let predicate = self.predicate(file, &written)?;
            let has_lacks = identifiers(written.iter().cloned().collect()).contains("lacks");
            let (Some(first), Some(last), true) = (written.first(), written.last(), has_lacks)
            else {
                continue;
            };
            let attribute = &tokens[index - 1..=index];
            if is_cfg && predicate.surely == Builds::ALL && as_attribute(attribute).is_some() {
                let rest = file.text[group.span().byte_range().end..].trim_start();
                let start = attribute[0].span().byte_range().start;
                edits.push((start..file.text.len() - rest.len(), String::new()));
            } else {
                let range = first.span().byte_range().start..last.span().byte_range().end;
                edits.push((range, predicate.text));
            }
        }
        Ok(())
    }

    fn predicate(&self, file: &AnnotationFile, tokens: &[TokenTree]) -> Result<Predicate> {
        let text = TokenStream::from_iter(tokens.iter().cloned()).to_string();
        match tokens {
            [TokenTree::Ident(key), ..] if key == "lacks" => self.lacks(file, tokens),
            [TokenTree::Ident(operator), TokenTree::Group(group)] => {
                let operands = parts(group);
                let operands = operands.split(is_comma).filter(|tokens| !tokens.is_empty());
                let operands = operands.map(|tokens| self.predicate(file, tokens));
                Ok(combine(
                    &operator.to_string(),
                    &operands.collect::<Result<Vec<_>>>()?,
                ))
            }
            _ if text == PROVISIONAL => Ok(Predicate::known(Builds::PROVISIONAL)),
            _ => Ok(Predicate {
                surely: Builds::NONE,
                possibly: Builds::ALL,
                text,
            }),
        }
    }

    fn lacks(&self, file: &AnnotationFile, tokens: &[TokenTree]) -> Result<Predicate> {
        let error = |cause: String| error_at(&file.path, tokens[0].span(), cause);
        let name = match tokens {
            [_, _, literal] => syn::parse2::<syn::LitStr>(literal.clone().into()).ok(),
            _ => None,
        };
        let name = name.ok_or_else(|| error("write this as `lacks = \"C_NAME\"`".into()))?;
        let name = name.value();
        match self.names.get(name.as_str()) {
            Some(builds) => Ok(Predicate::known(!*builds)),
            None => Err(error(format!(
                "the headers have no function, type or constant `{name}`{}",
                nearest(&name, self.names.keys().map(String::as_str))
            ))),
        }
    }
}

fn combine(operator: &str, operands: &[Predicate]) -> Predicate {
    let fold = |start, join: fn(Builds, Builds) -> Builds| {
        let both = |(surely, possibly), next: &Predicate| {
            (join(surely, next.surely), join(possibly, next.possibly))
        };
        operands.iter().fold((start, start), both)
    };
    let (surely, possibly) = match (operator, operands) {
        ("all", _) => fold(Builds::ALL, Builds::intersection),
        ("any", _) => fold(Builds::NONE, Builds::union),
        ("not", [only]) => (!only.possibly, !only.surely),
        _ => (Builds::NONE, Builds::ALL),
    };
    if surely == possibly {
        return Predicate::known(surely);
    }
    let texts = Vec::from_iter(operands.iter().map(|operand| operand.text.as_str()));
    Predicate {
        surely,
        possibly,
        text: format!("{operator}({})", texts.join(", ")),
    }
}

/// The brackets of `#[..]`.
fn as_attribute(tokens: &[TokenTree]) -> Option<&Group> {
    match tokens {
        [TokenTree::Punct(hash), TokenTree::Group(group)] if hash.as_char() == '#' => Some(group),
        _ => None,
    }
}

fn parts(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

fn first_argument(arguments: &Group) -> Vec<TokenTree> {
    let tokens = arguments.stream().into_iter();
    tokens.take_while(|token| !is_comma(token)).collect()
}

fn is_comma(token: &TokenTree) -> bool {
    punct(token) == Some(',')
}
