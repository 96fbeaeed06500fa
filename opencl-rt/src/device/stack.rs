//! Large stacks for the threads on which a driver compiles and runs kernels.
//!
//! A compiler recurses as deep as the source nests. PoCL keeps the private memory of a whole
//! work-group on its worker's stack, and does not tell how much that is. Only the pages that are
//! used cost memory.

use std::{panic, thread};

/// Enough for any source that a compiler gets through in minutes.
const LARGE: usize = 1 << 30;
/// What a build gets where the process has little address space.
const MODEST: usize = 16 << 20;

/// The size that each of a driver's workers can have, which leaves the driver most of the address
/// space. 0 where the runtime cannot set it.
fn worker_size() -> usize {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    return *glibc::SIZE;
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    0
}

pub(crate) fn workers_have_large_stacks() -> bool {
    worker_size() >= LARGE
}

/// Runs `work` on a thread with a large stack, and waits for it. If there can be no such thread,
/// `work` runs on this one.
pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let (mut work, mut result) = (Some(work), None);
    run_on_thread(&mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

fn run_on_thread(work: &mut (dyn FnMut() + Send)) {
    let wanted = match worker_size() {
        0 if usize::BITS == 64 && !cfg!(target_os = "linux") => LARGE,
        size => size.clamp(MODEST, LARGE),
    };
    for size in [wanted, MODEST] {
        let builder = thread::Builder::new()
            .name("opencl-rt build".into())
            .stack_size(size);
        let joined = thread::scope(|scope| {
            builder
                .spawn_scoped(scope, &mut *work)
                .map(|thread| thread.join())
        });
        if let Ok(outcome) = joined {
            return outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
        }
    }
    work();
}

/// Runs `start`, in which drivers start their workers. Threads that choose no stack size meanwhile
/// get a large one. Only glibc has such a setting.
///
/// The setting is the whole process's, so the caller must hold a lock: of two calls that overlap, the
/// first to end would take the large size from the other.
pub(super) fn with_large_default<T>(start: impl FnOnce() -> T) -> T {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let _restored = glibc::DefaultSize::raise();
    start()
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::{c_int, c_long, c_void};
    use std::ptr;
    use std::sync::LazyLock;

    /// Room for a `pthread_attr_t` on any architecture.
    type Attributes = [u64; 16];

    unsafe extern "C" {
        fn mmap(
            at: *mut c_void,
            size: usize,
            access: c_int,
            flags: c_int,
            file: c_int,
            offset: c_long,
        ) -> *mut c_void;
        fn munmap(at: *mut c_void, size: usize) -> c_int;
        fn pthread_getattr_default_np(attributes: &mut Attributes) -> c_int;
        fn pthread_setattr_default_np(attributes: &Attributes) -> c_int;
        fn pthread_attr_getstacksize(attributes: &Attributes, size: &mut usize) -> c_int;
        fn pthread_attr_setstacksize(attributes: &mut Attributes, size: usize) -> c_int;
        fn pthread_attr_destroy(attributes: &mut Attributes) -> c_int;
    }

    /// The largest size for which the process may reserve several stacks per core, or 0. A driver ends
    /// the process if it cannot start a worker.
    pub(super) static SIZE: LazyLock<usize> = LazyLock::new(|| {
        let count = 4 * std::thread::available_parallelism().map_or(1, usize::from) + 8;
        let mut sizes = (24..=32)
            .rev()
            .filter_map(|power| 1usize.checked_shl(power));
        sizes.find(|&size| can_reserve(size, count)).unwrap_or(0)
    });

    fn can_reserve(size: usize, count: usize) -> bool {
        const READ_WRITE: c_int = 0x3;
        const PRIVATE_ANONYMOUS: c_int = 0x22;
        // SAFETY: the mapping is new, and nothing uses it before it is removed.
        unsafe {
            let block = mmap(ptr::null_mut(), size, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
            if block.addr() == usize::MAX {
                return false;
            }
            let has_room = count == 1 || can_reserve(size, count - 1);
            munmap(block, size);
            has_room
        }
    }

    /// The size to go back to in the drop.
    pub(super) struct DefaultSize(usize);

    impl DefaultSize {
        pub(super) fn raise() -> Option<Self> {
            change(|old| old.max(*SIZE)).map(Self)
        }
    }

    impl Drop for DefaultSize {
        fn drop(&mut self) {
            change(|_| self.0);
        }
    }

    /// Returns the size before.
    fn change(new: impl FnOnce(usize) -> usize) -> Option<usize> {
        let (mut attributes, mut old) = ([0; 16], 0);
        // SAFETY: the first call initialises the attributes, and the last one destroys them.
        unsafe {
            (pthread_getattr_default_np(&mut attributes) == 0).then_some(())?;
            pthread_attr_getstacksize(&attributes, &mut old);
            pthread_attr_setstacksize(&mut attributes, new(old));
            pthread_setattr_default_np(&attributes);
            pthread_attr_destroy(&mut attributes);
        }
        Some(old)
    }
}
