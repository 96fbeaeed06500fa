//! Interleaved sampling, and its statistics.

use std::time::{Duration, Instant};

use crate::Result;

/// The fewest rounds of a race, however long they take.
const MIN_ROUNDS: usize = 11;

/// The seconds that one contender took.
#[derive(Clone, Debug)]
pub struct Timing {
    /// One per round.
    samples: Vec<f64>,
    pub median: f64,
    /// Half the distance between the quartiles, as a share of the median.
    pub spread: f64,
}

impl Timing {
    pub fn of(samples: Vec<f64>) -> Self {
        let mut sorted = samples.clone();
        sorted.sort_by(f64::total_cmp);
        let quartile = |n: usize| sorted[(n * (sorted.len() - 1) + 2) / 4];
        Self {
            median: quartile(2),
            spread: (quartile(3) - quartile(1)) / 2.0 / quartile(2),
            samples,
        }
    }

    /// The ratio of `self` to `other`, as the median of the rounds' ratios. A machine's speed
    /// drifts by a quarter within a second, which a ratio of medians would not cancel.
    pub fn over(&self, other: &Self) -> f64 {
        let pairs = self.samples.iter().zip(&other.samples);
        Self::of(pairs.map(|(time, other)| time / other).collect()).median
    }
}

/// Takes one sample of each of `N` contenders per round, until the budget is spent.
///
/// A sample is the mean of `turns` turns. The contenders' order is shuffled each time, so that
/// nobody always runs on the caches and clocks that one particular rival leaves.
pub fn race<const N: usize>(
    budget: Duration,
    turns: u32,
    mut turn: impl FnMut(usize) -> Result<f64>,
) -> Result<[Timing; N]> {
    let mut samples = [const { Vec::new() }; N];
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
    while samples[0].len() < MIN_ROUNDS || start.elapsed() < budget {
        let mut sums = [0.0; N];
        for _ in 0..turns {
            random.shuffle(&mut order);
            for index in order {
                sums[index] += turn(index)?;
            }
        }
        for (samples, sum) in samples.iter_mut().zip(sums) {
            samples.push(sum / f64::from(turns));
        }
    }
    Ok(samples.map(Timing::of))
}

/// The seconds that `work` takes.
pub fn time(work: impl FnOnce() -> Result) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// Fails unless a stack's result is the right one.
pub fn verify<S>(what: &str, found: &[u32], expected: &[u32]) -> Result {
    if found == expected {
        return Ok(());
    }
    Err(format!(
        "{} gave a wrong result in {what}",
        std::any::type_name::<S>()
    )
    .into())
}
