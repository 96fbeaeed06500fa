//! Processes that must not outlive their use: tests, which may hang, and servers.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Result;
use crate::shell::start;

/// A running program. Dropping this ends it and, on Linux, all that it has started.
pub struct Process {
    child: Child,
    /// Files and not pipes, which a child of the program could keep open for ever.
    stdout: File,
    stderr: File,
}

/// What a program has written.
pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        start_a_group(command);
        Ok(Self {
            child: start(command)?,
            stdout,
            stderr,
        })
    }

    /// Waits until `is_ready` holds. Fails if the program ends first, or the time is up.
    pub fn wait_until(&mut self, limit: Duration, is_ready: impl Fn() -> bool) -> Result {
        match self.poll(limit, is_ready)? {
            Some(status) => Err(format!("ended ({status})").into()),
            None => Ok(()),
        }
    }

    /// Waits for the program to succeed.
    pub fn wait(&mut self, limit: Duration) -> Result {
        self.wait_as_client(limit, || false)
    }

    /// As [`wait`](Self::wait), for a program that would hang once its server is gone.
    pub fn wait_as_client(&mut self, limit: Duration, is_server_gone: impl Fn() -> bool) -> Result {
        // Asking is slow, and would take a core from the program.
        let mut every_second = (0..50).cycle();
        match self.poll(limit, || every_second.next() == Some(0) && is_server_gone())? {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(format!("failed ({status})").into()),
            None => Err("lost its server".into()),
        }
    }

    /// Returns the status if the program ends before `is_ready` holds.
    fn poll(
        &mut self,
        limit: Duration,
        mut is_ready: impl FnMut() -> bool,
    ) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while start.elapsed() < limit {
            let status = self.child.try_wait()?;
            if status.is_some() || is_ready() {
                return Ok(status);
            }
            sleep(Duration::from_millis(20));
        }
        Err(format!("passed its time limit of {} s", limit.as_secs()).into())
    }

    /// Ends the program, if it still runs, and returns what it wrote.
    pub fn end(self) -> Result<Output> {
        let files = (self.stdout.try_clone()?, self.stderr.try_clone()?);
        drop(self);
        let text = |mut file: File| -> Result<String> {
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Output {
            stdout: text(files.0)?,
            stderr: text(files.1)?,
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory. The group has the number of our own child.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::kill(-(self.child.id() as libc::pid_t), libc::SIGKILL)
        };
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Asks the kernel, since a server would take a trial connection for a client.
pub fn is_listening(port: u16) -> bool {
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap_or_default();
    // The local port, no peer, and the state LISTEN.
    sockets.contains(&format!(":{port:04X} 00000000:0000 0A"))
}

/// Gives the program a process group of its own. Ctrl-C then no longer reaches it, so the kernel is
/// told to end it when the thread that started it ends.
#[cfg(target_os = "linux")]
pub fn start_a_group(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: the closure makes one system call, which touches no memory and takes no lock.
    unsafe {
        command.process_group(0).pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub fn start_a_group(_: &mut Command) {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::shell::command;

    const LONG: Duration = Duration::from_secs(60);

    fn script(text: &str) -> Process {
        Process::start(command("sh -c").arg(text)).unwrap()
    }

    #[test]
    fn output_is_kept_and_a_failure_is_not_lost() {
        let mut process = script(r"echo out; printf 'one\377\ntwo' >&2; exit 3");
        let error = process.wait(LONG).unwrap_err().to_string();
        assert_eq!(error, "failed (exit status: 3)");
        let Output { stdout, stderr } = process.end().unwrap();
        assert_eq!((&*stdout, &*stderr), ("out\n", "one\u{fffd}\ntwo"));
    }

    #[test]
    fn a_hang_is_an_error_and_ends_the_programs_children_too() {
        let mut process = script("sleep 600 & echo $!; wait");
        let stdout = process.stdout.try_clone().unwrap();
        let has_started = || stdout.metadata().unwrap().len() > 0;
        process.wait_until(LONG, has_started).unwrap();
        let error = process.wait(Duration::from_secs(1)).unwrap_err();
        assert_eq!(error.to_string(), "passed its time limit of 1 s");

        let status = format!("/proc/{}/status", process.end().unwrap().stdout.trim());
        let is_gone = || !std::fs::read_to_string(&status).is_ok_and(|s| !s.contains("zombie"));
        script("sleep 600").wait_until(LONG, is_gone).unwrap();
    }

    #[test]
    fn a_client_is_not_waited_for_once_its_server_is_gone() {
        let error = script("sleep 600")
            .wait_as_client(LONG, || true)
            .unwrap_err();
        assert_eq!(error.to_string(), "lost its server");
    }

    #[test]
    fn a_server_that_ends_is_not_waited_for() {
        let error = script("exit 0").wait_until(LONG, || false).unwrap_err();
        assert_eq!(error.to_string(), "ended (exit status: 0)");
    }
}
