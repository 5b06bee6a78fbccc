//! A small buffer that tells a kernel more than its parameters can hold.

use crate::Result;
use crate::device::{Buffer, Device, Event, HostAllocation, Rect};

/// Its user waits for each launch that reads it before the next upload.
#[derive(Default)]
pub(super) struct Table {
    storage: Option<(Buffer, HostAllocation)>,
    contents: Vec<u64>,
    last_write: Option<Event>,
}

impl Table {
    /// The buffer holds `words` for later commands of the device's queue.
    pub fn upload(&mut self, device: &Device, words: &[u64]) -> Result<&Buffer> {
        let bytes = size_of_val(words);
        let (buffer, host) = match self.storage.take() {
            Some(storage) if storage.0.size() >= bytes as u64 => self.storage.insert(storage),
            _ => {
                self.contents.clear();
                self.storage
                    .insert((device.allocate(bytes as u64)?, HostAllocation::new(bytes)?))
            }
        };
        if self.contents != words {
            self.contents.clear();
            host.memory().write(bytemuck::cast_slice(words));
            let all = Rect::contiguous(0, 0, bytes);
            self.last_write = Some(device.queue.write(buffer, host.memory(), &all)?);
            self.contents.extend(words);
        }
        Ok(buffer)
    }
}

impl Drop for Table {
    /// After a failed launch, the driver may still be reading the host's copy.
    fn drop(&mut self) {
        let _ = self.last_write.as_ref().map(Event::wait);
    }
}
