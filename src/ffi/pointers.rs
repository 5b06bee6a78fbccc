//! Arguments that C passes by pointer, with the null checks in one place.

use crate::Result;
use crate::error::{ensure, error};
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| error!(Invalid, "{name} is a null pointer"))
}

/// A count or an index, which C passes signed.
pub(crate) fn natural(number: c_int, name: impl std::fmt::Display) -> Result<u32> {
    u32::try_from(number)
        .map_err(|_| error!(Invalid, "{name} is {number}, and must not be negative"))
}

/// # Safety
/// `start` is null, or points to `count` values that outlive the call.
pub(crate) unsafe fn list<'a, T>(start: *const T, count: c_int, name: &str) -> Result<&'a [T]> {
    if natural(count, format_args!("the length of {name}"))? == 0 {
        return Ok(&[]);
    }
    ensure!(
        !start.is_null(),
        Invalid,
        "{name} is a null pointer, but should have {count} entries"
    );
    // SAFETY: the caller vouches for the values.
    Ok(unsafe { std::slice::from_raw_parts(start, count as usize) })
}

/// # Safety
/// `start` is null, or points to a NUL-terminated string that outlives the call.
pub(crate) unsafe fn text<'a>(start: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller vouches for the string.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy())
}

/// Copies `text` into a buffer of the caller's, with its NUL.
///
/// # Safety
/// `buffer` is null, or points to `size` bytes.
pub(crate) unsafe fn write_text(text: &str, buffer: *mut c_char, size: usize) -> Result<()> {
    let text = super::status::c_text(text);
    let bytes = text.as_bytes_with_nul();
    ensure!(!buffer.is_null(), Invalid, "the buffer is a null pointer");
    ensure!(
        bytes.len() <= size,
        Invalid,
        "the text needs {} bytes, but the buffer has {size}",
        bytes.len()
    );
    // SAFETY: the buffer is large enough, as just checked.
    unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), buffer.cast(), bytes.len()) };
    Ok(())
}
