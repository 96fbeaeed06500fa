//! Reusing the memory of dropped buffers.

use opencl_rt::sys::api::{self, info};
use opencl_rt::{Buffer, FastPath, Queue};

use crate::support::*;

const MIB: usize = 1 << 20;

fn pooling(limit: usize) -> opencl_rt::Result<Queue> {
    let builder = builder().fast_path(FastPath::Pool, true);
    let builder = builder.fast_path(FastPath::Staging, false);
    builder.pool_limit(limit).build()?.queue()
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

#[test]
fn a_few_allocations_serve_sizes_that_vary() -> Outcome {
    let queue = pooling(64 * MIB)?;
    for len in (0..8).map(|step| MIB + step * 130_001) {
        let mut buffer = queue.zeros::<u8>(len)?;
        assert!(queue.download(&buffer)? == vec![0; len]);
        queue.fill(&mut buffer, 0xAB)?;
        refused!(buffer.slice(..=len), OutOfRange);
    }
    for len in [MIB + 1, 2 * MIB - 1, 2 * MIB] {
        queue.zeros::<u8>(len)?;
    }
    // The first size, and then each quarter of a MiB.
    assert_eq!(queue.context().trim(), (4 + 5 + 6 + 7 + 8) * MIB / 4);

    queue.zeros::<u8>(4 * MIB)?;
    queue.zeros::<u8>(2 * MIB - 1)?;
    assert_eq!(
        queue.context().trim(),
        6 * MIB - 1,
        "at most twice the size"
    );
    Ok(())
}

#[test]
fn what_live_buffers_have_to_spare_stays_within_the_limit() -> Outcome {
    let (queue, mut live) = (pooling(4 * MIB)?, Vec::new());
    let mut is_reused = || -> opencl_rt::Result<bool> {
        queue.zeros::<u8>(4 * MIB)?;
        live.push(queue.zeros::<u8>(2 * MIB)?);
        Ok(queue.context().trim() == 0)
    };
    assert_eq!(
        [is_reused()?, is_reused()?, is_reused()?],
        [true, true, false]
    );
    live.clear();
    queue.zeros::<u8>(4 * MIB)?;
    let _small = queue.zeros::<u8>(2 * MIB)?;
    assert_eq!(queue.context().trim(), 0);
    Ok(())
}

#[test]
fn a_raw_handle_shows_no_more_than_its_buffer() -> Outcome {
    let queue = pooling(64 * MIB)?;
    for has_parent in [true, false] {
        queue.upload(&vec![7u8; 2 * MIB])?;
        let mut buffer = queue.zeros::<u8>(MIB + 5)?;
        let (raw, context) = (buffer.as_raw(), queue.context());
        queue.write_at(&mut buffer, MIB + 4, 1)?;
        queue.finish()?;
        // SAFETY: the handle is live, and its first owner is not used again.
        let again = unsafe {
            let mem = api::Mem::retain_raw(raw)?;
            let parent = api::get_mem_object_info(&mem, info::MEM_ASSOCIATED_MEMOBJECT)?;
            assert_eq!(parent.is_some(), has_parent);
            Buffer::<u8>::from_raw(context, mem.into_raw())?
        };
        drop(buffer);
        assert_eq!(queue.download(&again.slice(MIB..)?)?, [0, 0, 0, 0, 1]);
    }
    Ok(())
}
