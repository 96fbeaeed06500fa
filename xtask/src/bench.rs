//! The benchmarks.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use opencl_rt_headers::PINNED;

use crate::cost::{Cost, measure};
use crate::packages::{self, BOOST, CXX, DRIVER, GCC, LIBCLANG, LOADER};
use crate::shell::{capture, cargo, run, target_folder};
use crate::{Result, generate, headers};

const RUNS: usize = 5;

pub fn side_by_side(args: &[String]) -> Result {
    packages::ensure(&[GCC, CXX, BOOST, LOADER, DRIVER])?;
    headers::fetch(PINNED)?;
    run(cargo("run --release --manifest-path tests/bench/Cargo.toml --").args(args))
}

/// Times a release build of the command, each time into an empty folder.
pub fn generator() -> Result {
    packages::ensure(&[LIBCLANG])?;
    let pinned = headers::fetch(PINNED)?;
    run(&mut cargo("build --release --package opencl-sys-gen"))?;
    let scratch = tempfile::tempdir()?;
    let large = scratch.path().join("CL");
    let factor = enlarge(&pinned, &large)?;
    let sources = [
        ("IR", Path::new("headers/ir.json")),
        ("headers", &pinned),
        ("headers, 10 times as large", &large),
    ];

    let mut samples = [const { Vec::new() }; 3];
    // In turns, so that a busy moment hits all three alike.
    for _ in 0..RUNS {
        for ((_, source), samples) in sources.iter().zip(&mut samples) {
            let out = tempfile::tempdir_in(&scratch)?;
            let mut generate = Command::new(target_folder().join("release/opencl-sys-gen"));
            generate
                .args(["generate", "--deps-path", ".", "--headers"])
                .arg(source)
                .arg("--out")
                .arg(out.path());
            samples.push(measure(generate.stdout(Stdio::null()))?);
        }
    }
    println!("| From | Median of {RUNS} runs | Peak memory |\n|---|---|---|");
    let mut medians = Vec::new();
    for ((name, _), mut samples) in sources.into_iter().zip(samples) {
        samples.sort_by(|a: &Cost, b| a.seconds.total_cmp(&b.seconds));
        let Cost {
            seconds, memory, ..
        } = samples[RUNS / 2];
        let memory = memory.map_or("not measured".into(), |bytes| {
            format!("{} MB", bytes / 1_000_000)
        });
        println!("| {name} | {seconds:.2} s | {memory} |");
        medians.push(seconds);
    }
    println!(
        "\n{factor:.1} times the bytes took {:.1} times as long.",
        medians[2] / medians[1]
    );
    Ok(())
}

/// Times cold debug builds of the generated crate with its dependencies, with and without the
/// modules of the versions. A user's program only adds to both.
pub fn version_modules() -> Result {
    let scratch = tempfile::tempdir()?;
    let crates = ["with", "without"].map(|name| scratch.path().join(name));
    generate::build_generator()?;
    for folder in &crates {
        capture(generate::generator("generate --deps-path . --out")?.arg(folder))?;
        fs::copy("Cargo.lock", folder.join("Cargo.lock"))?;
    }
    for file in ["src/lib.rs", "src/api/mod.rs"].map(|name| crates[1].join(name)) {
        let code = fs::read_to_string(&file)?;
        let is_version = |line: &str| line.starts_with("pub mod v") && line.contains('_');
        let is_kept = |line: &&str| !is_version(line) && !line.ends_with("mod undeprecated;");
        let kept = Vec::from_iter(code.lines().filter(is_kept));
        fs::write(file, kept.join("\n"))?;
    }

    println!("| Form | Cold build, in CPU time | The modules add |\n|---|---|---|");
    for (form, features) in [("Raw", "--features="), ("Slice", "--features=api")] {
        let build = |folder: &Path| {
            let mut build = cargo("build --quiet --offline --jobs 2 --target-dir target");
            // Only path dependencies are built incrementally, and a compiler cache is not cold.
            build.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "");
            measure(build.arg(features).current_dir(folder)).map(|cost| cost.cpu)
        };
        let cold = build(&crates[1])?;
        build(&crates[0])?;
        // The dependencies are the same on both sides and would only add noise, so only the
        // generated crate is built again.
        let mut least = [f64::INFINITY; 2];
        for _ in 0..3 * RUNS {
            for (folder, least) in crates.iter().zip(&mut least) {
                let root = folder.join("src/lib.rs");
                fs::write(&root, fs::read(&root)?)?;
                *least = least.min(build(folder)?);
            }
        }
        let added = least[0] - least[1];
        let percent = 100.0 * added / cold;
        println!("| {form} | {cold:.2} s | {added:.2} s, or {percent:.1}% |");
        for folder in &crates {
            fs::remove_dir_all(folder.join("target"))?;
        }
    }
    Ok(())
}

/// Copies the headers, and adds renamed copies of `cl_ext.h` up to ten times their size.
fn enlarge(from: &Path, to: &Path) -> Result<f64> {
    fs::create_dir(to)?;
    let mut original = 0;
    for (name, _) in PINNED.files() {
        original += fs::copy(from.join(name), to.join(name))?;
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
