//! Spoils each driver call of a piece of work in turn.
//!
//! The work checks its own results. So it must fail, or succeed in earnest because the runtime had
//! another way, and in both cases release all that it made.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use opencl_rt::sys::{CL_OUT_OF_HOST_MEMORY, CL_PROGRAM_BINARIES};
use opencl_rt::*;
use opencl_rt_tests::layer::Session;

use crate::{SOURCE, builder};

type Work = fn() -> Result<()>;

fn buffers() -> Result<()> {
    let context = builder()?.build()?;
    let (first, second) = (context.queue()?, context.queue()?);
    first.zeros::<i32>(64)?;
    let (mut a, b) = (first.zeros::<i32>(64)?, second.upload(&[1; 64])?);
    second.copy(&b.sub_buffer(32..)?, &mut a.slice_mut(..32)?)?;
    first.fill(&mut a.rect_mut([8, 8], [0..1, 0..8])?, 2)?;
    let mut map = second.map_mut(&mut a)?;
    map[1] += 2;
    map.unmap()?;
    drop(first.write_async(&mut a.slice_mut(2..3)?, vec![4])?);
    assert_eq!(
        *first
            .read_async(&a.slice(..4)?, Pinned::zeros(&context, 4)?)?
            .wait()?,
        [2, 3, 4, 1]
    );
    assert_eq!(second.download(&a.slice(56..58)?)?, [2, 0]);
    Ok(())
}

fn staging() -> Result<()> {
    let queue = builder()?
        .fast_path(FastPath::Staging, true)
        .staging_threshold(1)
        .build()?
        .queue()?;
    let data = Vec::from_iter(0..50);
    let mut buffer = queue.upload(&data)?;
    assert_eq!(queue.download(&buffer)?, data);
    drop(queue.write_async(&mut buffer.slice_mut(..1)?, vec![7])?);
    assert_eq!(
        queue.read_async(&buffer.slice(..2)?, vec![0; 2])?.wait()?,
        [7, 1]
    );
    Ok(())
}

fn images_and_svm() -> Result<()> {
    let queue = builder()?.build()?.queue()?;
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::UNSIGNED_INT8,
    };
    let mut image = Image::zeros(&queue, ImageShape::D2([2, 1]), format)?;
    Sampler::new(
        queue.context(),
        Coordinates::Pixels,
        AddressingMode::CLAMP,
        FilterMode::NEAREST,
    )?;
    let svm = Svm::upload(&queue, SvmKind::Coarse, &[[7u8; 4]])?;
    queue.copy(&svm, &mut image.rect_mut([1..2, 0..1])?)?;
    assert_eq!(
        (queue.map(&svm)?[0], &*queue.map(&image)?),
        ([7; 4], &[[0; 4], [7; 4]][..])
    );
    Ok(())
}

fn launches() -> Result<()> {
    let context = builder()?.build()?;
    let queue = Queue::builder(&context).profiling(true).build()?;
    let (mut add, mut x) = (
        context.program(SOURCE).build()?.kernel("add")?,
        queue.zeros::<i32>(1)?,
    );
    // SAFETY: one work-item touches one element, and the closure does not use OpenCL.
    unsafe {
        add.launch(&queue, 1, (&x, 1))?;
        add.launch_with_event(&queue, 1, (&x, 2))?.profile()?;
        queue.launch_native((&mut x,), |(x,)| x[0] *= 2)?;
    }
    assert_eq!(pollster::block_on(queue.read_async(&x, vec![0])?)?, [6]);
    Ok(())
}

fn user_events() -> Result<()> {
    let queue = builder()?.build()?.queue()?;
    let mut x = queue.zeros::<i32>(1)?;
    // SAFETY: the event is set or dropped before anything else is.
    let user = unsafe { UserEvent::new(queue.context())? };
    queue.wait_for(user.event())?;
    queue.fill(&mut x, 5)?;
    user.complete()?;
    assert_eq!(queue.download(&x)?, [5]);
    Ok(())
}

fn cold_build() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let context = builder()?.cache_dir(dir.path()).build()?;
    context.program(SOURCE).build()?.kernel("add").map(drop)
}

const WORK: [(&str, Work); 6] = [
    ("buffers", buffers),
    ("staging", staging),
    ("images and SVM", images_and_svm),
    ("launches", launches),
    ("user events", user_events),
    ("cold build", cold_build),
];

#[track_caller]
fn assert_balanced(session: &Session, case: &str) {
    // The thread that wakes futures may hold an event for one more tick.
    let deadline = Instant::now() + Duration::from_secs(5);
    while !session.imbalances().is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(session.imbalances(), [""; 0], "{case}");
}

#[test]
fn out_of_memory_at_any_call_is_an_error_and_leaks_nothing() {
    let session = Session::start();
    for (name, work) in WORK {
        session.unhook();
        work().unwrap();
        let mut errors = 0;
        for number in 0.. {
            let hit = session.fail_call(number, CL_OUT_OF_HOST_MEMORY);
            let result = work();
            let Some(call) = hit() else {
                result.unwrap();
                break;
            };
            let case = format!("{name}: call {number}, {call}: {result:?}");
            if let Err(error) = result {
                let told = matches!(error, Error::OutOfMemory { .. })
                    || error.to_string().contains("CL_OUT_OF_HOST_MEMORY");
                assert!(told, "{case}");
                errors += 1;
            }
            assert_balanced(&session, &case);
        }
        assert!(errors > 10, "{name}: only {errors} errors");
    }
}

#[test]
fn an_odd_reply_to_any_query_never_panics() {
    let session = Session::start();
    // The other pieces of work ask nothing that these do not.
    for (name, work) in [WORK[0], WORK[2], WORK[3]] {
        session.unhook();
        work().unwrap();
        for number in 0.. {
            let seen = Arc::new(AtomicUsize::new(0));
            let count = seen.clone();
            session.hook(move |call| {
                // The reply for binaries is a list of the caller's own pointers.
                let is_query = call
                    .get("param_name")
                    .is_some_and(|name| name != u64::from(CL_PROGRAM_BINARIES));
                // No number has this size, and it is neither UTF-8 nor terminated.
                (is_query && count.fetch_add(1, Relaxed) == number).then(|| call.reply(&[0xFF; 3]))
            });
            let result = work();
            if seen.load(Relaxed) <= number {
                assert!(
                    number > 10 && result.is_ok(),
                    "{name}: {number} queries, {result:?}"
                );
                break;
            }
            assert_balanced(&session, &format!("{name}: query {number}: {result:?}"));
        }
    }
}
