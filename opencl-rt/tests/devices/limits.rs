//! Programs and launches that are correct, or nearly, and that a driver alone would not survive.

use opencl_rt::{AddressingMode, Capability, Coordinates, FilterMode, NdRange, Sampler, info};

use crate::builds::{STORE, UNCACHED, stored};
use crate::support::*;

#[test]
fn a_kernel_may_have_large_private_arrays() -> Outcome {
    const SOURCE: &str = "
        typedef struct { uint bins[LENGTH]; } Table;
        kernel void look_up(global uint *v) {
            Table table;
            size_t id = get_global_id(0);
            for (uint i = 0; i < 8; i++) table.bins[(v[id] + i) % LENGTH] = i + id;
            v[id] = table.bins[(2 * v[id] + 3) % LENGTH];
        }";
    let queue = queue();
    let mut cases = vec![(512, NdRange::new(8192))];
    if has_fault(Fault::CrashesOnLargeLaunch) && !is_remote() && cfg!(target_os = "linux") {
        // Each has more than the usual stack in one work-group, or even in one work-item.
        cases.extend([
            (512, NdRange::new(8192).local(4096)),
            (1 << 22, NdRange::new(8192)),
        ]);
    }
    for (length, range) in cases {
        let program = CONTEXT.program(SOURCE).define("LENGTH", length).build()?;
        let mut v = queue.zeros::<u32>(8192)?;
        // SAFETY: there is an element per work-item.
        unsafe {
            program
                .kernel("look_up")?
                .launch(&queue, range, (&mut v,))?
        };
        assert!(queue.download(&v)?.into_iter().eq(3..8195), "{length}");
    }
    Ok(())
}

#[test]
#[cfg(target_pointer_width = "64")]
fn more_work_groups_than_the_driver_counts_are_refused() -> Outcome {
    if !has_fault(Fault::CrashesOnLargeLaunch) {
        skip("the driver can count that many, and would run them");
        return Ok(());
    }
    // The kernel can tell its group, so a prime length is not launched in parts.
    let source = "kernel void idle(int unused) { get_local_id(0); }";
    let (queue, mut idle) = (queue(), CONTEXT.program(source).build()?.kernel("idle")?);
    let prime = (1 << 32) + 15;
    for range in [
        NdRange::new(1 << 32).local(1),
        NdRange::new([1 << 17, 1 << 16]).local([2, 1]),
        NdRange::new(prime),
        NdRange::new(1 << 50),
    ] {
        // SAFETY: the kernel does nothing.
        unsafe {
            // After this launch, the next could take the short path.
            idle.launch(&queue, 1, (0,))?;
            refused!(
                idle.launch(&queue, range, (0,)),
                WorkSize,
                "work-groups",
                "4294967295"
            );
        }
    }
    // SAFETY: the kernel does nothing.
    unsafe { idle.launch(&queue, 1 << 32, (0,))? };
    Ok(queue.finish()?)
}

#[test]
fn deeply_nested_source_builds_on_a_thread_with_a_small_stack() -> Outcome {
    if skips_under_wine("Wine runs the driver on a small stack of its own") {
        return Ok(());
    }
    let branches = (1..2000).map(|case| format!("else if (x == {case}) return {case} * x;\n"));
    let source = format!(
        "int square(int x) {{ if (x == 0) return 0; {} return -1; }}\n#define VALUE square(*out + 12)\n{STORE}",
        String::from_iter(branches)
    );
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let program = thread
        .spawn(|| UNCACHED.program(source).build())?
        .join()
        .unwrap()?;
    assert_eq!(stored(&UNCACHED, &program)?, 144);
    Ok(())
}

#[test]
fn a_constant_argument_has_the_devices_limit() -> Outcome {
    let source =
        "kernel void last(constant uchar *table, uint at, global uint *out) { *out = table[at]; }";
    let (queue, mut last) = (queue(), CONTEXT.program(source).build()?.kernel("last")?);
    let limit = DEVICE.info(info::DEVICE_MAX_CONSTANT_BUFFER_SIZE)? as usize;
    let (small, out) = (queue.upload(&[7u8; 16])?, queue.zeros::<u32>(1)?);
    let large = queue.zeros::<u8>(limit + 1)?;
    // SAFETY: each table has the element.
    unsafe {
        last.launch(&queue, 1, (&large.slice(..1024)?, 1023u32, &out))?;
        last.launch(&queue, 1, (&small, 15u32, &out))?;
        refused!(
            last.launch(&queue, 1, (&large, 0u32, &out)),
            InvalidInput,
            "argument 0",
            &format!("may have {limit}"),
            "global const"
        );
    }
    assert_eq!(queue.download(&out)?, [7]);
    Ok(())
}

#[test]
fn a_sampler_behind_a_typedef_works_or_is_refused() -> Outcome {
    use opencl_rt::{ChannelOrder, ChannelType, Image, ImageFormat, ImageShape};
    if lacks(Capability::Images) {
        return Ok(());
    }
    let source = "typedef sampler_t How;
        kernel void pick(image2d_t image, How how, global float4 *out) { *out = read_imagef(image, how, (int2)(9, 0)); }";
    let (queue, mut pick) = (queue(), CONTEXT.program(source).build()?.kernel("pick")?);
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::FLOAT,
    };
    let image = Image::upload(
        &queue,
        ImageShape::D2([2, 1]),
        format,
        &[[1f32; 4], [2.0; 4]],
    )?;
    let sampler = Sampler::new(
        &CONTEXT,
        Coordinates::Pixels,
        AddressingMode::CLAMP_TO_EDGE,
        FilterMode::NEAREST,
    )?;
    let out = queue.zeros::<[f32; 4]>(1)?;
    // SAFETY: the sampler clamps, and one work-item writes one element.
    let launch = unsafe { pick.launch(&queue, 1, (&image, &sampler, &out)) };
    if has_fault(Fault::MisreadsSamplerTypedef) {
        refused!(launch, InvalidInput, "argument 1", "write `sampler_t`");
    } else {
        launch?;
        assert_eq!(queue.download(&out)?, [[2.0; 4]]);
    }
    Ok(())
}

#[test]
fn any_thread_can_end_the_process_during_transfers_and_builds() -> Outcome {
    if is_remote() {
        skip("the daemon crashes if a client exits during a transfer");
        return Ok(());
    }
    let Some(how) = role() else {
        for how in ["staged", "staged in the background", "plain", "builds"].repeat(3) {
            let output = again(how).output()?;
            assert_eq!(output.status.code(), Some(42), "{how}: {output:?}");
        }
        return Ok(());
    };
    let queue = match how.starts_with("staged") {
        true => staging_context().queue()?,
        false => queue(),
    };
    let build = |value: u32| {
        let value = format!("{value} + {}", std::process::id());
        UNCACHED.program(STORE).define("VALUE", value).build()
    };
    if how == "builds" {
        build(0)?;
    }
    let mut data = vec![1u8; 4 << 20];
    let mut buffer = queue.upload(&data)?;
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        std::process::exit(42)
    });
    for round in 1.. {
        match &how[..] {
            "builds" => _ = build(round)?,
            "staged in the background" => data = queue.write_async(&mut buffer, data)?.wait()?,
            _ => queue.read(&buffer, &mut data)?,
        }
    }
    Ok(())
}
