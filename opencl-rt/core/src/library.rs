//! Opens the OpenCL library at run time, once, and finds its functions.
//!
//! All symbols come from one source: the file that `OPENCL_RT_LIBRARY` names, else the symbols
//! that are already in the process, else the system's loader. The library is never closed.

use std::env;
use std::error::Error;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use libloading::Library;
#[cfg(unix)]
use process::file_at;

use crate::system::System;

/// `CL_PLATFORM_NOT_FOUND_KHR`
const NO_LIBRARY: i32 = -1001;
/// `CL_INVALID_OPERATION`
const NO_SYMBOL: i32 = -59;

const VARIABLE: &str = "OPENCL_RT_LIBRARY";
/// The function by which an OpenCL library is known.
const WITNESS: &CStr = c"clGetPlatformIDs";

/// Why no OpenCL library could be opened, and what to install. `None` when one is open.
///
/// The first call of this or of any OpenCL function opens the library; the outcome then stays.
pub fn load_error() -> Option<&'static str> {
    library().as_ref().err().map(String::as_str)
}

/// The file of the OpenCL library, which this opens if need be. `None` if there is no library, or
/// the system cannot say.
pub fn path() -> Option<PathBuf> {
    file_at(library().as_ref().ok()?.find(WITNESS))
}

/// A function of the OpenCL library, looked up on first use.
#[doc(hidden)]
#[derive(Debug)]
pub struct Symbol {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    /// Does not open the library yet.
    pub const fn new(name: &'static CStr) -> Self {
        Self {
            name,
            address: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// The function's address, or null if there is no library or it lacks the function.
    #[inline]
    pub fn address(&self) -> *mut c_void {
        let address = self.address.load(Ordering::Acquire);
        if address.is_null() {
            self.resolve()
        } else {
            address
        }
    }

    #[cold]
    fn resolve(&self) -> *mut c_void {
        let Ok(source) = library() else {
            return ptr::null_mut();
        };
        // SAFETY: the witness is `clGetPlatformIDs`, in a library that is never closed.
        #[cfg(unix)]
        unsafe {
            crate::driver_list::keep_whole(|| source.find(WITNESS));
        }
        let address = source.find(self.name);
        self.address.store(address, Ordering::Release);
        address
    }
}

/// The status of a call whose [`Symbol`] has no address.
#[doc(hidden)]
#[cold]
pub fn missing_status() -> i32 {
    if library().is_ok() {
        NO_SYMBOL
    } else {
        NO_LIBRARY
    }
}

/// Stores [`missing_status`] in a function's `errcode_ret`.
///
/// # Safety
/// `errcode_ret` must be null or valid for a write.
#[doc(hidden)]
#[cold]
pub unsafe fn report_missing(errcode_ret: *mut i32) {
    if !errcode_ret.is_null() {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { errcode_ret.write(missing_status()) };
    }
}

/// The address of an extension function on one platform, or null. Nothing is cached.
///
/// # Safety
/// `platform` must be a valid platform of OpenCL 1.2 or newer. With null, the loader is asked for
/// a function of its own.
#[doc(hidden)]
pub unsafe fn extension_function(platform: *mut c_void, name: &CStr) -> *mut c_void {
    type ForPlatform = unsafe extern "system" fn(*mut c_void, *const c_char) -> *mut c_void;
    type Global = unsafe extern "system" fn(*const c_char) -> *mut c_void;
    static FOR_PLATFORM: Symbol = Symbol::new(c"clGetExtensionFunctionAddressForPlatform");
    static GLOBAL: Symbol = Symbol::new(c"clGetExtensionFunctionAddress");

    // SAFETY: the functions have these types in every OpenCL version, null becomes `None`, and
    // the caller vouches for the platform.
    unsafe {
        match std::mem::transmute::<*mut c_void, Option<ForPlatform>>(FOR_PLATFORM.address()) {
            Some(function) if !platform.is_null() => function(platform, name.as_ptr()),
            // A library of OpenCL 1.1 has only this one.
            _ => std::mem::transmute::<*mut c_void, Option<Global>>(GLOBAL.address())
                .map_or(ptr::null_mut(), |function| function(name.as_ptr())),
        }
    }
}

enum Source {
    Library(Library),
    /// Whatever a C program would call, so that a preloaded tool can wrap only some functions.
    #[cfg(unix)]
    Process,
}

impl Source {
    fn find(&self, name: &CStr) -> *mut c_void {
        match self {
            Self::Library(library) => find(library, name),
            #[cfg(unix)]
            Self::Process => process::find(name),
        }
    }
}

fn library() -> &'static Result<Source, String> {
    static LIBRARY: OnceLock<Result<Source, String>> = OnceLock::new();
    LIBRARY.get_or_init(choose)
}

fn choose() -> Result<Source, String> {
    let System { files, advice } = System::of(env::consts::OS, usize::BITS);
    if let Some(path) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return open(&path).map(Source::Library).map_err(|cause| {
            let path = path.display();
            format!("{VARIABLE} names `{path}`, which cannot be used ({cause}). Correct it, or unset it to use the system's OpenCL library. {advice}")
        });
    }
    #[cfg(unix)]
    if process::has_opencl() {
        return Ok(Source::Process);
    }
    let mut causes = Vec::new();
    for file in files {
        match open(OsStr::new(&file)) {
            Ok(library) => return Ok(Source::Library(library)),
            Err(cause) => causes.push(cause),
        }
    }
    let causes = causes.join("; ");
    Err(format!(
        "no OpenCL library could be opened ({causes}). {advice}. {VARIABLE} can name a library in another place"
    ))
}

pub(crate) fn open_file(name: &OsStr) -> Result<Library, String> {
    // SAFETY: loading runs the initialisers of a library that the bindings are for, or of the one
    // that the user named in its place. Both are trusted as a library linked at build time would be.
    let library = unsafe { Library::new(name) };
    library.map_err(|error| error.source().unwrap_or(&error).to_string())
}

fn open(name: &OsStr) -> Result<Library, String> {
    let library = open_file(name)?;
    if find(&library, WITNESS).is_null() {
        // Not every library survives being closed.
        std::mem::forget(library);
        return Err(format!(
            "{} has no {}",
            name.display(),
            WITNESS.to_string_lossy()
        ));
    }
    Ok(library)
}

pub(crate) fn find(library: &Library, name: &CStr) -> *mut c_void {
    // SAFETY: the symbol is only read as an address.
    let address =
        unsafe { library.get::<*mut c_void>(name) }.map_or(ptr::null_mut(), |symbol| *symbol);
    #[cfg(unix)]
    if process::is_ours(address) {
        return ptr::null_mut();
    }
    address
}

/// The program or library that holds `address`.
#[cfg(windows)]
fn file_at(address: *const c_void) -> Option<PathBuf> {
    use std::os::windows::ffi::OsStringExt;

    /// `GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT`
    const BY_ADDRESS: u32 = 4 | 2;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
        fn GetModuleFileNameW(module: *mut c_void, path: *mut u16, capacity: u32) -> u32;
    }
    // No path is longer.
    let (mut module, mut path) = (ptr::null_mut(), vec![0; 1 << 15]);
    // SAFETY: the first call takes any address, and the second writes within the capacity.
    let len = unsafe {
        (GetModuleHandleExW(BY_ADDRESS, address, &mut module) != 0)
            .then(|| GetModuleFileNameW(module, path.as_mut_ptr(), path.len() as u32))
    };
    let path = &path[..len.filter(|&len| len > 0)? as usize];
    Some(std::ffi::OsString::from_wide(path).into())
}

/// Finds an OpenCL library that was preloaded or linked. On Windows, opening by name does that.
#[cfg(unix)]
mod process {
    use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;
    use std::ptr;

    use libloading::os::unix::Library;

    use super::WITNESS;

    /// As in each system's `dlfcn.h`. On 32-bit Android and AIX, -1 is `RTLD_DEFAULT`, which would
    /// find our own function again.
    const RTLD_NEXT: isize = if cfg!(all(target_os = "android", target_pointer_width = "32")) {
        -2
    } else if cfg!(any(target_os = "aix", target_os = "nto")) {
        -3
    } else {
        -1
    };

    /// `Dl_info`
    #[repr(C)]
    struct Object {
        path: *const c_char,
        base: *mut c_void,
        symbol: [*const c_void; 2],
    }

    unsafe extern "C" {
        fn dladdr(address: *const c_void, object: *mut Object) -> c_int;
        fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    fn object_at(address: *const c_void) -> Option<Object> {
        // Cygwin's `Dl_info` is far larger than `Object`. As on Windows, opening by name is enough.
        if cfg!(target_os = "cygwin") {
            return None;
        }
        let mut object = Object {
            path: ptr::null(),
            base: ptr::null_mut(),
            symbol: [ptr::null(); 2],
        };
        // SAFETY: `dladdr` takes any address, and `Object` has the layout of `Dl_info`.
        (unsafe { dladdr(address, &mut object) } != 0).then_some(object)
    }

    /// Whether `address` is in the program or shared library that holds this code. A layer or a
    /// shim exports OpenCL's names itself, and calling those would recurse without end.
    pub(super) fn is_ours(address: *const c_void) -> bool {
        let base = |address| object_at(address).map(|object| object.base);
        base(address).is_some_and(|theirs| Some(theirs) == base(is_ours as *const c_void))
    }

    pub(super) fn find(name: &CStr) -> *mut c_void {
        // SAFETY: the symbol is only read as an address.
        let first = unsafe { Library::this().get::<*mut c_void>(name) }.map(|symbol| *symbol);
        match first {
            // SAFETY: the handle is the one that `dlsym` defines, and the name ends in NUL.
            Ok(address) if is_ours(address) => unsafe {
                dlsym(RTLD_NEXT as *mut c_void, name.as_ptr())
            },
            Ok(address) => address,
            Err(_) => ptr::null_mut(),
        }
    }

    /// The program or library that holds `address`.
    pub(super) fn file_at(address: *const c_void) -> Option<PathBuf> {
        let object = object_at(address).filter(|object| !object.path.is_null())?;
        // SAFETY: `dladdr` gave a NUL-terminated path, which lives while the object is loaded.
        Some(OsStr::from_bytes(unsafe { CStr::from_ptr(object.path) }.to_bytes()).into())
    }

    pub(super) fn has_opencl() -> bool {
        let Some(path) = file_at(find(WITNESS)) else {
            return false;
        };
        // Opening the object keeps it loaded. That fails for the program itself, which stays anyway.
        std::mem::forget(super::open(path.as_os_str()));
        true
    }
}
