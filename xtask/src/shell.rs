//! Runs other programs, and tells the user what is going on.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::Result;

pub fn say(text: impl Display) {
    eprintln!("xtask: {text}");
}

/// A command from words with spaces between them.
pub fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

/// The Cargo that started us.
pub fn cargo(args: &str) -> Command {
    cargo_at(env::var_os("CARGO").unwrap_or("cargo".into()), args)
}

/// `program` is a Cargo, or starts one.
pub fn cargo_at(program: impl AsRef<OsStr>, args: &str) -> Command {
    let mut command = Command::new(program);
    command.args(args.split_whitespace());
    // `cargo run` describes xtask in these. Build scripts that watch them would run again
    // whenever the user calls Cargo directly.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// `inner`, with its arguments and variables, as started by the command in the words of `launcher`.
pub fn behind(launcher: &str, inner: &Command) -> Command {
    let mut outer = command(launcher);
    outer.arg(inner.get_program()).args(inner.get_args());
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    outer
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args());
    Vec::from_iter(words.map(OsStr::to_string_lossy)).join(" ")
}

/// Runs a command whose output the user sees.
pub fn run(command: &mut Command) -> Result {
    match start(command)?.wait()? {
        status if status.success() => Ok(()),
        status => Err(format!("`{}` failed ({status})", describe(command)).into()),
    }
}

pub fn start(command: &mut Command) -> Result<Child> {
    let child = command.spawn();
    Ok(child.map_err(|error| format!("`{}` could not start: {error}", describe(command)))?)
}

/// Runs a command quietly, for its standard output. An error holds the end of what it printed.
pub fn capture(command: &mut Command) -> Result<String> {
    let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = start(piped.stdin(Stdio::null()))?.wait_with_output()?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        return Ok(stdout);
    }
    let text = stdout + &String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = text.trim().lines().collect();
    let tail = lines[lines.len().saturating_sub(20)..].join("\n");
    let (command, status) = (describe(command), output.status);
    Err(format!("`{command}` failed ({status}):\n{tail}").into())
}

pub fn on_path(program: &str) -> bool {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(&name).is_file())
}

pub fn is_root() -> bool {
    capture(&mut command("id -u")).is_ok_and(|id| id.trim() == "0")
}

pub fn is_debian_12() -> bool {
    fs::read_to_string("/etc/debian_version").is_ok_and(|text| text.starts_with("12."))
}

pub fn target_folder() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or("target".into(), PathBuf::from)
}

/// A folder to work in, from which a rename can move the result to `destination`.
pub fn scratch_beside(destination: &Path) -> Result<TempDir> {
    let parent = std::path::absolute(destination.parent().unwrap_or(Path::new(".")))?;
    let made = fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(&parent));
    Ok(made.map_err(|error| format!("{}: {error}", parent.display()))?)
}
