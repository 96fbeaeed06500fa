//! A crate from a user's own overlays.

use opencl_rt_tests::{Project, assert_mentions, succeed, write};
use opencl_sys_gen::{Extensions, Generator, Source};

use crate::abi::generate;

const GUARD: &str = r#"
use crate::api::{Error, Result};
use crate::{CL_INVALID_VALUE, CL_MEM_KERNEL_READ_AND_WRITE};

pub(crate) fn at_most_four(size: usize) -> Result<()> {
    let detail = format!("more than four, and {CL_MEM_KERNEL_READ_AND_WRITE}");
    (size <= 4).then_some(()).ok_or_else(|| Error::new(CL_INVALID_VALUE, detail))
}

#[cfg(not(lacks = "clSVMFree"))]
pub const FREE: crate::clSVMFree_fn = Some(crate::clSVMFree);
"#;

const ENTRY: &str = r#"
format = 1

[functions.clCreateBuffer]
safe = true
params.host_ptr = "host(len = size)"
params.flags = "from(MemFlags, with(CL_MEM_COPY_HOST_PTR))"
checks = ["copy_flags(flags)", "at_most_four(size)"]
"#;

const PROGRAM: &str = r#"
use sys::api::*;

fn main() -> Result<()> {
    let devices = get_device_ids(&get_platform_ids()?[0], DeviceType::ALL)?;
    let context = create_context(&ContextProperties::new(), &devices, None)?;
    create_buffer(&context, MemFlags::READ_WRITE, &[0u8; 4])?;
    println!("{}", create_buffer(&context, MemFlags::READ_WRITE, &[0u8; 5]).unwrap_err());
    Ok(())
}
"#;

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_guard_from_an_overlay_is_called() {
    let project = Project::new();
    let mut generator = Generator::new(Source::pinned().unwrap());
    for (name, text) in [("My guard.rs", GUARD), ("mine.toml", ENTRY)] {
        write(project.path().join(name), text);
        generator = generator.overlay(project.path().join(name));
    }
    let generator = generator.cl_version("1.2").extensions(Extensions::None);
    generate(&project, "overlaid", generator);
    let dependency = r#"sys = { package = "overlaid", path = "../overlaid", features = ["api"] }"#;
    project.program("overlaid_user", dependency, PROGRAM);
    assert_mentions(
        &succeed(&mut project.cargo("run")),
        &["clCreateBuffer failed", "more than four, and 4096"],
    );
}
