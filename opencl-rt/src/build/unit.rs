//! One source file or module with its settings, and the one way in which it reaches the compiler.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{LazyLock, Mutex, OnceLock};

use super::calls::{Compiler, Output, query_binaries, query_kernel_names};
use super::il;
use super::options::{ARG_INFO, Options, include_option};
use super::request::{Input, Request};
use crate::error::{During, Error, Result};
use crate::source::{
    Flat, Scratch, Source, lex, line_directive, map_log, nonce, repeated_lines, survey,
};
use crate::sys::api;
use crate::util::lock;

/// Goes before the source of a build that nobody should see. The option `-w` would do, but NVIDIA's
/// driver then gives no warnings for the rest of the process.
pub(super) const NO_WARNINGS: &str = "#pragma clang diagnostic ignored \"-Weverything\"\n";

/// Words that make a program depend on the clock, or on the driver's own files.
const UNSURE_WORDS: [&str; 4] = ["__TIME__", "__DATE__", "__TIMESTAMP__", "__has_include"];

/// A request that has been checked, with its files read.
pub(crate) struct Unit {
    code: Code,
    pub(crate) options: Options,
    /// Why the compiler has to read the includes itself. A build may be the first to show it.
    needs_files: OnceLock<String>,
    /// Why the result depends on more than the flat text, even if the compiler reads no include.
    unsure: Option<String>,
}

enum Code {
    Source(Box<Source>, Flat),
    Il(Vec<u8>),
    Binaries(Vec<Vec<u8>>),
}

/// Text that one build has around the source.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Frame {
    pub(crate) before: String,
    pub(crate) after: String,
}

/// One way of a unit through the compiler.
#[derive(Clone, Copy)]
struct Job<'a> {
    unit: &'a Unit,
    compiler: Compiler<'a>,
    step: Step,
    purpose: Purpose,
    frame: &'a Frame,
    /// For the driver, after the unit's own.
    last_options: &'a str,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Compiles and links.
    Build,
    Compile,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Program,
    /// For a program that builds only if the driver keeps no signatures.
    ProgramWithoutSignatures,
    /// The build only tells the runtime something, so it gives no warnings.
    Question,
}

impl Unit {
    pub(crate) fn new(call: &'static str, request: Request) -> Result<Self> {
        let options = Options::new(call, &request.defines, &request.options)?;
        let (mut needs_files, mut unsure) = (options.why_files_are_read(), options.why_unsure());
        let code = match (request.source(call, &options.include_dirs)?, request.input) {
            (Some(source), _) => {
                let flat = Flat::new(&source);
                needs_files = needs_files.or(flat.needs_files.clone());
                let code = [&options.words.join(" "), &options.defines, &flat.code[..]].join("\n");
                unsure = unsure.or(unsure_word(&code).map(|word| format!("it may use `{word}`")));
                Code::Source(Box::new(source), flat)
            }
            (None, Input::Il(module)) => Code::Il(module),
            (None, Input::Binaries(binaries)) => Code::Binaries(binaries),
            (None, _) => unreachable!("every other input has a source"),
        };
        Ok(Self {
            code,
            options,
            needs_files: needs_files.map_or_else(OnceLock::new, OnceLock::from),
            unsure,
        })
    }

    /// The source with its includes, if the compiler reads nothing else. The error says why it may.
    pub(crate) fn whole_source(&self) -> Result<&Flat, &str> {
        match (&self.code, self.needs_files.get().or(self.unsure.as_ref())) {
            (Code::Source(_, flat), None) => Ok(flat),
            (Code::Source(..), Some(reason)) => Err(reason),
            _ => Err("only source code is cached"),
        }
    }

    /// On a driver that would share them with an equal program, gives this one variables of its own.
    pub(crate) fn separate_variables(&mut self, compiler: Compiler<'_>) {
        // How often the process has built each text. Unlike a nonce, that number lets the next run
        // find its programs cached.
        static BUILDS: LazyLock<Mutex<HashMap<u64, usize>>> = LazyLock::new(Mutex::default);
        if compiler.policy().separates_variables
            && let Code::Source(_, flat) = &self.code
            && self.may_have_variables()
        {
            let text = (&flat.text, &self.options.defines);
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
            let number =
                *(lock(&BUILDS).entry(hash).and_modify(|builds| *builds += 1)).or_default();
            self.options
                .words
                .push(format!("-D OPENCL_RT_PROGRAM=p{hash:x}_{number}"));
        }
    }

    /// Whether the program may have a variable that outlives a launch, which OpenCL C 1 forbids.
    pub(crate) fn may_have_variables(&self) -> bool {
        let allows_them = |word: &String| word.starts_with("-cl-std=") && !word.contains("CL1.");
        self.options.words.iter().any(allows_them) && self.may_have(survey::may_have_variables)
    }

    /// Whether a kernel may have much private memory. Only a driver that minds has the source read.
    pub(crate) fn may_have_large_arrays(&self, compiler: Compiler<'_>) -> bool {
        !compiler.driver.policy.wants_small_groups || self.may_have(survey::may_have_large_arrays)
    }

    /// Whether a kernel may notice how its range is divided into work-groups, or into launches.
    pub(crate) fn may_tell_groups(&self) -> bool {
        self.may_have(survey::may_tell_groups)
            || survey::may_tell_groups(&self.options.words.join(" ").replace("-D", " "))
    }

    /// What `survey` says of the code, or true if that is not all known.
    fn may_have(&self, survey: fn(&str) -> bool) -> bool {
        match &self.code {
            Code::Source(_, flat) if self.needs_files.get().is_none() => {
                survey(&format!("{}{}", self.options.defines, flat.code))
            }
            _ => true,
        }
    }

    pub(super) fn has_source(&self) -> bool {
        matches!(self.code, Code::Source(..))
    }

    pub(super) fn run(
        &self,
        compiler: Compiler<'_>,
        step: Step,
        purpose: Purpose,
        frame: &Frame,
    ) -> Result<Output> {
        const END: &str = "OPENCL_RT_END_OF_WARNINGS";
        let job = Job {
            unit: self,
            compiler,
            step,
            purpose,
            frame,
            last_options: "",
        };
        let (source, flat) = match &self.code {
            Code::Source(source, flat) => (source, flat),
            Code::Il(module) => {
                // SAFETY: the caller of `program_from_il` vouched for the module.
                return job.call_driver(unsafe { il::create_program(compiler, module)? }, &[]);
            }
            Code::Binaries(binaries) => {
                // SAFETY: the caller of `program_from_binaries` vouched for them.
                return job.call_driver(unsafe { compiler.load(binaries)? }, &[]);
            }
        };
        let mut output = job.run(source, flat)?;
        if compiler.policy().avoids_intrinsics
            && (has_unknown_intrinsic(compiler, &output) || has_unloadable_kernel(step, &output))
        {
            let mut plain = job;
            // The last word on optimisation counts.
            plain.last_options = "-cl-opt-disable -O0";
            output = plain.run(source, flat)?;
        }
        if compiler.policy().builds_again_for_warnings && purpose != Purpose::Question {
            let frame = &Frame {
                before: frame.before.clone(),
                // An error straight after a function would stop the warnings about its body.
                after: format!("typedef int opencl_rt_last;\n#error {END}\n"),
            };
            if let Err(Error::Build { log, .. }) = (Job { frame, ..job }).run(source, flat) {
                let warnings = log.lines().take_while(|line| !line.contains(END));
                output.log = Vec::from_iter(warnings.chain(output.log.lines())).join("\n");
            }
        }
        Ok(output)
    }
}

impl Job<'_> {
    /// Hands the flat text to the compiler, or else the files.
    fn run(self, source: &Source, flat: &Flat) -> Result<Output> {
        let (needs_files, reads_files) =
            (&self.unit.needs_files, self.compiler.policy().reads_files);
        if needs_files.get().is_none() || !reads_files {
            let result = self.run_text(self.framed(source, &flat.text), &[], &[]);
            let reason = match &result {
                Err(Error::Build { log, .. }) if reads_files => flat.reached_in(log),
                _ => None,
            };
            let Some(reason) = reason else {
                return result;
            };
            needs_files.get_or_init(|| reason.into());
        }
        let scratch = &mut Scratch::default();
        let files = source.write_files(scratch)?;
        let mut includes = Vec::new();
        for dir in &files.include_dirs {
            includes.push(include_option(self.compiler, dir, scratch)?);
        }
        self.run_text(self.framed(source, &files.text), &includes, &files.written)
    }

    /// `files` has the path and the text of each file that the runtime has written for this build.
    fn run_text(
        self,
        text: String,
        includes: &[String],
        files: &[(String, String)],
    ) -> Result<Output> {
        let Compiler { call, driver } = self.compiler;
        let raw = api::create_program_with_source(&driver.raw, &[&text])
            .during(call, &"a new program")?;
        let mut result = self.call_driver(raw, includes);
        if let Ok(Output { log, .. }) | Err(Error::Build { log, .. }) = &mut result
            && self.compiler.policy().maps_log_lines
            && !log.is_empty()
        {
            *log = map_log(log, &text, files);
        }
        result
    }

    fn call_driver(self, raw: api::Program, includes: &[String]) -> Result<Output> {
        let mut options = includes.to_vec();
        if self.purpose != Purpose::ProgramWithoutSignatures {
            options.insert(0, ARG_INFO.into());
        }
        options.push(self.unit.options.for_driver(self.compiler));
        options.push(self.last_options.into());
        match self.step {
            Step::Build => self.compiler.build(raw, options.join(" ").trim()),
            Step::Compile => self.compiler.compile(raw, options.join(" ").trim()),
        }
    }

    /// The whole text of one build, around the source's `body`.
    fn framed(self, source: &Source, body: &str) -> String {
        let (Frame { before, after }, policy) = (self.frame, self.compiler.policy());
        let mut text = match self.purpose {
            Purpose::Question => NO_WARNINGS.into(),
            _ if policy.repeats_lines_for_reports => repeated_lines(&source.text),
            _ => String::new(),
        };
        // A driver's own cache may go by the text alone, and so miss an edited include.
        if self.unit.whole_source().is_err() {
            text += &format!("#define OPENCL_RT_BUILD_{:016x}\n", nonce());
        }
        if policy.protects_names {
            text += "#pragma GCC visibility push(protected)\n";
        }
        text += &line_directive(1, "<defines>");
        text + &self.unit.options.defines + before + body + after
    }
}

/// Whether the program's bitcode names one of LLVM's functions that Oclgrind cannot run. Making the
/// kernel would tell too, but with a fatal error on standard error.
fn has_unknown_intrinsic(compiler: Compiler<'_>, output: &Output) -> bool {
    // The last two are no functions.
    const KNOWN: [&str; 9] = [
        "bswap", "dbg", "fabs", "fmuladd", "lifetime", "mem", "trap", "loop", "used",
    ];
    let binaries = query_binaries(compiler.driver, &output.raw)
        .unwrap_or_default()
        .concat();
    let text = String::from_utf8_lossy(&binaries);
    (text.split("llvm.").skip(1)).any(|name| !KNOWN.iter().any(|known| name.starts_with(known)))
}

/// Whether Oclgrind refuses a kernel, as it does one that the optimiser gave integers of 33 bits.
fn has_unloadable_kernel(step: Step, output: &Output) -> bool {
    let is_refused = |name: &String| api::create_kernel(&output.raw, name).is_err();
    matches!(step, Step::Build)
        && query_kernel_names(&output.raw).is_ok_and(|names| names.iter().any(is_refused))
}

/// One of the unsure words that occurs, or that could be pasted together from tokens that do.
fn unsure_word(code: &str) -> Option<&'static str> {
    let plain = UNSURE_WORDS.into_iter().find(|word| code.contains(word));
    if plain.is_some() || !code.contains("##") && !code.contains("%:%:") {
        return plain;
    }
    let tokens = HashSet::<&str>::from_iter(lex::words(code));
    UNSURE_WORDS.into_iter().find(|word| {
        // The lengths of the word's beginnings that tokens can make up.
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
mod tests;
