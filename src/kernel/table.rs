//! A small buffer that tells a kernel more than its parameters can hold.

use crate::Result;
use crate::device::{Buffer, Device, Event, HostAllocation, Rect};
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Table {
    buffer: Option<Buffer>,
    contents: Vec<u64>,
    /// Oldest first, each with the memory that the driver reads until it is done.
    writes: VecDeque<(Event, HostAllocation)>,
}

impl Table {
    /// The buffer holds `words` for later commands of the device's queue. Does not wait.
    pub fn upload(&mut self, device: &Device, words: &[u64]) -> Result<&Buffer> {
        let bytes = size_of_val(words);
        let buffer = match self.buffer.take() {
            Some(buffer) if buffer.size() >= bytes as u64 => self.buffer.insert(buffer),
            _ => {
                self.contents.clear();
                self.buffer.insert(device.allocate(bytes as u64)?)
            }
        };
        if self.contents != words {
            self.contents.clear();
            let is_over = |write: &mut (Event, _)| write.0.is_done().unwrap_or(false);
            let host = match self.writes.pop_front_if(is_over) {
                Some((_, host)) if host.memory().size() == bytes => host,
                _ => HostAllocation::new(bytes)?,
            };
            host.memory().write(bytemuck::cast_slice(words));
            let all = Rect::contiguous(0, 0, bytes);
            let write = device.queue.write(buffer, host.memory(), &all)?;
            self.writes.push_back((write, host));
            self.contents.extend(words);
        }
        Ok(buffer)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.writes.iter().for_each(|write| drop(write.0.wait()));
    }
}
