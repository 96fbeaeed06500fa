//! Faults of particular drivers that a valid call, or a plain mistake, would run into.

/// PoCL has a stub for waiting on events in a queue, and the stub ends the process. A barrier does
/// the same job. Returns whether one was enqueued.
pub(crate) fn waited_by_barrier(queue: &CommandQueue, events: &[Event]) -> Result<bool> {
    let stub = has_fault(queue, Fault::AbortsOnWaitForEvents)?;
    if stub {
        enqueue_barrier_with_wait_list(queue, events, None)?;
    }
    Ok(stub)
}

pub(crate) fn waited_by_barrier(queue: &CommandQueue, _: &[Event]) -> Result<bool> {
    if has_fault(queue, Fault::AbortsOnWaitForEvents)? {
        let detail =
            "PoCL does not implement it, and these bindings have no barrier with a wait list";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    Ok(false)
}

/// PoCL's contexts, queues and sub-devices do not retain a sub-device that they use, so each that
/// gets used there keeps one reference for good.
pub(crate) fn keep_sub_devices<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Result<()> {
    static KEPT: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    for device in devices {
        if has_fault(device, Fault::FreesSubDeviceInUse)? && parent(device)?.is_some() {
            let device = device.clone();
            let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
            if !kept.contains(&device) {
                kept.push(device);
            }
        }
    }
    Ok(())
}

/// Only for a driver of OpenCL 1.2 or later.
pub(crate) fn parent(device: &Device) -> Result<Option<Device>> {
    // SAFETY: the query returns a device or null.
    unsafe { device.ask(CL_DEVICE_PARENT_DEVICE) }
}

/// Oclgrind's events and samplers use their context without retaining it, so there a context keeps
/// one reference for good.
pub(crate) fn keep_context(context: &Context) -> Result<()> {
    if has_fault(context, Fault::FreesContextInUse)? {
        std::mem::forget(context.clone());
    }
    Ok(())
}

/// PoCL crashes on a sub-buffer in a rect or image copy, so there the copy goes to its parent.
/// Returns that parent, and where the sub-buffer starts in it.
pub(crate) fn copied_in_parent(buffer: &Mem) -> Result<(Option<Mem>, usize)> {
    if !has_fault(buffer, Fault::CrashesOnSubBufferCopy)? {
        return Ok((None, 0));
    }
    // SAFETY: the queries return a memory object or null, and a size.
    unsafe {
        Ok((
            buffer.ask(CL_MEM_ASSOCIATED_MEMOBJECT)?,
            buffer.ask(CL_MEM_OFFSET)?,
        ))
    }
}

/// A rect's origin, that many bytes on.
pub(crate) fn shifted([x, y, z]: [usize; 3], bytes: usize) -> [usize; 3] {
    [x + bytes, y, z]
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

/// Reads a reply that a driver without the feature gives as a zero of too few bytes.
///
/// # Safety
/// `query` must only write its reply, which must be a `T` if it has that size.
pub(crate) unsafe fn maybe_short_zero<T: FromRaw>(query: Query<'_>) -> Result<T> {
    let Query { name, owner, ask } = query;
    // SAFETY: the caller vouches for the query, and zero is a null handle or a number.
    unsafe {
        let bytes = Vec::<u8>::read(Query {
            name,
            owner,
            ask: &mut *ask,
        })?;
        if bytes == [0; 4] {
            T::adopt(marshal::convert::blank::<T>(), owner)
        } else {
            T::read(Query { name, owner, ask })
        }
    }
}

/// To make a binary, PoCL writes each kernel to a file of its name, and aborts if that is too long.
pub(crate) fn names_fit_files(program: &Program) -> Result<()> {
    if !has_fault(program, Fault::AbortsOnLongKernelName)? {
        return Ok(());
    }
    // SAFETY: the query returns text.
    match unsafe { program.ask::<String>(CL_PROGRAM_KERNEL_NAMES) } {
        Ok(names) if names.split(';').any(|name| name.len() > 240) => {
            let detail = "PoCL makes no binary with a kernel whose name has more than 240 bytes";
            Err(Error::new(CL_INVALID_OPERATION, detail))
        }
        // A program that is not linked has no kernels yet.
        Err(error) if error.code() != CL_INVALID_PROGRAM_EXECUTABLE => Err(error),
        _ => Ok(()),
    }
}

/// NVIDIA's driver damages the heap when it lists a kernel whose name has more than 255 bytes. Its
/// binaries are PTX text, which shows the names without that.
///
/// # Safety
/// The program must not be built meanwhile.
pub(crate) unsafe fn names_fit_list(program: &Program) -> Result<()> {
    if !has_fault(program, Fault::CorruptsHeapOnLongKernelName)? {
        return Ok(());
    }
    // SAFETY: the program is live, and the caller keeps it still.
    let binaries = unsafe {
        let ask = &mut |name, size, value, found| {
            clGetProgramInfo(program.as_raw(), name, size, value, found)
        };
        program_binaries(Query {
            name: CL_PROGRAM_BINARIES,
            owner: ptr::null_mut(),
            ask,
        })
    }?;
    let is_long = |entry: &str| {
        entry
            .trim_start()
            .find(['(', ' ', '\n'])
            .is_none_or(|len| len > 255)
    };
    if binaries.iter().any(|text| {
        String::from_utf8_lossy(text)
            .split(".entry ")
            .skip(1)
            .any(is_long)
    }) {
        let detail = "NVIDIA's driver cannot list a kernel whose name has more than 255 bytes";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    Ok(())
}
