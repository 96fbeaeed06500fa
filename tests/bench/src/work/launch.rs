//! Launches of a tiny kernel with three buffers and three scalars.

use std::time::Duration;

use super::Sampler;
use crate::Result;
use crate::race::{race, time, verify};
use crate::report::{Report, Row, Target};
use crate::rig::{Rig, Shared, noise};
use crate::stack::{ITEMS, NAMES, Runtime, Stack, Typed, each_stack};

/// The launches of one turn, which ends with a finish.
const BATCH: u32 = 256;
/// The turns of one sample.
const TURNS: u32 = 8;

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let sets = [Operands::new(rig, 1)?, Operands::new(rig, 3)?];
    for changing in [true, false] {
        let mut samplers = Vec::from(each_stack!(S => sampler::<S>(rig, &sets, changing)?));
        samplers.push(sampler::<Runtime<Typed>>(rig, &sets, changing)?);
        let [stacks @ .., typed]: [_; NAMES.len() + 1] =
            race(Duration::from_secs(8), TURNS, |stack| samplers[stack]())?;
        let row = Row(stacks);
        let work = if changing {
            "Launch, six new arguments"
        } else {
            "Launch, unchanged arguments"
        };
        let target = |target| (rig.is_gpu && changing).then_some(target);
        report.times(work, &row);
        report.ratio(
            &format!("{work}: time ÷ C's"),
            row.over_c(),
            target(Target::AtMost(1.03)),
        );
        report.ratio(
            &format!("{work}, by a safe typed kernel: time ÷ C's"),
            typed.over(&row.0[0]),
            target(Target::AtMost(1.05)),
        );
        report.ratio(
            &format!("{work}: speed ÷ opencl3's"),
            row.gain_on_opencl3(),
            target(Target::AtLeast(1.25)),
        );
    }
    Ok(())
}

fn sampler<'a, S: Stack>(
    rig: &Rig,
    sets: &'a [Operands; 2],
    changing: bool,
) -> Result<Sampler<'a>> {
    let stack = S::new(rig)?;
    let mut kernel = stack.build()?;
    let mut buffers = [sets[0].adopt(&stack)?, sets[1].adopt(&stack)?];
    let arguments = move |launch: u32| {
        let step = if changing { launch } else { 0 };
        (step as usize % 2, [step + 1, step + 2, step + 3])
    };
    let mut totals = [[0; 3]; 2];
    for (set, scalars) in (0..BATCH).map(arguments) {
        totals[set] = std::array::from_fn(|index| totals[set][index] + scalars[index]);
    }
    Ok(Box::new(move || {
        let seconds = time(|| {
            for launch in 0..BATCH {
                let (set, scalars) = arguments(launch);
                // SAFETY: the buffers have `ITEMS` elements, and a relaunch has the same arguments.
                unsafe {
                    if changing || launch == 0 {
                        stack.launch(&mut kernel, &mut buffers[set], scalars)?;
                    } else {
                        stack.relaunch(&mut kernel, &mut buffers[set], scalars)?;
                    }
                }
            }
            stack.finish()
        })?;
        for (set, totals) in sets.iter().zip(totals) {
            set.verify_and_clear::<S>(totals)?;
        }
        Ok(seconds / f64::from(BATCH))
    }))
}

/// The three buffers of a launch.
pub struct Operands {
    inputs: [Vec<u32>; 2],
    buffers: [Shared; 3],
}

impl Operands {
    pub fn new(rig: &Rig, seed: u64) -> Result<Self> {
        let inputs = [noise(ITEMS, seed), noise(ITEMS, seed + 1)];
        let buffers = [rig.buffer(ITEMS)?, rig.buffer(ITEMS)?, rig.buffer(ITEMS)?];
        for (buffer, input) in buffers.iter().zip(&inputs) {
            buffer.write(input).enq()?;
        }
        Ok(Self { inputs, buffers })
    }

    pub fn adopt<S: Stack>(&self, stack: &S) -> Result<[S::Buffer; 3]> {
        let [a, b, sum] = &self.buffers;
        Ok([stack.adopt(a)?, stack.adopt(b)?, stack.adopt(sum)?])
    }

    /// The kernel is linear, so the result follows from each scalar's total over all launches.
    pub fn verify_and_clear<S>(&self, [x, y, z]: [u32; 3]) -> Result {
        let ([a, b], [.., sum]) = (&self.inputs, &self.buffers);
        let weigh = |(a, b): (&u32, &u32)| {
            a.wrapping_mul(x)
                .wrapping_add(b.wrapping_mul(y))
                .wrapping_add(z)
        };
        let mut found = vec![0; ITEMS];
        sum.read(&mut found).enq()?;
        verify::<S>(
            "a launch",
            &found,
            &Vec::from_iter(a.iter().zip(b).map(weigh)),
        )?;
        sum.write(&[0; ITEMS][..]).enq()?;
        Ok(sum.default_queue().map_or(Ok(()), |queue| queue.finish())?)
    }
}
