//! What opencl-sys-gen knows of OpenCL: the pinned IR, the annotations, and the source of the guards.
//!
//! The guards are Rust, which this crate embeds as text and the generator copies into each crate that
//! it writes. Of the Khronos headers themselves, the crate has only the checksums.

/// A release of the Khronos OpenCL headers whose checksums are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    name: &'static str,
    checksums: &'static str,
}

impl Release {
    /// The release's date, such as `2025.06.13`. Its git tag is this behind a `v`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name of each header in the `CL` folder, with its SHA-256 in lower-case hex.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let lines = self.checksums.lines();
        lines.filter_map(|line| line.split_once("  ").map(|(sum, name)| (name, sum)))
    }
}

/// The release that [`IR`] and the `opencl-rt-sys` crate are made from: the newest of [`RELEASES`].
pub const PINNED: Release = RELEASES[0];

/// The releases that the generator is tested on, newest first.
pub const RELEASES: &[Release] = include!(concat!(env!("OUT_DIR"), "/releases.rs"));

/// The IR of the pinned release, as JSON.
pub static IR: &str = include_str!("../ir.json");

/// The TOML annotations and the guards: each file below `annotations/`, as relative name and text.
pub static ANNOTATIONS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/annotations.rs"));

/// Small replacements for the C library, Windows and VA-API headers, as include name and text.
pub static STAND_INS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/stand-ins.rs"));
