//! Macros that define a function in place of the C library's, and keep a way to call the original.

/// Any argument. Integers and pointers travel in the same registers, so a hook can pass them on.
pub type Word = usize;

/// Defines the hook `$name`, and `$name::original()`.
#[cfg(target_os = "linux")]
macro_rules! hook {
    ($name:ident($($arg:ident),*) $body:block) => {
        #[allow(non_snake_case)]
        pub mod $name {
            use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

            pub type Function = unsafe extern "C" fn($($arg: usize),*) -> isize;

            #[allow(dead_code)]
            pub unsafe fn original() -> Function {
                static ADDRESS: AtomicUsize = AtomicUsize::new(0);
                if ADDRESS.load(Relaxed) == 0 {
                    let name = concat!(stringify!($name), "\0");
                    ADDRESS.store($crate::unix::linux::next_definition(name), Relaxed);
                }
                std::mem::transmute::<usize, Function>(ADDRESS.load(Relaxed))
            }
        }

        #[no_mangle]
        pub unsafe extern "C" fn $name($($arg: usize),*) -> isize $body
    };
}

/// dyld sends the calls of every other image to the hook, and this image's own to the original.
#[cfg(target_os = "macos")]
macro_rules! hook {
    ($name:ident($($arg:ident),*) $body:block) => {
        pub mod $name {
            pub type Function = unsafe extern "C" fn($($arg: usize),*) -> isize;

            extern "C" {
                #[allow(clashing_extern_declarations)]
                fn $name($($arg: usize),*) -> isize;
            }

            #[used]
            #[link_section = "__DATA,__interpose"]
            static PAIR: [Function; 2] = [super::$name, $name];

            #[allow(dead_code)]
            pub unsafe fn original() -> Function {
                $name
            }
        }

        pub unsafe extern "C" fn $name($($arg: usize),*) -> isize $body
    };
}

/// Hooks that call the original if the answer is zero, and otherwise fail with that errno.
macro_rules! checked {
    ($($name:ident($($arg:ident),*) => $answer:expr;)*) => {$(
        hook!($name($($arg),*) {
            match $answer {
                0 => $name::original()($($arg),*),
                error => $crate::unix::ask::fail(error),
            }
        });
    )*};
}
