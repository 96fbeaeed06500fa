//! The end of one command.

use std::sync::Arc;

use super::dependency::Outcome;
use super::{Dependency, Timeline};
use crate::error::{Error, Failure, Result};
use crate::sys::api;
use crate::wait;

/// A command's event, with the dependencies that came before the command. The driver does not pass
/// their failure on to the event.
#[derive(Clone)]
pub(crate) struct Completion {
    pub(crate) event: api::Event,
    /// The event of the first part, if the command has two.
    pub(crate) start: Option<api::Event>,
    pub(super) dependencies: Vec<Arc<Dependency>>,
}

impl Completion {
    /// Wraps an event that none of the runtime's queues made.
    pub(crate) fn foreign(event: api::Event) -> Self {
        Self {
            event,
            start: None,
            dependencies: Vec::new(),
        }
    }

    pub(crate) fn is_behind_user_event(&self) -> bool {
        (self.dependencies.iter()).any(|dependency| dependency.is_unset_user_event())
    }

    /// Waits for the command, and fails if it or a dependency did. `timeline` is its queue, if it
    /// has one. After an error, [`wait::until_ended`] says whether its memory is free.
    pub(crate) fn wait(&self, call: &'static str, timeline: Option<&Timeline>) -> Result<()> {
        let _wait = timeline.and_then(|timeline| timeline.driver.trace_wait(call));
        let outcomes = Vec::from_iter(self.dependencies.iter().map(|dependency| dependency.wait()));
        timeline.inspect(|timeline| timeline.prepare_wait());
        let ended = wait::until_ended(call, &self.event);
        if let (Err(Error::CommandFailed { reason, .. }), Some(timeline)) = (&ended, timeline) {
            timeline.fail(Failure::new(reason.clone()));
        }
        ended?;
        Outcome::from_iter(outcomes).map_err(|failure| failure.to_error(call, ""))
    }
}
