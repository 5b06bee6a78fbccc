//! Declaring the uses of arrays, and lending their values to Rust.

use super::Simulation;
use crate::Result;
use crate::error::{ensure, error};
use crate::geometry::Region;
use crate::host::{Element, Host, Key};
use crate::store::{Access, Intent, Side};

impl Simulation {
    /// A checked access to a box of an array, or with `None` to all of it.
    pub(super) fn checked_access(
        &self,
        key: Key,
        intent: Intent,
        region: Option<Region>,
    ) -> Result<Access> {
        let layout = self.mesh.array(key)?.layout;
        let region = region.unwrap_or(layout.region());
        layout
            .check(&region)
            .map_err(|error| error.context(self.mesh.describe(key)))?;
        Ok(Access {
            key,
            regions: region.into(),
            intent,
        })
    }

    /// Declares that `side` is about to use a box of each array, or with `None` all of it, and
    /// moves there what it lacks. The declaration holds until the other side uses the array.
    pub fn access(
        &mut self,
        side: Side,
        intent: Intent,
        keys: &[Key],
        region: Option<Region>,
    ) -> Result<()> {
        let accesses: Vec<_> = keys
            .iter()
            .map(|key| self.checked_access(*key, intent, region))
            .collect::<Result<_>>()?;
        let store = &mut self.runtime.store;
        store.counters.set_cause(if side == Side::Host {
            "access on the host"
        } else {
            "access on the device"
        });
        store.access(side, &accesses)
    }

    /// An array's current values, x fastest unless its components come first.
    pub fn read<T: Element>(&mut self, key: Key) -> Result<&[T]> {
        Ok(self.allocated_slice(key, Intent::Read)?)
    }

    /// As [`Self::read`], for changing them.
    pub fn update<T: Element>(&mut self, key: Key) -> Result<&mut [T]> {
        self.allocated_slice(key, Intent::Update)
    }

    fn allocated_slice<T: Element>(&mut self, key: Key, intent: Intent) -> Result<&mut [T]> {
        let (element, array) = (self.mesh.array(key)?.element, self.mesh.describe(key));
        ensure!(
            element == T::TYPE,
            Invalid,
            "{array} has elements of type {element:?}, not {:?}",
            T::TYPE
        );
        let not_ours = || {
            error!(
                Invalid,
                "{array} is the caller's own, so the library lends no slice of it"
            )
        };
        self.mesh.allocation(key).ok_or_else(not_ours)?;
        self.access(Side::Host, intent, &[key], None)?;
        Ok(bytemuck::cast_slice_mut(
            self.mesh.allocation(key).ok_or_else(not_ours)?.bytes(),
        ))
    }
}
