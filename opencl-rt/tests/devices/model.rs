//! Random commands over several queues, threads and sub-buffers, against a model on the host.

use std::ops::Range;
use std::sync::Barrier;

use opencl_rt::{Buffer, Kernel, NdRange, Program, Queue};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::buffers::alignment;
use crate::support::*;

/// An allocation has this many aligned blocks.
const BLOCKS: usize = 4;
const ALLOCATIONS: usize = 3;
const QUEUES: usize = 3;

/// Some blocks of an allocation, as a sub-buffer.
type Part = (usize, usize);

#[derive(Clone, Debug)]
struct Step {
    action: Action,
    queue: usize,
    blocks: usize,
    from: Part,
    to: Part,
    /// How many elements to leave out at the start, where the action takes a range.
    skip: usize,
    value: u32,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Write,
    WriteAsync,
    Fill,
    Copy,
    Map,
    Launch,
    Read,
    Renew,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use Action::*;
    let action = prop::sample::select(vec![
        Write, WriteAsync, Fill, Fill, Copy, Copy, Map, Launch, Launch, Read, Renew,
    ]);
    let part = || (0..ALLOCATIONS, 0..BLOCKS);
    let step = (
        action,
        0..QUEUES,
        1..=BLOCKS,
        part(),
        part(),
        0..8usize,
        any::<u32>(),
    );
    let step = step.prop_map(|(action, queue, blocks, from, to, skip, value)| {
        let blocks = blocks.min(BLOCKS - from.1.max(to.1));
        Step {
            action,
            queue,
            blocks,
            from,
            to,
            skip,
            value,
        }
    });
    prop::collection::vec(step, 1..60)
}

struct World {
    queues: Vec<Queue>,
    kernel: Kernel,
    buffers: Vec<Buffer<u32>>,
    model: Vec<Vec<u32>>,
}

impl World {
    /// Worlds that share their queues, and divide each allocation between them.
    fn sharing(program: &Program, count: usize) -> opencl_rt::Result<Vec<Self>> {
        let (queues, len) = (
            Vec::from_iter((0..QUEUES).map(|_| program.context().queue().unwrap())),
            BLOCKS * alignment(),
        );
        let allocations = (0..ALLOCATIONS).map(|i| queues[i % QUEUES].zeros::<u32>(count * len));
        let allocations = allocations.collect::<Result<Vec<_>, _>>()?;
        let world = |index: usize| {
            let parts = allocations
                .iter()
                .map(|all| all.sub_buffer(index * len..(index + 1) * len));
            Ok(Self {
                queues: queues.clone(),
                kernel: program.kernel("mix_in")?,
                buffers: parts.collect::<Result<_, _>>()?,
                model: vec![vec![0; len]; ALLOCATIONS],
            })
        };
        (0..count).map(world).collect()
    }

    fn apply(&mut self, step: &Step) -> opencl_rt::Result<()> {
        let &Step { skip, value, .. } = step;
        let range = |(_, block): Part| -> Range<usize> {
            block * alignment()..(block + step.blocks) * alignment()
        };
        let (from, to) = (range(step.from), range(step.to));
        let source = self.buffers[step.from.0].sub_buffer(from.clone())?;
        let mut target = self.buffers[step.to.0].sub_buffer(to.clone())?;
        let (queue, given) = (
            &self.queues[step.queue],
            self.model[step.from.0][from.clone()].to_vec(),
        );
        let model = &mut self.model[step.to.0][to.clone()];
        let fresh = Vec::from_iter((skip..model.len()).map(|i| value ^ i as u32));
        match step.action {
            Action::Write => {
                queue.write(&mut target.slice_mut(skip..)?, &fresh)?;
                model[skip..].copy_from_slice(&fresh);
            }
            Action::WriteAsync => {
                model[skip..].copy_from_slice(&fresh);
                drop(queue.write_async(&mut target.slice_mut(skip..)?, fresh)?);
            }
            Action::Fill => {
                queue.fill(&mut target.slice_mut(skip..)?, value)?;
                model[skip..].fill(value);
            }
            Action::Copy => {
                queue.copy(
                    &source.slice(..fresh.len())?,
                    &mut target.slice_mut(skip..)?,
                )?;
                model[skip..].copy_from_slice(&given[..fresh.len()]);
            }
            Action::Map => {
                queue
                    .map_mut(&mut target.slice_mut(skip..)?)?
                    .rotate_left(1);
                model[skip..].rotate_left(1);
            }
            // OpenCL leaves a kernel on overlapping sub-buffers undefined.
            Action::Launch
                if step.from.0 == step.to.0 && from.start < to.end && to.start < from.end => {}
            Action::Launch => {
                // Few factors, so that launches repeat arguments.
                let (factor, range) = (value % 3, NdRange::new(model.len()).local(8));
                // SAFETY: both buffers have an element per work-item, and they lie apart.
                unsafe {
                    self.kernel
                        .launch(queue, range, (factor, &source, &mut target))?
                };
                model
                    .iter_mut()
                    .zip(given)
                    .for_each(|(to, from)| *to = to.wrapping_mul(factor).wrapping_add(from));
            }
            Action::Read => assert_eq!(queue.download(&source.slice(skip..)?)?, given[skip..]),
            Action::Renew => {
                drop((source, target));
                self.buffers[step.to.0] = queue.zeros(BLOCKS * alignment())?;
                self.model[step.to.0].fill(0);
            }
        }
        Ok(())
    }

    fn check(&self) -> opencl_rt::Result<()> {
        for (buffer, model) in self.buffers.iter().zip(&self.model) {
            assert_eq!(&self.queues[0].download(buffer)?, model);
        }
        Ok(())
    }
}

fn for_all_steps(cases: u32, test: impl Fn(&Program, &[Step]) -> opencl_rt::Result<()>) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(2025),
        failure_persistence: None,
        ..Config::default()
    };
    for context in [CONTEXT.clone(), staging_context()] {
        let program = context.program(SOURCE).build().unwrap();
        TestRunner::new(config.clone())
            .run(&steps(), |steps| Ok(test(&program, &steps)?))
            .unwrap();
    }
}

#[test]
fn queues_agree_with_the_model() {
    for_all_steps(
        if driver_is("Oclgrind") || is_slow() {
            24
        } else {
            96
        },
        |program, steps| {
            let mut world = World::sharing(program, 1)?.remove(0);
            steps.iter().try_for_each(|step| world.apply(step))?;
            world.check()
        },
    );
}

/// Each thread has its own part of every allocation, so its results are known however they race.
#[test]
fn racing_threads_agree_with_their_models() {
    const THREADS: usize = 3;
    for_all_steps(
        if driver_is("Oclgrind") || is_slow() {
            8
        } else {
            32
        },
        |program, steps| {
            let (worlds, start) = (World::sharing(program, THREADS)?, Barrier::new(THREADS));
            let run = |(index, mut world): (usize, World)| {
                let mut rotated = steps.to_vec();
                rotated.rotate_left(index * steps.len() / THREADS);
                start.wait();
                rotated.iter().try_for_each(|step| world.apply(step))?;
                world.check()
            };
            std::thread::scope(|scope| {
                let spawn = |world| scope.spawn(move || run(world));
                let threads = Vec::from_iter(worlds.into_iter().enumerate().map(spawn));
                threads
                    .into_iter()
                    .try_for_each(|thread| thread.join().unwrap())
            })
        },
    );
}

/// Additions commute, so the sums are known although the order is not. Two launches that ran at
/// once would lose one, and locks taken in the order of the arguments would deadlock.
#[test]
fn racing_threads_lose_no_update() -> Outcome {
    const LEN: usize = 1 << 12;
    let shared = queue();
    let (ones, total) = (shared.upload(&[1u32; LEN])?, shared.zeros::<u32>(LEN)?);
    let race = |thread: usize| -> opencl_rt::Result<()> {
        let (private_queue, mut mix_in, mut alias) =
            (queue(), kernel("mix_in"), ones.sub_buffer(..)?);
        for round in 0..150 {
            let queue = if (thread + round).is_multiple_of(3) {
                &shared
            } else {
                &private_queue
            };
            // SAFETY: both buffers have an element per work-item.
            unsafe { mix_in.launch(queue, NdRange::new(LEN).local(8), (1u32, &ones, &total))? };
            match round % 10 {
                0 => queue.fill(&mut alias, 1)?,
                5 => assert!(
                    queue
                        .download(&total)?
                        .windows(2)
                        .all(|pair| pair[0] == pair[1])
                ),
                _ => {}
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..4).map(|thread| scope.spawn(move || race(thread))));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(shared.download(&total)?, [600; LEN]);
    Ok(())
}
