//! Prints the module `api` of a file that `extend` writes.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use super::{declaration, table, versions};
use crate::api::availability::c_names;
use crate::api::guards::apply;
use crate::api::{Api, Binds, Input, names, words};
use crate::emit::added::{SYS, indent};
use crate::emit::{ident, render};
use crate::error::Result;
use crate::ir::{Constant, Group, Ir, Type, Types};

/// The text of the module, without its braces.
pub(crate) fn module(input: &Input, api: &Api) -> Result<String> {
    let (ir, sys) = (input.ir, ident(SYS));
    // A C type in upper camel case may have the name of its own slice form.
    let own_types = ir.types.iter().filter(|own| own.origin.added);
    let own_types = own_types.map(|own| own.name.as_str());
    let qualified = Vec::from_iter(own_types.filter(|name| name.starts_with(char::is_uppercase)));

    let mut blocks: BTreeMap<Option<&str>, TokenStream> = BTreeMap::new();
    let mut statuses = BTreeMap::new();
    for (function, outcome) in &api.functions {
        for form in outcome.forms() {
            let block = blocks.entry(
                function
                    .origin
                    .extension
                    .as_deref()
                    .filter(|_| !function.root),
            );
            (block.or_default()).extend(declaration(
                ir.version(),
                function,
                form,
                false,
                &qualified,
            ));
            statuses.extend(form.status.iter().map(|(name, ty)| (name, ty)));
        }
    }

    let mut imports = format!(
        "use super::*;
use {SYS}::api::{{__private::shared::*, *}};"
    );
    // Where an added C name is also a handle's or a guard's, the words mean the latter.
    for (name, module) in api.guards.shared_names()? {
        if c_names(ir).any(|(own, origin)| origin.added && own == name) {
            _ = write!(
                imports,
                "
use {};",
                [&[SYS, "api"], module, &[&name]].concat().join("::")
            );
        }
    }
    let mut parts = vec![imports];
    parts.extend(api.values.own_types(&api.availability));
    parts.extend(
        statuses
            .iter()
            .map(|(name, ty)| status_table(name, ty, ir, input.binds)),
    );
    let mut tables = Vec::new();
    for (extension, functions) in blocks {
        parts.push(render(
            match extension.and_then(|name| ir.extension(name)) {
                Some(extension) => {
                    tables.push(ident(&names::of_type(&extension.name)));
                    table(
                        &quote!(#sys),
                        extension,
                        versions(input, api, extension)?,
                        &functions,
                    )
                }
                None => {
                    quote!(#[cl_api(sys = #sys, raw = super)] unsafe extern "system" { #functions })
                }
            },
        )?);
    }
    if !tables.is_empty() {
        parts.push(render(quote! {
            #[doc = " One table of functions per extension, loaded for one platform."]
            pub mod ext { pub use super::{#(#tables),*}; }
        })?);
    }
    parts.extend(api.values.own_info(&api.availability).map(|text| {
        let imports = format!("use super::*;\npub(super) use {SYS}::api::info::*;");
        let head = "/// The keys of the info queries, named as in C without `CL_`.";
        format!(
            "{head}\npub mod info {{\n{}}}",
            indent(&format!("{imports}\n\n{text}"))
        )
    }));
    let parts = Vec::from_iter(parts.iter().map(|part| part.trim_end()));
    let mut text = indent(&indent(&parts.join("\n\n")));

    // The user's Rust is not indented, which would change a string of several lines.
    for (module, rust) in api.guards.overlays() {
        let mut edits = Vec::new();
        point_at_file(words::tokens(module, rust)?, 2, &mut edits);
        let rust = apply(rust, edits);
        _ = write!(
            text,
            "\n        pub use self::{module}::*;\n        mod {module} {{\n{rust}\n        }}\n"
        );
    }
    Ok(text)
}

/// The argument of the word `statuses` for the functions whose status has the type `ty`.
fn status_table(name: &str, ty: &Type, ir: &Ir, binds: Binds) -> String {
    let types = Types::new(&ir.types);
    let chain = types.chain(ty).filter_map(Type::name);
    let own_names: HashSet<&str> = chain
        .filter(|name| types.get(name).is_some_and(|own| own.origin.added))
        .collect();
    let is_code = |own: &&Constant| {
        let has_type = own.ty.name().is_some_and(|name| own_names.contains(name));
        own.origin.added && (has_type || own.group == Some(Group::Error))
    };
    let maker = if binds == Binds::Library {
        "of_library"
    } else {
        "of_extension"
    };
    let mut text = format!("const {name}: Statuses = Statuses::{maker}(&[\n");
    for Constant { name, meaning, .. } in ir.constants.iter().filter(is_code) {
        let meaning = meaning.as_deref().unwrap_or_default();
        _ = writeln!(
            text,
            "    (super::{} as i32, {name:?}, {meaning:?}),",
            ident(name)
        );
    }
    text + "]);"
}

/// Makes `crate::` in an overlay mean the generated file, as it means the crate for `generate`. That
/// is `depth` modules up.
fn point_at_file(
    tokens: TokenStream,
    depth: usize,
    edits: &mut Vec<(std::ops::Range<usize>, String)>,
) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        match (&tokens[..index], token, tokens.get(index + 1)) {
            (_, TokenTree::Ident(word), Some(TokenTree::Punct(next)))
                if word == "crate" && next.as_char() == ':' =>
            {
                edits.push((word.span().byte_range(), vec!["super"; depth].join("::")));
            }
            ([.., TokenTree::Ident(word), _], TokenTree::Group(group), _) if word == "mod" => {
                point_at_file(group.stream(), depth + 1, edits);
            }
            (_, TokenTree::Group(group), _) => point_at_file(group.stream(), depth, edits),
            _ => {}
        }
    }
}
