//! A list of box copies, and the memories that they join.

use super::Direction;
use crate::device::Buffer;
use crate::geometry::{BoxCopy, End};
use crate::host::HostMemory;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq)]
pub enum Memory {
    Host { memory: HostMemory, pinned: bool },
    Device(Buffer),
}

impl Memory {
    pub fn size(&self) -> u64 {
        match self {
            Self::Host { memory, .. } => memory.size() as u64,
            Self::Device(buffer) => buffer.size(),
        }
    }

    /// For a memory that is known to be the device's.
    pub fn buffer(&self) -> &Buffer {
        match self {
            Self::Device(buffer) => buffer,
            Self::Host { .. } => unreachable!("a copy on the device names host memory"),
        }
    }

    /// Equal for one memory, and different for any two that are alive.
    fn identity(&self) -> (usize, Option<usize>) {
        match self {
            Self::Host { memory, .. } => (memory.addresses().start, Some(memory.size())),
            Self::Device(buffer) => (buffer.get().addr(), None),
        }
    }
}

/// Numbers memories in the order in which they are first seen.
#[derive(Default)]
pub struct Memories {
    list: Vec<Memory>,
    indices: FxHashMap<(usize, Option<usize>), u32>,
}

impl Memories {
    pub fn index_of(&mut self, memory: &Memory) -> u32 {
        if self.list.last().is_some_and(|last| last == memory) {
            return self.count() - 1;
        }
        *self.indices.entry(memory.identity()).or_insert_with(|| {
            self.list.push(memory.clone());
            self.list.len() as u32 - 1
        })
    }

    /// Counting references to one pool for each of its arrays would cost more than finding them.
    pub fn index_of_buffer(&mut self, buffer: &Buffer) -> u32 {
        match self.list.last() {
            Some(Memory::Device(last)) if last == buffer => self.count() - 1,
            _ => self.index_of(&Memory::Device(buffer.clone())),
        }
    }

    pub fn count(&self) -> u32 {
        self.list.len() as u32
    }

    pub fn get(&self, index: u32) -> &Memory {
        &self.list[index as usize]
    }
}

#[derive(Clone, Copy)]
pub(super) enum Route {
    ToDevice,
    ToHost,
    OnDevice,
    OnHost,
}

impl From<Direction> for Route {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::ToDevice => Self::ToDevice,
            Direction::ToHost => Self::ToHost,
        }
    }
}

/// A copy between two of a batch's memories. It holds no address, so a plan made from items
/// serves again when the host's arrays have rotated or moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item {
    pub from: u32,
    pub to: u32,
    pub copy: BoxCopy,
}

impl Item {
    /// The indices of the host's memory and of the device's.
    pub(super) fn host_and_device(&self, direction: Direction) -> (u32, u32) {
        match direction {
            Direction::ToDevice => (self.from, self.to),
            Direction::ToHost => (self.to, self.from),
        }
    }
}

/// Copies that run in no particular order: none may write what another reads or writes.
#[derive(Default)]
pub struct Batch {
    memories: Memories,
    routes: [Vec<Item>; 4],
}

impl Batch {
    pub fn of(from: &Memory, to: &Memory, copy: BoxCopy) -> Self {
        let mut batch = Self::default();
        batch.push(from, to, copy);
        batch
    }

    pub fn bytes(&self) -> u64 {
        self.routes
            .iter()
            .flatten()
            .map(|item| item.copy.bytes() as u64)
            .sum()
    }

    pub(super) fn count(&self) -> usize {
        self.routes.iter().map(Vec::len).sum()
    }

    pub fn push(&mut self, from: &Memory, to: &Memory, copy: BoxCopy) {
        self.push_all(from, to, [copy]);
    }

    pub fn push_all(
        &mut self,
        from: &Memory,
        to: &Memory,
        copies: impl IntoIterator<Item = BoxCopy>,
    ) {
        let route = match (from, to) {
            (Memory::Host { .. }, Memory::Device(_)) => Route::ToDevice,
            (Memory::Device(_), Memory::Host { .. }) => Route::ToHost,
            (Memory::Device(_), Memory::Device(_)) => Route::OnDevice,
            (Memory::Host { .. }, Memory::Host { .. }) => Route::OnHost,
        };
        let mut indices = None;
        for copy in copies.into_iter().filter(|copy| copy.bytes() > 0) {
            let fits = |end: &End, memory: &Memory| {
                let reach = copy.reach(end);
                reach.start >= 0 && reach.end as u64 <= memory.size()
            };
            assert!(
                fits(&copy.from, from) && fits(&copy.to, to),
                "{copy:?} leaves its memory"
            );
            let [from, to] =
                *indices.get_or_insert_with(|| [from, to].map(|end| self.memories.index_of(end)));
            self.routes[route as usize].push(Item { from, to, copy });
        }
    }

    pub(super) fn items(&self, route: Route) -> &[Item] {
        &self.routes[route as usize]
    }

    pub(super) fn is_all_pinned(&self) -> bool {
        !self
            .memories
            .list
            .iter()
            .any(|memory| matches!(memory, Memory::Host { pinned: false, .. }))
    }

    pub(super) fn host(&self, index: u32) -> HostMemory {
        match self.memories.get(index) {
            Memory::Host { memory, .. } => *memory,
            Memory::Device(_) => unreachable!("an item's route says which memories it joins"),
        }
    }

    pub(super) fn buffer(&self, index: u32) -> &Buffer {
        self.memories.get(index).buffer()
    }
}
