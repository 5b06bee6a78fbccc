//! Reductions and linear combinations.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::{list, natural, required};
use super::types::{OCLRT_ALL_BLOCKS, choice, oclrt_array};
use crate::host::Key;
use crate::kernel::Reduction::{Max, MaxAbs, Min, Sum};
use crate::standalone::Combination;
use std::ffi::c_int;

pub const OCLRT_MIN: c_int = 0;
pub const OCLRT_MAX: c_int = 1;
/// The largest magnitude.
pub const OCLRT_MAX_ABS: c_int = 2;
pub const OCLRT_SUM: c_int = 3;
pub const OCLRT_ALL_COMPONENTS: c_int = -1;

/// Reduces the owned points, without ghosts, of one block or of `OCLRT_ALL_BLOCKS`, on the device.
/// `component` may be `OCLRT_ALL_COMPONENTS`, and `operation` is `OCLRT_MIN` or one of the three
/// after it. A NaN anywhere gives NaN. Waits. With `global` nonzero it is collective, and all ranks
/// get the same result for all their points.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_reduce(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    component: c_int,
    operation: c_int,
    global: c_int,
    result: Option<&mut f64>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let operations = [
            (OCLRT_MIN, Min),
            (OCLRT_MAX, Max),
            (OCLRT_MAX_ABS, MaxAbs),
            (OCLRT_SUM, Sum),
        ];
        let own = required(result.as_ref(), "result").and_then(|_| {
            let reduction = choice(
                operation,
                &operations,
                "OCLRT_MIN, OCLRT_MAX, OCLRT_MAX_ABS or OCLRT_SUM",
            )?;
            let one =
                (component != OCLRT_ALL_COMPONENTS).then(|| natural(component, "the component"));
            let keys = array.keys(simulation)?;
            Ok((
                reduction,
                simulation.reduce(reduction, &keys, one.transpose()?)?,
            ))
        });
        let value = if global == 0 {
            own?.1
        } else {
            simulation.merge_ranks(own)?
        };
        *required(result, "result")? = value;
        Ok(())
    })
}

/// Sets `target`, ghosts included, to `scale` times itself plus each of the `count` sources times
/// its factor, on the device. All have one layout, of floats or doubles; a source may be the
/// target, and one whose factor is 0 is not read. `OCLRT_ALL_BLOCKS` in a source stands for the
/// target's block. Does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_combine(
    runtime: *mut oclrt_runtime,
    target: oclrt_array,
    scale: f64,
    sources: *const oclrt_array,
    factors: *const f64,
    count: c_int,
) -> c_int {
    with_simulation(runtime, |simulation| {
        // SAFETY: the caller vouches for the lists.
        let (sources, factors) = unsafe {
            (
                list(sources, count, "sources")?,
                list(factors, count, "factors")?,
            )
        };
        let combination = |target: Key| {
            let keys = sources.iter().map(|source| match source.block {
                OCLRT_ALL_BLOCKS => Key {
                    block: target.block,
                    ..source.key()
                },
                _ => source.key(),
            });
            Combination {
                target,
                scale,
                sources: keys.zip(factors.iter().copied()).collect(),
            }
        };
        let combinations: Vec<_> = target
            .keys(simulation)?
            .into_iter()
            .map(combination)
            .collect();
        simulation.combine(&combinations)
    })
}
