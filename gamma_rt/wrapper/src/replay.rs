//! Compiles a test target again while a mutant is switched on in a proc macro, and runs it.
//!
//! Expanding the macros is quick, so that comes first. A mutant that changes no expansion passes
//! with no build. `gamma_framework/baseline/expansions.py` starts these and reads their output.

use crate::record::Recorded;
use crate::slot::Slot;
use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs, io};

const PREFIX: &str = "gamma-expanded-";
const UNCHANGED: &str = "gamma: no expansion changed";
const MOST_KEPT_BYTES: u64 = 512 << 20;
const TAKE_A_VALUE: [&str; 2] = ["--out-dir", "--json"];
const OUTPUT_OPTIONS: [&str; 3] = ["--emit=", "--error-format=", "--json="];
const OUTPUT_SETTINGS: [&str; 2] = ["incremental=", "extra-filename="];

/// `launch` runs `executable`. It is empty for a target that has no test, and only has to compile.
pub fn test(executable: &Path, launch: &[OsString]) -> io::Result<i32> {
    let compile = Recorded::read(&executable.with_extension("compile"))?;
    let slot = Slot::open()?;
    let listing = env::temp_dir().join(format!("{PREFIX}{}.d", process::id()));
    // With only this output, rustc stops once it has expanded the macros.
    let (status, digest) = slot.digest_of(|| rustc(&compile, "dep-info", &listing))?;
    let _ = fs::remove_file(listing);
    let is_baseline = slot.measures_coverage()?;
    if status != 0 || is_settled(&slot, executable, &digest)? {
        return Ok(status);
    }
    let mut program = beside(executable, &digest, EXE_SUFFIX);
    // The baseline always compiles, since the limits of the mutants come from its cost.
    if is_baseline || !program.exists() {
        let partial = beside(executable, &format!("partial{}", process::id()), EXE_SUFFIX);
        let (status, digest) = slot.digest_of(|| rustc(&compile, "link", &partial))?;
        if status != 0 {
            return Ok(status);
        }
        program = beside(executable, &digest, EXE_SUFFIX);
        if program.exists() {
            fs::remove_file(partial)?;
        } else {
            remove_oldest(executable.parent().unwrap_or(executable))?;
            fs::rename(partial, &program)?;
        }
    }
    let mut words = launch
        .iter()
        .map(|word| match Path::new(word) == executable {
            true => program.as_os_str(),
            false => word,
        });
    match words.next() {
        Some(first) => status_of(Command::new(first).args(words)),
        None => Ok(0),
    }
}

/// `launch` runs rustdoc on one library's doctests. The notes of past runs go beside `stem`.
pub fn doctests(stem: &Path, launch: &[OsString]) -> io::Result<i32> {
    let slot = Slot::open()?;
    let rustdoc = || {
        let mut command = Command::new(&launch[0]);
        command.args(&launch[1..]);
        command
    };
    let (status, digest) = slot.digest_of(|| {
        let mut command = rustdoc();
        command.args(["-Zunstable-options", "--no-run"]);
        command.env("RUSTC_BOOTSTRAP", "1");
        status_of(command.stdout(Stdio::null()).stderr(Stdio::null()))
    })?;
    if slot.measures_coverage()? && status != 0 {
        return Ok(status);
    }
    if is_settled(&slot, stem, &format!("{digest}-{status}"))? {
        return Ok(0);
    }
    status_of(&mut rustdoc())
}

/// Whether there is nothing to run. In the baseline, this notes the digest of the original.
fn is_settled(slot: &Slot, stem: &Path, digest: &str) -> io::Result<bool> {
    let original = beside(stem, digest, ".original");
    if slot.measures_coverage()? {
        // Only what the compiler reaches is wanted, and not what the tests reach later.
        slot.stop_coverage()?;
        fs::write(original, "")?;
        return Ok(!slot.ran_a_guard()?);
    }
    let unchanged = slot.has_mutant()? && original.exists();
    if unchanged {
        println!("{UNCHANGED}");
    }
    Ok(unchanged)
}

/// In the same folder, so that a test which looks around its own executable finds the same.
fn beside(executable: &Path, digest: &str, suffix: &str) -> PathBuf {
    let name = executable.file_stem().unwrap_or_default().to_string_lossy();
    executable.with_file_name(format!("{PREFIX}{name}-{digest}{suffix}"))
}

fn rustc(recorded: &Recorded, emit: &str, output: &Path) -> io::Result<i32> {
    let mut command = Command::new(&recorded.launch[0]);
    let mut args = recorded.launch[1..].iter().peekable();
    let starts = |arg: &OsStr, with: &[&str]| {
        with.iter()
            .any(|start| arg.to_string_lossy().starts_with(start))
    };
    while let Some(arg) = args.next() {
        let sets_output = arg == "-C" && args.peek().is_some_and(|n| starts(n, &OUTPUT_SETTINGS));
        if sets_output || TAKE_A_VALUE.iter().any(|name| arg == name) {
            args.next();
        } else if !starts(arg, &OUTPUT_OPTIONS) {
            command.arg(arg);
        }
    }
    command
        .args([&format!("--emit={emit}"), "-Cstrip=debuginfo", "-o"])
        .arg(output);
    command.current_dir(&recorded.folder).env_clear();
    command.envs(recorded.variables.iter().cloned());
    // Cargo's job server is gone.
    command
        .env_remove("CARGO_MAKEFLAGS")
        .env_remove("MAKEFLAGS")
        .env_remove("MFLAGS");
    for name in ["GAMMA_SLOT", "GAMMA_SLOT_DESCRIPTOR", "TMPDIR", "TMP"] {
        command.envs(env::var_os(name).map(|value| (name, value)));
    }
    status_of(&mut command)
}

/// As a shell gives it, so that a signal from outside is not taken for a failed test.
fn status_of(command: &mut Command) -> io::Result<i32> {
    let status = command.status()?;
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ok(128 + signal);
    }
    Ok(status.code().unwrap_or(1))
}

/// The executables stay so that a kill can be repeated with no build. The newest always do.
fn remove_oldest(folder: &Path) -> io::Result<()> {
    let mut kept: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))
        .filter_map(|entry| {
            let file = entry.metadata().ok().filter(|file| file.len() > 0)?;
            Some((
                file.modified().ok()?.elapsed().ok()?,
                file.len(),
                entry.path(),
            ))
        })
        .collect();
    kept.sort();
    let mut total = 0;
    for (age, size, path) in kept {
        total += size;
        if total > MOST_KEPT_BYTES && age.as_secs() > 60 {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
