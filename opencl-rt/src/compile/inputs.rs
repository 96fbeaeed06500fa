//! Everything that the compiler could read for a program, as the bytes that the cache's key ends in.
//!
//! This is no preprocessor. It follows every `#include`, taken or not, into every folder that could
//! hold the file, so it finds too much and never too little. Where it cannot be sure it says why,
//! and the program is not cached. The bytes for a given program must stay the same in every release.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use super::entry::Writer;
use super::headers::Headers;
use super::options::pair_operands;
use super::scan::{self, FileName, is_word};
use crate::sys::api::__private::split_options;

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
const MAX_BYTES: u64 = 32 << 20;

/// Why a program's inputs cannot be known, as a sentence about the program.
type Result<T> = std::result::Result<T, String>;

#[derive(PartialEq)]
pub(super) struct Inputs {
    pub(super) bytes: Vec<u8>,
    /// The includes that none of the caller's folders has. Each is either skipped, or found in a
    /// folder of the driver, whose contents `bytes` does not cover.
    pub(super) missing: BTreeSet<String>,
    /// Whether a given header may be meant by an include that [`Headers::rewrite`] does not reach:
    /// one in a file, or one that is split over lines.
    pub(super) has_unreached_include: bool,
}

impl Inputs {
    pub(super) fn collect(
        source: &str,
        options: &str,
        include_dirs: &[PathBuf],
        headers: &Headers,
    ) -> Result<Self> {
        let mut scan = Scan {
            headers,
            dirs: include_dirs.to_vec(),
            out: Writer::default(),
            missing: BTreeSet::new(),
            has_unreached_include: false,
            seen: HashSet::new(),
            pending: Vec::new(),
        };
        scan.add_text(None, source)?;
        scan.out.bytes(source.as_bytes());
        scan.options(options)?;
        scan.environment()?;
        scan.out.number(scan.dirs.len());
        for dir in &scan.dirs {
            scan.out.bytes(dir.as_os_str().as_encoded_bytes());
        }
        scan.out.number(headers.given.len());
        for (name, text) in &headers.given {
            scan.out.bytes(name.as_bytes());
            scan.out.bytes(text.as_bytes());
            scan.add_text(None, text)?;
        }
        let mut all_code = String::new();
        while let Some(Text { dir, text, code }) = scan.pending.pop() {
            for include in scan::includes(&text) {
                let is_comment = code.as_bytes()[include.at] == b' ';
                match include
                    .file
                    .map(|file| scan.include(dir.as_deref(), &file, is_comment))
                {
                    _ if is_comment => {}
                    Some(result) => result?,
                    None => return Err("a macro gives the name of one of its includes".into()),
                }
            }
            all_code.extend([&code, "\n"]);
        }
        match unsure_word(&all_code) {
            Some(word) => Err(format!("it may use `{word}`")),
            None => Ok(Self {
                bytes: scan.out.0,
                missing: scan.missing,
                has_unreached_include: scan.has_unreached_include,
            }),
        }
    }

    /// A number that changes with the inputs, if `bytes` is sure to cover them.
    pub(super) fn digest(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        hasher.write(&self.bytes);
        self.missing.is_empty().then(|| hasher.finish())
    }
}

struct Scan<'a> {
    headers: &'a Headers,
    dirs: Vec<PathBuf>,
    out: Writer,
    missing: BTreeSet<String>,
    has_unreached_include: bool,
    seen: HashSet<PathBuf>,
    /// What is still to be searched for includes.
    pending: Vec<Text>,
}

struct Text {
    /// The folder of its file.
    dir: Option<PathBuf>,
    text: String,
    /// The text with its comments blanked.
    code: String,
}

impl Scan<'_> {
    fn add_text(&mut self, dir: Option<PathBuf>, text: &str) -> Result<()> {
        let joined = scan::join_lines(text).ok_or("it has the trigraph `??=` or `??/`")?;
        let headers_in = |text| {
            let files = scan::includes(text).into_iter().filter_map(|own| own.file);
            files
                .filter(|own| self.headers.find(own.name, "").is_some())
                .count()
        };
        if !self.headers.given.is_empty() {
            let reached = if dir.is_none() { headers_in(text) } else { 0 };
            self.has_unreached_include |= headers_in(&joined) > reached;
        }
        self.pending.push(Text {
            dir,
            code: scan::blank_comments(&joined),
            text: joined,
        });
        Ok(())
    }

    /// Accepts only the options that are known to read no file, and `-I`.
    fn options(&mut self, options: &str) -> Result<()> {
        self.add_text(None, options)?;
        // Options have no comments, whatever a path in them looks like.
        self.pending
            .last_mut()
            .into_iter()
            .for_each(|own| own.code.clone_from(&own.text));
        self.out.bytes(options.as_bytes());
        let unknown = |word: &str| format!("the option `{word}` may make the compiler read a file");
        let words = split_options(options).map_err(|_| unknown(options))?;
        for (flag, operand) in pair_operands(&words) {
            // Not every driver keeps quoted text together.
            let hides_option = operand.is_some_and(|own| own.contains(" -") || own.contains(" @"));
            match (flag, operand) {
                ("-I", Some(dir)) if !hides_option => {
                    let is_odd = dir.contains(['\'', '=']) || dir.ends_with('\\') || dir == "-";
                    let path = std::path::absolute(dir.replace('"', ""))
                        .ok()
                        .filter(|_| !is_odd);
                    self.dirs.push(path.ok_or_else(|| unknown(dir))?);
                }
                ("-D" | "-U", Some(_)) if !hides_option => {}
                ("-w" | "-g", _) => {}
                _ if flag.starts_with("-W") && !flag.contains([',', '"']) => {}
                _ if flag.starts_with("-O") || flag.starts_with("-cl-") && !flag.contains('"') => {}
                _ => return Err(unknown(operand.unwrap_or(flag))),
            }
        }
        Ok(())
    }

    fn environment(&mut self) -> Result<()> {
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
                let options = value
                    .to_str()
                    .ok_or_else(|| format!("{name} is not UTF-8"))?;
                (self.options(options)).map_err(|why| format!("in {name}, {why}"))?;
            }
            self.out.bytes(name.as_bytes());
            self.out.bytes(value.as_encoded_bytes());
        }
        Ok(())
    }

    /// Records each file that an include could mean. A new file that hides another changes the record.
    fn include(
        &mut self,
        beside: Option<&Path>,
        file: &FileName<'_>,
        is_comment: bool,
    ) -> Result<()> {
        let FileName {
            name, is_quoted, ..
        } = *file;
        let mut is_found = self.headers.find(name, "").is_some();
        // Drivers search the working folder too. Whether they do for `<name>` varies, so a file
        // there or beside the includer does not show that the driver's own folders go unused.
        let implicit = beside.into_iter().chain([Path::new(".")]);
        let implicit = implicit.map(|dir| (dir.join(name), is_quoted));
        let named = self.dirs.iter().map(|dir| (dir.join(name), true));
        for (path, counts) in Vec::from_iter(implicit.chain(named)) {
            is_found |= self.visit(&path)? && counts;
        }
        if !is_found && !is_comment && !Path::new(name).is_absolute() {
            self.missing.insert(name.into());
        }
        Ok(())
    }

    /// Records a file, and returns whether it exists.
    fn visit(&mut self, path: &Path) -> Result<bool> {
        use std::io::ErrorKind::{NotADirectory, NotFound};
        let unreadable = |cause| format!("the include {path:?} cannot be read: {cause}");
        let metadata = match fs::metadata(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(false),
            other => other.map_err(unreadable)?,
        };
        let (false, Some(dir), Some(name)) = (metadata.is_dir(), path.parent(), path.file_name())
        else {
            return Ok(false);
        };
        // A link's own includes are looked for beside the link, so only its folder is resolved.
        let dir = fs::canonicalize(dir).map_err(unreadable)?;
        let file = dir.join(name);
        self.out.bytes(path.as_os_str().as_encoded_bytes());
        self.out.bytes(file.as_os_str().as_encoded_bytes());
        if self.seen.contains(&file) {
            return Ok(true);
        }
        if !metadata.is_file() {
            return Err(format!("the include {path:?} is not an ordinary file"));
        }
        let total = metadata.len().saturating_add(self.out.0.len() as u64);
        if total > MAX_BYTES || self.seen.len() >= MAX_FILES {
            return Err(format!(
                "it includes more than {MAX_FILES} files or {} MiB",
                MAX_BYTES >> 20
            ));
        }
        let bytes = fs::read(&file).map_err(unreadable)?;
        self.out.bytes(&bytes);
        self.add_text(Some(dir), &String::from_utf8_lossy(&bytes))?;
        self.seen.insert(file);
        Ok(true)
    }
}

/// One of the unsure words that occurs, or that could be pasted together from tokens that do.
fn unsure_word(code: &str) -> Option<&'static str> {
    let plain = UNSURE.into_iter().find(|word| code.contains(word));
    if plain.is_some() || !code.contains("##") && !code.contains("%:%:") {
        return plain;
    }
    let tokens = HashSet::<&str>::from_iter(code.split(|c| !is_word(c)));
    UNSURE.into_iter().find(|word| {
        let mut reached = vec![0];
        for end in 1..=word.len() {
            if reached
                .iter()
                .any(|&start| tokens.contains(&word[start..end]))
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

    fn collect(source: &str, options: &str) -> Result<Inputs> {
        let headers = Headers::new("test", vec![("known.h".into(), String::new())]).unwrap();
        Inputs::collect(source, options, &[], &headers)
    }

    fn is_sure(source: &str, options: &str) -> bool {
        collect(source, options).is_ok_and(|inputs| inputs.missing.is_empty())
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
            "#warning /*\n#include NAME\n*/",
            "char *s = \"/*\";\n#include NAME\n// */",
        ];
        for source in sources {
            assert!(!is_sure(source, ""), "{source}");
        }
        for options in [
            "-include x.h",
            "@file",
            "-DT=__TIME__",
            "-I a//b -D T=__TIME__",
            "-D A=\"1 -include x.h\"",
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

    #[test]
    fn comments_make_nothing_unsure() {
        let source = "// #include <old.h>\n/* # include NAME\n__TIME__ */ int a; // #import it";
        assert!(is_sure(source, "-I \"a b\" -D Q='\"'"));
    }

    #[test]
    fn each_edit_of_a_table_changes_the_digest() {
        for offset in 0..8 {
            let digests = HashSet::<u64>::from_iter((0..100_000).map(|number| {
                let bytes = format!("{:offset$}{{{number:05}}};     ", "").into_bytes();
                let missing = BTreeSet::new();
                Inputs {
                    bytes,
                    missing,
                    has_unreached_include: false,
                }
                .digest()
                .unwrap()
            }));
            assert_eq!(digests.len(), 100_000);
        }
    }
}
