//! Versions, regions, and the other structs that cross as values.

use std::ffi::c_void;
use std::fmt::Debug;
use std::{fmt, ptr};

use opencl_rt_core::marshal;
use opencl_rt_core::marshal::convert::{FromRaw, Owner, ToRaw, plain};

use crate::CL_NAME_VERSION_MAX_NAME_SIZE;
use crate::api::Result;

/// A version of OpenCL or of an extension, ordered as versions are.
#[doc(alias = "cl_version")]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Version(u32);

impl Version {
    /// Packs the numbers into their 10, 10 and 12 bits.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self((major & 0x3ff) << 22 | (minor & 0x3ff) << 12 | patch & 0xfff)
    }

    /// Wraps a C value.
    pub const fn from_raw(raw: u32) -> Self {
        Self(raw)
    }

    /// The C value.
    pub const fn as_raw(self) -> u32 {
        self.0
    }

    /// The first number.
    pub const fn major(self) -> u32 {
        self.0 >> 22
    }

    /// The second number.
    pub const fn minor(self) -> u32 {
        self.0 >> 12 & 0x3ff
    }

    /// The third number.
    pub const fn patch(self) -> u32 {
        self.0 & 0xfff
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.minor(), self.patch())
    }
}

impl Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

plain!(unsafe impl for Version as u32);

/// An extension, a language, a feature or a built-in kernel, with its version.
#[doc(alias = "cl_name_version")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NameVersion {
    /// The name.
    pub name: String,
    /// The version.
    pub version: Version,
}

// SAFETY: any bits are an array of numbers.
unsafe impl FromRaw for NameVersion {
    // The layout of `cl_name_version`, which bindings for older versions lack.
    type Raw = [u32; 1 + CL_NAME_VERSION_MAX_NAME_SIZE / 4];

    unsafe fn adopt([version, name @ ..]: Self::Raw, _: Owner) -> Result<Self> {
        let name = marshal::args::lossy(name.map(u32::to_ne_bytes).as_flattened());
        Ok(Self {
            name,
            version: Version(version),
        })
    }
}

/// The part of a buffer that a sub-buffer shows.
#[doc(alias = "cl_buffer_region")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct BufferRegion {
    /// The offset in bytes, a multiple of the device's base address alignment.
    pub origin: usize,
    /// The size in bytes.
    pub size: usize,
}

impl ToRaw<*const c_void> for BufferRegion {
    #[inline]
    fn to_raw(&self) -> *const c_void {
        ptr::from_ref(self).cast()
    }
}

#[cfg(not(lacks = "cl_device_pci_bus_info_khr"))]
plain!(unsafe impl for crate::cl_device_pci_bus_info_khr as Self);

#[cfg(not(lacks = "cl_device_integer_dot_product_acceleration_properties_khr"))]
plain!(unsafe impl for crate::cl_device_integer_dot_product_acceleration_properties_khr as Self);

#[cfg(not(lacks = "cl_device_integer_dot_product_acceleration_properties"))]
plain!(unsafe impl for crate::cl_device_integer_dot_product_acceleration_properties as Self);

#[cfg(not(lacks = "cl_dx9_surface_info_khr"))]
plain!(unsafe impl for crate::cl_dx9_surface_info_khr as Self);

#[cfg(not(lacks = "cl_queue_family_properties_intel"))]
plain!(unsafe impl for crate::cl_queue_family_properties_intel as Self);
