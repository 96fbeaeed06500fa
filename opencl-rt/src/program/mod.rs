//! Programs: building them, and taking kernels from them.

mod build;
mod builder;
mod cache;
mod entry;
mod inputs;
mod source;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use builder::ProgramBuilder;
pub(crate) use cache::Cache;

use crate::error::{During, non_null};
use crate::kernel::signature::Signature;
use crate::sys::{self, api};
use crate::{Context, Error, Kernel, Result, info};

/// Device code that is built for every device of its context. Clones refer to the same program.
///
/// Start one with [`Context::program`].
#[derive(Clone)]
pub struct Program {
    raw: api::Program,
    context: Context,
    /// Present if the program came from the cache.
    recalled: Option<Arc<Recalled>>,
    /// Asked once, since on some drivers that means reading the whole binary.
    names: Arc<OnceLock<Vec<String>>>,
}

/// What a driver forgets when it loads a binary.
#[derive(Debug, PartialEq)]
struct Recalled {
    log: String,
    signatures: Vec<(String, Signature)>,
}

/// Compiled code that is not linked yet: the result of [`ProgramBuilder::compile`], for
/// [`Context::link`].
#[derive(Clone, Debug)]
pub struct ProgramObject(Program);

impl Program {
    fn new(context: &Context, raw: api::Program) -> Self {
        Self {
            raw,
            context: context.clone(),
            recalled: None,
            names: Arc::default(),
        }
    }

    /// A new kernel for the function `name`. The error for an unknown one lists those that exist.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        const CALL: &str = "Program::kernel";
        let available = self.kernel_names()?;
        if !available.iter().any(|own| own == name) {
            return Err(Error::UnknownKernel {
                name: name.into(),
                available,
            });
        }
        let raw =
            api::create_kernel(&self.raw, name).during(CALL, &format_args!("kernel `{name}`"))?;
        let mut signatures = self
            .recalled
            .iter()
            .flat_map(|recalled| &recalled.signatures);
        let signature = signatures
            .find(|(own, _)| own == name)
            .map(|(_, signature)| signature.clone());
        Kernel::new(CALL, &self.context, raw, name.into(), signature)
    }

    /// The names of the program's kernels, sorted.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        if let Some(names) = self.names.get() {
            return Ok(names.clone());
        }
        let ask = || match api::get_program_info(&self.raw, info::PROGRAM_NUM_KERNELS)? {
            0 => Ok(String::new()),
            _ => api::get_program_info(&self.raw, info::PROGRAM_KERNEL_NAMES),
        };
        let list = ask().during("Program::kernel_names", &"a program")?;
        let mut names = Vec::from_iter(
            list.split(';')
                .filter(|name| !name.is_empty())
                .map(String::from),
        );
        names.sort();
        Ok(self.names.get_or_init(|| names).clone())
    }

    /// The compiler's warnings and remarks, also for a program from the cache.
    #[doc(alias = "clGetProgramBuildInfo")]
    pub fn log(&self) -> Result<String> {
        if let Some(recalled) = &self.recalled {
            return Ok(recalled.log.clone());
        }
        let mut logs = Vec::new();
        for device in self.context.devices() {
            let log = api::get_program_build_info(&self.raw, &device.0, info::PROGRAM_BUILD_LOG);
            logs.push(log.during("Program::log", &"a program")?.trim().to_owned());
        }
        logs.dedup();
        Ok(logs.join("\n"))
    }

    /// The driver's binary for each of the context's devices, for
    /// [`Context::program_from_binaries`].
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let per_device = || {
            let binaries = api::get_program_info(&self.raw, info::PROGRAM_BINARIES)?;
            if binaries.len() == self.context.devices().len() {
                return Ok(binaries);
            }
            // PoCL lists a root device once for all of its sub-devices.
            let roots = api::get_program_info(&self.raw, info::PROGRAM_DEVICES)?;
            let mut found = Vec::new();
            for mut device in self.context.raw_devices() {
                while let Some(parent) = api::get_device_info(&device, info::DEVICE_PARENT_DEVICE)?
                {
                    device = parent;
                }
                let own = roots
                    .iter()
                    .zip(&binaries)
                    .find(|(root, _)| **root == device);
                found.push(own.map(|(_, binary)| binary.clone()).unwrap_or_default());
            }
            Ok(found)
        };
        per_device().during("Program::binaries", &"a program")
    }

    /// Whether the program was loaded from the [cache](crate::FastPath::Cache), not compiled.
    pub fn is_cached(&self) -> bool {
        self.recalled.is_some()
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this program or a clone lives.
    pub fn as_raw(&self) -> sys::cl_program {
        self.raw.as_raw()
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
        let raw = unsafe { api::Program::from_raw(non_null(CALL, raw)?) };
        let owner =
            api::get_program_info(&raw, info::PROGRAM_CONTEXT).during(CALL, &"a program")?;
        context.owns(CALL, &"the program", owner.as_raw())?;
        Ok(Self::new(context, raw))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.as_raw()).finish()
    }
}

impl ProgramObject {
    /// The compiler's warnings and remarks.
    pub fn log(&self) -> Result<String> {
        self.0.log()
    }

    /// The C handle, valid while this object or a clone lives.
    pub fn as_raw(&self) -> sys::cl_program {
        self.0.as_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// As for [`Program::from_raw`], with a compiled object or a library.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_program) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Program::from_raw(context, raw) }.map(Self)
    }
}
