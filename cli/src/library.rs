//! The exported C functions, with their statuses as errors.

use anyhow::Result;
use openclruntime::config::Settings;
use openclruntime::device::Device;
use openclruntime::ffi::*;
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;
use openclruntime::{Error, ErrorKind};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};

pub fn ok(status: c_int) -> Result<()> {
    let kind = match status {
        OCLRT_OK => return Ok(()),
        OCLRT_ERROR_UNSUPPORTED => ErrorKind::Unsupported,
        _ => ErrorKind::Invalid,
    };
    // SAFETY: the library keeps the message until this thread's next failure.
    let message = unsafe { CStr::from_ptr(oclrt_last_error()) };
    Err(Error::new(kind, message.to_string_lossy()).into())
}

/// Drops the library's notes, of which each of the many runtimes would print one.
pub fn log_warnings_only() {
    unsafe extern "C" fn print(level: c_int, message: *const c_char, _: *mut c_void) {
        if level == OCLRT_LOG_WARNING {
            // SAFETY: the message lives during this call.
            let message = unsafe { CStr::from_ptr(message) };
            eprintln!("OpenCLRunTime warning: {}", message.to_string_lossy());
        }
    }
    // SAFETY: the callback needs no context.
    unsafe { oclrt_set_log_callback(Some(print), null_mut()) }
}

/// Ordinary heap memory, as a host code has it.
pub struct Heap {
    _words: Vec<u64>,
    /// Valid while `self` lives.
    pub memory: HostMemory,
}

impl Heap {
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory is ours, and `&mut self` keeps it from being lent twice.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_ptr(), self.memory.size()) }
    }

    pub fn new(bytes: usize) -> Self {
        let mut words = vec![0_u64; bytes.div_ceil(8)];
        // SAFETY: the words stay where they are, and are reached through this alone.
        let memory = unsafe { HostMemory::new(NonNull::from(&mut words[..]).cast(), bytes) };
        Self {
            _words: words,
            memory,
        }
    }
}

/// The arguments of the seven `OpenCLRunTime_*` functions, on level 0.
pub struct Entries([Vec<c_int>; 3]);

impl Entries {
    /// These timelevels of the first `variables` variables.
    pub fn new(variables: usize, timelevels: &[c_int]) -> Self {
        let pairs = (0..variables as c_int).flat_map(|variable| {
            timelevels
                .iter()
                .map(move |&timelevel| (variable, timelevel))
        });
        let (numbers, timelevels): (Vec<_>, Vec<_>) = pairs.unzip();
        Self([numbers, vec![0; timelevels.len()], timelevels])
    }
}

type List = *const c_int;
pub type Plain = unsafe extern "C" fn(*const c_void, List, List, List, c_int) -> c_int;
type Moving =
    unsafe extern "C" fn(*const c_void, List, List, List, c_int, Option<&mut c_int>) -> c_int;

/// Destroying it is collective, so it is not left to `Drop`.
pub struct Runtime {
    pub handle: *mut oclrt_runtime,
    arrays: RefCell<Vec<Heap>>,
}

impl Runtime {
    /// Works in the context and queue of `device`.
    pub fn create(settings: &Settings, comm: Option<i32>, device: &Device) -> Result<Self> {
        let parameters = CString::new(settings.to_string())?;
        let options = oclrt_options {
            parameters: parameters.as_ptr(),
            communicator: comm.as_ref().map_or(null(), |handle| handle),
            context: device.context(),
            queue: device.queue.get(),
            ..Default::default()
        };
        let mut handle = null_mut();
        // SAFETY: all that the options point to outlives the call.
        ok(unsafe { oclrt_create(Some(&options), Some(&mut handle)) })?;
        Ok(Self {
            handle,
            arrays: RefCell::default(),
        })
    }

    pub fn destroy(self) -> Result<()> {
        ok(oclrt_destroy(self.handle))
    }

    pub fn finish(&self) -> Result<()> {
        ok(oclrt_finish(self.handle))
    }

    /// `blocks`, unless empty, replaces the library's own decomposition.
    pub fn decompose(&self, mut domain: oclrt_domain, blocks: &[oclrt_owned_box]) -> Result<()> {
        domain.blocks = blocks.first().map_or(null(), |_| blocks.as_ptr());
        domain.block_count = blocks.len().try_into()?;
        // SAFETY: the list has that many blocks.
        ok(unsafe { oclrt_decompose(self.handle, 0, Some(&domain)) })
    }

    pub fn blocks(&self) -> Result<Vec<oclrt_block>> {
        let mut count = 0;
        ok(oclrt_get_block_count(self.handle, 0, Some(&mut count)))?;
        let block = |number| {
            let mut block = oclrt_block::default();
            ok(oclrt_get_block(self.handle, 0, number, Some(&mut block))).map(|()| block)
        };
        (0..count).map(block).collect()
    }

    pub fn add_variable(&self, name: &str, mut variable: oclrt_variable) -> Result<c_int> {
        let (name, mut number) = (CString::new(name)?, 0);
        variable.name = name.as_ptr();
        // SAFETY: the name outlives the call.
        ok(unsafe { oclrt_add_variable(self.handle, Some(&variable), Some(&mut number)) })?;
        Ok(number)
    }

    /// Gives the array heap memory that lives as long as the runtime.
    pub fn register(&self, array: oclrt_array, bytes: usize, may_pin: bool) -> Result<HostMemory> {
        let heap = Heap::new(bytes);
        let memory = heap.memory;
        self.arrays.borrow_mut().push(heap);
        self.bind(array, memory, may_pin).map(|()| memory)
    }

    /// Takes an array's device memory away. `memory` is what [`Self::register`] gave for it.
    pub fn register_anew(&self, array: oclrt_array, memory: HostMemory) -> Result<()> {
        ok(oclrt_unregister(self.handle, array))?;
        self.bind(array, memory, true)
    }

    fn bind(&self, array: oclrt_array, memory: HostMemory, may_pin: bool) -> Result<()> {
        let storage = oclrt_storage {
            host: memory.as_ptr().cast(),
            stays_allocated: may_pin.into(),
            ..Default::default()
        };
        // SAFETY: the memory is freed only after the runtime's last call.
        ok(unsafe { oclrt_register(self.handle, array, Some(&storage)) })
    }

    pub fn access(&self, array: oclrt_array, side: c_int, intent: c_int) -> Result<()> {
        ok(oclrt_access(self.handle, array, side, intent, None))
    }

    pub fn view(&self, array: oclrt_array, side: c_int, intent: c_int) -> Result<oclrt_view> {
        let mut view = oclrt_view::default();
        let target = Some(&mut view);
        ok(oclrt_get_view(
            self.handle,
            array,
            side,
            intent,
            None,
            target,
        ))
        .map(|()| view)
    }

    pub fn call(&self, function: Plain, entries: &Entries) -> Result<()> {
        let [vars, rls, tls] = entries.0.each_ref().map(|list| list.as_ptr());
        // SAFETY: the three lists are of one length.
        ok(unsafe {
            function(
                self.handle.cast(),
                vars,
                rls,
                tls,
                entries.0[0].len() as c_int,
            )
        })
    }

    pub fn call_moving(&self, function: Moving, entries: &Entries) -> Result<()> {
        let [vars, rls, tls] = entries.0.each_ref().map(|list| list.as_ptr());
        let count = entries.0[0].len() as c_int;
        // SAFETY: the three lists are of one length.
        ok(unsafe { function(self.handle.cast(), vars, rls, tls, count, Some(&mut 0)) })
    }

    /// `mesh` is empty on every rank but 0; likewise in [`Self::gather`].
    pub fn distribute(&self, variable: c_int, mesh: &[u8]) -> Result<()> {
        let array = oclrt_array {
            variable,
            ..Default::default()
        };
        // SAFETY: the mesh has that many bytes.
        ok(unsafe { oclrt_distribute(self.handle, array, 0, mesh.as_ptr().cast(), mesh.len()) })
    }

    pub fn gather(&self, variable: c_int, mesh: &mut [u8]) -> Result<()> {
        let array = oclrt_array {
            variable,
            ..Default::default()
        };
        // SAFETY: the mesh has that many bytes.
        ok(unsafe { oclrt_gather(self.handle, array, 0, mesh.as_mut_ptr().cast(), mesh.len()) })
    }

    /// # Safety
    /// Both views describe live memory.
    pub unsafe fn copy(&self, from: &oclrt_view, part: &Region, to: &oclrt_view) -> Result<()> {
        let part = oclrt_box {
            lo: part.lo,
            hi: part.hi,
        };
        // SAFETY: the caller vouches for the views.
        ok(unsafe { oclrt_copy(self.handle, Some(from), Some(&part), Some(to), null()) })
    }

    /// Sets `target` to the sum of the arrays times their factors.
    pub fn combine<const N: usize>(
        &self,
        target: oclrt_array,
        terms: &[(oclrt_array, f64); N],
    ) -> Result<()> {
        let (sources, factors) = (terms.map(|term| term.0), terms.map(|term| term.1));
        // SAFETY: both lists have that many entries.
        ok(unsafe {
            oclrt_combine(
                self.handle,
                target,
                0.0,
                sources.as_ptr(),
                factors.as_ptr(),
                N as c_int,
            )
        })
    }

    pub fn create_kernel(&self, source: &str, name: &CStr) -> Result<c_int> {
        let (source, mut kernel) = (CString::new(source)?, 0);
        // SAFETY: both strings outlive the call.
        ok(unsafe {
            oclrt_kernel_create(
                self.handle,
                source.as_ptr(),
                name.as_ptr(),
                null(),
                Some(&mut kernel),
            )
        })?;
        Ok(kernel)
    }

    /// The arguments are arrays and numbers.
    pub fn run_kernel(
        &self,
        kernel: c_int,
        range: &oclrt_box,
        arguments: &[oclrt_argument],
    ) -> Result<()> {
        let (list, count) = (arguments.as_ptr(), arguments.len() as c_int);
        // SAFETY: the list has that many arguments, which hold no pointers.
        ok(unsafe { oclrt_kernel_run(self.handle, kernel, Some(range), null(), list, count) })
    }

    pub fn inner_and_rim(
        &self,
        array: oclrt_array,
        widths: [[i64; 2]; 3],
    ) -> Result<(oclrt_box, Vec<oclrt_box>)> {
        let (mut inner, mut count) = (oclrt_box::default(), 0);
        let mut rim = vec![inner; OCLRT_MAX_RIM_BOXES as usize];
        // SAFETY: there are six widths, and the rim has the room that the function asks for.
        ok(unsafe {
            oclrt_get_inner_and_rim(
                self.handle,
                array,
                widths.as_ptr().cast(),
                Some(&mut inner),
                rim.as_mut_ptr(),
                Some(&mut count),
            )
        })?;
        rim.truncate(count as usize);
        Ok((inner, rim))
    }

    /// An exchange of the first `variables` variables with all 26 neighbours.
    pub fn create_exchange(&self, variables: usize) -> Result<c_int> {
        let field = |variable| oclrt_field {
            variable,
            ..Default::default()
        };
        let (count, mut exchange) = (variables.try_into()?, 0);
        let fields: Vec<_> = (0..count).map(field).collect();
        // SAFETY: the list has that many fields, which hold no pointers.
        ok(unsafe {
            oclrt_exchange_create(
                self.handle,
                None,
                fields.as_ptr(),
                count,
                Some(&mut exchange),
            )
        })?;
        Ok(exchange)
    }
}
