//! Counts what crossed the link and what ran, by cause, variable and kernel.

mod report;
mod timeline;

pub use timeline::Timeline;

use rustc_hash::FxHashMap;
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

/// Bytes that crossed between host and device, and the time that the caller waited for them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub to_device: u64,
    pub to_host: u64,
    pub time: Duration,
}

impl Traffic {
    pub fn bytes(&self) -> u64 {
        self.to_device + self.to_host
    }
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.to_device += other.to_device;
        self.to_host += other.to_host;
        self.time += other.time;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KernelUse {
    pub launches: u64,
    /// Zero for kernels that nobody waited for.
    pub time: Duration,
}

#[derive(Debug, Default)]
pub struct Counters {
    cause: String,
    by_cause: FxHashMap<String, Traffic>,
    by_variable: FxHashMap<Arc<str>, Traffic>,
    by_kernel: FxHashMap<String, KernelUse>,
    /// Arrays that went back to the host because the device was full.
    pub evictions: u64,
}

impl Counters {
    /// Names the call or routine that the following transfers are charged to.
    #[doc(hidden)]
    pub fn set_cause(&mut self, cause: &str) {
        cause.clone_into(&mut self.cause);
    }

    #[doc(hidden)]
    pub fn cause(&self) -> &str {
        &self.cause
    }

    #[doc(hidden)]
    pub fn add_traffic(&mut self, variable: &Arc<str>, traffic: Traffic) {
        *entry(&mut self.by_cause, &self.cause) += traffic;
        *self.by_variable.entry(variable.clone()).or_default() += traffic;
    }

    #[doc(hidden)]
    pub fn add_launch(&mut self, kernel: &str, time: Duration) {
        let total = entry(&mut self.by_kernel, kernel);
        total.launches += 1;
        total.time += time;
    }

    /// A later wait for launches that have been counted.
    #[doc(hidden)]
    pub fn add_wait(&mut self, kernel: &str, time: Duration) {
        entry(&mut self.by_kernel, kernel).time += time;
    }

    pub fn total(&self) -> Traffic {
        let mut total = Traffic::default();
        self.by_cause.values().for_each(|&part| total += part);
        total
    }

    /// Most bytes first.
    pub fn by_cause(&self) -> Vec<(&str, Traffic)> {
        ranked(&self.by_cause, Traffic::bytes)
    }

    /// Most bytes first.
    pub fn by_variable(&self) -> Vec<(&str, Traffic)> {
        ranked(&self.by_variable, Traffic::bytes)
    }

    /// Most time first.
    pub fn by_kernel(&self) -> Vec<(&str, KernelUse)> {
        ranked(&self.by_kernel, |kernel| kernel.time)
    }
}

/// Like `HashMap::entry`, without allocating for a name that is there already.
fn entry<'a, T: Default>(table: &'a mut FxHashMap<String, T>, name: &str) -> &'a mut T {
    if !table.contains_key(name) {
        table.insert(name.to_owned(), T::default());
    }
    table.get_mut(name).expect("just inserted")
}

fn ranked<N: AsRef<str>, T: Copy, W: Ord>(
    table: &FxHashMap<N, T>,
    weight: impl Fn(&T) -> W,
) -> Vec<(&str, T)> {
    let mut rows: Vec<_> = table
        .iter()
        .map(|(name, row)| (name.as_ref(), *row))
        .collect();
    rows.sort_by_key(|(name, row)| (std::cmp::Reverse(weight(row)), *name));
    rows
}
