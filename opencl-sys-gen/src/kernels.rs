//! The generator's second input: files of kernels.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::slice;

use crate::annotate::kernels::{Method, annotate};
use crate::emit::checked::Checked;
use crate::error::Result;
use crate::ir::code::{Code, Obstacle};
use crate::ir::kernels::{Label, Request};
use crate::output::{self, Changes, SingleFile};
use crate::parse::kernels::Compiler;
use crate::rust::on_large_stack;
use crate::{emit, parse};

/// Writes the Rust structs and `#[cl_kernels]` declarations of a program in OpenCL C. It needs
/// libclang, and the `clang` program of the same version.
///
/// In a `build.rs`:
///
/// ```no_run
/// fn main() -> opencl_sys_gen::Result<()> {
///     opencl_sys_gen::KernelGenerator::new("src/nbody.cl").constant("TILE", 64).build_script()
/// }
/// ```
///
/// The program then has `mod nbody { include!(concat!(env!("OUT_DIR"), "/nbody.rs")); }`.
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelGenerator(Request);

impl KernelGenerator {
    /// Starts with one file, and no defines, constants, include folders or options.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self(Request {
            files: vec![file.into()],
            ..Request::default()
        })
    }

    /// Adds a file to the program, after the others.
    pub fn file(mut self, file: impl Into<PathBuf>) -> Self {
        self.0.files.push(file.into());
        self
    }

    /// Adds a constant that `Kernels::with_constants` chooses at load. The C literal, such as `16`,
    /// `"16u"` or `"0.5f"`, gives it its type and its default.
    pub fn constant(mut self, name: impl Into<String>, literal: impl Display) -> Self {
        let name = name.into();
        self.0.constants.retain(|(old, _)| *old != name);
        self.0.constants.push((name, literal.to_string()));
        self
    }

    /// Defines a macro for clang alone, since the device defines it, such as `__NV_CL_C_VERSION`.
    pub fn device_macro(mut self, name: impl Into<String>) -> Self {
        self.0.device_macros.push(name.into());
        self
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
    /// the source is OpenCL C 1.2, or else the newer version that the device lists.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.0.options.push(option.into());
        self
    }

    /// Adds no checks. Every method is then `unsafe`, and runs the source as written.
    pub fn unchecked(mut self) -> Self {
        self.0.is_unchecked = true;
        self
    }

    /// A line for each kernel: its name, one of `proved`, `checked` and `unsafe`, and for the last
    /// two the place and the reason.
    ///
    /// # Errors
    /// As for [`rust`](Self::rust).
    pub fn report(&self) -> Result<String> {
        self.run(Path::new(".")).map(|(_, report)| report)
    }

    /// The Rust, for a file in the working folder.
    ///
    /// # Errors
    /// If the source does not compile, has no kernel, or has a type, name or word that Rust cannot
    /// take. The message gives the file and the line.
    pub fn rust(&self) -> Result<String> {
        self.run(Path::new(".")).map(|(file, _)| file.text)
    }

    /// Writes the file `out`, and tells whether that changed it. Its paths are relative to it.
    ///
    /// # Errors
    /// As for [`rust`](Self::rust), and if `out` is someone's own file. Nothing is written then.
    pub fn generate(&self, out: impl AsRef<Path>) -> Result<Changes> {
        let (file, _) = self.run(output::folder_of(out.as_ref()))?;
        file.update(out.as_ref(), false)
    }

    /// Tells what [`generate`](Self::generate) would change, and writes nothing.
    ///
    /// # Errors
    /// As for `generate`.
    pub fn check(&self, out: impl AsRef<Path>) -> Result<Changes> {
        let (file, _) = self.run(output::folder_of(out.as_ref()))?;
        file.update(out.as_ref(), true)
    }

    /// Writes `NAME.rs` in Cargo's `OUT_DIR`, where `NAME.cl` is the first file, and has Cargo run the
    /// build script again when a source or an include changes.
    ///
    /// # Errors
    /// As for [`generate`](Self::generate), and outside a build script.
    pub fn build_script(&self) -> Result<()> {
        let (file, _) = self.run(&output::out_dir()?)?;
        file.for_build_script(&self.0.files[0])
    }

    /// The file, and the report.
    fn run(&self, out_folder: &Path) -> Result<(SingleFile, String)> {
        on_large_stack(|| {
            let (program, compiler) = parse::kernels::parse(&self.0, out_folder)?;
            let mut annotated = annotate(&program, &HashMap::new())?;
            let code = program.code.as_ref().and_then(|code| code.as_ref().ok());
            let mut checked = checked_source(code, &annotated.methods);
            if let Some(Checked { text, .. }) = &checked
                && compiler.error_in(text).is_some()
            {
                annotated = annotate(&program, &misprinted(code, &annotated.methods, &compiler))?;
                checked = checked_source(code, &annotated.methods);
            }
            let file = SingleFile {
                text: emit::kernels::emit(&annotated, checked.as_ref()),
                warnings: Vec::new(),
                inputs: program.files.iter().map(|file| file.path.clone()).collect(),
            };
            Ok((file, emit::kernels::report(&annotated)))
        })
    }
}

/// `None` if no kernel is checked.
fn checked_source(code: Option<&Code>, methods: &[Method]) -> Option<Checked> {
    let plans = Vec::from_iter(methods.iter().flat_map(|method| &method.verdict));
    let code = code.filter(|_| !plans.is_empty())?;
    Some(emit::checked::print(code, plans))
}

/// The kernels whose checked form does not compile, as when a variable has a built-in function's name.
fn misprinted(
    code: Option<&Code>,
    methods: &[Method],
    compiler: &Compiler,
) -> HashMap<String, Obstacle> {
    let obstacle = |method: &Method| {
        let error = compiler.error_in(&checked_source(code, slice::from_ref(method))?.text)?;
        let Label { name, place, .. } = method.kernel.label.clone();
        let reason = format!("the kernel does not compile with checks: {error}");
        Some((name, Obstacle { place, reason }))
    };
    methods.iter().filter_map(obstacle).collect()
}
