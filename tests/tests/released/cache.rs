//! Today's runtime reads the program cache that a released one wrote.

use std::path::Path;

use opencl_rt_tests::rig::platform_named;
use opencl_rt_tests::{Project, assert_mentions, root, succeed, write};

use crate::release::{copy_package, edit_manifest, project_for_packages_of, releases};

/// The names that `programs/cached.rs` takes, and their results.
const PROGRAMS: [(&str, &str); 5] = [
    ("plain", "11"),
    ("options", "12"),
    ("spaced define", "13"),
    ("file", "14"),
    ("header", "15"),
];

const FILES: [(&str, &str); 3] = [
    (
        "main.cl",
        "#include \"beside.h\"\n#warning mind the gap\n\
         kernel void store(global int *out, int add) { *out = VALUE + add; }\n",
    ),
    ("beside.h", "#include <value.h>\n"),
    ("library/value.h", "#define VALUE 4\n"),
];

/// Builds `programs/cached.rs` on the runtime in `folder`.
fn build(project: &Project, name: &str, package: &str, folder: &Path) {
    let dependency = format!("opencl-rt = {{ package = {package:?}, path = {folder:?} }}");
    project.program(name, &dependency, include_str!("programs/cached.rs"));
    succeed(&mut project.cargo(&format!("build --package {name}")));
}

#[test]
fn released_entries_are_hits_for_any_later_version() {
    let today = project_for_packages_of(root());
    let runtime = copy_package(&root().join("opencl-rt"), &today, "opencl-rt", "later-rt");
    edit_manifest(&runtime, |manifest| {
        manifest["package"]["version"] = "99.0.0".into();
    });
    build(&today, "cache_reader", "later-rt", &runtime);

    let others = ["intel", "oclgrind"].into_iter();
    let others = others.filter(|name| platform_named(name).is_some());
    let drivers = Vec::from_iter(others.chain(["portable"]));
    for release in releases() {
        let project = Project::new();
        let runtime = release.tree.join("opencl-rt");
        build(&project, "cache_writer", "opencl-rt", &runtime);
        for (name, text) in FILES {
            write(project.path().join(name), text);
        }
        for driver in &drivers {
            assert_hits(&project, release.commit, driver);
        }
    }
}

fn assert_hits(project: &Project, commit: &str, driver: &str) {
    for (program, result) in PROGRAMS {
        let [written, read] = ["cache_writer", "cache_reader"].map(|name| {
            succeed(
                project
                    .built(name)
                    .arg(program)
                    .current_dir(project.path())
                    .env("OPENCL_RT_DEVICE", driver)
                    .env("OPENCL_RT_CACHE_DIR", project.path().join("cache"))
                    .env_remove("OPENCL_RT_FAST_PATHS"),
            )
        });
        let [written, read] = [&written, &read].map(|text| Vec::from_iter(text.lines()));
        let case = format!("`{program}` of {commit} on {driver}");
        assert_eq!(written[..2], ["false", result], "{case}");
        if program == "header" {
            // The first release linked these without their options, so its entries may be rebuilt.
            assert_eq!(read[1], result, "{case}");
        } else {
            assert_eq!(read, ["true", result, written[2]], "{case}");
            assert_mentions(read[2], &["mind the gap"]);
        }
    }
}
