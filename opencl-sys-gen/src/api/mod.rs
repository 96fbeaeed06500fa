//! The slice form: annotates each function and emits the generated crate's `api` module.
//!
//! Everything is first drafted as if the selection had all that the annotations name. The drafts
//! that mention something absent are then pruned, which is all it takes to serve any version,
//! choice of extensions or release.

mod coverage;
mod declare;
mod emit;
mod names;
mod prune;
mod schema;
mod stale;
mod support;
mod values;
mod words;

pub use coverage::Coverage;

use self::declare::{Declarer, Outcome};
use self::prune::{Draft, Names};
use self::schema::Annotations;
use self::support::Support;
use self::values::Values;
use crate::error::Result;
use crate::ir::{Function, Ir};

/// What the slice form is made from.
pub(crate) struct Input<'a> {
    /// The selected IR, with typed constants. Each name occurs once.
    pub ir: &'a Ir,
    /// The whole IR of the pinned release, with typed constants. A name can occur twice.
    pub pinned: &'a Ir,
    /// The annotation files, as path and text, in name order.
    pub files: &'a [(String, String)],
    /// The source is the pinned release, so a stale annotation is an error.
    pub strict: bool,
}

/// The annotated selection.
pub(crate) struct Api<'a> {
    pub coverage: Coverage,
    annotations: Annotations,
    support: Vec<Support>,
    values: Values,
    functions: Vec<(&'a Function, Outcome)>,
    names: Names<'a>,
}

pub(crate) fn annotate<'a>(input: &Input<'a>) -> Result<Api<'a>> {
    let annotations = Annotations::read(input.files)?;
    if input.strict {
        stale::check(&annotations, input.pinned)?;
    }
    let support = support::read(input.files)?;
    let values = Values::new(&annotations, input)?;
    let declarer = Declarer::new(&annotations, input);
    let functions = input
        .ir
        .functions
        .iter()
        .map(|f| Ok((f, declarer.declare(f)?)));
    let mut functions = functions.collect::<Result<Vec<_>>>()?;

    let mut drafts: Vec<&Draft> = values.drafts().collect();
    drafts.extend(support.iter().flat_map(Support::drafts));
    drafts.extend(
        functions
            .iter()
            .flat_map(|(_, outcome)| outcome.forms())
            .map(|form| &form.draft),
    );
    let roots = input
        .pinned
        .functions
        .iter()
        .filter(|function| function.root);
    let slice_names = roots.map(|function| names::function(&function.name, &annotations.words));
    let names = Names::new(input, &drafts, slice_names)?;
    functions
        .iter_mut()
        .for_each(|(_, outcome)| outcome.prune(&names));

    let coverage = Coverage::new(&functions);
    Ok(Api {
        coverage,
        annotations,
        support,
        values,
        functions,
        names,
    })
}

/// The files of the module, as path below `src/` and text without the generated marker.
pub(crate) fn emit(input: &Input, api: &Api) -> Result<Vec<(String, String)>> {
    emit::files(input, api)
}
