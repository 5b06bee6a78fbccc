//! Moves an exchange's messages chunk by chunk: down from the device, across, and up again, so
//! that all three happen at once.

use super::mailbox::{Letter, Mailbox};
use super::network::Network;
use super::schedule::HEADER_BYTES;
use crate::Result;
use crate::comm::{Comm, Request};
use crate::device::{Event, Rect};
use crate::host::HostMemory;
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

/// A message goes in about this many chunks, within the bounds of [`CHUNK_BYTES`].
const CHUNKS: usize = 8;
const CHUNK_BYTES: Range<usize> = 512 << 10..4 << 20;
const PACKED: u8 = 1;

struct Chunk {
    /// Its bytes of data in the tray and in the letter.
    data: Rect,
    /// Carries the chunk, or where memory is shared the notice that it is there.
    request: Request,
}

/// One letter's way.
struct Stream {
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
    /// A neighbour that sent this round's message without having packed it.
    pub failed_peer: Option<u32>,
    /// Last, since the requests point into it.
    pub mailbox: Mailbox,
}

type Connect = fn(&Comm, u32, u16, HostMemory) -> Result<Request>;

impl Stream {
    fn new(comm: &Comm, letter: &Letter, tag: u16, [data, receipt]: [Connect; 2]) -> Result<Self> {
        let (size, nothing) = (letter.memory.size(), letter.memory.part(0, 0));
        let step = (size / CHUNKS).clamp(CHUNK_BYTES.start, CHUNK_BYTES.end);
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
        let chunks: Vec<_> = (0..size).step_by(step).map(chunk).collect::<Result<_>>()?;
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

    fn send_next(&mut self) -> Result<()> {
        self.passed += 1;
        self.chunks[self.passed - 1].request.start()
    }

    fn has_just_ended(&mut self) -> Result<bool> {
        if self.is_done || !self.has_passed() || self.last_upload.is_some() {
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
    pub fn new(comm: &Comm, mailbox: Mailbox, tag: u16) -> Result<Self> {
        let streams = |letters: &[Letter], ends| {
            comm.agree(
                letters
                    .iter()
                    .map(|letter| Stream::new(comm, letter, tag, ends))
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
            failed_peer: None,
            mailbox,
        })
    }

    pub fn has_messages(&self) -> bool {
        !(self.sends.is_empty() && self.receives.is_empty())
    }

    /// Begins a round, whose messages leave once `packing` has completed.
    pub fn begin(&mut self, is_packed: bool, packing: Option<Event>) {
        for letter in &self.mailbox.outgoing {
            letter.memory.write(&[if is_packed { PACKED } else { 0 }]);
        }
        for stream in self.sends.iter_mut().chain(&mut self.receives) {
            (stream.passed, stream.is_done) = (0, false);
        }
        (self.packing, self.is_released, self.failed_peer) = (packing, !self.has_messages(), None);
    }

    pub fn wait_until_packed(&self) -> Result<()> {
        self.packing.as_ref().map_or(Ok(()), Event::wait)
    }

    pub fn progress(&mut self, network: &Network) -> Result<()> {
        if !self.is_released {
            if !self.packing.as_ref().map_or(Ok(true), Event::is_done)? {
                return Ok(());
            }
            (self.packing, self.is_released) = (None, true);
            self.released_at = Instant::now();
            self.release(network)?;
        }
        while let Some((download, stream)) = self.downloads.front()
            && download.is_done()?
        {
            self.mailbox.sync()?;
            self.sends[*stream].send_next()?;
            self.downloads.pop_front();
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
        let staged = self
            .mailbox
            .outbox
            .as_ref()
            .filter(|outbox| outbox.is_staged);
        // Round by round, so that every peer has something to upload early.
        for round in 0..self
            .sends
            .iter()
            .map(|stream| stream.chunks.len())
            .max()
            .unwrap_or(0)
        {
            for (index, stream) in self.sends.iter_mut().enumerate() {
                let Some(Chunk { data, .. }) = stream.chunks.get(round) else {
                    continue;
                };
                if let Some(outbox) = staged.filter(|_| !data.is_empty()) {
                    let download = network.downloads.read(
                        outbox.buffer(),
                        self.mailbox.outgoing[index].memory,
                        data,
                    )?;
                    self.downloads.push_back((download, index));
                } else {
                    self.mailbox.sync()?;
                    stream.send_next()?;
                }
            }
        }
        network.downloads.flush()
    }

    fn receive(&mut self, index: usize, network: &Network) -> Result<()> {
        let (stream, letter) = (&mut self.receives[index], &self.mailbox.incoming[index]);
        let staged = self.mailbox.inbox.as_ref().filter(|inbox| inbox.is_staged);
        let was_read = stream.has_passed() && stream.last_upload.is_none();
        while let Some(Chunk { data, request }) = stream.chunks.get_mut(stream.passed)
            && request.is_done()?
        {
            self.mailbox.sync()?;
            if stream.passed == 0 && letter.memory.part(0, 1).to_vec() != [PACKED] {
                self.failed_peer = Some(letter.peer);
            }
            if let Some(inbox) = staged.filter(|_| !data.is_empty()) {
                stream.last_upload =
                    Some(network.uploads.write(inbox.buffer(), letter.memory, data)?);
                network.uploads.flush()?;
            }
            stream.passed += 1;
        }
        if !was_read
            && stream.has_passed()
            && stream
                .last_upload
                .as_ref()
                .map_or(Ok(true), Event::is_done)?
        {
            stream.last_upload = None;
            self.mailbox.sync()?;
            stream.receipt.as_mut().map_or(Ok(()), Request::start)?;
        }
        Ok(())
    }

    /// Every incoming byte is where unpacking reads it.
    pub fn has_arrived(&self) -> bool {
        self.receives
            .iter()
            .all(|stream| stream.has_passed() && stream.last_upload.is_none())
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
