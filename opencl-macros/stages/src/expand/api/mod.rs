//! The functions of `#[cl_api]`.

mod step;
mod table;

use proc_macro2::TokenStream;
use quote::quote;

use self::step::Pieces;
use super::local;
use crate::parse::api::{Block, Param, Word};
use crate::plan::api::{Plan, Shape, Status};

/// Where a function stands, and what its body refers to.
struct Scope {
    /// The module with the marshalling helpers.
    helpers: TokenStream,
    api: TokenStream,
    receiver: TokenStream,
    /// The platform that extension handles in the result belong to.
    owner: TokenStream,
}

pub fn block(block: &Block, plans: &[Plan<'_>]) -> TokenStream {
    let sys = &block.options.sys;
    let scope = Scope {
        helpers: quote!(#sys::api::__private),
        api: quote!(#sys::api),
        receiver: quote!(),
        owner: quote!(::std::ptr::null_mut()),
    };
    // Only `extend` gives the base crate this name, in format 1, whose files need not state their format.
    let check = (quote!(#sys).to_string() == "__sys")
        .then(|| quote!(#sys::api::__private::shared::opencl_rt_core::check_format!(extend, 1);));
    if let Some(table) = &block.options.table {
        let table = table::expand(table, &block.attrs, plans, scope);
        return quote!(#check #table);
    }
    let shared: Vec<_> = block.attrs.iter().filter(|attr| !attr.is("doc")).collect();
    let functions = plans.iter().map(|plan| {
        let (module, callee) = (block.options.raw.iter(), &plan.function.ident);
        function(plan, &scope, &quote!(), &quote!(#(#module::)* #callee))
    });
    let functions = functions.map(|function| quote!(#(#shared)* #function));
    quote!(#check #(#functions)*)
}

/// One function. `lookup` runs first, and `callee` is what it calls.
fn function(
    plan: &Plan<'_>,
    scope: &Scope,
    lookup: &TokenStream,
    callee: &TokenStream,
) -> TokenStream {
    let Scope {
        helpers,
        api,
        receiver,
        ..
    } = scope;
    let Plan { function, name, .. } = plan;
    let (attrs, vis) = (&function.words.others, &function.vis);
    let c_name = function.ident.to_string();
    let unsafety = function.safe.is_none().then(|| quote!(unsafe));

    let pieces = Pieces::of(&plan.steps, scope);
    let Pieces {
        generics,
        inputs,
        measure,
        fix,
        prepare,
        arguments,
        ..
    } = &pieces;
    let call = quote!(#callee(#(#arguments),*));
    let (output, body) = match &plan.shape {
        Shape::Single(status) => single(plan, status, &pieces, scope, &call),
        Shape::Repeated(param) => repeated(param, scope, &code(plan, scope, call)),
    };
    let run = match &function.words.statuses {
        Some(_) => quote!(#helpers::Statuses::call),
        None => quote!(#helpers::call),
    };
    let statuses = function.words.statuses.iter();
    let held = local("_held");
    let checks = &function.words.checks;
    let (before, after) = (&function.words.before, &function.words.after);
    let generics = (!generics.is_empty()).then(|| quote!(<#(#generics),*>));
    quote! {
        #(#attrs)*
        #[inline]
        #[allow(deprecated, unused_unsafe, clippy::question_mark, clippy::too_many_arguments, clippy::type_complexity)]
        #vis #unsafety fn #name #generics(#receiver #(#inputs),*) -> #api::Result<#output> {
            #run(#(#statuses,)* #c_name, #helpers::code_name, move || {
                #lookup
                #(#measure)*
                #(#fix)*
                #(let #held = #checks?;)*
                #(#before)*
                #(#prepare)*
                #body
                #(#after?;)*
                Ok(returned)
            })
        }
    }
}

/// A status as an `i32`. That of a library may be unsigned.
fn code(plan: &Plan<'_>, scope: &Scope, status: TokenStream) -> TokenStream {
    let helpers = &scope.helpers;
    match plan.function.words.statuses {
        Some(_) => quote!(#helpers::Statuses::code(#status)),
        None => status,
    }
}

/// The result type, and statements that make one call and bind `returned`.
fn single(
    plan: &Plan<'_>,
    status: &Status<'_>,
    pieces: &Pieces,
    scope: &Scope,
    call: &TokenStream,
) -> (TokenStream, TokenStream) {
    let words = &plan.function.words;
    let (helpers, raw) = (&scope.helpers, local("raw"));
    let main = words
        .returns
        .as_ref()
        .map(|ty| (quote!(#ty), step::adopt(ty, &raw, scope)));

    let found = match status {
        Status::Returned => Some(raw.clone()),
        Status::Written(name) => Some(step::holder(name)),
        Status::None => None,
    };
    let salvage = main
        .iter()
        .filter(|_| words.even_on_error)
        .map(|(_, adopt)| adopt);
    let error = words.on_error.clone().unwrap_or_else(|| quote!(error));
    let on_failure =
        quote!(#(#[allow(unused_variables)] let returned = #salvage.ok();)* return Err(#error););
    let found = found.map(|found| code(plan, scope, quote!(#found)));
    let failure =
        found.map(|code| quote!(if let Err(error) = #helpers::status(#code) { #on_failure }));

    // Everything that the driver handed over is owned before the first `?`.
    let (types, values): (Vec<_>, Vec<_>) = main.iter().chain(&pieces.results).cloned().unzip();
    let names: Vec<_> = (0..types.len())
        .map(|index| local(&format!("result_{index}")))
        .collect();
    let (output, result) = match (&types[..], &names[..]) {
        ([ty], [name]) => (quote!(#ty), quote!(#name?)),
        _ => (quote!((#(#types),*)), quote!((#(#names?),*))),
    };
    let collect = &pieces.collect;
    let body = quote! {
        #[allow(unused_variables, clippy::let_unit_value)]
        let #raw = unsafe { #call };
        #failure
        #(#collect)*
        #(let #names = #values;)*
        let returned = #result;
    };
    (output, body)
}

/// The result type, and a statement that binds `returned` to a list or a query's reply.
fn repeated(param: &Param, scope: &Scope, call: &TokenStream) -> (TokenStream, TokenStream) {
    let Scope { helpers, owner, .. } = scope;
    let name = &param.name;
    let (output, fetch) = match &param.word {
        Some(Word::List {
            element,
            capacity,
            found,
            owned,
        }) => (
            quote!(::std::vec::Vec<#element>),
            quote!(#helpers::list::list::<#element, _>(#owned, #owner, &mut |#capacity, #name, #found| #call)),
        ),
        Some(Word::Info {
            key,
            size,
            size_ret,
            ..
        }) => (
            quote!(Value),
            quote!(#helpers::info::query(#key, #owner, &mut |#key, #size, #name, #size_ret| #call)),
        ),
        _ => unreachable!("the plan repeats only a list or a query"),
    };
    (output, quote!(let returned = unsafe { #fetch }?;))
}
