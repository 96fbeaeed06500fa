//! Contexts.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Program, ProgramBuilder, ProgramObject, Queue};
use crate::alloc::Allocator;
use crate::build::{self, Compiler, Input};
use crate::cache::CacheDir;
use crate::device::Device;
use crate::driver::{Driver, FastPath, Switches};
use crate::error::{During, Result, non_null};
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::util::debug_as;

/// The owner of queues, memory and programs for one or more devices. Clones refer to the same
/// context, and it lives as long as anything made from it.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    allocator: Arc<Allocator>,
    cache: Option<CacheDir>,
    /// What [`Context::kept`] has made, by its type.
    #[cfg(feature = "algorithms")]
    kept: super::kept::Kept,
}

impl Drop for Shared {
    /// Every public object holds its context, so nothing runs on after the last of them is gone.
    fn drop(&mut self) {
        self.allocator.driver.threads.join();
    }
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
            staging_threshold: None,
            cache_dir: None,
            cache_limit: CacheDir::DEFAULT_LIMIT,
        }
    }

    /// The context's devices. There is at least one.
    pub fn devices(&self) -> &[Device] {
        &self.driver().devices
    }

    /// A new queue on the context's first device. [`Queue::builder`] has the options.
    #[doc(alias = "clCreateCommandQueue")]
    pub fn queue(&self) -> Result<Queue> {
        Queue::builder(self).build()
    }

    /// Starts a program from OpenCL C.
    #[doc(alias = "clCreateProgramWithSource")]
    pub fn program(&self, source: impl AsRef<str>) -> ProgramBuilder {
        ProgramBuilder::new(self, Input::Text(source.as_ref().into()))
    }

    /// Starts a program from a file of OpenCL C, which is read when it is built. Its folder is
    /// searched for includes.
    ///
    /// The file may be UTF-8 or, with a byte order mark, UTF-16, and may have any line ends. Other
    /// bytes do no harm in comments.
    pub fn program_from_file(&self, path: impl Into<PathBuf>) -> ProgramBuilder {
        ProgramBuilder::new(self, Input::File(path.into()))
    }

    /// Starts a program from a SPIR-V module. Needs [`Capability::SpirV`](crate::Capability::SpirV).
    ///
    /// # Safety
    ///
    /// The module is valid. Drivers crash on damaged ones.
    #[doc(alias = "clCreateProgramWithIL")]
    pub unsafe fn program_from_il(&self, module: &[u8]) -> ProgramBuilder {
        ProgramBuilder::new(self, Input::Il(module.into()))
    }

    /// Starts a program from one binary per device of the context.
    ///
    /// # Safety
    ///
    /// Each binary is unchanged from what [`Program::binaries`] or the vendor's compiler made.
    /// Drivers crash on damaged ones.
    #[doc(alias = "clCreateProgramWithBinary")]
    pub unsafe fn program_from_binaries(&self, binaries: &[impl AsRef<[u8]>]) -> ProgramBuilder {
        let binaries = binaries.iter().map(|binary| binary.as_ref().into());
        ProgramBuilder::new(self, Input::Binaries(binaries.collect()))
    }

    /// Links compiled objects into a program, with the linker's `options`.
    #[doc(alias = "clLinkProgram")]
    pub fn link(&self, objects: &[ProgramObject], options: &str) -> Result<Program> {
        const CALL: &str = "Context::link";
        for (index, object) in objects.iter().enumerate() {
            self.driver().owns(
                CALL,
                &format_args!("object {index}"),
                object.context.as_raw(),
            )?;
        }
        let objects = Vec::from_iter(objects.iter().map(|object| &*object.compiled));
        build::link(self.compiler(CALL), &objects, options).map(|built| Program::new(self, built))
    }

    /// Whether a fast path is on, for any of the devices.
    pub fn uses(&self, path: FastPath) -> bool {
        match path {
            FastPath::Cache => self.0.cache.is_some(),
            _ => self.driver().uses(path),
        }
    }

    /// Hands the memory that the buffer pool and staging keep back to the driver, and returns its
    /// size in bytes. The runtime does this itself before one of this context's allocations fails.
    pub fn trim(&self) -> usize {
        self.allocator().trim()
    }

    /// The C handle, valid while this context or a clone lives.
    pub fn as_raw(&self) -> sys::cl_context {
        self.driver().raw.as_raw()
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

    fn wrap(allocator: Arc<Allocator>, cache: Option<CacheDir>) -> Self {
        Self(Arc::new(Shared {
            allocator,
            cache,
            #[cfg(feature = "algorithms")]
            kept: Default::default(),
        }))
    }

    /// The context's one `T`, which `make` makes on first use. `make` gets a second handle to this
    /// context, without its store of values, so that the `T` and the context do not keep each other
    /// alive.
    #[cfg(feature = "algorithms")]
    pub(crate) fn kept<T: Clone + Send + 'static>(
        &self,
        make: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        (self.0.kept)
            .get_or_make(|| make(&Self::wrap(self.0.allocator.clone(), self.0.cache.clone())))
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Arc<Driver> {
        &self.0.allocator.driver
    }

    #[inline]
    pub(super) fn allocator(&self) -> &Arc<Allocator> {
        &self.0.allocator
    }

    pub(super) fn compiler(&self, call: &'static str) -> Compiler<'_> {
        let driver = self.driver();
        Compiler { call, driver }
    }

    pub(super) fn cache(&self) -> Option<&CacheDir> {
        self.0.cache.as_ref()
    }
}

debug_as!(|context: Context| { devices: context.devices() });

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
    staging_threshold: Option<usize>,
    cache_dir: Option<PathBuf>,
    cache_limit: u64,
}

impl ContextBuilder {
    /// Switches a fast path on or off, whatever the environment says.
    pub fn fast_path(mut self, path: FastPath, on: bool) -> Self {
        self.switches.set(path, on);
        self
    }

    /// The most memory that the buffer pool keeps. The default is a sixteenth of the device's
    /// memory, up to 2 GiB on a discrete GPU and 256 MiB elsewhere.
    pub fn pool_limit(mut self, bytes: usize) -> Self {
        self.pool_limit = Some(bytes);
        self
    }

    /// The size from which transfers are staged, where [`FastPath::Staging`] is on. The default is
    /// 4 MiB. Staging begins once such transfers add up to eight times this size, or by default to 128 MiB.
    pub fn staging_threshold(mut self, bytes: usize) -> Self {
        self.staging_threshold = Some(bytes);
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
        // SAFETY: the caller of `raw_property` vouched for each property.
        let driver = unsafe { Driver::new(call, &self.devices, raw, &self.properties, switches)? };
        let cache =
            (driver.uses(FastPath::Cache)).then(|| CacheDir::new(self.cache_dir, self.cache_limit));
        let allocator = Allocator::new(driver, self.pool_limit, self.staging_threshold);
        Ok(Context::wrap(Arc::new(allocator), cache.flatten()))
    }
}
