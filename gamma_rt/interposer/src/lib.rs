//! A library that is loaded into each process of a trial, where the system cannot show Gamma the
//! calls that change files. It asks Gamma about each such call, and decides nothing itself.
//!
//! A question is four numbers (its kind, flags, the process id, and a bit for each operand whose
//! last link is followed) and four texts that each end in a NUL (a folder and a path for each of two
//! operands). The answer is one number: zero to make the call, or else the errno to fail it with.
//! `gamma_sandbox/questions.py` has the other side.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("only 64-bit programs can be watched");

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

/// The socket or pipe on which Gamma answers.
const CHECKER: &str = "GAMMA_CHECKER";
/// The trial's slot, for a guard runtime that finds no `GAMMA_SLOT`.
const TREE_SLOT: &str = "GAMMA_TREE_SLOT";
/// As the answer about a program: it may run, and cannot load this library.
const WITHOUT_LIBRARY: i32 = -1;

#[derive(Clone, Copy)]
enum Kind {
    Loaded = 0,
    Program = 1,
    Open = 2,
    MakeFolder = 3,
    Remove = 4,
    Rename = 5,
    Link = 6,
    Metadata = 7,
    #[cfg(unix)]
    MakeOther = 8,
    #[cfg(unix)]
    Bind = 9,
    /// The path is a socket address in hexadecimal.
    #[cfg(target_os = "linux")]
    Connect = 10,
    /// As `Connect`, for the address that a socket is bound to. `Bind` is about its file.
    #[cfg(target_os = "linux")]
    BindAddress = 11,
    #[cfg(target_os = "linux")]
    Lock = 12,
}

fn header(kind: Kind, flags: u32, follows: u32) -> impl Iterator<Item = u8> {
    let numbers = [kind as u32, flags, std::process::id(), follows];
    numbers.into_iter().flat_map(u32::to_ne_bytes)
}
