//! The public signatures of every shipped crate, as rustdoc shows them. A line that disappears or
//! changes in these snapshots breaks someone's program.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use opencl_rt_tests::{read_tree, root, skips_on_this_rust, succeed};

/// Where each signature starts and ends in a page.
const SIGNATURES: [(&str, &str); 3] = [
    ("<pre class=\"rust item-decl\">", "</pre>"),
    ("<h3 class=\"code-header\">", "</h3>"),
    ("<h4 class=\"code-header\">", "</h4>"),
];

/// Traits that rustdoc lists and that no program can name.
const HIDDEN: [&str; 2] = ["StructuralPartialEq", "FromRaw"];

fn text(html: &str) -> String {
    let mut pieces = html.split('<');
    let first = pieces.next().unwrap_or_default().to_owned();
    let plain = pieces.fold(first, |text, piece| {
        let (tag, rest) = piece.split_once('>').unwrap_or_default();
        text + if tag.starts_with("div") { " " } else { "" }
            + if tag == "span" && rest.starts_with("Show ") {
                ""
            } else {
                rest
            }
    });
    let plain = plain
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&#39;", "'")
        .replace("&amp;", "&");
    let words: Vec<_> = plain.split_whitespace().collect();
    words
        .join(" ")
        .replace("( ", "(")
        .replace(", )", ")")
        .replace(" ⓘ", "")
        .replace("]pub", "] pub")
}

/// The item, its own members, and the traits that it has, with `Send` and `Sync` but no other
/// automatic or blanket one.
fn signatures(page: &str) -> Vec<String> {
    let foreign = ["id=\"blanket-implementations\"", "id=\"aliased-type\""];
    let page = foreign
        .iter()
        .fold(page, |page, start| page.split(start).next().unwrap_or(page));
    let section = |id: &str| page.find(&format!("<h2 id=\"{id}")).unwrap_or(page.len());
    let automatic = section("synthetic-implementations");
    let borrowed = [
        "deref-methods",
        "trait-implementations",
        "foreign-impls",
        "implementors",
    ]
    .map(section);
    let members_end = borrowed
        .into_iter()
        .min()
        .unwrap_or_default()
        .min(automatic);
    let mut found = Vec::new();
    for (open, close) in SIGNATURES {
        for (at, _) in page.match_indices(open) {
            let signature = text(page[at..].split(close).next().unwrap_or_default());
            let is_impl = open.starts_with("<h3");
            let wanted = if at > automatic {
                ["Send for", "Sync for"]
                    .iter()
                    .any(|name| signature.contains(name))
            } else {
                (at < members_end || is_impl) && !HIDDEN.iter().any(|name| signature.contains(name))
            };
            found.extend(wanted.then_some((at, signature)));
        }
    }
    // rustdoc's order of trait implementations differs between runs.
    found.sort_by_key(|(at, signature)| {
        if *at < members_end {
            (*at, String::new())
        } else {
            (members_end, signature.clone())
        }
    });
    found.into_iter().map(|(_, signature)| signature).collect()
}

fn surface(folder: &Path, wanted: impl Fn(&Path) -> bool) -> String {
    let mut items = BTreeSet::new();
    for (path, page) in read_tree(folder)
        .into_iter()
        .filter(|(path, _)| wanted(path))
    {
        // bytemuck's traits are only re-exported, and their pages change with its releases.
        let page_of = |name| ["trait", "derive"].map(|kind| format!("{kind}.{name}.html"));
        if (["Pod", "Zeroable"].into_iter().flat_map(page_of)).any(|page| path.ends_with(page)) {
            continue;
        }
        let lines = signatures(&String::from_utf8_lossy(&page));
        let module = path
            .parent()
            .unwrap()
            .iter()
            .map(|name| format!("{}:: ", name.display()));
        if !lines.is_empty()
            && path
                .extension()
                .is_some_and(|extension| extension == "html")
        {
            items.insert(format!(
                "{}{}\n",
                module.collect::<String>(),
                lines.join("\n    ")
            ));
        }
    }
    items.into_iter().collect()
}

#[test]
fn public_signatures() {
    if skips_on_this_rust() {
        return;
    }
    // The same command as in `cargo xtask ci lints`, so it is not done twice.
    let mut doc = Command::new(env!("CARGO"));
    doc.args("doc --workspace --all-features --locked --no-deps --lib".split(' '));
    succeed(doc.current_dir(root()).env("RUSTDOCFLAGS", "-D warnings"));
    let docs = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("doc");

    for name in [
        "opencl_macros",
        "opencl_rt",
        "opencl_rt_core",
        "opencl_rt_headers",
        "opencl_sys_gen",
    ] {
        insta::assert_snapshot!(
            name,
            surface(&docs.join(name), |path| !path.starts_with("sys"))
        );
    }
    let sys = docs.join("opencl_rt_sys");
    insta::assert_snapshot!(
        "opencl_rt_sys",
        surface(&sys, |path| !path.starts_with("api"))
    );
    insta::assert_snapshot!("opencl_rt_sys_api", surface(&sys.join("api"), |_| true));
}

#[test]
fn every_function_outside_the_tables_is_called_by_a_test() {
    let read = |folder| {
        let files = read_tree(&root().join(folder)).into_iter();
        let core = files.filter(|(path, _)| !path.starts_with("ext"));
        core.map(|(_, bytes)| String::from_utf8(bytes).unwrap())
            .collect::<String>()
    };
    let (declarations, tests) = (
        read("opencl-rt/sys/src/api"),
        read("tests/tests/api") + &read("tests/tests/layer"),
    );
    let words: BTreeSet<&str> = tests
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    let names = declarations
        .split("#[name(")
        .skip(1)
        .filter_map(|rest| rest.split(')').next());
    let (called, others): (Vec<_>, Vec<_>) = names.partition(|name| words.contains(name));
    assert!(
        called.len() > 100 && others.is_empty(),
        "no test calls {others:?}"
    );
}
