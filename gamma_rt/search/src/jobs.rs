//! Works through the jobs. All its state is in `Worker`, so that a new thread can take over.

use crate::calls::{self, Operation, Run, Step};
use crate::input::{self, Job, Jobs, Setup};
use crate::limits;
use crate::literal::{list, Hex, Literal};
use crate::measure::{Effect, Meter};
use crate::random::Random;
use crate::shrink::simpler;
use crate::vary::Varier;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// How many mutants meet an ordinary input, and one that did something new.
const USUAL_TRIES: usize = 2;
const TRIES_IF_NEW: usize = 40;
/// A run that is given up costs about this many that end.
const EFFORT_OF_HANG: i64 = 200;
/// After that, a mutant waits for the next launch.
const MOST_HANGS: u32 = 2;
const LITTLE_EFFORT: i64 = 100;
/// Past this, a mutant meets fewer of the ordinary inputs, which leaves time to find new ones.
const MUCH_EFFORT: i64 = 1500;
const LONGEST_LINE: usize = 110;
const INPUTS_IN_A_JOB: usize = 200;

pub struct Worker {
    folder: PathBuf,
    results: File,
    /// Names the mutant that is running, in case it ends the process.
    current: File,
    setup: Setup,
    given: Jobs,
    meter: Meter,
    random: Random,
    started: Instant,
    /// By mutant: its runs, and those in which it changed a value.
    counts: Vec<[u64; 2]>,
    hangs: Vec<u32>,
    panics: HashSet<String>,
    inputs: u64,
    job: usize,
    /// How far the job has come, in runs or in mutants.
    progress: usize,
    /// While shrinking: the step, and how many of its simpler forms have failed.
    cursor: (usize, usize),
    has_shrunk: bool,
    /// Of what the last step shows, which shrinking must not make long.
    length: usize,
    running: Option<usize>,
}

fn literals(steps: &[Step]) -> String {
    list(steps.iter().filter_map(|step| step.literal.as_ref()))
}

fn input_length(steps: &[Step]) -> usize {
    let lengths = steps.iter().map(|step| match &step.literal {
        Some(Literal::Text(text)) => text.len(),
        Some(Literal::Bytes(bytes)) => bytes.len(),
        _ => 0,
    });
    lengths.max().unwrap_or(0)
}

fn described(run: &Run) -> String {
    let pair = |(at, text): &(usize, String)| format!("[{at},{}]", Hex(text.as_bytes()));
    let (shown, panic) = (run.shown.iter().map(pair), run.panic.iter().map(pair));
    format!("[{},{}]", list(shown), list(panic))
}

impl Worker {
    pub fn new(folder: &Path, operations: &'static [Operation]) -> Worker {
        let read = |name| fs::read_to_string(folder.join(name)).expect("its input");
        let create = |name| File::create(folder.join(name)).expect("room for its output");
        let (setup, given) = (input::setup(&read("setup")), input::jobs(&read("jobs")));
        let seen = fs::read(folder.join("seen")).unwrap_or_default();
        Worker {
            folder: folder.into(),
            results: create("results"),
            current: create("current"),
            meter: Meter::new(operations, setup.site_count, seen),
            random: Random(given.seed),
            started: Instant::now(),
            counts: vec![[0; 2]; setup.mutants.len()],
            hangs: vec![0; setup.mutants.len()],
            panics: HashSet::new(),
            inputs: 0,
            job: 0,
            progress: 0,
            cursor: (0, 0),
            has_shrunk: false,
            length: usize::MAX,
            running: None,
            setup,
            given,
        }
    }

    pub fn work(&mut self) {
        if let Some(mutant) = self.running.take() {
            self.given.effort[mutant] += EFFORT_OF_HANG * i64::from(self.given.effort[mutant] >= 0);
            self.hangs[mutant] += 1;
        }
        // A job that is cut short again and again is seldom worth its time.
        let job = self.given.jobs.get(self.job).filter(|_| self.progress > 0);
        if job.is_some_and(|own| own.kind == "shrink") {
            self.progress += EFFORT_OF_HANG as usize / 4;
        }
        while self.job < self.given.jobs.len() && self.has_time() {
            // SAFETY: the list never changes, and only this function's callees use the job.
            let job = unsafe { &mut *(&mut self.given.jobs[self.job] as *mut Job) };
            match job.kind.as_str() {
                "search" => self.search(job),
                "each" => self.each(job),
                "shrink" => self.shrink(job),
                _ => self.test(job),
            }
            self.say("done", String::new());
            (self.job, self.progress, self.cursor) = (self.job + 1, 0, (0, 0));
        }
        let counts = list(self.counts.iter().map(list));
        let totals = format!(",{},{counts},{}", self.inputs, list(&self.given.effort));
        fs::write(self.folder.join("seen"), &self.meter.seen).expect("room for its output");
        self.say("end", totals);
    }

    fn has_time(&self) -> bool {
        self.started.elapsed().as_secs_f64() < self.given.seconds && limits::has_threads_left()
    }

    fn say(&mut self, kind: &str, rest: String) {
        let line = format!("[\"{kind}\",{}{rest}]\n", self.job);
        let written = self.results.write_all(line.as_bytes());
        written.expect("room for its output");
    }

    fn note_running(&mut self, mutant: Option<usize>) {
        if std::mem::replace(&mut self.running, mutant) != mutant {
            let number = mutant.map_or(-1, |own| own as i32).to_le_bytes();
            let _ = self.current.rewind().and(self.current.write_all(&number));
        }
    }

    fn original(&mut self, steps: &[Step]) -> (Run, bool) {
        self.note_running(None);
        self.meter.original(steps)
    }

    fn mutated(&mut self, steps: &[Step], number: usize) -> (Run, Effect, u64) {
        self.note_running(Some(number));
        self.meter.mutated(steps, &self.setup.mutants[number])
    }

    /// The first run has the literals as they were given.
    fn search(&mut self, job: &mut Job) {
        let has_literal = |at: &usize| job.steps[*at].literal.is_some();
        let places: Vec<usize> = (0..job.steps.len()).filter(has_literal).collect();
        let mut steps = job.steps.clone();
        while self.progress < job.runs && self.has_time() {
            let is_varied = self.progress > 0;
            self.progress = if places.is_empty() {
                job.runs
            } else {
                self.progress + 1
            };
            for &at in &places {
                steps[at].literal.clone_from(&job.steps[at].literal);
            }
            for _ in 0..(1 + self.random.small(8)) * usize::from(is_varied) {
                self.vary(&mut steps, &places);
            }
            if self.try_input(&steps, &job.mutants, is_varied) && self.random.one_in(2) {
                job.steps.clone_from(&steps);
            }
        }
    }

    /// Gives the first step the tests' own inputs, from the one with the job's number of runs.
    fn each(&mut self, job: &mut Job) {
        while self.progress < INPUTS_IN_A_JOB && self.has_time() {
            let Some(input) = self.setup.pools[1].get(job.runs + self.progress) else {
                return;
            };
            match &mut job.steps[0].literal {
                Some(Literal::Text(text)) => *text = String::from_utf8_lossy(input).into(),
                other => *other = Some(Literal::Bytes(input.clone())),
            }
            self.progress += 1;
            self.try_input(&job.steps, &[], true);
        }
    }

    fn vary(&mut self, steps: &mut [Step], places: &[usize]) {
        let [at, other] = [(); 2].map(|_| places[self.random.below(places.len())]);
        // Two arguments often have to be alike.
        if at != other && steps[at].operation == steps[other].operation && self.random.one_in(6) {
            steps[at].literal = steps[other].literal.clone();
        } else if let Some(literal) = &mut steps[at].literal {
            let (random, setup, pool) = (&mut self.random, &self.setup, steps[at].pool);
            Varier {
                random,
                setup,
                pool,
            }
            .vary(literal);
        }
    }

    /// Says whether it did anything new. The `favoured` mutants always meet it.
    fn try_input(&mut self, steps: &[Step], favoured: &[usize], is_varied: bool) -> bool {
        self.inputs += 1;
        let (original, mut is_new) = self.original(steps);
        let mut open = self.setup.mutants.iter().zip(&self.given.effort);
        let has_constants = || open.any(|(own, &effort)| own.changes_constants && effort >= 0);
        if (is_new || self.random.one_in(30)).then(has_constants) == Some(true) {
            self.meter.forget_constants();
            self.original(steps);
        }
        if let Some((at, text)) = original
            .panic
            .as_ref()
            .filter(|own| !steps[own.0].may_panic)
        {
            if self.panics.insert(text.lines().next().unwrap_or("").into()) {
                let text = Hex(text.as_bytes());
                self.say("panic", format!(",{},{at},{text}", literals(steps)));
            }
        }
        let (mutants, effort, meter) = (&self.setup.mutants, &self.given.effort, &self.meter);
        let open = || (0..mutants.len()).filter(|&number| effort[number] >= 0);
        let mut tried: Vec<_> = open().filter(|&n| meter.may_differ(&mutants[n])).collect();
        tried.retain(|&number| self.hangs[number] < MOST_HANGS);
        let is_spared = !is_new && !self.random.one_in(4);
        tried.retain(|&number| !is_spared || effort[number] < MUCH_EFFORT);
        tried.sort_by_key(|number| (!favoured.contains(number), effort[*number]));
        tried.truncate(favoured.len() + if is_new { TRIES_IF_NEW } else { USUAL_TRIES });
        if is_new {
            let near = list(open().filter(|&n| meter.came_near(&mutants[n])));
            let reached = list(open().filter(|&n| meter.reached(&mutants[n])));
            self.say("new", format!(",{},{near},{reached}", literals(steps)));
        }
        for number in tried {
            self.given.effort[number] += 1;
            let (run, effect, places) = self.mutated(steps, number);
            let mut differing = original.differences(&run, steps);
            // Shrinking may shorten a long input or value, but that is only worth trying at first.
            let is_early = self.given.effort[number] < LITTLE_EFFORT;
            let is_seen = !differing.is_empty() && effect != Effect::NotRun;
            let is_short = input_length(steps) <= 40 + self.given.effort[number] as usize / 10;
            differing
                .retain(|&at| is_early || (is_short && original.length_at(at) <= LONGEST_LINE));
            let input = || format!(",{},{number},{}", literals(steps), u8::from(is_varied));
            self.counts[number][0] += u64::from(effect != Effect::NotRun);
            self.counts[number][1] += u64::from(effect >= Effect::Value);
            if differing.is_empty() || !is_seen {
                let effect = if is_seen { Effect::Seen } else { effect };
                let kind = 4 + effect as u64;
                if self.meter.note(number, kind, places % 16) && effect != Effect::NotRun {
                    is_new |= effect >= Effect::Value;
                    self.say("effect", format!("{},{}", input(), effect as u8));
                }
            } else if self.original(steps).0 == original {
                let runs = format!("{},{}", described(&original), described(&run));
                self.say("differs", format!("{},{},{runs}", input(), list(differing)));
                self.given.effort[number] = -1;
            }
        }
        is_new
    }

    /// Says what the calls show with no mutant, and with each one that they reach.
    fn test(&mut self, job: &Job) {
        let is_first = self.progress == 0;
        // If the original is given up, so is the job.
        let resumed = std::mem::replace(&mut self.progress, usize::MAX);
        if resumed == usize::MAX {
            return;
        }
        self.meter.forget_constants();
        let original = self.original(&job.steps).0;
        if is_first {
            self.say("original", format!(",{}", described(&original)));
        }
        for (at, &number) in job.mutants.iter().enumerate().skip(resumed) {
            self.progress = at + 1;
            if self.meter.may_differ(&self.setup.mutants[number]) || job.kind == "path" {
                let run = self.mutated(&job.steps, number).0;
                let differing = list(original.differences(&run, &job.steps));
                self.say(
                    "mutated",
                    format!(",{number},{differing},{}", described(&run)),
                );
            }
            if job.kind == "path" {
                let path = self.meter.path(&job.steps, &self.setup.mutants[number]);
                self.say("path", format!(",{}", Hex(path.as_bytes())));
            }
        }
    }

    fn tells_all_apart(&mut self, steps: &[Step], mutants: &[usize]) -> bool {
        self.note_running(None);
        let original = self.meter.plain(steps);
        // A slow run uses up more of the job's budget.
        self.progress += usize::from(!calls::has_run_program()) * self.meter.steps() / 300;
        if mutants.is_empty() {
            return original.panicked_at() == Some(steps.len() - 1);
        }
        let length = original.length_at(steps.len() - 1);
        let is_last = |at: &usize| at + 1 == steps.len();
        let holds = length <= self.length.max(LONGEST_LINE)
            && mutants.iter().all(|&number| {
                let run = self.mutated(steps, number).0;
                original.differences(&run, steps).iter().any(is_last)
            });
        self.length = if holds { length } else { self.length };
        holds
    }

    /// Makes each literal as simple as it can be while the last step tells all the mutants apart.
    /// With no mutants, that step has to panic.
    fn shrink(&mut self, job: &mut Job) {
        while self.progress < job.runs {
            let (at, failed) = self.cursor;
            if at == 2 * job.steps.len() {
                if !std::mem::take(&mut self.has_shrunk) {
                    break;
                }
                self.cursor = (0, 0);
                continue;
            }
            // The first pass changes equal literals together. Each goes from the last step back.
            let (is_joint, place) = (
                at < job.steps.len(),
                job.steps.len() - 1 - at % job.steps.len(),
            );
            let old = job.steps[place].literal.clone();
            let is_changed = |n: &usize| *n == place || (is_joint && job.steps[*n].literal == old);
            let places: Vec<usize> = (0..job.steps.len()).filter(is_changed).collect();
            let wanted = old.iter().filter(|_| !is_joint || places.len() > 1);
            let forms = wanted.flat_map(|own| simpler(own, failed));
            let (mut steps, mut is_simpler) = (job.steps.clone(), false);
            for (count, form) in (failed..).zip(forms) {
                (self.cursor.1, self.progress) = (count + 1, self.progress + 1);
                places
                    .iter()
                    .for_each(|&n| steps[n].literal = Some(form.clone()));
                is_simpler =
                    self.progress <= job.runs && self.tells_all_apart(&steps, &job.mutants);
                if self.progress > job.runs {
                    break;
                } else if is_simpler {
                    // The forms that came before would mostly fail again.
                    (job.steps, self.has_shrunk, self.cursor.1) = (steps, true, count / 2);
                    break;
                }
            }
            if !is_simpler {
                self.cursor = (at + 1, 0);
            }
        }
        (self.has_shrunk, self.length) = (false, usize::MAX);
        self.say("shrunk", format!(",{}", literals(&job.steps)));
    }
}
