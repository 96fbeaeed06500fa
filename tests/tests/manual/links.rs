//! Every link leads somewhere, and no page is forgotten.

use std::fs;

use opencl_rt_tests::root;

use crate::markdown::Page;

/// The pages in `docs`, by their paths from the checkout.
fn pages() -> Vec<String> {
    let files = fs::read_dir(root().join("docs")).unwrap();
    let paths = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    let pages = Vec::from_iter(paths.filter(|path| path.ends_with(".md")));
    assert!(pages.iter().any(|path| path == "docs/guide.md"));
    pages
}

#[test]
fn every_link_and_anchor_resolves() {
    let (mut broken, mut checked) = (Vec::new(), 0);
    for name in pages().into_iter().chain(["README.md".into()]) {
        let path = root().join(&name);
        for link in Page::read(&path).links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => path.clone(),
                _ => path.with_file_name(file),
            };
            let has_anchor = || {
                Page::read(&target)
                    .anchors()
                    .any(|heading| heading == anchor)
            };
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{name}: {link}"));
            }
            checked += 1;
        }
    }
    assert!(checked > 50, "only {checked} links were found");
    assert!(broken.is_empty(), "broken links: {broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read(&root().join("README.md"));
    for name in pages() {
        assert!(readme.links().any(|link| link == name), "{name}");
    }
}

#[test]
fn every_page_with_rust_code_is_among_the_doctests() {
    let doctests = fs::read_to_string(root().join("tests/src/manual.rs")).unwrap();
    for name in pages() {
        let blocks = Page::read(&root().join(&name)).blocks;
        let has_rust = blocks.iter().any(|block| block.language == "rust");
        assert!(
            !has_rust || name == "docs/guide.md" || doctests.contains(&name),
            "add {name} to tests/src/manual.rs"
        );
    }
}
