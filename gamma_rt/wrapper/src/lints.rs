//! Tells which warnings of Gamma's own build would be errors in a plain one.
//!
//! Gamma caps lints, so that `deny(warnings)` costs no mutants, and forces the denied lints on as
//! warnings. That hides their real levels. So if one fires, rustc compiles the crate once more
//! with the user's own levels, and only the warnings that are errors there reach Gamma.

use crate::arguments::command;
use crate::check::checking;
use crate::copy::OWN_BUILD;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{self, Command, ExitStatus, Stdio};
use std::{env, fs};

pub const LONG_EVALUATION: &str = "long_running_const_eval";
const ERROR: &str = r#""level":"error""#;

/// These fail a plain build by default, so a mutant that trips one is unviable.
pub const DENIED: [&str; 4] = [
    "overflowing_literals",
    "unconditional_panic",
    "arithmetic_overflow",
    LONG_EVALUATION,
];

/// Runs `compile`, which has the lints forced on. `plain` is the same with the user's levels.
pub fn run(compile: &mut Command, plain: &[OsString]) -> io::Result<ExitStatus> {
    let ends_early = env::var_os("GAMMA_ENDS_LONG_EVALUATION").is_some();
    let mut child = compile.stderr(Stdio::piped()).spawn()?;
    let messages = BufReader::new(child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?);
    let (mut held, mut answer) = (Vec::new(), None);
    for line in messages.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        let Some((lint, _)) = lint_and_place(&line) else {
            eprintln!("{line}");
            continue;
        };
        // A plain build ends at this lint. With lints capped, an endless loop would not.
        if ends_early && lint == LONG_EVALUATION {
            let (_, printed) = match &mut answer {
                Some(known) => known,
                unknown => unknown.insert(compiled(plain, &[])?),
            };
            if let Some(error) = same_in(printed, &line).filter(|same| same.contains(ERROR)) {
                eprintln!("{error}");
                child.kill()?;
                break;
            }
        }
        held.push(line);
    }
    let status = child.wait()?;
    if status.success() && !held.is_empty() {
        let answer = answer.map_or_else(|| compiled(plain, &[]), Ok)?;
        for line in denied(held, plain, answer)? {
            eprintln!("{line}");
        }
    }
    Ok(status)
}

fn denied(
    mut warnings: Vec<String>,
    plain: &[OsString],
    (succeeded, printed): (bool, String),
) -> io::Result<Vec<String>> {
    // The error of another lint may have stopped rustc before it came to some of these.
    let is_silent = |line: &String| same_in(&printed, line).is_none();
    let unstopped = match !succeeded && warnings.iter().any(is_silent) {
        true => compiled(plain, &["--cap-lints=warn"])?.1,
        false => String::new(),
    };
    warnings.retain(|line| match same_in(&printed, line) {
        Some(same) => same.contains(ERROR),
        None => same_in(&unstopped, line).is_some(),
    });
    Ok(warnings)
}

/// Whether the crate compiles, and the diagnostics. A mere check would skip the arithmetic lints.
fn compiled(plain: &[OsString], flags: &[&str]) -> io::Result<(bool, String)> {
    let folder = PathBuf::from(env::var_os(OWN_BUILD).unwrap_or_default())
        .join(format!("lints-{}", process::id()));
    fs::create_dir_all(&folder)?;
    let options = ["--emit=mir".as_ref(), "--out-dir".as_ref(), folder.as_ref()];
    let done = command(&checking(plain, &["--out-dir"], &options))
        .args(flags)
        .env_remove(OWN_BUILD)
        .env_remove("GAMMA_SLOT")
        .output()?;
    fs::remove_dir_all(folder)?;
    let printed = String::from_utf8_lossy(&done.stderr).into_owned();
    Ok((done.status.success(), printed))
}

fn same_in<'a>(printed: &'a str, line: &str) -> Option<&'a str> {
    let wanted = lint_and_place(line);
    printed.lines().find(|own| lint_and_place(own) == wanted)
}

/// For a diagnostic in JSON of a denied lint. No string in it can hold these unescaped quotes.
fn lint_and_place(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once(r#""code":{"code":""#)?;
    let (lint, rest) = rest.split_once('"')?;
    let (_, rest) = rest.split_once(r#""spans":"#)?;
    let (spans, _) = rest.split_once(r#""children":"#)?;
    DENIED.contains(&lint).then_some((lint, spans))
}
