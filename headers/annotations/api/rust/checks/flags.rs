//! Guards that let only known flags pass. An open newtype could carry `CL_MEM_USE_HOST_PTR`.

use std::fmt::Debug;

use opencl_rt_core::marshal::require;

use crate::api::{CommandQueueProperties, Device, MemFlags, Result, SvmMemFlags};
use crate::guards::probe::query::Object;
use crate::{
    CL_DEVICE_MAX_ON_DEVICE_QUEUES, CL_INVALID_QUEUE_PROPERTIES, CL_INVALID_VALUE,
    CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY,
    CL_MEM_HOST_WRITE_ONLY, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_SVM_ATOMICS,
    CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_WRITE_ONLY, CL_QUEUE_ON_DEVICE,
    CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE,
    CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE, cl_bitfield, cl_mem_flags, cl_ulong,
};

/// Checks that `flags` are only those that involve no host pointer.
pub fn plain_flags(flags: MemFlags) -> Result<()> {
    const ALLOWED: cl_mem_flags = CL_MEM_READ_WRITE
        | CL_MEM_WRITE_ONLY
        | CL_MEM_READ_ONLY
        | CL_MEM_ALLOC_HOST_PTR
        | CL_MEM_HOST_WRITE_ONLY
        | CL_MEM_HOST_READ_ONLY
        | CL_MEM_HOST_NO_ACCESS;
    only_flags(flags.as_raw(), ALLOWED, MemFlags::from_raw)
}

/// Checks the flags of a function that copies its data in, which may say so or not.
pub fn copy_flags(flags: MemFlags) -> Result<()> {
    plain_flags(MemFlags::from_raw(flags.as_raw() & !CL_MEM_COPY_HOST_PTR))
}

pub(crate) fn svm_flags(flags: SvmMemFlags) -> Result<()> {
    const ALLOWED: cl_mem_flags = CL_MEM_READ_WRITE
        | CL_MEM_WRITE_ONLY
        | CL_MEM_READ_ONLY
        | CL_MEM_SVM_FINE_GRAIN_BUFFER
        | CL_MEM_SVM_ATOMICS;
    only_flags(flags.as_raw(), ALLOWED, SvmMemFlags::from_raw)
}

pub(crate) fn host_queue_flags(flags: CommandQueueProperties) -> Result<()> {
    const ALLOWED: cl_bitfield = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
    only_flags(flags.as_raw(), ALLOWED, CommandQueueProperties::from_raw)
}

/// Checks the flags in a list of queue properties. PoCL ends the process when it is asked for a
/// device queue, which it does not have.
pub(crate) fn queue_flags(device: &Device, properties: &[cl_ulong]) -> Result<()> {
    const ON_DEVICE: cl_bitfield = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    for pair in properties.chunks_exact(2) {
        let flags = if pair[0] == CL_QUEUE_PROPERTIES.into() {
            pair[1]
        } else {
            0
        };
        host_queue_flags(CommandQueueProperties::from_raw(flags & !ON_DEVICE))?;
        let on_device = flags & ON_DEVICE != 0 || pair[0] == CL_QUEUE_SIZE.into();
        // SAFETY: the query returns a count. Bindings for OpenCL 1.2 have no key for it.
        let can = !on_device || unsafe { device.ask::<u32>(CL_DEVICE_MAX_ON_DEVICE_QUEUES) }? > 0;
        let detail = || "the device has no queues of its own";
        require(can, CL_INVALID_QUEUE_PROPERTIES, detail)?;
    }
    Ok(())
}

pub(crate) fn only_flags<F: Debug>(bits: u64, allowed: u64, wrap: fn(u64) -> F) -> Result<()> {
    let others = wrap(bits & !allowed);
    let detail = || format!("this safe function does not pass the flags {others:?}");
    require(bits & !allowed == 0, CL_INVALID_VALUE, detail)
}
