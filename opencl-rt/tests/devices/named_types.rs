//! Parameters whose type is a typedef, a struct or an enum.

use opencl_rt::sys::cl_float4;
use opencl_rt::{Arg, Capability, FastPath, Local, Program, Queue};

use crate::support::*;

const TYPES: &str = "
    typedef float real;
    typedef int count;
    typedef float4 quad;
    typedef float row[4];
    typedef struct { float x, y, z; } Point;
    struct Pair { short a, b, c; };
    enum Mode { OFF, ON };
    typedef float3 place;
    typedef signed char letter;
    struct Span { int start, end; };
    typedef struct Hidden Opaque;

    kernel void a_real(real v) {}
    kernel void a_count(count v) {}
    kernel void a_quad(quad v) {}
    kernel void a_point(Point v) {}
    kernel void a_pair(struct Pair v) {}
    kernel void a_mode(enum Mode v) {}
    kernel void reals(global real *v) {}
    kernel void quads(constant quad *v) {}
    kernel void rows(global row *v) {}
    kernel void counts(global count *v) {}
    kernel void points(global Point *v) {}
    kernel void places(global place *v) {}
    kernel void modes(global enum Mode *v) {}
    kernel void spans(global const struct Span *v) {}
    kernel void grids(global float (*v)[2][2]) {}
    kernel void texts(global letter *v) {}
    kernel void opaques(global Opaque *v) {}
    kernel void tile(local real *v) {}
    kernel void scale(real by, global real *v) { *v *= by; }
    #define real double
";

pod! { struct Metres(f32); }

/// Whether `kernel` takes `arg`.
fn takes(program: &Program, queue: &Queue, kernel: &str, arg: &dyn Arg) -> bool {
    // SAFETY: the launch is empty.
    match unsafe { program.kernel(kernel).unwrap().launch(queue, 0, &[arg][..]) } {
        Err(opencl_rt::Error::ArgumentType { .. }) => false,
        other => other.map(|()| true).unwrap(),
    }
}

fn judge(program: &Program) -> Outcome {
    let queue = program.context().queue()?;
    let floats = queue.upload(&[2f32; 12])?;
    let (doubles, bytes, longs) = (
        floats.cast::<f64>()?,
        floats.cast::<u8>()?,
        floats.cast::<i64>()?,
    );
    let (pairs, vectors) = (floats.cast::<[f64; 2]>()?, floats.cast::<cl_float4>()?);
    let (floats, doubles, bytes, longs, pairs, vectors) =
        (&floats, &doubles, &bytes, &longs, &pairs, &vectors);
    type Args<'a> = &'a [&'a dyn Arg];
    let (triples, ints, couples) = (
        &floats.cast::<[f32; 3]>()?,
        &floats.cast::<i32>()?,
        &floats.cast::<[f32; 2]>()?,
    );
    let dozens = &floats.cast::<[[i32; 2]; 6]>()?;
    let cases: [(&str, Args, Args); 18] = [
        ("rows", &[&floats, &vectors], &[&doubles, &triples, &dozens]),
        (
            "a_real",
            &[&1f32, &Metres(1.0)],
            &[&3u32, &1f64, &2i32, &1u64, &1u16],
        ),
        ("a_count", &[&1i32], &[&1u32, &1f32, &1i64]),
        (
            "a_quad",
            &[&[1f32; 4], &cl_float4 { s: [1.0; 4] }],
            &[&[1u32; 4], &[1i32; 4], &[1f64; 2], &[1f32; 3]],
        ),
        ("a_point", &[&[1f32; 3], &[1i32; 3]], &[&1u64, &[1f32; 4]]),
        ("a_pair", &[&[1i16; 3]], &[&1i32]),
        ("a_mode", &[&1i32, &1u32], &[&1f32, &1u8]),
        (
            "reals",
            &[&floats, &vectors, &triples],
            &[&doubles, &pairs, &bytes, &longs],
        ),
        ("quads", &[&floats, &vectors], &[&doubles, &bytes, &triples]),
        ("places", &[&floats, &vectors], &[&triples]),
        ("counts", &[&ints], &[&bytes, &longs, &floats]),
        ("modes", &[&ints], &[&bytes, &floats]),
        (
            "points",
            &[&triples],
            &[&floats, &doubles, &bytes, &vectors],
        ),
        ("spans", &[&couples, &longs], &[&triples, &floats]),
        ("grids", &[&floats, &vectors], &[&triples]),
        ("opaques", &[&floats], &[]),
        ("texts", &[&bytes], &[&ints]),
        (
            "tile",
            &[&Local::<f32>::new(1)],
            &[&Local::<f64>::new(1), &Local::<u8>::new(4)],
        ),
    ];
    for (kernel, good, bad) in cases {
        let verdicts = |args: &[&dyn Arg]| {
            Vec::from_iter(args.iter().map(|arg| takes(program, &queue, kernel, *arg)))
        };
        assert_eq!(
            (verdicts(good), verdicts(bad)),
            (vec![true; good.len()], vec![false; bad.len()]),
            "{kernel}"
        );
    }
    let mut scale = program.kernel("scale")?;
    // SAFETY: one work-item touches one element.
    unsafe {
        refused!(
            scale.launch(&queue, 1, (2i32, floats)),
            ArgumentType,
            "real by /* float */",
            "i32"
        );
        refused!(
            scale.launch(&queue, 1, (3f32, bytes)),
            ArgumentType,
            "`cast` the buffer"
        );
        scale.launch(&queue, 1, (3f32, &bytes.cast::<f32>()?))?;
    }
    assert_eq!(queue.download(floats)?[..2], [6.0, 2.0]);
    Ok(())
}

#[test]
fn a_named_type_is_checked_however_its_program_was_built() -> Outcome {
    let dir = tempfile::tempdir()?;
    let context = builder()
        .fast_path(FastPath::Cache, true)
        .cache_dir(dir.path())
        .build()?;
    let (built, cached) = (
        context.program(TYPES).build()?,
        context.program(TYPES).build()?,
    );
    assert_eq!((built.is_cached(), cached.why_not_cached()), (false, None));
    judge(&built)?;
    judge(&cached)?;
    let uncached = builder().fast_path(FastPath::Cache, false).build()?;
    judge(
        &uncached
            .program("#include \"t.h\"")
            .header("t.h", TYPES)
            .option(strict_option())
            .build()?,
    )
}

#[test]
fn one_name_can_mean_two_types_in_a_linked_program() -> Outcome {
    if lacks_linker() {
        return Ok(());
    }
    if lacks(Capability::Double) {
        return Ok(());
    }
    // Both objects mention the kernel `shared`, as they would through a header.
    let object = |real: &str| {
        let body = if real == "float" { "{}" } else { ";" };
        let source = format!(
            "typedef {real} real; kernel void in_{real}(global real *v) {{}}
             typedef float narrow; kernel void shared(global narrow *v) {body}"
        );
        CONTEXT.program(source).compile()
    };
    let (program, queue) = (
        CONTEXT.link(&[object("float")?, object("double")?], "")?,
        queue(),
    );
    let (floats, doubles) = (queue.zeros::<f32>(1)?, queue.zeros::<f64>(1)?);
    let verdicts = |kernel| {
        [
            takes(&program, &queue, kernel, &&floats),
            takes(&program, &queue, kernel, &&doubles),
        ]
    };
    assert_eq!(
        ["in_float", "in_double", "shared"].map(verdicts),
        [[true, false], [false, true], [true, false]]
    );
    Ok(())
}
