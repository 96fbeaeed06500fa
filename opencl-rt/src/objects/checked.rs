//! What a program of checked kernels has beside the code that was built at its load.

use std::sync::{Arc, OnceLock};

use super::{Context, Program};
use crate::build::Request;
use crate::cache;
use crate::launch::{Launcher, Versions};
use crate::timeline::Checked;

pub(super) struct Checks {
    pub(super) source: &'static Checked,
    /// `None` if the program has every check.
    pub(super) versions: Option<Arc<Versions>>,
    /// The source as written, if some kernel has no checks.
    pub(super) unchecked: Option<Program>,
}

/// `with_all_checks` is built only when a launch needs it, which most programs never do.
pub(super) fn versions(
    context: &Context,
    constants: Vec<Option<i128>>,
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
        constants,
        with_all_checks,
    })
}

impl Checks {
    /// Tells a new launcher what the generator has found out about its kernel.
    pub(super) fn inform(&self, launcher: &mut Launcher) {
        let name = launcher.name.clone();
        let is_named = |declared: &str| crate::typed::is_named(&name, declared);
        // A kernel whose proof is unknown must not run, and the load has compared every name.
        let proof = (self.source.proofs.iter().find(|proof| proof.kernel == name))
            .or_else(|| {
                self.source
                    .proofs
                    .iter()
                    .find(|proof| is_named(proof.kernel))
            })
            .expect("the checked source has only the kernels that it has proofs of");
        launcher.add_checks(proof, self.versions.clone());
    }
}
