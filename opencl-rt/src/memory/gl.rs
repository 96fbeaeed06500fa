//! Buffers and images that belong to OpenGL.

use std::fmt;
use std::slice;
use std::sync::Arc;

use super::image::Pixels;
use super::pixel::PixelType;
use super::{Bytes, Storage};
use crate::error::During;
use crate::queue::{Access, Holder, Mode};
use crate::sys::{self, api};
use crate::{Buffer, Capability, Context, Error, Image, Memory, Pixel, Pod, Queue, Result, lock};

fn share(
    call: &'static str,
    context: &Context,
    create: &dyn Fn(&api::Context, api::MemFlags) -> api::Result<api::Mem>,
) -> Result<sys::cl_mem> {
    context.require(call, Capability::GlSharing)?;
    Ok(create(&context.0.raw, api::MemFlags::READ_WRITE)
        .during(call, &"an OpenGL object")?
        .into_raw())
}

fn lend_to_gl(storage: &Storage) {
    lock(&storage.usage).hold(Holder::Gl, 0..storage.bytes);
}

impl<T: Pod> Buffer<T> {
    /// Shares an OpenGL buffer object. Commands can use it only under [`Queue::acquire_gl`].
    ///
    /// # Safety
    ///
    /// `context` was built with the [properties](crate::ContextBuilder::raw_property) of a live
    /// OpenGL context, in which `name` is an initialised buffer that is neither deleted nor resized
    /// while shared. OpenGL has finished with it before each acquire, and leaves it alone until the
    /// guard is gone.
    #[doc(alias = "clCreateFromGLBuffer")]
    pub unsafe fn from_gl(context: &Context, name: u32) -> Result<Self> {
        const CALL: &str = "Buffer::from_gl";
        // SAFETY: the caller vouches for the object.
        let raw = share(CALL, context, &|context, flags| unsafe {
            api::create_from_gl_buffer(context, flags, name)
        })?;
        // SAFETY: the handle is new, and the hold keeps commands away while OpenGL has the memory.
        let bytes = unsafe { Bytes::adopt(CALL, context, raw, size_of::<T>())? };
        lend_to_gl(&bytes.storage);
        Ok(Self::new(bytes))
    }
}

impl<T: Pixel> Image<T> {
    /// Shares one mipmap level of an OpenGL texture. `target` is `GL_TEXTURE_2D` or its kin.
    ///
    /// # Safety
    ///
    /// As for [`Buffer::from_gl`], with a complete texture.
    #[doc(alias = "clCreateFromGLTexture")]
    pub unsafe fn from_gl_texture(
        context: &Context,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the object.
        Self::shared(
            "Image::from_gl_texture",
            context,
            &|context, flags| unsafe {
                api::create_from_gl_texture(context, flags, target, level, name)
            },
        )
    }

    /// Shares an OpenGL renderbuffer.
    ///
    /// # Safety
    ///
    /// As for [`Buffer::from_gl`], with a renderbuffer.
    #[doc(alias = "clCreateFromGLRenderbuffer")]
    pub unsafe fn from_gl_renderbuffer(context: &Context, name: u32) -> Result<Self> {
        // SAFETY: the caller vouches for the object.
        Self::shared(
            "Image::from_gl_renderbuffer",
            context,
            &|context, flags| unsafe { api::create_from_gl_renderbuffer(context, flags, name) },
        )
    }

    fn shared(
        call: &'static str,
        context: &Context,
        create: &dyn Fn(&api::Context, api::MemFlags) -> api::Result<api::Mem>,
    ) -> Result<Self> {
        let raw = share(call, context, create)?;
        // SAFETY: the handle is new, and the hold keeps commands away while OpenGL has the memory.
        let pixels = unsafe { Pixels::adopt(call, context, raw, PixelType::of::<T>())? };
        lend_to_gl(&pixels.storage);
        Ok(Self::new(pixels))
    }
}

impl Queue {
    /// Takes a shared buffer or image from OpenGL, all of it, until the guard is dropped. Without
    /// a guard, commands on it fail with [`Error::InUse`].
    #[doc(alias = "clEnqueueAcquireGLObjects")]
    pub fn acquire_gl(&self, memory: &impl Memory) -> Result<GlGuard> {
        GlGuard::new(self, memory.place().storage)
    }
}

/// Keeps an object away from OpenGL. Dropping it hands the object back and waits for that, so that
/// OpenGL may use it at once.
#[must_use = "dropping the guard hands the object back to OpenGL"]
pub struct GlGuard {
    queue: Queue,
    storage: Option<Arc<Storage>>,
}

fn whole(storage: &Storage) -> Access<'_> {
    Access {
        storage,
        bytes: 0..storage.bytes,
        writes: true,
        by_holder: true,
    }
}

impl GlGuard {
    fn new(queue: &Queue, storage: &Arc<Storage>) -> Result<Self> {
        const CALL: &str = "Queue::acquire_gl";
        let refuse = || {
            Error::invalid(
                CALL,
                format!("{storage} is acquired already, or not shared"),
            )
        };
        let mem = storage.mem().ok_or_else(refuse)?;
        let all = 0..storage.bytes;
        {
            // Swapping the holder keeps both commands and a second acquire away meanwhile.
            let mut usage = lock(&storage.usage);
            if !usage.is_held_by(Holder::Gl) {
                return Err(refuse());
            }
            usage.release(Holder::Gl, &all);
            usage.hold(Holder::WriteMap, all.clone());
        }
        // SAFETY: whoever shared the object promised that OpenGL has finished with it by now.
        let acquired = queue.command(
            CALL,
            Mode::Detached,
            &[whole(storage)],
            &mut |raw, event| unsafe {
                api::enqueue_acquire_gl_objects(raw, slice::from_ref(mem), &[], event)
            },
        );
        if acquired.is_err() {
            lend_to_gl(storage);
        }
        lock(&storage.usage).release(Holder::WriteMap, &all);
        acquired.map(|_| Self {
            queue: queue.clone(),
            storage: Some(storage.clone()),
        })
    }

    /// Hands the object back as dropping does, but reports an error. After a drop that fails, the
    /// queue fails instead.
    #[doc(alias = "clEnqueueReleaseGLObjects")]
    pub fn release(mut self) -> Result<()> {
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        const CALL: &str = "GlGuard::release";
        let Some(storage) = self.storage.take() else {
            return Ok(());
        };
        let mems = storage.mem().map_or(&[][..], slice::from_ref);
        {
            let mut usage = lock(&storage.usage);
            usage.admit(CALL, &whole(&storage))?;
            usage.hold(Holder::Gl, 0..storage.bytes);
        }
        // SAFETY: the object is acquired and not mapped, and the hold refuses later commands.
        self.queue
            .command_and_wait(CALL, whole(&storage), &mut |raw, event| unsafe {
                api::enqueue_release_gl_objects(raw, mems, &[], event)
            })
    }
}

impl Drop for GlGuard {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            self.queue.timeline.fail(error.to_string());
        }
    }
}

impl fmt::Debug for GlGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GlGuard").finish_non_exhaustive()
    }
}
