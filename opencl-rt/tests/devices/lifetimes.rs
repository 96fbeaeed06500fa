//! Dropping in any order, and memory that stays flat.

use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::OnceLock;
use std::time::Duration;

use opencl_rt::{Buffer, Context, Error, Event, Kernel, NdRange, Pinned, Program, Queue, Transfer};

use crate::buffers::alignment;
use crate::support::*;

#[test]
fn types_cross_threads() {
    fn shared<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
    shared::<(
        Context,
        Queue,
        Buffer<f32>,
        Program,
        Kernel,
        Event,
        Transfer<Pinned<u8>>,
    )>();
    shared::<(
        opencl_rt::Svm<u8>,
        opencl_rt::Image<u8>,
        opencl_rt::Map<'static, u8>,
        opencl_rt::ProgramObject,
        opencl_rt::GlGuard,
    )>();
    fn sent<T: Send + Sync>() {}
    sent::<(Error, opencl_rt::MapMut<'static, u8>)>();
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

/// A figure of `/proc/self/status`, in KiB.
fn memory(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name));
    line.unwrap()
        .trim()
        .trim_end_matches(" kB")
        .parse()
        .unwrap()
}

fn resident() -> usize {
    memory("VmRSS:")
}

/// Runs `work` for a tenth of `rounds`, then for all, and compares resident memory.
fn stays_flat(rounds: usize, mut work: impl FnMut(usize) -> opencl_rt::Result<()>) -> Outcome {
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
    let rounds = if is_slow() { 20_000 } else { 1_000_000 };
    // SAFETY: one work-item touches one element.
    stays_flat(rounds, |_| unsafe {
        mix_in.launch(&queue, 1, (1u32, &one, &count))
    })?;
    assert_eq!(queue.download(&count)?, [rounds as u32 / 10 * 11]);
    Ok(())
}

#[test]
fn a_hundred_thousand_buffers_leave_memory_flat() -> Outcome {
    if !is_alone() {
        return Ok(());
    }
    let queue = queue();
    // Half find their size in the pool, and half push another out of it.
    stays_flat(if is_slow() { 10_000 } else { 100_000 }, |round| {
        queue
            .zeros::<u32>(256 + round % 2 * (round % 500))
            .map(drop)
    })
}

#[test]
fn a_dropped_transfers_memory_is_freed_without_another_call() -> Outcome {
    const LEN: usize = 50_000_000;
    if !is_alone() {
        return Ok(());
    }
    let mut buffer = queue().upload(&vec![1u8; LEN])?;
    let (before, mut queues) = (resident(), Vec::new());
    for job in 0..10 {
        queues.push(queue());
        drop(queues[job].write_async(&mut buffer, vec![2; LEN])?);
    }
    let mut polls = (0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(
        polls.any(|_| resident() < before + (40 << 10)),
        "{before} KiB became {}",
        resident()
    );
    Ok(())
}

#[test]
fn a_lack_of_address_space_trims_the_pool_and_is_then_an_error() -> Outcome {
    const MIB: usize = 1 << 20;
    if !driver_is("Portable") || is_remote() {
        skip("only PoCL is known to take its memory from the address space as it goes");
        return Ok(());
    }
    if !is_alone() {
        return Ok(());
    }
    let pooled = builder()
        .fast_path(opencl_rt::FastPath::Pool, true)
        .pool_limit(256 * MIB);
    let (queue, data) = (pooled.build()?.queue()?, vec![1u8; 400 * MIB]);
    queue.zeros::<u8>(200 * MIB)?;
    queue.finish()?;
    let (pid, limit) = (std::process::id(), (memory("VmSize:") << 10) + 100 * MIB);
    let limited = std::process::Command::new("prlimit")
        .args([format!("--pid={pid}"), format!("--as={limit}")])
        .status()?;
    assert!(limited.success());

    let fits_after_trim = queue.zeros::<u8>(220 * MIB)?;
    assert_eq!(queue.download(&fits_after_trim.slice(..1)?)?, [0]);
    refused!(queue.zeros::<u8>(400 * MIB), OutOfMemory);
    refused!(queue.upload(&data), OutOfMemory);
    Ok(())
}

#[test]
fn the_process_can_exit_just_after_a_first_launch() -> Outcome {
    static KEPT: OnceLock<(Queue, Buffer<u32>)> = OnceLock::new();
    let Some(delay) = role() else {
        // PoCL compiles a kernel at its first launch, on a thread of its own.
        for delay in [0, 2, 10, 30] {
            let dir = tempfile::tempdir()?;
            let output = again(&delay.to_string())
                .env("POCL_CACHE_DIR", dir.path())
                .output()?;
            assert_eq!(
                output.status.code(),
                Some(if delay < 10 { 42 } else { 0 }),
                "after {delay} ms: {output:?}"
            );
        }
        return Ok(());
    };
    let context = builder()
        .fast_path(opencl_rt::FastPath::Cache, false)
        .build()?;
    let source = "kernel void k(global uint *v) { v[get_global_id(0)] = 1; }";
    let (queue, mut kernel) = (
        context.queue()?,
        context.program(source).build()?.kernel("k")?,
    );
    let buffer = queue.zeros(64)?;
    let (queue, buffer) = KEPT.get_or_init(|| (queue, buffer));
    // SAFETY: there is an element per work-item.
    unsafe { kernel.launch(queue, 64, (buffer,))? };
    let delay = delay.parse()?;
    std::thread::sleep(Duration::from_millis(delay));
    // Either this thread exits, or later the main one.
    if delay < 10 {
        std::process::exit(42);
    }
    Ok(())
}

#[test]
fn overlapping_sub_buffers_drop_in_any_order() -> Outcome {
    let (queue, step) = (queue(), alignment());
    let parent = queue.zeros::<u32>(400 * step)?;
    let mut live = std::collections::VecDeque::new();
    for block in 0..398 {
        live.push_back(parent.sub_buffer(block * step..(block + 3) * step)?);
        queue.fill(live.back_mut().unwrap(), block as u32)?;
        if live.len() > 2 {
            live.pop_front();
        }
    }
    assert_eq!(
        queue.download(&parent.slice(300 * step..=300 * step)?)?,
        [300]
    );
    drop((parent, live));
    Ok(queue.finish()?)
}
