//! Follows `docs/guide.md` from top to bottom, as a reader would.
//!
//! - A block of Rust, C or TOML is a file, which the comment on its first line names.
//! - A `console` block is commands, each after `$ ` and followed by all that it prints.
//! - The one `sh` block installs the tools, which the tests have already.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use opencl_rt_tests::{built_in_workspace, cargo, nested_target, root, write};
use tempfile::TempDir;

use crate::markdown::Page;

/// A machine with PoCL as its only driver, the generator installed, and an empty project.
struct Reader(TempDir);

impl Reader {
    fn new() -> Self {
        let reader = Self(tempfile::tempdir().unwrap());
        let (home, project) = (reader.0.path(), reader.project());
        let pocl = root().join("target/tools/vendors/portable.icd");
        write(home.join("vendors/pocl.icd"), fs::read(pocl).unwrap());
        let lock = fs::read(root().join("Cargo.lock")).unwrap();
        write(project.join("Cargo.lock"), lock);
        symlink(nested_target(), project.join("target")).unwrap();
        fs::create_dir(home.join("bin")).unwrap();
        let generator = built_in_workspace("trace_layer").join("opencl-sys-gen");
        symlink(generator, home.join("bin/opencl-sys-gen")).unwrap();
        reader
    }

    fn project(&self) -> PathBuf {
        self.0.path().join("guide")
    }

    /// Writes a block to the file that it names, after what earlier blocks have put there.
    fn save(&self, text: &str) {
        let comment = text.lines().next().unwrap();
        let name = (comment.strip_prefix("// ").or(comment.strip_prefix("# ")))
            .unwrap_or_else(|| panic!("a block starts with `{comment}`, not with its file"));
        let path = self.project().join(name.trim_end_matches(", continued"));
        let earlier = fs::read_to_string(&path).unwrap_or_default();
        assert_eq!(name.ends_with(", continued"), !earlier.is_empty(), "{name}");
        // Through a link to the checkout, Cargo would build the crates once more.
        let checkout = format!("path = \"{}/", root().display());
        let text = text.replace("path = \"../opencl-rt/", &checkout);
        write(path, earlier + &text);
    }

    /// Runs a line of the shell, and compares what it prints on both streams with `shown`.
    fn run(&self, line: &str, shown: &str) {
        let home = self.0.path();
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1; {line}"));
        for (name, value) in cargo(home, "").get_envs() {
            if name != "LIBCLANG_PATH" {
                shell.env(name, value.unwrap());
            }
        }
        let path = env::var("PATH").unwrap();
        shell
            .current_dir(self.project())
            .env("PATH", format!("{}/bin:{path}", home.display()))
            .env("OCL_ICD_VENDORS", home.join("vendors"))
            .env("OPENCL_RT_CACHE_DIR", home.join("cache"))
            .env_remove("OPENCL_RT_DEVICE")
            .env_remove("OPENCL_RT_FAST_PATHS");
        let output = shell.output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        // A program's error, or the compiler's.
        let is_error = |line: &str| line.starts_with("Error: ") || line.starts_with("error...");
        let should_fail = shown.lines().any(is_error);
        assert!(
            agrees(shown, &printed) && output.status.success() != should_fail,
            "$ {line}\n{}\nthe guide shows:\n{shown}\nbut it printed:\n{printed}",
            output.status
        );
    }
}

/// Whether a command printed the lines shown. Blank lines and indentation do not count. `...`
/// stands for any part of a line, and on a line of its own for any number of lines.
fn agrees(shown: &str, printed: &str) -> bool {
    fn lines(text: &str) -> Vec<&str> {
        Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty()))
    }
    fn fits(pattern: &str, line: &str) -> bool {
        let Some((start, rest)) = pattern.split_once("...") else {
            return pattern == line;
        };
        line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).any(|i| line.get(i..).is_some_and(|end| fits(rest, end)))
        })
    }
    fn all_fit(shown: &[&str], printed: &[&str]) -> bool {
        match (shown, printed) {
            (["...", rest @ ..], _) => (0..=printed.len()).any(|i| all_fit(rest, &printed[i..])),
            ([pattern, rest @ ..], [line, later @ ..]) => {
                fits(pattern, line) && all_fit(rest, later)
            }
            _ => shown.is_empty() && printed.is_empty(),
        }
    }
    all_fit(&lines(shown), &lines(printed))
}

#[test]
fn every_step_prints_what_the_guide_shows() {
    let blocks = Page::read(&root().join("docs/guide.md")).blocks;
    let (set_up, steps) = blocks.split_first().unwrap();
    assert_eq!(set_up.language, "sh");

    let (reader, mut commands) = (Reader::new(), String::new());
    for block in steps {
        match block.language.as_str() {
            "rust" | "c" | "toml" => reader.save(&block.text),
            "console" => {
                let session = block.text.strip_prefix("$ ").unwrap();
                for command in session.split("\n$ ") {
                    let (line, shown) = command.split_once('\n').unwrap_or((command, ""));
                    reader.run(line, shown);
                    commands.extend([line, "\n"]);
                }
            }
            other => panic!("a block of `{other}` would not be tested"),
        }
    }

    for program in fs::read_dir(reader.project().join("src/bin")).unwrap() {
        let path = program.unwrap().path();
        let name = path.file_stem().unwrap().display();
        let is_run = commands.contains(&format!("--bin {name}\n"));
        assert!(is_run, "the guide never runs `{name}`");
    }
}

#[test]
fn output_agrees_only_if_every_line_does() {
    assert!(agrees("on ...: 3\n  b", "on my CPU: 3\n\n\tb\n"));
    for printed in ["on my CPU: 4\nb", "on my CPU: 3", "on my CPU: 3\nb\nc"] {
        assert!(!agrees("on ...: 3\nb", printed), "{printed}");
    }
    assert!(agrees("a\n...\nb", "a\nb") && agrees("a\n...\nb", "a\n1\n2\nb"));
    assert!(!agrees("a\n...\nb", "a\nb\n1"));
}
