//! The output depends on what the headers say, and on nothing else.

use std::fs;
use std::path::Path;

use opencl_rt_tests::{pinned_headers, read_tree, root, succeed, write};
use opencl_sys_gen::Source;

use crate::{generate_into, generated, generator};

const BOM: &[u8] = b"\xEF\xBB\xBF";

fn crlf(bytes: Vec<u8>) -> Vec<u8> {
    String::from_utf8(bytes)
        .unwrap()
        .replace('\n', "\r\n")
        .into_bytes()
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn headers_as_windows_saves_them_give_the_built_in_crate() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("mes en-têtes #1/Köln");
    for (name, bytes) in read_tree(&pinned_headers()) {
        write(
            folder.join(name),
            [
                BOM,
                b"/* \xA9 Andr\xE9 */\r\n",
                &crlf(bytes),
                b"// na\xEFve",
            ]
            .concat(),
        );
    }
    let out = parent.path().join("sortie à part");
    let mut command = generate_into(&out);
    command.current_dir(&folder).args(["--headers", "."]);
    succeed(command.env(
        "BINDGEN_EXTRA_CLANG_ARGS",
        "--no-such-flag -include absent.h",
    ));
    assert!(crate::without_options(&out) == generated(&[]));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn the_parent_folder_gives_the_committed_ir() {
    let json = succeed(
        generator()
            .args(["ir", "--headers"])
            .arg(pinned_headers().parent().unwrap()),
    );
    assert!(json == opencl_rt_headers::IR);
    assert!(json == succeed(generator().arg("ir")));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn the_library_ignores_bindgens_flags_too() {
    const FLAGS: &str = "--target=i686-pc-windows-msvc -DCL_NO_PROTOTYPES -D CL_API_ENTRY=static";
    const VARIABLE: &str = "BINDGEN_EXTRA_CLANG_ARGS";
    if std::env::var(VARIABLE).is_ok_and(|flags| flags == FLAGS) {
        assert!(Source::open(pinned_headers()).unwrap() == Source::pinned().unwrap());
    } else {
        // A test cannot set a variable soundly, so it runs again in a process that has it.
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = succeed(
            again
                .args(["--ignored", "the_library_ignores_bindgens_flags_too"])
                .env(VARIABLE, FLAGS),
        );
        assert!(output.contains("1 passed"), "{output}");
    }
}

#[test]
fn an_ir_and_annotations_in_other_encodings_give_the_same_crate() {
    let folder = tempfile::tempdir().unwrap();
    let (ir, annotations) = (folder.path().join("ir é.json"), folder.path().join("notes"));
    for (name, bytes) in read_tree(&root().join("headers/annotations")) {
        write(annotations.join(name), [BOM, &crlf(bytes)].concat());
    }
    let json = opencl_rt_headers::IR;
    let sorted_keys = format!(
        "{:#}",
        serde_json::from_str::<serde_json::Value>(json).unwrap()
    );
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(json.encode_utf16())
        .flat_map(u16::to_le_bytes);
    let expected = generated(&[]);
    for bytes in [[BOM, &crlf(sorted_keys.into())].concat(), utf16.collect()] {
        fs::write(&ir, bytes).unwrap();
        assert!(generated(&[&"--headers", &ir, &"--annotations", &annotations]) == expected);
    }
}

#[test]
fn the_committed_crate_is_what_the_command_writes() {
    let check = [
        "generate",
        "--check",
        "--out",
        "opencl-rt/sys",
        "--deps-path",
        ".",
    ];
    let output = succeed(
        generator()
            .current_dir(root())
            .args(check)
            .env("LIBCLANG_PATH", Path::new("/absent")),
    );
    assert_eq!(output, "opencl-rt/sys is up to date\n");
    // The command leaves added files alone, and the committed crate must have none, and no record.
    let (committed, mut expected) = (read_tree(&root().join("opencl-rt/sys")), generated(&[]));
    expected.retain(|name, _| !name.ends_with("opencl-sys-gen.ir"));
    assert!(committed.keys().eq(expected.keys()));
}
