//! Which driver calls the fast paths make.

use std::sync::{Arc, Mutex};

use opencl_rt::sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use opencl_rt::sys::api::__private::{Fault, with_fault};
use opencl_rt::{Error, FastPath, NdRange, Result, sys};
use opencl_rt_tests::layer::Session;

use crate::{SOURCE, builder};

const SET: &str = "clSetKernelArg";
const LAUNCH: &str = "clEnqueueNDRangeKernel";

#[test]
fn a_launch_sets_what_changed_and_makes_no_event() -> Result<()> {
    let session = Session::start();
    for (on, expected) in [
        (true, &[LAUNCH, SET, LAUNCH][..]),
        (false, &[SET, SET, LAUNCH, SET, SET, LAUNCH]),
    ] {
        let context = builder()?.fast_path(FastPath::Launch, on).build()?;
        let (queue, mut add) = (
            context.queue()?,
            context.program(SOURCE).build()?.kernel("add")?,
        );
        let x = queue.zeros::<i32>(1)?;
        // SAFETY: one work-item touches one element.
        let mut launch = |k: i32| unsafe { add.launch(&queue, 1, (&x, k)) };
        launch(1)?;
        session.take_calls();
        session.hook(|call| (call.name == LAUNCH && call.arg("event") != 0).then(|| call.fail(-1)));
        launch(1).and_then(|()| launch(5))?;
        assert_eq!(
            (session.take_calls(), queue.download(&x)?),
            (expected.to_vec(), vec![7])
        );
    }
    Ok(())
}

#[test]
fn only_a_takeover_costs_an_event_and_a_flush() -> Result<()> {
    let session = Session::start();
    let context = builder()?.build()?;
    let (first, second) = (context.queue()?, context.queue()?);
    let mut x = first.zeros::<i32>(1)?;
    let ordering = |result: Result<()>| {
        result.unwrap();
        let is_ordering = |name: &&str| name.ends_with("WithWaitList") || *name == "clFlush";
        Vec::from_iter(session.take_calls().into_iter().filter(is_ordering))
    };
    let takeover = [
        "clEnqueueMarkerWithWaitList",
        "clFlush",
        "clEnqueueBarrierWithWaitList",
    ];
    assert_eq!(ordering(first.fill(&mut x, 1)), [""; 0]);
    assert_eq!(ordering(second.read(&x, &mut [0])), takeover);
    // Readers do not wait for each other.
    assert_eq!(
        ordering(first.read(&x, &mut [0]).and(second.read(&x, &mut [0]))),
        [""; 0]
    );
    assert_eq!(ordering(first.fill(&mut x, 2)), takeover);
    Ok(())
}

#[test]
fn the_pool_gives_memory_back_before_an_allocation_fails() -> Result<()> {
    let session = Session::start();
    // Some drivers allocate only at the first use.
    for failing in ["clCreateBuffer", "clEnqueueFillBuffer"] {
        session.unhook();
        let queue = builder()?.build()?.queue()?;
        let pooled = queue.zeros::<u8>(1000)?;
        drop(pooled);
        let full = std::sync::atomic::AtomicBool::new(true);
        session.hook(move |call| {
            use std::sync::atomic::Ordering::Relaxed;
            // The pool finishes a queue before it frees that queue's memory.
            full.fetch_and(call.name != "clFinish", Relaxed);
            (call.name == failing && full.load(Relaxed))
                .then(|| call.fail(CL_MEM_OBJECT_ALLOCATION_FAILURE))
        });
        let buffer = queue.zeros::<u8>(2000)?;
        assert_eq!(
            (queue.context().trim(), queue.download(&buffer)?),
            (0, vec![0; 2000])
        );

        session.hook(move |call| {
            (call.name == failing).then(|| call.fail(CL_MEM_OBJECT_ALLOCATION_FAILURE))
        });
        let error = queue.zeros::<u8>(3000).unwrap_err();
        assert!(
            matches!(error, Error::OutOfMemory { .. }) && error.to_string().contains("3000"),
            "{error}"
        );
    }
    Ok(())
}

/// NVIDIA's fault is forced.
#[test]
fn a_blocking_transfer_finishes_its_queue_first_where_it_would_stall_other_queues() -> Result<()> {
    use opencl_rt::sys::api::__private::{Fault, with_fault};
    let session = Session::start();
    // Only a discrete GPU gets a blocking call on a busy queue.
    session.hook(
        |call| match call.get("param_name").map(|name| name as u32) {
            Some(sys::CL_DEVICE_TYPE) => Some(call.reply(&sys::CL_DEVICE_TYPE_GPU.to_ne_bytes())),
            Some(sys::CL_DEVICE_HOST_UNIFIED_MEMORY) => Some(call.reply(&[0; 4])),
            _ => None,
        },
    );
    let builder = builder()?;
    // SAFETY: the workaround only waits.
    let context =
        unsafe { with_fault(Fault::BlockingTransferStallsOtherQueues, || builder.build()) }?;
    let queue = context.queue()?;
    let mut buffer = queue.zeros::<i32>(1)?;
    let mut waits = |is_busy| {
        if is_busy {
            queue.fill(&mut buffer, 7).unwrap();
        }
        session.take_calls();
        assert_eq!(queue.download(&buffer).unwrap(), [7]);
        let calls = session.take_calls().into_iter();
        calls
            .take_while(|name| *name != "clEnqueueReadBuffer")
            .any(|name| name == "clFinish")
    };
    assert!(!waits(true), "no other queue could stall");
    let _other = context.queue()?;
    assert_eq!([waits(true), waits(false)], [true, false]);
    Ok(())
}

#[test]
fn no_part_of_a_launch_gets_an_offset_that_the_driver_would_cut() -> Result<()> {
    const LIMIT: usize = 1 << 31;
    let (session, builder) = (Session::start(), builder()?);
    // SAFETY: this workaround only refuses launches, and splits them elsewhere.
    let context = unsafe { with_fault(Fault::KeepsRangeInInts, || builder.build()) }?;
    let program = context
        .program("kernel void nothing(int unused) {}")
        .build()?;
    let (queue, mut kernel) = (context.queue()?, program.kernel("nothing")?);
    let offsets = Arc::new(Mutex::new(Vec::new()));
    let seen = offsets.clone();
    session.hook(move |call| {
        let offset = call.get("global_work_offset")? as *const usize;
        // SAFETY: each launch below has an offset, whose array lives through the call.
        seen.lock().unwrap().push(unsafe { *offset });
        None
    });
    // SAFETY: the kernel touches no memory.
    let mut launch = |range: NdRange| unsafe { kernel.launch(&queue, range, (0i32,)) };
    for (offset, expected) in [
        (1, &[1, 8193][..]),
        (LIMIT - 100, &[LIMIT - 100, LIMIT - 83]),
        (LIMIT - 1, &[LIMIT - 1]),
    ] {
        launch(NdRange::new(8209).offset(offset))?;
        assert_eq!(std::mem::take(&mut *offsets.lock().unwrap()), expected);
    }
    // The first of these is like the last launch, and must not take the short path.
    for far in [
        NdRange::new(64).offset(LIMIT),
        NdRange::new([1, 2]).offset([0, LIMIT - 1]),
    ] {
        assert!(matches!(launch(far), Err(Error::WorkSize { .. })));
    }
    Ok(())
}
