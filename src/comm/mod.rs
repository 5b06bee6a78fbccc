//! Ranks, nodes and agreement among them.

mod cpu_share;
#[cfg(feature = "mpi")]
mod environment;
#[cfg_attr(not(feature = "mpi"), path = "serial.rs")]
mod mpi;
#[cfg(feature = "mpi")]
mod tenants;

pub use cpu_share::cpu_share;
pub use mpi::{Request, SharedWindow};

use crate::error::error;
use crate::host::HostMemory;
use crate::{Error, ErrorKind, Result};
use std::mem::ManuallyDrop;

/// A rank's part of a window starts on a page, so that it can be pinned by itself.
pub(crate) const PAGE: usize = 4096;

/// A group of ranks, with a private communicator unless it is one process without MPI.
/// Every call that involves the others is collective unless it names a peer.
pub struct Comm {
    mpi: Option<mpi::Communicator>,
    rank: u32,
    size: u32,
}

impl Comm {
    /// One process; MPI need not be running.
    pub fn serial() -> Self {
        Self {
            mpi: None,
            rank: 0,
            size: 1,
        }
    }

    /// Duplicates the host's communicator, given as `MPI_Comm_c2f` returns it.
    #[cfg_attr(not(feature = "mpi"), allow(unreachable_code, unused_variables))]
    pub fn from_fortran_handle(handle: i32) -> Result<Self> {
        let hosts = mpi::Communicator::borrow(handle)?;
        let (rank, size) = hosts.rank_and_size()?;
        let mpi = Some(ManuallyDrop::into_inner(hosts));
        let hosts = ManuallyDrop::new(Self { mpi, rank, size });
        hosts.agree(hosts.parallel()?.duplicate().and_then(Self::new))
    }

    fn new(mpi: mpi::Communicator) -> Result<Self> {
        let (rank, size) = mpi.rank_and_size()?;
        Ok(Self {
            mpi: Some(mpi),
            rank,
            size,
        })
    }

    /// The ranks that share memory with this one.
    #[doc(hidden)]
    pub fn node(&self) -> Result<Self> {
        self.mpi
            .as_ref()
            .map_or(Ok(Self::serial()), |mpi| Self::new(mpi.split_by_node()?))
    }

    /// Refuses a thread that MPI's thread level keeps from this group. Local.
    #[doc(hidden)]
    pub fn check_thread(&self) -> Result<()> {
        self.mpi
            .as_ref()
            .map_or(Ok(()), mpi::Communicator::check_thread)
    }

    pub fn rank(&self) -> u32 {
        self.rank
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    /// Fails once the host has finalised MPI, which takes the shared windows' memory with it.
    #[doc(hidden)]
    pub fn check_running(&self) -> Result<()> {
        self.mpi
            .as_ref()
            .map_or(Ok(()), mpi::Communicator::check_running)
    }

    /// Every rank's `mine`, in rank order; all must be of one length.
    #[doc(hidden)]
    pub fn all_gather(&self, mine: &[u8]) -> Result<Vec<u8>> {
        self.mpi
            .as_ref()
            .map_or(Ok(mine.to_vec()), |mpi| mpi.all_gather(mine, self.size))
    }

    /// The least of all ranks' values, position by position.
    #[doc(hidden)]
    pub fn min<const N: usize>(&self, mut values: [i64; N]) -> Result<[i64; N]> {
        self.mpi
            .as_ref()
            .map_or(Ok(()), |mpi| mpi.min(&mut values))?;
        Ok(values)
    }

    /// The greatest of all ranks' counts, position by position.
    #[doc(hidden)]
    pub fn max<const N: usize>(&self, counts: [usize; N]) -> Result<[usize; N]> {
        let least = self.min(counts.map(|count| -(count as i64)))?;
        Ok(least.map(|negated| -negated as usize))
    }

    /// The rank in `whole` of each rank of this group.
    pub(crate) fn ranks_in(&self, whole: &Self) -> Result<Vec<u32>> {
        let ranks = self.all_gather(&whole.rank.to_ne_bytes())?;
        Ok(bytemuck::pod_collect_to_vec(&ranks))
    }

    /// `root`'s bytes, on every rank.
    #[doc(hidden)]
    pub fn broadcast(&self, root: u32, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut bytes = bytes.to_vec();
        if let Some(mpi) = &self.mpi {
            let mut length = bytes.len().to_ne_bytes();
            mpi.broadcast(root, &mut length)?;
            bytes.resize(usize::from_ne_bytes(length), 0);
            mpi.broadcast(root, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// Succeeds on every rank or on none; all get the error of the lowest rank that failed.
    #[doc(hidden)]
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        if self.size == 1 {
            return outcome;
        }
        let failure = outcome.as_ref().err();
        let mine = failure.map(|error| i64::from(self.rank) << 8 | error.kind as i64);
        let [first] = self.min([mine.unwrap_or(i64::MAX)])?;
        if first == i64::MAX {
            return outcome;
        }
        let (rank, kind) = ((first >> 8) as u32, ErrorKind::ALL[first as u8 as usize]);
        let message = self.broadcast(rank, failure.map_or(&[], |e| e.message.as_bytes()))?;
        Err(Error::new(kind, String::from_utf8_lossy(&message)).context(format!("rank {rank}")))
    }

    /// Fails on every rank, quoting the first line that differs, unless all give one text.
    #[doc(hidden)]
    pub fn require_same(&self, subject: &str, description: &str) -> Result<()> {
        let first = self.broadcast(0, description.as_bytes())?;
        let first = String::from_utf8_lossy(&first);
        let lines = |text| str::lines(text).chain(["nothing more"]);
        let difference = lines(description).zip(lines(&first)).find(|(a, b)| a != b);
        self.agree(difference.map_or(Ok(()), |(mine, theirs)| {
            Err(error!(
                Invalid,
                "the ranks disagree on {subject}: this rank has {mine}, rank 0 has {theirs}"
            ))
        }))
    }

    /// The ranks along each axis and their periodicity, if the communicator is Cartesian.
    #[doc(hidden)]
    pub fn cartesian_topology(&self) -> Result<Option<Vec<(u32, bool)>>> {
        self.mpi
            .as_ref()
            .map_or(Ok(None), mpi::Communicator::cartesian_topology)
    }

    /// A reusable send of `memory`, which holds less than 2 GiB. Messages between two ranks
    /// with one tag arrive in the order that they were started.
    #[doc(hidden)]
    pub fn sender(&self, peer: u32, tag: u16, memory: HostMemory) -> Result<Request> {
        self.parallel()?.sender(peer, tag, memory)
    }

    /// The receiving end of [`Self::sender`].
    #[doc(hidden)]
    pub fn receiver(&self, peer: u32, tag: u16, memory: HostMemory) -> Result<Request> {
        self.parallel()?.receiver(peer, tag, memory)
    }

    /// Sends memory of any size to a peer that calls [`Self::receive`] with as much.
    fn send(&self, peer: u32, memory: HostMemory) -> Result<()> {
        in_parts(memory, |part| self.sender(peer, 0, part))
    }

    fn receive(&self, peer: u32, memory: HostMemory) -> Result<()> {
        in_parts(memory, |part| self.receiver(peer, 0, part))
    }

    /// Sends bytes to a peer that calls [`Self::receive_bytes`], and need not know how many.
    #[doc(hidden)]
    pub fn send_bytes(&self, peer: u32, bytes: &[u8]) -> Result<()> {
        let send = |bytes| HostMemory::with_copy_source(bytes, |memory| self.send(peer, memory));
        let length = bytes.len().to_ne_bytes();
        send(&length[..]).and_then(|()| send(bytes))
    }

    #[doc(hidden)]
    pub fn receive_bytes(&self, peer: u32) -> Result<Vec<u8>> {
        let receive = |bytes: &mut [u8]| {
            HostMemory::with_copy_target(bytes, |memory| self.receive(peer, memory))
        };
        let mut length = 0_usize.to_ne_bytes();
        receive(&mut length)?;
        let mut bytes = vec![0; usize::from_ne_bytes(length)];
        receive(&mut bytes).map(|()| bytes)
    }

    /// Memory that all ranks of this group, which must be one node's, can read and write.
    /// `None` on every rank if there is no room for it, or MPI refuses it to one.
    #[doc(hidden)]
    pub fn shared_window(&self, own_bytes: usize) -> Result<Option<SharedWindow>> {
        /// Room for what MPI keeps beside a window.
        const MPI_OWN_BYTES: u64 = 1 << 20;
        let own_bytes = own_bytes + PAGE;
        // MPI puts windows in this folder, and one that does not fit there ends in a bus error.
        let room = rustix::fs::statvfs("/dev/shm").map_or(0, |disk| disk.f_bavail * disk.f_frsize);
        let fits = own_bytes as u64 * u64::from(self.size) + MPI_OWN_BYTES <= room / 2;
        if self.min([fits.into()])? == [0] {
            return Ok(None);
        }
        // Freeing a window is collective, so one that some rank lacks is left to MPI_Finalize.
        let window = self.parallel()?.shared_window(own_bytes);
        let agreed = self.agree(window.map(ManuallyDrop::new));
        let agreed = agreed.inspect_err(|error| log::debug!("no shared window: {error}"));
        Ok(agreed.ok().map(ManuallyDrop::into_inner))
    }

    fn parallel(&self) -> Result<&mpi::Communicator> {
        self.mpi
            .as_ref()
            .ok_or_else(|| error!(Internal, "a message without MPI"))
    }
}

/// MPI counts in 32 bits.
fn in_parts(memory: HostMemory, connect: impl Fn(HostMemory) -> Result<Request>) -> Result<()> {
    const PART: usize = 1 << 30;
    (0..memory.size()).step_by(PART).try_for_each(|start| {
        let mut request = connect(memory.part(start, PART.min(memory.size() - start)))?;
        request.start().and_then(|()| request.wait())
    })
}
