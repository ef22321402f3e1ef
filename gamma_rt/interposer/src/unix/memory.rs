//! Memory that comes neither from the heap nor from a stack that may be small.

use super::os;
use std::ffi::c_int;

const READABLE_WRITABLE: c_int = 3;
const PRIVATE: c_int = 2;

extern "C" {
    fn mmap(at: usize, size: usize, access: c_int, flags: c_int, file: c_int, from: i64)
        -> *mut u8;
    fn munmap(at: *mut u8, size: usize) -> c_int;
}

pub struct Buffer {
    start: *mut u8,
    size: usize,
    used: usize,
}

impl Buffer {
    pub fn new(size: usize) -> Option<Self> {
        // SAFETY: it maps no file, at an address of the system's choice.
        let start = unsafe { mmap(0, size, READABLE_WRITABLE, PRIVATE | os::ANONYMOUS, -1, 0) };
        let used = 0;
        (start as isize != -1).then(|| Self { start, size, used })
    }

    /// What has not been used yet. It starts as zeros.
    pub fn rest(&mut self) -> &mut [u8] {
        // SAFETY: this is inside the mapping.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(self.used), self.size - self.used) }
    }

    pub fn advance(&mut self, count: usize) {
        self.used = self.size.min(self.used + count);
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.rest()[..bytes.len()].copy_from_slice(bytes);
        self.advance(bytes.len());
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: as in `rest`.
        unsafe { std::slice::from_raw_parts(self.start, self.used) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the mapping any more.
        unsafe { munmap(self.start, self.size) };
    }
}
