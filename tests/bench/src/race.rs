//! Interleaved sampling, and its statistics.

use std::time::{Duration, Instant};

use crate::Result;

/// The fewest rounds of a race, however long they take.
const MIN_ROUNDS: usize = 11;

/// The seconds that one contender took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub median: f64,
    /// Half the distance between the quartiles, as a share of the median.
    pub spread: f64,
}

impl Timing {
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |n: usize| samples[(n * (samples.len() - 1) + 2) / 4];
        Self {
            median: quartile(2),
            spread: (quartile(3) - quartile(1)) / 2.0 / quartile(2),
        }
    }
}

/// Takes one sample of each of `N` contenders per round, until the budget is spent.
///
/// The order is shuffled each round, so that nobody always runs on the caches and clocks that one
/// particular rival leaves.
pub fn race<const N: usize>(
    budget: Duration,
    mut sample: impl FnMut(usize) -> Result<f64>,
) -> Result<[Timing; N]> {
    let mut samples = [const { Vec::new() }; N];
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
    while samples[0].len() < MIN_ROUNDS || start.elapsed() < budget {
        random.shuffle(&mut order);
        for index in order {
            samples[index].push(sample(index)?);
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
