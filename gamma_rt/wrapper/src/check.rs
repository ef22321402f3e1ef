//! Compiles as far as the errors, and generates no code.
//!
//! In a survey, Cargo builds the dependencies and only checks the workspace. Each command for the
//! workspace is also written down, in a survey or not, so that Gamma can check any crate again
//! with no Cargo, and with no wait for the crates that it uses.

use crate::lints::LONG_EVALUATION;
use crate::record::{encoded, Recorded};
use crate::units::{is_test, libraries, output_of, values_of};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, fs, io};

const SURVEYED: &str = "surveyed";
pub const JOBS: [&str; 3] = ["--check", "--expand", "--forbid"];

pub fn note(launch: &[OsString]) -> io::Result<()> {
    match (env::var_os("GAMMA_CHECKS"), output_of(launch)) {
        (Some(folder), Some((name, _))) => {
            fs::write(Path::new(&folder).join(name), encoded(launch.into())?)
        }
        _ => Ok(()),
    }
}

/// The command to run for Cargo. `GAMMA_SURVEY` names the packages whose code the build never runs.
pub fn for_survey(launch: Vec<OsString>, is_ours: bool) -> io::Result<Vec<OsString>> {
    let Some((name, folder)) = output_of(&launch) else {
        return Ok(launch);
    };
    let marker = folder.join(format!("lib{name}.{SURVEYED}"));
    let Ok(packages) = env::var("GAMMA_SURVEY") else {
        let _ = fs::remove_file(marker);
        return Ok(launch);
    };
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let is_idle = is_test(&launch) || packages.split(' ').any(|name| name == package);
    let uses_surveyed = libraries(&launch).any(|(_, path)| path.with_extension(SURVEYED).exists());
    let is_run = name.starts_with("build_script_")
        || values_of("--crate-type", &launch).any(|kind| kind == "proc-macro");
    if is_run || !(is_ours && is_idle || uses_surveyed) {
        let _ = fs::remove_file(marker);
        return Ok(launch);
    }
    fs::write(marker, "")?;
    // With these gone, Cargo compiles it again in the next build.
    for (prefix, suffix) in [
        ("", EXE_SUFFIX),
        ("lib", ".rlib"),
        ("lib", ".a"),
        (DLL_PREFIX, DLL_SUFFIX),
    ] {
        let _ = fs::remove_file(folder.join(format!("{prefix}{name}{suffix}")));
    }
    Ok(checking(
        &launch,
        &[],
        &["--emit=dep-info,metadata".as_ref()],
    ))
}

/// Checks the crate of a command that `note` wrote down, and writes its output in `folder`.
pub fn again(record: &Path, folder: &OsStr, job: &OsStr) -> io::Result<i32> {
    let recorded = Recorded::read(record)?;
    let (emit, dropped): (_, &[_]) = match job.to_str() {
        Some("--expand") => ("--emit=dep-info", &["--test"]),
        Some("--forbid") => ("--emit=metadata", &["--cap-lints=", "--force-warn="]),
        _ => ("--emit=metadata", &[]),
    };
    let options = [emit, "--json=diagnostic-short", "--out-dir"].map(OsStr::new);
    let options = [&options[..], &[folder]].concat();
    let mut launch = checking(
        &recorded.launch,
        &[&["--out-dir", "--json="], dropped].concat(),
        &options,
    );
    if job == "--forbid" {
        launch.push(format!("--forbid={LONG_EVALUATION}").into());
    }
    let mut command = recorded.command(&launch);
    Ok(command
        .env_remove("GAMMA_SLOT")
        .status()?
        .code()
        .unwrap_or(1))
}

/// A failed compilation saves nothing for an incremental one, which would only cost time.
pub fn checking(launch: &[OsString], dropped: &[&str], added: &[&OsStr]) -> Vec<OsString> {
    let mut kept = without(launch, &[dropped, &["--emit=", "incremental="]].concat());
    for (name, path) in libraries(launch) {
        if path.with_extension(SURVEYED).exists() {
            let option = |path: &Path| OsString::from(format!("{name}={}", path.display()));
            for word in kept.iter_mut().filter(|word| **word == option(&path)) {
                *word = option(&path.with_extension("rmeta"));
            }
        }
    }
    kept.extend(added.iter().map(OsString::from));
    kept
}

/// Leaves out each option that starts with one of `dropped`, whether or not it follows `-C`.
pub fn without(launch: &[OsString], dropped: &[&str]) -> Vec<OsString> {
    let mut kept: Vec<OsString> = Vec::new();
    let mut words = launch.iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        if !dropped.iter().any(|start| text.starts_with(start)) {
            kept.push(word.clone());
        } else if text == "--out-dir" {
            words.next();
        } else if kept.last().is_some_and(|last| last == "-C") {
            kept.pop();
        }
    }
    kept
}
