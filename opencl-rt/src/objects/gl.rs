//! Buffers and images that belong to OpenGL.

use bytemuck::Pod;

use super::{Buffer, Context, Image, Memory, Pixel, Queue};
use crate::alloc::MemObject;
use crate::device::Capability;
use crate::error::{During, Result};
use crate::sys::{self, api};
use crate::transfer::lend_to_gl;
use crate::util::debug_as;

/// Has `create` make an object of OpenGL's, and `adopt` take it over. Commands on it are then refused.
fn share<M: Memory>(
    call: &'static str,
    context: &Context,
    adopt: unsafe fn(&'static str, &Context, sys::cl_mem) -> Result<M>,
    create: impl FnOnce(&api::Context, api::MemFlags) -> api::Result<api::Mem>,
) -> Result<M> {
    context.driver().require(call, Capability::GlSharing)?;
    let mem = create(&context.driver().raw, api::MemFlags::READ_WRITE);
    let raw = mem.during(call, &"an OpenGL object")?.into_raw();
    // SAFETY: the handle is new, and the borrow keeps commands away while OpenGL has the memory.
    let memory = unsafe { adopt(call, context, raw)? };
    lend_to_gl(memory.region().storage);
    Ok(memory)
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
        share("Buffer::from_gl", context, Self::adopt, |context, flags| {
            // SAFETY: the caller vouches for the object.
            unsafe { api::create_from_gl_buffer(context, flags, name) }
        })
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
        const CALL: &str = "Image::from_gl_texture";
        // SAFETY: the caller vouches for the object.
        share(CALL, context, Self::adopt, |context, flags| unsafe {
            api::create_from_gl_texture(context, flags, target, level, name)
        })
    }

    /// Shares an OpenGL renderbuffer.
    ///
    /// # Safety
    ///
    /// As for [`Buffer::from_gl`], with a renderbuffer.
    #[doc(alias = "clCreateFromGLRenderbuffer")]
    pub unsafe fn from_gl_renderbuffer(context: &Context, name: u32) -> Result<Self> {
        const CALL: &str = "Image::from_gl_renderbuffer";
        // SAFETY: the caller vouches for the object.
        share(CALL, context, Self::adopt, |context, flags| unsafe {
            api::create_from_gl_renderbuffer(context, flags, name)
        })
    }
}

/// Keeps an object away from OpenGL. Dropping it hands the object back and waits for that, so that
/// OpenGL may use it at once.
#[must_use = "dropping the guard hands the object back to OpenGL"]
pub struct GlGuard {
    queue: Queue,
    /// `None` once it has been handed back.
    object: Option<MemObject>,
}

impl GlGuard {
    pub(super) fn acquire(queue: &Queue, object: MemObject) -> Result<Self> {
        queue.transfers("Queue::acquire_gl").acquire_gl(&object)?;
        Ok(Self {
            queue: queue.clone(),
            object: Some(object),
        })
    }

    /// Hands the object back as dropping does, but reports an error. After a drop that fails, the
    /// queue fails instead.
    #[doc(alias = "clEnqueueReleaseGLObjects")]
    pub fn release(mut self) -> Result<()> {
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        let transfers = self.queue.transfers("GlGuard::release");
        self.object
            .take()
            .map_or(Ok(()), |object| transfers.release_gl(&object))
    }
}

impl Drop for GlGuard {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            self.queue.timeline.fail(error.into());
        }
    }
}

debug_as!(|_: GlGuard| {});
