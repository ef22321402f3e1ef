//! Runs rustc and rustdoc so that they find the guard runtime.

use crate::slot::Slot;
use crate::{check, units};
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::Instant;
use std::{env, fs, io};

const LONG_EVALUATION: &str = "long_running_const_eval";

/// These fail a plain build by default, so a mutant that trips one is unviable. `deprecated`
/// carries the runtime's witness.
const REPORTED_LINTS: [&str; 5] = [
    "overflowing_literals",
    "unconditional_panic",
    "arithmetic_overflow",
    LONG_EVALUATION,
    "deprecated",
];

pub fn rustc(rustc: &OsStr, args: &[OsString]) -> io::Result<i32> {
    let mut command = Command::new(rustc);
    let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let tree = env::var_os("GAMMA_TREE");
    let is_ours = matches!((package, tree), (Some(own), Some(tree)) if own.starts_with(&tree));
    let is_building = env::var_os("GAMMA_BUILDING").is_some();
    if is_ours && is_optimising() {
        command.args(optimised(args));
    } else {
        command.args(args);
    }
    if is_ours {
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        runtime(&rustc, target(args))?;
        cap_lints(&mut command, args);
        // A test that runs Cargo may read its warnings.
        if env::var_os("GAMMA_SLOT").is_none() || is_building {
            command.args(REPORTED_LINTS.map(|lint| format!("--force-warn={lint}")));
        }
    }
    find_runtime(&mut command, args)?;
    let mut launch: Vec<OsString> = vec![rustc.into()];
    launch.extend(command.get_args().map(OsString::from));
    if is_building {
        units::prepare(&launch, is_ours)?;
    }
    if is_ours {
        check::note(&launch)?;
    }
    let user_wrapper = env::var_os("GAMMA_USER_WRAPPER").into_iter();
    let words: Vec<_> = user_wrapper
        .chain(check::for_survey(launch.clone(), is_ours)?)
        .collect();
    command = Command::new(&words[0]);
    command.args(&words[1..]);
    // In a trial, a test has started this build.
    let trial = Slot::open().ok().filter(|_| !is_building);
    let steps = || trial.as_ref().and_then(|slot| slot.steps().ok());
    let before = steps();
    let started = Instant::now();
    let status = if is_ours && env::var_os("GAMMA_ENDS_LONG_EVALUATION").is_some() {
        until_long_evaluation(&mut command)?
    } else {
        command.status()?
    };
    if status.success() && is_ours && is_building && !is_optimised(args) {
        units::note_time(&launch, started.elapsed())?;
    }
    if status.success() && steps() != before {
        units::keep_from_cache(&launch)?;
    }
    Ok(status.code().unwrap_or(1))
}

/// A plain build ends at this lint. With lints capped, an endless loop in a constant would not.
fn until_long_evaluation(command: &mut Command) -> io::Result<ExitStatus> {
    let mut child = command.stderr(Stdio::piped()).spawn()?;
    let messages = BufReader::new(child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?);
    let code = format!(r#""code":"{LONG_EVALUATION}""#);
    for line in messages.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if line.contains(&code) {
            eprintln!(
                "{}",
                line.replace(r#""level":"warning""#, r#""level":"error""#)
            );
            child.kill()?;
            break;
        }
        eprintln!("{line}");
    }
    child.wait()
}

fn is_optimising() -> bool {
    env::var_os("GAMMA_OPTIMISING").is_some()
}

fn has(arg: &OsString, text: &str) -> bool {
    arg.to_string_lossy().contains(text)
}

fn is_optimised(args: &[OsString]) -> bool {
    args.iter().any(|arg| arg == "-O" || has(arg, "opt-level="))
}

/// Cargo and build scripts see the same profile as before, and every check stays as it was.
fn optimised(args: &[OsString]) -> Vec<OsString> {
    if is_optimised(args) {
        return args.to_vec();
    }
    // With no optimisation, debug assertions are on unless a later argument turns them off.
    let mut kept = vec!["-Copt-level=2".into(), "-Cdebug-assertions=on".into()];
    kept.extend(check::without(args, &["incremental="]));
    kept
}

pub fn rustdoc(args: &[OsString]) -> io::Result<i32> {
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let wanted = env::var("GAMMA_DOCTESTS_OF");
    if wanted.is_ok_and(|names| !names.split(' ').any(|name| name == package)) {
        return Ok(0);
    }
    let mut command = Command::new(env::var_os("GAMMA_RUSTDOC").unwrap_or("rustdoc".into()));
    // Every doctest is kept, and the standard library's debug information is most of its size.
    command.args(args).arg("-Cstrip=debuginfo");
    // This is for the instrumented crate. rustdoc does not pass it on to the doctests.
    cap_lints(&mut command, args);
    find_runtime(&mut command, args)?;
    Ok(command.status()?.code().unwrap_or(1))
}

fn cap_lints(command: &mut Command, args: &[OsString]) {
    let capped = |arg: &OsString| arg.to_string_lossy().starts_with("--cap-lints");
    if !args.iter().any(capped) {
        command.arg("--cap-lints=allow");
    }
}

/// Any crate that depends on an instrumented one must be able to find the runtime too. A macro's
/// guards have no function in which to declare it, and so use the name `__gamma_rt`.
fn find_runtime(command: &mut Command, args: &[OsString]) -> io::Result<()> {
    let folder = runtime_folder(target(args))?;
    command.arg("-L").arg(&folder);
    if folder.exists() {
        let mut named = OsString::from("__gamma_rt=");
        named.push(folder.join("libgamma_rt.rlib"));
        command.arg("--extern").arg(named);
    }
    Ok(())
}

fn target(args: &[OsString]) -> Option<&OsStr> {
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
fn runtime(rustc: &OsStr, target: Option<&OsStr>) -> io::Result<()> {
    let folder = runtime_folder(target)?;
    if folder.exists() {
        return Ok(());
    }
    let partial = folder.with_extension(process::id().to_string());
    let sources = folder.with_file_name("runtime");
    let mut flags = OsString::from("@");
    flags.push(sources.join("flags"));
    let mut command = Command::new(rustc);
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
