"""A program with no C library, beside a library that is tested."""

import sys

import pytest
from crates import manifest

PROGRAM = """
    #![no_std]
    #![no_main]
    #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
    #[no_mangle] extern "C" fn rust_eh_personality() {}
    #[no_mangle] extern "C" fn _start() -> ! { subject::or(subject::or(1, 2) | 4, 8); loop {} }
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the linker's options are those of Linux")
def test_a_freestanding_program_costs_no_further_build(crate):
    extra = '[[bin]]\nname = "boot"\ntest = false\n[profile.dev]\npanic = "abort"'
    run = crate(
        {
            "Cargo.toml": manifest(extra=extra),
            "build.rs": 'fn main() { println!("cargo:rustc-link-arg-bins=-nostartfiles"); }',
            "src/lib.rs": "#![no_std]\npub fn or(a: u32, b: u32) -> u32 { a | b }",
            "src/bin/boot.rs": PROGRAM,
            "tests/or.rs": "#[test] fn t() { assert_eq!(subject::or(1, 3), 3) }",
        }
    ).run("--no-doctests", "--mutators=bitwise")
    assert (set(run.outcomes("or")), set(run.outcomes("_start"))) == ({"killed"}, {"uncovered"})
    assert (run.statistics["rounds"], run.rebuilt) == (1, 0)
