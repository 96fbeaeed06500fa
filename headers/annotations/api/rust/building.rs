//! Guards around building a program, which frees what earlier builds made.

fn busy() -> Error {
    Error::new(
        CL_INVALID_OPERATION,
        "the program is being built, or used during a build",
    )
}

fn program_devices(program: &Program) -> Result<Vec<Device>> {
    // SAFETY: the query returns devices.
    unsafe { program.ask(CL_PROGRAM_DEVICES) }
}

/// Whether the build for one of `devices`, or with none for any device, is in this state.
fn any_build(program: &Program, devices: &[Device], state: BuildStatus) -> Result<bool> {
    let all = if devices.is_empty() {
        program_devices(program)?
    } else {
        Vec::new()
    };
    for device in devices.iter().chain(&all) {
        match get_program_build_info(program, device, info::PROGRAM_BUILD_STATUS) {
            Ok(found) if found == state => return Ok(true),
            // A driver can refuse to speak of a device that the program was not yet built for.
            Err(error) if !matches!(error.code(), CL_INVALID_DEVICE | CL_INVALID_PROGRAM) => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(false)
}

/// Keeps other calls away during a build. Not every driver refuses to rebuild a program under its
/// kernels, and those show only as references, so a built program must have a single owner.
pub(crate) fn rebuildable(program: &Program, devices: &[Device]) -> Result<Claim> {
    same_platform(program, devices)?;
    let claim = Claim::new(program.as_raw().addr(), true).ok_or_else(busy)?;
    // SAFETY: the query returns a number.
    let references: cl_uint = unsafe { program.ask(CL_PROGRAM_REFERENCE_COUNT) }?;
    if references > 1 && any_build(program, devices, BuildStatus::SUCCESS)? {
        let detail = "a built program cannot be built again while it has kernels or clones";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    Ok(claim)
}

/// Keeps builds away while a call reads what the last one made.
pub(crate) fn unchanging(program: &Program) -> Result<Claim> {
    Claim::new(program.as_raw().addr(), false).ok_or_else(busy)
}

/// Keeps builds away from the inputs of a link. Drivers crash on one that was never compiled.
pub(crate) fn linkable(programs: &[Program], devices: &[Device]) -> Result<Vec<Claim>> {
    let claims = programs.iter().map(unchanging).collect::<Result<_>>()?;
    for (index, program) in programs.iter().enumerate() {
        let is = |state| any_build(program, devices, state);
        // A program that came as a binary is compiled without ever having been built.
        let loaded = || Ok::<_, Error>(get_program_info(program, info::PROGRAM_SOURCE)?.is_empty());
        let compiled = is(BuildStatus::SUCCESS)? || loaded()? && has_binary(program);
        if !compiled || is(BuildStatus::IN_PROGRESS)? || is(BuildStatus::ERROR)? {
            return Err(Error::new(
                CL_INVALID_OPERATION,
                format!("input {index} is not compiled"),
            ));
        }
    }
    Ok(claims)
}

fn has_binary(program: &Program) -> bool {
    get_program_info(program, info::PROGRAM_BINARY_SIZES)
        .is_ok_and(|sizes| sizes.iter().any(|&size| size > 0))
}

/// The driver fills the binaries without being told their sizes, so no build may come between
/// asking for those and fetching them.
pub(crate) fn binaries_settled(program: &Program, name: cl_uint) -> Result<Option<Claim>> {
    if name != CL_PROGRAM_BINARIES {
        return Ok(None);
    }
    let claim = unchanging(program)?;
    if any_build(program, &[], BuildStatus::IN_PROGRESS)? {
        Err(busy())
    } else {
        Ok(Some(claim))
    }
}

/// # Safety
/// `query` must ask for the binaries of a program that is not being built.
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
    if any_build(program, devices, BuildStatus::ERROR)? {
        return Err(with_log(
            Error::new(code, "the build failed"),
            Some(program),
        ));
    }
    Ok(())
}

/// Adds the build log of each device to an error.
pub(crate) fn with_log(error: Error, program: Option<&Program>) -> Error {
    let Some(program) = program else { return error };
    let devices = program_devices(program).unwrap_or_default();
    let logs = devices
        .iter()
        .map(|device| get_program_build_info(program, device, info::PROGRAM_BUILD_LOG));
    let mut logs: Vec<String> = logs
        .flatten()
        .filter(|log| !log.trim().is_empty())
        .collect();
    logs.dedup();
    logs.iter().fold(error, |error, log| {
        error.with_detail(format!("build log:\n{}", log.trim_end()))
    })
}
