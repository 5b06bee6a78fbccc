//! The timeline that `timeline_file` asks for.
#![cfg(feature = "mpi")]

#[path = "support/programs.rs"]
mod programs;

use programs::{Outcome, Program};
use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;

const STEPS: usize = 3;

fn run_wave(folder: &Path, exchange: &str, timeline: &Path) -> Outcome {
    let parameters = folder.join("wave.par");
    let text = format!(
        "Wave::nx = 16\nWave::ny = 16\nWave::nz = 16\nWave::steps = {STEPS}\nWave::exchange = {exchange}\n\
         OpenCLRunTime::memory_model = copy\nOpenCLRunTime::exchange_transport = staged\n\
         OpenCLRunTime::timeline_file = \"{}\"\n",
        timeline.display()
    );
    std::fs::write(&parameters, text).unwrap();
    Program::built("wave").ranks(2).arg(parameters).run()
}

#[test]
fn it_holds_each_ranks_kernels_transfers_and_messages() {
    for (exchange, names) in [
        (
            "device",
            &["leapfrog", "copy_boxes", "download", "upload", "message"][..],
        ),
        ("host", &["leapfrog", "CopyPreSync", "CopyPostSync"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (path, start) = (
            folder.path().join("timeline.json"),
            std::time::Instant::now(),
        );
        run_wave(folder.path(), exchange, &path).succeeds();
        let whole_run = start.elapsed().as_micros() as f64;
        let events: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        for rank in 0..2 {
            let own = || events.iter().filter(|event| event["pid"] == rank);
            assert!(own().any(|event| event["args"]["name"] == format!("rank {rank}")));
            for &name in names {
                let count = own().filter(|event| event["name"] == name).count();
                // Before the first step the host has all values, and PreSync moves nothing.
                assert!(count >= STEPS - 1, "{count} of {name} with {exchange}");
            }
            let mut ends = HashMap::new();
            for span in own().filter(|event| event["ph"] == "X") {
                let [start, length] = ["ts", "dur"].map(|field| span[field].as_f64().unwrap());
                assert!(
                    start > 0.0 && length >= 0.0 && start + length < whole_run,
                    "{span}"
                );
                // Perfetto drops spans that overlap, and merges thread 0 with another.
                let thread = span["tid"].as_u64().unwrap();
                let free_from = ends.insert(thread, start + length).unwrap_or(0.0);
                assert!(thread > 0 && start > free_from - 1e-4, "{span}");
            }
            let titled = |title: &str| own().filter(|event| event["args"]["name"] == title).count();
            assert_eq!(titled("device"), 1);
        }
    }
}

#[test]
fn a_path_that_cannot_be_written_stops_the_run_at_its_start() {
    let folder = tempfile::tempdir().unwrap();
    run_wave(
        folder.path(),
        "device",
        &folder.path().join("missing/timeline.json"),
    )
    .fails_with("cannot write the timeline_file");
}

#[test]
fn a_name_with_quotes_stays_text() {
    let (timeline, name) = (openclruntime::trace::Timeline::starting_now(), "a\"},\\\n");
    timeline.add(name, name, std::time::Instant::now(), Default::default(), 1);
    let events: Vec<Value> = serde_json::from_str(&format!("[{}]", timeline.events(0))).unwrap();
    assert_eq!(events.last().unwrap()["name"], name);
}

#[test]
fn spans_that_overlap_get_tracks_of_their_own() {
    let timeline = openclruntime::trace::Timeline::starting_now();
    let (now, second) = (std::time::Instant::now(), std::time::Duration::from_secs(1));
    for start in 0..3 {
        timeline.add("messages", "message", now + start * second, 2 * second, 1);
    }
    let events: Vec<Value> = serde_json::from_str(&format!("[{}]", timeline.events(0))).unwrap();
    let spans = events.iter().filter(|event| event["ph"] == "X");
    assert_eq!(
        spans.map(|span| span["tid"].clone()).collect::<Vec<_>>(),
        [1, 2, 1]
    );
}
