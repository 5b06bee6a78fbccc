//! The memory that an exchange's messages pass through, for each transport.

use super::network::Network;
use super::schedule::{Parcel, Post, Schedule};
use crate::Result;
use crate::comm::SharedWindow;
use crate::config::Transport;
use crate::device::{Buffer, Device, HostAllocation, Pin, Queue};
use crate::error::ensure;
use crate::host::HostMemory;
use crate::runtime::Runtime;
use crate::store::Side;
use crate::transfer::{Memory, Staging};
use std::sync::Arc;

/// Each window takes a communicator, and MPICH has only 2,048. Further plans send messages.
const MAX_WINDOWS: usize = 64;

/// All outgoing or all incoming messages.
pub(super) struct Tray {
    /// What packing writes, or unpacking reads.
    pub packed: Memory,
    /// What travels. `None` for an inbox that only peers' windows feed.
    host: Option<HostMemory>,
    /// The two are different memories, and each chunk crosses the link between them.
    pub is_staged: bool,
    _owner: Owner,
}

enum Owner {
    Staging { _staging: Staging },
    Pages { _pages: HostAllocation },
    Window,
}

/// The device's hold on part of a window, which `MPI_Finalize` may take away at any time.
struct WindowUse {
    queues: [Queue; 2],
    _pin: Option<Pin>,
}

impl Drop for WindowUse {
    fn drop(&mut self) {
        for queue in &self.queues {
            let _ = queue.finish();
        }
    }
}

/// Where one message lies on the host.
pub(super) struct Letter {
    pub peer: u32,
    pub memory: HostMemory,
    /// The same bytes start here in the tray.
    pub offset: usize,
    /// Both ranks see this very memory, so only notices travel.
    pub is_shared: bool,
}

pub(super) struct Mailbox {
    pub outbox: Option<Tray>,
    pub inbox: Option<Tray>,
    pub outgoing: Vec<Letter>,
    pub incoming: Vec<Letter>,
    queues: [Queue; 3],
    window: Option<(SharedWindow, Arc<()>)>,
}

impl Tray {
    fn on_host(bytes: usize) -> Result<Self> {
        let pages = HostAllocation::new(bytes)?;
        let packed = Memory::Host {
            memory: pages.memory(),
            pinned: false,
        };
        Ok(Self {
            packed,
            host: Some(pages.memory()),
            is_staged: false,
            _owner: Owner::Pages { _pages: pages },
        })
    }

    fn through(staging: Staging) -> Self {
        Self {
            packed: Memory::Device(staging.buffer.clone()),
            host: Some(staging.host()),
            is_staged: !staging.is_zero_copy,
            _owner: Owner::Staging { _staging: staging },
        }
    }

    fn in_window(device: &Device, bytes: usize, host: Option<HostMemory>) -> Result<Self> {
        let packed = Memory::Device(device.allocate(bytes as u64)?);
        Ok(Self {
            packed,
            host,
            is_staged: true,
            _owner: Owner::Window,
        })
    }

    pub fn buffer(&self) -> &Buffer {
        self.packed.buffer()
    }

    fn letter(&self, parcel: &Parcel, is_shared: bool) -> Letter {
        let memory = self
            .host
            .expect("a tray with letters is on the host")
            .part(parcel.offset, parcel.bytes);
        Letter {
            peer: parcel.peer,
            memory,
            offset: parcel.offset,
            is_shared,
        }
    }
}

impl Mailbox {
    /// Collective: succeeds on every rank or on none. A rank that cannot have the `transport`
    /// stages its messages, unless the settings insist on `direct`.
    pub fn new(
        runtime: &Runtime,
        network: &Network,
        schedule: &Schedule,
        side: Side,
        transport: Transport,
    ) -> Result<Self> {
        let (
            device,
            Schedule {
                outgoing, incoming, ..
            },
        ) = (&runtime.store.device, schedule);
        let is_wanted = transport == Transport::SharedWindow && side == Side::Device;
        let window = match is_wanted {
            true => runtime
                .comm
                .agree(open_window(runtime, network, outgoing.bytes))?,
            false => None,
        };
        let mut mailbox = Self {
            outbox: None,
            inbox: None,
            outgoing: Vec::new(),
            incoming: Vec::new(),
            queues: [&device.queue, &network.downloads, &network.uploads].map(Queue::clone),
            window: window.map(|window| (window, network.windows.clone())),
        };
        let filled = match &mailbox.window {
            Some(_) => mailbox.fill_shared(runtime, network, outgoing, incoming),
            None => mailbox.fill_private(runtime, outgoing, incoming, side, transport),
        };
        runtime.comm.agree(filled).map(|()| mailbox)
    }

    /// Orders accesses to shared memory against the notices that announce them.
    pub fn sync(&self) -> Result<()> {
        self.window
            .as_ref()
            .map_or(Ok(()), |(window, _)| window.sync())
    }

    /// Waits for the commands that may use the trays, as far as the device still answers.
    pub fn finish(&self) {
        for queue in &self.queues {
            let _ = queue.finish();
        }
    }

    /// Leaves the memory allocated for good. Freeing the window would wait for every rank.
    pub fn abandon(&mut self) {
        std::mem::forget((self.outbox.take(), self.inbox.take(), self.window.take()));
    }

    fn fill_private(
        &mut self,
        runtime: &Runtime,
        outgoing: &Post,
        incoming: &Post,
        side: Side,
        transport: Transport,
    ) -> Result<()> {
        let device = &runtime.store.device;
        let must_be_direct = runtime.settings.exchange_transport == Transport::Direct;
        ensure!(
            !must_be_direct || device.has_zero_copy()?,
            Unsupported,
            "exchange_transport = \"direct\" needs kernels that reach host memory, and those of {} do not; use \"auto\"",
            device.info
        );
        let fill = |post: &Post| -> Result<_> {
            if post.bytes == 0 {
                return Ok((None, Vec::new()));
            }
            let tray = if side == Side::Host {
                Tray::on_host(post.bytes)?
            } else if transport == Transport::Direct && !must_be_direct {
                Tray::through(Staging::preferring_zero_copy(device, post.bytes)?)
            } else {
                Tray::through(Staging::new(device, post.bytes, must_be_direct)?)
            };
            let letters = post
                .parcels
                .iter()
                .map(|parcel| tray.letter(parcel, false))
                .collect();
            Ok((Some(tray), letters))
        };
        (self.outbox, self.outgoing) = fill(outgoing)?;
        (self.inbox, self.incoming) = fill(incoming)?;
        Ok(())
    }

    /// The outbox is this rank's part of the window, from which the node's ranks upload.
    fn fill_shared(
        &mut self,
        runtime: &Runtime,
        network: &Network,
        outgoing: &Post,
        incoming: &Post,
    ) -> Result<()> {
        let (device, node) = (&runtime.store.device, &runtime.node);
        let (window, _) = self.window.as_ref().expect("the caller has opened it");
        // Every rank publishes where its message for each of the others starts.
        let start_for = |rank: &u32| outgoing.parcels.iter().find(|parcel| parcel.peer == *rank);
        let starts = network
            .node_ranks
            .iter()
            .map(|rank| start_for(rank).map_or(0, |parcel| parcel.offset));
        let starts = node.all_gather(bytemuck::cast_slice(&starts.collect::<Vec<_>>()))?;
        let starts: Vec<usize> = bytemuck::pod_collect_to_vec(&starts);
        let part = |rank, offset, bytes| -> Result<HostMemory> {
            let part = window.part_of(rank)?.part(offset, bytes);
            window.keep(Box::new(WindowUse {
                queues: [network.downloads.clone(), network.uploads.clone()],
                _pin: device.pin(part),
            }));
            Ok(part)
        };
        let is_local = |parcel: &Parcel| network.node_rank(parcel.peer).is_some();
        if outgoing.bytes > 0 {
            let outbox = Tray::in_window(
                device,
                outgoing.bytes,
                Some(part(node.rank(), 0, outgoing.bytes)?),
            )?;
            self.outgoing = outgoing
                .parcels
                .iter()
                .map(|parcel| outbox.letter(parcel, is_local(parcel)))
                .collect();
            self.outbox = Some(outbox);
        }
        if incoming.bytes == 0 {
            return Ok(());
        }
        let inbox = self
            .inbox
            .insert(match incoming.parcels.iter().all(is_local) {
                true => Tray::in_window(device, incoming.bytes, None)?,
                false => Tray::through(Staging::new(device, incoming.bytes, false)?),
            });
        for parcel in &incoming.parcels {
            self.incoming.push(match network.node_rank(parcel.peer) {
                None => inbox.letter(parcel, false),
                Some(sender) => {
                    let memory = part(
                        sender,
                        starts[sender as usize * node.size() as usize + node.rank() as usize],
                        parcel.bytes,
                    )?;
                    Letter {
                        peer: parcel.peer,
                        memory,
                        offset: parcel.offset,
                        is_shared: true,
                    }
                }
            });
        }
        Ok(())
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Collective on the node. A lack of shared memory only means that messages are sent instead.
fn open_window(runtime: &Runtime, network: &Network, bytes: usize) -> Result<Option<SharedWindow>> {
    let node = &runtime.node;
    if node.size() == 1 || Arc::strong_count(&network.windows) > MAX_WINDOWS {
        return Ok(None);
    }
    node.shared_window(bytes)
}
