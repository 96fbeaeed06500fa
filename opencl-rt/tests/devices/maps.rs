//! Map guards, and what they keep away.

use crate::buffers::alignment;
use crate::support::*;

#[test]
fn a_map_keeps_conflicting_commands_away() -> Outcome {
    let (queue, other, step) = (queue(), queue(), alignment());
    let parent = queue.upload(&vec![1u32; 2 * step])?;
    let (mut low, mut high) = (parent.sub_buffer(..step)?, parent.sub_buffer(step..)?);
    let (mut mix_in, mut spare) = (kernel("mix_in"), queue.zeros::<u32>(step)?);

    let (reading, again) = (queue.map(&parent)?, other.map(&parent)?);
    refused!(other.fill(&mut low, 2), InUse, "mapped");
    refused!(other.map_mut(&mut high), InUse);
    // SAFETY: both buffers have an element per work-item.
    unsafe {
        refused!(mix_in.launch(&other, step, (1u32, &spare, &low)), InUse);
        mix_in.launch(&other, step, (1u32, &low, &mut spare))?;
    }
    assert_eq!(
        (reading[step], again[0], other.download(&spare)?[0]),
        (1, 1, 1)
    );
    drop((reading, again));

    let mut writing = queue.map_mut(&mut low)?;
    refused!(other.download(&parent), InUse);
    refused!(other.map(&parent), InUse);
    other.fill(&mut high, 3)?;
    other.map_mut(&mut high)?[1] = 4;
    writing.fill(2);
    writing.unmap()?;
    assert_eq!(
        other.download(&parent.slice(step - 1..step + 2)?)?,
        [2, 3, 4]
    );
    Ok(())
}

#[test]
fn a_forgotten_guard_locks_only_its_own_memory() -> Outcome {
    let queue = queue();
    let mut buffer = queue.zeros::<u32>(77)?;
    let mut guard = queue.map_mut(&mut buffer)?;
    guard.fill(9);
    std::mem::forget(guard);
    refused!(queue.download(&buffer), InUse);
    drop(buffer);
    assert_eq!(queue.download(&queue.zeros::<u32>(77)?)?, [0; 77]);
    Ok(())
}

#[test]
fn a_guard_outlives_its_queue_and_a_panic() -> Outcome {
    let mut buffer = queue().upload(&[1, 2, 3, 4, 5, 6])?;
    let mut guard = queue().map_mut(&mut buffer)?;
    guard[0] = 7;
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
        let _guard = guard;
        std::panic::resume_unwind(Box::new(()));
    }));
    assert!(unwound.is_err());
    queue()
        .map_mut(&mut buffer.rect_mut([3, 2], [1..3, 0..2])?)?
        .reverse();
    assert_eq!(queue().download(&buffer)?, [7, 6, 5, 4, 3, 2]);
    Ok(())
}

#[test]
fn the_rest_of_an_allocation_stays_usable_during_a_map_and_after_a_forgotten_one() -> Outcome {
    let (queue, other, step) = (queue(), queue(), alignment());
    let mut buffer = queue.upload(&vec![1u32; 2 * step])?;
    let front = buffer.slice(..2)?;
    let reading = queue.map(&front)?;
    other.fill(&mut buffer.sub_buffer(step..)?, 2)?;
    other.write(&mut buffer.cast::<u32>()?.slice_mut(2..3)?, &[3])?;
    assert_eq!(*reading, [1, 1]);
    drop(reading);

    std::mem::forget(queue.map_mut(&mut buffer.slice_mut(..1)?)?);
    other.fill(&mut buffer.slice_mut(1..2)?, 4)?;
    assert_eq!(queue.download(&buffer.slice(1..=step)?)?[..3], [4, 3, 1]);
    refused!(queue.download(&buffer), InUse);
    Ok(())
}
