//! Statuses and messages. No panic gets past here.

use super::lent_text::LentText;
use crate::error::error;
use crate::{ErrorKind, Result};
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub const OCLRT_OK: c_int = 0;
/// An argument is wrong, or the call comes at the wrong time.
pub const OCLRT_ERROR_INVALID: c_int = -1;
/// A parameter file or setting is wrong.
pub const OCLRT_ERROR_PARAMETER: c_int = -2;
/// The data asked for is current on neither side.
pub const OCLRT_ERROR_UNDEFINED: c_int = -3;
/// There is no device, or it cannot do what was asked.
pub const OCLRT_ERROR_UNSUPPORTED: c_int = -4;
pub const OCLRT_ERROR_OUT_OF_MEMORY: c_int = -5;
/// A kernel does not compile.
pub const OCLRT_ERROR_COMPILE: c_int = -6;
pub const OCLRT_ERROR_OPENCL: c_int = -7;
pub const OCLRT_ERROR_MPI: c_int = -8;
/// A fault in the library. The runtime can only be destroyed.
pub const OCLRT_ERROR_INTERNAL: c_int = -9;

/// The message of this thread's last failed call. The library owns it, until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_last_error() -> *const c_char {
    LentText::LastError.get()
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

/// Runs `body`, and turns a panic into an error.
pub(crate) fn contained<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(error!(
            Internal,
            "a fault in OpenCLRunTime: {}",
            text.unwrap_or("no message")
        ))
    })
}

pub(crate) fn status(body: impl FnOnce() -> Result<()>) -> c_int {
    let Err(error) = contained(body) else {
        return OCLRT_OK;
    };
    LentText::LastError.set(&error.message);
    match error.kind {
        ErrorKind::Invalid => OCLRT_ERROR_INVALID,
        ErrorKind::Parameter => OCLRT_ERROR_PARAMETER,
        ErrorKind::Undefined => OCLRT_ERROR_UNDEFINED,
        ErrorKind::Unsupported => OCLRT_ERROR_UNSUPPORTED,
        ErrorKind::OutOfMemory => OCLRT_ERROR_OUT_OF_MEMORY,
        ErrorKind::Compile => OCLRT_ERROR_COMPILE,
        ErrorKind::OpenCl => OCLRT_ERROR_OPENCL,
        ErrorKind::Mpi => OCLRT_ERROR_MPI,
        ErrorKind::Internal => OCLRT_ERROR_INTERNAL,
    }
}
