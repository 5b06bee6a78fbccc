//! Views of arrays, and 4D copies between any two of them.

use super::Simulation;
use crate::Result;
use crate::device::HostAllocation;
use crate::error::ensure;
use crate::geometry::{BoxCopy, Layout, Region};
use crate::host::Key;
use crate::store::{Intent, Side};
use crate::transfer::{Batch, Memory};
use std::array::from_fn;

/// A strided array in some memory.
#[derive(Clone, Debug)]
pub struct ArrayView {
    pub memory: Memory,
    /// In bytes.
    pub offset: u64,
    pub layout: Layout,
}

impl ArrayView {
    fn check(&self, region: &Region, role: &str) -> Result<()> {
        let (span, size) = (self.layout.span(), self.memory.size());
        ensure!(
            self.offset.checked_add(span).is_some_and(|end| end <= size),
            Invalid,
            "the {role} needs {span} bytes from offset {}, but its memory has {size}",
            self.offset
        );
        self.layout
            .check(region)
            .map_err(|error| error.context(format!("the {role}")))
    }

    /// Which memory the box lies in, and between which addresses.
    fn addresses(&self, region: &Region) -> (usize, Region) {
        let (space, start) = match &self.memory {
            Memory::Host { memory, .. } => (0, memory.addresses().start as i64),
            Memory::Device(buffer) => (buffer.get().addr(), 0),
        };
        let at = |point| start + self.offset as i64 + self.layout.offset_of(point);
        let end = at(region.hi.map(|n| n - 1)) + self.layout.element_size();
        (space, Region::spatial([at(region.lo), 0, 0], [end, 1, 1]))
    }

    fn may_overlap(&self, region: &Region, other: &Self, other_region: &Region) -> bool {
        let origin = Region::of_extent([1; 4]);
        if self.layout == other.layout && self.addresses(&origin) == other.addresses(&origin) {
            return region.overlaps(other_region);
        }
        let (mine, theirs) = (self.addresses(region), other.addresses(other_region));
        mine.0 == theirs.0 && mine.1.overlaps(&theirs.1)
    }
}

/// The box of the same shape as `region` that starts at `corner`.
pub(super) fn target_box(region: &Region, corner: [i64; 4]) -> Result<Region> {
    let target = Region::new(
        corner,
        from_fn(|axis| corner[axis].saturating_add(region.extent()[axis])),
    );
    ensure!(
        target.extent() == region.extent(),
        Invalid,
        "the corner {corner:?} lies outside the target"
    );
    Ok(target)
}

impl Simulation {
    /// Declares an access as [`Self::access`] does, and says where the array lies on that side.
    /// The view holds until the array is unregistered, rebound, swapped or cycled.
    #[doc(hidden)]
    pub fn view(
        &mut self,
        side: Side,
        intent: Intent,
        key: Key,
        region: Option<Region>,
    ) -> Result<ArrayView> {
        self.access(side, intent, &[key], region)?;
        if side == Side::Device {
            self.runtime.store.anchor(key)?;
        }
        self.located(side, key)
    }

    pub(super) fn located(&self, side: Side, key: Key) -> Result<ArrayView> {
        let (memory, offset, layout) = self.runtime.store.locate(side, key)?;
        Ok(ArrayView {
            memory,
            offset: offset as u64,
            layout,
        })
    }

    /// Starts to copy `region` of one view to the box at `corner` of another, which it may
    /// overlap. Host memory can stay in use until [`Self::finish`].
    #[doc(hidden)]
    pub fn start_copy(
        &mut self,
        from: &ArrayView,
        region: &Region,
        to: &ArrayView,
        corner: [i64; 4],
    ) -> Result<()> {
        let Some(batch) = self.plan_copy(from, region, to, corner)? else {
            return Ok(());
        };
        self.runtime.store.engine.start(&batch)
    }

    /// As [`Self::start_copy`], and waits for the copy.
    #[doc(hidden)]
    pub fn copy(
        &mut self,
        from: &ArrayView,
        region: &Region,
        to: &ArrayView,
        corner: [i64; 4],
    ) -> Result<()> {
        if let Some(batch) = self.plan_copy(from, region, to, corner)? {
            self.runtime.store.engine.run(&batch)?;
        }
        self.finish()
    }

    /// Returns the batch that is left to run, if any.
    fn plan_copy(
        &mut self,
        from: &ArrayView,
        region: &Region,
        to: &ArrayView,
        corner: [i64; 4],
    ) -> Result<Option<Batch>> {
        let sizes = [from, to].map(|view| view.layout.element_size());
        ensure!(
            sizes[0] == sizes[1],
            Invalid,
            "cannot copy elements of {} bytes to elements of {}",
            sizes[0],
            sizes[1]
        );
        from.check(region, "source")?;
        let target = target_box(region, corner)?;
        to.check(&target, "target")?;
        if region.is_empty() {
            return Ok(None);
        }
        let copy = BoxCopy::new(&from.layout, region, &to.layout, corner)
            .shifted(from.offset as i64, to.offset as i64);
        let memories = [self.with_pin(&from.memory)?, self.with_pin(&to.memory)?];
        let store = &mut self.runtime.store;
        if !from.may_overlap(region, to, &target) {
            return Ok(Some(Batch::of(&memories[0], &memories[1], copy)));
        }
        let pages = HostAllocation::new(copy.bytes() as usize)?;
        let between = match &memories[0] {
            Memory::Host { .. } => Memory::Host {
                memory: pages.memory(),
                pinned: false,
            },
            Memory::Device(_) => Memory::Device(store.device.allocate(copy.bytes() as u64)?),
        };
        let (out, back) = copy.through(0);
        store.engine.run(&Batch::of(&memories[0], &between, out))?;
        store
            .engine
            .run(&Batch::of(&between, &memories[1], back))
            .map(|()| None)
    }

    /// Host memory counts as pinned where it lies within one array that is.
    fn with_pin(&mut self, memory: &Memory) -> Result<Memory> {
        let Memory::Host { memory, .. } = *memory else {
            return Ok(memory.clone());
        };
        let (wanted, store) = (memory.addresses(), &mut self.runtime.store);
        let covers = |key: &Key| {
            store
                .array(*key)
                .map(|array| array.memory.addresses())
                .is_some_and(|own| own.start <= wanted.start && wanted.end <= own.end)
        };
        let owner = self.mesh.arrays_at(wanted.clone()).next().filter(covers);
        let pinned = owner.map_or(Ok(false), |key| store.count_crossing(key))?;
        Ok(Memory::Host { memory, pinned })
    }
}
