//! Kernels that were written with no thought of this generator.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use opencl_rt_tests::{Project, root, skip, succeed, write};
use opencl_sys_gen::KernelGenerator;

use crate::{build_cleanly, dependency, drivers, on_driver};

const NAME: &str = "public_kernels";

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

/// The files of each program, joined as these projects join them. Four files of pyFAI are left out, which
/// clang and PoCL do not compile.
const PROGRAMS: [(&str, &str); 2] = [
    (
        "silx",
        "convolution, convolution_textures, codec/byte_offset, preprocess bitonic medfilt, sparse, backproj, \
              image/cast image/map image/max_min image/histogram, linalg addition backproj_helper, proj array_utils",
    ),
    (
        "pyfai",
        "../silx/doubleword preprocess memset ocl_azim_CSR peak_finder peakfinder8, simple_peak_picker, \
               ../silx/doubleword ocl_azim_LUT, ../silx/doubleword bitonic separate sigma_clip, ocl_lut, addition reduction_test4, \
               ocl_lut_pixelsplit2, ocl_lut_pixelsplit3, ocl_lut_pixelsplit_test, ocl_hist_pixelsplit",
    ),
];
/// What their hosts define.
const DEFINES: &str = "NIMAGE=4096 NBINS=256 WORKGROUP_SIZE=32 NLUT=4 ON_CPU=0 BINS=256 SIZE=4096 POS_SIZE=4096 NN=4096 \
                       BLOCK_SIZE=32 EPS=1e-6f IMAGE_WIDTH=64 DTYPE=float IDX_DTYPE=int IMAGE_DIMS=2 FILTER_DIMS=2";

/// Each program, after the name of its project. `stubs` has the header that only an editor needs.
fn programs(stubs: &Path) -> Vec<(&'static str, KernelGenerator)> {
    let tools = root().join("target/tools").canonicalize().unwrap();
    let entries =
        fs::read_dir(tools.join("darktable")).expect("`cargo xtask setup` fetches the kernels");
    let mut files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    files.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    let mut all = Vec::from_iter(
        files
            .iter()
            .map(|file| ("darktable", KernelGenerator::new(file))),
    );
    for (project, programs) in PROGRAMS {
        for program in programs.split(", ") {
            let mut files = program
                .split(' ')
                .map(|stem| tools.join(format!("{project}/{stem}.cl")));
            let generator = KernelGenerator::new(files.next().unwrap()).include_dir(stubs);
            let defines = DEFINES
                .split(' ')
                .filter_map(|define| define.split_once('='));
            let generator = defines.fold(generator, |generator, (name, value)| {
                generator.define(name, value)
            });
            all.push((project, files.fold(generator, KernelGenerator::file)));
        }
    }
    all
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn most_are_safe_and_all_compile_without_a_warning_and_load() {
    if !fs::exists("/etc/debian_version").unwrap() {
        return skip("the public kernels come from Debian");
    }
    let project = Project::new();
    write(project.path().join("stubs/for_eclipse.h"), "");
    let programs = programs(&project.path().join("stubs"));
    let (mut modules, mut loads, mut rust) =
        (String::new(), String::new(), BTreeMap::<_, String>::new());
    for (index, (owner, generator)) in programs.iter().enumerate() {
        let out = project.member(NAME).join(format!("src/{owner}_{index}.rs"));
        generator.generate(&out).unwrap();
        *rust.entry(*owner).or_default() += &fs::read_to_string(out).unwrap();
        modules += &format!("#[rustfmt::skip]\nmod {owner}_{index};\n");
        loads += &format!("    load!(&context, {owner}_{index});\n");
    }
    let mut total = 0;
    for (owner, least, share) in [("darktable", 289, 95), ("silx", 50, 90), ("pyfai", 100, 90)] {
        let [safe, unchecked, proved] = ["pub safe fn", "pub unsafe fn", "is_complete: true"]
            .map(|text| rust[owner].matches(text).count());
        let all = safe + unchecked;
        println!("{owner}: {all} kernels, {safe} safe, {proved} proved");
        assert!(all >= least && 100 * safe >= share * all && 100 * proved >= 60 * all);
        total += all;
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
        // One driver builds the versions with every check.
        let paths = if driver == "portable" {
            "-cache,-proofs"
        } else {
            "-cache"
        };
        let printed = succeed(on_driver(&project, NAME, driver).env("OPENCL_RT_FAST_PATHS", paths));
        let counts = printed
            .lines()
            .map(|line| line.split(' ').nth(1).unwrap().parse::<usize>().unwrap());
        assert_eq!(counts.sum::<usize>(), total, "{driver}: {printed}");
    }
}
