//! What every host starts with: ranks, a device and an empty store.

use crate::Result;
use crate::comm::{Comm, cpu_share};
use crate::config::Settings;
use crate::device::{Device, DeviceKind, all_devices, choose_device};
use crate::store::Store;
use std::sync::Arc;

pub struct Runtime {
    pub settings: Settings,
    pub store: Store,
    pub comm: Comm,
    /// The ranks of `comm` that share memory with this one.
    pub node: Comm,
}

impl Runtime {
    /// Collective: succeeds on every rank or on none. Each rank passes the outcome of its own
    /// preparations, with the host's device if it brings one.
    pub fn start(comm: Comm, prepared: Result<(Settings, Option<Device>)>) -> Result<Self> {
        let node = comm.agree(comm.node())?;
        let cores = comm.agree(cpu_share(&node))?;
        let opened = prepared.and_then(|(settings, device)| {
            let device = device.map_or_else(|| open_device(&settings, &node), Ok)?;
            let threads = if settings.host_threads == 0 {
                cores
            } else {
                settings.host_threads
            };
            let store = Store::new(Arc::new(device.with_cache(&settings)), &settings, threads)?;
            Ok((settings, store, threads))
        });
        let (settings, store, threads) = comm.agree(opened)?;
        let runtime = Self {
            settings,
            store,
            comm,
            node,
        };
        runtime.announce(threads)?;
        Ok(runtime)
    }

    fn announce(&self, threads: usize) -> Result<()> {
        let (rank, device) = (self.comm.rank(), &self.store.device.info);
        let has_gpu = device.kind == DeviceKind::Gpu;
        let lowest_if = |holds| if holds { i64::from(rank) } else { i64::MAX };
        let [with_gpu, without] = self.comm.min([lowest_if(has_gpu), lowest_if(!has_gpu)])?;
        if rank == 0 || self.settings.verbose {
            let (ranks, model) = (self.comm.size(), self.settings.memory_model);
            log::info!(
                "rank {rank} of {ranks} uses {device}; memory model {model}, host threads {threads}"
            );
        }
        if rank == 0 && with_gpu.max(without) < i64::MAX {
            log::warn!(
                "only some ranks have a GPU: rank {with_gpu} has one, and will wait for rank {without}, which has none"
            );
        }
        Ok(())
    }
}

fn open_device(settings: &Settings, node: &Comm) -> Result<Device> {
    let mut devices = all_devices()?;
    let chosen = choose_device(&devices, settings, node.rank())?;
    Device::open(devices.swap_remove(chosen))
}
