//! The device's compiler judges declarations against a source that has been edited since.

use std::cell::RefCell;

use opencl_rt::{
    Capability, ClType, Error, FastPath, Image, Local, Padding, Result, Sampler, cl_kernels, sys,
};

use super::shapes;
use crate::support::{CONTEXT, Outcome, builder, lacks, queue, refused};

const SOURCE: &str = "
typedef float real;
typedef struct { short id; uchar flags[2]; } Tag;
typedef struct {
    float3 position;
    real mass;
    Tag tag, other;
} Body;

kernel void scale(global const Body *in, global Body *out, real factor, uint count) {
    out[get_global_id(0)].mass = in[get_global_id(0)].mass * factor;
}

kernel void rest(global const ushort (*rows)[3], local int *scratch) {}
";

thread_local! {
    static EDITED: RefCell<String> = RefCell::default();
}

#[derive(Clone, Copy, Default, ClType)]
#[repr(C)]
struct Tag {
    id: i16,
    flags: [u8; 2],
}

#[derive(Clone, Copy, Default, ClType)]
#[repr(C)]
struct Body {
    position: sys::cl_float3,
    mass: f32,
    tag: Tag,
    other: Tag,
    _end: Padding<4>,
}

#[cl_kernels(source = &EDITED.with_borrow(String::clone))]
unsafe extern "C" {
    #[range(count)]
    safe fn scale(
        in_: &[Body],
        out: &mut [Body],
        #[c_type("real")] factor: f32,
        #[len(in_, out)] count: u32,
    );
    fn rest(rows: &[[sys::cl_ushort; 3]], scratch: Local<i32>);
}

fn edited(old: &str, new: &str) -> Result<Kernels> {
    assert!(SOURCE.contains(old), "{old}");
    EDITED.set(SOURCE.replacen(old, new, 1));
    Kernels::new(&CONTEXT)
}

#[track_caller]
fn assert_mismatches(edits: &[[&str; 3]]) {
    for [old, new, expected] in edits {
        match edited(old, new) {
            Err(Error::DeclarationMismatch { reason, .. }) => {
                assert!(reason.contains(expected), "{new}: {reason}")
            }
            other => panic!("{new}: {other:?}"),
        }
    }
}

#[test]
#[rustfmt::skip]
fn an_edited_struct_is_reported_with_both_layouts() {
    assert_mismatches(&[
        ["real mass;", "float charge; real mass;", "`Body.mass` is at byte 20 in the kernel and 16 in Rust"],
        ["Tag tag, other;", "Tag tag, other; int more[5000];", "`Body` has 20032 bytes in the kernel and 32 in Rust"],
        ["real mass;", "int mass;", "`Body.mass` is `int` in the kernel and `f32` in Rust"],
        ["float3 position", "float4 position", "`Body.position` is `float4` in the kernel and `cl_float3` in Rust"],
        ["float3 position", "float3 place", "`Body.position` is in Rust, but not in the kernel"],
        ["uchar flags[2]", "char flags[2]", "an element of `Tag.flags` is `char` in the kernel and `u8` in Rust"],
        ["uchar flags[2]", "uchar flags[1]", "`Tag.flags` is another type, of 1 bytes, in the kernel and `[u8; 2]` in Rust"],
        ["Tag tag, other;", "int tag; Tag other;", "`Body.tag` is `int` in the kernel and `Tag` in Rust"],
        ["Tag tag, other;", "Tag tag; float other;", "`Body.other` and `Body.tag` have different types"],
    ]);
}

#[test]
#[rustfmt::skip]
fn an_edited_signature_is_reported_with_both_forms() {
    assert_mismatches(&[
        ["void rest", "void other", "`rest` is declared in Rust, but the source has `other`, `scale`"],
        ["uint count)", "uint count, int more)", "`scale` has 5 parameters in the kernel and 4 in Rust"],
        ["real factor, uint count", "uint count, real factor", "parameter 2 of `scale` is `uint count` in the kernel and `factor: f32`"],
        ["global const Body *in", "global Body *in", "`global Body* in` in the kernel and `in_: &[Body]` in Rust"],
        ["local int *scratch", "global int *scratch", "`scratch: Local<i32>` in Rust"],
        ["uint count)", "int count)", "`count` of `scale` is `int` in the kernel and `u32` in Rust"],
        ["real factor", "uint factor", "`factor` of `scale` is `uint` in the kernel and `f32` in Rust"],
        ["typedef float real", "typedef int real", "`Body.mass` is `int`"],
        ["typedef float real", "#define float int\ntypedef float real", "`Body.mass` is `int`"],
        ["typedef float real", "#define short char\ntypedef float real", "`Tag.id` is `char`"],
        ["local int", "local float", "an element of `scratch` of `rest` is `float` in the kernel and `i32` in Rust"],
        ["(*rows)[3]", "(*rows)[4]", "of 8 bytes, in the kernel and `[cl_ushort; 3]` in Rust"],
    ]);
}

#[test]
fn an_edit_that_changes_no_declaration_takes_effect() -> Outcome {
    let queue = queue();
    let body = Body {
        mass: 2.0,
        ..Default::default()
    };
    let (bodies, mut out) = (queue.upload(&[body])?, queue.zeros(1)?);
    for (old, new, mass) in [
        ("* factor", "* factor", 6.0),
        ("* factor", "+ factor", 5.0),
        ("real factor", "const float factor", 6.0),
        (
            "kernel void rest",
            "kernel void added(int a) {}\nkernel void rest",
            6.0,
        ),
    ] {
        edited(old, new)?.scale(&queue, &bodies, &mut out, 3.0)?;
        assert_eq!(queue.download(&out)?[0].mass, mass, "{new}");
    }
    Ok(())
}

#[test]
fn the_cache_serves_only_declarations_that_it_has_judged() -> Outcome {
    const TEXT: &str = "typedef int item; kernel void put(global item *out) { *out = 1; }";
    #[cl_kernels(source = TEXT, name = Right)]
    extern "C" {
        fn put(out: &mut [i32]);
    }
    #[cl_kernels(source = TEXT, name = Wrong)]
    extern "C" {
        fn put(out: &mut [f32]);
    }
    let folder = tempfile::tempdir()?;
    let context = builder()
        .cache_dir(folder.path().join("cache"))
        .fast_path(FastPath::Cache, true)
        .build()?;
    assert!(!Right::new(&context)?.program().is_cached());
    let (queue, cached) = (context.queue()?, Right::new(&context)?);
    assert!(cached.program().is_cached());
    let mut out = queue.zeros(1)?;
    // SAFETY: the kernel writes one element.
    unsafe { cached.put(&queue, 1, &mut out)? };
    assert_eq!(queue.download(&out)?, [1]);
    refused!(
        Wrong::new(&context),
        DeclarationMismatch,
        "is `int` in the kernel and `f32` in Rust"
    );

    shapes::Kernels::new(&context)?;
    assert_eq!(
        shapes::Kernels::new(&context)?.program().why_not_cached(),
        None
    );
    Ok(())
}

#[test]
fn a_typedef_cannot_pass_for_a_type_that_the_language_lacks() {
    #[cl_kernels(source = "typedef long atomic_int; kernel void k(global atomic_int *x) {}", options = ["-cl-std=CL1.2"])]
    extern "C" {
        fn k(x: &mut [i32]);
    }
    match Kernels::new(&CONTEXT) {
        // PoCL's own headers have the name.
        Err(Error::Build { log, .. }) => assert!(log.contains("atomic_int"), "{log}"),
        other => refused!(other, DeclarationMismatch, "is `long` in the kernel"),
    }
}

#[test]
fn a_compiler_without_a_built_in_does_not_get_a_correct_struct_blamed() {
    for name in [
        "__builtin_classify_type",
        "__builtin_offsetof",
        "__builtin_types_compatible_p",
    ] {
        let lacking = format!("#define {name} no_such_built_in\ntypedef float real");
        refused!(
            edited("typedef float real", &lacking),
            DeclarationMismatch,
            &format!("lacks `{name}`")
        );
    }
}

#[test]
fn a_typed_program_judges_typedefs_in_a_launch_by_name() -> Outcome {
    let (queue, kernels) = (queue(), edited("* factor", "* factor")?);
    let (bodies, floats) = (queue.zeros::<Body>(1)?, queue.zeros::<f32>(8)?);
    let mut scale = kernels.program().kernel("scale")?;
    // SAFETY: the launches are empty.
    unsafe {
        scale.launch(&queue, 0, (&bodies, &bodies, 1f32, 0u32))?;
        refused!(
            scale.launch(&queue, 0, (&bodies, &bodies, 1u32, 0u32)),
            ArgumentType,
            "/* float */"
        );
        refused!(
            scale.launch(&queue, 0, (&floats, &bodies, 1f32, 0u32)),
            ArgumentType,
            "/* 32 bytes */"
        );
    }
    Ok(())
}

#[test]
fn defines_given_at_load_replace_the_generated_ones() -> Outcome {
    let queue = queue();
    // SAFETY: the launch below stays within its buffer.
    let kernels = unsafe {
        shapes::Kernels::with_options(&CONTEXT, |program| {
            program
                .define("TILE", 2)
                .option(crate::support::strict_option())
        })?
    };
    let mut out = queue.zeros(4)?;
    kernels.tile_size(&queue, 4, &mut out)?;
    assert_eq!(queue.download(&out)?, [20; 4]);
    Ok(())
}

#[test]
fn a_compile_error_names_the_users_file_and_line() {
    // SAFETY: nothing is launched.
    let log = |name, value| match unsafe {
        shapes::Kernels::with_options(&CONTEXT, |program| program.define(name, value))
    } {
        Err(Error::Build { log, .. }) => log,
        other => panic!("{other:?}"),
    };
    for (name, place) in [
        ("SCALE(x)", "shapes.cl:48:"),
        ("histogram", "include/shapes.h:26:"),
    ] {
        let log = log(name, "1 +");
        assert!(
            log.contains(place) && !log.contains(&format!("/{place}")),
            "{log}"
        );
        assert!(!log.contains("opencl_rt"), "{log}");
    }
    refused!(edited("* factor", "* nothing"), Build, "source:11:");
    refused!(
        edited("typedef float", "#include \"Cargo.toml\"\ntypedef float"),
        Build,
        "source:2:",
        "not among the includes"
    );
}

#[test]
fn a_kernel_that_no_check_can_protect_cannot_be_safe() {
    #[derive(Clone, Copy, ClType)]
    #[repr(C)]
    struct Node {
        next: usize,
    }
    #[cl_kernels(source = "typedef struct { global int *next; } Node; kernel void walk(global Node *nodes) {}", name = Walk)]
    unsafe extern "C" {
        #[range(len(nodes))]
        safe fn walk(nodes: &mut [Node]);
    }
    refused!(
        Walk::new(&CONTEXT),
        DeclarationMismatch,
        "`nodes` can hold an address"
    );

    #[cl_kernels(source = &EDITED.with_borrow(String::clone), name = Look)]
    unsafe extern "C" {
        #[range(1)]
        safe fn look(#[c_type("image2d_t")] image: &Image, sampler: &Sampler);
    }
    if lacks(Capability::Images) {
        return;
    }
    EDITED.set("typedef sampler_t how; kernel void look(image2d_t image, how sampler) {}".into());
    refused!(
        Look::new(&CONTEXT),
        DeclarationMismatch,
        "hides `sampler_t`"
    );
    EDITED.set("kernel void look(image3d_t image, sampler_t sampler) {}".into());
    refused!(
        Look::new(&CONTEXT),
        DeclarationMismatch,
        "image3d_t image` in the kernel"
    );
}
