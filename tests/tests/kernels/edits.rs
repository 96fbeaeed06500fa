//! What the next `cargo build` makes of an edit to a kernel or to its include.

use std::fs;
use std::path::PathBuf;

use opencl_rt_tests::{
    Project, assert_mentions, edit, fail, skips_on_this_rust, succeed, with_libclang, write,
};
use opencl_sys_gen::KernelGenerator;

use crate::{dependency, on_driver};

const SOURCE: &str = "#include \"one/all.h\"
#define NAME(name) #name
#include NAME(named.h)
#if __has_include(\"asked.h\") && !__has_include( <value.txt> )
#define HAS_IT 1
#endif
// rust: safe, range(len(bodies))
kernel void weigh(global Body *bodies) { bodies[get_global_id(0)].mass = ONE + TWO + THREE + EXTRA; }
";

/// Two files have one name, two include each other, a macro names one, and one is only asked for.
const INCLUDES: [(&str, &str); 6] = [
    (
        "kernels/one/all.h",
        "#pragma once\n#include \"value.h\"\n#include <body.h>\n",
    ),
    (
        "kernels/one/value.h",
        "\u{FEFF}#include \"all.h\"\r\n#define ONE 1 // é\r\n",
    ),
    ("kernels/named.h", "#define THREE (300 * HAS_IT)\n"),
    ("kernels/asked.h", ""),
    (
        "shared files/body.h",
        "#include \"value.h\"\ntypedef struct { float3 position; float mass; } Body;",
    ),
    ("shared files/value.h", "#define TWO 20\n"),
];

const MAIN: &str = "#![forbid(unsafe_code)]
#![LEVEL(warnings)]
MODULE
fn main() -> opencl_rt::Result<()> {
    let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    let mut bodies = queue.zeros(1)?;
    weigh::Kernels::new(queue.context())?.weigh(&queue, &mut bodies)?;
    print!(\"{}\", queue.download(&bodies)?[0].mass);
    Ok(())
}
";

/// Returns the package's folder.
fn package(project: &Project, name: &str, more: &str, module: &str) -> PathBuf {
    let level = if skips_on_this_rust() {
        "allow"
    } else {
        "deny"
    };
    project.program(
        name,
        &(dependency("opencl-rt") + more),
        MAIN.replace("MODULE", module).replace("LEVEL", level),
    );
    let folder = project.member(name);
    for (path, text) in INCLUDES.into_iter().chain([("kernels/weigh.cl", SOURCE)]) {
        write(folder.join(path), text);
    }
    folder
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn a_committed_file_needs_no_libclang_and_does_not_compile_once_it_is_stale() {
    const NAME: &str = "committed_kernels";
    let project = Project::new();
    let folder = package(&project, NAME, "", "mod weigh;");
    let generator = KernelGenerator::new(folder.join("kernels/weigh.cl"))
        .include_dir(folder.join("shared files"))
        .define("EXTRA", 4000);
    let out = folder.join("src/weigh.rs");
    generator.generate(&out).unwrap();
    let rebuilt = || {
        succeed(&mut project.cargo("build"));
        on_driver(&project, NAME, "portable")
    };
    assert_eq!(succeed(&mut rebuilt()), "4321");

    // Line ends do not count.
    edit(folder.join("shared files/value.h"), "\n", "\r\n");
    assert!(generator.check(&out).unwrap().is_empty());
    assert_eq!(succeed(&mut rebuilt()), "4321");

    edit(folder.join("shared files/value.h"), "20", "50");
    assert!(!generator.check(&out).unwrap().is_empty());
    let command = "In its folder, run: opencl-sys-gen kernels ../kernels/weigh.cl -D EXTRA=4000 \
                   -I '../shared files' --out weigh.rs";
    assert_mentions(
        &fail(&mut project.cargo("build")),
        &["src/weigh.rs was generated", command],
    );
    generator.generate(&out).unwrap();

    // The program reads neither its own files nor those of the working folder.
    let mut program = rebuilt();
    fs::remove_dir_all(folder.join("kernels")).unwrap();
    write(folder.join("shared files/value.h"), "#error\n");
    assert_eq!(
        succeed(program.current_dir(folder.join("shared files"))),
        "4351"
    );
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn a_build_script_generates_again_when_an_include_changes() {
    const NAME: &str = "scripted_kernels";
    let project = Project::new();
    let more = format!("[build-dependencies]\n{}", dependency("opencl-sys-gen"));
    let module = r#"mod weigh { include!(concat!(env!("OUT_DIR"), "/weigh.rs")); }"#;
    let folder = package(&project, NAME, &more, module);
    write(
        folder.join("build.rs"),
        r#"fn main() -> opencl_sys_gen::Result<()> {
            let kernels = opencl_sys_gen::KernelGenerator::new("kernels/weigh.cl");
            let kernels = kernels.file("kernels/second.cl").device_macro("VENDOR");
            kernels.include_dir("shared files").constant("EXTRA", 4000).build_script()
        }"#,
    );
    write(
        folder.join("kernels/second.cl"),
        "#if !defined(VENDOR) && !defined(POCL_DEVICE_ADDRESS_BITS)\n#error\n#endif\n\
         kernel void clear(global Body *body) { body->mass = 0; }",
    );
    let build = || with_libclang(project.cargo("build"));
    succeed(&mut build());
    assert_eq!(succeed(&mut on_driver(&project, NAME, "portable")), "4321");

    edit(
        folder.join("shared files/body.h"),
        "float mass",
        "float charge; double mass",
    );
    succeed(&mut build());
    assert_eq!(succeed(&mut on_driver(&project, NAME, "portable")), "4321");

    edit(folder.join("kernels/named.h"), "#define", "int 3;\n#define");
    assert_mentions(
        &fail(&mut build()),
        &["kernels/named.h:1:5: error: expected identifier"],
    );
}
