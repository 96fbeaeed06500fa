//! The files of `extend` against gcc: libraries' headers as Debian ships them, and random headers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use opencl_rt_tests::{Project, fixture, root, skip, succeed, write};
use opencl_sys_gen::HeaderGenerator;

use crate::c_names::fields;
use crate::c_types::c_type;
use crate::random_header::RandomHeader;

const NAME: &str = "judged_headers";
const KHRONOS: &str = "#define CL_TARGET_OPENCL_VERSION 300\n#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n\
                       #include <CL/cl.h>\n";

/// One thing to compare, as an expression in each language. `sys` is the generated file.
pub struct Fact {
    pub rust: String,
    pub c: String,
    /// Rust gives a type's name, and gcc says whether that is the type `c`.
    pub is_type: bool,
}

impl Fact {
    pub fn value(rust: String, c: String) -> Self {
        Self {
            rust,
            c,
            is_type: false,
        }
    }

    pub fn of_layout(rust: &str, c: &str) -> [Self; 2] {
        [("size_of", "sizeof"), ("align_of", "_Alignof")].map(|(in_rust, in_c)| {
            Self::value(
                format!("{in_rust}::<sys::{rust}>()"),
                format!("{in_c}({c})"),
            )
        })
    }
}

struct Subject {
    module: String,
    /// C code that includes the header.
    prelude: String,
    facts: Vec<Fact>,
}

fn gcc(folder: &Path, code: &str, args: &str) -> String {
    write(folder.join("main.c"), format!("{KHRONOS}{code}"));
    let mut gcc = Command::new("gcc");
    succeed(
        gcc.current_dir(folder)
            .args(["-w", "main.c"])
            .args(args.split(' ')),
    )
}

/// Each line of gcc's dump for Go, by its keyword and name. No other list has all kinds of names.
fn declared(folder: &Path, code: &str) -> BTreeMap<(String, String), String> {
    gcc(folder, code, "-c -fdump-go-spec=names.go");
    let dump = fs::read_to_string(folder.join("names.go")).unwrap();
    let entry = |line: &str| {
        let (keyword, rest) = line.trim_start_matches("// ").split_once(" _")?;
        let (name, rest) = rest.split_once(' ')?;
        Some(((keyword.into(), name.into()), rest.into()))
    };
    dump.lines().rev().filter_map(entry).collect()
}

/// All that gcc finds in `header` and not in Khronos's.
fn shipped(folder: &Path, module: &str, header: &Path) -> Subject {
    let mut prelude = format!("#include {header:?}\n");
    let khronos = declared(folder, "#include <CL/opencl.h>\n");
    let all = declared(folder, &prelude);
    let text = gcc(folder, &prelude, "-E");
    let mut facts = Vec::new();
    for ((keyword, name), definition) in all.iter().filter(|(key, _)| !khronos.contains_key(key)) {
        match keyword.as_str() {
            "const" if !name.starts_with("sizeof_") => {
                facts.push(Fact::value(format!("sys::{name}"), name.clone()));
            }
            "func" if !text.contains(&format!("inline clfftStatus {name}(")) => facts.push(Fact {
                rust: format!("name::<sys::{name}_fn>()"),
                c: format!("__typeof__(&{name})"),
                is_type: true,
            }),
            "type" => {
                let tags = ["struct", "enum"].map(|keyword| format!("{keyword} {name}"));
                let words = Vec::from_iter(text.split(|c: char| !c.is_alphanumeric() && c != '_'));
                let is_used = |tag: &&String| words.windows(2).any(|pair| pair.join(" ") == **tag);
                prelude.extend(
                    tags.iter()
                        .find(is_used)
                        .map(|tag| format!("typedef {tag} {name};\n")),
                );
                if definition != "struct {}" {
                    facts.extend(Fact::of_layout(name, name));
                }
                // The dump lifts the fields of a first member that has no name.
                let path = if name == "cl_mem_ext_ptr_t" {
                    "anon_1.anon_1."
                } else {
                    ""
                };
                // The dump has a nameless field for an alignment.
                facts.extend(
                    fields(definition)
                        .iter()
                        .filter(|field| !field.is_empty())
                        .map(|field| {
                            let rust = format!("offset_of!(sys::{name}, {path}{field})");
                            Fact::value(rust, format!("offsetof({name}, {field})"))
                        }),
                );
            }
            _ => {}
        }
    }
    assert!(facts.len() > 50, "gcc's list of {module} is too short");
    Subject {
        module: module.into(),
        prelude,
        facts,
    }
}

/// The facts on which gcc disagrees with Rust's `answers`.
fn disagreements(folder: &Path, subject: &Subject, answers: &[&str]) -> Vec<String> {
    let probe = fs::read_to_string(fixture("probe.c")).unwrap();
    let mut text = format!("{}{probe}int main(void) {{\n", subject.prelude);
    for (Fact { c, is_type, .. }, answer) in subject.facts.iter().zip(answers) {
        text += &if *is_type {
            let plain = answer
                .replace("\"C-unwind\"", "\"system\"")
                .replace("\"C\"", "\"system\"");
            let same = format!("SAME({c}, {})", c_type(&plain, "char"));
            format!("show_text(\"\", {same} ? {answer:?} : \"another type\");\n")
        } else {
            format!("{{ __auto_type value = {c}; SHOW(\"\", value) }}\n")
        };
    }
    gcc(folder, &(text + "}\n"), "-o probe");
    let judged = succeed(&mut Command::new(folder.join("probe")));
    let judged = Vec::from_iter(judged.lines().map(|line| &line[" = ".len()..]));
    assert_eq!([judged.len(), answers.len()], [subject.facts.len(); 2]);
    let all = subject.facts.iter().zip(answers).zip(judged);
    let wrong = all.filter(|((_, rust), c)| *rust != c);
    Vec::from_iter(wrong.map(|((fact, rust), c)| format!("{}: Rust has {rust}, C {c}", fact.rust)))
}

fn shipped_headers() -> Vec<(&'static str, PathBuf)> {
    let mut headers = vec![
        ("clfft", "/usr/include/clFFT.h".into()),
        ("clblast", "/usr/include/clblast_c.h".into()),
    ];
    match root().join("target/tools/xilinx/cl_ext_xilinx.h") {
        xilinx if xilinx.exists() => headers.push(("xilinx", xilinx)),
        _ => skip("Xilinx's header comes from Debian"),
    }
    headers
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn gcc_agrees_on_shipped_and_random_headers() {
    let project = Project::new();
    let (folder, source) = (project.path(), project.member(NAME).join("src"));
    let bind = |module: &str, header: &Path, library: &str| {
        let generator = HeaderGenerator::new(header).library(library);
        let changes = generator
            .generate(source.join(format!("{module}.rs")))
            .unwrap();
        let left_out = changes
            .warnings()
            .iter()
            .filter(|line| line.contains("is left out"));
        BTreeSet::from_iter(left_out.map(|line| line.split('`').nth(1).unwrap().to_owned()))
    };
    let mut subjects = Vec::new();
    for (module, header) in shipped_headers() {
        let mut left_out = bind(module, &header, module);
        left_out.remove("clfftInitSetupData");
        assert_eq!(left_out, BTreeSet::new());
        subjects.push(shipped(folder, module, &header));
    }
    let seeds = std::env::var("OPENCL_RT_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let (random, module) = (RandomHeader::new(seed), format!("random{seed}"));
        let (header, library) = (folder.join("random.h"), folder.join(format!("{module}.so")));
        write(&header, &random.header);
        let prelude = format!("{}{}", random.header, random.bodies);
        gcc(folder, &prelude, &format!("-shared -fPIC -o {module}.so"));
        let facts = random.facts(&bind(&module, &header, library.to_str().unwrap()));
        subjects.push(Subject {
            module,
            prelude,
            facts,
        });
    }

    // The probe's `main` prints the constant `FACTS`, and here the facts call functions.
    let probe = fs::read_to_string(fixture("probe.rs")).unwrap();
    let (helpers, _) = probe.split_once("fn main()").unwrap();
    let mut main = format!("#![allow(warnings)]\n{helpers}");
    for Subject { module, facts, .. } in &subjects {
        main += &format!("mod {module};\nfn {module}() {{\nuse {module} as sys;\nunsafe {{\n");
        main.extend(facts.iter().map(|fact| format!("show(&{});\n", fact.rust)));
        main += "}\n}\n";
    }
    main += "use std::mem::zeroed;\nfn blank<T>(_: fn(T) -> u64) -> T { unsafe { zeroed() } }\n";
    main += "fn show(fact: &dyn Fact) { println!(\"{}\", fact.text()) }\nfn main() {\n";
    main.extend(
        subjects
            .iter()
            .map(|subject| format!("{}();\n", subject.module)),
    );
    let sys = root().join("opencl-rt/sys");
    let sys = format!("opencl-rt-sys = {{ path = {sys:?}, features = [\"api\"] }}");
    project.program(NAME, &sys, main + "}\n");
    let printed = succeed(&mut project.cargo("run --quiet"));

    let mut lines = printed.lines();
    for subject in &subjects {
        let mut answers = Vec::from_iter(lines.by_ref().take(subject.facts.len()));
        let wrong = disagreements(folder, subject, &answers);
        assert!(
            wrong.is_empty(),
            "{}:\n{}",
            subject.module,
            wrong.join("\n")
        );
        println!("{}: all {} facts agree", subject.module, answers.len());
        // The judge must be able to say no.
        if subject.module == "clfft" {
            answers[0] = "12345";
            assert_eq!(disagreements(folder, subject, &answers).len(), 1);
        }
    }
}
