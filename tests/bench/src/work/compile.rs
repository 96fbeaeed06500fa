//! Cold debug builds of a small program, with two jobs and the sources already downloaded.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::race::{Timing, time};
use crate::report::{Report, Target, seconds, table};

const ROUNDS: usize = 5;
pub(super) const HERE: &str = env!("CARGO_MANIFEST_DIR");

pub fn run(report: &mut Report) -> Result {
    let ours = |name, path| format!("{name}, path = {:?} }}", Path::new(HERE).join(path));
    let programs = [
        ("opencl3", "programs/opencl3.rs", "opencl3 = '0.12'".into()),
        (
            "raw form",
            "../fixtures/raw_kernel.rs",
            ours("sys = { package = 'opencl-rt-sys'", "../../opencl-rt/sys"),
        ),
        (
            "runtime",
            "../fixtures/contract.rs",
            ours("opencl-rt = { version = '*'", "../../opencl-rt"),
        ),
    ];
    let scratch = tempfile::tempdir()?;
    let mut projects = Vec::new();
    for (name, source, dependency) in &programs {
        projects.push(project(&scratch.path().join(name), source, dependency)?);
    }
    let mut samples = [const { (Vec::new(), Vec::new()) }; 3];
    for _ in 0..ROUNDS {
        for (project, (wall, cpu)) in projects.iter().zip(&mut samples) {
            let before = children_cpu();
            wall.push(time(|| cargo(project, "build --offline --jobs 2"))?);
            cpu.push(children_cpu() - before);
            cargo(project, "run --offline")?;
            fs::remove_dir_all(project.join("target"))?;
        }
    }
    let timings = samples.map(|(wall, cpu)| (Timing::of(wall), Timing::of(cpu)));
    let lines = programs
        .iter()
        .zip(&timings)
        .map(|((name, ..), (wall, cpu))| {
            format!("| {name} | {} | {} |", seconds(wall), seconds(cpu))
        });
    table("Cold debug build | Time | CPU time", &Vec::from_iter(lines));
    let [opencl3, raw, runtime] = timings.map(|(wall, _)| wall);
    for (name, time, limit) in [("runtime", runtime, 1.35), ("raw form", raw, 1.0)] {
        let what = format!("Cold debug build, {name}: time ÷ opencl3's");
        report.ratio(&what, time.over(&opencl3), Some(Target::AtMost(limit)));
    }
    Ok(())
}

fn project(folder: &Path, source: &str, dependency: &str) -> Result<PathBuf> {
    let manifest = format!(
        "[package]\nname = 'program'\nedition = '2024'\n[workspace]\n[dependencies]\n{dependency}\n"
    );
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    // The benchmark's own lock file fixes the versions.
    for (from, to) in [(source, "src/main.rs"), ("Cargo.lock", "Cargo.lock")] {
        fs::copy(Path::new(HERE).join(from), folder.join(to))
            .map_err(|error| format!("`compile` needs the checkout at {HERE}: {from}: {error}"))?;
    }
    cargo(folder, "fetch")?;
    Ok(folder.into())
}

pub(super) fn cargo(project: &Path, args: &str) -> Result {
    let output = Command::new("cargo")
        .args(args.split(' '))
        .current_dir(project)
        .env("CARGO_TARGET_DIR", project.join("target"))
        // A compiler cache would make the build warm.
        .env("RUSTC_WRAPPER", "")
        // Only path dependencies are built incrementally, so this builds ours as cargo does opencl3.
        .env("CARGO_INCREMENTAL", "0")
        .output()?;
    if output.status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&output.stderr);
    Err(format!("`cargo {args}` failed in {}:\n{log}", project.display()).into())
}

/// The user and system seconds of all child processes that have ended.
fn children_cpu() -> f64 {
    // SAFETY: `rusage` is plain numbers, and the pointer is valid.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}
