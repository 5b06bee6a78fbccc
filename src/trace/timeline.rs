//! What happened when on one rank, as events of the trace format that Perfetto opens.

use json_writer::JSONArrayWriter;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// About 10 MB of text for each rank. Later spans are left out.
const MAX_SPANS: usize = 100_000;

struct Span {
    track: usize,
    name: String,
    start: Duration,
    length: Duration,
    bytes: u64,
}

/// Perfetto drops a span that overlaps another on its track, so one title may need several.
struct Track {
    title: String,
    end: Duration,
}

#[derive(Default)]
struct Record {
    tracks: Vec<Track>,
    spans: Vec<Span>,
}

pub struct Timeline {
    /// The moment that all ranks call 0.
    epoch: Instant,
    record: Mutex<Record>,
}

impl Timeline {
    pub fn starting_now() -> Self {
        Self {
            epoch: Instant::now(),
            record: Mutex::default(),
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, title: &str, name: &str, start: Instant, length: Duration, bytes: u64) {
        let Record { tracks, spans } = &mut *self.record();
        if spans.len() == MAX_SPANS {
            return;
        }
        let start = start - self.epoch;
        let is_free = |track: &Track| track.title == title && track.end <= start;
        let track = tracks.iter().position(is_free).unwrap_or_else(|| {
            let (title, end) = (title.to_owned(), start);
            tracks.push(Track { title, end });
            tracks.len() - 1
        });
        tracks[track].end = start + length;
        spans.push(Span {
            track,
            name: name.to_owned(),
            start,
            length,
            bytes,
        });
        if spans.len() == MAX_SPANS {
            log::warn!("the timeline ends here, at its limit of {MAX_SPANS} spans for a rank");
        }
    }

    /// This rank's events, separated by commas, for the one JSON array of all ranks.
    pub fn events(&self, rank: u32) -> String {
        let (Record { tracks, spans }, mut text) = (&*self.record(), String::new());
        let mut events = JSONArrayWriter::new(&mut text);
        let process = format!("rank {rank}");
        let titles = tracks
            .iter()
            .zip(0..)
            .map(|(track, number)| ("thread_name", &track.title, number));
        for (kind, title, track) in titles.chain([("process_name", &process, 0)]) {
            let mut event = events.object();
            event.value("ph", "M");
            event.value("name", kind);
            event.value("pid", rank);
            event.value("tid", thread_id(track));
            event.object("args").value("name", title);
        }
        for Span {
            track,
            name,
            start,
            length,
            bytes,
        } in spans
        {
            let mut event = events.object();
            event.value("ph", "X");
            event.value("name", name);
            event.value("pid", rank);
            event.value("tid", thread_id(*track));
            event.value("ts", start.as_nanos() as f64 / 1e3);
            event.value("dur", length.as_nanos() as f64 / 1e3);
            event.object("args").value("bytes", *bytes as f64);
        }
        events.end();
        text[1..text.len() - 1].to_owned()
    }
}

/// Perfetto takes thread 0 for the one whose number is the process's.
fn thread_id(track: usize) -> u32 {
    track as u32 + 1
}
