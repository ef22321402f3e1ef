//! Runs rustc and rustdoc so that they find the guard runtime.

use crate::arguments::command;
use crate::settings::{self, is_optimising};
use crate::slot::Slot;
use crate::{check, copy, freestanding, lints, units};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::Instant;
use std::{env, fs, io};

pub fn rustc(rustc: &OsStr, args: &[OsString]) -> io::Result<i32> {
    let user_wrapper = env::var_os("GAMMA_USER_WRAPPER").into_iter();
    let mut launch: Vec<OsString> = vec![rustc.into()];
    launch.extend_from_slice(args);
    // Cargo only asks something, and reads the warnings in the answer.
    if units::output_of(&launch).is_none() {
        return status_of(&mut command(
            &user_wrapper.chain(launch).collect::<Vec<_>>(),
        ));
    }
    let (is_member, is_own_build) = (copy::is_member(), copy::is_own_build());
    let is_building = env::var_os("GAMMA_BUILDING").is_some();
    if is_own_build {
        launch = settings::applied(launch, is_member);
    }
    if copy::is_foreign(&launch) {
        let words: Vec<_> = user_wrapper.chain(launch).collect();
        return status_of(&mut copy::on_original_source(words, is_member)?);
    }
    let is_capped = is_member && (is_own_build || copy::has_guards());
    if is_capped {
        runtime(target(args))?;
    }
    find_runtime(&mut launch)?;
    let plain: Vec<_> = user_wrapper.clone().chain(launch.clone()).collect();
    if is_capped {
        cap_lints(&mut launch);
    }
    if is_member && is_own_build {
        // `deprecated` carries the runtime's witness.
        let forced = lints::DENIED.iter().chain(&["deprecated"]);
        launch.extend(forced.map(|lint| format!("--force-warn={lint}").into()));
    }
    if is_member && copy::has_guards() && freestanding::may_lack_c_library(&launch) {
        launch.push(freestanding::C_LIBRARY.into());
    }
    if is_building {
        units::prepare(&launch, is_member)?;
    }
    if is_member {
        check::note(&launch)?;
    }
    let surveying = check::for_survey(launch.clone(), is_member)?;
    let is_compiled = surveying == launch;
    let words: Vec<_> = user_wrapper.chain(surveying).collect();
    let mut command = command(&words);
    // A proc macro may start a build of its own.
    command.env_remove(copy::OWN_BUILD);
    // In a trial, a test has started this build.
    let trial = Slot::open().ok().filter(|_| !is_building);
    let steps = || trial.as_ref().and_then(|slot| slot.steps().ok());
    let before = steps();
    let started = Instant::now();
    let status = if is_member && is_own_build && is_compiled {
        lints::run(&mut command, &plain)?
    } else {
        command.status()?
    };
    if status.success() && is_member && is_building && !settings::is_optimised(args) {
        units::note_time(&launch, started.elapsed())?;
    }
    if status.success() && steps() != before {
        units::keep_from_cache(&launch)?;
    }
    Ok(status.code().unwrap_or(1))
}

fn status_of(command: &mut Command) -> io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(1))
}

pub fn rustdoc(args: &[OsString]) -> io::Result<i32> {
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let wanted = env::var("GAMMA_DOCTESTS_OF");
    if wanted.is_ok_and(|names| !names.split(' ').any(|name| name == package)) {
        return Ok(0);
    }
    let mut launch = vec![env::var_os("GAMMA_RUSTDOC").unwrap_or("rustdoc".into())];
    launch.extend_from_slice(args);
    // Gamma keeps every doctest, and the standard library's debug information is most of its size.
    if settings::drops_debug_information() && !cfg!(target_vendor = "apple") {
        launch.push("-Cstrip=debuginfo".into());
    }
    // This is for the instrumented crate. rustdoc does not pass it on to the doctests.
    if copy::is_member() {
        cap_lints(&mut launch);
    }
    find_runtime(&mut launch)?;
    status_of(&mut command(&launch))
}

fn cap_lints(launch: &mut Vec<OsString>) {
    let capped = |arg: &OsString| arg.to_string_lossy().starts_with("--cap-lints");
    if !launch.iter().any(capped) {
        let level = env::var_os("GAMMA_WARNS").map_or("allow", |_| "warn");
        launch.push(format!("--cap-lints={level}").into());
    }
}

/// Any crate that depends on an instrumented one must be able to find the runtime too. A macro's
/// guards have no function in which to declare it, and so use the name `__gamma_rt`.
fn find_runtime(launch: &mut Vec<OsString>) -> io::Result<()> {
    let folder = runtime_folder(target(launch))?;
    launch.extend(["-L".into(), folder.clone().into()]);
    if folder.exists() {
        let mut named = OsString::from("__gamma_rt=");
        named.push(folder.join("libgamma_rt.rlib"));
        launch.extend(["--extern".into(), named]);
    }
    Ok(())
}

pub fn target(args: &[OsString]) -> Option<&OsStr> {
    let named = args.iter().skip_while(|arg| *arg != "--target").nth(1);
    named.map(OsString::as_os_str)
}

fn runtime_folder(target: Option<&OsStr>) -> io::Result<PathBuf> {
    let name = target.and_then(|target| Path::new(target).file_name());
    let mut name = name.unwrap_or("host".as_ref()).to_owned();
    if is_optimising() {
        name.push("-inline");
    }
    Ok(env::current_exe()?.with_file_name(name))
}

/// Compiles the runtime for `target`, unless that is done.
fn runtime(target: Option<&OsStr>) -> io::Result<()> {
    let folder = runtime_folder(target)?;
    if folder.exists() {
        return Ok(());
    }
    let partial = folder.with_extension(process::id().to_string());
    let sources = folder.with_file_name("runtime");
    let mut flags = OsString::from("@");
    flags.push(sources.join("flags"));
    let mut command = Command::new(env::var_os("GAMMA_RUSTC").unwrap_or("rustc".into()));
    command.arg(sources.join("lib.rs")).arg(flags);
    command.arg("--out-dir").arg(&partial);
    command.env("RUSTC_BOOTSTRAP", "gamma_rt");
    if is_optimising() {
        command.arg("--cfg=feature=\"inline\"");
    }
    if let Some(target) = target {
        command.arg("--target").arg(target);
    }
    if !command.status()?.success() {
        return Err(io::Error::other("the guard runtime does not compile"));
    }
    // The rename fails when a wrapper beside this one was quicker.
    fs::rename(&partial, &folder).or_else(|_| fs::remove_dir_all(&partial))
}
