//! Takes the place of functions of the C library: by `LD_PRELOAD`, or by dyld's interposing.
//!
//! These run in signal handlers and between `fork` and `exec`, so once the library is loaded they
//! take no lock and do not use the heap.

#[macro_use]
mod hook;

mod ask;
mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod memory;
mod programs;
#[cfg(target_os = "linux")]
mod unique_names;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

#[used]
#[cfg_attr(target_os = "linux", link_section = ".init_array")]
#[cfg_attr(target_os = "macos", link_section = "__DATA,__mod_init_func")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        ask::trial();
        #[cfg(target_os = "linux")]
        programs::find_originals();
    }
    on_load
};
