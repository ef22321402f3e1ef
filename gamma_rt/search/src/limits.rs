//! Gives up a run that takes too many steps or too much memory, with no new process.
//!
//! Its thread cannot be unwound, so it sleeps for ever, and a new thread takes over.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::{panic, process, thread, time::Duration};

const LARGEST_ALLOCATION: usize = 1 << 20;
const STACK: usize = 64 << 20;
/// No job begins after that many, and the end of the process frees what they hold.
const MOST_THREADS: usize = 150;

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static ABANDONED: AtomicUsize = AtomicUsize::new(0);
static SUPERVISOR: OnceLock<thread::Thread> = OnceLock::new();
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

pub struct Allocator;

fn check(size: usize) {
    if size > LARGEST_ALLOCATION && IS_RUNNING.load(SeqCst) {
        abandon();
    }
}

// SAFETY: it only passes each call on.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        check(layout.size());
        System.alloc(layout)
    }

    unsafe fn realloc(&self, at: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        check(size);
        System.realloc(at, layout, size)
    }

    unsafe fn dealloc(&self, at: *mut u8, layout: Layout) {
        System.dealloc(at, layout)
    }
}

pub fn limited<T>(run: impl FnOnce() -> T) -> T {
    IS_RUNNING.store(true, SeqCst);
    let result = run();
    IS_RUNNING.store(false, SeqCst);
    result
}

/// For Gamma's own work in the middle of a run.
pub fn unlimited<T>(work: impl FnOnce() -> T) -> T {
    IS_RUNNING.store(false, SeqCst);
    let result = work();
    IS_RUNNING.store(true, SeqCst);
    result
}

pub fn abandon() -> ! {
    if IS_RUNNING.swap(false, SeqCst) {
        ABANDONED.fetch_add(1, SeqCst);
        SUPERVISOR.get().into_iter().for_each(|own| own.unpark());
    }
    loop {
        thread::sleep(Duration::MAX);
    }
}

pub fn has_threads_left() -> bool {
    ABANDONED.load(SeqCst) < MOST_THREADS
}

pub fn last_panic() -> String {
    LAST_PANIC.lock().map(|own| own.clone()).unwrap_or_default()
}

/// For a program that has panicked.
pub fn panic_as(description: String) -> ! {
    let _ = LAST_PANIC.lock().map(|mut own| *own = description);
    panic::resume_unwind(Box::new(()))
}

/// Calls `work` again after each run that is given up, until it returns.
pub fn supervise<T: 'static>(state: T, work: fn(&mut T)) {
    panic::set_hook(Box::new(|panic| {
        let text = panic.to_string().replacen("panicked at ", "", 1);
        if !IS_RUNNING.load(SeqCst) {
            eprintln!("{text}");
            process::exit(1);
        }
        let _ = LAST_PANIC.lock().map(|mut own| *own = text);
    }));
    SUPERVISOR.get_or_init(thread::current);
    let state = Box::into_raw(Box::new(state)) as usize;
    for count in 0..2 * MOST_THREADS {
        let worker = thread::Builder::new().stack_size(STACK).spawn(move || {
            // SAFETY: every earlier thread sleeps for ever.
            work(unsafe { &mut *(state as *mut T) });
            process::exit(0)
        });
        while worker.is_ok() && ABANDONED.load(SeqCst) == count {
            thread::park();
        }
    }
}
