//! The built-in host: what C, Fortran and Rust programs outside Cactus use.

mod access;
mod arrays;
mod blocks;
mod box_copies;
mod call_kernel;
mod copy;
mod exchange;
mod kernels;
mod mesh;
mod numbering;
mod reduce;

pub use arrays::{Contents, Storage};
pub use blocks::Partition;
pub use copy::ArrayView;
pub use exchange::{ExchangeId, FieldSpec, PackKernels};
pub use kernels::{KernelArgument, KernelId};
pub use mesh::{BlockShape, Coordinates, Mesh, Time, Variable};
pub use reduce::Combination;

use crate::Result;
use crate::comm::Comm;
use crate::config::{ParameterFile, Settings};
use crate::device::Device;
use crate::exchange::{Exchanges, SharedKernel};
use crate::kernel::{LinearCombination, Reducer};
use crate::runtime::Runtime;
use crate::store::{Entry, EntryPoint};
use crate::trace::Counters;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// One rank's grid, arrays, kernels and exchanges, on one device.
///
/// Dropping it is collective once an exchange has been started, or a mesh distributed or gathered.
pub struct Simulation {
    // In this order, nothing outlives the memory or the communicator that it uses.
    exchanges: Exchanges,
    kernels: FxHashMap<KernelId, SharedKernel>,
    reducer: Reducer,
    combiner: LinearCombination,
    #[doc(hidden)]
    pub runtime: Runtime,
    #[doc(hidden)]
    pub mesh: Mesh,
    /// For the caller's own settings.
    pub parameters: ParameterFile,
}

/// Kernels and exchanges of all runtimes draw from one series, so none is taken for another.
fn fresh_id() -> i32 {
    static LAST: AtomicI32 = AtomicI32::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

impl Simulation {
    /// Chooses a device, as the parameters say. Collective.
    pub fn new(comm: Comm, parameters: ParameterFile) -> Result<Self> {
        Self::start(comm, Ok((parameters, None)))
    }

    /// Collective. Takes the outcome of this rank's preparations, so that all ranks fail if
    /// one has, and the caller's device if it brings one.
    #[doc(hidden)]
    pub fn start(comm: Comm, prepared: Result<(ParameterFile, Option<Device>)>) -> Result<Self> {
        let (parameters, device) = comm.agree(prepared)?;
        let runtime = Runtime::start(
            comm,
            Settings::from_file(&parameters).map(|settings| (settings, device)),
        )?;
        Ok(Self {
            exchanges: Exchanges::default(),
            kernels: FxHashMap::default(),
            reducer: Reducer::default(),
            combiner: LinearCombination::default(),
            runtime,
            mesh: Mesh::default(),
            parameters,
        })
    }

    /// Returns the variable's number; they count from 0.
    pub fn add_variable(&mut self, variable: Variable) -> Result<u32> {
        self.mesh.add_variable(variable)
    }

    /// This rank's blocks on a level, by their numbers.
    pub fn blocks(&self, level: u32) -> Result<&[BlockShape]> {
        self.mesh.blocks(level)
    }

    /// One of the seven `OpenCLRunTime_*` entry points; returns its `moved`.
    #[doc(hidden)]
    pub fn call(&mut self, entry_point: EntryPoint, list: &[Entry]) -> Result<bool> {
        if entry_point == EntryPoint::CopyCycle {
            for entry in list {
                for key in crate::host::Host::keys(
                    &self.mesh,
                    entry.variable,
                    entry.level,
                    entry.timelevel,
                )? {
                    self.exchanges
                        .check_at_rest(key.level, Some(key), "cycle")?;
                }
            }
        }
        self.runtime.store.call(&self.mesh, entry_point, list)
    }

    /// Waits for all kernels and copies.
    pub fn finish(&self) -> Result<()> {
        self.runtime.store.device.queue.finish()
    }

    /// What has crossed the link and what has run, on this rank.
    pub fn counters(&self) -> &Counters {
        &self.runtime.store.counters
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if self.exchanges.drain(&self.runtime).is_err() {
            // It has a window too.
            std::mem::forget(std::mem::take(&mut self.runtime.relay));
        }
    }
}
