//! Changes the import tables of the modules that are loaded.

use super::Handle;
use std::mem::size_of;

const MOST_MODULES: usize = 1024;
const PAGE_READWRITE: u32 = 4;
const PAGE_EXECUTE_READWRITE: u32 = 0x40;
const PAGE_EXECUTE_ANY: u32 = 0xF0;
const HEADERS_OFFSET_AT: usize = 0x3C;
/// From the start of the headers of a 64-bit image.
const IMPORTS_OFFSET_AT: usize = 0x90;

#[link(name = "kernel32")]
extern "system" {
    fn K32EnumProcessModules(process: isize, into: *mut Handle, size: u32, used: *mut u32) -> i32;
    fn GetModuleHandleA(name: *const u8) -> Handle;
    fn GetProcAddress(module: Handle, name: *const u8) -> usize;
    fn VirtualQuery(at: *const usize, into: *mut [u32; 12], size: usize) -> usize;
    fn VirtualProtect(at: *mut usize, size: usize, protection: u32, old: *mut u32) -> i32;
}

#[derive(Clone, Copy)]
pub struct Hook {
    pub original: usize,
    pub replacement: usize,
}

/// Both names must end in a NUL.
pub unsafe fn function(module: &str, name: &str) -> usize {
    GetProcAddress(GetModuleHandleA(module.as_ptr()), name.as_ptr())
}

/// Defines the hook `$name`, `$name::original()`, and `$name::hook()`.
macro_rules! hook {
    ($name:ident($($arg:ident: $kind:ty),*) $body:block) => {
        #[allow(non_snake_case)]
        mod $name {
            use super::*;
            use $crate::windows::imports::{function, Hook};

            pub type Function = unsafe extern "system" fn($($kind),*) -> Status;

            pub unsafe fn original() -> Function {
                static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
                let find = || function("ntdll.dll\0", concat!(stringify!($name), "\0"));
                std::mem::transmute::<usize, Function>(*ADDRESS.get_or_init(find))
            }

            pub unsafe fn hook() -> Hook {
                let (original, replacement) = (original() as usize, $name as Function as usize);
                Hook { original, replacement }
            }
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        unsafe extern "system" fn $name($($arg: $kind),*) -> Status $body
    };
}
pub(super) use hook;

#[repr(C)]
struct ImportedLibrary {
    unused: [u32; 3],
    name: u32,
    addresses: u32,
}

/// Says whether every import of these functions now leads to its hook, except in `own`.
pub unsafe fn redirect(hooks: &[Hook], own: Handle) -> bool {
    let mut modules = vec![std::ptr::null_mut(); MOST_MODULES];
    let (size, mut used) = (MOST_MODULES * size_of::<Handle>(), 0);
    if K32EnumProcessModules(-1, modules.as_mut_ptr(), size as u32, &mut used) == 0 {
        return false;
    }
    modules.truncate(used as usize / size_of::<Handle>());
    let others = modules.into_iter().filter(|module| *module != own);
    others.flat_map(|module| imports(module.cast())).all(|at| {
        let hook = hooks
            .iter()
            .find(|hook| hook.original == at.read_unaligned());
        hook.into_iter().all(|hook| replace(at, hook.replacement))
    })
}

/// Where the module keeps the address of each function that it imports.
unsafe fn imports(base: *mut u8) -> Vec<*mut usize> {
    let offset_at = |at: usize| base.add(at).cast::<u32>().read_unaligned() as usize;
    let table = offset_at(offset_at(HEADERS_OFFSET_AT) + IMPORTS_OFFSET_AT);
    let mut library = base.add(table).cast::<ImportedLibrary>();
    let mut found = Vec::new();
    while table != 0 && library.read_unaligned().name != 0 {
        let addresses = library.read_unaligned().addresses;
        let mut at = base.add(addresses as usize).cast::<usize>();
        while at.read_unaligned() != 0 {
            found.push(at);
            at = at.add(1);
        }
        library = library.add(1);
    }
    found
}

unsafe fn replace(at: *mut usize, address: usize) -> bool {
    const PROTECTION: usize = 9;
    let (mut region, mut old) = ([0; 12], 0);
    VirtualQuery(at, &mut region, size_of::<[u32; 12]>());
    // A table can share its page with code that is running.
    let writable = match region[PROTECTION] & PAGE_EXECUTE_ANY {
        0 => PAGE_READWRITE,
        _ => PAGE_EXECUTE_READWRITE,
    };
    if VirtualProtect(at, size_of::<usize>(), writable, &mut old) == 0 {
        return false;
    }
    at.write_unaligned(address);
    VirtualProtect(at, size_of::<usize>(), old, &mut old) != 0
}
