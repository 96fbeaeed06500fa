//! Decides what each parameter is for, and where the status and the result come from.

use proc_macro2::Span;
use syn::Ident;

use crate::names::snake_case;
use crate::parse::api::{Block, Closure, Function, Param, Word};
use crate::report::Report;
use crate::syntax::{FunctionType, Type};

pub struct Plan<'a> {
    pub function: &'a Function,
    pub name: Ident,
    pub steps: Vec<Step<'a>>,
    pub shape: Shape<'a>,
}

pub struct Step<'a> {
    pub param: &'a Param,
    pub role: Role<'a>,
}

pub enum Role<'a> {
    /// The same in both forms.
    Pass,
    /// As its own word says.
    Word(&'a Word),
    /// A callback, with its C type and the parameter of that type that carries `user_data`.
    Callback {
        closure: &'a Closure,
        pointer: FunctionType,
        data: &'a Ident,
    },
    /// The length of `first`, which `others` must share.
    Count {
        first: &'a Param,
        others: Vec<&'a Param>,
    },
    /// Provided by this method of what the word of `owner` prepared.
    Part { owner: &'a Ident, method: Ident },
    /// Set anew for each call of a list or a query.
    PerCall,
    /// The key of a query.
    Key(&'a Type),
}

pub enum Shape<'a> {
    /// One call, with its status found here.
    Single(Status<'a>),
    /// As many calls as the `list` or `info` on this parameter takes.
    Repeated(&'a Param),
}

pub enum Status<'a> {
    Returned,
    Written(&'a Ident),
    None,
}

pub fn block<'a>(block: &'a Block, report: &mut Report) -> Vec<Plan<'a>> {
    let functions = block.functions.iter().filter(|function| !function.damaged);
    let plans: Vec<_> = functions
        .map(|f| function(f, block.is_unsafe, report))
        .collect();
    for (index, plan) in plans.iter().enumerate() {
        if plans[..index]
            .iter()
            .any(|earlier| earlier.name == plan.name)
        {
            let name = &plan.name;
            report.at(
                name,
                format!("`{name}` is declared twice; give each form a `#[name(..)]`"),
            );
        }
    }
    plans
}

fn function<'a>(function: &'a Function, vouched: bool, report: &mut Report) -> Plan<'a> {
    let params = &function.params;
    let mut steps = Vec::from_iter(params.iter().map(|param| step_of(param, report)));
    for (target, role) in params.iter().flat_map(claims) {
        assign(&mut steps, target, role, report);
    }
    for step in &steps {
        check_links(step, function, report);
    }
    if let Some(safe) = function.safe {
        super::check_vouched(safe, vouched, report);
        for step in &steps {
            check_safe(step, function, report);
        }
    }
    let name = function
        .words
        .name
        .clone()
        .unwrap_or_else(|| rust_name(&function.ident));
    Plan {
        function,
        name,
        shape: shape(function, report),
        steps,
    }
}

fn step_of<'a>(param: &'a Param, report: &mut Report) -> Step<'a> {
    let role = match &param.word {
        None => Role::Pass,
        Some(word @ Word::Callback { closure, data }) => {
            callback(closure, &param.ty, data, report).unwrap_or(Role::Word(word))
        }
        Some(word) => {
            match (needs_pointer(word), param.ty.pointer()) {
                (Some(true), None | Some(false)) => {
                    report.at(
                        &param.ty,
                        "the driver writes here, so this must be a `*mut` pointer",
                    );
                }
                (Some(false), None) => report.at(&param.ty, "this word needs a raw pointer"),
                _ => {}
            }
            Role::Word(word)
        }
    };
    Step { param, role }
}

/// Whether a word needs a pointer, and if so, whether the driver writes through it.
fn needs_pointer(word: &Word) -> Option<bool> {
    match word {
        Word::Array { out, .. } | Word::Host { out, .. } => Some(*out),
        Word::Text | Word::Strings { .. } => Some(false),
        Word::From {
            by_pointer: true, ..
        } => Some(false),
        Word::Out { .. }
        | Word::InOut(_)
        | Word::List { .. }
        | Word::Info { .. }
        | Word::Errcode => Some(true),
        Word::From { .. } | Word::Fixed(_) | Word::Callback { .. } | Word::Native { .. } => None,
    }
}

fn callback<'a>(
    closure: &'a Closure,
    ty: &Type,
    data: &'a Ident,
    report: &mut Report,
) -> Option<Role<'a>> {
    let Some(pointer) = ty.function().filter(|function| !function.returns) else {
        report.at(ty, "a callback must be written out as `Option<unsafe extern \"system\" fn(..)>`, with no result");
        return None;
    };
    let mut names = pointer.params.iter().filter_map(|(name, _)| name.as_ref());
    if !names.any(|name| *data == name.to_string()) {
        report.at(
            ty,
            format!("this callback needs a parameter named `{data}`"),
        );
    }
    Some(Role::Callback {
        closure,
        pointer,
        data,
    })
}

/// The other parameters that this one's word fills in.
fn claims(param: &Param) -> Vec<(&Ident, Role<'_>)> {
    let count = || Role::Count {
        first: param,
        others: Vec::new(),
    };
    let part = |method| Role::Part {
        owner: &param.name,
        method: Ident::new(method, Span::call_site()),
    };
    match &param.word {
        Some(Word::Array { len, .. } | Word::Host { len: Some(len), .. }) => vec![(len, count())],
        Some(Word::Strings { len, sizes, .. }) => sizes
            .iter()
            .map(|sizes| (sizes, part("sizes")))
            .chain([(len, count())])
            .collect(),
        Some(Word::List {
            capacity, found, ..
        }) => {
            vec![(capacity, Role::PerCall), (found, Role::PerCall)]
        }
        Some(Word::Info {
            kind,
            key,
            size,
            size_ret,
        }) => {
            vec![
                (key, Role::Key(kind)),
                (size, Role::PerCall),
                (size_ret, Role::PerCall),
            ]
        }
        Some(Word::Callback { data, .. }) => vec![(data, part("data"))],
        Some(Word::Native {
            block,
            size,
            locations,
            ..
        }) => vec![
            (block, part("block")),
            (size, part("size")),
            (locations, part("locations")),
        ],
        _ => Vec::new(),
    }
}

fn is_optional(param: &Param) -> bool {
    matches!(param.word, Some(Word::Array { optional: true, .. }))
}

fn assign<'a>(steps: &mut [Step<'a>], target: &Ident, role: Role<'a>, report: &mut Report) {
    let Some(step) = steps.iter_mut().find(|step| step.param.name == *target) else {
        return report.at(target, format!("there is no parameter `{target}`"));
    };
    match (&mut step.role, role) {
        (old @ Role::Pass, role) => *old = role,
        (
            Role::Count { first, others },
            Role::Count {
                first: mut another, ..
            },
        ) => {
            if is_optional(first) {
                std::mem::swap(first, &mut another);
            }
            others.push(another);
        }
        _ => report.at(target, format!("`{target}` already has another purpose")),
    }
}

fn check_links(step: &Step<'_>, function: &Function, report: &mut Report) {
    match &step.role {
        Role::Count { first, .. } if is_optional(first) => {
            report.at(
                &step.param.name,
                "a count needs one array that is not `optional`",
            );
        }
        Role::Word(Word::Native { objects, .. }) => {
            let is_array = |param: &Param| {
                matches!(
                    param.word,
                    Some(Word::Array {
                        optional: false,
                        out: false,
                        ..
                    })
                )
            };
            if !function
                .params
                .iter()
                .any(|param| param.name == *objects && is_array(param))
            {
                report.at(
                    objects,
                    "`objects` must name a parameter that is a plain `array`",
                );
            }
        }
        _ => {}
    }
}

fn check_safe(step: &Step<'_>, function: &Function, report: &mut Report) {
    let name = &step.param.name;
    let ty = &step.param.ty;
    match &step.role {
        Role::Pass if ty.pointer().is_some() || ty.function().is_some() => {
            report.at(
                name,
                format!("a `safe` function needs a word for the pointer `{name}`"),
            );
        }
        Role::Word(Word::Host { raw: true, .. }) => {
            report.at(name, "a `safe` function cannot take `raw` host memory");
        }
        Role::Word(Word::Host { len: None, .. }) if function.words.checks.is_empty() => {
            report.at(
                name,
                "in a `safe` function, `host` needs `len` or a `check` that bounds it",
            );
        }
        _ => {}
    }
}

fn shape<'a>(function: &'a Function, report: &mut Report) -> Shape<'a> {
    let with = |wanted: fn(&Word) -> bool| {
        function
            .params
            .iter()
            .filter(move |param| param.word.as_ref().is_some_and(wanted))
    };
    let has_output = function.output.is_some();
    let returns = function.words.returns.as_ref();

    if let Some(main) = with(|word| matches!(word, Word::List { .. } | Word::Info { .. })).next() {
        for other in with(|word| !is_repeatable(word)).filter(|other| other.name != main.name) {
            report.at(
                &other.name,
                "a `list` or `info` calls several times, so it must be the only result",
            );
        }
        if !has_output || returns.is_some() || function.words.on_error.is_some() {
            let needs = "must return a status, and takes neither `returns` nor `on_error`";
            report.at(
                &function.ident,
                format!("a function with a `list` or `info` {needs}"),
            );
        }
        return Shape::Repeated(main);
    }

    let mut errcodes = with(|word| matches!(word, Word::Errcode));
    let errcode = errcodes.next();
    errcodes.for_each(|extra| report.at(&extra.name, "a function has one `errcode`"));
    match (returns, has_output, errcode) {
        (Some(ty), false, _) => report.at(ty, "this C function returns nothing"),
        (None, true, Some(_)) => {
            report.at(&function.output, "say what this is with `#[returns(TYPE)]`")
        }
        _ => {}
    }
    Shape::Single(match errcode {
        Some(param) => Status::Written(&param.name),
        None if has_output && returns.is_none() => Status::Returned,
        None => Status::None,
    })
}

/// Whether a word is only an input, which can be passed again.
fn is_repeatable(word: &Word) -> bool {
    match word {
        Word::Callback { .. } | Word::Native { .. } => false,
        word => needs_pointer(word) != Some(true),
    }
}

/// `clEnqueueNDRangeKernel` becomes `enqueue_nd_range_kernel`.
fn rust_name(ident: &Ident) -> Ident {
    let name = ident.to_string();
    let stem = name
        .strip_prefix("cl")
        .filter(|rest| rest.starts_with(char::is_uppercase));
    Ident::new(&snake_case(stem.unwrap_or(&name)), ident.span())
}
