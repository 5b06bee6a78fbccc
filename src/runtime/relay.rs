//! Passes any amount of data between two ranks, chunk by chunk through a small ring, so that one
//! rank fills a chunk while the other empties the one before.

use crate::Result;
use crate::comm::{Comm, PAGE, Request, SharedWindow};
use crate::config::Transport;
use crate::device::{Device, HostAllocation, Pin};
use crate::host::HostMemory;
use crate::transfer::Memory;
use std::collections::VecDeque;
use std::ops::Range;

const SLOTS: usize = 3;
/// Data goes in about this many chunks, within the bounds of [`CHUNK_BYTES`].
const CHUNKS: usize = 8;
const CHUNK_BYTES: Range<usize> = 256 << 10..4 << 20;
const TAG: u16 = 0;

/// A ring on each rank. It is kept between calls, since fresh pages cost more than their transfer.
#[derive(Default)]
pub struct Relay {
    slot_bytes: usize,
    own: Option<HostMemory>,
    is_pinned: bool,
    /// The rings in the window, each with its rank.
    shared: Vec<(u32, HostMemory)>,
    window: Option<SharedWindow>,
    _private: Option<(Option<Pin>, HostAllocation)>,
}

/// This rank's end of the way to one other.
pub struct Lane<'a> {
    comm: &'a Comm,
    peer: u32,
    ring: HostMemory,
    is_pinned: bool,
    /// With this, both ranks see the ring itself, and only notices and receipts travel.
    window: Option<&'a SharedWindow>,
}

/// For each chunk under way, oldest first, the request that ends when its slot may be used.
#[derive(Default)]
#[must_use]
pub struct UnderWay(VecDeque<Request>);

/// How many of `count` elements, each of `size` bytes, should go in one chunk.
pub fn chunk_elements(count: usize, size: usize) -> usize {
    let bytes = (count * size / CHUNKS).clamp(CHUNK_BYTES.start, CHUNK_BYTES.end);
    // Rounding up would double the ring, whose slots are powers of two.
    count.min((bytes / size).max(1))
}

/// One more byte follows each chunk, and says whether its sender could fill it.
fn ring_bytes(slot_bytes: usize) -> usize {
    SLOTS * (slot_bytes + PAGE)
}

impl Relay {
    /// Makes room for chunks of `bytes`, which all ranks pass alike. Succeeds on all or on none.
    pub fn reserve(
        &mut self,
        [comm, node]: [&Comm; 2],
        device: &Device,
        transport: Transport,
        bytes: usize,
    ) -> Result<()> {
        if bytes <= self.slot_bytes {
            return Ok(());
        }
        *self = Self::default();
        let slot_bytes = bytes.next_power_of_two();
        let wants_window = match transport {
            Transport::Auto => slot_bytes >= CHUNK_BYTES.start,
            _ => transport == Transport::SharedWindow,
        };
        let open = || match node.min([i64::from(wants_window && node.size() > 1)])? {
            [0] => Ok(None),
            _ => node.shared_window(ring_bytes(slot_bytes)),
        };
        let mut new = Self {
            slot_bytes,
            window: comm.agree(open())?,
            ..Self::default()
        };
        // Freeing the window waits for the node's ranks, so it must outlast the agreement.
        comm.agree(new.place_rings(comm, node, device))?;
        *self = new;
        Ok(())
    }

    fn place_rings(&mut self, comm: &Comm, node: &Comm, device: &Device) -> Result<()> {
        let bytes = ring_bytes(self.slot_bytes);
        let Some(window) = &self.window else {
            let pages = HostAllocation::new(bytes)?;
            let pin = device.pin(pages.memory());
            (self.own, self.is_pinned) = (Some(pages.memory()), pin.is_some());
            self._private = Some((pin, pages));
            return Ok(());
        };
        for (in_node, rank) in (0..).zip(node.ranks_in(comm)?) {
            let ring = window.part_of(in_node)?.part(0, bytes);
            self.shared.push((rank, ring));
        }
        let (_, own) = self.shared[node.rank() as usize];
        let pin = device.pin(own);
        (self.own, self.is_pinned) = (Some(own), pin.is_some());
        window.keep(Box::new(pin));
        Ok(())
    }

    /// Where the two ranks share memory, both use the ring of `keeper`, which is one of them.
    pub fn lane<'a>(&'a self, comm: &'a Comm, peer: u32, keeper: u32) -> Lane<'a> {
        let ring_of = |rank| self.shared.iter().find(|each| each.0 == rank);
        let common = ring_of(peer).and(ring_of(keeper)).map(|each| each.1);
        let ring = common.or(self.own);
        Lane {
            comm,
            peer,
            ring: ring.unwrap_or(HostMemory::EMPTY),
            is_pinned: self.is_pinned && ring == self.own,
            window: common.and(self.window.as_ref()),
        }
    }
}

impl Lane<'_> {
    /// Sends chunks of these sizes, which `fill` writes, given their number, unless it returns
    /// false. The ring is in use until the result has been waited for.
    pub fn send(
        &self,
        sizes: &[usize],
        mut fill: impl FnMut(usize, &Memory) -> bool,
    ) -> Result<UnderWay> {
        let mut under_way = UnderWay::default();
        for (chunk, &size) in sizes.iter().enumerate() {
            if chunk >= SLOTS {
                under_way.wait_for_oldest()?;
            }
            let slot = self.slot(chunk, size + 1);
            self.work_on(slot, |data, mark| mark.write(&[fill(chunk, data).into()]))?;
            under_way.start(match self.window {
                Some(_) => self.comm.receiver(self.peer, TAG, self.slot(0, 0)),
                None => self.comm.sender(self.peer, TAG, slot),
            })?;
            self.notify()?;
        }
        Ok(under_way)
    }

    /// The other end of [`Self::send`], where `empty` reads each chunk that was filled.
    pub fn receive(&self, sizes: &[usize], mut empty: impl FnMut(usize, &Memory)) -> Result<()> {
        let mut expected = UnderWay::default();
        let mut requests = sizes.iter().enumerate().map(|(chunk, &size)| {
            let carried = if self.window.is_some() { 0 } else { size + 1 };
            (self.comm).receiver(self.peer, TAG, self.slot(chunk, carried))
        });
        for (chunk, &size) in sizes.iter().enumerate() {
            let mut fitting = requests.by_ref().take(SLOTS - expected.0.len());
            fitting.try_for_each(|request| expected.start(request))?;
            expected.wait_for_oldest()?;
            self.work_on(self.slot(chunk, size + 1), |data, mark| {
                if mark.to_vec() == [1] {
                    empty(chunk, data);
                }
            })?;
            self.notify()?;
        }
        Ok(())
    }

    fn slot(&self, chunk: usize, size: usize) -> HostMemory {
        let start = chunk % SLOTS * (self.ring.size() / SLOTS);
        self.ring.part(start, size)
    }

    fn work_on(&self, slot: HostMemory, work: impl FnOnce(&Memory, HostMemory)) -> Result<()> {
        let sync = || self.window.map_or(Ok(()), SharedWindow::sync);
        let (size, pinned) = (slot.size() - 1, self.is_pinned);
        let memory = slot.part(0, size);
        sync()?;
        work(&Memory::Host { memory, pinned }, slot.part(size, 1));
        sync()
    }

    /// Tells the peer that the oldest shared slot in this rank's hands is now its own.
    fn notify(&self) -> Result<()> {
        let mut notice = UnderWay::default();
        if self.window.is_some() {
            notice.start(self.comm.sender(self.peer, TAG, self.slot(0, 0)))?;
        }
        notice.wait()
    }
}

impl UnderWay {
    fn start(&mut self, request: Result<Request>) -> Result<()> {
        self.0.push_back_mut(request?).start()
    }

    fn wait_for_oldest(&mut self) -> Result<()> {
        self.0.pop_front().map_or(Ok(()), |mut each| each.wait())
    }

    pub fn wait(mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(Request::wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_element_makes_a_chunk_exceed_4_mib() {
        assert_eq!(chunk_elements(1 << 30, 24), (4 << 20) / 24);
        assert_eq!(chunk_elements(9, 5 << 20), 1);
        assert_eq!([0, 7].map(|count| chunk_elements(count, 24)), [0, 7]);
    }
}
