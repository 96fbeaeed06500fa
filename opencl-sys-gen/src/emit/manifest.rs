//! The generated crate's manifest and README.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::ir::Version;
use crate::output::{rebase, resolve};
use crate::rust::is_reserved;

/// Where a generated crate finds `opencl-rt-core` and `opencl-macros`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dependencies {
    /// A checkout of opencl-rt. A relative path starts at the current folder, and the manifest
    /// gets it relative to the crate, so that both can move together.
    Path(PathBuf),
    /// The URL of a git repository of opencl-rt.
    Git(String),
}

impl Dependencies {
    /// Whether `out` is the checkout's own crate. A record there would only repeat `headers/ir.json`.
    pub(crate) fn has_own_crate_in(&self, out: &Path) -> Result<bool> {
        let Self::Path(checkout) = self else {
            return Ok(false);
        };
        Ok(resolve(&checkout.join("opencl-rt/sys"))? == resolve(out)?)
    }

    /// The manifest's `path = ".."` or `git = ".."` for the crate in the checkout's `folder`.
    fn locate(&self, folder: &str, out: &Path) -> Result<String> {
        let (key, value) = match self {
            Self::Git(url) if !url.contains("://") => {
                let forms = "Cargo needs one that starts with https://, ssh:// or file://";
                return Err(Error::new(format!(
                    "`{url}` is no git URL for the dependencies: {forms}"
                )));
            }
            Self::Git(url) => ("git", url.clone()),
            Self::Path(checkout) => {
                let target = checkout.join(folder);
                if !target.join("Cargo.toml").is_file() {
                    return Err(Error::at(
                        checkout,
                        format!("is no checkout of opencl-rt: it lacks {folder}/Cargo.toml"),
                    ));
                }
                ("path", rebase(&target, ".".as_ref(), out)?)
            }
        };
        Ok(format!("{key} = {}", toml::Value::String(value)))
    }
}

pub(super) fn manifest(
    name: &str,
    version: Version,
    place: Option<(&Dependencies, &Path)>,
) -> Result<String> {
    let valid = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let code_name = name.replace('-', "_");
    let is_taken = ["bytemuck", "core", "opencl_macros", "opencl_rt_core", "std"]
        .contains(&code_name.as_str());
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(valid);
    if !is_word || is_taken || is_reserved(&code_name) {
        return Err(Error::new(format!(
            "`{name}` cannot be the crate's name: use letters, digits, `-` and `_`, start with a letter, \
             and avoid Rust's keywords and the names of its dependencies"
        )));
    }
    let locate = |folder| match place {
        Some((dependencies, out)) => Ok(format!(", {}", dependencies.locate(folder, out)?)),
        None => Ok::<_, Error>(String::new()),
    };
    let (core, macros) = (locate("opencl-rt/core")?, locate("opencl-macros")?);
    let (ours, rust) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_RUST_VERSION"));
    Ok(format!(
        r#"
[package]
name = "{name}"
description = "OpenCL {version} bindings, generated from the Khronos headers and loaded at run time"
version = "{ours}"
edition = "2024"
rust-version = "{rust}"
license = "Apache-2.0"
keywords = ["opencl", "gpu", "gpgpu", "compute"]
categories = ["external-ffi-bindings"]

[package.metadata.docs.rs]
all-features = true

[features]
# The slice form: slices, `Result` and owned handles.
api = ["dep:opencl-macros", "opencl-rt-core/api"]
# The slice form of the extensions' tables.
extensions = ["api"]
# What a driver or a layer needs: a table of stubs, and replies to queries.
icd = ["opencl-rt-core/icd"]
# Extensions that Khronos may still change. They are outside the compatibility promise.
provisional = []

[dependencies]
bytemuck = "1.14"
opencl-macros = {{ version = "{ours}"{macros}, optional = true }}
opencl-rt-core = {{ version = "{ours}"{core} }}
"#
    ))
}

/// The crate's front page, for the README and for rustdoc.
pub(super) fn overview(version: Version) -> String {
    format!(
        "\
Bindings for OpenCL {version}, generated from the Khronos headers.

Types, constants and functions are at the crate root, spelled as in C. The module `ext` has each
extension's name, version and per-platform table of functions. A module such as `v1_0` has the core of
one OpenCL version and nothing later.

Building needs no C compiler, headers or OpenCL library. The first call opens the library: the one
that `OPENCL_RT_LIBRARY` names, else one that is already in the process, else the system's loader.
Without a library a function reports `CL_PLATFORM_NOT_FOUND_KHR` (-1001), and `load_error` says why.
Without its symbol it reports `CL_INVALID_OPERATION`.

| Feature | Adds |
|---|---|
| `api` | The module `api`: slices, `Result` and owned handles |
| `extensions` | The same for the extensions' functions |
| `icd` | The module `icd`, for drivers and layers: a table of stubs, and replies to queries |
| `provisional` | Extensions that Khronos may still change, outside the compatibility promise |

This crate is derived from the OpenCL headers, copyright The Khronos Group Inc., which are under the
Apache License 2.0. OpenCL is a trademark of Apple Inc., used by permission by Khronos.
"
    )
}
