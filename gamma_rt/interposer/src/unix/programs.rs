//! Starting a program: Gamma says whether it can be watched, and it gets the library even if its
//! environment was cleared.

use super::ask::{ask, errno, fail, text, trial, Operand, Trial, NO_MEMORY};
use super::hook::Word;
use super::memory::Buffer;
use super::os;
use crate::{Kind, WITHOUT_LIBRARY};
use std::ffi::c_int;
use std::mem::size_of;

const SEARCHES: u32 = 1;

/// The `NAME=value` texts of an environment.
#[derive(Clone, Copy)]
struct Environment(*const Word);

impl Iterator for Environment {
    type Item = &'static [u8];

    fn next(&mut self) -> Option<&'static [u8]> {
        // SAFETY: an environment is null, or a list of texts that ends in a null.
        unsafe {
            let entry = *self.0.as_ref().filter(|entry| **entry != 0)?;
            self.0 = self.0.add(1);
            Some(text(entry))
        }
    }
}

fn value_in<'a>(entry: &'a [u8], name: &str) -> Option<&'a [u8]> {
    entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

impl Environment {
    fn get(mut self, name: &str) -> Option<&'static [u8]> {
        self.find_map(|entry| value_in(entry, name))
    }

    fn libraries(self) -> impl Iterator<Item = &'static [u8]> {
        let list = self.get(os::PRELOAD).unwrap_or_default();
        list.split(|byte| *byte == b':').filter(|l| !l.is_empty())
    }

    fn is_complete(self, trial: &Trial) -> bool {
        let has = |(name, _): &(&str, _)| self.get(name).is_some();
        self.libraries().any(|path| path == trial.library) && trial.variables.iter().all(has)
    }

    /// A copy with all of the trial's variables, and with the library only if `watched`. The list
    /// is at the start of the buffer.
    fn completed(self, trial: &'static Trial, watched: bool) -> Option<Buffer> {
        let list = (self.count() + trial.variables.len() + 2) * size_of::<Word>();
        let values = trial.variables.iter().map(|(_, value)| &value[..]);
        let texts = values.chain(self.libraries()).chain([&trial.library[..]]);
        let mut buffer = Buffer::new(list + texts.map(|text| text.len() + 64).sum::<usize>())?;
        let mut next = buffer.rest().as_mut_ptr().cast::<*const u8>();
        buffer.advance(list);
        // SAFETY: the list has room for each entry, and for the null that is already there.
        let mut add = |entry| unsafe {
            next.write(entry);
            next = next.add(1);
        };
        self.filter(|entry| value_in(entry, os::PRELOAD).is_none())
            .for_each(|entry| add(entry.as_ptr()));
        for (name, value) in &trial.variables {
            if self.get(name).is_none() {
                add(buffer.rest().as_ptr());
                let parts = [name.as_bytes(), b"=", value, b"\0"];
                parts.iter().for_each(|part| buffer.push(part));
            }
        }
        let others = self.libraries().filter(|path| *path != trial.library);
        for (number, path) in others
            .chain(watched.then_some(&trial.library[..]))
            .enumerate()
        {
            if number == 0 {
                add(buffer.rest().as_ptr());
                buffer.push(os::PRELOAD.as_bytes());
            }
            buffer.push(if number == 0 { b"=" } else { b":" });
            buffer.push(path);
        }
        Some(buffer)
    }
}

/// Calls `start` with the environment that the program is to get. Gives an errno.
unsafe fn starting(path: Word, flags: u32, env: Word, start: impl Fn(Word) -> c_int) -> c_int {
    let Some(trial) = trial() else {
        return start(env);
    };
    let search = Environment(os::environment() as _).get("PATH");
    let operands = [
        Operand::in_current_folder(text(path)),
        Operand::plain(search.unwrap_or(b"/bin:/usr/bin")),
    ];
    let given = Environment(env as _);
    match ask(Kind::Program, flags, &operands) {
        0 if given.is_complete(trial) => start(env),
        answer @ (0 | WITHOUT_LIBRARY) => given
            .completed(trial, answer == 0)
            .map_or(NO_MEMORY, |copy| start(copy.bytes().as_ptr() as Word)),
        error => error,
    }
}

hook!(execve(path, argv, env) {
    fail(starting(path, 0, env, |env| {
        execve::original()(path, argv, env);
        errno()
    }))
});

hook!(posix_spawn(id, path, actions, attributes, argv, env) {
    let start = |env| posix_spawn::original()(id, path, actions, attributes, argv, env) as c_int;
    starting(path, 0, env, start) as isize
});

hook!(posix_spawnp(id, path, actions, attributes, argv, env) {
    let start = |env| posix_spawnp::original()(id, path, actions, attributes, argv, env) as c_int;
    starting(path, SEARCHES, env, start) as isize
});

// On macOS these end in `execve`, and dyld interposes that call too.
#[cfg(target_os = "linux")]
hook!(execvpe(path, argv, env) {
    fail(starting(path, SEARCHES, env, |env| {
        execvpe::original()(path, argv, env);
        errno()
    }))
});

#[cfg(target_os = "linux")]
hook!(execvp(path, argv) { execvpe(path, argv, os::environment()) });

#[cfg(target_os = "linux")]
hook!(execv(path, argv) { execve(path, argv, os::environment()) });

/// Looking a function up takes a lock, which a child that has not yet called `exec` must not do.
#[cfg(target_os = "linux")]
pub fn find_originals() {
    // SAFETY: none of them is called.
    unsafe {
        execve::original();
        execvpe::original();
    }
}
