//! Built programs and compiled objects.

use std::sync::Arc;

use super::checked::Checks;
use super::{Context, Kernel};
use crate::build::signature::{Signature, own_parameters};
use crate::build::{Built, Object, Output, Request, query_binaries, run_compiler};
use crate::error::{During, Error, Result, non_null};
use crate::launch::Launcher;
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::typed::{self, declarations::Declarations};
use crate::util::debug_as;

/// Device code that is built for every device of its context. Clones refer to the same program.
///
/// Start one with [`Context::program`].
#[derive(Clone)]
pub struct Program {
    built: Arc<Built>,
    pub(super) checks: Option<Arc<Checks>>,
    context: Context,
}

/// Compiled code that is not linked yet: the result of
/// [`ProgramBuilder::compile`](crate::ProgramBuilder::compile), for [`Context::link`].
#[derive(Clone)]
pub struct ProgramObject {
    pub(super) compiled: Arc<Object>,
    pub(super) context: Context,
}

impl Program {
    pub(super) fn new(context: &Context, built: Built) -> Self {
        Self {
            built: Arc::new(built),
            checks: None,
            context: context.clone(),
        }
    }

    /// The source of typed kernels as it is written, with the settings that were `added` at load.
    pub(super) fn declared(
        call: &'static str,
        context: &Context,
        declarations: &Declarations<'_>,
        added: Request,
    ) -> Result<Self> {
        let (built, _) =
            typed::build(context.compiler(call), context.cache(), declarations, added)?;
        Ok(Self::new(context, built))
    }

    /// A new kernel for the function `name`. The error for an unknown one lists those that exist.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        const CALL: &str = "Program::kernel";
        let kernels = self.built.kernels().during(CALL, &"a program")?;
        let Ok(index) = kernels.binary_search_by_key(&name, |(name, _)| name) else {
            if let Some(unchecked) = self.unchecked() {
                return unchecked.kernel(name);
            }
            return Err(Error::UnknownKernel {
                name: name.into(),
                available: self.kernel_names()?,
            });
        };
        let raw = match api::create_kernel(&self.built.raw, name) {
            Err(cause) if cause.code() == sys::CL_INVALID_KERNEL_NAME => {
                let log = format!(
                    "the driver lists the kernel `{name}`, but cannot load it. It may call a function that nothing defines; see the driver's message on standard error"
                );
                return Err(Error::Build { log, cause });
            }
            other => other.during(CALL, &format_args!("kernel `{name}`"))?,
        };
        let (name, mut signature) = kernels[index].clone();
        if let (Some(signature), Some(_)) = (&mut signature, &self.checks) {
            signature.truncate(own_parameters(signature));
        }
        let mut launcher = Launcher::new(CALL, self.context.driver(), raw, name, signature)?;
        launcher.wants_small_groups &= self.built.may_overflow_stacks();
        launcher.ignores_groups = self.built.ignores_groups;
        self.checks
            .iter()
            .for_each(|checks| checks.inform(&mut launcher));
        Ok(Kernel::new(&self.context, launcher))
    }

    /// Beside checked kernels, the source as written, which has all the others.
    fn unchecked(&self) -> Option<&Self> {
        self.checks.as_ref()?.unchecked.as_ref()
    }

    /// The checked ones and the others, sorted by name.
    pub(super) fn all_kernels(&self) -> Result<&[(String, Option<Signature>)]> {
        let built = &self.unchecked().unwrap_or(self).built;
        built
            .kernels()
            .during("Program::kernel_names", &"a program")
    }

    /// The names of the program's kernels, sorted.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let kernels = self.all_kernels()?;
        Ok(kernels.iter().map(|(name, _)| name.clone()).collect())
    }

    /// The compiler's warnings and remarks, also for a program from the cache.
    #[doc(alias = "clGetProgramBuildInfo")]
    pub fn log(&self) -> Result<String> {
        Ok(self.built.log.clone())
    }

    /// The driver's binary for each of the context's devices, for
    /// [`Context::program_from_binaries`].
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        // Some drivers generate the code only now.
        run_compiler(self.context.driver(), || {
            query_binaries(self.context.driver(), &self.built.raw)
        })
        .during("Program::binaries", &"a program")
    }

    /// Whether the program was found in the [cache](crate::FastPath::Cache). On PoCL, the entry of
    /// a program with many kernels leaves their code to the driver's own cache.
    pub fn is_cached(&self) -> bool {
        self.built.cache_miss.is_none()
    }

    /// Why the program was compiled, as a sentence for a person; `None` if it came from the cache.
    /// The wording may change.
    ///
    /// ```
    /// # let device = opencl_rt::Device::best()?;
    /// # let context = opencl_rt::Context::builder(&[device]).fast_path(opencl_rt::FastPath::Cache, true).build()?;
    /// let program = context.program("constant char built[] = __TIME__;").build()?;
    /// assert_eq!(program.why_not_cached(), Some("it may use `__TIME__`"));
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    pub fn why_not_cached(&self) -> Option<&str> {
        self.built.cache_miss.as_deref()
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this program or a clone lives.
    pub fn as_raw(&self) -> sys::cl_program {
        self.built.raw.as_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid program that has been built, and whose
    /// reference the caller gives up. Nobody builds it again.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_program) -> Result<Self> {
        const CALL: &str = "Program::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { adopt(CALL, context, raw)? };
        let built = Built::adopt(context.driver(), raw).during(CALL, &"a program")?;
        Ok(Self::new(context, built))
    }
}

/// # Safety
///
/// `raw` is null or a valid program whose reference the caller gives up.
unsafe fn adopt(
    call: &'static str,
    context: &Context,
    raw: sys::cl_program,
) -> Result<api::Program> {
    // SAFETY: the caller vouches for the handle.
    let raw = unsafe { api::Program::from_raw(non_null(call, raw)?) };
    let owner = api::get_program_info(&raw, info::PROGRAM_CONTEXT).during(call, &"a program")?;
    context
        .driver()
        .owns(call, &"the program", owner.as_raw())?;
    Ok(raw)
}

debug_as!(|program: Program| (program.as_raw()));

impl ProgramObject {
    /// The compiler's warnings and remarks.
    pub fn log(&self) -> Result<String> {
        Ok(self.compiled.output.log.clone())
    }

    /// The C handle, valid while this object or a clone lives.
    pub fn as_raw(&self) -> sys::cl_program {
        self.compiled.output.raw.as_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// As for [`Program::from_raw`], with a compiled object or a library.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_program) -> Result<Self> {
        const CALL: &str = "ProgramObject::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { adopt(CALL, context, raw)? };
        let output = Output::of(context.driver(), raw).during(CALL, &"a program")?;
        Ok(Self {
            compiled: Arc::new(Object { output, unit: None }),
            context: context.clone(),
        })
    }
}

debug_as!(|object: ProgramObject| (object.as_raw()));
