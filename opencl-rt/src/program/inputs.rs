//! Everything besides its text that the compiler could read for a program.
//!
//! This is no preprocessor. It follows every `#include`, taken or not, into every folder that could
//! hold the file, so it finds too much and never too little. Where it cannot be sure, it says so,
//! and the program is not cached.

use std::fs;
use std::path::{Path, PathBuf};

use super::entry::Writer;

/// Words that make the result depend on the clock, or on files in ways that are not followed.
const UNSURE: [&str; 6] = [
    "__TIME__",
    "__DATE__",
    "__TIMESTAMP__",
    "__has_include",
    "__has_include_next",
    "__has_embed",
];

/// How the names of the drivers' environment variables begin.
const DRIVER_VARIABLES: [&str; 22] = [
    "POCL_",
    "OCLGRIND_",
    "CL_",
    "OCL_",
    "OPENCL_",
    "INTEL",
    "VOLCANO_",
    "IGC_",
    "NEO",
    "Override",
    "CUDA_",
    "NV_",
    "__NV",
    "AMD_",
    "GPU_",
    "HSA_",
    "ROC",
    "RUSTICL_",
    "CLOVER_",
    "MESA_",
    "CLVK_",
    "CLC_",
];

/// A driver's variable with one of these in its name holds compiler options.
const OPTION_VARIABLES: [&str; 4] = ["FLAGS", "OPTIONS", "Options", "PCH"];
/// Clang searches these for includes.
const PATH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

const MAX_FILES: usize = 4096;
const MAX_BYTES: usize = 32 << 20;

/// What is passed to the driver.
pub(super) struct Request<'a> {
    pub(super) source: &'a str,
    pub(super) options: &'a str,
    pub(super) include_dirs: &'a [PathBuf],
    pub(super) headers: &'a [(String, String)],
}

/// The request and all that it can reach, as bytes. `None` if that cannot be known.
pub(super) fn snapshot(request: &Request<'_>) -> Option<Vec<u8>> {
    let mut scan = Scan {
        headers: request.headers,
        dirs: request.include_dirs.to_vec(),
        out: Writer::default(),
        seen: Vec::new(),
        pending: vec![
            (None, splice(request.source)?),
            (None, splice(request.options)?),
        ],
        all_text: String::new(),
    };
    scan.out.bytes(request.source.as_bytes());
    scan.options(request.options)?;
    scan.environment()?;
    scan.out.number(scan.dirs.len());
    for dir in &scan.dirs {
        scan.out.bytes(dir.as_os_str().as_encoded_bytes());
    }
    scan.out.number(request.headers.len());
    for (name, text) in request.headers {
        scan.out.bytes(name.as_bytes());
        scan.out.bytes(text.as_bytes());
        scan.pending.push((None, splice(text)?));
    }
    while let Some((dir, text)) = scan.pending.pop() {
        for (name, quoted) in includes(&text)? {
            scan.include(dir.as_deref(), name, quoted)?;
        }
        scan.all_text.push_str(&text);
        scan.all_text.push('\n');
    }
    (!can_spell_unsure_word(&scan.all_text)).then_some(scan.out.0)
}

struct Scan<'a> {
    headers: &'a [(String, String)],
    dirs: Vec<PathBuf>,
    out: Writer,
    seen: Vec<PathBuf>,
    /// Texts still to search for includes, each with its folder.
    pending: Vec<(Option<PathBuf>, String)>,
    all_text: String,
}

impl Scan<'_> {
    /// Accepts only the options that are known to read no file, and `-I`.
    fn options(&mut self, options: &str) -> Option<()> {
        self.out.bytes(options.as_bytes());
        let mut words = options.split_whitespace();
        while let Some(word) = words.next() {
            match word.split_at_checked(2)? {
                ("-I", rest) => {
                    let dir = if rest.is_empty() { words.next()? } else { rest };
                    if dir.contains(['"', '\'', '=']) || dir.ends_with('\\') || dir == "-" {
                        return None;
                    }
                    self.dirs.push(std::path::absolute(dir).ok()?);
                }
                ("-D" | "-U", "") => _ = words.next()?,
                ("-D" | "-U" | "-O", _) | ("-w" | "-g", "") => {}
                ("-W", rest) if !rest.contains(',') => {}
                _ if word.starts_with("-cl-") => {}
                _ => return None,
            }
        }
        Some(())
    }

    fn environment(&mut self) -> Option<()> {
        let named =
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
        let mut relevant = Vec::from_iter(named.filter(|(name, _)| {
            let of_driver = DRIVER_VARIABLES.iter().any(|start| name.starts_with(start));
            PATH_VARIABLES.contains(&&name[..]) || of_driver && !name.starts_with("OPENCL_RT_")
        }));
        relevant.sort();
        self.out.number(relevant.len());
        for (name, value) in relevant {
            if PATH_VARIABLES.contains(&&name[..]) {
                self.dirs.extend(std::env::split_paths(&value));
            } else if OPTION_VARIABLES.iter().any(|part| name.contains(part)) {
                self.options(value.to_str()?)?;
                self.pending.push((None, splice(value.to_str()?)?));
            }
            self.out.bytes(name.as_bytes());
            self.out.bytes(value.as_encoded_bytes());
        }
        Some(())
    }

    /// Records each file that `name` could mean. A new file that shadows another changes the record.
    fn include(&mut self, beside: Option<&Path>, name: &str, quoted: bool) -> Option<()> {
        let mut found = self.headers.iter().any(|(own, _)| own == name);
        // Drivers search the working folder too. Whether they do for `<name>` varies, so a file
        // there or beside the includer does not show that the driver's own folders go unused.
        let implicit = beside
            .into_iter()
            .chain([Path::new(".")])
            .map(|dir| (dir.join(name), quoted));
        let candidates =
            Vec::from_iter(implicit.chain(self.dirs.iter().map(|dir| (dir.join(name), true))));
        for (path, counts) in candidates {
            found |= self.visit(&path)? && counts;
        }
        found.then_some(())
    }

    /// Whether the file exists.
    fn visit(&mut self, path: &Path) -> Option<bool> {
        use std::io::ErrorKind::{NotADirectory, NotFound};
        let metadata = match fs::metadata(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Some(false),
            other => other.ok()?,
        };
        if metadata.is_dir() {
            return Some(false);
        }
        // A link's own includes are looked for beside the link, so only its folder is resolved.
        let dir = fs::canonicalize(path.parent()?).ok()?;
        let file = dir.join(path.file_name()?);
        self.out.bytes(path.as_os_str().as_encoded_bytes());
        self.out.bytes(file.as_os_str().as_encoded_bytes());
        if !self.seen.contains(&file) {
            let room = MAX_BYTES.checked_sub(self.out.0.len())?;
            if !metadata.is_file() || metadata.len() > room as u64 || self.seen.len() >= MAX_FILES {
                return None;
            }
            let bytes = fs::read(&file).ok()?;
            self.out.bytes(&bytes);
            self.pending
                .push((Some(dir), splice(&String::from_utf8_lossy(&bytes))?));
            self.seen.push(file);
        }
        Some(true)
    }
}

/// Joins continued lines. `None` for the trigraphs that can spell a directive or a continuation.
fn splice(text: &str) -> Option<String> {
    if text.contains("??=") || text.contains("??/") {
        return None;
    }
    let mut parts = text.split('\\');
    let mut joined = String::from(parts.next()?);
    for part in parts {
        let rest = part.trim_start_matches([' ', '\t', '\x0B', '\x0C']);
        match ["\r\n", "\n\r", "\n", "\r"]
            .iter()
            .find_map(|end| rest.strip_prefix(end))
        {
            Some(rest) => joined.push_str(rest),
            None => joined.extend(["\\", part]),
        }
    }
    Some(joined)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The names that the text may include, and whether each is in quotes. `None` if one is computed.
fn includes(text: &str) -> Option<Vec<(&str, bool)>> {
    let mut found = Vec::new();
    for directive in ["include", "import", "embed"] {
        for (at, _) in text.match_indices(directive) {
            let before =
                text[..at].trim_end_matches(|c: char| c != '\n' && c.is_whitespace() || c == '\0');
            if !["#", "%:", "*/"]
                .iter()
                .any(|start| before.ends_with(start))
            {
                continue;
            }
            let rest = &text[at + directive.len()..];
            let rest = rest.strip_prefix("_next").unwrap_or(rest);
            if rest.starts_with(is_word) {
                continue;
            }
            let (open, rest) = rest.trim_start_matches([' ', '\t']).split_at_checked(1)?;
            let close = [("\"", '"'), ("<", '>')]
                .iter()
                .find(|(own, _)| *own == open)?
                .1;
            found.push((rest.split_once(close)?.0, close == '"'));
        }
    }
    Some(found)
}

/// Whether one of the unsure words occurs, or could be pasted together from tokens that do.
fn can_spell_unsure_word(text: &str) -> bool {
    if UNSURE.iter().any(|word| text.contains(word)) {
        return true;
    }
    if !text.contains("##") && !text.contains("%:%:") {
        return false;
    }
    let mut tokens = Vec::from_iter(
        text.split(|c| !is_word(c))
            .filter(|token| !token.is_empty()),
    );
    tokens.sort_unstable();
    UNSURE.iter().any(|word| {
        let mut reached = vec![0];
        for end in 1..=word.len() {
            if reached
                .iter()
                .any(|&start| tokens.binary_search(&&word[start..end]).is_ok())
            {
                reached.push(end);
            }
        }
        reached.last() == Some(&word.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_sure(source: &str, options: &str) -> bool {
        let headers = [("known.h".into(), String::new())];
        snapshot(&Request {
            source,
            options,
            include_dirs: &[],
            headers: &headers,
        })
        .is_some()
    }

    #[test]
    fn every_spelling_of_an_include_is_seen() {
        let spellings = [
            "#include \"X\"",
            "  #  include<X>",
            "#/* */include \"X\"",
            "%:include \"X\"",
            "#inc\\\nlude \"X\"",
            "#\\ \r\ninclude \"X\"",
            "#include_next <X>",
            "#import \"X\"",
            "#/*\n*/ include \"X\"",
        ];
        for spelling in spellings {
            assert!(is_sure(&spelling.replace('X', "known.h"), ""), "{spelling}");
            assert!(
                !is_sure(&spelling.replace('X', "no such file.h"), ""),
                "{spelling}"
            );
        }
    }

    #[test]
    fn what_cannot_be_followed_is_unsure() {
        let sources = [
            "#include NAME",
            "#include /* */ \"known.h\"",
            "??=include \"known.h\"",
            "int t = __TIME__[7];",
            "__DA\\\nTE__",
            "#define CAT(a, b) a##b\nCAT(__TI, ME__)",
            "#if __has_include(\"x\")",
        ];
        for source in sources {
            assert!(!is_sure(source, ""), "{source}");
        }
        for options in [
            "-include x.h",
            "@file",
            "-DT=__TIME__",
            "-I \"a b\"",
            "-Wp,-include,x",
            "-isystem x",
        ] {
            assert!(!is_sure("", options), "{options}");
        }
    }

    #[test]
    fn ordinary_programs_are_sure() {
        let source =
            "// We include no file, and import none.\n#define N(a, b) a##_##b\nint included;";
        assert!(is_sure(
            source,
            "-D A=1 -DB -cl-std=CL2.0 -Werror -w -I folder"
        ));
    }
}
