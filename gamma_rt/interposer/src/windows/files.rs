//! The functions of ntdll that change files.

use super::ask::ask;
use super::imports::{hook, Hook};
use super::{Handle, Status, ACCESS_DENIED};
use crate::Kind;
use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;

/// `FILE_WRITE_DATA`, `FILE_APPEND_DATA`, `FILE_WRITE_EA`, `WRITE_DAC`, `WRITE_OWNER`,
/// `GENERIC_ALL` and `GENERIC_WRITE`. Other rights are checked when they are used.
const WRITING: u32 = 0x2 | 0x4 | 0x10 | 0x4_0000 | 0x8_0000 | 0x1000_0000 | 0x4000_0000;
const OPEN_EXISTING: u32 = 1;
const FOLDER: u32 = 1;
const DELETE_ON_CLOSE: u32 = 0x1000;
const OF_LINK: u32 = 0x20_0000;
const DISK: u32 = 1;
const LONGEST_PATH: usize = 1 << 15;

// The flags of a question. `gamma_sandbox/windows_changes.py` reads them.
const WRITES: u32 = 1;
const CREATES: u32 = 2;
const ONLY_NEW: u32 = 4;
const DELETES: u32 = 8;
const FOLLOWS: u32 = 16;
const REPLACES: u32 = 1;

#[link(name = "kernel32")]
extern "system" {
    fn GetFileType(file: Handle) -> u32;
    fn GetFinalPathNameByHandleW(file: Handle, into: *mut u16, size: u32, flags: u32) -> u32;
}

#[repr(C)]
pub struct Text {
    bytes: u16,
    capacity: u16,
    start: *const u16,
}

/// The start of `OBJECT_ATTRIBUTES`.
#[repr(C)]
pub struct Object {
    size: u32,
    folder: Handle,
    name: *const Text,
}

/// `FILE_RENAME_INFORMATION` and `FILE_LINK_INFORMATION`.
#[repr(C)]
struct NewName {
    replaces: u8,
    folder: Handle,
    bytes: u32,
    start: [u16; 0],
}

unsafe fn text(start: *const u16, bytes: usize) -> OsString {
    match bytes {
        0 => OsString::new(),
        _ => OsString::from_wide(std::slice::from_raw_parts(start, bytes / 2)),
    }
}

unsafe fn path_of(file: Handle) -> Option<OsString> {
    if GetFileType(file) != DISK {
        return None;
    }
    let mut path = vec![0; LONGEST_PATH];
    let length = GetFinalPathNameByHandleW(file, path.as_mut_ptr(), LONGEST_PATH as u32, 0);
    (length != 0).then(|| OsString::from_wide(&path[..LONGEST_PATH.min(length as usize)]))
}

/// `None` for a pipe, a socket, the console or another device.
unsafe fn joined(folder: Handle, name: OsString) -> Option<OsString> {
    if folder.is_null() {
        let upper = name.to_string_lossy().to_uppercase();
        let on_disk = upper.strip_prefix(r"\??\").is_some_and(|rest| {
            rest.get(1..2) == Some(":") || rest.starts_with(r"UNC\") || rest.starts_with("VOLUME{")
        });
        return on_disk.then_some(name);
    }
    let mut path = path_of(folder)?;
    if !name.is_empty() {
        path.push(r"\");
        path.push(name);
    }
    Some(path)
}

unsafe fn named(object: *const Object) -> Option<OsString> {
    let object = object.as_ref()?;
    let name = object.name.as_ref().map(|n| text(n.start, n.bytes.into()));
    joined(object.folder, name.unwrap_or_default())
}

unsafe fn may_open(object: *const Object, access: u32, disposition: u32, options: u32) -> bool {
    // In order: supersede, open, create, open or create, overwrite, overwrite or create.
    let by_disposition = [WRITES | CREATES, 0, CREATES | ONLY_NEW, CREATES, WRITES];
    let flag = |is_set: bool, flag| if is_set { flag } else { 0 };
    let flags = by_disposition.get(disposition as usize);
    let flags = flags.unwrap_or(&(WRITES | CREATES))
        | flag(access & WRITING != 0, WRITES)
        | flag(options & DELETE_ON_CLOSE != 0, DELETES);
    if flags == 0 {
        return true;
    }
    let kind = match options & FOLDER {
        0 => Kind::Open,
        _ => Kind::MakeFolder,
    };
    let flags = flags | flag(options & OF_LINK == 0, FOLLOWS);
    named(object).map_or(0, |path| ask(kind, flags, &[path])) == 0
}

unsafe fn may_set(file: Handle, information: *const u8, class: u32) -> bool {
    let kind = match class {
        4 => Kind::Metadata,
        10 | 65 => Kind::Rename,
        11 | 72 => Kind::Link,
        13 | 64 if !information.is_null() && *information & 1 != 0 => Kind::Remove,
        _ => return true,
    };
    let Some(path) = path_of(file) else {
        return true;
    };
    if matches!(kind, Kind::Metadata | Kind::Remove) || information.is_null() {
        return ask(kind, 0, &[path]) == 0;
    }
    let new = information.cast::<NewName>();
    let name = text(std::ptr::addr_of!((*new).start).cast(), (*new).bytes as _);
    // A name with no folder is in that of the file.
    let target = joined((*new).folder, name.clone())
        .unwrap_or_else(|| std::path::Path::new(&path).with_file_name(name).into());
    ask(kind, u32::from((*new).replaces) & REPLACES, &[path, target]) == 0
}

hook!(NtCreateFile(
    file: usize, access: u32, object: *const Object, outcome: usize, size: usize, attributes: u32,
    sharing: u32, disposition: u32, options: u32, extra: usize, extra_size: u32
) {
    if !may_open(object, access, disposition, options) {
        return ACCESS_DENIED;
    }
    NtCreateFile::original()(
        file, access, object, outcome, size, attributes, sharing, disposition, options, extra,
        extra_size,
    )
});

hook!(NtOpenFile(
    file: usize, access: u32, object: *const Object, outcome: usize, sharing: u32, options: u32
) {
    if !may_open(object, access, OPEN_EXISTING, options) {
        return ACCESS_DENIED;
    }
    NtOpenFile::original()(file, access, object, outcome, sharing, options)
});

hook!(NtDeleteFile(object: *const Object) {
    if !may_open(object, 0, OPEN_EXISTING, DELETE_ON_CLOSE | OF_LINK) {
        return ACCESS_DENIED;
    }
    NtDeleteFile::original()(object)
});

hook!(NtSetInformationFile(
    file: Handle, outcome: usize, information: *const u8, size: u32, class: u32
) {
    if !may_set(file, information, class) {
        return ACCESS_DENIED;
    }
    NtSetInformationFile::original()(file, outcome, information, size, class)
});

pub unsafe fn hooks() -> [Hook; 4] {
    [
        NtCreateFile::hook(),
        NtOpenFile::hook(),
        NtDeleteFile::hook(),
        NtSetInformationFile::hook(),
    ]
}
