//! What the seven `OpenCLRunTime_*` entry points do.
//!
//! Their callers write to arrays without declaring it, so a copy that they ask for is made even
//! where both sides seem current. Only points known to be newer on the host are never downloaded.

use super::slot::Backing;
use super::{Access, Intent, Side, Store};
use crate::Result;
use crate::config::MemoryModel;
use crate::error::ensure;
use crate::geometry::{Patch, RegionSet};
use crate::host::{Host, Key};

/// One entry of an entry point's list.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub variable: i32,
    pub level: i32,
    pub timelevel: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryPoint {
    CreateVariables,
    CopyCycle,
    CopyFromPast,
    CopyToDevice,
    CopyToHost,
    CopyPreSync,
    CopyPostSync,
}

impl EntryPoint {
    pub fn name(self) -> &'static str {
        match self {
            Self::CreateVariables => "CreateVariables",
            Self::CopyCycle => "CopyCycle",
            Self::CopyFromPast => "CopyFromPast",
            Self::CopyToDevice => "CopyToDevice",
            Self::CopyToHost => "CopyToHost",
            Self::CopyPreSync => "CopyPreSync",
            Self::CopyPostSync => "CopyPostSync",
        }
    }
}

impl Store {
    /// Returns whether any of the arrays changes hands, as under `map`, instead of being copied.
    pub fn call(
        &mut self,
        host: &dyn Host,
        entry_point: EntryPoint,
        list: &[Entry],
    ) -> Result<bool> {
        self.counters.set_cause(entry_point.name());
        let keys = self.resolve(host, list, 0)?;
        log::debug!(
            "{}: {:?}",
            entry_point.name(),
            keys.iter()
                .map(|key| self.describe(*key))
                .collect::<Vec<_>>()
        );
        let all = |patch: &Patch| patch.points.into();
        let uses = |intent, part: fn(&Patch) -> RegionSet| -> Result<Vec<Access>> {
            let access = |&key| {
                Ok(Access {
                    key,
                    regions: part(&host.patch(key)?),
                    intent,
                })
            };
            keys.iter().map(access).collect()
        };
        match entry_point {
            EntryPoint::CreateVariables => self.place(&uses(Intent::Write, all)?),
            EntryPoint::CopyToDevice => self.upload(&uses(Intent::Read, all)?),
            EntryPoint::CopyPostSync => self.upload(&uses(Intent::Read, Patch::ghost_layer)?),
            EntryPoint::CopyToHost => self.download(&uses(Intent::Read, all)?),
            EntryPoint::CopyPreSync => self.download(&uses(Intent::Read, Patch::send_layer)?),
            EntryPoint::CopyCycle => {
                for key in &keys {
                    ensure!(
                        key.timelevel > 0,
                        Invalid,
                        "{} has no newer timelevel to take its values from",
                        self.describe(*key)
                    );
                }
                self.resolve(host, list, -1)?;
                self.shift_timelevels(keys.clone())
            }
            EntryPoint::CopyFromPast => {
                self.resolve(host, list, 1)?;
                let pairs = keys.iter().map(|&key| (key.at(key.timelevel + 1), key));
                self.copy_arrays(&pairs.collect::<Vec<_>>())
            }
        }?;
        let mut slots = keys.iter().filter_map(|key| self.slots.0.get(key));
        Ok(slots.any(|slot| self.model_for(slot) == MemoryModel::Map))
    }

    /// The arrays that the list names, `older` timelevels further back, each now known here.
    fn resolve(&mut self, host: &dyn Host, list: &[Entry], older: i32) -> Result<Vec<Key>> {
        let mut keys = Vec::with_capacity(list.len());
        for entry in list {
            keys.extend(host.keys(
                entry.variable,
                entry.level,
                entry.timelevel.saturating_add(older),
            )?);
        }
        keys.iter().try_for_each(|key| self.follow(host, *key))?;
        Ok(keys)
    }

    fn upload(&mut self, reads: &[Access]) -> Result<()> {
        // Whatever can be refused comes before anything changes.
        for read in reads {
            self.slots.get(read.key)?.check_has_host(read.key)?;
        }
        self.place(reads)?;
        for read in reads {
            self.modified(Side::Host, read.key, &read.regions)?;
        }
        self.prepare(Side::Device, reads)
    }

    fn download(&mut self, reads: &[Access]) -> Result<()> {
        self.check_defined(reads)?;
        for read in reads {
            let slot = self.slots.get_mut(read.key)?;
            // An array that is mapped already has all there is, and nothing would fetch it again.
            if !matches!(
                slot.backing,
                Some(Backing::Mappable {
                    owner: Side::Host,
                    ..
                })
            ) {
                let [on_host, on_device] = &mut slot.current;
                on_host.remove_all(&read.regions.common(on_device));
            }
        }
        self.prepare(Side::Host, reads)
    }
}
