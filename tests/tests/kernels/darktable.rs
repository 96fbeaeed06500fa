//! Kernels that were written with no thought of this generator.

use std::fs;

use opencl_rt_tests::{Project, root, skip, succeed, write};
use opencl_sys_gen::KernelGenerator;

use crate::{build_cleanly, dependency, drivers, on_driver};

const NAME: &str = "darktable_kernels";

/// The load compares each declared kernel with the driver's. The macro shows that none is left out.
const LOAD: &str = r#"macro_rules! load {
    ($context:expr, $module:ident) => {{
        let kernels = $module::Kernels::new($context)?;
        let (declared, names) = (format!("{kernels:?}"), kernels.program().kernel_names()?);
        for name in &names {
            assert!(declared.contains(&format!("{name:?}")), "{name}");
        }
        println!("{} {}", stringify!($module), names.len());
    }};
}
"#;

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn every_file_generates_compiles_without_a_warning_and_loads() {
    let folder = root().join("target/tools/darktable");
    if !fs::exists("/etc/debian_version").unwrap() {
        return skip("darktable's kernels come from Debian");
    }
    let entries = fs::read_dir(&folder).expect("`cargo xtask setup` fetches darktable's kernels");
    let mut files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    files.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    assert!(files.len() >= 36, "{files:?}");

    let project = Project::new();
    let (mut modules, mut loads) = (String::new(), String::new());
    for file in &files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let out = project.member(NAME).join(format!("src/{name}.rs"));
        KernelGenerator::new(file).generate(out).unwrap();
        modules += &format!("mod {name};\n");
        loads += &format!("    load!(&context, {name});\n");
    }
    project.program(NAME, &dependency("opencl-rt"), "");
    write(
        project.member(NAME).join("src/main.rs"),
        format!(
            "{modules}\n{LOAD}\nfn main() -> opencl_rt::Result<()> {{\n    \
             let context = opencl_rt::Context::new(&opencl_rt::Device::best()?)?;\n{loads}    Ok(())\n}}\n"
        ),
    );
    build_cleanly(&project);
    for driver in drivers(&["portable", "intel"]) {
        let printed = succeed(&mut on_driver(&project, NAME, driver));
        let counts = printed
            .lines()
            .map(|line| line.split(' ').nth(1).unwrap().parse::<usize>().unwrap());
        assert_eq!(printed.lines().count(), files.len(), "{driver}");
        assert!(counts.sum::<usize>() >= 289, "{driver}: {printed}");
    }
}
