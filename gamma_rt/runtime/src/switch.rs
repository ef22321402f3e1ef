//! Lets one process try many mutants, one after another. Only `gamma_rt/search` calls this.

use crate::{slot, Slot, FIRST_WATCHED, MORE_WATCHED};
use core::ops::Range;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Relaxed, Release};

/// What the runtime calls in such a process. None can unwind, so a guard needs no code for that.
#[allow(improper_ctypes_definitions)]
pub struct Hooks {
    /// In place of ending the process.
    pub out_of_steps: extern "C" fn() -> !,
    /// When the selected arm is about to run.
    pub activated: extern "C" fn(),
    /// With a site and the two whole numbers that it compares, while coverage is measured.
    pub compared: extern "C" fn(u32, i128, i128),
}

static HOOKS: AtomicPtr<Hooks> = AtomicPtr::new(core::ptr::null_mut());

pub fn set_hooks(hooks: &'static Hooks) {
    HOOKS.store(hooks as *const Hooks as *mut Hooks, Release);
}

#[inline(always)]
pub(crate) fn hooks() -> Option<&'static Hooks> {
    // SAFETY: it is null or static.
    unsafe { HOOKS.load(Relaxed).as_ref() }
}

/// Selects a function, a site and an arm, or with `None` measures the coverage of the traced sites.
///
/// # Safety
///
/// The slot must have a mark and a record for every site, and no guarded code may be running.
pub unsafe fn select(arm: Option<[u32; 3]>, traced: Range<u32>, budget: u64) {
    let slot = slot() as *mut Slot;
    let [function, site, number] = arm.unwrap_or([u32::MAX, u32::MAX, 0]);
    ((*slot).function, (*slot).site, (*slot).arm) = (function, site, number);
    ((*slot).first_traced, (*slot).traced) = (traced.start, traced.end - traced.start);
    ((*slot).budget, (*slot).gate) = (budget, u64::MAX);
    (*slot).site_count = if arm.is_some() { 0 } else { traced.end };
    (*slot).steps.store(0, Relaxed);
    (*slot).activated.store(0, Relaxed);
    (*slot).exhausted.store(0, Relaxed);
    let (mut first, mut last) = (function.min(site), function.max(site));
    if !traced.is_empty() {
        (first, last) = (first.min(traced.start), last.max(traced.end));
    }
    FIRST_WATCHED.store(first, Relaxed);
    MORE_WATCHED.store(last - first, Release);
}

/// Each constant is computed again at its next use.
pub fn forget_constants() {
    #[cfg(feature = "constant")]
    crate::recompute::forget_all();
}

/// Since `select`: the steps, whether the arm ran, and whether some process ran out of steps.
pub fn counters() -> (u64, bool, bool) {
    // SAFETY: a slot stays mapped for the life of the process.
    let slot = unsafe { &*slot() };
    let (activated, exhausted) = (slot.activated.load(Relaxed), slot.exhausted.load(Relaxed));
    (slot.steps.load(Relaxed), activated != 0, exhausted != 0)
}

/// Where the marks begin, and where the records do. A record is runs, a digest and a sketch.
pub fn measurements() -> (*mut u8, *mut [u32; 4]) {
    let slot = slot() as *mut Slot;
    // SAFETY: both are in the mapping.
    unsafe {
        let records = slot.cast::<u8>().add((*slot).records_at as usize);
        (slot.add(1).cast(), records.cast())
    }
}
