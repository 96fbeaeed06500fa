//! Property lists. A key has a safe method only if no value of it can break a safe function.

use opencl_rt_core::marshal;

#[cfg(not(lacks = "cl_command_buffer_properties_khr"))]
use crate::CL_COMMAND_BUFFER_FLAGS_KHR;
use crate::api::{AddressingMode, CommandQueueProperties, FilterMode, Platform};
use crate::{
    CL_CONTEXT_INTEROP_USER_SYNC, CL_CONTEXT_PLATFORM, CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
    CL_DEVICE_PARTITION_BY_COUNTS, CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_EQUALLY_EXT,
    CL_MEM_ALLOC_FLAGS_INTEL, CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE, CL_SAMPLER_ADDRESSING_MODE,
    CL_SAMPLER_FILTER_MODE, CL_SAMPLER_NORMALIZED_COORDS, CL_SEMAPHORE_TYPE_KHR,
    cl_context_properties,
};
#[cfg(not(lacks = "cl_svm_alloc_properties_khr"))]
use crate::{
    CL_SVM_ALLOC_ACCESS_FLAGS_KHR, CL_SVM_ALLOC_ALIGNMENT_KHR,
    CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR,
};

marshal::properties::properties! {
    /// The properties of a new context.
    #[doc(alias = "cl_context_properties")]
    pub struct ContextProperties(cl_context_properties);
    platform(platform: &Platform) = CL_CONTEXT_PLATFORM => [platform.as_raw() as _];
    interop_user_sync(enable: bool) = CL_CONTEXT_INTEROP_USER_SYNC => [enable.into()];
}

#[cfg(not(lacks = "cl_device_affinity_domain"))]
marshal::properties::properties! {
    /// How to divide a device. A list holds one way.
    #[doc(alias = "cl_device_partition_property")]
    pub struct DevicePartitionProperties(crate::cl_device_partition_property);
    equally(units: u32) = CL_DEVICE_PARTITION_EQUALLY => [units as _];
    /// A count of zero would end the list, so it is left out.
    by_counts(units: &[u32]) = CL_DEVICE_PARTITION_BY_COUNTS =>
        units.iter().filter(|&&count| count > 0).map(|&count| count as _).chain([0]).collect::<Vec<_>>();
    by_affinity_domain(domain: crate::api::DeviceAffinityDomain) = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => [domain.as_raw() as _];
}

#[cfg(not(lacks = "cl_queue_properties"))]
marshal::properties::properties! {
    /// The properties of a new queue.
    #[doc(alias = "cl_queue_properties")]
    pub struct QueueProperties(crate::cl_queue_properties);
    properties(flags: CommandQueueProperties) = CL_QUEUE_PROPERTIES => [flags.as_raw()];
    size(bytes: u32) = CL_QUEUE_SIZE => [bytes.into()];
}

#[cfg(not(lacks = "cl_sampler_properties"))]
marshal::properties::properties! {
    /// The properties of a new sampler.
    #[doc(alias = "cl_sampler_properties")]
    pub struct SamplerProperties(crate::cl_sampler_properties);
    normalized_coords(enable: bool) = CL_SAMPLER_NORMALIZED_COORDS => [enable.into()];
    addressing_mode(mode: AddressingMode) = CL_SAMPLER_ADDRESSING_MODE => [mode.as_raw().into()];
    filter_mode(mode: FilterMode) = CL_SAMPLER_FILTER_MODE => [mode.as_raw().into()];
}

#[cfg(not(lacks = "cl_mem_properties"))]
marshal::properties::properties! {
    /// The properties of a new buffer or image. Only extensions define any.
    #[doc(alias = "cl_mem_properties")]
    pub struct MemProperties(crate::cl_mem_properties);
}

#[cfg(not(lacks = "cl_pipe_properties"))]
marshal::properties::properties! {
    /// The properties of a new pipe. OpenCL defines none so far.
    #[doc(alias = "cl_pipe_properties")]
    pub struct PipeProperties(crate::cl_pipe_properties);
}

#[cfg(not(lacks = "cl_queue_properties_khr"))]
marshal::properties::properties! {
    /// The properties of a new queue on a platform from before OpenCL 2.0.
    #[doc(alias = "cl_queue_properties_khr")]
    pub struct QueuePropertiesKhr(crate::cl_queue_properties_khr);
    properties(flags: CommandQueueProperties) = CL_QUEUE_PROPERTIES => [flags.as_raw()];
}

#[cfg(not(lacks = "cl_device_partition_property_ext"))]
marshal::properties::properties! {
    /// How to divide a device with `cl_ext_device_fission`.
    #[doc(alias = "cl_device_partition_property_ext")]
    pub struct DevicePartitionPropertiesExt(crate::cl_device_partition_property_ext);
    equally(units: u32) = CL_DEVICE_PARTITION_EQUALLY_EXT => [units.into()];
}

#[cfg(not(lacks = "cl_command_buffer_properties_khr"))]
marshal::properties::properties! {
    /// The properties of a new command buffer.
    #[doc(alias = "cl_command_buffer_properties_khr")]
    pub struct CommandBufferPropertiesKhr(crate::cl_command_buffer_properties_khr);
    flags(flags: crate::api::CommandBufferFlagsKhr) = CL_COMMAND_BUFFER_FLAGS_KHR => [flags.as_raw()];
}

#[cfg(not(lacks = "cl_command_properties_khr"))]
marshal::properties::properties! {
    /// The properties of a recorded command.
    #[doc(alias = "cl_command_properties_khr")]
    pub struct CommandPropertiesKhr(crate::cl_command_properties_khr);
}

#[cfg(not(any(lacks = "cl_semaphore_properties_khr", lacks = "cl_semaphore_type_khr")))]
marshal::properties::properties! {
    /// The properties of a new semaphore.
    #[doc(alias = "cl_semaphore_properties_khr")]
    pub struct SemaphorePropertiesKhr(crate::cl_semaphore_properties_khr);
    semaphore_type(kind: crate::api::SemaphoreTypeKhr) = CL_SEMAPHORE_TYPE_KHR => [kind.as_raw().into()];
}

#[cfg(not(lacks = "cl_semaphore_reimport_properties_khr"))]
marshal::properties::properties! {
    /// The properties of importing a semaphore again. The extension defines none so far.
    #[doc(alias = "cl_semaphore_reimport_properties_khr")]
    pub struct SemaphoreReimportPropertiesKhr(crate::cl_semaphore_reimport_properties_khr);
}

#[cfg(not(lacks = "cl_egl_image_properties_khr"))]
marshal::properties::properties! {
    /// The properties of an image made from an EGL image.
    #[doc(alias = "cl_egl_image_properties_khr")]
    pub struct EglImagePropertiesKhr(crate::cl_egl_image_properties_khr);
}

#[cfg(not(any(lacks = "cl_mem_properties_intel", lacks = "cl_mem_alloc_flags_intel")))]
marshal::properties::properties! {
    /// The properties of an allocation of unified shared memory.
    #[doc(alias = "cl_mem_properties_intel")]
    pub struct MemPropertiesIntel(crate::cl_mem_properties_intel);
    alloc_flags(flags: crate::api::MemAllocFlagsIntel) = CL_MEM_ALLOC_FLAGS_INTEL => [flags.as_raw()];
}

#[cfg(not(lacks = "cl_svm_alloc_properties_khr"))]
marshal::properties::properties! {
    /// The properties of an allocation of shared virtual memory.
    #[doc(alias = "cl_svm_alloc_properties_khr")]
    pub struct SvmAllocPropertiesKhr(crate::cl_svm_alloc_properties_khr);
    /// The list does not keep the device alive.
    associated_device(device: &crate::api::Device) = CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR => [device.as_raw() as _];
    access_flags(flags: crate::api::SvmAllocAccessFlagsKhr) = CL_SVM_ALLOC_ACCESS_FLAGS_KHR => [flags.as_raw()];
    alignment(bytes: usize) = CL_SVM_ALLOC_ALIGNMENT_KHR => [bytes as _];
}

#[cfg(not(lacks = "cl_svm_free_properties_khr"))]
marshal::properties::properties! {
    /// The properties of freeing shared virtual memory. The extension defines none so far.
    #[doc(alias = "cl_svm_free_properties_khr")]
    pub struct SvmFreePropertiesKhr(crate::cl_svm_free_properties_khr);
}

#[cfg(not(lacks = "cl_import_properties_arm"))]
marshal::properties::properties! {
    /// The properties of memory that Arm's driver imports. An empty list means host memory.
    #[doc(alias = "cl_import_properties_arm")]
    pub struct ImportPropertiesArm(crate::cl_import_properties_arm);
}
