//! From a builder to a program: through the cache, or through the compiler.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::builder::{Input, ProgramBuilder};
use super::cache::{self, Cache};
use super::entry::{self, Writer};
use super::inputs::{self, Request};
use super::{Program, ProgramObject, Recalled, source};
use crate::context::Driver;
use crate::error::During;
use crate::kernel::signature;
use crate::sys::{self, api};
use crate::{Capability, Context, Error, Result, info};

/// Without it, most drivers keep no signatures.
const SIGNATURES: &str = "-cl-kernel-arg-info";

pub(super) struct Plan<'a> {
    call: &'static str,
    builder: &'a ProgramBuilder,
    /// Empty unless the input is source code.
    source: String,
    options: String,
    include_dirs: Vec<PathBuf>,
    /// All that the compiler can read, if the input is source code and that is known.
    snapshot: Option<Vec<u8>>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(call: &'static str, builder: &'a ProgramBuilder) -> Result<Self> {
        let absolute = |path: &Path| {
            std::path::absolute(Path::new(".").join(path)).map_err(|cause| Error::Io {
                path: path.into(),
                cause,
            })
        };
        // Most drivers' logs ignore `#line`, so defines shift no line number if they can be options.
        let (defines, mut options) = match source::as_options(&builder.defines) {
            Some(options) => (&[][..], options),
            None => (&builder.defines[..], Vec::new()),
        };
        let mut include_dirs = Vec::new();
        let source = match &builder.input {
            Input::Text(text) => source::assemble(call, defines, None, text)?,
            Input::File(path) => {
                include_dirs.extend(absolute(path)?.parent().map(Path::to_path_buf));
                source::assemble(call, defines, Some(path), &source::read(path)?)?
            }
            Input::Il(_) | Input::Binaries(_) => String::new(),
        };
        for dir in &builder.include_dirs {
            include_dirs.push(absolute(dir)?);
        }
        options.extend_from_slice(&builder.options);
        let options = checked(call, &options.join(" "))?;
        let mut plan = Self {
            call,
            builder,
            source,
            options,
            include_dirs,
            snapshot: None,
        };
        plan.snapshot = plan.take_snapshot();
        Ok(plan)
    }

    fn take_snapshot(&self) -> Option<Vec<u8>> {
        let Self {
            source,
            options,
            include_dirs,
            ..
        } = self;
        let request = Request {
            source,
            options,
            include_dirs,
            headers: &self.builder.headers,
        };
        if source.is_empty() {
            None
        } else {
            inputs::snapshot(&request)
        }
    }

    pub(super) fn build(&self) -> Result<Program> {
        let context = &self.builder.context;
        let cached = context
            .0
            .cache
            .as_ref()
            .and_then(|cache| Some((cache, self.key().ok()??)));
        if let Some(program) = cached
            .as_ref()
            .and_then(|(cache, key)| self.recall(cache, key))
        {
            return Ok(program);
        }
        let program = if self.builder.headers.is_empty() {
            let (raw, (options, _links)) = (self.create()?, self.full_options()?);
            api::build_program(&raw, &context.raw_devices(), &options, None)
                .map_err(|cause| failure(self.call, cause))?;
            Program::new(context, raw)
        } else {
            link(context, &[self.compile()?], "")?
        };
        // An include that was edited during the build may or may not be in the result.
        if let Some((cache, key)) = cached
            && self.take_snapshot() == self.snapshot
            && cache.prepare()
            && let Ok((binaries, recalled)) = contents(&program)
            && !binaries.iter().any(Vec::is_empty)
        {
            cache.store(&key, &entry::encode(&key, &binaries, &recalled));
        }
        Ok(program)
    }

    pub(super) fn compile(&self) -> Result<ProgramObject> {
        let context = &self.builder.context;
        let (mut headers, mut names) = (Vec::new(), Vec::new());
        for (name, text) in &self.builder.headers {
            // PoCL writes each header to a file of this name.
            let plain = |part| matches!(part, std::path::Component::Normal(_));
            if name.is_empty() || name.contains('\0') || !Path::new(name).components().all(plain) {
                return Err(Error::invalid(
                    self.call,
                    format!("the header name {name:?} is not a plain relative path"),
                ));
            }
            let text = [source::clean(self.call, text)?, "\n"].concat();
            headers.push(
                api::create_program_with_source(&context.0.raw, &[&text])
                    .during(self.call, name)?,
            );
            names.push(name.as_str());
        }
        let (raw, (options, _links)) = (self.create()?, self.full_options()?);
        api::compile_program(
            &raw,
            &context.raw_devices(),
            &options,
            &headers,
            &names,
            None,
        )
        .map_err(|cause| failure(self.call, cause))?;
        Ok(ProgramObject(Program::new(context, raw)))
    }

    fn create(&self) -> Result<api::Program> {
        let (call, context) = (self.call, &self.builder.context);
        match &self.builder.input {
            Input::Text(_) | Input::File(_) => {
                // A driver's own cache may go by the text alone, and miss an edited include.
                let mark = self
                    .snapshot
                    .as_deref()
                    .map_or_else(cache::nonce, entry::hash);
                let text = format!("{}\n#define OPENCL_RT_INPUTS_{mark:016x}\n", self.source);
                api::create_program_with_source(&context.0.raw, &[&text])
            }
            Input::Il(module) => {
                context.require(call, Capability::SpirV)?;
                // SAFETY: the caller of `program_from_il` vouched for the module.
                unsafe { api::create_program_with_il(&context.0.raw, module) }
            }
            Input::Binaries(binaries) => {
                let (devices, binaries) = (
                    context.raw_devices(),
                    Vec::from_iter(binaries.iter().map(Vec::as_slice)),
                );
                if binaries.len() != devices.len() {
                    return Err(Error::invalid(
                        call,
                        format!("{} binaries for {} devices", binaries.len(), devices.len()),
                    ));
                }
                // SAFETY: the caller of `program_from_binaries` vouched for them.
                unsafe {
                    api::create_program_with_binary(&context.0.raw, &devices, &binaries, None)
                }
            }
        }
        .during(call, &"a new program")
    }

    /// The options for the driver, and links that must exist until it has used them.
    fn full_options(&self) -> Result<(String, Links)> {
        let (mut options, mut links) = (format!("{SIGNATURES} {}", self.options), Links::default());
        let is_pocl = self.builder.context.0.driver == Driver::Pocl;
        for dir in &self.include_dirs {
            let word = |dir: &Path| match dir.to_str().filter(|text| {
                !text.contains(['"', '\'', '\0']) && (cfg!(windows) || !text.contains('\\'))
            }) {
                Some(text) if !text.contains(char::is_whitespace) => Some(text.to_owned()),
                Some(text) if !is_pocl => Some(format!("\"{text}\"")),
                _ => None,
            };
            let word = word(dir).or_else(|| word(&links.to(dir)?));
            let word = word.ok_or_else(|| {
                Error::invalid(
                    self.call,
                    format!("the driver cannot take the include folder {dir:?}"),
                )
            })?;
            options = format!("{options} -I {word}");
        }
        Ok((options, links))
    }

    fn key(&self) -> Result<Option<Vec<u8>>> {
        let Some(snapshot) = &self.snapshot else {
            return Ok(None);
        };
        let mut key = Writer::default();
        let devices = self.builder.context.devices();
        key.bytes(env!("CARGO_PKG_VERSION").as_bytes());
        key.number(devices.len());
        for device in devices {
            let platform = device.platform()?;
            for name in [info::PLATFORM_NAME, info::PLATFORM_VERSION] {
                key.bytes(platform.info(name)?.as_bytes());
            }
            for name in [
                info::DEVICE_NAME,
                info::DEVICE_VERSION,
                info::DRIVER_VERSION,
                info::DEVICE_EXTENSIONS,
            ] {
                key.bytes(device.info(name)?.as_bytes());
            }
            for number in [
                info::DEVICE_VENDOR_ID,
                info::DEVICE_ADDRESS_BITS,
                info::DEVICE_MAX_COMPUTE_UNITS,
            ] {
                key.number(device.info(number)? as usize);
            }
        }
        key.bytes(snapshot);
        Ok(Some(key.0))
    }

    fn recall(&self, cache: &Cache, key: &[u8]) -> Option<Program> {
        let context = &self.builder.context;
        let entry = cache.load(key)?;
        let (binaries, recalled) = entry::decode(&entry, key)?;
        let devices = context.raw_devices();
        // SAFETY: this driver made the binaries for these devices, and the checksum shows them whole.
        let raw =
            unsafe { api::create_program_with_binary(&context.0.raw, &devices, &binaries, None) }
                .ok()?;
        // Options such as `-cl-std` and `-cl-opt-disable` still act on some drivers' binaries.
        api::build_program(
            &raw,
            &devices,
            &format!("{SIGNATURES} {}", self.options),
            None,
        )
        .ok()?;
        let names = Vec::from_iter(recalled.signatures.iter().map(|(name, _)| name.clone()));
        Some(Program {
            names: Arc::new(names.into()),
            raw,
            context: context.clone(),
            recalled: Some(Arc::new(recalled)),
        })
    }
}

fn contents(program: &Program) -> Result<(Vec<Vec<u8>>, Recalled)> {
    let mut signatures = Vec::new();
    for name in program.kernel_names()? {
        let signature = signature::query(&api::create_kernel(&program.raw, &name)?)?;
        signatures.push((name, signature));
    }
    let log = program.log()?;
    Ok((program.binaries()?, Recalled { log, signatures }))
}

pub(super) fn link(context: &Context, objects: &[ProgramObject], options: &str) -> Result<Program> {
    const CALL: &str = "Context::link";
    if objects.is_empty() || options.contains("-create-library") {
        return Err(Error::invalid(
            CALL,
            "linking takes at least one object, and makes an executable",
        ));
    }
    let mut raws = Vec::new();
    for (index, ProgramObject(object)) in objects.iter().enumerate() {
        context.owns(
            CALL,
            &format_args!("object {index}"),
            object.context.as_raw(),
        )?;
        raws.push(object.raw.clone());
    }
    let mut options = checked(CALL, options)?;
    if context.0.driver == Driver::Pocl {
        // It looks for this among the linker's options, where other drivers refuse it.
        options = format!("{SIGNATURES} {options}");
    }
    let raw = api::link_program(
        &context.0.raw,
        &context.raw_devices(),
        &options,
        &raws,
        None,
    );
    Ok(Program::new(
        context,
        raw.map_err(|cause| failure(CALL, cause))?,
    ))
}

/// Refuses options that would swallow what follows them, or make a driver read past their end.
fn checked(call: &'static str, options: &str) -> Result<String> {
    let dangles = matches!(options.split_whitespace().last(), Some("-I" | "-D" | "-U"));
    if dangles || options.contains('\0') || options.matches('"').count() % 2 == 1 {
        return Err(Error::invalid(
            call,
            format!("the options {options:?} are incomplete"),
        ));
    }
    Ok(options.replace(['\n', '\r', '\t'], " "))
}

fn failure(call: &'static str, cause: api::Error) -> Error {
    match cause.code() {
        sys::CL_BUILD_PROGRAM_FAILURE
        | sys::CL_COMPILE_PROGRAM_FAILURE
        | sys::CL_LINK_PROGRAM_FAILURE
        | sys::CL_INVALID_BUILD_OPTIONS
        | sys::CL_INVALID_COMPILER_OPTIONS
        | sys::CL_INVALID_LINKER_OPTIONS => {
            let detail = cause.detail().unwrap_or_default();
            Error::Build {
                log: detail.strip_prefix("build log:\n").unwrap_or(detail).into(),
                cause,
            }
        }
        _ => Error::driver(call, &"a program", cause),
    }
}

/// Plain names for include folders whose own a driver cannot take.
#[derive(Default)]
struct Links(Vec<PathBuf>);

impl Links {
    #[cfg(unix)]
    fn to(&mut self, dir: &Path) -> Option<PathBuf> {
        let link = std::env::temp_dir().join(format!("opencl-rt-{:016x}", cache::nonce()));
        std::os::unix::fs::symlink(dir, &link).ok()?;
        self.0.push(link.clone());
        Some(link)
    }

    #[cfg(not(unix))]
    fn to(&mut self, _: &Path) -> Option<PathBuf> {
        None
    }
}

impl Drop for Links {
    fn drop(&mut self) {
        for link in &self.0 {
            let _ = std::fs::remove_file(link);
        }
    }
}
