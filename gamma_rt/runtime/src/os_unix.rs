//! Finding and mapping the slot, through the C library that every test links anyway.

use crate::{MAGIC, NO_SLOT};
use core::ffi::{c_char, c_int, c_long, c_void};
use core::ptr::{self, NonNull};

const READ_WRITE: c_int = 2;
const READABLE_WRITABLE: c_int = 3;
const SHARED: c_int = 1;
const FROM_END: c_int = 2;
const LAST_DESCRIPTOR: c_int = 1023;

extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn close(file: c_int) -> c_int;
    pub fn pread(file: c_int, into: *mut c_void, count: usize, offset: c_long) -> isize;
    fn lseek(file: c_int, offset: c_long, whence: c_int) -> c_long;
    pub fn mmap(
        at: *mut c_void,
        length: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: c_long,
    ) -> *mut c_void;
    fn atoi(digits: *const c_char) -> c_int;
    fn _exit(status: c_int) -> !;
}

pub fn exit(status: i32) -> ! {
    // SAFETY: takes no pointer.
    unsafe { _exit(status) }
}

#[cfg(feature = "constant")]
pub fn allocate(size: usize) -> *mut u8 {
    const PRIVATE: c_int = 2;
    const ANONYMOUS: c_int = match cfg!(any(target_os = "linux", target_os = "android")) {
        true => 0x20,
        false => 0x1000,
    };
    // SAFETY: it maps no file, at an address of the system's choice.
    let at = unsafe {
        mmap(
            ptr::null_mut(),
            size,
            READABLE_WRITABLE,
            PRIVATE | ANONYMOUS,
            -1,
            0,
        )
    };
    if at as isize == -1 {
        exit(NO_SLOT);
    }
    at.cast()
}

/// `GAMMA_SLOT` names the slot. A child started with a cleared environment still inherits a
/// descriptor for it. One that has lost both uses `GAMMA_TREE_SLOT`, which the interposer gives to
/// every child, or asks its ancestors. A slot that `GAMMA_SLOT` names and that cannot be mapped
/// ends the process, so that unmutated code is never taken for a mutant.
pub fn map_slot() -> Option<NonNull<u8>> {
    // SAFETY: the name ends in a NUL, and so does what `getenv` returns.
    unsafe {
        let path = getenv(b"GAMMA_SLOT\0".as_slice().as_ptr().cast());
        if path.is_null() {
            let carried = getenv(b"GAMMA_TREE_SLOT\0".as_slice().as_ptr().cast());
            let inherited = (3..=LAST_DESCRIPTOR).find_map(map);
            let inherited =
                inherited.or_else(|| map_path(NonNull::new(carried.cast_mut())?.as_ptr()));
            #[cfg(target_os = "linux")]
            let inherited = inherited.or_else(crate::linux::map_ancestors_slot);
            return inherited;
        }
        let descriptor = getenv(b"GAMMA_SLOT_DESCRIPTOR\0".as_slice().as_ptr().cast());
        let inherited = NonNull::new(descriptor.cast_mut()).and_then(|n| map(atoi(n.as_ptr())));
        inherited.or_else(|| map_path(path).or_else(|| exit(NO_SLOT)))
    }
}

/// # Safety
///
/// `path` must end in a NUL.
pub unsafe fn map_path(path: *const c_char) -> Option<NonNull<u8>> {
    let file = open(path, READ_WRITE);
    let mapping = map(file);
    close(file);
    mapping
}

fn map(file: c_int) -> Option<NonNull<u8>> {
    let mut magic = [0; MAGIC.len()];
    // SAFETY: `pread` fills a buffer of the length given, and moves no file's offset.
    unsafe {
        pread(file, magic.as_mut_ptr().cast(), magic.len(), 0);
        if magic != MAGIC {
            return None;
        }
        let length = lseek(file, 0, FROM_END) as usize;
        let at = mmap(ptr::null_mut(), length, READABLE_WRITABLE, SHARED, file, 0);
        NonNull::new(at.cast()).filter(|_| at as isize != -1)
    }
}
