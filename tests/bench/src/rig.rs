//! What all stacks share: the device, the context and the buffers.
//!
//! Where memory happens to lie changes a transfer's time by more than a wrapper does, so the
//! stacks work on the very same memory.

use opencl_rt::{Context, Device, DeviceKind, info};

use crate::Result;

/// A buffer for all stacks. ocl makes it, because ocl alone cannot adopt another library's.
pub type Shared = ocl::Buffer<u32>;

pub struct Rig {
    pub device: Device,
    pub context: Context,
    /// Prepares and checks the shared buffers, and is never timed.
    pub referee: ocl::Queue,
    pub is_gpu: bool,
}

impl Rig {
    pub fn new() -> Result<Self> {
        let device = Device::best()?;
        let context = Context::new(&device)?;
        // SAFETY: the context is alive, and ocl retains it.
        let theirs = unsafe { ocl::core::Context::from_raw_copied_ptr(context.as_raw().cast()) };
        let theirs = ocl::Context::from(theirs);
        Ok(Self {
            referee: ocl::Queue::new(&theirs, theirs.devices()[0], None)?,
            is_gpu: device.kind()? == DeviceKind::Gpu,
            device,
            context,
        })
    }

    /// A zeroed buffer.
    pub fn buffer(&self, len: usize) -> Result<Shared> {
        let builder = Shared::builder().queue(self.referee.clone());
        Ok(builder.len(len).fill_val(0).build()?)
    }

    /// The device, its driver and the host.
    pub fn describe(&self) -> Result<String> {
        let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let cpu = cpu
            .lines()
            .find_map(|line| line.strip_prefix("model name\t: "));
        Ok(format!(
            "{} ({} {}); {} cores of {}",
            self.device.name()?,
            self.device.platform()?.name()?,
            self.device.info(info::DRIVER_VERSION)?,
            std::thread::available_parallelism()?,
            cpu.unwrap_or("an unknown CPU"),
        ))
    }
}

/// Seeded random numbers, which no driver can compress and no wrong offset can match.
pub fn noise(len: usize, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    Vec::from_iter((0..len).map(|_| random.u32(..)))
}
