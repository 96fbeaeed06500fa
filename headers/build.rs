//! Lists the data folders, so that a new file is embedded without an edit to the crate.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for folder in ["annotations", "stand-ins"] {
        println!("cargo::rerun-if-changed={folder}");
        let mut names = Vec::new();
        list(Path::new(folder), "", &mut names)?;
        names.sort();
        let mut code = String::from("&[\n");
        for name in names {
            let path = format!("/{folder}/{name}");
            let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))");
            writeln!(code, "({name:?}, {text}),").expect("a String takes any text");
        }
        fs::write(out.join(format!("{folder}.rs")), code + "]")?;
    }
    fs::write(out.join("releases.rs"), releases()?)
}

/// A `Release` for each file of checksums, newest first. The names are dates, which sort as text.
fn releases() -> io::Result<String> {
    println!("cargo::rerun-if-changed=releases");
    let mut files = Vec::new();
    list(Path::new("releases"), "", &mut files)?;
    files.sort();
    let names = files.iter().rev();
    let names = names.filter_map(|file| file.strip_suffix(".sha256"));
    let releases: String = names.map(|name| format!("release!({name:?}),")).collect();
    Ok(format!("&[{releases}]"))
}

fn list(folder: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name.ends_with('~') {
            continue;
        }
        if entry.path().is_dir() {
            list(&entry.path(), &format!("{prefix}{name}/"), names)?;
        } else {
            names.push(format!("{prefix}{name}"));
        }
    }
    Ok(())
}
