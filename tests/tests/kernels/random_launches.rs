//! Oclgrind judges the checks and the proofs, on random kernels.

use opencl_rt_tests::{Project, root, succeed, write};
use opencl_sys_gen::KernelGenerator;

use crate::random_kernel::{CONST_WRITE, HELPERS, kernel};
use crate::{Random, dependency, on_driver};

const NAME: &str = "random_launches";
const KERNELS: usize = 160;

/// Whether Oclgrind has reported a bad access. It also reports an index past an inner row, which is none.
fn is_invalid(reports: &str) -> bool {
    reports.contains("Invalid ")
}

/// `SEED=n` tries other kernels.
#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn a_checked_kernel_fails_exactly_when_the_source_makes_a_bad_access() {
    let mut random = Random::new();
    let writes_const = |index: usize| index.is_multiple_of(10);
    let kernels =
        Vec::from_iter((0..KERNELS).map(|index| kernel(&mut random, index, writes_const(index))));
    let project = Project::new();
    let main = std::fs::read(root().join("tests/fixtures/random_launches.rs")).unwrap();
    project.program(NAME, &dependency("opencl-rt"), main);
    let file = project.member(NAME).join("src/random.cl");
    write(&file, HELPERS.to_owned() + &kernels.concat());
    let generator = KernelGenerator::new(&file);
    generator.generate(file.with_extension("rs")).unwrap();
    let report = generator.report().unwrap();
    assert!(!report.contains(" unsafe "), "{report}");
    assert!(report.matches(" proved").count() > KERNELS / 4, "{report}");
    succeed(&mut project.cargo("build"));

    let mut command = on_driver(&project, NAME, "oclgrind");
    command
        .env("OCLGRIND_NUM_THREADS", "1")
        .env("OCLGRIND_MAX_ERRORS", "100000000");
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{}",
        &log[log.len().saturating_sub(4000)..]
    );
    let (mut good, mut bad) = (0, 0);
    for launch in log.split("@checked\n").skip(1) {
        let (checked, rest) = launch.split_once("@written\n").unwrap();
        let (written, outcome) = rest.split_once("@end k").unwrap();
        let index: usize = outcome.split(' ').next().unwrap().parse().unwrap();
        let context = format!(
            "{}\n{outcome}\n{}",
            kernels[index],
            &launch[..launch.len().min(2000)]
        );
        assert!(
            !is_invalid(checked),
            "the checked kernel makes a bad access:\n{context}"
        );
        assert!(
            !checked.contains("exceeds static array size"),
            "the checked kernel leaves a row, which C does not define:\n{context}"
        );
        let is_bad = is_invalid(written)
            || writes_const(index) && outcome.contains(&format!("a={CONST_WRITE} "));
        assert_eq!(outcome.contains("Err("), is_bad, "{context}");
        assert!(
            is_bad || outcome.contains("same=true"),
            "the results differ:\n{context}"
        );
        *(if is_bad { &mut bad } else { &mut good }) += 1;
    }
    println!(
        "{good} good and {bad} bad launches; {} kernels proved",
        report.matches(" proved").count()
    );
    assert!(
        good > 10 * KERNELS && bad > 5 * KERNELS,
        "{good} good, {bad} bad"
    );
}
