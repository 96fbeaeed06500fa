//! Faults of particular drivers that a valid call, or a plain mistake, would run into.

/// PoCL has a stub for waiting on events in a queue, and the stub ends the process.
pub(crate) fn queue_can_wait(queue: &CommandQueue) -> Result<()> {
    let name = queue
        .platform()?
        .map(|platform| get_platform_info(&platform, info::PLATFORM_NAME));
    if name.transpose()?.as_deref() != Some("Portable Computing Language") {
        return Ok(());
    }
    let detail = "PoCL does not implement it; use a barrier with a wait list";
    Err(Error::new(CL_INVALID_OPERATION, detail))
}

/// Intel's runtime crashes on the name of a built-in kernel that it does not have.
pub(crate) fn built_in(devices: &[Device], names: &str) -> Result<()> {
    let mut known = Vec::new();
    for device in devices {
        let list = get_device_info(device, info::DEVICE_BUILT_IN_KERNELS)?;
        known.extend(list.split_terminator(';').map(str::to_owned));
    }
    names
        .split(';')
        .find(|name| known.iter().all(|known| known != name))
        .map_or(Ok(()), |name| {
            let detail = format!("no device has the built-in kernel {name:?}; they have {known:?}");
            Err(Error::new(CL_INVALID_VALUE, detail))
        })
}

/// Reads flags of which PoCL gives only 32 bits.
///
/// # Safety
/// `query` must only write its reply, and any 64 bits must be a `T`.
pub(crate) unsafe fn narrow_flags<T: FromRaw<Raw = u64>>(query: Query<'_>) -> Result<T> {
    // SAFETY: the caller vouches for the query.
    let bytes = unsafe { Vec::<u8>::read(query) }?;
    let narrow = bytes
        .as_slice()
        .try_into()
        .map(u32::from_ne_bytes)
        .map(u64::from);
    let bits = narrow
        .or(bytes.as_slice().try_into().map(u64::from_ne_bytes))
        .map_err(|_| {
            Error::new(
                CL_INVALID_OPERATION,
                format!("the driver's reply has {} bytes, not 8", bytes.len()),
            )
        })?;
    // SAFETY: the caller vouches for the type.
    unsafe { T::adopt(bits, ptr::null_mut()) }
}
