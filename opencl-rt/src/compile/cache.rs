//! A program's way into the cache, and out of it.

use super::cache_dir::CacheDir;
use super::entry::{self, Code, Entry, Writer};
use super::program::{Executable, query_binaries};
use super::recipe::Recipe;
use super::signature::Signature;
use super::unit::Unit;
use crate::driver::{Driver, Fault};
use crate::error::Result;
use crate::sys::api::info;

/// The first field of every key. It never changes, so that each release finds the earlier ones'
/// entries. [`Slot::is_outdated`] turns away those that a fix has made wrong.
const KEY_VERSION: &str = "0.1.0";

/// The most kernels for which a binary is fetched from a driver that generates all their code for
/// it. Each costs the first run about as much as the binary saves one later run.
const MAX_KERNELS_IN_BINARY: usize = 16;

/// One unit's place in the cache. An error here is the reason why the unit is not cached.
pub(super) struct Slot<'a> {
    call: &'static str,
    cache: &'a CacheDir,
    driver: &'a Driver,
    unit: &'a Unit,
    key: Vec<u8>,
}

impl<'a> Slot<'a> {
    /// `declared` is the key of a typed program's comparison, and empty for any other.
    pub(super) fn new(
        call: &'static str,
        cache: Option<&'a CacheDir>,
        driver: &'a Driver,
        unit: &'a Unit,
        declared: &str,
    ) -> Result<Self, String> {
        let cache = cache.ok_or("the cache is switched off, or the user has no cache folder")?;
        let inputs = unit.inputs.as_ref()?;
        let mut key = key(driver, &inputs.bytes).map_err(|error| error.to_string())?;
        key.extend(declared.bytes());
        Ok(Self {
            call,
            cache,
            driver,
            unit,
            key,
        })
    }

    pub(super) fn load(
        &self,
        recipe: &mut Recipe<'_>,
    ) -> Option<(Executable, Vec<(String, Signature)>)> {
        let entry = Entry::decode(&self.cache.load(&self.key)?, &self.key);
        let mut entry = entry.filter(|entry| !self.is_outdated(entry))?;
        let raw = match &entry.code {
            // SAFETY: this driver made them for these devices, and the checksum shows them whole.
            Code::Binaries(own) => unsafe { self.unit.load(self.call, self.driver, own) }.ok()?,
            Code::Source { texts, stamp } => {
                let program = recipe.build_stamped(texts, Some(*stamp)).ok()?;
                // An include that was edited meanwhile may no longer agree with the signatures.
                self.unit.is_unchanged().then_some(program.raw)?
            }
        };
        if entry.format == 1 {
            recipe.resolve_named_types(&mut entry.signatures).ok()?;
            let _ = self.cache.store(&self.key, &entry.encode(&self.key));
        }
        Some((
            Executable {
                raw,
                log: entry.log,
            },
            entry.signatures,
        ))
    }

    fn is_outdated(&self, entry: &Entry) -> bool {
        // Such a program was linked without its options, and its log lacks the compiler's warnings.
        let was_linked = entry.format == 1 && !self.unit.headers.given.is_empty();
        let is_binary = matches!(entry.code, Code::Binaries(_));
        was_linked || is_binary && self.driver.has(Fault::HidesRequiredWorkGroupSize)
    }

    pub(super) fn store(
        &self,
        recipe: &Recipe<'_>,
        program: &Executable,
        signatures: &[(String, Signature)],
    ) -> Result<(), String> {
        self.cache.prepare()?;
        let missing = &self.unit.inputs.as_ref()?.missing;
        recipe.probe(0, |probe| probe.check_skipped(missing))?;
        if !self.unit.is_unchanged() {
            return Err("an include changed during the build".into());
        }
        let is_binary_slow = self.driver.has(Fault::GeneratesAllKernelsForBinary)
            && signatures.len() > MAX_KERNELS_IN_BINARY;
        let skips_binary = self.driver.has(Fault::HidesRequiredWorkGroupSize)
            || is_binary_slow && self.unit.is_repeatable(self.call, self.driver);
        let code = match skips_binary {
            true => Code::Source {
                texts: recipe.texts.clone(),
                stamp: self.unit.stamp,
            },
            false => Code::Binaries(self.binaries(program)?),
        };
        let entry = Entry {
            format: entry::FORMAT,
            log: program.log.clone(),
            code,
            signatures: signatures.to_vec(),
        };
        self.cache.store(&self.key, &entry.encode(&self.key))
    }

    fn binaries(&self, program: &Executable) -> Result<Vec<Vec<u8>>, String> {
        let binaries = query_binaries(self.driver, &program.raw).map_err(|own| own.to_string())?;
        match binaries.iter().any(Vec::is_empty) {
            true => Err("the driver gives no binary for it".into()),
            false => Ok(binaries),
        }
    }
}

/// Everything that a program's binaries depend on.
fn key(driver: &Driver, inputs: &[u8]) -> Result<Vec<u8>> {
    let mut key = Writer::default();
    key.bytes(KEY_VERSION.as_bytes());
    key.number(driver.devices.len());
    for device in &driver.devices {
        let platform = device.platform()?;
        for name in [info::PLATFORM_NAME, info::PLATFORM_VERSION] {
            key.bytes(platform.info(name)?.as_bytes());
        }
        for name in [
            info::DEVICE_NAME,
            info::DEVICE_VERSION,
            info::DRIVER_VERSION,
            info::DEVICE_EXTENSIONS,
        ] {
            key.bytes(device.info(name)?.as_bytes());
        }
        for number in [
            info::DEVICE_VENDOR_ID,
            info::DEVICE_ADDRESS_BITS,
            info::DEVICE_MAX_COMPUTE_UNITS,
        ] {
            key.number(device.info(number)? as usize);
        }
    }
    key.bytes(inputs);
    Ok(key.0)
}
