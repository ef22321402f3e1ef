//! The numbers of Linux, and the functions that only it has. A call from one function of its C
//! library to another passes no hook, so each function that opens a file needs its own.

use super::ask::{ask, entry, fail, text, Operand, CWD, UNIX_FAMILY};
use super::files::{alters, makes, opens, removes, renames, READ_WRITE, WRITE_ONLY};
use super::hook::Word;
use crate::Kind;
use std::ffi::c_int;
use std::io::Write;

pub const PRELOAD: &str = "LD_PRELOAD";
pub const LIBRARY: &[u8] = b"gamma_interposer.so";
pub const CWD_NUMBER: c_int = -100;
pub const CREATE: Word = 0o100;
pub const EXCLUSIVE: Word = 0o200;
pub const TRUNCATE: Word = 0o1000;
pub const NO_FOLLOW: Word = 0x100;
pub const REMOVE_FOLDER: Word = 0x200;
pub const FOLLOW: Word = 0x400;
pub const CONNECTION_REFUSED: c_int = 111;
pub const ANONYMOUS: c_int = 0x20;
/// With `SOCK_CLOEXEC`.
pub const STREAM: c_int = 1 | 0o2000000;
pub const ADDRESS_START: [u8; 2] = 1u16.to_ne_bytes();
pub const FAMILY_IN_ADDRESS: usize = if cfg!(target_endian = "big") { 1 } else { 0 };
const IS_FOLDER: c_int = 21;
/// Unix sockets, IPv4 and IPv6.
const FAMILIES: [u8; 3] = [UNIX_FAMILY, 2, 10];
const LONGEST_ADDRESS: usize = 110;
const MESSAGE_SIZE: usize = 64;

extern "C" {
    #[link_name = "__errno_location"]
    pub fn errno_location() -> *mut c_int;
    fn dlsym(scope: isize, name: *const u8) -> usize;
    fn readlink(path: *const u8, into: *mut u8, size: usize) -> isize;
    static environ: Word;
}

/// `name` must end in a NUL.
pub unsafe fn next_definition(name: &str) -> usize {
    const NEXT: isize = -1;
    extern "C" fn missing() -> isize {
        const NOT_IMPLEMENTED: c_int = 38;
        fail(NOT_IMPLEMENTED)
    }
    match dlsym(NEXT, name.as_ptr()) {
        0 => missing as extern "C" fn() -> isize as usize,
        address => address,
    }
}

pub unsafe fn environment() -> Word {
    environ
}

/// Whether `file` is open. If it has no path, what is written does not begin with a slash.
pub unsafe fn path_of(file: c_int, into: &mut [u8]) -> bool {
    let mut link = [0; 40];
    let _ = write!(&mut link[..], "/proc/self/fd/{file}");
    readlink(link.as_ptr(), into.as_mut_ptr(), into.len() - 1) >= 0
}

pub unsafe fn connect_to(socket: c_int, address: &[u8]) -> c_int {
    connect::original()(socket as Word, address.as_ptr() as Word, address.len()) as c_int
}

unsafe fn connects(address: Word, size: Word) -> c_int {
    ask_about_address(Kind::Connect, address, size)
}

pub unsafe fn ask_about_address(kind: Kind, address: Word, size: Word) -> c_int {
    let size = LONGEST_ADDRESS.min(size as u32 as usize);
    if address == 0 || size < 2 {
        return 0;
    }
    let bytes = std::slice::from_raw_parts(address as *const u8, size);
    if !FAMILIES.contains(&bytes[FAMILY_IN_ADDRESS]) {
        return 0;
    }
    let mut digits = [0; 2 * LONGEST_ADDRESS];
    for (mut pair, byte) in digits.chunks_mut(2).zip(bytes) {
        let _ = write!(pair, "{byte:02x}");
    }
    // The path of a Unix socket may be relative.
    ask(kind, 0, &[Operand::in_current_folder(&digits[..2 * size])])
}

/// Gamma only takes note of a lock, and never refuses one.
unsafe fn locks(file: Word) -> c_int {
    ask(Kind::Lock, 0, &[entry(file, 0)]);
    0
}

/// Each message begins with its address and the size of that.
unsafe fn sends(messages: Word, count: Word) -> c_int {
    let count = if messages == 0 { 0 } else { count as u32 };
    (0..count as usize)
        .map(|number| (messages + number * MESSAGE_SIZE) as *const Word)
        .map(|message| connects(*message, *message.add(1).cast::<u32>() as Word))
        .find(|answer| *answer != 0)
        .unwrap_or(0)
}

unsafe fn opens_stream(path: Word, mode: Word) -> c_int {
    let letters = text(mode).split(|byte| *byte == b',').next().unwrap_or(b"");
    let flags = letters.iter().map(|letter| match letter {
        b'w' => WRITE_ONLY | CREATE | TRUNCATE,
        b'a' => WRITE_ONLY | CREATE,
        b'+' => WRITE_ONLY,
        b'x' => EXCLUSIVE,
        _ => 0,
    });
    match path {
        0 => 0,
        _ => opens(CWD, path, flags.fold(0, |all, flag| all | flag)),
    }
}

unsafe fn removes_either(path: Word) -> c_int {
    match removes(CWD, path, false) {
        IS_FOLDER => removes(CWD, path, true),
        answer => answer,
    }
}

/// Shared memory is a file in one folder.
unsafe fn in_shared_memory(name: Word, check: impl Fn(Word) -> c_int) -> c_int {
    let mut path = [0; 300];
    let mut rest = &mut path[..299];
    let parts = [b"/dev/shm/", text(name)];
    match parts.iter().try_for_each(|part| rest.write_all(part)) {
        Ok(()) => check(path.as_ptr() as Word),
        Err(_) => 0,
    }
}

/// As `checked`, for functions that fail with a null pointer.
macro_rules! checked_streams {
    ($($name:ident($path:ident, $mode:ident $(, $stream:ident)?);)*) => {$(
        hook!($name($path, $mode $(, $stream)?) {
            match opens_stream($path, $mode) {
                0 => $name::original()($path, $mode $(, $stream)?),
                error => fail(error) + 1,
            }
        });
    )*};
}

checked_streams! {
    fopen(path, mode);
    fopen64(path, mode);
    freopen(path, mode, stream);
    freopen64(path, mode, stream);
}

checked! {
    open(path, flags, mode) => opens(CWD, path, flags);
    open64(path, flags, mode) => opens(CWD, path, flags);
    __open_2(path, flags) => opens(CWD, path, flags);
    __open64_2(path, flags) => opens(CWD, path, flags);
    openat(at, path, flags, mode) => opens(at, path, flags);
    openat64(at, path, flags, mode) => opens(at, path, flags);
    __openat_2(at, path, flags) => opens(at, path, flags);
    __openat64_2(at, path, flags) => opens(at, path, flags);
    creat(path, mode) => opens(CWD, path, READ_WRITE | CREATE);
    creat64(path, mode) => opens(CWD, path, READ_WRITE | CREATE);
    truncate64(path, size) => opens(CWD, path, WRITE_ONLY);
    mkfifoat(at, path, mode) => makes(at, path);
    mknodat(at, path, mode, device) => makes(at, path);
    shm_open(name, flags, mode) => in_shared_memory(name, |path| opens(CWD, path, flags));
    shm_unlink(name) => in_shared_memory(name, |path| removes(CWD, path, false));
    remove(path) => removes_either(path);
    renameat2(at, from, to_at, to, flags) => renames([at, from], [to_at, to], flags as u32);
    lchmod(path, mode) => alters(CWD, path, false);
    utime(path, times) => alters(CWD, path, true);
    lutimes(path, times) => alters(CWD, path, false);
    futimesat(at, path, times) => alters(at, path, true);
    setxattr(path, name, value, size, flags) => alters(CWD, path, true);
    lsetxattr(path, name, value, size, flags) => alters(CWD, path, false);
    fsetxattr(file, name, value, size, flags) => alters(file, 0, true);
    removexattr(path, name) => alters(CWD, path, true);
    lremovexattr(path, name) => alters(CWD, path, false);
    fremovexattr(file, name) => alters(file, 0, true);
    flock(file, operation) => locks(file);
    connect(socket, address, size) => connects(address, size);
    sendto(socket, bytes, count, flags, address, size) => connects(address, size);
    sendmsg(socket, message, flags) => sends(message, 1);
    sendmmsg(socket, messages, count, flags) => sends(messages, count);
}
