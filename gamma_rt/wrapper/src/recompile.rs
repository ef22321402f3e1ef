//! Runs a recorded rustc command again, and keeps its output under the digest of its expansions.

use crate::check::without;
use crate::record::Recorded;
use crate::units::values_of;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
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
    let launch = without(&recorded.launch, &OUTPUT_OPTIONS);
    let launch: Vec<_> = launch.into_iter().map(embedding_metadata).collect();
    let mut command = recorded.command(&launch);
    command.args(options).arg("-o").arg(output);
    for name in ["GAMMA_SLOT", "GAMMA_SLOT_DESCRIPTOR", "TMPDIR", "TMP"] {
        command.envs(env::var_os(name).map(|value| (name, value)));
    }
    status_of(&mut command)
}

/// A library that is compiled again is one file, even where Cargo keeps its metadata in another.
fn embedding_metadata(word: OsString) -> OsString {
    match word.to_string_lossy().split_once("embed-metadata=") {
        Some((flag @ ("" | "-Z" | "-C"), _)) => format!("{flag}embed-metadata=yes").into(),
        _ => word,
    }
}

pub fn crate_name(launch: &[OsString]) -> String {
    let name = values_of("--crate-name", launch).next();
    name.unwrap_or_default().to_string_lossy().into()
}

pub fn status_of(command: &mut Command) -> io::Result<i32> {
    command.status().map(status_code)
}

/// As a shell gives it, so that a signal from outside is not taken for a failed test.
pub fn status_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// What replays have built. It stays, so that a kill is repeated with no build.
///
/// Libraries are in this folder, and each executable is beside its original, wherever Cargo put
/// that. Every output has a note here that gives its path, and whose time is that of its last use.
pub struct Outputs(pub PathBuf);

impl Outputs {
    /// Another trial may be using `kept`.
    pub fn keep(&self, partial: &Path, kept: &Path) -> io::Result<()> {
        if self.reuse(kept) {
            return fs::remove_file(partial);
        }
        self.remove_oldest()?;
        fs::rename(partial, kept)
    }

    /// Whether `kept` exists. If so, it becomes the newest.
    pub fn reuse(&self, kept: &Path) -> bool {
        let name = kept.file_name().unwrap_or_default().to_string_lossy();
        let note = self.0.join(format!("{name}.used"));
        fs::write(note, kept.to_string_lossy().as_bytes()).is_ok() && kept.exists()
    }

    /// What was used in the last minutes stays whatever its size, since a trial may still need it.
    fn remove_oldest(&self) -> io::Result<()> {
        let mut kept: Vec<_> = fs::read_dir(&self.0)?
            .flatten()
            .filter(|note| note.file_name().to_string_lossy().ends_with(".used"))
            .filter_map(|note| {
                let age = note.metadata().ok()?.modified().ok()?.elapsed().ok()?;
                let path = PathBuf::from(fs::read_to_string(note.path()).ok()?);
                let is_ours = path.file_name()?.to_string_lossy().contains(TAG);
                is_ours.then_some((age, path.metadata().ok()?.len(), path))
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
}
