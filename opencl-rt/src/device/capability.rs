//! Optional features of a device.

use std::ffi::CStr;
use std::fmt;

use super::{Device, SvmKind};
use crate::error::{Error, Result};
use crate::sys::api::__private::shared::opencl_rt_core::library::Symbol;
use crate::sys::api::info;
use crate::sys::{self, api};

/// An optional feature. Ask with [`Device::supports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// `double` in kernels.
    Double,
    /// Arithmetic on `half` in kernels.
    Half,
    /// [`Image`](crate::Image) and [`Sampler`](crate::Sampler).
    Images,
    /// [`Svm`](crate::Svm) of this kind.
    Svm(SvmKind),
    /// [`Pipe`](crate::Pipe).
    Pipes,
    /// [`Context::program_from_il`](crate::Context::program_from_il) with SPIR-V.
    SpirV,
    /// [`Queue::launch_native`](crate::Queue::launch_native).
    NativeKernels,
    /// [`Device::partition`].
    SubDevices,
    /// Buffers and images shared with OpenGL.
    GlSharing,
    /// Sub-groups in kernels, be they OpenCL's own or Intel's.
    SubGroups,
    /// A work-group that does not divide the range, in a program of OpenCL C 2.0 or later.
    NonUniformWorkGroups,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Double => "double precision",
            Self::Half => "half precision",
            Self::Images => "images",
            Self::Svm(SvmKind::Coarse) => "coarse-grained shared virtual memory",
            Self::Svm(SvmKind::Fine) => "fine-grained shared virtual memory",
            Self::Svm(SvmKind::Atomic) => "atomics in shared virtual memory",
            Self::Pipes => "pipes",
            Self::SpirV => "SPIR-V",
            Self::NativeKernels => "native kernels",
            Self::SubDevices => "sub-devices",
            Self::GlSharing => "sharing with OpenGL",
            Self::SubGroups => "sub-groups",
            Self::NonUniformWorkGroups => "non-uniform work-groups",
        })
    }
}

/// The OpenCL library can be older than the driver behind it, as Wine's is.
fn library_has(function: &'static CStr) -> bool {
    !Symbol::new(function).address().is_null()
}

impl Device {
    /// Whether the device has an optional feature.
    pub fn supports(&self, capability: Capability) -> Result<bool> {
        let since = |major, minor| {
            self.version()
                .map(|v| (v.major(), v.minor()) >= (major, minor))
        };
        let extension =
            |name| -> Result<bool> { Ok(self.extensions()?.iter().any(|listed| listed == name)) };
        let answer = || match capability {
            Capability::Double => extension("cl_khr_fp64"),
            Capability::Half => extension("cl_khr_fp16"),
            Capability::GlSharing => {
                Ok(extension("cl_khr_gl_sharing")? || extension("cl_APPLE_gl_sharing")?)
            }
            Capability::SubGroups => Ok(extension("cl_khr_subgroups")?
                || extension("cl_intel_subgroups")?
                || since(2, 1)? && self.info(info::DEVICE_MAX_NUM_SUB_GROUPS)? > 0),
            Capability::NonUniformWorkGroups => match since(3, 0)? {
                true => self.info(info::DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT),
                false => since(2, 0),
            },
            Capability::Images => self.info(info::DEVICE_IMAGE_SUPPORT),
            Capability::Svm(kind) => Ok(since(2, 0)?
                && library_has(c"clSVMAlloc")
                && self
                    .info(info::DEVICE_SVM_CAPABILITIES)?
                    .contains(kind.needs())),
            Capability::Pipes => Ok(since(2, 0)?
                && library_has(c"clCreatePipe")
                && self.info(info::DEVICE_MAX_PIPE_ARGS)? > 0),
            Capability::SpirV => {
                // The extension's query has the same number.
                let takes_il = since(2, 1)? || extension("cl_khr_il_program")?;
                Ok(takes_il && self.info(info::DEVICE_IL_VERSION)?.contains("SPIR-V"))
            }
            Capability::NativeKernels => Ok(self
                .info(info::DEVICE_EXECUTION_CAPABILITIES)?
                .contains(api::DeviceExecCapabilities::NATIVE_KERNEL)),
            Capability::SubDevices => {
                Ok(since(1, 2)? && self.info(info::DEVICE_PARTITION_MAX_SUB_DEVICES)? > 1)
            }
        };
        match answer() {
            // A driver that does not know the question lacks the feature.
            Err(error) if error.code() == Some(sys::CL_INVALID_VALUE) => Ok(false),
            other => other,
        }
    }

    pub(crate) fn require(&self, call: &'static str, capability: Capability) -> Result<()> {
        if self.supports(capability)? {
            return Ok(());
        }
        Err(self.lacks(call, capability.to_string()))
    }

    pub(crate) fn lacks(&self, call: &'static str, feature: String) -> Error {
        Error::Unsupported {
            call,
            device: self.label(),
            feature,
        }
    }
}
