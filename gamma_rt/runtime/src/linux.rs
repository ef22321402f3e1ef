//! What only Linux offers: the environment of other processes, and a stack that can still grow.

use crate::os::{close, map_path, open, pread};
use core::ffi::{c_int, c_long};
use core::ptr::NonNull;

const READ_ONLY: c_int = 0;
const MOST_ANCESTORS: usize = 64;

extern "C" {
    fn getppid() -> c_int;
    fn getsid(process: c_int) -> c_int;
}

/// Maps the slot of the nearest ancestor that was started with one. An orphan is adopted by the
/// test's launcher, or else is usually still in the session of the test.
pub fn map_ancestors_slot() -> Option<NonNull<u8>> {
    // SAFETY: neither takes a pointer.
    let (parent, leader) = unsafe { (getppid(), getsid(0)) };
    core::iter::successors(Some(parent as u32), |process| parent_of(*process))
        .take(MOST_ANCESTORS)
        .chain([leader as u32])
        .find_map(map_slot_of)
}

fn parent_of(process: u32) -> Option<u32> {
    let mut status = ProcessFile::open(process, b"/status")?;
    skip_past(&mut status, b"\nPPid:\t")?;
    let digits = status.take_while(u8::is_ascii_digit);
    Some(digits.fold(0, |number, digit| number * 10 + u32::from(digit - b'0')))
}

/// A launcher has the slot among its arguments, since Landlock hides its environment from a test.
fn map_slot_of(process: u32) -> Option<NonNull<u8>> {
    map_slot_in(process, b"/environ").or_else(|| map_slot_in(process, b"/cmdline"))
}

fn map_slot_in(process: u32, file: &[u8]) -> Option<NonNull<u8>> {
    let mut environment = core::iter::once(0).chain(ProcessFile::open(process, file)?);
    skip_past(&mut environment, b"\0GAMMA_SLOT=")?;
    let mut path = [0; 4097];
    for (to, byte) in path.iter_mut().zip(environment.take(4096)) {
        *to = byte;
    }
    // SAFETY: the last byte is still a NUL.
    unsafe { map_path(path.as_ptr().cast()) }
}

/// The first byte of `text` must not come again in it.
fn skip_past(bytes: &mut impl Iterator<Item = u8>, text: &[u8]) -> Option<()> {
    let mut matched = 0;
    while let Some(wanted) = text.get(matched) {
        let byte = bytes.next()?;
        matched = if byte == *wanted {
            matched + 1
        } else {
            usize::from(text.first() == Some(&byte))
        };
    }
    Some(())
}

/// The bytes of a file in `/proc/<process>`.
struct ProcessFile {
    file: c_int,
    offset: c_long,
    buffer: [u8; 1024],
    unread: core::ops::Range<usize>,
}

impl ProcessFile {
    fn open(process: u32, name: &[u8]) -> Option<Self> {
        let places = (0..=process.checked_ilog10()?).rev();
        let digits = places.map(|place| b'0' + (process / 10u32.pow(place).max(1) % 10) as u8);
        let bytes = b"/proc/".iter().copied().chain(digits);
        let mut path = [0u8; 32];
        for (to, byte) in path.iter_mut().zip(bytes.chain(name.iter().copied())) {
            *to = byte;
        }
        // SAFETY: the longest path has 24 bytes, so it ends in a NUL.
        let file = unsafe { open(path.as_ptr().cast(), READ_ONLY) };
        (file >= 0).then(|| Self {
            file,
            offset: 0,
            buffer: [0; 1024],
            unread: 0..0,
        })
    }
}

impl Iterator for ProcessFile {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        if self.unread.is_empty() {
            let (into, size) = (self.buffer.as_mut_ptr().cast(), self.buffer.len());
            // SAFETY: `pread` fills a buffer of the length given.
            let count =
                usize::try_from(unsafe { pread(self.file, into, size, self.offset) }).ok()?;
            self.offset += count as c_long;
            self.unread = 0..count;
        }
        self.buffer.get(self.unread.next()?).copied()
    }
}

impl Drop for ProcessFile {
    fn drop(&mut self) {
        // SAFETY: takes no pointer.
        unsafe { close(self.file) };
    }
}

/// Lets the main thread's stack grow to `bytes`. Other threads take theirs from `RUST_MIN_STACK`.
#[cfg(target_pointer_width = "64")]
pub fn reserve_stack(bytes: u64) {
    const STACK: c_int = 3;
    extern "C" {
        fn getrlimit(resource: c_int, limits: *mut [u64; 2]) -> c_int;
        fn setrlimit(resource: c_int, limits: *const [u64; 2]) -> c_int;
    }
    let mut limits = [0; 2];
    // SAFETY: an `rlimit` is the soft limit and then the hard one.
    unsafe {
        if bytes > 0 && getrlimit(STACK, &mut limits) == 0 && limits[0] < bytes {
            setrlimit(STACK, &[bytes.min(limits[1]), limits[1]]);
        }
    }
}
