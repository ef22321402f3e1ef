//! What a call of rustc has to do with Gamma's copy of the workspace.
//!
//! A build script, a proc macro or a test may start a Cargo of its own. That one needs the guard
//! runtime for the workspace's members, and nothing else of Gamma's.
//! `gamma_framework/rust/cargo/invocation.py` sets the variables.

use crate::arguments::command;
use crate::compile::target;
use crate::units::output_of;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

pub const OWN_BUILD: &str = "GAMMA_OWN_BUILD";

/// Each is the start of a name.
const SETTINGS: [&str; 10] = [
    OWN_BUILD,
    "GAMMA_BUILDING",
    "GAMMA_CHECKS",
    "GAMMA_DOCTESTS_OF",
    "GAMMA_ENDS_LONG_EVALUATION",
    "GAMMA_INCREMENTAL",
    "GAMMA_NO_DEBUG",
    "GAMMA_OPTIMISING",
    "GAMMA_SPARED_",
    "GAMMA_SURVEY",
];

pub fn forget_settings_of_another_build(args: &[OsString]) {
    // Cargo sets these for a build script, which may pass them on to its own package's rustc.
    let in_build_script = is_set("NUM_JOBS") && is_set("OPT_LEVEL") && !is_in_own_folder(args);
    if in_build_script || !is_own_build() {
        let is_setting = |name: &OsString| {
            let name = name.to_string_lossy();
            SETTINGS.iter().any(|start| name.starts_with(start))
        };
        let names = env::vars_os().map(|(name, _)| name);
        for name in names.filter(is_setting) {
            env::remove_var(name);
        }
    }
}

/// Gamma's Cargo holds the lock of its profile's folder, so no other can be building right there.
fn is_in_own_folder(args: &[OsString]) -> bool {
    let value = |name| PathBuf::from(env::var_os(name).unwrap_or_default());
    let (target, profile) = (value(OWN_BUILD), value("GAMMA_PROFILE"));
    let own = [
        target.join(&profile),
        target.join(value("GAMMA_TARGET")).join(&profile),
    ];
    let mut above = output_of(args)
        .into_iter()
        .flat_map(|(_, folder)| folder.ancestors());
    let locked = above.find(|folder| folder.join(".cargo-lock").exists());
    locked.is_some_and(|folder| own.iter().any(|path| path == folder))
}

pub fn is_own_build() -> bool {
    is_set(OWN_BUILD)
}

pub fn has_guards() -> bool {
    is_set("GAMMA_CHECKOUT")
}

pub fn is_member() -> bool {
    let text = |name| env::var(name).unwrap_or_default();
    let folder = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let is_listed = |name: &str| name == text("CARGO_PKG_NAME");
    in_copy(folder.as_ref()).is_some() && text("GAMMA_MEMBERS").split(' ').any(is_listed)
}

/// Whether it compiles for a target, or with a compiler, that the guard runtime was not built for.
pub fn is_foreign(launch: &[OsString]) -> bool {
    let stem = |name: &OsStr| {
        let file = Path::new(name).file_name().unwrap_or_default();
        OsString::from(file.to_string_lossy().trim_end_matches(".json"))
    };
    let (tested, rustc) = (env::var_os("GAMMA_TARGET"), env::var_os("GAMMA_RUSTC"));
    // A workspace wrapper comes before the compiler.
    let is_same_compiler = launch
        .iter()
        .take(2)
        .any(|word| Some(word) == rustc.as_ref());
    target(launch).is_some_and(|name| Some(stem(name)) != tested)
        || !(is_same_compiler || is_own_build())
}

/// Compiles a member from the checkout, which has no guards, and notes that for Gamma.
pub fn on_original_source(mut launch: Vec<OsString>, is_member: bool) -> io::Result<Command> {
    let (true, Some(checkout)) = (is_member && has_guards(), env::var_os("GAMMA_CHECKOUT")) else {
        return Ok(command(&launch));
    };
    let notes = PathBuf::from(env::var_os("GAMMA_UNGUARDED").unwrap_or_default());
    let note = notes.join(env::var_os("CARGO_PKG_NAME").unwrap_or_default());
    if !note.exists() {
        fs::create_dir_all(notes)?;
        fs::write(note, "")?;
    }
    let original = |path: &Path| in_copy(path).map(|inner| Path::new(&checkout).join(inner));
    for word in &mut launch {
        if let Some(source) = original(word.as_ref()).filter(|path| path.is_file()) {
            *word = source.into();
        }
    }
    let mut command = command(&launch);
    if let Some(folder) = original(&env::current_dir()?) {
        command.current_dir(folder);
    }
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    command.envs(original(package.as_ref()).map(|folder| ("CARGO_MANIFEST_DIR", folder)));
    Ok(command)
}

/// The path from the root of the copy, for a path that is in it.
fn in_copy(path: &Path) -> Option<&Path> {
    path.strip_prefix(env::var_os("GAMMA_TREE")?).ok()
}

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| !value.is_empty())
}
