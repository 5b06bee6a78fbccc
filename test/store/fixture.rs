//! Runtimes for each setting, and arrays of the test's own.

use fastrand::Rng;
use openclruntime::comm::Comm;
use openclruntime::config::ParameterFile;
use openclruntime::geometry::{ComponentOrder, Layout, Region};
use openclruntime::host::{ElementType, HostMemory, Key};
use openclruntime::standalone::{BlockShape, Simulation, Storage, Variable};
use openclruntime::store::{Entry, EntryPoint};
use openclruntime::{ErrorKind, Result};
use std::array::from_fn;
use std::ptr::NonNull;

pub const MODELS: [&str; 4] = ["copy", "map", "always-mapped", "auto"];
pub const METHODS: [&str; 6] = ["auto", "direct", "staged", "zero-copy", "mixed", "mapped"];

pub fn try_start(settings: &[(&str, &str)]) -> Result<Simulation> {
    let lines = settings
        .iter()
        .map(|(name, value)| format!("OpenCLRunTime::{name} = \"{value}\"\n"));
    Simulation::new(
        Comm::serial(),
        ParameterFile::parse(&lines.collect::<String>(), "test")?,
    )
}

pub fn under_copy() -> Simulation {
    try_start(&[("memory_model", "copy")]).unwrap()
}

/// Runs `test` under `copy` with every transfer method, and under every other model.
pub fn in_every_setting(test: impl Fn(&mut Simulation)) {
    let methods = METHODS.map(|method| ("copy", method));
    for (model, method) in methods
        .into_iter()
        .chain(MODELS[1..].iter().map(|&model| (model, "auto")))
    {
        if let Some(mut simulation) = start_or_skip(model, method) {
            test(&mut simulation);
        }
    }
}

/// `None` for the settings that only some devices allow.
pub fn start_or_skip(model: &str, method: &str) -> Option<Simulation> {
    match try_start(&[
        ("memory_model", model),
        ("transfer_method", method),
        ("host_threads", "3"),
    ]) {
        Ok(simulation) => {
            let device = &simulation.runtime.store.device.info;
            println!("model {model}, method {method} on {device}");
            Some(simulation)
        }
        Err(error)
            if error.kind == ErrorKind::Unsupported
                && (model == "always-mapped" || ["zero-copy", "mapped"].contains(&method)) =>
        {
            eprintln!("skipped: {error}");
            None
        }
        Err(error) => panic!("{error}"),
    }
}

pub fn entry(key: Key) -> Entry {
    Entry {
        variable: key.variable as i32,
        level: key.level as i32,
        timelevel: key.timelevel as i32,
    }
}

pub fn call(simulation: &mut Simulation, entry_point: EntryPoint, keys: &[Key]) -> bool {
    simulation
        .call(
            entry_point,
            &keys.iter().copied().map(entry).collect::<Vec<_>>(),
        )
        .unwrap()
}

/// A block with the same ghosts on every face, all open.
pub fn open_block(size: [i64; 3], ghost: i64) -> BlockShape {
    BlockShape {
        size,
        ghost: [[ghost; 2]; 3],
        open: [[true; 2]; 3],
        offset: [0; 3],
    }
}

/// Timelevel 0 of a new variable of doubles on block 0 of level 0, with arrays of the library's.
pub fn doubles(simulation: &mut Simulation, name: &str, timelevels: u32) -> Key {
    let variable = simulation
        .mesh
        .add_variable(Variable {
            timelevels,
            ..Variable::new(name, ElementType::F64)
        })
        .unwrap();
    simulation.allocate_all(variable, 0).unwrap();
    Key {
        variable,
        ..Key::default()
    }
}

pub fn random_box(rng: &mut Rng, within: [i64; 4]) -> Region {
    let ranges = within.map(|n| {
        let lo = rng.i64(0..n);
        if rng.u8(0..3) == 0 {
            [0, n]
        } else {
            [lo, rng.i64(lo + 1..=n)]
        }
    });
    Region::new(ranges.map(|range| range[0]), ranges.map(|range| range[1]))
}

pub fn random_order(rng: &mut Rng) -> ComponentOrder {
    [ComponentOrder::Last, ComponentOrder::First][rng.usize(0..2)]
}

/// The largest page that Linux commonly has.
#[repr(C, align(65536))]
struct Page([u8; 65536]);

/// A padded array in plain memory.
#[derive(Clone)]
pub struct Plain {
    words: Vec<u64>,
    pub layout: Layout,
    pub allocated: [i64; 4],
}

impl Plain {
    pub fn random(
        rng: &mut Rng,
        element_size: usize,
        extent: [i64; 4],
        order: ComponentOrder,
    ) -> Self {
        let allocated = from_fn(|axis| extent[axis] + rng.i64(-3..3).max(0));
        Self::new(
            rng,
            Layout::padded(element_size, extent, allocated, order).unwrap(),
            allocated,
        )
    }

    pub fn new(rng: &mut Rng, layout: Layout, allocated: [i64; 4]) -> Self {
        let words = std::iter::repeat_with(|| rng.u64(..)).take(layout.span().div_ceil(8) as usize);
        Self {
            words: words.collect(),
            layout,
            allocated,
        }
    }

    pub fn memory(&mut self) -> HostMemory {
        let start = NonNull::new(self.words.as_mut_ptr().cast()).unwrap();
        // SAFETY: each test keeps its arrays until it has unregistered them.
        unsafe { HostMemory::new(start, self.layout.span() as usize) }
    }

    pub fn storage(&mut self, lifetime_known: bool) -> Storage {
        Storage::Host {
            memory: self.memory(),
            lifetime_known,
        }
    }

    /// Keeps the address and the values, but in other physical pages, which a pin would miss.
    pub fn replace_pages(&mut self) {
        let values = self.words.clone();
        // SAFETY: any bytes are a page.
        let (_, pages, _) = unsafe { self.words.align_to_mut::<Page>() };
        if !pages.is_empty() {
            // SAFETY: the pages are this array's alone, and merely become zero.
            let status = unsafe {
                libc::madvise(
                    pages.as_mut_ptr().cast(),
                    size_of_val(pages),
                    libc::MADV_DONTNEED,
                )
            };
            assert_eq!(status, 0);
        }
        self.words.copy_from_slice(&values);
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn at(&self, point: [i64; 4]) -> &[u8] {
        &self.bytes()[self.layout.offset_of(point) as usize..]
            [..self.layout.element_size() as usize]
    }

    pub fn at_mut(&mut self, point: [i64; 4]) -> &mut [u8] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        &mut bytes[self.layout.offset_of(point) as usize..][..self.layout.element_size() as usize]
    }

    pub fn take_from(&mut self, other: &Self, points: impl Iterator<Item = [i64; 4]>) {
        points.for_each(|point| self.at_mut(point).copy_from_slice(other.at(point)));
    }

    #[track_caller]
    pub fn assert_same(&self, expected: &Self, mut points: impl Iterator<Item = [i64; 4]>) {
        assert_eq!(
            points.find(|&point| self.at(point) != expected.at(point)),
            None,
            "a wrong value in {:?}",
            self.layout
        );
    }
}
