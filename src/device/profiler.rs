//! Puts one queue's commands on the timeline, with the times that the device reports.

use super::Event;
use crate::trace::Timeline;
use opencl3::event::{self as cl, get_event_profiling_info};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

struct Command {
    event: Event,
    name: String,
    bytes: u64,
    enqueued: Instant,
}

pub(super) struct Profiler {
    timeline: Arc<Timeline>,
    track: &'static str,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Command>,
    last_end: Option<Instant>,
}

impl Profiler {
    pub fn new(timeline: Arc<Timeline>, track: &'static str) -> Self {
        Self {
            timeline,
            track,
            state: Mutex::default(),
        }
    }

    /// `enqueued` is the moment just before the command went into the queue.
    pub fn watch(&self, event: Event, name: &str, bytes: u64, enqueued: Instant) {
        self.collect();
        let command = Command {
            event,
            name: name.to_owned(),
            bytes,
            enqueued,
        };
        self.state().pending.push_back(command);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records the commands that have ended.
    pub fn collect(&self) {
        let State { pending, last_end } = &mut *self.state();
        while let Some(command) =
            pending.pop_front_if(|command| command.event.is_done() != Ok(false))
        {
            let moments = [
                cl::CL_PROFILING_COMMAND_QUEUED,
                cl::CL_PROFILING_COMMAND_START,
                cl::CL_PROFILING_COMMAND_END,
            ];
            let time = |moment| {
                get_event_profiling_info(command.event.get(), moment)
                    .map(|time| Duration::from_nanos(time.into()))
            };
            // The device has a clock of its own, which the moment of enqueueing ties to the host's.
            if let [Ok(queued), Ok(start), Ok(end)] = moments.map(time) {
                let began = command.enqueued + start.saturating_sub(queued);
                // That tie is loose, and must not make an in-order queue's commands overlap.
                let began = last_end.map_or(began, |last_end| began.max(last_end));
                let (length, bytes) = (end.saturating_sub(start), command.bytes);
                *last_end = Some(began + length);
                self.timeline
                    .add(self.track, &command.name, began, length, bytes);
            }
        }
    }
}
