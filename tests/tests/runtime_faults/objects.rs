//! Which of the driver's objects a command goes through. Drivers forgive what OpenCL leaves undefined
//! here, so only the layer can show it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::time::Duration;

use opencl_rt::sys::api::__private::{Fault, with_fault};
use opencl_rt::{Buffer, Result, info};
use opencl_rt_tests::layer::Session;

use crate::builder;

const MAP: &str = "clEnqueueMapBuffer";
const UNMAP: &str = "clEnqueueUnmapMemObject";
const FILL: &str = "clEnqueueFillBuffer";

#[test]
fn no_command_conflicts_with_a_mapping_of_the_drivers() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    let mut buffer = queue.zeros::<u32>(1024)?;
    let calls = || {
        Vec::from_iter(
            (session.take_calls().into_iter()).filter(|name| [MAP, UNMAP, FILL].contains(name)),
        )
    };
    calls();

    // Nothing else can use the buffer during these, so they copy nothing.
    drop(queue.map(&buffer)?);
    drop(queue.map_mut(&mut buffer.slice_mut(..4)?)?);
    assert_eq!(calls(), [MAP, UNMAP, MAP, UNMAP]);

    let front = buffer.slice(..4)?;
    let reading = queue.map(&front)?;
    let mut alias = buffer.cast::<u32>()?;
    queue.fill(&mut alias.slice_mut(4..)?, 1)?;
    drop(reading);
    let mut low = buffer.sub_buffer(..4)?;
    let writing = queue.map_mut(&mut low)?;
    queue.fill(&mut alias.slice_mut(4..)?, 2)?;
    drop(writing);
    assert_eq!(calls(), [FILL, FILL]);

    // A forgotten guard keeps its context for good. The one above must end, or its cleanup would
    // release the event of the last write-back during the next test.
    let queue = builder()?.build()?.queue()?;
    let mut buffer = queue.zeros::<u32>(1024)?;
    calls();
    std::mem::forget(queue.map_mut(&mut buffer.slice_mut(..4)?)?);
    queue.fill(&mut buffer.slice_mut(4..)?, 3)?;
    drop(buffer);
    assert_eq!(calls(), [MAP, UNMAP, FILL]);
    Ok(())
}

#[test]
fn a_transfer_goes_through_its_sub_buffer_unless_it_also_uses_an_overlapping_one() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    let step = queue.device().info(info::DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8;
    let mut parent = queue.zeros::<u8>(2 * step)?;
    let (low, mut high) = (parent.sub_buffer(..step)?, parent.sub_buffer(step..)?);
    let [parent_at, low_at, high_at] = [&parent, &low, &high].map(|buffer| buffer.as_raw() as u64);
    let (sender, seen) = channel();
    session.hook(move |call| {
        let objects = ["buffer", "src_buffer", "dst_buffer"]
            .iter()
            .filter_map(|name| call.get(name));
        objects.for_each(|object| sender.send(object).unwrap());
        None
    });
    queue.fill(&mut high, 1)?;
    queue.read(&high.slice(..1)?, &mut [0])?;
    queue.copy(&low, &mut high)?;
    queue.copy(&high, &mut parent.slice_mut(..step)?)?;
    assert_eq!(
        Vec::from_iter(seen.try_iter()),
        [high_at, high_at, low_at, high_at, parent_at, parent_at]
    );
    Ok(())
}

#[test]
fn sub_buffers_cost_nothing_on_one_queue() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    let mut parent = queue.zeros::<u8>(4096)?;
    session.hook(|call| {
        call.get("event")
            .is_some_and(|event| event != 0)
            .then(|| call.fail(-1))
    });
    for value in 0..3 {
        queue.fill(&mut parent.sub_buffer(..1024)?, value)?;
        queue.fill(&mut parent, value)?;
    }
    assert!(
        !session
            .take_calls()
            .iter()
            .any(|name| name.ends_with("WithWaitList"))
    );
    Ok(())
}

#[test]
fn sub_buffers_can_be_kept_until_no_command_is_in_flight() -> Result<()> {
    let session = Session::start();
    let settings = builder()?;
    // SAFETY: the workaround only releases later.
    let queue =
        unsafe { with_fault(Fault::CrashesOnSubBufferRelease, || settings.build()) }?.queue()?;
    let parent = queue.zeros::<u8>(4096)?;
    session.take_calls();
    for len in (1..=600).chain([600; 50]) {
        queue.fill(&mut parent.sub_buffer(..len)?, 1)?;
    }
    let (calls, mut in_flight, mut released) = (session.take_calls(), false, 0);
    for name in &calls {
        in_flight = *name == FILL || in_flight && *name != "clFinish";
        released += usize::from(*name == "clReleaseMemObject");
        assert!(!(in_flight && *name == "clReleaseMemObject"));
    }
    let created = calls
        .iter()
        .filter(|name| **name == "clCreateSubBuffer")
        .count();
    assert_eq!((created, released), (600, 2 * 257));
    drop((parent, queue));
    assert_eq!(session.imbalances(), [""; 0]);
    Ok(())
}

#[test]
fn sub_buffers_can_be_released_between_commands_without_a_wait() -> Result<()> {
    const RELEASE: &str = "clReleaseMemObject";
    let session = Session::start();
    let settings = builder()?;
    // SAFETY: the workaround only releases later.
    let queue = unsafe { with_fault(Fault::RacesOnSubBufferList, || settings.build()) }?.queue()?;
    let mut parent = queue.zeros::<u8>(4096)?;
    let owned = parent.sub_buffer(..1000)?;
    queue.finish()?;
    session.take_calls();
    let count = |calls: &[&str], name| calls.iter().filter(|called| **called == name).count();
    for len in 1..=300 {
        drop(parent.sub_buffer(..len)?);
    }
    let calls = session.take_calls();
    assert_eq!(
        [RELEASE, "clFinish"].map(|name| count(&calls, name)),
        [256, 0]
    );

    // The rest go before a command on the parent, even one that is like the last.
    for unowned in [44, 1, 1] {
        queue.fill(&mut parent, 1)?;
        let calls = session.take_calls();
        assert_eq!(
            (count(&calls, RELEASE), calls.last()),
            (unowned, Some(&FILL))
        );
        drop(parent.sub_buffer(..1)?);
        assert_eq!(count(&session.take_calls(), RELEASE), 0);
    }

    // A blocking call could not hold the lock that keeps new sub-buffers away.
    queue.finish()?;
    session.hook(|call| (call.get("blocking_read") == Some(1)).then(|| call.fail(-1)));
    assert_eq!(queue.download(&owned)?, [1; 1000]);
    drop((owned, parent, queue));
    assert_eq!(session.imbalances(), [""; 0]);
    Ok(())
}

#[test]
fn a_first_sub_buffer_can_wait_for_a_blocking_call_but_not_for_a_loan() -> Result<()> {
    static IS_READING: AtomicBool = AtomicBool::new(false);
    let session = Session::start();
    let settings = builder()?;
    // SAFETY: the workaround only waits, and releases later.
    let queue = unsafe { with_fault(Fault::RacesOnSubBufferList, || settings.build()) }?.queue()?;
    let (parent, lent) = (queue.upload(&[1u8; 64])?, queue.zeros::<u8>(64)?);
    // SAFETY: the closure enqueues nothing.
    unsafe { queue.lend((&lent,), |_, _| lent.sub_buffer(..8))?? };
    queue.finish()?;

    let (has_begun, begun) = channel();
    session.hook(move |call| {
        if call.get("blocking_read") == Some(1) {
            IS_READING.store(true, SeqCst);
            has_begun.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(100));
            IS_READING.store(false, SeqCst);
        }
        None
    });
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| queue.download(&parent));
        begun.recv_timeout(Duration::from_secs(60)).unwrap();
        parent.sub_buffer(..8)?;
        assert!(!IS_READING.load(SeqCst));
        assert_eq!(reader.join().unwrap()?, [1; 64]);
        Ok(())
    })
}

#[test]
fn threads_can_take_turns_on_a_queue_once_there_is_a_sub_buffer() -> Result<()> {
    static INSIDE: AtomicUsize = AtomicUsize::new(0);
    let session = Session::start();
    let settings = builder()?;
    // SAFETY: the workaround only locks.
    let queue = unsafe { with_fault(Fault::DamagesSubBuffersOnSharedQueue, || settings.build()) }?
        .queue()?;
    let parts = [(); 3].map(|()| queue.zeros::<u8>(64)?.sub_buffer(..8));
    // The first thread counts as one of those that share the queue.
    queue.flush()?;
    session.hook(|call| {
        (call.name.starts_with("clEnqueue") || call.name == "clFlush").then(|| {
            let is_alone = INSIDE.fetch_add(1, SeqCst) == 0;
            std::thread::sleep(Duration::from_micros(200));
            let result = if is_alone {
                call.forward()
            } else {
                call.fail(-1)
            };
            INSIDE.fetch_sub(1, SeqCst);
            result
        })
    });
    let work = |mut part: Buffer<u8>| -> Result<()> {
        for value in 0..20 {
            queue.fill(&mut part, value)?;
            assert_eq!(queue.download(&part)?, [value; 8]);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = parts.map(|part| scope.spawn(|| work(part?)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}
