//! Takes the place of the functions of ntdll that change files or start a process. The rest of
//! Windows reaches them through the import tables of kernelbase, so those few cover it.

mod ask;
mod files;
mod imports;
mod programs;

use std::ffi::c_void;

type Handle = *mut c_void;
type Status = i32;

const ACCESS_DENIED: Status = 0xC000_0022_u32 as Status;
const PROCESS_ATTACH: u32 = 1;

#[no_mangle]
unsafe extern "system" fn DllMain(module: Handle, reason: u32, _: usize) -> i32 {
    if reason == PROCESS_ATTACH {
        programs::remember(module);
        let hooks = [&files::hooks()[..], &[programs::hook()]].concat();
        // Gamma hears of the library only once it is sure to see the calls.
        if imports::redirect(&hooks, module) {
            ask::ask(crate::Kind::Loaded, 0, &[]);
        } else {
            programs::go_unwatched();
        }
    }
    1
}
