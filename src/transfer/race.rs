//! Chooses each crossing's method by measurement. The methods take turns on the first few real
//! calls of a shape, so choosing moves nothing that was not asked for.

use super::Tools;
use super::batch::Batch;
use super::crossing::{Crossing, Shape};
use crate::Result;
use crate::config::TransferMethod::{self, Direct, Mapped, Mixed, Staged, ZeroCopy};
use crate::device::Device;
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

/// A method's first trial pays for its plan and its memory, so it needs several.
const TRIALS: u32 = 3;
/// A method this many times slower than the leader in two trials gets no third.
const HOPELESS: u32 = 2;
/// The calls at which uploads and downloads first race again. Each one's best method depends on
/// the other's, through caches and sleeping threads, so they take turns.
const FIRST_RERUNS: [u64; 2] = [28, 16];
/// Each further rerun comes after this many times as many calls.
const RERUN_SPACING: u64 = 16;
const MAX_RACES: usize = 4096;
/// From plain memory, a driver takes some milliseconds for this many rows.
const FEW_RUNS: i64 = 4096;

/// Finds the fastest of several ways to do one job, from the times of the real calls.
pub struct Race<M> {
    entrants: Vec<Entrant<M>>,
    calls: u64,
    rerun_at: u64,
}

struct Entrant<M> {
    method: M,
    trials: u32,
    best: Duration,
}

impl<M: Copy> Race<M> {
    /// The likeliest method comes first.
    pub fn new(methods: impl IntoIterator<Item = M>) -> Self {
        let entrant = |method| Entrant {
            method,
            trials: 0,
            best: Duration::MAX,
        };
        Self {
            entrants: methods.into_iter().map(entrant).collect(),
            calls: 0,
            rerun_at: u64::MAX,
        }
    }

    /// Lets the close methods race again at this call, and ever more rarely after it, so that a
    /// long run does not keep the winner of a disturbed start.
    fn with_reruns(self, rerun_at: u64) -> Self {
        Self { rerun_at, ..self }
    }

    /// The method for this call, and whether [`Self::record`] wants its time. The first call
    /// is no trial, since many jobs come only once.
    pub fn choose(&mut self) -> (M, bool) {
        self.calls += 1;
        if self.calls == self.rerun_at {
            self.rerun_at = self.rerun_at.saturating_mul(RERUN_SPACING);
            let limit = self.hopeless_time();
            for entrant in self.entrants.iter_mut().filter(|each| each.best < limit) {
                (entrant.trials, entrant.best) = (0, Duration::MAX);
            }
        }
        match self.next_trial().filter(|_| self.calls > 1) {
            Some(method) => (method, true),
            None => (self.leader(), false),
        }
    }

    /// The method whose time [`Self::record`] wants, until the race is over.
    pub fn next_trial(&self) -> Option<M> {
        self.due().map(|due| self.entrants[due].method)
    }

    pub fn leader(&self) -> M {
        self.fastest().method
    }

    pub fn record(&mut self, time: Duration) {
        if let Some(due) = self.due() {
            let entrant = &mut self.entrants[due];
            entrant.trials += 1;
            entrant.best = entrant.best.min(time);
        }
    }

    fn fastest(&self) -> &Entrant<M> {
        self.entrants
            .iter()
            .min_by_key(|entrant| entrant.best)
            .expect("a race has entrants")
    }

    fn hopeless_time(&self) -> Duration {
        self.fastest().best.saturating_mul(HOPELESS)
    }

    fn due(&self) -> Option<usize> {
        let limit = self.hopeless_time();
        let is_due = |entrant: &Entrant<M>| {
            entrant.trials < 2 || entrant.trials < TRIALS && entrant.best < limit
        };
        self.entrants
            .iter()
            .position(is_due)
            .filter(|_| self.entrants.len() > 1)
    }
}

#[derive(Default)]
pub(super) struct Races(FxHashMap<(Shape, bool), Race<TransferMethod>>);

impl Races {
    pub fn run(&mut self, crossing: &mut Crossing, batch: &Batch, tools: &mut Tools) -> Result<()> {
        let key = (crossing.shape, batch.is_all_pinned());
        if !self.0.contains_key(&key) {
            if self.0.len() == MAX_RACES {
                self.0.clear();
            }
            let race = Race::new(entrants(&tools.device, &key.0, key.1));
            self.0.insert(
                key,
                race.with_reruns(FIRST_RERUNS[key.0.direction as usize]),
            );
        }
        let race = self.0.get_mut(&key).expect("just inserted");
        let (method, is_trial) = race.choose();
        if !is_trial {
            return crossing.run(method, batch, tools);
        }
        tools.device.queue.finish()?;
        let start = Instant::now();
        crossing.run(method, batch, tools)?;
        tools.device.queue.finish()?;
        race.record(start.elapsed());
        log::debug!(
            "{method} moves {} bytes {:?} in {:?}",
            key.0.bytes,
            key.0.direction,
            start.elapsed()
        );
        Ok(())
    }
}

/// The methods that could win, likeliest first.
fn entrants(device: &Device, shape: &Shape, is_pinned: bool) -> Vec<TransferMethod> {
    let is_reachable = is_pinned || device.info.shares_host_memory;
    let is_all_dma = shape.dma_bytes == shape.bytes;
    let is_contiguous = shape.runs == shape.commands;
    // A driver moves many short rows from plain memory so slowly that one trial would cost more
    // than a hundred calls, and so does anything that needs a command for every few bytes.
    // A small box is tried anyway, since the caller may have pinned the memory unknown to us.
    let is_cheap_to_try = shape.commands == 1 && shape.runs <= FEW_RUNS;
    let direct_can_win = (is_reachable || is_contiguous || is_all_dma || is_cheap_to_try)
        && (shape.commands < 64 || shape.bytes / shape.commands >= 256);
    let direct_is_likely = device.info.shares_host_memory || is_pinned && is_all_dma;
    let entrants = [
        (Direct, direct_can_win && direct_is_likely),
        (Mapped, device.info.shares_host_memory),
        (ZeroCopy, device.offers_zero_copy()),
        (Staged, true),
        (Mixed, is_reachable && shape.dma_bytes > 0 && !is_all_dma),
        (Direct, direct_can_win && !direct_is_likely),
    ];
    entrants
        .into_iter()
        .filter_map(|(method, enters)| enters.then_some(method))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fastest_wins_despite_a_slow_first_trial_and_the_hopeless_drop_out() {
        let mut race = Race::new([0, 1, 2]);
        let mut times = [vec![10, 10, 10], vec![7, 8, 500], vec![90, 90]];
        assert_eq!(race.choose(), (0, false));
        while let (method, true) = race.choose() {
            race.record(Duration::from_micros(times[method].pop().unwrap()));
        }
        assert!(times.iter().all(Vec::is_empty));
        assert_eq!(race.choose(), (1, false));
    }

    #[test]
    fn a_rerun_corrects_a_disturbed_start_without_trying_the_hopeless_again() {
        let mut race = Race::new([0, 1, 2]).with_reruns(16);
        let mut run = |calls, times: [u64; 3]| {
            let call = |_| {
                let (method, is_trial) = race.choose();
                if is_trial {
                    race.record(Duration::from_micros(times[method]));
                }
                method
            };
            (0..calls).map(call).collect::<Vec<_>>()
        };
        assert_eq!(run(15, [10, 15, 90]).last(), Some(&0));
        assert_eq!(run(8, [10, 7, 90]), [0, 0, 0, 1, 1, 1, 1, 1]);
    }
}
