//! The driver's context, the limits of its devices, and how to work around its faults.

mod fast_path;
mod policy;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub use fast_path::FastPath;
pub(crate) use fast_path::Switches;
pub(crate) use policy::{Builds, Policy, Release};

use crate::device::{Capability, Device, DeviceKind};
use crate::error::{During, Error, Result};
use crate::sys::{self, api};
use crate::trace::{HostSpan, Tracer};
use crate::util::lock;
use crate::wait::{Cleanup, Connection, Threads};

/// With fewer cores, staging is no faster than the driver's own copy.
const MIN_STAGING_THREADS: usize = 4;

/// What every layer shares of a context. A `Driver` owns no queue, memory or kernel, so they can
/// refer to it without a cycle.
pub(crate) struct Driver {
    /// Declared first, because dropping it waits for commands that may use the fields below.
    pub(crate) cleanup: Cleanup,
    /// Present if the driver's own waits would hang on a lost device.
    pub(crate) connection: Option<Arc<Connection>>,
    pub(crate) threads: Threads,
    /// Present if the context is traced.
    pub(crate) tracer: Option<Arc<Tracer>>,
    samplers: Mutex<Vec<(Option<SamplerModes>, api::Sampler)>>,
    pub(crate) raw: api::Context,
    pub(crate) devices: Vec<Device>,
    /// One per device.
    pub(crate) limits: Vec<Limits>,
    /// The host's.
    pub(crate) cores: usize,
    pub(crate) policy: Policy,
    switches: Switches,
    queues_made: AtomicUsize,
    needs_turns: AtomicBool,
}

/// What ordinary calls need to know of a device, asked once.
pub(crate) struct Limits {
    pub(crate) global_memory: u64,
    pub(crate) local_memory: u64,
    /// The most bytes of one `constant` argument.
    pub(crate) constant_memory: u64,
    /// In bytes.
    pub(crate) sub_buffer_align: usize,
    pub(crate) is_discrete: bool,
    pub(crate) shares_host_memory: bool,
    /// Whether it is this machine's CPU.
    pub(crate) is_host_cpu: bool,
    pub(crate) stages_transfers: bool,
}

/// Whether coordinates are normalized, and the two modes.
pub(crate) type SamplerModes = (bool, api::AddressingMode, api::FilterMode);

impl Driver {
    /// Makes a context with these `properties` beside the platform, unless one is `adopted`.
    ///
    /// # Safety
    ///
    /// Each property's value is valid for its key, and outlives the context.
    pub(crate) unsafe fn new(
        call: &'static str,
        listed: &[Device],
        adopted: Option<api::Context>,
        properties: &[[sys::cl_context_properties; 2]],
        switches: Switches,
    ) -> Result<Self> {
        let first = (listed.first()).ok_or_else(|| Error::invalid(call, "no device given"))?;
        let platform = first.platform()?;
        let policy = Policy::new(call, listed)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (mut devices, mut limits) = (Vec::<Device>::new(), Vec::new());
        for device in listed {
            if device.platform()? != platform {
                let reason = format!("{first:?} and {device:?} belong to different platforms");
                return Err(Error::invalid(call, reason));
            }
            if !devices.contains(device) {
                devices.push(device.clone());
                limits.push(Limits::of(device, switches, cores, &policy)?);
            }
        }
        let tracer = Tracer::new(devices.len())?;
        let raw = match adopted {
            Some(raw) => raw,
            None => {
                let mut list = api::ContextProperties::new().platform(&platform.0);
                for &[key, value] in properties {
                    // SAFETY: the caller vouches for the pair.
                    list = unsafe { list.with_raw(key, &[value]) };
                }
                api::create_context(&list, &handles(&devices), None).during(call, &first.label())?
            }
        };
        Ok(Self {
            cleanup: Cleanup::new(policy.uses_background_threads),
            connection: policy
                .watches_connection
                .then(|| Connection::new(&raw, &devices)),
            threads: Threads::default(),
            tracer,
            samplers: Mutex::default(),
            raw,
            devices,
            limits,
            cores,
            policy,
            switches,
            queues_made: AtomicUsize::new(0),
            needs_turns: AtomicBool::new(false),
        })
    }

    /// Whether a fast path is on, for any of the devices.
    #[inline]
    pub(crate) fn uses(&self, path: FastPath) -> bool {
        match path {
            FastPath::Staging => self.limits.iter().any(|limits| limits.stages_transfers),
            _ => self.switches.get(path).unwrap_or(true),
        }
    }

    /// Whether the user has switched a fast path on, for devices that would not take all of it.
    pub(crate) fn forces(&self, path: FastPath) -> bool {
        self.switches.get(path) == Some(true)
    }

    /// A trace shows this thread as waiting in `call` until the result is dropped.
    #[inline]
    pub(crate) fn trace_wait(&self, call: &'static str) -> Option<HostSpan<'_>> {
        self.tracer.as_ref().map(|tracer| tracer.wait(call))
    }

    /// Fails unless every device has the feature.
    pub(crate) fn require(&self, call: &'static str, capability: Capability) -> Result<()> {
        (self.devices.iter()).try_for_each(|device| device.require(call, capability))
    }

    pub(crate) fn raw_devices(&self) -> Vec<api::Device> {
        handles(&self.devices)
    }

    /// The index of `device` in [`Self::devices`].
    pub(crate) fn position(&self, call: &'static str, device: &Device) -> Result<usize> {
        let position = self.devices.iter().position(|listed| listed == device);
        position.ok_or_else(|| Error::WrongContext {
            call,
            object: format!("{device:?}"),
        })
    }

    /// Checks that `object`, which belongs to the context `owner`, may be used in this one.
    #[inline]
    pub(crate) fn owns(
        &self,
        call: &'static str,
        object: &dyn fmt::Display,
        owner: sys::cl_context,
    ) -> Result<()> {
        if self.raw.as_raw() == owner {
            return Ok(());
        }
        Err(Error::WrongContext {
            call,
            object: object.to_string(),
        })
    }

    /// Makes an in-order queue for the device with this index.
    pub(crate) fn create_queue(
        &self,
        call: &'static str,
        device: usize,
        profiling: bool,
    ) -> Result<api::CommandQueue> {
        let flags = match profiling {
            true => api::CommandQueueProperties::PROFILING_ENABLE,
            false => api::CommandQueueProperties::empty(),
        };
        // The driver would call a lost device invalid.
        (self.connection.as_deref().map_or(Ok(()), Connection::check))
            .during(call, &"a new queue")?;
        #[allow(deprecated, reason = "the only form that every OpenCL version has")]
        api::create_command_queue(&self.raw, &self.devices[device].0, flags)
            .during(call, &"a new queue")
    }

    pub(crate) fn count_queue(&self) {
        self.queues_made.fetch_add(1, Ordering::Relaxed);
    }

    /// Whether the context has ever had two queues. Until then, no commands can run side by side,
    /// and nothing is spent on letting them.
    #[inline]
    pub(crate) fn has_several_queues(&self) -> bool {
        self.queues_made.load(Ordering::Relaxed) > 1
    }

    pub(crate) fn count_sub_buffer(&self) {
        let needs_turns = self.policy.sub_buffers.needs_turns;
        self.needs_turns.store(needs_turns, Ordering::Relaxed);
    }

    /// Whether threads must take turns on each queue.
    #[inline]
    pub(crate) fn needs_turns(&self) -> bool {
        self.needs_turns.load(Ordering::Relaxed)
    }

    /// The sampler with these modes. Samplers live as long as the context, since PoCL does not
    /// retain one for a launch in flight. Equal modes share one, so there are few.
    pub(crate) fn sampler(&self, modes: SamplerModes) -> api::Result<api::Sampler> {
        let mut kept = lock(&self.samplers);
        if let Some((_, sampler)) = kept.iter().find(|entry| entry.0 == Some(modes)) {
            return Ok(sampler.clone());
        }
        #[allow(deprecated, reason = "the only form that every OpenCL version has")]
        let sampler = api::create_sampler(&self.raw, modes.0, modes.1, modes.2)?;
        kept.push((Some(modes), sampler.clone()));
        Ok(sampler)
    }

    /// Makes a sampler from elsewhere live as long as the context.
    pub(crate) fn keep_sampler(&self, sampler: &api::Sampler) {
        let mut kept = lock(&self.samplers);
        if kept.iter().all(|entry| entry.1 != *sampler) {
            kept.push((None, sampler.clone()));
        }
    }
}

impl Limits {
    fn of(device: &Device, switches: Switches, cores: usize, policy: &Policy) -> Result<Self> {
        let is_discrete = device.is_discrete();
        // With a watched connection, each transfer goes through a copy, which is not pinned.
        let staging_gains = is_discrete && !policy.watches_connection;
        Ok(Self {
            global_memory: device.global_memory()?,
            local_memory: device.local_memory()?,
            constant_memory: device.info(api::info::DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            sub_buffer_align: (device.info(api::info::DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8)
                .max(1),
            is_discrete,
            shares_host_memory: device.shares_host_memory(),
            is_host_cpu: matches!(device.kind(), Ok(DeviceKind::Cpu)) && policy.cpu_is_local,
            stages_transfers: (switches.get(FastPath::Staging))
                .unwrap_or(staging_gains && cores >= MIN_STAGING_THREADS),
        })
    }
}

fn handles(devices: &[Device]) -> Vec<api::Device> {
    devices.iter().map(|device| device.0.clone()).collect()
}
