//! Takes the place of the C library's `getenv` on Linux, to show which variables a program reads.
//!
//! It asks about a file that is named after the variable, so the sandbox reports it with the files.

#![cfg(target_os = "linux")]

use std::ffi::{c_char, c_int, CStr};
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// `gamma_framework/rust/reuse/reads.py` has the same.
const FOLDER: &[u8] = b"/gamma-variable/";

#[allow(clippy::declare_interior_mutable_const)]
const NONE: AtomicU64 = AtomicU64::new(0);
/// Digests of names, so that a loop does not report one again and again.
static REPORTED: [AtomicU64; 256] = [NONE; 256];

extern "C" {
    static mut environ: *const *const c_char;
    fn access(path: *const c_char, mode: c_int) -> c_int;
    fn __errno_location() -> *mut c_int;
}

#[no_mangle]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    let name = CStr::from_ptr(name).to_bytes();
    report(name);
    let mut next = environ;
    while !next.is_null() && !(*next).is_null() {
        let entry = CStr::from_ptr(*next).to_bytes();
        if entry
            .strip_prefix(name)
            .is_some_and(|rest| rest.starts_with(b"="))
        {
            return (*next).add(name.len() + 1);
        }
        next = next.add(1);
    }
    ptr::null()
}

unsafe fn report(name: &[u8]) {
    let digest = name.iter().fold(1, |sum: u64, byte| {
        (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    });
    if REPORTED[(digest >> 8) as usize % REPORTED.len()].swap(digest, Relaxed) == digest {
        return;
    }
    // A name that is too long is left out, which stands for every variable.
    let mut path = [0; 256];
    let name = Some(name).filter(|name| FOLDER.len() + name.len() < path.len());
    for (place, byte) in path
        .iter_mut()
        .zip(FOLDER.iter().chain(name.unwrap_or_default()))
    {
        *place = *byte;
    }
    let error = *__errno_location();
    access(path.as_ptr().cast(), 0);
    *__errno_location() = error;
}
