//! The same work through plain C, opencl3, ocl and the three layers of opencl-rt.

mod plot;
mod race;
mod report;
mod rig;
mod stack;
mod work;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use lexopt::prelude::*;

use report::Report;
use rig::Rig;
use work::{
    algorithms, checks, compile, generator, growth, launch, lengths, program, temporary, transfer,
    ways,
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const HELP: &str = "\
Usage: cargo xtask bench [WORK...] [--powers FROM..TO] [--plot FILE]

  launch     a kernel with six arguments
  checks     ten common kernels as written, as they run by default, and with every check
  lengths    odd lengths, unaligned slices and rows, beside round sizes and whole buffers
  transfer   ordinary slices from 4 KiB to 1 GiB, both ways
  pinned     256 MiB of pinned memory, both ways
  ways       256 MiB asynchronously, in SVM, in an image, on threads and into a new vector
  temporary  zeroed buffers, made and dropped
  program    building a program again, and one of 200 kernels for the first time
  growth     the cost of each of many arguments, maps, pinned arrays and kernels
  algorithms each algorithm, beside a device copy, Boost.Compute and rayon
  compile    cold debug builds of a Rust program; runs only when named
  generator  writing the whole crate, from the IR and from headers; runs only when named

  --powers FROM..TO  the sizes of `transfer`, as powers of two; the default is 12..30
  --plot FILE        write the rates of `transfer`, or else the times of `lengths`, as SVG

OPENCL_RT_DEVICE chooses the device. A wrong result is an error; a missed target is not.";

const ON_DEVICE: [&str; 10] = [
    "launch",
    "checks",
    "lengths",
    "transfer",
    "pinned",
    "ways",
    "temporary",
    "program",
    "growth",
    "algorithms",
];

const ON_HOST: [&str; 2] = ["compile", "generator"];

fn run() -> Result {
    let (mut works, mut powers, mut plot) = (Vec::new(), transfer::POWERS, None);
    let mut parser = lexopt::Parser::from_env();
    while let Some(arg) = parser.next()? {
        match arg {
            Value(name) if ON_DEVICE.iter().chain(&ON_HOST).any(|work| name == *work) => {
                works.push(name.string()?);
            }
            Long("powers") => powers = parser.value()?.parse_with(parse_powers)?,
            Long("plot") => plot = Some(PathBuf::from(parser.value()?)),
            Long(program::CHILD) => return program::child(parser.value()?.parse()?),
            Long(checks::CHILD) => return checks::child(parser.value()? == "1"),
            Long("help") | Short('h') => {
                println!("{HELP}");
                return Ok(());
            }
            _ => return Err(format!("{}\n\n{HELP}", arg.unexpected()).into()),
        }
    }
    if works.is_empty() {
        works.extend(ON_DEVICE.map(String::from));
    }
    let plotted = ["transfer", "lengths"]
        .into_iter()
        .find(|name| works.iter().any(|work| work == name));
    if plot.is_some() && plotted.is_none() {
        return Err("--plot needs the work `transfer` or `lengths`".into());
    }

    let rig = Rig::new()?;
    let hardware = rig.describe()?;
    println!("{hardware}");
    let mut report = Report::default();
    let save = |work: &str, svg: String| -> Result {
        let Some(path) = plot.as_ref().filter(|_| plotted == Some(work)) else {
            return Ok(());
        };
        std::fs::write(path, svg)
            .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
    };
    let outcome = works.iter().try_for_each(|work| {
        eprintln!("measuring: {work}");
        match work.as_str() {
            "launch" => launch::run(&rig, &mut report),
            "checks" => checks::run(&rig, &mut report),
            "lengths" => save(
                work,
                plot::lengths(&hardware, &lengths::run(&rig, &mut report)?)?,
            ),
            "pinned" => transfer::pinned(&rig, &mut report),
            "ways" => ways::run(&rig, &mut report),
            "temporary" => temporary::run(&rig, &mut report),
            "program" => program::run(&rig, &mut report),
            "growth" => growth::run(&rig, &mut report),
            "algorithms" => algorithms::run(&rig, &mut report),
            "compile" => compile::run(&mut report),
            "generator" => generator::run(&mut report),
            _ => {
                let curves = transfer::ordinary(&rig, &powers, &mut report)?;
                save(work, plot::svg(&hardware, &curves)?)
            }
        }
    });
    // What was measured before a failure is still worth having.
    report.print();
    outcome
}

fn parse_powers(text: &str) -> std::result::Result<RangeInclusive<u32>, &'static str> {
    let ends = text.split_once("..");
    match ends.map(|(from, to)| (from.parse(), to.parse())) {
        Some((Ok(from @ 10..), Ok(to @ ..=32))) if from <= to => Ok(from..=to),
        _ => Err("expected a rising range within 10..32"),
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
