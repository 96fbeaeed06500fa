//! The source keeps the structure that `docs/architecture.md` shows.

use opencl_rt_tests::{Imports, root};

/// The guards also call the generated `crate::api`, as any program does, which is not counted.
#[test]
fn the_guards_import_each_other_one_way() {
    let folder = root().join("headers/annotations/api/rust");
    Imports::read(&folder, "crate::guards").assert_no_circle();
}

#[test]
fn each_stage_of_the_generator_imports_only_those_before_it() {
    let imports = Imports::read(&root().join("opencl-sys-gen/src"), "crate");
    let helpers = ["error", "input", "output", "ir", "rust", "folder"];
    let stages = ["parse", "migrate", "bounds", "annotate", "emit", "diff"];
    let entries = ["record", "source", "generator", "extend", "kernels"];
    imports.assert_layers(&[&helpers[..], &stages, &entries].concat());
    imports.assert_no_circle();
}
