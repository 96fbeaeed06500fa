//! The slice form: annotates each function and emits the generated crate's `api` module.
//!
//! Each function, type and key is first built as if the selection had all that its annotation
//! names. Those that need something absent are then left out, which is all it takes to serve any
//! version, choice of extensions or release.

mod availability;
mod core_names;
mod coverage;
mod declare;
mod emit;
mod guards;
mod names;
mod schema;
mod stale;
mod values;
mod words;

pub use coverage::Coverage;

use self::availability::{Availability, ItemDeps};
use self::declare::{Declarer, Outcome};
use self::guards::Guards;
use self::schema::Annotations;
use self::values::Values;
use crate::annotate::AnnotationFile;
use crate::emit::SliceForm;
use crate::error::Result;
use crate::ir::{Function, Ir};

/// What the slice form is made from.
pub(crate) struct Input<'a> {
    /// The selected IR, with typed constants. Each name occurs once.
    pub ir: &'a Ir,
    /// The whole IR that the selection was made from.
    pub source: &'a Ir,
    /// The whole IR of the pinned release, with typed constants. A name can occur twice.
    pub pinned: &'a Ir,
    /// The annotation files below `api/`, in name order.
    pub files: &'a [AnnotationFile],
    /// The user's overlays, in the order given.
    pub overlays: &'a [AnnotationFile],
    /// The source is the pinned release, so a stale annotation is an error.
    pub strict: bool,
}

/// The annotated selection.
pub(crate) struct Api<'a> {
    pub coverage: Coverage,
    annotations: Annotations,
    guards: Guards,
    values: Values,
    functions: Vec<(&'a Function, Outcome)>,
    availability: Availability<'a>,
}

pub(crate) fn annotate<'a>(input: &Input<'a>) -> Result<Api<'a>> {
    let annotations = read_annotations(input)?;
    let c_names = Availability::of_selection(input);
    let later_names = Vec::from_iter(annotations.later_names.iter().map(|name| name.as_str()));
    let guards = Guards::read(input, &c_names, &later_names)?;
    let values = Values::new(&annotations, input)?;
    let declarer = Declarer::new(&annotations, input);
    let functions = input.ir.functions.iter();
    let functions = functions.map(|function| Ok((function, declarer.declare(function)?)));
    let mut functions = functions.collect::<Result<Vec<_>>>()?;

    let forms = functions.iter().flat_map(|(_, outcome)| outcome.forms());
    let items: Vec<&ItemDeps> = values.deps().chain(forms.map(|form| &form.deps)).collect();
    let roots = input.pinned.functions.iter().filter(|f| f.root);
    let rust_names = roots.map(|function| names::function(&function.name, &annotations.words));
    let availability = c_names.with_slice_form(input, &guards, &items, rust_names)?;
    for (_, outcome) in &mut functions {
        outcome.drop_unavailable(&availability);
    }

    Ok(Api {
        coverage: Coverage::new(&functions, &annotations, input.ir),
        annotations,
        guards,
        values,
        functions,
        availability,
    })
}

/// The TOML of the folder, with that of the overlays on top.
fn read_annotations(input: &Input) -> Result<Annotations> {
    let files = input.files.iter();
    let mut annotations = Annotations::read(files.filter(|f| f.name != guards::FORMAT_FILE))?;
    if input.strict {
        stale::check(&annotations, &annotations, &[input.pinned])?;
    }
    let overlays = input.overlays.iter().map(|file| Annotations::read([file]));
    let overlays = overlays.collect::<Result<Vec<_>>>()?;
    overlays
        .iter()
        .for_each(|overlay| annotations.apply(overlay.clone()));
    for overlay in &overlays {
        // One overlay should serve several releases, so the pinned names are always in order.
        stale::check(overlay, &annotations, &[input.source, input.pinned])?;
        stale::check_uses(overlay, &annotations, input.source)?;
    }
    Ok(annotations)
}

/// The modules `api` and `guards`. The files' texts lack the generated marker.
pub(crate) fn emit(input: &Input, api: &Api) -> Result<SliceForm> {
    api.guards.check_imports(&api.availability)?;
    // Any further sentences of an entry are about the slice form.
    let summaries = api
        .annotations
        .functions
        .iter()
        .filter_map(|(name, entry)| {
            let first = entry.doc.as_ref()?.split_inclusive(". ").next()?;
            Some((name.clone(), first.trim_end().to_owned()))
        });
    Ok(SliceForm {
        files: emit::files(input, api)?,
        summaries: summaries.collect(),
        core: core_names::of(input.ir, api)?,
        core_info: api.values.core_info(&api.availability),
    })
}
