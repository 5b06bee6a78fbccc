//! The ranks that the tool was started on.

use anyhow::Result;
use openclruntime::comm::Comm;
use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

pub struct World {
    pub comm: Comm,
    /// What `oclrt_create` takes for a communicator; `None` without MPI.
    pub handle: Option<i32>,
    /// Ranks along x, y and z, as `MPI_Dims_create` arranges them.
    pub arrangement: [i64; 3],
}

/// Runs `body` between the start and the end of MPI. An error may be this rank's alone, so among
/// several ranks it skips `MPI_Finalize`, which makes the launcher stop the others.
#[cfg(feature = "mpi")]
pub fn run<T>(body: impl FnOnce(&World) -> Result<T>) -> Result<T> {
    use anyhow::Context;
    use mpi::ffi;
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
        .context("MPI has been started already")?;
    let universe = std::mem::ManuallyDrop::new(universe);
    // SAFETY: MPI is running.
    let handle = unsafe { ffi::RSMPI_Comm_c2f(ffi::RSMPI_COMM_WORLD) };
    let comm = Comm::from_fortran_handle(handle)?;
    let (ranks, mut arrangement) = (comm.size(), [0; 3]);
    // SAFETY: the array has three entries. MPI's default handler aborts on an error.
    unsafe { ffi::MPI_Dims_create(ranks as i32, 3, arrangement.as_mut_ptr()) };
    let outcome = body(&World {
        comm,
        handle: Some(handle),
        arrangement: arrangement.map(i64::from),
    });
    if outcome.is_ok() || ranks == 1 {
        drop(std::mem::ManuallyDrop::into_inner(universe));
    }
    outcome
}

#[cfg(not(feature = "mpi"))]
pub fn run<T>(body: impl FnOnce(&World) -> Result<T>) -> Result<T> {
    body(&World::serial())
}

impl World {
    #[cfg(any(test, not(feature = "mpi")))]
    pub fn serial() -> Self {
        Self {
            comm: Comm::serial(),
            handle: None,
            arrangement: [1; 3],
        }
    }

    /// Prints a line on rank 0 alone.
    pub fn print(&self, line: impl Display) -> Result<()> {
        if self.is_root() {
            writeln!(std::io::stdout(), "{line}")?;
        }
        Ok(())
    }

    pub fn is_root(&self) -> bool {
        self.comm.rank() == 0
    }

    pub fn ranks(&self) -> u32 {
        self.comm.size()
    }

    pub fn barrier(&self) -> Result<()> {
        self.most(0).map(drop)
    }

    pub fn most(&self, mine: u64) -> Result<u64> {
        let [most] = self.comm.max([mine as usize])?;
        Ok(most as u64)
    }

    pub fn slowest(&self, mine: Duration) -> Result<Duration> {
        self.most(mine.as_nanos() as u64).map(Duration::from_nanos)
    }

    /// Where a rank lies in the arrangement.
    pub fn position_of(&self, rank: u32) -> [i64; 3] {
        let ([nx, ny, _], rank) = (self.arrangement, i64::from(rank));
        [rank % nx, rank / nx % ny, rank / nx / ny]
    }

    /// The rank `shift` positions away from this one, wrapping around.
    pub fn neighbour(&self, shift: [i64; 3]) -> u32 {
        let (here, counts) = (self.position_of(self.comm.rank()), self.arrangement);
        let [x, y, z] = [0, 1, 2].map(|axis| (here[axis] + shift[axis]).rem_euclid(counts[axis]));
        (x + counts[0] * (y + counts[1] * z)) as u32
    }
}
