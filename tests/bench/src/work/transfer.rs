//! Blocking transfers, of ordinary and of pinned memory.

use std::ops::RangeInclusive;
use std::time::Duration;

use opencl_rt::{FastPath, Pinned, info};

use crate::Result;
use crate::race::{race, time, verify};
use crate::report::{Report, Row, Target, size};
use crate::rig::{Rig, Shared, noise};
use crate::stack::{C, NAMES, Stack, each_stack};

/// The default range of sizes, as powers of two.
pub const POWERS: RangeInclusive<u32> = 12..=30;
/// The size that has targets of its own.
const HEADLINE: usize = 256 << 20;
/// The sizes and counts of a context's first transfers. The eighth of 16 MiB pins the chunks, which
/// makes that the worst moment to stop.
const FIRST: [(usize, usize); 3] = [(16 << 20, 1), (16 << 20, 8), (HEADLINE, 1)];
const NO_SLOWER: Target = Target::AtMost(1.05);
const BUDGET: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, Debug)]
pub enum Direction {
    Upload,
    Download,
}

/// One direction's timings by size in bytes.
pub struct Curve {
    pub direction: Direction,
    pub points: Vec<(usize, Row)>,
}

pub fn ordinary(
    rig: &Rig,
    powers: &RangeInclusive<u32>,
    report: &mut Report,
) -> Result<Vec<Curve>> {
    let mut course = Course::new(rig, 1 << powers.end())?;
    let mut host = course.data.clone();
    let (mut curves, stages) = (Vec::new(), rig.context.uses(FastPath::Staging));
    for (direction, gain) in [(Direction::Upload, 3.0), (Direction::Download, 2.0)] {
        let mut points = Vec::new();
        for power in *powers.start()..=(4 * host.len()).ilog2() {
            let bytes = 1 << power;
            let row = course.race(direction, &mut [&mut host[..bytes / 4]], |_| 0)?;
            let work = format!("{direction:?} {}", size(bytes));
            report.times(&work, &row);
            if bytes == HEADLINE {
                let what = format!("{work}: speed ÷ the faster peer's");
                report.ratio(
                    &what,
                    row.gain_on_peers(),
                    rig.is_gpu.then_some(Target::AtLeast(gain)),
                );
            }
            points.push((bytes, row));
            for (_, count) in FIRST.iter().filter(|(size, _)| *size == bytes && stages) {
                let first = course.race_first(rig, direction, &mut host[..bytes / 4], *count)?;
                let work = match count {
                    1 => format!("{work}, a context's first"),
                    _ => format!("{work}, a context's first {count}"),
                };
                report.times(&work, &first);
                let target = (*count == 1).then_some(Target::AtMost(1.1));
                report.ratio(&format!("{work}: time ÷ C's"), first.over_c(), target);
            }
        }
        let ratios = points.iter().map(|(bytes, row)| (*bytes, row.over_c()));
        if let Some((bytes, worst)) = ratios.max_by(|a, b| a.1.total_cmp(&b.1)) {
            let what = format!("{direction:?}, worst size ({}): time ÷ C's", size(bytes));
            report.ratio(&what, worst, Some(NO_SLOWER));
        }
        curves.push(Curve { direction, points });
    }
    Ok(curves)
}

/// The runtime transfers its own `Pinned`, and the others the memory that C mapped.
pub fn pinned(rig: &Rig, report: &mut Report) -> Result {
    let mut course = Course::new(rig, HEADLINE)?;
    let len = course.data.len();
    let mut ours = Pinned::zeros(&rig.context, len)?;
    C::new(rig)?.with_pinned(len, |theirs| {
        theirs.copy_from_slice(&course.data);
        ours.copy_from_slice(&course.data);
        for direction in [Direction::Upload, Direction::Download] {
            let is_runtime = |stack| usize::from(stack == NAMES.len() - 1);
            let row = course.race(direction, &mut [theirs, &mut ours], is_runtime)?;
            let work = format!("{direction:?} {}, pinned", size(4 * len));
            report.times(&work, &row);
            let target = rig.is_gpu.then_some(Target::AtLeast(0.97));
            report.ratio(
                &format!("{work}: speed ÷ C's"),
                row.over_c().recip(),
                target,
            );
        }
        Ok(())
    })
}

/// One buffer, and every stack's way to it.
struct Course {
    data: Vec<u32>,
    buffer: Shared,
    referee: ocl::Queue,
    /// What the referee reads back into.
    scratch: Vec<u32>,
    movers: [Box<dyn Mover>; NAMES.len()],
}

impl Course {
    fn new(rig: &Rig, bytes: usize) -> Result<Self> {
        let limit = rig.device.info(info::DEVICE_MAX_MEM_ALLOC_SIZE)?;
        let len = bytes.min(1 << limit.ilog2()) / 4;
        let buffer = rig.buffer(len)?;
        Ok(Self {
            movers: each_stack!(S => mover::<S>(rig, &buffer)?),
            data: noise(len, 1),
            referee: rig.referee.clone(),
            scratch: vec![0; len],
            buffer,
        })
    }

    /// Each host slice holds the start of `data`, before and after. `pick` gives a stack's.
    fn race(
        &mut self,
        direction: Direction,
        hosts: &mut [&mut [u32]],
        pick: impl Fn(usize) -> usize,
    ) -> Result<Row> {
        for stack in 0..NAMES.len() {
            self.check(stack, direction, hosts[pick(stack)])?;
        }
        let bytes = size_of_val(hosts[0]);
        let repeats = ((4 << 20) / bytes).clamp(1, 16);
        let timings = race(BUDGET, 1, |stack| {
            let (mover, host) = (&mut self.movers[stack], &mut *hosts[pick(stack)]);
            // While the memory fits a cache, who touched it last would decide the time.
            if bytes < HEADLINE {
                mover.transfer(direction, host, 1)?;
            }
            Ok(time(|| mover.transfer(direction, host, repeats))? / repeats as f64)
        });
        timings.map(Row)
    }

    /// A trim puts staging back to where a new context has it.
    fn race_first(
        &mut self,
        rig: &Rig,
        direction: Direction,
        host: &mut [u32],
        count: usize,
    ) -> Result<Row> {
        let timings = race(BUDGET, 1, |stack| {
            rig.context.trim();
            time(|| self.movers[stack].transfer(direction, host, count))
        });
        timings.map(Row)
    }

    /// Clears the destination, transfers once and compares.
    fn check(&mut self, stack: usize, direction: Direction, host: &mut [u32]) -> Result {
        let (mover, expected) = (&mut self.movers[stack], &self.data[..host.len()]);
        match direction {
            Direction::Upload => {
                let found = &mut self.scratch[..host.len()];
                self.buffer.cmd().fill(0, Some(host.len())).enq()?;
                self.referee.finish()?;
                mover.transfer(direction, host, 1)?;
                self.buffer.read(&mut *found).enq()?;
                mover.verify(found, expected)
            }
            // The uploads have left `data` in the buffer.
            Direction::Download => {
                host.fill(0);
                mover.transfer(direction, host, 1)?;
                mover.verify(host, expected)
            }
        }
    }
}

trait Mover {
    /// Returns when the data has arrived.
    fn transfer(&mut self, direction: Direction, host: &mut [u32], repeats: usize) -> Result;
    fn verify(&self, found: &[u32], expected: &[u32]) -> Result;
}

fn mover<S: Stack>(rig: &Rig, shared: &Shared) -> Result<Box<dyn Mover>> {
    let stack = S::new(rig)?;
    let buffer = stack.adopt(shared)?;
    Ok(Box::new((stack, buffer)))
}

impl<S: Stack> Mover for (S, S::Buffer) {
    fn transfer(&mut self, direction: Direction, host: &mut [u32], repeats: usize) -> Result {
        let (stack, buffer) = self;
        for _ in 0..repeats {
            match direction {
                Direction::Upload => stack.write(buffer, host)?,
                Direction::Download => stack.read(buffer, host)?,
            }
        }
        // A blocking write may return once the driver has its own copy.
        stack.finish()
    }

    fn verify(&self, found: &[u32], expected: &[u32]) -> Result {
        verify::<S>("a transfer", found, expected)
    }
}
