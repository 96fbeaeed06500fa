//! The Rust types of pixels.

use bytemuck::Pod;

use crate::error::{Error, Result};
use crate::sys::api::{ChannelType, ImageFormat};

/// The Rust type of an image's pixels: `u8`, `i8`, `u16`, `i16`, `u32`, `i32` or `f32`, or an array
/// of one with an entry per channel.
///
/// The scalar is what the format stores: `u8` for `UNORM_INT8` and `UNSIGNED_INT8`, the bits in a
/// `u16` for `HALF_FLOAT` (or, with the feature `half`, an `f16`), and one `u16` or `u32` per pixel for the packed types. The trait is sealed.
pub trait Pixel: Pod + Channel {}

pub trait Channel {
    /// The channel types that are stored as this scalar.
    #[doc(hidden)]
    const TYPES: &[ChannelType];
}

macro_rules! pixels {
    ($($scalar:ty: $($name:ident)*;)*) => {$(
        impl Channel for $scalar {
            const TYPES: &[ChannelType] = &[$(ChannelType::$name),*];
        }
        impl<const N: usize> Channel for [$scalar; N] {
            const TYPES: &[ChannelType] = <$scalar>::TYPES;
        }
        impl Pixel for $scalar {}
        impl<const N: usize> Pixel for [$scalar; N] where Self: Pod {}
    )*};
}

pixels! {
    u8: UNORM_INT8 UNSIGNED_INT8;
    i8: SNORM_INT8 SIGNED_INT8;
    u16: UNORM_INT16 UNSIGNED_INT16 HALF_FLOAT UNORM_SHORT_565 UNORM_SHORT_555;
    i16: SNORM_INT16 SIGNED_INT16;
    u32: UNSIGNED_INT32 UNORM_INT_101010 UNORM_INT_101010_2;
    i32: SIGNED_INT32;
    f32: FLOAT;
}
#[cfg(feature = "half")]
pixels!(half::f16: HALF_FLOAT;);

/// A pixel type, for code that is not generic.
#[derive(Clone, Copy)]
pub(super) struct PixelType {
    name: &'static str,
    pub(super) size: usize,
    types: &'static [ChannelType],
}

impl PixelType {
    pub(super) fn of<P: Pixel>() -> Self {
        Self {
            name: std::any::type_name::<P>(),
            size: size_of::<P>(),
            types: P::TYPES,
        }
    }

    pub(super) fn fits(&self, format: &ImageFormat) -> bool {
        self.types.contains(&format.channel_type) && format.pixel_size() == Some(self.size)
    }

    pub(super) fn check(&self, call: &'static str, format: &ImageFormat) -> Result<()> {
        if self.fits(format) {
            return Ok(());
        }
        Err(Error::invalid(
            call,
            format!("`{}` is not a pixel of {format:?}", self.name),
        ))
    }
}
