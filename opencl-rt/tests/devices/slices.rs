//! Slices as arguments, parts of a buffer, and single elements.

use opencl_rt::{
    Array, Capability, ChannelOrder, ChannelType, Image, ImageFormat, ImageShape, Kernel, Memory,
    Svm, SvmKind, cl_kernels,
};

use crate::buffers::alignment;
use crate::support::{CONTEXT, Outcome, builder, lacks, queue, refused};

const SOURCE: &str = "
kernel void add(uint n, global const int *a, global int *b) { b[get_global_id(0)] += a[get_global_id(0)]; }
kernel void both(global int *a, global int *b) { a[0] += 1; b[1] += 1; }";

#[cl_kernels(source = SOURCE)]
unsafe extern "C" {
    #[range(n)]
    safe fn add(#[len(a, b)] n: u32, a: &[i32], b: &mut [i32]);
}

fn untyped(name: &str) -> Kernel {
    CONTEXT
        .program(SOURCE)
        .build()
        .unwrap()
        .kernel(name)
        .unwrap()
}

#[test]
fn every_row_of_a_matrix_is_an_argument() -> Outcome {
    let (queue, kernels, mut add) = (queue(), Kernels::new(&CONTEXT)?, untyped("add"));
    let from = queue.upload(&Vec::from_iter(0..10_000))?;
    let mut to = queue.zeros(10_000)?;
    for (row, mut target) in from.chunks(100)?.zip(to.chunks_mut(100)?) {
        kernels.add(&queue, &row, &mut target)?;
    }
    for row in (0..100).step_by(7) {
        let (from, mut to) = (
            from.rect([100, 100], [0..100, row..row + 1])?,
            to.slice_mut(100 * row..100 * row + 100)?,
        );
        // SAFETY: each slice has an element per work-item.
        unsafe { add.launch(&queue, 100, (100u32, &from, &mut to))? };
    }
    let expected = (0..10_000).map(|at| if at / 100 % 7 == 0 { 2 * at } else { at });
    assert!(queue.download(&to)?.into_iter().eq(expected));
    kernels.add(&queue, &from.slice(3..3)?, &mut to.slice_mut(10_000..)?)?;
    Ok(())
}

#[test]
fn a_launchs_event_covers_the_copy_back() -> Outcome {
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let (from, mut to) = (queue.upload(&[7; 3])?, queue.zeros(5)?);
    kernels
        .add_with_event(&queue, &from, &mut to.slice_mut(1..4)?)?
        .wait()?;
    // A raw read on another queue is ordered by nothing but that wait.
    let (other, mut found) = (CONTEXT.queue()?, [9; 5]);
    // SAFETY: both handles are live, and no command is in flight.
    let (raw_queue, raw) = unsafe {
        use opencl_rt::sys::api::{CommandQueue, Mem};
        (
            CommandQueue::retain_raw(other.as_raw())?,
            Mem::retain_raw(to.as_raw())?,
        )
    };
    opencl_rt::sys::api::enqueue_read_buffer(&raw_queue, &raw, 0, &mut found, &[], None)?;
    assert_eq!(found, [0, 7, 7, 7, 0]);
    Ok(())
}

#[test]
fn threads_that_write_one_unaligned_slice_lose_nothing() -> Outcome {
    let (kernels, one, all) = (
        Kernels::new(&CONTEXT)?,
        queue().upload(&[1])?,
        queue().zeros(3)?,
    );
    let slice = all.slice(1..2)?;
    std::thread::scope(|scope| {
        for queue in [queue(), queue()] {
            let (kernels, one) = (&kernels, &one);
            scope.spawn(move || {
                (0..500).for_each(|_| kernels.add(&queue, one, &mut slice.shared()).unwrap())
            });
        }
    });
    assert_eq!(queue().download(&all)?, [0, 1000, 0]);
    Ok(())
}

#[test]
fn one_slice_given_twice_is_one_memory() -> Outcome {
    let (queue, mut both) = (queue(), untyped("both"));
    let buffer = queue.zeros::<i32>(alignment() + 2)?;
    for start in [1, alignment()] {
        let slice = buffer.slice(start..start + 2)?;
        // SAFETY: the kernel touches two elements.
        unsafe { both.launch(&queue, 1, (&slice, &slice))? };
        assert_eq!(queue.download(&slice)?, [1, 1]);
    }
    Ok(())
}

#[test]
fn a_slice_that_no_pointer_can_stand_for_is_refused() -> Outcome {
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let (grid, mut out) = (queue.upload(&[1; 9])?, queue.zeros(4)?);
    refused!(
        kernels.add(&queue, &grid.rect([3, 3], [0..2, 0..2])?, &mut out),
        InvalidInput,
        "argument 1 of kernel `add`",
        "gaps"
    );
    refused!(
        kernels.add(&queue, &grid.slice(..4)?, &mut grid.slice(3..7)?.shared()),
        InvalidInput,
        "share memory"
    );
    let foreign = builder().build()?.queue()?.zeros(5)?;
    refused!(
        kernels.add(&queue, &foreign.slice(1..)?, &mut out),
        WrongContext
    );
    {
        let last = grid.slice(8..)?;
        let _mapped = queue.map(&last)?;
        refused!(
            kernels.add(&queue, &out, &mut grid.slice(5..)?.shared()),
            InUse
        );
        kernels.add(&queue, &grid.slice(5..)?, &mut grid.slice(1..5)?.shared())?;
    }
    assert_eq!(queue.download(&grid)?, [1, 2, 2, 2, 2, 1, 1, 1, 1]);
    if lacks(Capability::Images) {
        return Ok(());
    }
    let format = ImageFormat {
        channel_order: ChannelOrder::R,
        channel_type: ChannelType::SIGNED_INT32,
    };
    let mut image = Image::upload(&queue, ImageShape::D2([2, 2]), format, &[1, 2, 3, 4])?;
    refused!(
        kernels.add(&queue, &image.rect([0..2, 0..2])?, &mut out),
        InvalidInput,
        "view of an image"
    );
    queue.write_at(&mut image, 2, 30)?;
    assert_eq!(queue.read_at(&image.rect([0..1, 0..2])?, 1)?, 30);
    assert_eq!(queue.download(&queue.duplicate(&image)?)?, [1, 2, 30, 4]);
    Ok(())
}

#[test]
fn a_slice_of_svm_is_an_argument() -> Outcome {
    if lacks(Capability::Svm(SvmKind::Coarse)) {
        return Ok(());
    }
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let from = Svm::upload(&queue, SvmKind::Coarse, &[1, 2, 3])?;
    let mut to = Svm::zeros(&queue, SvmKind::Coarse, 4)?;
    kernels.add(&queue, &from.slice(1..)?, &mut to.slice_mut(..2)?)?;
    kernels.add(&queue, &from.slice(..2)?, &mut to.slice_mut(1..3)?)?;
    kernels.add(&queue, &from.slice(3..)?, &mut to.slice_mut(1..1)?)?;
    assert_eq!(queue.download(&to)?, [2, 4, 2, 0]);

    let (start, mut long) = (
        alignment(),
        Svm::zeros(&queue, SvmKind::Coarse, alignment() + 3)?,
    );
    kernels.add(&queue, &from, &mut long.slice_mut(start..)?)?;
    assert_eq!(queue.download(&long.slice(start - 1..)?)?, [0, 1, 2, 3]);
    let first = long.slice(..1)?;
    let _mapped = queue.map(&first)?;
    for start in [1, start] {
        refused!(
            kernels.add(&queue, &from, &mut long.slice(start..start + 3)?.shared()),
            InUse
        );
    }
    Ok(())
}

#[test]
fn parts_go_to_queues_and_threads_of_their_own() -> Outcome {
    let (queues, kernels) = ([queue(), queue(), queue()], Kernels::new(&CONTEXT)?);
    for len in [alignment(), alignment() + 1] {
        let (ones, mut all) = (
            queues[0].upload(&vec![1; len])?,
            queues[0].zeros(3 * len - 1)?,
        );
        std::thread::scope(|scope| {
            for ((mut part, queue), times) in all.chunks_mut(len).unwrap().zip(&queues).zip(1..) {
                let (kernels, ones) = (&kernels, ones.slice(..part.len()).unwrap());
                scope.spawn(move || {
                    (0..20 * times).for_each(|_| kernels.add(queue, &ones, &mut part).unwrap())
                });
            }
        });
        let expected = (0..3 * len - 1).map(|at| 20 * (at / len + 1) as i32);
        assert!(queues[0].download(&all)?.into_iter().eq(expected));
    }
    Ok(())
}

#[test]
fn one_part_stays_mapped_while_the_other_is_written() -> Outcome {
    // With a single queue, the parts have no sub-buffers.
    let queue = builder().build()?.queue()?;
    let mut all = queue.zeros::<i32>(4)?;
    refused!(all.split_at_mut(5), OutOfRange);
    refused!(all.chunks_mut(0), InvalidInput);
    let (mut front, mut back) = all.split_at_mut(1)?;
    let mut mapped = queue.map_mut(&mut front)?;
    queue.fill(&mut back, 2)?;
    queue.finish()?;
    mapped[0] = 1;
    mapped.unmap()?;
    assert_eq!(queue.download(&all)?, [1, 2, 2, 2]);
    Ok(())
}

#[test]
fn elements_are_read_written_moved_and_added() -> Outcome {
    fn last<M: Memory>(memory: &M) -> opencl_rt::Result<M::Element> {
        queue().read_at(memory, memory.len() - 1)
    }
    let queue = queue();
    let mut buffer = queue.upload(&[[1u8; 3], [2; 3], [3; 3], [4; 3]])?;
    let firsts = |all: Vec<[u8; 3]>| Vec::from_iter(all.into_iter().map(|triple| triple[0]));
    let copy = queue.duplicate(&buffer.slice(1..)?)?;
    queue.write_at(&mut buffer.slice_mut(1..)?, 2, [7, 8, 9])?;
    assert_eq!((last(&buffer)?, last(&copy)?), ([7, 8, 9], [4; 3]));
    refused!(queue.read_at(&copy, 3), OutOfRange, "3..4");
    refused!(queue.write_at(&mut buffer, usize::MAX, [0; 3]), OutOfRange);

    queue.copy_within(&mut buffer, ..3, 1)?;
    refused!(queue.copy_within(&mut buffer, 1.., 2), OutOfRange);
    refused!(queue.copy_within(&mut buffer, ..1, usize::MAX), OutOfRange);
    queue.resize(&mut buffer, 6)?;
    assert_eq!(firsts(queue.download(&buffer)?), [1, 1, 2, 3, 0, 0]);
    refused!(queue.resize(&mut buffer, usize::MAX), OutOfMemory);
    for (len, expected) in [(3, &[1, 1, 2][..]), (0, &[]), (1, &[0])] {
        queue.resize(&mut buffer, len)?;
        assert_eq!(firsts(queue.download(&buffer)?), expected);
    }
    Ok(())
}

/// Three rows in four are unaligned, and so read through the whole matrix, between the others' parts.
#[test]
fn launches_on_many_rows_keep_their_order_on_two_queues() -> Outcome {
    let context = builder().build()?;
    let (queues, width) = (
        [context.queue()?, context.queue()?],
        crate::buffers::alignment() * 5 / 4,
    );
    let mut mix_in = context
        .program(crate::support::SOURCE)
        .build()?
        .kernel("mix_in")?;
    let mut matrix = queues[0].zeros::<u32>(300 * width)?;
    let totals = [queues[0].zeros::<u32>(1)?, queues[1].zeros::<u32>(1)?];
    for value in [1, 1000] {
        queues[1].fill(&mut matrix, value)?;
        for (index, row) in matrix.chunks(width)?.enumerate() {
            // Long runs of aligned rows leave many parts for the next unaligned one.
            if index % 4 == 0 || index > 290 {
                let side = index % 3 % 2;
                // SAFETY: one work-item touches one element of each.
                unsafe { mix_in.launch(&queues[side], 1, (1u32, &row, &totals[side]))? };
            }
        }
    }
    assert_eq!(
        queues[0].read_at(&totals[0], 0)? + queues[0].read_at(&totals[1], 0)?,
        82 * 1001
    );
    Ok(())
}

/// One bound is enough to ask the length, slice, launch and download.
fn with_doubled(x: &impl Array<i32>) -> opencl_rt::Result<[Vec<i32>; 2]> {
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let mut doubled = queue.zeros(x.len())?;
    kernels.add(&queue, x, &mut doubled)?;
    kernels.add(&queue, &x.slice(..)?, &mut doubled)?;
    Ok([queue.download(x)?, queue.download(&doubled)?])
}

#[test]
fn a_view_is_sliced_divided_and_cast() -> Outcome {
    let (queue, kernels) = (queue(), Kernels::new(&CONTEXT)?);
    let mut all = queue.upload(&Vec::from_iter(0..12))?;
    let inner = all.slice(2..)?.slice(1..8)?;
    let chunks = inner
        .chunks(3)?
        .map(|chunk| queue.download(&chunk).unwrap());
    assert_eq!(Vec::from_iter(chunks), [&[3, 4, 5][..], &[6, 7, 8], &[9]]);
    let pairs = inner.slice(..4)?.cast::<[i32; 2]>()?;
    assert_eq!(*queue.map(&pairs)?, [[3, 4], [5, 6]]);
    let row = all.rect([4, 3], [0..4, 1..2])?;
    assert_eq!(with_doubled(&row.slice(2..)?)?, [[6, 7], [12, 14]]);
    refused!(inner.slice(..8), OutOfRange);
    refused!(inner.chunks(0), InvalidInput);
    refused!(inner.cast::<u64>(), InvalidInput, "28 bytes");
    refused!(
        all.rect([4, 3], [0..2, 0..2])?.slice(1..),
        InvalidInput,
        "gaps"
    );

    let mut tail = all.slice_mut(4..)?;
    let (front, mut back) = tail.split_at_mut(2)?;
    for mut pair in back.chunks_mut(2)? {
        kernels.add(&queue, &front, &mut pair)?;
    }
    let mut bytes = back.cast::<u8>()?;
    // These words start at an odd byte.
    let mut odd = bytes.slice_mut(1..9)?.cast::<u32>()?;
    queue.fill(&mut odd, u32::from_le_bytes([1, 0, 0, 2]))?;
    assert_eq!(*queue.map_mut(&mut odd)?, [0x0200_0001; 2]);
    assert_eq!(
        queue.download(&all)?[3..],
        [3, 4, 5, 0x10A, 0x102, 2, 14, 14, 16]
    );

    if !lacks(Capability::Svm(SvmKind::Coarse)) {
        let mut shared = Svm::upload(&queue, SvmKind::Coarse, &[1, 2, 3])?;
        let mut view = shared.slice_mut(..)?;
        let (mut front, mut back) = view.split_at_mut(1)?;
        let mut mapped = queue.map_mut(&mut front)?;
        queue.fill(&mut back, 7)?;
        mapped[0] = 5;
        mapped.unmap()?;
        assert_eq!(with_doubled(&shared)?, [[5, 7, 7], [10, 14, 14]]);

        // The rest can still be written, which the driver's own map would not allow.
        let first = shared.slice(..1)?;
        let copy = queue.map(&first)?;
        assert_eq!(*copy, [5]);
        assert_ne!(copy.as_ptr(), shared.as_raw().cast_const());
    }
    Ok(())
}
