//! Sub-buffers that come and go while their parent is in use. Drivers have crashed on each of these.

use crate::buffers::alignment;
use crate::support::*;

fn rounds(most: u32) -> u32 {
    match driver_is("Oclgrind") || is_slow() {
        true => most / 40,
        false => most,
    }
}

#[test]
fn one_is_dropped_in_flight_while_the_parent_gets_commands() -> Outcome {
    let (queue, block) = (queue(), alignment());
    let mut parent = queue.zeros::<u32>(8 * block)?;
    for round in 0..rounds(4000) {
        let start = round as usize % 8 * block;
        queue.fill(&mut parent.sub_buffer(start..start + block)?, round)?;
        // The driver may be freeing the sub-buffer on a thread of its own by now.
        queue.fill(&mut parent.slice_mut(start..start + 1)?, !round)?;
        if round % 4 == 0 {
            let found = queue.download(&parent.slice(start..start + 2)?)?;
            assert_eq!(found, [!round, round]);
        }
    }
    Ok(())
}

#[test]
fn they_come_and_go_while_another_thread_reads_the_parent() -> Outcome {
    let block = alignment();
    for context in [CONTEXT.clone(), staging_context()] {
        let queue = context.queue()?;
        let values = Vec::from_iter(0..8 * block as u32);
        let parent = queue.upload(&values)?;
        std::thread::scope(|scope| -> Outcome {
            let reader = scope.spawn(|| {
                (0..rounds(400)).all(|_| queue.download(&parent).is_ok_and(|all| all == values))
            });
            for start in (0..8).cycle().map(|index| index * block) {
                assert_eq!(parent.sub_buffer(start..start + 3)?.len(), 3);
                if reader.is_finished() {
                    break;
                }
                std::thread::yield_now();
            }
            assert!(reader.join().unwrap());
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_command_outlives_a_buffer_and_its_sub_buffer() -> Outcome {
    if role().is_none() {
        // With these, glibc overwrites what is freed, so that a later use of it shows.
        let tunables = "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0";
        passes(again("child").env("GLIBC_TUNABLES", tunables));
        return Ok(());
    }
    let context = builder().fast_path(opencl_rt::FastPath::Pool, false);
    let (queue, block) = (context.build()?.queue()?, alignment());
    let mut copy = queue.zeros::<u32>(4 * block)?;
    for round in 0..rounds(400) {
        let mut parent = queue.zeros::<u32>(4 * block)?;
        let part = parent.sub_buffer(block..2 * block + 1)?;
        queue.fill(&mut parent, round)?;
        queue.copy(&parent, &mut copy)?;
        drop((part, parent));
        assert_eq!(queue.download(&copy)?, vec![round; 4 * block]);
    }
    Ok(())
}
