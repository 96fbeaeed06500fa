//! Images with typed pixels.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::pixel::PixelType;
use super::view::memory_object;
use super::{Backing, Grid, Pixel, Place, Sealed, Storage, View, ViewMut, byte_len};
use crate::error::During;
use crate::sys::api::MemObjectType;
use crate::sys::{self, api};
use crate::{Capability, Context, Error, ImageFormat, Queue, Result, info};

/// The kind of an [`Image`] and its size in pixels, x first. An array's last number counts layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageShape {
    /// An `image1d_t`.
    D1(usize),
    /// An `image2d_t`.
    D2([usize; 2]),
    /// An `image3d_t`.
    D3([usize; 3]),
    /// An `image1d_array_t`.
    D1Array([usize; 2]),
    /// An `image2d_array_t`.
    D2Array([usize; 3]),
}

impl ImageShape {
    /// The object type, the number of axes and the sides, in the order of OpenCL's regions.
    fn parts(self) -> (MemObjectType, usize, [usize; 3]) {
        match self {
            Self::D1(width) => (MemObjectType::IMAGE1D, 1, [width, 1, 1]),
            Self::D2([width, height]) => (MemObjectType::IMAGE2D, 2, [width, height, 1]),
            Self::D3(sides) => (MemObjectType::IMAGE3D, 3, sides),
            Self::D1Array([width, layers]) => (MemObjectType::IMAGE1D_ARRAY, 2, [width, layers, 1]),
            Self::D2Array(sides) => (MemObjectType::IMAGE2D_ARRAY, 3, sides),
        }
    }

    /// How the name of the OpenCL C type begins. A depth image has `depth_t` where others have `t`.
    pub(crate) fn type_stem(self) -> &'static str {
        match self {
            Self::D1(_) => "image1d_",
            Self::D2(_) => "image2d_",
            Self::D3(_) => "image3d_",
            Self::D1Array(_) => "image1d_array_",
            Self::D2Array(_) => "image2d_array_",
        }
    }

    fn description(self) -> api::ImageDesc<'static> {
        let (kind, _, [x, y, z]) = self.parts();
        match self {
            Self::D1Array(_) => api::ImageDesc::new(kind, [x, 1, 1]).array_size(y),
            Self::D2Array(_) => api::ImageDesc::new(kind, [x, y, 1]).array_size(z),
            _ => api::ImageDesc::new(kind, [x, y, z]),
        }
    }

    /// Checks the sides against the limits of the queue's device, which not every driver does.
    fn check(self, call: &'static str, queue: &Queue) -> Result<()> {
        use info::*;
        let (width, height) = (DEVICE_IMAGE2D_MAX_WIDTH, DEVICE_IMAGE2D_MAX_HEIGHT);
        let keys = match self {
            Self::D1(_) | Self::D2(_) => [width, height, height],
            Self::D1Array(_) => [width, DEVICE_IMAGE_MAX_ARRAY_SIZE, height],
            Self::D2Array(_) => [width, height, DEVICE_IMAGE_MAX_ARRAY_SIZE],
            Self::D3(_) => [
                DEVICE_IMAGE3D_MAX_WIDTH,
                DEVICE_IMAGE3D_MAX_HEIGHT,
                DEVICE_IMAGE3D_MAX_DEPTH,
            ],
        };
        for (side, key) in self.parts().2.into_iter().zip(keys) {
            let limit = queue.device().info(key)?;
            if !(1..=limit).contains(&side) {
                let reason =
                    format!("{self:?} has a side of {side}; the device allows 1 to {limit}");
                return Err(Error::invalid(call, reason));
            }
        }
        Ok(())
    }
}

/// An image in device memory, whose pixels the host sees as `T`. Needs [`Capability::Images`].
///
/// A [`Queue`] reads, writes, fills, copies and maps it as it does a buffer.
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
    pub(crate) pixels: Pixels,
    pixel: PhantomData<T>,
}

/// An image with its pixel type erased.
pub(crate) struct Pixels {
    pub(crate) storage: Arc<Storage>,
    pub(crate) shape: ImageShape,
    format: ImageFormat,
}

impl Pixels {
    fn new(
        call: &'static str,
        queue: &Queue,
        (shape, format, pixel): (ImageShape, ImageFormat, PixelType),
        initialise: &dyn Fn(Place<'_>) -> Result<()>,
    ) -> Result<Self> {
        let context = &queue.context;
        queue.device().require(call, Capability::Images)?;
        pixel.check(call, &format)?;
        shape.check(call, queue)?;
        if !formats(call, context, shape)?.contains(&format) {
            return Err(queue
                .device()
                .lacks(call, format!("{format:?} for {shape:?}")));
        }
        let bytes = shape
            .parts()
            .2
            .iter()
            .try_fold(pixel.size, |size, &side| byte_len(call, side, size))?;
        Storage::fits(call, queue, bytes)?;
        context.allocating(|| {
            let (flags, host) = (api::MemFlags::READ_WRITE, std::ptr::null_mut());
            // SAFETY: there is no host pointer, and `initialise` overwrites the contents.
            let mem = unsafe {
                api::create_image_unchecked(
                    &context.0.raw,
                    flags,
                    &format,
                    &shape.description(),
                    host,
                )
            };
            let mem = mem.during(call, &format_args!("an image of {shape:?}"))?;
            let storage = Storage::new(context, Backing::Image(mem), bytes);
            let image = Self {
                storage,
                shape,
                format,
            };
            initialise(image.place(pixel.size))?;
            Ok(image)
        })
    }

    /// # Safety
    ///
    /// As for [`Image::from_raw`].
    pub(super) unsafe fn adopt(
        call: &'static str,
        context: &Context,
        raw: sys::cl_mem,
        pixel: PixelType,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let (mem, kind, _) = unsafe { Storage::adopt(call, context, raw)? };
        let side = |key| api::get_image_info(&mem, key).during(call, &"an image");
        let (x, y) = (|| side(info::IMAGE_WIDTH), || side(info::IMAGE_HEIGHT));
        let shape = match kind {
            MemObjectType::IMAGE1D => ImageShape::D1(x()?),
            MemObjectType::IMAGE2D => ImageShape::D2([x()?, y()?]),
            MemObjectType::IMAGE3D => ImageShape::D3([x()?, y()?, side(info::IMAGE_DEPTH)?]),
            MemObjectType::IMAGE1D_ARRAY => {
                ImageShape::D1Array([x()?, side(info::IMAGE_ARRAY_SIZE)?])
            }
            MemObjectType::IMAGE2D_ARRAY => {
                ImageShape::D2Array([x()?, y()?, side(info::IMAGE_ARRAY_SIZE)?])
            }
            _ => {
                return Err(Error::invalid(
                    call,
                    format!("no `ImageShape` describes {kind:?}"),
                ));
            }
        };
        let format = api::get_image_info(&mem, info::IMAGE_FORMAT).during(call, &"an image")?;
        pixel.check(call, &format)?;
        let bytes = shape
            .parts()
            .2
            .iter()
            .try_fold(pixel.size, |size, &side| byte_len(call, side, size))?;
        Ok(Self {
            storage: Storage::new(context, Backing::Image(mem), bytes),
            shape,
            format,
        })
    }

    fn place(&self, pixel: usize) -> Place<'_> {
        Place {
            storage: &self.storage,
            grid: Grid::whole(pixel, 0, self.shape.parts().2),
        }
    }

    fn rect(&self, call: &'static str, pixel: usize, ranges: &[Range<usize>]) -> Result<Place<'_>> {
        let (shape, place) = (self.shape, self.place(pixel));
        if ranges.len() != shape.parts().1 {
            return Err(Error::invalid(
                call,
                format!("{ranges:?} is not a range per side of {shape:?}"),
            ));
        }
        Ok(place.with(place.grid.crop(call, ranges)?))
    }
}

fn formats(call: &'static str, context: &Context, shape: ImageShape) -> Result<Vec<ImageFormat>> {
    api::get_supported_image_formats(&context.0.raw, api::MemFlags::READ_WRITE, shape.parts().0)
        .during(call, &"a context")
}

memory_object!(Image<Pixel>);

impl<T: Pixel> Image<T> {
    pub(super) fn new(pixels: Pixels) -> Self {
        Self {
            pixels,
            pixel: PhantomData,
        }
    }

    /// A new image of zeroed pixels. Fails if `T` is not a pixel of `format`, or a side is 0.
    #[doc(alias = "clCreateImage")]
    pub fn zeros(queue: &Queue, shape: ImageShape, format: ImageFormat) -> Result<Self> {
        const CALL: &str = "Image::zeros";
        let zero = |place: Place<'_>| queue.fill_place(CALL, place, &[0]);
        Pixels::new(CALL, queue, (shape, format, PixelType::of::<T>()), &zero).map(Self::new)
    }

    /// A new image that holds a copy of `pixels`, row after row.
    pub fn upload(
        queue: &Queue,
        shape: ImageShape,
        format: ImageFormat,
        pixels: &[T],
    ) -> Result<Self> {
        const CALL: &str = "Image::upload";
        let write = |place: Place<'_>| {
            Error::same_len(CALL, pixels.len(), place.grid.len())?;
            queue.write_place(CALL, place, crate::transfer::bytes(pixels))
        };
        Pixels::new(CALL, queue, (shape, format, PixelType::of::<T>()), &write).map(Self::new)
    }

    /// The formats with pixels of `T` that `context` supports for this kind of shape.
    #[doc(alias = "clGetSupportedImageFormats")]
    pub fn supported_formats(context: &Context, shape: ImageShape) -> Result<Vec<ImageFormat>> {
        let mut formats = formats("Image::supported_formats", context, shape)?;
        formats.retain(|format| PixelType::of::<T>().fits(format));
        Ok(formats)
    }

    /// The image's kind and size.
    pub fn shape(&self) -> ImageShape {
        self.pixels.shape
    }

    /// How the pixels are stored.
    pub fn format(&self) -> ImageFormat {
        self.pixels.format
    }

    /// A box of the image, for a queue to read: one range per number in its shape.
    pub fn rect<const N: usize>(&self, ranges: [Range<usize>; N]) -> Result<View<'_, T>> {
        self.pixels
            .rect("Image::rect", size_of::<T>(), &ranges)
            .map(View::new)
    }

    /// As [`rect`](Self::rect), for a queue to write.
    pub fn rect_mut<const N: usize>(
        &mut self,
        ranges: [Range<usize>; N],
    ) -> Result<ViewMut<'_, T>> {
        self.pixels
            .rect("Image::rect_mut", size_of::<T>(), &ranges)
            .map(ViewMut::new)
    }

    /// The C handle, valid while this image lives.
    pub fn as_raw(&self) -> sys::cl_mem {
        self.pixels.storage.raw_mem()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// As for [`Buffer::from_raw`](crate::Buffer::from_raw).
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Pixels::adopt("Image::from_raw", context, raw, PixelType::of::<T>()) }
            .map(Self::new)
    }
}

impl<T> Sealed for Image<T> {
    fn place(&self) -> Place<'_> {
        self.pixels.place(size_of::<T>())
    }
}
