//! Commands that fail on the device, as the layer reports them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use opencl_rt::sys::{CL_EVENT_COMMAND_EXECUTION_STATUS, CL_OUT_OF_RESOURCES, CL_RUNNING};
use opencl_rt::{Buffer, Error, FastPath, Queue, Result};
use opencl_rt_tests::layer::Session;

use crate::builder;

#[test]
fn no_wait_takes_a_failed_command_for_a_success() -> Result<()> {
    type Wait = fn(&Queue, &Buffer<i32>) -> Result<()>;
    let waits: [Wait; 6] = [
        |queue, _| queue.marker()?.wait(),
        |queue, _| pollster::block_on(queue.marker()?),
        |queue, x| queue.read_async(x, vec![0; 4])?.wait().map(drop),
        |queue, x| queue.map(x).map(drop),
        |queue, x| queue.download(&x.rect([2, 2], [0..1, 0..2])?).map(drop),
        |queue, x| queue.download(x).map(drop),
    ];
    let session = Session::start();
    for wait in waits {
        session.unhook();
        let context = builder()?
            .fast_path(FastPath::Staging, true)
            .staging_threshold(1)
            .build()?;
        let queue = context.queue()?;
        let x = queue.zeros(4)?;
        // As on NVIDIA, the wait itself reports success.
        session.hook(|call| {
            let is_status =
                call.get("param_name") == Some(CL_EVENT_COMMAND_EXECUTION_STATUS.into());
            is_status.then(|| call.reply(&CL_OUT_OF_RESOURCES.to_ne_bytes()))
        });
        for result in [
            wait(&queue, &x),
            queue.finish(),
            context.queue()?.read(&x, &mut [0; 4]),
        ] {
            let error = result.unwrap_err();
            assert!(
                matches!(error, Error::CommandFailed { .. }) && error.to_string().contains("-5"),
                "{error}"
            );
        }
    }
    assert_eq!(session.imbalances(), [""; 0]);
    Ok(())
}

#[test]
fn a_failure_in_the_background_reaches_the_queue_and_the_memory() -> Result<()> {
    let session = Session::start();
    {
        let staging = builder()?.fast_path(FastPath::Staging, true);
        let context = staging.staging_threshold(1).build()?;
        let (queue, other) = (context.queue()?, context.queue()?);
        let mut x = queue.zeros::<i32>(100)?;
        session.hook(|call| {
            (call.name == "clEnqueueWriteBuffer").then(|| call.fail(CL_OUT_OF_RESOURCES))
        });
        let transfer = queue.write_async(&mut x, vec![1; 100])?;
        for result in [
            other.fill(&mut x, 2),
            queue.marker().map(drop),
            transfer.wait().map(drop),
        ] {
            let error = result.unwrap_err();
            let names_cause = error.to_string().contains("CL_OUT_OF_RESOURCES");
            assert!(
                matches!(error, Error::CommandFailed { .. }) && names_cause,
                "{error}"
            );
        }
        session.unhook();
        let fresh = context.queue()?;
        assert_eq!(fresh.download(&fresh.upload(&[3; 100])?)?, [3; 100]);
    }
    assert_eq!(session.imbalances(), [""; 0]);
    Ok(())
}

#[test]
fn a_future_ends_although_its_callback_never_comes() -> Result<()> {
    let session = Session::start();
    for (status, succeeds) in [(0, true), (-9999, false)] {
        session.unhook();
        let marker = builder()?.build()?.queue()?.marker()?;
        let end = Instant::now() + Duration::from_millis(100);
        session.hook(move |call| match call.name {
            "clSetEventCallback" => Some(0),
            "clGetEventInfo"
                if call.arg("param_name") == u64::from(CL_EVENT_COMMAND_EXECUTION_STATUS) =>
            {
                Some(
                    call.reply(
                        &if Instant::now() < end {
                            CL_RUNNING
                        } else {
                            status
                        }
                        .to_ne_bytes(),
                    ),
                )
            }
            _ => None,
        });
        assert_eq!(pollster::block_on(marker).is_ok(), succeeds);
    }
    Ok(())
}

#[test]
fn an_unmap_that_fails_in_a_drop_fails_the_queue() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    let mut x = queue.zeros::<i32>(1)?;
    let guard = queue.map_mut(&mut x)?;
    let first = AtomicBool::new(true);
    session.hook(move |call| {
        (call.name == "clEnqueueUnmapMemObject" && first.swap(false, Relaxed))
            .then(|| call.fail(-4321))
    });
    drop(guard);
    assert!(
        queue
            .download(&x)
            .unwrap_err()
            .to_string()
            .contains("-4321")
    );
    Ok(())
}

#[test]
fn success_without_the_promised_event_is_an_error() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    let x = queue.zeros::<i32>(4)?;
    session.hook(|call| call.name.starts_with("clEnqueue").then_some(0));
    let results = [
        queue.marker().map(drop),
        queue.read_async(&x, vec![0; 4]).map(drop),
        queue.download(&x.rect([2, 2], [0..1, 0..2])?).map(drop),
    ];
    for result in results {
        assert!(result.unwrap_err().to_string().contains("no event"));
    }
    Ok(())
}
