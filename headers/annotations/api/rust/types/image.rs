//! Describing an image.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use opencl_rt_core::marshal::convert::{ToRaw, plain};

use crate::api::{ChannelOrder, ChannelType, Mem, MemObjectType};
use crate::{
    CL_A, CL_ABGR, CL_ARGB, CL_BGRA, CL_DEPTH, CL_FLOAT, CL_HALF_FLOAT, CL_INTENSITY, CL_LUMINANCE,
    CL_R, CL_RA, CL_RG, CL_RGB, CL_RGBA, CL_RGBx, CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32,
    CL_SNORM_INT8, CL_SNORM_INT16, CL_UNORM_INT_101010, CL_UNORM_INT_101010_2, CL_UNORM_INT8,
    CL_UNORM_INT16, CL_UNORM_SHORT_555, CL_UNORM_SHORT_565, CL_UNSIGNED_INT8, CL_UNSIGNED_INT16,
    CL_UNSIGNED_INT32, CL_sBGRA, CL_sRGBA, cl_image_desc, cl_image_format,
};

/// The channels of a pixel, and the type of each.
#[doc(alias = "cl_image_format")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct ImageFormat {
    /// Which channels there are, in memory order.
    pub channel_order: ChannelOrder,
    /// How a channel is stored.
    pub channel_type: ChannelType,
}

impl ImageFormat {
    /// The size of a pixel in bytes, for the formats on which all drivers agree.
    pub fn pixel_size(&self) -> Option<usize> {
        let (order, kind) = (self.channel_order.as_raw(), self.channel_type.as_raw());
        let channel = match (kind, order) {
            (CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555, CL_RGB | CL_RGBx) => return Some(2),
            (CL_UNORM_INT_101010, CL_RGB | CL_RGBx) | (CL_UNORM_INT_101010_2, CL_RGBA) => {
                return Some(4);
            }
            (CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8, _) => 1,
            (CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16, _) => 2,
            (CL_HALF_FLOAT, _) => 2,
            (CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT, _) => 4,
            _ => return None,
        };
        match order {
            CL_R | CL_A | CL_INTENSITY | CL_LUMINANCE | CL_DEPTH => Some(channel),
            CL_RG | CL_RA => Some(2 * channel),
            CL_RGBA | CL_BGRA | CL_ARGB | CL_ABGR | CL_sRGBA | CL_sBGRA => Some(4 * channel),
            _ => None,
        }
    }
}

plain!(unsafe impl for ImageFormat as cl_image_format);

impl ToRaw<*const cl_image_format> for ImageFormat {
    #[inline]
    fn to_raw(&self) -> *const cl_image_format {
        ptr::from_ref(self).cast()
    }
}

/// The type and the sizes of an image.
#[doc(alias = "cl_image_desc")]
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ImageDesc<'a>(cl_image_desc, PhantomData<&'a Mem>);

impl<'a> ImageDesc<'a> {
    /// An image with a width, a height and a depth in pixels. Those that the type lacks are 0 or 1.
    pub fn new(
        image_type: MemObjectType,
        [image_width, image_height, image_depth]: [usize; 3],
    ) -> Self {
        let raw = cl_image_desc {
            image_type: image_type.as_raw(),
            image_width,
            image_height,
            image_depth,
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: ptr::null_mut(),
        };
        Self(raw, PhantomData)
    }

    /// Sets how many images an array has.
    pub fn array_size(mut self, size: usize) -> Self {
        self.0.image_array_size = size;
        self
    }

    /// Sets the bytes from one row of the data to the next, and from one slice to the next. Zero
    /// means tightly packed.
    pub fn pitches(mut self, row: usize, slice: usize) -> Self {
        (self.0.image_row_pitch, self.0.image_slice_pitch) = (row, slice);
        self
    }

    /// Makes the image a view of another memory object. Only the `_unchecked` functions take that.
    pub fn buffer(mut self, buffer: &'a Mem) -> Self {
        self.0.buffer = buffer.as_raw();
        self
    }

    /// The C struct.
    pub fn as_raw(&self) -> &cl_image_desc {
        &self.0
    }
}

impl ToRaw<*const cl_image_desc> for ImageDesc<'_> {
    #[inline]
    fn to_raw(&self) -> *const cl_image_desc {
        &raw const self.0
    }
}

/// The red, green, blue and alpha of a fill. Make it from `[i32; 4]` or `[u32; 4]` for an image
/// of unnormalised integers, and from `[f32; 4]` for any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct FillColor([u32; 4]);

impl From<[u32; 4]> for FillColor {
    fn from(color: [u32; 4]) -> Self {
        Self(color)
    }
}

impl From<[i32; 4]> for FillColor {
    fn from(color: [i32; 4]) -> Self {
        Self(color.map(i32::cast_unsigned))
    }
}

impl From<[f32; 4]> for FillColor {
    fn from(color: [f32; 4]) -> Self {
        Self(color.map(f32::to_bits))
    }
}

impl ToRaw<*const c_void> for FillColor {
    #[inline]
    fn to_raw(&self) -> *const c_void {
        ptr::from_ref(self).cast()
    }
}
