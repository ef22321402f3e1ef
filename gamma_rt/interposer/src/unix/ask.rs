//! Puts a question to Gamma. Each has a connection of its own, so threads and forks share nothing.

use super::hook::Word;
use super::memory::Buffer;
use super::os;
use crate::{header, Kind, CHECKER, TREE_SLOT};
use std::ffi::{c_char, c_int, CStr};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

pub const LONGEST_PATH: usize = 4096;
pub const CWD: Word = os::CWD_NUMBER as Word;
pub const UNIX_FAMILY: u8 = 1;
const NO_ENTRY: c_int = 2;
const INTERRUPTED: c_int = 4;
const BAD_DESCRIPTOR: c_int = 9;
pub const NO_MEMORY: c_int = 12;
const KILL: c_int = 9;
const TRIES: u32 = 5000;

extern "C" {
    fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int;
    fn send(socket: c_int, bytes: *const u8, count: usize, flags: c_int) -> isize;
    fn recv(socket: c_int, into: *mut u8, count: usize, flags: c_int) -> isize;
    fn close(file: c_int) -> c_int;
    fn getcwd(into: *mut u8, size: usize) -> *mut u8;
    fn raise(signal: c_int) -> c_int;
}

/// What this process was started with. The program may change its environment later.
pub struct Trial {
    address: Vec<u8>,
    pub library: Vec<u8>,
    /// Names and values that each child must have.
    pub variables: Vec<(&'static str, Vec<u8>)>,
}

/// `None` if the variables come from a recorded environment, whose trial has ended.
pub fn trial() -> Option<&'static Trial> {
    static TRIAL: OnceLock<Option<Trial>> = OnceLock::new();
    let read = || {
        let value = |name| std::env::var_os(name).map(OsStringExt::into_vec);
        let address = [&os::ADDRESS_START[..], &value(CHECKER)?, &[0]].concat();
        let library = value(os::PRELOAD)?
            .split(|byte| b": ".contains(byte))
            .find(|path| path.ends_with(os::LIBRARY))?
            .to_vec();
        let named = [CHECKER, TREE_SLOT].into_iter();
        let variables = named.filter_map(|n| Some((n, value(n)?))).collect();
        let greeting: Vec<u8> = header(Kind::Loaded, 0, 0).chain([0; 4]).collect();
        exchange(&address, &greeting).ok()?;
        Some(Trial {
            address,
            library,
            variables,
        })
    };
    TRIAL.get_or_init(read).as_ref()
}

/// A path and the descriptor of the folder that it starts from.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    folder: Option<c_int>,
    path: &'a [u8],
    follows: bool,
}

/// The entry at `path`, even if it is a link. A null `path` means the descriptor's own file.
pub unsafe fn entry<'a>(folder: Word, path: Word) -> Operand<'a> {
    let path = text(path);
    let folder = folder as c_int;
    let names_nothing = path.is_empty() && folder == os::CWD_NUMBER;
    Operand {
        folder: (!path.starts_with(b"/") && !names_nothing).then_some(folder),
        path,
        follows: false,
    }
}

/// As `entry`, and a link is followed if `follows`.
pub unsafe fn target<'a>(folder: Word, path: Word, follows: bool) -> Operand<'a> {
    Operand {
        follows,
        ..entry(folder, path)
    }
}

impl<'a> Operand<'a> {
    pub fn in_current_folder(path: &'a [u8]) -> Self {
        Self {
            folder: Some(os::CWD_NUMBER),
            ..Self::plain(path)
        }
    }

    pub fn plain(path: &'a [u8]) -> Self {
        let (folder, follows) = (None, false);
        Self {
            folder,
            path,
            follows,
        }
    }
}

pub unsafe fn text<'a>(address: Word) -> &'a [u8] {
    match address {
        0 => b"",
        _ => CStr::from_ptr(address as *const c_char).to_bytes(),
    }
}

pub fn errno() -> c_int {
    // SAFETY: each thread has a valid errno.
    unsafe { *os::errno_location() }
}

pub fn fail(error: c_int) -> isize {
    // SAFETY: as in `errno`.
    unsafe { *os::errno_location() = error };
    -1
}

/// Zero if the call may be made, and otherwise the errno with which it is to fail.
pub fn ask(kind: Kind, flags: u32, operands: &[Operand]) -> c_int {
    let saved = errno();
    let answer = trial().map_or(0, |trial| {
        let question = question(kind, flags, operands);
        question.map_or_else(|error| error, |q| answer(&trial.address, q.bytes()))
    });
    fail(saved);
    answer
}

fn question(kind: Kind, flags: u32, operands: &[Operand]) -> Result<Buffer, c_int> {
    let paths: usize = operands.iter().map(|operand| operand.path.len()).sum();
    let mut buffer = Buffer::new(paths + 3 * LONGEST_PATH).ok_or(NO_MEMORY)?;
    let bits = operands.iter().rev().map(|operand| operand.follows);
    let follows = bits.fold(0, |mask, bit| mask << 1 | u32::from(bit));
    header(kind, flags, follows).for_each(|byte| buffer.push(&[byte]));
    for operand in operands.iter().chain(&[Operand::plain(b""); 2]).take(2) {
        let into = &mut buffer.rest()[..LONGEST_PATH];
        // SAFETY: both fill at most `LONGEST_PATH` bytes. If they fail, the folder stays empty.
        match operand.folder {
            Some(os::CWD_NUMBER) => _ = unsafe { getcwd(into.as_mut_ptr(), into.len()) },
            Some(file) if !unsafe { os::path_of(file, into) } => return Err(BAD_DESCRIPTOR),
            _ => {}
        }
        let length = into.iter().position(|byte| *byte == 0).ok_or(NO_ENTRY)?;
        buffer.advance(length + 1);
        buffer.push(operand.path);
        buffer.push(&[0]);
    }
    Ok(buffer)
}

fn answer(address: &[u8], question: &[u8]) -> c_int {
    exchange(address, question).unwrap_or_else(|_| {
        // An error would look like the mutant's doing. Gamma takes this signal for no result.
        // SAFETY: takes no pointer.
        unsafe { raise(KILL) };
        NO_ENTRY
    })
}

/// macOS turns a caller away while many others wait, so that gets more tries.
fn exchange(address: &[u8], question: &[u8]) -> Result<c_int, ()> {
    for _ in 0..TRIES {
        // SAFETY: takes no pointer.
        let channel = unsafe { socket(UNIX_FAMILY.into(), os::STREAM, 0) };
        if channel < 0 {
            // A process that has used up its descriptors gets the error that `open` would give.
            return Ok(errno());
        }
        let answer = converse(channel, address, question);
        let is_turned_away = answer.is_err() && errno() == os::CONNECTION_REFUSED;
        // SAFETY: as above.
        unsafe { close(channel) };
        if !is_turned_away {
            return answer;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Err(())
}

fn converse(channel: c_int, address: &[u8], mut question: &[u8]) -> Result<c_int, ()> {
    let mut answer = [0; 4];
    // SAFETY: each call gets a buffer with its length.
    unsafe {
        uninterrupted(|| os::connect_to(channel, address) as isize)?;
        while !question.is_empty() {
            let sent = uninterrupted(|| send(channel, question.as_ptr(), question.len(), 0))?;
            question = &question[sent..];
        }
        let count = uninterrupted(|| recv(channel, answer.as_mut_ptr(), answer.len(), 0))?;
        (count == answer.len()).then_some(()).ok_or(())?;
    }
    Ok(c_int::from_ne_bytes(answer))
}

fn uninterrupted(mut call: impl FnMut() -> isize) -> Result<usize, ()> {
    loop {
        match usize::try_from(call()) {
            Ok(count) => return Ok(count),
            Err(_) if errno() == INTERRUPTED => {}
            Err(_) => return Err(()),
        }
    }
}
