//! Which kernels are proved, checked or left unsafe, and why. `tests/tests/kernels` runs the checks.

use opencl_rt_tests::{assert_mentions, succeed};

use crate::kernels::Folder;

const PARAMS: &str = "int n, global const int *x, global int *y, local int *t";

/// Puts each body into a kernel of its own, on the line after `shared`, and compares the verdicts.
#[track_caller]
fn assert_verdicts(shared: &str, args: &[&str], cases: &[(&str, &str)]) {
    let kernel = |(index, (body, _)): (usize, &(&str, &str))| {
        format!(
            "kernel void k{index}({PARAMS}) {{ int i = get_global_id(0), l = get_local_id(0); {body} }}\n"
        )
    };
    let source = format!(
        "{shared}\n{}",
        String::from_iter(cases.iter().enumerate().map(kernel))
    );
    let report = succeed(Folder::with(source).kernels(&["--report"]).args(args));
    assert_eq!(report.lines().count(), cases.len(), "{report}");
    for (line, (body, expected)) in report.lines().zip(cases) {
        let (verdict, reason) = expected.split_once(' ').unwrap_or((expected, ""));
        assert!(
            line.split(' ').nth(1) == Some(verdict) && line.contains(reason),
            "{body}\n{line}"
        );
    }
}

#[test]
#[rustfmt::skip]
fn a_barrier_must_not_depend_on_the_work_item() {
    assert_verdicts("#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\nvoid sync() { SYNC; }\nvoid set(int *v) { *v = get_local_id(0); }", &[], &[
        ("if (n > 0) SYNC; if (get_group_id(0) == 1) return; sync();", "proved"),
        ("for (int k = 0; k < x[get_group_id(0)]; k++) SYNC;", "proved"),
        ("if (i < n) y[i] = 1; SYNC;", "proved"),
        ("if (i >= n) return; SYNC;", "unsafe k.cl:7: some work-items of a group may miss this `barrier`, since it depends on `get_global_id`"),
        ("if (l) sync();", "unsafe k.cl:2: "),
        ("for (int k = l; k < n; k++) SYNC;", "unsafe `get_local_id`"),
        ("for (int k = 0; k < n; k++) { if (l) continue; SYNC; }", "unsafe `get_local_id`"),
        ("int k = 0; while (k < l) k++; if (k) SYNC;", "unsafe `get_local_id`"),
        ("int v = 0; set(&v); if (v) SYNC;", "unsafe `get_local_id`"),
        ("if (t[0]) SYNC;", "unsafe `t`, which the launch may write"),
        ("if (y[0]) SYNC; y[1] = 1;", "unsafe `y`, which the launch may write"),
        ("if (atomic_inc(y)) SYNC;", "unsafe may miss"),
        ("switch (l) { case 0: SYNC; }", "unsafe may miss"),
        ("l && (SYNC, 1);", "unsafe may miss"),
        ("if (l) async_work_group_copy(t, x, 1, 0);", "unsafe `async_work_group_copy`"),
        ("int a[4]; *(int3 *)a = (int3)(1); if (a[3]) SYNC;", "unsafe bytes of `a` that may have no value"),
        ("barrier(l ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);", "unsafe `get_local_id`"),
        ("int as_int = l; if (as_int < 3) SYNC;", "unsafe `get_local_id`"),
        ("char a[4], *p = a - n; if (p) SYNC;", "unsafe the address of a private variable"),
        ("char a[4], *p = a - n; bool is_set = p; if (is_set) SYNC;", "unsafe the address of a private variable"),
        ("char a[4], *p = a - n; while (n && !p) SYNC;", "unsafe the address of a private variable"),
        ("struct { char c; int v; } s = {1, 2}; if (((char *)&s)[1]) SYNC;", "unsafe bytes of `s` that may have no value"),
    ]);
    assert_verdicts("int count(int end) { int k = 0; while (k != end) k++; return k; }", &["--option", "-cl-std=CL2.0"], &[
        ("if (count(x[0])) barrier(0);", "proved"),
        ("if (count(n)) barrier(0); y[0] = count(x[i]);", "unsafe a barrier depends on this loop in one call"),
        ("int seen = 0; atomic_compare_exchange_strong((global atomic_int *)y, &seen, 1); if (seen) barrier(0);", "unsafe may miss"),
    ]);
}

#[test]
#[rustfmt::skip]
fn text_whose_meaning_the_checks_would_change_stays_unsafe() {
    let shared = "typedef char Cell; typedef global int (*Rows)[TILE]; typedef struct { int a, b; } Pair;";
    assert_verdicts(shared, &["--const", "TILE=8"], &[
        ("global Cell *p = (global Cell *)y; p[i] = 1;", "proved"),
        ("typedef int uint;", "unsafe `uint` hides a name"),
        ("struct Inner { char c; } a, *p = &a; { struct Inner { long l[9]; }; p[n].c = 1; }", "unsafe `Inner` hides a name"),
        ("((global int (*)[TILE])y)[i][0] = 1;", "checked"),
        ("((Rows)y)[i][0] = 1;", "unsafe a `--const` may change the length"),
        ("int j = 0; Pair pair = {.b = j = n, .a = j = 0}; y[j] = 1;", "unsafe a list of values has an assignment"),
        ("int4 v = 0; y[0] = v.wz[n];", "unsafe do not know"),
        ("int4 v = {{1}, {2}, {3}, {4}}; y[v.y] = 1;", "checked"),
    ]);
    assert_verdicts("void put(global int *a, global int *b) { *a = 7; }\nint narrow(a) char a; { return a; }", &[], &[
        ("int a, b; a = b = n; y[a++] = b++ && b;", "proved"),
        ("struct { int top, all[4]; } s = {0}; s.all[s.top++] = 1;", "checked"),
        ("put(y, y += n);", "unsafe `y` is changed and used in no defined order"),
        ("y[(y += n, 0)] = 7;", "unsafe no defined order"),
        ("y[i] = i++;", "unsafe no defined order"),
        ("y[narrow(n)] = 7;", "unsafe types stand after the parentheses"),
        ("extern constant int environ[9]; y[0] = environ[n];", "unsafe `extern`"),
        ("printf(L\"\\x73257325\");", "unsafe do not know"),
        ("int4 v = <% <%0, 0, 0%>, <%n%>, (int2)<%%> %>; y[v.y] = 7;", "unsafe `<%`"),
        ("enum { LENGTH = sizeof __func__ }; y[LENGTH] = 7;", "unsafe `__func__`"),
        ("enum { LINE = __builtin_LINE() }; y[LINE] = 7;", "unsafe `__builtin_LINE`"),
        ("int a __attribute__((aligned(64))); y[0] = __alignof__(a);", "unsafe do not know"),
        ("char a[64]; *(int16 *)a = n; enum { A = _Alignof(a) }; y[A] = 1;", "unsafe `_Alignof`"),
        ("const sampler_t s = CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;", "unsafe repeats coordinates that are not normalized"),
        ("int a __attribute__((aligned(sizeof \")\\\")\"), noderef));", "unsafe `noderef`"),
        ("int v =\n#pragma STDC CX_LIMITED_RANGE ON\nx[x[0]];", "checked `x`"),
        ("int j = x[0]; for (\n#pragma STDC ;\nj >= 0 && j < 4; ; ) { y[j] = 7; break; }", "checked `y`"),
        ("enum { A = 999 }; { (void)(enum { A })0; y[A] = 7; }", "unsafe a type is declared in an expression"),
        ("struct Pair { int a, b; }; for (struct Pair p = {0}; p.a < 4; p.a++) y[0] = ((struct Pair){1}).b;", "proved"),
        ("typedef int __attribute__((aligned(16))) Wide; Wide a[2][4]; a[0][n] = 1;", "unsafe do not know the type"),
        ("bool is_set = n; y[0] = ((int4)is_set).x;", "unsafe a `bool` is converted to a vector"),
        ("bool is_set = n; ((global int4 *)y)[0] += is_set;", "unsafe a `bool` is converted to a vector"),
        ("_Static_assert(sizeof \"é\\\"restrict\" == 12, \"\"); global int *restrict p = y;", "proved"),
        ("switch (n) { default: ; char big[1 << 21]; y[0] = big[n]; }", "unsafe `big` has over"),
        ("for (char big[1 << 21]; n; n--) y[0] = big[n];", "unsafe `big` has over"),
    ]);
    let chosen = "typedef __typeof__(__builtin_choose_expr(N == 4, (uchar)0, 0)) Picked;\nenum { WIDE = N }; typedef __typeof__(WIDE) Follows;";
    assert_verdicts(chosen, &["--const", "N=4L"], &[
        ("y[(Picked)n] = 7;", "unsafe `__builtin_choose_expr`"),
        ("local int a[64 - (WIDE >> 26)]; a[n & 31] = 1;", "checked `a`"),
        ("y[(Follows)n] = 7;", "unsafe a `--const` may change a type"),
    ]);
    let layouts = "enum { WIDE = N }; typedef struct { _Alignas(WIDE) int v; } Aligned;\n\
                   typedef struct { int4 a; char b[N]; int4 v __attribute__((packed)); } Packed;";
    assert_verdicts(layouts, &["--const", "N=16"], &[
        ("((global Aligned *)y)[1].v = 7;", "unsafe k.cl:1: a `--const` may change a type"),
        ("((global Packed *)y)->v = 7;", "unsafe k.cl:2: a `--const` may change a type"),
        ("struct { int v __attribute__((aligned(WIDE))); } s; y[0] = sizeof s;", "unsafe a `--const` may change a type"),
        ("struct { float a[N]; int k; } s = {1, 2, n}; y[s.k] = 1;", "unsafe a list fills a struct"),
        ("struct { float a[N]; int k; } s = {0}; int rows[2][N] = {1, n}; y[0] = s.k + rows[0][0];", "proved"),
        ("local int tile[N] __attribute__((aligned(16))); printf(\"N\"); tile[l] = 1;", "proved"),
    ]);
    let text = "#define TEXT(x) #x\n#define TEXT_OF(x) TEXT(x)";
    assert_verdicts(text, &["--const", "N=16"], &[("y[0] = sizeof TEXT_OF(N);", "unsafe `#` or `##` is applied to a `--const`")]);
    assert_verdicts("__attribute__((pure))", &[], &[("y[n] = 7;", "unsafe a kernel is `const` or `pure`")]);
    let by_value = "typedef struct { int a; } S; __attribute__((noinline)) kernel void k(S s) {}";
    assert_mentions(&Folder::with(by_value).rust(), &["a kernel that takes a struct is `noinline`"]);
    let helpers = "char get_work_dim(int a) { return 0; } enum { OUTER = sizeof get_work_dim(0) };\n\
                   typedef struct { char c[17]; } Bytes; int first(Bytes bytes) { return *(int *)bytes.c; }";
    assert_verdicts(helpers, &[], &[
        ("int first = 0; y[first] = sizeof get_work_dim(0) + get_work_dim(first);", "proved"),
        ("enum { A = sizeof get_work_dim (0) }; y[A] = 1;", "unsafe k.cl:4: a type or a constant is made from a call of `get_work_dim`"),
        ("y[OUTER] = 1;", "unsafe k.cl:1: a type or a constant is made from a call"),
        ("Bytes bytes = {0}; y[0] = first(bytes);", "unsafe a wider alignment than the parameter `bytes` has"),
    ]);
    let constant = "typedef struct { int all[4]; } S; constant S C = {{1}}; int first(void) { return C.all[0]; }";
    assert_verdicts(constant, &[], &[
        ("typedef struct { char pad[99]; int all[4]; } S; y[0] = C.all[n & 3];", "unsafe `S` hides a name"),
        ("if (n) {} else(first());", "proved"),
        ("int a[4] = {[0 ... 3] = x[n]};", "unsafe do not know"),
        ("typedef struct { int all[1 << 14]; } T; *(global T *)y = *(global T *)x;", "proved"),
        ("typedef struct { int all[1 << 15]; } T; *(global T *)y = *(global T *)x;", "unsafe a struct of over 65536 bytes is copied"),
    ]);
    let named = "constant int table[4] = {0}, memmove[1] = {0};";
    assert_verdicts(named, &[], &[("y[0] = memmove[n];", "unsafe a compiler may call `memmove`")]);
    let twice = "struct __attribute__((packed)) S *find(void); struct S { char c; long l; };
                 extern constant int few[99] __attribute__((visibility(\"default\"))); constant int few[] = {1};";
    assert_verdicts(twice, &[], &[
        ("((global struct S *)y)[n].c = 7;", "unsafe k.cl:1: "),
        ("y[0] = few[n];", "unsafe `visibility`"),
        ("global intptr_t (*p)[2] = (global void *)y; { long16 intptr_t; p[1][0] = 7; }", "unsafe `intptr_t` hides a name"),
        ("global event_t *p = (global void *)y; { char event_t[64]; *(global int *)(p + 1) = 7; }", "unsafe `event_t` hides a name"),
        ("global __NSConstantString *p = (global void *)y; { struct __NSConstantString_tag { int a; }; p++; }", "unsafe hides a name"),
        ("char a[4] __attribute__((aligned(1 << 24))); y[0] = a[n];", "unsafe `a` has an alignment of over"),
        ("typedef int __attribute__((aligned(1 << 28))) Far; int a[4]; *(Far *)a = 1;", "unsafe a type one of over 4096 bytes"),
    ]);
    let put = "constant int table[4] = {0}; void put(global uchar *table, __typeof__((0, *table)) at) { table[at] = 7; }";
    assert_verdicts(put, &[], &[
        ("put((global uchar *)y, n);", "unsafe the type of a parameter names another"),
        ("int a[1] = {.5f < (y[n] = 7) ?: 0};", "unsafe do not know"),
        ("int2 a[1] = {n * 1e30f};", "unsafe a float may fill a vector of integers"),
        ("struct { float f; int2 v; } s = {1.5f, {n * 1e30f, n}}; y[0] = s.v.y;", "proved"),
    ]);
    let declared = format!("__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k0({PARAMS});");
    assert_verdicts(&declared, &[], &[("", "unsafe an attribute stands only on a kernel's prototype")]);
    assert_verdicts(&declared.replace("reqd_work_group_size(4, 1, 1)", ""), &[], &[("", "proved")]);
    assert_verdicts("", &["--option", "-fshort-enums"], &[("", "unsafe do not know the option `-fshort-enums`")]);
    let merged = "kernel __typeof__((void)(struct Z *)0) (k)(global int *y) { y[1] = 1; }";
    assert_mentions(&succeed(&mut Folder::with(merged).kernels(&["--report"])), &["unsafe", "a function's result"]);
    let rows = "typedef struct { int a[5]; } Row __attribute__((aligned(16))); kernel void k(global Row *rows) {}";
    assert_mentions(&succeed(&mut Folder::with(rows).kernels(&["--report"])), &["promises an alignment"]);
    let flags = "enum { LOG = FP_ILOGB0 == INT_MIN };\nconstant int CLAMPS = CLK_ADDRESS_CLAMP;\nenum { ONE = 1 };";
    assert_verdicts(flags, &[], &[("y[LOG] = 1;", "checked"), ("y[CLAMPS] = 1;", "checked"), ("y[ONE] = 1;", "proved")]);
    assert_verdicts("enum { EDGE = sizeof(sampler_t) * 0 + CLK_ADDRESS_CLAMP };", &[], &[
        ("y[EDGE] = 1;", "checked"),
        ("enum { FENCE = CLK_LOCAL_MEM_FENCE }; y[FENCE] = 1;", "unsafe on which compilers differ"),
        ("int a[CLK_GLOBAL_MEM_FENCE]; a[1] = 1;", "unsafe on which compilers differ"),
        ("constant int fence = CLK_LOCAL_MEM_FENCE; y[fence] = 1;", "unsafe on which compilers differ"),
        ("switch (n) { case CLK_R: case (CLK_RG): y[0] = CLK_RGBA; } barrier(CLK_LOCAL_MEM_FENCE);", "proved"),
        ("struct { struct { int a; }; } s = {.a = 1};", "unsafe k.cl:7: a designator names a member of an unnamed struct"),
    ]);
    assert_verdicts("enum Bits { NONE, TOP = 0x80000000, ALL = NONE | TOP }; enum { BELOW = NONE - 1 > 0 };", &["--const", "N=4"], &[
        ("enum Bits bits = n; switch (bits) { case TOP: y[NONE] = N; }", "proved"),
        ("y[BELOW] = 1;", "checked"),
        ("int a[2][N], (*p)[N] __attribute__((aligned(sizeof(int[2])))) = a;", "unsafe a `--const` may change"),
        ("int a[2][N], (*p)[N] __attribute__((unused)) = a;", "unsafe may change the length of this array"),
        ("y[0] = n >= L'0';", "unsafe do not know the construct `L'0'`"),
        ("int a[sizeof NONE]; a[1] = 1;", "unsafe is made from `NONE`"),
        ("if (__builtin_expect(n > 0, 1)) y[0] = 1;", "proved"),
        ("if (__builtin_expect(1, n = 0)) y[n] = 1;", "unsafe `__builtin_expect` expects"),
        ("n = x[0]; int a[__builtin_expect(N, n = 0)]; y[n] = 1;", "checked `y`"),
    ]);
    assert_verdicts("", &[], &[("char text[] = \"?\\\n?/\";", "unsafe has put a trigraph together")]);
    assert_verdicts("#pragma STDC CX_LIMITED_RANGE ON \\ // so", &[], &[("", "unsafe a backslash at its end")]);
    assert_verdicts("int f(int v __attribute__((aligned(64)))) { return v; }", &[], &[("y[0] = f(n);", "unsafe a parameter has an alignment"), ("", "proved")]);
    assert_verdicts("#pragma options align=packed", &[], &[("", "unsafe a pragma that may change a result")]);
    assert_verdicts("#define SYNC barrier(CLK_LOCAL_MEM_FENCE)", &[], &[
        ("if (n == 0) return; SYNC; if (l) return; y[0] = 1;", "proved"),
        ("if (n) { SYNC; if (l) return; } y[0] = 1;", "unsafe from a barrier that stands under a condition, since it depends on `get_local_id`"),
        ("if (n) { if (l) return; return; } else SYNC;", "unsafe from a barrier that stands under a condition"),
        ("for (int i = 0; i < n; i++) { SYNC; if (l) continue; y[0] = 1; }", "proved"),
        ("for (int i = 0; i < n; i++) if (i) SYNC; else { if (l) continue; continue; }", "unsafe from a barrier"),
        ("if (n) SYNC; else for (int i = 0; i < l; i++) { if (i) continue; y[0] = 1; }", "proved"),
        ("switch (n) { case 1: SYNC; }", "unsafe a `switch` has a barrier"),
        ("switch (n) { case 1: return; } SYNC;", "unsafe or a jump past one"),
    ]);
    let early = "int pick(int n, int l) { if (n) return 0; barrier(CLK_LOCAL_MEM_FENCE); if (l) return 1; return 2; }";
    assert_verdicts(early, &[], &[("if (pick(n, l) == 1) y[0] = 1;", "proved")]);
    let linear = "kernel void k(read_only image2d_t image, global uint *y) {
        const sampler_t linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR; *y = read_imageui(image, linear, (float2)(0)).x; }";
    assert_mentions(&succeed(&mut Folder::with(linear).kernels(&["--report"])), &["unsafe", "is given a linear filter"]);
    assert_verdicts("", &[], &[("\n#line 1 \"<snippet>\"\ny[x[0]] = 1;\n#line 7 \"k.cl\"\n", "checked <snippet>:1: `y`")]);
    let generic = "typedef struct { int a, b; } Pair; int first(Pair *from) { Pair pair = *from; return pair.a; }";
    assert_verdicts(generic, &["--option", "-cl-std=CL2.0"], &[("Pair pair = {n}; y[0] = first(&pair);", "proved")]);
    let flag = "#define FLAG CLK_GLOBAL_MEM_FENCE\n#if FLAG\n#endif";
    assert_verdicts(flag, &[], &[("", "unsafe an `#if` tests `CLK_GLOBAL_MEM_FENCE`")]);
    let dropped = "void unused(void) {\n#pragma pack(1)\n}";
    assert_verdicts(dropped, &[], &[("", "unsafe `#pragma pack` stands inside a function")]);
    let fields = "#pragma OPENCL EXTENSION __cl_clang_bitfields : enable";
    assert_verdicts(fields, &[], &[("", "unsafe an extension of clang's own")]);
    let packed = "#pragma pack(WIDTH)\ntypedef struct { char c; int v; } Packed;\n#pragma pack()";
    assert_verdicts(packed, &["-DWIDTH=1"], &[("y[0] = sizeof(Packed);", "unsafe `#pragma pack` is given a name")]);
}

#[test]
#[rustfmt::skip]
fn what_the_checks_do_not_know_stays_unsafe() {
    let shared = "int *leak() { int own; return &own; }\n#ifdef cl_khr_fp64\n#define ONE 1\n#else\n#define ONE 1.0f\n#endif\n\
                  #ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n__attribute__((noreturn)) void stop() {}";
    assert_verdicts(shared, &[], &[
        ("y[0] = 1;", "proved"),
        ("global int *rows[1] = {y};", "unsafe a pointer is kept in memory"),
        ("global int *p = y; global int **q = &p;", "unsafe a pointer is kept in memory"),
        ("*(global int *)(long)n = 1;", "unsafe a pointer is made from an integer"),
        ("*leak() = 1;", "unsafe k.cl:1: a pointer to `own` may outlive it"),
        ("int *p; { int inner; p = &inner; } *p = 1;", "unsafe `inner` may outlive"),
        ("y[0] = ONE;", "unsafe the device's macro `cl_khr_fp64`"),
        ("goto end; end: ;", "unsafe `goto end`"),
        ("stop();", "unsafe `noreturn`"),
        ("printf(\"%d %5.2f %s\\n\", n, 1.0f, \"a\");", "proved"),
        ("printf(\"%v4hlf %v2ld\", (float4)(1), (long2)(n));", "proved"),
        ("printf(\"%v3hlf %d\", (float3)(1), n);", "unsafe is given a `float3`"),
        ("printf(\"%v16ld %s\", (long16)(n), \"a\");", "unsafe is given a `long16`"),
        ("printf(\"%v2hhd %d\", (char2)(1), n);", "unsafe is given a `char2`"),
        ("printf(\"%s\", n);", "unsafe does not match"),
        ("printf(\"%99.32f\", 1.0f);", "proved"),
        ("printf(\"%.33f\", 1.0f);", "unsafe is too wide"),
        ("printf(\"%100d\", n);", "unsafe is too wide"),
        ("char big[1 << 21]; y[0] = big[n];", "unsafe `big` has over 1048576 bytes"),
        ("int fmin = (int)(n * 0.5f);", "unsafe does not compile with checks"),
    ]);
    assert_verdicts(shared, &["-Dcl_khr_fp64"], &[("y[0] = ONE;", "proved")]);
}

#[test]
#[rustfmt::skip]
fn an_index_with_a_range_needs_no_check() {
    let shared = "int at(global const int *row, int i) { return row[i]; }\nvoid bump(int *v) { ++*v; }";
    assert_verdicts(shared, &["--const", "TILE=8"], &[
        ("if (i > 0 && i + 1 < n) y[i] = x[i - 1] + x[i + 1];", "proved"),
        ("y[i / 3 + i % 4 + (i >> 2) + (i & 7)] = x[mad24(i, n, clamp(i - 1, 0, n))];", "proved"),
        ("for (int k = n - 1; k >= 0; k -= 2) y[k] = at(x + i, k);", "proved"),
        ("global int *p = y; for (int k = 0; k < n; k++) *p++ = k;", "proved"),
        ("for (int s = get_local_size(0) / 2; s > 0; s >>= 1) if (l < s) t[l] += t[l + s];", "proved"),
        ("local int tile[TILE][TILE + 1]; tile[l % TILE][TILE] = 1;", "proved"),
        ("int j = x[i]; if (j >= 0 && j < n) y[j] = y[(uchar)x[0]];", "proved"),
        ("((global int4 *)y)[i] = vload4(i, x);", "proved"),
        ("y[x[i]] = 1;", "checked k.cl:11: `y`: the index depends on data"),
        ("y[(int)(i * 0.5f)] = 1;", "checked on a float"),
        ("int j = i; bump(&j); y[j] = 1;", "checked depends on data"),
        ("y[i * 1073741824] = 1;", "checked may overflow"),
        ("y[mad24(i, 1 << 24, 0) >> 24] = 1;", "checked no range"),
        ("float f = n * 0.1f + i; if ((int)(n * 0.1f + i) < 4u) y[(int)f] = 1;", "checked on a float"),
        ("(n ? x : y)[i];", "checked several"),
        ("*(global int2 *)(y + i) = 0;", "checked misaligned"),
    ]);
}

#[test]
#[rustfmt::skip]
fn long_chains_of_calls_and_values_get_a_verdict() {
    let calls = (0..2100).map(|n| format!("int f{}(int a) {{ return f{n}(a); }}", n + 1));
    assert_verdicts(&format!("int f0(int a) {{ return a; }} {}", String::from_iter(calls)), &[], &[
        ("y[f1900(n)] = 1;", "proved"),
        ("y[f2100(n)] = 1;", "unsafe nests deeper than 6000 levels"),
        (&format!("{} y[i] = 1;", "i++;".repeat(3000)), "checked no range"),
        (&format!("int c = n < 4; {} if (c) y[n] = 1;", "c &= c;".repeat(60)), "proved"),
    ]);
}

#[test]
fn a_loop_on_an_image_that_the_launch_writes_ends_with_the_launch() {
    let source = "kernel void k(ACCESS image1d_t steps, global int *y) {
        for (int i = 0; i < 9; i += read_imagei(steps, 0).x) *y = i;
    }";
    for (access, asks_others) in [("read_only", false), ("read_write", true)] {
        let rust = Folder::with(source.replace("ACCESS", access)).rust();
        assert_eq!(rust.contains("clrt_gives_up"), asks_others, "{rust}");
    }
}

#[test]
fn a_choice_of_rows_or_null_has_the_rows_that_are_chosen_at_load() {
    let source =
        "kernel void k(int n, global int *y) { int a[2][N] = {0}; *y = (n ? 0 : a)[1][0]; }";
    let rust = succeed(&mut Folder::with(source).kernels(&["--const", "N=4"]));
    assert!(
        rust.contains("pub safe fn") && !rust.contains("int[4]"),
        "{rust}"
    );
}

#[test]
fn a_kernel_without_checks_says_why_and_safe_forbids_that() {
    let kernel = "kernel void k(global int *y) {\n    goto end;\n    end: y[0] = 1;\n}";
    let reason = "k.cl:2: the checks do not know the construct `goto end`";
    let rust = Folder::with(kernel).rust();
    assert_mentions(
        &rust,
        &[&format!("#[unchecked({reason:?})]\n    pub unsafe fn k(")],
    );
    let error = Folder::with(format!("// rust: safe\n{kernel}")).error(&[]);
    assert_mentions(
        &error,
        &["k.cl:3: `k` is marked `safe`, but cannot be checked"],
    );

    let plain = Folder::with("kernel void a() {}\n// rust: unchecked\nkernel void b() {}");
    assert_mentions(&plain.rust(), &["pub safe fn a(", "pub unsafe fn b("]);
    let rust = succeed(&mut plain.kernels(&["--unchecked"]));
    assert!(
        !rust.contains(" safe fn") && rust.contains("k.cl --unchecked\""),
        "{rust}"
    );
}
