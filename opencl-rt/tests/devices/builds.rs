//! Every way to build a program.

use std::fs;
use std::sync::LazyLock;

use opencl_rt::{Capability, Context, Error, FastPath, Program};

use crate::support::*;

pub static UNCACHED: LazyLock<Context> =
    LazyLock::new(|| builder().fast_path(FastPath::Cache, false).build().unwrap());

/// A kernel that stores `VALUE`.
pub const STORE: &str = "kernel void store(global int *out) { *out = VALUE; }";

/// What the program's kernel `store` stores.
pub fn stored(context: &Context, program: &Program) -> opencl_rt::Result<i32> {
    let queue = context.queue()?;
    let out = queue.zeros::<i32>(1)?;
    // SAFETY: one work-item writes one element.
    unsafe { program.kernel("store")?.launch(&queue, 1, (&out,))? };
    Ok(queue.download(&out)?[0])
}

#[test]
fn every_build_path_puts_the_log_in_its_error() -> Outcome {
    let broken = || {
        UNCACHED
            .program("\nkernel void k() { no_such_name; }")
            .define("A", 1)
    };
    match broken().build() {
        Err(Error::Build { log, .. }) => {
            assert!(log.contains("no_such_name") && log.contains(":2:"), "{log}")
        }
        other => panic!("{other:?}"),
    }
    if !lacks_linker() {
        refused!(broken().compile(), Build, "no_such_name");
    }
    refused!(broken().header("a.h", "").build(), Build, "no_such_name");
    refused!(
        UNCACHED.program("").option("-cl-no-such-option").build(),
        Build
    );
    refused!(
        UNCACHED.program("").option("-I").build(),
        InvalidInput,
        "incomplete"
    );
    refused!(
        UNCACHED.program("").define("two words", 1).build(),
        InvalidInput
    );
    refused!(
        UNCACHED.program("").define("A", "1\n#error").build(),
        InvalidInput
    );
    refused!(
        UNCACHED.program("int a;\0int b;").build(),
        InvalidInput,
        "NUL"
    );
    refused!(
        UNCACHED.program("").header("/a.h", "").build(),
        InvalidInput
    );
    refused!(
        UNCACHED.program_from_file("no/such/file.cl").build(),
        Io,
        "no/such/file.cl"
    );
    Ok(())
}

#[test]
fn an_unknown_kernel_is_told_with_those_that_exist() -> Outcome {
    let program = CONTEXT.program(SOURCE).build()?;
    refused!(
        program.kernel("mixin"),
        UnknownKernel,
        "`mixin`",
        "`mix_in`",
        "`ids`"
    );
    refused!(program.kernel("a\0b"), UnknownKernel);
    refused!(
        CONTEXT.program("").build()?.kernel("k"),
        UnknownKernel,
        "no kernels"
    );
    Ok(())
}

#[test]
fn files_build_as_people_save_them() -> Outcome {
    let root = tempfile::tempdir()?;
    let (kernels, library) = (
        root.path().join("my kernels"),
        root.path().join("it's a library"),
    );
    for (dir, name, text) in [
        (&kernels, "near.h", "\u{FEFF}#define NEAR 20"),
        (&library, "far.h", "#define FAR 300\r\n"),
    ] {
        fs::create_dir(dir)?;
        fs::write(dir.join(name), text)?;
    }
    let text = format!(
        "#include \"near.h\"\r\n#include <far.h>\r\n#warning mind the gap\r\n{STORE} // end"
    );
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes);
    let encodings = [
        [&b"\xEF\xBB\xBF"[..], text.as_bytes(), b" caf\xE9"].concat(),
        [0xFF, 0xFE].into_iter().chain(utf16).collect(),
    ];
    for bytes in encodings {
        fs::write(kernels.join("main.cl"), bytes)?;
        let builder = UNCACHED
            .program_from_file(kernels.join("main.cl"))
            .include_dir(&library)
            .option("-D ONE=1");
        let program = builder
            .define("LENGTH(s)", "sizeof(s)")
            .define("VALUE", "ONE + NEAR + FAR + LENGTH(\"a b\")")
            .build()?;
        assert_eq!(stored(&UNCACHED, &program)?, 325);
        assert!(
            program.log()?.contains("mind the gap"),
            "{}",
            program.log()?
        );
    }
    Ok(())
}

#[test]
fn objects_link_and_headers_ship_as_text() -> Outcome {
    if lacks_linker() {
        return Ok(());
    }
    let compile = |text: &str| {
        UNCACHED
            .program(text)
            .header("half.h", "int half_of(int x);")
            .compile()
    };
    let caller = compile(&format!(
        "#include \"half.h\"\n#define VALUE half_of(84)\n{STORE}"
    ))?;
    let callee = compile("#include \"half.h\"\nint half_of(int x) { return x / 2; }")?;
    refused!(
        CONTEXT.link(std::slice::from_ref(&callee), ""),
        WrongContext
    );
    refused!(UNCACHED.link(&[], ""), InvalidInput);
    if driver_is("Oclgrind") {
        skip("Oclgrind ends the process when a link fails");
    } else {
        let rival = compile("int half_of(int x) { return x >> 1; }")?;
        refused!(
            UNCACHED.link(&[caller.clone(), callee.clone(), rival], ""),
            Build
        );
    }
    let program = UNCACHED.link(&[caller, callee], "")?;
    assert_eq!(stored(&UNCACHED, &program)?, 42);
    refused!(
        // SAFETY: the launch is empty.
        unsafe {
            program
                .kernel("store")?
                .launch(&UNCACHED.queue()?, 0, (0u64,))
        },
        ArgumentType,
        "int*"
    );
    Ok(())
}

#[test]
fn binaries_load_again() -> Outcome {
    let binaries = UNCACHED
        .program(STORE)
        .define("VALUE", 7)
        .build()?
        .binaries()?;
    // SAFETY: the binaries are the driver's own.
    unsafe {
        assert_eq!(
            stored(&CONTEXT, &CONTEXT.program_from_binaries(&binaries).build()?)?,
            7
        );
        refused!(
            CONTEXT.program_from_binaries(&binaries[..0]).build(),
            InvalidInput,
            "0 binaries"
        );
    }
    Ok(())
}

/// `STORE` with the value 42, in SPIR-V 1.0.
fn spirv_module() -> Vec<u8> {
    let name = [u32::from_le_bytes(*b"stor"), u32::from(b'e')];
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),                      // Capability Addresses
        (17, &[6]),                      // Capability Kernel
        (14, &[2, 2]),                   // MemoryModel Physical64 OpenCL
        (15, &[6, 6, name[0], name[1]]), // EntryPoint Kernel %6 "store"
        (19, &[1]),                      // %1 = TypeVoid
        (21, &[2, 32, 0]),               // %2 = TypeInt 32
        (32, &[3, 5, 2]),                // %3 = TypePointer CrossWorkgroup %2
        (33, &[4, 1, 3]),                // %4 = TypeFunction %1 %3
        (43, &[2, 5, 42]),               // %5 = Constant %2 42
        (54, &[1, 6, 0, 4]),             // %6 = Function %1 None %4
        (55, &[3, 7]),                   // %7 = FunctionParameter %3
        (248, &[8]),                     // %8 = Label
        (62, &[7, 5]),                   // Store %7 %5
        (253, &[]),                      // Return
        (56, &[]),                       // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 9, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn spirv_runs() -> Outcome {
    // SAFETY: the module is valid.
    let program = unsafe { CONTEXT.program_from_il(&spirv_module()) }.build();
    if lacks(Capability::SpirV) {
        refused!(program, Unsupported, "SPIR-V");
    } else {
        assert_eq!(stored(&CONTEXT, &program?)?, 42);
    }
    Ok(())
}

#[test]
fn a_define_does_not_reach_the_drivers_headers_and_a_long_name_builds() -> Outcome {
    let name = "k".repeat(300);
    let source = format!("kernel void {name}(global int *out) {{ *out = p + x; }}");
    let program = CONTEXT
        .program(source)
        .define("p", 4)
        .define("x", 1)
        .build()?;
    if driver_is("NVIDIA") {
        refused!(program.kernel_names(), Driver, "more than 255 bytes");
    } else {
        assert_eq!(program.kernel_names()?, [name]);
    }
    Ok(())
}

#[test]
fn a_kernel_without_parameters_runs_and_costs_the_others_no_check() -> Outcome {
    if lacks_linker() {
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let context = builder()
        .fast_path(FastPath::Cache, true)
        .cache_dir(dir.path())
        .build()?;
    let source = "typedef float real; kernel void idle() {} kernel void rest(void) {}
        kernel void store(global int *out) { *out = 7; } kernel void typed(real r) {}";
    let (queue, builder) = (context.queue()?, context.program(source));
    let programs = [
        builder.clone().build()?,
        builder.clone().build()?,
        builder.clone().header("x.h", "").build()?,
        context.link(&[builder.compile()?], "")?,
    ];
    assert!(programs[1].is_cached());
    for program in programs {
        // SAFETY: the first kernel does nothing, and the other launches are empty.
        unsafe {
            program.kernel("idle")?.launch(&queue, 1, ())?;
            refused!(
                program.kernel("store")?.launch(&queue, 0, (1u64,)),
                ArgumentType,
                "int* out"
            );
            refused!(
                program.kernel("typed")?.launch(&queue, 0, (1i32,)),
                ArgumentType
            );
        }
        assert_eq!(stored(&context, &program)?, 7);
    }
    // SAFETY: the kernel does nothing.
    unsafe {
        context
            .program("kernel void k() {}")
            .build()?
            .kernel("k")?
            .launch(&queue, 1, ())?
    };
    Ok(queue.finish()?)
}

#[test]
fn a_define_keeps_the_type_of_a_float_or_a_wide_integer() -> Outcome {
    let source = "#define PASTE(a, b) a##b\n#define VECTOR(lanes) PASTE(float, lanes)
        kernel void k(global float *floats, global ulong *words) {
            VECTOR(LANES) pasted = (VECTOR(WIDTH))(1 / TWO, LARGE * LARGE, 1 / BORROWED, 2 - NEGATIVE);
            vstore4(pasted, 0, floats);
            words[0] = ONE << 40;
            words[1] = SIGNED * 0x40000000 * 8;
            words[2] = WRAPPED << 33;
        }";
    let program = (CONTEXT.program(source))
        .define("TWO", 2.0f32)
        .define("LARGE", 1e5f32)
        .define("BORROWED", Box::new(&4.0f32))
        .define("NEGATIVE", -1.5f32)
        .define("ONE", 1u64)
        .define("SIGNED", -1i64)
        .define("WRAPPED", std::num::NonZero::<u64>::MIN)
        .define("LANES", 4usize)
        .define("WIDTH", 4u32);
    let queue = queue();
    let (floats, words) = (queue.zeros::<f32>(4)?, queue.zeros::<u64>(3)?);
    // SAFETY: one work-item writes just these elements.
    unsafe {
        program
            .build()?
            .kernel("k")?
            .launch(&queue, 1, (&floats, &words))?
    };
    assert_eq!(queue.download(&floats)?, [0.5, 1e10, 0.25, 3.5]);
    assert_eq!(
        queue.download(&words)?,
        [1 << 40, (-1i64 << 33) as u64, 1 << 33]
    );
    if !lacks(Capability::Double) {
        let program = CONTEXT
            .program(STORE)
            .define("X", &2.0 as &dyn std::fmt::Display)
            .define("Y", 2.0)
            .define("VALUE", "10 * (1 / X) + sizeof(Y)");
        assert_eq!(stored(&CONTEXT, &program.build()?)?, 13);
    }
    Ok(())
}

#[test]
fn equal_programs_have_variables_of_their_own() -> Outcome {
    let source = format!("global int count = 10;\n#define VALUE ++count - 10\n{STORE}");
    let build = |context: &Context, version| {
        context
            .program(&source)
            .option(format!("-cl-std=CL{version}"))
            .build()
    };
    // Mesa 22 ends the process for such a program, and PoCL-Remote never gives the initial value.
    let can_try = DEVICE.platform()?.name()? != "rusticl" && !is_remote();
    let Some(version) = ["3.0", "2.0"]
        .into_iter()
        .find(|version| can_try && build(&UNCACHED, *version).is_ok())
    else {
        skip("the device has no program-scope variables");
        return Ok(());
    };
    let dir = tempfile::tempdir()?;
    let other = builder().cache_dir(dir.path()).build()?;
    let programs =
        [&*CONTEXT, &CONTEXT, &other].map(|context| (context, build(context, version).unwrap()));
    let counts = [0, 0, 1, 2, 0, 1].map(|at| stored(programs[at].0, &programs[at].1).unwrap());
    assert_eq!(counts, [1, 2, 1, 1, 3, 2]);
    Ok(())
}

#[test]
fn what_an_optimiser_turns_into_one_instruction_runs() -> Outcome {
    for (value, expected) in [
        ("(v << 7) | (v >> 25)", 0x1A2B_3C09),
        ("v > 0x12345670 ? v - 0x12345670 : 0", 8),
        ("v / 0x1000000", 0x12),
    ] {
        let source = format!(
            "kernel void store(global int *out) {{ uint v = *out + 0x12345678; *out = {value}; }}"
        );
        assert_eq!(
            stored(&UNCACHED, &UNCACHED.program(source).build()?)?,
            expected
        );
    }
    Ok(())
}

/// Oclgrind reports a fatal error for the first build, so this runs in a process of its own.
#[test]
fn a_loop_that_an_optimiser_turns_into_a_formula_runs() -> Outcome {
    if role().is_none() {
        passes(&mut again("alone"));
        return Ok(());
    }
    let source = "kernel void store(global int *out) {
        uint sum = 0;
        for (uint i = 0; i < *out + 10; i++) sum += 3 * i;
        *out = sum;
    }";
    let program = UNCACHED.program(source).build()?;
    assert_eq!(stored(&UNCACHED, &program)?, 135);
    Ok(())
}

#[test]
fn a_quiet_build_hides_no_warning_of_a_later_one() -> Outcome {
    // A driver's own cache has no warnings, so each run needs new source.
    let run = std::time::UNIX_EPOCH.elapsed().unwrap().subsec_nanos();
    let source = |value| format!("kernel void k(global int *y) {{ *y = {run} + {value}; }}");
    UNCACHED.program(&*source("1")).option("-w").build()?;
    let log = UNCACHED.program(&*source("1 / 0")).build()?.log()?;
    assert!(log.contains("division by zero"), "{log}");
    Ok(())
}
