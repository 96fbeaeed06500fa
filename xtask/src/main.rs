//! Set-up and the project's commands.
//!
//! xtask depends on neither the generator, the generated crate nor the runtime. So it is quick to
//! build, and can repair them.

mod backup;
mod ci;
#[allow(dead_code, reason = "the rest is for tests")]
#[path = "../../tests/src/skip.rs"]
mod ci_rust;
mod drivers;
mod generate;
mod headers;
mod packages;
mod plot_trace;
mod setup;
mod shell;
mod skips;
mod test;
mod tools;
mod update;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use packages::{BOOST, CXX, DRIVER, GCC, LIBCLANG, LOADER};
use shell::{cargo, run};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The commands of opencl-rt. Each installs what it needs, and says so
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Generate from the real headers and from a kernel, run it and check its result
    Demo,
    /// Check the generated files, and run the quick tests, with PoCL as the driver
    Test,
    /// Run the lints, the slow tests, and the device tests on the other drivers. CI runs this after
    /// `test`
    Ci {
        /// Only these parts
        #[arg(value_name = "PART")]
        parts: Vec<ci::Part>,
    },
    /// One part of `ci`, whose set-up has been done
    #[command(hide = true)]
    Part { part: ci::Part },
    /// Run a test program beside its servers, inside new namespaces
    #[command(hide = true)]
    Isolated(ci::Isolated),
    /// Rewrite the IR and opencl-rt/sys from the pinned headers, and the Rust of our own kernels
    Generate {
        /// Write nothing, and fail if they are stale
        #[arg(long)]
        check: bool,
    },
    /// Move to a newer release of the headers, and print a summary for the pull request
    Update {
        /// A tag of Khronos's OpenCL-Headers, such as v2026.05.29, or a folder with the headers
        #[arg(value_name = "TAG|FOLDER")]
        release: PathBuf,
    },
    /// Run the side-by-side benchmark
    Bench {
        /// Passed on to the benchmark
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Draw a file that OPENCL_RT_TRACE has written, as SVG
    PlotTrace {
        /// The trace
        trace: PathBuf,
        /// The picture
        #[arg(long, value_name = "FILE.svg")]
        out: PathBuf,
        /// Start at the first event of this name, and not at the first command
        #[arg(long, value_name = "NAME")]
        from: Option<String>,
    },
    /// Install three drivers and every tested release of the headers, so that
    /// `cargo test -- --include-ignored` finds them
    Setup,
}

fn demo() -> Result {
    packages::ensure(&[LIBCLANG, LOADER, DRIVER])?;
    generate::command(false)?;
    shell::say("building and running the example `saxpy`");
    run(&mut cargo("run --package opencl-rt --example saxpy"))
}

fn bench(args: &[String]) -> Result {
    packages::ensure(&[GCC, CXX, BOOST, LOADER, DRIVER, LIBCLANG])?;
    headers::fetch(opencl_rt_headers::PINNED)?;
    run(cargo("run --release --manifest-path tests/bench/Cargo.toml --").args(args))
}

fn dispatch(task: Task) -> Result {
    let started_in = env::current_dir()?;
    // At run time, since a checkout may have been moved with its build. As Cargo's runner, xtask is
    // given the folder of the test's package, and stays there.
    if !matches!(task, Task::Isolated(_)) {
        let manifest = env::var("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
        env::set_current_dir(format!("{manifest}/.."))?;
    }
    match task {
        Task::Demo => demo(),
        Task::Test => test::quick_tests(),
        Task::Ci { parts } => ci::run_parts(&parts),
        Task::Part { part } => part.run(),
        Task::Isolated(isolated) => isolated.run(),
        Task::Generate { check } => generate::command(check),
        Task::Update { release } => update::update(&release, &started_in),
        Task::Bench { args } => bench(&args),
        Task::PlotTrace { trace, out, from } => plot_trace::plot(
            &started_in.join(trace),
            &started_in.join(out),
            from.as_deref(),
        ),
        Task::Setup => setup::everything(),
    }
}

fn main() -> ExitCode {
    match dispatch(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
