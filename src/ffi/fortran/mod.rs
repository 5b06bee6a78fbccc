//! What `include/oclrt.f90` needs beside the C functions: it has Fortran's arrays and bounds
//! checked and translated here, and then calls those. Nothing else should call these.

mod bounds;
mod views;

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::text;
use super::status::{OCLRT_OK, oclrt_last_error, status};
use crate::Result;
use crate::error::error;
use std::ffi::{c_char, c_int, c_void};

/// # Safety
/// `message` is a string.
unsafe fn refusal(message: *const c_char) -> Result<()> {
    // SAFETY: the caller vouches for the message.
    let message = unsafe { text(message) };
    Err(error!(Invalid, "{}", message.unwrap_or_default()))
}

/// Makes an error that the module has found the last error, and gives its status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_fortran_refuse(message: *const c_char) -> c_int {
    // SAFETY: the module passes a string.
    status(|| unsafe { refusal(message) })
}

/// Gives `address` back. gfortran assumes that no pointer escapes from an `intent(in)` view, and
/// would keep the array's values in registers while the library writes them. Once an address has
/// passed through a function that it cannot see, it no longer does.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_expose(address: *mut c_void) -> *mut c_void {
    address
}

/// Fails on every rank if the checks before a collective call have failed on one. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_agree(runtime: *mut oclrt_runtime, checked: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.agree(match checked {
            OCLRT_OK => Ok(()),
            // SAFETY: the last error is always a string.
            _ => unsafe { refusal(oclrt_last_error()) },
        })
    })
}
