//! A buffer that is made, zeroed and dropped.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Sampler;
use crate::Result;
use crate::race::{race, time, verify};
use crate::report::{Report, Row, Target};
use crate::rig::{Rig, noise};
use crate::stack::{Runtime, Stack, each_stack};

const MIB: usize = (1 << 20) / 4;
const BATCH: usize = 50;
const BUDGET: Duration = Duration::from_secs(2);

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let mut measure = |what: &str, len: usize, batch: usize| -> Result<Row> {
        let mut samplers = each_stack!(S => sampler::<S>(rig, len..=len, batch)?);
        let row = Row(race(BUDGET, 1, |stack| samplers[stack]())?);
        report.times(&format!("Zeroed {what} temporary"), &row);
        Ok(row)
    };
    let small = measure("4 MiB", 4 * MIB, BATCH)?;
    // Other devices keep no buffer of this size.
    let large = (rig.is_gpu.then(|| measure("512 MiB", 512 * MIB, 4))).transpose()?;
    report.ratio(
        "Zeroed 4 MiB temporary: speed ÷ the faster peer's",
        small.gain_on_peers(),
        rig.is_gpu.then_some(Target::AtLeast(4.0)),
    );
    if let Some(large) = large {
        let what = "Zeroed 512 MiB temporary: speed ÷ C's";
        report.ratio(what, large.over_c().recip(), Some(Target::AtLeast(2.0)));
    }
    let mut samplers = [
        sampler::<Runtime>(rig, 4 * MIB..=4 * MIB, BATCH)?,
        sampler::<Runtime>(rig, 4 * MIB..=8 * MIB, BATCH)?,
    ];
    let [repeated, varying] = race(BUDGET, 1, |index| samplers[index]())?;
    report.ratio(
        "Zeroed temporaries of 4 to 8 MiB: time ÷ that of a repeated 4 MiB",
        varying.over(&repeated),
        rig.is_gpu.then_some(Target::AtMost(1.5)),
    );
    Ok(())
}

fn sampler<S: Stack>(
    rig: &Rig,
    lens: RangeInclusive<usize>,
    batch: usize,
) -> Result<Sampler<'static>> {
    let (stack, mut random) = (S::new(rig)?, fastrand::Rng::with_seed(1));
    let checked = (*lens.start()).min(4 * MIB);
    // The second round would see the first one's noise, if memory were reused without a fill.
    for len in [*lens.end(), *lens.start()] {
        let (mut buffer, mut found) = (stack.zeros(len)?, vec![1; checked]);
        stack.read(&buffer, &mut found)?;
        verify::<S>("a temporary", &found, &vec![0; checked])?;
        stack.write(&mut buffer, &noise(checked, 1))?;
    }
    Ok(Box::new(move || {
        let mut make = |_| stack.zeros(random.usize(lens.clone())).map(drop);
        Ok(time(|| (0..batch).try_for_each(&mut make))? / batch as f64)
    }))
}
