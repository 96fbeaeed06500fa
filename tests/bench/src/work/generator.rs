//! A release build of the generator, which writes the whole crate into an empty folder.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::compile::{HERE, cargo};
use crate::Result;
use crate::race::{Timing, time};
use crate::report::{Report, seconds, table};

const ROUNDS: usize = 5;

pub fn run(report: &mut Report) -> Result {
    let checkout = Path::new(HERE).join("../..");
    cargo(&checkout, "build --release --package opencl-sys-gen")?;
    let scratch = tempfile::tempdir()?;
    let (pinned, large) = (Path::new(env!("PINNED_HEADERS")), scratch.path().join("CL"));
    let factor = enlarge(pinned, &large)?;
    let sources = [
        ("The IR", &*checkout.join("headers/ir.json")),
        ("The pinned headers", pinned),
        ("Ten times their size", &large),
    ];

    let mut samples = [const { (Vec::new(), 0) }; 3];
    for _ in 0..ROUNDS {
        for ((_, source), (times, peak)) in sources.iter().zip(&mut samples) {
            let out = tempfile::tempdir_in(&scratch)?;
            let mut generate = Command::new(checkout.join("target/release/opencl-sys-gen"));
            generate.arg("generate").arg("--deps-path").arg(&checkout);
            generate.arg("--headers").arg(source);
            generate.arg("--out").arg(out.path()).stdout(Stdio::null());
            times.push(time(|| {
                *peak = peak_memory(&mut generate)?.max(*peak);
                Ok(())
            })?);
        }
    }
    let results = samples.map(|(times, peak)| (Timing::of(times), peak / 1_000_000));
    let line = |((name, _), (time, peak))| format!("| {name} | {} | {peak} MB |", seconds(time));
    let pairs = sources.iter().copied();
    let lines = pairs.zip(results.iter().map(|(time, peak)| (time, peak)));
    table(
        "From | Time | Peak memory",
        &Vec::from_iter(lines.map(line)),
    );
    let per_byte = results[2].0.over(&results[1].0) / factor;
    report.ratio("Generator: time per byte, large ÷ pinned", per_byte, None);
    Ok(())
}

/// Runs the command, and returns the most bytes that it had in memory.
fn peak_memory(command: &mut Command) -> Result<u64> {
    let id = libc::pid_t::try_from(command.spawn()?.id())?;
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, both outputs are valid, and the child is ours.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(id, &mut status, 0, &mut usage), usage)
    };
    if waited != id || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    Ok(u64::try_from(usage.ru_maxrss)? * 1024)
}

/// Copies the headers, and adds renamed copies of `cl_ext.h` up to ten times their size.
fn enlarge(from: &Path, to: &Path) -> Result<f64> {
    fs::create_dir(to)?;
    let mut original = 0;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        original += fs::copy(from.join(&name), to.join(name))?;
    }
    let read = |name| fs::read_to_string(from.join(name));
    let (base, extensions) = (read("cl.h")? + &read("cl_platform.h")?, read("cl_ext.h")?);
    let base: HashSet<&str> = words(&base).chain(["cl"]).collect();
    let (mut total, mut copy) = (original, 0);
    while total < 10 * original {
        copy += 1;
        let rename = |word: &str| {
            let prefix = ["OPENCL_CL_", "CL_", "cl_", "_cl_", "cl"]
                .into_iter()
                .find(|prefix| word.starts_with(prefix));
            let is_shared = base.contains(word) || word == "CL_ENABLE_BETA_EXTENSIONS";
            match prefix.filter(|_| !is_shared) {
                Some(prefix) => format!("{prefix}X{copy}{}", &word[prefix.len()..]),
                None => word.to_owned(),
            }
        };
        let text: String = words(&extensions).map(rename).collect();
        total += text.len() as u64;
        fs::write(to.join(format!("cl_ext_{copy}.h")), text)?;
    }
    Ok(total as f64 / original as f64)
}

/// Splits text into identifiers and what is between them.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let chunks = text
        .as_bytes()
        .chunk_by(move |a, b| is_word(a) == is_word(b));
    chunks.filter_map(|chunk| str::from_utf8(chunk).ok())
}
