//! A store on the default device, with arrays of its own.
#![allow(dead_code, reason = "each test program uses a part")]

use openclruntime::config::{MemoryModel, Settings};
use openclruntime::device::{Device, DeviceKind, HostAllocation, all_devices, choose_device};
use openclruntime::geometry::{ComponentOrder, Layout};
use openclruntime::host::{ElementType, HostArray, Key};
use openclruntime::store::{Intent, Side, Store};
use std::sync::Arc;

pub const MODELS: [MemoryModel; 2] = [MemoryModel::Copy, MemoryModel::Map];

pub fn open_device() -> Device {
    let mut devices = all_devices().unwrap();
    let chosen = choose_device(&devices, &Settings::default(), 0).unwrap();
    Device::open(devices.swap_remove(chosen)).unwrap()
}

pub struct Bench {
    /// Dropped before the arrays that it stands on.
    pub store: Store,
    arrays: Vec<HostAllocation>,
}

impl Bench {
    /// Under `copy` any device is treated as a GPU, so that a CPU tests both kinds of launch.
    pub fn new(memory_model: MemoryModel) -> Self {
        Self::posing(memory_model, memory_model == MemoryModel::Copy)
    }

    pub fn posing(memory_model: MemoryModel, as_gpu: bool) -> Self {
        let mut device = open_device();
        if as_gpu {
            device.info.kind = DeviceKind::Gpu;
        }
        let settings = Settings {
            memory_model,
            ..Settings::default()
        };
        let store = Store::new(Arc::new(device), &settings, 1).unwrap();
        Self {
            store,
            arrays: Vec::new(),
        }
    }

    /// A new variable whose memory, padding included, is `values`. It ends where its pages do.
    pub fn add<T: bytemuck::Pod>(
        &mut self,
        element: ElementType,
        layout: Layout,
        values: &[T],
    ) -> Key {
        let key = Key {
            variable: self.arrays.len() as u32,
            ..Key::default()
        };
        let bytes = size_of_val(values);
        let pages = HostAllocation::new(bytes.next_multiple_of(4096)).unwrap();
        let memory = pages.memory().part(pages.memory().size() - bytes, bytes);
        memory.write(bytemuck::cast_slice(values));
        let array = HostArray {
            memory,
            layout,
            element,
            lifetime_known: true,
        };
        self.store
            .bind(key, &format!("v{}", key.variable), array)
            .unwrap();
        self.arrays.push(pages);
        key
    }

    /// The array's whole memory, once the host is current.
    pub fn read<T: bytemuck::Pod>(&mut self, key: Key) -> Vec<T> {
        let access = self.store.whole(key, Intent::Read).unwrap();
        self.store.access(Side::Host, &[access]).unwrap();
        let bytes = self.store.array(key).unwrap().memory.to_vec();
        bytes
            .chunks(size_of::<T>())
            .map(bytemuck::pod_read_unaligned)
            .collect()
    }
}

pub fn dense(element: ElementType, [x, y, z]: [i64; 3]) -> Layout {
    Layout::dense(element.size(), [x, y, z, 1], ComponentOrder::Last).unwrap()
}

/// Seeded values in (-1, 1) that use every bit of a double.
pub fn noise(seed: u64, count: usize) -> Vec<f64> {
    (0..count)
        .map(|n| (n as f64 * 1.7 + seed as f64 * 0.37 + 0.1).sin())
        .collect()
}

pub fn assert_refused<T>(result: openclruntime::Result<T>, words: &[&str]) {
    let message = result.err().expect("this should be refused").message;
    for word in words {
        assert!(message.contains(word), "no {word:?} in: {message}");
    }
}
