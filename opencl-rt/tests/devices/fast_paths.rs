//! The launch path, pinned memory, staging and the pool.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use opencl_rt::{FastPath, Pinned};

use crate::support::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it only forwards.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_launch_allocates_nothing() -> Outcome {
    let (queue, mut mix_in) = (queue(), kernel("mix_in"));
    let buffers = [queue.upload(&[1u32])?, queue.upload(&[1u32])?];
    // SAFETY: one work-item touches one element.
    let mut launch = |i: usize| unsafe {
        mix_in.launch(&queue, 1, (i as u32, &buffers[i % 2], &buffers[i / 2 % 2]))
    };
    launch(0)?;
    let before = ALLOCATIONS.get();
    (0..100).try_for_each(launch)?;
    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}

#[test]
fn a_new_buffer_at_an_old_address_is_set_again() -> Outcome {
    let (queue, mut mix_in) = (queue(), kernel("mix_in"));
    let total = queue.zeros::<u32>(1)?;
    for value in 1..=100u32 {
        let term = queue.upload(&[value])?;
        // Keeps the buffer out of the pool, so that the driver reuses the address.
        term.as_raw();
        // SAFETY: one work-item touches one element.
        unsafe {
            mix_in
                .launch_with_event(&queue, 1, (1u32, &term, &total))?
                .wait()?
        };
    }
    assert_eq!(queue.download(&total)?, [5050]);
    Ok(())
}

#[test]
fn the_environment_switches_fast_paths_and_the_builder_overrules_it() -> Outcome {
    match role().as_deref() {
        None => {
            passes(again("good").env("OPENCL_RT_FAST_PATHS", "-all,+staging"));
            passes(again("bad").env("OPENCL_RT_FAST_PATHS", "-turbo"));
        }
        Some("good") => {
            let context = builder().fast_path(FastPath::Pool, true).build()?;
            let paths = [
                FastPath::Launch,
                FastPath::Pinned,
                FastPath::Staging,
                FastPath::Pool,
                FastPath::Cache,
            ];
            assert_eq!(
                paths.map(|path| context.uses(path)),
                [false, false, true, true, false]
            );
        }
        _ => refused!(
            builder().build(),
            InvalidInput,
            "OPENCL_RT_FAST_PATHS",
            "-turbo"
        ),
    }
    Ok(())
}

#[test]
fn pinned_memory_is_zeroed_aligned_and_outlives_its_context() -> Outcome {
    pod! { #[repr(align(16384))] struct Wide([u8; 16384]); }
    for on in [true, false] {
        let context = builder().fast_path(FastPath::Pinned, on).build()?;
        Pinned::<u8>::zeros(&context, 3 << 14)?.fill(0xFF);
        let mut wide = Pinned::<Wide>::zeros(&context, 3)?;
        assert!(wide.as_ptr().is_aligned() && wide[2] == Wide([0; 16384]));
        assert_eq!(
            (
                Pinned::<()>::zeros(&context, 5)?.len(),
                Pinned::<u8>::zeros(&context, 0)?.len()
            ),
            (5, 0)
        );
        refused!(Pinned::<u64>::zeros(&context, usize::MAX), OutOfMemory);
        refused!(
            Pinned::<u8>::zeros(&context, isize::MAX as usize),
            OutOfMemory
        );
        drop(context);
        wide[1].0[7] = 7;
        assert_eq!(queue().download(&queue().upload(&wide)?)?[1].0[7], 7);
    }
    Ok(())
}

#[test]
fn staged_transfers_of_any_size_are_exact_and_ordered() -> Outcome {
    let context = builder()
        .fast_path(FastPath::Staging, true)
        .fast_path(FastPath::Pool, false)
        .staging_threshold(1)
        .build()?;
    let (first, second) = (context.queue()?, context.queue()?);
    // No chunk's length is a multiple of 251, so a misplaced one shows.
    let data = Vec::from_iter(0..251u8).repeat(150_000);
    for len in [1, 63, 64, 65, 513, 100_003, (4 << 20) + 1, data.len()] {
        let mut buffer = first.zeros::<u8>(len + 8)?;
        first.fill(&mut buffer, 0xFF)?;
        second.write(&mut buffer.slice_mut(3..len + 3)?, &data[..len])?;
        second.fill(&mut buffer.slice_mut(len + 7..)?, 1)?;
        let back = first.download(&buffer.slice(2..)?)?;
        assert!(back[1..=len] == data[..len], "{len} bytes");
        assert_eq!(
            (back[0], &back[len + 1..]),
            (0xFF, &[0xFF, 0xFF, 0xFF, 0xFF, 1][..])
        );
    }
    assert!((2 << 20..=24 << 20).contains(&context.trim()));

    let mut pinned = Pinned::<u8>::zeros(&context, 1000)?;
    first.read(&first.zeros(1000)?, &mut pinned)?;
    assert_eq!(
        context.trim() == 0,
        context.uses(FastPath::Pinned),
        "pinned memory needs no staging"
    );
    Ok(())
}

#[test]
fn the_pool_reuses_memory_and_never_shows_old_contents() -> Outcome {
    let context = builder()
        .fast_path(FastPath::Pool, true)
        .fast_path(FastPath::Staging, false)
        .pool_limit(10_000)
        .build()?;
    let (first, second) = (context.queue()?, context.queue()?);
    for _ in 0..10 {
        let mut buffer = first.zeros::<u8>(4000)?;
        let contents = first.read_async(&buffer, vec![1; 4000])?;
        first.fill(&mut buffer, 0xAB)?;
        drop(buffer);
        assert_eq!(contents.wait()?, [0; 4000]);
    }
    assert_eq!(context.trim(), 4000, "one allocation served all ten");

    (3000..3010).try_for_each(|len| first.zeros::<u8>(len).map(drop))?;
    first.zeros::<u8>(10_001)?;
    assert_eq!(context.trim(), 3007 + 3008 + 3009);

    // Another queue may still read it; C code may have retained it; a sub-buffer still owns it.
    let shared = first.upload(&[5u8; 4000])?;
    let reading = second.read_async(&shared, vec![0; 4000])?;
    drop(shared);
    first.zeros::<u8>(4000)?.sub_buffer(..16)?.as_raw();
    let part = first.upload(&[6u8; 4000])?.sub_buffer(..16)?;
    assert_eq!(context.trim(), 0);
    first.zeros::<u8>(4000)?;
    assert_eq!(
        (reading.wait()?, first.download(&part)?),
        (vec![5; 4000], vec![6; 16])
    );

    let off = builder().fast_path(FastPath::Pool, false).build()?;
    off.queue()?.zeros::<u8>(4000)?;
    assert_eq!(off.trim(), 0);
    Ok(())
}
