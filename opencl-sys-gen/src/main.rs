//! The `opencl-sys-gen` command.

use std::env;
use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, ValueEnum};
use opencl_sys_gen::{
    Changes, Dependencies, Extensions, Generator, HeaderGenerator, KernelGenerator, Source,
};

const AFTER_HELP: &str = "\
SRC is a folder of OpenCL headers (the CL folder or its parent), an IR file or a generated crate.
Only headers need libclang. Without --headers the built-in IR of the pinned release is used.

Examples:
  opencl-sys-gen generate --out cl12 --name cl12 --cl-version 1.2 --extensions none --deps-path ../opencl-rt
  opencl-sys-gen regenerate cl12 --headers OpenCL-Headers
  opencl-sys-gen kernels src/nbody.cl --const TILE=64 --out src/nbody.rs
  opencl-sys-gen extend /usr/include/clblast_c.h --library clblast --out src/clblast.rs
  opencl-sys-gen ir --headers /usr/include/CL > system.json
  opencl-sys-gen diff system.json OpenCL-Headers";

/// Generates Rust bindings from any release of the Khronos OpenCL headers, from your kernels, and
/// from a vendor's or a library's header
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
enum Cli {
    /// Write a complete crate of bindings
    #[command(after_help = AFTER_HELP)]
    Generate {
        /// The crate's folder: new, empty, or generated before
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        selection: Selection,
        /// The crate's name
        #[arg(long, value_name = "CRATE", default_value = "opencl-rt-sys")]
        name: String,
        #[command(flatten)]
        dependencies: Location,
        /// Write nothing, and fail if the folder is out of date
        #[arg(long)]
        check: bool,
    },
    /// Write a generated crate again from its record, or move it to another release
    Regenerate(Regenerate),
    /// Write the Rust structs and declarations of files of kernels
    Kernels(Kernels),
    /// Write the bindings of a vendor's or a library's header, as one file beside opencl-rt-sys
    Extend(Extend),
    /// Print the IR as JSON
    Ir {
        /// A folder of headers or an IR file [default: the pinned release, built in]
        #[arg(long, value_name = "SRC")]
        headers: Option<PathBuf>,
    },
    /// Print what changed between two releases: what breaks Rust users, only adds, or is provisional
    Diff {
        /// A folder of headers, an IR file, or a generated crate, whose selection then applies
        old: PathBuf,
        /// A folder of headers or an IR file [default: the pinned release, built in]
        new: Option<PathBuf>,
        #[command(flatten)]
        scope: Scope,
        /// How to print it
        #[arg(long, default_value = "text")]
        format: Format,
        /// Exit with 1 if a change breaks Rust users
        #[arg(long)]
        deny_breaking: bool,
    },
    /// Print for each function whether its slice form is safe, unsafe (why) or raw only (why),
    /// the queries without a key, and the constants whose type was guessed
    Coverage {
        /// Report on what `extend` makes of these headers
        #[arg(value_name = "HEADER", conflicts_with_all = ["cl_version", "extensions", "annotations"])]
        added: Vec<PathBuf>,
        #[command(flatten)]
        options: HeaderOptions,
        #[command(flatten)]
        selection: Selection,
    },
    /// Print one line for each public item of the crate that `generate` would write
    Surface {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        _package: PackageOptions,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

#[derive(Args)]
struct Kernels {
    /// Files of OpenCL C, which are one program in this order
    #[arg(value_name = "FILE.cl", required = true)]
    files: Vec<PathBuf>,
    /// A constant that is chosen at load, with its default, such as TILE=16; can be repeated
    #[arg(long = "const", value_name = "NAME=LITERAL")]
    constant: Vec<String>,
    /// Define a macro for clang alone, since the device defines it; can be repeated
    #[arg(long, value_name = "NAME")]
    device_macro: Vec<String>,
    /// Define a macro, both now and for the device; can be repeated
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Search this folder for includes; can be repeated
    #[arg(short = 'I', value_name = "DIR")]
    include_dir: Vec<PathBuf>,
    /// An option for the device's compiler, such as -cl-std=CL3.0; can be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    option: Vec<String>,
    /// Add no checks: every method is unsafe, and runs the source as written
    #[arg(long)]
    unchecked: bool,
    /// Print for each kernel whether it is proved, checked or unsafe, and why, in place of the Rust
    #[arg(long, conflicts_with = "out")]
    report: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
struct Extend {
    /// The headers to bind, in the order in which C would include them
    #[arg(value_name = "HEADER", required = true)]
    added: Vec<PathBuf>,
    /// The folder of the Khronos headers that they include [default: the system's]
    #[arg(long, value_name = "SRC")]
    headers: Option<PathBuf>,
    /// A .toml or .rs file of your own annotations, added to the built-in ones; can be repeated
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,
    #[command(flatten)]
    options: HeaderOptions,
    /// The Rust path of the base crate, such as opencl_rt::sys
    #[arg(long, value_name = "PATH", default_value = "opencl_rt_sys")]
    sys: String,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
struct HeaderOptions {
    /// The functions are a library's: `clblast` for libclblast.so or clblast.dll, or a file's name
    #[arg(long, value_name = "NAME", requires = "added")]
    library: Option<String>,
    /// Define a macro for the headers; can be repeated
    #[arg(short = 'D', value_name = "NAME[=VALUE]", requires = "added")]
    define: Vec<String>,
    /// Search this folder for the headers' includes; can be repeated
    #[arg(short = 'I', value_name = "DIR", requires = "added")]
    include_dir: Vec<PathBuf>,
}

#[derive(Args)]
struct Output {
    /// The file to write; any paths in it are relative to it [default: standard output]
    #[arg(long, value_name = "FILE.rs")]
    out: Option<PathBuf>,
    /// Write nothing, and fail if the file is out of date
    #[arg(long, requires = "out")]
    check: bool,
}

#[derive(Args)]
struct Regenerate {
    /// The crate's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Move to this release, and print what that changes [default: the recorded release]
    #[arg(long, value_name = "SRC")]
    headers: Option<PathBuf>,
    /// Move to the release that is built into this generator
    #[arg(long, conflicts_with = "headers")]
    pinned: bool,
    #[command(flatten)]
    scope: Scope,
    /// Write nothing, and fail if the folder is out of date
    #[arg(long)]
    check: bool,
}

#[derive(Args)]
struct Scope {
    /// The OpenCL version, such as 1.2 [default: as recorded, or the newest that the headers know]
    #[arg(long, value_name = "VERSION")]
    cl_version: Option<String>,
    /// The extensions; named ones bring along those that they depend on [default: as recorded, or all]
    #[arg(long, value_name = "all|none|NAME,NAME", value_parser = extensions)]
    extensions: Option<Extensions>,
}

#[derive(Args)]
struct Selection {
    /// A folder of headers or an IR file [default: the pinned release, built in]
    #[arg(long, value_name = "SRC")]
    headers: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    /// A .toml or .rs file of your own annotations, added to the built-in ones; can be repeated
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,
    /// A folder of annotations to use in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    annotations: Option<PathBuf>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Location {
    /// Take opencl-rt-core and opencl-macros from this checkout of opencl-rt
    #[arg(long, value_name = "CHECKOUT")]
    deps_path: Option<PathBuf>,
    /// Take them from this git repository of opencl-rt
    #[arg(long, value_name = "URL")]
    deps_git: Option<String>,
}

// So that `surface` can take the place of `generate` in a command line.
#[derive(Args)]
#[command(next_help_heading = "Options of `generate` that change no item")]
struct PackageOptions {
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[arg(long, value_name = "CRATE")]
    name: Option<String>,
    #[arg(long, value_name = "CHECKOUT")]
    deps_path: Option<PathBuf>,
    #[arg(long, value_name = "URL")]
    deps_git: Option<String>,
}

fn extensions(text: &str) -> Result<Extensions, &'static str> {
    let names = text
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty());
    let names: Vec<&str> = names.collect();
    match names[..] {
        [] => Err("give `all`, `none`, or names with commas between them"),
        ["all"] => Ok(Extensions::All),
        ["none"] => Ok(Extensions::None),
        _ => Ok(Extensions::Named(
            names.into_iter().map(String::from).collect(),
        )),
    }
}

fn source(path: Option<PathBuf>) -> opencl_sys_gen::Result<Source> {
    path.map_or_else(Source::pinned, Source::open)
}

impl Kernels {
    fn run(self) -> Result<String, Box<dyn Error>> {
        let mut generator = KernelGenerator::new(&self.files[0]);
        generator = self.files[1..]
            .iter()
            .fold(generator, KernelGenerator::file);
        generator = (self.device_macro.iter()).fold(generator, KernelGenerator::device_macro);
        for constant in &self.constant {
            let (name, literal) = constant.split_once('=').unwrap_or((constant, ""));
            generator = generator.constant(name, literal);
        }
        for define in &self.define {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            generator = generator.define(name, value);
        }
        generator = self
            .include_dir
            .into_iter()
            .fold(generator, KernelGenerator::include_dir);
        generator = self
            .option
            .into_iter()
            .fold(generator, KernelGenerator::option);
        if self.unchecked {
            generator = generator.unchecked();
        }
        match &self.output.out {
            None if self.report => Ok(generator.report()?),
            None => Ok(generator.rust()?),
            Some(out) if self.output.check => self.output.report(out, &generator.check(out)?),
            Some(out) => self.output.report(out, &generator.generate(out)?),
        }
    }
}

impl Extend {
    fn run(self) -> Result<String, Box<dyn Error>> {
        let generator = (self.options).generator(self.added, self.headers, self.overlay);
        let generator = generator.sys(self.sys);
        match &self.output.out {
            None => Ok(generator.rust()?),
            Some(out) if self.output.check => self.output.report(out, &generator.check(out)?),
            Some(out) => self.output.report(out, &generator.generate(out)?),
        }
    }
}

impl HeaderOptions {
    /// `added` is not empty.
    fn generator(
        self,
        added: Vec<PathBuf>,
        khronos: Option<PathBuf>,
        overlays: Vec<PathBuf>,
    ) -> HeaderGenerator {
        type G = HeaderGenerator;
        let mut generator = added[1..].iter().fold(G::new(&added[0]), G::header);
        for define in &self.define {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            generator = generator.define(name, value);
        }
        generator = self.include_dir.into_iter().fold(generator, G::include_dir);
        generator = khronos.into_iter().fold(generator, G::khronos_headers);
        generator = overlays.into_iter().fold(generator, G::overlay);
        self.library.into_iter().fold(generator, G::library)
    }
}

impl Output {
    fn report(&self, out: &Path, changes: &Changes) -> Result<String, Box<dyn Error>> {
        warn(changes);
        match (changes.is_empty(), self.check) {
            (true, _) => Ok(format!("{} is up to date\n", out.display())),
            (false, true) => Err(format!("{} is out of date", out.display()).into()),
            (false, false) => Ok(format!("{} written\n", out.display())),
        }
    }
}

fn warn(changes: &Changes) {
    for warning in changes.warnings() {
        _ = writeln!(io::stderr(), "warning: {warning}");
    }
}

impl Scope {
    fn apply(self, generator: Generator) -> Generator {
        let generator = (self.cl_version.into_iter()).fold(generator, Generator::cl_version);
        (self.extensions.into_iter()).fold(generator, Generator::extensions)
    }
}

impl Regenerate {
    fn run(self) -> Result<String, Box<dyn Error>> {
        let (generator, dependencies) = Generator::recorded(&self.folder)?;
        let mut generator = self.scope.apply(generator);
        if self.pinned || self.headers.is_some() {
            let release = source(self.headers)?;
            print(&generator.diff(&release)?.to_string())?;
            generator = generator.source(release);
        }
        write_crate(&generator, &self.folder, &dependencies, self.check)
    }
}

impl Selection {
    fn generator(self) -> opencl_sys_gen::Result<Generator> {
        let mut generator = self.scope.apply(Generator::new(source(self.headers)?));
        if let Some(folder) = self.annotations {
            generator = generator.annotations(folder);
        }
        Ok(self.overlay.into_iter().fold(generator, Generator::overlay))
    }
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    let text = match cli {
        Cli::Kernels(kernels) => kernels.run()?,
        Cli::Extend(extend) => extend.run()?,
        Cli::Regenerate(regenerate) => regenerate.run()?,
        Cli::Ir { headers } => source(headers)?.to_json(),
        Cli::Diff {
            old,
            new,
            scope,
            format,
            deny_breaking,
        } => {
            // A damaged record gives the same error when it is opened as a source.
            let recorded = Generator::recorded(&old).map(|(generator, _)| generator);
            let generator = recorded.or_else(|_| Source::open(old).map(Generator::new))?;
            let diff = scope.apply(generator).diff(&source(new)?)?;
            let report = match format {
                Format::Text => diff.to_string(),
                Format::Markdown => diff.to_markdown(),
                Format::Json => diff.to_json(),
            };
            if deny_breaking && diff.is_breaking() {
                print(&report)?;
                return Err("the new release breaks Rust users".into());
            }
            report
        }
        Cli::Coverage {
            added, selection, ..
        } if added.is_empty() => selection.generator()?.coverage()?.to_string(),
        Cli::Coverage {
            added,
            options,
            selection,
        } => {
            let generator = options.generator(added, selection.headers, selection.overlay);
            generator.coverage()?.to_string()
        }
        Cli::Surface { selection, .. } => selection.generator()?.surface()?,
        Cli::Generate {
            out,
            selection,
            name,
            dependencies,
            check,
        } => {
            let generator = selection.generator()?.name(name);
            let git = Dependencies::Git(dependencies.deps_git.unwrap_or_default());
            let dependencies = dependencies.deps_path.map_or(git, Dependencies::Path);
            write_crate(&generator, &out, &dependencies, check)?
        }
    };
    print(&text)
}

fn write_crate(
    generator: &Generator,
    out: &Path,
    dependencies: &Dependencies,
    check: bool,
) -> Result<String, Box<dyn Error>> {
    let changes = if check {
        generator.check(out, dependencies)?
    } else {
        generator.generate(out, dependencies)?
    };
    warn(&changes);
    for path in changes.kept() {
        _ = writeln!(
            io::stderr(),
            "note: {} is not a generated file, and is left alone",
            out.join(path).display()
        );
    }
    let (written, removed) = (changes.written(), changes.removed());
    Ok(match written.iter().chain(removed).next() {
        None => format!("{} is up to date\n", out.display()),
        Some(path) if check => {
            return Err(format!("{} is out of date", out.join(path).display()).into());
        }
        Some(_) => format!(
            "{}: {} files written, {} removed\n",
            out.display(),
            written.len(),
            removed.len()
        ),
    })
}

fn print(text: &str) -> Result<(), Box<dyn Error>> {
    let mut stdout = io::stdout();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        // A reader like `head` has seen what it wanted.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    // The variables are meant for other crates' bindings, and bindgen offers no way to ignore them.
    for (name, _) in env::vars_os().filter(|(name, _)| {
        name.to_string_lossy()
            .starts_with("BINDGEN_EXTRA_CLANG_ARGS")
    }) {
        // SAFETY: no other thread exists yet.
        unsafe { env::remove_var(name) };
    }
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}
