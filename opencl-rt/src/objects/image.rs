//! Images with typed pixels.

use std::marker::PhantomData;
use std::ops::Range;

use super::view::memory_object;
use super::{Context, Pixel, Queue, View, ViewMut, pixel};
use crate::alloc::{
    AsRegion, Backing, ImageLayout, ImageShape, MemObject, Region, supported_formats,
};
use crate::error::{Error, Result};
use crate::sys;
use crate::sys::api::{ImageFormat, MemFlags};
use crate::transfer::Initialise;
use crate::util::bytes;

/// An image in device memory, whose pixels the host sees as `T`. Needs
/// [`Capability::Images`](crate::Capability::Images).
///
/// A [`Queue`] reads, writes, fills, copies and maps it as it does a buffer. With some formats, such
/// as sRGB, a device's kernels can only read it, or only write it. The other launch is an error.
///
/// ```
/// use opencl_rt::{ChannelOrder, ChannelType, Image, ImageFormat, ImageShape};
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
///
/// let format = ImageFormat { channel_order: ChannelOrder::RGBA, channel_type: ChannelType::UNORM_INT8 };
/// let mut image: Image<[u8; 4]> = Image::zeros(&queue, ImageShape::D2([2, 2]), format)?;
/// queue.fill(&mut image.rect_mut([1..2, 0..2])?, [255; 4])?;
/// assert_eq!(queue.download(&image)?, [[0; 4], [255; 4], [0; 4], [255; 4]]);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
pub struct Image<T> {
    pub(super) object: MemObject,
    layout: ImageLayout,
    context: Context,
    pixel: PhantomData<T>,
}

memory_object!(Image<Pixel>);

impl<T: Pixel> Image<T> {
    fn new(context: &Context, object: MemObject, layout: ImageLayout) -> Self {
        Self {
            object,
            layout,
            context: context.clone(),
            pixel: PhantomData,
        }
    }

    fn create(
        call: &'static str,
        queue: &Queue,
        shape: ImageShape,
        format: ImageFormat,
        initialise: Initialise<'_>,
    ) -> Result<Self> {
        let (context, pixel) = (queue.context(), size_of::<T>());
        pixel::check::<T>(call, &format)?;
        let layout = ImageLayout::new(call, context.driver(), queue.device(), shape, format)?;
        let allocate = || {
            context
                .allocator()
                .image(call, &queue.timeline, layout, pixel)
        };
        let object = queue
            .transfers(call)
            .create(&allocate, pixel, shape.parts().2, initialise)?;
        Ok(Self::new(context, object, layout))
    }

    /// # Safety
    ///
    /// As for [`Self::from_raw`].
    pub(super) unsafe fn adopt(
        call: &'static str,
        context: &Context,
        raw: sys::cl_mem,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let (mem, kind, _) = unsafe { context.allocator().adopt(call, raw)? };
        let layout = ImageLayout::of(call, &mem, kind)?;
        pixel::check::<T>(call, &layout.format)?;
        let bytes = layout.byte_len(call, size_of::<T>())?;
        let object = (context.allocator()).object(Backing::Image(mem, layout), bytes);
        object.storage.show_to_c();
        Ok(Self::new(context, object, layout))
    }

    fn crop(&self, call: &'static str, ranges: &[Range<usize>]) -> Result<Region<'_>> {
        let (shape, all) = (self.shape(), self.region());
        if ranges.len() != shape.parts().1 {
            let reason = format!("{ranges:?} is not a range per side of {shape:?}");
            return Err(Error::invalid(call, reason));
        }
        Ok(all.with(all.grid.crop(call, ranges)?))
    }

    /// A new image of zeroed pixels. Fails if `T` is not a pixel of `format`, or a side is 0.
    #[doc(alias = "clCreateImage")]
    pub fn zeros(queue: &Queue, shape: ImageShape, format: ImageFormat) -> Result<Self> {
        const CALL: &str = "Image::zeros";
        Self::create(CALL, queue, shape, format, &|all| {
            queue.transfers(CALL).fill_with_zeros(all)
        })
    }

    /// A new image that holds a copy of `pixels`, row after row.
    pub fn upload(
        queue: &Queue,
        shape: ImageShape,
        format: ImageFormat,
        pixels: &[T],
    ) -> Result<Self> {
        const CALL: &str = "Image::upload";
        Self::create(CALL, queue, shape, format, &|all| {
            Error::same_len(CALL, pixels.len(), all.len())?;
            queue.transfers(CALL).write(all, bytes(pixels))
        })
    }

    /// The formats with pixels of `T` that kernels of `context` can both read and write, for this
    /// kind of shape.
    #[doc(alias = "clGetSupportedImageFormats")]
    pub fn supported_formats(context: &Context, shape: ImageShape) -> Result<Vec<ImageFormat>> {
        const CALL: &str = "Image::supported_formats";
        let mut formats = supported_formats(CALL, context.driver(), shape, MemFlags::READ_WRITE)?;
        formats.retain(pixel::fits::<T>);
        Ok(formats)
    }

    /// The image's kind and size.
    pub fn shape(&self) -> ImageShape {
        self.layout.shape
    }

    /// How the pixels are stored.
    pub fn format(&self) -> ImageFormat {
        self.layout.format
    }

    /// A box of the image, for a queue to read: one range per number in its shape.
    pub fn rect<const N: usize>(&self, ranges: [Range<usize>; N]) -> Result<View<'_, T>> {
        self.crop("Image::rect", &ranges).map(View::new)
    }

    /// As [`rect`](Self::rect), for a queue to write.
    pub fn rect_mut<const N: usize>(
        &mut self,
        ranges: [Range<usize>; N],
    ) -> Result<ViewMut<'_, T>> {
        self.crop("Image::rect_mut", &ranges).map(ViewMut::new)
    }

    /// The C handle, valid while this image lives.
    pub fn as_raw(&self) -> sys::cl_mem {
        self.object.lend_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// As for [`Buffer::from_raw`](crate::Buffer::from_raw).
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::adopt("Image::from_raw", context, raw) }
    }
}

impl<T> AsRegion for Image<T> {
    fn region(&self) -> Region<'_> {
        self.object
            .region(size_of::<T>(), self.layout.shape.parts().2)
    }
}
