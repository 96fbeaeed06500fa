//! Decides for the C items: their documentation, their traits, and where a status goes.

use std::collections::HashMap;

use super::schema::{Annotations, best_match};
use crate::error::Result;
use crate::ir::{Ir, Signature, Target, Traits, Type, TypeKind, Types};

/// At the start of a page's link, this stands for the link to the specification.
const SPECIFICATION: &str = "{specification}";

/// Gives each item a link, a summary, and since when it is deprecated.
pub(super) fn document(annotations: &Annotations, ir: &mut Ir) -> Result<()> {
    check_text(annotations)?;
    let newest = ir.version();
    let specification = annotations.specifications.range(..=newest).next_back();
    let specification = specification.map(|(_, link)| link.as_str());
    let pages: HashMap<String, String> = (ir.extensions.iter())
        .filter_map(|e| Some((e.name.clone(), page(annotations, &e.name, specification)?)))
        .collect();
    for item in ir.items_mut() {
        let anchor = item.name().trim_end_matches("_fn");
        item.origin_mut().link = match &item.origin().extension {
            Some(extension) => pages.get(extension).cloned(),
            None if item.origin().added => None,
            None => specification.map(|page| format!("{page}#{anchor}")),
        };
    }
    for function in &mut ir.functions {
        // Any further sentences of an entry are about the slice form.
        let entry = annotations.functions.get(&function.name);
        let first = entry.and_then(|entry| entry.doc.as_ref()?.split_inclusive(". ").next());
        let summary = annotations.summaries.get(&function.name);
        let summary = summary
            .map(|text| text.as_str())
            .or(first.map(str::trim_end));
        function.summary = summary.map(String::from);
    }
    for constant in &mut ir.constants {
        let meaning = annotations.statuses.get(&constant.name);
        constant.meaning = meaning.map(|text| text.to_string());
        if constant.deprecated {
            let since = annotations.deprecated.get(&constant.name);
            constant.origin.deprecated = Some(since.map_or(newest, |since| newest.min(**since)));
        }
    }
    Ok(())
}

fn page(annotations: &Annotations, extension: &str, specification: Option<&str>) -> Option<String> {
    let link = best_match(&annotations.pages, extension)?;
    let link = match link.strip_prefix(SPECIFICATION) {
        Some(rest) => format!("{}{rest}", specification?),
        None => link.to_string(),
    };
    let vendor = extension.split('_').nth(1).unwrap_or_default();
    Some(
        link.replace("{name}", extension)
            .replace("{vendor}", vendor),
    )
}

/// Finds text that would not stay what it is inside a doc comment.
fn check_text(annotations: &Annotations) -> Result<()> {
    let is_link = |link: &str| {
        (link.starts_with("https://") || link.starts_with(SPECIFICATION))
            && (link.chars()).all(|c| c.is_ascii_graphic() && !"()<>\\".contains(c))
    };
    let mut links = (annotations.specifications.values()).chain(annotations.pages.values());
    if let Some(link) = links.find(|link| !is_link(link)) {
        let rule = "it must start with https://, and have no spaces or brackets";
        return Err(link.error(format!("{:?} is no link: {rule}", **link)));
    }
    let mut sentences = annotations.statuses.iter().chain(&annotations.summaries);
    match sentences.find(|(_, text)| text.contains(char::is_control)) {
        Some((name, text)) => Err(text.error(format!("the text of `{name}` must be one line"))),
        None => Ok(()),
    }
}

/// A union cannot be printed, and function pointers have no reliable equality. `Pod` needs a struct
/// of plain numbers on every target.
pub(super) fn choose_traits(ir: &mut Ir) {
    let definitions = ir.types.clone();
    let types = Types::new(&definitions);
    let is_union = |ty: &Type| {
        let kind = ty.name().and_then(|name| Some(&types.get(name)?.kind));
        matches!(kind, Some(TypeKind::Record { union: true, .. }))
    };
    for definition in &mut ir.types {
        let ty = Type::named(&definition.name);
        let debug = !types.contains(&ty, &is_union);
        let is_plain = |target| types.layout(&ty, target).is_some_and(|layout| layout.plain);
        definition.traits = Traits {
            debug,
            partial_eq: debug && !types.contains(&ty, &|ty| matches!(ty, Type::Function(_))),
            pod: Target::ALL.into_iter().all(is_plain),
        };
    }
}

/// Where a function puts its status.
pub(crate) enum StatusIn {
    Result,
    /// The parameter of this name points to the status.
    Errcode(String),
}

/// Where a function of OpenCL puts its status.
pub(crate) fn status_in(signature: &Signature) -> Option<StatusIn> {
    let status = Type::named("cl_int");
    match signature.params.last() {
        _ if signature.returns == status => Some(StatusIn::Result),
        Some(last) if last.ty == status.pointer() => Some(StatusIn::Errcode(last.name.clone())),
        _ => None,
    }
}
