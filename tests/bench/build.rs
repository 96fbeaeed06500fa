//! Compiles the C and C++ contenders, and lets ocl link where only `libOpenCL.so.1` is installed.

use std::path::Path;
use std::{env, fs};

fn main() {
    let headers = Path::new("../../headers/downloads").join(opencl_rt_headers::PINNED.name());
    if !headers.join("CL/cl.h").exists() {
        println!("cargo::error=the OpenCL headers are missing: `cargo xtask bench` fetches them");
        return;
    }
    let folder = headers
        .join("CL")
        .canonicalize()
        .expect("the folder exists");
    println!("cargo::rustc-env=PINNED_HEADERS={}", folder.display());
    println!("cargo::rerun-if-changed=src/stack/plain.c");
    cc::Build::new()
        .file("src/stack/plain.c")
        .include(&headers)
        .compile("plain");
    // Only a release build is ever run, so checking this package needs no Boost.
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed=src/work/boost.cpp");
        let mut build = cc::Build::new();
        build.cpp(true).warnings(false).include(&headers);
        build.file("src/work/boost.cpp").compile("boost_peer");
    }

    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // ocl asks for `-lOpenCL`, a name that only the development package has. A linker script
        // of that name points at the loader.
        let out = env::var("OUT_DIR").expect("cargo sets it");
        fs::write(format!("{out}/libOpenCL.so"), "INPUT(libOpenCL.so.1)\n")
            .expect("the build folder is writable");
        println!("cargo::rustc-link-search=native={out}");
    }
}
