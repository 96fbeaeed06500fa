//! Ranges that size themselves, typed defines, names for source, and `f16`.

use opencl_rt::{Capability, Error, NdRange, Scalar, info};

use crate::support::{CONTEXT, DEVICE, Outcome, lacks, queue, refused};

const SIZES: &str = "
kernel void plain(global uint *out) { if (get_global_id(0) + get_global_id(1) == 0) *out = 100 * get_global_size(1) + get_global_size(0); }
kernel __attribute__((reqd_work_group_size(8, 1, 1))) void fixed(global uint *out) { if (get_global_id(0) == 0) *out = get_global_size(0); }";

#[test]
fn a_range_rounds_itself_up_to_its_work_group() -> Outcome {
    let (queue, program) = (queue(), CONTEXT.program(SIZES).build()?);
    let (plain, mut fixed) = (program.kernel("plain")?, program.kernel("fixed")?);
    let (mut plain, out) = (plain.duplicate()?, queue.zeros::<u32>(1)?);
    let run = |kernel: &mut opencl_rt::Kernel, range: NdRange| {
        // SAFETY: one work-item writes one element.
        unsafe { kernel.launch(&queue, range.round_up(), (&out,))? };
        queue.read_at(&out, 0)
    };
    // The second launch of each takes the short path.
    for _ in 0..2 {
        assert_eq!(run(&mut plain, NdRange::new([5, 3]).local([4, 2]))?, 408);
        assert_eq!(run(&mut plain, NdRange::new(8).local(4))?, 108);
        assert_eq!(run(&mut plain, NdRange::new(7))?, 107);
        assert_eq!(run(&mut fixed, NdRange::new(9))?, 16);
    }
    refused!(
        run(&mut plain, NdRange::new(usize::MAX).local(2)),
        WorkSize,
        "overflow"
    );
    refused!(
        run(&mut plain, NdRange::new(5).local(0)),
        WorkSize,
        "empty work-group"
    );
    // SAFETY: the launch is refused.
    let wrong_type = unsafe { plain.launch(&queue, 1, (1u32,)) };
    refused!(wrong_type, ArgumentType, "global uint* out");
    Ok(())
}

#[test]
fn a_refused_size_names_the_one_rule_that_it_broke() -> Outcome {
    let (queue, program) = (queue(), CONTEXT.program(SIZES).build()?);
    let out = queue.zeros::<u32>(1)?;
    // NVIDIA runs larger groups than it reports for the kernel.
    let most = DEVICE.info(info::DEVICE_MAX_WORK_GROUP_SIZE)?;
    let rules = [
        "3 does not divide 4",
        "work-items, not",
        "requires the work-group [8, 1, 1]",
    ];
    let cases = [
        ("plain", 4, 3),
        ("plain", 2 * most, 2 * most),
        ("fixed", 8, 4),
    ];
    for ((name, global, local), rule) in cases.into_iter().zip(rules) {
        // SAFETY: one work-item writes one element.
        let result = unsafe {
            program
                .kernel(name)?
                .launch(&queue, NdRange::new(global).local(local), (&out,))
        };
        let Err(Error::WorkSize { reason, .. }) = result else {
            panic!("{rule}: {result:?}");
        };
        assert_eq!(
            Vec::from_iter(rules.into_iter().filter(|rule| reason.contains(rule))),
            [rule],
            "{reason}"
        );
        assert!(!reason.contains("too large"), "{reason}");
    }
    let square = "kernel __attribute__((reqd_work_group_size(2, 2, 1))) void k(int a) {}";
    // SAFETY: the kernel does nothing.
    let flat = unsafe {
        CONTEXT
            .program(square)
            .build()?
            .kernel("k")?
            .launch(&queue, 8, (0,))
    };
    refused!(flat, WorkSize, "fewer dimensions");
    Ok(())
}

#[test]
fn capabilities_tell_of_sub_groups_and_non_uniform_groups() -> Outcome {
    if lacks(Capability::SubGroups) | lacks(Capability::NonUniformWorkGroups) {
        return Ok(());
    }
    let source = "kernel void k(global uint *out) { out[get_global_id(0)] = get_local_size(0) * min(get_sub_group_size(), 1u); }";
    let (queue, program) = (
        queue(),
        CONTEXT.program(source).option("-cl-std=CL3.0").build()?,
    );
    let out = queue.zeros::<u32>(5)?;
    // SAFETY: there is an element per work-item.
    unsafe {
        program
            .kernel("k")?
            .launch(&queue, NdRange::new(5).local(3), (&out,))?
    };
    assert_eq!(queue.download(&out)?, [3, 3, 3, 2, 2]);
    Ok(())
}

/// Whether the kernel sees each value with its bits, its size and its sign.
fn defines_keep<T: Scalar>(values: &[T]) -> Outcome {
    let (queue, name) = (queue(), T::NAME);
    let lines = (0..values.len()).map(|at| {
        format!("typedef char same{at}[__builtin_types_compatible_p(__typeof__(X{at}), {name}) ? 1 : -1]; out[{at}] = X{at};")
    });
    let source = format!(
        "kernel void k(global {name} *out) {{ {} }}",
        String::from_iter(lines)
    );
    let program = values
        .iter()
        .enumerate()
        .fold(CONTEXT.program(source), |program, (at, value)| {
            program.define_typed(format!("X{at}"), *value)
        });
    let out = queue.zeros::<T>(values.len())?;
    // SAFETY: there is an element per value.
    unsafe { program.build()?.kernel("k")?.launch(&queue, 1, (&out,))? };
    let bits = |all: &[T]| opencl_rt::bytemuck::cast_slice::<T, u8>(all).to_vec();
    assert_eq!(bits(&queue.download(&out)?), bits(values), "{values:?}");
    Ok(())
}

#[test]
fn a_typed_define_keeps_its_type_and_its_bits() -> Outcome {
    defines_keep(&[2.0, -0.0, 0.1, 1e-30, f32::MAX, f32::NEG_INFINITY])?;
    defines_keep(&[i32::MIN, -1, 0, i32::MAX])?;
    defines_keep(&[i64::MIN, 5])?;
    defines_keep(&[0, u32::MAX])?;
    defines_keep(&[1, u64::MAX])?;
    defines_keep(&[i8::MIN, 1])?;
    defines_keep(&[u16::MAX])?;
    if !lacks(Capability::Double) {
        defines_keep(&[2.0, 0.1, -1e300, f64::INFINITY])?;
    }
    Ok(())
}

#[test]
fn text_has_the_name_that_it_is_given_in_errors() {
    let program = CONTEXT
        .program("\nkernel void k() { nothing; }")
        .define("one", "1 + 0");
    refused!(
        program.source_name("my kernels/k.cl").build(),
        Build,
        "my kernels/k.cl:2:"
    );
}

#[cfg(feature = "half")]
#[test]
fn f16_is_an_element_an_argument_and_a_pixel() -> Outcome {
    use opencl_rt::half::f16;
    use opencl_rt::{ChannelOrder, ChannelType, Image, ImageFormat, ImageShape, cl_kernels};

    const SOURCE: &str =
        "kernel void twice(global half *v) { vstore_half(2 * vload_half(0, v), 0, v); }
        kernel void floats(global float *v) {}
        #ifdef cl_khr_fp16
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void set(half value, global half *v) { *v = value; }
        #endif";
    #[cl_kernels(source = SOURCE)]
    unsafe extern "C" {
        #[range(1)]
        #[check(len(v) >= 1)]
        safe fn twice(v: &mut [f16]);
    }
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let mut halves = queue.upload(&[f16::from_f32(1.5)])?;
    kernels.twice(&queue, &mut halves)?;
    assert_eq!(queue.read_at(&halves, 0)?.to_f32(), 3.0);
    // SAFETY: the launch is refused.
    let as_floats = unsafe {
        kernels
            .program()
            .kernel("floats")?
            .launch(&queue, 1, (&halves,))
    };
    refused!(as_floats, ArgumentType);

    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::HALF_FLOAT,
    };
    let image = Image::upload(&queue, ImageShape::D2([1, 1]), format, &[[f16::PI; 4]])?;
    assert_eq!(queue.download(&image)?, [[f16::PI; 4]]);
    if !lacks(Capability::Half) {
        // SAFETY: the kernel writes one element.
        unsafe {
            kernels
                .program()
                .kernel("set")?
                .launch(&queue, 1, (f16::E, &halves))?
        };
        assert_eq!(queue.download(&halves)?, [f16::E]);
    }
    Ok(())
}
