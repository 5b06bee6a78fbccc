//! The functions that `src/cactus/glue.c` calls, declared in `glue.h`.
//!
//! Their pointers are valid as that header describes them. Cactus's callers ignore statuses, so
//! an error stops the run.

use super::entry_points::entries;
use super::logging::{OCLRT_LOG_WARNING, oclrt_set_log_callback};
use super::pointers::{list, text};
use super::status::{c_text, contained};
use crate::Result;
use crate::cactus::table::{RawRoutine, Table};
use crate::cactus::{Flesh, Scheduled, Thorn};
use crate::comm::Comm;
use crate::error::error;
use crate::store::Side;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

static TABLE: OnceLock<Table> = OnceLock::new();
static THORN: Mutex<Option<Thorn>> = Mutex::new(None);
/// Storage is queried often, from any thread, and also by our own callbacks.
static WATCHES_QUERIES: AtomicBool = AtomicBool::new(false);

unsafe extern "C" fn say(level: c_int, message: *const c_char, _: *mut c_void) {
    if let Some(table) = TABLE.get() {
        // SAFETY: the message outlives the call.
        unsafe { (table.say)((level == OCLRT_LOG_WARNING).into(), message) }
    }
}

/// Whether a function that serves every host was called with Cactus's `cctkGH`. Our own
/// handles are odd.
pub(super) fn is_cactus(host: *const c_void) -> bool {
    TABLE.get().is_some() && host.addr().is_multiple_of(2)
}

fn or_stop<T>(work: impl FnOnce() -> Result<T>) -> T {
    contained(work).unwrap_or_else(|error| {
        if let Some(table) = TABLE.get() {
            // SAFETY: the message outlives the call.
            unsafe { (table.stop)(c_text(&error.message).as_ptr()) };
        }
        std::process::abort()
    })
}

/// Carpet also calls its hooks before the thorn has started and after it has closed.
fn with_thorn<T>(work: impl FnOnce(&mut Thorn) -> Result<T>) -> Option<T> {
    or_stop(|| {
        let mut thorn = THORN.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |thorn: &mut Thorn| {
            WATCHES_QUERIES.store(false, Relaxed);
            let outcome = work(thorn);
            WATCHES_QUERIES.store(thorn.is_watching_queries(), Relaxed);
            outcome
        };
        thorn.as_mut().map(run).transpose()
    })
}

/// Does a thorn's request, which must not be ignored.
pub(super) fn serve(work: impl FnOnce(&mut Thorn) -> Result<()>) -> c_int {
    let early = || error!(Invalid, "the device is open only from wragh to shutdown");
    or_stop(|| with_thorn(work).map(|()| 0).ok_or_else(early))
}

fn tell(work: impl FnOnce(&mut Thorn)) {
    with_thorn(|thorn| {
        work(thorn);
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_start(
    table: &Table,
    table_size: usize,
    gh: *const c_void,
    communicator: c_int,
) {
    if table_size != size_of::<Table>() {
        let message = c"the installed libopenclruntime is of another version than this thorn";
        // SAFETY: every version's table starts with the same two callbacks.
        unsafe { (table.stop)(message.as_ptr()) };
    }
    TABLE.get_or_init(|| *table);
    // SAFETY: the callback ignores its context.
    unsafe { oclrt_set_log_callback(Some(say), std::ptr::null_mut()) };
    // SAFETY: these are glue.c's callbacks, and Cactus keeps its `gh` until after shutdown.
    let flesh = unsafe { Flesh::new(*table, gh) };
    let thorn = or_stop(|| Thorn::start(flesh, Comm::from_fortran_handle(communicator)?));
    *THORN.lock().unwrap_or_else(PoisonError::into_inner) = Some(thorn);
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_stop() {
    let thorn = THORN.lock().unwrap_or_else(PoisonError::into_inner).take();
    or_stop(|| thorn.map_or(Ok(()), Thorn::close));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_enter(raw: &RawRoutine) {
    // SAFETY: the strings and lists are those of Cactus's schedule, with their own counts.
    let describe = || unsafe {
        let owned = |start| text(start).unwrap_or_default().into_owned();
        let texts = |start, count| {
            Ok(list(start, count, "a clause list")?
                .iter()
                .map(|&each| owned(each))
                .collect())
        };
        Ok(Scheduled {
            thorn: owned(raw.thorn),
            name: owned(raw.name),
            on_device: (raw.device_tag >= 0).then_some(raw.device_tag != 0),
            spans_levels: raw.spans_levels != 0,
            reads: texts(raw.reads, raw.read_count)?,
            writes: texts(raw.writes, raw.write_count)?,
            synced_groups: list(raw.synced_groups, raw.synced_count, "SYNC")?.to_vec(),
        })
    };
    with_thorn(|thorn| thorn.enter(raw.identity.addr(), describe));
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_leave() {
    with_thorn(Thorn::leave);
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_step(is_beginning: c_int) {
    tell(if is_beginning != 0 {
        Thorn::begin_step
    } else {
        Thorn::end_step
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_cycled() {
    with_thorn(Thorn::cycled);
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_regrid_ahead() {
    tell(Thorn::regrid_ahead);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_sync_ahead(groups: *const c_int, count: c_int) {
    // SAFETY: the list has `count` entries.
    with_thorn(|thorn| thorn.sync_ahead(unsafe { list(groups, count, "groups") }?));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_pre_sync(groups: *const c_int, count: c_int) {
    // SAFETY: the list has `count` entries.
    with_thorn(|thorn| thorn.pre_sync(unsafe { list(groups, count, "groups") }?));
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_post_sync() {
    tell(Thorn::post_sync);
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_storage_shrinks(group: c_int, timelevels: c_int) {
    with_thorn(|thorn| thorn.storage_shrinks(group, timelevels));
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_storage_queried(group: c_int) {
    if WATCHES_QUERIES.load(Relaxed) {
        with_thorn(|thorn| thorn.storage_queried(group));
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cactus_output(is_beginning: c_int) {
    tell(if is_beginning != 0 {
        Thorn::begin_output
    } else {
        Thorn::end_output
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_output_method(
    implementation: *const c_char,
    variable: c_int,
) {
    // SAFETY: the name is a C string.
    let implementation = unsafe { text(implementation) }.unwrap_or_default();
    with_thorn(|thorn| thorn.output_method(&implementation, (variable >= 0).then_some(variable)));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_overwritten(
    variables: *const c_int,
    levels: *const c_int,
    timelevels: *const c_int,
    count: c_int,
    on_device: c_int,
) {
    let side = if on_device != 0 {
        Side::Device
    } else {
        Side::Host
    };
    // SAFETY: each list has `count` entries.
    let entries = unsafe { entries([variables, levels, timelevels], count) };
    with_thorn(|thorn| thorn.overwritten(side, &entries?));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_copy_from_past(variables: *const c_int, count: c_int) {
    // SAFETY: the list has `count` entries.
    with_thorn(|thorn| thorn.copy_from_past(unsafe { list(variables, count, "vars") }?));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_cactus_combine(
    variable: c_int,
    timelevel: c_int,
    scale: f64,
    sources: *const c_int,
    timelevels: *const c_int,
    factors: *const f64,
    count: c_int,
) {
    serve(|thorn| {
        // SAFETY: each list has `count` entries.
        let terms = unsafe {
            let operands = list(sources, count, "srcs")?
                .iter()
                .zip(list(timelevels, count, "tls")?);
            operands.zip(list(factors, count, "facts")?)
        };
        let terms: Vec<_> = terms
            .map(|((&source, &timelevel), &factor)| (source, timelevel, factor))
            .collect();
        thorn.combine((variable, timelevel), scale, &terms)
    });
}
