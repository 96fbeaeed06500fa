//! `extend`: one file for a vendor's or a library's header.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use opencl_rt_tests::{
    assert_mentions, copy_tree, edit, fail, fixture, pinned_headers, succeed, write,
};
use tempfile::TempDir;

use crate::{generate_into, generator};

const TWO_FUNCTIONS: &str = "\
#include <CL/cl.h>
#define cl_acme_pair 1
extern CL_API_ENTRY cl_int CL_API_CALL
clEnqueueFirstACME(cl_command_queue command_queue, cl_mem buffer, cl_uint num_events_in_wait_list,
                   const cl_event *event_wait_list, cl_event *event);
typedef cl_int (CL_API_CALL *clSecondACME_fn)(cl_device_id device, const char *name);
";

/// A folder with these files, and a copy of the made-up vendor's.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&fixture("acme"), folder.path());
    for (name, text) in files {
        write(folder.path().join(name), text);
    }
    folder
}

/// The command with these words, in `folder`.
fn run(folder: impl AsRef<Path>, words: &str) -> Command {
    let mut command = generator();
    command.current_dir(folder).args(words.split(' '));
    command
}

const BLAS: &str = "acme_blas.h --library acme --overlay blas.toml";
const SCAN: &str = "cl_acme_scan.h --overlay scan.toml --overlay scan_guards.rs";

#[test]
fn two_functions_give_a_short_file_with_nothing_of_khronos() {
    let folder = folder(&[("pair.h", TWO_FUNCTIONS)]);
    let rust = succeed(&mut run(&folder, "extend pair.h --sys opencl-rt::sys"));
    assert!(
        rust.lines().count() < 300 && !rust.contains("#!["),
        "{rust}"
    );
    assert!(!rust.contains("pub type cl_") && !rust.contains("clFlush"));
    insta::assert_snapshot!(rust);
}

#[test]
fn a_library_and_the_coverage_of_each_header() {
    let acme = fixture("acme");
    insta::assert_snapshot!(
        "library",
        succeed(&mut run(&acme, &format!("extend {BLAS}")))
    );
    let reports = [SCAN, BLAS, "cl_acme_scan.h", "acme_blas.h --library acme"];
    let reports = reports.map(|words| {
        format!(
            "$ {words}\n{}",
            succeed(&mut run(&acme, &format!("coverage {words}")))
        )
    });
    insta::assert_snapshot!("coverage", reports.join("\n"));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn out_writes_once_check_notices_an_edit_and_other_files_are_safe() {
    let folder = folder(&[("mine.rs", "// mine")]);
    let extend = |rest: &str| run(&folder, &format!("extend {BLAS} {rest}"));
    assert_mentions(&fail(&mut extend("--out a/b.rs --check")), &["out of date"]);
    for rest in ["--out a/b.rs", "--sys base"] {
        let output = extend(rest).output().unwrap();
        assert_mentions(
            &String::from_utf8_lossy(&output.stderr),
            &[
                "warning: no slice form for `acme_dump`",
                "warning: `acme_log` is left out: it is variadic",
            ],
        );
    }
    assert_mentions(
        &succeed(&mut extend("--out a/b.rs --check")),
        &["up to date"],
    );
    edit(folder.path().join("acme_types.h"), "= 101", "= 111");
    assert_mentions(&fail(&mut extend("--out a/b.rs --check")), &["out of date"]);
    assert_mentions(
        &fail(&mut extend("--out mine.rs")),
        &["not a generated file"],
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn encodings_line_ends_and_the_khronos_release_make_no_difference() {
    let expected = succeed(&mut run(fixture("acme"), &format!("extend {BLAS}")));
    let savers: [fn(&str) -> Vec<u8>; 2] = [
        |text| {
            format!(
                "\u{feff}{}",
                text.replace('\n', "\r\n").replace("made-up", "mäde-up ☃")
            )
            .into()
        },
        |text| {
            Vec::from_iter(
                format!("\u{feff}{text}")
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes),
            )
        },
    ];
    for save in savers {
        let folder = folder(&[]);
        for path in
            ["acme_blas.h", "acme_types.h", "blas.toml"].map(|name| folder.path().join(name))
        {
            write(&path, save(&fs::read_to_string(&path).unwrap()));
        }
        assert_eq!(
            succeed(&mut run(&folder, &format!("extend {BLAS}"))),
            expected
        );
    }
    // The tests' set-up installs the system's headers.
    let mut with_systems = generator();
    with_systems
        .current_dir(fixture("acme"))
        .arg("extend")
        .args(BLAS.split(' '));
    assert_eq!(succeed(&mut with_systems), expected);
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn includes_are_followed_and_khronos_items_are_left_to_the_base_crate() {
    let folder = folder(&[
        ("all.h", "#define WANTED\n#include \"sdk/acme/top.h\"\n"),
        (
            "sdk/acme/top.h",
            "#include <acme/inner/deep.h>\n#include <OpenCL/cl.h>\n",
        ),
        (
            "sdk/acme/inner/deep.h",
            "#pragma once\n#include \"../top.h.in\"\n#ifdef WANTED\n#define DEEP (TOP + 1)\n#endif\n",
        ),
        ("sdk/acme/top.h.in", "#define TOP 4\n"),
    ]);
    assert_mentions(
        &succeed(&mut run(&folder, "extend all.h")),
        &["DEEP: cl_int = 5;"],
    );

    // A vendor's SDK, whose `cl_ext.h` is Khronos's with more at the end.
    copy_tree(&pinned_headers(), &folder.path().join("CL"));
    let ext = folder.path().join("CL/cl_ext.h");
    write(&ext, fs::read_to_string(&ext).unwrap() + TWO_FUNCTIONS);
    let rust = succeed(&mut run(&folder, "extend CL/cl_ext.h --headers CL"));
    assert_mentions(&rust, &["fn clEnqueueFirstACME(", "fn clSecondACME("]);
    assert!(rust.lines().count() < 300, "{rust}");
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn drafts_of_provisional_extensions_are_left_out_and_a_use_of_one_gives_a_warning() {
    let folder = folder(&[(
        "uses.h",
        "#include <CL/cl_ext.h>\ncl_int record(cl_command_buffer_khr to);\n",
    )]);
    let older = opencl_rt_tests::headers("2024.10.24");
    let mut command = run(&older, "extend cl_ext.h --headers .");
    assert!(!succeed(&mut command).contains("cl_command_buffer_khr"));
    let output = run(&folder, "extend uses.h --library x --out x.rs")
        .output()
        .unwrap();
    assert_mentions(
        &String::from_utf8_lossy(&output.stderr),
        &["`cl_command_buffer_khr`", "feature `provisional`"],
    );
}

#[test]
fn a_bad_header_or_option_is_named_and_nothing_is_written() {
    let folder = folder(&[
        ("broken.h", "#include <CL/cl.h>\n\ncl_innt f(void);\n"),
        ("lost.h", "#include \"absent.h\"\n"),
        ("loop.h", "#include \"loop.h\"\n"),
        (
            "far.h",
            "#include <mylib/version.h>\n#if MYLIB_API >= 2\nint a;\n#endif\n",
        ),
        ("empty.h", ""),
        ("bits.h", "struct bits { int a : 3; };\n"),
    ]);
    for (words, parts) in [
        ("broken.h", &["broken.h:3: ", "cl_innt"][..]),
        ("lost.h", &["lost.h:1: ", "absent.h"]),
        ("loop.h", &["loop.h:1: ", "nested too deeply"]),
        ("empty.h", &["empty.h: declares nothing"]),
        ("far.h", &["far.h:1: ", "mylib/version.h", "`-I DIR`"]),
        (
            "bits.h",
            &["bits.h: nothing is bound", "`bits`", "bit-fields"],
        ),
        ("absent.h", &["absent.h: cannot be read"]),
        (".", &["is a folder"]),
        (
            "acme_blas.h",
            &["`acme_create_plan` belongs to no extension", "--library"],
        ),
        ("acme_blas.h --library lib/acme", &["names no library"]),
        ("cl_acme_scan.h --sys a;b", &["no Rust path"]),
        (
            "cl_acme_scan.h --headers scan.toml",
            &["scan.toml: is no folder"],
        ),
        ("cl_acme_scan.h --headers .", &["cl.h: is missing"]),
    ] {
        assert_mentions(
            &fail(&mut run(&folder, &format!("extend {words} --out out.rs"))),
            parts,
        );
        assert!(!folder.path().join("out.rs").exists());
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn each_entry_of_an_overlay_must_match_and_must_fit() {
    let lanes = |word: &str| {
        format!("functions.clGetLanesACME = {{ safe = true, params.lanes = '{word}' }}")
    };
    let list = |ty: &str| {
        lanes(&format!(
            "list({ty}, capacity = num_entries, found = num_lanes)"
        ))
    };
    let cases: &[(&str, &str)] = &[
        (
            "functions.clGetLanesACEM.safe = true",
            "nearest names are `clGetLanesACME`",
        ),
        (
            "functions.clGetLanesACME.saef = true",
            "nearest name is `safe`",
        ),
        ("functions.clGetLanesACME.params.lane = 'pass'", "`lanes`"),
        (
            "functions.clFlush.raw_only = 'no'",
            "`clFlush` is the base crate's",
        ),
        (
            "flags.cl_mem_flags.prefix = 'CL_'",
            "`cl_mem_flags` is the base crate's",
        ),
        (
            "flags.cl_scan_flag_acme.prefix = 'CL_'",
            "`cl_scan_flags_acme`",
        ),
        (
            "info.cl_device_info.keys.CL_DEVICE_LANE_COUNT_ACEM = 'u32'",
            "`CL_DEVICE_LANE_COUNT_ACME`",
        ),
        (
            "info.cl_device_info.keys.CL_DEVICE_LANE_COUNT_ACME = 'cl_buffer_region'",
            "does not cross",
        ),
        ("handles.cl_scaner_acme = 'Scanner'", "`cl_scanner_acme`"),
        (
            "handles.cl_scanner_acme = 'Scanner'",
            "needs `counts = \"Scanner\"`",
        ),
        (
            "functions.clGetLanesACME.extension = 'cl_acme_scam'",
            "`cl_acme_scan`",
        ),
        ("statuses.CL_INVALID_LANE = 'no'", "`CL_INVALID_LANE_ACME`"),
        (
            "types.cl_long = ['CL_CHAR_MAX']",
            "no constant `CL_CHAR_MAX`",
        ),
        ("prefixes = ['clGte']", "`clGet`"),
        ("status_types = ['cl_itn']", "`cl_int`"),
        (
            "[[rules]]\nmatch.options = '*const c_char'",
            "no function matches the rule",
        ),
        (
            "functions.clRetainScannerACME = { safe = true, params.scanner = 'pass' }",
            "needs a word for the pointer `scanner`",
        ),
        (
            "functions.clRetainScannerACME = { params.scanner = 'pass', checks = ['mem_type(scanner)'] }",
            "does not share the guard `mem_type`",
        ),
        (
            &list("u32"),
            "it is for a `u32`, and C has a `cl_lane_acme`",
        ),
        (&list("String"), "`String` is not passed"),
        (&list("cl_lane_acem"), "`cl_lane_acme`"),
        (
            &lanes("list(cl_lane_acme, capacity = num_lanes, found = num_entries)"),
            "is no count",
        ),
        (
            &lanes("list(cl_lane_acme, capacity = num_entries, found = num_lanes, len = device)"),
            "`len` is unknown here",
        ),
    ];
    for (text, cause) in cases {
        let folder = folder(&[("mine.toml", &format!("format = 1\n{text}"))]);
        let error = fail(&mut run(
            &folder,
            "coverage cl_acme_scan.h --overlay mine.toml",
        ));
        assert_mentions(&error, &["mine.toml", cause]);
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn generate_warns_of_functions_that_it_cannot_call_and_of_stale_annotations() {
    let folder = folder(&[(
        "CL/mine.h",
        "#include <CL/cl.h>\ncl_int mine(cl_mem m);\ncl_int more(void);\n",
    )]);
    let at = |name: &str| folder.path().join(name);
    copy_tree(&pinned_headers(), &at("CL"));
    copy_tree(
        &opencl_rt_tests::root().join("headers/annotations"),
        &at("annotations"),
    );
    write(
        at("annotations/api/mine.toml"),
        "format = 1\nfunctions.mine.safe = true\nfunctions.mroe.safe = true",
    );
    let (headers, annotations) = (at("CL"), at("annotations"));
    let args: [&OsStr; 4] = [
        "--headers".as_ref(),
        headers.as_ref(),
        "--annotations".as_ref(),
        annotations.as_ref(),
    ];
    let output = generate_into(&at("out")).args(args).output().unwrap();
    assert!(output.status.success());
    assert_mentions(
        &String::from_utf8_lossy(&output.stderr),
        &[
            "warning: `mine` of mine.h and 1 more cannot be called",
            "opencl-sys-gen extend",
            "no function `mroe`",
            "`more`",
        ],
    );
    assert_mentions(
        &succeed(generator().arg("coverage").args(args)),
        &["mine: raw only"],
    );
}

/// `extend` for a library with this header, after `CL/cl.h`, and these lines of an overlay.
fn library(header: &str, overlay: &str) -> (TempDir, Command) {
    let folder = folder(&[
        (
            "lib.h",
            &format!("#include <CL/cl.h>\n#include <stdbool.h>\n{header}\n"),
        ),
        ("lib.toml", &format!("format = 1\n{overlay}")),
    ]);
    let command = run(&folder, "extend lib.h --library x --overlay lib.toml");
    (folder, command)
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_slice_of_any_type_is_only_for_untyped_memory_of_a_known_size() {
    let with = |pointee: &str, word: &str, checks: &str| {
        library(
            &format!("cl_int f({pointee} *v, size_t n, cl_mem m);"),
            &format!("functions.f = {{ safe = true, params.v = '{word}', checks = [{checks}] }}"),
        )
    };
    for (pointee, word, checks, cause) in [
        ("cl_float4", "host(len = n, out)", "", "aligned or valid"),
        ("bool", "host(len = n)", "", "aligned or valid"),
        ("char *", "host(len = n)", "", "aligned or valid"),
        (
            "cl_float4",
            "array(u8, len = n, untyped)",
            "",
            "aligned or valid",
        ),
        ("void", "host(out)", "", "bounds `v`"),
        ("void", "host", "'in_buffer(m, 0, n)'", "bounds `v`"),
    ] {
        assert_mentions(
            &fail(&mut with(pointee, word, checks).1),
            &["lib.toml", cause],
        );
    }
    succeed(&mut with("cl_uchar", "host(len = n, out)", "").1);
    succeed(
        &mut with(
            "void",
            "host",
            "'rect_in_host(v, [0; 3], [n, 1, 1], [0, 0])'",
        )
        .1,
    );
}

#[test]
fn an_overlays_text_stays_text() {
    let odd = r"one\r\u202E\n\n    two <T>\n```\nthree";
    let overlay = format!(
        "statuses.E_FAIL = \"a\\u202Eb\"\nfunctions.f.doc = \"{odd}\"\nenumerations.side = {{ prefix = '', doc = \"{odd}\" }}"
    );
    let header = "#define E_FAIL -1001\ntypedef enum { LEFT } side;\ncl_int f(side s);";
    let rust = succeed(&mut library(header, &overlay).1);
    for bad in ["\r", "\u{202E}", "```", "  two", " <T>"] {
        assert!(!rust.contains(bad), "{bad:?} in {rust}");
    }
    assert_mentions(&rust, &["A status code: a b.", r"/// one two \<T>"]);
}

#[test]
fn a_struct_with_a_flexible_array_member_does_not_cross() {
    let header = "typedef struct { int n; float x[]; } flex;\ncl_int f(flex *to);";
    assert_mentions(
        &fail(&mut library(header, "functions.f.params.to = 'out(flex)'").1),
        &["`flex` has a flexible array member"],
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_handle_is_shared_only_through_a_retain_whose_result_is_understood() {
    let with = |overlay: &str| {
        library(
            "typedef struct p *plan;\nvoid plan_free(plan p);\nint plan_retain(plan p);\n\
             cl_int plans(cl_uint cap, plan *all, cl_uint *found);",
            &format!("handles.plan = 'Plan'\nfunctions.plan_free.counts = 'Plan'\n{overlay}"),
        )
    };
    let retain = "functions.plan_retain.counts = 'Plan'";
    let list = |rest| {
        format!("functions.plans.params.all = 'list(Plan, capacity = cap, found = found{rest})'")
    };
    assert_mentions(
        &fail(&mut with(retain).1),
        &["`plan_retain`", "`status_types`", "`returns"],
    );
    assert_mentions(
        &fail(&mut with(&list("")).1),
        &["no retain function", "`owned`"],
    );
    succeed(&mut with(&list(", owned")).1);
    for (meaning, call) in [
        ("status_types = ['i32']", "code(super::plan_retain(raw))"),
        (
            "functions.plan_retain.returns = 'i32'",
            "super::plan_retain(raw); 0",
        ),
    ] {
        let overlay = [retain, meaning, &list("")].join("\n");
        assert_mentions(&succeed(&mut with(&overlay).1), &[call]);
    }
}

#[test]
fn a_callbacks_only_untyped_pointer_is_its_data() {
    let with = |params: &str| {
        library(
            &format!("typedef void (*visitor)({params});\ncl_int each(visitor v, void *d);"),
            "functions.each.params.v = 'callback(Fn(i32), data = d, args(arg1))'",
        )
    };
    assert_mentions(
        &succeed(&mut with("int, void *").1),
        &["fn(arg1: i32, d: *mut c_void)"],
    );
    assert_mentions(
        &fail(&mut with("int, void *, void *").1),
        &["a parameter named `d`"],
    );
}

#[test]
fn what_cannot_be_bound_is_left_out_by_name_and_the_rest_stays() {
    let folder = folder(&[(
        "some.h",
        "struct bits { int a : 3; };\nvoid user(struct bits *b);\nextern int variable;\n\
         inline void plain(void) {}\nstatic inline void own(void) {}\n\
         struct padded { long a; long b __attribute__((aligned(64))); };\nvoid kept(struct padded *p);\n\
         struct tail { float a; int rest[0]; };\nvoid by_value(struct tail t);\n\
         struct shared { _Atomic struct { char bytes[3]; } a; };\n#define SIZES 4, 8\n",
    )]);
    let output = run(&folder, "extend some.h --library some").output();
    let output = output.unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["fn kept("]);
    assert_mentions(
        &String::from_utf8_lossy(&output.stderr),
        &[
            "`bits` is left out: it has bit-fields",
            "`user` is left out: it needs the missing type `bits`",
            "`variable` is left out: it is a variable",
            "`plain` is left out: it is inline",
            "`own` is left out: it is static",
            "`by_value` is left out: Rust may not pass `tail` by value",
            "`shared` is left out: an `_Atomic` field",
            "`SIZES` is left out: it is no constant",
        ],
    );
}

#[test]
fn a_byte_order_that_only_gcc_follows_is_refused() {
    let header = "struct __attribute__((scalar_storage_order(\"big-endian\"))) be { int a; };\n";
    let folder = folder(&[("be.h", header)]);
    let error = fail(&mut run(&folder, "extend be.h --library be"));
    assert_mentions(&error, &["be.h:1", "scalar_storage_order"]);
}

#[test]
fn includes_are_searched_as_c_does() {
    let folder = folder(&[
        (
            "top.h",
            "#include <my/api.h>\n#include <CL/cl_ext.h>\n#define ALL (FIRST + NEXT + GIVEN)\n",
        ),
        ("a/my/api.h", "#define FIRST 1\n#include_next <my/api.h>\n"),
        ("b/my/api.h", "#define NEXT 20\n"),
        (
            "b/CL/cl_ext.h",
            "#include_next <CL/cl_ext.h>\n#define CL_MINE CL_DEVICE_HALF_FP_CONFIG\n",
        ),
        // The system's comes first.
        ("stdint.h", "#error\n"),
    ]);
    assert_mentions(
        &succeed(&mut run(&folder, "extend top.h -I a -I b -D GIVEN=300")),
        &[
            "ALL: cl_int = 0x141;",
            "NEXT: cl_int = 20;",
            "CL_MINE: cl_int = 0x1033;",
        ],
    );
}

#[test]
fn functions_below_two_extensions_are_in_both_until_an_overlay_moves_them() {
    let folder = folder(&[
        (
            "two.h",
            "#define cl_acme_a 1\n#define cl_acme_b 1\ncl_int clOneACME(cl_mem m);\n\
             cl_int clTwoACME(cl_mem m, void *p, float *q);\n#define cl_acme_c 1\ncl_int clThreeACME(cl_mem m);\n",
        ),
        (
            "two.toml",
            "format = 1\nfunctions.clOneACME.extension = 'cl_acme_a'",
        ),
    ]);
    let rust = succeed(&mut run(&folder, "extend two.h --overlay two.toml"));
    let tables = Vec::from_iter(rust.split("pub mod cl_acme_").skip(1).map(|module| {
        ["One", "Two", "Three"].map(|name| module.contains(&format!("pub cl{name}ACME:")))
    }));
    assert_eq!(
        tables,
        [
            [true, true, false],
            [false, true, false],
            [false, false, true]
        ]
    );
    assert_mentions(
        &succeed(&mut run(&folder, "coverage two.h")),
        &["covers `p: *mut c_void`, `q: *mut f32`); guessed: it is in cl_acme_b and cl_acme_a"],
    );
}

#[test]
fn a_queue_by_pointer_can_be_an_output() {
    let overlay = "functions.get.params.queue = 'out(CommandQueue)'";
    let rust = succeed(&mut library("cl_int get(cl_command_queue *queue);", overlay).1);
    assert!(
        rust.contains("#[out(CommandQueue)]") && !rust.contains("by_pointer"),
        "{rust}"
    );
}
