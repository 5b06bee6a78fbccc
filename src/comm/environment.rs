//! Whether MPI may be called at all: now, on this thread, and by this build.

use crate::Result;
use crate::error::ensure;
use mpi::{Threading, environment, ffi};
use once_cell::unsync::OnceCell;
use std::ffi::CStr;

pub fn is_running() -> bool {
    environment::is_initialized() && !environment::is_finalized()
}

pub fn require_running() -> Result<()> {
    ensure!(
        is_running(),
        Mpi,
        "MPI is not running: this call must come between MPI_Init and MPI_Finalize"
    );
    require_fit_thread()
}

/// Passes while MPI is not running, when nothing calls it.
pub fn require_fit_thread() -> Result<()> {
    thread_local! {
        static IS_FIT: OnceCell<bool> = const { OnceCell::new() };
    }
    let is_fit = || {
        let mut is_main = 0;
        // SAFETY: MPI is running, and any thread may ask this.
        unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
        is_main != 0 || environment::threading_support() >= Threading::Serialized
    };
    ensure!(
        !is_running() || IS_FIT.with(|known| *known.get_or_init(is_fit)),
        Invalid,
        "this call uses MPI, so it must come from the thread that started MPI, unless \
         MPI_Init_thread gave MPI_THREAD_SERIALIZED or more"
    );
    Ok(())
}

/// Open MPI's handles are pointers and those of MPICH and its relatives are integers, so either
/// crashes on the other's. This asks the one question that takes no handle.
pub fn require_own_mpi() -> Result<()> {
    // Either may answer, so the room that our own header asks for is not enough.
    let mut text = vec![0; 1 << 16];
    // SAFETY: MPICH, which writes most, writes at most 8,192 bytes with the NUL.
    let version = unsafe {
        ffi::MPI_Get_library_version(text.as_mut_ptr(), &mut 0);
        CStr::from_ptr(text.as_ptr()).to_string_lossy()
    };
    let (own, others): (_, &[_]) = if size_of::<ffi::MPI_Comm>() == size_of::<i32>() {
        ("MPICH or a relative", &["Open MPI"])
    } else {
        ("Open MPI", &["MPICH", "MVAPICH", "Intel(R) MPI"])
    };
    let version = version.lines().next().unwrap_or_default();
    ensure!(
        !others.iter().any(|name| version.contains(name)),
        Mpi,
        "this library was built for {own}, but the program runs on {}; build the library again \
         with MPICC set to the program's mpicc",
        version.split_whitespace().collect::<Vec<_>>().join(" ")
    );
    Ok(())
}
