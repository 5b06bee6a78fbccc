//! Where the library's notes and warnings go.

use super::status::c_text;
use log::{Level, LevelFilter, Log, Metadata, Record};
use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::sync::{Mutex, PoisonError};

pub const OCLRT_LOG_WARNING: c_int = 1;
pub const OCLRT_LOG_INFO: c_int = 2;
pub const OCLRT_LOG_DEBUG: c_int = 3;

/// Takes one message, which lives only during the call. It must not call the library.
pub type oclrt_log_callback =
    Option<unsafe extern "C" fn(level: c_int, message: *const c_char, context: *mut c_void)>;

static CALLBACK: Mutex<(oclrt_log_callback, usize)> = Mutex::new((None, 0));

/// Sends the notes and warnings of all runtimes to `callback`, or with NULL to standard error, as
/// at the start. The library keeps both pointers until the next such call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_set_log_callback(
    callback: oclrt_log_callback,
    context: *mut c_void,
) {
    *CALLBACK.lock().unwrap_or_else(PoisonError::into_inner) =
        (callback, context.expose_provenance());
    install();
}

/// Leaves alone a logger that the program has set.
pub(crate) fn install() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let (level, label) = match record.level() {
            Level::Error | Level::Warn => (OCLRT_LOG_WARNING, " warning"),
            Level::Info => (OCLRT_LOG_INFO, ""),
            Level::Debug | Level::Trace => (OCLRT_LOG_DEBUG, ""),
        };
        let (message, sink) = (
            record.args().to_string(),
            *CALLBACK.lock().unwrap_or_else(PoisonError::into_inner),
        );
        match sink {
            // SAFETY: whoever set the callback vouches for it and for its context.
            (Some(callback), context) => unsafe {
                callback(
                    level,
                    c_text(&message).as_ptr(),
                    std::ptr::with_exposed_provenance_mut(context),
                )
            },
            // One write, so that the lines of several ranks do not mix.
            _ => drop(
                std::io::stderr()
                    .write_all(format!("OpenCLRunTime{label}: {message}\n").as_bytes()),
            ),
        }
    }

    fn flush(&self) {}
}
