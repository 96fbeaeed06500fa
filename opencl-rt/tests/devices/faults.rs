//! Workarounds for one driver's faults, forced on every driver so that each run tries them.

use std::fs;

use opencl_rt::sys::api::__private::with_fault;
use opencl_rt::{Context, Error, FastPath};

use crate::builds::{STORE, stored};
use crate::support::*;

fn context_with(fault: Fault) -> Context {
    let uncached = builder().fast_path(FastPath::Cache, false);
    // SAFETY: the workarounds of this file only rewrite source, and copy memory.
    unsafe { with_fault(fault, || uncached.build()) }.unwrap()
}

#[test]
fn includes_inside_the_source_act_as_includes_do() -> Outcome {
    let (context, dir) = (context_with(Fault::CompilesElsewhere), tempfile::tempdir()?);
    fs::create_dir(dir.path().join("sub"))?;
    for (name, text) in [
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
    ] {
        fs::write(dir.path().join(name), text)?;
    }
    let source = format!(
        "#include \"sub/once.h\"\n # include <lib/given.h>\n/*\n#include \"bad.h\" */\n\
         #if 0\n#include \"bad.h\"\n#include \"nowhere.h\"\n#endif\n\
         enum {{ TWICE = 0\n#include \"twice.h\"\n#include \"twice.h\"\n}};\n\
         #define VALUE ONCE + PING + PONG + TWICE + NEXT + __LINE__ * 100000\n{STORE}"
    );
    let program = (context.program(source).include_dir(dir.path()))
        .define("UNUSED", "a b")
        .header("lib/given.h", "#include \"next.h\"\n#include <sub/once.h>")
        .header("lib/next.h", "#define NEXT 50000")
        .header("bad.h", "#error taken\n/* a comment */\n\n");
    // `STORE` is on line 14.
    assert_eq!(stored(&context, &program.clone().build()?)?, 1_454_321);
    if !lacks_linker() {
        let linked = context.link(&[program.compile()?], "")?;
        assert_eq!(stored(&context, &linked)?, 1_454_321);
    }
    Ok(())
}

#[test]
fn awkward_includes_inside_the_source_give_the_right_value_or_an_error() -> Outcome {
    let context = context_with(Fault::CompilesElsewhere);
    let build = |source: &str, header: &str| {
        let source = format!("{source}\n#ifndef VALUE\n#define VALUE 1\n#endif\n{STORE}");
        context.program(source).header("a.h", header).build()
    };
    let (include, define) = ("#include \"a.h\"", "/* a */\n#define VALUE 7");
    for (source, header, expected) in [
        ("// C:\\\n#include \"a.h\"", define, 1),
        ("#include \\\n\"a.h\" /* for\n VALUE */", define, 7),
        ("#define X /* a\nb */\n/*\n#include \"a.h\"\n*/", define, 1),
        (
            include,
            "#ifndef AGAIN\n#define AGAIN\n#include \"a.h\"\n#else\n#define VALUE 7\n#endif",
            7,
        ),
        (
            "#if 0\n#include \"a.h\"\n#else\n#include \"a.h\"\n#endif",
            "#pragma once\n#define VALUE 7",
            7,
        ),
    ] {
        assert_eq!(
            stored(&context, &build(source, header)?)?,
            expected,
            "{source}"
        );
    }
    let again = format!("{include}\n#undef A_H\n{include}");
    refused!(
        build(&again, "#ifndef A_H\n#define A_H\n#endif"),
        Build,
        "a.h cannot be repeated"
    );
    refused!(build(include, include), Build, "a.h cannot be repeated");
    Ok(())
}

#[test]
fn guarded_includes_inside_the_source_are_not_multiplied() -> Outcome {
    let context = context_with(Fault::CompilesElsewhere);
    let below =
        |level: u32| String::from_iter((0..level).map(|own| format!("#include \"{own}.h\"\n")));
    let mut program = context.program(format!("{}#define VALUE E39\n{STORE}", below(40)));
    for level in 0..40 {
        let body = format!("{}enum {{ E{level} = {level} }};\n", below(level));
        program = program.header(
            format!("{level}.h"),
            match level % 2 {
                0 => format!("#pragma once\n{body}"),
                _ => format!("// A guard.\n#ifndef H{level}\n#define H{level}\n{body}#endif\n"),
            },
        );
    }
    assert_eq!(stored(&context, &program.build()?)?, 39);
    Ok(())
}

#[test]
fn includes_inside_the_source_are_limited() {
    let context = context_with(Fault::CompilesElsewhere);
    let include = |level: u32| format!("#include \"{level}.h\"\n");
    let program = (0..300).fold(context.program(include(0)), |program, level| {
        program.header(format!("{level}.h"), include(level + 1))
    });
    refused!(program.build(), InvalidInput, "200 levels");
}

#[test]
fn dropped_warnings_come_from_a_second_build() -> Outcome {
    let context = context_with(Fault::DropsWarnings);
    let quiet = context.program(STORE).define("VALUE", 1);
    assert!(!quiet.build()?.log()?.contains("OPENCL_RT"));
    let source = format!("#warning mind the gap\n#define VALUE 3\n{STORE}");
    let log = context.program(source).build()?.log()?;
    assert!(
        log.contains("mind the gap") && !log.contains("OPENCL_RT"),
        "{log}"
    );
    assert!(matches!(
        context.program("#error no").build(),
        Err(Error::Build { .. })
    ));
    Ok(())
}

#[test]
fn a_log_names_the_places_of_includes_inside_the_source() {
    if driver_is("Oclgrind") || driver_is("NVIDIA") {
        return skip("the driver's log ignores `#line`");
    }
    let source = "#if 0\n#include \"a.h\"\n#endif\n#error first\n#include \"a.h\"\n#error third";
    let program = context_with(Fault::CompilesElsewhere).program(source);
    let program = program
        .source_name("main.cl")
        .header("a.h", "\n\n#error second\n\n\n");
    refused!(program.build(), Build, "main.cl:4:", "a.h:3:", "main.cl:6:");
}

#[test]
fn a_sub_buffer_is_passed_as_a_copy() -> Outcome {
    let context = context_with(Fault::IgnoresOffsetOfArgument);
    let (queue, program) = (context.queue()?, context.program(SOURCE).build()?);
    let (ones, all) = (queue.upload(&[1u32; 2])?, queue.zeros::<u32>(2048)?);
    let (mut mix_in, part) = (program.kernel("mix_in")?, all.sub_buffer(1024..1026)?);
    // The second launch is like the first, and must not take the short path.
    for target in [&all, &part, &part] {
        // SAFETY: two work-items touch two elements of each buffer.
        unsafe { mix_in.launch(&queue, 2, (1u32, &ones, target))? };
    }
    let found = queue.download(&all)?;
    assert_eq!([found[1], found[2], found[1025], found[1026]], [1, 0, 2, 0]);
    Ok(())
}
