//! Device buffers.

use super::Device;
use super::handle::{Check, Handle};
use crate::error::ensure;
use crate::host::HostMemory;
use crate::{Error, ErrorKind, Result};
use opencl3::memory as cl;
use opencl3::types::{cl_context, cl_int, cl_mem, cl_mem_flags};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a buffer on a host's array must be aligned to, which OpenCL leaves to its maker. On a
/// device that shares host memory, the copy kernel moves this many bytes at once.
pub const HOST_ALIGNMENT: usize = 8;

static BYTES_ON_DEVICES: AtomicU64 = AtomicU64::new(0);

/// The size of all live buffers that this process has made here in devices' own memory. That
/// leaves out those on host memory, and the caller's.
pub fn bytes_on_devices() -> u64 {
    BYTES_ON_DEVICES.load(Relaxed)
}

/// One buffer's part of [`bytes_on_devices`].
#[derive(Debug)]
struct Counted(u64);

impl Drop for Counted {
    fn drop(&mut self) {
        BYTES_ON_DEVICES.fetch_sub(self.0, Relaxed);
    }
}

/// A shared reference to a `cl_mem`.
#[derive(Clone, Debug)]
pub struct Buffer {
    handle: Arc<(Handle, Counted)>,
    size: u64,
    flags: cl_mem_flags,
    is_sub_buffer: bool,
}

impl Buffer {
    fn new(raw: cl_mem, size: u64, flags: cl_mem_flags, is_counted: bool) -> Self {
        let counted = Counted(if is_counted { size } else { 0 });
        BYTES_ON_DEVICES.fetch_add(counted.0, Relaxed);
        Self {
            handle: Arc::new((Handle::new(raw, cl::release_mem_object), counted)),
            size,
            flags,
            is_sub_buffer: false,
        }
    }

    /// Whether the host may map it to read and write, with no effect on an array of its own.
    /// A sub-buffer may overlap another buffer of its batch, and then only one could be mapped.
    pub fn is_mappable(&self) -> bool {
        let limits =
            cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;
        !self.is_sub_buffer && self.flags & (limits | cl::CL_MEM_USE_HOST_PTR) == 0
    }

    pub fn get(&self) -> cl_mem {
        self.handle.0.get()
    }

    pub fn size(&self) -> u64 {
        self.size
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Device {
    /// Device memory that is really there: drivers otherwise report a lack only at first use.
    pub fn allocate(&self, size: u64) -> Result<Buffer> {
        let limit = self.info.max_allocation;
        ensure!(
            size <= limit,
            OutOfMemory,
            "{size} bytes are more than the device's largest allocation, {limit} bytes"
        );
        let buffer = self.create_buffer(0, size.max(1), null_mut())?;
        self.queue.finish()?;
        let touched = self
            .queue
            .fill(&buffer, 0, 1, &[0])
            .and_then(|()| self.queue.finish());
        touched.map_err(|error| Error::new(ErrorKind::OutOfMemory, error.message))?;
        Ok(buffer)
    }

    /// A buffer that starts as a copy of `values`, for kernels to read.
    pub fn constants<T: bytemuck::NoUninit>(&self, values: &[T]) -> Result<Buffer> {
        let flags = cl::CL_MEM_READ_ONLY | cl::CL_MEM_COPY_HOST_PTR;
        self.create_buffer(
            flags,
            size_of_val(values) as u64,
            values.as_ptr().cast_mut().cast(),
        )
    }

    /// A buffer whose storage is the host's array, which must outlive it and its commands.
    pub fn buffer_on(&self, memory: HostMemory) -> Result<Buffer> {
        self.create_buffer(
            cl::CL_MEM_USE_HOST_PTR,
            memory.size() as u64,
            memory.as_ptr().cast(),
        )
    }

    /// Shares a buffer of the caller's.
    ///
    /// # Safety
    /// `raw` must be a live `cl_mem`.
    pub unsafe fn adopt_buffer(&self, raw: cl_mem) -> Result<Buffer> {
        let info = |name| cl::get_mem_object_info(raw, name).check("clGetMemObjectInfo");
        let context = isize::from(info(cl::CL_MEM_CONTEXT)?) as cl_context;
        ensure!(
            context == self.context(),
            Invalid,
            "the buffer belongs to another OpenCL context than the runtime's"
        );
        if self.info.shares_host_memory {
            let host = isize::from(info(cl::CL_MEM_HOST_PTR)?) as usize;
            ensure!(
                host.is_multiple_of(HOST_ALIGNMENT),
                Invalid,
                "the buffer stands on host memory at {host:#x}, which must be a multiple of {HOST_ALIGNMENT}"
            );
        }
        let size = usize::from(info(cl::CL_MEM_SIZE)?) as u64;
        let flags = info(cl::CL_MEM_FLAGS)?.into();
        let is_sub_buffer = isize::from(info(cl::CL_MEM_ASSOCIATED_MEMOBJECT)?) != 0;
        // SAFETY: the caller vouches for the buffer.
        unsafe { cl::retain_mem_object(raw) }.check("clRetainMemObject")?;
        Ok(Buffer {
            is_sub_buffer,
            ..Buffer::new(raw, size, flags, false)
        })
    }

    pub(super) fn create_buffer(
        &self,
        flags: cl_mem_flags,
        size: u64,
        host: *mut c_void,
    ) -> Result<Buffer> {
        // SAFETY: each caller passes `size` bytes at `host` exactly when its flags ask for them.
        let raw = unsafe { cl::create_buffer(self.context(), flags, size as usize, host) };
        let is_on_host = flags & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR) != 0;
        Ok(Buffer::new(
            raw.check("clCreateBuffer")?,
            size,
            flags,
            !is_on_host,
        ))
    }

    /// A buffer that lives in pinned host memory, by the extension `cl_nv_create_buffer`.
    pub(super) fn create_buffer_in_host_nv(&self, size: u64) -> Result<Buffer> {
        type Create = unsafe extern "C" fn(
            cl_context,
            cl_mem_flags,
            u64,
            usize,
            *mut c_void,
            *mut cl_int,
        ) -> cl_mem;
        const CL_MEM_LOCATION_HOST_NV: u64 = 1;
        let address = cl3::load_library().as_ref().ok().and_then(|loader| {
            loader.clGetExtensionFunctionAddressForPlatform(
                self.info.platform_id(),
                c"clCreateBufferNV".as_ptr(),
            )
        });
        let address = address.unwrap_or(null_mut());
        ensure!(
            !address.is_null(),
            Unsupported,
            "the driver has no clCreateBufferNV"
        );
        let mut status = 0;
        // SAFETY: this is the function's signature in the extension's specification.
        let raw = unsafe {
            let create = std::mem::transmute::<*mut c_void, Create>(address);
            create(
                self.context(),
                cl::CL_MEM_READ_WRITE,
                CL_MEM_LOCATION_HOST_NV,
                size as usize,
                null_mut(),
                &mut status,
            )
        };
        let raw = if status == 0 { Ok(raw) } else { Err(status) };
        Ok(Buffer::new(
            raw.check("clCreateBufferNV")?,
            size,
            cl::CL_MEM_READ_WRITE,
            false,
        ))
    }
}
