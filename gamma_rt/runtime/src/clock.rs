//! Notes whether a test reads a clock, sleeps or sets a timer, and so could notice its own speed.
//!
//! These functions take the place of the C library's. They make the system calls themselves, since
//! a static executable has no other definition to pass on to.

use crate::state::{is_launched, CLOCK_USED, RAN_IN_CHILD};
use crate::{slot, Slot};
use core::ffi::{c_int, c_long, c_uint, c_void};
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;

/// A bit of `Slot::findings`: the harness's own calls came here, and the process went on to exit.
const CLOCK_WATCHED: u32 = 64;
const HARNESS_SEEN: u32 = 128;

const fn by_processor(x86_64: c_long, aarch64: c_long) -> c_long {
    if cfg!(target_arch = "x86_64") {
        x86_64
    } else {
        aarch64
    }
}

const CLOCK_GETTIME: c_long = by_processor(228, 113);
const CLOCK_NANOSLEEP: c_long = by_processor(230, 115);
const GETTID: c_long = by_processor(186, 178);
const GETTIMEOFDAY: c_long = by_processor(96, 169);
const NANOSLEEP: c_long = by_processor(35, 101);
const SETITIMER: c_long = by_processor(38, 103);
const TIMERFD_SETTIME: c_long = by_processor(286, 86);

extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn __errno_location() -> *mut c_int;
    fn getrusage(who: c_int, into: *mut [c_long; 64]) -> c_int;
    fn atexit(handler: extern "C" fn()) -> c_int;
}

unsafe fn note_use() {
    let slot = &*slot();
    if slot.findings.load(Relaxed) & CLOCK_USED == 0 {
        // Only the main thread has the id of its process, and libtest runs no test there.
        let is_harness = syscall(GETTID) == c_long::from(slot.launched.load(Relaxed));
        let finding = if is_harness { HARNESS_SEEN } else { CLOCK_USED };
        slot.findings.fetch_or(finding, Relaxed);
    }
}

pub fn watch(slot: &Slot) {
    if is_launched(slot) {
        // SAFETY: the C library calls or drops the handler before it unloads this code.
        unsafe { atexit(at_exit) };
    }
}

/// A child with no runtime, such as `sleep`, reports nothing, so it may have used a clock.
extern "C" fn at_exit() {
    const CHILDREN: c_int = -1;
    let mut usage = [0; 64];
    // SAFETY: a slot stays mapped, and the buffer is larger than any library's `rusage`.
    let (slot, status) = unsafe { (&*slot(), getrusage(CHILDREN, &mut usage)) };
    let findings = slot.findings.load(Relaxed);
    let knows_children = (status == 0 && usage == [0; 64]) || findings & RAN_IN_CHILD != 0;
    if is_launched(slot) && findings & HARNESS_SEEN != 0 && knows_children {
        slot.findings.fetch_or(CLOCK_WATCHED, Relaxed);
    }
}

#[no_mangle]
unsafe extern "C" fn clock_gettime(clock: c_int, into: *mut c_void) -> c_int {
    note_use();
    syscall(CLOCK_GETTIME, c_long::from(clock), into) as c_int
}

#[no_mangle]
unsafe extern "C" fn gettimeofday(into: *mut c_void, zone: *mut c_void) -> c_int {
    note_use();
    syscall(GETTIMEOFDAY, into, zone) as c_int
}

#[no_mangle]
unsafe extern "C" fn time(into: *mut c_long) -> c_long {
    let mut now: [c_long; 2] = [0; 2];
    gettimeofday(now.as_mut_ptr().cast(), ptr::null_mut());
    if let Some(seconds) = into.as_mut() {
        *seconds = now[0];
    }
    now[0]
}

#[no_mangle]
unsafe extern "C" fn nanosleep(length: *const c_void, left: *mut c_void) -> c_int {
    note_use();
    syscall(NANOSLEEP, length, left) as c_int
}

#[no_mangle]
unsafe extern "C" fn setitimer(which: c_int, new: *const c_void, old: *mut c_void) -> c_int {
    note_use();
    syscall(SETITIMER, c_long::from(which), new, old) as c_int
}

#[no_mangle]
unsafe extern "C" fn timerfd_settime(
    file: c_int,
    flags: c_int,
    new: *const c_void,
    old: *mut c_void,
) -> c_int {
    note_use();
    let (file, flags) = (c_long::from(file), c_long::from(flags));
    syscall(TIMERFD_SETTIME, file, flags, new, old) as c_int
}

#[no_mangle]
unsafe extern "C" fn alarm(seconds: c_uint) -> c_uint {
    const REAL_TIME: c_int = 0;
    // Each is an interval and then the time left, in seconds and microseconds.
    let (new, mut old): ([c_long; 4], [c_long; 4]) = ([0, 0, seconds.into(), 0], [0; 4]);
    setitimer(REAL_TIME, new.as_ptr().cast(), old.as_mut_ptr().cast());
    // As the kernel does: to the nearest second, but never 0 while an alarm is due.
    let [_, _, whole, part] = old;
    (whole + c_long::from(part >= 500_000 || (whole == 0 && part > 0))) as c_uint
}

/// Unlike the others, this returns the number of its error.
#[no_mangle]
unsafe extern "C" fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    length: *const c_void,
    left: *mut c_void,
) -> c_int {
    note_use();
    let (clock, flags) = (c_long::from(clock), c_long::from(flags));
    match syscall(CLOCK_NANOSLEEP, clock, flags, length, left) {
        0 => 0,
        _ => *__errno_location(),
    }
}
