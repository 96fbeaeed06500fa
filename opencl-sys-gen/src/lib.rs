//! Generates Rust bindings from any release of the Khronos OpenCL headers. [`KernelGenerator`] does so
//! for your own kernels, and [`HeaderGenerator`] for a vendor's or a library's header.
//!
//! The stages are parse, annotate, emit and write. The `opencl-sys-gen` command is a thin
//! layer over this library, which a `build.rs` or an `xtask` can call too:
//!
//! ```
//! use opencl_sys_gen::{Dependencies, Extensions, Generator, Source};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (out, checkout) = (folder.path(), concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
//! // Or `Source::open("/usr/include/CL")`, which needs libclang.
//! let generator = Generator::new(Source::pinned()?)
//!     .cl_version("1.2")
//!     .extensions(Extensions::Named(vec!["cl_khr_gl_sharing".into()]))
//!     .name("my-opencl");
//! let dependencies = Dependencies::Path(checkout.into());
//! generator.generate(out, &dependencies)?;
//! assert!(generator.check(out, &dependencies)?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotate;
mod bounds;
mod diff;
mod emit;
mod error;
mod extend;
mod folder;
mod generator;
mod input;
mod ir;
mod kernels;
mod migrate;
mod output;
mod parse;
mod record;
mod rust;
mod source;

pub use annotate::{Coverage, Extensions};
pub use diff::Diff;
pub use emit::Dependencies;
pub use error::{Error, Result};
pub use extend::HeaderGenerator;
pub use generator::Generator;
pub use kernels::KernelGenerator;
pub use output::Changes;
pub use source::Source;
