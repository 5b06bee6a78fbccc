//! Finds out whether host and device see each other's writes without a map in between.
//! OpenCL promises that nowhere, so whatever relies on it asks here first.

use super::{Buffer, Device, HostAllocation};
use crate::Result;
use crate::host::HostMemory;

const PROBE_BYTES: usize = 4096;

impl Device {
    /// Whether a buffer on any host array is that array, as `always-mapped` needs.
    pub fn shares_arrays(&self) -> Result<bool> {
        let probe = || {
            // Drivers that share only page-aligned arrays copy the others, so this one is not.
            let pages = HostAllocation::new(PROBE_BYTES + 8)?;
            let memory = pages.memory().part(8, PROBE_BYTES);
            self.is_coherent(&self.buffer_on(memory)?, memory)
        };
        self.shares_arrays.get_or_try_init(probe).copied()
    }

    /// Whether kernels work directly on what [`Self::allocate_zero_copy`] returns.
    pub fn has_zero_copy(&self) -> Result<bool> {
        let probe = || {
            if !self.info.shares_host_memory && !self.info.has_extension("cl_nv_create_buffer") {
                return Ok(false);
            }
            let (buffer, allocation) = self.allocate_zero_copy(PROBE_BYTES)?;
            self.is_coherent(&buffer, allocation.memory())
        };
        self.has_zero_copy.get_or_try_init(probe).copied()
    }

    /// As [`Self::has_zero_copy`], for a caller that can do without.
    pub fn offers_zero_copy(&self) -> bool {
        self.has_zero_copy() == Ok(true)
    }

    /// Several rounds, since a driver that keeps a copy still takes the first contents along.
    fn is_coherent(&self, buffer: &Buffer, memory: HostMemory) -> Result<bool> {
        let program = self.build("the coherence probe", include_str!("coherence.cl"), "")?;
        let mut increment = program.kernel("increment")?;
        increment.set_buffer(0, Some(buffer))?;
        for value in [10, 20, 30] {
            memory.write(&[value; PROBE_BYTES]);
            self.queue.launch(&increment, [PROBE_BYTES, 1, 1], None)?;
            self.queue.finish()?;
            if memory.to_vec() != [value + 1; PROBE_BYTES] {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
