//! A constant has exactly C's value, or is refused with its place and name.

use opencl_rt_tests::{assert_mentions, copy_tree, edit, fail, root, succeed, write};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{generated, generator, text};

/// The smallest release that the generator takes, with `text` as its `cl.h` from line 2 on.
fn release(text: &[u8]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let header = |name, text: &[u8]| {
        write(
            folder.path().join(name),
            [b"#pragma once\n", text, b"\n"].concat(),
        );
    };
    header("cl_version.h", b"#define CL_VERSION_1_0 1");
    header(
        "cl_platform.h",
        b"typedef int cl_int; typedef unsigned cl_uint; typedef struct _id *cl_platform_id;",
    );
    header(
        "cl_icd.h",
        b"int clCall(int a); typedef struct _cl_icd_dispatch { int (*clCall)(int a); } cl_icd_dispatch;",
    );
    header("cl.h", text);
    folder
}

#[track_caller]
fn refused(text: &[u8], parts: &[&str]) {
    let folder = release(text);
    let error = fail(generator().args(["ir", "--headers"]).arg(folder.path()));
    let place = format!("{}:2: ", folder.path().join("cl.h").display());
    assert_mentions(&error, &[&[&*place], parts].concat());
}

#[track_caller]
fn macro_refused(body: impl AsRef<[u8]>, cause: &str) {
    refused(
        &[b"#define CL_A ", body.as_ref()].concat(),
        &["`CL_A`", cause],
    );
}

#[test]
fn unusual_constants_have_their_c_value() {
    let (int, text) = (|n: i64| json!({"int": n}), |s: &str| json!({"text": s}));
    let cases = [
        ("(1 << 31)", "i32", int(-0x8000_0000)),
        ("(~0 << 4)", "i32", int(-16)),
        ("(1ULL << 40)", "u64", int(1 << 40)),
        ("(0u - 1)", "u32", int(0xFFFF_FFFF)),
        ("(-7 / 2 * 10 + -7 % 2)", "i32", int(-31)),
        ("(0 ? 1 / 0 : 2)", "i32", int(2)),
        ("(1 ? 2 : 1 << 40)", "i32", int(2)),
        ("((int)2.9)", "i32", int(2)),
        ("010", "i32", int(8)),
        ("(1.0 / 0)", "f64", json!({"float": "inf"})),
        ("((float)1e50)", "f32", json!({"float": "inf"})),
        ("'ab'", "i32", int(0x6162)),
        (r"'\0'", "i32", int(0)),
        (r"'\xff'", "i32", int(-1)),
        ("L'é'", "i32", int(0xE9)),
        ("u'w'", "u16", int(0x77)),
        (r#"(("c"))"#, "", text("c")),
        (r#"u8"w""#, "", text("w")),
        (r#"("a" "b")"#, "", text("ab")),
        (r#""a\\000""#, "", text(r"a\000")),
        (r#""é\xc3\xa9\u00e9\n\"\101""#, "", text("ééé\n\"A")),
    ];
    // Only a name with `CL_` becomes a constant, so the first macro may be anything.
    let mut header = String::from("#define OTHER (1 / 0)\n#define CL_BUILT __DATE__\n");
    for (index, (body, ..)) in cases.iter().enumerate() {
        header += &format!("#define CL_A{index} {body}\n");
    }
    let folder = release(header.as_bytes());
    let ir = succeed(generator().args(["ir", "--headers"]).arg(folder.path()));
    let ir: Value = serde_json::from_str(&ir).unwrap();
    let constants = ir["constants"].as_array().unwrap();
    assert_eq!(constants.len(), cases.len(), "{constants:?}");
    for (constant, (body, primitive, value)) in constants.iter().zip(cases) {
        let found = constant["type"]["primitive"].as_str().unwrap_or_default();
        assert_eq!((found, &constant["value"]), (primitive, &value), "{body}");
    }
}

#[test]
fn arithmetic_that_c_does_not_define_is_refused() {
    for (body, cause) in [
        ("(1 / 0)", "division by zero"),
        ("(1 % 0);", "division by zero"),
        ("((float)(1 / 0))", "division by zero"),
        ("((-2147483647 - 1) / -1)", "outside the range"),
        ("((-9223372036854775807LL - 1) % -1)", "outside the range"),
        ("(-(-2147483647 - 1))", "outside the range"),
        ("(65536 * 65536)", "outside the range"),
        ("((int)1e30)", "outside the range"),
        ("(1 << 32)", "shift count"),
        ("(1 >> -1)", "shift count"),
        ("((~0 << 4) + (1 << 40))", "shift count"),
        ("(1UL << 40)", "on a 32-bit target"),
        ("(1 / OTHER)\n#define OTHER 0", "division by zero"),
    ] {
        macro_refused(body, cause);
    }
    refused(b"enum { CL_A = 2147483647 + 1 };", &["does not define"]);
    refused(
        b"enum { CL_A = (-2147483647 - 1) / -1 };",
        &["does not define"],
    );
}

#[test]
fn a_literal_that_rust_cannot_hold_is_refused() {
    for (body, cause) in [
        (r#"L"w""#, "wide string"),
        (r#"(u"w")"#, "wide string"),
        (r#""a" U"b""#, "wide string"),
        (r#""a\0b""#, "NUL byte"),
        (r#""\xff""#, "not UTF-8"),
        (r#""\x100""#, "out of range"),
        ("'é'", "too large"),
        ("99999999999999999999999", "too large"),
        ("09", "invalid digit"),
        ("0.1L", "wider than 64 bits"),
        ("((__int128)1 << 100)", "wider than 64 bits"),
    ] {
        macro_refused(body, cause);
    }
    for latin1 in [&b"\"caf\xE9\""[..], b"L'\xE9'", b"sizeof(\"\xE9\")"] {
        macro_refused(latin1, "not UTF-8");
    }
}

#[test]
fn a_heading_is_the_same_in_latin_1_and_utf_16() {
    let text = "/* cl_device_info\u{a0}- by André */\n#define CL_A 1";
    let latin1 = release(&Vec::from_iter(text.chars().map(|letter| letter as u8)));
    let utf16 = release(b"");
    let units = format!("\u{feff}{text}");
    let bytes = Vec::from_iter(units.encode_utf16().flat_map(u16::to_be_bytes));
    write(utf16.path().join("cl.h"), bytes);
    for folder in [latin1, utf16] {
        let ir = succeed(generator().args(["ir", "--headers"]).arg(folder.path()));
        assert_mentions(&ir, &[r#""heading":"cl_device_info - by""#]);
    }
}

/// Users' copies of `constants.toml` have the table `mistyped`.
#[test]
fn a_stored_table_of_mistyped_constants_gives_them_their_types() {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&root().join("headers/annotations"), folder.path());
    let file = folder.path().join("constants.toml");
    let type_is = |ty: &str| {
        let tree = generated(&[&"--annotations", &folder.path()]);
        let module = text(
            &tree,
            "src/extensions/cl_intel_advanced_motion_estimation.rs",
        );
        assert_mentions(module, &[&format!("CL_ME_VERSION_LEGACY_INTEL: {ty} =")]);
    };
    edit(&file, "\"CL_ME_*\", ", "");
    type_is("cl_device_info");
    edit(
        &file,
        "[groups]",
        "[mistyped]\ncl_uint = [\"CL_ME_*\"]\n\n[groups]",
    );
    type_is("cl_uint");
}
