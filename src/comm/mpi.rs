//! Communicators, requests and windows. Every return code is checked.

use super::PAGE;
use super::environment::{is_running, require_fit_thread, require_own_mpi, require_running};
use super::tenants::Tenants;
use crate::Result;
use crate::error::{ensure, error};
use crate::host::HostMemory;
use mpi::ffi;
use std::ffi::{CStr, c_int};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// Calls an MPI function and turns its failure into an error.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        $crate::comm::mpi::check(stringify!($function), ffi::$function($($argument),*))
    };
}
pub(super) use call;

pub(super) fn check(function: &str, code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let mut text = [0; ffi::MPI_MAX_ERROR_STRING as usize + 1];
    // SAFETY: the buffer has the size that MPI asks for, and a final NUL beyond it.
    let text = unsafe {
        ffi::MPI_Error_string(code, text.as_mut_ptr(), &mut 0);
        CStr::from_ptr(text.as_ptr())
    };
    Err(error!(Mpi, "{function} failed: {}", text.to_string_lossy()))
}

fn count(bytes: usize) -> Result<c_int> {
    c_int::try_from(bytes).map_err(|_| error!(Invalid, "{bytes} bytes do not fit one MPI message"))
}

fn byte() -> ffi::MPI_Datatype {
    // SAFETY: reads a constant.
    unsafe { ffi::RSMPI_UINT8_T }
}

pub struct Communicator(ffi::MPI_Comm);
/// A persistent send or receive.
pub struct Request(ffi::MPI_Request);
/// A shared-memory window, kept in one passive epoch for all its life.
pub struct SharedWindow(ffi::MPI_Win, ManuallyDrop<Tenants>);

// SAFETY: MPI handles belong to the process; the host's thread level says who may use them.
unsafe impl Send for Communicator {}
// SAFETY: as above.
unsafe impl Send for Request {}
// SAFETY: as above.
unsafe impl Send for SharedWindow {}

impl Communicator {
    /// The host's own communicator, which is never freed here.
    pub fn borrow(handle: i32) -> Result<ManuallyDrop<Self>> {
        require_own_mpi()?;
        require_running()?;
        // SAFETY: MPI is running, and converts any integer.
        let (comm, null) = unsafe { (ffi::RSMPI_Comm_f2c(handle), ffi::RSMPI_COMM_NULL) };
        // Open MPI gives a null pointer for a number that names no communicator.
        let unknown = comm.0 as usize == 0;
        ensure!(
            comm != null && !unknown,
            Invalid,
            "the handle {handle} is not an MPI communicator"
        );
        let mut is_inter = 0;
        // SAFETY: the communicator is live.
        unsafe { call!(MPI_Comm_test_inter(comm, &mut is_inter)) }?;
        ensure!(
            is_inter == 0,
            Invalid,
            "the handle {handle} is an intercommunicator; give the ranks that share the grid"
        );
        Ok(ManuallyDrop::new(Self(comm)))
    }

    pub fn check_thread(&self) -> Result<()> {
        require_fit_thread()
    }

    pub fn duplicate(&self) -> Result<Self> {
        // SAFETY: the communicator is live, and `new` points to a handle.
        self.derive(|new| unsafe { call!(MPI_Comm_dup(self.0, new)) })
    }

    pub fn split_by_node(&self) -> Result<Self> {
        // SAFETY: the communicator is live, and `new` points to a handle.
        self.derive(|new| unsafe {
            let (shared, info) = (ffi::RSMPI_COMM_TYPE_SHARED, ffi::RSMPI_INFO_NULL);
            call!(MPI_Comm_split_type(self.0, shared, 0, info, new))
        })
    }

    fn derive(&self, create: impl FnOnce(&mut ffi::MPI_Comm) -> Result<()>) -> Result<Self> {
        require_running()?;
        let mut handle = self.0;
        create(&mut handle)?;
        let new = Self(handle);
        // SAFETY: the communicator was just made.
        unsafe { call!(MPI_Comm_set_errhandler(new.0, ffi::RSMPI_ERRORS_RETURN)) }?;
        Ok(new)
    }

    pub fn check_running(&self) -> Result<()> {
        require_running()
    }

    pub fn rank_and_size(&self) -> Result<(u32, u32)> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the communicator is live.
        unsafe {
            call!(MPI_Comm_rank(self.0, &mut rank))?;
            call!(MPI_Comm_size(self.0, &mut size))?;
        }
        Ok((rank as u32, size as u32))
    }

    pub fn cartesian_topology(&self) -> Result<Option<Vec<(u32, bool)>>> {
        require_running()?;
        let (mut topology, mut axes) = (0, 0);
        // SAFETY: the communicator is live, and each array has one entry per axis.
        unsafe {
            call!(MPI_Topo_test(self.0, &mut topology))?;
            if topology != ffi::RSMPI_CART {
                return Ok(None);
            }
            call!(MPI_Cartdim_get(self.0, &mut axes))?;
            let [mut ranks, mut periodic, mut at] = [(); 3].map(|()| vec![0; axes as usize]);
            call!(MPI_Cart_get(
                self.0,
                axes,
                ranks.as_mut_ptr(),
                periodic.as_mut_ptr(),
                at.as_mut_ptr()
            ))?;
            Ok(Some(
                ranks
                    .iter()
                    .zip(periodic)
                    .map(|(&n, wraps)| (n as u32, wraps != 0))
                    .collect(),
            ))
        }
    }

    pub fn all_gather(&self, mine: &[u8], ranks: u32) -> Result<Vec<u8>> {
        require_running()?;
        let (each, mut all) = (count(mine.len())?, vec![0; mine.len() * ranks as usize]);
        // SAFETY: `all` has room for every rank's bytes.
        unsafe {
            let (from, to) = (mine.as_ptr().cast(), all.as_mut_ptr().cast());
            call!(MPI_Allgather(from, each, byte(), to, each, byte(), self.0))?;
        }
        Ok(all)
    }

    pub fn min(&self, values: &mut [i64]) -> Result<()> {
        require_running()?;
        let (mine, length) = (values.to_vec(), count(values.len())?);
        // SAFETY: both buffers hold `length` values.
        unsafe {
            let (from, to) = (mine.as_ptr().cast(), values.as_mut_ptr().cast());
            call!(MPI_Allreduce(
                from,
                to,
                length,
                ffi::RSMPI_INT64_T,
                ffi::RSMPI_MIN,
                self.0
            ))
        }
    }

    pub fn broadcast(&self, root: u32, bytes: &mut [u8]) -> Result<()> {
        require_running()?;
        let (start, length) = (bytes.as_mut_ptr().cast(), count(bytes.len())?);
        // SAFETY: the buffer holds `length` bytes.
        unsafe { call!(MPI_Bcast(start, length, byte(), root as c_int, self.0)) }
    }

    pub fn sender(&self, peer: u32, tag: u16, memory: HostMemory) -> Result<Request> {
        let (start, length) = (memory.as_ptr().cast(), count(memory.size())?);
        let (peer, tag) = (peer as c_int, tag.into());
        // SAFETY: `HostMemory` vouches for the bytes whenever they move.
        Request::new(|new| unsafe {
            call!(MPI_Send_init(start, length, byte(), peer, tag, self.0, new))
        })
    }

    pub fn receiver(&self, peer: u32, tag: u16, memory: HostMemory) -> Result<Request> {
        let (start, length) = (memory.as_ptr().cast(), count(memory.size())?);
        let (peer, tag) = (peer as c_int, tag.into());
        // SAFETY: `HostMemory` vouches for the bytes whenever they move.
        Request::new(|new| unsafe {
            call!(MPI_Recv_init(start, length, byte(), peer, tag, self.0, new))
        })
    }

    pub fn shared_window(&self, own_bytes: usize) -> Result<SharedWindow> {
        require_running()?;
        let mut start = std::ptr::null_mut::<u8>();
        // SAFETY: the communicator is live; MPI writes one pointer and one handle.
        unsafe {
            let (mut handle, start) = (ffi::RSMPI_WIN_NULL, (&raw mut start).cast());
            let (size, info) = (own_bytes as ffi::MPI_Aint, ffi::RSMPI_INFO_NULL);
            call!(MPI_Win_allocate_shared(
                size,
                1,
                info,
                self.0,
                start,
                &mut handle
            ))?;
            call!(MPI_Win_set_errhandler(handle, ffi::RSMPI_ERRORS_RETURN))?;
            call!(MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, handle))?;
            Ok(SharedWindow(handle, ManuallyDrop::new(Tenants::new()?)))
        }
    }
}

impl Request {
    fn new(create: impl FnOnce(&mut ffi::MPI_Request) -> Result<()>) -> Result<Self> {
        require_running()?;
        // SAFETY: reads a constant.
        let mut handle = unsafe { ffi::RSMPI_REQUEST_NULL };
        create(&mut handle)?;
        Ok(Self(handle))
    }

    pub fn start(&mut self) -> Result<()> {
        require_running()?;
        // SAFETY: the request is live.
        unsafe { call!(MPI_Start(&mut self.0)) }
    }

    /// True also for a request that was never started.
    pub fn is_done(&mut self) -> Result<bool> {
        require_running()?;
        let mut done = 0;
        // SAFETY: the request is live.
        unsafe { call!(MPI_Test(&mut self.0, &mut done, ffi::RSMPI_STATUS_IGNORE)) }?;
        Ok(done != 0)
    }

    pub fn wait(&mut self) -> Result<()> {
        require_running()?;
        // SAFETY: the request is live.
        unsafe { call!(MPI_Wait(&mut self.0, ffi::RSMPI_STATUS_IGNORE)) }
    }
}

impl SharedWindow {
    /// The part that a rank of the node asked for, valid while the window lives.
    pub fn part_of(&self, rank: u32) -> Result<HostMemory> {
        let (mut size, mut start) = (0, std::ptr::null_mut::<u8>());
        // SAFETY: the window is live, and owns the memory that it reports.
        let whole = unsafe {
            call!(MPI_Win_shared_query(
                self.0,
                rank as c_int,
                &mut size,
                &mut 0,
                (&raw mut start).cast()
            ))?;
            HostMemory::new(
                NonNull::new(start).unwrap_or(NonNull::dangling()),
                size as usize,
            )
        };
        Ok(whole.part(whole.as_ptr().align_offset(PAGE), whole.size() - PAGE))
    }

    /// Keeps `tenant`, such as a pin, until just before the window's memory goes.
    pub fn keep(&self, tenant: Box<dyn Send>) {
        self.1.add(tenant);
    }

    /// Orders this rank's accesses to the window against the messages that announce them.
    pub fn sync(&self) -> Result<()> {
        require_running()?;
        // SAFETY: the window is live and in a passive epoch.
        unsafe { call!(MPI_Win_sync(self.0)) }
    }
}

// After MPI_Finalize there is nothing left to free, and no call is allowed.

impl Drop for Communicator {
    fn drop(&mut self) {
        if is_running() {
            // SAFETY: the communicator is ours.
            unsafe { ffi::MPI_Comm_free(&mut self.0) };
        }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if is_running() {
            // SAFETY: the request is ours. One that an error left active is cancelled first.
            unsafe {
                if self.is_done() == Ok(false) {
                    ffi::MPI_Cancel(&mut self.0);
                }
                ffi::MPI_Request_free(&mut self.0);
            }
        }
    }
}

impl Drop for SharedWindow {
    fn drop(&mut self) {
        // SAFETY: nothing uses the field after this.
        unsafe { ManuallyDrop::drop(&mut self.1) };
        if is_running() {
            // SAFETY: the window is ours, and the node's ranks all drop theirs.
            unsafe {
                ffi::MPI_Win_unlock_all(self.0);
                ffi::MPI_Win_free(&mut self.0);
            }
        }
    }
}
