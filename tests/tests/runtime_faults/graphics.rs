//! The layer plays a driver that shares with OpenGL: ordinary objects stand in for GL's.

use std::sync::mpsc::channel;

use opencl_rt::sys::{self, cl_mem};
use opencl_rt::{Buffer, ChannelOrder, ChannelType, Error, Image, ImageFormat, ImageShape, Result};
use opencl_rt_tests::layer::Session;

use crate::builder;

#[test]
fn shared_objects_work_only_while_acquired() -> Result<()> {
    let session = Session::start();
    let queue = builder()?.build()?.queue()?;
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::UNORM_INT8,
    };
    let (vertices, texture) = (
        queue.upload(&[1, 2])?,
        Image::upload(&queue, ImageShape::D2([1, 1]), format, &[[9u8; 4]])?,
    );
    let [vertices_at, texture_at] = [vertices.as_raw(), texture.as_raw()].map(|raw| raw as u64);
    let (sender, seen) = channel();
    session.hook(move |call| {
        if call.name.starts_with("clCreateFromGL") {
            let name = ["bufobj", "texture", "renderbuffer"]
                .iter()
                .find_map(|name| call.get(name));
            sender.send((call.name, name.unwrap())).unwrap();
            let address = if name == Some(11) {
                vertices_at
            } else {
                texture_at
            };
            // SAFETY: the object is live, and this is the reference that the caller will own.
            unsafe { sys::clRetainMemObject(address as cl_mem) };
            call.fail(sys::CL_SUCCESS);
            return Some(address);
        }
        if call.name.ends_with("GLObjects") {
            // SAFETY: the list has an object, and the queue and the event's place are the caller's.
            return Some(unsafe {
                sender
                    .send((call.name, *call.pointer::<u64>("mem_objects")))
                    .unwrap();
                sys::clEnqueueMarkerWithWaitList(
                    call.pointer("command_queue"),
                    0,
                    std::ptr::null(),
                    call.pointer("event"),
                )
            } as u64);
        }
        (call.get("param_name") == Some(sys::CL_DEVICE_EXTENSIONS.into()))
            .then(|| call.reply(b"cl_khr_gl_sharing\0"))
    });
    let context = queue.context();
    // SAFETY: the layer answers, and the stand-ins are not used otherwise.
    let (mut buffer, image) = unsafe {
        Image::<[u8; 4]>::from_gl_renderbuffer(context, 13)?;
        (
            Buffer::<i32>::from_gl(context, 11)?,
            Image::<[u8; 4]>::from_gl_texture(context, 0xDE1, 0, 12)?,
        )
    };
    let is_lent = |result: Result<Vec<i32>>| matches!(result, Err(Error::InUse { .. }));
    assert!(is_lent(queue.download(&buffer)));

    let guard = queue.acquire_gl(&buffer)?;
    assert!(matches!(
        queue.acquire_gl(&buffer),
        Err(Error::InvalidInput { .. })
    ));
    queue.fill(&mut buffer.slice_mut(1..)?, 3)?;
    assert_eq!(queue.download(&buffer)?, [1, 3]);
    let part = buffer.sub_buffer(..1)?;
    drop(guard);
    assert!(is_lent(queue.download(&part)));

    let guard = queue.acquire_gl(&image)?;
    let map = queue.map(&image)?;
    assert!(
        matches!(guard.release(), Err(Error::InUse { .. })),
        "OpenGL must not get mapped memory"
    );
    assert_eq!(*map, [[9; 4]]);
    let expected = [
        ("clCreateFromGLRenderbuffer", 13),
        ("clCreateFromGLBuffer", 11),
        ("clCreateFromGLTexture", 12),
        ("clEnqueueAcquireGLObjects", vertices_at),
        ("clEnqueueReleaseGLObjects", vertices_at),
        ("clEnqueueAcquireGLObjects", texture_at),
    ];
    assert_eq!(Vec::from_iter(seen.try_iter()), expected);
    Ok(())
}
