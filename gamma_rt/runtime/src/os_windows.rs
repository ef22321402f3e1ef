//! Finding and mapping the slot, through kernel32, which needs no C runtime to have started.

use crate::{MAGIC, NO_SLOT};
use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

type Handle = *mut c_void;

const GENERIC_READ_WRITE: u32 = 0xC000_0000;
const SHARE_ALL: u32 = 7;
const OPEN_EXISTING: u32 = 3;
const PAGE_READWRITE: u32 = 4;
const FILE_MAP_WRITE: u32 = 2;
/// In UTF-16 units. The path is on the stack, since the runtime never allocates.
const LONGEST_PATH: u32 = 1024;

static VARIABLE: [u16; 16] = wide(b"GAMMA_SLOT");
static CARRIED_VARIABLE: [u16; 16] = wide(b"GAMMA_TREE_SLOT");

const fn wide(name: &[u8]) -> [u16; 16] {
    let (mut wide, mut at) = ([0; 16], 0);
    while at < name.len() {
        wide[at] = name[at] as u16;
        at += 1;
    }
    wide
}

#[link(name = "kernel32")]
extern "system" {
    fn GetEnvironmentVariableW(name: *const u16, into: *mut u16, size: u32) -> u32;
    fn CreateFileW(
        path: *const u16,
        access: u32,
        sharing: u32,
        security: *const c_void,
        disposition: u32,
        flags: u32,
        template: Handle,
    ) -> Handle;
    fn CreateFileMappingW(
        file: Handle,
        security: *const c_void,
        protection: u32,
        size_high: u32,
        size_low: u32,
        name: *const u16,
    ) -> Handle;
    fn MapViewOfFile(mapping: Handle, access: u32, high: u32, low: u32, size: usize)
        -> *mut c_void;
    fn CloseHandle(handle: Handle) -> i32;
    fn GetCurrentProcess() -> Handle;
    fn TerminateProcess(process: Handle, status: u32) -> i32;
}

/// Not `ExitProcess`, which runs destructors that may reach a guard again.
pub fn exit(status: i32) -> ! {
    loop {
        // SAFETY: the handle of this process is always valid.
        unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    }
}

#[cfg(feature = "constant")]
pub fn allocate(size: usize) -> *mut u8 {
    const COMMIT_AND_RESERVE: u32 = 0x3000;
    #[link(name = "kernel32")]
    extern "system" {
        fn VirtualAlloc(at: *mut c_void, size: usize, kind: u32, protection: u32) -> *mut u8;
    }
    // SAFETY: the system chooses the address.
    let at = unsafe { VirtualAlloc(ptr::null_mut(), size, COMMIT_AND_RESERVE, PAGE_READWRITE) };
    if at.is_null() {
        exit(NO_SLOT);
    }
    at
}

/// `GAMMA_SLOT` names the slot. A child started with a cleared environment uses `GAMMA_TREE_SLOT`,
/// which the interposer gives to every child. A slot that `GAMMA_SLOT` names and that cannot be
/// mapped ends the process, so that unmutated code is never taken for a mutant.
pub fn map_slot() -> Option<NonNull<u8>> {
    let mut buffer = MaybeUninit::<[u16; LONGEST_PATH as usize]>::uninit();
    let path = buffer.as_mut_ptr().cast();
    // SAFETY: each name ends in a NUL. So does the path, if its length is less than the buffer's.
    unsafe {
        match GetEnvironmentVariableW(VARIABLE.as_ptr(), path, LONGEST_PATH) {
            0 => match GetEnvironmentVariableW(CARRIED_VARIABLE.as_ptr(), path, LONGEST_PATH) {
                0 | LONGEST_PATH.. => None,
                _ => map(path),
            },
            LONGEST_PATH.. => exit(NO_SLOT),
            _ => Some(map(path).unwrap_or_else(|| exit(NO_SLOT))),
        }
    }
}

/// `path` must end in a NUL.
unsafe fn map(path: *const u16) -> Option<NonNull<u8>> {
    let none = ptr::null_mut();
    let file = CreateFileW(
        path,
        GENERIC_READ_WRITE,
        SHARE_ALL,
        none,
        OPEN_EXISTING,
        0,
        none,
    );
    if file as isize == -1 {
        return None;
    }
    let mapping = CreateFileMappingW(file, none, PAGE_READWRITE, 0, 0, ptr::null());
    CloseHandle(file);
    if mapping.is_null() {
        return None;
    }
    let view = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
    CloseHandle(mapping);
    // A view is at least a page long, whatever the file's length.
    NonNull::new(view.cast::<u8>()).filter(|at| at.cast::<[u8; 8]>().as_ptr().read() == MAGIC)
}
