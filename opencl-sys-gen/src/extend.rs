//! The generator's third input: a vendor's or a library's header.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::annotate::{self, Coverage, Request};
use crate::error::{Error, Result};
use crate::ir::Ir;
use crate::output::{Changes, SingleFile};
use crate::rust::on_large_stack;
use crate::{emit, parse};

/// Where systems keep the folder `CL`.
const SYSTEM: [&str; 3] = [
    "/usr/include",
    "/usr/local/include",
    "/opt/homebrew/include",
];

/// Writes one file with what a vendor's or a library's header adds to `opencl-rt-sys`, and shares that
/// crate's handles, errors and guards. It reads the header as C is read on this machine, so it needs
/// libclang, `clang` or `cc`, and the Khronos headers.
///
/// In a `build.rs`:
///
/// ```no_run
/// fn main() -> opencl_sys_gen::Result<()> {
///     opencl_sys_gen::HeaderGenerator::new("/usr/include/clblast_c.h")
///         .library("clblast")
///         .sys("opencl_rt::sys")
///         .build_script()
/// }
/// ```
///
/// The program then has `mod clblast { include!(concat!(env!("OUT_DIR"), "/clblast_c.rs")); }`.
#[derive(Clone, Debug)]
#[must_use]
pub struct HeaderGenerator {
    input: parse::added::Request,
    khronos: Option<PathBuf>,
    overlays: Vec<PathBuf>,
    library: Option<String>,
    sys: String,
}

impl HeaderGenerator {
    /// Starts with the system's Khronos headers, and with `opencl_rt_sys` as the base crate.
    pub fn new(header: impl Into<PathBuf>) -> Self {
        Self {
            input: parse::added::Request::default(),
            khronos: None,
            overlays: Vec::new(),
            library: None,
            sys: "opencl_rt_sys".into(),
        }
        .header(header)
    }

    /// Adds a header, which is compiled after the earlier ones.
    pub fn header(mut self, header: impl Into<PathBuf>) -> Self {
        self.input.headers.push(header.into());
        self
    }

    /// Adds a folder to search for includes, as `-I` does.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.input.include_dirs.push(folder.into());
        self
    }

    /// Defines a macro, as `-D` does.
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.input.defines.push(format!("{name}={value}"));
        self
    }

    /// Takes the Khronos headers that they include from `folder`, which is `CL` or its parent.
    pub fn khronos_headers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.khronos = Some(folder.into());
        self
    }

    /// Adds a file of your own annotations, TOML or Rust. Each entry must match something that the
    /// headers add.
    pub fn overlay(mut self, file: impl Into<PathBuf>) -> Self {
        self.overlays.push(file.into());
        self
    }

    /// Makes the functions those of a library, and not of a driver's extensions. It is opened at run
    /// time as `libNAME.so`, `libNAME.so.N`, `libNAME.dylib` or `NAME.dll`. A name with a dot is that
    /// of a file.
    pub fn library(mut self, name: impl Into<String>) -> Self {
        self.library = Some(name.into());
        self
    }

    /// Gives the Rust path of the base crate, such as `opencl_rt::sys`. It needs its feature `api`.
    pub fn sys(mut self, path: impl Into<String>) -> Self {
        self.sys = path.into();
        self
    }

    /// The Rust. Warnings, such as of functions that are left out, go to standard error.
    ///
    /// # Errors
    /// If a header does not compile or adds nothing, if a function has neither an extension nor a
    /// library, or for a bad overlay. The message names the file.
    pub fn rust(&self) -> Result<String> {
        let SingleFile { text, warnings, .. } = self.run()?;
        for warning in warnings {
            _ = writeln!(io::stderr(), "warning: {warning}");
        }
        Ok(text)
    }

    /// Writes the file `out`, and tells whether that changed it.
    ///
    /// # Errors
    /// As for [`rust`](Self::rust), and if `out` is someone's own file. Nothing is written then.
    pub fn generate(&self, out: impl AsRef<Path>) -> Result<Changes> {
        self.run()?.update(out.as_ref(), false)
    }

    /// Tells what [`generate`](Self::generate) would change, and writes nothing.
    ///
    /// # Errors
    /// As for `generate`.
    pub fn check(&self, out: impl AsRef<Path>) -> Result<Changes> {
        self.run()?.update(out.as_ref(), true)
    }

    /// Turns the first header, `NAME.h`, into `NAME.rs` in Cargo's `OUT_DIR`, and has Cargo run the
    /// build script again when a header or an overlay changes. Cargo shows the warnings.
    ///
    /// # Errors
    /// As for [`generate`](Self::generate), and outside a build script.
    pub fn build_script(&self) -> Result<()> {
        self.run()?.for_build_script(&self.input.headers[0])
    }

    /// As [`Generator::coverage`](crate::Generator::coverage), for what the headers add.
    ///
    /// # Errors
    /// As for [`rust`](Self::rust).
    pub fn coverage(&self) -> Result<Coverage> {
        let (ir, request, _) = self.parse()?;
        on_large_stack(|| annotate::coverage(&ir, &request))
    }

    fn run(&self) -> Result<SingleFile> {
        // The options are judged before the headers are read.
        let base = emit::Base::new(&self.sys, self.library.as_deref())?;
        let (ir, request, headers) = self.parse()?;
        on_large_stack(|| {
            let bindings = annotate::annotate(&ir, &request)?;
            Ok(SingleFile {
                text: emit::added(&bindings, &base)?,
                warnings: bindings.warnings,
                inputs: [headers, self.overlays.clone()].concat(),
            })
        })
    }

    /// The pinned release with the headers' items added, what to make of it, and the files that were read.
    fn parse(&self) -> Result<(Ir, Request, Vec<PathBuf>)> {
        let base = annotate::newest(&Ir::pinned()?);
        let (khronos, is_library) = (self.khronos_folder()?, self.library.is_some());
        let (ir, inputs) = parse::added::parse(base, khronos, &self.input, is_library)?;
        let request = Request {
            overlays: self.overlays.clone(),
            extends: true,
            ..Request::default()
        };
        Ok((ir, request, inputs))
    }

    fn khronos_folder(&self) -> Result<&Path> {
        match &self.khronos {
            Some(folder) if folder.is_dir() => Ok(folder),
            Some(other) => Err(Error::at(
                other,
                "is no folder; `extend` compiles C, so it needs the Khronos headers and not their IR",
            )),
            None => (SYSTEM.iter().map(Path::new))
                .find(|folder| folder.join("CL/cl.h").is_file())
                .ok_or_else(|| {
                    Error::new(format!(
                        "there is no CL/cl.h in {}. Install the Khronos headers (Debian and Ubuntu: \
                         `apt-get install opencl-c-headers`), or name their folder with `--headers`",
                        SYSTEM.join(", ")
                    ))
                }),
        }
    }
}
