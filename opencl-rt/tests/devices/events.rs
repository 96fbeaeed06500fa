//! Events, futures, non-blocking transfers and failed commands.

use std::pin::pin;
use std::task::{self, Waker};
use std::time::Duration;

use opencl_rt::{Pinned, Queue, UserEvent};
use pollster::block_on;

use crate::support::*;

/// A user event that holds `queue` back.
fn hold(queue: &Queue) -> opencl_rt::Result<UserEvent> {
    // SAFETY: each test has a context of its own, and drops nothing in it until the event is set.
    let user = unsafe { UserEvent::new(queue.context())? };
    queue.wait_for(user.event())?;
    Ok(user)
}

fn two_queues() -> opencl_rt::Result<(Queue, Queue)> {
    let context = builder().build()?;
    Ok((context.queue()?, context.queue()?))
}

fn is_pending(future: impl Future) -> bool {
    pin!(future)
        .poll(&mut task::Context::from_waker(Waker::noop()))
        .is_pending()
}

#[test]
fn profiling_times_are_in_order() -> Outcome {
    let timed = Queue::builder(&CONTEXT).profiling(true).build()?;
    let mut buffer = timed.zeros::<u32>(4096)?;
    // SAFETY: there is an element per work-item.
    let launch =
        unsafe { kernel("mix_in").launch_with_event(&timed, 4096, (1u32, &buffer, &buffer))? };
    let write = timed.write_async(&mut buffer, Pinned::zeros(&CONTEXT, 4096)?)?;
    if lacks_times() {
        refused!(launch.profile(), Driver, "does not time commands");
        return Ok(());
    }
    let (launch, write) = (launch.profile()?, write.event().profile()?);
    assert!(
        launch.queued <= launch.submitted && launch.submitted <= launch.started,
        "{launch:?}"
    );
    assert!(
        launch.duration() > Duration::ZERO && launch.ended <= write.ended,
        "{launch:?} {write:?}"
    );
    let untimed = queue().marker()?.profile();
    if !driver_is("Oclgrind") {
        refused!(untimed, InvalidInput, "profiling(true)");
    }
    Ok(())
}

#[test]
fn calls_behind_a_user_event_return() -> Outcome {
    let (first, second) = two_queues()?;
    let (mut a, mut b) = (first.zeros::<u32>(4)?, second.zeros::<u32>(4)?);
    let (mut input, output) = (
        Pinned::zeros(first.context(), 4)?,
        Pinned::zeros(first.context(), 4)?,
    );
    input.fill(7);
    let user = hold(&first)?;
    let write = first.write_async(&mut a, input)?;
    second.copy(&a, &mut b)?;
    let mut read = second.read_async(&b, output)?;
    let plain = second.read_async(&b, vec![0; 4])?;
    // More than the runtime lets a queue run ahead.
    (0..5000).try_for_each(|_| first.fill(&mut a, 1))?;
    first.flush()?;
    assert!(
        !write.event().is_complete()? && is_pending(&mut read) && is_pending(user.event().clone())
    );
    user.complete()?;
    assert_eq!(
        (&*block_on(read)?, plain.wait()?),
        (&[7; 4][..], vec![7; 4])
    );
    assert_eq!(*write.wait()?, [7; 4]);
    Ok(())
}

#[test]
fn a_failure_reaches_everything_that_depends_on_it() -> Outcome {
    let endings: [fn(UserEvent); 2] = [|user| user.fail().unwrap(), drop];
    for end in endings {
        let (first, second) = two_queues()?;
        let (bystander, follower) = (first.context().queue()?, first.context().queue()?);
        let (mut a, mut b) = (first.zeros::<u32>(4)?, second.zeros::<u32>(4)?);
        let (before, user) = (first.marker()?, hold(&first)?);
        let cause = user.event().clone();
        first.fill(&mut a, 1)?;
        second.copy(&a, &mut b)?;
        let (waited, awaited) = (
            first.read_async(&a, vec![0; 4])?,
            second.read_async(&b, vec![0; 4])?,
        );
        let marker = second.marker()?;
        follower.wait_for(&marker)?;
        end(user);

        refused!(block_on(awaited), CommandFailed, "-14");
        refused!(waited.wait(), CommandFailed);
        refused!(marker.wait(), CommandFailed);
        refused!(marker.is_complete(), CommandFailed);
        refused!(block_on(cause.clone()), CommandFailed);
        for queue in [&first, &second, &follower] {
            refused!(queue.finish(), CommandFailed);
            refused!(queue.zeros::<u8>(1), CommandFailed);
            refused!(queue.marker(), CommandFailed);
        }
        refused!(first.download(&a), CommandFailed);
        refused!(bystander.map(&b), CommandFailed);
        before.wait()?;
        assert_eq!(bystander.download(&bystander.zeros::<u32>(4)?)?, [0; 4]);
        refused!(bystander.wait_for(&cause), CommandFailed);
    }
    Ok(())
}

#[test]
fn waits_in_progress_see_how_the_event_ends() -> Outcome {
    for succeeds in [true, false] {
        let (first, second) = two_queues()?;
        let (mut buffer, mut spare) = (first.zeros::<u32>(4)?, first.zeros::<u32>(4)?);
        let user = hold(&first)?;
        first.fill(&mut buffer, 3)?;
        let transfer = first.read_async(&buffer, vec![0; 4])?;
        std::thread::scope(|scope| -> Outcome {
            let waits = [
                scope.spawn(|| block_on(transfer)),
                scope.spawn(|| second.download(&buffer)),
                scope.spawn(|| first.map(&buffer).map(|map| map.to_vec())),
                scope.spawn(|| first.finish().map(|()| vec![3; 4])),
            ];
            std::thread::sleep(Duration::from_millis(50));
            // The other threads' waits hold no lock that this call needs.
            first.copy(&buffer, &mut spare)?;
            if succeeds {
                user.complete()?
            } else {
                user.fail()?
            }
            for wait in waits {
                match wait.join().unwrap() {
                    result if succeeds => assert_eq!(result?, [3; 4]),
                    result => refused!(result, CommandFailed),
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn dropped_and_forgotten_transfers_keep_their_memory() -> Outcome {
    const LEN: usize = 1 << 18;
    let (queue, _) = two_queues()?;
    let (mut a, mut b) = (queue.zeros::<u32>(LEN)?, queue.zeros::<u32>(LEN)?);
    let pinned = Pinned::zeros(queue.context(), LEN)?;
    drop(queue.write_async(&mut a, vec![1; LEN])?);
    std::mem::forget(queue.write_async(&mut b, vec![2; LEN])?);
    drop(queue.read_async(&a, pinned)?);
    drop(queue.read_async(&b, vec![0; LEN])?);
    // Memory that was freed early would be handed out again here.
    let reused = [vec![9u32; LEN], vec![9; LEN]];
    assert!(queue.download(&a)? == [1; LEN] && queue.download(&b)? == [2; LEN]);
    assert!(reused.iter().flatten().all(|&value| value == 9));
    Ok(())
}

#[test]
fn futures_resolve_whenever_they_are_first_polled() -> Outcome {
    let queue = queue();
    let done = queue.marker()?;
    done.wait()?;
    block_on(done.clone())?;
    let mut buffer = queue.zeros(1 << 16)?;
    for value in 0..20u8 {
        queue.fill(&mut buffer, value)?;
        let mut transfer = queue.read_async(&buffer, vec![0; 1 << 16])?;
        assert_eq!(block_on(&mut transfer)?[12_345], value);
        refused!(block_on(transfer), InvalidInput, "awaited already");
    }
    refused!(two_queues()?.0.wait_for(&done), WrongContext);
    Ok(())
}
