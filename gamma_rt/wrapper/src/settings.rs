//! How Gamma's own build differs from the user's profile.
//!
//! Cargo never learns of these, so a build script sees the usual profile, and a Cargo that a test
//! starts finds the build up to date.

use crate::check::without;
use crate::copy::OWN_BUILD;
use std::env;
use std::ffi::OsString;
use std::path::Path;

const INCREMENTAL: &str = "incremental=";

pub fn applied(mut launch: Vec<OsString>, is_member: bool) -> Vec<OsString> {
    // Cargo expects the file that packed debug information goes in.
    if drops_debug_information() && !has(&launch, "split-debuginfo=packed") {
        launch = without(&launch, &["debuginfo="]);
    }
    let is_plain = is_member && !is_optimised(&launch);
    let incremental = env::var("GAMMA_INCREMENTAL").unwrap_or_default();
    if is_plain && is_optimising() {
        launch = without(&launch, &[INCREMENTAL]);
        // With no optimisation, debug assertions are on unless a later argument turns them off.
        let first = launch.iter().position(|word| word == "--crate-name");
        let added = ["-Copt-level=2".into(), "-Cdebug-assertions=on".into()];
        launch.splice(first.unwrap_or(1)..first.unwrap_or(1), added);
    } else if incremental == "never" {
        launch = without(&launch, &[INCREMENTAL]);
    } else if is_plain && incremental == "always" && !has(&launch, INCREMENTAL) {
        let mut option = OsString::from(format!("-C{INCREMENTAL}"));
        option.push(Path::new(&env::var_os(OWN_BUILD).unwrap_or_default()).join("incremental"));
        launch.push(option);
    }
    launch
}

pub fn drops_debug_information() -> bool {
    env::var_os("GAMMA_NO_DEBUG").is_some()
}

pub fn is_optimising() -> bool {
    env::var_os("GAMMA_OPTIMISING").is_some()
}

pub fn is_optimised(args: &[OsString]) -> bool {
    args.iter().any(|arg| arg == "-O") || has(args, "opt-level=")
}

fn has(args: &[OsString], text: &str) -> bool {
    args.iter().any(|arg| arg.to_string_lossy().contains(text))
}
