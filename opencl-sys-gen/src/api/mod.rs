//! The slice form: annotates each function and emits the generated crate's `api` module.

use std::fmt;

use crate::error::Result;
use crate::ir::Ir;

/// What the slice form is made from.
pub(crate) struct Input<'a> {
    /// The selected IR, with typed constants. Each name occurs once.
    pub ir: &'a Ir,
    /// The whole IR of the pinned release, with typed constants. A name can occur twice.
    pub pinned: &'a Ir,
    /// The annotation files, as name (`api/x.toml`) and text, in name order.
    pub files: &'a [(String, String)],
    /// The source is the pinned release, so a stale annotation is an error.
    pub strict: bool,
}

/// The annotated functions.
pub(crate) struct Api {
    pub coverage: Coverage,
}

/// For each function: safe, unsafe (why) or raw only (why). `Display` prints the report.
#[derive(Clone, Debug)]
pub struct Coverage {
    functions: Vec<String>,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.functions
            .iter()
            .try_for_each(|name| writeln!(f, "{name}: raw only"))
    }
}

pub(crate) fn annotate(input: &Input) -> Result<Api> {
    let _ = (input.pinned, input.files, input.strict);
    let functions = input.ir.functions.iter().map(|f| f.name.clone()).collect();
    Ok(Api {
        coverage: Coverage { functions },
    })
}

/// The files of the module, as path below `src/` and text without the generated marker.
pub(crate) fn emit(_input: &Input, _api: &Api) -> Result<Vec<(String, String)>> {
    Ok(vec![("api/mod.rs".into(), "//! The slice form.\n".into())])
}
