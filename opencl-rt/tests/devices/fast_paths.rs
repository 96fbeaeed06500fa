//! The switches, the launch path and pinned memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use opencl_rt::{FastPath, Pinned};

use crate::support::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

/// With MinGW, older versions of Rust allocate a thread-local, so an allocator cannot use one.
const CAN_COUNT: bool = !cfg!(all(windows, target_env = "gnu"));

struct Counting;

// SAFETY: it only forwards.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if CAN_COUNT {
            ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        }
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
    if !CAN_COUNT {
        skip("allocations are not counted with MinGW");
        return Ok(());
    }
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
        assert!(wide.as_ptr().is_aligned() && wide[2].0 == [0; 16384]);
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
