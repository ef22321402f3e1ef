//! Stands between Cargo and the programs that it starts.
//!
//! - `gamma-wrapper RUSTC ARGS...`, as `RUSTC_WRAPPER`, puts the runtime on the search path and
//!   caps lints in the scratch tree. No manifest or lock file changes.
//! - `gamma-wrapper --prepare RUSTC` only compiles the runtime.
//! - `gamma-wrapper --record FOLDER ARGS...`, as a target runner, writes down a launch
//!   instead of making it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs, io};

/// These fail a plain build by default, so a mutant that trips one is unviable. `deprecated`
/// carries the runtime's witness.
const REPORTED_LINTS: [&str; 4] = [
    "overflowing_literals",
    "unconditional_panic",
    "arithmetic_overflow",
    "deprecated",
];

fn main() {
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let status = match args.as_slice() {
        [mode, rustc] if mode == "--prepare" => runtime(rustc, None).map(|_| 0),
        [mode, folder, launch @ ..] if mode == "--record" => record(folder.as_ref(), launch),
        [rustc, rest @ ..] => compile(rustc, rest),
        [] => Err(io::ErrorKind::InvalidInput.into()),
    };
    process::exit(status.unwrap_or_else(|error| {
        eprintln!("error: gamma-wrapper: {error}");
        1
    }));
}

fn compile(rustc: &OsStr, args: &[OsString]) -> io::Result<i32> {
    let mut command = match env::var_os("GAMMA_USER_WRAPPER") {
        Some(wrapper) => {
            let mut command = Command::new(wrapper);
            command.arg(rustc);
            command
        }
        None => Command::new(rustc),
    };
    command.args(args);
    let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let tree = env::var_os("GAMMA_TREE");
    let ours = matches!((package, tree), (Some(package), Some(tree)) if package.starts_with(&tree));
    let target = args.iter().skip_while(|arg| *arg != "--target").nth(1);
    let target = target.map(OsString::as_os_str);
    if ours {
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        runtime(&rustc, target)?;
        let capped = |arg: &OsString| arg.to_string_lossy().starts_with("--cap-lints");
        if !args.iter().any(capped) {
            command.arg("--cap-lints=allow");
        }
        command.args(REPORTED_LINTS.map(|lint| format!("--force-warn={lint}")));
    }
    // Any crate that depends on an instrumented one must be able to find the runtime too.
    command.arg("-L").arg(runtime_folder(target)?);
    Ok(command.status()?.code().unwrap_or(1))
}

fn runtime_folder(target: Option<&OsStr>) -> io::Result<PathBuf> {
    let name = target.and_then(|target| Path::new(target).file_name());
    Ok(env::current_exe()?.with_file_name(name.unwrap_or("host".as_ref())))
}

/// Compiles the runtime for `target`, unless that is done.
fn runtime(rustc: &OsStr, target: Option<&OsStr>) -> io::Result<()> {
    let folder = runtime_folder(target)?;
    if folder.exists() {
        return Ok(());
    }
    let partial = folder.with_extension(process::id().to_string());
    let mut command = Command::new(rustc);
    command
        .arg(folder.with_file_name("runtime").join("lib.rs"))
        .args(["--crate-name=gamma_rt", "--crate-type=rlib"])
        .args(["--edition=2021", "--cap-lints=allow", "-O", "--out-dir"])
        .arg(&partial);
    if let Some(target) = target {
        command.arg("--target").arg(target);
    }
    if !command.status()?.success() {
        return Err(io::Error::other("the guard runtime does not compile"));
    }
    // The rename fails when a wrapper beside this one was quicker.
    fs::rename(&partial, &folder).or_else(|_| fs::remove_dir_all(&partial))
}

/// Writes the folder, the number of arguments, the arguments and the environment, each ended by NUL.
fn record(folder: &Path, launch: &[OsString]) -> io::Result<i32> {
    let mut fields: Vec<OsString> = vec![env::current_dir()?.into()];
    fields.push(launch.len().to_string().into());
    fields.extend_from_slice(launch);
    fields.extend(env::vars_os().flat_map(|(name, value)| [name, value]));
    let mut bytes = Vec::new();
    for field in fields {
        bytes.extend_from_slice(field.as_encoded_bytes());
        bytes.push(0);
    }
    // Cargo starts test executables one at a time.
    let number = fs::read_dir(folder)?.count();
    fs::write(folder.join(number.to_string()), bytes).map(|()| 0)
}
