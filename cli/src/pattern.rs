//! Values that tell each global cell from the others, painted and checked on either side.
//! They are whole numbers below 2^20, so that short sums of them are exact in any precision.

use crate::library::Heap;
use anyhow::Result;
use openclruntime::device::{Buffer, Device, Kernel, Rect};
use openclruntime::host::HostMemory;
use rayon::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// Each salt gives other values; 0 leaves the points alone.
pub type Salt = u32;

/// A salt for the ghosts, one for the layer that neighbours need, and one for the core.
#[derive(Clone, Copy)]
pub struct Salts(pub [Salt; 3]);

impl Salts {
    pub fn everywhere(salt: Salt) -> Self {
        Self([salt; 3])
    }

    pub fn ghosts_and_owned(ghosts: Salt, owned: Salt) -> Self {
        Self([ghosts, owned, owned])
    }
}

/// Where an array lies in a periodic domain. It has no padding, and its components come last.
#[derive(Clone, Copy)]
pub struct Place {
    /// Points in x, y, z and component.
    pub extent: [i64; 4],
    /// The global index of the first point, and the number of its component.
    pub origin: [i64; 4],
    pub period: [i64; 3],
    pub ghost: i64,
    pub element_size: usize,
}

impl Place {
    pub fn bytes(&self) -> usize {
        self.extent.iter().product::<i64>() as usize * self.element_size
    }

    pub fn real_type(&self) -> &'static str {
        if self.element_size == 4 {
            "float"
        } else {
            "double"
        }
    }

    /// The origin, moved by whole periods so that it is not negative.
    fn wrapped_origin(&self) -> [i64; 4] {
        let [x, y, z] = [0, 1, 2].map(|axis| self.origin[axis].rem_euclid(self.period[axis]));
        [x, y, z, self.origin[3]]
    }

    /// The values of the array's `row`-th row along x, each with its position there.
    pub fn row(&self, row: i64, salts: Salts) -> impl Iterator<Item = (usize, f32)> {
        let ([nx, ny, nz, _], [px, py, pz]) = (self.extent, self.period);
        let (y, z, component) = (row % ny, row / ny % nz, row / ny / nz);
        let [x0, y0, z0, first] = self.wrapped_origin();
        let start = (((first + component) * pz + (z0 + z) % pz) * py + (y0 + y) % py) * px;
        let (row_depth, ghost) = (y.min(ny - 1 - y).min(z).min(nz - 1 - z), self.ghost);
        (0..nx).filter_map(move |x| {
            let depth = row_depth.min(x).min(nx - 1 - x);
            let salt = salts.0[usize::from(depth >= ghost) + usize::from(depth >= 2 * ghost)];
            let cell = || start as u32 as u64 + u64::from((x0 + x) as u32 % px as u32);
            (salt != 0).then(|| (x as usize, value(cell() as u32, salt)))
        })
    }

    /// Adds up what `visit` gives for each row of the array in `memory` and its number.
    fn sum_over_rows(
        &self,
        memory: HostMemory,
        visit: impl Fn(i64, &mut [u8]) -> u64 + Sync,
    ) -> u64 {
        let array = memory.part(0, self.bytes());
        // SAFETY: the memory is live, and the tool visits it only while nothing else does.
        let bytes = unsafe { std::slice::from_raw_parts_mut(array.as_ptr(), array.size()) };
        let rows = bytes.par_chunks_mut(self.extent[0] as usize * self.element_size);
        let rows = rows.with_min_len(256).enumerate();
        rows.map(|(number, row)| visit(number as i64, row)).sum()
    }

    /// Makes the system give the array its pages.
    pub fn touch(&self, memory: HostMemory) {
        self.sum_over_rows(memory, |_, row| {
            row.fill(0);
            0
        });
    }

    pub fn paint_host(&self, memory: HostMemory, salts: Salts) {
        self.sum_over_rows(memory, |number, row| {
            for (x, value) in self.row(number, salts) {
                match self.element_size {
                    4 => bytemuck::cast_slice_mut(row)[x] = value,
                    _ => bytemuck::cast_slice_mut(row)[x] = f64::from(value),
                }
            }
            0
        });
    }

    pub fn count_wrong_on_host(&self, memory: HostMemory, salts: Salts) -> u64 {
        self.sum_over_rows(memory, |number, row| {
            let is_wrong = |&(x, value): &(usize, f32)| match self.element_size {
                4 => bytemuck::cast_slice::<_, f32>(row)[x] != value,
                _ => bytemuck::cast_slice::<_, f64>(row)[x] != f64::from(value),
            };
            self.row(number, salts).filter(is_wrong).count() as u64
        })
    }
}

fn value(cell: u32, salt: Salt) -> f32 {
    let hash = cell.wrapping_add(salt.wrapping_mul(0x9E37_79B9));
    let hash = hash.wrapping_mul(0x85EB_CA6B);
    ((hash ^ hash >> 15).wrapping_mul(0xC2B2_AE35) >> 12) as f32
}

#[derive(Clone)]
pub struct DeviceArray {
    pub buffer: Buffer,
    pub offset: u64,
    /// Whether a point's components lie side by side after all.
    pub components_first: bool,
    pub place: Place,
}

/// Paints and checks on the device, where large arrays take no time.
#[derive(Default)]
pub struct Painter(RefCell<HashMap<&'static str, Kernel>>);

impl Painter {
    pub fn paint(&self, device: &Device, arrays: &[DeviceArray], salts: Salts) -> Result<()> {
        for array in arrays {
            self.visit(device, array, salts, None)?;
        }
        Ok(device.queue.finish()?)
    }

    pub fn count_wrong(
        &self,
        device: &Device,
        arrays: &[DeviceArray],
        salts: Salts,
    ) -> Result<u64> {
        let (counter, count) = (device.allocate(4)?, Heap::new(4));
        device.queue.fill(&counter, 0, 4, &[0])?;
        for array in arrays {
            self.visit(device, array, salts, Some(&counter))?;
        }
        let whole = Rect::contiguous(0, 0, 4);
        device.queue.read(&counter, count.memory, &whole)?.wait()?;
        Ok(bytemuck::pod_read_unaligned::<u32>(&count.memory.to_vec()).into())
    }

    fn visit(
        &self,
        device: &Device,
        array: &DeviceArray,
        salts: Salts,
        wrong: Option<&Buffer>,
    ) -> Result<()> {
        let (place, mut kernels) = (&array.place, self.0.borrow_mut());
        let kernel = match kernels.entry(place.real_type()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let options = format!("-DREAL={}", new.key());
                let program = device.build("the pattern", include_str!("pattern.cl"), &options)?;
                new.insert(program.kernel("visit")?)
            }
        };
        let ([px, py, pz], [ghosts, layer, core]) = (place.period, salts.0);
        let vectors = [
            place.extent,
            place.wrapped_origin(),
            [px, py, pz, place.ghost],
        ];
        kernel.set_buffer(0, Some(&array.buffer))?;
        kernel.set_value(1, &array.offset)?;
        for (index, vector) in (2..).zip(vectors) {
            kernel.set_value(index, &vector.map(|entry| entry as i32))?;
        }
        kernel.set_value(5, &[ghosts, layer, core, array.components_first.into()])?;
        kernel.set_buffer(6, wrong)?;
        let [nx, ny, nz, components] = place.extent.map(|count| count as usize);
        let group = kernel.max_group_size.min(64);
        let size = [(nx * ny).next_multiple_of(group), nz, components];
        Ok(device.queue.launch(kernel, size, Some([group, 1, 1]))?)
    }
}
