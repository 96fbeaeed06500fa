//! Staged transfers, blocking and in the background. `model` and `images` stage theirs too.

use std::thread;

use opencl_rt::sys::{self, api};
use opencl_rt::{Buffer, Capability, FastPath, Pinned, Queue, Svm, SvmKind, Transfer, UserEvent};

use crate::ordering::{MOMENT, Stall, cannot_stall};
use crate::support::*;

/// No piece's length is a multiple of 251, so a misplaced one shows.
fn pattern(len: usize) -> Vec<u8> {
    let mut data = Vec::from_iter(0..251u8).repeat(len.div_ceil(251));
    data.truncate(len);
    data
}

#[test]
fn staged_transfers_of_any_size_are_exact_and_ordered() -> Outcome {
    let context = builder()
        .fast_path(FastPath::Staging, true)
        .fast_path(FastPath::Pool, false)
        .staging_threshold(1)
        .build()?;
    let (first, second) = (context.queue()?, context.queue()?);
    let data = pattern(37_650_000);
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
    assert!((4 << 20..=24 << 20).contains(&context.trim()));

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
fn every_way_of_moving_data_is_staged() -> Outcome {
    const LEN: usize = 120_000;
    let (context, data) = (staging_context(), pattern(LEN));
    let queue = context.queue()?;
    let was_staged = || context.trim() >= 4 << 20;
    let mut buffer = queue.zeros::<u8>(LEN)?;

    // Oclgrind takes no calls from a background thread.
    queue.write_async(&mut buffer, data.clone())?.wait()?;
    assert_eq!(was_staged(), !driver_is("Oclgrind"));
    assert!(queue.read_async(&buffer, vec![0; LEN])?.wait()? == data);
    assert_eq!(was_staged(), !driver_is("Oclgrind"));

    // Pieces of these boxes are parts of rows, rows, and slices.
    for shape in [[30_000, 2, 2], [200, 300, 2], [10, 12, 1000]] {
        let ranges = [3..shape[0], 0..shape[1] - 1, 1..shape[2]];
        let is_inside = |i: usize| {
            let at = [
                i % shape[0],
                i / shape[0] % shape[1],
                i / shape[0] / shape[1],
            ];
            (0..3).all(|axis| ranges[axis].contains(&at[axis]))
        };
        let masked = Vec::from_iter((0..LEN).map(|i| data[i] * u8::from(is_inside(i))));
        let (mut target, mut found) = (queue.zeros::<u8>(LEN)?, vec![0; LEN]);
        let mut part = target.rect_mut(shape, ranges.clone())?;
        queue.write_rect(&mut part, &data, shape, ranges.clone())?;
        assert!(
            was_staged() && queue.download(&target)? == masked,
            "{shape:?}"
        );
        let part = buffer.rect(shape, ranges.clone())?;
        context.trim();
        queue.read_rect(&part, &mut found, shape, ranges.clone())?;
        assert!(was_staged() && found == masked, "{shape:?}");
    }

    if !lacks(Capability::Svm(SvmKind::Coarse)) {
        let svm = Svm::upload(&queue, SvmKind::Coarse, &data)?;
        assert!(was_staged() && queue.download(&svm.slice(7..)?)? == data[7..] && was_staged());
    }
    Ok(())
}

#[test]
fn chunks_are_pinned_only_once_they_pay_off() -> Outcome {
    let builder = builder().fast_path(FastPath::Staging, true);
    let context = builder.staging_threshold(1000).build()?;
    let queue = context.queue()?;
    let mut buffer = queue.zeros::<u8>(1000)?;
    for (transfers, is_staged) in [(7, false), (8, true), (7, false)] {
        (0..transfers).try_for_each(|_| queue.write(&mut buffer, &[1; 1000]))?;
        assert_eq!(context.trim() > 0, is_staged);
    }
    Ok(())
}

#[test]
fn threads_share_the_chunks() -> Outcome {
    let (context, data) = (staging_context(), pattern(300_000));
    let round_trips = |skip: usize| -> opencl_rt::Result<()> {
        let (queue, part) = (context.queue()?, &data[skip..]);
        for _ in 0..10 {
            assert!(queue.download(&queue.upload(part)?)? == part);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..9).map(|skip| scope.spawn(move || round_trips(skip))));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert!(context.trim() < 32 << 20);
    Ok(())
}

/// A write in the background that cannot begin until the stall ends.
struct HeldWrite {
    queue: Queue,
    buffer: Buffer<u8>,
    transfer: Transfer<Vec<u8>>,
    stall: Stall,
    _stalled: Queue,
}

fn held_write() -> Result<HeldWrite, Box<dyn std::error::Error>> {
    let context = staging_context();
    let (other, queue) = (context.queue()?, context.queue()?);
    let mut buffer = other.zeros::<u8>(1000)?;
    let stall = Stall::new(&other)?;
    other.fill(&mut buffer, 9)?;
    let transfer = queue.write_async(&mut buffer, pattern(1000))?;
    Ok(HeldWrite {
        queue,
        buffer,
        transfer,
        stall,
        _stalled: other,
    })
}

#[test]
fn whatever_waits_for_a_queue_waits_for_its_transfers_in_the_background() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    fn wait_in_c(queue: opencl_rt::sys::cl_command_queue) -> opencl_rt::Result<()> {
        // SAFETY: the handle is live.
        api::finish(&unsafe { api::CommandQueue::retain_raw(queue) }.unwrap()).unwrap();
        Ok(())
    }
    let waits: [fn(&Queue) -> opencl_rt::Result<()>; 7] = [
        Queue::finish,
        |queue| queue.marker()?.wait(),
        |queue| pollster::block_on(queue.marker()?),
        |queue| queue.read_at(&queue.zeros::<u8>(1)?, 0).map(drop),
        |queue| wait_in_c(queue.as_raw()),
        |queue| {
            let other = queue.context().queue()?;
            let raw = other.as_raw();
            other.wait_for(&queue.marker()?)?;
            wait_in_c(raw)
        },
        |queue| {
            let marker = queue.marker()?;
            // SAFETY: the handle is live.
            let raw = unsafe { api::Event::retain_raw(marker.as_raw()) }.unwrap();
            api::wait_for_events(&[raw]).unwrap();
            Ok(())
        },
    ];
    for (index, wait) in waits.into_iter().enumerate() {
        let held = held_write()?;
        assert!(!held.transfer.event().is_complete()?);
        held.stall.end();
        wait(&held.queue)?;
        assert!(held.transfer.event().is_complete()?, "wait {index}");
        assert!(held.queue.download(&held.buffer)? == pattern(1000));
    }
    Ok(())
}

#[test]
fn only_what_depends_on_a_transfer_in_the_background_waits_for_it() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let held = held_write()?;
    let (queue, other) = (&held.queue, held.queue.context().queue()?);
    let mut alias = held.buffer.sub_buffer(..)?;
    let rewrite = queue.write_async(&mut alias.slice_mut(900..)?, vec![5; 100])?;
    let reading = queue.read_async(&held.buffer, vec![0; 1000])?;
    let expected = [pattern(900), vec![5; 100]].concat();
    let mut apart = queue.zeros::<u8>(1000)?;
    let second = queue.write_async(&mut apart, vec![3; 1000])?;
    let marker = queue.marker()?;
    // The held transfer has taken no chunk.
    let unrelated = other.upload(&[4u8; 1000])?;
    assert!(other.download(&unrelated)? == [4; 1000] && !marker.is_complete()?);
    thread::scope(|scope| -> Outcome {
        let copy = scope.spawn(|| queue.duplicate(&held.buffer));
        thread::sleep(MOMENT);
        assert!(!copy.is_finished() && !second.event().is_complete()?);
        held.stall.end();
        assert!(other.download(&copy.join().unwrap()?)? == expected);
        Ok(())
    })?;
    assert!(other.download(&apart)? == second.wait()?);
    assert!(rewrite.event().is_complete()? && reading.wait()? == expected);
    Ok(())
}

#[test]
fn comparing_queues_or_events_waits_for_no_transfer() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let held = held_write()?;
    let (queue, event) = (held.queue.clone(), held.transfer.event().clone());
    let compare = thread::spawn(move || queue == queue.clone() && event == event.clone());
    let mut polls = (0..2000).inspect(|_| thread::sleep(MOMENT / 10));
    let has_ended = polls.any(|_| compare.is_finished());
    held.stall.end();
    assert!(has_ended && compare.join().unwrap());
    Ok(())
}

#[test]
fn adopted_svm_is_not_staged_in_the_background() -> Outcome {
    if lacks(Capability::Svm(SvmKind::Coarse)) {
        return Ok(());
    }
    let context = staging_context();
    // SAFETY: the allocation is this context's, has 1,000 bytes, and is written before it is read.
    let mut svm = unsafe {
        let raw = sys::clSVMAlloc(context.as_raw(), sys::CL_MEM_READ_WRITE, 1000, 0);
        Svm::<u8>::from_raw(&context, raw.cast(), SvmKind::Coarse, 1000)?
    };
    context
        .queue()?
        .write_async(&mut svm, pattern(1000))?
        .wait()?;
    assert_eq!(context.trim(), 0);
    Ok(())
}

#[test]
fn a_transfer_in_the_background_goes_on_while_the_caller_sleeps() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let held = held_write()?;
    let reading = held.queue.read_async(&held.buffer, vec![0; 1000])?;
    let context = held.queue.context().clone();
    held.stall.end();
    drop((held.transfer, held.buffer, held.queue));
    // Only a staged transfer pins chunks, and a trim neither enqueues nor flushes.
    let mut polls = (0..2000).inspect(|_| thread::sleep(MOMENT / 10));
    assert!(polls.any(|_| context.trim() > 0), "nothing was staged");
    assert!(reading.wait()? == pattern(1000));
    Ok(())
}

#[test]
fn whoever_has_a_handle_finds_memory_in_the_order_of_its_queue() -> Outcome {
    const LEN: usize = 5_000_000;
    let queue = staging_context().queue()?;
    let mut buffer = queue.zeros::<u8>(LEN)?;
    drop(queue.write_async(&mut buffer, vec![6; LEN])?);
    // SAFETY: the handle is live, and one queue orders the commands of both owners.
    let mut alias = unsafe {
        let raw = api::Mem::retain_raw(buffer.as_raw())?.into_raw();
        Buffer::<u8>::from_raw(queue.context(), raw)?
    };
    let last = |of: &Buffer<u8>| queue.duplicate(&of.slice(LEN - 1..)?);
    let mut seen = vec![last(&alias)?];
    drop(queue.write_async(&mut buffer, vec![7; LEN])?);
    seen.push(last(&alias)?);
    drop(queue.write_async(&mut alias, vec![8; LEN])?);
    seen.push(last(&buffer)?);
    for (copy, expected) in seen.iter().zip(6..) {
        assert_eq!(queue.download(copy)?, [expected]);
    }
    Ok(())
}

#[test]
fn queues_that_must_hold_all_their_commands_do_not_stage_in_the_background() -> Outcome {
    let context = staging_context();
    let (lent, gated) = (context.queue()?, context.queue()?);
    let profiling = Queue::builder(&context).profiling(true).build()?;
    lent.as_raw();
    let follower = context.queue()?;
    follower.wait_for(&lent.marker()?)?;
    let queues = [lent, profiling, gated, follower];
    let mut buffers = Vec::from_iter(queues.iter().map(|queue| queue.zeros(100).unwrap()));
    // SAFETY: the event is set before any object is dropped.
    let user = unsafe { UserEvent::new(&context)? };
    queues[2].wait_for(user.event())?;
    let mut transfers = Vec::new();
    for (queue, buffer) in queues.iter().zip(&mut buffers) {
        transfers.push(queue.write_async(buffer, pattern(100))?);
        // This would wait on the host for a staged transfer, and so for the user event.
        queue.write_at(buffer, 0, 1)?;
    }
    user.complete()?;
    if !lacks_times() {
        transfers[1].event().profile()?;
    }
    queues.iter().try_for_each(Queue::finish)?;
    assert_eq!(context.trim(), 0);
    Ok(())
}

#[test]
fn the_process_can_end_during_a_transfer_in_the_background() -> Outcome {
    let Some(how) = role() else {
        for (how, code) in [("exit", 42), ("forget", 0), ("drop", 0)] {
            let output = again(how).output()?;
            assert_eq!(output.status.code(), Some(code), "{how}: {output:?}");
        }
        return Ok(());
    };
    let queue = staging_context().queue()?;
    let mut buffer = queue.zeros::<u8>(40_000_000)?;
    let transfer = queue.write_async(&mut buffer, vec![1; 40_000_000])?;
    match &*how {
        "exit" => std::process::exit(42),
        "forget" => std::mem::forget((transfer, buffer, queue)),
        _ => drop((transfer, buffer, queue)),
    }
    Ok(())
}
