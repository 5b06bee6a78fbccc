//! How a call is timed.

use crate::world::World;
use anyhow::Result;
use std::time::{Duration, Instant};

/// Bounds the calls before those that count, by number and by time.
#[derive(Clone, Copy)]
pub struct WarmUp {
    calls: u32,
    patience: Duration,
}

impl WarmUp {
    /// The library tries its methods during the first calls of a shape, in two races.
    pub const LIBRARY: Self = Self {
        calls: 44,
        patience: Duration::from_secs(10),
    };
    /// For a call with nothing to choose, which may be slow.
    pub const BRIEF: Self = Self {
        calls: 20,
        patience: Duration::from_millis(250),
    };
    /// For a call that has run once already.
    pub const NONE: Self = Self {
        calls: 0,
        patience: Duration::ZERO,
    };
}

#[derive(Clone, Copy)]
pub struct Timer<'a> {
    pub world: &'a World,
    /// Calls are repeated for about this long.
    pub budget: Duration,
}

impl Timer<'_> {
    /// The median over the calls of the slowest rank's seconds. `call` waits for the device.
    pub fn median(&self, warm_up: WarmUp, call: impl FnMut() -> Result<()>) -> Result<f64> {
        self.median_after(warm_up, || Ok(()), call)
    }

    /// As [`Self::median`], with `prepare` before each call and off the clock.
    pub fn median_after(
        &self,
        warm_up: WarmUp,
        mut prepare: impl FnMut() -> Result<()>,
        mut call: impl FnMut() -> Result<()>,
    ) -> Result<f64> {
        // Gives the time of the call, and that with its preparation. All ranks get the same
        // two, and so stop together.
        let mut once = || -> Result<[Duration; 2]> {
            let before = Instant::now();
            prepare()?;
            self.world.barrier()?;
            let start = Instant::now();
            call()?;
            let times = [start.elapsed(), before.elapsed()];
            Ok([self.world.slowest(times[0])?, self.world.slowest(times[1])?])
        };
        let mut spent = Duration::ZERO;
        for done in 0..warm_up.calls {
            let [_, cost] = once()?;
            // The first call may compile, which says nothing of the next.
            spent += cost * done.min(1);
            if spent > warm_up.patience {
                break;
            }
        }
        let (mut times, mut spent) = (Vec::new(), Duration::ZERO);
        while self.wants_more(times.len(), spent) {
            let [time, cost] = once()?;
            times.push(time);
            spent += cost;
        }
        times.sort();
        Ok(times[(times.len() - 1) / 2].as_secs_f64())
    }

    fn wants_more(&self, calls: usize, spent: Duration) -> bool {
        const FEW: usize = 5;
        const PLENTY: usize = 201;
        calls == 0
            || calls < FEW && spent < 4 * self.budget
            || calls < PLENTY && spent < self.budget
    }
}
