//! The shapes and formats of images.

use std::fmt;

use super::byte_len;
use crate::device::{Capability, Device};
use crate::driver::Driver;
use crate::error::{During, Error, Result};
use crate::sys::api::{self, ImageFormat, MemFlags, MemObjectType, info};

/// The kind of an [`Image`](crate::Image) and its size in pixels, x first. An array's last number
/// counts layers.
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
    pub(crate) fn parts(self) -> (MemObjectType, usize, [usize; 3]) {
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

    pub(super) fn description(self) -> api::ImageDesc<'static> {
        let (kind, _, [x, y, z]) = self.parts();
        match self {
            Self::D1Array(_) => api::ImageDesc::new(kind, [x, 1, 1]).array_size(y),
            Self::D2Array(_) => api::ImageDesc::new(kind, [x, y, 1]).array_size(z),
            _ => api::ImageDesc::new(kind, [x, y, z]),
        }
    }

    /// Checks the sides against the limits of a device, which not every driver does.
    fn check(self, call: &'static str, device: &Device) -> Result<()> {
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
            let limit = device.info(key)?;
            if !(1..=limit).contains(&side) {
                let reason =
                    format!("{self:?} has a side of {side}; the device allows 1 to {limit}");
                return Err(Error::invalid(call, reason));
            }
        }
        Ok(())
    }

    /// The shape of an image that the driver has.
    fn of(call: &'static str, mem: &api::Mem, kind: MemObjectType) -> Result<Self> {
        let side = |key| api::get_image_info(mem, key).during(call, &"an image");
        let (x, y) = (|| side(info::IMAGE_WIDTH), || side(info::IMAGE_HEIGHT));
        let layers = || side(info::IMAGE_ARRAY_SIZE);
        Ok(match kind {
            MemObjectType::IMAGE1D => Self::D1(x()?),
            MemObjectType::IMAGE2D => Self::D2([x()?, y()?]),
            MemObjectType::IMAGE3D => Self::D3([x()?, y()?, side(info::IMAGE_DEPTH)?]),
            MemObjectType::IMAGE1D_ARRAY => Self::D1Array([x()?, layers()?]),
            MemObjectType::IMAGE2D_ARRAY => Self::D2Array([x()?, y()?, layers()?]),
            _ => {
                let reason = format!("no `ImageShape` describes {kind:?}");
                return Err(Error::invalid(call, reason));
            }
        })
    }
}

/// What the runtime knows of an image.
#[derive(Clone, Copy)]
pub(crate) struct ImageLayout {
    pub(crate) shape: ImageShape,
    pub(crate) format: ImageFormat,
    /// What kernels may do with it: `READ_WRITE`, `READ_ONLY` or `WRITE_ONLY`.
    pub(crate) kernel_access: MemFlags,
}

impl ImageLayout {
    /// The layout of a new image, with as much access for kernels as its format allows.
    pub(crate) fn new(
        call: &'static str,
        driver: &Driver,
        device: &Device,
        shape: ImageShape,
        format: ImageFormat,
    ) -> Result<Self> {
        device.require(call, Capability::Images)?;
        shape.check(call, device)?;
        for kernel_access in [
            MemFlags::READ_WRITE,
            MemFlags::READ_ONLY,
            MemFlags::WRITE_ONLY,
        ] {
            if supported_formats(call, driver, shape, kernel_access)?.contains(&format) {
                return Ok(Self {
                    shape,
                    format,
                    kernel_access,
                });
            }
        }
        Err(device.lacks(call, format!("{format:?} for {shape:?}")))
    }

    /// The layout of an image that the driver has.
    pub(crate) fn of(call: &'static str, mem: &api::Mem, kind: MemObjectType) -> Result<Self> {
        let shape = ImageShape::of(call, mem, kind)?;
        let flags = api::get_mem_object_info(mem, info::MEM_FLAGS).during(call, &"an image")?;
        let mut limited = [MemFlags::READ_ONLY, MemFlags::WRITE_ONLY].into_iter();
        Ok(Self {
            shape,
            format: api::get_image_info(mem, info::IMAGE_FORMAT).during(call, &"an image")?,
            kernel_access: (limited.find(|&access| flags.contains(access)))
                .unwrap_or(MemFlags::READ_WRITE),
        })
    }

    /// The size of the packed pixels, each of `pixel` bytes.
    pub(crate) fn byte_len(&self, call: &'static str, pixel: usize) -> Result<usize> {
        let mut sides = self.shape.parts().2.into_iter();
        sides.try_fold(pixel, |size, side| byte_len(call, side, size))
    }

    /// Whether this is an array of 1D images, which drivers treat unlike the other images.
    pub(crate) fn is_1d_array(&self) -> bool {
        matches!(self.shape, ImageShape::D1Array(_))
    }
}

impl fmt::Display for ImageLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, format, .. } = self;
        match self.kernel_access {
            MemFlags::READ_ONLY => {
                write!(f, "{shape:?} and {format:?}, which kernels can only read")
            }
            MemFlags::WRITE_ONLY => {
                write!(f, "{shape:?} and {format:?}, which kernels can only write")
            }
            _ => write!(f, "{shape:?}"),
        }
    }
}

pub(crate) fn supported_formats(
    call: &'static str,
    driver: &Driver,
    shape: ImageShape,
    kernel_access: MemFlags,
) -> Result<Vec<ImageFormat>> {
    api::get_supported_image_formats(&driver.raw, kernel_access, shape.parts().0)
        .during(call, &"a context")
}
