//! Bad input gets a message with the file and the cause, and nothing is written.

use std::fs;

use opencl_rt_headers::IR;
use opencl_rt_tests::{assert_mentions, copy_tree, edit, fail, root, system_headers, write};
use opencl_sys_gen::{Dependencies, Generator, Source};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{assert_refused, generator};

/// Gives the header `name` of a copy the text that `change` returns, or removes it.
#[track_caller]
fn header_refused(name: &str, change: impl FnOnce(String) -> Option<String>, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&system_headers(), folder.path());
    let path = folder.path().join(name);
    match change(fs::read_to_string(&path).unwrap()) {
        Some(text) => write(path, text),
        None => fs::remove_file(path).unwrap(),
    }
    assert_refused(
        &[&"--headers", &folder.path()],
        &[folder.path().to_str().unwrap(), name, cause],
    );
}

#[test]
fn a_missing_empty_or_cut_off_header() {
    header_refused("cl.h", |_| None, "is missing");
    header_refused("cl_egl.h", |_| None, "file not found");
    header_refused("cl_layer.h", |_| Some(String::new()), "is empty");
    header_refused("cl_gl.h", |text| Some(text[..300].into()), "cut off");
    header_refused(
        "cl.h",
        |text| Some(text[..text.len() / 2].into()),
        "cut off",
    );
    header_refused(
        "cl_ext.h",
        |text| Some(text[..text.find("cl_int* errcode_ret").unwrap()].into()),
        "cut off",
    );
    header_refused("cl_gl.h", |text| Some(text + "\0"), "is not text");
    header_refused(
        "cl_gl.h",
        |text| Some(text + "cl_nonsense clBroken(void);\n"),
        "unknown type name",
    );
    assert_refused(&[&"--headers", &"/absent"], &["/absent", "does not exist"]);
    assert_refused(
        &[&"--headers", &system_headers().join("cl.h")],
        &["cl.h", "give the folder"],
    );
}

#[test]
fn a_header_beyond_the_limits() {
    let doubling: String = (0..30)
        .map(|n| format!("#define CL_X{} (CL_X{n} + CL_X{n})\n", n + 1))
        .collect();
    let chain: String = (0..40)
        .map(|n| format!("typedef cl_t{n} cl_t{};\n", n + 1))
        .collect();
    for addition in [
        " ".repeat(33 << 20),
        format!(
            "#define CL_X {}1{}\n",
            "(".repeat(100_000),
            ")".repeat(100_000)
        ),
        format!("typedef int {}x;\n", "*".repeat(100_000)),
        "#if 1\n".repeat(1000) + &"#endif\n".repeat(1000),
        doubling + "#if CL_X30\n#endif\n",
        format!(
            "#define TWICE(x) x + x\nint x[{}1{}];\n",
            "TWICE(".repeat(30),
            ")".repeat(30)
        ),
        format!("typedef int cl_t0;\n{chain}"),
    ] {
        header_refused("cl_gl.h", |text| Some(text + &addition), "limit");
    }
}

#[test]
fn a_missing_libclang() {
    let empty = tempfile::tempdir().unwrap();
    let error = fail(
        generator()
            .args(["ir", "--headers"])
            .arg(system_headers())
            .env("LIBCLANG_PATH", empty.path()),
    );
    assert_mentions(
        &error,
        &[
            "needs libclang",
            "apt-get install libclang1",
            "LIBCLANG_PATH",
        ],
    );
}

#[test]
fn a_damaged_or_newer_ir() {
    let edited = |from: &str, to: &str| IR.replacen(from, to, 1);
    let bool_type = r#""cl_bool","kind":{"alias":{"named":"cl_uint"}"#;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("release.json");
    for (text, cause) in [
        (String::new(), "is empty"),
        (IR[..IR.len() / 2].into(), "EOF while parsing"),
        ("[".repeat(100_000), "damaged IR"),
        (
            edited("\"format\": 1", "\"format\": 2, \"novelty\": []"),
            "format 2, which is newer",
        ),
        (
            edited("\"signature\"", "\"signatur\""),
            "unknown field `signatur`",
        ),
        (
            edited("\"name\":\"CL_TRUE\"", "\"name\":\"CL TRUE\""),
            "no C identifier",
        ),
        (
            edited(bool_type, &bool_type.replace("cl_uint", "cl_absent")),
            "missing type `cl_absent`",
        ),
        (
            edited(bool_type, &bool_type.replace("cl_uint", "cl_bool")),
            "contains itself",
        ),
        (
            edited("\"slot\":0", "\"slot\":7"),
            "its slot holds another function",
        ),
        (
            edited("\"int\":8}", "\"int\":99999999999}"),
            "its value is no `i32`",
        ),
    ] {
        write(&path, text);
        assert_refused(&[&"--headers", &path], &["release.json", cause]);
    }
}

#[test]
fn a_misspelled_or_stale_annotation() {
    for (file, from, to, cause) in [
        (
            "constants.toml",
            "[headings]",
            "[heading]",
            "unknown field `heading`",
        ),
        (
            "constants.toml",
            "\"CL_RUNNING\"",
            "\"CL_RUNING\"",
            "`CL_RUNNING`",
        ),
        ("constants.toml", "cl_uchar =", "cl_uchr =", "`cl_uchar`"),
        (
            "constants.toml",
            "\"cl_semaphore_type\" =",
            "\"cl_semafore_type\" =",
            "no heading `cl_semafore_type`",
        ),
        (
            "constants.toml",
            "\"CL_UCHAR_MAX\"",
            "\"CL_INT_MAX\"",
            "the value of `CL_INT_MAX` is no `cl_uchar`",
        ),
        ("constants.toml", "format = 1", "format = 2", "has format 2"),
        (
            "extensions.toml",
            "format = 1",
            "",
            "lacks the line `format = 1`",
        ),
        (
            "extensions.toml",
            "cl_khr_gl_event",
            "cl_khr_gl_events",
            "no extension `cl_khr_gl_events`",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        copy_tree(&root().join("headers/annotations"), folder.path());
        edit(folder.path().join(file), from, to);
        assert_refused(&[&"--annotations", &folder.path()], &[file, cause]);
    }
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// A hand-edited or badly merged IR is either still a release, or an error that names it.
    #[test]
    fn no_edit_of_the_ir_panics(line in 0..IR.lines().count(), word in 0..200_usize, edit in 0..6_usize) {
        let mut lines: Vec<String> = IR.lines().map(String::from).collect();
        let mut words: Vec<&str> = IR.lines().nth(line).unwrap().split('"').collect();
        let at = word % words.len();
        words[at] = ["", "cl_icd_dispatch", "self", "void", "1.1", ""][edit];
        lines[line] = if edit == 5 { String::new() } else { words.join("\"") };

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("edited.json");
        write(&path, lines.join("\n"));
        match Source::open(path) {
            Ok(source) => {
                let changes = Generator::new(source).check(folder.path().join("out"), &Dependencies::Path(root().into()));
                prop_assert!(changes.is_ok_and(|changes| !changes.is_empty()));
            }
            Err(error) => prop_assert!(error.to_string().contains("edited.json"), "{}", error),
        }
    }
}
