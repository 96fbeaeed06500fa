//! A C library that is built on OpenCL, opened at run time. It is never closed.

use std::ffi::{CStr, OsStr, c_void};
use std::sync::OnceLock;

use crate::error::INVALID_OPERATION;
use crate::library::{find, open_file};
use crate::{Error, Result};

/// The endings of a library's usual file names, each after what comes before its name.
const USUAL: &[(&str, &str)] = if cfg!(windows) {
    &[("", ".dll"), ("lib", ".dll")]
} else if cfg!(target_vendor = "apple") {
    &[("lib", ".dylib"), ("lib", ".so")]
} else {
    &[("lib", ".so"), ("lib", ".so.1")]
};

/// Without its development files, a library has only a name with its major version, up to this one.
const LAST_VERSION: u32 = 99;

/// A library, opened on the first call of one of its functions.
pub struct Library {
    name: &'static str,
    opened: OnceLock<Result<libloading::Library, String>>,
    /// About the first function that was wanted and not found.
    lacks: OnceLock<String>,
}

impl Library {
    /// A name with a dot is that of a file. Any other stands for the system's usual file names.
    ///
    /// # Safety
    /// Loading that library, which runs its initialisers, must be sound.
    pub const unsafe fn new(name: &'static str) -> Self {
        Self {
            name,
            opened: OnceLock::new(),
            lacks: OnceLock::new(),
        }
    }

    /// Why the library cannot be opened, or else which function a call has found missing.
    pub fn load_error(&self) -> Option<&str> {
        let error = self.opened().as_ref().err();
        error.or(self.lacks.get()).map(String::as_str)
    }

    fn opened(&self) -> &Result<libloading::Library, String> {
        self.opened.get_or_init(|| self.open())
    }

    fn open(&self) -> Result<libloading::Library, String> {
        let name = self.name;
        let is_file = name.contains('.');
        let usual = if is_file { &[("", "")] } else { USUAL }.iter();
        let files = Vec::from_iter(usual.map(|(start, end)| format!("{start}{name}{end}")));
        let versions = (0..=LAST_VERSION).filter(|_| !is_file && !cfg!(windows));
        let versioned = (versions.rev()).map(|version| match cfg!(target_vendor = "apple") {
            true => format!("lib{name}.{version}.dylib"),
            false => format!("lib{name}.so.{version}"),
        });
        let mut causes = Vec::new();
        for file in files.iter().cloned().chain(versioned) {
            match open_file(OsStr::new(&file)) {
                Ok(library) => return Ok(library),
                // A version that is there but lacks a dependency names that, and not itself.
                Err(cause) if files.contains(&file) || !cause.contains(&file) => causes.push(cause),
                Err(_) => {}
            }
        }
        Err(format!(
            "the library `{name}` cannot be opened ({}). Install it, or add its folder to the \
             system's search path for libraries",
            causes.join("; ")
        ))
    }
}

/// A function of a [`Library`], looked up on first use.
pub struct Symbol {
    library: &'static Library,
    name: &'static CStr,
    /// The address has its provenance exposed.
    address: OnceLock<Result<usize, String>>,
}

impl Symbol {
    /// Does not open the library yet.
    pub const fn new(library: &'static Library, name: &'static CStr) -> Self {
        Self {
            library,
            name,
            address: OnceLock::new(),
        }
    }

    /// The function's address, or null if the library or the function is missing.
    #[inline]
    pub fn address(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.found().as_ref().map_or(0, |at| *at))
    }

    /// A guard, whose error names what is missing.
    #[inline]
    pub fn require(&self) -> Result<()> {
        match self.found() {
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::new(INVALID_OPERATION, cause)),
        }
    }

    /// The last resort of a missing function that has no status: any result would be made up.
    #[cold]
    pub fn panic_as_missing(&self) -> ! {
        let function = self.name.to_string_lossy();
        let cause = self.found().as_ref().err().map_or("", String::as_str);
        panic!("`{function}` cannot be called, and has no status to report that: {cause}")
    }

    #[inline]
    fn found(&self) -> &Result<usize, String> {
        self.address.get_or_init(|| self.look_up())
    }

    #[cold]
    fn look_up(&self) -> Result<usize, String> {
        let address = find(self.library.opened().as_ref()?, self.name);
        if !address.is_null() {
            return Ok(address.expose_provenance());
        }
        let (library, function) = (self.library.name, self.name.to_string_lossy());
        let cause = format!(
            "the library `{library}` has no function `{function}`; it may be older than its header"
        );
        self.library.lacks.get_or_init(|| cause.clone());
        Err(cause)
    }
}

/// What a function does when its [`Symbol`] has no address: it stores `CL_INVALID_OPERATION` in
/// `errcode_ret` and returns that.
///
/// # Safety
/// `errcode_ret` must be null or valid for a write.
#[cold]
pub unsafe fn report_missing(errcode_ret: *mut i32) -> i32 {
    if !errcode_ret.is_null() {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { errcode_ret.write(INVALID_OPERATION) };
    }
    INVALID_OPERATION
}
