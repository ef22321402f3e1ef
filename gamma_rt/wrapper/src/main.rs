//! Stands between Cargo and the programs that it starts. The name that it runs under picks its job.
//!
//! - `gamma-wrapper RUSTC ARGS...`, as `RUSTC_WRAPPER`, puts the runtime on the search path and
//!   caps lints in the workspace's members. No manifest or lock file changes.
//! - `gamma-wrapper --redirect OUT ERR LAUNCH...` runs a tool inside a trial, with its output in files.
//! - `gamma-wrapper --check RECORD FOLDER` looks for errors in a crate that Cargo has compiled.
//!   With `--expand`, it only reads the crate's source, with no tests. With `--forbid`, any
//!   attribute that lets a constant run long is an error.
//! - `gamma-rustdoc ARGS...`, as `RUSTDOC`, does the same for doctests.
//! - `record-STATUS ARGS...` and `keep-STATUS ARGS...` write down a launch instead of making it.
//! - `replay test|doctests PATH LAUNCH...` compiles tests again under a proc macro's mutant.
//! - `build-script-NAME` is the build script of a package that is not built, and does nothing.

mod arguments;
mod check;
mod compile;
mod copy;
mod freestanding;
mod lints;
#[cfg(feature = "replay")]
mod recompile;
mod record;
#[cfg(feature = "replay")]
mod replay;
mod settings;
mod slot;
mod spare;
mod units;

use std::ffi::OsString;
use std::fs::File;
use std::{env, io, process};

fn main() {
    let status = run().unwrap_or_else(|error| {
        eprintln!("error: gamma-wrapper: {error}");
        1
    });
    arguments::remove_file();
    process::exit(status);
}

fn run() -> io::Result<i32> {
    let program = env::current_exe()?;
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    match (name.split_once('-'), args.as_slice()) {
        (Some((job @ ("record" | "keep"), status)), _) => {
            record::record(&program, args, job == "keep")?;
            status.parse().map_err(io::Error::other)
        }
        (Some((_, "rustdoc")), _) => {
            copy::forget_settings_of_another_build(&[]);
            compile::rustdoc(&arguments::expanded(&args))
        }
        #[cfg(feature = "replay")]
        (_, [job, path, launch @ ..]) if name == "replay" => {
            replay::run(job, path.as_ref(), launch)
        }
        _ if name.starts_with("build") => Ok(0),
        (_, [flag, out, err, tool, rest @ ..]) if flag == "--redirect" => {
            let mut command = process::Command::new(tool);
            command
                .stdout(File::create(out)?)
                .stderr(File::create(err)?);
            // Cargo passes its environment on to the tests, which get a slot of their own.
            for name in ["GAMMA_SLOT", "GAMMA_SLOT_DESCRIPTOR", "GAMMA_BUILDING"] {
                command.env_remove(name);
            }
            // The trial's slot has taken the place of the build's own.
            if let Some(slot) = env::var_os("GAMMA_BUILD_SLOT") {
                command.env_remove("GAMMA_BUILD_SLOT");
                command.env("GAMMA_SLOT", slot).env("GAMMA_BUILDING", "1");
            }
            Ok(command.args(rest).status()?.code().unwrap_or(1))
        }
        (_, [flag, record, folder]) if check::JOBS.iter().any(|job| flag == job) => {
            check::again(record.as_ref(), folder, flag)
        }
        (_, [rustc, rest @ ..]) => {
            let rest = arguments::expanded(rest);
            copy::forget_settings_of_another_build(&rest);
            match spare::stand_in(&rest)? {
                true => Ok(0),
                false => compile::rustc(rustc, &rest),
            }
        }
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}
