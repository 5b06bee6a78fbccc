//! Ownership of OpenCL objects, and OpenCL's error codes as errors.

use crate::{Error, ErrorKind, Result};
use opencl3::error_codes as codes;
use opencl3::types::cl_int;
use std::ffi::c_void;

type Count = unsafe fn(*mut c_void) -> std::result::Result<(), cl_int>;

/// One reference to an OpenCL object. Unlike opencl3's wrappers, it never panics when dropped.
#[derive(Debug)]
pub struct Handle {
    raw: *mut c_void,
    release: Count,
}

// SAFETY: all OpenCL calls are thread-safe but clSetKernelArg, which takes a `&mut Kernel`.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// Takes over the reference that OpenCL has just returned.
    pub fn new(raw: *mut c_void, release: Count) -> Self {
        Self { raw, release }
    }

    /// # Safety
    /// `raw` must be a live object of the kind that both functions take.
    pub unsafe fn retain(raw: *mut c_void, retain: Count, release: Count) -> Result<Self> {
        // SAFETY: the caller vouches for the object.
        unsafe { retain(raw) }.check("retaining the host's OpenCL object")?;
        Ok(Self::new(raw, release))
    }

    pub fn get(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this reference is ours. OpenCL keeps the object while commands still use it.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

pub trait Check<T> {
    fn check(self, call: &str) -> Result<T>;
}

impl<T, E: Into<codes::ClError>> Check<T> for std::result::Result<T, E> {
    fn check(self, call: &str) -> Result<T> {
        self.map_err(|code| {
            let codes::ClError(code) = code.into();
            let kind = match code {
                codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY => {
                    ErrorKind::OutOfMemory
                }
                _ => ErrorKind::OpenCl,
            };
            Error::new(
                kind,
                format!("{call} failed with {} ({code})", codes::error_text(code)),
            )
        })
    }
}
