//! Notes, during Gamma's own build, what a replay needs to know of each call of rustc.
//!
//! A test or a library can be compiled again, so its command is written down beside its output.
//! Nothing else can, so the guards that run for it or for its libraries mark the build's slot.

use crate::copy::OWN_BUILD;
use crate::record::encoded;
use crate::slot::HEADER_SIZE;
use std::ffi::{OsStr, OsString};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

const NEVER_CURRENT: &str = "\n# env-dep:GAMMA_NEVER_SET=1";

/// Sets the slot for `launch`, which is a call of rustc. `is_ours` if its package is in the tree.
pub fn prepare(launch: &[OsString], is_ours: bool) -> io::Result<()> {
    let build_slot = PathBuf::from(env::var_os("GAMMA_SLOT").unwrap_or_default());
    let idle_slot = build_slot.with_extension("idle");
    let Some((name, folder)) = output_of(launch).filter(|_| idle_slot.is_file()) else {
        return Ok(());
    };
    let is_library = values_of("--crate-type", launch).all(|kind| kind == "lib" || kind == "rlib");
    let inherited = libraries(launch).flat_map(|(_, library)| marked_sites(&library));
    if is_test(launch) {
        env::set_var("GAMMA_SLOT", idle_slot);
        fs::write(
            folder.join(format!("{name}.compile")),
            encoded(launch.into())?,
        )
    } else if is_library && is_ours {
        let own_slot = folder.join(format!("lib{name}.slot"));
        let mut blank = fs::read(build_slot)?;
        blank[HEADER_SIZE..].fill(0);
        fs::write(&own_slot, blank)?;
        mark(&own_slot, inherited)?;
        env::set_var("GAMMA_SLOT", &own_slot);
        fs::write(own_slot.with_extension("compile"), encoded(launch.into())?)
    } else {
        mark(&build_slot, inherited)
    }
}

pub fn is_test(launch: &[OsString]) -> bool {
    launch.iter().any(|word| word == "--test") || values_of("--cfg", launch).any(|c| c == "test")
}

/// Keeps the longest time that this has taken, from which Gamma estimates an optimised build.
pub fn note_time(launch: &[OsString], time: Duration) -> io::Result<()> {
    let (Some((name, _)), Some(target)) = (output_of(launch), env::var_os(OWN_BUILD)) else {
        return Ok(());
    };
    let folder = Path::new(&target).join("compile-seconds");
    let path = folder.join(name + if is_test(launch) { ".test" } else { ".other" });
    let longest = fs::read_to_string(&path).map_or(0.0, |text| text.parse().unwrap_or(0.0));
    fs::create_dir_all(folder)?;
    fs::write(path, time.as_secs_f64().max(longest).to_string())
}

/// Makes Cargo build this again next time, since another mutant may expand it in another way.
pub fn keep_from_cache(launch: &[OsString]) -> io::Result<()> {
    let listing = output_of(launch).map(|(name, folder)| folder.join(format!("{name}.d")));
    match listing.filter(|path| path.is_file()) {
        Some(path) => writeln!(
            fs::File::options().append(true).open(path)?,
            "{NEVER_CURRENT}"
        ),
        None => Ok(()),
    }
}

/// Each `--extern NAME=PATH` of a command.
pub fn libraries(launch: &[OsString]) -> impl Iterator<Item = (&str, PathBuf)> {
    let pairs = values_of("--extern", launch).filter_map(|value| value.to_str()?.split_once('='));
    pairs.map(|(name, path)| (name, path.into()))
}

/// The guards that proc macros ran for this library, or for one that it uses.
pub fn marked_sites(library: &Path) -> Vec<usize> {
    let slot = fs::read(library.with_extension("slot")).unwrap_or_default();
    let marks = slot.into_iter().skip(HEADER_SIZE).enumerate();
    marks
        .filter(|(_, mark)| *mark != 0)
        .map(|(site, _)| site)
        .collect()
}

pub fn values_of<'a>(flag: &'a str, launch: &'a [OsString]) -> impl Iterator<Item = &'a OsStr> {
    let pairs = launch.windows(2).filter(move |pair| pair[0] == flag);
    pairs.map(|pair| pair[1].as_os_str())
}

/// The name of the output with no prefix and no extension, and its folder.
pub fn output_of(launch: &[OsString]) -> Option<(String, &Path)> {
    let name = values_of("--crate-name", launch).next()?.to_str()?;
    let extra = values_of("-C", launch).find_map(|v| v.to_str()?.strip_prefix("extra-filename="));
    let folder = values_of("--out-dir", launch).next()?;
    Some((
        format!("{name}{}", extra.unwrap_or_default()),
        folder.as_ref(),
    ))
}

/// Byte by byte, since other processes have the file mapped.
fn mark(slot: &Path, sites: impl Iterator<Item = usize>) -> io::Result<()> {
    let mut file = fs::File::options().write(true).open(slot)?;
    for site in sites {
        file.seek(SeekFrom::Start((HEADER_SIZE + site) as u64))?;
        file.write_all(&[1])?;
    }
    Ok(())
}
