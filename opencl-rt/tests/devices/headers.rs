//! Headers that come as text, and options with quotes. Each builds as a plain source would.

use std::fs;

use opencl_rt::{Error, FastPath, Program, ProgramBuilder};

use crate::builds::{STORE, UNCACHED, stored};
use crate::support::*;

#[test]
fn math_options_act_the_same_with_a_header_in_a_link_and_from_the_cache() -> Outcome {
    const SOURCE: &str = "kernel void times(global float *v) { v[0] *= v[1]; }";
    if lacks_linker() {
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let context = builder()
        .fast_path(FastPath::Cache, true)
        .cache_dir(dir.path())
        .build()?;
    let queue = context.queue()?;
    let product = |program: Program| -> opencl_rt::Result<f32> {
        let v = queue.upload(&[1e-38f32, 0.01])?;
        // SAFETY: one work-item touches two elements.
        unsafe { program.kernel("times")?.launch(&queue, 1, (&v,))? };
        Ok(queue.download(&v)?[0])
    };
    for option in ["-cl-denorms-are-zero", "-cl-fast-relaxed-math"] {
        let plain = context.program(SOURCE).option(option);
        let with_header = plain.clone().header("x.h", "");
        let expected = product(plain.clone().build()?)?;
        let found = [
            product(with_header.clone().build()?)?,
            product(with_header.build()?)?,
            product(context.link(&[plain.compile()?], "")?)?,
        ];
        assert_eq!(found, [expected; 3], "{option}");
        // The option only allows this.
        let keeps_denormals = driver_is("Oclgrind") || driver_is("rusticl") || is_remote();
        if option == "-cl-denorms-are-zero" && !keeps_denormals {
            assert_eq!(expected, 0.0);
        }
    }
    Ok(())
}

#[test]
fn a_header_hides_no_warning_and_no_missing_symbol() -> Outcome {
    let build = |source: &str| UNCACHED.program(source).header("x.h", "").build();
    let log = build("kernel void k(global int *o) { *o = 1 / 0; }")?.log()?;
    assert!(log.contains("division by zero"), "{log}");
    if driver_is("Oclgrind") {
        skip("Oclgrind looks for a function only when its kernel is made");
        return Ok(());
    }
    match build("int nowhere(int); kernel void k(global int *o) { *o = nowhere(1); }") {
        Err(Error::Build { log, .. }) => assert!(log.contains("nowhere"), "{log}"),
        other => panic!("{other:?}"),
    }
    Ok(())
}

#[test]
fn a_header_may_have_any_relative_name() -> Outcome {
    if role().is_none() {
        // No file of such a name may appear outside the temporary folder, or stay behind.
        let root = tempfile::tempdir()?;
        let driver_dir = root.path().join("a/b/driver");
        fs::create_dir_all(&driver_dir)?;
        passes(
            again("contained")
                .env("POCL_CACHE_DIR", &driver_dir)
                .env("TMPDIR", root.path()),
        );
        let count = |path: &str| fs::read_dir(root.path().join(path)).unwrap().count();
        assert_eq!([count(""), count("a"), count("a/b")], [1, 1, 1]);
        return Ok(());
    }
    let source = format!(
        "#include \"./a.h\"\n#include \"../a.h\"\n#include \"b.h\"\n#include \"../../lib/c.h\"\n\
         #define VALUE A + UP + B + C + D + E\n{STORE}"
    );
    let headers = [
        ("./a.h", "#define A 1"),
        ("../a.h", "#define UP 20"),
        ("./x/../b.h", "#define B 300"),
        (
            "../../lib/c.h",
            "#include \"d.h\"\n#include \"../e.h\"\n#define C 4000",
        ),
        ("../../lib/d.h", "#define D 50000"),
        ("../../e.h", "#define E 600000"),
    ];
    let with_headers = |program: ProgramBuilder| {
        (headers.iter()).fold(program, |all, (name, text)| all.header(*name, *text))
    };
    let program = with_headers(UNCACHED.program(&source));
    assert_eq!(stored(&UNCACHED, &program.build()?)?, 654_321);
    if !is_remote() {
        let by_macro = UNCACHED.program("#define NAME \"../../lib/all.h\"\n#include NAME");
        let by_macro = with_headers(by_macro).header("../../lib/all.h", source);
        assert_eq!(stored(&UNCACHED, &by_macro.build()?)?, 654_321);
    }
    let broken = UNCACHED
        .program("#include \"../x.h\"")
        .header("../x.h", "#error mind the gap");
    refused!(broken.build(), Build, "../x.h", "mind the gap");
    Ok(())
}

#[test]
fn options_may_have_quotes() -> Outcome {
    let root = tempfile::tempdir()?;
    let (spaced, cache) = (root.path().join("my headers"), root.path().join("cache"));
    fs::create_dir(&spaced)?;
    let context = builder()
        .fast_path(FastPath::Cache, true)
        .cache_dir(cache)
        .build()?;
    let value = |builder: ProgramBuilder| -> opencl_rt::Result<_> {
        let program = builder.build()?;
        Ok((stored(&context, &program)?, program.is_cached()))
    };
    for option in [
        r#"-D VALUE='"'"#,
        r#"-DQ='"' -D R='\"' -D VALUE=Q+R-34"#,
        "-D S=' ' -D VALUE=S+2",
        r#"-D Q='"' -D Q=17 -D VALUE=2*Q"#,
    ] {
        assert_eq!(
            value(context.program(STORE).option(option))?,
            (34, false),
            "{option}"
        );
    }
    for (number, flag) in [(1, "-I "), (2, "-I")] {
        fs::write(spaced.join("v.h"), format!("#define VALUE {number}\n"))?;
        let option = format!("{flag}\"{}\"", spaced.display());
        let program = context
            .program(format!("#include \"v.h\"\n{STORE}"))
            .option(option);
        assert_eq!(
            [value(program.clone())?, value(program)?],
            [(number, false), (number, true)]
        );
    }
    Ok(())
}
