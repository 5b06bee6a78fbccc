//! What stands on memory of MPI's, and must go before that memory does, even if the host calls
//! `MPI_Finalize` first.

use super::environment::is_running;
use super::mpi::call;
use crate::Result;
use mpi::ffi;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

type List = Mutex<Vec<Box<dyn Send>>>;

/// An attribute of `MPI_COMM_SELF`, since `MPI_Finalize` begins by deleting those.
pub struct Tenants {
    list: Arc<List>,
    key: c_int,
}

unsafe extern "C" fn never_copied(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes its own flag.
    unsafe { *is_copied = 0 };
    ffi::MPI_SUCCESS as c_int
}

unsafe extern "C" fn evict(_: ffi::MPI_Comm, _: c_int, list: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: the attribute is a reference that `Tenants::new` gave up, and is deleted once.
    let list = unsafe { Arc::from_raw(list.cast::<List>()) };
    list.lock().unwrap_or_else(PoisonError::into_inner).clear();
    ffi::MPI_SUCCESS as c_int
}

impl Tenants {
    pub fn new() -> Result<Self> {
        let (list, mut key) = (Arc::<List>::default(), 0);
        // SAFETY: MPI is running, and the attribute owns the reference that it is given.
        unsafe {
            call!(MPI_Comm_create_keyval(
                Some(never_copied),
                Some(evict),
                &mut key,
                null_mut()
            ))?;
            let shared = Arc::into_raw(list.clone()).cast_mut().cast();
            call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, shared))?;
        }
        Ok(Self { list, key })
    }

    pub fn add(&self, tenant: Box<dyn Send>) {
        let mut list = self.list.lock().unwrap_or_else(PoisonError::into_inner);
        list.push(tenant);
    }
}

impl Drop for Tenants {
    fn drop(&mut self) {
        if is_running() {
            // SAFETY: the key and its attribute are ours.
            unsafe {
                ffi::MPI_Comm_delete_attr(ffi::RSMPI_COMM_SELF, self.key);
                ffi::MPI_Comm_free_keyval(&mut self.key);
            }
        }
    }
}
