//! Waits that end when a device is lost, on a driver whose own waits then never return.
//!
//! Such a driver leaves the lost device's commands running for good, and may take them up again if
//! it reconnects. So these waits can fail while the command still has its host memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use crate::device::Device;
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::util::lock;

/// How often a wait asks whether the devices are still there.
const INTERVAL: Duration = Duration::from_millis(20);

/// Many waits have only an event, so they look its context up here.
static ALL: Mutex<Vec<Weak<Connection>>> = Mutex::new(Vec::new());
/// Spares the waits of other drivers that search.
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// Whether the devices of one context can still be reached. A command may wait for any of them.
pub(crate) struct Connection {
    context: usize,
    /// With their names, which a lost device no longer tells.
    devices: Vec<(Device, String)>,
    /// The name of the first device that was lost. The name stays, since a device that comes back
    /// may have forgotten the context.
    lost: OnceLock<String>,
}

impl Connection {
    /// The connection covers the context's events for as long as it lives.
    pub(crate) fn new(context: &api::Context, devices: &[Device]) -> Arc<Self> {
        let this = Arc::new(Self {
            context: context.as_raw().addr(),
            devices: Vec::from_iter(
                devices
                    .iter()
                    .map(|device| (device.clone(), device.label())),
            ),
            lost: OnceLock::new(),
        });
        let mut all = lock(&ALL);
        all.retain(|connection| connection.strong_count() > 0);
        all.push(Arc::downgrade(&this));
        HAS_ANY.store(true, Ordering::Relaxed);
        this
    }

    /// The one that covers `event`, if any does.
    #[inline]
    pub(super) fn of(event: &api::Event) -> Option<Arc<Self>> {
        if !HAS_ANY.load(Ordering::Relaxed) {
            return None;
        }
        let context = api::get_event_info(event, info::EVENT_CONTEXT).ok()?.addr();
        (lock(&ALL).iter().filter_map(Weak::upgrade))
            .find(|connection| connection.context == context)
    }

    /// Fails if a device has been lost.
    pub(crate) fn check(&self) -> api::Result<()> {
        for (device, name) in &self.devices {
            // PoCL refuses every query on a lost device, this one too.
            let is_lost = match device.info(info::DEVICE_AVAILABLE) {
                Ok(is_available) => !is_available,
                Err(error) => error.code() == Some(sys::CL_DEVICE_NOT_AVAILABLE),
            };
            if is_lost {
                self.lost.get_or_init(|| name.clone());
            }
        }
        self.lost.get().map_or(Ok(()), |name| {
            let detail = format!(
                "the device `{name}` is no longer available: its daemon has ended, or its machine \
                 cannot be reached"
            );
            let error = api::Error::new(sys::CL_DEVICE_NOT_AVAILABLE, detail);
            // `call` gives the code its name, as for any call of the slice form.
            api::__private::call("clGetDeviceInfo", api::__private::code_name, || Err(error))
        })
    }

    /// Returns once the command has ended, in success or failure. Its queue has been flushed.
    pub(crate) fn wait(&self, event: &api::Event) -> api::Result<()> {
        let waiter = thread::current();
        let signal = move |_: &api::Event, _| waiter.unpark();
        // If the callback cannot be set, the interval remains.
        // SAFETY: the callback makes no OpenCL call, and does not block.
        let _ = unsafe { api::set_event_callback(event, api::ExecutionStatus::COMPLETE, signal) };
        while !super::has_ended(event) {
            self.check()?;
            thread::park_timeout(INTERVAL);
        }
        Ok(())
    }
}
