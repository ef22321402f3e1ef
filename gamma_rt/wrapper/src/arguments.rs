//! Cargo puts rustc's arguments in a file, named as `@FILE`, if they are too long for the host.

use crate::copy::OWN_BUILD;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, fs};

/// In bytes. Windows takes 32,767 characters, and Linux and macOS at least twice this in all.
const LONGEST_COMMAND: usize = if cfg!(windows) { 30_000 } else { 128 << 10 };

/// With the lines of each such file in its place. rustc reports one that cannot be read.
pub fn expanded(args: &[OsString]) -> Vec<OsString> {
    let text_of = |arg: &OsString| fs::read_to_string(arg.to_str()?.strip_prefix('@')?).ok();
    let lines = |text: String| text.lines().map(OsString::from).collect();
    let words = |arg: &OsString| text_of(arg).map_or(vec![arg.clone()], lines);
    args.iter().flat_map(words).collect()
}

/// `launch` runs rustc or rustdoc, perhaps through wrappers. Only one may run at a time.
pub fn command(launch: &[OsString]) -> Command {
    let mut command = Command::new(&launch[0]);
    let is_program = |word: &&OsString| !word.to_string_lossy().starts_with('-');
    let (programs, args) = launch.split_at(launch.iter().take_while(is_program).count().max(1));
    command.args(&programs[1..]);
    let is_long = launch.iter().map(|word| word.len() + 3).sum::<usize>() > LONGEST_COMMAND;
    if is_long && fs::write(file(), args.join("\n".as_ref()).as_encoded_bytes()).is_ok() {
        let mut named = OsString::from("@");
        named.push(file());
        command.arg(named);
    } else {
        command.args(args);
    }
    command
}

pub fn remove_file() {
    let _ = fs::remove_file(file());
}

/// Outside Gamma's own build, a trial has a temporary folder of its own.
fn file() -> PathBuf {
    let folder = env::var_os(OWN_BUILD).map_or_else(env::temp_dir, PathBuf::from);
    folder.join(format!("gamma-arguments-{}", process::id()))
}
