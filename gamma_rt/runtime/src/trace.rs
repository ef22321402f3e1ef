//! Counts how often each site runs, and adds up a digest of its values.
//!
//! Both are sums, so the trace of several tests is the sum of theirs. Gamma compares a survivor's
//! trace with the baseline's. `gamma_framework/ground/model/traces.py` has the same layout.

use crate::observe::{observe, Seen};
use crate::{slot, Slot};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// Tracing a longer trial would cost too much.
const MOST_STEPS: u64 = 4_000_000;
/// Set in a sketch while its value is read, so that a crash there is not put down to the test.
const READING: u64 = 8;

/// Not updated atomically: threads may lose a count, and the baseline's two runs then disagree.
#[repr(C)]
pub struct Record {
    runs: AtomicU32,
    digest: AtomicU32,
    /// What all the values have in common, as `Seen::sketch`.
    sketch: AtomicU64,
}

#[inline(always)]
fn record<'a>(mapping: *const Slot, site: u32) -> Option<&'a Record> {
    // SAFETY: a slot stays mapped for the life of the process, and holds `traced` records.
    unsafe {
        let index = site.wrapping_sub((*mapping).first_traced);
        let records = mapping.cast::<u8>().add((*mapping).records_at as usize);
        // Past its budget, a process looks for a state that repeats, and a count would never do so.
        let most_steps = MOST_STEPS.min((*mapping).budget);
        let is_traced = index < (*mapping).traced && (*mapping).steps.load(Relaxed) < most_steps;
        is_traced.then(|| &*records.cast::<Record>().add(index as usize))
    }
}

#[inline(always)]
fn add(sum: &AtomicU32, amount: u32) {
    sum.store(sum.load(Relaxed).wrapping_add(amount), Relaxed);
}

#[inline(always)]
pub fn count_run(mapping: *const Slot, site: u32) {
    if let Some(record) = record(mapping, site) {
        add(&record.runs, 1);
    }
}

/// The digest of a function's own site is the number of its calls.
#[inline(always)]
pub fn count_call(mapping: *const Slot, function: u32) {
    if let Some(record) = record(mapping, function) {
        add(&record.runs, 1);
        add(&record.digest, 1);
    }
}

/// With no bounds, this takes no part in inference.
pub fn value<T>(site: u32, value: &T) {
    if let Some(mut seen) = begin(site) {
        observe(value, &mut seen);
        end(site, &seen);
    }
}

/// For a function's result, whose site has no guard to count its runs.
pub fn result<T>(site: u32, result: &T) {
    count(site);
    value(site, result);
}

#[inline(never)]
fn count(site: u32) {
    count_run(slot(), site);
}

#[inline(never)]
fn begin(site: u32) -> Option<Seen> {
    let sketch = &record(slot(), site)?.sketch;
    sketch.store(sketch.load(Relaxed) | READING, Relaxed);
    Some(Seen::new())
}

#[inline(never)]
fn end(site: u32, seen: &Seen) {
    if let Some(record) = record(slot(), site) {
        add(&record.digest, seen.digest());
        let sketch = seen.sketch_with(record.sketch.load(Relaxed) & !READING);
        record.sketch.store(sketch, Relaxed);
    }
}
