//! The two methods of one kernel.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;

use crate::expand::local;
use crate::parse::kernels::{Formula, Measure, Param, Term};
use crate::plan::kernels::{Kind, Plan, Step};
use crate::syntax::join;

/// The runtime's launch takes up to this many arguments as a tuple, which allocates nothing.
const MAX_TUPLE: usize = 32;

/// The method of the kernel with this index in the struct `owner`, and its twin with an event.
pub fn both(owner: &str, index: usize, plan: &Plan<'_>) -> TokenStream {
    let Plan {
        function,
        name,
        name_with_event,
        steps,
        ..
    } = plan;
    let (words, vis) = (&function.words, &function.vis);
    let (queue, range, indirect) = (local("queue"), local("range"), local("indirect"));
    let mut inputs = vec![quote!(#queue: &::opencl_rt::Queue)];
    if words.range.is_none() {
        inputs.push(quote!(#range: impl ::core::convert::Into<::opencl_rt::NdRange>));
    }
    inputs.extend(steps.iter().filter_map(input));
    let arguments = steps.iter().map(argument);
    let arguments = if words.indirect.is_some() {
        inputs.push(quote!(#indirect: &[&dyn ::opencl_rt::Arg]));
        quote!(&[&[#(&#arguments as &dyn ::opencl_rt::Arg),*][..], #indirect].concat()[..])
    } else if steps.len() > MAX_TUPLE {
        quote!(&[#(&#arguments as &dyn ::opencl_rt::Arg),*][..])
    } else {
        quote!((#(#arguments,)*))
    };
    let checks = checks(&format!("{owner}::{name}"), plan);
    let advice =
        (words.range.as_ref()).map(|_| quote!(.map_err(opencl_rt_private::for_stated_range)));
    let unsafety = function.safe.is_none().then(|| quote!(unsafe));
    let method = |name: &Ident, output: TokenStream, launch: TokenStream| {
        quote! {
            #[inline]
            #vis #unsafety fn #name(&self, #(#inputs),*) -> ::opencl_rt::Result<#output> {
                use ::opencl_rt::__private as opencl_rt_private;
                #checks
                // SAFETY: the load compared the types. The kernel is checked, or else the caller or
                // the author of a safe kernel vouches for the rest.
                unsafe { self.0.#launch(#index, #queue, ::core::convert::Into::into(#range), #arguments) #advice }
            }
        }
    };
    let plain = method(name, quote!(()), quote!(launch));
    let with_event = method(
        name_with_event,
        quote!(::opencl_rt::Event),
        quote!(launch_with_event),
    );
    let safety = unsafety.as_ref().map(|_| {
        let reason = words
            .unchecked
            .iter()
            .map(|reason| format!("\n This kernel is not checked: {}.", reason.value()));
        quote! {
            ///
            /// # Safety
            ///
            /// With this range and these arguments, the kernel stays within its memory and has no
            /// data race. The other rules of [`opencl_rt::Kernel::launch`] hold too.
            #(#[doc = #reason])*
        }
    });
    let (attrs, docs) = (&words.others, docs(plan));
    let shared = attrs.iter().filter(|attr| !attr.is("doc"));
    let twin = format!("As [`{name}`](Self::{name}), with an event to wait for, await or time.");
    quote! {
        #(#attrs)* #(#[doc = #docs])* #safety #plain
        #[doc = #twin] #(#shared)* #safety #with_event
    }
}

/// The lines that tell what the words do.
fn docs(Plan { function, .. }: &Plan<'_>) -> Vec<String> {
    let (words, mut lines) = (&function.words, vec![String::new()]);
    if !words.others.iter().any(|attr| attr.is("doc")) {
        lines = vec![
            format!(" Launches the kernel `{}`.", function.ident),
            String::new(),
        ];
    }
    for param in &function.params {
        if let Some(count) = &param.word.count {
            let (of, measure) = (join(&count.of, ", "), count.measure.name());
            lines.push(format!(
                " - `{}` is filled in as the `{measure}` of `{of}`.",
                param.name
            ));
        }
        if let Some(elements) = &param.word.elements {
            lines.push(format!(
                " - The local memory `{}` has `{elements}` elements.",
                param.name
            ));
        }
    }
    for (what, sizes) in [("range", &words.range), ("work-group", &words.group)] {
        if let Some(sizes) = sizes {
            lines.push(format!(" - The {what} is `{}`.", join(&sizes.sides, ", ")));
        }
    }
    for check in &words.checks {
        lines.push(format!(" - It fails unless `{check}`."));
    }
    lines
}

/// The method's parameter, unless it is filled in.
fn input(step: &Step<'_>) -> Option<TokenStream> {
    let Param { name, ty, word } = step.param;
    let mutability = step.is_mut.then(|| quote!(mut));
    let ty = match &step.kind {
        Kind::Array(element) if step.is_mut => quote!(&mut impl ::opencl_rt::ArrayMut<#element>),
        Kind::Array(element) => quote!(&impl ::opencl_rt::Array<#element>),
        Kind::Image(Some(image)) => quote!(&#mutability #image<impl ::opencl_rt::Pixel>),
        _ => quote!(#ty),
    };
    (word.count.is_none() && word.elements.is_none()).then(|| quote!(#name: #ty))
}

/// Each kind goes through a function of its own, so that a user's type of the same name cannot pass
/// for the runtime's.
fn argument(Step { param, kind, .. }: &Step<'_>) -> TokenStream {
    let name = &param.name;
    let convert = match kind {
        Kind::Value(_) => return quote!(#name),
        Kind::Array(element) => return quote!(::opencl_rt::Array::<#element>::__arg(&*#name)),
        Kind::Local(element) => quote!(local::<#element>),
        Kind::Pipe(packet) => quote!(pipe::<#packet>),
        Kind::Image(_) => quote!(image),
        Kind::Sampler => quote!(sampler),
    };
    quote!(opencl_rt_private::#convert(&#name))
}

/// Statements that fill in the counts and the range, and refuse what the words forbid.
fn checks(call: &str, plan: &Plan<'_>) -> TokenStream {
    let (words, mut code) = (&plan.function.words, TokenStream::new());
    for Step { param, .. } in &plan.steps {
        if let Some(count) = &param.word.count {
            let (name, ty, text) = (&param.name, &param.ty, param.name.to_string());
            let sizes = count.of.iter().map(|of| {
                let text = format!("{}({of})", count.measure.name());
                let size = measure(count.measure, of, plan);
                quote!((#text, #size))
            });
            let count = quote_spanned!(name.span()=> count::<#ty>);
            code.extend(
                quote!(let #name = opencl_rt_private::#count(#call, #text, &[#(#sizes),*])?;),
            );
        }
    }
    let value = |side: &Formula| {
        let (text, value) = (side.to_string(), formula(side, plan));
        let values = values(&[side], plan);
        quote!((#value).get(#call, #text, #values)?)
    };
    for Step { param, .. } in &plan.steps {
        if let Some(elements) = param.word.elements.as_ref().map(value) {
            let (name, ty) = (&param.name, &param.ty);
            code.extend(quote!(let #name: #ty = ::opencl_rt::Local::new(#elements);));
        }
    }
    for check in &words.checks {
        let (text, left, right) = (check.to_string(), value(&check.left), value(&check.right));
        let values = values(&[&check.left, &check.right], plan);
        let comparison: TokenStream = check.comparison.parse().unwrap_or_default();
        code.extend(quote!(
            opencl_rt_private::check(#call, #text, [#left, #right], |opencl_rt_a, opencl_rt_b| opencl_rt_a #comparison opencl_rt_b, #values)?;
        ));
    }
    if let Some(sizes) = &words.range {
        let (range, global) = (local("range"), sizes.sides.iter().map(value));
        let group = words.group.as_ref().map(|group| {
            let sides = group.sides.iter().map(value);
            quote!([#(#sides),*])
        });
        let group = super::optional(group);
        code.extend(quote!(let #range = opencl_rt_private::range(#call, [#(#global),*], #group)?;));
    }
    if plan.function.safe.is_some() {
        let memory = plan.steps.iter().filter_map(|step| {
            let (text, argument, is_mut) =
                (step.param.name.to_string(), argument(step), step.is_mut);
            let may_overlap = plan.is_checked && matches!(step.kind, Kind::Array(_)) && !step.param.word.is_unaliased;
            matches!(step.kind, Kind::Array(_) | Kind::Image(_) | Kind::Pipe(_))
                .then(|| quote!(opencl_rt_private::Operand::new(#text, &#argument, #is_mut, #may_overlap)))
        });
        code.extend(quote!(opencl_rt_private::check_overlaps(#call, [#(#memory),*])?;));
    }
    code
}

fn measure(measure: Measure, name: &Ident, plan: &Plan<'_>) -> TokenStream {
    match (measure, plan.kind_of(name)) {
        (Measure::Side(axis), _) => quote!(opencl_rt_private::side(&#name, #axis)),
        (_, Some(Kind::Array(element))) => {
            quote!(::opencl_rt::Array::<#element>::__len(&*#name))
        }
        _ => quote!(opencl_rt_private::local_len(&#name)),
    }
}

/// The integer that an operand stands for, or the code of any other term.
fn term(term: &Term, plan: &Plan<'_>) -> TokenStream {
    match term {
        Term::Number(number) => Literal::u64_suffixed(*number).into_token_stream(),
        Term::Name(name, suffix) => match plan.constant(name).map(super::constants::field) {
            Some(field) => quote!(self.0.constants().#field),
            None => quote!(#name #suffix),
        },
        Term::Measure(kind, name) => measure(*kind, name, plan),
        Term::Operator(operator) => operator.clone(),
        Term::Call(name, arguments) => {
            let (name, arguments) = (
                name.iter(),
                arguments.iter().map(|part| formula(part, plan)),
            );
            quote!(#(opencl_rt_private::Whole::#name)*(#(#arguments),*))
        }
    }
}

/// A closure that makes the end of a message: the value of each name and measure in the formulas.
fn values(formulas: &[&Formula], plan: &Plan<'_>) -> TokenStream {
    let (mut parts, mut integers) = (Vec::new(), Vec::new());
    for variable in formulas.iter().flat_map(|formula| formula.variables()) {
        let part = format!("`{variable}` is {{:?}}");
        if !parts.contains(&part) {
            parts.push(part);
            integers.push(term(variable, plan));
        }
    }
    let start = if parts.is_empty() { "" } else { "; " };
    let text = format!("{start}{}", parts.join(", "));
    // The braces copy a field out of a packed struct.
    quote!(|| ::std::format!(#text #(, { #integers })*))
}

/// An expression of the runtime's `Whole`, whose operators note an overflow.
fn formula(formula: &Formula, plan: &Plan<'_>) -> TokenStream {
    let terms = formula.0.iter().map(|part| match (part, term(part, plan)) {
        (Term::Operator(_) | Term::Call(..), code) => code,
        (_, integer) => quote!(opencl_rt_private::Whole::of(#integer)),
    });
    terms.collect()
}
