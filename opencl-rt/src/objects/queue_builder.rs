//! The settings of a new queue.

use super::{Context, Queue};
use crate::device::Device;
use crate::error::Result;

/// The settings of a new [`Queue`].
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct QueueBuilder {
    pub(super) context: Context,
    pub(super) device: Option<Device>,
    pub(super) profiling: bool,
}

impl QueueBuilder {
    /// Which of the context's devices runs the commands. The default is the first.
    pub fn device(mut self, device: &Device) -> Self {
        self.device = Some(device.clone());
        self
    }

    /// Whether events carry times, for [`Event::profile`](crate::Event::profile). Off by default.
    pub fn profiling(mut self, on: bool) -> Self {
        self.profiling = on;
        self
    }

    /// Makes the queue.
    pub fn build(self) -> Result<Queue> {
        const CALL: &str = "Context::queue";
        let driver = self.context.driver();
        let device = self
            .device
            .map_or(Ok(0), |device| driver.position(CALL, &device))?;
        let hides_times = driver.tracer.is_some() && !self.profiling;
        let raw = driver.create_queue(CALL, device, self.profiling || hides_times)?;
        let queue = Queue::wrap(&self.context, device, raw, hides_times);
        // A transfer's times are those of its one command.
        if self.profiling {
            queue.timeline.observe(CALL);
        }
        Ok(queue)
    }
}
