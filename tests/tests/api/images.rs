use std::ptr::null_mut;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::{RGBA8, Rig};

use crate::older_than;

fn pixels(rig: &Rig, image: &Mem, origin: [usize; 3], region: [usize; 3]) -> Vec<u32> {
    let mut out = vec![0; region.iter().product()];
    enqueue_read_image(&rig.queue, image, origin, region, 0, 0, &mut out, &[], None).unwrap();
    out
}

#[test]
fn the_pixel_size_of_each_supported_format_is_the_drivers() {
    let rig = Rig::chosen();
    let formats =
        get_supported_image_formats(&rig.context, MemFlags::READ_ONLY, MemObjectType::IMAGE2D)
            .unwrap();
    assert!(formats.contains(&RGBA8));
    for (format, size) in formats
        .iter()
        .filter_map(|format| Some((format, format.pixel_size()?)))
    {
        let desc = ImageDesc::new(MemObjectType::IMAGE2D, [2, 2, 1]);
        let image = create_image(
            &rig.context,
            MemFlags::READ_ONLY,
            format,
            &desc,
            &vec![0u8; 4 * size],
        )
        .unwrap();
        assert_eq!(
            get_image_info(&image, info::IMAGE_ELEMENT_SIZE).unwrap(),
            size,
            "{format:?}"
        );
        assert_eq!(get_image_info(&image, info::IMAGE_FORMAT).unwrap(), *format);
    }
}

#[test]
fn every_way_to_create_an_image_holds_its_data() {
    let rig = Rig::chosen();
    let (context, flags, data) = (
        &rig.context,
        MemFlags::READ_WRITE,
        (0..12).collect::<Vec<u32>>(),
    );
    let flat = create_image_2d(context, flags, &RGBA8, 4, 3, 0, &data).unwrap();
    assert_eq!(pixels(&rig, &flat, [1, 1, 0], [2, 2, 1]), [5, 6, 9, 10]);
    let deep = create_image_3d(context, flags, &RGBA8, 3, 2, 2, 0, 0, &data).unwrap();
    assert_eq!(pixels(&rig, &deep, [2, 1, 0], [1, 1, 2]), [5, 11]);
    let layers = ImageDesc::new(MemObjectType::IMAGE2D_ARRAY, [2, 2, 1]).array_size(3);
    let stack = create_image(context, flags, &RGBA8, &layers, &data).unwrap();
    assert_eq!(pixels(&rig, &stack, [1, 0, 1], [1, 1, 2]), [5, 9]);
    let rows = ImageDesc::new(MemObjectType::IMAGE1D_ARRAY, [4, 1, 1]).array_size(3);
    assert_eq!(
        pixels(
            &rig,
            &create_image(context, flags, &RGBA8, &rows, &data).unwrap(),
            [0, 2, 0],
            [2, 1, 1]
        ),
        [8, 9]
    );

    // SAFETY: the images are never read.
    unsafe {
        let flat = create_image_2d_unchecked(context, flags, &RGBA8, 5, 6, 0, null_mut()).unwrap();
        assert_eq!(get_image_info(&flat, info::IMAGE_HEIGHT).unwrap(), 6);
        let deep =
            create_image_3d_unchecked(context, flags, &RGBA8, 5, 6, 7, 0, 0, null_mut()).unwrap();
        assert_eq!(get_image_info(&deep, info::IMAGE_DEPTH).unwrap(), 7);
    }
    if !older_than(&rig, 3) {
        let none = MemProperties::new();
        let stack =
            create_image_with_properties(context, &none, flags, &RGBA8, &layers, &data).unwrap();
        assert_eq!(pixels(&rig, &stack, [0, 0, 2], [2, 1, 1]), [8, 9]);
        // SAFETY: the image is never read.
        let blank = unsafe {
            create_image_with_properties_unchecked(
                context,
                &none,
                flags,
                &RGBA8,
                &layers,
                null_mut(),
            )
        };
        assert_eq!(
            get_image_info(&blank.unwrap(), info::IMAGE_ARRAY_SIZE).unwrap(),
            3
        );
    }
}

#[test]
fn regions_are_written_filled_and_copied() {
    let rig = Rig::chosen();
    let queue = &rig.queue;
    let [a, b] = [(); 2].map(|()| rig.image(MemObjectType::IMAGE2D, [3, 2, 1]));
    enqueue_write_image(
        queue,
        &a,
        [0; 3],
        [1, 2, 1],
        8,
        0,
        &[20u32, 0, 21],
        &[],
        None,
    )
    .unwrap();
    enqueue_fill_image(
        queue,
        &a,
        [9u32, 0, 0, 0].into(),
        [2, 0, 0],
        [1, 1, 1],
        &[],
        None,
    )
    .unwrap();
    assert_eq!(pixels(&rig, &a, [0; 3], [3, 2, 1]), [20, 1, 9, 21, 4, 5]);
    enqueue_copy_image(queue, &a, &b, [0; 3], [1, 1, 0], [2, 1, 1], &[], None).unwrap();
    assert_eq!(pixels(&rig, &b, [0; 3], [3, 2, 1]), [0, 1, 2, 3, 20, 1]);

    let buffer = rig.buffer(&[30u32, 31, 32]);
    enqueue_copy_image_to_buffer(queue, &a, &buffer, [2, 0, 0], [1, 2, 1], 4, &[], None).unwrap();
    assert_eq!(rig.contents::<u32>(&buffer), [30, 9, 5]);
    enqueue_copy_buffer_to_image(queue, &buffer, &b, 0, [0; 3], [3, 1, 1], &[], None).unwrap();

    let (data, mut out) = ([40u32], [0u32; 3]);
    // SAFETY: both arrays outlive the finish, and are not touched before it.
    unsafe {
        enqueue_write_image_non_blocking(queue, &b, [1, 0, 0], [1; 3], 0, 0, &data[..], &[], None)
            .unwrap();
        enqueue_read_image_non_blocking(
            queue,
            &b,
            [0; 3],
            [3, 1, 1],
            0,
            0,
            &raw mut out[..],
            &[],
            None,
        )
        .unwrap();
    }
    finish(queue).unwrap();
    assert_eq!(out, [30, 40, 5]);
}

#[test]
fn a_mapping_comes_with_its_pitches() {
    let rig = Rig::chosen();
    let image = rig.image(MemObjectType::IMAGE3D, [2, 2, 2]);
    // SAFETY: one pixel of the region is read, between the map and the unmap.
    unsafe {
        let (start, row, slice) = enqueue_map_image(
            &rig.queue,
            &image,
            true,
            MapFlags::READ,
            [0; 3],
            [2; 3],
            &[],
            None,
        )
        .unwrap();
        assert_eq!(start.byte_add(slice + row).cast::<u32>().read(), 6);
        enqueue_unmap_mem_object(&rig.queue, &image, start.as_ptr(), &[], None).unwrap();
    }
    finish(&rig.queue).unwrap();
}

#[test]
fn a_sampler_has_its_modes() {
    let rig = Rig::chosen();
    let (mode, filter) = (AddressingMode::REPEAT, FilterMode::LINEAR);
    let mut samplers = vec![create_sampler(&rig.context, true, mode, filter).unwrap()];
    if !older_than(&rig, 2) {
        let properties = SamplerProperties::new()
            .normalized_coords(true)
            .addressing_mode(mode)
            .filter_mode(filter);
        samplers.push(create_sampler_with_properties(&rig.context, &properties).unwrap());
    }
    for sampler in samplers {
        assert!(get_sampler_info(&sampler, info::SAMPLER_NORMALIZED_COORDS).unwrap());
        assert_eq!(
            get_sampler_info(&sampler, info::SAMPLER_ADDRESSING_MODE).unwrap(),
            mode
        );
        assert_eq!(
            get_sampler_info(&sampler, info::SAMPLER_FILTER_MODE).unwrap(),
            filter
        );
    }
}
