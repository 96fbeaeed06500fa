//! The timeline that `OPENCL_RT_TRACE` asks for.
//!
//! A traced command keeps its event until it has ended. There is no thread: ended commands are
//! written out after each wait or build, and every so many commands.

mod file;
mod label;
mod queues;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use file::{QUEUES, TraceFile};
pub(crate) use label::Label;
use queues::{Queues, Sent};

use crate::device::Device;
use crate::error::{Error, Result};
use crate::sys::api;
use crate::util::lock;

/// One context's part of the trace.
pub(crate) struct Tracer {
    file: Arc<TraceFile>,
    queues: Mutex<Queues>,
}

/// One queue's part of the trace.
pub(crate) struct Track {
    tracer: Arc<Tracer>,
    id: u32,
}

/// Something that the calling thread does from now until the drop.
pub(crate) struct HostSpan<'a> {
    tracer: &'a Tracer,
    pub(crate) label: Label,
    start: u64,
}

impl Tracer {
    /// `None` unless the environment asks for a trace.
    pub(crate) fn new(devices: usize) -> Result<Option<Arc<Self>>> {
        let Some(file) = TraceFile::from_environment()? else {
            return Ok(None);
        };
        let queues = Mutex::new(Queues::new(file.clone(), devices));
        Ok(Some(Arc::new(Self { file, queues })))
    }

    /// Adds a track for a queue of `device`, which has this index in the context.
    pub(crate) fn track(self: &Arc<Self>, index: usize, device: &Device) -> Box<Track> {
        let name = format!("queue {} on {}", self.file.count_queue(), device.label());
        let id = self.file.add_track(QUEUES, &name);
        lock(&self.queues).add(id, name, index);
        let tracer = self.clone();
        Box::new(Track { tracer, id })
    }

    pub(crate) fn span(&self, label: Label) -> HostSpan<'_> {
        HostSpan {
            tracer: self,
            label,
            start: self.file.now(),
        }
    }

    /// `call` is the runtime's method that waits.
    #[cold]
    pub(crate) fn wait(&self, call: &str) -> HostSpan<'_> {
        self.span(Label::new("wait", format!("wait in {call}")))
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        lock(&self.queues).write_all();
    }
}

impl Track {
    /// Records a command that the driver has just taken, in a call that began at `before`.
    pub(crate) fn record_command(&self, label: Label, before: Instant, event: api::Event) {
        let file = &self.tracer.file;
        let call = file.time_of(before)..file.now();
        lock(&self.tracer.queues).push(self.id, Sent { label, call, event });
    }

    /// Records a transfer that the host has carried out from `start` until now, as one command. Any
    /// thread may call it.
    pub(crate) fn record_transfer(&self, mut label: Label, start: Instant, error: Option<&Error>) {
        let file = &self.tracer.file;
        let times = file.time_of(start)..file.now();
        label.text("clock", "host");
        if let Some(error) = error {
            label.text("error", &error.to_string());
        }
        lock(&self.tracer.queues).write_host_work(self.id, &label, times);
    }

    /// As [`Tracer::wait`], for a blocking command.
    pub(crate) fn wait_for(&self, command: &Label) -> HostSpan<'_> {
        let name = format!("wait for {}", command.name);
        self.tracer.span(Label::new("wait", name))
    }
}

impl Drop for Track {
    fn drop(&mut self) {
        lock(&self.tracer.queues).close(self.id);
    }
}

impl Drop for HostSpan<'_> {
    fn drop(&mut self) {
        let Tracer { file, queues } = self.tracer;
        let (track, mut events) = (file.thread_track(), String::new());
        // No command that has been waited for is shown to end after this.
        let now = lock(queues).take_ended(&mut events);
        self.label.write(&mut events, track, self.start..now);
        file.append(&events);
    }
}
