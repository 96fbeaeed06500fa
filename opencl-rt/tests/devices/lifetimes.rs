//! Dropping in any order, and memory that stays flat.

use std::any::Any;

use opencl_rt::{Buffer, Context, Error, Event, Kernel, NdRange, Pinned, Program, Queue, Transfer};

use crate::buffers::alignment;
use crate::support::*;

#[test]
fn types_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(
        Context,
        Queue,
        Buffer<f32>,
        Program,
        Kernel,
        Event,
        Error,
        Transfer<Pinned<u8>>,
    )>();
    shared::<(
        opencl_rt::Svm<u8>,
        opencl_rt::Image<u8>,
        opencl_rt::MapMut<'static, u8>,
    )>();
}

#[test]
fn objects_drop_in_any_order_with_work_in_flight() -> Outcome {
    // Each stride visits the eleven objects in another order.
    for stride in 1..11 {
        let context = builder().build()?;
        let (first, second, step) = (context.queue()?, context.queue()?, alignment());
        let program = context.program(SOURCE).build()?;
        let mut mix_in = program.kernel("mix_in")?;
        let (parent, mut sums) = (
            first.upload(&vec![2u32; 2 * step])?,
            first.zeros::<u32>(step)?,
        );
        let mut part = parent.sub_buffer(step..)?;
        let write = first.write_async(&mut part.slice_mut(..1)?, Pinned::zeros(&context, 1)?)?;
        for _ in 0..20 {
            // SAFETY: both buffers have an element per work-item.
            unsafe {
                mix_in.launch(
                    &second,
                    NdRange::new(step).local(8),
                    (1u32, &part, &mut sums),
                )?
            };
        }
        let (marker, result) = (second.marker()?, first.read_async(&sums, vec![0; step])?);
        let pooled = second.zeros::<u8>(100)?;
        let mut objects: [Option<Box<dyn Any>>; 11] = [
            Box::new(context) as Box<dyn Any>,
            Box::new(first),
            Box::new(second),
            Box::new(program),
            Box::new(mix_in),
            Box::new(parent),
            Box::new(part),
            Box::new(sums),
            Box::new(write),
            Box::new(marker),
            Box::new(pooled),
        ]
        .map(Some);
        (0..11).for_each(|turn| objects[(turn + 1) * stride % 11] = None);
        assert_eq!(result.wait()?[..2], [0, 40]);
    }
    Ok(())
}

/// Runs `work` for a tenth of `rounds`, then for all, and compares resident memory.
fn stays_flat(rounds: usize, mut work: impl FnMut(usize) -> opencl_rt::Result<()>) -> Outcome {
    let resident = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:"))
            .unwrap();
        line.trim()
            .trim_end_matches(" kB")
            .parse::<usize>()
            .unwrap()
    };
    (0..rounds / 10).try_for_each(&mut work)?;
    let before = resident();
    (0..rounds).try_for_each(&mut work)?;
    // No `finish` here: commands that pile up in the driver count too.
    let after = resident();
    assert!(
        after < before + (16 << 10),
        "resident memory grew from {before} to {after} KiB"
    );
    Ok(())
}

/// Whether this is the process of its own in which a measurement is made. Otherwise starts that.
fn is_alone() -> bool {
    if !cfg!(target_os = "linux") {
        skip("resident memory is read from /proc");
    } else if role().is_none() {
        passes(&mut again("alone"));
    }
    role().is_some()
}

#[test]
fn a_million_launches_leave_memory_flat() -> Outcome {
    if driver_is("Oclgrind") {
        skip("Oclgrind would need minutes");
        return Ok(());
    }
    if !is_alone() {
        return Ok(());
    }
    let (queue, mut mix_in) = (queue(), kernel("mix_in"));
    let (one, count) = (queue.upload(&[1u32])?, queue.zeros::<u32>(1)?);
    // SAFETY: one work-item touches one element.
    stays_flat(1_000_000, |_| unsafe {
        mix_in.launch(&queue, 1, (1u32, &one, &count))
    })?;
    assert_eq!(queue.download(&count)?, [1_100_000]);
    Ok(())
}

#[test]
fn a_hundred_thousand_buffers_leave_memory_flat() -> Outcome {
    if !is_alone() {
        return Ok(());
    }
    let queue = queue();
    // Half find their size in the pool, and half push another out of it.
    stays_flat(100_000, |round| {
        queue
            .zeros::<u32>(256 + round % 2 * (round % 500))
            .map(drop)
    })
}
