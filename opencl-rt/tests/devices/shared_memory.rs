//! Shared virtual memory and pipes.

use opencl_rt::sys::api::__private::{Fault, with_fault};
use opencl_rt::{Capability, Pipe, Svm, SvmKind};

use crate::support::*;

#[test]
fn svm_of_each_kind_works_as_a_buffer_does() -> Outcome {
    let (queue, other, mut mix_in) = (queue(), queue(), kernel("mix_in"));
    for kind in [SvmKind::Coarse, SvmKind::Fine, SvmKind::Atomic] {
        if lacks(Capability::Svm(kind)) {
            refused!(
                Svm::<u8>::zeros(&queue, kind, 1),
                Unsupported,
                "shared virtual memory"
            );
            continue;
        }
        let from = Svm::upload(&queue, kind, &[1u32, 2, 3, 4])?;
        let mut to = Svm::zeros(&queue, kind, 4)?;
        queue.fill(&mut to.slice_mut(1..)?, 0x0100u32)?;
        other.map_mut(&mut to.slice_mut(2..)?)?[1] = 5;
        // SAFETY: both arrays have an element per work-item.
        unsafe { mix_in.launch(&queue, 4, (2u32, &from, &mut to))? };
        // The array's memory is not freed under the kernel.
        drop(from);
        assert_eq!(*other.map(&to)?, [1, 0x0202, 0x0203, 14]);

        let (mut buffer, mut twin) = (queue.zeros(2)?, Svm::zeros(&queue, kind, 3)?);
        queue.copy(&to.slice(2..)?, &mut buffer)?;
        queue.copy(&buffer, &mut twin.slice_mut(..2)?)?;
        queue.copy(&to.slice(..1)?, &mut twin.slice_mut(2..)?)?;
        assert_eq!(
            other.read_async(&twin, vec![0; 3])?.wait()?,
            [0x0203, 14, 1]
        );

        let mut triples = Svm::zeros(&queue, kind, 3)?;
        queue.fill(&mut triples, [1u8, 2, 3])?;
        assert_eq!(queue.download(&triples)?, [[1, 2, 3]; 3]);
        assert!(queue.map(&Svm::<u32>::zeros(&queue, kind, 0)?)?.is_empty());
    }
    Ok(())
}

#[test]
fn an_argument_can_change_between_svm_and_a_buffer() -> Outcome {
    if lacks(Capability::Svm(SvmKind::Coarse)) {
        return Ok(());
    }
    // SAFETY: the guard is harmless on any driver.
    let forced = unsafe { with_fault(Fault::RefusesBufferAfterSvm, || builder().build()) }?;
    for context in [&*CONTEXT, &forced] {
        let (queue, program) = (context.queue()?, context.program(SOURCE).build()?);
        let (mut mix_in, one) = (program.kernel("mix_in")?, queue.upload(&[1u32])?);
        let mut shared = Svm::upload(&queue, SvmKind::Coarse, &[10u32])?;
        let mut buffer = queue.upload(&[20u32])?;
        for _ in 0..3 {
            // SAFETY: one work-item touches one element of each.
            unsafe {
                mix_in.launch(&queue, 1, (1u32, &one, &mut shared))?;
                mix_in.launch(&queue, 1, (1u32, &one, &mut buffer))?;
            }
        }
        assert_eq!(queue.read_at(&shared, 0)?, 13);
        assert_eq!(queue.read_at(&buffer, 0)?, 23);
    }
    Ok(())
}

#[test]
fn kernels_follow_pointers_stored_in_svm() -> Outcome {
    if lacks(Capability::Svm(SvmKind::Coarse)) {
        return Ok(());
    }
    let source =
        "kernel void follow(global const ulong *link) { if (*link) *(global int *)*link += 1; }";
    let (queue, other, mut follow) = (
        queue(),
        queue(),
        CONTEXT.program(source).build()?.kernel("follow")?,
    );
    let target = Svm::upload(&queue, SvmKind::Coarse, &[41])?;
    let mut link = Svm::upload(
        &queue,
        SvmKind::Coarse,
        &[target.as_raw().expose_provenance() as u64],
    )?;
    // SAFETY: the link is null, or points to an `int` that is passed too.
    unsafe {
        refused!(follow.launch(&queue, 1, (target.indirect(),)), ArgumentType);
        follow.launch(&queue, 1, (&link, target.indirect()))?;
        assert_eq!(other.download(&target)?, [42]);
        drop(target);
        queue.fill(&mut link, 0)?;
        follow.launch(&queue, 1, (&link,))?;
    }
    Ok(queue.finish()?)
}

#[test]
fn a_pipe_carries_packets_between_queues() -> Outcome {
    if lacks(Capability::Pipes) {
        refused!(Pipe::<i32>::new(&CONTEXT, 4), Unsupported, "pipes");
        return Ok(());
    }
    let source = "kernel void send(write_only pipe int to) { for (int i = 1; i < 4; i++) write_pipe(to, &i); }
        kernel void receive(read_only pipe int from, global int *out) { for (int i; !read_pipe(from, &i);) *out++ = i; }";
    let program = CONTEXT.program(source).option("-cl-std=CL2.0").build()?;
    let (first, second, mut send) = (queue(), queue(), program.kernel("send")?);
    let (pipe, out) = (Pipe::<i32>::new(&CONTEXT, 4)?, second.zeros::<i32>(4)?);
    refused!(Pipe::<i32>::new(&CONTEXT, 0), InvalidInput);
    // SAFETY: three packets are sent, and there is room for four.
    unsafe {
        refused!(
            send.launch(&first, 1, (&Pipe::<f32>::new(&CONTEXT, 4)?,)),
            ArgumentType,
            "pipe int"
        );
        refused!(send.launch(&first, 1, (&out,)), ArgumentType);
        send.launch(&first, 1, (&pipe,))?;
        program
            .kernel("receive")?
            .launch(&second, 1, (&pipe, &out))?;
    }
    assert_eq!(
        (second.download(&out)?, pipe.capacity()),
        (vec![1, 2, 3, 0], 4)
    );
    Ok(())
}
