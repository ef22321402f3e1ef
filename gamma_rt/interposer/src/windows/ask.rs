//! Puts a question to Gamma, over a named pipe.

use super::Handle;
use crate::{header, Kind, CHECKER};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::OnceLock;
use std::time::Duration;

const PIPE_IS_BUSY: i32 = 231;
/// A shell's code for `SIGKILL`, which Gamma takes for no result.
const KILLED: u32 = 137;

#[link(name = "kernel32")]
extern "system" {
    pub fn GetCurrentProcess() -> Handle;
    pub fn TerminateProcess(process: Handle, status: u32) -> i32;
    fn GetLastError() -> u32;
    fn SetLastError(error: u32);
}

/// The first call must come before the program can change its environment.
fn pipe() -> Option<&'static OsString> {
    static PIPE: OnceLock<Option<OsString>> = OnceLock::new();
    PIPE.get_or_init(|| std::env::var_os(CHECKER)).as_ref()
}

/// Zero if the call may be made. Each path is whole, and in the form that ntdll takes.
pub fn ask(kind: Kind, flags: u32, paths: &[OsString]) -> i32 {
    let mut question: Vec<u8> = header(kind, flags, 0).collect();
    for number in 0..2 {
        let path = paths.get(number).map(|path| path.as_encoded_bytes());
        question.extend([&[0], path.unwrap_or_default(), &[0]].concat());
    }
    // SAFETY: none of these takes a pointer.
    unsafe {
        let saved = GetLastError();
        let answer = pipe().map_or(Ok(0), |pipe| exchange(pipe, &question));
        SetLastError(saved);
        // An error would look like the mutant's doing.
        answer.unwrap_or_else(|_| TerminateProcess(GetCurrentProcess(), KILLED))
    }
}

fn exchange(pipe: &OsString, question: &[u8]) -> io::Result<i32> {
    let mut channel = loop {
        match File::options().read(true).write(true).open(pipe) {
            Err(error) if error.raw_os_error() == Some(PIPE_IS_BUSY) => {
                std::thread::sleep(Duration::from_millis(1));
            }
            opened => break opened?,
        }
    };
    let mut answer = [0; 4];
    channel.write_all(question)?;
    channel.read_exact(&mut answer)?;
    Ok(i32::from_ne_bytes(answer))
}
