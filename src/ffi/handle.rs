//! Runtime handles. They are odd numbers that are never reused and never dereferenced, so a
//! destroyed or foreign one is recognised, and none can be a pointer to Cactus's `cGH`.

use super::status::status;
use crate::Result;
use crate::error::{ensure, error};
use crate::standalone::Simulation;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// One rank's grid, arrays, kernels and exchanges, on one device.
pub struct oclrt_runtime {
    _opaque: (),
}

/// `None` once it has been destroyed under a call that was waiting for it.
type Shared = Arc<Mutex<Option<Simulation>>>;

static LIVE: RwLock<BTreeMap<usize, Shared>> = RwLock::new(BTreeMap::new());

pub(super) fn create(simulation: Simulation) -> *mut oclrt_runtime {
    static NEXT: AtomicUsize = AtomicUsize::new(0x0c15_0001);
    let number = NEXT.fetch_add(2, Relaxed);
    LIVE.write()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(number, Arc::new(Some(simulation).into()));
    std::ptr::without_provenance_mut(number)
}

pub(super) fn destroy(handle: *const oclrt_runtime) -> Result<()> {
    let shared = find(handle)?;
    let mut simulation = shared.lock().unwrap_or_else(PoisonError::into_inner);
    let live = simulation.as_ref().ok_or_else(|| unknown(handle))?;
    live.runtime.comm.check_thread()?;
    LIVE.write()
        .unwrap_or_else(PoisonError::into_inner)
        .remove(&handle.addr());
    drop(simulation.take());
    Ok(())
}

fn find(handle: *const oclrt_runtime) -> Result<Shared> {
    let live = LIVE.read().unwrap_or_else(PoisonError::into_inner);
    let shared = live.get(&handle.addr()).cloned();
    shared.ok_or_else(|| unknown(handle))
}

fn unknown(handle: *const oclrt_runtime) -> crate::Error {
    error!(
        Invalid,
        "{handle:p} is not a runtime from oclrt_create, or was destroyed"
    )
}

/// Runs `body` on the runtime. Calls from several threads take turns.
pub(crate) fn with_simulation(
    handle: *const oclrt_runtime,
    body: impl FnOnce(&mut Simulation) -> Result<()>,
) -> c_int {
    status(|| {
        ensure!(!handle.is_null(), Invalid, "the runtime is a null pointer");
        let shared = find(handle)?;
        let mut simulation = shared.lock().map_err(|_| {
            error!(
                Internal,
                "after an earlier fault, this runtime can only be destroyed"
            )
        })?;
        body(simulation.as_mut().ok_or_else(|| unknown(handle))?)
    })
}
