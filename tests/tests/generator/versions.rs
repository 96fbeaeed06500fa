//! The module of a version refuses what is later, and warns only of what that version deprecates.

use opencl_rt_tests::{Project, assert_mentions, fail, root, skips_on_this_rust, succeed};

fn program(name: &str, main: &str) -> Project {
    let project = Project::new();
    let sys = root().join("opencl-rt/sys");
    let dependency = format!("opencl-rt-sys = {{ path = {sys:?}, features = [\"api\"] }}");
    project.program(name, &dependency, main);
    project
}

const OPENCL_1_2: &str = r#"
#![deny(deprecated)]
use opencl_rt_sys::VERSION::{self as cl, api::*};

fn main() -> Result<()> {
    let devices = get_device_ids(&get_platform_ids()?[0], DeviceType::ALL)?;
    let context = create_context(&ContextProperties::new(), &devices, None)?;
    let flags = get_device_info(&devices[0], info::DEVICE_QUEUE_PROPERTIES)?;
    let queue = create_command_queue(&context, &devices[0], flags & CommandQueueProperties::PROFILING_ENABLE)?;
    // The objects are those of the crate root.
    opencl_rt_sys::api::finish(&queue)?;
    let mut status = -1;
    unsafe {
        cl::clReleaseCommandQueue(cl::clCreateCommandQueue(context.as_raw(), devices[0].as_raw(), 0, &mut status));
    }
    println!("{status} {:#x}", cl::CL_DEVICE_QUEUE_PROPERTIES);
    Ok(())
}
"#;

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_program_for_1_2_runs_and_uses_nothing_deprecated() {
    let project = program("for_1_2", &OPENCL_1_2.replace("VERSION", "v1_2"));
    assert_eq!(succeed(&mut project.cargo("run")), "0 0x102a\n");
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn the_same_program_is_warned_from_2_0_on() {
    for module in ["v2_0", "v3_0", ""] {
        let path = format!("::{module}");
        let main = OPENCL_1_2.replace("::VERSION", path.trim_end_matches("::"));
        let errors = fail(&mut program("deprecated_in_2_0", &main).cargo("build"));
        if skips_on_this_rust() {
            continue;
        }
        assert_mentions(
            &errors,
            &[
                "create_command_queue`: deprecated since OpenCL 2.0",
                "clCreateCommandQueue`: deprecated since OpenCL 2.0",
                "::DEVICE_QUEUE_PROPERTIES`: deprecated since OpenCL 2.0",
                "CL_DEVICE_QUEUE_PROPERTIES`: deprecated since OpenCL 2.0",
            ],
        );
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn what_is_later_or_an_extension_does_not_compile() {
    let paths = [
        "clSVMAlloc",
        "CL_DEVICE_SVM_CAPABILITIES",
        "cl_queue_properties",
        "clCreateFromGLBuffer",
        "api::svm_alloc",
        "api::QueueProperties",
        "api::SvmMemFlags",
        "api::SemaphoreKhr",
        "api::info::DEVICE_SVM_CAPABILITIES",
    ];
    let imports = paths.map(|path| format!("pub use opencl_rt_sys::v1_2::{path};\n"));
    let project = program("too_new_for_1_2", &(imports.concat() + "fn main() {}"));
    let errors = fail(&mut project.cargo("build"));
    if skips_on_this_rust() {
        return;
    }
    for path in paths {
        assert_mentions(
            &errors,
            &[&format!("unresolved import `opencl_rt_sys::v1_2::{path}`")],
        );
    }
}
