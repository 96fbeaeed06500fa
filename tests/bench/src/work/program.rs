//! Building a program, for the first time and again. Each sample is a new process.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use opencl_rt::{Context, Device, FastPath};

use super::launch::Operands;
use crate::Result;
use crate::race::{Timing, race, time, verify};
use crate::report::{Report, Row, Target, seconds};
use crate::rig::Rig;
use crate::stack::{NAMES, Stack, each_stack};

/// The option by which the benchmark runs [`child`].
pub const CHILD: &str = "build-as";

/// What [`CHILD`] takes for [`many_kernels`], with the cache off and on. A stack's index is lower.
const MANY: [usize; 2] = [NAMES.len(), NAMES.len() + 1];
const KERNELS: u32 = 200;

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let is_pocl = rig.device.platform()?.name()? == "Portable Computing Language";
    build_again(rig, is_pocl, report)?;
    whole_runs(rig, is_pocl, report)
}

/// Times processes from start to exit, and the second run too, so that no cost can hide in either.
fn whole_runs(rig: &Rig, is_pocl: bool, report: &mut Report) -> Result {
    let mut second = [const { Vec::new() }; 2];
    let first: [Timing; 2] = race(Duration::ZERO, 1, |side| {
        let caches = tempfile::tempdir()?;
        let run = || time(|| output(rig, MANY[side], caches.path()).map(drop));
        let first = run()?;
        second[side].push(run()?);
        Ok(first)
    })?;
    for (run, [off, on]) in [("first", first), ("second", second.map(Timing::of))] {
        let times = format!("cache on, {} ÷ off, {}", seconds(&on), seconds(&off));
        report.ratio(
            &format!("A whole {run} run that builds {KERNELS} kernels: {times}"),
            on.over(&off),
            is_pocl.then_some(Target::AtMost(1.2)),
        );
    }
    Ok(())
}

fn build_again(rig: &Rig, is_pocl: bool, report: &mut Report) -> Result {
    let caches = tempfile::tempdir()?;
    // The earlier run, which also fills the driver's own cache for every stack.
    for stack in 0..NAMES.len() {
        spawn(rig, stack, caches.path())?;
    }
    let mut results = [const { Vec::new() }; NAMES.len()];
    let built = Row(race(Duration::ZERO, 1, |stack| {
        let (built, result) = spawn(rig, stack, caches.path())?;
        results[stack].push(result);
        Ok(built)
    })?);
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
    let text = output(rig, stack, caches)?;
    let (built, result) = text.split_once(' ').ok_or("a child printed no times")?;
    Ok((built.parse()?, result.parse()?))
}

/// Runs [`child`] with the caches in this folder, and returns what it printed after the device.
fn output(rig: &Rig, role: usize, caches: &Path) -> Result<String> {
    let output = Command::new(std::env::current_exe()?)
        .arg(format!("--{CHILD}={role}"))
        .env("OPENCL_RT_CACHE_DIR", caches.join("opencl-rt"))
        .env("POCL_CACHE_DIR", caches.join("pocl"))
        .env("CUDA_CACHE_PATH", caches.join("nvidia"))
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        let name = NAMES.get(role).unwrap_or(&"the runtime");
        return Err(format!("the build through {name} failed: {}", output.status).into());
    }
    let text = String::from_utf8(output.stdout)?;
    match text.split_once('\n').unwrap_or_default() {
        (device, rest) if device == format!("{:?}", rig.device) => Ok(rest.trim().into()),
        (device, _) => Err(format!("a child process chose another device: {device}").into()),
    }
}

/// Prints the device. For a stack, it then prints the seconds from source to kernel, and those to
/// the end of its first launch.
pub fn child(role: usize) -> Result {
    let device = Device::best()?;
    println!("{device:?}");
    if MANY.contains(&role) {
        return many_kernels(device, role == MANY[1]);
    }
    let stacks = each_stack!(S => build_and_run::<S> as fn(&Rig) -> Result);
    stacks.get(role).ok_or("there is no such stack")?(&Rig::new()?)
}

/// Builds a library of kernels, and runs one of them.
fn many_kernels(device: Device, has_cache: bool) -> Result {
    let context = Context::builder(&[device]).fast_path(FastPath::Cache, has_cache);
    let context = context.build()?;
    let source = String::from_iter((0..KERNELS).map(|index| {
        format!("kernel void k{index}(global uint *v) {{ v[get_global_id(0)] += {index}; }}\n")
    }));
    let program = context.program(source).build()?;
    let (queue, last) = (context.queue()?, KERNELS - 1);
    let (mut kernel, mut v) = (
        program.kernel(&format!("k{last}"))?,
        queue.upload(&[1u32; 64])?,
    );
    // SAFETY: `v` has an element per work-item.
    unsafe { kernel.launch(&queue, v.len(), (&mut v,))? };
    verify::<Context>(
        "a library of kernels",
        &queue.download(&v)?,
        &[1 + last; 64],
    )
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
    println!("{} {}", built.as_secs_f64(), result.as_secs_f64());
    Ok(())
}
