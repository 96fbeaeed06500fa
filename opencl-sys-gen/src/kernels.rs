//! The generator's second input: a file of kernels.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::ir::kernels::{Program, Request};
use crate::output::{self, Changes};
use crate::{annotate, emit, parse};

/// Writes the Rust structs and `#[cl_kernels]` declarations of a file of OpenCL C. It needs libclang.
///
/// In a `build.rs`:
///
/// ```no_run
/// fn main() -> opencl_sys_gen::Result<()> {
///     opencl_sys_gen::KernelGenerator::new("src/nbody.cl").define("TILE", 64).build_script()
/// }
/// ```
///
/// The program then has `mod nbody { include!(concat!(env!("OUT_DIR"), "/nbody.rs")); }`.
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelGenerator(Request);

impl KernelGenerator {
    /// Starts with no defines, include folders or options.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self(Request {
            file: file.into(),
            ..Request::default()
        })
    }

    /// Defines a macro, both now and for the device. The name may have parameters.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        let name = name.into();
        self.0.defines.retain(|(old, _)| *old != name);
        self.0.defines.push((name, value.to_string()));
        self
    }

    /// Adds a folder to search for includes.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.include_dirs.push(folder.into());
        self
    }

    /// Adds one option for the device's compiler, such as `-cl-mad-enable`. Without a `-cl-std=`,
    /// the source is OpenCL C 1.2, or 2.0 if it compiles only as that.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.0.options.push(option.into());
        self
    }

    /// The Rust, for a file in the working folder.
    ///
    /// # Errors
    /// If the source does not compile, has no kernel, or has a type, name or word that Rust cannot
    /// take. The message gives the file and the line.
    pub fn rust(&self) -> Result<String> {
        Ok(self.run(Path::new("."))?.1)
    }

    /// Writes the file `out`, and tells whether that changed it. Its paths are relative to it.
    ///
    /// # Errors
    /// As for [`rust`](Self::rust), and if `out` is someone's own file. Nothing is written then.
    pub fn generate(&self, out: impl AsRef<Path>) -> Result<Changes> {
        let out = out.as_ref();
        output::update_file(out, self.run(output::folder_of(out))?.1, false)
    }

    /// Tells what [`generate`](Self::generate) would change, and writes nothing.
    ///
    /// # Errors
    /// As for `generate`.
    pub fn check(&self, out: impl AsRef<Path>) -> Result<Changes> {
        let out = out.as_ref();
        output::update_file(out, self.run(output::folder_of(out))?.1, true)
    }

    /// Turns `NAME.cl` into `NAME.rs` in Cargo's `OUT_DIR`, and has Cargo run the build script again
    /// when the source or an include changes.
    ///
    /// # Errors
    /// As for [`generate`](Self::generate), and outside a build script.
    pub fn build_script(&self) -> Result<()> {
        let (program, text) = self.run(&output::out_dir()?)?;
        let inputs = program.files.iter().map(|file| &file.path);
        output::for_build_script(&self.0.file, inputs, text)
    }

    fn run(&self, out_folder: &Path) -> Result<(Program, String)> {
        let program = parse::kernels::parse(&self.0, out_folder)?;
        let text = emit::kernels::emit(&annotate::kernels::annotate(&program)?);
        Ok((program, text))
    }
}
