//! Writes down how a program would have been started.

use crate::arguments;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs, iter};

const OF_TRIAL: [&str; 4] = [
    "GAMMA_CHECKER",
    "GAMMA_TREE_SLOT",
    "LD_PRELOAD",
    "DYLD_INSERT_LIBRARIES",
];

/// Writes `N.launch` beside `recorder`: the folder, the number of arguments, the arguments and the
/// environment, each ended by NUL, and then `end`. With `keep`, the program outlives its temporary
/// folder.
pub fn record(recorder: &Path, mut launch: Vec<OsString>, keep: bool) -> io::Result<()> {
    let (number, mut file) = claim(recorder)?;
    if let (true, Some(program)) = (keep, launch.first_mut()) {
        let kept = recorder.with_file_name(format!("{number}{}", env::consts::EXE_SUFFIX));
        fs::hard_link(&program, &kept).or_else(|_| fs::copy(&program, &kept).map(drop))?;
        *program = kept.into();
    }
    println!("gamma-recorded {number}");
    file.write_all(&encoded(launch)?)
}

pub fn encoded(launch: Vec<OsString>) -> io::Result<Vec<u8>> {
    let mut fields: Vec<OsString> = vec![env::current_dir()?.into()];
    fields.push(launch.len().to_string().into());
    fields.extend(launch);
    fields.extend(env::vars_os().flat_map(|(name, value)| [name, value]));
    let mut bytes = Vec::new();
    for field in fields {
        bytes.extend_from_slice(field.as_encoded_bytes());
        bytes.push(0);
    }
    // Only a full disk leaves a record without this.
    bytes.extend_from_slice(b"end");
    Ok(bytes)
}

pub struct Recorded {
    pub folder: OsString,
    pub launch: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
}

impl Recorded {
    pub fn read(path: &Path) -> io::Result<Recorded> {
        let bytes = fs::read(path)?;
        let whole = bytes
            .strip_suffix(b"\0end")
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        // SAFETY: `encoded` wrote each field, in this same program.
        let decode = |field: &[u8]| unsafe { OsString::from_encoded_bytes_unchecked(field.into()) };
        let mut fields = whole.split(|byte| *byte == 0).map(decode);
        let folder = fields.next().unwrap_or_default();
        let count = fields.next().unwrap_or_default().to_string_lossy().parse();
        let launch = fields
            .by_ref()
            .take(count.map_err(io::Error::other)?)
            .collect();
        let variables = iter::from_fn(|| fields.next().zip(fields.next())).collect();
        Ok(Recorded {
            folder,
            launch,
            variables,
        })
    }

    /// Starts `launch` in the recorded folder and environment.
    pub fn command(&self, launch: &[OsString]) -> Command {
        let mut command = arguments::command(launch);
        command.current_dir(&self.folder);
        command.env_clear().envs(self.variables.iter().cloned());
        // Cargo's job server is gone.
        for name in ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"] {
            command.env_remove(name);
        }
        // So is the trial that it may have run in. An interposer adds the present one's variables.
        if self.variables.iter().any(|(name, _)| name == OF_TRIAL[0]) {
            for name in OF_TRIAL {
                command.env_remove(name);
            }
        }
        command
    }
}

/// The lowest number that no other recorder has taken.
fn claim(recorder: &Path) -> io::Result<(usize, fs::File)> {
    let mut number = 0;
    loop {
        let path = recorder.with_file_name(format!("{number}.launch"));
        match fs::File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return Ok((number, created?)),
        }
    }
}
