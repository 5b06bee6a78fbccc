//! What a solver needs beside its kernels: reductions and linear combinations.

use super::{Mesh, Simulation};
use crate::Result;
use crate::error::ensure;
use crate::geometry::{COMPONENT_AXIS, Region};
use crate::host::Key;
use crate::kernel::{LinearCombination, Reduction};
use crate::store::Intent;
use std::array::from_fn;

/// target = scale * target + each source times its factor.
#[derive(Clone, Debug)]
pub struct Combination {
    pub target: Key,
    pub scale: f64,
    pub sources: Vec<(Key, f64)>,
}

impl Mesh {
    /// The points that no other block has a claim to, in all components.
    fn owned_points(&self, key: Key) -> Result<Vec<Region>> {
        let (points, variable) = (self.points(key)?, self.variable(key.variable)?);
        if self.level(key.level)?.decomposition.is_some() {
            let (neighbourhood, id) = self.locate_block(key.level, key.block)?;
            let boxes = neighbourhood.owned_points(id, variable.centring)?;
            return Ok(boxes
                .iter()
                .map(|each| each.with_components(variable.components))
                .collect());
        }
        let block = self.block(key.level, key.block)?;
        let widths = from_fn(|axis| {
            let [below, above] = block.ghost[axis];
            [
                below,
                above + i64::from(variable.centring[axis] && block.open[axis][1]),
            ]
        });
        Ok(Some(points.shrunk(&widths))
            .into_iter()
            .filter(|owned| !owned.is_empty())
            .collect())
    }
}

impl Simulation {
    /// Reduces one component, or all, of these arrays' owned points on the device. Waits.
    pub fn reduce(
        &mut self,
        reduction: Reduction,
        keys: &[Key],
        component: Option<u32>,
    ) -> Result<f64> {
        let mut boxes = Vec::with_capacity(keys.len());
        for &key in keys {
            let count = self.mesh.registration(key)?.array.layout.extent()[COMPONENT_AXIS];
            let [first, end] = component.map_or([0, count], |one| [one.into(), i64::from(one) + 1]);
            ensure!(
                end <= count,
                Invalid,
                "{} has no component {first}: it has {count}, numbered from 0",
                self.mesh.describe(key)
            );
            let owned = self.mesh.owned_points(key)?.into_iter();
            boxes.extend(owned.map(|each| (key, each.with_axis(COMPONENT_AXIS, first, end))));
        }
        self.runtime.store.counters.set_cause("reduction");
        self.reducer.run(&mut self.runtime.store, reduction, &boxes)
    }

    /// Collective. Merges the ranks' outcomes of [`Self::reduce`] in rank order, so that all get
    /// the same bits or the same error.
    pub fn merge_ranks(&self, own: Result<(Reduction, f64)>) -> Result<f64> {
        const FAILED: u64 = u64::MAX;
        let comm = &self.runtime.comm;
        let message = own.as_ref().map_or([FAILED, 0], |(reduction, value)| {
            [*reduction as u64, value.to_bits()]
        });
        let all = comm.all_gather(bytemuck::bytes_of(&message))?;
        let all: Vec<[u64; 2]> = all
            .chunks(size_of_val(&message))
            .map(bytemuck::pod_read_unaligned)
            .collect();
        let (reduction, _) = match all.iter().any(|each| each[0] == FAILED) {
            true => comm.agree(own)?,
            false => own?,
        };
        if all.iter().any(|each| each[0] != message[0]) {
            comm.require_same("the reduction", &format!("{reduction:?}"))?;
        }
        let values = all.iter().map(|each| f64::from_bits(each[1]));
        Ok(values.fold(reduction.identity(), |merged, value| {
            reduction.combine(merged, value)
        }))
    }

    /// Carries out the combinations in turn on the device, ghosts included. Does not wait.
    pub fn combine(&mut self, combinations: &[Combination]) -> Result<()> {
        self.runtime.store.counters.set_cause("linear combination");
        combinations
            .iter()
            .try_for_each(|each| self.check_combination(each))?;
        let store = &mut self.runtime.store;
        for Combination {
            target,
            scale,
            sources,
        } in combinations
        {
            self.combiner.run(store, *target, *scale, sources)?;
        }
        store.device.queue.flush()?;
        self.move_messages_on()
    }

    fn check_combination(
        &self,
        Combination {
            target,
            scale,
            sources,
        }: &Combination,
    ) -> Result<()> {
        for &(key, factor) in std::iter::once(&(*target, *scale)).chain(sources) {
            self.mesh.registration(key)?;
            self.exchanges
                .check_at_rest(key.level, Some(key), "combine arrays")?;
            for owned in self
                .mesh
                .owned_points(key)?
                .into_iter()
                .filter(|_| factor != 0.0)
            {
                let read = self.checked_access(key, Intent::Read, Some(owned))?;
                self.runtime.store.check_defined(&[read])?;
            }
        }
        LinearCombination::check(&self.runtime.store, *target, sources)
    }
}
