//! Keeps `OCL_ICD_FILENAMES` whole for child processes.
//!
//! When Khronos's loader starts, it splits that list by writing a NUL over each colon, in the
//! environment's own memory. A child process would then find only the first driver.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicU8, Ordering};

type GetPlatformIds = unsafe extern "system" fn(u32, *mut c_void, *mut u32) -> i32;

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *mut c_char;
}

/// The first time, and only if the list has several files: starts the loader, and puts the colons back.
///
/// We write the very bytes that the loader has just written. `setenv` could instead free memory that
/// another thread is reading.
///
/// # Safety
/// `get_platform_ids` must return null, or the address of the loader's `clGetPlatformIDs`.
pub(crate) unsafe fn keep_whole(get_platform_ids: impl FnOnce() -> *mut c_void) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the name ends in NUL. Whoever changes the environment must rule out such a read.
        let list_now = || unsafe { getenv(c"OCL_ICD_FILENAMES".as_ptr()) };
        let list = list_now();
        if list.is_null() {
            return;
        }
        // SAFETY: a variable's value ends in NUL. The copy is made before the loader writes there.
        let original = unsafe { CStr::from_ptr(list) }.to_bytes().to_vec();
        let colons = Vec::from_iter((0..original.len()).filter(|&at| original[at] == b':'));
        // SAFETY: the caller vouches for the address, and null becomes `None`.
        let start: Option<GetPlatformIds> = unsafe { std::mem::transmute(get_platform_ids()) };
        let Some(start) = start.filter(|_| !colons.is_empty()) else {
            return;
        };
        // SAFETY: this only asks for the number of platforms. The caller's own call reports a failure.
        unsafe { start(0, std::ptr::null_mut(), &mut 0) };
        // A driver may have set the variable anew while it was loaded.
        if list_now() != list {
            return;
        }
        for at in colons {
            // SAFETY: the byte lies within the value, which is still in the environment.
            let byte = unsafe { list.add(at).cast::<u8>() };
            // SAFETY: as above. A byte that has become NUL is in writable memory.
            unsafe {
                if byte.read() == 0 {
                    AtomicU8::from_ptr(byte).store(b':', Ordering::Relaxed);
                }
            }
        }
    });
}
