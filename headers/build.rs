//! Lists the embedded folders, so that a new file is embedded without an edit to the crate.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for folder in ["annotations", "stand-ins", "releases"] {
        println!("cargo::rerun-if-changed={folder}");
        let mut names = Vec::new();
        list(Path::new(folder), "", &mut names)?;
        names.sort();
        let entry = |name: &String| {
            let path = format!("/{folder}/{name}");
            let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))");
            match name.strip_suffix(".sha256") {
                Some(date) => format!("Release {{ name: {date:?}, checksums: {text} }},\n"),
                None => format!("({name:?}, {text}),\n"),
            }
        };
        if folder == "releases" {
            // Newest first. The names are dates, which sort as text.
            names.retain(|name| name.ends_with(".sha256"));
            names.reverse();
        }
        let entries: String = names.iter().map(entry).collect();
        fs::write(out.join(format!("{folder}.rs")), format!("&[\n{entries}]"))?;
    }
    Ok(())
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
