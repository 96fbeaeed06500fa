//! What a program is built from.

use std::path::PathBuf;

use super::build::{self, Plan};
use super::{Program, ProgramObject};
use crate::{Context, Result};

#[derive(Clone, Debug)]
pub(super) enum Input {
    Text(String),
    File(PathBuf),
    Il(Vec<u8>),
    Binaries(Vec<Vec<u8>>),
}

/// The input and the settings of a [`Program`].
///
/// ```
/// # let context = opencl_rt::Context::new(&opencl_rt::Device::best()?)?;
/// let program = context
///     .program("kernel void scale(global REAL *v) { v[get_global_id(0)] *= FACTOR; }")
///     .define("REAL", "float")
///     .define("FACTOR", 3)
///     .option("-cl-fast-relaxed-math")
///     .build()?;
/// assert_eq!(program.kernel_names()?, ["scale"]);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` or `compile` is called"]
pub struct ProgramBuilder {
    pub(super) context: Context,
    pub(super) input: Input,
    pub(super) defines: Vec<(String, String)>,
    pub(super) options: Vec<String>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) headers: Vec<(String, String)>,
}

impl Context {
    /// Starts a program from OpenCL C.
    #[doc(alias = "clCreateProgramWithSource")]
    pub fn program(&self, source: impl AsRef<str>) -> ProgramBuilder {
        ProgramBuilder::new(self, Input::Text(source.as_ref().into()))
    }

    /// Starts a program from a file of OpenCL C, which is read when it is built. Its folder is
    /// searched for includes.
    ///
    /// The file may be UTF-8 or, with a byte order mark, UTF-16, and may have any line ends. Other
    /// bytes do no harm in comments.
    pub fn program_from_file(&self, path: impl Into<PathBuf>) -> ProgramBuilder {
        ProgramBuilder::new(self, Input::File(path.into()))
    }

    /// Starts a program from a SPIR-V module. Needs [`Capability::SpirV`](crate::Capability::SpirV).
    ///
    /// # Safety
    ///
    /// The module is valid. Drivers crash on damaged ones.
    #[doc(alias = "clCreateProgramWithIL")]
    pub unsafe fn program_from_il(&self, module: &[u8]) -> ProgramBuilder {
        ProgramBuilder::new(self, Input::Il(module.into()))
    }

    /// Starts a program from one binary per device of the context.
    ///
    /// # Safety
    ///
    /// Each binary is unchanged from what [`Program::binaries`] or the vendor's compiler made.
    /// Drivers crash on damaged ones.
    #[doc(alias = "clCreateProgramWithBinary")]
    pub unsafe fn program_from_binaries(&self, binaries: &[impl AsRef<[u8]>]) -> ProgramBuilder {
        ProgramBuilder::new(
            self,
            Input::Binaries(binaries.iter().map(|own| own.as_ref().into()).collect()),
        )
    }

    /// Links compiled objects into a program, with the linker's `options`.
    #[doc(alias = "clLinkProgram")]
    pub fn link(&self, objects: &[ProgramObject], options: &str) -> Result<Program> {
        build::link(self, objects, options)
    }
}

impl ProgramBuilder {
    fn new(context: &Context, input: Input) -> Self {
        let (defines, options, include_dirs, headers) = Default::default();
        Self {
            context: context.clone(),
            input,
            defines,
            options,
            include_dirs,
            headers,
        }
    }

    /// Defines a macro for source code. The name may have parameters, and the value may hold spaces
    /// and quotes. A float displays without its point if it is whole: write `format!("{x:?}f")`.
    pub fn define(mut self, name: impl Into<String>, value: impl std::fmt::Display) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds compiler options, such as `-cl-std=CL2.0`, as they are.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Adds a folder to search for includes.
    pub fn include_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(path.into());
        self
    }

    /// Makes `#include "name"` find `text`, so that a header can ship inside the executable.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.headers.push((name.into(), text.into()));
        self
    }

    /// Builds the program, or loads it from the [cache](crate::FastPath::Cache). If it does not
    /// compile, [`Error::Build`](crate::Error::Build) holds the log.
    #[doc(alias = "clBuildProgram")]
    pub fn build(self) -> Result<Program> {
        Plan::new("ProgramBuilder::build", &self)?.build()
    }

    /// Compiles without linking, for [`Context::link`]. The cache is not used.
    #[doc(alias = "clCompileProgram")]
    pub fn compile(self) -> Result<ProgramObject> {
        Plan::new("ProgramBuilder::compile", &self)?.compile()
    }
}
