//! Down to C handles and up again.

use std::ptr;

use opencl_rt::sys::{self, api};
use opencl_rt::{
    AddressingMode, Buffer, Capability, ChannelOrder, ChannelType, Context, Coordinates, Device,
    Event, FilterMode, Image, ImageFormat, ImageShape, Kernel, Pipe, Platform, Program, Queue,
    Sampler, Svm, SvmKind,
};

use crate::support::*;

/// An object's handle with one more reference, for `from_raw` to take.
macro_rules! retained {
    ($handle:ident, $object:expr) => {
        api::$handle::retain_raw($object.as_raw())?.into_raw()
    };
}

#[test]
fn handles_make_the_round_trip() -> Outcome {
    let (queue, program) = (queue(), CONTEXT.program(SOURCE).build()?);
    let (buffer, mut original) = (queue.upload(&[3u32])?, program.kernel("mix_in")?);
    // SAFETY: each handle is retained for its new owner, and the twins of the buffer and the kernel
    // are never in use together with them. One work-item touches one element.
    unsafe {
        assert_eq!(
            Platform::from_raw(DEVICE.platform()?.as_raw())?,
            DEVICE.platform()?
        );
        assert_eq!(Device::from_raw(retained!(Device, DEVICE))?, *DEVICE);
        let context = Context::from_raw(retained!(Context, CONTEXT))?;
        assert!(context == *CONTEXT && context.devices() == CONTEXT.devices());
        let twin_queue = Queue::from_raw(&context, retained!(CommandQueue, queue))?;
        assert_eq!(
            Program::from_raw(&context, retained!(Program, program))?
                .kernel_names()?
                .len(),
            7
        );

        original.launch(&queue, 1, (2u32, &buffer, &buffer))?;
        let mut twin = Kernel::from_raw(&context, retained!(Kernel, original))?;
        twin.launch(&twin_queue, 1, (0u32, &buffer, &buffer))?;
        // The twin changed the factor behind the original's back.
        let event = original.launch_with_event(&queue, 1, (2u32, &buffer, &buffer))?;
        queue.flush()?;
        twin_queue.wait_for(&Event::from_raw(&context, retained!(Event, event))?)?;
        twin_queue.finish()?;
        assert_eq!(
            twin_queue.download(&Buffer::<u32>::from_raw(&context, retained!(Mem, buffer))?)?,
            [27]
        );

        let other = builder().build()?;
        refused!(
            Buffer::<u32>::from_raw(&other, retained!(Mem, buffer)),
            WrongContext
        );
        refused!(
            Queue::from_raw(&other, retained!(CommandQueue, queue)),
            WrongContext
        );
        refused!(
            Buffer::<u64>::from_raw(&context, retained!(Mem, buffer)),
            InvalidInput,
            "4 bytes"
        );
        refused!(
            Image::<u8>::from_raw(&context, retained!(Mem, buffer)),
            InvalidInput
        );
        refused!(
            Buffer::<u8>::from_raw(&context, ptr::null_mut()),
            InvalidInput,
            "null"
        );
    }
    Ok(())
}

#[test]
fn optional_objects_make_the_round_trip() -> Outcome {
    let queue = queue();
    // SAFETY: each handle is retained or new, and its first owner no longer uses it.
    unsafe {
        if !lacks(Capability::Images) {
            let format = ImageFormat {
                channel_order: ChannelOrder::RGBA,
                channel_type: ChannelType::SIGNED_INT16,
            };
            let image = Image::upload(
                &queue,
                ImageShape::D2Array([1, 2, 3]),
                format,
                &[[-5i16; 4]; 6],
            )?;
            queue.finish()?;
            let twin = Image::<[i16; 4]>::from_raw(&CONTEXT, retained!(Mem, image))?;
            assert_eq!(
                (twin.shape(), queue.download(&twin)?),
                (image.shape(), vec![[-5; 4]; 6])
            );
            refused!(
                Image::<[u16; 4]>::from_raw(&CONTEXT, retained!(Mem, image)),
                InvalidInput
            );
            refused!(
                Buffer::<u8>::from_raw(&CONTEXT, retained!(Mem, image)),
                InvalidInput
            );
            let sampler = Sampler::new(
                &CONTEXT,
                Coordinates::Pixels,
                AddressingMode::NONE,
                FilterMode::LINEAR,
            )?;
            assert_eq!(
                Sampler::from_raw(&CONTEXT, retained!(Sampler, sampler))?.as_raw(),
                sampler.as_raw()
            );
        }
        if !lacks(Capability::Pipes) {
            let pipe = Pipe::<u64>::new(&CONTEXT, 9)?;
            assert_eq!(
                Pipe::<u64>::from_raw(&CONTEXT, retained!(Mem, pipe))?.capacity(),
                9
            );
        }
        if !lacks(Capability::Svm(SvmKind::Coarse)) {
            let raw = sys::clSVMAlloc(CONTEXT.as_raw(), sys::CL_MEM_READ_WRITE, 8, 0).cast();
            let mut svm = Svm::<u32>::from_raw(&CONTEXT, raw, SvmKind::Coarse, 2)?;
            queue.write(&mut svm, &[1, 2])?;
            assert_eq!((svm.as_raw(), queue.download(&svm)?), (raw, vec![1, 2]));
        }
    }
    Ok(())
}

#[test]
fn sharing_with_opengl_needs_the_extension_and_a_shared_object() -> Outcome {
    let queue = queue();
    refused!(
        queue.acquire_gl(&queue.zeros::<u8>(4)?),
        InvalidInput,
        "not shared"
    );
    if !DEVICE.supports(Capability::GlSharing)? {
        refused!(
            // SAFETY: the call is refused before the name is used.
            unsafe { Buffer::<u8>::from_gl(&CONTEXT, 1) },
            Unsupported,
            "OpenGL"
        );
    }
    Ok(())
}

/// Doubles the elements as vectors, which need their alignment.
const TWICE: &str = "kernel void twice(global uint4 *v) { v[get_global_id(0)] *= 2; }";

#[test]
fn a_buffer_over_unaligned_host_memory_works() -> Outcome {
    let mut host = Vec::from_iter(0..20_001u32);
    let (queue, mut twice) = (queue(), CONTEXT.program(TWICE).build()?.kernel("twice")?);
    // SAFETY: the vector outlives the buffer and its commands, and is not used meanwhile.
    let mut buffer = unsafe {
        let context = api::Context::retain_raw(CONTEXT.as_raw())?;
        let (flags, start) = (api::MemFlags::USE_HOST_PTR, host[1..].as_mut_ptr().cast());
        let mem = api::create_buffer_unchecked(&context, flags, 80_000, start)?;
        Buffer::<u32>::from_raw(&CONTEXT, mem.into_raw())?
    };
    for _ in 0..2 {
        // SAFETY: there is a vector per work-item.
        unsafe { twice.launch(&queue, 5000, (&mut buffer,))? };
    }
    #[cfg(feature = "algorithms")]
    assert_eq!(
        opencl_rt::algorithms::sum(&queue, &buffer)?,
        4 * 200_010_000
    );
    assert!(
        queue
            .download(&buffer)?
            .into_iter()
            .eq((1..=20_000).map(|at| 4 * at))
    );
    Ok(())
}

#[test]
fn a_slice_of_an_adopted_sub_buffer_is_an_argument() -> Outcome {
    let (queue, mut twice) = (queue(), CONTEXT.program(TWICE).build()?.kernel("twice")?);
    let parent = queue.upload(&[1u32; 4096])?;
    // SAFETY: the parent is not used while the adopted part is. There is a vector per work-item.
    unsafe {
        let part = parent.sub_buffer(1024..3072)?;
        let mut part = Buffer::<u32>::from_raw(&CONTEXT, retained!(Mem, part))?;
        twice.launch(&queue, 2, (&mut part.slice_mut(..10)?,))?;
        twice.launch(&queue, 1, (&mut part.slice_mut(1024..)?,))?;
        twice.launch(&queue, 1, (&mut part,))?;
        refused!(
            part.sub_buffer(..10),
            InvalidInput,
            "adopted as a sub-buffer"
        );
        queue.finish()?;
    }
    let found = queue.download(&parent)?;
    assert_eq!(
        [1023, 1024, 1031, 1032, 2051, 2052].map(|at| found[at]),
        [1, 4, 2, 1, 2, 1]
    );
    Ok(())
}
