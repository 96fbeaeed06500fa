//! Launches and transfers that follow others of their kind, and so take the short paths.

use opencl_rt::{Buffer, FastPath, Kernel, Local, NdRange, Queue};

use crate::support::*;

/// A queue and a kernel with the short paths on, whatever the environment says.
fn set_up() -> opencl_rt::Result<(Queue, Kernel)> {
    let context = builder().fast_path(FastPath::Launch, true).build()?;
    Ok((
        context.queue()?,
        context.program(SOURCE).build()?.kernel("mix_in")?,
    ))
}

/// How many of the queue's commands have taken the full path.
fn scheduled(queue: &Queue) -> usize {
    let text = format!("{queue:?}");
    let (_, count) = text.split_once("scheduled: ").unwrap();
    count.split(',').next().unwrap().parse().unwrap()
}

#[test]
fn repeated_launches_and_small_transfers_skip_the_scheduler() -> Outcome {
    let (queue, mut mix_in) = set_up()?;
    let (mut term, total) = (queue.upload(&[1u32])?, queue.upload(&[0u32])?);
    let (before, mut found) = (scheduled(&queue), [0]);
    for value in 0..50 {
        queue.write(&mut term, &[value])?;
        queue.read(&term, &mut found)?;
    }
    // A transfer to another machine goes through a copy, which only the full path makes.
    let expected = if is_remote() { 100 } else { 0 };
    assert_eq!((found, scheduled(&queue) - before), ([49], expected));
    let before = scheduled(&queue);
    for factor in 0..50u32 {
        // SAFETY: one work-item touches one element.
        unsafe { mix_in.launch(&queue, 1, (factor.min(1), &term, &total))? };
    }
    assert_eq!(scheduled(&queue) - before, 1, "only the first launch");
    assert_eq!(queue.download(&total)?, [50 * 49]);
    Ok(())
}

#[test]
fn no_command_takes_a_short_path_that_is_switched_off() -> Outcome {
    let context = builder().fast_path(FastPath::Launch, false).build()?;
    let (queue, mut mix_in) = (
        context.queue()?,
        context.program(SOURCE).build()?.kernel("mix_in")?,
    );
    let (mut term, total) = (queue.upload(&[1u32])?, queue.upload(&[0u32])?);
    let (before, mut found) = (scheduled(&queue), [0]);
    for value in 0..10 {
        queue.write(&mut term, &[value])?;
        // SAFETY: one work-item touches one element.
        unsafe { mix_in.launch(&queue, 1, (1u32, &term, &total))? };
        queue.read(&total, &mut found)?;
    }
    assert_eq!((found, scheduled(&queue) - before), ([45], 30));
    Ok(())
}

#[test]
fn a_repeated_launch_is_still_checked() -> Outcome {
    let (queue, mut mix_in) = set_up()?;
    let foreign_queue = builder().build()?.queue()?;
    let (one, foreign) = (queue.upload(&[1u32])?, foreign_queue.upload(&[1u32])?);
    let (total, floats) = (queue.zeros::<u32>(1)?, queue.zeros::<f32>(1)?);
    let mut mapped = queue.zeros::<u32>(1)?;
    let alias: Buffer<u32> = mapped.cast()?;
    let _guard = queue.map_mut(&mut mapped)?;
    let good = (1u32, &one, &total);
    for mistake in 0..8 {
        // SAFETY: one work-item touches one element, and the other launches are refused or empty.
        unsafe {
            mix_in.launch(&queue, 1, good)?;
            let before = scheduled(&queue);
            mix_in.launch(&queue, 1, good)?;
            assert_eq!(scheduled(&queue), before, "the short path is open");
            match mistake {
                0 => refused!(mix_in.launch(&queue, 1, (7f32, &one, &total)), ArgumentType),
                1 => refused!(
                    mix_in.launch(&queue, 1, (7u32, &total, &floats)),
                    ArgumentType
                ),
                2 => refused!(mix_in.launch(&queue, 1, (7u32, &one)), ArgumentCount),
                3 => refused!(
                    mix_in.launch(&queue, 1, (7u32, &foreign, &total)),
                    WrongContext
                ),
                4 => refused!(mix_in.launch(&foreign_queue, 1, good), WrongContext),
                5 => refused!(mix_in.launch(&queue, 1, (7u32, &alias, &total)), InUse),
                6 => refused!(
                    mix_in.launch(&queue, NdRange::new(1).local(0), good),
                    WorkSize
                ),
                _ => mix_in.launch(&queue, 0, (7u32, &one, &total))?,
            }
        }
    }
    assert_eq!(queue.download(&total)?, [16]);
    refused!(queue.read(&alias, &mut [0]), InUse);
    refused!(queue.read(&foreign, &mut [0]), WrongContext);
    Ok(())
}

#[test]
fn a_repeated_launch_still_counts_local_memory() -> Outcome {
    let source = "kernel void keep(global int *out, local int *room) { *room = 1; *out += *room; }";
    let (queue, _) = set_up()?;
    let mut keep = queue.context().program(source).build()?.kernel("keep")?;
    let out = queue.zeros::<i32>(1)?;
    // SAFETY: one work-item touches one element of each.
    let mut launch = |len| unsafe { keep.launch(&queue, 1, (&out, Local::<i32>::new(len))) };
    let before = scheduled(&queue);
    [1, 1, 2, 2].into_iter().try_for_each(&mut launch)?;
    assert_eq!(
        scheduled(&queue) - before,
        2,
        "only a new size takes the full path"
    );
    refused!(launch(1 << 28), WorkSize);
    refused!(launch(1 << 28), WorkSize);
    assert_eq!(queue.download(&out)?, [4]);
    Ok(())
}

#[test]
fn repeated_commands_still_follow_another_queue() -> Outcome {
    let (first, mut mix_in) = set_up()?;
    let queues = [first.context().queue()?, first];
    let (mut term, total) = (queues[0].zeros::<u32>(1)?, queues[0].zeros::<u32>(1)?);
    let (mut expected, mut found) = (0u32, [0]);
    for step in 0..600u32 {
        // The three change queues at different paces, so every kind of handover occurs.
        let every = |steps| &queues[(step / steps % 2) as usize];
        every(5).write(&mut term, &[step])?;
        for factor in [3, step | 1] {
            // SAFETY: one work-item touches one element.
            unsafe { mix_in.launch(every(3), 1, (factor, &term, &total))? };
            expected = expected.wrapping_mul(factor).wrapping_add(step);
        }
        if step % 2 == 0 {
            every(7).read(&total, &mut found)?;
            assert_eq!(found, [expected], "step {step}");
        }
    }
    let commands = 600 * 3 + 300;
    assert!(
        scheduled(&queues[0]) + scheduled(&queues[1]) < commands,
        "some took a short path"
    );
    Ok(())
}
