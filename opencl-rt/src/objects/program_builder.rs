//! What a program is built from.

use std::path::PathBuf;

use super::cl_type::as_constant;
use super::{Context, Program, ProgramObject, Scalar};
use crate::build::{self, Input, Request};
use crate::cache;
use crate::error::Result;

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
    context: Context,
    pub(super) request: Request,
}

impl ProgramBuilder {
    pub(super) fn new(context: &Context, input: Input) -> Self {
        let (defines, options, include_dirs, headers) = Default::default();
        Self {
            context: context.clone(),
            request: Request {
                input,
                text_name: None,
                defines,
                options,
                include_dirs,
                headers,
            },
        }
    }

    /// Defines a macro for source code. The name may have parameters, and the value may hold spaces
    /// and quotes.
    ///
    /// A float or a 64-bit integer keeps its type: `2.0f32` is `2.0f`, and `5u64` is `5UL`. Any other
    /// value is written as it displays, so that the source can paste a `usize` into a name. Behind
    /// `dyn Display` the type is lost: a float is then a `double`, and an integer bare digits.
    pub fn define(mut self, name: impl Into<String>, value: impl std::fmt::Display) -> Self {
        let value = as_constant(std::any::type_name_of_val(&value), &value);
        self.request.defines.push((name.into(), value));
        self
    }

    /// Defines a macro as a constant of the value's own type, also for a narrow integer: `5u32` is
    /// `5u`. A float keeps its bits, unless it is a NaN.
    pub fn define_typed(self, name: impl Into<String>, value: impl Scalar) -> Self {
        self.define(name, value.literal())
    }

    /// What the compiler's messages call source that is given as text, such as `"blur.cl"`.
    pub fn source_name(mut self, name: impl Into<String>) -> Self {
        self.request.text_name = Some(name.into());
        self
    }

    /// Adds compiler options, such as `-cl-std=CL2.0`, as they are.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.request.options.push(option.into());
        self
    }

    /// Adds a folder to search for includes.
    pub fn include_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.include_dirs.push(path.into());
        self
    }

    /// Makes `#include "name"` find `text`, so that a header can ship inside the executable. The
    /// name is any relative path. A header is found before any file.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.request.headers.push((name.into(), text.into()));
        self
    }

    /// Builds the program, or loads it from the [cache](crate::FastPath::Cache). If it does not
    /// compile, [`Error::Build`](crate::Error::Build) holds the log.
    #[doc(alias = "clBuildProgram")]
    pub fn build(self) -> Result<Program> {
        let Self { context, request } = self;
        let built = cache::build(
            context.compiler("ProgramBuilder::build"),
            context.cache(),
            request,
        )?;
        Ok(Program::new(&context, built))
    }

    /// Compiles without linking, for [`Context::link`]. The cache is not used.
    #[doc(alias = "clCompileProgram")]
    pub fn compile(self) -> Result<ProgramObject> {
        let Self { context, request } = self;
        let compiled = build::compile(context.compiler("ProgramBuilder::compile"), request)?.into();
        Ok(ProgramObject { compiled, context })
    }
}
