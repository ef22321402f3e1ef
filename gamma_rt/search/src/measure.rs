//! Runs the calls with or without a mutant, and says what was new in the run.

use crate::calls::{self, Operation, Run, Step};
use crate::input::Mutant;
use crate::limits;
use crate::random::mixed;
use gamma_rt::switch::{self, Hooks};
use std::backtrace::Backtrace;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, AtomicUsize};
use std::sync::{Mutex, OnceLock};

pub const FEATURE_BYTES: usize = 1 << 17;
const ORIGINAL_STEPS: u64 = 50_000;
const SPARE_STEPS: u64 = 5_000;
/// For a run that may have to compute constants, as each run of a program does.
const STEPS_FOR_CONSTANTS: u64 = 400_000;

/// By site, how near its operands came to being equal: more is nearer.
static NEARNESS: OnceLock<Vec<AtomicU8>> = OnceLock::new();
#[allow(clippy::declare_interior_mutable_const)]
const ZERO: AtomicI64 = AtomicI64::new(0);
static OPERANDS: [AtomicI64; 256] = [ZERO; 256];
static COMPARISONS: AtomicUsize = AtomicUsize::new(0);
static WANTS_PATH: AtomicBool = AtomicBool::new(false);
static PATH: Mutex<String> = Mutex::new(String::new());

static HOOKS: Hooks = Hooks {
    out_of_steps,
    activated,
    compared,
};

extern "C" fn out_of_steps() -> ! {
    limits::abandon()
}

extern "C" fn activated() {
    if WANTS_PATH.swap(false, Relaxed) {
        let path = limits::unlimited(|| Backtrace::force_capture().to_string());
        let _ = PATH.lock().map(|mut own| *own = path);
    }
}

#[allow(improper_ctypes_definitions)]
extern "C" fn compared(site: u32, left: i128, right: i128) {
    let Some(own) = NEARNESS.get().and_then(|all| all.get(site as usize)) else {
        return;
    };
    let nearness = left.abs_diff(right).leading_zeros() as u8;
    if own.load(Relaxed) < nearness {
        own.store(nearness, Relaxed);
        let count = COMPARISONS.fetch_add(2, Relaxed);
        OPERANDS[count % OPERANDS.len()].store(left as i64, Relaxed);
        OPERANDS[(count + 1) % OPERANDS.len()].store(right as i64, Relaxed);
    }
}

/// One of the numbers that the code has lately compared.
pub fn operand(choice: usize) -> i128 {
    OPERANDS[choice % OPERANDS.len()].load(Relaxed).into()
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Effect {
    NotRun,
    Nothing,
    Value,
    Result,
    /// A caller saw it, but in a value that is too long for a test.
    Seen,
}

pub struct Meter {
    operations: &'static [Operation],
    /// A bit for each thing that some run has done.
    pub seen: Vec<u8>,
    /// These two are by site, of the last run with no mutant. A record is runs and a digest.
    marks: Vec<u8>,
    records: Vec<[u32; 2]>,
    steps: u64,
    has_changed_constants: bool,
    /// Since the constants were last forgotten.
    runs: u64,
}

impl Meter {
    pub fn new(operations: &'static [Operation], site_count: u32, mut seen: Vec<u8>) -> Meter {
        let count = site_count as usize;
        NEARNESS.get_or_init(|| (0..count).map(|_| AtomicU8::new(0)).collect());
        switch::set_hooks(&HOOKS);
        seen.resize(FEATURE_BYTES, 0);
        Meter {
            operations,
            seen,
            marks: vec![0; count],
            records: vec![[0; 2]; count],
            steps: 0,
            has_changed_constants: false,
            runs: 0,
        }
    }

    fn run(&mut self, steps: &[Step], mutant: Option<&Mutant>) -> Run {
        let changes_constants = mutant.is_some_and(|own| own.changes_constants);
        if std::mem::replace(&mut self.has_changed_constants, changes_constants) | changes_constants
        {
            switch::forget_constants();
            self.runs = 0;
        }
        let traced = mutant.map_or(0..self.marks.len() as u32, |own| own.traced.clone());
        let is_original = mutant.iter().all(|own| own.arm == Mutant::NONE.arm);
        let is_long = changes_constants || (is_original && self.runs & 63 == 0);
        let budget = mutant.map_or(ORIGINAL_STEPS, |_| 4 * self.steps + SPARE_STEPS);
        let budget = budget + STEPS_FOR_CONSTANTS * u64::from(is_long || calls::has_run_program());
        self.runs += u64::from(is_original);
        // SAFETY: Gamma launches this with a mark and a record for every site.
        unsafe {
            let (marks, records) = switch::measurements();
            marks.write_bytes(0, mutant.map_or(self.marks.len(), |_| 0));
            records.write_bytes(0, traced.len());
            switch::select(mutant.map(|own| own.arm), traced, budget);
        }
        limits::limited(|| calls::run(self.operations, steps))
    }

    /// Also says whether it did anything that no run had done.
    pub fn original(&mut self, steps: &[Step]) -> (Run, bool) {
        let (run, mut is_new) = (self.run(steps, None), false);
        let ((marks, records), nearness) = (switch::measurements(), NEARNESS.get().unwrap());
        self.steps = switch::counters().0;
        for (site, nearness) in nearness.iter().enumerate() {
            // SAFETY: as in `run`.
            let (mark, [runs, digest, ..]) = unsafe { (*marks.add(site), *records.add(site)) };
            (self.marks[site], self.records[site]) = (mark, [runs, digest]);
            if runs != 0 {
                let bucket = runs.min(3 + runs.ilog2()).min(8);
                is_new |= self.note(site, 1, mark.into()) | self.note(site, 2, bucket.into());
                is_new |= self.note(site, 3, nearness.load(Relaxed).max(112).into());
                nearness.store(0, Relaxed);
            }
        }
        (run, is_new)
    }

    /// With no mutant, and more quickly, since it measures nothing.
    pub fn plain(&mut self, steps: &[Step]) -> Run {
        self.steps = ORIGINAL_STEPS / 4;
        let run = self.run(steps, Some(&Mutant::NONE));
        self.steps = switch::counters().0;
        run
    }

    pub fn steps(&self) -> usize {
        self.steps as usize
    }

    /// Says whether this is the first time.
    pub fn note(&mut self, place: usize, kind: u64, value: u64) -> bool {
        let hash = mixed(mixed((place as u64) << 4 | kind) ^ value) as usize;
        let (byte, bit) = (&mut self.seen[hash % FEATURE_BYTES], 1 << (hash >> 24 & 7));
        std::mem::replace(byte, *byte | bit) & bit == 0
    }

    /// Whether the last original run entered its function.
    pub fn came_near(&self, mutant: &Mutant) -> bool {
        self.records[mutant.arm[0] as usize][0] != 0
    }

    /// A constant is computed once, so only the run after this shows which of its guards it reaches.
    pub fn forget_constants(&mut self) {
        self.has_changed_constants = true;
    }

    pub fn reached(&self, mutant: &Mutant) -> bool {
        self.marks[mutant.reached_at as usize] != 0
    }

    /// Whether the probe at its site leaves open that it changes a value.
    pub fn may_differ(&self, mutant: &Mutant) -> bool {
        let mark = self.marks[mutant.arm[1] as usize];
        self.reached(mutant) && (mark <= 1 || mark & mutant.marks != 0)
    }

    /// Also gives how far its change got, and a hash of the places that it got to.
    pub fn mutated(&mut self, steps: &[Step], mutant: &Mutant) -> (Run, Effect, u64) {
        let (run, records) = (self.run(steps, Some(mutant)), switch::measurements().1);
        let differs = |site: &&u32| {
            // SAFETY: as in `run`.
            let record = unsafe { *records.add((**site - mutant.traced.start) as usize) };
            record[..2] != self.records[**site as usize]
        };
        let changed = mutant.watched.iter().filter(differs);
        let places = changed.fold(0, |hash, site| mixed(hash ^ u64::from(site + 1)));
        let effect = match switch::counters().1 {
            false => Effect::NotRun,
            true if mutant.result.iter().any(|site| differs(&site)) => Effect::Result,
            true if places != 0 => Effect::Value,
            true => Effect::Nothing,
        };
        (run, effect, places)
    }

    /// The backtrace at which the mutant first runs. It is empty if that is in another process.
    pub fn path(&mut self, steps: &[Step], mutant: &Mutant) -> String {
        WANTS_PATH.store(true, Relaxed);
        self.run(steps, Some(mutant));
        WANTS_PATH.store(false, Relaxed);
        let path = PATH.lock().map(|mut own| std::mem::take(&mut *own));
        path.unwrap_or_default()
    }
}
