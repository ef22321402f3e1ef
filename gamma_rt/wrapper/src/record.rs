//! Writes down how a program would have been started.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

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
    println!("gamma-recorded {number}");
    file.write_all(&bytes)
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
