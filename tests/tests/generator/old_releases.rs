//! Headers from before OpenCL 3.0, and folders that lack some of Khronos's files.

use std::fs;

use opencl_rt_tests::{Project, edit, fixture, old_headers, succeed, write};
use opencl_sys_gen::{Extensions, Generator, Source};

use crate::abi::generate;

/// As NVIDIA's has, with a type that is named after its extension.
const VENDOR: &str = "
#include <CL/cl.h>
#define cl_acme_mode 1
#undef cl_acme_mode
typedef cl_uint cl_acme_mode;
";

const SDK_CHECKS: &str = "
const _: sys::cl_acme_mode = 1;
const _: () = assert!(std::mem::offset_of!(sys::cl_icd_dispatch, clSVMAlloc) == 126 * size_of::<usize>());
";

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn old_and_incomplete_folders_give_crates_that_run_a_kernel() {
    let project = Project::new();
    // The table of this one has no `cl_mem_properties`, which later tables have at every version.
    let before_3_0 = old_headers(&project.path().join("2.2"), "2_2");
    let generator = Generator::new(Source::open(before_3_0).unwrap());
    let generator = generator.extensions(Extensions::None);
    generate(&project, "before_3_0", generator);

    // In an SDK, `cl.h` defines every version, and no header says what came when.
    let sdk = old_headers(&project.path().join("1.2"), "1_2");
    for file in ["cl_icd.h", "cl_version.h"] {
        fs::remove_file(sdk.join(file)).unwrap();
    }
    let versions = ["1_0", "1_1", "1_2"].map(|name| format!("#define CL_VERSION_{name} 1\n"));
    for file in ["cl.h", "cl_platform.h"] {
        edit(
            sdk.join(file),
            "#include <CL/cl_version.h>",
            &versions.concat(),
        );
    }
    write(sdk.join("cl_acme.h"), VENDOR);
    let generator = Generator::new(Source::open(sdk).unwrap());
    let generator = generator.extensions(Extensions::Named(vec!["cl_acme_mode".into()]));
    generate(&project, "from_sdk", generator);

    let source = |name, file| fs::read_to_string(project.member(name).join(file)).unwrap();
    assert!(!source("before_3_0", "src/types.rs").contains("cl_mem_properties"));
    let [of_1_1, of_1_2] = ["src/v1_1.rs", "src/v1_2.rs"].map(|file| source("from_sdk", file));
    assert!(!of_1_1.contains("clEnqueueFillBuffer") && of_1_2.contains("clEnqueueFillBuffer"));

    let main = fs::read_to_string(fixture("slice_kernel.rs")).unwrap();
    let users = [("before_3_0", ""), ("from_sdk", SDK_CHECKS)];
    for (name, more) in users {
        let dependency =
            format!(r#"sys = {{ package = "{name}", path = "../{name}", features = ["api"] }}"#);
        project.program(
            &format!("{name}_user"),
            &dependency,
            format!("{main}{more}"),
        );
    }
    succeed(&mut project.cargo("build --workspace"));
    for (name, _) in users {
        succeed(&mut project.built(&format!("{name}_user")));
    }
}
