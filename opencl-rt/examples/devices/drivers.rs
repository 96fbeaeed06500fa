//! The installed drivers. A loader drops one that fails without a word, so this loads each itself.

use std::error::Error;
use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::{env, fs, mem, ptr};

use libloading::Library;
use opencl_rt::{Platform, sys};

const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
/// Each replaces the system's folder. The first that is set counts.
const FOLDER_VARIABLES: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];

/// The drivers that a loader is told of.
pub struct Installed {
    /// Each is an `.icd` file, which names a library, or a library itself.
    entries: Vec<PathBuf>,
    /// Says where they are listed, or what is wrong with that place.
    notes: Vec<String>,
}

impl Installed {
    pub fn find() -> Self {
        let (mut entries, mut notes) = (Vec::new(), Vec::new());
        let listed = |name| env::var_os(name).filter(|value| !value.is_empty());
        let replacement = FOLDER_VARIABLES
            .into_iter()
            .find_map(|name| Some((name, listed(name)?)));
        if cfg!(windows) {
            notes.push(
                "Windows lists them in the registry: with each display adapter, and under \
                 HKEY_LOCAL_MACHINE\\SOFTWARE\\Khronos\\OpenCL\\Vendors."
                    .into(),
            );
        } else if let Some((name, value)) = replacement {
            // Debian's loader also takes one file, and looks for a bare name in the system's folder.
            let place = Path::new(&value);
            let in_system = Path::new(SYSTEM_FOLDER).join(place);
            let is_missing = place.components().count() > 1 && !place.exists();
            entries = match place {
                _ if place.is_dir() => icd_files(place),
                _ if is_icd_file(place) && in_system.exists() => vec![in_system],
                _ if is_missing => Vec::new(),
                _ => vec![place.into()],
            };
            if entries.is_empty() {
                let fault = if is_missing {
                    "does not exist"
                } else {
                    "has no .icd file"
                };
                notes.push(format!("{} {fault}.", place.display()));
            }
            let is_listed = |file: &PathBuf| {
                (entries.iter()).any(|entry| library_of(entry).ok() == library_of(file).ok())
            };
            for file in icd_files(SYSTEM_FOLDER.as_ref()) {
                if !is_listed(&file) {
                    let file = file.display();
                    notes.push(format!("{name} hides {file}. Unset it to use that driver."));
                }
            }
        } else if !cfg!(any(target_vendor = "apple", target_os = "android")) {
            entries = icd_files(SYSTEM_FOLDER.as_ref());
            if entries.is_empty() {
                notes.push(format!(
                    "{SYSTEM_FOLDER} has no .icd file. A driver's package puts one there."
                ));
            }
        }
        entries.extend(
            listed("OCL_ICD_FILENAMES")
                .iter()
                .flat_map(env::split_paths),
        );
        Self { entries, notes }
    }

    /// `answered` are the platforms that the OpenCL library lists, if there is a library.
    pub fn show(&self, answered: Option<&Vec<Platform>>) {
        if !self.entries.is_empty() || !self.notes.is_empty() {
            println!("\nDrivers");
        }
        for entry in &self.entries {
            // On a line of its own, so that it is the last one if the driver crashes.
            println!("  {}", entry.display());
            match library_of(entry).and_then(|library| platforms_of(&library)) {
                Ok(platforms) if platforms.is_empty() => println!(
                    "    It loads, but has no platform. Its hardware or kernel module is missing, \
                     or may not be opened."
                ),
                Ok(platforms) => {
                    for platform in platforms {
                        println!("    {}", verdict(platform, answered));
                    }
                }
                Err(problem) => println!("    {problem}"),
            }
        }
        self.notes.iter().for_each(|note| println!("  {note}"));
    }
}

fn verdict(platform: sys::cl_platform_id, answered: Option<&Vec<Platform>>) -> String {
    let Some(answered) = answered else {
        return "It has a platform, but there is no OpenCL library to load it.".into();
    };
    match answered.iter().find(|listed| listed.as_raw() == platform) {
        Some(listed) => format!("It answers as `{}`.", listed.name().unwrap_or_default()),
        None => "It has a platform that the library above does not list. That library is a driver \
                 itself, looks for drivers elsewhere, or has refused this one."
            .into(),
    }
}

fn is_icd_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "icd")
}

fn icd_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.retain(|file| is_icd_file(file));
    files.sort();
    files
}

fn library_of(entry: &Path) -> Result<OsString, String> {
    if !is_icd_file(entry) {
        return Ok(entry.into());
    }
    let text = fs::read_to_string(entry).map_err(|error| format!("It cannot be read: {error}."))?;
    // Loaders drop the last line feed and nothing else, so neither does this.
    match text.strip_suffix('\n').unwrap_or(&text) {
        "" => Err("It is empty, and should name a library.".into()),
        name => Ok(name.into()),
    }
}

/// Asks a driver for its platforms, as a loader does.
fn platforms_of(name: &OsStr) -> Result<Vec<sys::cl_platform_id>, String> {
    type FindFunction = unsafe extern "system" fn(*const c_char) -> *mut c_void;
    type ListPlatforms = unsafe extern "system" fn(u32, *mut sys::cl_platform_id, *mut u32) -> i32;
    const LIST_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";

    // SAFETY: the library is installed as a driver, so every OpenCL program runs its code.
    let library = unsafe { Library::new(name) }.map_err(|error| {
        let cause = error.source().unwrap_or(&error);
        format!("{name:?} does not load: {cause}. Reinstall the driver, or correct the name.")
    })?;
    // Not every driver survives being closed.
    let library = mem::ManuallyDrop::new(library);
    let not_a_driver = || format!("{name:?} loads, but is not an OpenCL driver.");
    let (mut platforms, mut count) = (vec![ptr::null_mut(); 16], 0);
    // SAFETY: `cl_khr_icd` gives the functions these types, and the list has the stated room.
    let status = unsafe {
        let find = library.get::<FindFunction>(c"clGetExtensionFunctionAddress");
        let address = find.map_err(|_| not_a_driver())?(LIST_PLATFORMS.as_ptr());
        let list = mem::transmute::<*mut c_void, Option<ListPlatforms>>(address);
        list.ok_or_else(not_a_driver)?(platforms.len() as u32, platforms.as_mut_ptr(), &mut count)
    };
    match status {
        sys::CL_SUCCESS => Ok(platforms.into_iter().take(count as usize).collect()),
        sys::CL_PLATFORM_NOT_FOUND_KHR => Ok(Vec::new()),
        _ => Err(format!("It loads, but fails with the status {status}.")),
    }
}
