//! Starting a program: Gamma says whether it can be watched, and it loads the library before its
//! own code runs. `gamma_jobobject/watching.py` does the same for the first process.

use super::ask::{ask, GetCurrentProcess, TerminateProcess};
use super::imports::{function, hook, Hook};
use super::{Handle, Status, ACCESS_DENIED};
use crate::{Kind, CHECKER, TREE_SLOT, WITHOUT_LIBRARY};
use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::sync::OnceLock;

const LONGEST_PATH: usize = 1 << 15;
const COMMIT_AND_RESERVE: u32 = 0x3000;
const PAGE_READWRITE: u32 = 4;
/// As the flags of a question: the program has started, and the library could not be put in it.
const NOT_LOADED: u32 = 2;

#[link(name = "kernel32")]
extern "system" {
    fn GetModuleFileNameW(module: Handle, into: *mut u16, size: u32) -> u32;
    fn QueryFullProcessImageNameW(process: Handle, flags: u32, to: *mut u16, size: &mut u32)
        -> i32;
    fn VirtualAllocEx(process: Handle, at: usize, size: usize, kind: u32, access: u32) -> usize;
    fn WriteProcessMemory(
        process: Handle,
        at: usize,
        from: *const u16,
        size: usize,
        _: usize,
    ) -> i32;
    fn CloseHandle(handle: Handle) -> i32;
}

/// The functions of kernel32 that a child calls first, each with its arguments.
static FIRST_CALLS: OnceLock<Vec<(&str, Vec<OsString>)>> = OnceLock::new();

pub unsafe fn remember(library: Handle) {
    let mut path = vec![0; LONGEST_PATH];
    let length = GetModuleFileNameW(library, path.as_mut_ptr(), LONGEST_PATH as u32);
    let path = OsString::from_wide(&path[..length as usize]);
    let variables = [CHECKER, TREE_SLOT].into_iter().filter_map(|name| {
        let arguments = vec![name.into(), std::env::var_os(name)?];
        Some(("SetEnvironmentVariableW\0", arguments))
    });
    FIRST_CALLS.get_or_init(|| variables.chain([("LoadLibraryW\0", vec![path])]).collect());
}

unsafe fn copy_into(process: Handle, text: &OsStr) -> Option<usize> {
    let wide: Vec<u16> = text.encode_wide().chain([0]).collect();
    let size = 2 * wide.len();
    let at = VirtualAllocEx(process, 0, size, COMMIT_AND_RESERVE, PAGE_READWRITE);
    (at != 0 && WriteProcessMemory(process, at, wide.as_ptr(), size, 0) != 0).then_some(at)
}

/// A new thread makes the calls in its queue before it starts. kernel32 has the same address in
/// every process of one architecture.
unsafe fn load_library(process: Handle, thread: Handle) -> Option<()> {
    type Queue = unsafe extern "system" fn(Handle, usize, usize, usize, usize) -> Status;
    let queue = std::mem::transmute::<usize, Queue>(function("ntdll.dll\0", "NtQueueApcThread\0"));
    for (name, texts) in FIRST_CALLS.get()? {
        let mut arguments = [0; 2];
        for (argument, text) in arguments.iter_mut().zip(texts) {
            *argument = copy_into(process, text)?;
        }
        let routine = function("kernel32.dll\0", name);
        (queue(thread, routine, arguments[0], arguments[1], 0) == 0).then_some(())?;
    }
    Some(())
}

unsafe fn may_run(process: Handle, thread: Handle) -> bool {
    let (mut path, mut length) = (vec![0; LONGEST_PATH], LONGEST_PATH as u32);
    if QueryFullProcessImageNameW(process, 0, path.as_mut_ptr(), &mut length) == 0 {
        length = 0;
    }
    let program = [OsString::from_wide(&path[..length as usize])];
    match ask(Kind::Program, 0, &program) {
        0 if load_library(process, thread).is_some() => true,
        0 => ask(Kind::Program, NOT_LOADED, &program) == WITHOUT_LIBRARY,
        answer => answer == WITHOUT_LIBRARY,
    }
}

/// For a process that has loaded the library to no effect. It ends unless Gamma lets it run.
pub unsafe fn go_unwatched() {
    let program = std::env::current_exe().unwrap_or_default();
    if ask(Kind::Program, NOT_LOADED, &[program.into()]) != WITHOUT_LIBRARY {
        TerminateProcess(GetCurrentProcess(), 1);
    }
}

// `CreateProcessW` always has this make a suspended thread, and resumes it afterwards.
hook!(NtCreateUserProcess(
    process: *mut Handle, thread: *mut Handle, process_access: u32, thread_access: u32,
    process_object: usize, thread_object: usize, process_flags: u32, thread_flags: u32,
    parameters: usize, outcome: usize, attributes: usize
) {
    let status = NtCreateUserProcess::original()(
        process, thread, process_access, thread_access, process_object, thread_object,
        process_flags, thread_flags, parameters, outcome, attributes,
    );
    if status < 0 || may_run(*process, *thread) {
        return status;
    }
    TerminateProcess(*process, 1);
    CloseHandle(*thread);
    CloseHandle(*process);
    ACCESS_DENIED
});

pub unsafe fn hook() -> Hook {
    NtCreateUserProcess::hook()
}
