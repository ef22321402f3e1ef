//! Gives the guard runtime its C library in a program that has none.
//!
//! A `no_std`, `no_main` program would not link with any guard in it, or in a library that it uses.

use crate::compile::target;
use crate::units::values_of;
use std::ffi::OsString;

pub const C_LIBRARY: &str = "-Clink-arg=-lc";

/// Whether `launch` links a program, to which the shared C library does no harm if it has it.
pub fn may_lack_c_library(launch: &[OsString]) -> bool {
    let is_glibc = |name: &str| name.ends_with("-linux-gnu");
    let has = |text: &str| launch.iter().any(|w| w.to_string_lossy().contains(text));
    cfg!(all(target_os = "linux", target_env = "gnu"))
        && target(launch)
            .iter()
            .all(|name| is_glibc(&name.to_string_lossy()))
        && values_of("--crate-type", launch).any(|kind| kind == "bin")
        && !has("+crt-static")
}
