use super::*;

#[test]
fn variables_that_outlive_a_launch_are_seen() {
    for code in [
        "global int count;",
        "int count;",
        "int f(int x) { return x; }\nfloat table[2] = {1, 2};",
        "struct Pair { int a, b; } pair;",
        "constant int *global pointer;",
        "global int count __attribute__((aligned(8)));",
        "kernel void k() { static global int count; }",
        "#define DECLARE(name) global int name;\nDECLARE(count)\nkernel void k() {}",
        "#define DECLARE(name) int name\nDECLARE(count);",
        "#define NAMED(x) my_##x\nglobal int NAMED(count);",
        "#define ALIGNED(n) __attribute__((aligned(n)))\nint count ALIGNED(16);",
        "#if A\nint f(int x) {\n#else\nint f(long x) {\n#endif\nreturn x; }\nint count;",
        "char *text = \"{\";",
    ] {
        assert!(may_have_variables(code), "{code}");
    }
    let without = "#pragma OPENCL EXTENSION all : enable\n#define N 4\n\
        typedef struct { global int *p; } Node; struct Later; enum Mode { OFF = 1 };\n\
        constant int table[N] = {1}; const sampler_t how = 0; static int twice(int x);\n\
        kernel __attribute__((vec_type_hint(int))) void k(global int *v) { int a = '}'; int b; };";
    assert!(!may_have_variables(without));
}

#[test]
fn large_private_arrays_are_seen() {
    for code in [
        "uint h[512];",
        "float4 a, h[N];",
        "int m[64][64];",
        "Row rows[8];",
        "uint NAMED(h)[4000];",
        "for (;;) { Bin h[2 * N] = {0}; }",
    ] {
        assert!(may_have_large_arrays(code), "{code}");
    }
    let without = "constant int t[N] = {1}; kernel void k(global int *v) { local int s[N]; int a[4], b[] = {1};\n\
        if (v[0]) v[1] = max(a[i], v[i]); else v[i] = 2 * v[j]; *p = (Point){2 * x, v[0]}; return v[i]; }";
    assert!(!may_have_large_arrays(without));
}

#[test]
fn only_a_kernel_that_has_just_its_global_id_cannot_tell_its_group() {
    let kernel = |body: &str| {
        format!("__kernel void k(__global int *v) {{ v[get_global_id(0)] = get_pixel(); {body} }}")
    };
    assert!(!may_tell_groups(&kernel("int group = __LINE__, locally;")));
    for body in [
        "get_local_id(0);",
        "get_global_size(0);",
        "get_global_offset(0);",
        "get_num_groups(0);",
        "get_sub_group_size();",
        "barrier(0);",
        "work_group_all(1);",
        "local int a;",
        "__local int a;",
        "get_ ## local_id(0);",
        "__nvvm_read_ptx_sreg_tid_x();",
        "asm(\"\");",
    ] {
        assert!(may_tell_groups(&kernel(body)), "{body}");
    }
}
