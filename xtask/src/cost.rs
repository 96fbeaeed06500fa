//! Measures the time that a command takes.

use std::process::Command;
use std::time::Instant;

use crate::Result;

/// What a command took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Seconds on a CPU, with its children's. Off Linux it is `seconds`.
    pub cpu: f64,
}

#[cfg(target_os = "linux")]
pub fn measure(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let id = libc::pid_t::try_from(command.spawn()?.id())?;
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, both outputs are valid, and the child is ours.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(id, &mut status, 0, &mut usage), usage)
    };
    if waited != id || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost {
        seconds: start.elapsed().as_secs_f64(),
        cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime),
    })
}

#[cfg(not(target_os = "linux"))]
pub fn measure(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    crate::shell::run(command)?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(Cost {
        seconds,
        cpu: seconds,
    })
}
