//! The layer plays a driver that shares with OpenGL, and records the arguments that reach it.

use std::ffi::{CStr, c_void};
use std::slice::{from_raw_parts, from_ref};
use std::sync::mpsc::channel;

use opencl_rt_sys::api::ext::KhrGlSharing;
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;

#[test]
fn objects_are_created_from_the_names_given() {
    let (session, rig) = crate::start();
    let (sender, seen) = channel();
    let stand_in = rig.buffer(&[0u8]);
    let address = stand_in.as_raw() as u64;
    session.hook(move |call| {
        call.name.starts_with("clCreateFromGL").then(|| {
            let names = [
                "flags",
                "bufobj",
                "renderbuffer",
                "target",
                "miplevel",
                "texture",
            ];
            sender
                .send((
                    call.name,
                    call.first(),
                    names.map(|name| call.get(name).unwrap_or(0)),
                ))
                .unwrap();
            // SAFETY: the buffer is live, and this is the reference that the caller will own.
            unsafe { clRetainMemObject(address as cl_mem) };
            call.fail(CL_SUCCESS);
            address
        })
    });
    let (context, flags) = (&rig.context, MemFlags::READ_ONLY);
    // SAFETY: the layer answers, and uses no OpenGL.
    let made = unsafe {
        [
            create_from_gl_buffer(context, flags, 11),
            create_from_gl_renderbuffer(context, flags, 12),
            create_from_gl_texture(context, flags, 0xde1, 1, 13),
            create_from_gl_texture_2d(context, flags, 0xde1, 2, 14),
            create_from_gl_texture_3d(context, flags, 0x806f, 3, 15),
        ]
    };
    assert!(made.iter().all(|mem| mem.as_ref() == Ok(&stand_in)));
    let context = context.as_raw() as u64;
    let expected = [
        ("clCreateFromGLBuffer", context, [4, 11, 0, 0, 0, 0]),
        ("clCreateFromGLRenderbuffer", context, [4, 0, 12, 0, 0, 0]),
        ("clCreateFromGLTexture", context, [4, 0, 0, 0xde1, 1, 13]),
        ("clCreateFromGLTexture2D", context, [4, 0, 0, 0xde1, 2, 14]),
        ("clCreateFromGLTexture3D", context, [4, 0, 0, 0x806f, 3, 15]),
    ];
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn objects_are_described() {
    let (session, rig) = crate::start();
    let mem = rig.buffer(&[0u8]);
    session.hook(|call| match call.name {
        "clGetGLObjectInfo" => {
            // SAFETY: both parameters are numbers.
            unsafe {
                call.write("gl_object_type", CL_GL_OBJECT_TEXTURE2D);
                call.write("gl_object_name", 42u32);
            }
            Some(0)
        }
        "clGetGLTextureInfo" => Some(call.reply(&(call.arg("param_name") as u32).to_ne_bytes())),
        _ => None,
    });
    // SAFETY: the layer answers, and uses no OpenGL.
    unsafe {
        assert_eq!(
            get_gl_object_info(&mem).unwrap(),
            (GlObjectType::TEXTURE2D, 42)
        );
        assert_eq!(
            get_gl_texture_info(&mem, info::GL_TEXTURE_TARGET).unwrap(),
            CL_GL_TEXTURE_TARGET
        );
    }
}

#[test]
fn acquire_and_release_pass_their_lists() {
    let (session, rig) = crate::start();
    let objects = [rig.buffer(&[0u8]), rig.buffer(&[0u8])];
    let marker = enqueue_marker(&rig.queue).unwrap();
    let (sender, seen) = channel();
    session.hook(move |call| {
        call.name.ends_with("GLObjects").then(|| {
            let list = |name, len| {
                let start = call.pointer::<usize>(name);
                // SAFETY: each list has as many handles as its count says.
                (!start.is_null())
                    .then(|| unsafe { from_raw_parts(start, call.arg(len) as usize) }.to_vec())
            };
            let lists = (
                list("mem_objects", "num_objects"),
                list("event_wait_list", "num_events_in_wait_list"),
            );
            sender
                .send((call.name, lists, call.arg("event") != 0))
                .unwrap();
            0
        })
    });
    // SAFETY: the layer answers, and uses no OpenGL.
    unsafe {
        enqueue_acquire_gl_objects(&rig.queue, &objects, from_ref(&marker), Some(&mut None))
            .unwrap();
        enqueue_release_gl_objects(&rig.queue, &objects[1..], &[], None).unwrap();
    }
    let [a, b] = objects.each_ref().map(|mem| mem.as_raw().addr());
    let expected = [
        (
            "clEnqueueAcquireGLObjects",
            (Some(vec![a, b]), Some(vec![marker.as_raw().addr()])),
            true,
        ),
        ("clEnqueueReleaseGLObjects", (Some(vec![b]), None), false),
    ];
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), expected);
}

/// Answers with the device that the test passed as its OpenGL context.
unsafe extern "system" fn context_info(
    properties: *const cl_context_properties,
    name: cl_gl_context_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the test passes two pairs and their terminator, and the slice form room for a reply.
    unsafe {
        let &[CL_CONTEXT_PLATFORM, _, CL_GL_CONTEXT_KHR, device, 0] = from_raw_parts(properties, 5)
        else {
            return CL_INVALID_PROPERTY;
        };
        *size_ret = if name == CL_DEVICES_FOR_GL_CONTEXT_KHR {
            size_of::<isize>()
        } else {
            0
        };
        if size > 0 {
            *value.cast() = device;
        }
    }
    CL_SUCCESS
}

#[test]
fn the_devices_of_a_gl_context_are_listed() {
    let (session, rig) = crate::start();
    assert!(KhrGlSharing::load(&rig.platform).is_err());
    session.hook(|call| {
        if call.name == "clGetExtensionFunctionAddressForPlatform" {
            // SAFETY: `func_name` is a C string.
            let name = unsafe { CStr::from_ptr(call.pointer("func_name")) };
            return (name == c"clGetGLContextInfoKHR").then_some(context_info as *const () as u64);
        }
        (call.get("param_name") == Some(CL_DEVICE_EXTENSIONS.into()))
            .then(|| call.reply(b"cl_khr_gl_sharing\0"))
    });
    let table = KhrGlSharing::load(&rig.platform).unwrap();
    // SAFETY: the function above answers, and uses no OpenGL.
    unsafe {
        let properties = ContextProperties::new().platform(&rig.platform);
        let properties = properties.with_raw(CL_GL_CONTEXT_KHR, &[rig.device.as_raw() as isize]);
        let devices = table.get_gl_context_info_khr(&properties, info::DEVICES_FOR_GL_CONTEXT_KHR);
        assert_eq!(devices.unwrap(), from_ref(&rig.device));
        let current =
            table.get_gl_context_info_khr(&properties, info::CURRENT_DEVICE_FOR_GL_CONTEXT_KHR);
        assert_eq!(current.unwrap(), None);
    }
}
