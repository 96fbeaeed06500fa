//! The runtime's ways of moving 256 MiB of ordinary memory, beside its transfer of pinned memory.

use std::thread;
use std::time::{Duration, Instant};

use opencl_rt::{Capability, ChannelOrder, ChannelType, Image, ImageFormat, ImageShape};
use opencl_rt::{MemoryMut, Pinned, Queue, Svm, SvmKind};

use super::Sampler;
use crate::Result;
use crate::race::{Timing, race, time, verify};
use crate::report::{Report, Target, seconds, table};
use crate::rig::{Rig, noise};

const SIDE: usize = 8192;
const LEN: usize = SIDE * SIDE;
const THREADS: usize = 4;

/// One direction's pinned transfer, and the table so far.
struct Judge<'a> {
    pinned: Sampler<'a>,
    report: &'a mut Report,
    lines: &'a mut Vec<String>,
    is_gpu: bool,
}

impl Judge<'_> {
    /// Races one way against the pinned transfer. `share` is its target, as a share of that speed.
    fn race(&mut self, what: &str, share: f64, mut way: impl FnMut() -> Result<f64>) -> Result {
        let [pinned, times] = race(Duration::from_secs(1), 1, |contender| match contender {
            0 => (self.pinned)(),
            _ => way(),
        })?;
        (self.lines).push(format!(
            "| {what} | {} | {} |",
            seconds(&times),
            seconds(&pinned)
        ));
        let target = self.is_gpu.then_some(Target::AtLeast(share));
        (self.report).ratio(
            &format!("{what}: speed ÷ pinned"),
            pinned.over(&times),
            target,
        );
        Ok(())
    }

    /// Reports how long the calls took that started a transfer.
    fn returns(&mut self, what: &str, calls: Vec<f64>) {
        let (what, median) = (
            format!("{what}: ms until it returns"),
            Timing::of(calls).median,
        );
        (self.report).ratio(
            &what,
            1e3 * median,
            self.is_gpu.then_some(Target::AtMost(1.0)),
        );
    }
}

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let (queue, data, mut lines) = (rig.context.queue()?, noise(LEN, 1), Vec::new());
    let (mut pinned, mut for_pinned) = (Pinned::zeros(&rig.context, LEN)?, queue.upload(&data)?);
    pinned.copy_from_slice(&data);
    let (mut buffer, is_gpu) = (queue.zeros(LEN)?, rig.is_gpu);
    let has_svm = rig.device.supports(Capability::Svm(SvmKind::Coarse))?;
    let mut svm = (has_svm.then(|| Svm::zeros(&queue, SvmKind::Coarse, LEN))).transpose()?;
    let format = ImageFormat {
        channel_order: ChannelOrder::R,
        channel_type: ChannelType::UNSIGNED_INT32,
    };
    let has_images = rig.device.supports(Capability::Images)?;
    let new_image = || Image::zeros(&queue, ImageShape::D2([SIDE; 2]), format);
    let mut image = has_images.then(new_image).transpose()?;

    let mut judge = Judge {
        pinned: Box::new(|| write(&queue, &mut for_pinned, &pinned)),
        report,
        lines: &mut lines,
        is_gpu,
    };
    judge.race("`write`", 0.85, || write(&queue, &mut buffer, &data))?;
    let (mut host, mut calls) = (data.clone(), Vec::new());
    let mut for_async = queue.zeros(LEN)?;
    judge.race("`write_async`", 0.75, || {
        let start = Instant::now();
        let transfer = queue.write_async(&mut for_async, std::mem::take(&mut host))?;
        calls.push(start.elapsed().as_secs_f64());
        host = transfer.wait()?;
        Ok(start.elapsed().as_secs_f64())
    })?;
    judge.returns("`write_async`", std::mem::take(&mut calls));
    if let Some(svm) = &mut svm {
        judge.race("`write` to SVM", 0.7, || write(&queue, svm, &data))?;
    }
    if let Some(image) = &mut image {
        judge.race("`write` to an image", 0.7, || write(&queue, image, &data))?;
    }
    on_threads(rig, &data, &mut judge)?;
    drop(judge);

    let mut judge = Judge {
        pinned: Box::new(|| time(|| Ok(queue.read(&for_pinned, &mut pinned)?))),
        report,
        lines: &mut lines,
        is_gpu,
    };
    read(&queue, &buffer, &data, ("`read`", 0.85), &mut judge)?;
    host.fill(0);
    judge.race("`read_async`", 0.75, || {
        let start = Instant::now();
        let transfer = queue.read_async(&for_async, std::mem::take(&mut host))?;
        calls.push(start.elapsed().as_secs_f64());
        host = transfer.wait()?;
        Ok(start.elapsed().as_secs_f64())
    })?;
    judge.returns("`read_async`", calls);
    verify::<Queue>("an asynchronous transfer", &host, &data)?;
    if let Some(svm) = &svm {
        read(&queue, svm, &data, ("`read` from SVM", 0.7), &mut judge)?;
    }
    if let Some(image) = &image {
        read(
            &queue,
            image,
            &data,
            ("`read` from an image", 0.7),
            &mut judge,
        )?;
    }
    verify::<Queue>("a download", &queue.download(&buffer)?, &data)?;
    judge.race("`download` into a new vector", 0.33, || {
        let start = Instant::now();
        let _freed_untimed = queue.download(&buffer)?;
        Ok(start.elapsed().as_secs_f64())
    })?;
    drop(judge);
    table("256 MiB by | Time | Pinned", &lines);
    frames(rig, report)
}

/// Transfers of the size of a video frame, and below.
fn frames(rig: &Rig, report: &mut Report) -> Result {
    let (queue, mut lines) = (rig.context.queue()?, Vec::new());
    for mebibytes in [1, 2, 4, 8] {
        let data = noise(mebibytes << 18, 2);
        let (mut buffer, mut host) = (queue.upload(&data)?, data.clone());
        let mut pinned = Pinned::zeros(&rig.context, data.len())?;
        pinned.copy_from_slice(&data);
        let times = race::<5>(Duration::from_secs(1), 4, |way| match way {
            0 => write(&queue, &mut buffer, &pinned),
            1 => write(&queue, &mut buffer, &data),
            2 => time(|| Ok(queue.read(&buffer, &mut pinned)?)),
            3 => time(|| Ok(queue.read(&buffer, &mut host)?)),
            _ => time(|| Ok(queue.download(&buffer).map(drop)?)),
        })?;
        verify::<Queue>("a frame", &host, &data)?;
        lines.push(format!(
            "| {mebibytes} MiB | {} |",
            times.each_ref().map(seconds).join(" | ")
        ));
        let [pinned_write, write, pinned_read, read, download] = &times;
        let share = (rig.is_gpu && mebibytes == 8).then_some(Target::AtLeast(0.45));
        report.ratio(
            &format!("`write` of {mebibytes} MiB: speed ÷ pinned"),
            pinned_write.over(write),
            share,
        );
        report.ratio(
            &format!("`read` of {mebibytes} MiB: speed ÷ pinned"),
            pinned_read.over(read),
            share,
        );
        let target = rig.is_gpu.then_some(Target::AtMost(1.5));
        report.ratio(
            &format!("`download` of {mebibytes} MiB: time ÷ `read`'s"),
            download.over(read),
            target,
        );
    }
    table(
        "Size | Pinned `write` | `write` | Pinned `read` | `read` | `download`",
        &lines,
    );
    Ok(())
}

fn write(queue: &Queue, memory: &mut impl MemoryMut<Element = u32>, data: &[u32]) -> Result<f64> {
    // A blocking write may return once the driver has its own copy.
    time(|| Ok(queue.write(memory, data).and_then(|()| queue.finish())?))
}

/// Also checks what the writes have left in `memory`.
fn read(
    queue: &Queue,
    memory: &impl MemoryMut<Element = u32>,
    expected: &[u32],
    (what, share): (&str, f64),
    judge: &mut Judge<'_>,
) -> Result {
    let mut host = vec![1; LEN];
    judge.race(what, share, || time(|| Ok(queue.read(memory, &mut host)?)))?;
    verify::<Queue>(what, &host, expected)
}

/// Each thread writes a quarter through a queue of its own. Starting them is part of the time.
fn on_threads(rig: &Rig, data: &[u32], judge: &mut Judge<'_>) -> Result {
    let mut parts = Vec::new();
    for part in data.chunks(LEN / THREADS) {
        let queue = rig.context.queue()?;
        parts.push((queue.zeros(part.len())?, queue, part));
    }
    judge.race("`write` on four threads", 0.7, || {
        time(|| {
            thread::scope(|scope| {
                let threads = Vec::from_iter(parts.iter_mut().map(|(buffer, queue, part)| {
                    scope.spawn(|| queue.write(buffer, part).and_then(|()| queue.finish()))
                }));
                for thread in threads {
                    thread.join().map_err(|_| "a thread panicked")??;
                }
                Ok(())
            })
        })
    })?;
    (parts.iter()).try_for_each(|(buffer, queue, part)| {
        verify::<Queue>("a thread's write", &queue.download(buffer)?, part)
    })
}
