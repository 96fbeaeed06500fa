//! A context's commands in flight, and their way from the device's clock to the host's.
//!
//! A driver stamps a command as queued during the call that enqueues it. So each command narrows
//! down the offset between the clocks, on any OpenCL version, and the offset follows their drift.
//! A command behind a user event may be stamped much later, so no stamp lowers the offset faster than
//! clocks can drift.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::Label;
use super::file::{QUEUES, TraceFile};
use crate::sys;
use crate::sys::api::{self, info};
use crate::wait;

/// Ended commands are looked for after this many new ones. A queue's limit on running ahead bounds
/// the rest.
const BATCH: usize = 64;

pub(super) struct Queues {
    file: Arc<TraceFile>,
    queues: Vec<TracedQueue>,
    /// One per device.
    clocks: Vec<Clock>,
    /// How many commands have come since the last look.
    unseen: usize,
}

/// How a device's clock stands to the host's, in nanoseconds.
#[derive(Clone)]
struct Clock {
    /// What to add to the device's times.
    offset: i128,
    /// The host's time of the call that last narrowed it down.
    seen: u64,
}

impl Clock {
    const UNKNOWN: Self = Self {
        offset: i128::MIN / 2,
        seen: 0,
    };

    /// Learns from a command that was stamped as `queued`, in or after `call`.
    fn narrow(&mut self, call: &Range<u64>, queued: i128) {
        let drift = i128::from(call.end.abs_diff(self.seen) / 1000);
        let [least, most] = [call.start, call.end].map(|time| i128::from(time) - queued);
        self.offset = (self.offset.min(most)).max(self.offset - drift).max(least);
        self.seen = call.end;
    }
}

struct TracedQueue {
    name: String,
    device: usize,
    /// Oldest first.
    in_flight: VecDeque<Sent>,
    /// The queue's own track, then those for its staged transfers.
    rows: Vec<Row>,
    is_closed: bool,
}

/// A track. Its events must not overlap, or a viewer would nest or drop them.
struct Row {
    id: u32,
    free_from: u64,
}

pub(super) struct Sent {
    pub(super) label: Label,
    /// The enqueue call, on the host's clock.
    pub(super) call: Range<u64>,
    pub(super) event: api::Event,
}

/// When a command was queued, started and ended, on its device's clock.
type Stamps = [i128; 3];

impl Queues {
    pub(super) fn new(file: Arc<TraceFile>, devices: usize) -> Self {
        Self {
            file,
            queues: Vec::new(),
            clocks: vec![Clock::UNKNOWN; devices],
            unseen: 0,
        }
    }

    pub(super) fn add(&mut self, id: u32, name: String, device: usize) {
        self.queues.push(TracedQueue {
            name,
            device,
            in_flight: VecDeque::new(),
            rows: vec![Row { id, free_from: 0 }],
            is_closed: false,
        });
    }

    /// The queue is forgotten once its commands have been written.
    pub(super) fn close(&mut self, id: u32) {
        find(&mut self.queues, id).is_closed = true;
        self.write_ended();
    }

    pub(super) fn push(&mut self, id: u32, command: Sent) {
        find(&mut self.queues, id).in_flight.push_back(command);
        self.unseen += 1;
        if self.unseen >= BATCH {
            self.write_ended();
        }
    }

    pub(super) fn write_host_work(&mut self, id: u32, label: &Label, times: Range<u64>) {
        let mut events = String::new();
        self.take_ended(&mut events);
        let queue = find(&mut self.queues, id);
        // A command of the queue may turn out to have run at the same time.
        let mut row = 1;
        while (queue.rows.get(row)).is_some_and(|row| row.free_from > times.start) {
            row += 1;
        }
        if row == queue.rows.len() {
            let id = self.file.add_track(QUEUES, &queue.name);
            queue.rows.push(Row { id, free_from: 0 });
        }
        queue.rows[row].write(&mut events, label, times);
        self.file.append(&events);
    }

    /// Also writes the commands that have not ended, such as those behind an unset user event.
    pub(super) fn write_all(&mut self) {
        let mut events = String::new();
        self.take_ended(&mut events);
        for queue in &mut self.queues {
            while let Some(mut sent) = queue.in_flight.pop_front() {
                sent.label.text("clock", "host").value("unfinished", &true);
                queue.rows[0].write(&mut events, &sent.label, sent.call);
            }
        }
        self.file.append(&events);
    }

    fn write_ended(&mut self) {
        let mut events = String::new();
        self.take_ended(&mut events);
        self.file.append(&events);
    }

    /// Adds the commands that have ended to `events`, and returns a time by which all of them had.
    ///
    /// A device's commands all get the same offset, so that their order across queues is kept.
    pub(super) fn take_ended(&mut self, events: &mut String) -> u64 {
        let mut ended = Vec::new();
        for (index, queue) in self.queues.iter_mut().enumerate() {
            while let Some((sent, stamps)) = queue.pop_ended() {
                if let Some([queued, ..]) = stamps {
                    self.clocks[queue.device].narrow(&sent.call, queued);
                }
                ended.push((index, sent, stamps));
            }
        }
        let now = self.file.now();
        for (index, _, stamps) in &ended {
            if let Some([.., end]) = stamps {
                let offset = &mut self.clocks[self.queues[*index].device].offset;
                *offset = (*offset).min(i128::from(now) - end);
            }
        }
        for (index, sent, stamps) in ended {
            let queue = &mut self.queues[index];
            let on_host = |time: i128| (time + self.clocks[queue.device].offset).max(0) as u64;
            let row = &mut queue.rows[0];
            match stamps.map(|[_, start, end]| on_host(start)..on_host(end)) {
                // Threads that share a queue may record their commands out of order.
                Some(times) if times.end <= row.free_from => {
                    sent.label.write(events, (QUEUES, row.id), times);
                }
                times => row.write(events, &sent.label, times.unwrap_or(sent.call)),
            }
        }
        (self.queues).retain(|queue| !queue.is_closed || !queue.in_flight.is_empty());
        self.unseen = 0;
        now
    }
}

fn find(queues: &mut [TracedQueue], id: u32) -> &mut TracedQueue {
    let found = queues.iter_mut().find(|queue| queue.rows[0].id == id);
    found.expect("a queue is kept until its track is dropped")
}

impl TracedQueue {
    /// The oldest command, if it has ended. One that failed, or whose queue has no profiling, has
    /// no stamps.
    fn pop_ended(&mut self) -> Option<(Sent, Option<Stamps>)> {
        // An event that the driver says nothing about must not hold up the rest for ever.
        let status = wait::status(&self.in_flight.front()?.event).unwrap_or(sys::CL_COMPLETE);
        if status > sys::CL_COMPLETE {
            return None;
        }
        let mut sent = self.in_flight.pop_front()?;
        let stamps = stamps(&sent.event).filter(|_| status == sys::CL_COMPLETE);
        if stamps.is_none() {
            sent.label.text("clock", "host");
        }
        if status < sys::CL_COMPLETE {
            sent.label.value("error", &status);
        }
        Some((sent, stamps))
    }
}

fn stamps(event: &api::Event) -> Option<Stamps> {
    // Some drivers answer 0 for a time that they did not take.
    let time = |key| match api::get_event_profiling_info(event, key) {
        Ok(time @ 1..) => Some(i128::from(time)),
        _ => None,
    };
    let start = time(info::PROFILING_COMMAND_START)?;
    let queued = time(info::PROFILING_COMMAND_QUEUED).unwrap_or(start);
    Some([queued, start, time(info::PROFILING_COMMAND_END)?])
}

impl Row {
    fn write(&mut self, events: &mut String, label: &Label, times: Range<u64>) {
        let start = times.start.max(self.free_from);
        self.free_from = times.end.max(start);
        label.write(events, (QUEUES, self.id), start..self.free_from);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_follows_drift_but_not_a_late_stamp() {
        let mut clock = Clock::UNKNOWN;
        for call in (1..1000).map(|step| step * 1_000_000) {
            let queued = i128::from(call + call / 10_000) + 500;
            clock.narrow(&(call..call + 1000), queued);
            assert!((0..=1000).contains(&(queued + clock.offset - i128::from(call))));
        }
        let before = clock.offset;
        clock.narrow(&(999_002_000..999_003_000), 2_000_000_000);
        assert!(before - clock.offset < 10);
    }

    #[test]
    fn host_work_that_overlaps_gets_another_track_of_its_queue() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("trace.json");
        let file = Arc::new(TraceFile::create(&path).unwrap());
        let (id, mut queues) = (file.add_track(QUEUES, "q"), Queues::new(file, 1));
        queues.add(id, "q".into(), 0);
        for times in [1000..3000, 2000..4000, 2500..4500, 3000..5000, 4000..6000] {
            queues.write_host_work(id, &Label::new("transfer", "write".into()), times);
        }
        let trace: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let all = trace["traceEvents"].as_array().unwrap();
        let tracks = Vec::from_iter(all.iter().filter(|event| event["args"]["name"] == "q"));
        let found = all.iter().filter(|event| event["ph"] == "X").map(|event| {
            assert_eq!(event["dur"], 2.0);
            let row = tracks.iter().position(|track| track["tid"] == event["tid"]);
            row.unwrap()
        });
        assert_eq!(Vec::from_iter(found), [1, 2, 3, 1, 2]);
    }
}
