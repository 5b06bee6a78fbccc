//! The Cactus host: follows Carpet's schedule, and keeps current whatever the host will touch.

mod area;
mod arrays;
mod catalogue;
mod check;
mod combination;
mod declaration;
mod driver;
mod flesh;
mod kernels;
mod output;
mod report;
mod routines;
pub mod table;

pub use flesh::Flesh;
pub use routines::Scheduled;

use crate::Result;
use crate::comm::Comm;
use crate::config::{MemoryModel, Settings};
use crate::error::ensure;
use crate::runtime::Runtime;
use catalogue::Catalogue;
use rustc_hash::FxHashMap;
use table::Block;

pub struct Thorn {
    pub runtime: Runtime,
    flesh: Flesh,
    variables: Catalogue,
    /// The components that hold the store's arrays, by level and index.
    blocks: FxHashMap<(u32, u32), Block>,
    driver: driver::State,
    routines: routines::State,
    device_slots: combination::DeviceSlots,
    /// The kernel whose launches nobody has waited for yet.
    running_kernel: Option<String>,
    output_depth: u32,
    snapshots: check::Snapshots,
}

impl Thorn {
    /// Collective.
    pub fn start(flesh: Flesh, comm: Comm) -> Result<Self> {
        let variables = Catalogue::new(flesh.variables());
        let prepared = settings(&flesh).and_then(|settings| {
            refuse_unsupported(&flesh)?;
            let routines = routines::State::new(&flesh, &variables, &settings)?;
            Ok((settings, routines))
        });
        let (settings, routines) = comm.agree(prepared)?;
        let thorn = Self {
            runtime: Runtime::start(comm, Ok((settings, None)))?,
            driver: driver::State::default(),
            flesh,
            variables,
            blocks: FxHashMap::default(),
            routines,
            device_slots: combination::DeviceSlots::default(),
            running_kernel: None,
            output_depth: 0,
            snapshots: check::Snapshots::default(),
        };
        thorn.write_inventory();
        Ok(thorn)
    }
}

fn settings(flesh: &Flesh) -> Result<Settings> {
    let mut settings = Settings::from_lookup(|thorn, name| flesh.parameter(thorn, name))?;
    if settings.check_declarations {
        // Shared memory has no stale copy to poison.
        ensure!(
            matches!(settings.memory_model, MemoryModel::Auto | MemoryModel::Copy),
            Parameter,
            "check_declarations needs memory_model \"copy\" or \"auto\", not \"{}\"",
            settings.memory_model
        );
        settings.memory_model = MemoryModel::Copy;
    }
    Ok(settings)
}

fn refuse_unsupported(flesh: &Flesh) -> Result<()> {
    let presync = flesh
        .parameter("Cactus", "presync_mode")
        .unwrap_or("off".into());
    ensure!(
        ["off", "warn-only"]
            .iter()
            .any(|mode| presync.eq_ignore_ascii_case(mode)),
        Unsupported,
        "Cactus::presync_mode is \"{presync}\", under which Carpet prolongates and applies boundary conditions unannounced; use \"off\" or \"warn-only\""
    );
    let maps = flesh.maps();
    ensure!(
        maps == 1,
        Unsupported,
        "the grid has {maps} patches, and only one is supported"
    );
    let count = flesh
        .integer("Carpet", "num_convergence_levels")
        .unwrap_or(1);
    ensure!(
        count == 1,
        Unsupported,
        "Carpet::num_convergence_levels is {count}, and only 1 is supported"
    );
    Ok(())
}
