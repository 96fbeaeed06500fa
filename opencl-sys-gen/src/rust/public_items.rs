//! A public item as one line of Rust, without its body and its documentation.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, Visibility};

use super::items::Leaf;
use super::tokens::identifiers;

/// The attributes that are part of what a program can rely on. `returns` shapes a slice form.
const PROMISES: [&str; 5] = ["deprecated", "derive", "non_exhaustive", "repr", "returns"];
/// The hidden module of `opencl-rt-core`, whose traits only generated code uses.
const MARSHAL: &str = "marshal";

pub(crate) struct PublicItem {
    pub name: String,
    pub declaration: String,
    pub cfgs: Vec<String>,
    /// The search aliases.
    pub aliases: Vec<String>,
    /// The name and the declaration of each field, constant and method.
    pub members: Vec<(String, String)>,
}

pub(crate) struct Impl {
    /// The name of the type.
    pub(super) of: String,
    /// The path of the trait, which is empty in a block of the type's own.
    implemented: Vec<String>,
    /// The block's public members, or the trait with the block's head.
    pub members: Vec<(String, String)>,
}

impl Impl {
    /// False for a trait of the guards or of their helpers. `imports` are those of its module.
    pub(super) fn is_for_users(&self, imports: &[Leaf]) -> bool {
        let Some(first) = self.implemented.first() else {
            return true;
        };
        let imported = imports.iter().filter(|leaf| leaf.name == *first);
        let mut path = imported
            .flat_map(|leaf| &leaf.path)
            .chain(&self.implemented);
        !path.any(|part| [MARSHAL, "crate", "self", "super"].contains(&part.as_str()))
    }
}

#[derive(Default)]
pub(super) struct Attributes {
    pub cfgs: Vec<String>,
    pub is_hidden: bool,
    aliases: Vec<String>,
    /// The attributes among [`PROMISES`], each followed by a space.
    promises: String,
    /// The argument of `#[name(..)]`, a slice form's name in Rust.
    rust_name: Option<String>,
}

/// The text of a file, from which its items are quoted.
#[derive(Clone, Copy)]
pub(super) struct Source<'a>(pub &'a str);

impl Source<'_> {
    /// The text in `range` on one line, however it was wrapped.
    fn line(self, range: Range<usize>) -> String {
        let code = self.0[range].lines().map(str::trim);
        let code = Vec::from_iter(code.filter(|line| !line.is_empty() && !line.starts_with("//")));
        let unwrapped = [("( ", "("), (", )", ")"), ("< ", "<"), (", >", ">")];
        let unwrap = |text: String, (from, to)| text.replace(from, to);
        unwrapped.into_iter().fold(code.join(" "), unwrap)
    }

    fn quote(self, first: &impl Spanned, last: &impl Spanned) -> String {
        self.line(first.span().byte_range().start..last.span().byte_range().end)
    }

    pub fn attributes(self, attributes: &[Attribute]) -> Attributes {
        let mut found = Attributes::default();
        for attribute in attributes {
            let name = attribute.path().get_ident().map(ToString::to_string);
            let list = attribute.meta.require_list().map(|list| &list.tokens);
            match (name.unwrap_or_default().as_str(), list) {
                ("cfg", _) => found.cfgs.push(self.quote(attribute, attribute)),
                ("name", Ok(name)) => found.rust_name = Some(name.to_string()),
                ("doc", Ok(list)) => {
                    found.is_hidden |= identifiers(list.clone()).contains("hidden");
                    let list = list.to_string();
                    let quoted = list.split('"').skip(1).step_by(2);
                    found.aliases.extend(quoted.map(str::to_owned));
                }
                (name, _) if PROMISES.contains(&name) => {
                    found.promises += &(self.quote(attribute, attribute) + " ");
                }
                _ => {}
            }
        }
        found
    }

    /// The public items that `item` defines.
    pub fn public_items(self, item: &Item) -> Vec<PublicItem> {
        // The declaration goes from the visibility to `last`.
        let (attributes, visibility, name, last) = match item {
            Item::Const(i) => (&i.attrs, &i.vis, &i.ident, i.expr.span()),
            Item::Static(i) => (&i.attrs, &i.vis, &i.ident, i.ty.span()),
            Item::Type(i) => (&i.attrs, &i.vis, &i.ident, i.ty.span()),
            Item::Fn(i) => (&i.attrs, &i.vis, &i.sig.ident, i.sig.span()),
            Item::Enum(i) => (&i.attrs, &i.vis, &i.ident, i.span()),
            Item::Trait(i) => (&i.attrs, &i.vis, &i.ident, i.ident.span()),
            Item::Union(i) => (&i.attrs, &i.vis, &i.ident, i.ident.span()),
            Item::Struct(i) => {
                let last = i.generics.gt_token.map_or(i.ident.span(), |end| end.span());
                (&i.attrs, &i.vis, &i.ident, last)
            }
            Item::Macro(i) => return self.of_macro(i),
            Item::ForeignMod(block) => return self.of_slice_form(block),
            _ => return Vec::new(),
        };
        let attributes = self.attributes(attributes);
        if !is_shown(visibility, &attributes) {
            return Vec::new();
        }
        let mut public = public_item(name.to_string(), attributes, self.quote(visibility, &last));
        let fields = match item {
            Item::Struct(i) => Vec::from_iter(&i.fields),
            Item::Union(i) => Vec::from_iter(&i.fields.named),
            _ => Vec::new(),
        };
        for (index, field) in fields.into_iter().enumerate() {
            let name = field
                .ident
                .as_ref()
                .map_or(index.to_string(), ToString::to_string);
            public
                .members
                .extend(self.member(name, &field.attrs, &field.vis, &field.ty));
        }
        vec![public]
    }

    /// A member, if it is public. Its declaration ends with `last`.
    fn member(
        self,
        name: String,
        attributes: &[Attribute],
        visibility: &Visibility,
        last: &impl Spanned,
    ) -> Option<(String, String)> {
        let attributes = self.attributes(attributes);
        let Attributes { cfgs, promises, .. } = &attributes;
        let cfgs: String = cfgs.iter().map(|cfg| format!("{cfg} ")).collect();
        let declaration = || format!("{cfgs}{promises}{}", self.quote(visibility, last));
        is_shown(visibility, &attributes).then(|| (name, declaration()))
    }

    pub fn implementation(self, block: &syn::ItemImpl) -> Option<Impl> {
        let syn::Type::Path(of) = &*block.self_ty else {
            return None;
        };
        let mut members = Vec::from_iter(block.items.iter().filter_map(|member| match member {
            ImplItem::Const(c) => self.member(c.ident.to_string(), &c.attrs, &c.vis, &c.ty),
            ImplItem::Fn(f) => self.member(f.sig.ident.to_string(), &f.attrs, &f.vis, &f.sig),
            _ => None,
        }));
        let mut implemented = Vec::new();
        if let Some((path, _)) = &block.trait_ {
            implemented.extend(path.segments.iter().map(|part| part.ident.to_string()));
            members.push((String::new(), self.quote(&block.impl_token, &block.self_ty)));
        }
        let of = of.path.segments.last()?.ident.to_string();
        Some(Impl {
            of,
            implemented,
            members,
        })
    }

    /// The functions of a `#[cl_api]` block, or its table with them as methods.
    fn of_slice_form(self, block: &syn::ItemForeignMod) -> Vec<PublicItem> {
        let functions = block.items.iter().filter_map(|function| {
            let (attributes, rest) = self.split_attributes(quote::quote!(#function))?;
            let declaration = self.quote(rest.first()?, rest.iter().nth_back(1)?);
            Some(public_item(
                attributes.rust_name.clone()?,
                attributes,
                declaration,
            ))
        });
        let options = block.attrs.iter().find(|a| a.path().is_ident("cl_api"));
        let options = options.map(|options| self.quote(options, options));
        let table = options.as_ref().and_then(|options| {
            let (_, rest) = options.split_once("table = ")?;
            rest.split([',', ')']).next().zip(Some(options))
        });
        let Some((name, options)) = table else {
            return functions.collect();
        };
        let mut table = public_item(name.to_owned(), Attributes::default(), options.clone());
        let line = |f: PublicItem| (f.name, [f.cfgs, vec![f.declaration]].concat().join(" "));
        table.members.extend(functions.map(line));
        vec![table]
    }

    /// An exported macro, or what an invocation of one of the helpers declares. That is a list of
    /// keys, or a `pub struct`, which for a newtype or a property list is followed by its members.
    fn of_macro(self, item: &syn::ItemMacro) -> Vec<PublicItem> {
        let outer = self.attributes(&item.attrs);
        if let Some(name) = &item.ident {
            let is_exported = item.attrs.iter().any(|a| a.path().is_ident("macro_export"));
            let exported = || public_item(name.to_string(), outer, format!("macro_rules! {name}"));
            return Vec::from_iter(is_exported.then(exported));
        }
        let helper = item
            .mac
            .path
            .segments
            .last()
            .map(|last| last.ident.to_string());
        let helper = helper.unwrap_or_default();
        let mut tokens = Vec::from_iter(item.mac.tokens.clone());
        if let [_, TokenTree::Group(list)] = tokens.as_slice()
            && list.delimiter() == Delimiter::Brace
        {
            tokens = list.stream().into_iter().collect();
        }
        let ends_entry = |token: &TokenTree| match token {
            TokenTree::Punct(mark) => {
                mark.as_char() == ';' || mark.as_char() == ',' && helper != "keys"
            }
            _ => false,
        };
        let entries = tokens.split(ends_entry).filter_map(|entry| {
            let (attributes, mut rest) = self.split_attributes(entry.iter().cloned().collect())?;
            // What follows `=>` is how the entry is implemented.
            let arrow = rest
                .windows(2)
                .position(|w| format!("{}{}", w[0], w[1]) == "=>");
            rest.truncate(arrow.unwrap_or(rest.len()));
            let words = Vec::from_iter(rest.iter().take(3).map(ToString::to_string));
            let (is_struct, name, declaration) = match &words[..] {
                [public, keyword, name] if public == "pub" && keyword == "struct" => {
                    (true, name, format!("{helper}! pub struct {name}"))
                }
                _ => (
                    false,
                    words.first()?,
                    self.quote(rest.first()?, rest.last()?),
                ),
            };
            Some((
                is_struct,
                public_item(name.clone(), attributes, declaration),
            ))
        });
        let mut items: Vec<PublicItem> = Vec::new();
        for (is_struct, mut entry) in entries {
            match (helper.as_str(), items.last_mut()) {
                ("flags" | "enumeration" | "properties", Some(owner)) => {
                    entry.cfgs.push(entry.declaration);
                    owner.members.push((entry.name, entry.cfgs.join(" ")));
                }
                _ if is_struct || helper == "keys" => {
                    entry.cfgs.extend(outer.cfgs.iter().cloned());
                    items.push(entry);
                }
                _ => {}
            }
        }
        items
    }

    fn split_attributes(self, tokens: TokenStream) -> Option<(Attributes, Vec<TokenTree>)> {
        let split = |input: ParseStream| {
            Ok((
                Attribute::parse_outer(input)?,
                input.parse::<TokenStream>()?,
            ))
        };
        let (attributes, rest) = split.parse2(tokens).ok()?;
        Some((self.attributes(&attributes), rest.into_iter().collect()))
    }
}

fn public_item(name: String, attributes: Attributes, declaration: String) -> PublicItem {
    PublicItem {
        name,
        declaration: attributes.promises + &declaration,
        cfgs: attributes.cfgs,
        aliases: attributes.aliases,
        members: Vec::new(),
    }
}

pub(super) fn is_shown(visibility: &Visibility, attributes: &Attributes) -> bool {
    matches!(visibility, Visibility::Public(_)) && !attributes.is_hidden
}
