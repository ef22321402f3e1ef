//! Runs a recorded rustc command again, and keeps its output under the digest of its expansions.

use crate::check::without;
use crate::record::Recorded;
use crate::units::values_of;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// In the name of every file that a replay leaves.
pub const TAG: &str = "gamma-expanded";

const MOST_KEPT_BYTES: u64 = 512 << 20;
const OUTPUT_OPTIONS: [&str; 6] = [
    "--emit=",
    "--error-format=",
    "--json=",
    "--out-dir",
    "incremental=",
    "extra-filename=",
];

/// `options` say what to write. Cargo's own options for that are left out.
pub fn rustc(recorded: &Recorded, options: &[&str], output: &Path) -> io::Result<i32> {
    let mut command = recorded.command(&without(&recorded.launch, &OUTPUT_OPTIONS));
    command
        .args(options)
        .arg("-Cstrip=debuginfo")
        .arg("-o")
        .arg(output);
    for name in ["GAMMA_SLOT", "GAMMA_SLOT_DESCRIPTOR", "TMPDIR", "TMP"] {
        command.envs(env::var_os(name).map(|value| (name, value)));
    }
    status_of(&mut command)
}

pub fn crate_name(launch: &[OsString]) -> String {
    let name = values_of("--crate-name", launch).next();
    name.unwrap_or_default().to_string_lossy().into()
}

/// As a shell gives it, so that a signal from outside is not taken for a failed test.
pub fn status_of(command: &mut Command) -> io::Result<i32> {
    let status = command.status()?;
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ok(128 + signal);
    }
    Ok(status.code().unwrap_or(1))
}

/// Outputs stay, so that a kill is repeated with no build. Another trial may be using `kept`.
pub fn keep(partial: &Path, kept: &Path) -> io::Result<()> {
    if kept.exists() {
        return fs::remove_file(partial);
    }
    remove_oldest(kept.parent().unwrap_or(kept))?;
    fs::rename(partial, kept)
}

/// Whether `kept` exists. If so, it becomes the newest.
pub fn reuse(kept: &Path) -> bool {
    let touched = fs::write(kept.with_extension("used"), "");
    touched.is_ok() && kept.exists()
}

/// What was used in the last minutes stays whatever its size, since a trial may still need it.
fn remove_oldest(folder: &Path) -> io::Result<()> {
    let mut kept: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().contains(TAG))
        .filter_map(|entry| {
            let file = entry.metadata().ok().filter(|file| file.len() > 0)?;
            let used = entry.path().with_extension("used").metadata();
            let age = used
                .as_ref()
                .unwrap_or(&file)
                .modified()
                .ok()?
                .elapsed()
                .ok()?;
            Some((age, file.len(), entry.path()))
        })
        .collect();
    kept.sort();
    let mut total = 0;
    for (age, size, path) in kept {
        total += size;
        if total > MOST_KEPT_BYTES && age.as_secs() > 300 {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
