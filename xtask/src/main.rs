//! Set-up and the project's commands.
//!
//! Nothing here depends on the generated crate or the runtime, so it can repair them.

mod backup;
mod bench;
mod ci;
#[allow(dead_code, reason = "the rest is for tests")]
#[path = "../../tests/src/skip.rs"]
mod ci_rust;
mod drivers;
mod generate;
mod harness;
mod headers;
mod kernels;
mod matrix;
mod packages;
mod plot_trace;
mod process;
mod shell;
mod skips;
mod test_programs;
mod tools;
mod update;
mod windows;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use shell::{cargo, run};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The commands of opencl-rt. Each installs what it needs, and says so
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Generate from the real headers and from a kernel, run it and check its result
    Demo,
    /// Run the checks and the tests, on PoCL, Intel's runtime and Oclgrind
    Test,
    /// Run the device tests on more drivers and on Windows, and build with the oldest Rust and for
    /// other targets. CI runs this after `test`
    Matrix {
        /// Only these parts
        #[arg(value_name = "PART")]
        parts: Vec<matrix::Part>,
    },
    /// The half of a part of the matrix that runs inside its namespaces
    #[command(hide = true)]
    Isolated { part: matrix::Part },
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
    /// Run the side-by-side benchmark; `bench generator` times the generator, and `bench versions` the
    /// build of the version modules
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
    /// Install all that the tests need, so that a plain `cargo test` works
    Setup,
}

fn demo() -> Result {
    packages::ensure(&[packages::LIBCLANG, packages::LOADER, packages::DRIVER])?;
    generate::generate(false)?;
    kernels::generate(false)?;
    shell::say("building and running the example `saxpy`");
    run(&mut cargo("run --package opencl-rt --example saxpy"))
}

fn dispatch(task: Task) -> Result {
    let started_in = env::current_dir()?;
    // At run time, since a checkout may have been moved with its build.
    let manifest = env::var("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    env::set_current_dir(format!("{manifest}/.."))?;
    match task {
        Task::Demo => demo(),
        Task::Test => ci::test(),
        Task::Matrix { parts } => matrix::run(&parts),
        Task::Isolated { part } => part.run_isolated(),
        Task::Generate { check } => generate::generate(check)
            .and_then(|()| kernels::generate(check))
            .and_then(|()| generate::vendor_header(check)),
        Task::Update { release } => update::update(&release, &started_in),
        Task::Bench { args } if args == ["generator"] => bench::generator(),
        Task::Bench { args } if args == ["versions"] => bench::version_modules(),
        Task::Bench { args } => bench::side_by_side(&args),
        Task::PlotTrace { trace, out, from } => plot_trace::plot(
            &started_in.join(trace),
            &started_in.join(out),
            from.as_deref(),
        ),
        Task::Setup => ci::set_up().map(drop),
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
