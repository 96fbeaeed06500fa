//! The source keeps the structure that `docs/architecture.md` shows.

use opencl_rt_tests::{Imports, root};

/// The guards also call the generated `crate::api`, as any program does, which is not counted.
#[test]
fn the_guards_import_each_other_one_way() {
    let folder = root().join("headers/annotations/api/rust");
    Imports::read(&folder, "crate::guards").assert_no_circle();
}
