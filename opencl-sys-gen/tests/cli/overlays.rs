//! `--overlay`: a user's own annotations on top of the built-in ones.

use std::ffi::OsString;

use opencl_rt_tests::{assert_mentions, future_headers, succeed, write};
use opencl_sys_gen::{Generator, Source};
use tempfile::TempDir;

use crate::{assert_refused, generate_into, generated, generator, text};

/// Writes overlays, and returns their folder and the arguments that name them.
fn overlays(files: &[(&str, &str)]) -> (TempDir, Vec<OsString>) {
    let (folder, mut args) = (tempfile::tempdir().unwrap(), Vec::new());
    for (name, text) in files {
        let format = if name.ends_with(".toml") {
            "format = 1\n"
        } else {
            ""
        };
        write(folder.path().join(name), format!("{format}{text}"));
        args.extend(["--overlay".into(), folder.path().join(name).into()]);
    }
    (folder, args)
}

#[test]
fn an_entry_replaces_the_one_of_its_key_and_the_others_stay() {
    let first = "functions.clFlush.raw_only = 'first'\nfunctions.clEnqueueTask.raw_only = 'first'";
    let second = r#"
        functions.clFlush.hazards = ["mine"]
        hazards.mine = { reason = "I say so", duty = "Take care." }"#;
    let (_folder, args) = overlays(&[("my-first.toml", first), ("2nd.toml", second)]);
    let built_in = succeed(generator().arg("coverage"));
    let report = succeed(generator().arg("coverage").args(args));
    let changed = report.lines().filter(|line| !built_in.contains(line));
    let changed = Vec::from_iter(changed.filter(|line| line.starts_with("cl")));
    assert_eq!(
        changed,
        [
            "clFlush: unsafe (I say so)",
            "clEnqueueTask: raw only (first)"
        ]
    );
}

#[test]
fn queries_rules_constants_and_requirements_are_replaced_one_by_one() {
    let overlay = r#"
        info.cl_device_info.keys.CL_DEVICE_NAME = "Vec<u8>"
        types.cl_long = ["CL_CHAR_MAX"]
        requires.cl_khr_fp16 = ["cl_khr_semaphore"]
        [[rules]]
        match = { options = "*const c_char" }
        params.options = "text"
        checks = ["split_options(options)"]"#;
    let (_folder, args) = overlays(&[("mine.toml", overlay)]);
    let tree = generated(&[&args[0], &args[1], &"--extensions", &"cl_khr_fp16"]);
    let keys = text(&tree, "src/api/info.rs");
    assert_mentions(
        keys,
        &[
            "CL_DEVICE_NAME: DeviceInfo<Vec<u8>>",
            "CL_DEVICE_VENDOR: DeviceInfo<String>",
        ],
    );
    assert_eq!(keys.matches("= CL_DEVICE_NAME:").count(), 1);
    let programs = text(&tree, "src/api/program.rs");
    assert!(programs.contains("split_options(") && !programs.contains("complete_options("));
    assert_mentions(
        text(&tree, "src/platform.rs"),
        &["CL_CHAR_MAX: cl_long", "CL_CHAR_MIN: cl_char"],
    );
    assert_mentions(text(&tree, "src/ext.rs"), &["cl_khr_semaphore"]);
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn an_entry_can_be_for_a_function_of_the_users_own_headers() {
    let (folder, args) = overlays(&[("mine.toml", "functions.clForesee.raw_only = 'mine'")]);
    let headers = future_headers(&folder.path().join("headers"));
    let report = succeed(
        generator()
            .args(["coverage", "--headers"])
            .arg(headers)
            .args(&args),
    );
    assert_mentions(&report, &["clForesee: raw only (mine)"]);
    assert_refused(
        &[&args[0], &args[1]],
        &["mine.toml", "no function `clForesee`"],
    );
}

#[test]
fn an_entry_for_a_function_that_the_selection_lacks_is_no_mistake() {
    let (folder, args) = overlays(&[("mine.toml", "functions.clSVMFree.raw_only = 'mine'")]);
    succeed(
        generate_into(&folder.path().join("out"))
            .args(args)
            .args(["--cl-version", "1.2"]),
    );
}

#[test]
fn a_mistake_names_the_overlay_and_the_nearest_name() {
    let rule = |rest| format!("[[rules]]\nmatch.options = '*const c_char'\n{rest}");
    let (stray_param, stray_guard) = (
        rule("params.option = 'text'"),
        rule("checks = ['not_emty(1)']"),
    );
    let toml = [
        ("functions.clFlsh.safe = true", "`clFlush`"),
        (
            "functions.clFlush = { safe = true, checks = ['distinkt(1)'] }",
            "`distinct`",
        ),
        ("function.clFlush.safe = true", "unknown field `function`"),
        (
            "info.cl_device_info.keys.CL_DEVICE_NAEM = 'String'",
            "`CL_DEVICE_NAME`",
        ),
        (
            "info.cl_device_info.keys.CL_DEVICE_NAME = 'Versoin'",
            "`Version`",
        ),
        (
            "info.cl_device_info.readers.CL_DEVICE_NAME = 'parent'",
            "no type in this file",
        ),
        ("hazards.lanch = { reason = '', duty = '' }", "`launch`"),
        ("by_type.cl_bool = 'from(Versoin)'", "`Version`"),
        ("types.cl_long = ['CL_CHAR_MAKS']", "`CL_CHAR_MAX`"),
        ("requires.cl_khr_fp15 = []", "`cl_khr_fp16`"),
        ("[[rules]]\nmatch.optons = '*const c_char'", "`options`"),
        (&stray_param, "`options`"),
        (&stray_guard, "`not_empty`"),
    ];
    let rust = [
        ("pub(crate) fn in_buffer() {}", "checks/bounds.rs too"),
        ("pub fn flush() {}", "has `flush` already"),
        ("\n#[cfg(lacks = \"clFlsh\")] fn f() {}", "mine.rs:2: "),
        ("fn f(", "do not pair"),
    ];
    let cases = toml.map(|case| ("mine.toml", case)).into_iter();
    let cases = cases.chain(rust.map(|case| ("mine.rs", case)));
    for (name, (text, cause)) in cases.chain([("mine.txt", ("", "`.toml` or `.rs`"))]) {
        let (_folder, args) = overlays(&[(name, text)]);
        assert_refused(&[&args[0], &args[1]], &[args[1].to_str().unwrap(), cause]);
    }
    assert_refused(
        &[&"--overlay", &"absent.toml"],
        &["absent.toml: cannot be read"],
    );
}

/// Each way in which Rust nests: an expression's start, what repeats, its middle, and what closes each level.
const NESTINGS: [[&str; 4]; 18] = [
    ["x as ", "&", "u8", ""],
    ["x as ", "*const ", "u8", ""],
    ["x as ", "Vec<", "u8", ">"],
    ["x as ", "Map<fn() -> u8, ", "u8", ">"],
    ["x as ", "<", "u8", " as A>::B"],
    ["x as ", "fn() -> ", "u8", ""],
    ["", "!", "x", ""],
    ["", "return ", "x", ""],
    ["", "|a, b| ", "x", ""],
    ["", "break 'a |a, b| ", "x", ""],
    ["", "x = ", "x", ""],
    ["_ = ", "{ 1 } + ", "x", ""],
    ["", "if x {} else ", "{}", ""],
    ["", "", "x", ".f()"],
    ["", "", "x", " as u8"],
    ["use ", "a::", "b;", ""],
    ["", "(", "x", ")"],
    ["", "(\")\", ", "x", ")"],
];

fn nested([start, open, middle, close]: [&str; 4], levels: usize) -> String {
    [start, &open.repeat(levels), middle, &close.repeat(levels)].concat()
}

#[test]
fn deep_rust_is_refused_wherever_it_stands() {
    let in_function = |nesting| format!("fn f() {{ {} }}", nested(nesting, 10_000));
    let (ty, value) = ("&".repeat(10_000) + "u8", "!".repeat(10_000) + "x");
    let entry = |key: String| format!("[functions.clFlush]\nsafe = true\n{key}");
    let toml = [
        format!("info.cl_device_info.keys.CL_DEVICE_NAME = '{ty}'"),
        format!("by_type.cl_bool = 'from({ty})'"),
        entry(format!("params.command_queue = 'from({ty})'")),
        entry(format!("returns = '{ty}'")),
        entry(format!("checks = ['{value}']")),
        entry(format!("before = ['{value};']")),
        entry(format!("before = [{}'x;']", "'!!!!!!!!!!', ".repeat(1000))),
        entry(format!("after = ['{value}']")),
        entry(format!("on_error = '{value}'")),
    ];
    let rust = NESTINGS.map(|nesting| ("mine.rs", in_function(nesting)));
    // No bracket holds too much, but each chain continues the one inside it.
    let chains = format!(
        "fn f() {{ {} }}",
        nested(["", "(", "x", &format!("){}", "?".repeat(90))], 30)
    );
    let rust = rust.into_iter().chain([("mine.rs", chains)]);
    for (name, text) in toml.map(|text| ("mine.toml", text)).into_iter().chain(rust) {
        let (_folder, args) = overlays(&[(name, &text)]);
        assert_refused(&[&args[0], &args[1]], &[name, " brackets"]);
    }
}

#[test]
fn rust_within_the_limits_is_read_however_long() {
    // About the most levels of each nesting that the limits allow.
    let levels = [
        120, 40, 60, 20, 24, 40, 120, 120, 60, 30, 120, 60, 40, 60, 120, 120, 30, 30,
    ];
    let deep = NESTINGS.into_iter().zip(levels).enumerate();
    let mut text = String::from_iter(deep.map(|(index, (nesting, levels))| {
        format!("fn deep_{index}() {{ {} }}\n", nested(nesting, levels))
    }));
    text += &"/// A line :-(\n".repeat(500);
    for (index, (around, each)) in [
        (
            "let _ = [@];",
            "A | B, 1 << 3, 1 << B, f() | 1, -f::<u8>(), ",
        ),
        ("match x { @ }", "A | B if a < b => &x, "),
        ("@", "if x {} let _ = &x; "),
    ]
    .into_iter()
    .enumerate()
    {
        let body = around.replace('@', &each.repeat(500));
        text += &format!("fn long_{index}() {{ {body} }}\n");
    }
    let (_folder, args) = overlays(&[("mine.rs", &text)]);
    let generator = Generator::new(Source::pinned().unwrap()).overlay(&args[1]);
    // A program's main thread has this much on Windows.
    let small = std::thread::Builder::new().stack_size(1 << 20);
    let files = small
        .spawn(move || generator.files())
        .unwrap()
        .join()
        .unwrap();
    assert!(files.unwrap().values().any(|file| file.ends_with(&text)));
}
