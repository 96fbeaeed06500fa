//! Prints the `api` module.

pub(super) mod added;

use std::collections::BTreeMap;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::availability::{Presence, PrivateConstant};
use super::declare::Form;
use super::{Api, Input, names};
use crate::emit::{
    UNDEPRECATED, doc, gate, ident, item_docs, needs_twin, prose, render, rust_type_with,
};
use crate::error::{Error, Result};
use crate::ir::{Extension, Function, Ir, Type, Value, Version};

const OVERVIEW: &str = "\
The slice form: every function with slices, owned handles and `Result`.

A function keeps its C parameters in their order, without the counts, sizes, `errcode_ret` and
`user_data` that Rust makes needless. An enqueue ends with the events to wait for, and with where to
put its own event; with `None`, none is made.

A safe function checks what drivers do not: ranges, kinds of object, shared contexts, flags, and that
the platform has the function. What cannot be checked is `unsafe`, and says what you must ensure.

Two things are trusted. The driver's compiler runs in your process, so do not build hostile source.
And the driver must be thread-safe, as the specification demands, unless the guards know that it is
not. Then calls take turns: the built-in guards do that for Oclgrind.";

pub(super) fn files(input: &Input, api: &Api) -> Result<Vec<(String, String)>> {
    let ir = input.ir;
    let mut topics: BTreeMap<&str, TokenStream> = BTreeMap::new();
    let mut tables: BTreeMap<&str, TokenStream> = BTreeMap::new();
    let mut undeprecated = TokenStream::new();
    for (function, outcome) in &api.functions {
        for form in outcome.forms() {
            let extension = function
                .origin
                .extension
                .as_deref()
                .filter(|_| !function.root);
            let block = match extension {
                Some(extension) => tables.entry(extension),
                None => topics.entry(&form.module),
            };
            let gated = extension
                .and_then(|name| ir.extension(name))
                .is_some_and(|e| e.origin.provisional);
            let provisional = function.origin.provisional
                || api.availability.of(&form.deps) == Presence::Provisional;
            block.or_default().extend(declaration(
                ir.version(),
                function,
                form,
                provisional && !gated,
                &[],
            ));
            if needs_twin(&function.origin, ir.version()) {
                undeprecated.extend(declaration(
                    function.origin.since,
                    function,
                    form,
                    provisional,
                    &[],
                ));
            }
        }
    }

    let mut modules = vec![
        (
            "types".to_owned(),
            api.values.newtypes_text(&api.availability),
        ),
        ("facts".to_owned(), render(facts(ir, api))?),
    ];
    for (topic, functions) in topics {
        let block =
            quote!(use super::*; #[cl_api(sys = crate)] unsafe extern "system" { #functions });
        modules.push((topic.to_owned(), render(block)?));
    }
    modules.sort();
    let reserved = |name: &str| {
        ["mod", "info", "ext", UNDEPRECATED].contains(&name)
            || api.guards.definitions.contains_key(name)
    };
    let clash = modules
        .windows(2)
        .find(|pair| pair[0].0 == pair[1].0)
        .map(|pair| &pair[0]);
    if let Some((name, _)) = clash.or_else(|| modules.iter().find(|(name, _)| reserved(name))) {
        return Err(Error::new(format!(
            "rename the annotation file `{name}`: the slice form uses that name already"
        )));
    }

    let mut files = vec![("api/mod.rs".to_owned(), render(root(&modules))?)];
    files.push((
        "api/info.rs".to_owned(),
        api.values.info_text(&api.availability),
    ));
    files.extend(
        modules
            .into_iter()
            .map(|(name, text)| (format!("api/{name}.rs"), text)),
    );
    let undeprecated = render(quote! {
        #![doc = " What is deprecated, once more for the modules of the versions in which it is not."]
        use super::{info::*, *};
        #[cl_api(sys = crate)]
        unsafe extern "system" { #undeprecated }
    })?;
    let keys = api.values.undeprecated_keys_text(&api.availability);
    files.push((
        format!("api/{UNDEPRECATED}.rs"),
        format!("{undeprecated}\n{keys}"),
    ));
    let guards = api.guards.files.iter();
    files.extend(guards.map(|(name, text)| (format!("guards/{name}"), text.clone())));
    let mut index = quote! {
        #![doc = " One table of functions per extension, loaded for one platform."]
        use super::*;
    };
    for extension in &ir.extensions {
        let Some(functions) = tables.get(extension.name.as_str()) else {
            continue;
        };
        let (module, gate) = (ident(&extension.name), gate(&extension.origin));
        index.extend(quote!(#gate mod #module; #gate pub use #module::*;));
        let table = table(
            &quote!(crate),
            extension,
            versions(input, api, extension)?,
            functions,
        );
        files.push((
            format!("api/ext/{module}.rs"),
            render(quote!(use super::*; #table))?,
        ));
    }
    files.push(("api/ext/mod.rs".to_owned(), render(index)?));
    Ok(files)
}

fn root(modules: &[(String, String)]) -> TokenStream {
    let overview = OVERVIEW
        .lines()
        .map(|line| format!(" {line}").trim_end().to_owned());
    let modules = modules.iter().map(|(name, _)| {
        let module = ident(name);
        quote!(pub(crate) mod #module; pub use self::#module::*;)
    });
    let undeprecated = ident(UNDEPRECATED);
    quote! {
        #(#![doc = #overview])*
        #![allow(dead_code, deprecated, unused_imports, reason = "selections differ in what they use")]
        use crate::*;
        pub use crate::guards::*;
        #[cfg(feature = "extensions")]
        pub mod ext;
        pub mod info;
        pub(crate) mod #undeprecated;
        #(#modules)*
    }
}

/// What the guards know from the IR.
fn facts(ir: &Ir, api: &Api) -> TokenStream {
    let mut versions = vec![quote!(Version::from_raw(u32::MAX)); ir.slots.len()];
    for function in ir.functions.iter().filter(|function| function.root) {
        let since = function.origin.since;
        let [major, minor] = [since.major, since.minor].map(Literal::u8_unsuffixed);
        if let Some(version) = function.slot.and_then(|slot| versions.get_mut(slot)) {
            *version = quote!(Version::new(#major, #minor, 0));
        }
    }
    let count = Literal::usize_unsuffixed(versions.len());
    let constants = api.availability.private_constants.values().map(|PrivateConstant { constant, primitive }| {
        let (name, ty) = (ident(&constant.name), ident(primitive));
        let value = match constant.value {
            Value::ByWidth { bits32, bits64 } => quote!((if usize::BITS == 32 { #bits32 } else { #bits64 }) as #ty),
            Value::Int(value) => quote::ToTokens::into_token_stream(Literal::i128_unsuffixed(value)),
            Value::Float(_) | Value::Text(_) => unreachable!("only integers are copied"),
        };
        quote!(#[doc = " Not in this selection, but a driver may know it."] pub(crate) const #name: #ty = #value;)
    });
    let meanings = ir
        .constants
        .iter()
        .filter_map(|constant| match constant.value {
            Value::Int(code) => {
                let (code, meaning) = (Literal::i128_unsuffixed(code), constant.meaning.as_ref()?);
                Some(quote!((#code, #meaning)))
            }
            _ => None,
        });
    quote! {
        #![doc = " What the guards know from the headers."]
        use super::*;
        #[doc = " The first version whose dispatch table has each slot. A slot whose function the bindings lack has the highest version."]
        pub(crate) const SLOT_VERSIONS: [Version; #count] = [#(#versions),*];
        #[doc = " What each status code usually means."]
        pub(crate) const STATUS_MEANINGS: &[(i32, &str)] = &[#(#meanings),*];
        #(#constants)*
    }
}

/// A form as it is declared at `version`. The C types in `qualified` get a `super::`.
pub(super) fn declaration(
    version: Version,
    function: &Function,
    form: &Form,
    provisional: bool,
    qualified: &[&str],
) -> TokenStream {
    let rust_type = |ty| rust_type_with(ty, qualified);
    let summary = form.doc.as_ref().or(function.summary.as_ref()).cloned();
    let summary = summary.unwrap_or_else(|| format!("Calls `{}`.", function.name));
    let summary = doc(&format!("{}\n\n", wrap(&summary)));
    let origin = item_docs(&function.name, &form.name, &function.origin, version);
    let duties = form
        .hazards
        .iter()
        .map(|(_, duty)| format!("\n\n{}", wrap(duty)));
    let safety = (!form.hazards.is_empty())
        .then(|| doc(&format!("\n# Safety{}", duties.collect::<String>())));
    let gate = provisional.then(|| quote!(#[cfg(feature = "provisional")]));
    let qualifier = if form.hazards.is_empty() {
        quote!(safe)
    } else {
        quote!(unsafe)
    };

    let params = form.signature.params.iter().map(|param| {
        let word = form
            .words
            .get(&param.name)
            .map(|word| &word.tokens)
            .into_iter();
        let (name, ty) = (ident(&param.name), rust_type(&param.ty));
        quote!(#(#[#word])* #name: #ty)
    });
    let returns = Some(&form.signature.returns)
        .filter(|ty| **ty != Type::Void)
        .map(rust_type)
        .into_iter();
    let (name, attributes) = (ident(&function.name), &form.attributes);
    quote!(#summary #origin #safety #gate #(#[#attributes])* pub #qualifier fn #name(#(#params),*) #(-> #returns)*;)
}

/// Breaks a paragraph into lines that fit a page.
fn wrap(text: &str) -> String {
    let mut lines = vec![String::new()];
    for word in prose(text).split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < 92) {
            Some(line) => line.extend([if line.is_empty() { "" } else { " " }, word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

fn table(
    sys: &TokenStream,
    extension: &Extension,
    versions: Option<[[u32; 3]; 2]>,
    functions: &TokenStream,
) -> TokenStream {
    let (c_name, name) = (&extension.name, ident(&names::of_type(&extension.name)));
    let versions = versions.map(|range| {
        let [oldest, newest] =
            range.map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
        quote!(, versions = (#oldest, #newest))
    });
    let summary = doc(&format!("The functions of `{c_name}` on one platform."));
    quote! {
        #[cl_api(sys = #sys, table = #name, extension = #c_name #versions)]
        #summary
        #[doc(alias = #c_name)]
        unsafe extern "system" { #functions }
    }
}

/// The versions of an extension whose functions are known to have these headers' signatures.
/// `None` means any: a released extension does not change them.
fn versions(input: &Input, api: &Api, extension: &Extension) -> Result<Option<[[u32; 3]; 2]>> {
    let own = extension.version.filter(|version| *version != [0; 3]);
    let Some(annotated) = api.annotations.extensions.get(&extension.name) else {
        // Older headers do not mark what is provisional.
        let pinned = input.pinned.extension(&extension.name);
        let marked = pinned
            .into_iter()
            .chain([extension])
            .any(|e| e.origin.provisional);
        return Ok(own
            .filter(|[major, ..]| marked && *major == 0)
            .map(|own| [own; 2]));
    };
    let parse = |text: &String| {
        let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
        numbers
            .and_then(|numbers| <[u32; 3]>::try_from(numbers).ok())
            .ok_or_else(|| annotated.error(format!("`{text}` is no version like 0.9.5")))
    };
    let [oldest, newest] = annotated.versions.each_ref().map(parse);
    let [oldest @ [major, minor, patch], newest] = [oldest?, newest?];
    let new_meanings = annotated.new_meanings.iter().map(parse);
    let new_meanings = new_meanings.collect::<Result<Vec<_>>>()?;
    Ok(Some(match own {
        // Headers that give no version are older than the annotation's oldest.
        None => [[0; 3], [major, minor, patch.saturating_sub(1)]],
        Some(own) if (oldest..=newest).contains(&own) => {
            let in_effect = new_meanings.into_iter().filter(|version| *version <= own);
            [in_effect.fold(oldest, Ord::max), newest]
        }
        Some(own @ [0, ..]) => [own; 2],
        Some([major, ..]) => [[major, 0, 0], [major, 99, 99]],
    }))
}
