//! One source file or module with its settings, and the driver's calls that compile it.

use std::path::{Path, PathBuf};

use super::headers::{self, Headers};
use super::il;
use super::inline::Inliner;
use super::inputs::Inputs;
use super::link::{Object, link};
use super::options::{ARG_INFO, Define, Options};
use super::program::{Executable, build_binaries, build_error, from_binaries, query_log};
use super::scratch::{Scratch, nonce};
use super::source::{self, Origin, absolute};
use crate::driver::{Driver, Fault};
use crate::error::{During, Error, Result};
use crate::sys::api;

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Text(String),
    File(PathBuf),
    Il(Vec<u8>),
    Binaries(Vec<Vec<u8>>),
}

/// What the caller has asked for.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) input: Input,
    /// What the log calls a `Text`.
    pub(crate) name: Option<PathBuf>,
    pub(crate) defines: Vec<Define>,
    pub(crate) options: Vec<String>,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) headers: Vec<(String, String)>,
}

impl Request {
    /// The source's file, or the name that stands for one.
    pub(super) fn path(&self) -> Option<&Path> {
        match &self.input {
            Input::File(path) => Some(path),
            _ => self.name.as_deref(),
        }
    }
}

/// A request that has been checked, with its file read.
pub(super) struct Unit {
    /// Never a `File`. A `Text` has its defines in front.
    input: Input,
    origin: Origin,
    pub(super) options: Options,
    include_dirs: Vec<PathBuf>,
    pub(super) headers: Headers,
    /// All that the compiler can read, or why that is not known.
    pub(super) inputs: Result<Inputs, String>,
    /// Goes into the source, since a driver's own cache may go by the text alone and miss an edited
    /// include. It is a digest of the inputs, or random if they are not all known.
    pub(super) stamp: u64,
}

/// Changes to a unit for one build. The default is none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Variant<'a> {
    pub(super) before_source: &'a str,
    pub(super) after_source: &'a str,
    /// Searched after the caller's folders.
    pub(super) last_include_dir: Option<&'a Path>,
    pub(super) omits_arg_info: bool,
    /// Replaces [`Unit::stamp`].
    pub(super) stamp: Option<u64>,
}

/// Goes before the source of a build that nobody should see. The option `-w` would do, but NVIDIA's
/// driver then gives no warnings for the rest of the process.
pub(super) const NO_WARNINGS: &str = "#pragma clang diagnostic ignored \"-Weverything\"\n";

impl Unit {
    pub(super) fn new(call: &'static str, request: Request) -> Result<Self> {
        let (options, defines) = Options::new(call, &request.defines, &request.options)?;
        let mut include_dirs = Vec::new();
        let (mut input, mut name) = (request.input, request.name);
        if let Input::File(path) = input {
            include_dirs.extend(absolute(&path)?.parent().map(Path::to_path_buf));
            (input, name) = (Input::Text(source::read(&path)?), Some(path));
        }
        let mut origin = Origin::default();
        if let Input::Text(text) = &mut input {
            (*text, origin) = source::assemble(call, &defines, name.as_deref(), text)?;
        }
        for dir in &request.include_dirs {
            include_dirs.push(absolute(dir)?);
        }
        let mut unit = Self {
            input,
            origin,
            options,
            include_dirs,
            headers: Headers::new(call, request.headers)?,
            inputs: Err(String::new()),
            stamp: 0,
        };
        unit.inputs = unit.collect_inputs();
        let digest = unit.inputs.as_ref().ok().and_then(Inputs::digest);
        unit.stamp = digest.unwrap_or_else(nonce);
        Ok(unit)
    }

    pub(super) fn source(&self) -> Option<&str> {
        match &self.input {
            Input::Text(text) => Some(text),
            _ => None,
        }
    }

    fn collect_inputs(&self) -> Result<Inputs, String> {
        let source = self.source().ok_or("only source code is cached")?;
        Inputs::collect(
            source,
            &self.options.key_text,
            &self.include_dirs,
            &self.headers,
        )
    }

    /// Whether the includes are known to be as they were when the unit was made.
    pub(super) fn is_unchanged(&self) -> bool {
        self.inputs.is_ok() && self.collect_inputs() == self.inputs
    }

    /// Whether each include of a header can have its full name, so that no folder is searched.
    fn can_name_headers(&self) -> bool {
        (self.inputs.as_ref()).is_ok_and(|own| !own.has_unreached_include)
    }

    /// Whether a driver's own cache can find this build again. It must be one step, and have no
    /// temporary folder among its options.
    pub(super) fn is_repeatable(&self, call: &'static str, driver: &Driver) -> bool {
        let scratch = &mut Scratch::default();
        let options = self.driver_options(call, driver, Variant::default(), None, scratch);
        self.can_name_headers() && options.is_ok() && scratch.is_unused()
    }

    /// Compiles and links.
    pub(super) fn build(
        &self,
        call: &'static str,
        driver: &Driver,
        variant: Variant<'_>,
    ) -> Result<Executable> {
        let scratch = &mut Scratch::default();
        let (mut folder, mut prefix) = (None, String::new());
        if !self.headers.given.is_empty() && !driver.has(Fault::CompilesElsewhere) {
            // OpenCL takes headers only in a separate compile. Where that loses the compiler's
            // messages or the driver's own cache, they become files.
            let prefix_in = |folder: &Path| format!("{}/", folder.display()).replace('\\', "/");
            let files = |folder: &Path| self.headers.for_driver(&prefix_in(folder));
            let loses_log = driver.has(Fault::LinkLosesLog);
            let loses_cache = driver.has(Fault::DoesNotCacheLinks) && self.can_name_headers();
            folder = (loses_log || loses_cache)
                .then(|| scratch.folder_of(&files).ok())
                .flatten();
            let is_odd = |c| matches!(c, '"' | '\n') || c == '\\' && !cfg!(windows);
            let fits_include = |own: &&Path| own.to_str().is_some_and(|own| !own.contains(is_odd));
            match folder.as_deref().filter(fits_include) {
                Some(folder) => prefix = prefix_in(folder),
                None => return self.compile_and_link(call, driver, variant),
            }
            // Options are part of that cache's key, and the folder's name is new each time.
            folder.take_if(|_| loses_cache);
        }
        let raw = self.create(call, driver, variant, &prefix)?;
        let options = self.driver_options(call, driver, variant, folder.as_deref(), scratch)?;
        let restore_names = |log: &str| self.restore_places(log, &prefix, variant);
        api::build_program(&raw, &driver.raw_devices(), &options, None)
            .map_err(|cause| build_error(call, cause, &restore_names))?;
        let log = restore_names(&query_log(driver, &raw).during(call, &"a program")?);
        let log = self.with_dropped_warnings(call, driver, variant, log);
        Ok(Executable { raw, log })
    }

    fn compile_and_link(
        &self,
        call: &'static str,
        driver: &Driver,
        variant: Variant<'_>,
    ) -> Result<Executable> {
        let object = self.compile(call, driver, variant)?;
        // The compiler's warnings come first, also if the link fails.
        let join = |log: &str| format!("{}\n{log}", object.log).trim().to_owned();
        match link(call, driver, &[&object], "") {
            Ok(Executable { raw, log }) => Ok(Executable {
                raw,
                log: join(&log),
            }),
            Err(Error::Build { log, cause }) => Err(Error::Build {
                log: join(&log),
                cause,
            }),
            Err(other) => Err(other),
        }
    }

    pub(super) fn compile(
        &self,
        call: &'static str,
        driver: &Driver,
        variant: Variant<'_>,
    ) -> Result<Object> {
        let files = self.headers.for_driver("");
        let (mut headers, mut names) = (Vec::new(), Vec::new());
        for (name, text) in &files {
            headers.push(api::create_program_with_source(&driver.raw, &[text]).during(call, name)?);
            names.push(name.as_str());
        }
        let (raw, scratch) = (
            self.create(call, driver, variant, "")?,
            &mut Scratch::default(),
        );
        let options = self.driver_options(call, driver, variant, None, scratch)?;
        let restore_names = |log: &str| self.restore_places(log, "", variant);
        api::compile_program(
            &raw,
            &driver.raw_devices(),
            &options,
            &headers,
            &names,
            None,
        )
        .map_err(|cause| build_error(call, cause, &restore_names))?;
        let log = restore_names(&query_log(driver, &raw).during(call, &"a program")?);
        let log = self.with_dropped_warnings(call, driver, variant, log);
        Ok(Object::compiled(raw, log, &self.options))
    }

    /// Adds the compiler's warnings to the log of a success, on a driver that shows them only with an
    /// error.
    fn with_dropped_warnings(
        &self,
        call: &'static str,
        driver: &Driver,
        variant: Variant<'_>,
        log: String,
    ) -> String {
        const END: &str = "OPENCL_RT_END_OF_WARNINGS";
        // The last test keeps this from calling itself, should the error not stop the compiler.
        if !driver.has(Fault::DropsWarnings)
            || self.source().is_none()
            || variant.before_source.starts_with(NO_WARNINGS)
            || variant.after_source.contains(END)
        {
            return log;
        }
        // An error straight after a function would stop the warnings about its body.
        let failing = Variant {
            after_source: &format!("\ntypedef int opencl_rt_last;\n#error {END}\n"),
            ..variant
        };
        let Err(Error::Build { log: failure, .. }) = self.compile(call, driver, failing) else {
            return log;
        };
        let warnings = failure.lines().take_while(|line| !line.contains(END));
        Vec::from_iter(warnings.chain(log.lines())).join("\n")
    }

    /// Builds binaries that this driver made from this unit.
    ///
    /// # Safety
    ///
    /// They are whole and unchanged, one per device.
    pub(super) unsafe fn load(
        &self,
        call: &'static str,
        driver: &Driver,
        binaries: &[Vec<u8>],
    ) -> Result<api::Program> {
        // Options such as `-cl-std` and `-cl-denorms-are-zero` still act on some drivers' binaries.
        let scratch = &mut Scratch::default();
        let options = self.options.for_driver(call, driver, &[], scratch)?;
        // SAFETY: the caller's promise is the same.
        unsafe { build_binaries(call, driver, binaries, &options) }
    }

    /// Gives a log the caller's names and line numbers.
    fn restore_places(&self, log: &str, header_prefix: &str, variant: Variant<'_>) -> String {
        let log = self
            .origin
            .restore(log, variant.before_source.lines().count());
        headers::restore_names(&log, header_prefix)
    }

    fn driver_options(
        &self,
        call: &'static str,
        driver: &Driver,
        variant: Variant<'_>,
        header_dir: Option<&Path>,
        scratch: &mut Scratch,
    ) -> Result<String> {
        let own = self.include_dirs.iter().map(PathBuf::as_path);
        let dirs = Vec::from_iter(
            header_dir
                .into_iter()
                .chain(own)
                .chain(variant.last_include_dir),
        );
        let options = self.options.for_driver(call, driver, &dirs, scratch)?;
        let arg_info = if variant.omits_arg_info { "" } else { ARG_INFO };
        Ok(format!("{arg_info} {options}").trim().into())
    }

    fn with_includes_inside(
        &self,
        call: &'static str,
        source: &str,
        variant: Variant<'_>,
    ) -> Result<String> {
        let mut dirs = self.options.include_dirs();
        dirs.extend_from_slice(&self.include_dirs);
        dirs.extend(variant.last_include_dir.map(Path::to_path_buf));
        let name = self.origin.name.as_deref().unwrap_or("<source>");
        Inliner::new(call, &self.headers, dirs).source(source, name, self.origin.added_lines)
    }

    /// `header_prefix` goes before the name in each include of one of the headers.
    fn create(
        &self,
        call: &'static str,
        driver: &Driver,
        variant: Variant<'_>,
        header_prefix: &str,
    ) -> Result<api::Program> {
        match &self.input {
            Input::Text(source) => {
                let source = match driver.has(Fault::CompilesElsewhere) {
                    true => self.with_includes_inside(call, source, variant)?,
                    false => self.headers.rewrite(source, "", header_prefix),
                };
                let text = format!(
                    "{}{source}\n#define OPENCL_RT_INPUTS_{:016x}\n{}",
                    variant.before_source,
                    variant.stamp.unwrap_or(self.stamp),
                    variant.after_source,
                );
                api::create_program_with_source(&driver.raw, &[&text])
                    .during(call, &"a new program")
            }
            // SAFETY: the caller of `program_from_il` vouched for the module.
            Input::Il(module) => unsafe { il::create_program(call, driver, module) },
            // SAFETY: the caller of `program_from_binaries` vouched for them.
            Input::Binaries(binaries) => unsafe { from_binaries(call, driver, binaries) },
            Input::File(_) => unreachable!("the file has been read"),
        }
    }
}
