//! The functions that change files, and that Linux and macOS both have.

use super::ask::{ask, entry, target, Operand, CWD, UNIX_FAMILY};
use super::hook::Word;
use super::os;
use crate::Kind;
use std::ffi::c_int;

pub const WRITE_ONLY: Word = 1;
pub const READ_WRITE: Word = 2;
/// The flags of `Kind::Remove` and `Kind::Rename` are those of Linux on every host.
const FOLDER: u32 = 0x200;
const PATH_IN_ADDRESS: usize = 2;

pub unsafe fn opens(folder: Word, path: Word, flags: Word) -> c_int {
    match flags & (WRITE_ONLY | READ_WRITE | os::CREATE | os::TRUNCATE) {
        0 => 0,
        _ => ask(Kind::Open, flags as u32, &[entry(folder, path)]),
    }
}

pub unsafe fn makes(folder: Word, path: Word) -> c_int {
    ask(Kind::MakeOther, 0, &[entry(folder, path)])
}

pub unsafe fn removes(folder: Word, path: Word, is_folder: bool) -> c_int {
    let flags = if is_folder { FOLDER } else { 0 };
    ask(Kind::Remove, flags, &[entry(folder, path)])
}

pub unsafe fn renames(from: [Word; 2], to: [Word; 2], flags: u32) -> c_int {
    let ends = [from, to].map(|[folder, path]| entry(folder, path));
    ask(Kind::Rename, flags, &ends)
}

unsafe fn links(from: [Word; 2], to: [Word; 2], follows: bool) -> c_int {
    let ends = [target(from[0], from[1], follows), entry(to[0], to[1])];
    ask(Kind::Link, 0, &ends)
}

/// A change of a mode, an owner, a time or an attribute.
pub unsafe fn alters(folder: Word, path: Word, follows: bool) -> c_int {
    ask(Kind::Metadata, 0, &[target(folder, path, follows)])
}

unsafe fn binds(address: Word, size: Word) -> c_int {
    let size = size as u32 as usize;
    if address == 0 || size <= PATH_IN_ADDRESS {
        return 0;
    }
    #[cfg(target_os = "linux")]
    os::ask_about_address(Kind::BindAddress, address, size);
    let bytes = std::slice::from_raw_parts(address as *const u8, size);
    match bytes[PATH_IN_ADDRESS..].split(|byte| *byte == 0).next() {
        Some(path) if bytes[os::FAMILY_IN_ADDRESS] == UNIX_FAMILY && !path.is_empty() => {
            ask(Kind::Bind, 0, &[Operand::in_current_folder(path)])
        }
        _ => 0,
    }
}

checked! {
    truncate(path, size) => opens(CWD, path, WRITE_ONLY);
    mkdir(path, mode) => ask(Kind::MakeFolder, 0, &[entry(CWD, path)]);
    mkdirat(at, path, mode) => ask(Kind::MakeFolder, 0, &[entry(at, path)]);
    mkfifo(path, mode) => makes(CWD, path);
    mknod(path, mode, device) => makes(CWD, path);
    symlink(text, path) => makes(CWD, path);
    symlinkat(text, at, path) => makes(at, path);
    bind(socket, address, size) => binds(address, size);
    unlink(path) => removes(CWD, path, false);
    rmdir(path) => removes(CWD, path, true);
    unlinkat(at, path, flags) => removes(at, path, flags & os::REMOVE_FOLDER != 0);
    rename(from, to) => renames([CWD, from], [CWD, to], 0);
    renameat(at, from, to_at, to) => renames([at, from], [to_at, to], 0);
    link(from, to) => links([CWD, from], [CWD, to], cfg!(target_os = "macos"));
    linkat(at, from, to_at, to, flags) => links([at, from], [to_at, to], flags & os::FOLLOW != 0);
    chmod(path, mode) => alters(CWD, path, true);
    fchmod(file, mode) => alters(file, 0, true);
    fchmodat(at, path, mode, flags) => alters(at, path, flags & os::NO_FOLLOW == 0);
    chown(path, user, group) => alters(CWD, path, true);
    lchown(path, user, group) => alters(CWD, path, false);
    fchown(file, user, group) => alters(file, 0, true);
    fchownat(at, path, user, group, flags) => alters(at, path, flags & os::NO_FOLLOW == 0);
    utimes(path, times) => alters(CWD, path, true);
    futimes(file, times) => alters(file, 0, true);
    futimens(file, times) => alters(file, 0, true);
    utimensat(at, path, times, flags) => alters(at, path, flags & os::NO_FOLLOW == 0);
}

hook!(posix_spawn_file_actions_addopen(actions, number, path, flags, mode) {
    // The file is opened inside `posix_spawn`, where no hook sees it.
    match opens(CWD, path, flags) {
        0 => posix_spawn_file_actions_addopen::original()(actions, number, path, flags, mode),
        error => error as isize,
    }
});
