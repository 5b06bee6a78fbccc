//! Device memory in a few large buffers, so that one launch covers many arrays.

use super::slot::Backing;
use crate::Result;
use crate::device::{Buffer, Device};
use crate::error::ensure;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Arrays start on multiples of this. A pool also keeps this much free at either end, for
/// vector loads whose last lanes lie outside an array.
const ALIGNMENT: u64 = 256;
const SMALLEST_POOL: u64 = 16 << 20;
/// Some devices misaddress a buffer past 4 GiB. A larger array gets a buffer of its own.
const LARGEST_POOL: u64 = (4 << 30) - ALIGNMENT;

/// An array's part of a pool, until it is given back to [`Pools::free`].
pub(super) struct Allocation {
    pub buffer: Buffer,
    pub offset: u64,
    size: u64,
}

struct Pool {
    buffer: Buffer,
    /// The size of each gap, by its offset.
    gaps: BTreeMap<u64, u64>,
    allocations: usize,
}

pub(super) struct Pools {
    device: Arc<Device>,
    pools: Vec<Pool>,
    /// The most that all pools together may hold, not counting their ends.
    limit: u64,
}

/// What an array of `bytes` takes up.
pub(super) fn footprint(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(ALIGNMENT)
}

impl Pools {
    pub fn new(device: Arc<Device>, limit_mib: f64) -> Self {
        let asked = if limit_mib > 0.0 {
            (limit_mib * f64::from(1 << 20)) as u64
        } else {
            u64::MAX
        };
        Self {
            limit: asked.min(device.info.memory),
            device,
            pools: Vec::new(),
        }
    }

    /// Refuses an array that could never fit, however much were freed.
    pub fn check_possible(&self, bytes: u64) -> Result<()> {
        let (size, largest) = (footprint(bytes), self.largest_allocation());
        ensure!(
            size <= largest,
            OutOfMemory,
            "{bytes} bytes are more than the device's largest allocation, {largest} bytes"
        );
        ensure!(
            size <= self.limit,
            OutOfMemory,
            "{bytes} bytes are more than the device's memory limit, {} bytes",
            self.limit
        );
        Ok(())
    }

    fn largest_allocation(&self) -> u64 {
        self.device.info.max_allocation - 2 * ALIGNMENT
    }

    /// Room for `bytes`. A new pool also has room for as many as possible of the sizes in
    /// `upcoming`, so that arrays that are used together lie together.
    pub fn allocate(
        &mut self,
        bytes: u64,
        upcoming: impl Iterator<Item = u64>,
    ) -> Result<Allocation> {
        let size = footprint(bytes);
        if let Some(allocation) = self.pools.iter_mut().find_map(|pool| pool.take(size)) {
            return Ok(allocation);
        }
        self.shrink();
        let held: u64 = self.pools.iter().map(Pool::capacity).sum();
        ensure!(
            held + size <= self.limit,
            OutOfMemory,
            "{bytes} bytes do not fit on the device, where {held} of the limit of {} bytes are taken",
            self.limit
        );
        let most = (self.limit - held)
            .min(self.largest_allocation())
            .min(LARGEST_POOL - 2 * ALIGNMENT);
        let totals = upcoming.scan(size, |total, bytes| {
            *total += footprint(bytes);
            Some(*total)
        });
        let wanted = totals
            .take_while(|&total| total <= most)
            .last()
            .unwrap_or(size);
        let wanted = wanted.max(SMALLEST_POOL.min(most / ALIGNMENT * ALIGNMENT));
        // Others may be using the device too, so that less is there than the limit says.
        let mut pool = Pool::new(&self.device, wanted)
            .or_else(|_| Pool::new(&self.device, size))
            .map_err(|error| {
                error.context(format!(
                    "{bytes} bytes do not fit on the device, beside our {held} of its {} bytes",
                    self.device.info.memory
                ))
            })?;
        let allocation = pool.take(size).expect("the pool was made to fit");
        self.pools.push(pool);
        Ok(allocation)
    }

    /// Storage that is no part of a pool is just dropped.
    pub fn free(&mut self, backing: Backing) {
        let Backing::Pooled(allocation) = backing else {
            return;
        };
        let pool = self
            .pools
            .iter_mut()
            .find(|pool| pool.buffer == allocation.buffer);
        pool.expect("a pool outlives its allocations")
            .give_back(allocation.offset, allocation.size);
    }

    /// Returns the pools that hold nothing to the driver.
    pub fn shrink(&mut self) {
        self.pools.retain(|pool| pool.allocations > 0);
    }
}

impl Pool {
    fn new(device: &Device, capacity: u64) -> Result<Self> {
        let buffer = device.allocate(capacity + 2 * ALIGNMENT)?;
        Ok(Self {
            buffer,
            gaps: [(ALIGNMENT, capacity)].into(),
            allocations: 0,
        })
    }

    fn capacity(&self) -> u64 {
        self.buffer.size() - 2 * ALIGNMENT
    }

    fn take(&mut self, size: u64) -> Option<Allocation> {
        let (&offset, &gap) = self.gaps.iter().find(|(_, gap)| **gap >= size)?;
        self.gaps.remove(&offset);
        if gap > size {
            self.gaps.insert(offset + size, gap - size);
        }
        self.allocations += 1;
        Some(Allocation {
            buffer: self.buffer.clone(),
            offset,
            size,
        })
    }

    fn give_back(&mut self, offset: u64, size: u64) {
        let size = size + self.gaps.remove(&(offset + size)).unwrap_or(0);
        match self.gaps.range_mut(..offset).next_back() {
            Some((start, gap)) if start + *gap == offset => *gap += size,
            _ => drop(self.gaps.insert(offset, size)),
        }
        self.allocations -= 1;
    }
}
