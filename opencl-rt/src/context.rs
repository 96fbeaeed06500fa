//! Contexts, and the state that the fast paths keep per context.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::error::{During, non_null};
use crate::fast_path::Switches;
use crate::memory::Pool;
use crate::program::Cache;
use crate::sampler::Samplers;
use crate::sys::{self, api};
use crate::transfer::Staging;
use crate::{Capability, Device, Error, FastPath, Result, info};

/// The owner of queues, memory and programs for one or more devices. Clones refer to the same
/// context, and it lives as long as anything made from it.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) pool: Pool,
    pub(crate) staging: Staging,
    pub(crate) cache: Option<Cache>,
    pub(crate) samplers: Samplers,
    idle_queue: OnceLock<api::CommandQueue>,
    pub(crate) raw: api::Context,
    devices: Vec<Device>,
    /// One per device.
    pub(crate) limits: Vec<Limits>,
    pub(crate) driver: Driver,
    /// Whether a queue must wait for another's command on the host. Behind an event of another kind
    /// of device, PoCL's `basic` device reports commands as done that never ran.
    pub(crate) follows_on_host: bool,
    switches: Switches,
}

/// What ordinary calls need to know of a device, asked once.
pub(crate) struct Limits {
    pub(crate) global_memory: u64,
    pub(crate) local_memory: u64,
    pub(crate) staged: bool,
}

/// The drivers whose habits the runtime works around.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Driver {
    /// Cannot take an include folder with a space in its name, drops signatures in a link, and
    /// reorders a native kernel's objects.
    Pocl,
    /// Runs commands inside flush, finish and wait, on the calling thread, and allows no other.
    Oclgrind,
    /// Cannot copy between a buffer and a 1D image array.
    Nvidia,
    Other,
}

impl Context {
    /// A context for one device, with the default settings.
    #[doc(alias = "clCreateContext")]
    pub fn new(device: &Device) -> Result<Self> {
        Self::builder(std::slice::from_ref(device)).build()
    }

    /// Starts a context with other settings, or for several devices of one platform.
    pub fn builder(devices: &[Device]) -> ContextBuilder {
        ContextBuilder {
            devices: devices.to_vec(),
            properties: Vec::new(),
            switches: Switches::default(),
            pool_limit: None,
            staging_threshold: Staging::DEFAULT_THRESHOLD,
            cache_dir: None,
            cache_limit: Cache::DEFAULT_LIMIT,
        }
    }

    /// The context's devices. There is at least one.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// Whether a fast path is on, for any of the devices.
    pub fn uses(&self, path: FastPath) -> bool {
        match path {
            FastPath::Staging => self.0.limits.iter().any(|limits| limits.staged),
            FastPath::Cache => self.0.cache.is_some(),
            _ => self.0.switches.get(path).unwrap_or(true),
        }
    }

    /// Hands the memory that the buffer pool and staging keep back to the driver, and returns its
    /// size in bytes. The runtime does this itself before one of this context's allocations fails.
    pub fn trim(&self) -> usize {
        self.0.pool.clear() + self.0.staging.clear()
    }

    /// The C handle, valid while this context or a clone lives.
    pub fn as_raw(&self) -> sys::cl_context {
        self.0.raw.as_raw()
    }

    /// Takes over one reference to a C handle, with the default settings.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid context whose reference the caller gives up.
    pub unsafe fn from_raw(raw: sys::cl_context) -> Result<Self> {
        const CALL: &str = "Context::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { api::Context::from_raw(non_null(CALL, raw)?) };
        let devices =
            api::get_context_info(&raw, info::CONTEXT_DEVICES).during(CALL, &"a context")?;
        Self::builder(&Vec::from_iter(devices.into_iter().map(Device))).finish(CALL, Some(raw))
    }

    pub(crate) fn require(&self, call: &'static str, capability: Capability) -> Result<()> {
        self.devices()
            .iter()
            .try_for_each(|device| device.require(call, capability))
    }

    pub(crate) fn raw_devices(&self) -> Vec<api::Device> {
        self.devices()
            .iter()
            .map(|device| device.0.clone())
            .collect()
    }

    /// The queue that maps and unmaps pinned memory, and does nothing else.
    pub(crate) fn idle_queue(&self, call: &'static str) -> Result<&api::CommandQueue> {
        if let Some(queue) = self.0.idle_queue.get() {
            return Ok(queue);
        }
        let queue = self
            .raw_queue(&self.devices()[0], false)
            .during(call, &"a new queue")?;
        Ok(self.0.idle_queue.get_or_init(|| queue))
    }

    /// Checks that `object`, which belongs to the context `owner`, may be used in this one.
    #[inline]
    pub(crate) fn owns(
        &self,
        call: &'static str,
        object: &dyn fmt::Display,
        owner: sys::cl_context,
    ) -> Result<()> {
        if self.as_raw() == owner {
            return Ok(());
        }
        Err(Error::WrongContext {
            call,
            object: object.to_string(),
        })
    }

    /// Runs `allocate`, and once more after giving kept memory back if it ran out.
    pub(crate) fn allocating<T>(&self, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
        let exhausted = |error: &Error| {
            matches!(error, Error::OutOfMemory { .. })
                || error.code() == Some(sys::CL_OUT_OF_RESOURCES)
        };
        match allocate() {
            Err(error) if exhausted(&error) && self.trim() > 0 => allocate(),
            other => other,
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("devices", &self.devices())
            .finish_non_exhaustive()
    }
}

/// The settings of a new [`Context`].
///
/// ```
/// use opencl_rt::{Context, Device, FastPath};
///
/// let context = Context::builder(&[Device::best()?]).fast_path(FastPath::Pool, false).build()?;
/// assert!(!context.uses(FastPath::Pool));
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct ContextBuilder {
    devices: Vec<Device>,
    properties: Vec<[sys::cl_context_properties; 2]>,
    switches: Switches,
    pool_limit: Option<usize>,
    staging_threshold: usize,
    cache_dir: Option<PathBuf>,
    cache_limit: u64,
}

impl ContextBuilder {
    /// Switches a fast path on or off, whatever the environment says.
    pub fn fast_path(mut self, path: FastPath, on: bool) -> Self {
        self.switches.set(path, on);
        self
    }

    /// The most memory that the buffer pool keeps. The default is 256 MiB, or a sixteenth of the
    /// device's memory if that is less.
    pub fn pool_limit(mut self, bytes: usize) -> Self {
        self.pool_limit = Some(bytes);
        self
    }

    /// The size from which transfers are staged, where [`FastPath::Staging`] is on.
    pub fn staging_threshold(mut self, bytes: usize) -> Self {
        self.staging_threshold = bytes;
        self
    }

    /// The folder of the program cache. The default is `OPENCL_RT_CACHE_DIR`, or else `opencl-rt`
    /// in the user's cache folder.
    pub fn cache_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(path.into());
        self
    }

    /// The most disk space that the program cache takes. The default is 256 MiB.
    pub fn cache_limit(mut self, bytes: u64) -> Self {
        self.cache_limit = bytes;
        self
    }

    /// Adds a context property, such as [`sys::CL_GL_CONTEXT_KHR`] to share with OpenGL. The
    /// platform is always passed.
    ///
    /// # Safety
    ///
    /// `value` is valid for `key`, and whatever it refers to outlives the builder and the context.
    pub unsafe fn raw_property(
        mut self,
        key: sys::cl_context_properties,
        value: sys::cl_context_properties,
    ) -> Self {
        self.properties.push([key, value]);
        self
    }

    /// Makes the context.
    pub fn build(self) -> Result<Context> {
        self.finish("Context::new", None)
    }

    fn finish(self, call: &'static str, raw: Option<api::Context>) -> Result<Context> {
        let switches = self.switches.or_environment()?;
        let on = |path| switches.get(path).unwrap_or(true);
        let (mut devices, mut limits) = (Vec::<Device>::new(), Vec::new());
        let first = self
            .devices
            .first()
            .ok_or_else(|| Error::invalid(call, "no device given"))?;
        let platform = first.platform()?;
        for device in &self.devices {
            if device.platform()? != platform {
                let reason = format!("{first:?} and {device:?} belong to different platforms");
                return Err(Error::invalid(call, reason));
            }
            if !devices.contains(device) {
                devices.push(device.clone());
                limits.push(Limits {
                    global_memory: device.global_memory()?,
                    local_memory: device.local_memory()?,
                    staged: switches
                        .get(FastPath::Staging)
                        .unwrap_or_else(|| device.is_discrete() && Staging::pays()),
                });
            }
        }
        let driver = match platform.name()?.as_str() {
            "Portable Computing Language" => Driver::Pocl,
            "Oclgrind" => Driver::Oclgrind,
            "NVIDIA CUDA" => Driver::Nvidia,
            _ => Driver::Other,
        };
        let mut follows_on_host = false;
        for device in devices.iter().skip(1).filter(|_| driver == Driver::Pocl) {
            follows_on_host |= device.name()? != first.name()?;
        }
        let raw = match raw {
            Some(raw) => raw,
            None => {
                let mut list = api::ContextProperties::new().platform(&platform.0);
                for &[key, value] in &self.properties {
                    // SAFETY: the caller of `raw_property` vouched for the pair.
                    list = unsafe { list.with_raw(key, &[value]) };
                }
                let handles = Vec::from_iter(devices.iter().map(|device| device.0.clone()));
                api::create_context(&list, &handles, None).during(call, &first.label())?
            }
        };
        let smallest = limits
            .iter()
            .map(|limits| limits.global_memory)
            .min()
            .unwrap_or(0);
        let pool_limit = self
            .pool_limit
            .unwrap_or((smallest / 16).min(256 << 20) as usize);
        let cache = on(FastPath::Cache).then(|| Cache::new(self.cache_dir, self.cache_limit));
        Ok(Context(Arc::new(Shared {
            pool: Pool::new(if on(FastPath::Pool) { pool_limit } else { 0 }),
            staging: Staging::new(self.staging_threshold, driver),
            cache: cache.flatten(),
            samplers: Samplers::default(),
            idle_queue: OnceLock::new(),
            follows_on_host,
            raw,
            devices,
            limits,
            driver,
            switches,
        })))
    }
}
