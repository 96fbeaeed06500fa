//! `diff`: what breaks Rust users, what only adds, and what is provisional.

use std::fs;

use opencl_rt_tests::{assert_mentions, headers, root, write};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{diff, generator};

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn from_2024_to_2025() {
    insta::assert_snapshot!(diff(&headers("2024.10.24"), &headers("2025.06.13"), &[]));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn from_2025_to_2026() {
    let options = ["--format", "markdown", "--deny-breaking"];
    insta::assert_snapshot!(diff(
        &headers("2025.06.13"),
        &headers("2026.05.29"),
        &options
    ));
}

/// The pinned IR with one more extension that is provisional, and a constant in it.
fn base() -> Value {
    let mut ir: Value =
        serde_json::from_slice(&fs::read(root().join("headers/ir.json")).unwrap()).unwrap();
    let origin = json!({"header": "a.h", "since": "1.0", "extension": "cl_a", "provisional": true});
    let constant = json!({"name": "CL_TRIAL", "type": {"primitive": "i32"}, "value": {"int": 1}, "origin": origin});
    list(&mut ir, "extensions").push(json!({"name": "cl_a", "origin": origin}));
    list(&mut ir, "constants").push(constant);
    ir
}

fn list<'a>(ir: &'a mut Value, name: &str) -> &'a mut Vec<Value> {
    ir[name].as_array_mut().unwrap()
}

fn item<'a>(ir: &'a mut Value, kind: &str, name: &str) -> &'a mut Value {
    let mut items = list(ir, kind).iter_mut();
    items.find(|item| item["name"] == name).unwrap()
}

fn file(ir: &Value) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    write(file.path(), ir.to_string());
    file
}

#[test]
fn each_change_has_its_impact() {
    let mut ir = base();
    let mut change = |kind, name, path: &str, value: Value| {
        let (parent, key) = path.rsplit_once('/').unwrap();
        item(&mut ir, kind, name).pointer_mut(parent).unwrap()[key] = value;
        name
    };
    let (ulong, first) = (json!({"named": "cl_ulong"}), "/signature/params/0");
    let breaking = [
        change("constants", "CL_DEVICE_NAME", "/value/int", json!(7)),
        change(
            "constants",
            "CL_DEVICE_BOARD_NAME_AMD",
            "/origin/extension",
            json!("cl_khr_icd"),
        ),
        change("constants", "CL_MEM_SIZE", "/origin/since", json!("1.1")),
        change("constants", "CL_RGBA", "/origin/provisional", json!(true)),
        change(
            "constants",
            "CL_R",
            "/origin/extension",
            json!("cl_khr_icd"),
        ),
        change(
            "functions",
            "clFlush",
            &format!("{first}/type"),
            ulong.clone(),
        ),
        change("types", "cl_pipe_info", "/kind/alias", ulong.clone()),
        change(
            "types",
            "cl_image_format",
            "/kind/record/fields/0/name",
            json!("order"),
        ),
        change("slots", "clFlush", "/signature/returns", ulong),
    ];
    let additive = [
        change("constants", "CL_MEM_TYPE", "/deprecated", json!(true)),
        change("constants", "CL_MEM_OFFSET", "/origin/since", json!("1.0")),
        change(
            "functions",
            "clFinish",
            &format!("{first}/name"),
            json!("queue"),
        ),
        change(
            "types",
            "cl_mem_info",
            "/kind/alias",
            json!({"named": "cl_bool"}),
        ),
    ];
    let provisional = [change("constants", "CL_TRIAL", "/value/int", json!(2))];
    list(&mut ir, "constants").retain(|constant| constant["name"] != "CL_BGRA");

    let (old, new) = (file(&base()), file(&ir));
    let report = diff(old.path(), new.path(), &["--format", "json"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        (&report["format"], &report["breaking"]),
        (&json!(1), &json!(true))
    );
    for (impact, mut expected) in [
        ("breaking", [&breaking[..], &["CL_BGRA"]].concat()),
        ("additive", additive.to_vec()),
        ("provisional", provisional.to_vec()),
    ] {
        let changes = report["changes"].as_array().unwrap().iter();
        let changes = changes.filter(|change| change["impact"] == impact);
        let mut names = Vec::from_iter(changes.map(|change| change["name"].as_str().unwrap()));
        names.sort_unstable();
        expected.sort_unstable();
        assert_eq!(names, expected, "{impact}");
    }
}

#[test]
fn only_a_break_is_denied_and_the_report_is_still_printed() {
    let without = |name: &str| {
        let mut ir = base();
        list(&mut ir, "constants").retain(|constant| constant["name"] != name);
        let (old, new) = (file(&base()), file(&ir));
        let mut diff = generator();
        diff.args(["diff", "--deny-breaking"]);
        let output = diff.args([old.path(), new.path()]).output().unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    let (status, report) = without("CL_BGRA");
    assert_eq!(status, Some(1));
    assert_mentions(
        &report,
        &[
            "removed constant CL_BGRA",
            "This breaks Rust users: 1 breaking",
        ],
    );
    let (status, report) = without("CL_TRIAL");
    assert_eq!(status, Some(0));
    assert_mentions(&report, &["removed constant CL_TRIAL", "Nothing breaks"]);
}

#[test]
fn a_string_stays_text_in_markdown() {
    let mut ir = base();
    let name = item(&mut ir, "constants", "CL_KHR_ICD_EXTENSION_NAME");
    name["value"]["text"] = json!("``\n# <b>");
    let (old, new) = (file(&base()), file(&ir));
    assert_mentions(
        &diff(old.path(), new.path(), &["--format", "markdown"]),
        &["\n    - ``` value: \"cl_khr_icd\" -> \"``\\n# <b>\" ```\n"],
    );
}
