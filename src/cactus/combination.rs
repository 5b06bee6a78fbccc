//! `LinearCombination`, through which MoL does its arithmetic.

use super::Thorn;
use super::arrays::Local;
use super::declaration::Effect;
use super::flesh::reals;
use crate::Result;
use crate::error::{ensure, error};
use crate::host::{ElementType, Key};
use crate::kernel::LinearCombination;
use crate::store::{Intent, Side, Store};
use rustc_hash::FxHashSet;
use std::cell::Cell;

/// A sum of this many points stays in registers while its terms are added.
const CHUNK: usize = 16;

/// An array and its factor.
type Term<'a> = (&'a [Cell<f64>], f64);

/// MoL hands over every variable, also those that no kernel uses. A combination goes to the
/// device only if one of its operands is known to belong there.
#[derive(Default)]
pub(super) struct DeviceSlots {
    /// Those that a kernel has taken.
    pub variables: FxHashSet<u32>,
    /// MoL's scratch timelevels, each of which serves one variable.
    targets: FxHashSet<(u32, i32)>,
    kernels: LinearCombination,
}

impl Thorn {
    /// Sets `target` to `scale` times itself plus each source times its factor. An operand is
    /// a variable and a timelevel.
    pub fn combine(
        &mut self,
        target: (i32, i32),
        scale: f64,
        sources: &[(i32, i32, f64)],
    ) -> Result<()> {
        let target = (self.variables.checked(target.0)?, target.1);
        let (mut operands, mut factors) = (vec![target], Vec::new());
        for &(variable, timelevel, factor) in sources {
            operands.push((self.variables.checked(variable)?, timelevel));
            factors.push(factor);
        }
        let kind = |&(index, _): &(u32, i32)| {
            let variable = &self.variables[index];
            (variable.reals_per_element, variable.is_grid_function)
        };
        ensure!(
            kind(&target).0 > 0 && operands.iter().all(|each| kind(each) == kind(&target)),
            Invalid,
            "the operands of a linear combination for {} must be all real or all complex, and of one group type",
            self.variables[target.0].name
        );
        let DeviceSlots {
            variables, targets, ..
        } = &self.device_slots;
        let belongs = operands
            .iter()
            .any(|each| variables.contains(&each.0) || targets.contains(each));
        // The host is wholly current for an undeclared routine, and must be so again afterwards.
        let is_undeclared = self
            .routines
            .current()
            .is_some_and(|routine| routine.effect == Effect::Unknown);
        if belongs && !is_undeclared {
            self.combine_on_device(&operands, scale, &factors)
        } else {
            self.combine_on_host(&operands, scale, &factors)
        }
    }

    fn combine_on_device(
        &mut self,
        operands: &[(u32, i32)],
        scale: f64,
        factors: &[f64],
    ) -> Result<()> {
        self.device_slots.targets.insert(operands[0]);
        let mut kernels = std::mem::take(&mut self.device_slots.kernels);
        self.on_component("LinearCombination", |store, local| {
            let mut keys = Vec::with_capacity(operands.len());
            for &(variable, timelevel) in operands {
                let key = local.key(variable as i32, timelevel)?;
                local.adopt(store, key)?;
                keys.push(key);
            }
            let terms: Vec<_> = keys[1..]
                .iter()
                .copied()
                .zip(factors.iter().copied())
                .collect();
            store.counters.set_cause("LinearCombination");
            upload_shells(store, local, &keys[1..])?;
            kernels.run_on_parts(store, ElementType::F64, keys[0], scale, &terms)
        })?;
        self.device_slots.kernels = kernels;
        self.serve_routine()
    }

    fn combine_on_host(
        &mut self,
        operands: &[(u32, i32)],
        scale: f64,
        factors: &[f64],
    ) -> Result<()> {
        let mut arrays = Vec::new();
        for &(index, timelevel) in operands {
            let variable = &self.variables[index];
            let array = timelevel
                .try_into()
                .ok()
                .and_then(|at| self.flesh.data(index, variable, at));
            arrays.push(array.ok_or_else(|| {
                error!(
                    Invalid,
                    "{} has no storage for timelevel {timelevel} in this mode", variable.name
                )
            })?);
        }
        ensure!(
            arrays.iter().all(|array| array.size() == arrays[0].size()),
            Invalid,
            "the operands of a linear combination for {} differ in size",
            self.variables[operands[0].0].name
        );
        let position = self.position()?;
        let among = |operands: &[(u32, i32)], intent| {
            let is_operand = |key: Key| operands.contains(&(key.variable, key.timelevel as i32));
            self.held_whole(intent, |key| position.reaches(key) && is_operand(key))
        };
        let intent = if scale == 0.0 {
            Intent::Write
        } else {
            Intent::Update
        };
        let accesses = [
            among(&operands[1..], Intent::Read),
            among(&operands[..1], intent),
        ];
        self.give_host("LinearCombination", &accesses.concat())?;
        let own = (scale != 0.0).then_some((&arrays[0], scale));
        let terms: Vec<_> = own
            .into_iter()
            .chain(arrays[1..].iter().zip(factors.iter().copied()))
            .map(|(array, factor)| (reals(array), factor))
            .collect();
        sum(reals(&arrays[0]), &terms);
        Ok(())
    }
}

/// MoL comes with one variable at a time. If a source lacks a shell that the host has written,
/// the other variables' shells go up in the same transfer.
fn upload_shells(store: &mut Store, local: &Local, sources: &[Key]) -> Result<()> {
    let partial = 1..local.block.points().volume();
    let lacks_shell = |key: &Key| {
        let on_device = store.current(Side::Device, *key);
        on_device.is_ok_and(|points| partial.contains(&points.volume()))
    };
    let Some(source) = sources.iter().copied().find(lacks_shell) else {
        return Ok(());
    };
    let alike = store
        .keys()
        .filter(|&key| local.position.reaches(key) && key.timelevel == source.timelevel);
    let reads = alike
        .filter(lacks_shell)
        .map(|key| store.whole(key, Intent::Read));
    let reads = reads.collect::<Result<Vec<_>>>()?;
    store.prepare(Side::Device, &reads)
}

/// Adds from left to right, as MoL does, in one pass. Any source may be the target.
fn sum(target: &[Cell<f64>], terms: &[Term]) {
    // With a known number of terms, the loop over them unrolls.
    match *terms {
        [] => target.iter().for_each(|cell| cell.set(0.0)),
        [a] => sum_chunks(target, [a]),
        [a, b] => sum_chunks(target, [a, b]),
        [a, b, c] => sum_chunks(target, [a, b, c]),
        _ => sum_chunks(target, terms),
    }
}

fn sum_chunks<'a>(target: &[Cell<f64>], terms: impl AsRef<[Term<'a>]>) {
    let whole = target.len() - target.len() % CHUNK;
    for start in (0..whole).step_by(CHUNK) {
        sum_at::<CHUNK>(target, terms.as_ref(), start);
    }
    for start in whole..target.len() {
        sum_at::<1>(target, terms.as_ref(), start);
    }
}

#[inline(always)]
fn sum_at<const N: usize>(target: &[Cell<f64>], terms: &[Term], start: usize) {
    // Adding to -0 changes nothing, not even the sign of a zero.
    let mut sums = [-0.0; N];
    for (source, factor) in terms {
        for (sum, value) in sums.iter_mut().zip(&source[start..start + N]) {
            *sum += factor * value.get();
        }
    }
    for (cell, sum) in target[start..start + N].iter().zip(sums) {
        cell.set(sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_reaches_the_last_point_and_may_read_its_target() {
        for length in [1, CHUNK, 2 * CHUNK + 3] {
            let ramp = || (0..length).map(|n| n as f64);
            let [target, other] = [0, 1].map(|_| ramp().map(Cell::new).collect::<Vec<_>>());
            sum(&target, &[(&other, 0.5), (&target, 2.0)]);
            assert!(target.iter().map(Cell::get).eq(ramp().map(|x| 2.5 * x)));
        }
    }
}
