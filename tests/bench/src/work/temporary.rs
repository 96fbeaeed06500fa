//! A buffer that is made, zeroed and dropped.

use std::time::Duration;

use super::Sampler;
use crate::Result;
use crate::race::{race, time, verify};
use crate::report::{Report, Row, Target};
use crate::rig::{Rig, noise};
use crate::stack::{Stack, each_stack};

const LEN: usize = (4 << 20) / 4;
const BATCH: u32 = 50;

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let mut samplers = each_stack!(S => sampler::<S>(rig)?);
    let row = Row(race(Duration::from_secs(2), 1, |stack| samplers[stack]())?);
    report.times("Zeroed 4 MiB temporary", &row);
    report.ratio(
        "Zeroed 4 MiB temporary: speed ÷ the faster peer's",
        row.gain_on_peers(),
        rig.is_gpu.then_some(Target::AtLeast(4.0)),
    );
    Ok(())
}

fn sampler<S: Stack>(rig: &Rig) -> Result<Sampler<'static>> {
    let stack = S::new(rig)?;
    // The second round would see the first one's noise, if memory were reused without a fill.
    for _ in 0..2 {
        let (mut buffer, mut found) = (stack.zeros(LEN)?, vec![1; LEN]);
        stack.read(&buffer, &mut found)?;
        verify::<S>("a temporary", &found, &vec![0; LEN])?;
        stack.write(&mut buffer, &noise(LEN, 1))?;
    }
    Ok(Box::new(move || {
        let seconds = time(|| (0..BATCH).try_for_each(|_| stack.zeros(LEN).map(drop)))?;
        Ok(seconds / f64::from(BATCH))
    }))
}
