//! Guards around building a program, which frees what earlier builds made.

fn refusal(detail: impl Into<String>) -> Error {
    Error::new(CL_INVALID_OPERATION, detail)
}

const BUSY: &str = "the program is being built, or used during a build";

/// They are not retained, since a driver can refuse that for a sub-device whose handles are gone.
fn program_devices(program: &Program) -> Result<Vec<cl_device_id>> {
    // SAFETY: the query returns pointers.
    unsafe { program.ask(CL_PROGRAM_DEVICES) }
}

/// Asks about the builds for `devices`, or with none for all devices, without taking a claim.
///
/// # Safety
/// The query's reply must be a `T`.
unsafe fn builds<T: InfoValue>(
    program: &Program,
    devices: &[Device],
    name: cl_uint,
) -> Result<Vec<T>> {
    let all = if devices.is_empty() {
        program_devices(program)?
    } else {
        Vec::new()
    };
    let mut replies = Vec::new();
    for device in devices.iter().map(Device::as_raw).chain(all) {
        // SAFETY: both objects are live, and the caller vouches for the reply.
        let reply = unsafe {
            let program = program.as_raw();
            let ask = &mut |name, size, value, found| {
                clGetProgramBuildInfo(program, device, name, size, value, found)
            };
            T::read(Query {
                name,
                owner: ptr::null_mut(),
                ask,
            })
        };
        match reply {
            Ok(reply) => replies.push(reply),
            // A driver can refuse to speak of a device that the program was not yet built for, and
            // an old one may not know the query.
            Err(error)
                if matches!(
                    error.code(),
                    CL_INVALID_DEVICE | CL_INVALID_PROGRAM | CL_INVALID_VALUE
                ) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(replies)
}

fn statuses(program: &Program, devices: &[Device]) -> Result<Vec<BuildStatus>> {
    // SAFETY: the query returns a status.
    unsafe { builds(program, devices, CL_PROGRAM_BUILD_STATUS) }
}

/// A build with a callback can go on after its call, and with it its claim, has ended.
fn claim(program: &Program, exclusive: bool) -> Result<Claim> {
    let claim = Claim::new(program.as_raw().addr(), exclusive).ok_or_else(|| refusal(BUSY))?;
    if statuses(program, &[])?.contains(&BuildStatus::IN_PROGRESS) {
        Err(refusal(BUSY))
    } else {
        Ok(claim)
    }
}

/// Checks that each of `devices` is one of `known`. PoCL lists a sub-device as its root.
fn among(known: &[cl_device_id], devices: &[Device]) -> Result<()> {
    distinct("device_list", devices)?;
    for (index, device) in devices.iter().enumerate() {
        let mut next = Some(device.clone());
        while let Some(device) = next.take_if(|device| !known.contains(&device.as_raw())) {
            next = if has_fault(&device, Fault::ListsSubDeviceAsRoot)? {
                parent(&device)?
            } else {
                None
            };
        }
        if next.is_none() {
            let detail =
                format!("device {index} of the list does not belong to the program or its context");
            return Err(Error::new(CL_INVALID_DEVICE, detail));
        }
    }
    keep_sub_devices(devices)
}

pub(crate) fn devices_of(context: &Context, devices: &[Device]) -> Result<()> {
    // SAFETY: the query returns pointers.
    among(
        &unsafe { context.ask::<Vec<_>>(CL_CONTEXT_DEVICES) }?,
        devices,
    )
}

/// Keeps other calls away during a build. Not every driver refuses to rebuild a program under its
/// kernels, and those show only as references, so a built program must have a single owner.
pub(crate) fn rebuildable(program: &Program, devices: &[Device]) -> Result<Claim> {
    among(&program_devices(program)?, devices)?;
    let claim = claim(program, true)?;
    // SAFETY: the query returns a number.
    let references: cl_uint = unsafe { program.ask(CL_PROGRAM_REFERENCE_COUNT) }?;
    if references > 1 && statuses(program, devices)?.contains(&BuildStatus::SUCCESS) {
        return Err(refusal(
            "a built program cannot be built again while it has kernels or clones",
        ));
    }
    Ok(claim)
}

/// Keeps builds away while a call reads what the last one made.
pub(crate) fn unchanging(program: &Program) -> Result<Claim> {
    claim(program, false)
}

/// Like [`unchanging`], unless the query asks for something that can be read during a build.
pub(crate) fn readable(program: &Program, name: cl_uint) -> Result<Option<Claim>> {
    if matches!(
        name,
        CL_PROGRAM_REFERENCE_COUNT..=CL_PROGRAM_SOURCE | CL_PROGRAM_BUILD_STATUS
    ) {
        return Ok(None);
    }
    let claim = unchanging(program)?;
    match name {
        CL_PROGRAM_BINARY_SIZES | CL_PROGRAM_BINARIES => names_fit_files(program)?,
        // SAFETY: the claim keeps builds away.
        CL_PROGRAM_NUM_KERNELS | CL_PROGRAM_KERNEL_NAMES => unsafe { names_fit_list(program) }?,
        _ => {}
    }
    Ok(Some(claim))
}

/// Checks that all of a program's kernels can be made. Intel's runtime crashes on a program that is
/// not linked, and Oclgrind hands out a kernel that it could not make.
pub(crate) fn has_kernels(program: &Program) -> Result<Option<Claim>> {
    const UNLINKED: [cl_uint; 2] = [
        CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        CL_PROGRAM_BINARY_TYPE_LIBRARY,
    ];
    let claim = readable(program, CL_PROGRAM_KERNEL_NAMES)?;
    // SAFETY: the query returns a number.
    let kinds: Vec<cl_uint> = unsafe { builds(program, &[], CL_PROGRAM_BINARY_TYPE) }?;
    if kinds.iter().any(|kind| UNLINKED.contains(kind)) {
        return Err(Error::new(
            CL_INVALID_PROGRAM_EXECUTABLE,
            "the program is compiled, but not linked",
        ));
    }
    if has_fault(program, Fault::ListsBrokenKernels)? {
        // SAFETY: the query returns text.
        let names: String = unsafe { program.ask(CL_PROGRAM_KERNEL_NAMES) }?;
        names
            .split_terminator(';')
            .try_for_each(|name| create_kernel(program, name).map(drop))?;
    }
    Ok(claim)
}

/// Keeps builds away from the inputs of a link. Drivers crash on one that was never compiled.
pub(crate) fn linkable(programs: &[Program], devices: &[Device]) -> Result<Vec<Claim>> {
    distinct("input_programs", programs)?;
    let claims = programs.iter().map(unchanging).collect::<Result<_>>()?;
    for (index, program) in programs.iter().enumerate() {
        let statuses = statuses(program, devices)?;
        // A program that came as a binary is compiled without ever having been built.
        let compiled = statuses.contains(&BuildStatus::SUCCESS)
            || !has_source(program)? && has_binary(program);
        if !compiled || statuses.contains(&BuildStatus::ERROR) {
            return Err(refusal(format!("input {index} is not compiled")));
        }
    }
    Ok(claims)
}

fn has_source(program: &Program) -> Result<bool> {
    Ok(!get_program_info(program, info::PROGRAM_SOURCE)?.is_empty())
}

fn has_binary(program: &Program) -> bool {
    get_program_info(program, info::PROGRAM_BINARY_SIZES)
        .is_ok_and(|sizes| sizes.iter().any(|&size| size > 0))
}

/// Checks the headers of a compile.
pub(crate) fn includable(headers: &[Program], names: &[&str]) -> Result<()> {
    for (header, name) in headers.iter().zip(names) {
        check_header_name(name)?;
        if !has_source(header)? {
            let detail = format!("the header {name:?} is a program without source");
            return Err(Error::new(CL_INVALID_VALUE, detail));
        }
    }
    Ok(())
}

/// # Safety
/// `query` must ask for the binaries of a program that is not being built: the driver fills them
/// without being told their sizes.
pub(crate) unsafe fn program_binaries(query: Query<'_>) -> Result<Vec<Vec<u8>>> {
    // SAFETY: that is the query for their sizes, and the caller keeps them still.
    unsafe { marshal::info::blocks(query, CL_PROGRAM_BINARY_SIZES) }
}

/// The program that a build callback is given. A failed link can give none.
///
/// # Safety
/// `raw` must be null or live.
pub(crate) unsafe fn built(raw: &cl_program) -> Option<&Program> {
    Claim::end_change(raw.addr());
    // SAFETY: it is live and not null.
    (!raw.is_null()).then(|| unsafe { lend(raw) })
}

/// Some drivers report success when a build with a callback has already failed.
pub(crate) fn not_failed(program: &Program, devices: &[Device], code: cl_int) -> Result<()> {
    if statuses(program, devices)?.contains(&BuildStatus::ERROR) {
        return Err(with_log(
            Error::new(code, "the build failed"),
            Some(program),
        ));
    }
    Ok(())
}

/// Adds the build log of each device to an error.
pub(crate) fn with_log(error: Error, program: Option<&Program>) -> Error {
    // SAFETY: the query returns text.
    let logs =
        program.map(|program| unsafe { builds::<String>(program, &[], CL_PROGRAM_BUILD_LOG) });
    let mut logs = logs.and_then(Result::ok).unwrap_or_default();
    logs.retain(|log| !log.trim().is_empty());
    logs.dedup();
    logs.iter().fold(error, |error, log| {
        error.with_detail(format!("build log:\n{}", log.trim_end()))
    })
}
