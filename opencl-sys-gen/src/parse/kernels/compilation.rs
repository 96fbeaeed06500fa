//! All that clang is given for one program: the arguments and the texts.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::files::Files;
use crate::error::{Error, Result};
use crate::ir::is_identifier;
use crate::ir::kernels::Request;
use crate::parse::clang::{Clang, Unit};

/// Where clang finds the texts that come before the sources. No such files exist.
pub(super) const PRELUDE: &str = "/opencl-sys-gen/prelude.h";
pub(super) const DEFINES: &str = "/opencl-sys-gen/defines.h";
pub(super) const CONSTANTS: &str = "/opencl-sys-gen/constants.h";

pub(super) const STANDARD: &str = "-cl-std=";
/// The other options that clang must see too: one defines a macro, and one changes types.
const MEANINGFUL: [&str; 2] = ["-cl-fast-relaxed-math", "-cl-single-precision-constant"];
/// How the other options start that change no integer, type or layout: Khronos's, and NVIDIA's for tuning.
const HARMLESS: &str = "-cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable \
    -cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only \
    -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-kernel-arg-info -Werror \
    -cl-nv-maxrregcount= -cl-nv-opt-level= -cl-nv-verbose";
/// The prelude includes clang's header by its full path, so that no other can be found.
const FIXED: &str = "-x cl --target=spir64 -nostdinc -cl-no-stdinc -Wno-everything \
                     -ferror-limit=20 -fno-spell-checking -Xclang -fdeclare-opencl-builtins";

#[derive(Clone)]
pub(super) struct Compilation {
    /// The `clang` program of libclang's version.
    pub program: PathBuf,
    /// The arguments that name no text.
    pub options: Vec<String>,
    /// The path and the text of the prelude, the defines, the constants and each source, in the
    /// order in which they form the program.
    pub parts: Vec<(PathBuf, String)>,
    /// The same for the files that the sources may include.
    pub includes: Vec<(PathBuf, String)>,
}

impl Compilation {
    /// For OpenCL C 1.2, unless the request states a version.
    pub fn new(clang: &Clang, request: &Request, files: &Files) -> Result<Self> {
        let (program, headers) = find_program(clang)?;
        let mut options = Vec::from_iter(FIXED.split(' ').map(String::from));
        options.push(format!("{STANDARD}CL1.2"));
        for option in &request.options {
            check_option(option)?;
            if option.starts_with(STANDARD) || MEANINGFUL.contains(&option.as_str()) {
                options.push(option.replace("CL3.1", "CL3.0"));
            }
        }
        if !request.device_macros.is_empty() {
            // Vendors' compilers have the keyword `asm`. Elsewhere it may be a name.
            options.push("-fasm".into());
        }
        for folder in &request.include_dirs {
            options.extend(["-I".into(), folder.display().to_string()]);
        }

        let device_macros = (request.device_macros.iter()).map(|name| (name.clone(), "1".into()));
        let names_atomic_half = files.all().any(|(_, text, _)| text.contains("atomic_half"));
        let mut prelude = include_str!("prelude.h")
            .replace(
                "NAMES_ATOMIC_HALF",
                if names_atomic_half { "1" } else { "0" },
            )
            .replace("CLANG_HEADERS", &headers.to_string_lossy())
            .replace(
                "DEVICE_MACROS",
                &define_lines(&Vec::from_iter(device_macros))?,
            );
        if request
            .options
            .iter()
            .any(|option| option == "-cl-std=CL3.1")
        {
            // clang's header has to see 3.0, and the sources 3.1.
            prelude += "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n";
        }
        let mut parts = vec![
            (PRELUDE.into(), prelude),
            (DEFINES.into(), define_lines(&request.defines)?),
            (CONSTANTS.into(), define_lines(&request.constants)?),
        ];
        let mut texts = files
            .all()
            .map(|(path, text, _)| (path.into(), text.into()));
        parts.extend(texts.by_ref().take(request.files.len()));
        Ok(Self {
            program,
            options,
            parts,
            includes: texts.collect(),
        })
    }

    /// The text of the defines.
    pub fn defines(&self) -> &str {
        &self.parts[1].1
    }

    /// The same for another version of OpenCL C, such as `3.0`.
    pub fn with_standard(&self, version: &str) -> Self {
        let mut other = self.clone();
        other.options.push(format!("{STANDARD}CL{version}"));
        other
    }

    /// All arguments but the main file, which is the last part.
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = self.options.clone();
        for (path, _) in &self.parts[..self.parts.len() - 1] {
            arguments.extend(["-include".into(), path.display().to_string()]);
        }
        arguments
    }

    pub fn compile<'a>(&self, clang: &'a Clang) -> Result<Unit<'a>> {
        let texts = self.parts.iter().rev().chain(&self.includes);
        let texts = Vec::from_iter(texts.map(|(path, text)| (path.as_path(), text.as_str())));
        clang.compile(&texts, &self.arguments())
    }
}

/// The `clang` program, and the folder of its headers. Those fit only a libclang of their version.
pub fn find_program(clang: &Clang) -> Result<(PathBuf, PathBuf)> {
    let (library, major) = clang.installation();
    let folder = library.parent().unwrap_or(Path::new(""));
    let candidates = match env::var_os("CLANG_PATH") {
        Some(path) => vec![path.into()],
        None => vec![
            folder.join("../bin/clang"),
            format!("clang-{major}").into(),
            "clang".into(),
        ],
    };
    let with_headers = |program: PathBuf| {
        let output = Command::new(&program).arg("-print-resource-dir").output();
        let resources = PathBuf::from(String::from_utf8(output.ok()?.stdout).ok()?.trim());
        let is_same_version = resources.file_name()?.to_str()?.split('.').next()? == major;
        let headers = resources.join("include");
        (is_same_version && headers.join("opencl-c-base.h").is_file()).then_some((program, headers))
    };
    candidates.into_iter().find_map(with_headers).ok_or_else(|| {
        Error::new(format!(
            "reading kernels needs the program `clang` and its headers, of version {major} like {}\n\
             Install it (Debian and Ubuntu: `apt-get install clang-{major}`; Fedora: `dnf install clang`; \
             Windows and macOS: LLVM), or set CLANG_PATH to it.",
            library.display()
        ))
    })
}

/// Fails for an option with which the device might read the source otherwise than clang has.
pub(super) fn check_known(options: &[String]) -> Result<(), String> {
    let is_known = |option: &str| {
        let mut starts = HARMLESS.split(' ').chain(MEANINGFUL).chain([STANDARD]);
        matches!(option, "-w" | "-g") || starts.any(|start| option.starts_with(start))
    };
    match options.iter().find(|option| !is_known(option)) {
        Some(option) => Err(format!("the checks do not know the option `{option}`")),
        None => Ok(()),
    }
}

fn check_option(option: &str) -> Result<()> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_=.".contains(letter);
    let has_setting = ["-D", "-U", "-I"]
        .iter()
        .any(|flag| option.starts_with(flag));
    if option.starts_with('-') && option.chars().all(is_plain) && !has_setting {
        return Ok(());
    }
    Err(Error::new(format!(
        "{option:?} is not one compiler option, such as `-cl-mad-enable`; defines and include \
         folders have settings of their own"
    )))
}

/// The runtime has the same rule for a define.
fn define_lines(defines: &[(String, String)]) -> Result<String> {
    let breaks = |text: &str| text.contains(['\n', '\r', '\0']) || text.trim_end().ends_with('\\');
    let line = |(name, value): &(String, String)| {
        let with_parameters = name.split_once('(').filter(|_| name.ends_with(')'));
        let word = with_parameters.map_or(name.as_str(), |(word, _)| word);
        if is_identifier(word) && !name.contains('=') && !breaks(name) && !breaks(value) {
            return Ok(format!("#define {name} {value}\n"));
        }
        Err(Error::new(format!(
            "cannot define {name:?} as {value:?}: it needs an identifier and one line"
        )))
    };
    defines.iter().map(line).collect()
}
