//! The slice form: annotates each function and emits the generated crate's `api` module.
//!
//! Each function, type and key is first built as if the selection had all that its annotation
//! names. Those that need something absent are then left out, which is all it takes to serve any
//! version, choice of extensions or release.

mod availability;
mod core_names;
mod coverage;
mod declare;
mod defaults;
mod emit;
mod fit;
mod guards;
mod handles;
mod names;
mod schema;
mod stale;
mod values;
mod warnings;
mod words;

use std::collections::HashMap;

pub use coverage::Coverage;

use self::availability::{Availability, ItemDeps};
use self::declare::{Declarer, Outcome};
use self::fit::Fit;
use self::guards::Guards;
use self::names::Names;
use self::schema::Annotations;
use self::values::Values;
use crate::annotate::AnnotationFile;
use crate::emit::{SliceForm, StatusIn};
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
    pub binds: Binds,
}

/// Whose functions are bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binds {
    /// All of the IR, as a crate.
    Khronos,
    /// What `extend` adds, as a driver's extensions.
    Extensions,
    /// What `extend` adds, as a library.
    Library,
}

impl Binds {
    pub fn extends(self) -> bool {
        self != Self::Khronos
    }
}

/// The annotated selection.
pub(crate) struct Api<'a> {
    pub coverage: Coverage,
    pub warnings: Vec<String>,
    annotations: Annotations,
    guards: Guards,
    values: Values,
    functions: Vec<(&'a Function, Outcome)>,
    statuses: HashMap<String, StatusIn>,
    availability: Availability<'a>,
}

pub(crate) fn annotate<'a>(input: &Input<'a>) -> Result<Api<'a>> {
    let mut warnings = input.ir.warnings.clone();
    let annotations = read_annotations(input, &mut warnings)?;
    let c_names = Availability::of_selection(input);
    let later_names = Vec::from_iter(annotations.later_names.iter().map(|name| name.as_str()));
    let guards = Guards::read(input, &c_names, &later_names)?;
    let names = Names::new(&annotations, &guards, input.ir);
    let fit = Fit::new(input, &annotations, &guards, &names);
    let mut values = Values::new(&annotations, &names, &fit, input)?;
    values.add_handles(&annotations, &guards, input)?;
    let declarer = Declarer::new(&annotations, &names, &fit, input);
    let functions = input.ir.functions.iter();
    let functions = functions.map(|function| Ok((function, declarer.declare(function)?)));
    let mut functions = functions.collect::<Result<Vec<_>>>()?;
    declare::drop_repeated_names(&mut functions);
    let added = functions.iter().filter(|(own, _)| own.origin.added);
    let statuses = added
        .filter_map(|(own, outcome)| Some((own.name.clone(), declarer.status_in(own, outcome)?)));
    let statuses = statuses.collect();
    values.add_structs(fit.into_structs(), input);

    let forms = functions.iter().flat_map(|(_, outcome)| outcome.forms());
    let items: Vec<&ItemDeps> = values.deps().chain(forms.map(|form| &form.deps)).collect();
    let roots = input.pinned.functions.iter().filter(|f| f.root);
    let rust_names = roots.map(|function| names.function(&function.name));
    let availability = c_names.with_slice_form(input, &guards, &items, rust_names)?;
    for (_, outcome) in &mut functions {
        outcome.drop_unavailable(&availability);
    }
    if input.binds.extends() {
        functions.retain(|(function, _)| function.origin.added);
        let forms = functions.iter().flat_map(|(_, outcome)| outcome.forms());
        let used = forms.flat_map(|form| &form.deps.must_exist);
        guards.check_shared(used.chain(values.used_by_own_keys()))?;
    }
    warnings.extend(warnings::about_functions(&functions, input));

    Ok(Api {
        coverage: Coverage::new(&functions, &annotations, input),
        warnings,
        annotations,
        guards,
        values,
        functions,
        statuses,
        availability,
    })
}

/// The TOML of the folder, with that of the overlays on top.
fn read_annotations(input: &Input, warnings: &mut Vec<String>) -> Result<Annotations> {
    let files = input.files.iter();
    let mut annotations = Annotations::read(files.filter(|f| f.name != guards::FORMAT_FILE))?;
    // One overlay should serve several releases, so the pinned names are always in order.
    let mut scope = vec![input.source, input.pinned];
    if input.strict {
        stale::check(&annotations, &annotations, &[input.pinned])?;
    } else if let Err(stale) = stale::check(&annotations, &annotations, &scope) {
        // Such a folder has always been accepted.
        warnings.push(stale.to_string());
    }
    let overlays = input.overlays.iter().map(|file| Annotations::read([file]));
    let overlays = overlays.collect::<Result<Vec<_>>>()?;
    let mut added = input.source.added();
    if input.binds.extends() {
        for overlay in &overlays {
            stale::check_not_in_base(overlay, &annotations, input.source)?;
        }
        // A query of the base crate that has no key there can get one here.
        added.constants.clone_from(&input.source.constants);
        scope = vec![&added];
    }
    overlays
        .iter()
        .for_each(|overlay| annotations.apply(overlay.clone()));
    for overlay in &overlays {
        stale::check(overlay, &annotations, &scope)?;
        stale::check_uses(overlay, &annotations, scope[0])?;
    }
    defaults::add(&mut annotations, input.ir);
    Ok(annotations)
}

/// The modules `api` and `guards`. The files' texts lack the generated marker.
pub(crate) fn emit(input: &Input, api: &Api) -> Result<SliceForm> {
    api.guards.check_imports(&api.availability)?;
    Ok(SliceForm {
        files: emit::files(input, api)?,
        summaries: summaries(api),
        statuses: HashMap::new(),
        core: core_names::of(input.ir, api)?,
        core_info: api.values.core_info(&api.availability),
    })
}

/// For `extend`. The only file is the inside of the module `api`.
pub(crate) fn emit_added(input: &Input, api: &Api) -> Result<SliceForm> {
    api.guards.check_imports(&api.availability)?;
    Ok(SliceForm {
        files: vec![("api".into(), emit::added::module(input, api)?)],
        summaries: summaries(api),
        statuses: api.statuses.clone(),
        ..SliceForm::default()
    })
}

/// Any further sentences of an entry are about the slice form.
fn summaries(api: &Api) -> HashMap<String, String> {
    let entries = api.annotations.functions.iter();
    let first_sentences = entries.filter_map(|(name, entry)| {
        let first = entry.doc.as_ref()?.split_inclusive(". ").next()?;
        Some((name.clone(), first.trim_end().to_owned()))
    });
    first_sentences.collect()
}
