//! Runs a sequence of calls. Gamma has checked that it follows Rust's rules for moves and borrows.

use crate::limits;
use crate::literal::{FromLiteral, Literal};
use std::any::Any;
use std::fmt::Debug;
use std::io::Write;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// It gives `None` if an argument is missing, as after an `unwrap` that would have failed.
pub type Operation = fn(&mut Arguments) -> Option<Value>;

pub enum Value {
    Owned(Box<dyn Any>),
    Borrowed(*mut dyn Any),
    /// What an assertion would see.
    Shown(String),
}

pub fn owned<T: Any>(value: T) -> Option<Value> {
    Some(Value::Owned(Box::new(value)))
}

pub fn shared<T: Any>(value: *const T) -> Option<Value> {
    Some(Value::Borrowed(value as *mut T as *mut dyn Any))
}

pub fn shown(value: &dyn Debug) -> Option<Value> {
    Some(Value::Shown(format!("{value:?}")))
}

#[derive(Clone)]
pub struct Step {
    pub operation: usize,
    /// Whether its documentation says that it panics, so that a test may expect that.
    pub may_panic: bool,
    /// This and `freed` are numbers of earlier steps.
    pub arguments: Vec<usize>,
    pub freed: Vec<usize>,
    pub pool: usize,
    pub literal: Option<Literal>,
}

pub struct Arguments<'a> {
    step: &'a Step,
    values: &'a mut [Option<Value>],
}

impl Arguments<'_> {
    pub fn literal<T: FromLiteral>(&self) -> Option<T> {
        // SAFETY: every value is dropped before the steps are.
        T::of(unsafe { &*(self.step.literal.as_ref()? as *const Literal) })
    }

    pub fn take<T: Any>(&mut self, place: usize) -> Option<T> {
        match self.values[self.step.arguments[place]].take()? {
            Value::Owned(value) => value.downcast().ok().map(|value| *value),
            _ => None,
        }
    }

    pub fn borrow<T: Any>(&mut self, place: usize) -> Option<&'static mut T> {
        let value: *mut dyn Any = match self.values[self.step.arguments[place]].as_mut()? {
            Value::Owned(value) => &mut **value,
            Value::Borrowed(value) => *value,
            Value::Shown(_) => return None,
        };
        // SAFETY: what borrows a value is dropped first.
        unsafe { (*value).downcast_mut() }
    }
}

#[derive(Clone, PartialEq, Default)]
pub struct Run {
    /// By step, what each check showed.
    pub shown: Vec<(usize, String)>,
    /// The step that panicked and ended it, with the place and the message.
    pub panic: Option<(usize, String)>,
}

impl Run {
    /// The steps at which a test could tell `other` from this, which had no mutant.
    pub fn differences(&self, other: &Run, steps: &[Step]) -> Vec<usize> {
        let is_alike = |own: &(usize, String)| {
            let found = other.shown.binary_search_by_key(&own.0, |(at, _)| *at);
            found.is_ok_and(|at| other.shown[at].1 == own.1)
        };
        let differing = self.shown.iter().filter(|own| !is_alike(own));
        let expected = self.panicked_at().filter(|&at| steps[at].may_panic);
        let missing = expected.filter(|&at| other.panicked_at().unwrap_or(usize::MAX) > at);
        differing.map(|(at, _)| *at).chain(missing).collect()
    }

    /// That of what a check showed, unless it has several lines, of which a test can take one.
    pub fn length_at(&self, step: usize) -> usize {
        let mut own = self.shown.iter().filter(|(at, _)| *at == step);
        let one_line = own.next().filter(|(_, text)| !text.contains("\\n"));
        one_line.map_or(0, |(_, text)| text.len())
    }

    pub fn panicked_at(&self) -> Option<usize> {
        self.panic.as_ref().map(|(at, _)| *at)
    }
}

pub fn run(operations: &[Operation], steps: &[Step]) -> Run {
    let (mut found, mut values) = (Run::default(), Vec::with_capacity(steps.len()));
    let ended = catch_unwind(AssertUnwindSafe(|| {
        for (number, step) in steps.iter().enumerate() {
            let arguments = &mut Arguments {
                step,
                values: &mut values,
            };
            let value = match operations[step.operation](arguments) {
                Some(Value::Shown(text)) => {
                    found.shown.push((number, text));
                    None
                }
                value => value,
            };
            values.push(value);
            step.freed.iter().for_each(|&at| values[at] = None);
        }
    }));
    if ended.is_err() {
        found.panic = Some((values.len().min(steps.len() - 1), limits::last_panic()));
    }
    while let Some(value) = values.pop() {
        let _ = catch_unwind(AssertUnwindSafe(|| drop(value)));
    }
    found
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

static HAS_RUN_PROGRAM: AtomicBool = AtomicBool::new(false);

pub fn has_run_program() -> bool {
    HAS_RUN_PROGRAM.load(Relaxed)
}

/// The program shares the slot, and so has the same mutant. `input` fits in a pipe.
pub fn run_program(path: &str, arguments: &[&str], input: &[u8]) -> Option<Output> {
    HAS_RUN_PROGRAM.store(true, Relaxed);
    let mut command = Command::new(path);
    command.args(arguments).stdin(Stdio::piped());
    let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().ok()?;
    let _ = child.stdin.take()?.write_all(input);
    let output = child.wait_with_output().ok()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    if gamma_rt::switch::counters().2 {
        limits::abandon();
    } else if let Some((_, panic)) = stderr.split_once("panicked at ") {
        limits::panic_as(panic.lines().take(2).collect::<Vec<_>>().join("\n"));
    }
    Some(Output {
        code: output.status.code(),
        stdout: output.stdout,
        stderr: output.stderr,
    })
}
