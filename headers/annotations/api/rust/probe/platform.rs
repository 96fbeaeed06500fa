//! Finds the platform and the devices that an argument belongs to.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use opencl_rt_core::marshal::convert::FromRaw;

use super::drivers::dispatched_to;
use super::query::{InContext, Object, borrow_handle};
use crate::api::{
    CommandQueue, Context, ContextProperties, Device, Error, Event, Kernel, Mem, Platform, Program,
    Result, Sampler,
};
use crate::{
    CL_CONTEXT_DEVICES, CL_CONTEXT_PLATFORM, CL_DEVICE_PLATFORM, CL_INVALID_PROPERTY,
    CL_QUEUE_DEVICE, cl_context, cl_platform_id,
};

/// An argument that may tell which platform a call goes to.
#[doc(hidden)]
pub trait OnPlatform {
    /// `None` if the argument names none, as an empty list does.
    fn platform(&self) -> Result<Option<Platform>>;

    /// The devices that a call with this argument involves. An extension's handle names none: the
    /// call that made the handle has checked its devices.
    fn devices(&self) -> Result<Vec<Device>> {
        Ok(Vec::new())
    }
}

impl OnPlatform for Platform {
    fn platform(&self) -> Result<Option<Platform>> {
        Ok(Some(*self))
    }
}

impl OnPlatform for Device {
    fn platform(&self) -> Result<Option<Platform>> {
        // SAFETY: the device is live, and the query returns a platform.
        unsafe {
            dispatched_to(self.as_raw().cast()).map_or_else(|| self.ask(CL_DEVICE_PLATFORM), Ok)
        }
        .map(Some)
    }

    fn devices(&self) -> Result<Vec<Device>> {
        Ok(vec![self.clone()])
    }
}

impl OnPlatform for Context {
    fn platform(&self) -> Result<Option<Platform>> {
        // SAFETY: the context is live, and the query returns devices, which it keeps alive.
        unsafe {
            if let Some(platform) = dispatched_to(self.as_raw().cast()) {
                return Ok(Some(platform));
            }
            let devices: Vec<NonNull<c_void>> = self.ask(CL_CONTEXT_DEVICES)?;
            let Some(device) = devices.first() else {
                return Ok(None);
            };
            borrow_handle::<Device, _>(&device.as_ptr().cast()).platform()
        }
    }

    fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: the query returns devices, which the context keeps alive.
        unsafe { self.ask(CL_CONTEXT_DEVICES) }
    }
}

/// Asks an object's context.
fn of_context<T>(object: &impl InContext, ask: fn(&Context) -> Result<T>) -> Result<T> {
    let context: cl_context = object.context()?.as_ptr().cast();
    // SAFETY: an object keeps its context alive, or else `keep_context` has.
    ask(unsafe { borrow_handle(&context) })
}

fn devices_of_context(object: &impl InContext) -> Result<Vec<Device>> {
    of_context(object, Context::devices)
}

fn device_of_queue(queue: &CommandQueue) -> Result<Vec<Device>> {
    // SAFETY: the query returns a device, which the queue keeps alive.
    Ok(vec![unsafe { queue.ask(CL_QUEUE_DEVICE) }?])
}

macro_rules! through_context {
    ($devices:ident: $($type:ty),*) => {$(
        impl OnPlatform for $type {
            fn platform(&self) -> Result<Option<Platform>> {
                // SAFETY: the object is live.
                let dispatched = unsafe { dispatched_to(self.as_raw().cast()) };
                dispatched.map_or_else(|| of_context(self, Context::platform), |found| Ok(Some(found)))
            }

            fn devices(&self) -> Result<Vec<Device>> {
                $devices(self)
            }
        }
    )*};
}
through_context!(device_of_queue: CommandQueue);
through_context!(devices_of_context: Mem, Program, Kernel, Event, Sampler);

#[allow(unused_macros, reason = "a selection may have no extension's handle")]
macro_rules! through_owner {
    ($type:ty) => {
        impl OnPlatform for $type {
            fn platform(&self) -> Result<Option<Platform>> {
                // SAFETY: the handle was made with its platform.
                unsafe { Platform::adopt(self.owner().cast(), self.owner()) }.map(Some)
            }
        }
    };
}
#[cfg(not(lacks = "cl_accelerator_intel"))]
through_owner!(crate::api::AcceleratorIntel);
#[cfg(not(lacks = "cl_command_buffer_khr"))]
through_owner!(crate::api::CommandBufferKhr);
#[cfg(not(lacks = "cl_semaphore_khr"))]
through_owner!(crate::api::SemaphoreKhr);

impl<T: OnPlatform> OnPlatform for &[T] {
    fn platform(&self) -> Result<Option<Platform>> {
        self.first().map_or(Ok(None), T::platform)
    }

    fn devices(&self) -> Result<Vec<Device>> {
        let lists: Result<Vec<_>> = self.iter().map(T::devices).collect();
        Ok(lists?.concat())
    }
}

impl<T: OnPlatform> OnPlatform for &T {
    fn platform(&self) -> Result<Option<Platform>> {
        T::platform(self)
    }

    fn devices(&self) -> Result<Vec<Device>> {
        T::devices(self)
    }
}

impl<T: OnPlatform> OnPlatform for Option<T> {
    fn platform(&self) -> Result<Option<Platform>> {
        self.as_ref().map_or(Ok(None), T::platform)
    }

    fn devices(&self) -> Result<Vec<Device>> {
        self.as_slice().devices()
    }
}

/// The platform that a list of context properties names.
impl OnPlatform for ContextProperties {
    fn platform(&self) -> Result<Option<Platform>> {
        let pairs = self.as_slice().chunks_exact(2);
        let mut named = pairs
            .filter(|pair| pair[0] == CL_CONTEXT_PLATFORM)
            .map(|pair| pair[1]);
        let Some(address) = named.next() else {
            return Ok(None);
        };
        if named.next().is_some() {
            return Err(Error::new(
                CL_INVALID_PROPERTY,
                "the platform is given twice",
            ));
        }
        // SAFETY: the list's maker vouches that this key's value is a platform.
        unsafe { Platform::adopt(address as cl_platform_id, ptr::null_mut()) }.map(Some)
    }
}
