//! Decides what each parameter of a kernel takes, and whether its words are enough for `safe`.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use syn::Ident;

use crate::names::{method_names, with_event};
use crate::parse::kernels::{Block, Constant, Formula, Function, Measure, Param, Term};
use crate::report::Report;
use crate::syntax::Type;

pub struct Plan<'a> {
    pub function: &'a Function,
    pub name: Ident,
    pub name_with_event: Ident,
    pub steps: Vec<Step<'a>>,
    /// The block's constants that are chosen at load.
    pub constants: &'a [Constant],
    /// Whether it is safe because the generator has added checks.
    pub is_checked: bool,
}

impl Plan<'_> {
    pub fn kind_of(&self, param: &Ident) -> Option<&Kind> {
        let step = self.steps.iter().find(|step| step.param.name == *param);
        step.map(|step| &step.kind)
    }

    /// The constant of this name that is chosen at load, unless a parameter hides it.
    pub fn constant(&self, name: &Ident) -> Option<&Constant> {
        let constant = self
            .constants
            .iter()
            .find(|constant| constant.name == *name);
        constant.filter(|_| self.kind_of(name).is_none())
    }

    /// Whether the name is Rust's to look up. A name with small letters is more likely a misspelt
    /// parameter, so a constant of such a name needs a path.
    fn is_constant(&self, name: &Ident, suffix: &TokenStream) -> bool {
        let is_capitals = !name.to_string().contains(char::is_lowercase);
        suffix.to_string().starts_with("::")
            || self.constant(name).is_some()
            || is_capitals && self.kind_of(name).is_none()
    }
}

pub struct Step<'a> {
    pub param: &'a Param,
    pub kind: Kind,
    /// Whether it is `&mut`.
    pub is_mut: bool,
}

/// What a parameter takes. Each type is that of the value, or of its elements.
pub enum Kind {
    Value(Type),
    /// A `global` or `constant` pointer.
    Array(Type),
    Local(Type),
    Pipe(Type),
    /// With the path of `Image`, if the declaration leaves the pixel open.
    Image(Option<Type>),
    Sampler,
}

pub fn block<'a>(block: &'a Block, report: &mut Report) -> Vec<Plan<'a>> {
    let functions = Vec::from_iter(block.functions.iter().filter(|f| !f.damaged));
    let idents = Vec::from_iter(functions.iter().map(|f| f.ident.to_string()));
    let names = method_names(idents.iter().map(String::as_str));
    let (mut plans, mut seen) = (Vec::new(), HashSet::new());
    for (function, name) in functions.into_iter().zip(names) {
        let (twin, span) = (with_event(&name), function.ident.span());
        if !seen.insert(name.clone()) || !seen.insert(twin.clone()) {
            report.at(
                &function.ident,
                format!("two kernels become the method `{name}`"),
            );
        }
        if let Some(output) = &function.output {
            report.at(output, "a kernel returns nothing");
        }
        let steps = function.params.iter().map(|param| report.keep(step(param)));
        let Some(steps) = Vec::from_iter(steps).into_iter().collect() else {
            continue;
        };
        let plan = Plan {
            function,
            name: Ident::new(&name, span),
            name_with_event: Ident::new(&twin, span),
            steps,
            constants: &block.options.constants,
            is_checked: function.safe.is_some() && block.options.checked.is_some(),
        };
        check_words(&plan, report);
        check_elements(&plan, report);
        if let Some(safe) = function.safe {
            super::check_vouched(safe, block.is_unsafe, report);
            if !plan.is_checked {
                check_safe(&plan, report);
            }
        }
        plans.push(plan);
    }
    plans
}

fn step(param: &Param) -> syn::Result<Step<'_>> {
    let refuse = |advice| Err(syn::Error::new_spanned(&param.ty, advice));
    let (is_mut, kind) = match param.ty.reference() {
        Some((is_mut, target)) => match (target.element(), target.last_name()) {
            (Some((element, false)), _) => (is_mut, Kind::Array(element)),
            (_, Some((name, Some(packet)))) if name == "Pipe" => (is_mut, Kind::Pipe(packet)),
            (_, Some((name, pixel))) if name == "Image" => {
                (is_mut, Kind::Image(pixel.is_none().then_some(target)))
            }
            (_, Some((name, None))) if name == "Sampler" && !is_mut => (false, Kind::Sampler),
            _ => {
                return refuse(
                    "a kernel takes `&[T]` or `&mut [T]` for a pointer, and `&Image`, `&Pipe<T>` or \
                     `&Sampler`; all else goes by value",
                );
            }
        },
        None if param.ty.pointer().is_some() => {
            return refuse("write a kernel's pointer as `&[T]` if it is const, else as `&mut [T]`");
        }
        None => match param.ty.last_name() {
            Some((name, Some(element))) if name == "Local" => (false, Kind::Local(element)),
            _ => (false, Kind::Value(param.ty.clone())),
        },
    };
    Ok(Step {
        param,
        kind,
        is_mut,
    })
}

fn formulas(function: &Function) -> impl Iterator<Item = &Formula> {
    let words = &function.words;
    let sizes = words.range.iter().chain(&words.group);
    let sides = words
        .checks
        .iter()
        .flat_map(|check| [&check.left, &check.right]);
    let elements = function
        .params
        .iter()
        .flat_map(|param| &param.word.elements);
    sizes
        .flat_map(|sizes| &sizes.sides)
        .chain(sides)
        .chain(elements)
}

/// Checks that each word names parameters that exist, and of the right kind.
fn check_words(plan: &Plan<'_>, report: &mut Report) {
    let Plan { function, .. } = plan;
    for (index, Param { name, .. }) in function.params.iter().enumerate() {
        if function.params[..index].iter().any(|p| p.name == *name) {
            report.at(name, format!("two parameters are named `{name}`"));
        }
    }
    // `None` asks for a number.
    let mut expect = |name: &Ident, measure: Option<Measure>| {
        let fault = match (plan.kind_of(name), measure) {
            (None, _) => format!("is no parameter of `{}`", function.ident),
            (Some(Kind::Value(_)), None)
            | (Some(Kind::Array(_) | Kind::Local(_)), Some(Measure::Len))
            | (Some(Kind::Image(_)), Some(Measure::Side(_))) => return,
            (Some(Kind::Array(_) | Kind::Local(_)), None) => {
                format!("is no integer; its length is `len({name})`")
            }
            (_, None) => "is no integer".into(),
            (_, Some(Measure::Len)) => "is no pointer, so it has no `len`".into(),
            (_, Some(side)) => format!("is no image, so it has no `{}`", side.name()),
        };
        report.at(name, format!("`{name}` {fault}"));
    };
    for param in &function.params {
        if let Some(count) = &param.word.count {
            expect(&param.name, None);
            (count.of.iter()).for_each(|name| expect(name, Some(count.measure)));
        }
    }
    for term in formulas(function).flat_map(Formula::variables) {
        match term {
            Term::Name(name, suffix) if !plan.is_constant(name, suffix) => expect(name, None),
            Term::Measure(measure, name) => expect(name, Some(*measure)),
            _ => {}
        }
    }
    if let Some(group) = &function.words.group {
        let range = function.words.range.as_ref();
        if range.is_none_or(|range| range.sides.len() != group.sides.len()) {
            report.at(
                &group.attr,
                "a `group` needs a `range` of as many dimensions",
            );
        }
    }
}

/// The method works out the counts first, and then each length of local memory on its own.
fn check_elements(plan: &Plan<'_>, report: &mut Report) {
    let mut measured = Vec::new();
    for Step { param, .. } in &plan.steps {
        measured.extend(param.word.count.iter().flat_map(|count| &count.of));
        for term in param.word.elements.iter().flat_map(Formula::variables) {
            if let Term::Measure(_, name) = term {
                measured.push(name);
            }
        }
    }
    for Step { param, kind, .. } in plan
        .steps
        .iter()
        .filter(|step| step.param.word.elements.is_some())
    {
        let name = &param.name;
        if !matches!(kind, Kind::Local(_)) {
            report.at(
                name,
                format!("`{name}` is no local memory, so a word cannot give its length"),
            );
        } else if let Some(mention) = measured.iter().find(|other| **other == name) {
            let rule = "so only `range`, `group` and `check` can use it";
            report.at(
                mention,
                format!("a word gives the length of `{name}`, {rule}"),
            );
        }
    }
}

fn check_safe(plan: &Plan<'_>, report: &mut Report) {
    let Function { words, ident, .. } = plan.function;
    if words.range.is_none() {
        report.at(
            ident,
            format!("`{ident}` is safe, so it must state its `range`"),
        );
    }
    if let Some(indirect) = &words.indirect {
        let reason = "a safe kernel cannot follow stored pointers, since safe code can forge them";
        report.at(indirect, reason);
    }
    let mut stated: Vec<&Ident> = Vec::new();
    let counts = plan
        .steps
        .iter()
        .filter_map(|step| step.param.word.count.as_ref());
    stated.extend(counts.flat_map(|count| &count.of));
    let sizes = words.range.iter().chain(&words.group);
    stated.extend(
        sizes
            .flat_map(|sizes| &sizes.sides)
            .filter_map(Formula::as_len),
    );
    for check in &words.checks {
        // Only a lower bound on a length keeps a kernel inside its memory.
        let bounds = |larger| check.comparison == "==" || check.comparison.starts_with(larger);
        stated.extend(check.left.as_len().filter(|_| bounds('>')));
        stated.extend(check.right.as_len().filter(|_| bounds('<')));
    }
    for Step { param, kind, .. } in &plan.steps {
        let name = &param.name;
        let is_stated = stated.contains(&name) || param.word.elements.is_some();
        if matches!(kind, Kind::Array(_) | Kind::Local(_)) && !is_stated {
            let advice = format!(
                "`{ident}` is safe, so it must state the length of `{name}`: make a count its \
                 `len({name})`, or add `check(len({name}) >= ..)`"
            );
            report.at(name, advice);
        }
    }
}
