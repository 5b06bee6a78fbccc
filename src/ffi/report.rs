//! What has crossed the link, and what has run.

use super::handle::{oclrt_runtime, with_simulation};
use super::lent_text::LentText;
use super::pointers::required;
use std::ffi::{c_char, c_int};

/// What has crossed between host and device on this rank.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_traffic {
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
    /// Spent waiting for those bytes.
    pub seconds: f64,
}

/// Gives the totals since the runtime's creation.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_traffic(
    runtime: *mut oclrt_runtime,
    traffic: Option<&mut oclrt_traffic>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let total = simulation.counters().total();
        *required(traffic, "traffic")? = oclrt_traffic {
            bytes_to_device: total.to_device,
            bytes_to_host: total.to_host,
            seconds: total.time.as_secs_f64(),
        };
        Ok(())
    })
}

/// Gives this rank's transfers and kernels as a table. The library owns the text, until this
/// thread asks again.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_report(
    runtime: *mut oclrt_runtime,
    report: Option<&mut *const c_char>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        LentText::Report.set(&simulation.counters().to_string());
        *required(report, "report")? = LentText::Report.get();
        Ok(())
    })
}
