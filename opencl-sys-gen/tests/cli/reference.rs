//! The documentation of a generated crate: summaries, status codes and links.

use std::collections::BTreeSet;

use opencl_rt_tests::{assert_mentions, headers, write};

use crate::{Tree, assert_refused, generated, text};

/// The doc comment and the attributes above the first line that holds `declaration`.
fn head<'a>(tree: &'a Tree, file: &str, declaration: &str) -> &'a str {
    let (before, _) = text(tree, file).split_once(declaration).unwrap();
    before.rsplit("\n\n").next().unwrap()
}

fn sources(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.values().map(|bytes| str::from_utf8(bytes).unwrap())
}

#[test]
fn every_function_has_a_summary_and_every_status_code_a_meaning() {
    let tree = generated(&[]);
    let mut functions = 0;
    for file in ["src/functions.rs", "src/ext.rs"] {
        let items = text(&tree, file).split("\n\n");
        let items = items.flat_map(|item| item.split_inclusive("_fn,"));
        for item in items.filter(|i| i.contains("extern \"system\" fn cl") || i.ends_with("_fn,")) {
            let head = item.rsplit("pub struct Functions").next().unwrap();
            let first = head.split("/// ").nth(1).unwrap();
            assert!(
                !first.starts_with("Since ") && !first.starts_with("From "),
                "{item}"
            );
            functions += 1;
        }
    }
    assert!(functions > 240, "only {functions} functions were found");
    assert!(sources(&tree).all(|source| !source.contains("/// A status code.\n/// ")));
    assert_mentions(
        head(
            &tree,
            "src/constants.rs",
            "pub const CL_INVALID_KERNEL_NAME",
        ),
        &["A status code: the program has no kernel of this name."],
    );
    // What only the slice form does is left out of the raw function's summary.
    let raw = head(&tree, "src/functions.rs", "fn clBuildProgram");
    assert!(
        raw.starts_with("/// Compiles and links a program.\n"),
        "{raw}"
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn links_lead_to_pages_of_the_right_specification() {
    let tree = generated(&[]);
    let links = sources(&tree).flat_map(|source| source.split("[Specification](").skip(1));
    let pages = BTreeSet::from_iter(links.map(|link| link.split([')', '#']).next().unwrap()));
    let is_page = |link: &&str| link.ends_with(".html") || link.ends_with(".txt");
    assert!(pages.iter().all(is_page), "{pages:#?}");
    assert_mentions(
        head(&tree, "src/ext.rs", "pub mod cl_nv_device_attribute_query"),
        &["/extensions/nv/cl_nv_device_attribute_query.txt)"],
    );
    for (release, specification) in [("2025.06.13", "3.0-unified"), ("2026.05.29", "unified")] {
        let tree = generated(&[&"--headers", &headers(release)]);
        let link = format!("/specs/{specification}/html/OpenCL_API.html#clFlush)");
        assert_mentions(head(&tree, "src/functions.rs", "fn clFlush"), &[&link]);
    }
}

#[test]
fn an_overlay_replaces_texts_and_links() {
    let folder = tempfile::tempdir().unwrap();
    let overlay = folder.path().join("mine.toml");
    let with = |entries: &str| write(&overlay, format!("format = 1\n{entries}"));
    with(
        r#"statuses.CL_MAP_FAILURE = 'see "our" wiki \ */'
        summaries.clFlush = "Ours."
        pages."https://example.org/{vendor}/{name}" = ["cl_APPLE_*"]"#,
    );
    let tree = generated(&[&"--overlay", &overlay]);
    assert_mentions(
        text(&tree, "src/api/facts.rs"),
        &[r#""see \"our\" wiki \\ */""#],
    );
    assert_mentions(
        head(&tree, "src/functions.rs", "fn clFlush"),
        &["/// Ours.\n"],
    );
    assert_mentions(
        text(&tree, "src/ext.rs"),
        &["(https://example.org/APPLE/cl_APPLE_SetMem"],
    );

    for (entry, cause) in [
        ("statuses.CL_MAP_FAILUR = 'a'", "`CL_MAP_FAILURE`"),
        (
            "statuses.CL_DEVICE_NAME = 'a'",
            "no status code `CL_DEVICE_NAME`",
        ),
        ("summaries.clFlush = \"a\\nb\"", "must be one line"),
        (
            "pages.\"https://a\\nfn f() {}\" = ['cl_khr_icd']",
            "is no link",
        ),
        ("pages.'https://a' = ['cl_khr_idc']", "`cl_khr_icd`"),
        ("deprecated.CL_RGBA = 'soon'", "`soon` is no version"),
    ] {
        with(entry);
        assert_refused(&[&"--overlay", &overlay], &["mine.toml", cause]);
    }
}
