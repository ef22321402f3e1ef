//! `mkstemp` and its kin. The originals choose a name and create it in one step, so Gamma could not
//! be asked about the name first.

use super::ask::{errno, fail, text};
use super::files::{mkdir, READ_WRITE};
use super::hook::Word;
use super::linux::{open, CREATE, EXCLUSIVE};
use std::collections::hash_map::RandomState;
use std::ffi::c_int;
use std::hash::BuildHasher;

const PLACEHOLDER: &[u8] = b"XXXXXX";
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const TRIES: u32 = 1000;
const EXISTS: c_int = 17;
const INVALID: c_int = 22;
const ACCESS_MODE: Word = 3;

unsafe fn with_new_name(template: Word, suffix: Word, create: impl Fn() -> isize) -> isize {
    let end = text(template).len().saturating_sub(suffix as u32 as usize);
    if !text(template)[..end].ends_with(PLACEHOLDER) {
        return fail(INVALID);
    }
    for attempt in 0..TRIES {
        let mut random = RandomState::new().hash_one((std::process::id(), attempt)) as usize;
        for at in end - PLACEHOLDER.len()..end {
            *((template + at) as *mut u8) = LETTERS[random % LETTERS.len()];
            random /= LETTERS.len();
        }
        let result = create() as c_int;
        if result >= 0 || errno() != EXISTS {
            return result as isize;
        }
    }
    -1
}

unsafe fn new_file(template: Word, suffix: Word, flags: Word) -> isize {
    let flags = flags & !ACCESS_MODE | READ_WRITE | CREATE | EXCLUSIVE;
    with_new_name(template, suffix, || open(template, flags, 0o600))
}

hook!(mkstemp(template) { new_file(template, 0, 0) });
hook!(mkstemp64(template) { new_file(template, 0, 0) });
hook!(mkostemp(template, flags) { new_file(template, 0, flags) });
hook!(mkostemp64(template, flags) { new_file(template, 0, flags) });
hook!(mkstemps(template, suffix) { new_file(template, suffix, 0) });
hook!(mkstemps64(template, suffix) { new_file(template, suffix, 0) });
hook!(mkostemps(template, suffix, flags) { new_file(template, suffix, flags) });
hook!(mkostemps64(template, suffix, flags) { new_file(template, suffix, flags) });
hook!(mkdtemp(template) {
    match with_new_name(template, 0, || mkdir(template, 0o700)) {
        0 => template as isize,
        _ => 0,
    }
});
