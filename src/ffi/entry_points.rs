//! The seven functions that the original thorn provides, under their original signatures.

use super::cactus;
use super::handle::with_simulation;
use super::pointers::{list, required};
use crate::Result;
use crate::store::{Entry, EntryPoint};
use std::ffi::{c_int, c_void};

/// # Safety
/// Each list is null, or has `count` entries.
pub(super) unsafe fn entries(
    [variables, levels, timelevels]: [*const c_int; 3],
    count: c_int,
) -> Result<Vec<Entry>> {
    // SAFETY: the caller vouches for the lists.
    let entries = unsafe {
        let places = list(variables, count, "vars")?
            .iter()
            .zip(list(levels, count, "rls")?);
        places.zip(list(timelevels, count, "tls")?)
    };
    Ok(entries
        .map(|((&variable, &level), &timelevel)| Entry {
            variable,
            level,
            timelevel,
        })
        .collect())
}

/// # Safety
/// As for [`entries`].
unsafe fn dispatch(
    entry_point: EntryPoint,
    host: *const c_void,
    lists: [*const c_int; 3],
    count: c_int,
    moved: Option<&mut c_int>,
) -> c_int {
    let run = |call: &mut dyn FnMut(&[Entry]) -> Result<bool>| {
        let moved = required(moved, "moved")?;
        // SAFETY: the caller vouches for the lists.
        let entries = unsafe { entries(lists, count) }?;
        *moved = 0;
        *moved = call(&entries)
            .map_err(|error| error.context(entry_point.name()))?
            .into();
        Ok(())
    };
    if cactus::is_cactus(host) {
        return cactus::serve(|thorn| run(&mut |entries| thorn.entry_point(entry_point, entries)));
    }
    with_simulation(host.cast(), |simulation| {
        run(&mut |entries| simulation.call(entry_point, entries))
    })
}

/// Takes device memory for each entry now, which otherwise happens at its first use there.
///
/// In all seven functions `cctk_gh` is Cactus's `cctkGH` or an `oclrt_runtime`, and entry n is
/// variable `vars[n]` on refinement level `rls[n]` at timelevel `tls[n]`. When they return, no
/// transfer is using host memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CreateVariables(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CreateVariables,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            Some(&mut 0),
        )
    }
}

/// On the device, each entry gets what the next newer timelevel held before the call. Does not
/// wait under `copy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CopyCycle(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CopyCycle,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            Some(&mut 0),
        )
    }
}

/// On the device, each entry gets what the next older timelevel holds. Does not wait under `copy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CopyFromPast(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CopyFromPast,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            Some(&mut 0),
        )
    }
}

/// Uploads whole arrays. `moved` is 1 if the host has thereby lost them, as under `map`. Waits
/// until their host memory has been read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CopyToDevice(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
    moved: Option<&mut c_int>,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CopyToDevice,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            moved,
        )
    }
}

/// Downloads whole arrays, but for points declared as written on the host since. Waits.
/// `moved` is 1 if the device has thereby lost them, as under `map`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CopyToHost(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
    moved: Option<&mut c_int>,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CopyToHost,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            moved,
        )
    }
}

/// Downloads the points that neighbours need, as `OpenCLRunTime_CopyToHost` would. Waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CopyPreSync(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CopyPreSync,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            Some(&mut 0),
        )
    }
}

/// Uploads the ghosts of the open faces. Waits until their host memory has been read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CopyPostSync(
    cctk_gh: *const c_void,
    vars: *const c_int,
    rls: *const c_int,
    tls: *const c_int,
    nvars: c_int,
) -> c_int {
    // SAFETY: the caller vouches for the lists.
    unsafe {
        dispatch(
            EntryPoint::CopyPostSync,
            cctk_gh,
            [vars, rls, tls],
            nvars,
            Some(&mut 0),
        )
    }
}
