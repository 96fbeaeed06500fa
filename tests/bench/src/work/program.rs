//! Building a program that an earlier run built. Each sample is a new process.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::launch::Operands;
use crate::Result;
use crate::race::{Timing, race};
use crate::report::{Report, Row, Target};
use crate::rig::Rig;
use crate::stack::{NAMES, Stack, each_stack};

/// The option by which the benchmark runs [`child`].
pub const CHILD: &str = "build-as";

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let caches = tempfile::tempdir()?;
    // The earlier run. It fills the driver's own cache too, which every stack then profits from.
    for stack in 0..NAMES.len() {
        spawn(rig, stack, caches.path())?;
    }
    let mut results = [const { Vec::new() }; NAMES.len()];
    let built = Row(race(Duration::ZERO, 1, |stack| {
        let (built, result) = spawn(rig, stack, caches.path())?;
        results[stack].push(result);
        Ok(built)
    })?);
    let is_pocl = rig.device.platform()?.name()? == "Portable Computing Language";
    for (work, row, target) in [
        (
            "Build again",
            built,
            is_pocl.then_some(Target::AtLeast(10.0)),
        ),
        (
            "Build again and run once",
            Row(results.map(Timing::of)),
            None,
        ),
    ] {
        report.times(work, &row);
        report.ratio(
            &format!("{work}: speed ÷ the faster peer's"),
            row.gain_on_peers(),
            target,
        );
    }
    Ok(())
}

fn spawn(rig: &Rig, stack: usize, caches: &Path) -> Result<(f64, f64)> {
    let output = Command::new(std::env::current_exe()?)
        .arg(format!("--{CHILD}={stack}"))
        .envs(rig.environment.iter().cloned())
        .env("OPENCL_RT_CACHE_DIR", caches.join("opencl-rt"))
        .env("POCL_CACHE_DIR", caches.join("pocl"))
        .env("CUDA_CACHE_PATH", caches.join("nvidia"))
        .stderr(Stdio::inherit())
        .output()?;
    let text = String::from_utf8(output.stdout)?;
    match Vec::from_iter(text.lines())[..] {
        [built, result, device] if device == rig.describe()? => {
            Ok((built.parse()?, result.parse()?))
        }
        [_, _, device] => Err(format!("a child process chose another device: {device}").into()),
        _ => Err(format!(
            "the build through {} failed: {}",
            NAMES[stack], output.status
        )
        .into()),
    }
}

/// Prints the seconds from source to kernel, those to the end of its first launch, and the device.
pub fn child(stack: usize) -> Result {
    let stacks = each_stack!(S => build_and_run::<S> as fn(&Rig) -> Result);
    stacks.get(stack).ok_or("there is no such stack")?(&Rig::new()?)
}

fn build_and_run<S: Stack>(rig: &Rig) -> Result {
    let (stack, operands, scalars) = (S::new(rig)?, Operands::new(rig, 1)?, [3, 5, 7]);
    let mut buffers = operands.adopt(&stack)?;
    let start = Instant::now();
    let mut kernel = stack.build()?;
    let built = start.elapsed();
    // SAFETY: the operands have `ITEMS` elements.
    unsafe { stack.launch(&mut kernel, &mut buffers, scalars)? };
    stack.finish()?;
    let result = start.elapsed();
    operands.verify_and_clear::<S>(scalars)?;
    println!(
        "{}\n{}\n{}",
        built.as_secs_f64(),
        result.as_secs_f64(),
        rig.describe()?
    );
    Ok(())
}
