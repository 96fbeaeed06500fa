//! Arguments, work sizes and native kernels.

use opencl_rt::sys::{cl_float4, cl_int3};
use opencl_rt::{Arg, Capability, Local, NdRange};

use crate::support::*;

pod! { struct Point(f32, f32, i32); }
pod! { struct Metres(f32); }

#[test]
fn every_kind_of_value_arrives() -> Outcome {
    let (queue, mut values) = (queue(), kernel("values"));
    let (out, table) = (queue.zeros::<Point>(2)?, queue.upload(&[0f32, 6.0])?);
    let (point, scratch) = (Point(1.0, 2.0, 3), Local::<f32>::new(1));
    let (four, three) = (
        cl_float4 {
            s: [0.0, 0.0, 0.0, 4.0],
        },
        cl_int3 { s: [0, 0, 100, 0] },
    );
    // SAFETY: one work-item writes two points, and the table has two entries or is null.
    unsafe {
        values.launch(
            &queue,
            1,
            (
                &out,
                point,
                0.5f32,
                four,
                three,
                -1i8,
                7u64 << 40,
                &table,
                scratch,
            ),
        )?;
        assert_eq!(queue.download(&out)?, [point, Point(2.0, 6.0, 106)]);
        let null = queue.zeros::<f32>(0)?;
        values.launch(
            &queue,
            1,
            (
                &out,
                point,
                Metres(2.0),
                four.s,
                [1; 4],
                b'a',
                0u64,
                &null,
                scratch,
            ),
        )?;
        assert_eq!(queue.download(&out)?, [point, Point(8.0, -1.0, 98)]);
    }
    Ok(())
}

#[test]
fn thirty_two_arguments_work_as_a_tuple_and_as_a_slice() -> Outcome {
    let (queue, mut many) = (queue(), kernel("many"));
    let out = queue.zeros::<i32>(1)?;
    #[rustfmt::skip]
    let args = (&out, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4);
    // SAFETY: one work-item writes one element.
    unsafe { many.launch(&queue, 1, args)? };
    assert_eq!(queue.download(&out)?, [4140]);
    let mut list: Vec<&dyn Arg> = vec![&5; 32];
    list[0] = &args.0;
    // SAFETY: as above.
    unsafe { many.launch(&queue, 1, &list[..])? };
    assert_eq!(queue.download(&out)?, [5300]);
    Ok(())
}

#[test]
fn wrong_arguments_are_named() -> Outcome {
    let (queue, mut mix_in, mut values) = (queue(), kernel("mix_in"), kernel("values"));
    let (words, floats) = (queue.upload(&[3u32])?, queue.zeros::<f32>(2)?);
    let other = builder().build()?.queue()?;
    // SAFETY: all but the first and the last launch are refused, and those touch one element.
    unsafe {
        mix_in.launch(&queue, 1, (1u32, &words, &words))?;
        refused!(
            mix_in.launch(&queue, 1, (1u32, &words)),
            ArgumentCount,
            "mix_in",
            "3",
            "2"
        );
        refused!(
            mix_in.launch(&queue, 1, (1u32, &words, &words, 1)),
            ArgumentCount
        );
        refused!(
            mix_in.launch(&queue, 1, (9u32, 0u64, &words)),
            ArgumentType,
            "mix_in",
            "1",
            "global const uint* from",
            "u64"
        );
        refused!(
            mix_in.launch(&queue, 1, (1f32, &words, &words)),
            ArgumentType,
            "uint factor",
            "f32"
        );
        refused!(
            mix_in.launch(&queue, 1, (1i32, &words, &words)),
            ArgumentType
        );
        refused!(
            mix_in.launch(&queue, 1, (1u64, &words, &words)),
            ArgumentType
        );
        refused!(mix_in.launch(&queue, 1, ((), &words, &words)), ArgumentType);
        refused!(
            mix_in.launch(&queue, 1, (&words, &words, &words)),
            ArgumentType
        );
        refused!(
            mix_in.launch(&queue, 0, (1u32, &words, &floats)),
            ArgumentType,
            "Buffer<f32>"
        );
        refused!(
            mix_in.launch(&queue, 1, (1u32, &words, Local::<u32>::new(1))),
            ArgumentType
        );
        refused!(
            mix_in.launch(&queue, 1, (1u32, &other.zeros::<u32>(1)?, &words)),
            WrongContext,
            "argument 1",
            "mix_in"
        );
        refused!(
            mix_in.launch(&other, 1, (1u32, &words, &words)),
            WrongContext,
            "mix_in"
        );
        mix_in.launch(&queue, 1, (1u32, &words, &words))?;

        let points = queue.zeros::<Point>(2)?;
        let (point, local) = (Point(0.0, 0.0, 0), Local::<f32>::new(1));
        refused!(
            values.launch(
                &queue,
                0,
                (
                    &points, point, 1f32, [0; 4], [0; 4], 0i8, 0u64, &floats, local
                )
            ),
            ArgumentType,
            "float4"
        );
        refused!(
            values.launch(
                &queue,
                0,
                (
                    &points, point, 1f32, [0f32; 4], [0; 3], 0i8, 0u64, &floats, local
                )
            ),
            ArgumentType,
            "int3"
        );
        refused!(
            values.launch(
                &queue,
                0,
                (
                    &points, point, 1f32, [0f32; 4], [0; 4], 0i8, 0u64, &floats, &floats
                )
            ),
            ArgumentType,
            "local float*"
        );
        for len in [DEVICE.local_memory()? as usize / 4 + 1, usize::MAX] {
            let args = (
                &points,
                point,
                1f32,
                [0f32; 4],
                [0; 4],
                0i8,
                0u64,
                &floats,
                Local::<f32>::new(len),
            );
            refused!(values.launch(&queue, 1, args), WorkSize, "local memory");
        }
    }
    assert_eq!(queue.download(&words)?, [12]);
    Ok(())
}

#[test]
fn pointers_take_what_could_be_right() -> Outcome {
    let (queue, mut pointers) = (queue(), kernel("pointers"));
    let (floats, bytes) = (queue.zeros::<f32>(12)?, queue.zeros::<u8>(16)?);
    // SAFETY: the launches are empty.
    unsafe {
        pointers.launch(&queue, 0, (&floats, &floats, &bytes))?;
        pointers.launch(
            &queue,
            0,
            (
                &floats.cast::<[f32; 2]>()?,
                &floats.cast::<[f32; 4]>()?,
                &floats,
            ),
        )?;
        refused!(
            pointers.launch(&queue, 0, (&floats, &floats.cast::<[f32; 3]>()?, &bytes)),
            ArgumentType,
            "float3*"
        );
        refused!(
            pointers.launch(&queue, 0, (&floats.cast::<Point>()?, &floats, &bytes)),
            ArgumentType,
            "float4*"
        );
        refused!(
            pointers.launch(&queue, 0, (&bytes, &floats, &bytes)),
            ArgumentType
        );
        refused!(
            pointers.launch(&queue, 0, (&floats.cast::<[i32; 4]>()?, &floats, &bytes)),
            ArgumentType
        );
    }
    Ok(())
}

#[test]
fn ranges_have_up_to_three_dimensions() -> Outcome {
    let (queue, mut ids) = (queue(), kernel("ids"));
    let out = queue.zeros::<u32>(4 * 2 * 2)?;
    let mut launch = |range: NdRange| {
        // SAFETY: every range that is not refused lies within 4 by 2 by 2.
        unsafe { ids.launch_with_event(&queue, range, (&out, 4u32, 2u32)) }?.wait()
    };
    launch(NdRange::new([2, 1, 1]).offset([2, 1, 1]).local([1, 1, 1]))?;
    launch(NdRange::new([1, 2]).local([1, 1]))?;
    launch(NdRange::new(2).offset(1).local(2))?;
    launch([4, 0].into())?;
    assert_eq!(
        queue.download(&out)?,
        [201, 102, 102, 0, 201, 0, 0, 0, 0, 0, 0, 0, 0, 0, 301, 301]
    );

    refused!(
        launch(NdRange::new(4).local(0)),
        WorkSize,
        "ids",
        "local [0]"
    );
    refused!(
        launch(NdRange::new([4, 2]).local(2)),
        WorkSize,
        "dimensions"
    );
    refused!(
        launch(NdRange::new(2).offset(usize::MAX)),
        WorkSize,
        "overflow"
    );
    refused!(launch([usize::MAX, 2].into()), WorkSize);
    refused!(
        launch(NdRange::new(4).local(3)),
        WorkSize,
        "global [4], local [3]"
    );
    refused!(launch(NdRange::new(1 << 20).local(1 << 20)), WorkSize);
    Ok(())
}

#[test]
fn work_group_info_shows_the_kernels_demands() -> Outcome {
    let (queue, mut in_fours) = (queue(), kernel("in_fours"));
    let info = in_fours.work_group_info(&DEVICE)?;
    assert_eq!(info.required_size, Some([4, 1, 1]));
    assert!(
        info.max_size >= 4 && info.preferred_multiple >= 1,
        "{info:?}"
    );
    assert_eq!(kernel("ids").work_group_info(&DEVICE)?.required_size, None);
    let out = queue.zeros::<u32>(8)?;
    // SAFETY: there is an element per work-item.
    unsafe {
        refused!(
            in_fours.launch(&queue, NdRange::new(8).local(2), (&out,)),
            WorkSize,
            "[4, 1, 1]"
        );
        in_fours.launch(&queue, NdRange::new(8).local(4), (&out,))?;
    }
    assert_eq!(queue.download(&out)?, [0, 0, 0, 0, 4, 4, 4, 4]);
    Ok(())
}

#[test]
fn a_required_work_group_size_need_not_be_repeated() -> Outcome {
    let (queue, mut in_fours) = (queue(), kernel("in_fours"));
    let mut out = queue.zeros::<u32>(8)?;
    // The later launches take the short path.
    for range in [NdRange::new(8), NdRange::new(8), NdRange::new([8, 1, 1])] {
        queue.fill(&mut out, 9)?;
        // SAFETY: there is an element per work-item.
        unsafe { in_fours.launch(&queue, range, (&mut out,))? };
        assert_eq!(queue.download(&out)?, [0, 0, 0, 0, 4, 4, 4, 4]);
    }
    refused!(
        // SAFETY: as above.
        unsafe { in_fours.launch(&queue, 6, (&mut out,)) },
        WorkSize,
        "[4, 1, 1]"
    );
    Ok(())
}

#[test]
fn closures_run_in_order_and_their_panics_fail_the_queue() -> Outcome {
    let (queue, other, step) = (queue(), queue(), crate::buffers::alignment());
    if lacks(Capability::NativeKernels) {
        refused!(
            // SAFETY: the closure does nothing.
            unsafe { queue.launch_native((), |()| ()) },
            Unsupported,
            "native kernels"
        );
        return Ok(());
    }
    let whole = other.upload(&Vec::from_iter(0..2 * step as u32))?;
    let (low, mut high, empty) = (
        whole.sub_buffer(..step)?,
        whole.sub_buffer(step..)?,
        queue.zeros::<u64>(0)?,
    );
    // SAFETY: the closures do not use OpenCL.
    unsafe {
        queue.launch_native((&low, &mut high, &empty), |(low, high, empty)| {
            high[0] += low[3] + empty.len() as u32
        })?;
        assert_eq!(other.download(&high)?[0], step as u32 + 3);
        // In another order than that of their making.
        let (a, mut b, c) = (
            queue.upload(&[1u8])?,
            queue.upload(&[2u8])?,
            queue.upload(&[3u8])?,
        );
        queue.launch_native((&c, &a, &mut b), |(c, a, b)| b[0] += 10 * a[0] + 50 * c[0])?;
        assert_eq!(other.download(&b)?, [162]);
        refused!(
            queue.launch_native((&whole, &mut high), |_| ()),
            InvalidInput,
            "overlap"
        );
        queue.launch_native((&mut high,), |_| {
            std::panic::resume_unwind(Box::new("out of ideas"))
        })?;
    }
    refused!(other.download(&whole), CommandFailed, "out of ideas");
    refused!(queue.finish(), CommandFailed, "out of ideas");
    Ok(())
}
