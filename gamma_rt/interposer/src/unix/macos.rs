//! The numbers of macOS, and the functions that only it has. dyld also interposes the calls between
//! the system's libraries, so `fopen`, `mkstemp` and `copyfile` need no hooks.

use super::ask::{fail, CWD};
use super::files::{alters, makes, opens, renames};
use super::hook::Word;
use std::ffi::c_int;

pub const PRELOAD: &str = "DYLD_INSERT_LIBRARIES";
pub const LIBRARY: &[u8] = b"gamma_interposer.dylib";
pub const CWD_NUMBER: c_int = -2;
pub const CREATE: Word = 0x200;
pub const TRUNCATE: Word = 0x400;
pub const NO_FOLLOW: Word = 0x20;
pub const FOLLOW: Word = 0x40;
pub const REMOVE_FOLDER: Word = 0x80;
pub const CONNECTION_REFUSED: c_int = 61;
pub const ANONYMOUS: c_int = 0x1000;
pub const STREAM: c_int = 1;
/// The length, which the kernel fills in, and the family.
pub const ADDRESS_START: [u8; 2] = [0, 1];
pub const FAMILY_IN_ADDRESS: usize = 1;
const GET_DESCRIPTOR_FLAGS: c_int = 1;
const GET_PATH: c_int = 50;
/// Among the options of `setattrlist` and `setxattr`.
const OF_LINK: Word = 1;

extern "C" {
    #[link_name = "__error"]
    pub fn errno_location() -> *mut c_int;
    fn _NSGetEnviron() -> *const Word;
    fn fcntl(file: c_int, command: c_int, ...) -> c_int;
    fn connect(socket: c_int, address: *const u8, size: u32) -> c_int;
}

pub unsafe fn environment() -> Word {
    *_NSGetEnviron()
}

/// Whether `file` is open. If it has no path, nothing is written.
pub unsafe fn path_of(file: c_int, into: &mut [u8]) -> bool {
    fcntl(file, GET_PATH, into.as_mut_ptr()) == 0 || fcntl(file, GET_DESCRIPTOR_FLAGS) >= 0
}

pub unsafe fn connect_to(socket: c_int, address: &[u8]) -> c_int {
    connect(socket, address.as_ptr(), address.len() as u32)
}

/// `RENAME_EXCL` and `RENAME_SWAP`, as Linux numbers them.
fn rename_flags(flags: Word) -> u32 {
    u32::from(flags & 4 != 0) | (flags & 2) as u32
}

/// A hook for `open` or `openat`, whose mode is a variadic argument. On Apple silicon such an
/// argument is on the stack, so `$unused` takes up the rest of the eight registers.
macro_rules! checked_open {
    ($symbol:literal($($arg:ident),*; $($unused:ident),*) => $answer:expr) => {
        const _: () = {
            extern "C" {
                #[link_name = $symbol]
                fn original($($arg: Word),*, ...) -> c_int;
            }

            #[allow(clippy::too_many_arguments)]
            unsafe extern "C" fn hook(
                $($arg: Word,)*
                $(#[cfg(target_arch = "aarch64")] $unused: Word,)*
                mode: c_int,
            ) -> c_int {
                match $answer {
                    0 => original($($arg),*, mode),
                    error => fail(error) as c_int,
                }
            }

            #[used]
            #[link_section = "__DATA,__interpose"]
            static PAIR: Pair = Pair(hook as *const (), original as *const ());
        };
    };
}

#[repr(C)]
struct Pair(*const (), *const ());

// SAFETY: only dyld reads it.
unsafe impl Sync for Pair {}

checked_open!("open"(path, flags; _2, _3, _4, _5, _6, _7) => opens(CWD, path, flags));
checked_open!("open$NOCANCEL"(path, flags; _2, _3, _4, _5, _6, _7) => opens(CWD, path, flags));
checked_open!("openat"(at, path, flags; _3, _4, _5, _6, _7) => opens(at, path, flags));
checked_open!("openat$NOCANCEL"(at, path, flags; _3, _4, _5, _6, _7) => opens(at, path, flags));

checked! {
    clonefile(from, to, flags) => makes(CWD, to);
    clonefileat(at, from, to_at, to, flags) => makes(to_at, to);
    fclonefileat(file, at, to, flags) => makes(at, to);
    renamex_np(from, to, flags) => renames([CWD, from], [CWD, to], rename_flags(flags));
    renameatx_np(at, from, to_at, to, flags) =>
        renames([at, from], [to_at, to], rename_flags(flags));
    chflags(path, flags) => alters(CWD, path, true);
    fchflags(file, flags) => alters(file, 0, true);
    setattrlist(path, list, values, size, options) => alters(CWD, path, options & OF_LINK == 0);
    fsetattrlist(file, list, values, size, options) => alters(file, 0, true);
    setxattr(path, name, value, size, from, options) => alters(CWD, path, options & OF_LINK == 0);
    fsetxattr(file, name, value, size, from, options) => alters(file, 0, true);
    removexattr(path, name, options) => alters(CWD, path, options & OF_LINK == 0);
    fremovexattr(file, name, options) => alters(file, 0, true);
}
