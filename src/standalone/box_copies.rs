//! Rust's 4D copies, which declare their own accesses and hold no view past the call.

use super::{ArrayView, Simulation};
use crate::Result;
use crate::geometry::{Layout, Region};
use crate::host::{HostMemory, Key};
use crate::store::{Intent, Side};
use crate::transfer::Memory;

#[derive(Clone, Copy)]
enum End<'a> {
    Array(Key),
    Slice(HostMemory, &'a Layout),
}

impl Simulation {
    /// Copies `region` of one array, on the device, to the box that starts at `corner` in
    /// another. The two may differ in component order, or be one array. Waits.
    pub fn copy_box(
        &mut self,
        from: Key,
        region: &Region,
        to: Key,
        corner: [i64; 4],
    ) -> Result<()> {
        self.copy_between(End::Array(from), region, End::Array(to), corner)
    }

    /// As [`Self::copy_box`], from values that lie as `layout` says.
    pub fn upload_box<T: bytemuck::Pod>(
        &mut self,
        from: &[T],
        layout: &Layout,
        region: &Region,
        to: Key,
        corner: [i64; 4],
    ) -> Result<()> {
        HostMemory::with_copy_source(bytemuck::cast_slice(from), |memory| {
            self.copy_between(End::Slice(memory, layout), region, End::Array(to), corner)
        })
    }

    /// As [`Self::copy_box`], to values that lie as `layout` says.
    pub fn download_box<T: bytemuck::Pod>(
        &mut self,
        from: Key,
        region: &Region,
        to: &mut [T],
        layout: &Layout,
        corner: [i64; 4],
    ) -> Result<()> {
        HostMemory::with_copy_target(bytemuck::cast_slice_mut(to), |memory| {
            self.copy_between(End::Array(from), region, End::Slice(memory, layout), corner)
        })
    }

    fn copy_between(
        &mut self,
        from: End,
        region: &Region,
        to: End,
        corner: [i64; 4],
    ) -> Result<()> {
        let target = super::copy::target_box(region, corner)?;
        let mut accesses = Vec::new();
        for (end, intent, region) in [(from, Intent::Read, *region), (to, Intent::Write, target)] {
            if let End::Array(key) = end {
                accesses.push(self.checked_access(key, intent, Some(region))?);
            }
        }
        let store = &mut self.runtime.store;
        store.counters.set_cause("copy");
        store.provide(Side::Device, &accesses)?;
        let [from, to] = [from, to].map(|end| match end {
            End::Array(key) => self.located(Side::Device, key),
            End::Slice(memory, layout) => Ok(ArrayView {
                memory: Memory::Host {
                    memory,
                    pinned: false,
                },
                offset: 0,
                layout: *layout,
            }),
        });
        self.copy(&from?, region, &to?, corner)?;
        self.runtime.store.mark_written(Side::Device, &accesses)
    }
}
