//! Runs sequences of calls on a guarded library, with and without each mutant, and varies their literals.
//!
//! `plugins/suggest` chooses the calls, and writes the program that links this and lists them. That
//! program takes a folder. It reads `setup` and `jobs` there, and writes a line of JSON to `results`
//! for each thing that it finds. `plugins/suggest/gamma_suggest/engine.py` has the other side.

mod calls;
mod input;
mod jobs;
mod limits;
mod literal;
mod measure;
mod random;
mod shrink;
mod vary;

pub use calls::{owned, run_program, shared, shown, Arguments, Operation, Output, Value};
pub use limits::Allocator;
pub use literal::FromLiteral;

pub fn main(operations: &'static [Operation]) {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("a folder"));
    limits::supervise(jobs::Worker::new(&folder, operations), jobs::Worker::work);
}
