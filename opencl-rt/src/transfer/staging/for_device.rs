//! Copying into memory that a device reads next, on x86-64.
//!
//! `memcpy` leaves the bytes in one core's own cache, from which the bus fetches them a quarter more
//! slowly. The loops here are assembly, since intrinsics are many times slower in a user's debug build.

use std::arch::{asm, x86_64};
use std::ptr;

/// `cores` is how many take part in the transfer.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy_for_device(from: *const u8, to: *mut u8, len: usize, cores: usize) {
    /// Demoting spares the memory two thirds of its traffic, but with fewer cores it is the slower way.
    const MIN_CORES_TO_DEMOTE: usize = 16;
    static CAN_DEMOTE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        #[allow(
            unused_unsafe,
            reason = "these are safe only in newer versions of Rust"
        )]
        // SAFETY: every x86-64 processor has the instruction.
        unsafe {
            x86_64::__cpuid(0).eax >= 7 && x86_64::__cpuid_count(7, 0).ecx >> 25 & 1 == 1
        }
    });
    let head = (to.addr().wrapping_neg() % 64).min(len);
    let lines = (len - head) / 64 * 64;
    // SAFETY: the three parts make up `len`, and the middle one is whole, aligned lines of `to`.
    unsafe {
        if lines < 4096 {
            return ptr::copy_nonoverlapping(from, to, len);
        }
        ptr::copy_nonoverlapping(from, to, head);
        match cores >= MIN_CORES_TO_DEMOTE && *CAN_DEMOTE {
            true => copy_to_shared_cache(from.add(head), to.add(head), lines),
            false => copy_past_caches(from.add(head), to.add(head), lines),
        }
        let tail = head + lines;
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), len - tail);
    }
}

/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`]. `to` and `len` are multiples of 64, and `len` is not 0.
unsafe fn copy_past_caches(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the loop stays within both ranges, and its stores are aligned and then fenced.
    unsafe {
        asm!(
            "2:",
            ".irp part, 0, 16, 32, 48",
            r"movdqu {bytes}, [{from} + {at} + \part]",
            r"movntdq [{to} + {at} + \part], {bytes}",
            ".endr",
            "add {at}, 64",
            "cmp {at}, {len}",
            "jb 2b",
            "sfence",
            from = in(reg) from,
            to = in(reg) to,
            len = in(reg) len,
            at = inout(reg) 0usize => _,
            bytes = out(xmm_reg) _,
            options(nostack),
        );
    }
}

/// Moves each line on to the cache that all cores share, a little after it was written.
///
/// # Safety
///
/// As for [`copy_past_caches`].
unsafe fn copy_to_shared_cache(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the loads and stores stay within both ranges. The two hints reach beyond them, but
    // neither faults nor changes memory.
    unsafe {
        asm!(
            "2:",
            "prefetcht1 [{from} + {at} + 2048]",
            ".irp part, 0, 16, 32, 48",
            r"movdqu {bytes}, [{from} + {at} + \part]",
            r"movdqa [{to} + {at} + \part], {bytes}",
            ".endr",
            "cldemote [{to} + {at} - 1024]",
            "add {at}, 64",
            "cmp {at}, {len}",
            "jb 2b",
            from = in(reg) from,
            to = in(reg) to,
            len = in(reg) len,
            at = inout(reg) 0usize => _,
            bytes = out(xmm_reg) _,
            options(nostack),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A processor without `cldemote` takes it for a no-op.
    #[test]
    fn both_loops_copy_just_their_lines() {
        let from = Vec::from_iter((0..=250u8).cycle().take(5000));
        for copy in [copy_past_caches, copy_to_shared_cache] {
            let mut to = vec![255; 5000];
            let start = 64 + to.as_ptr().addr().wrapping_neg() % 64;
            // SAFETY: both vectors have the bytes.
            unsafe { copy(from[3..].as_ptr(), to[start..].as_mut_ptr(), 4160) };
            assert_eq!(to[start..][..4160], from[3..][..4160]);
            assert_eq!([to[start - 1], to[start + 4160]], [255; 2]);
        }
    }
}
