//! Images and samplers.

use std::ops::Range;

use opencl_rt::{
    AddressingMode, Capability, ChannelOrder, ChannelType, Coordinates, FilterMode, Image,
    ImageFormat, ImageShape, Queue, Sampler,
};

use crate::support::*;

fn rgba(channel_type: ChannelType) -> ImageFormat {
    ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type,
    }
}

fn exercise<const N: usize>(
    queue: &Queue,
    shape: ImageShape,
    sides: [usize; N],
    ranges: [Range<usize>; N],
) -> Outcome {
    let format = rgba(ChannelType::UNORM_INT8);
    let pixels = Vec::from_iter((0..sides.iter().product()).map(|i: usize| [i as u8, 1, 2, 3]));
    // A buffer of the same shape is the model.
    let mut model = queue.upload(&pixels)?;
    let mut image = Image::upload(queue, shape, format, &pixels)?;
    assert_eq!(
        (image.shape(), image.format(), image.len()),
        (shape, format, pixels.len())
    );
    assert_eq!(*queue.map(&image)?, pixels, "{shape:?}");
    let part = queue.download(&model.rect(sides, ranges.clone())?)?;
    assert_eq!(
        queue.download(&image.rect(ranges.clone())?)?,
        part,
        "{shape:?}"
    );

    let mut blank = Image::zeros(queue, shape, format)?;
    assert_eq!(queue.download(&blank)?, vec![[0; 4]; pixels.len()]);
    queue.copy(
        &image.rect(ranges.clone())?,
        &mut blank.rect_mut(ranges.clone())?,
    )?;
    let mut line = queue.zeros(part.len())?;
    queue.copy(&blank.rect(ranges.clone())?, &mut line)?;
    assert_eq!(queue.download(&line)?, part, "{shape:?}");

    queue.fill(&mut image.rect_mut(ranges.clone())?, [9, 8, 7, 6])?;
    queue.fill(&mut model.rect_mut(sides, ranges.clone())?, [9, 8, 7, 6])?;
    assert_eq!(
        queue.download(&image)?,
        queue.download(&model)?,
        "{shape:?}"
    );
    queue
        .write_async(&mut image.rect_mut(ranges.clone())?, part.clone())?
        .wait()?;
    assert_eq!(queue.download(&image)?, pixels, "{shape:?}");
    queue
        .map_mut(&mut image.rect_mut(ranges.clone())?)?
        .reverse();
    queue.copy(
        &image.rect(ranges.clone())?,
        &mut model.rect_mut(sides, ranges.clone())?,
    )?;
    assert!(
        queue
            .map(&model.rect(sides, ranges)?)?
            .iter()
            .eq(part.iter().rev()),
        "{shape:?}"
    );
    queue.map_mut(&mut image)?.copy_from_slice(&pixels);
    assert_eq!(queue.download(&image)?, pixels, "{shape:?}");
    Ok(())
}

#[test]
#[allow(clippy::single_range_in_vec_init, reason = "a 1D image has one range")]
fn every_shape_transfers_copies_fills_and_maps() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let part = || [1..4, 1..3, 1..3];
    for queue in &[queue(), staging_context().queue()?] {
        exercise(queue, ImageShape::D1(99), [99], [2..77])?;
        exercise(queue, ImageShape::D2([5, 4]), [5, 4], [1..4, 1..3])?;
        exercise(queue, ImageShape::D2([40, 4]), [40, 4], [0..40, 1..3])?;
        exercise(queue, ImageShape::D3([5, 4, 3]), [5, 4, 3], part())?;
        exercise(queue, ImageShape::D1Array([5, 4]), [5, 4], [1..4, 1..3])?;
        exercise(queue, ImageShape::D2Array([5, 4, 3]), [5, 4, 3], part())?;
    }
    Ok(())
}

#[test]
fn mistakes_with_images_are_errors() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let (queue, shape, format) = (queue(), ImageShape::D2([4, 4]), rgba(ChannelType::FLOAT));
    let formats = Image::<[f32; 4]>::supported_formats(&CONTEXT, shape)?;
    assert!(
        formats.contains(&format)
            && formats
                .iter()
                .all(|format| format.channel_type == ChannelType::FLOAT)
    );
    refused!(
        Image::<f32>::zeros(&queue, shape, format),
        InvalidInput,
        "f32",
        "RGBA"
    );
    refused!(
        Image::<[u32; 4]>::zeros(&queue, shape, format),
        InvalidInput
    );
    let odd = ImageFormat {
        channel_order: ChannelOrder::sRGBA,
        ..format
    };
    if !formats.contains(&odd) {
        refused!(
            Image::<[f32; 4]>::zeros(&queue, shape, odd),
            Unsupported,
            "sRGBA"
        );
    }
    for sides in [[0, 4], [4, usize::MAX]] {
        refused!(
            Image::<[f32; 4]>::zeros(&queue, ImageShape::D2(sides), format),
            InvalidInput,
            "side"
        );
    }
    refused!(
        Image::upload(&queue, shape, format, &[[0f32; 4]; 15]),
        LengthMismatch,
        "15",
        "16"
    );
    let image = Image::<[f32; 4]>::zeros(&queue, shape, format)?;
    refused!(queue.read(&image, &mut [[0.0; 4]; 15]), LengthMismatch);
    refused!(image.rect([0..4, 2..5]), OutOfRange);
    refused!(image.rect([0..1, 0..1, 0..1]), InvalidInput);
    refused!(
        Sampler::new(
            &CONTEXT,
            Coordinates::Pixels,
            AddressingMode::REPEAT,
            FilterMode::NEAREST
        ),
        InvalidInput
    );
    Ok(())
}

#[test]
fn kernels_take_images_and_samplers() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let (queue, format, mut pick) = (queue(), rgba(ChannelType::FLOAT), kernel("pick"));
    let image = Image::upload(
        &queue,
        ImageShape::D2([2, 2]),
        format,
        &[[1f32; 4], [2.0; 4], [3.0; 4], [4.0; 4]],
    )?;
    let cube = Image::<[f32; 4]>::zeros(&queue, ImageShape::D3([2; 3]), format)?;
    let wrap = Sampler::new(
        &CONTEXT,
        Coordinates::Normalized,
        AddressingMode::REPEAT,
        FilterMode::NEAREST,
    )?;
    let edge = Sampler::new(
        &CONTEXT,
        Coordinates::Pixels,
        AddressingMode::CLAMP_TO_EDGE,
        FilterMode::NEAREST,
    )?;
    let out = queue.zeros::<[f32; 4]>(2)?;
    // SAFETY: one work-item writes two elements, and the samplers keep reads inside the image.
    unsafe {
        pick.launch(&queue, 1, (&image, &wrap, &edge, &out))?;
        refused!(
            pick.launch(&queue, 1, (&cube, &wrap, &edge, &out)),
            ArgumentType,
            "image2d_t",
            "D3"
        );
        refused!(
            pick.launch(&queue, 1, (&out, &wrap, &edge, &out)),
            ArgumentType,
            "image2d_t"
        );
        refused!(
            pick.launch(&queue, 1, (&image, 7u64, &edge, &out)),
            ArgumentType,
            "sampler_t"
        );
        refused!(
            pick.launch(&queue, 1, (&image, &wrap, &edge, &image)),
            ArgumentType,
            "float4*"
        );
    }
    assert_eq!(queue.download(&out)?, [[1.0; 4], [4.0; 4]]);
    Ok(())
}

#[test]
fn a_sampler_outlives_its_handle() -> Outcome {
    if lacks(Capability::Images) {
        return Ok(());
    }
    let make = |filter| Sampler::new(&CONTEXT, Coordinates::Pixels, AddressingMode::CLAMP, filter);
    // A launch in flight may still use the first, so its memory must not serve another.
    let first = make(FilterMode::LINEAR)?.as_raw();
    assert_ne!(make(FilterMode::NEAREST)?.as_raw(), first);
    assert_eq!(make(FilterMode::LINEAR)?.as_raw(), first);
    refused!(make(FilterMode::from_raw(9)), InvalidInput);
    Ok(())
}

#[test]
fn a_format_that_kernels_can_only_read_makes_an_image() -> Outcome {
    let (queue, shape) = (queue(), ImageShape::D2([1, 1]));
    let format = ImageFormat {
        channel_order: ChannelOrder::sRGBA,
        channel_type: ChannelType::UNORM_INT8,
    };
    let image = match Image::upload(&queue, shape, format, &[[255u8, 0, 255, 255]]) {
        Err(opencl_rt::Error::Unsupported { .. }) => {
            skip("the device has no sRGB images");
            return Ok(());
        }
        image => image?,
    };
    let source = "kernel void get(read_only image2d_t from, global float4 *to) { *to = read_imagef(from, (int2)0); }
        kernel void set(write_only image2d_t to) { write_imagef(to, (int2)0, (float4)0); }";
    let (program, out) = (CONTEXT.program(source).build()?, queue.zeros::<f32>(4)?);
    // SAFETY: one work-item touches one pixel and one vector.
    unsafe {
        program.kernel("get")?.launch(&queue, 1, (&image, &out))?;
        if !Image::<[u8; 4]>::supported_formats(&CONTEXT, shape)?.contains(&format) {
            refused!(
                program.kernel("set")?.launch(&queue, 1, (&image,)),
                ArgumentType,
                "write_only",
                "can only read"
            );
        }
    }
    let rounded = Vec::from_iter(queue.download(&out)?.into_iter().map(f32::round));
    assert_eq!(rounded, [1.0, 0.0, 1.0, 1.0]);
    assert_eq!(
        queue.download(&Image::<[u8; 4]>::zeros(&queue, shape, format)?)?,
        [[0; 4]]
    );
    Ok(())
}

#[test]
fn a_context_of_one_sub_device_has_images() -> Outcome {
    if lacks(Capability::SubDevices) {
        return Ok(());
    }
    let parts = DEVICE.partition(opencl_rt::Partition::Equally(1))?;
    let queue = opencl_rt::Context::new(&parts[0])?.queue()?;
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::UNORM_INT8,
    };
    let mut image = Image::<[u8; 4]>::zeros(&queue, ImageShape::D2([2, 1]), format)?;
    queue.fill(&mut image.rect_mut([1..2, 0..1])?, [7; 4])?;
    assert_eq!(*queue.map(&image)?, [[0; 4], [7; 4]]);
    Ok(())
}
