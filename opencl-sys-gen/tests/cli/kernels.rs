//! `opencl-sys-gen kernels`. That its output compiles and runs is tested in `tests/tests/kernels`.

use std::fs;
use std::process::Command;

use opencl_rt_tests::{assert_mentions, edit, fail, read_tree, root, succeed, write};
use tempfile::TempDir;

use crate::generator;

const PLAIN: &str =
    "/// Doubles.\n// rust: safe, range(len(v))\nkernel void twice(global int *v) {}\n";

/// A working folder with `k.cl`.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(source: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap()).and("k.cl", source)
    }

    fn and(self, name: &str, text: impl AsRef<[u8]>) -> Self {
        write(self.0.path().join(name), text);
        self
    }

    pub fn kernels(&self, args: &[&str]) -> Command {
        let mut command = generator();
        command
            .current_dir(&self.0)
            .args(["kernels", "k.cl"])
            .args(args);
        command
    }

    pub fn rust(&self) -> String {
        succeed(&mut self.kernels(&[]))
    }

    /// The message, after which the folder must be as it was.
    #[track_caller]
    pub fn error(&self, args: &[&str]) -> String {
        let before = read_tree(self.0.path());
        let message = fail(self.kernels(args).args(["--out", "new/k.rs"]));
        assert!(read_tree(self.0.path()) == before && !self.0.path().join("new").exists());
        message
    }
}

#[test]
fn snapshots() {
    let fixtures = root().join("opencl-rt/tests/devices/typed");
    let shapes = [
        "-I",
        "include",
        "-DTILE=4",
        "-D",
        "SCALE(x)=x",
        "--option",
        "-cl-mad-enable",
    ];
    for (name, args) in [("shapes", &shapes[..]), ("words", &[]), ("newer", &[])] {
        let mut command = generator();
        command
            .current_dir(&fixtures)
            .arg("kernels")
            .arg(format!("{name}.cl"));
        insta::assert_snapshot!(name, succeed(command.args(args)));
    }
}

#[test]
fn comments_stay_text() {
    let source = "/**
 * Ends a \"string\" \\ and /// nothing.
 * Indented:
 *
 *     assert!(false);
 *
 * - ```rust
 * ~~~
 * <script>a < b</script> `Vec<T>` \u{202E}é
 ```rust
   panic!();
 */
kernel void k() {}";
    insta::assert_snapshot!(Folder::with(source).rust());
}

#[test]
fn names_that_are_taken_get_an_underscore() {
    let source = "typedef struct { int self, gen, _padding0; long type; } kernels;
        typedef struct { int a; } result;
        kernel void program(kernels queue, result range, int in, int in_, int None) {}
        kernel void self() {}
        kernel void go() {}
        kernel void go_with_event() {}";
    insta::assert_snapshot!(Folder::with(source).rust());
}

#[test]
fn a_file_as_people_save_it_gives_the_same_rust() {
    // An added comment changes the digest.
    let rust = |bytes: &[u8]| {
        let text = Folder::with(bytes).rust();
        let has_comment = bytes.windows(4).any(|part| part == b"// #");
        let digest = text
            .lines()
            .find(|line| line.contains("digest = "))
            .unwrap();
        (
            text.replace(digest, ""),
            (!has_comment).then(|| digest.to_owned()),
        )
    };
    let expected = rust(PLAIN.as_bytes());
    let utf16 = format!("\u{FEFF}{PLAIN}");
    for bytes in [
        PLAIN.replace('\n', "\r\n").into_bytes(),
        PLAIN.replace('\n', "\r").into_bytes(),
        PLAIN.trim_end().into(),
        format!("\u{FEFF}{PLAIN}// #日本語").into_bytes(),
        [b"// #caf\xE9\n", PLAIN.as_bytes()].concat(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let (text, digest) = rust(&bytes);
        assert_eq!(text, expected.0);
        assert!(digest.is_none() || digest == expected.1, "{bytes:?}");
    }
}

#[test]
fn paths_are_relative_to_the_output_and_check_finds_a_change() {
    let source =
        format!("#ifdef LATER\n#include <later.h>\n#endif\n#include \"a/first.h\"\n{PLAIN}");
    let folder = Folder::with(source)
        .and("a/first.h", "")
        .and("b/later.h", "");
    let args = ["-I", "b", "--out", "src/deep/k.rs"];
    let check = || fail(folder.kernels(&args).arg("--check"));
    assert_mentions(&check(), &["src/deep/k.rs is out of date"]);
    succeed(&mut folder.kernels(&args));
    let out = folder.0.path().join("src/deep/k.rs");
    let text = fs::read_to_string(&out).unwrap();
    assert_mentions(
        &text,
        &[
            "\"../../k.cl\"",
            "\"../../a/first.h\"",
            "\"../../b/later.h\"",
            "[\"../../b\"]",
        ],
    );
    assert_mentions(
        &succeed(folder.kernels(&args).arg("--check")),
        &["up to date"],
    );

    edit(folder.0.path().join("k.cl"), "Doubles", "Triples");
    check();
    assert_eq!(fs::read_to_string(out).unwrap(), text);
    assert_mentions(
        &fail(&mut folder.kernels(&["--out", "k.cl"])),
        &["k.cl: is not a generated file"],
    );
}

#[test]
fn a_compile_error_is_shown_as_clang_prints_it() {
    let folder = Folder::with("#include \"inc/bad.h\"\nkernel void k() {\n\tint a = b;\n}")
        .and("inc/bad.h", "\nfloat3 f() { return g(); }");
    let message = folder.error(&[]);
    assert_mentions(
        &message,
        &[
            "inc/bad.h:2:21: error: ",
            "\nk.cl:3:10: error: use of undeclared identifier 'b'\n\tint a = b;\n\t        ^",
        ],
    );
}

#[test]
#[rustfmt::skip]
fn bad_input_names_its_file_and_line() {
    let kernel = "kernel void k(global S *s) {}";
    let deep = format!("kernel void k() {{ int a = {}1; }}", "!".repeat(100_000));
    let bomb = String::from_iter((1..40).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)));
    let doubling = String::from_iter((1..25).map(|n| format!("typedef struct {{ T{0} a, b; }} T{n};", n - 1)));
    for (source, expected) in [
        ("\n#include \"absent.h\"", "k.cl:2:10: fatal error: 'absent.h' file not found"),
        ("#include \"k.cl\"\n#include \"k.cl\"", "these includes are circular"),
        ("#include \"/dev/zero\"", "k.cl:1: /dev/zero: is not an ordinary file"),
        ("", "k.cl:1: there is no kernel"),
        ("void f() {} kernel void declared();", "k.cl:1: there is no kernel"),
        (&deep, "k.cl:1: nesting is deeper than the limit"),
        (&deep.replace('!', "(int)"), "k.cl:1: nesting is deeper than the limit"),
        (&deep.replace("int a = ", "").replace('!', "if (1) {} else "), "k.cl:1: nesting is deeper than the limit"),
        (&deep.replace("int a = ", "").replace('!', "for (;;) "), "k.cl:1: nesting is deeper than the limit"),
        (&deep.replace('!', "1 | "), "k.cl:1: nesting is deeper than the limit"),
        (&bomb, "passes the limit of 256 nested macros or 1048576 tokens"),
        (&format!("typedef char T0; {doubling} typedef T24 S; {kernel}"), "passes the limit of 4096 fields"),
        (&format!("typedef struct {{\nbool on; }} S; {kernel}"), "k.cl:2: `on` has the type `bool`, which Rust cannot hold"),
        (&format!("typedef struct {{ int a, rest[]; }} S; {kernel}"), "an array needs a length"),
        (&format!("typedef struct {{}} S; {kernel}"), "it is empty"),
        (&format!("typedef struct s S; {kernel}"), "it is never defined"),
        (&format!("typedef struct {{ char a[1 << 30]; }} S; {kernel}"), "larger than the limit"),
        ("kernel void k(queue_t queue) {}", "k.cl:1: `queue` has the type `queue_t`"),
        ("kernel void k(global __typeof__(1.0f) *a) {}", "k.cl:1: the type of `a` needs a name"),
        ("int odd(int);\nint even(int n) { return odd(n); }\nint odd(int n) { return even(n); }\nkernel void k() { even(1); }", "k.cl:3: this call makes `even` recursive"),
        ("int unused(int n) {\n return unused(n); } kernel void k() {}", "k.cl:2: this call makes `unused` recursive"),
        ("kernel void k() {\n k(); }", "k.cl:2: this call makes `k` recursive"),
        ("kernel void k(int) {}", "k.cl:1"),
        ("kernel void a$b() {}", "k.cl:1: `a$b` cannot be a name in Rust"),
        ("kernel void aB() {}\nkernel void a_b() {}", "k.cl:2: `a_b` becomes `a_b` in Rust, and so does `aB` at k.cl:1"),
        (&format!("struct s {{ int a; }};\ntypedef struct {{ struct s a; }} S; {kernel}"), "k.cl:2: `S` becomes `S` in Rust, and so does `s`"),
        (&format!("typedef struct {{ int in, in_; }} S; {kernel}"), "`in_` becomes `in_`"),
    ] {
        assert_mentions(&Folder::with(source).error(&[]), &[expected]);
    }
    let twice = Folder::with("").and("once.h", "#pragma once\n");
    let source = format!("#include \"once.h\"\n#include {:?}\n{PLAIN}", twice.0.path().join("once.h"));
    assert_mentions(&twice.and("k.cl", source).error(&[]), &["k.cl:2: ", "also included by another path"]);
    let plain = Folder::with(PLAIN);
    assert_mentions(&plain.error(&["-D", "A=1\n#error"]), &["cannot define \"A\""]);
    assert_mentions(&plain.error(&["-I", "absent"]), &["absent: is no folder"]);
    assert_mentions(&plain.error(&["--option", "-DA"]), &["is not one compiler option"]);
    assert_mentions(&fail(generator().args(["kernels", "absent.cl"])), &["absent.cl: cannot be read"]);
}

#[test]
#[rustfmt::skip]
fn a_wrong_word_names_its_line() {
    for (words, expected) in [
        ("// rust: range(cuont)", "k.cl:2: `cuont` is no parameter of `k`; the nearest name is `count`"),
        ("// rust: size = len(x)", "k.cl:2: `size` is no parameter"),
        ("// rust: range(a)", "k.cl:2: `a` is no integer"),
        ("// rust: range(x)", "k.cl:2: `x` is no integer; its length is `len(x)`"),
        ("// rust: range(count)\n// rust: count = width(x)", "k.cl:3: `x` is no image"),
        ("// rust: range(count)\n// rust: check(count)", "k.cl:3: unexpected end of input, a check compares"),
        ("// rust: count = size(x)", "k.cl:2: unknown word"),
        ("// rust: safe, unchecked", "k.cl:3: `k` is marked `safe`, but cannot be checked: the word `unchecked`"),
        ("// rust: fast", "k.cl:2: `fast` is no word"),
        ("// rust: range(count", "k.cl:2: the parentheses do not match"),
        ("// rust: range(1)] fn other(", "k.cl:2: ']' cannot stand in a word"),
        ("// rust: range(1) // why", "k.cl:2: a line of words cannot hold a comment"),
        ("/// rust: safe", "k.cl:2: words need a line of their own"),
        ("// Rust: range(count)", "k.cl:2: words need a line of their own"),
        ("/* rust: safe */", "k.cl:2: words need a line of their own"),
        ("// rust: safe, range(1)\n// kernel void old(global float *x) {}", "k.cl:3: this comment stands between the words at k.cl:2"),
        ("// rust: range(1)\n/** kernel void old() {} */", "k.cl:3: this comment stands between"),
        ("// rust: safe, range(1)\n/// kernel void\n/// old() {}", "k.cl:3: this comment stands between"),
        ("// rust: range(1),\n/// group(1)", "k.cl:3: the words above end in a comma"),
        ("// rust : range(1)", "k.cl:2: words need a line of their own"),
        ("// rust: range(1)\n//  check(count > 1)", "k.cl:3: this comment stands between"),
        ("// rust: range(1),\n// kernel void old(int a)", "k.cl:3: `kernel void old(int a)` is no word"),
        ("void helper() {\n// rust: range(1)\n}", "k.cl:3: words must stand directly"),
        ("#define TWO kernel void a() {} kernel void b() {}\n// rust: range(1)\nTWO", "k.cl:3: words are for one kernel"),
        ("#define MAKE(name) kernel void name() {}\n// rust: range(1)\n#if 0\nMAKE(old)\n#endif", "k.cl:3: words must stand directly"),
        ("// rust: range(count.x)", "k.cl:2: in `count.x`, `x` is no field or lane"),
        ("#define HALF 0.5f\n// rust: range(HALF)", "k.cl:3: `HALF` is no integer"),
        ("// rust: len(x) = 4", "k.cl:2: `x` is no local memory"),
        ("#define N 4\n// rust: range(count), group(N << 2)\n__attribute__((reqd_work_group_size(8, 1, 1)))", "k.cl:3: `group(N << 2)` has 16 in dimension 0"),
        ("// rust: range(count)\n__attribute__((reqd_work_group_size(8, 8, 1)))", "k.cl:2: `range(count)` has 1 in dimension 1"),
        ("// rust: safe\nvoid helper() {}", "k.cl:2: words must stand directly before a kernel"),
    ] {
        let source = format!("\n{words}\nkernel void k(uint count, float a, global float *x) {{}}");
        assert_mentions(&Folder::with(source).error(&[]), &[expected]);
    }
}

#[test]
#[rustfmt::skip]
fn a_bad_constant_or_second_file_names_its_line() {
    let used = "\nkernel void k(global int *x) { *x = TILE; }";
    for (source, constant, expected) in [
        ("#define TWICE (2 * TILE)\n#if TWICE > 8\n#endif", "TILE=4", "k.cl:2: an `#if` cannot depend on `TILE`"),
        ("enum { N = TILE, M };\ntypedef struct { int a[M]; } S; kernel void s(S s) {}", "TILE=4", "k.cl:2: the layout of `S` cannot depend on `TILE`"),
        ("struct s { int a; } __attribute__((aligned(TILE))); kernel void s(struct s s) {}", "TILE=4", "k.cl:1: the layout of `s`"),
        ("kernel void s(local int (*rows)[TILE]) {}", "TILE=4", "k.cl:1: the type of `rows` cannot depend"),
        ("#define JOIN(a, b) a##b\n#define OF(n) JOIN(float, n)\nkernel void s(global OF(TILE) *x) {}", "TILE=4", "k.cl:3: the type of `x` cannot depend"),
        ("#define ROW ((uint)TILE)\n// rust: range(ROW)", "TILE=4", "k.cl:2: in the macro `ROW`, `uint` is no"),
        ("#define TILE 8", "TILE=4", "k.cl:1: `TILE` is a `--const`"),
        ("#define TILE 8", "TIEL=4", "k.cl:1: the source never uses the `--const` `TIEL`"),
        ("enum { NO = false };", "false=1", "k.cl:1: a `--const` needs a name of its own"),
        ("", "CLK_ADDRESS_CLAMP=0", "a `--const` needs a name of its own"),
        ("", "TILE=2+2", "k.cl:2: the `--const` `TILE` is \"2+2\", which is no literal"),
        ("", "TILE", "k.cl:2: the `--const` `TILE` is \"\", which is no literal"),
        ("", "TILE=1.5u", "k.cl:2:37: error: invalid suffix"),
    ] {
        assert_mentions(&Folder::with(format!("{source}{used}")).error(&["--const", constant]), &[expected]);
    }
    let pointers = "#define MAKE(name) kernel void name(global int *x) { *x = TILE; }
        MAKE(made) kernel void k(global int x[TILE]) {}";
    succeed(&mut Folder::with(pointers).kernels(&["--const", "TILE=4"]));
    let broken = Folder::with("int 3;").and("last.cl", PLAIN).error(&["last.cl"]);
    assert!(broken.contains("k.cl:1:5") && !broken.contains("built-in"), "{broken}");
    let first = Folder::with(format!("#define N 1\nvoid f() {{}}\n{PLAIN}"));
    assert_mentions(&first.error(&["./k.cl"]), &["k.cl: is given twice"]);
    let both = first.and("macro.cl", "\n#define N 2").and("function.cl", "void f() {}");
    assert_mentions(&both.error(&["macro.cl"]), &["macro.cl:2: `N` has another definition at k.cl:1"]);
    assert_mentions(&both.error(&["function.cl"]), &["function.cl:1:6: error: redefinition of 'f'", "k.cl:2:6"]);
}

#[test]
fn only_a_number_that_is_the_same_at_every_load_becomes_a_const() {
    let source = r#"#ifndef __GUARD_H__
        #define __GUARD_H__
        #ifndef TILE
        #define TILE 8
        #endif
        typedef struct { float row[TILE]; } Tile;
        typedef struct { float3 place; } Body;
        #define BODY_BYTES sizeof(Body)
        #define TILE_BYTES sizeof(Tile)
        #define JOIN(a, b) a##b
        #define PASTED JOIN(TI, LE)
        constant int area = TILE * TILE;
        enum { BEFORE = 4, AT = area, AFTER };
        enum { NARROW = TILE, WIDE = 0x80000000 };
        #define WIDE_BYTES sizeof(WIDE)
        #ifdef __NV_CL_C_VERSION
        #define WARP 32
        #else
        #error "for NVIDIA only"
        #endif
        #define WARPS (64 / WARP)
        #define STEP 1
        #undef STEP
        #define STEP 2
        #define OPEN (
        #define BLOCK { 1 }
        #define LIST 1, 2
        #define ID get_global_id(0)
        #define TYPE float
        #define TEXT "text"
        #define OVERFLOW (INT_MAX + 1)
        #define ROW (GIVEN + 'a')
        #define KERNEL(name) kernel void name##_int() {}
        // rust: range(ROW)
        KERNEL(fill)
        #endif"#;
    let args = [
        "--const",
        "TILE=16",
        "-DGIVEN=3u",
        "--device-macro",
        "__NV_CL_C_VERSION",
    ];
    let rust = succeed(&mut Folder::with(source).kernels(&args));
    let constants = rust
        .lines()
        .filter_map(|line| line.strip_prefix("pub const "));
    let expected = [
        "GIVEN: u32 = 3;",
        "BODY_BYTES: u64 = 16;",
        "ROW: u32 = 100;",
        "BEFORE: i32 = 4;",
    ];
    assert_eq!(Vec::from_iter(constants), expected);
    assert_mentions(
        &rust,
        &[
            "constants = [TILE: i32 = 16]",
            "#[range(ROW)]\n    pub safe fn fill_int",
        ],
    );
    assert!(!rust.contains("defines = [\"__NV"), "{rust}");
}

#[test]
fn words_count_only_in_the_branch_that_is_taken() {
    let source = "#ifdef FAST\n// rust: range(1)\n#else\n// rust: range(2)\n#endif\n/// Tries to avoid (most) stalls.\n__attribute__((vec_type_hint(int))) kernel void k() {}";
    let folder = Folder::with(source);
    assert_mentions(&folder.rust(), &["#[range(2)]"]);
    assert_mentions(&succeed(&mut folder.kernels(&["-DFAST"])), &["#[range(1)]"]);
}

#[test]
fn every_built_in_of_khronos_is_known() {
    let source = "constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        typedef char limits[UINT_MAX == 0xFFFFFFFF && SHRT_MIN == -32768 && ULONG_MAX + 1 == 0 && FLT_DIG == 6
            && DBL_MIN_10_EXP == -307 && FLT_MAX_10_EXP == 38 && HALF_MIN_EXP == -13 && DBL_MIN_EXP == -1021 ? 1 : -1];
        kernel void k(global float4 *v, image2d_t image, local int *shared, global double *d) {
            *v = fract(read_imagef(image, nearest, (int2)0), v) * M_PI_F + as_float4(convert_int4_sat(*v)) + FLT_MAX;
            *d = get_image_channel_order(image) == CLK_RGBA ? M_SQRT2 : DBL_EPSILON;
            event_t copy = async_work_group_copy(shared, (global int *)v, 1, 0);
            wait_group_events(1, &copy);
            barrier(CLK_LOCAL_MEM_FENCE);
            printf(\"%d\", atomic_inc(shared) + atom_add(shared, 1));
        #if __OPENCL_C_VERSION__ >= 200
            atomic_fetch_add_explicit((local atomic_int *)shared, 1, memory_order_relaxed, memory_scope_work_group);
            *shared = work_group_reduce_add(1) + sub_group_reduce_add(1) + get_sub_group_size();
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *d = 1; });
            *shared = bit_reverse(1) + bitfield_insert(1, 2, 3u, 4u) + dot((char4)1, (char4)2) + dot_4x8packed_ss_int(1u, 2u);
            *shared = sub_group_rotate(1, 2) + work_group_reduce_mul(1) + work_group_scan_inclusive_xor(1) + clock_read_device();
            atomic_fetch_add((global atomic_float *)v, 1.0f);
            async_work_group_copy_2D2D(shared, 0, v, 0, 4, 1, 1, 1, 1, copy);
        #endif
        }";
    let folder = Folder::with(source);
    assert!(!folder.rust().contains("-cl-std"));
    for standard in ["-cl-std=CL2.0", "-cl-std=CL3.0", "-cl-std=CL3.1"] {
        assert_mentions(
            &succeed(&mut folder.kernels(&["--option", standard])),
            &[standard],
        );
    }
    for (body, name) in [
        ("*x = amd_bitalign(*x, 1u, 2u);", "cl_amd_media_ops"),
        ("asm(\"mov.u32 %0, 1;\" : \"=r\"(*x));", "__NV_CL_C_VERSION"),
        ("*x = sub_group_rotate(*x, 1);", "cl_khr_subgroup_rotate"),
        (
            "atomic_fetch_add((global atomic_half *)x, (half)1);",
            "cl_khr_fp16",
        ),
    ] {
        let pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable";
        let folder = Folder::with(format!(
            "{pragma}\nkernel void k(global uint *x) {{ {body} }}"
        ));
        succeed(&mut folder.kernels(&["--device-macro", name]));
    }
    let message = fail(folder.kernels(&[]).env("LIBCLANG_PATH", "/absent"));
    assert_mentions(&message, &["needs libclang"]);
    let message = fail(folder.kernels(&[]).env("CLANG_PATH", "/absent"));
    assert_mentions(&message, &["needs the program `clang`"]);
}
