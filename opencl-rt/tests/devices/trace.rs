//! `OPENCL_RT_TRACE`. Each test runs again in a process that has the variable, and reads its own trace.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use opencl_rt::sys::api;
use opencl_rt::{Buffer, Context, FastPath, Kernel, NdRange, Queue, UserEvent};
use serde_json::{Value, json};

use crate::support::*;
use crate::typed::checks::Kernels;

const VARIABLE: &str = "OPENCL_RT_TRACE";

/// The trace's path in the traced process. In the first one it runs that, and gives `None`.
fn traced() -> Option<PathBuf> {
    if role().is_some() {
        return std::env::var_os(VARIABLE).map(PathBuf::from);
    }
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("trace.json");
    fs::write(&path, "an older and longer file ".repeat(9999)).unwrap();
    passes(again("traced").env(VARIABLE, &path));
    // An exit leaves it whole.
    assert!(!Trace::read(&path).spans.is_empty());
    None
}

struct Trace {
    spans: Vec<Span>,
}

/// A complete event, in nanoseconds.
#[derive(Debug)]
struct Span {
    name: String,
    track: (u64, String),
    start: u64,
    end: u64,
    args: Value,
}

impl Trace {
    /// Also checks what Perfetto needs: each event has its fields, and none cuts into another.
    fn read(path: &Path) -> Self {
        let trace: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let all = trace["traceEvents"].as_array().unwrap();
        let tracks = Vec::from_iter(all.iter().filter(|event| event["name"] == "thread_name"));
        let mut spans =
            Vec::from_iter(all.iter().filter(|event| event["ph"] == "X").map(|event| {
                let nanos = |key: &str| (event[key].as_f64().unwrap() * 1000.0).round() as u64;
                let is_its_track =
                    |track: &&&Value| track["pid"] == event["pid"] && track["tid"] == event["tid"];
                let track = &tracks.iter().find(is_its_track).unwrap()["args"]["name"];
                Span {
                    name: event["name"].as_str().unwrap().into(),
                    track: (
                        event["tid"].as_u64().unwrap(),
                        track.as_str().unwrap().into(),
                    ),
                    start: nanos("ts"),
                    end: nanos("ts") + nanos("dur"),
                    args: event["args"].clone(),
                }
            }));
        spans.sort_by_key(|span| (span.track.0, span.start, span.end));
        for pair in spans
            .windows(2)
            .filter(|pair| pair[0].track == pair[1].track)
        {
            let is_nested = pair[1].end <= pair[0].end || pair[0].start == pair[1].start;
            assert!(pair[0].end <= pair[1].start || is_nested, "{pair:?}");
        }
        Self { spans }
    }

    fn all(&self, name: &str) -> Vec<&Span> {
        self.spans.iter().filter(|span| span.name == name).collect()
    }

    #[track_caller]
    fn one(&self, name: &str) -> &Span {
        match self.all(name)[..] {
            [span] => span,
            _ => panic!("not one `{name}` in {:#?}", self.spans),
        }
    }
}

const ADD: &str = "kernel void add(global int *v) { v[get_global_id(0)] += 1; }";

fn add_in(context: &Context) -> Kernel {
    context.program(ADD).build().unwrap().kernel("add").unwrap()
}

fn launch(add: &mut Kernel, queue: &Queue, v: &mut Buffer<i32>) {
    // SAFETY: there is an element per work-item.
    unsafe { add.launch(queue, v.len(), (v,)) }.unwrap();
}

#[test]
fn commands_builds_and_waits_are_on_one_clock() -> Outcome {
    if lacks_times() {
        return Ok(());
    }
    let Some(path) = traced() else { return Ok(()) };
    let context = builder().build()?;
    let mut add = add_in(&context);
    let (moves, runs) = (
        context.queue()?,
        Queue::builder(&context).profiling(true).build()?,
    );
    let mut v = moves.upload(&[1; 128])?;
    let range = NdRange::new(64).local(16).offset(32);
    // SAFETY: the range ends within the buffer.
    let event = unsafe { add.launch_with_event(&runs, range, (&mut v,))? };
    runs.finish()?;
    let duration = event.profile()?.duration();
    assert_eq!(moves.download(&v.slice(30..34)?)?, [1, 1, 2, 2]);
    // The trace's own need of times does not show.
    refused!(moves.marker()?.profile(), InvalidInput, "profiling(true)");
    drop((event, v, add, moves, runs, context));

    let trace = Trace::read(&path);
    let [build, write, add, finish, read] =
        ["build", "write", "add", "wait in Queue::finish", "read"].map(|name| trace.one(name));
    assert_eq!(
        add.args,
        json!({"global": [64], "local": [16], "offset": [32]})
    );
    assert_eq!(
        [&write.args, &read.args],
        [&json!({"bytes": 512}), &json!({"bytes": 16})]
    );
    assert!(build.args["cached"].is_boolean());
    assert_eq!(u128::from(add.end - add.start), duration.as_nanos());
    let on = |number| format!("queue {number} on {}", DEVICE.name().unwrap());
    assert_eq!(
        [write, add, read].map(|span| span.track.1.clone()),
        [1, 2, 1].map(on)
    );
    assert_eq!(build.track, finish.track);
    // The pairs are causes and their effects, so no speed is assumed.
    let times = [
        build.end,
        write.start,
        write.end,
        add.start,
        add.end,
        finish.end,
        read.start,
    ];
    assert!(times.is_sorted(), "{:#?}", trace.spans);
    if has_fault(Fault::HangsWhenDeviceIsLost) {
        // On such a driver the runtime enqueues the write, and then waits for it.
        assert!(write.end <= trace.one("wait in Queue::upload").end);
    } else {
        assert!(trace.one("wait for write").start <= write.end);
    }
    Ok(())
}

#[test]
fn names_stay_text() -> Outcome {
    if lacks_linker() {
        return Ok(());
    }
    let Some(path) = traced() else { return Ok(()) };
    const ODD: &str = "a\"},{\\n\\u0041\t\u{1}\n größe 😀";
    let context = builder().build()?;
    let work = move || {
        refused!(context.program_from_file(ODD).build(), Io);
        let object = context
            .program(ADD)
            .source_name("add.cl")
            .compile()
            .unwrap();
        context.link(&[object], "").unwrap();
    };
    thread::Builder::new()
        .name(ODD.into())
        .spawn(work)?
        .join()
        .unwrap();
    let trace = Trace::read(&path);
    for name in [&format!("build {ODD}"), "compile add.cl", "link"] {
        assert_eq!(trace.one(name).track.1, ODD);
    }
    Ok(())
}

#[test]
fn contexts_share_the_file_in_turn_and_at_once() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    let work = || {
        let context = builder().build().unwrap();
        let (queue, mut add) = (context.queue().unwrap(), add_in(&context));
        let mut v = queue.zeros(4).unwrap();
        (0..100).for_each(|_| launch(&mut add, &queue, &mut v));
        // Nobody waits for this, and its drop is the queue's last.
        let transfer = queue.read_async(&v, vec![0; 4]).unwrap();
        drop((v, queue, add, context));
        drop(transfer);
    };
    work();
    assert_eq!(Trace::read(&path).all("add").len(), 100);
    thread::scope(|scope| _ = [(); 3].map(|()| scope.spawn(work)));
    let trace = Trace::read(&path);
    let (adds, reads) = (trace.all("add"), trace.all("read"));
    let tracks = adds.chunk_by(|a, b| a.track == b.track).map(<[_]>::len);
    assert_eq!((Vec::from_iter(tracks), reads.len()), (vec![100; 4], 4));
    Ok(())
}

#[test]
fn a_long_run_is_written_as_it_goes() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    const LAUNCHES: usize = 10_000;
    // This context is never dropped.
    let (queue, mut add) = (queue(), add_in(&CONTEXT));
    let mut v = queue.zeros(1)?;
    (0..LAUNCHES).for_each(|_| launch(&mut add, &queue, &mut v));
    assert!(Trace::read(&path).all("add").len() >= LAUNCHES - 4200);
    assert_eq!(queue.download(&v)?, [LAUNCHES as i32]);
    assert_eq!(Trace::read(&path).all("add").len(), LAUNCHES);
    Ok(())
}

#[test]
fn a_command_behind_a_user_event_holds_nothing_up() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    let context = builder().build()?;
    let (held, free, mut add) = (context.queue()?, context.queue()?, add_in(&context));
    let (mut v, mut other) = (held.upload(&[0])?, free.upload(&[0])?);
    // SAFETY: nothing is dropped until the event is set.
    let user = unsafe { UserEvent::new(&context)? };
    held.wait_for(user.event())?;
    launch(&mut add, &held, &mut v);
    free.fill(&mut other, 1)?;
    free.finish()?;
    let trace = Trace::read(&path);
    assert_eq!((trace.all("fill").len(), trace.all("add").len()), (1, 0));

    let event = user.event().clone();
    user.fail()?;
    refused!(event.wait(), CommandFailed);
    refused!(held.finish(), CommandFailed);
    drop((event, v, other, add, held, free, context));
    let trace = Trace::read(&path);
    // Without the device's times, a command is shown where it was enqueued.
    assert!(
        trace.one("fill").end <= trace.one("add").start || has_fault(Fault::MakesUpProfilingTimes),
        "{:?}",
        trace.spans
    );
    assert!(trace.one("fill").end <= trace.one("wait in Event::wait").start);
    Ok(())
}

#[test]
fn an_adopted_queue_without_profiling_has_the_hosts_times() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    let context = builder().build()?;
    // SAFETY: both handles are live, and the new queue's reference is handed over.
    let queue = unsafe {
        let owner = api::Context::retain_raw(context.as_raw())?;
        let device = api::Device::retain_raw(DEVICE.as_raw())?;
        #[allow(deprecated, reason = "the only form that every OpenCL version has")]
        let raw = api::create_command_queue(&owner, &device, Default::default())?;
        Queue::from_raw(&context, raw.into_raw())?
    };
    assert_eq!(queue.download(&queue.zeros::<u8>(8)?)?, [0; 8]);
    let has_times = queue.marker()?.profile().is_ok();
    let trace = Trace::read(&path);
    for span in [trace.one("fill"), trace.one("read")] {
        assert_eq!(span.args["bytes"], 8);
        assert_eq!(span.args["clock"] == "host", !has_times);
    }
    Ok(())
}

#[test]
fn a_file_that_cannot_be_written_is_an_error() -> Outcome {
    if role().is_some() {
        refused!(builder().build(), Io, VARIABLE, &std::env::var(VARIABLE)?);
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let mut paths = vec![dir.path().into(), dir.path().join("missing/trace.json")];
    if cfg!(unix) {
        paths.push(dir.path().join("pipe"));
        assert!(
            std::process::Command::new("mkfifo")
                .arg(&paths[2])
                .status()?
                .success()
        );
    }
    for path in paths {
        passes(again("refused").env(VARIABLE, path));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_ends_the_trace_whole_and_not_the_program() -> Outcome {
    unsafe extern "C" {
        fn setrlimit64(resource: i32, limits: &[u64; 2]) -> i32;
        fn signal(signal: i32, handler: usize) -> usize;
    }
    const RLIMIT_FSIZE: i32 = 1;
    const SIGXFSZ: i32 = 25;
    const SIG_IGN: usize = 1;

    let Some(path) = traced() else { return Ok(()) };
    let queue = builder().build()?.queue()?;
    let mut v = queue.upload(&[0])?;
    // SAFETY: a write past the limit then fails, and nothing else changes.
    unsafe {
        signal(SIGXFSZ, SIG_IGN);
        assert_eq!(setrlimit64(RLIMIT_FSIZE, &[4096; 2]), 0);
    }
    for value in 0..100 {
        queue.write(&mut v, &[value])?;
        // A driver may return before the event has ended, and many commands then come in one batch.
        queue.finish()?;
    }
    assert_eq!(queue.download(&v)?, [99]);
    assert!((2..100).contains(&Trace::read(&path).all("write").len()));
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_child_process_gets_a_file_of_its_own() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    let queue = builder().build()?.queue()?;
    if role().unwrap() == "child" {
        return Ok(queue.zeros::<u8>(1).map(drop)?);
    }
    queue.upload(&[1])?;
    queue.finish()?;
    passes(&mut again("child"));
    let mut files =
        Vec::from_iter(fs::read_dir(path.parent().unwrap())?.map(|entry| entry.unwrap().path()));
    files.sort();
    let counts = files.iter().map(|file| {
        let trace = Trace::read(file);
        (trace.all("write").len(), trace.all("fill").len())
    });
    assert_eq!(Vec::from_iter(counts), [(1, 0), (0, 1)]);
    Ok(())
}

#[test]
fn a_staged_transfer_is_one_command() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    let queue = staging_context().queue()?;
    let buffer = queue.upload(&[1u8; 9000])?;
    queue.read_async(&buffer, vec![0; 9000])?.wait()?;
    queue.finish()?;
    let trace = Trace::read(&path);
    let (write, read) = (trace.one("write"), trace.one("read"));
    assert_eq!(write.args, json!({"bytes": 9000, "clock": "host"}));
    assert!(read.args["bytes"] == 9000 && write.end <= read.start);
    let wait = trace.one("wait in Queue::upload");
    assert!(wait.start <= write.start && write.end <= wait.end);
    Ok(())
}

#[test]
fn a_prime_length_is_split_and_only_a_failed_proof_builds_again() -> Outcome {
    let Some(path) = traced() else { return Ok(()) };
    let context = builder()
        .fast_path(FastPath::Split, true)
        .fast_path(FastPath::Proofs, true)
        .build()?;
    let (kernels, queue) = (Kernels::new(&context)?, context.queue()?);
    let (x, mut y) = (queue.zeros(8209)?, queue.zeros(8209)?);
    kernels.add(&queue, 8209, &x, &mut y)?;
    queue.finish()?;
    kernels.add(&queue, 2, &x.slice(..1)?, &mut y)?;
    refused!(queue.finish(), OutOfBounds);
    drop((x, y, kernels, queue, context));

    let trace = Trace::read(&path);
    let ranges = Vec::from_iter(trace.all("add").iter().map(|span| &span.args["global"]));
    assert_eq!(ranges, [&json!([8192]), &json!([17]), &json!([2])]);
    let first_wait = trace.all("wait in Queue::finish")[0].end;
    let builds = trace
        .spans
        .iter()
        .filter(|span| span.name.starts_with("build checked"));
    let is_late = Vec::from_iter(builds.map(|span| span.start >= first_wait));
    assert_eq!(is_late, [false, true]);
    Ok(())
}
