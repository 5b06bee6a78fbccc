//! Moves an exchange's messages chunk by chunk: down from the device, across, and up again, so
//! that all three happen at once.

use super::mailbox::{Letter, Mailbox};
use super::network::Network;
use super::schedule::HEADER_BYTES;
use crate::comm::{Comm, Request};
use crate::device::{Event, Rect};
use crate::host::HostMemory;
use crate::{Error, Result};
use std::collections::VecDeque;
use std::time::Instant;

/// A message goes in about this many chunks, unless they would be too small or too large.
const CHUNKS: usize = 8;
const LARGEST_CHUNK: usize = 4 << 20;
const PACKED: u8 = 1;

struct Chunk {
    /// Its bytes of data in the tray and in the letter.
    data: Rect,
    /// Carries the chunk, or where memory is shared the notice that it is there.
    request: Request,
}

/// One letter's way.
struct Stream {
    /// The one with the header comes last, so that it can vouch for all the others.
    chunks: Vec<Chunk>,
    /// Tells the sender that its shared memory has been read, and may be written again.
    receipt: Option<Request>,
    /// The chunks sent, or received.
    passed: usize,
    last_upload: Option<Event>,
    is_done: bool,
}

pub(super) struct Flight {
    sends: Vec<Stream>,
    receives: Vec<Stream>,
    /// Until it completes, the outbox is being written and the inbox may still be being read.
    packing: Option<Event>,
    is_released: bool,
    released_at: Instant,
    /// In queue order, each with its stream.
    downloads: VecDeque<(Event, usize)>,
    /// The device's first failure in this round. The messages go on, to tell the neighbours.
    pub failure: Option<Error>,
    /// A neighbour whose message of this round told of such a failure.
    pub failed_peer: Option<u32>,
    /// After a failure of MPI itself, no round can end.
    breakdown: Option<Error>,
    /// Last, since the requests point into it.
    pub mailbox: Mailbox,
}

type Connect = fn(&Comm, u32, u16, HostMemory) -> Result<Request>;

impl Stream {
    fn new(
        comm: &Comm,
        letter: &Letter,
        tag: u16,
        smallest_chunk: usize,
        [data, receipt]: [Connect; 2],
    ) -> Result<Self> {
        let (size, nothing) = (letter.memory.size(), letter.memory.part(0, 0));
        let step = (size / CHUNKS).clamp(smallest_chunk, LARGEST_CHUNK);
        let step = size.div_ceil(size.div_ceil(step)).next_multiple_of(4096);
        let chunk = |start: usize| {
            let (first, end) = (start.max(HEADER_BYTES), size.min(start + step));
            let payload = if letter.is_shared {
                nothing
            } else {
                letter.memory.part(start, end - start)
            };
            let request = data(comm, letter.peer, tag, payload)?;
            Ok(Chunk {
                data: Rect::contiguous(letter.offset + first, first, end - first),
                request,
            })
        };
        let starts = (0..size).step_by(step).rev();
        let chunks: Vec<_> = starts.map(chunk).collect::<Result<_>>()?;
        let receipt = letter
            .is_shared
            .then(|| receipt(comm, letter.peer, tag + 1, nothing))
            .transpose()?;
        Ok(Self {
            passed: chunks.len(),
            chunks,
            receipt,
            last_upload: None,
            is_done: true,
        })
    }

    fn has_passed(&self) -> bool {
        self.passed == self.chunks.len()
    }

    fn is_read(&self) -> bool {
        self.has_passed() && self.last_upload.is_none()
    }

    fn has_just_ended(&mut self) -> Result<bool> {
        if self.is_done || !self.is_read() {
            return Ok(false);
        }
        for request in self
            .chunks
            .iter_mut()
            .map(|chunk| &mut chunk.request)
            .chain(&mut self.receipt)
        {
            if !request.is_done()? {
                return Ok(false);
            }
        }
        self.is_done = true;
        Ok(true)
    }
}

impl Flight {
    /// Collective. Uses `tag` and the one after it.
    pub fn new(comm: &Comm, mailbox: Mailbox, tag: u16, smallest_chunk: usize) -> Result<Self> {
        let streams = |letters: &[Letter], ends| {
            comm.agree(
                letters
                    .iter()
                    .map(|letter| Stream::new(comm, letter, tag, smallest_chunk, ends))
                    .collect(),
            )
        };
        Ok(Self {
            sends: streams(&mailbox.outgoing, [Comm::sender, Comm::receiver])?,
            receives: streams(&mailbox.incoming, [Comm::receiver, Comm::sender])?,
            packing: None,
            is_released: true,
            released_at: Instant::now(),
            downloads: VecDeque::new(),
            failure: None,
            failed_peer: None,
            breakdown: None,
            mailbox,
        })
    }

    pub fn has_messages(&self) -> bool {
        !(self.sends.is_empty() && self.receives.is_empty())
    }

    /// Begins a round, whose messages leave once `packing` has completed.
    pub fn begin(&mut self, packing: Result<Option<Event>>) {
        for stream in self.sends.iter_mut().chain(&mut self.receives) {
            (stream.passed, stream.is_done) = (0, false);
        }
        (self.is_released, self.failure, self.failed_peer) = (!self.has_messages(), None, None);
        self.packing = self.survive(packing).flatten();
    }

    /// Notes a failure of the device, and lets the commands that it has accepted end.
    fn survive<T>(&mut self, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            self.failure.get_or_insert_with(|| error.clone());
            self.mailbox.finish();
        }
        outcome.ok()
    }

    fn has_ended(&mut self, event: impl Fn(&Self) -> Option<&Event>) -> bool {
        let is_done = event(self).map_or(Ok(true), Event::is_done);
        self.survive(is_done).unwrap_or(true)
    }

    pub fn wait_until_packed(&mut self) {
        self.survive(self.packing.as_ref().map_or(Ok(()), Event::wait));
    }

    pub fn progress(&mut self, network: &Network) -> Result<()> {
        if self.breakdown.is_none() {
            self.breakdown = self.advance(network).err();
        }
        self.breakdown.clone().map_or(Ok(()), Err)
    }

    fn advance(&mut self, network: &Network) -> Result<()> {
        // Fails after MPI_Finalize, before anything touches a window that is gone.
        self.mailbox.sync()?;
        if !self.is_released {
            if !self.has_ended(|flight| flight.packing.as_ref()) {
                return Ok(());
            }
            (self.packing, self.is_released) = (None, true);
            self.released_at = Instant::now();
            self.release(network)?;
        }
        while self.has_ended(|flight| Some(&flight.downloads.front()?.0))
            && let Some((_, stream)) = self.downloads.pop_front()
        {
            self.send_next(stream)?;
        }
        (0..self.receives.len()).try_for_each(|index| self.receive(index, network))?;
        let sends = self
            .sends
            .iter_mut()
            .zip(&self.mailbox.outgoing)
            .map(|pair| ("to", pair));
        let receives = self
            .receives
            .iter_mut()
            .zip(&self.mailbox.incoming)
            .map(|pair| ("from", pair));
        for (way, (stream, letter)) in sends.chain(receives) {
            if let (true, Some(timeline)) = (stream.has_just_ended()?, &network.timeline) {
                let (track, since) = (
                    format!("messages {way} rank {}", letter.peer),
                    self.released_at,
                );
                timeline.add(
                    &track,
                    "message",
                    since,
                    since.elapsed(),
                    letter.memory.size() as u64,
                );
            }
        }
        Ok(())
    }

    fn release(&mut self, network: &Network) -> Result<()> {
        let expected = self
            .receives
            .iter_mut()
            .flat_map(|stream| &mut stream.chunks)
            .map(|chunk| &mut chunk.request);
        let receipts = self
            .sends
            .iter_mut()
            .filter_map(|stream| stream.receipt.as_mut());
        expected.chain(receipts).try_for_each(Request::start)?;
        let rounds = self.sends.iter().map(|stream| stream.chunks.len()).max();
        // Round by round, so that every peer has something to upload early.
        for round in 0..rounds.unwrap_or(0) {
            (0..self.sends.len()).try_for_each(|index| self.dispatch(index, round, network))?;
        }
        self.survive(network.downloads.flush());
        Ok(())
    }

    /// Queues a chunk's download, or if it needs none sends it.
    fn dispatch(&mut self, index: usize, chunk: usize, network: &Network) -> Result<()> {
        let Some(Chunk { data, .. }) = self.sends[index].chunks.get(chunk) else {
            return Ok(());
        };
        let (letter, outbox) = (&self.mailbox.outgoing[index], self.mailbox.outbox.as_ref());
        let staged = outbox.filter(|outbox| outbox.is_staged && !data.is_empty());
        let download =
            staged.map(|outbox| network.downloads.read(outbox.buffer(), letter.memory, data));
        match download.and_then(|download| self.survive(download)) {
            Some(download) => self.downloads.push_back((download, index)),
            None => self.send_next(index)?,
        }
        Ok(())
    }

    fn send_next(&mut self, index: usize) -> Result<()> {
        let stream = &mut self.sends[index];
        stream.passed += 1;
        if stream.has_passed() {
            let header = if self.failure.is_none() { PACKED } else { 0 };
            self.mailbox.outgoing[index].memory.write(&[header]);
        }
        self.mailbox.sync()?;
        stream.chunks[stream.passed - 1].request.start()
    }

    fn receive(&mut self, index: usize, network: &Network) -> Result<()> {
        if self.receives[index].is_read() {
            return Ok(());
        }
        while let stream = &mut self.receives[index]
            && let Some(Chunk { data, request }) = stream.chunks.get_mut(stream.passed)
            && request.is_done()?
        {
            let data = *data;
            stream.passed += 1;
            self.mailbox.sync()?;
            let uploaded = self.upload(index, &data, network);
            self.survive(uploaded);
        }
        if self.receives[index].has_passed()
            && self.has_ended(|flight| flight.receives[index].last_upload.as_ref())
        {
            let (stream, letter) = (&mut self.receives[index], &self.mailbox.incoming[index]);
            if letter.memory.part(0, 1).to_vec() != [PACKED] {
                self.failed_peer = Some(letter.peer);
            }
            stream.last_upload = None;
            self.mailbox.sync()?;
            stream.receipt.as_mut().map_or(Ok(()), Request::start)?;
        }
        Ok(())
    }

    fn upload(&mut self, index: usize, data: &Rect, network: &Network) -> Result<()> {
        let (letter, inbox) = (&self.mailbox.incoming[index], self.mailbox.inbox.as_ref());
        let Some(inbox) = inbox.filter(|inbox| inbox.is_staged && !data.is_empty()) else {
            return Ok(());
        };
        let upload = network.uploads.write(inbox.buffer(), letter.memory, data)?;
        self.receives[index].last_upload = Some(upload);
        network.uploads.flush()
    }

    /// Every incoming byte is where unpacking reads it.
    pub fn has_arrived(&self) -> bool {
        self.receives.iter().all(Stream::is_read)
    }

    pub fn is_complete(&self) -> bool {
        self.sends
            .iter()
            .chain(&self.receives)
            .all(|stream| stream.is_done)
    }

    pub fn missing_peers(&self) -> Vec<u32> {
        let streams = self
            .sends
            .iter()
            .zip(&self.mailbox.outgoing)
            .chain(self.receives.iter().zip(&self.mailbox.incoming));
        let peers = streams
            .filter(|(stream, _)| !stream.is_done)
            .map(|(_, letter)| letter.peer);
        peers
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

impl Drop for Flight {
    /// MPI cannot be made to let go of a message that is under way, so its memory must stay.
    fn drop(&mut self) {
        if !self.is_complete() {
            self.mailbox.abandon();
        }
    }
}
