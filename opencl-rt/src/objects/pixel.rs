//! The Rust types of pixels.

use std::any::type_name;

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

pub(super) fn fits<P: Pixel>(format: &ImageFormat) -> bool {
    P::TYPES.contains(&format.channel_type) && format.pixel_size() == Some(size_of::<P>())
}

pub(super) fn check<P: Pixel>(call: &'static str, format: &ImageFormat) -> Result<()> {
    if fits::<P>(format) {
        return Ok(());
    }
    let reason = format!("`{}` is not a pixel of {format:?}", type_name::<P>());
    Err(Error::invalid(call, reason))
}
