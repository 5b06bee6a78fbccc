//! What every host starts with: ranks, a device and an empty store.

pub(crate) mod relay;

use crate::Result;
use crate::comm::{Comm, cpu_share};
use crate::config::Settings;
use crate::device::{Device, DeviceKind, all_devices, choose_device};
use crate::error::error;
use crate::store::Store;
use crate::trace::Timeline;
use relay::Relay;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

pub struct Runtime {
    pub settings: Settings,
    /// Before the device and the communicators, which it uses until it is dropped.
    pub(crate) relay: Relay,
    pub store: Store,
    pub comm: Comm,
    /// The ranks of `comm` that share memory with this one.
    pub node: Comm,
    /// On rank 0, where a timeline is wanted.
    timeline_file: Option<File>,
}

impl Runtime {
    /// Collective: succeeds on every rank or on none. Each rank passes the outcome of its own
    /// preparations, with the host's device if it brings one.
    pub fn start(comm: Comm, prepared: Result<(Settings, Option<Device>)>) -> Result<Self> {
        let node = comm.agree(comm.node())?;
        let cores = comm.agree(cpu_share(&node))?;
        let timeline = Timeline::starting_now();
        let opened = prepared.and_then(|(settings, device)| {
            let mut device = device.map_or_else(|| open_device(&settings, &node), Ok)?;
            if !settings.timeline_file.is_empty() {
                device.record_on(Arc::new(timeline))?;
            }
            let threads = if settings.host_threads == 0 {
                cores
            } else {
                settings.host_threads
            };
            let store = Store::new(Arc::new(device.with_cache(&settings)), &settings, threads)?;
            Ok((settings, store, threads))
        });
        let (settings, store, threads) = comm.agree(opened)?;
        let path = &settings.timeline_file;
        comm.require_same("a setting", &format!("timeline_file = {path:?}"))?;
        // Now, so that a wrong path does not show only at the end of the run.
        let file = (comm.rank() == 0 && !path.is_empty()).then(|| File::create(path));
        let timeline_file =
            comm.agree(file.transpose().map_err(|cause| unwritable(path, &cause)))?;
        let runtime = Self {
            settings,
            relay: Relay::default(),
            store,
            comm,
            node,
            timeline_file,
        };
        runtime.announce(threads)?;
        Ok(runtime)
    }

    /// Collective.
    fn write_timeline(&mut self) -> Result<()> {
        let Some(timeline) = &self.store.device.timeline else {
            return Ok(());
        };
        // A failure of the device has been reported already, and the others are waiting.
        let _ = self.store.device.queue.finish();
        let events = timeline.events(self.comm.rank());
        let Some(file) = &mut self.timeline_file else {
            return self.comm.send_bytes(0, events.as_bytes());
        };
        let mut written = write!(file, "[{events}");
        let received = (1..self.comm.size()).try_for_each(|rank| {
            let events = [b",\n", &self.comm.receive_bytes(rank)?[..]].concat();
            if written.is_ok() {
                written = file.write_all(&events);
            }
            Ok(())
        });
        written
            .and_then(|()| writeln!(file, "]"))
            .map_err(|cause| unwritable(&self.settings.timeline_file, &cause))
            .and(received)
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

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Err(error) = self.write_timeline() {
            log::warn!("the timeline is incomplete: {error}");
        }
    }
}

fn unwritable(path: &str, cause: &std::io::Error) -> crate::Error {
    error!(
        Parameter,
        "cannot write the timeline_file {path:?}: {cause}"
    )
}

fn open_device(settings: &Settings, node: &Comm) -> Result<Device> {
    let mut devices = all_devices()?;
    let chosen = choose_device(&devices, settings, node.rank())?;
    Device::open(devices.swap_remove(chosen))
}
