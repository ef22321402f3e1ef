//! Tells the launched process from its children, and finds what it leaves changed when it exits.

use crate::{slot, Slot, ACTIVATION};
use core::ffi::{c_char, c_int, CStr};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use core::{ptr, slice};

// The bits of `Slot::findings`. `gamma_framework/judging/process/slot.py` reads them.
const STARTED: u32 = 1;
const COMPARED: u32 = 2;
/// The launched process has another copy of the runtime, and so statics that nobody listed.
const INCOMPLETE: u32 = 4;
const FOLDER_CHANGED: u32 = 8;
pub const RAN_IN_CHILD: u32 = 16;
pub const CLOCK_USED: u32 = 32;

/// `Slot::executable` when it is not known what was launched.
const ANY_EXECUTABLE: u64 = 0;
/// The start of an executable has the place and size of each segment, and usually a build id.
const IDENTIFYING_BYTES: usize = 1024;

static FOLDER: AtomicU64 = AtomicU64::new(0);

extern "C" {
    fn getpid() -> c_int;
    fn getsid(process: c_int) -> c_int;
    fn getcwd(into: *mut c_char, size: usize) -> *const c_char;
    fn atexit(handler: extern "C" fn()) -> c_int;
}

#[repr(C)]
struct Static {
    /// From the executable's header.
    offset: u64,
    size: u64,
    /// Its digest at the start. At the exit, the bits in which the digest has changed.
    digest: AtomicU64,
}

/// Each containment backend starts its process as the leader of a new session.
pub fn note_process(slot: &Slot) {
    // SAFETY: neither takes a pointer.
    let (process, leader) = unsafe { (getpid() as u32, getsid(0) as u32) };
    let claim = || slot.launched.compare_exchange(0, process, Relaxed, Relaxed);
    let mut findings = match (process == leader).then(claim) {
        Some(Ok(_)) if slot.executable == ANY_EXECUTABLE || is_expected(slot) => 0,
        // A program with no runtime may have started this one in a session of its own.
        Some(Ok(_)) => RAN_IN_CHILD | CLOCK_USED,
        Some(Err(launched)) if launched == process => INCOMPLETE,
        _ => RAN_IN_CHILD,
    };
    if process != leader {
        ACTIVATION.store(1, Relaxed);
    }
    if !cfg!(feature = "inline") {
        findings |= CLOCK_USED;
    }
    slot.findings.fetch_or(findings, Relaxed);
}

/// Takes the digests that the exit compares with.
pub fn watch(slot: &Slot) {
    if !is_launched(slot) || !is_expected(slot) {
        return;
    }
    if slot.findings.fetch_or(STARTED, Relaxed) & STARTED == 0 {
        // SAFETY: this is the executable whose statics the slot lists.
        unsafe {
            toggle_digests(slot);
            FOLDER.store(folder_digest(), Relaxed);
            slot.environment.store(environment_digest(), Relaxed);
            atexit(at_exit);
        }
    }
}

extern "C" fn at_exit() {
    // SAFETY: as in `watch`, and a slot stays mapped for the life of the process.
    unsafe {
        let slot = &*slot();
        // A fork inherits this handler.
        if !is_launched(slot) {
            return;
        }
        toggle_digests(slot);
        let change = environment_digest().wrapping_sub(slot.environment.load(Relaxed));
        slot.environment.store(change, Relaxed);
        if folder_digest() != FOLDER.load(Relaxed) {
            slot.findings.fetch_or(FOLDER_CHANGED, Relaxed);
        }
        slot.findings.fetch_or(COMPARED, Relaxed);
    }
}

pub fn is_launched(slot: &Slot) -> bool {
    // SAFETY: takes no pointer.
    slot.launched.load(Relaxed) == unsafe { getpid() } as u32
}

fn is_expected(slot: &Slot) -> bool {
    let header = header();
    // SAFETY: it is the start of a mapped page.
    !header.is_null() && slot.executable == unsafe { digest(header, IDENTIFYING_BYTES) } | 1
}

/// A static that is the same both times ends with a digest of zero.
unsafe fn toggle_digests(slot: &Slot) {
    let table = ptr::from_ref(slot)
        .cast::<u8>()
        .add(slot.statics_at as usize);
    let header = header();
    for entry in slice::from_raw_parts(table.cast::<Static>(), slot.static_count as usize) {
        let start = header.wrapping_add(entry.offset as usize);
        let digest = digest(start, entry.size as usize);
        entry.digest.fetch_xor(digest, Relaxed);
    }
}

/// `gamma_framework/rust/cargo/statics.py` has the same function. The reads are volatile, because
/// other threads may still run.
unsafe fn digest(start: *const u8, size: usize) -> u64 {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Word(u64);
    let mix = |state: u64, word: u64| {
        let product = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ product >> 32
    };
    let words = (0..size / 8).map(|at| start.cast::<Word>().add(at).read_volatile().0);
    let rest = (size & !7..size).map(|at| start.add(at).read_volatile().into());
    words.chain(rest).fold(1, mix)
}

unsafe fn text_digest(text: *const c_char) -> u64 {
    digest(text.cast(), CStr::from_ptr(text).to_bytes().len())
}

unsafe fn folder_digest() -> u64 {
    let mut buffer = [0; 4096];
    let path = getcwd(buffer.as_mut_ptr(), buffer.len());
    if path.is_null() {
        return 0;
    }
    text_digest(path)
}

/// A sum, so that neither the order of the variables nor those that stay affect a difference.
unsafe fn environment_digest() -> u64 {
    let (mut next, mut sum) = (environment(), 0u64);
    while !next.is_null() && !(*next).is_null() {
        sum = sum.wrapping_add(text_digest(*next));
        next = next.add(1);
    }
    sum
}

#[cfg(target_os = "linux")]
unsafe fn environment() -> *const *const c_char {
    extern "C" {
        static mut environ: *const *const c_char;
    }
    environ
}

#[cfg(target_os = "macos")]
unsafe fn environment() -> *const *const c_char {
    extern "C" {
        fn _NSGetEnviron() -> *const *const *const c_char;
    }
    *_NSGetEnviron()
}

/// Where the executable's first byte is mapped. Linkers put the program headers in that page.
#[cfg(target_os = "linux")]
fn header() -> *const u8 {
    use core::ffi::c_ulong;
    const PROGRAM_HEADERS: c_ulong = 3;
    extern "C" {
        fn getauxval(kind: c_ulong) -> c_ulong;
    }
    // SAFETY: takes no pointer.
    (unsafe { getauxval(PROGRAM_HEADERS) } & !0xfff) as *const u8
}

#[cfg(target_os = "macos")]
fn header() -> *const u8 {
    extern "C" {
        fn _NSGetMachExecuteHeader() -> *const u8;
    }
    // SAFETY: takes no pointer.
    unsafe { _NSGetMachExecuteHeader() }
}
