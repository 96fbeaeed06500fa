//! A clean copy of the headers beside the stand-ins, and the flags that compile it.
//!
//! Parsing a copy keeps encodings, line ends and the folder's name from reaching libclang.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::clang::Diagnostic;
use crate::error::{Error, Result};
use crate::input::{self, MAX_FILES, Reader};
use crate::ir::{Version, is_identifier};

/// The headers that the others build on, in that order. Old releases lack the first.
const BASE: [&str; 3] = ["cl_version.h", "cl_platform.h", "cl.h"];

/// Headers that mention extensions in comments, yet declare none.
const CORE: [&str; 4] = ["cl.h", "cl_platform.h", "cl_icd.h", "cl_function_types.h"];

/// The folder in the copy that has the added headers. C searches it before Khronos's.
const FIRST: &str = "first";

/// With these macros, Khronos's vectors have members that exist on x86 only.
const X86: [&str; 3] = ["__SSE__", "__SSE2__", "__MMX__"];

pub(super) struct Header {
    /// The file's name, which goes into documentation.
    pub name: String,
    pub text: String,
    /// The user's file, for messages.
    pub path: PathBuf,
    /// The path in the copy, by which C includes it.
    copy: String,
    /// Whether this is one of the headers that `extend` binds.
    pub is_added: bool,
}

impl Header {
    pub fn added(index: usize, path: PathBuf, text: String) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self {
            name: name.replace(|c: char| !c.is_alphanumeric() && !"._-+ ".contains(c), "_"),
            copy: Self::copy_of_added(index),
            is_added: true,
            path,
            text,
        }
    }

    pub fn copy_of_added(index: usize) -> String {
        format!("added/{index}.h")
    }
}

pub(super) struct Tree {
    /// The user's folder, for messages.
    pub folder: PathBuf,
    /// What a message names when it knows no file: that folder, or the first added header.
    pub subject: PathBuf,
    pub headers: Vec<Header>,
    /// How many added headers the user has named. They include the others.
    named: usize,
    /// The compiler's options for the added headers.
    options: Vec<String>,
    is_library: bool,
    copy: TempDir,
}

/// One way to compile the headers.
#[derive(Clone, Copy)]
pub(super) struct Config {
    pub version: Version,
    pub provisional: bool,
    pub bits32: bool,
}

/// Whose file a path in the copy is.
pub(super) enum Place {
    /// An index into [`Tree::headers`].
    Header(usize),
    /// A system header. Only a stand-in has a name, as the real ones differ between machines.
    System(String),
    Other,
}

impl Tree {
    /// `source` is the `CL` folder or its parent.
    pub fn read(source: &Path) -> Result<Self> {
        let inner = source.join("CL");
        let is_parent = inner.is_dir() && !source.join("cl.h").exists();
        let folder = if is_parent { inner } else { source.to_owned() };
        for name in BASE[1..].iter().rev() {
            if !folder.join(name).is_file() {
                let cause =
                    "is missing; a folder of OpenCL headers (`CL` or its parent) must have it";
                return Err(Error::at(folder.join(name), cause));
            }
        }
        let mut files = input::entries(&folder)?;
        files.retain(|(name, path)| name.ends_with(".h") && path.is_file());
        files.sort_by_key(|(name, _)| {
            BASE.iter()
                .position(|base| base == name)
                .unwrap_or(BASE.len())
        });

        let (mut headers, mut reader) = (Vec::new(), Reader::default());
        for (name, path) in files {
            let text = reader.read(&path)?;
            if !text.lines().any(|line| line.trim_start().starts_with('#')) {
                return Err(Error::at(
                    path,
                    "is empty or cut off: it has no preprocessor directive",
                ));
            }
            headers.push(Header {
                copy: format!("CL/{name}"),
                is_added: false,
                name,
                text,
                path,
            });
        }
        let copy = tempfile::Builder::new().prefix("opencl-sys-gen").tempdir();
        let copy = copy.map_err(|e| {
            Error::at(
                std::env::temp_dir(),
                format!("cannot hold a copy of the headers: {e}"),
            )
        })?;
        let tree = Self {
            subject: folder.clone(),
            folder,
            headers,
            named: 0,
            options: Vec::new(),
            is_library: false,
            copy,
        };
        // For `cl_layer.h` in a folder without `cl_icd.h`. The folder's own takes its place.
        let table = "#include <CL/cl.h>\ntypedef struct _cl_icd_dispatch cl_icd_dispatch;\n";
        tree.write("CL/cl_icd.h", table)?;
        for header in &tree.headers {
            tree.write(&header.copy, &header.text)?;
            // A later release may include a system header that has no stand-in, for a type that has.
            for stem in system_includes(&header.text) {
                let fallback = "#include <stdint.h>\n#include <wtypes.h>\n";
                tree.write(&format!("stand-ins/{stem}.h"), fallback)?;
            }
        }
        for (name, text) in opencl_rt_headers::STAND_INS {
            tree.write(&format!("stand-ins/{name}"), text)?;
        }
        Ok(tree)
    }

    /// Adds the headers of `extend`, of which the first `named` are compiled after `cl.h`.
    pub fn add(
        &mut self,
        headers: Vec<Header>,
        named: usize,
        options: Vec<String>,
        is_library: bool,
    ) -> Result<()> {
        for header in &headers {
            self.write_added(header, &header.text)?;
        }
        // A vendor's own `cl_ext.h` takes the place of Khronos's, but for `#include_next`.
        for Header { name, copy, .. } in &headers[..named] {
            let path = format!("{FIRST}/CL/{name}");
            self.write(&path, &format!("#include <{copy}>\n"))?;
        }
        self.subject = headers[0].path.clone();
        self.headers.extend(headers);
        (self.named, self.options, self.is_library) = (named, options, is_library);
        Ok(())
    }

    pub fn has_added(&self) -> bool {
        self.named > 0
    }

    pub fn has_extensions(&self, header: &Header) -> bool {
        !(CORE.contains(&header.name.as_str()) || header.is_added && self.is_library)
    }

    /// Sets the text that C reads for an added header.
    pub fn write_added(&self, header: &Header, text: &str) -> Result<PathBuf> {
        self.write(&format!("{FIRST}/{}", header.copy), text)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path(name);
        let parent = path.parent().unwrap_or(self.copy.path());
        let written = fs::create_dir_all(parent).and_then(|()| fs::write(&path, text));
        written.map_err(|error| Error::at(&path, format!("cannot be written: {error}")))?;
        Ok(path)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.copy.path().join(name)
    }

    pub fn place(&self, path: &str) -> Place {
        let below = |folder| Path::new(path).strip_prefix(self.path(folder)).ok();
        if let Some(name) = below("stand-ins") {
            return Place::System(name.to_string_lossy().replace('\\', "/"));
        }
        let Some(inner) = below(FIRST).or(below("")) else {
            return Place::System(String::new());
        };
        let is_it = |header: &Header| inner == Path::new(&header.copy);
        self.headers
            .iter()
            .position(is_it)
            .map_or(Place::Other, Place::Header)
    }

    /// A compiler error, told in terms of the user's files.
    pub fn error(&self, diagnostic: &Diagnostic) -> Error {
        let Diagnostic {
            file,
            line,
            message,
            ..
        } = diagnostic;
        let hint = if message.contains("unterminated") {
            "; the file may be cut off"
        } else if self.has_added() && message.ends_with("file not found") {
            "; give its folder with `-I DIR`"
        } else {
            ""
        };
        match self.place(file) {
            Place::Header(index) => {
                let path = &self.headers[index].path;
                Error::new(format!("{}:{line}: {message}{hint}", path.display()))
            }
            Place::System(_) if self.has_added() => {
                Error::at(&self.subject, format!("{file}:{line}: {message}{hint}"))
            }
            _ => Error::at(&self.subject, format!("{message}; a header may be cut off")),
        }
    }

    /// An error about the line that holds `offset` in the header at `index`.
    pub fn error_at(&self, index: usize, offset: usize, cause: impl Display) -> Error {
        let Header { path, text, .. } = &self.headers[index];
        let line = input::line_at(text, offset);
        Error::new(format!("{}:{line}: {cause}", path.display()))
    }

    /// A file that includes every header of Khronos, or else `cl.h` and the named ones.
    pub fn main(&self, config: Config) -> String {
        let mut text = format!(
            "#ifndef CL_TARGET_OPENCL_VERSION\n#define CL_TARGET_OPENCL_VERSION {}\n#endif\n",
            config.version.target()
        );
        // The last shows `clSetCommandQueueProperty`.
        text += "#define __stdcall\n#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n";
        if config.provisional {
            text += "#define CL_ENABLE_BETA_EXTENSIONS\n";
        }
        text.extend(X86.map(|name| format!("#pragma push_macro({name:?})\n#undef {name}\n")));
        let include = |copy: &str| format!("#include <{copy}>\n");
        if self.has_added() {
            text += &include("CL/cl.h");
            text.extend(X86.map(|name| format!("#pragma pop_macro({name:?})\n")));
            text.extend((0..self.named).map(|index| include(&Header::copy_of_added(index))));
        } else {
            // `_WIN32` gives the Direct3D slots their types.
            text += "#define _WIN32 1\n";
            text.extend(self.headers.iter().map(|header| include(&header.copy)));
        }
        text
    }

    /// Added headers are compiled for this machine. For Khronos's alone, the target is Linux on every
    /// host, and the system's headers are stand-ins.
    pub fn args(&self, config: Config) -> Vec<String> {
        let include = |folder: &str| format!("-I{}", self.path(folder).display());
        let mut args = vec![include(FIRST), include("")];
        if self.has_added() {
            args.extend_from_slice(&self.options);
        } else {
            let cpu = if config.bits32 { "i686" } else { "x86_64" };
            args.push(format!("--target={cpu}-unknown-linux-gnu"));
            args.extend([
                include("stand-ins"),
                "-std=gnu11".into(),
                "-nostdinc".into(),
            ]);
        }
        let fixed = [
            // The notes of this warning tell what is undefined in a constant expression.
            "-Wgnu-folding-constant",
            "-ferror-limit=0",
            "-fno-spell-checking",
        ];
        args.extend(fixed.map(String::from));
        args
    }
}

/// The names in `#include <..>` lines without their `.h`, other than OpenCL's own.
fn system_includes(text: &str) -> impl Iterator<Item = &str> {
    let directives = text
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix('#'));
    let names = directives.filter_map(|rest| {
        rest.trim_start()
            .strip_prefix("include")?
            .trim_start()
            .strip_prefix('<')?
            .split_once(".h>")
    });
    let names = names
        .map(|(stem, _)| stem)
        .filter(|stem| !stem.starts_with("CL/") && stem.split('/').all(is_identifier));
    names.take(MAX_FILES)
}
