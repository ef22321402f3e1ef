//! The same calls for code that the compiler may evaluate, such as a `const fn`.
//!
//! At run time they are the usual ones. In the compiler no mutant can be switched on, so they fail
//! the build with the guard's number, and Gamma then gives those mutants builds of their own.
//!
//! Telling the two apart needs an unstable intrinsic. The feature is left out if it does not compile.

// Older compilers call the intrinsic unsafe.
#![allow(unused_unsafe)]

use core::intrinsics::const_eval_select;

macro_rules! at_run_time_only {
    ($name:ident -> $result:ty) => {
        #[inline(never)]
        pub const fn $name(number: u32) -> $result {
            const fn in_compiler(number: u32) -> $result {
                report(number)
            }
            fn at_run_time(number: u32) -> $result {
                crate::$name(number)
            }
            // SAFETY: a program in which the two could differ does not compile.
            unsafe { const_eval_select((number,), in_compiler, at_run_time) }
        }
    };
}

at_run_time_only!(enter -> u64);
at_run_time_only!(pick -> u32);
at_run_time_only!(pick_ungated -> u32);

#[inline(never)]
pub const fn tick() {
    const fn in_compiler() {}
    fn at_run_time() {
        crate::tick()
    }
    // SAFETY: neither has an effect that the program can see.
    unsafe { const_eval_select((), in_compiler, at_run_time) }
}

/// `gamma_framework/rust/instrument/blame.py` reads this message.
const fn report(mut number: u32) -> ! {
    let mut text = *b"gamma: the compiler ran guard 0000000000";
    let mut at = text.len();
    while number > 0 {
        at -= 1;
        text[at] += (number % 10) as u8;
        number /= 10;
    }
    // SAFETY: it is ASCII.
    panic!("{}", unsafe { core::str::from_utf8_unchecked(&text) })
}
