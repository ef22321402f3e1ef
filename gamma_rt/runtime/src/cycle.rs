//! Proves a loop endless: the process comes back to exactly the same state, with no input between.
//!
//! Every way in is closed first. A system call or a look at a clock ends the process, and no other
//! thread, child, timer or shared memory may be there to change it. So this runs only once a trial
//! is out of steps, when all that the process could still do is exit. Any doubt is no proof.
//! The one input that cannot be closed is the processor's `rdrand`.

use crate::os::{self, close, mmap, open};
use crate::{Slot, OUT_OF_STEPS};
use core::arch::asm;
use core::ffi::{c_int, c_long, c_uint, c_void};
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};
use core::{mem, ptr, slice, str};

const ENDLESS: u32 = 2;
const MOST_STEPS: usize = 1 << 14;
const MOST_DIGESTS: usize = 8;
const MOST_BYTES: usize = 64 << 20;
const GLIMPSE: usize = 1024;
const POPULATE_FOR_READING: c_int = 22;

extern "C" {
    fn read(file: c_int, into: *mut c_void, count: usize) -> isize;
    fn munmap(at: usize, length: usize) -> c_int;
    fn madvise(at: usize, length: usize, advice: c_int) -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn getpid() -> c_int;
    fn getsid(process: c_int) -> c_int;
    fn getitimer(which: c_int, into: *mut [u64; 4]) -> c_int;
    fn usleep(microseconds: c_uint) -> c_int;
    fn waitid(kind: c_int, id: c_uint, info: *mut c_void, options: c_int) -> c_int;
}

/// It has a mapping of its own, so that the search is no part of the state that it compares.
#[repr(C)]
struct Search {
    stack: [u8; 1 << 16],
    text: [u8; 1 << 18],
    slot: *const Slot,
    regions: [(usize, usize); 1024],
    region_count: usize,
    steps: usize,
    /// Where the stack ended at the last mark, and what was on top. Only a likeness is digested.
    top: *const usize,
    glimpse: [usize; GLIMPSE],
    glimpse_length: usize,
    digests: [u64; MOST_DIGESTS],
    digest_count: usize,
}

static BEGUN: AtomicBool = AtomicBool::new(false);
static SEARCH: AtomicPtr<Search> = AtomicPtr::new(ptr::null_mut());

/// Called at each step past the budget. It returns only to let the program take one more.
#[inline(always)]
pub fn search(slot: &Slot) {
    let mut search = SEARCH.load(Relaxed);
    if search.is_null() {
        // SAFETY: only one thread gets to `begin`, which makes sure that no other will run.
        let begun = (!BEGUN.swap(true, Relaxed)).then(|| unsafe { begin(slot) });
        search = begun.flatten().unwrap_or_else(|| os::exit(OUT_OF_STEPS));
        SEARCH.store(search, Relaxed);
    }
    // SAFETY: all registers that the caller relies on are put back. They go on the stack, to be
    // part of the state, and the others are cleared, lest the program spill one that varies.
    unsafe {
        asm!(
            "push rbx", "push rbp", "push r12", "push r13", "push r14", "push r15",
            "mov rbx, rsp", "mov rsi, rsp", "lea rsp, [rdi + 65536]", "call rax", "mov rsp, rbx",
            "pop r15", "pop r14", "pop r13", "pop r12", "pop rbp", "pop rbx",
            "xor eax, eax", "xor ecx, ecx", "xor edx, edx", "xor esi, esi", "xor edi, edi",
            "xor r8d, r8d", "xor r9d, r9d", "xor r10d, r10d", "xor r11d, r11d",
            in("rdi") search,
            in("rax") compare as unsafe extern "C" fn(&mut Search, *const usize),
            clobber_abi("C"),
        );
    }
}

/// Brent's method: the mark moves after 1, 2, 4... steps, so a cycle of any length meets it.
unsafe extern "C" fn compare(search: &mut Search, top: *const usize) {
    search.steps += 1;
    if search.steps > MOST_STEPS || search.digest_count == MOST_DIGESTS {
        os::exit(OUT_OF_STEPS);
    }
    let regions = &search.regions[..search.region_count];
    let glimpse = &search.glimpse[..search.glimpse_length];
    if top == search.top && slice::from_raw_parts(top, glimpse.len()) == glimpse {
        let digest = digest(regions, top as u64);
        if search.digests[..search.digest_count].contains(&digest) {
            (*search.slot).exhausted.store(ENDLESS, Release);
            os::exit(OUT_OF_STEPS);
        }
        search.digests[search.digest_count] = digest;
        search.digest_count += 1;
    } else if search.steps.is_power_of_two() {
        let holds = |&&(start, end): &&(usize, usize)| (start..end).contains(&(top as usize));
        let (_, end) = regions
            .iter()
            .find(holds)
            .unwrap_or_else(|| os::exit(OUT_OF_STEPS));
        search.glimpse_length = GLIMPSE.min((end - top as usize) / 8);
        ptr::copy(top, search.glimpse.as_mut_ptr(), search.glimpse_length);
        search.top = top;
    }
}

unsafe fn digest(regions: &[(usize, usize)], seed: u64) -> u64 {
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product as u64 ^ (product >> 64) as u64).wrapping_add(state.rotate_left(17) | 1)
    };
    let mut state = seed;
    for &(start, end) in regions {
        for line in (start..end).step_by(64) {
            let words = (line as *const [u64; 8]).read_volatile();
            // Most of a stack was never touched.
            if words != [0; 8] {
                state = words.into_iter().fold(mix(state, line as u64), mix);
            }
        }
    }
    state
}

#[cold]
unsafe fn begin(slot: &Slot) -> Option<*mut Search> {
    const SHARED_ANONYMOUS: c_int = 0x21;
    let at = mmap(
        ptr::null_mut(),
        mem::size_of::<Search>(),
        3,
        SHARED_ANONYMOUS,
        -1,
        0,
    );
    let search = (at as isize != -1).then(|| &mut *at.cast::<Search>())?;
    search.slot = slot;
    (slot.processes.load(Relaxed) == 1 && is_alone(&mut search.text)?).then_some(())?;
    survey(search)?;
    seal().then_some(search)
}

/// A parent other than Gamma's launcher may have a time limit, and fail the test when that ends.
unsafe fn is_alone(text: &mut [u8]) -> Option<bool> {
    const ANY_CHILD_NOW: c_int = 0x4100_0005;
    const GET_THREAD_ID: c_long = 186;
    let childless = waitid(0, 0, [0u64; 16].as_mut_ptr().cast(), ANY_CHILD_NOW) == -1;
    let is_off = |which| {
        let mut timer = [0; 4];
        getitimer(which, &mut timer) == 0 && timer == [0; 4]
    };
    let untimed = (0..3).all(is_off) && contents(b"/proc/self/timers\0", text)?.is_empty();
    let is_main = syscall(GET_THREAD_ID) == c_long::from(getpid());
    if !(getsid(0) == getpid() && childless && untimed) {
        return Some(false);
    }
    // The harness has only just started this thread, and may not have begun to wait for it.
    for _ in 0..100 {
        match threads(text)? {
            1 => return Some(true),
            2 if !is_main && main_waits_for_good(text) == Some(true) => {
                return Some(threads(text)? == 2)
            }
            2 if !is_main => usleep(200),
            _ => break,
        };
    }
    Some(false)
}

unsafe fn threads(text: &mut [u8]) -> Option<usize> {
    let status = contents(b"/proc/self/status\0", text)?;
    number(
        status
            .lines()
            .find_map(|line| line.strip_prefix("Threads:"))?
            .trim(),
    )
}

/// On a private futex, with no time limit. Only a system call of this thread could wake it.
unsafe fn main_waits_for_good(text: &mut [u8]) -> Option<bool> {
    let mut words = contents(b"/proc/self/syscall\0", text)?.split(' ');
    let (call, operation, timeout) = (words.next()?, words.nth(1)?, words.nth(1)?);
    Some(call == "202" && matches!(number(operation)? & 0xff, 0x80 | 0x89) && timeout == "0x0")
}

/// Lists the memory that the program can write, and takes away the kernel's pages of clocks.
unsafe fn survey(search: &mut Search) -> Option<()> {
    let ours = [search.slot as usize, search as *mut Search as usize];
    let mut bytes = 0;
    for line in contents(b"/proc/self/maps\0", &mut search.text)?.lines() {
        let (start, rest) = line.split_once('-')?;
        let (end, rights) = rest.split_once(' ')?;
        let (start, end) = (number(start)?, number(end)?);
        match rights.as_bytes() {
            _ if ours.contains(&start) => {}
            _ if line.contains(" [vvar") => (munmap(start, end - start) == 0).then_some(())?,
            [_, _, _, b's', ..] => return None,
            [_, b'w', ..] => {
                *search.regions.get_mut(search.region_count)? = (start, end);
                search.region_count += 1;
                bytes += end - start;
                (bytes <= MOST_BYTES).then_some(())?;
                // Only for speed: one call maps the pages that were never touched.
                madvise(start, end - start, POPULATE_FOR_READING);
            }
            _ => {}
        }
    }
    // The main thread's stack may still grow past what is listed, and `compare` then gives up.
    Some(())
}

/// After this, reading the cycle counter or any system call but `exit_group` ends the process.
unsafe fn seal() -> bool {
    #[repr(C)]
    struct Rule(u16, u8, u8, u32);
    #[repr(C)]
    struct Filter(u16, *const Rule);
    const LOAD: u16 = 0x20;
    const IF_EQUAL: u16 = 0x15;
    const RETURN: u16 = 0x06;
    let (exit_group, allow, kill_process) = (231, 0x7fff_0000, 0x8000_0000);
    let rules = [
        Rule(LOAD, 0, 0, 0),
        Rule(IF_EQUAL, 0, 1, exit_group),
        Rule(RETURN, 0, 0, allow),
        Rule(RETURN, 0, 0, kill_process),
    ];
    let set =
        |option: c_int, value: usize, with: usize| prctl(option, value, with, 0usize, 0usize) == 0;
    let (dumpable, seccomp, cycle_counter, no_new_privileges) = (4, 22, 26, 38);
    set(dumpable, 0, 0)
        && set(cycle_counter, 2, 0)
        && set(no_new_privileges, 1, 0)
        && set(
            seccomp,
            2,
            &Filter(4, rules.as_ptr()) as *const Filter as usize,
        )
}

unsafe fn contents<'a>(path: &[u8], into: &'a mut [u8]) -> Option<&'a str> {
    let file = open(path.as_ptr().cast(), 0);
    let mut length = 0;
    let whole = loop {
        let room = into.len() - length;
        match read(file, into.as_mut_ptr().add(length).cast(), room) {
            count if count > 0 => length += count as usize,
            count => break count == 0 && room > 0,
        }
    };
    close(file);
    str::from_utf8(&into[..length]).ok().filter(|_| whole)
}

/// In hexadecimal, which reads 1 and 2 as decimal does.
fn number(text: &str) -> Option<usize> {
    usize::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}
