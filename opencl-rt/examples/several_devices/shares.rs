//! Dividing a job.

use std::ops::Range;

/// Cuts `0..len` into one range per speed, in proportion to the speeds, whose sum must be positive.
pub fn shares(len: usize, speeds: &[f64]) -> Vec<Range<usize>> {
    let total: f64 = speeds.iter().sum();
    let (mut start, mut so_far) = (0, 0.0);
    let share = |speed: &f64| {
        // Rounding the ends, and not the lengths, leaves no item out and gives none away twice.
        so_far += speed;
        let end = (so_far / total * len as f64).round() as usize;
        std::mem::replace(&mut start, end)..end
    };
    speeds.iter().map(share).collect()
}
