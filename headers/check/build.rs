//! Tells rustc about `lacks`, and sets it for what even the pinned release does not have.

/// As `later_names` in `annotations/api/types.toml`.
const LATER_NAMES: [&str; 1] = ["cl_device_integer_dot_product_acceleration_properties"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(lacks, values(any()))");
    for name in LATER_NAMES {
        println!("cargo::rustc-cfg=lacks={name:?}");
    }
}
