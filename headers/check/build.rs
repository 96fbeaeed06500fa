//! Tells rustc about `lacks`, and sets it for what even the pinned release does not have.

/// As the annotations' `later_names`, of which there are none while the newest release is pinned.
const LATER_NAMES: [&str; 0] = [];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(lacks, values(any()))");
    for name in LATER_NAMES {
        println!("cargo::rustc-cfg=lacks={name:?}");
    }
}
