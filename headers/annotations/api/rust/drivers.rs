//! Which functions each platform has. The loader jumps through a driver's dispatch table without
//! looking, and that table can be too short or hold nulls.

#[derive(Clone, Copy)]
struct Driver {
    platform: Platform,
    version: Version,
    callable: [bool; SLOT_VERSIONS.len()],
}

/// The slots that every platform has, for which no object needs to be asked where it is from.
static EVERYWHERE: OnceLock<[bool; SLOT_VERSIONS.len()]> = OnceLock::new();

/// Checks that an object's platform has the function in a slot of the dispatch table.
#[inline]
pub(crate) fn provided(object: &impl OnPlatform, slot: usize) -> Result<()> {
    if EVERYWHERE.get().is_some_and(|callable| callable[slot]) {
        return Ok(());
    }
    lacking(object, slot)?.map_or(Ok(()), |why| Err(Error::new(CL_INVALID_OPERATION, why)))
}

/// Why an object's platform does not have the function in a slot, if it does not.
pub(crate) fn lacking(object: &dyn OnPlatform, slot: usize) -> Result<Option<String>> {
    if everywhere().is_some_and(|callable| callable[slot]) {
        return Ok(None);
    }
    let Some(platform) = object.platform()? else {
        return Ok(None);
    };
    let Driver {
        version, callable, ..
    } = driver(platform)?;
    let since = SLOT_VERSIONS[slot];
    Ok((!callable[slot]).then(|| {
        if since > version {
            let short = |version: Version| format!("{}.{}", version.major(), version.minor());
            format!(
                "it needs OpenCL {}, and the platform is {}",
                short(since),
                short(version)
            )
        } else {
            "the platform's driver does not provide it".to_owned()
        }
    }))
}

/// A failure is not remembered, so that it spoils no later call.
fn everywhere() -> Option<&'static [bool; SLOT_VERSIONS.len()]> {
    if let Some(callable) = EVERYWHERE.get() {
        return Some(callable);
    }
    let mut common = [true; SLOT_VERSIONS.len()];
    for platform in get_platform_ids().ok()? {
        let callable = driver(platform).ok()?.callable;
        common
            .iter_mut()
            .zip(callable)
            .for_each(|(common, here)| *common &= here);
    }
    Some(EVERYWHERE.get_or_init(|| common))
}

fn driver(platform: Platform) -> Result<Driver> {
    static KNOWN: Mutex<Vec<Driver>> = Mutex::new(Vec::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(driver) = known().iter().find(|driver| driver.platform == platform) {
        return Ok(*driver);
    }
    // SAFETY: both queries return text.
    let (version, extensions): (String, String) = unsafe {
        (
            platform.ask(CL_PLATFORM_VERSION)?,
            platform.ask(CL_PLATFORM_EXTENSIONS)?,
        )
    };
    let version = platform_version(&version);
    let mut callable = SLOT_VERSIONS.map(|since| since <= version);
    if extensions
        .split_whitespace()
        .any(|name| name == "cl_khr_icd")
    {
        // SAFETY: the objects of an ICD start with a pointer to a table that has the slots of the
        // platform's version. The slots are only read, since ICD 2 drivers put tags in two.
        unsafe {
            let table = *platform.as_raw().cast::<*const usize>();
            // The loader builds an ICD 2 driver's real table, with a stub in every gap.
            if !table.is_null() && *table != CL_ICD2_TAG_KHR as usize {
                let slots = callable.iter_mut().enumerate();
                slots.for_each(|(slot, callable)| *callable = *callable && *table.add(slot) != 0);
            }
        }
    }
    let driver = Driver {
        platform,
        version,
        callable,
    };
    known().push(driver);
    Ok(driver)
}

/// Reads `OpenCL 3.0 ...`. A platform that says anything else is taken for the oldest.
fn platform_version(text: &str) -> Version {
    let mut numbers = text
        .strip_prefix("OpenCL ")
        .unwrap_or("")
        .split(|c: char| !c.is_ascii_digit());
    let mut number = || numbers.next()?.parse().ok();
    let version = number()
        .zip(number())
        .map(|(major, minor)| Version::new(major, minor, 0));
    version
        .unwrap_or(Version::new(0, 0, 0))
        .max(Version::new(1, 0, 0))
}
