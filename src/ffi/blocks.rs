//! Describing the grid.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::{list, natural, required};
use super::types::{OCLRT_ALL_BLOCKS, flags, oclrt_array, oclrt_box};
use crate::Result;
use crate::error::ensure;
use crate::geometry::{Block, Domain, Region};
use crate::standalone::{BlockShape, Coordinates, Partition, Time};
use std::ffi::c_int;

/// The most boxes that a rim has.
pub const OCLRT_MAX_RIM_BOXES: c_int = 64;

/// The arrays of one block. An axis that is not used has size 1.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_block {
    /// Points in x, y and z, ghosts included.
    pub size: [i64; 3],
    /// The ghost width on each axis, below and above.
    pub ghost: [[i64; 2]; 3],
    /// Nonzero where a neighbour fills that face's ghosts.
    pub open: [[c_int; 2]; 3],
    /// The global index of the array's first point, which may be a ghost.
    pub offset: [i64; 3],
}

/// Some global cells, from `lo` up to but without `hi`, and the rank that holds them.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_owned_box {
    pub lo: [i64; 3],
    pub hi: [i64; 3],
    pub owner: c_int,
}

/// A global grid, and how to cut it into blocks.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_domain {
    /// Cells in x, y and z; 1 on an axis that is not used.
    pub size: [i64; 3],
    /// The ghost width on each axis, below and above.
    pub ghost: [[i64; 2]; 3],
    pub periodic: [c_int; 3],
    /// Ranks along each axis, chosen for the caller where 0. If all are 0 and the communicator
    /// is Cartesian, its first, second and third dimension are x, y and z.
    pub ranks: [c_int; 3],
    /// Cuts each rank's box into blocks of at most this many cells; 0 for no limit.
    pub max_block_size: [i64; 3],
    /// Unless NULL, replaces the two above: all blocks of all ranks, the same list on each.
    pub blocks: *const oclrt_owned_box,
    pub block_count: c_int,
}

/// Where a level's points lie, for `OpenCLRunTime_CallKernel`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_coordinates {
    pub global_size: [i64; 3],
    pub origin: [f64; 3],
    pub spacing: [f64; 3],
}

/// Adds a block of a decomposition that is the caller's own, and gives its number unless
/// `number` is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_add_block(
    runtime: *mut oclrt_runtime,
    level: c_int,
    block: Option<&oclrt_block>,
    number: Option<&mut c_int>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let oclrt_block {
            size,
            ghost,
            open,
            offset,
        } = *required(block, "block")?;
        let added = simulation.add_block(
            natural(level, "the level")?,
            BlockShape {
                size,
                ghost,
                open: open.map(flags),
                offset,
            },
        )?;
        number
            .into_iter()
            .for_each(|number| *number = added as c_int);
        Ok(())
    })
}

/// Has the library make the level's blocks, so that it can exchange their ghosts. The arrays of
/// the level's earlier blocks are unregistered; its exchanges stay. Waits. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_decompose(
    runtime: *mut oclrt_runtime,
    level: c_int,
    domain: Option<&oclrt_domain>,
) -> c_int {
    let arguments = || -> Result<_> {
        let given = required(domain, "domain")?;
        // SAFETY: the caller vouches for the list.
        let listed = unsafe { list(given.blocks, given.block_count, "blocks") }?
            .iter()
            .map(|&oclrt_owned_box { lo, hi, owner }| {
                Ok(Block {
                    cells: Region::spatial(lo, hi),
                    owner: natural(owner, "a block's owner")?,
                })
            });
        let [x, y, z] = given
            .ranks
            .map(|count| natural(count, "the number of ranks on an axis"));
        Ok((
            natural(level, "the level")?,
            given,
            [x?, y?, z?],
            listed.collect::<Result<Vec<_>>>()?,
        ))
    };
    with_simulation(runtime, |simulation| {
        let (level, given, ranks, blocks) = simulation.agree(arguments())?;
        let partition = match given.blocks.is_null() {
            true => Partition::Cartesian {
                ranks,
                max_block_size: given.max_block_size,
            },
            false => Partition::Blocks(&blocks),
        };
        simulation.decompose(
            level,
            &Domain {
                size: given.size,
                periodic: flags(given.periodic),
                ghost: given.ghost,
            },
            partition,
        )
    })
}

/// Gives the number of this rank's blocks on a level. Listed blocks keep the list's order.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_block_count(
    runtime: *mut oclrt_runtime,
    level: c_int,
    count: Option<&mut c_int>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        *required(count, "count")? = simulation.mesh.blocks(level as u32)?.len() as c_int;
        Ok(())
    })
}

/// Gives the shape of one of this rank's blocks.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_block(
    runtime: *mut oclrt_runtime,
    level: c_int,
    number: c_int,
    block: Option<&mut oclrt_block>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let BlockShape {
            size,
            ghost,
            open,
            offset,
        } = *simulation.mesh.block(level as u32, number as u32)?;
        *required(block, "block")? = oclrt_block {
            size,
            ghost,
            open: open.map(|sides| sides.map(c_int::from)),
            offset,
        };
        Ok(())
    })
}

/// Gives the part of an array beyond a face of the domain, on a level that the library decomposed:
/// `axis` is 0 to 2, and `upper` 0 or 1. The box is empty, with `lo` equal to `hi`, where there is
/// none.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_boundary(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    axis: c_int,
    upper: c_int,
    boundary: Option<&mut oclrt_box>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let (axis, side) = (
            natural(axis, "the axis")? as usize,
            natural(upper, "the side")? as usize,
        );
        let found = simulation.physical_boundary(array.key(), axis, side)?;
        *required(boundary, "boundary")? = oclrt_box::spatial(found.unwrap_or_default());
        Ok(())
    })
}

/// Splits an array's owned points into `inner`, where a stencil reads no ghost and which may be
/// empty, and `rim_count` boxes in `rim`, which has room for `OCLRT_MAX_RIM_BOXES`. `widths` has
/// the stencil's reach on each axis, below and above, or is NULL for the ghost widths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_inner_and_rim(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    widths: *const i64,
    inner: Option<&mut oclrt_box>,
    rim: *mut oclrt_box,
    rim_count: Option<&mut c_int>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        // SAFETY: the caller vouches for six widths and for the room in `rim`.
        let (widths, rim) = unsafe {
            (
                widths.cast::<[[i64; 2]; 3]>().as_ref(),
                rim.cast::<[oclrt_box; OCLRT_MAX_RIM_BOXES as usize]>()
                    .as_mut(),
            )
        };
        let (inner, rim, rim_count) = (
            required(inner, "inner")?,
            required(rim, "rim")?,
            required(rim_count, "rim_count")?,
        );
        let (found, rest) = simulation.inner_and_rim(array.key(), widths.copied())?;
        ensure!(
            rest.len() <= rim.len(),
            Unsupported,
            "the rim has {} boxes, and the limit is {}",
            rest.len(),
            rim.len()
        );
        (*inner, *rim_count) = (oclrt_box::spatial(found), rest.len() as c_int);
        rim.iter_mut()
            .zip(rest)
            .for_each(|(slot, part)| *slot = oclrt_box::spatial(part));
        Ok(())
    })
}

/// Limits the `OpenCLRunTime_*` functions to one block of a level, as Carpet's local mode does,
/// or with `OCLRT_ALL_BLOCKS` lifts the limit, as at the start.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_select_block(
    runtime: *mut oclrt_runtime,
    level: c_int,
    block: c_int,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let selected = (block != OCLRT_ALL_BLOCKS).then_some((level as u32, block as u32));
        selected
            .map(|(level, block)| simulation.mesh.block(level, block))
            .transpose()?;
        simulation.mesh.selected = selected;
        Ok(())
    })
}

/// Sets what `OpenCLRunTime_CallKernel` tells its kernels of a level's points, until the level is
/// decomposed again.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_set_coordinates(
    runtime: *mut oclrt_runtime,
    level: c_int,
    coordinates: Option<&oclrt_coordinates>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let oclrt_coordinates {
            global_size,
            origin,
            spacing,
        } = *required(coordinates, "coordinates")?;
        simulation.mesh.set_coordinates(
            level as u32,
            Coordinates {
                global_size,
                origin,
                spacing,
            },
        )
    })
}

/// Sets what `OpenCLRunTime_CallKernel` tells its kernels of the time.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_set_time(
    runtime: *mut oclrt_runtime,
    iteration: i64,
    time: f64,
    step: f64,
) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.mesh.time = Time {
            iteration,
            time,
            step,
        };
        Ok(())
    })
}
