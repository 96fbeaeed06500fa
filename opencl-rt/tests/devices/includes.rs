//! Includes act as in C, whether their text is put into the source or the compiler has to read them.

use std::fs;
use std::path::Path;

use opencl_rt::sys::api::__private::with_fault;
use opencl_rt::{Context, Error, FastPath, ProgramBuilder, cl_kernels};

use crate::builds::{STORE, UNCACHED, stored};
use crate::support::*;

fn write_files(dir: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
        fs::write(dir.join(name), text).unwrap();
    }
}

fn cached_in(dir: &Path) -> Context {
    let builder = builder().fast_path(FastPath::Cache, true);
    builder.cache_dir(dir.join("cache")).build().unwrap()
}

/// Makes a program one that the compiler gets as files.
const BY_MACRO: &str = "#define EMPTY \"empty.h\"\n#include EMPTY\n";

/// Each beginning for a source that gives another way to the compiler.
fn ways() -> &'static [&'static str] {
    match lacks_files() {
        true => &["\n\n"],
        false => &["\n\n", BY_MACRO],
    }
}

#[test]
fn includes_act_as_in_c() -> Outcome {
    let dir = tempfile::tempdir()?;
    write_files(
        dir.path(),
        &[
            (
                "sub/once.h",
                "\u{FEFF}#pragma once\r\nenum { ONCE = 1 };\r\n#include \"../ping.h\"",
            ),
            (
                "ping.h",
                "#ifndef PING\n#define PING 20\n#include \"sub/pong.h\"\n#endif",
            ),
            (
                "sub/pong.h",
                "#include \"../ping.h\" // back\n#define PONG 300",
            ),
            ("twice.h", "+ 2000"),
        ],
    );
    for start in ways() {
        let source = format!(
            "{start}#include \"sub/once.h\"\n # include <lib/given.h>\n/*\n#include \"bad.h\" */\n\
             #if 0\n#include \"bad.h\"\n#include \"nowhere.h\"\n#endif\n\
             enum {{ TWICE = 0\n#include \"twice.h\"\n#include \"twice.h\"\n}};\n\
             #define VALUE ONCE + PING + PONG + TWICE + NEXT + __LINE__ * 100000\n{STORE}"
        );
        let program = (UNCACHED.program(source).include_dir(dir.path()))
            .define("UNUSED", "a b")
            .header("empty.h", "")
            .header("lib/given.h", "#include \"next.h\"\n#include <sub/once.h>")
            .header("lib/next.h", "#define NEXT 50000")
            .header("bad.h", "#error taken\n/* a comment */\n\n");
        // `STORE` is on line 16.
        assert_eq!(stored(&UNCACHED, &program.clone().build()?)?, 1_654_321);
        if !lacks_linker() {
            let linked = UNCACHED.link(&[program.compile()?], "")?;
            assert_eq!(stored(&UNCACHED, &linked)?, 1_654_321);
        }
    }
    Ok(())
}

fn with_header(context: &Context, source: &str, header: &str) -> ProgramBuilder {
    let source = format!("{source}\n#ifndef VALUE\n#define VALUE 1\n#endif\n{STORE}");
    context.program(source).header("a.h", header)
}

const INCLUDE: &str = "#include \"a.h\"";

#[test]
fn awkward_includes_are_cached_with_the_right_value() -> Outcome {
    let dir = tempfile::tempdir()?;
    let context = cached_in(dir.path());
    let define = "/* a */\n#define VALUE 7";
    let skipped = "#if 0\n#include \"a.h\"\n#endif";
    let twice = "#include \"a.h\"\n#include \"a.h\"";
    let count = "#ifdef SEEN\n#define VALUE 7\n#endif\n#define SEEN";
    for (source, header, expected) in [
        ("// C:\\\n#include \"a.h\"", define, 1),
        ("#include \\\n\"a.h\" /* for\n VALUE */", define, 7),
        ("#define X /* a\nb */\n/*\n#include \"a.h\"\n*/", define, 1),
        (
            INCLUDE,
            "#ifndef AGAIN\n#define AGAIN\n#include \"a.h\"\n#else\n#define VALUE 7\n#endif",
            7,
        ),
        (
            "#if 0\n#include \"a.h\"\n#else\n#include \"a.h\"\n#endif",
            "#pragma once\n#define VALUE 7",
            7,
        ),
        (twice, count, 7),
        (twice, &format!("#pragma once\n{count}"), 1),
        (skipped, "#endif\n#define VALUE 7\n#if 0", 1),
        (skipped, "/* open", 1),
        ("#if __has_include(<a.h>)\n#define VALUE 7\n#endif", "", 7),
        (
            "#line 40\n#include \"a.h\"\nenum { LINE = __LINE__ };\n#define VALUE LINE",
            "\n\n",
            41,
        ),
    ] {
        let program = with_header(&context, source, header);
        program.clone().build()?;
        let program = program.build()?;
        assert_eq!(program.why_not_cached(), None, "{source}");
        assert_eq!(stored(&context, &program)?, expected, "{source}");
    }
    Ok(())
}

/// Each gives 7, and has an include that only the compiler can follow.
fn beyond_the_runtime(context: &Context) -> [ProgramBuilder; 3] {
    let again = format!("{INCLUDE}\n#undef A_H\n#define AGAIN\n{INCLUDE}");
    let guarded = "#ifndef A_H\n#define A_H\n#ifdef AGAIN\n#define VALUE 7\n#endif\n#endif";
    let never_once = "#if 0\n#pragma once\n#endif\n#ifdef AGAIN\n#define VALUE 7\n#endif";
    let recursive = "#if __COUNTER__ < 9\n#include \"a.h\"\n#else\n#define VALUE 7\n#endif";
    [
        with_header(context, &again, guarded),
        with_header(context, &again, never_once),
        with_header(context, INCLUDE, recursive),
    ]
}

#[test]
fn an_include_that_cannot_be_copied_is_left_to_the_compiler() -> Outcome {
    if lacks_files() {
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let context = cached_in(dir.path());
    for program in beyond_the_runtime(&context) {
        let program = program.build()?;
        assert_eq!(stored(&context, &program)?, 7);
        let why = program.why_not_cached().unwrap();
        assert!(why.contains("`a.h` cannot be repeated"), "{why}");
    }
    refused!(
        with_header(&context, INCLUDE, INCLUDE).build(),
        Build,
        "nested too deeply"
    );
    refused!(
        with_header(&context, INCLUDE, "#if 1").build(),
        Build,
        "a.h:1:",
        "unterminated"
    );
    Ok(())
}

#[test]
fn a_source_that_would_grow_past_the_limit_is_left_to_the_compiler() -> Outcome {
    let dir = tempfile::tempdir()?;
    let context = &cached_in(dir.path());
    let deep = (1..30).fold(
        with_header(context, "#include \"1.h\"", "#define VALUE 7"),
        |program, level| {
            // Copying each of these twice would take gigabytes.
            let next = if level == 29 {
                "a.h".into()
            } else {
                format!("{}.h", level + 1)
            };
            let padding = " ".repeat(4000);
            let text =
                format!("#if 1\n#include \"{next}\"\n#else\n#include \"{next}\"\n#endif{padding}");
            program.header(format!("{level}.h"), text)
        },
    );
    let program = deep.build()?;
    assert_eq!(stored(context, &program)?, 7);
    assert!(program.why_not_cached().unwrap().contains("32 MiB"));
    Ok(())
}

#[test]
fn a_compiler_that_reads_no_files_says_which_include_it_lacks() -> Outcome {
    let uncached = builder().fast_path(FastPath::Cache, false);
    // SAFETY: the workaround only leaves a build out.
    let context = unsafe { with_fault(Fault::CompilesElsewhere, || uncached.build()) }?;
    let [again, ..] = beyond_the_runtime(&context);
    refused!(
        again.build(),
        Build,
        "cannot read",
        "`a.h` cannot be repeated"
    );
    refused!(
        with_header(&context, "#include <b.h>", "").build(),
        Build,
        "`b.h` is in none"
    );
    let skipped = format!("#if 0\n#include NAME\n#endif\n{INCLUDE}");
    let program = with_header(&context, &skipped, "#define VALUE 7").build()?;
    assert_eq!(stored(&context, &program)?, 7);
    Ok(())
}

#[test]
fn guarded_includes_are_not_multiplied() -> Outcome {
    let dir = tempfile::tempdir()?;
    let context = cached_in(dir.path());
    let below =
        |level: u32| String::from_iter((0..level).map(|lower| format!("#include \"{lower}.h\"\n")));
    let mut program = context.program(format!("{}#define VALUE E39\n{STORE}", below(40)));
    for level in 0..40 {
        let body = format!("{}enum {{ E{level} = {level} }};\n", below(level));
        program = program.header(
            format!("{level}.h"),
            match level % 3 {
                0 => format!("#pragma once\n{body}"),
                1 => format!("// A guard.\n#ifndef H{level}\n#define H{level}\n{body}#endif\n"),
                _ => format!("#if !defined(H{level})\n#define H{level} 1\n{body}#endif // H\n"),
            },
        );
    }
    assert_eq!(stored(&context, &program.clone().build()?)?, 39);
    assert_eq!(program.build()?.why_not_cached(), None);
    Ok(())
}

#[test]
fn a_log_has_the_users_files_and_lines() -> Outcome {
    let dir = tempfile::tempdir()?;
    write_files(dir.path(), &[("disk.h", "\n\n\n\n#warning third")]);
    for start in ways() {
        let source = format!(
            "{start}#if 0\n#include \"../a.h\"\n#endif\n#warning first\n#include \"../a.h\"\n#warning fourth\nLAST"
        );
        let program = (UNCACHED
            .program(source)
            .source_name("my main.cl")
            .include_dir(dir.path()))
        .header("empty.h", "")
        .header("../a.h", "\n\n#warning second\n#include <disk.h>\n\n");
        let failure = match program.clone().define("LAST", "no such type").build() {
            Err(Error::Build { log, .. }) => log,
            other => panic!("{other:?}"),
        };
        assert!(failure.contains("my main.cl:9:"), "{failure}");
        for log in [
            failure,
            program
                .define("LAST", STORE)
                .define("VALUE", 1)
                .build()?
                .log()?,
        ] {
            for (place, warning) in [
                ("my main.cl:6:", "first"),
                ("../a.h:3:", "second"),
                ("disk.h:5:", "third"),
                ("my main.cl:8:", "fourth"),
            ] {
                assert!(
                    log.lines()
                        .any(|line| line.contains(place) && line.contains(warning)),
                    "{place} in {log}"
                );
            }
            assert!(
                !log.contains("OPENCL_RT") && !log.contains("/../a.h"),
                "{log}"
            );
        }
    }
    Ok(())
}

#[test]
fn the_working_folder_is_searched_last() -> Outcome {
    if lacks_temporary_working_folder() {
        return Ok(());
    }
    if role().is_none() {
        let dir = tempfile::tempdir()?;
        write_files(
            dir.path(),
            &[
                ("lib/.keep", ""),
                ("run/conf.h", "#error the working folder's"),
                ("run/given.h", "#error the working folder's"),
                ("run/only.h", "#define ONLY 300"),
                ("run/deep.h", "#error the working folder's"),
                ("src/conf.h", "#define CONF 1"),
                ("src/given.h", "#error the one beside the includer"),
                ("src/middle.h", "#include \"deep.h\"\n#include \"given.h\""),
            ],
        );
        let utf_16 = "\u{FEFF}#define DEEP 4000".encode_utf16();
        fs::write(
            dir.path().join("lib/deep.h"),
            Vec::from_iter(utf_16.flat_map(u16::to_le_bytes)),
        )?;
        passes(again("elsewhere").current_dir(dir.path().join("run")));
        return Ok(());
    }
    for start in ways() {
        let includes =
            "#include \"conf.h\"\n#include <given.h>\n#include \"only.h\"\n#include \"middle.h\"";
        fs::write(
            "../src/k.cl",
            format!("{start}{includes}\n#define VALUE CONF + GIVEN + ONLY + DEEP\n{STORE}"),
        )?;
        let program = UNCACHED
            .program_from_file("../src/k.cl")
            .include_dir("../lib")
            .header("empty.h", "");
        // Wine's driver cannot open a path with a drive letter.
        if *start != BY_MACRO || cfg!(unix) {
            let program = program.header("given.h", "#define GIVEN 20").build()?;
            assert_eq!(stored(&UNCACHED, &program)?, 4321);
        }
    }
    if cfg!(unix) && !is_remote() {
        let source = format!("#define NAME \"conf.h\"\n#include NAME\n#define VALUE CONF\n{STORE}");
        fs::write(
            "../src/k.cl",
            [b"// Latin-1: caf\xE9\n", source.as_bytes()].concat(),
        )?;
        assert_eq!(
            stored(
                &UNCACHED,
                &UNCACHED.program_from_file("../src/k.cl").build()?
            )?,
            1
        );
    }
    Ok(())
}

#[test]
fn a_skipped_line_directive_moves_no_line() -> Outcome {
    if lacks_files() {
        return Ok(());
    }
    let source = format!(
        "#if 0\n#line 500\n#endif\n#include \"empty.h\"\nenum {{ VALUE = __LINE__ }};\n{STORE}"
    );
    let program = UNCACHED.program(source).header("empty.h", "").build()?;
    assert_eq!(stored(&UNCACHED, &program)?, 5);
    Ok(())
}

#[test]
fn headers_and_folders_given_at_load_reach_typed_kernels() -> Outcome {
    #[cl_kernels(source = "#include \"a.h\"\nkernel void put(global int *out) { *out = VALUE; }")]
    unsafe extern "C" {
        #[range(len(out))]
        safe fn put(out: &mut [i32]);
    }
    let dir = tempfile::tempdir()?;
    write_files(dir.path(), &[("it's mine/b.h", "#define VALUE 7")]);
    let configure = |program: ProgramBuilder| {
        (program.include_dir(dir.path().join("it's mine"))).header("a.h", "#include <b.h>")
    };
    // SAFETY: the headers only give the value that is stored.
    let (kernels, queue) = (
        unsafe { Kernels::with_options(&CONTEXT, configure)? },
        queue(),
    );
    let mut out = queue.zeros(1)?;
    kernels.put(&queue, &mut out)?;
    assert_eq!(queue.download(&out)?, [7]);
    Ok(())
}
