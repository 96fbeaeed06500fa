//! What a program sees when a PoCL-Remote daemon dies. `cargo xtask ci remote` runs these tests.
//!
//! Each starts two daemons from the program that `POCLD` names, and runs itself again as their
//! client, behind the command in `POCL_CLIENT_LAUNCHER`. A daemon listens on every interface, so
//! there must be none but loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use opencl_rt::{Buffer, Context, Device, Error, Queue, Result, cl_kernels, sys};

/// Set in the client.
const CLIENT: &str = "REMOTE_TEST_CLIENT";
/// The line with which the client asks for the first daemon's death.
const REQUEST: &str = "kill the first daemon";
/// After this long, a step counts as hung.
const PATIENCE: Duration = Duration::from_secs(60);

#[cl_kernels(source = "kernel void spin(ulong rounds, global uint *v) {
    uint x = v[get_global_id(0)];
    while (rounds--) x = x * x + 1;
    v[get_global_id(0)] = x;
}")]
unsafe extern "C" {
    #[range(len(v))]
    safe fn spin(rounds: u64, v: &mut [u32]);
}

/// A daemon, which is killed when dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "still waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Returns the daemon, and the address of its device.
fn start_daemon() -> (Process, String) {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(12000);
    let table = fs::read_to_string("/proc/net/dev").unwrap();
    let mut interfaces = table.lines().filter_map(|line| line.split_once(':'));
    let is_private = interfaces.all(|(name, _)| name.trim() == "lo");
    assert!(is_private, "run this under `unshare -n`, with only `lo`");

    let port = NEXT_PORT.fetch_add(10, Ordering::Relaxed);
    let daemon = Command::new(env::var_os("POCLD").expect("POCLD names the program `pocld`"))
        .args(["-a", "127.0.0.1", "-p", &port.to_string()])
        .env("POCL_DEVICES", "cpu")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let daemon = Process(daemon.unwrap());
    // Of the two ports that a client uses, this one opens last. 0A is the state LISTEN.
    let listening = format!(":{:04X} 00000000:0000 0A", port + 1);
    wait_until("the daemon listens", || {
        (fs::read_to_string("/proc/net/tcp").unwrap()).contains(&listening)
    });
    // After `#` comes its address for other daemons. If they had one, its death would silence them.
    (daemon, format!("127.0.0.1:{port}/0#"))
}

/// Runs `client` in a process of its own, whose devices are those of two new daemons. That process
/// must then also exit.
fn as_client(client: fn() -> Result<()>) {
    if env::var_os(CLIENT).is_some() {
        return client().unwrap();
    }
    let ((first, first_address), (_second, second_address)) = (start_daemon(), start_daemon());
    let launcher = env::var("POCL_CLIENT_LAUNCHER").expect("`cargo xtask ci remote` sets it");
    let mut words = launcher.split(' ');
    let child = Command::new(words.next().unwrap())
        .args(words)
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "--exact"])
        .arg(thread::current().name().unwrap())
        .env(CLIENT, "1")
        .env("POCL_DEVICES", "remote remote")
        .env("POCL_REMOTE0_PARAMETERS", first_address)
        .env("POCL_REMOTE1_PARAMETERS", second_address)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn();
    let mut child = Process(child.unwrap());
    let (output, (sender, lines)) = (child.0.stdout.take().unwrap(), mpsc::channel());
    thread::spawn(move || {
        BufReader::new(output)
            .lines()
            .try_for_each(|line| sender.send(line))
    });

    let mut first = Some(first);
    while let Ok(line) = lines.recv_timeout(PATIENCE) {
        if line.unwrap().ends_with(REQUEST) {
            // Time for the client to enter its wait. It must pass if it is slower, too.
            thread::sleep(Duration::from_millis(200));
            first = None;
            child.0.stdin = None;
        }
    }
    assert!(
        first.is_none(),
        "the client never asked for the daemon's death"
    );
    wait_until("the client exits", || child.0.try_wait().unwrap().is_some());
    assert!(child.0.wait().unwrap().success());
}

fn kill_soon() {
    println!("{REQUEST}");
}

fn kill_now() {
    kill_soon();
    // The test closes this pipe once the daemon is dead.
    std::io::stdin().lines().for_each(drop);
}

#[track_caller]
fn assert_lost<T>(result: Result<T>) {
    let error = result.err().expect("the call should fail");
    assert_eq!(error.code(), Some(sys::CL_DEVICE_NOT_AVAILABLE), "{error}");
    assert!(error.to_string().contains("cannot be reached"), "{error}");
}

/// A context on one daemon, which is known to work.
struct Remote {
    context: Context,
    queue: Queue,
    kernels: Kernels,
    number: Buffer<u32>,
}

impl Remote {
    fn new(daemon: usize) -> Result<Self> {
        let context = Context::new(&Device::all()?[daemon])?;
        let queue = context.queue()?;
        let mut this = Self {
            kernels: Kernels::new(&context)?,
            number: queue.zeros(1)?,
            context,
            queue,
        };
        this.compute()?;
        Ok(this)
    }

    fn compute(&mut self) -> Result<()> {
        self.queue.write(&mut self.number, &[2])?;
        self.kernels.spin(&self.queue, 2, &mut self.number)?;
        assert_eq!(self.queue.download(&self.number)?, [26]);
        Ok(())
    }

    fn start_endless_kernel(&mut self) -> Result<()> {
        self.kernels.spin(&self.queue, u64::MAX, &mut self.number)?;
        self.queue.flush()
    }
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_daemon_that_is_dead_at_the_start_is_an_error() {
    as_client(|| {
        kill_now();
        let error = Device::best().unwrap_err();
        assert!(matches!(error, Error::NoDevice { .. }), "{error}");
        assert!(error.to_string().contains("daemons"), "{error}");
        Ok(())
    });
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn after_an_idle_daemon_dies_its_calls_fail_and_the_other_daemon_works() {
    as_client(|| {
        let (mut lost, mut other) = (Remote::new(0)?, Remote::new(1)?);
        kill_now();
        wait_until("the driver notices", || lost.queue.device().name().is_err());
        assert_lost(lost.compute());
        assert_lost(lost.queue.zeros::<u8>(100));
        assert_lost(lost.queue.finish());
        assert_lost(lost.context.queue());
        assert_lost(lost.context.program("kernel void k() {}").build());
        assert_lost(Context::new(lost.queue.device()));
        drop(lost);
        other.compute()?;
        Context::new(&Device::find("cpu")?)?.queue()?.finish()
    });
}

/// Kills the daemon while `wait` waits for a kernel.
fn during_a_kernel(wait: fn(Remote) -> Result<()>) -> Result<()> {
    let (mut lost, mut other) = (Remote::new(0)?, Remote::new(1)?);
    lost.start_endless_kernel()?;
    kill_soon();
    assert_lost(wait(lost));
    other.compute()
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_finish_fails_when_the_daemon_dies() {
    as_client(|| during_a_kernel(|lost| lost.queue.finish()));
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_download_fails_when_the_daemon_dies() {
    as_client(|| during_a_kernel(|lost| lost.queue.download(&lost.number).map(drop)));
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_map_fails_when_the_daemon_dies() {
    as_client(|| during_a_kernel(|lost| lost.queue.map(&lost.number).map(drop)));
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn an_await_fails_when_the_daemon_dies() {
    as_client(|| {
        during_a_kernel(|lost| {
            pollster::block_on(lost.queue.read_async(&lost.number, vec![0])?).map(drop)
        })
    });
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_drop_returns_when_the_daemon_dies() {
    as_client(|| {
        let mut lost = Remote::new(0)?;
        lost.start_endless_kernel()?;
        drop(lost.queue.read_async(&lost.number, vec![0])?);
        let Remote { queue, .. } = lost;
        kill_soon();
        drop(queue);
        Ok(())
    });
}

/// Kills the daemon while `transfer` is repeated, so most likely in the middle of one.
fn during_transfers(transfer: fn(&Queue, &mut Buffer<u8>, &mut [u8]) -> Result<()>) -> Result<()> {
    let lost = Remote::new(0)?;
    let mut host = vec![7; 16 << 20];
    let mut buffer = lost.queue.upload(&host)?;
    kill_soon();
    let mut results = std::iter::repeat_with(|| transfer(&lost.queue, &mut buffer, &mut host));
    assert_lost(results.find(Result::is_err).unwrap());
    assert!(host == vec![7; host.len()]);
    Ok(())
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_write_fails_when_the_daemon_dies() {
    as_client(|| during_transfers(|queue, buffer, host| queue.write(buffer, host)));
}

#[test]
#[ignore = "needs PoCL-Remote"]
fn a_read_fails_when_the_daemon_dies() {
    as_client(|| during_transfers(|queue, buffer, host| queue.read(buffer, host)));
}
