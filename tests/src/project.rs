//! Cargo projects outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;
use std::{env, fs};

use tempfile::TempDir;

use crate::{root, skips_on_this_rust, succeed, write};

/// The target folder of all the tests' own builds, so that each dependency is built once.
pub fn nested_target() -> PathBuf {
    static SEEDED: Once = Once::new();
    let folder = root().join("target/nested");
    SEEDED.call_once(|| seed(&folder));
    folder
}

/// Starts a new target folder with the libraries that were built for these tests. Cargo then builds
/// a dependency again only if it has other features.
pub fn seed(target: &Path) {
    if fs::create_dir_all(target).is_ok() && fs::create_dir(target.join("debug")).is_ok() {
        let script = "cp --archive --parents .fingerprint build deps/lib* deps/*.d \"$0/debug\"";
        let mut copy = Command::new("sh");
        copy.args(["-c", script]).arg(target);
        // What fails to be copied is built.
        _ = copy.current_dir(profile_folder()).output();
    }
}

/// The folder, such as `target/debug`, in whose `deps` the running test lies.
fn profile_folder() -> PathBuf {
    let test_program = env::current_exe().unwrap();
    test_program.ancestors().nth(2).unwrap().to_owned()
}

/// An offline Cargo in `folder`, with words of `args` as its arguments. This Cargo finds no libclang.
pub fn cargo(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).args(args.split(' '));
    command
        .env("CARGO_TARGET_DIR", nested_target())
        .env("CARGO_NET_OFFLINE", "true");
    command
        .env("CARGO_PROFILE_DEV_DEBUG", "0")
        .env("CARGO_INCREMENTAL", "0");
    command.env("LIBCLANG_PATH", folder.join("no-libclang"));
    command
}

/// Asserts that clippy finds nothing in `folder`. With another Rust than CI's, it must only compile.
#[track_caller]
pub fn assert_no_lints(folder: &Path, args: &str) {
    let args = match skips_on_this_rust() {
        true => format!("check {args}"),
        false => format!("clippy {args} -- -D warnings"),
    };
    succeed(&mut cargo(folder, &args));
}

/// Lets a command of [`cargo`] find libclang, for a build script that generates.
pub fn with_libclang(mut cargo: Command) -> Command {
    match env::var_os("LIBCLANG_PATH") {
        Some(path) => cargo.env("LIBCLANG_PATH", path),
        None => cargo.env_remove("LIBCLANG_PATH"),
    };
    cargo
}

/// Builds an example of the runtime and the generator's program, and returns their target folder.
///
/// The profile, packages and features are those of `cargo xtask test`, and an example brings in the
/// features of the dev-dependencies. Any other choice would build the dependencies again.
pub fn built_in_workspace(example: &str) -> PathBuf {
    let args =
        "build --profile test --workspace --all-features --locked --bin opencl-sys-gen --example";
    let mut cargo = Command::new(env!("CARGO"));
    succeed(cargo.current_dir(root()).args(args.split(' ')).arg(example));
    profile_folder()
}

/// A workspace in a temporary folder, whose members are the folders in its `crates`.
pub struct Project(TempDir);

impl Project {
    /// An empty one, which starts from the checkout's lock file.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        write(
            folder.path().join("Cargo.toml"),
            "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n",
        );
        fs::copy(root().join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
        Self(folder)
    }

    /// The workspace's root.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The folder of the member `name`.
    pub fn member(&self, name: &str) -> PathBuf {
        self.path().join("crates").join(name)
    }

    /// Adds a program. The name must be unique among the tests, which share a target folder.
    pub fn program(&self, name: &str, dependencies: &str, main: impl AsRef<[u8]>) {
        self.manifest(name, &format!("[dependencies]\n{dependencies}"));
        write(self.member(name).join("src/main.rs"), main);
    }

    /// Adds a shared library, and returns where a build puts it.
    pub fn shared_library(&self, name: &str, dependencies: &str, lib: impl AsRef<[u8]>) -> PathBuf {
        self.manifest(
            name,
            &format!("[lib]\ncrate-type = [\"cdylib\"]\n[dependencies]\n{dependencies}"),
        );
        write(self.member(name).join("src/lib.rs"), lib);
        nested_target().join(format!("debug/lib{name}.so"))
    }

    fn manifest(&self, name: &str, rest: &str) {
        let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
        write(
            self.member(name).join("Cargo.toml"),
            format!("{package}{rest}\n"),
        );
    }

    /// See [`cargo`].
    pub fn cargo(&self, args: &str) -> Command {
        cargo(self.path(), args)
    }

    /// As [`assert_no_lints`], for all members.
    #[track_caller]
    pub fn assert_no_lints(&self) {
        assert_no_lints(self.path(), "--workspace");
    }

    /// Asserts that rustfmt would change nothing, if it is CI's.
    #[track_caller]
    pub fn assert_formatted(&self) {
        if !skips_on_this_rust() {
            succeed(&mut self.cargo("fmt --check"));
        }
    }

    /// A command for a program that has been built.
    pub fn built(&self, name: &str) -> Command {
        Command::new(nested_target().join("debug").join(name))
    }
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}
