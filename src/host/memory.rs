//! A stretch of host memory that someone else owns.

use std::ptr::NonNull;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostMemory {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: this is an address and a length; `new` makes its caller answer for every access.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub const EMPTY: Self = Self {
        start: NonNull::dangling(),
        len: 0,
    };

    /// # Safety
    /// Whenever this value, or a copy of it, is used to move data, the `len` bytes at `start`
    /// must be allocated, and nothing else may be touching those that move.
    pub unsafe fn new(start: NonNull<u8>, len: usize) -> Self {
        Self { start, len }
    }

    /// Lends `bytes` to a call that only reads them, and is done with them when it returns.
    pub(crate) fn with_copy_source<T>(bytes: &[u8], call: impl FnOnce(Self) -> T) -> T {
        call(Self {
            start: NonNull::from(bytes).cast(),
            len: bytes.len(),
        })
    }

    /// Lends `bytes` to a call that is done with them when it returns.
    pub(crate) fn with_copy_target<T>(bytes: &mut [u8], call: impl FnOnce(Self) -> T) -> T {
        call(Self {
            len: bytes.len(),
            start: NonNull::from(bytes).cast(),
        })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn size(&self) -> usize {
        self.len
    }

    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.start.addr().get()..self.start.addr().get() + self.len
    }

    /// The bytes at `offset`, which must lie within this memory.
    #[must_use]
    pub fn part(&self, offset: usize, len: usize) -> Self {
        assert!(offset + len <= self.len, "a part lies outside its memory");
        // SAFETY: the offset is within the allocation, as just checked.
        let start = unsafe { self.start.add(offset) };
        Self { start, len }
    }

    /// Overwrites the start of this memory.
    pub fn write(&self, bytes: &[u8]) {
        let target = self.part(0, bytes.len()).as_ptr();
        // SAFETY: the range was just checked, and `new` vouches for the memory.
        unsafe { std::ptr::copy(bytes.as_ptr(), target, bytes.len()) }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        // SAFETY: `new` vouches for the memory.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.len) }.to_vec()
    }
}
