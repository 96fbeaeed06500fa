//! What waits for what, and what does not.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use opencl_rt::sys::api;
use opencl_rt::{Buffer, Capability, Context, FastPath, Kernel, Queue, UserEvent, info};

use crate::buffers::alignment;
use crate::support::*;

/// Long enough for another thread to reach the call that it blocks in.
pub const MOMENT: Duration = Duration::from_millis(150);

/// Stands for a long kernel: the queue is stopped by an event that the runtime does not know of.
pub struct Stall {
    end: Sender<()>,
    /// Sets the event, after a while even if the test is stuck. Returns whether it was told to.
    watchdog: JoinHandle<bool>,
}

impl Stall {
    pub fn new(queue: &Queue) -> api::Result<Self> {
        // Unlike `Queue::as_raw`, this does not tell the runtime that C code has the queue.
        let marker = queue.marker().unwrap();
        // SAFETY: the handles are live, and the tests drop no object but events during a stall.
        let event = unsafe {
            let context = api::Context::retain_raw(queue.context().as_raw())?;
            let marker = api::Event::retain_raw(marker.as_raw())?;
            let raw = api::get_event_info(&marker, info::EVENT_COMMAND_QUEUE)?;
            let (raw, event) = (
                api::CommandQueue::retain_raw(raw)?,
                api::create_user_event(&context)?,
            );
            api::enqueue_barrier_with_wait_list(&raw, std::slice::from_ref(&event), None)?;
            event
        };
        let (end, told) = channel();
        let watchdog = thread::spawn(move || {
            let in_time = told.recv_timeout(Duration::from_secs(30)).is_ok();
            // SAFETY: the event completes.
            unsafe { api::set_user_event_status(&event, api::ExecutionStatus::COMPLETE) }.unwrap();
            in_time
        });
        // The runtime would know of a kernel.
        queue.marker().unwrap();
        Ok(Self { end, watchdog })
    }

    #[track_caller]
    pub fn end(self) {
        let _ = self.end.send(());
        assert!(
            self.watchdog.join().unwrap(),
            "a call waited for the stalled queue"
        );
    }
}

pub fn cannot_stall() -> bool {
    let cannot = driver_is("Oclgrind");
    if cannot {
        skip("Oclgrind runs commands inside the calls that send them");
    }
    cannot
}

fn set_up(context: Context) -> opencl_rt::Result<(Queue, Queue, Kernel)> {
    let mix_in = context.program(SOURCE).build()?.kernel("mix_in")?;
    Ok((context.queue()?, context.queue()?, mix_in))
}

/// Adds the first element of `from` to that of `to`.
fn add(
    kernel: &mut Kernel,
    queue: &Queue,
    from: &Buffer<u32>,
    to: &Buffer<u32>,
) -> opencl_rt::Result<()> {
    // SAFETY: one work-item touches one element of each.
    unsafe { kernel.launch(queue, 1, (1u32, from, to)) }
}

#[test]
fn a_waiting_transfer_holds_up_no_other_thread() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    #[allow(deprecated, reason = "it is what the runtime goes by")]
    let shares_memory = DEVICE.info(info::DEVICE_HOST_UNIFIED_MEMORY)?;
    type Wait = fn(&Queue, &Buffer<u32>) -> opencl_rt::Result<Vec<u32>>;
    let waits: [(Wait, bool); 3] = [
        (|queue, data| queue.download(data), shares_memory),
        (
            |queue, data| queue.download(&data.rect([2, 2], [0..1, 0..2])?),
            true,
        ),
        (|queue, data| Ok(queue.map(data)?.to_vec()), false),
    ];
    for (wait, may_write) in waits {
        let (first, second, mut mix_in) =
            set_up(builder().fast_path(FastPath::Staging, false).build()?)?;
        let (data, sum) = (first.upload(&[5u32; 4])?, second.upload(&[1u32])?);
        let stall = Stall::new(&first)?;
        thread::scope(|scope| -> Outcome {
            let waiter = scope.spawn(|| wait(&first, &data));
            thread::sleep(MOMENT);
            add(&mut mix_in, &second, &data, &sum)?;
            add(&mut mix_in, &first, &data, &sum)?;
            if may_write {
                add(&mut mix_in, &second, &sum, &data)?;
            }
            stall.end();
            assert_eq!(waiter.join().unwrap()?[0], 5);
            Ok(())
        })?;
        assert_eq!(first.download(&data)?[0], if may_write { 16 } else { 5 });
    }
    Ok(())
}

#[test]
fn a_command_follows_a_staged_transfer_that_it_conflicts_with() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let staging = builder()
        .fast_path(FastPath::Staging, true)
        .staging_threshold(1);
    let (first, second, mut mix_in) = set_up(staging.build()?)?;
    let (data, sum) = (first.upload(&vec![5u32; 1 << 20])?, second.upload(&[1u32])?);
    let (mut alias, stall) = (data.sub_buffer(..)?, Stall::new(&first)?);
    thread::scope(|scope| -> Outcome {
        let download = scope.spawn(|| first.download(&data));
        thread::sleep(MOMENT);
        add(&mut mix_in, &second, &data, &sum)?;
        let fill = scope.spawn(|| second.fill(&mut alias, 9));
        thread::sleep(MOMENT);
        stall.end();
        assert!(download.join().unwrap()?.iter().all(|&value| value == 5));
        Ok(fill.join().unwrap()?)
    })?;
    assert_eq!(
        (first.download(&data)?[1 << 19], first.download(&sum)?[0]),
        (9, 6)
    );
    Ok(())
}

#[test]
fn taking_memory_over_from_a_dropped_queue_does_not_wait() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let (first, second, _) = set_up(builder().build()?)?;
    let mut data = first.zeros::<u32>(2)?;
    let stall = Stall::new(&first)?;
    first.fill(&mut data, 1)?;
    drop(first);
    let write = second.write_async(&mut data.slice_mut(1..)?, vec![2])?;
    stall.end();
    write.wait()?;
    assert_eq!(second.download(&data)?, [1, 2]);
    Ok(())
}

#[test]
fn disjoint_sub_buffers_do_not_wait_for_each_other() -> Outcome {
    let (first, second, mut mix_in) = set_up(builder().build()?)?;
    let (third, step) = (first.context().queue()?, alignment());
    let (one, mut parent) = (third.upload(&[1u32])?, first.zeros::<u32>(2 * step)?);
    let (mut low, mut high) = (parent.sub_buffer(..step)?, parent.sub_buffer(step..)?);
    for round in [0, 10] {
        // SAFETY: nothing but events is dropped until it is complete.
        let go = unsafe { UserEvent::new(first.context())? };
        first.wait_for(go.event())?;
        first.fill(&mut low, round + 3)?;
        add(&mut mix_in, &first, &one, &low)?;

        add(&mut mix_in, &second, &one, &high)?;
        second.fill(&mut high.slice_mut(1..)?, 7)?;
        let done = second.read_async(&high.slice(..2)?, vec![0; 2])?;
        let whole = third.read_async(&parent, vec![0; 2 * step])?;
        let mut polls = (0..3000).inspect(|_| thread::sleep(Duration::from_millis(10)));
        let ran_alone = polls.any(|_| done.event().is_complete().unwrap());
        let parent_waited = !whole.event().is_complete()?;
        go.complete()?;

        assert!(ran_alone && parent_waited);
        let whole = whole.wait()?;
        assert_eq!(
            (whole[0], whole[step], done.wait()?),
            (round + 4, round + 1, vec![round + 1, 7])
        );
        first.fill(&mut parent, 10)?;
    }
    Ok(())
}

#[test]
fn closures_on_disjoint_sub_buffers_run_at_once() -> Outcome {
    if lacks(Capability::NativeKernels) || cannot_stall() {
        return Ok(());
    }
    let (first, second, step) = (queue(), queue(), alignment());
    let parent = first.zeros::<u32>(2 * step)?;
    let (mut low, mut high) = (parent.sub_buffer(..step)?, parent.sub_buffer(step..)?);
    let stall = Stall::new(&first)?;
    // SAFETY: the closures do not use OpenCL.
    unsafe {
        first.launch_native((&mut low,), |(low,)| low[1] = 1)?;
        second.launch_native((&mut high,), |(high,)| high[1] = 2)?;
    }
    second.finish()?;
    stall.end();
    let all = second.download(&parent)?;
    assert_eq!((all[1], all[step + 1]), (1, 2));
    Ok(())
}

#[test]
fn aligned_parts_of_a_buffer_run_at_once() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let (first, second, step) = (queue(), queue(), alignment());
    let source = "kernel void put(global uint *v, uint value) { v[1] = value; }";
    let mut put = CONTEXT.program(source).build()?.kernel("put")?;
    let mut all = first.zeros::<u32>(2 * step)?;
    let (mut low, mut high) = all.split_at_mut(step)?;
    let stall = Stall::new(&first)?;
    // SAFETY: the kernel touches the second element.
    unsafe {
        put.launch(&first, 1, (&mut low, 1u32))?;
        put.launch(&second, 1, (&mut high, 2u32))?;
    }
    assert_eq!(second.read_at(&high, 1)?, 2);
    stall.end();
    assert_eq!(second.read_at(&all, 1)?, 1);
    Ok(())
}

#[test]
fn markers_and_waits_do_not_pile_up() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    const CALLS: usize = 6000;
    let (queue, other, _) = set_up(builder().build()?)?;
    let event = other.marker()?;
    let calls: [&(dyn Fn() -> opencl_rt::Result<()> + Sync); 2] =
        [&|| queue.marker().map(drop), &|| queue.wait_for(&event)];
    for call in calls {
        queue.finish()?;
        let (stall, made) = (Stall::new(&queue)?, AtomicUsize::new(0));
        thread::scope(|scope| -> Outcome {
            let caller = scope.spawn(|| {
                (0..CALLS).try_for_each(|_| call().map(|()| _ = made.fetch_add(1, Relaxed)))
            });
            let mut seen = 0;
            while seen < 2000 || made.load(Relaxed) > seen {
                seen = made.load(Relaxed);
                thread::sleep(MOMENT);
            }
            stall.end();
            assert!(seen <= 4100, "{seen} calls ran ahead");
            Ok(caller.join().unwrap()?)
        })?;
    }
    Ok(())
}

#[test]
fn dropping_a_copied_map_or_a_transfer_does_not_wait() -> Outcome {
    if cannot_stall() {
        return Ok(());
    }
    let (first, second, _) = set_up(builder().build()?)?;
    let mut parent = first.zeros::<u32>(2)?;
    let mut part = parent.sub_buffer(..1)?;
    let mut guard = first.map_mut(&mut part)?;
    guard[0] = 7;
    let stall = Stall::new(&first)?;
    drop(guard);
    let transfer = first.write_async(&mut parent.slice_mut(1..)?, vec![8])?;
    // Once the memory has passed to another queue, the transfer has the last reference to this one.
    let takeover = second.write_async(&mut parent.slice_mut(1..)?, vec![9])?;
    drop((first, transfer));
    stall.end();
    takeover.wait()?;
    assert_eq!(second.download(&parent)?, [7, 9]);
    Ok(())
}
