//! Leaves empty files in place of a target that no wanted test uses.
//!
//! rustc opens a dependency only when the code names it, and rejects an empty one. So a build that
//! passes with these files is the build that Cargo would have made.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fs, io};

/// Says whether rustc need not run.
pub fn stand_in(args: &[OsString]) -> io::Result<bool> {
    let read = |name| env::var(name).unwrap_or_default();
    let (package, version) = (read("CARGO_PKG_NAME"), read("CARGO_PKG_VERSION"));
    // Its value says which targets of the package to skip: `all` or `tests`.
    let variable = format!("GAMMA_SPARED_{package}@{version}");
    let Ok(spared) = env::var(&variable) else {
        return Ok(false);
    };
    let (mut name, mut folder, mut extra, mut kind) = ("", None, "", "test");
    for pair in args.windows(2) {
        let value = pair[1].to_str().unwrap_or_default();
        match pair[0].to_str().unwrap_or_default() {
            "--crate-name" => name = value,
            "--crate-type" => kind = value,
            "--out-dir" => folder = Some(Path::new(&pair[1])),
            "-C" => extra = value.strip_prefix("extra-filename=").unwrap_or(extra),
            _ => {}
        }
    }
    let Some(folder) = folder.filter(|_| spared == "all" || kind == "test") else {
        return Ok(false);
    };
    let file = |prefix: &str, suffix: &str| folder.join(format!("{prefix}{name}{extra}{suffix}"));
    if kind == "bin" && name.starts_with("build_script_") {
        let script = file("", EXE_SUFFIX);
        fs::copy(env::current_exe()?, &script)?;
        let copy = fs::File::options().write(true).open(script)?;
        copy.set_modified(SystemTime::now())?;
    } else if kind == "bin" || kind == "test" {
        fs::write(file("", EXE_SUFFIX), "")?;
    } else {
        fs::write(file("lib", ".rmeta"), "")?;
        fs::write(file("lib", ".rlib"), "")?;
        fs::write(file(DLL_PREFIX, DLL_SUFFIX), "")?;
    }
    // With this, Cargo builds the package again when the variable changes.
    fs::write(file("", ".d"), format!("# env-dep:{variable}={spared}\n"))?;
    Ok(true)
}
