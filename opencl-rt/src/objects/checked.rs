//! What a program of checked kernels has beside the code that was built at its load.

use std::sync::{Arc, OnceLock};

use super::{Context, Program};
use crate::build::Request;
use crate::cache;
use crate::error::Result;
use crate::launch::{Launcher, Versions};
use crate::timeline::Checked;
use crate::typed::declarations::Declarations;
use crate::typed::{RENAMED, build_checked};

pub(super) struct Checks {
    source: &'static Checked,
    /// `None` if the program has every check.
    versions: Option<Arc<Versions>>,
    /// The source as written, if some kernel has no checks.
    pub(super) unchecked: Option<Program>,
}

/// Builds the programs of a block that has checked kernels.
pub(super) fn build(
    call: &'static str,
    context: &Context,
    declarations: &Declarations<'_>,
    source: &'static Checked,
    added: Request,
) -> Result<Program> {
    let (compiler, cache) = (context.compiler(call), context.cache());
    let (built, with_all_checks) =
        build_checked(compiler, cache, declarations, source, added.clone())?;
    let others = Declarations {
        kernels: &declarations.kernels_where(|kernel| !kernel.is_checked),
        ..*declarations
    };
    let as_written = || Program::declared(call, context, &others, added);
    let mut program = Program::new(context, built);
    program.checks = Some(Arc::new(Checks {
        source,
        versions: with_all_checks.map(|request| versions(context, declarations, request)),
        unchecked: (!others.kernels.is_empty()).then(as_written).transpose()?,
    }));
    Ok(program)
}

/// `with_all_checks` is built only when a launch needs it, which most programs never do.
fn versions(
    context: &Context,
    declarations: &Declarations<'_>,
    with_all_checks: Request,
) -> Arc<Versions> {
    let (context, built) = (context.clone(), OnceLock::new());
    let with_all_checks = Box::new(move || {
        if built.get().is_none() {
            let compiler = context.compiler("Kernel::launch");
            _ = built.set(cache::build(compiler, context.cache(), with_all_checks.clone())?.raw);
        }
        Ok(built.wait().clone())
    });
    Arc::new(Versions {
        constants: Vec::from_iter(declarations.constants.iter().map(|(_, value)| value.1)),
        with_all_checks,
    })
}

impl Checks {
    /// Tells a new launcher what the generator has found out about its kernel.
    pub(super) fn inform(&self, launcher: &mut Launcher) {
        let find = |name: &str| self.source.proofs.iter().find(|proof| proof.kernel == name);
        // A kernel whose proof is unknown must not run, and the load has compared every name.
        let proof = find(&launcher.name)
            .or_else(|| find(launcher.name.strip_prefix(RENAMED)?))
            .expect("the checked source has only the kernels that it has proofs of");
        launcher.add_checks(proof, self.versions.clone());
    }
}
