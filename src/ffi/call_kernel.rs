//! `OpenCLRunTime_CallKernel`, which `OpenCLRunTime.h` declares.

use super::cactus;
use super::handle::with_simulation;
use super::pointers::{list, required, text};
use crate::Result;
use crate::error::{ensure, error};
use crate::kernel::{GridKernel, Variables};
use std::borrow::Cow;
use std::ffi::{c_char, c_int, c_void};
use std::sync::{Arc, Mutex, PoisonError};

type Texts = *const *const c_char;
type Run<'a> = &'a mut dyn FnMut(&mut GridKernel, &Variables, [[i32; 3]; 2]) -> Result<()>;

/// A handle is a place in this list, counted from 1. Callers never give one back.
static KERNELS: Mutex<Vec<Arc<Mutex<GridKernel>>>> = Mutex::new(Vec::new());

/// # Safety
/// `start` is null, or points to strings and then a null pointer.
unsafe fn terminated<'a>(start: Texts, name: &str) -> Result<Vec<Cow<'a, str>>> {
    ensure!(!start.is_null(), Invalid, "{name} is a null pointer");
    // SAFETY: the caller vouches for the list, which is read up to its null pointer.
    Ok((0..)
        .map_while(|n| unsafe { text(*start.add(n)) })
        .collect())
}

/// # Safety
/// As for the exported function.
unsafe fn new_kernel(
    thorn: *const c_char,
    name: *const c_char,
    sources: Texts,
) -> Result<GridKernel> {
    // SAFETY: the caller vouches for the strings.
    let (thorn, name, sources) =
        unsafe { (text(thorn), text(name), terminated(sources, "sources")?) };
    let (thorn, name) = (required(thorn, "thorn")?, required(name, "name")?);
    let [file_scope, body] = &sources[..] else {
        return Err(error!(
            Invalid,
            "the kernel {thorn}::{name} has {} sources, but needs file-scope text, a body and NULL",
            sources.len()
        ));
    };
    Ok(GridKernel::new(&thorn, &name, file_scope, body))
}

/// # Safety
/// As for the exported function.
unsafe fn with_variables(
    groups: Texts,
    (varindices, timelevels, aliases): (*const c_int, *const c_int, Texts),
    nvars: c_int,
    body: impl FnOnce(&Variables) -> Result<()>,
) -> Result<()> {
    if nvars == -1 {
        // SAFETY: the caller vouches for the list.
        let groups = unsafe { terminated(groups, "groups") }?;
        return body(&Variables::Groups(
            groups.iter().map(AsRef::as_ref).collect(),
        ));
    }
    ensure!(
        groups.is_null(),
        Invalid,
        "nvars is {nvars}, but with groups it must be -1"
    );
    // SAFETY: the caller vouches for the lists and their strings.
    let (places, aliases) = unsafe {
        let places = list(varindices, nvars, "varindices")?.iter().zip(list(
            timelevels,
            nvars,
            "timelevels",
        )?);
        let aliases = list(aliases, nvars, "aliases")?
            .iter()
            .map(|alias| required(text(*alias), "an alias"));
        (places, aliases.collect::<Result<Vec<_>>>()?)
    };
    let listed = places
        .zip(&aliases)
        .map(|((&variable, &timelevel), alias)| (variable, timelevel, &**alias));
    body(&Variables::Listed(listed.collect()))
}

/// Lends `body` the handle's kernel. A new one is kept only if `body` succeeds, so that a caller
/// can mend its source and try again.
fn with_kernel(
    handle: &mut usize,
    create: impl FnOnce() -> Result<GridKernel>,
    body: impl FnOnce(&mut GridKernel) -> Result<()>,
) -> Result<()> {
    let all = || KERNELS.lock().unwrap_or_else(PoisonError::into_inner);
    if *handle == 0 {
        let mut kernel = create()?;
        body(&mut kernel)?;
        let mut all = all();
        all.push(Arc::new(kernel.into()));
        *handle = all.len();
        return Ok(());
    }
    let known = all().get(*handle - 1).cloned();
    let known = known.ok_or_else(|| {
        error!(
            Invalid,
            "*pkernel is {handle:#x}, which is neither NULL nor from an earlier call"
        )
    })?;
    body(&mut known.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The handles stay good, and compile anew for the next runtime.
pub(super) fn forget_closed_devices() {
    let all = KERNELS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    for kernel in all {
        let mut kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
        kernel.forget_closed_devices();
    }
}

/// cbindgen:ignore
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OpenCLRunTime_CallKernel(
    cctk_gh: *const c_void,
    thorn: *const c_char,
    name: *const c_char,
    sources: Texts,
    groups: Texts,
    varindices: *const c_int,
    timelevels: *const c_int,
    aliases: Texts,
    nvars: c_int,
    imin: Option<&[c_int; 3]>,
    imax: Option<&[c_int; 3]>,
    pkernel: Option<&mut usize>,
) -> c_int {
    let call = |run: Run| {
        let bounds = [*required(imin, "imin")?, *required(imax, "imax")?];
        let (handle, listed) = (
            required(pkernel, "pkernel")?,
            (varindices, timelevels, aliases),
        );
        // SAFETY: the caller vouches for the lists and strings.
        unsafe {
            with_variables(groups, listed, nvars, |variables| {
                let create = || new_kernel(thorn, name, sources);
                with_kernel(handle, create, |kernel| run(kernel, variables, bounds))
            })
        }
    };
    if cactus::is_cactus(cctk_gh) {
        return cactus::serve(|thorn| {
            call(&mut |kernel, variables, bounds| thorn.call_kernel(kernel, variables, bounds))
        });
    }
    with_simulation(cctk_gh.cast(), |simulation| {
        call(&mut |kernel, variables, bounds| simulation.call_kernel(kernel, variables, bounds))
    })
}
