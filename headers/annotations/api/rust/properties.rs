//! Property lists. A key has a safe method only if no value of it can break a safe function.

marshal::properties::properties! {
    /// The properties of a new context.
    #[doc(alias = "cl_context_properties")]
    pub struct ContextProperties(cl_context_properties);
    platform(platform: &Platform) = CL_CONTEXT_PLATFORM => [platform.as_raw() as _];
    interop_user_sync(enable: bool) = CL_CONTEXT_INTEROP_USER_SYNC => [enable.into()];
}

marshal::properties::properties! {
    /// How to divide a device. A list holds one way.
    #[doc(alias = "cl_device_partition_property")]
    pub struct DevicePartitionProperties(cl_device_partition_property);
    equally(units: u32) = CL_DEVICE_PARTITION_EQUALLY => [units as _];
    /// A count of zero would end the list, so it is left out.
    by_counts(units: &[u32]) = CL_DEVICE_PARTITION_BY_COUNTS =>
        units.iter().filter(|&&count| count > 0).map(|&count| count as _).chain([0]).collect::<Vec<_>>();
    by_affinity_domain(domain: DeviceAffinityDomain) = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => [domain.as_raw() as _];
}

marshal::properties::properties! {
    /// The properties of a new queue.
    #[doc(alias = "cl_queue_properties")]
    pub struct QueueProperties(cl_queue_properties);
    properties(flags: CommandQueueProperties) = CL_QUEUE_PROPERTIES => [flags.as_raw()];
    size(bytes: u32) = CL_QUEUE_SIZE => [bytes.into()];
}

marshal::properties::properties! {
    /// The properties of a new sampler.
    #[doc(alias = "cl_sampler_properties")]
    pub struct SamplerProperties(cl_sampler_properties);
    normalized_coords(enable: bool) = CL_SAMPLER_NORMALIZED_COORDS => [enable.into()];
    addressing_mode(mode: AddressingMode) = CL_SAMPLER_ADDRESSING_MODE => [mode.as_raw().into()];
    filter_mode(mode: FilterMode) = CL_SAMPLER_FILTER_MODE => [mode.as_raw().into()];
}

marshal::properties::properties! {
    /// The properties of a new buffer or image. Only extensions define any.
    #[doc(alias = "cl_mem_properties")]
    pub struct MemProperties(cl_mem_properties);
}

marshal::properties::properties! {
    /// The properties of a new pipe. OpenCL defines none so far.
    #[doc(alias = "cl_pipe_properties")]
    pub struct PipeProperties(cl_pipe_properties);
}

marshal::properties::properties! {
    /// The properties of a new queue on a platform from before OpenCL 2.0.
    #[doc(alias = "cl_queue_properties_khr")]
    pub struct QueuePropertiesKhr(cl_queue_properties_khr);
    properties(flags: CommandQueueProperties) = CL_QUEUE_PROPERTIES => [flags.as_raw()];
}

marshal::properties::properties! {
    /// How to divide a device with `cl_ext_device_fission`.
    #[doc(alias = "cl_device_partition_property_ext")]
    pub struct DevicePartitionPropertiesExt(cl_device_partition_property_ext);
    equally(units: u32) = CL_DEVICE_PARTITION_EQUALLY_EXT => [units.into()];
}

marshal::properties::properties! {
    /// The properties of a new command buffer.
    #[doc(alias = "cl_command_buffer_properties_khr")]
    pub struct CommandBufferPropertiesKhr(cl_command_buffer_properties_khr);
    flags(flags: CommandBufferFlagsKhr) = CL_COMMAND_BUFFER_FLAGS_KHR => [flags.as_raw()];
}

marshal::properties::properties! {
    /// The properties of a recorded command.
    #[doc(alias = "cl_command_properties_khr")]
    pub struct CommandPropertiesKhr(cl_command_properties_khr);
}

marshal::properties::properties! {
    /// The properties of a new semaphore.
    #[doc(alias = "cl_semaphore_properties_khr")]
    pub struct SemaphorePropertiesKhr(cl_semaphore_properties_khr);
    semaphore_type(kind: SemaphoreTypeKhr) = CL_SEMAPHORE_TYPE_KHR => [kind.as_raw().into()];
}

marshal::properties::properties! {
    /// The properties of importing a semaphore again. The extension defines none so far.
    #[doc(alias = "cl_semaphore_reimport_properties_khr")]
    pub struct SemaphoreReimportPropertiesKhr(cl_semaphore_reimport_properties_khr);
}

marshal::properties::properties! {
    /// The properties of an image made from an EGL image.
    #[doc(alias = "cl_egl_image_properties_khr")]
    pub struct EglImagePropertiesKhr(cl_egl_image_properties_khr);
}

marshal::properties::properties! {
    /// The properties of an allocation of unified shared memory.
    #[doc(alias = "cl_mem_properties_intel")]
    pub struct MemPropertiesIntel(cl_mem_properties_intel);
    alloc_flags(flags: MemAllocFlagsIntel) = CL_MEM_ALLOC_FLAGS_INTEL => [flags.as_raw()];
}
