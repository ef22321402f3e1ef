"""The prover against real Cargo. Every case shares one library, and so the same few builds."""

import os
import subprocess

import pytest

from gamma_compiled import Compiled
from gamma_compiled.compiler import CargoArguments, split
from gamma_framework.api import Completed, Launch, Mutant, Package, Position, Span, Target

# `«old¦new»` is a mutant.
EQUIVALENT = {
    "an unsigned comparison": "pub fn a(x: u32) -> bool { «x > 0¦x != 0» }",
    "a tie": "pub fn a(x: u8, y: u8) -> u8 { if «x < y¦x <= y» { x } else { y } }",
    "a private inlined function": "#[inline] fn a(x: u32) -> bool { «x > 0¦x != 0» }",
    "a panic that only moves": "pub fn a(v: &[u8], x: u32) -> u8 { v[usize::from(«x > 0¦x != 0»)] }",
    "a method": "pub struct S<'a>(&'a u8); impl<'a> S<'a> { fn a(&self) -> bool { «*self.0 > 0¦*self.0 != 0» } }",
    "a trait's method": """
        pub struct S(u8);
        impl std::ops::Not for S {
            type Output = bool;
            fn not(self) -> Self::Output { «self.0 > 0¦self.0 != 0» }
        }""",
}
KEPT = {
    "another result": "pub fn a(x: u32) -> bool { «x > 1¦x >= 1» }",
    "another string": 'pub fn a() -> &\'static str { «"ab"¦"ac"» }',
    "another string after a semicolon": 'pub fn a() -> &\'static str { «"a;b"¦"a;c"» }',
    "another table": "pub fn a(i: usize) -> &'static u8 { &[1, 2, «3¦4»][i] }",
    "another static": "static A: u8 = 0; static B: u8 = 0; pub fn a() -> &'static u8 { «&A¦&B» }",
    "another panic": 'pub fn a() { panic!(«"ab"¦"ac"») }',
    "an overflow check": "pub fn a(x: u8) -> u8 { «x + 1 - 1¦x» }",
    "a debug assertion": "pub fn a(x: u8) { debug_assert!(«x > 1¦x > 2»); }",
    "a generic function": "pub fn a<T>(x: u32) -> bool { «x > 1¦x > 2» }",
    "an inlined function": "#[inline(always)] pub fn a(x: u32) -> bool { «x > 1¦x > 2» }",
    "a dead function": "fn a(x: u32) -> bool { «x > 1¦x > 2» }",
    "a function that is not built": "#[cfg(any())] pub fn a() -> u8 { «1¦2» }",
    "a returned closure": "pub fn a() -> impl Fn() -> u8 { || «1¦2» }",
    "a closure behind a vtable": "pub fn a() -> &'static dyn Fn() -> u8 { &|| «1¦2» }",
    "a function pointer": "pub fn a() -> fn() -> u8 { || «1¦2» }",
    "a future": "pub async fn a() -> u8 { «1¦2» }",
    "code only for unit tests": "pub fn a() -> u8 { if cfg!(test) { «1¦2» } else { 0 } }",
    "code not for unit tests": "pub fn a() -> u8 { if cfg!(test) { 0 } else { «1¦2» } }",
    "code behind a feature": 'pub fn a() -> u8 { if cfg!(feature = "on") { «1¦2» } else { 0 } }',
    "endless recursion": "pub fn a(x: bool) { if x { a(«false¦true») } }",
    "an endless loop": "pub fn a(x: u8) { while «false¦x > 0» {} }",
    "a very long loop": "pub fn a() { for _ in 0..«1¦u64::MAX» {} }",
    "an unused allocation": "pub fn a() { let _ = Vec::<u8>::with_capacity(«1¦1 << 40»); }",
    "undefined behaviour in a callee": """
        fn never() { unsafe { std::mem::transmute::<(), std::convert::Infallible>(()); } }
        pub fn a(x: u8) { if «false¦x > 0» { never() } }""",
    "undefined behaviour in a macro": """
        macro_rules! read { ($p:expr) => { unsafe { *$p } } }
        pub fn a(p: *const u8) { let _unused = read!(p.wrapping_add(«0¦1 << 40»)); }""",
    # These three compile to the same code, so only the marks keep them from being proved.
    "a read out of bounds that is optimised away": """
        fn peek(v: &[u8], n: usize) { let _byte = unsafe { std::mem::transmute::<_, &[u8]>([v.as_ptr() as usize, usize::MAX >> 1]) }[n]; }
        pub fn a(v: &[u8]) { peek(v, «0¦1 << 40») }""",
    "an equivalent edit beside a macro's unsafe code": """
        macro_rules! cast { ($x:expr) => { unsafe { std::mem::transmute::<u8, i8>($x) } } }
        pub fn a(x: u8) -> i8 { if «x > 0¦x != 0» { cast!(x) } else { 1 } }""",
    "an equivalent edit beside an allocation": "pub fn a(x: u8) -> Box<bool> { Box::new(«x > 0¦x != 0») }",
    "a mutant that does not compile": 'pub fn a() -> u8 { «1¦"one"» }',
}
MANIFEST = """
[package]
name = "subject"
version = "0.1.0"
edition = "2021"
[features]
on = []
[workspace]
"""


class Bench:
    cargo_args = ("--package=subject@0.1.0", "--features=on")

    def __init__(self, root):
        self.root = root
        library = Target("subject", "lib", root / "src/lib.rs", "2021")
        self.packages = [Package("subject", "0.1.0", root / "Cargo.toml", (library,), {}, ())]
        self.builds = 0

    def cargo(self, *arguments):
        env = {"CARGO_TARGET_DIR": str(self.root / "target"), "RUSTFLAGS": "--cap-lints=warn"}
        return Launch(("cargo", *arguments), str(self.root), {**os.environ, **env})

    def run(self, launch):
        self.builds += "rustc" in launch.argv
        done = subprocess.run(
            launch.argv, cwd=launch.cwd, env=launch.env, capture_output=True, text=True, check=False
        )
        return Completed(done.returncode, done.stdout, done.stderr)


def library():
    source, mutants, start = "", [], Position(1, 1)
    for index, (name, code) in enumerate({**EQUIVALENT, **KEPT}.items()):
        first, *rest = code.split("«")
        source += f"pub mod m{index} {{ {first}"
        for number, part in enumerate(rest):
            edit, tail = part.split("»")
            old, new = edit.split("¦")
            span = Span(len(source), len(source) + len(old))
            place = ("subject", "src/lib.rs", "", span, start, start)
            mutants.append(Mutant(f"{name}/{number}", *place, "test", name, old, new))
            source += old + tail
        source += " }\n"
    return source.encode(), mutants


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("bench"))
    source, mutants = library()
    (bench.root / "src").mkdir()
    (bench.root / "src/lib.rs").write_bytes(source)
    (bench.root / "Cargo.toml").write_text(MANIFEST)
    return bench, {key.split("/")[0] for key in Compiled().prove_survivors(mutants, bench)}


def test_equivalent_mutants_are_proved_and_lookalikes_are_not(outcome):
    bench, proved = outcome
    assert proved == set(EQUIVALENT)
    # One fails on the mutant that does not compile; then come the plain and the test build.
    assert bench.builds == 3
    assert (bench.root / "src/lib.rs").read_bytes() == library()[0]


def test_cargo_arguments_are_split_by_what_they_choose():
    words = ["--package=a@1", "-p", "b", "--all-features", "--profile", "ci", "--target", "t"]
    selection = ("--package", "a@1", "-p", "b", "--all-features")
    assert split(words) == CargoArguments(selection, "ci", ("--target", "t"))
    assert split(["--release"]).profile == "release"
    assert split([]).profile == "test"
