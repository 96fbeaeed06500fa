//! Host data with gaps between its rows and slices has the layout that its pitches ask for.

use std::ptr;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::{RGBA8, Rig};

/// A kind of image, two pixels wide, with its height, depth and array size.
struct Shape {
    kind: MemObjectType,
    sizes: [usize; 3],
    region: [usize; 3],
    /// The rows of a slice, and the slices, as the host holds them.
    lines: [usize; 2],
}

#[rustfmt::skip]
const SHAPES: [Shape; 4] = [
    Shape { kind: MemObjectType::IMAGE1D_ARRAY, sizes: [1, 1, 3], region: [2, 3, 1], lines: [1, 3] },
    Shape { kind: MemObjectType::IMAGE2D, sizes: [2, 1, 0], region: [2, 2, 1], lines: [2, 1] },
    Shape { kind: MemObjectType::IMAGE2D_ARRAY, sizes: [2, 1, 3], region: [2, 2, 3], lines: [2, 3] },
    Shape { kind: MemObjectType::IMAGE3D, sizes: [2, 3, 0], region: [2, 2, 3], lines: [2, 3] },
];

/// In pixels, with zero for tightly packed.
const PITCHES: [[usize; 2]; 4] = [[3, 0], [0, 8], [3, 9], [4, 8]];

const GAP: u32 = 999;

impl Shape {
    fn desc(&self) -> ImageDesc<'static> {
        let [height, depth, layers] = self.sizes;
        ImageDesc::new(self.kind, [2, height, depth]).array_size(layers)
    }

    /// The pixels 0, 1, 2 and so on, laid out as the specification says.
    fn host_data(&self, [row, slice]: [usize; 2]) -> Vec<u32> {
        let [rows, slices] = self.lines;
        let row = row.max(2);
        let slice = slice.max(row * rows);
        let mut data = vec![GAP; slice * slices];
        for pixel in 0..2 * rows * slices {
            data[pixel % 2 + pixel / 2 % rows * row + pixel / 2 / rows * slice] = pixel as u32;
        }
        data
    }

    fn read(&self, rig: &Rig, image: &Mem, pitches: [usize; 2]) -> Vec<u32> {
        let ([row, slice], mut data) = (
            pitches.map(|pitch| 4 * pitch),
            vec![GAP; self.host_data(pitches).len()],
        );
        enqueue_read_image(
            &rig.queue,
            image,
            [0; 3],
            self.region,
            row,
            slice,
            &mut data,
            &[],
            None,
        )
        .unwrap();
        data
    }
}

/// Calls `check` with each shape, the pitches in pixels and in bytes, and a label for messages.
fn for_each_layout(check: impl Fn(&Shape, [usize; 2], [usize; 2], &str)) {
    for shape in &SHAPES {
        for pitches in PITCHES
            .into_iter()
            .filter(|[_, slice]| *slice == 0 || shape.lines[1] > 1)
        {
            let label = format!("{:?} with {pitches:?}", shape.kind);
            check(shape, pitches, pitches.map(|pitch| 4 * pitch), &label);
        }
    }
}

#[test]
fn a_new_image_takes_its_data_by_its_pitches() {
    let rig = Rig::chosen();
    let (context, flags) = (&rig.context, MemFlags::READ_WRITE);
    for_each_layout(|shape, pitches, [row, slice], label| {
        let data = shape.host_data(pitches);
        let mut images = vec![create_image(
            context,
            flags,
            &RGBA8,
            &shape.desc().pitches(row, slice),
            &data,
        )];
        images.extend(match shape.kind {
            MemObjectType::IMAGE2D => {
                Some(create_image_2d(context, flags, &RGBA8, 2, 2, row, &data))
            }
            MemObjectType::IMAGE3D => Some(create_image_3d(
                context, flags, &RGBA8, 2, 2, 3, row, slice, &data,
            )),
            _ => None,
        });
        for image in images {
            assert_eq!(
                shape.read(&rig, &image.unwrap(), [0; 2]),
                shape.host_data([0; 2]),
                "{label}"
            );
        }
    });
}

#[test]
fn reads_and_writes_keep_to_their_pitches() {
    let rig = Rig::chosen();
    let queue = &rig.queue;
    for_each_layout(|shape, pitches, [row, slice], label| {
        let (data, region) = (shape.host_data(pitches), shape.region);
        let [first, second] = [(); 2].map(|()| {
            create_image(
                &rig.context,
                MemFlags::READ_WRITE,
                &RGBA8,
                &shape.desc(),
                &[0u32; 12],
            )
            .unwrap()
        });
        enqueue_write_image(queue, &first, [0; 3], region, row, slice, &data, &[], None).unwrap();
        assert_eq!(shape.read(&rig, &first, pitches), data, "{label}");
        let mut read = vec![GAP; data.len()];
        // SAFETY: both slices are left alone until the queue is finished.
        unsafe {
            let (from, to) = (ptr::from_ref(&data[..]), ptr::from_mut(&mut read[..]));
            enqueue_write_image_non_blocking(
                queue,
                &second,
                [0; 3],
                region,
                row,
                slice,
                from,
                &[],
                None,
            )
            .unwrap();
            enqueue_read_image_non_blocking(
                queue,
                &second,
                [0; 3],
                region,
                row,
                slice,
                to,
                &[],
                None,
            )
            .unwrap();
        }
        finish(queue).unwrap();
        assert_eq!(read, data, "{label}");
        for image in [first, second] {
            assert_eq!(
                shape.read(&rig, &image, [0; 2]),
                shape.host_data([0; 2]),
                "{label}"
            );
        }
    });
}

#[test]
fn a_map_reports_the_pitches_of_its_pixels() {
    let rig = Rig::chosen();
    for shape in &SHAPES {
        let packed = shape.host_data([0; 2]);
        let image = create_image(
            &rig.context,
            MemFlags::READ_WRITE,
            &RGBA8,
            &shape.desc(),
            &packed,
        )
        .unwrap();
        let ([rows, slices], flags) = (shape.lines, MapFlags::READ);
        // SAFETY: the last pixel of the region is read, before the unmap.
        let last = unsafe {
            let (start, row, slice) = enqueue_map_image(
                &rig.queue,
                &image,
                true,
                flags,
                [0; 3],
                shape.region,
                &[],
                None,
            )
            .unwrap();
            let last = start
                .byte_add((slices - 1) * slice + (rows - 1) * row + 4)
                .cast::<u32>()
                .read();
            enqueue_unmap_mem_object(&rig.queue, &image, start.as_ptr(), &[], None).unwrap();
            last
        };
        finish(&rig.queue).unwrap();
        assert_eq!(Some(&last), packed.last(), "{:?}", shape.kind);
    }
}
