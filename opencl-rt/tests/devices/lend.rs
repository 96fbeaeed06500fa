//! Commands that C code enqueues on lent handles.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use std::sync::Barrier;
use std::thread;

use opencl_rt::sys::{self, api, cl_command_queue, cl_mem};
use opencl_rt::{Buffer, Capability, Queue, Svm, SvmKind, UserEvent};

use crate::ordering::{MOMENT, cannot_stall};
use crate::support::*;

/// What a library would do: copies `len` numbers. It takes turns, as Oclgrind needs.
///
/// # Safety
/// The handles are lent.
unsafe fn enqueue_copy(
    queue: cl_command_queue,
    from: cl_mem,
    to: cl_mem,
    len: usize,
) -> api::Result<()> {
    // SAFETY: lent handles are live.
    let (queue, from, to) = unsafe {
        (
            api::CommandQueue::retain_raw(queue)?,
            api::Mem::retain_raw(from)?,
            api::Mem::retain_raw(to)?,
        )
    };
    api::enqueue_copy_buffer(&queue, &from, &to, 0, 0, 4 * len, &[], None)
}

/// Runs `first` inside the loan, then copies.
fn copy_after(
    queue: &Queue,
    from: &Buffer<u32>,
    to: &mut Buffer<u32>,
    first: impl FnOnce(),
) -> opencl_rt::Result<()> {
    let len = from.len();
    // SAFETY: the copy reads `from` and writes `to`.
    Ok(unsafe {
        queue.lend((from, to), |queue, (from, to)| {
            first();
            enqueue_copy(queue, from, to, len)
        })
    }??)
}

#[test]
fn lent_commands_come_between_those_of_other_queues() -> Outcome {
    let len = if driver_is("Oclgrind") {
        1 << 8
    } else {
        1 << 22
    };
    for context in [CONTEXT.clone(), staging_context()] {
        let (writer, library, reader) = (context.queue()?, context.queue()?, context.queue()?);
        let (mut from, mut to) = (writer.zeros(len)?, writer.zeros(len)?);
        for round in 1..=10 {
            // A staged transfer is not in the driver's queue, even if that is the lent one.
            let queue = [&writer, &library][round as usize % 2];
            let upload = queue.write_async(&mut from, vec![round; len])?;
            copy_after(&library, &from, &mut to, || ())?;
            writer.fill(&mut from, 0)?;
            assert_eq!(reader.read_at(&to, len - 1)?, round);
            upload.wait()?;
        }
    }
    Ok(())
}

#[test]
fn a_loan_neither_waits_for_the_device_nor_overtakes_it() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let (writer, library) = (queue(), queue());
    let (mut from, mut to) = (writer.upload(&[1])?, writer.zeros(1)?);
    // SAFETY: nothing is released while the event is unset, other than references to live objects.
    let gate = unsafe { UserEvent::new(&CONTEXT)? };
    writer.wait_for(gate.event())?;
    writer.fill(&mut from, 2)?;
    copy_after(&library, &from, &mut to, || ())?;
    library.flush()?;
    thread::sleep(MOMENT);
    gate.complete()?;
    assert_eq!(writer.download(&to)?, [2]);
    Ok(())
}

#[test]
fn another_thread_waits_for_the_closure_only_if_it_conflicts() -> Outcome {
    let (library, other) = (queue(), queue());
    let (from, mut to) = (library.upload(&[5])?, library.zeros(1)?);
    let (mut source, target) = (from.sub_buffer(..)?, to.sub_buffer(..)?);
    let (inside, has_read) = (Barrier::new(2), Barrier::new(2));
    let seen = thread::scope(|scope| {
        let thread = scope.spawn(|| {
            inside.wait();
            let read = other.download(&from);
            has_read.wait();
            other.fill(&mut source, 6)?;
            Ok::<_, opencl_rt::Error>([read?, other.download(&target)?])
        });
        copy_after(&library, &from, &mut to, || {
            inside.wait();
            has_read.wait();
            thread::sleep(MOMENT);
        })?;
        thread.join().unwrap()
    })?;
    assert_eq!(
        (seen, library.download(&from)?),
        ([vec![5], vec![5]], vec![6])
    );
    Ok(())
}

#[test]
fn a_read_inside_the_closure_does_not_end_the_loan_early() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let (library, other) = (queue(), queue());
    let (mut from, mut to) = (library.upload(&[1])?, library.zeros(1)?);
    // SAFETY: nothing is released while the event is unset, other than references to live objects.
    let gate = unsafe { UserEvent::new(&CONTEXT)? };
    copy_after(&library, &from, &mut to, || {
        // The other queue puts a marker into the lent one, in front of the copy.
        assert_eq!(other.download(&from).unwrap(), [1]);
        library.wait_for(gate.event()).unwrap();
    })?;
    other.fill(&mut from, 2)?;
    other.flush()?;
    thread::sleep(MOMENT);
    gate.complete()?;
    assert_eq!(other.download(&to)?, [1]);
    Ok(())
}

#[test]
fn the_closure_can_use_the_runtime_but_not_against_its_own_loan() -> Outcome {
    let queue = queue();
    let (from, mut to) = (queue.upload(&[3])?, queue.zeros(1)?);
    let (mut source, target) = (from.sub_buffer(..)?, to.sub_buffer(..)?);
    copy_after(&queue, &from, &mut to, || {
        let mut spare = queue.zeros(1).unwrap();
        copy_after(&queue, &from, &mut spare, || ()).unwrap();
        assert_eq!(queue.download(&spare).unwrap(), [3]);
        refused!(queue.fill(&mut source, 4), InUse, "is lent");
        refused!(queue.write(&mut source, &[4]), InUse, "is lent");
        refused!(queue.download(&target), InUse, "Queue::lend");
        refused!(queue.map(&target), InUse);
        refused!(copy_after(&queue, &target, &mut spare, || ()), InUse);
    })?;
    queue.fill(&mut source, 4)?;
    assert_eq!(queue.download(&target)?, [3]);
    Ok(())
}

#[test]
fn two_closures_that_want_each_others_memory_do_not_hang() -> Outcome {
    let queue = queue();
    let buffers = [queue.zeros::<u32>(1)?, queue.zeros(1)?];
    let step = Barrier::new(2);
    let want_other = |index: usize| {
        let mut alias = buffers[index].sub_buffer(..).unwrap();
        let body = |_, _| {
            step.wait();
            let outcome = queue.download(&buffers[1 - index]);
            step.wait();
            outcome
        };
        // SAFETY: the closure enqueues nothing itself.
        refused!(unsafe { queue.lend((&mut alias,), body) }.unwrap(), InUse);
    };
    thread::scope(|scope| {
        scope.spawn(|| want_other(0));
        want_other(1);
    });
    Ok(())
}

#[test]
fn commands_stay_in_order_after_a_panic_or_an_error() -> Outcome {
    let (library, other) = (queue(), queue());
    let (from, mut to) = (library.upload(&[7])?, library.zeros::<u32>(1)?);
    // SAFETY: the copy reads `from` and writes `to`.
    let outcome = catch_unwind(AssertUnwindSafe(|| unsafe {
        library.lend((&from, &mut to), |queue, (from, to)| {
            enqueue_copy(queue, from, to, 1).unwrap();
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(outcome.is_err());
    assert_eq!(other.download(&to)?, [7]);

    let long = library.upload(&[1, 2])?;
    let error = copy_after(&library, &long, &mut to, || ()).unwrap_err();
    assert_eq!(error.code(), Some(sys::CL_INVALID_VALUE));
    other.fill(&mut to, 8)?;
    assert_eq!(library.download(&to)?, [8]);
    Ok(())
}

#[test]
fn a_refused_loan_does_not_run_the_closure() -> Outcome {
    let (queue, failed) = (queue(), queue());
    let (from, mut to) = (queue.upload(&[1])?, queue.zeros(1)?);
    let never = || panic!("the closure ran");

    let alias = to.sub_buffer(..)?;
    let map = queue.map(&alias)?;
    refused!(copy_after(&queue, &from, &mut to, never), InUse, "mapped");
    drop(map);

    let foreign = builder().build()?.queue()?.upload(&[1])?;
    refused!(copy_after(&queue, &foreign, &mut to, never), WrongContext);

    // SAFETY: the event is set before anything is released.
    let event = unsafe { UserEvent::new(&CONTEXT)? };
    failed.wait_for(event.event())?;
    event.fail()?;
    assert!(failed.finish().is_err());
    refused!(copy_after(&failed, &from, &mut to, never), CommandFailed);
    Ok(copy_after(&queue, &from, &mut to, || ())?)
}

#[test]
fn the_handles_are_the_objects_own() -> Outcome {
    let queue = queue();
    let (mut full, empty) = (queue.upload(&[1u8])?, queue.zeros::<u8>(0)?);
    // SAFETY: the closures enqueue nothing.
    unsafe {
        let handles = queue.lend((&mut full, &empty), |queue, memory| (queue, memory))?;
        assert_eq!(handles, (queue.as_raw(), (full.as_raw(), null_mut())));
        assert_eq!(queue.lend((), |queue, ()| queue)?, queue.as_raw());
    }
    if lacks(Capability::Svm(SvmKind::Coarse)) {
        return Ok(());
    }
    let mut svm = Svm::upload(&queue, SvmKind::Coarse, &[0u8; 2])?;
    // SAFETY: the fill writes the first byte of the array.
    let status = unsafe {
        queue.lend((&mut svm,), |queue, (start,)| {
            sys::clEnqueueSVMMemFill(
                queue,
                start.cast(),
                [9u8].as_ptr().cast(),
                1,
                1,
                0,
                null(),
                null_mut(),
            )
        })?
    };
    assert_eq!(
        (status, crate::support::queue().download(&svm)?),
        (0, vec![9, 0])
    );
    Ok(())
}
