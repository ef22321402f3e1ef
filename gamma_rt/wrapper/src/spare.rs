//! Leaves empty files in place of a dependency that no test names.
//!
//! rustc opens a dependency only when the code names it, and rejects an empty one. So a build that
//! passes with these files is the build that Cargo would have made.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fs, io};

/// `NAME@VERSION` of each such package, with spaces between.
const VARIABLE: &str = "GAMMA_SPARED";

/// Says whether rustc need not run.
pub fn stand_in(args: &[OsString]) -> io::Result<bool> {
    let read = |name| env::var(name).unwrap_or_default();
    let spared = read(VARIABLE);
    let package = format!("{}@{}", read("CARGO_PKG_NAME"), read("CARGO_PKG_VERSION"));
    if !spared.split(' ').any(|each| each == package) {
        return Ok(false);
    }
    let (mut name, mut folder, mut extra, mut is_program) = ("", None, "", false);
    for pair in args.windows(2) {
        let value = pair[1].to_str().unwrap_or_default();
        match pair[0].to_str().unwrap_or_default() {
            "--crate-name" => name = value,
            "--crate-type" => is_program = value == "bin",
            "--out-dir" => folder = Some(Path::new(&pair[1])),
            "-C" => extra = value.strip_prefix("extra-filename=").unwrap_or(extra),
            _ => {}
        }
    }
    let Some(folder) = folder else {
        return Ok(false);
    };
    let file = |prefix: &str, suffix: &str| folder.join(format!("{prefix}{name}{extra}{suffix}"));
    if is_program {
        let script = file("", EXE_SUFFIX);
        fs::copy(env::current_exe()?, &script)?;
        let copy = fs::File::options().write(true).open(script)?;
        copy.set_modified(SystemTime::now())?;
    } else {
        fs::write(file("lib", ".rmeta"), "")?;
        fs::write(file("lib", ".rlib"), "")?;
        fs::write(file(DLL_PREFIX, DLL_SUFFIX), "")?;
    }
    // With this, Cargo builds the package again when the list changes.
    fs::write(file("", ".d"), format!("# env-dep:{VARIABLE}={spared}\n"))?;
    Ok(true)
}
