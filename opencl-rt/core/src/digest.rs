//! Tells whether the kernel files of a generated file have changed since.

/// A digest of the files, which the generator records and rustc computes again.
///
/// Line ends and a byte order mark do not count. The digest is meant for mistakes, not for attacks.
/// The loop calls no function, since rustc's interpreter takes long over each call.
#[doc(hidden)]
#[must_use]
pub const fn digest(mut files: &[&[u8]]) -> u64 {
    /// The largest prime below 2^64, and a large number with no pattern in its bits.
    const MODULUS: u128 = (1 << 64) - 59;
    const FACTOR: u128 = 0x9E37_79B9_7F4A_7C15;
    let mut sum = 0;
    while let [file, other_files @ ..] = files {
        let ([0xEF, 0xBB, 0xBF, text @ ..]
        | [0xFF, 0xFE, text @ ..]
        | [0xFE, 0xFF, text @ ..]
        | text) = *file;
        // Each byte counts together with its line's number, so the last line needs no end.
        let (mut text, mut line, mut previous) = (text, 0, 0);
        while let [byte, rest @ ..] = text {
            text = rest;
            match *byte {
                // UTF-16 has a zero between the two halves of a line end.
                0 => continue,
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => line += 256,
                _ => sum = (sum * FACTOR + line + *byte as u128) % MODULUS,
            }
            previous = *byte;
        }
        sum = (sum * FACTOR + 1) % MODULUS;
        files = other_files;
    }
    sum as u64
}
