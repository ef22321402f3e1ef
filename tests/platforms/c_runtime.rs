//! The little that Rust's standard library needs of Microsoft's C runtime, which is not here to
//! link. It serves a program with no arguments to `main`, and a library.

#![no_std]

#[repr(C)]
struct ThreadStorage([*const u8; 4], [u32; 2]);
unsafe impl Sync for ThreadStorage {}

#[no_mangle]
static mut _tls_index: u32 = 0;
#[link_section = ".tls"]
static mut STORAGE_START: u64 = 0;
#[link_section = ".tls$ZZZ"]
static mut STORAGE_END: u64 = 0;
#[link_section = ".CRT$XLA"]
static CALLBACKS_START: [usize; 1] = [0];
#[used]
#[link_section = ".CRT$XLZ"]
static CALLBACKS_END: usize = 0;

#[no_mangle]
static _tls_used: ThreadStorage = ThreadStorage(
    [
        (&raw const STORAGE_START).cast(),
        (&raw const STORAGE_END).cast(),
        (&raw const _tls_index).cast(),
        CALLBACKS_START.as_ptr().wrapping_add(1).cast(),
    ],
    [0; 2],
);
#[no_mangle]
static _fltused: i32 = 0;
#[export_name = "\x01??_7type_info@@6B@"]
static TYPE_INFO: usize = 0;

extern "system" {
    fn ExitProcess(status: i32) -> !;
    fn main(count: i32, arguments: usize) -> i32;
}

#[no_mangle]
unsafe extern "C" fn mainCRTStartup() {
    ExitProcess(main(0, 0))
}
