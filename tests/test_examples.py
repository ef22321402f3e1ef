"""Every example of every mutator compiles under its guard, and then acts as the plain edit does.

One program holds each example three ways: as written, as edited by hand, and as a schema.
"""

import os
import subprocess
from contextlib import closing

import pytest
from population import catalogue, mutants_of

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.trial import Launch, Limits, Trial
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.judging.process.slot import VARIABLE, Slot
from gamma_framework.rust.instrument.guard_plan import plan_schema
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.render import render
from gamma_framework.rust.instrument.runtime import build_wrapper
from gamma_framework.testing import Snippet, check_examples

DRIVER = r"""
use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};

/// Stands in for the `regex` crate's, and shows its pattern.
#[derive(Debug)]
pub struct Regex(&'static str);
impl Regex {
    pub fn new(pattern: &'static str) -> Result<Self, ()> { Ok(Self(pattern)) }
}

trait Input: Clone + Debug { fn grid() -> Vec<Self>; }
macro_rules! grids {
    ($($type:ty = $values:expr;)*) => {
        $(impl Input for $type { fn grid() -> Vec<Self> { $values.into() } })*
    };
}
grids! {
    i32 = [-3, -1, 0, 1, 2, 3, 5, 12];
    u32 = [0, 1, 2, 3, 5, 12];
    u8 = [0, 1, 2, 3, b'a', b'x', 255];
    usize = [0, 1, 2, 3, 5];
    f64 = [-1.5, 0.0, 1.0, 2.5];
    bool = [false, true];
    char = ['\0', 'a', 'x', 'Z'];
    &'static str = ["", "a", "ab", "ba", " aB ", "12"];
    String = <&str>::grid().into_iter().map(String::from).collect::<Vec<_>>();
    &'static [i32] = [&[][..], &[4], &[1, 2, 3], &[3, -1, 0, 2, 2]];
    Vec<i32> = <&[i32]>::grid().into_iter().map(Vec::from).collect::<Vec<_>>();
    Option<i32> = [None, Some(-2), Some(0), Some(3)];
    Result<i32, i32> = [Ok(0), Ok(3), Err(0), Err(4)];
}

fn show<R: Debug>(inputs: &dyn Debug, f: &dyn Fn() -> R) {
    let result = panic::catch_unwind(AssertUnwindSafe(|| format!("{:?}", f())));
    println!("{inputs:?} -> {}", result.as_deref().unwrap_or("a panic"));
}
fn over0<R: Debug>(f: fn() -> R) { show(&(), &f) }
fn over1<A: Input, R: Debug>(f: fn(A) -> R) {
    for a in A::grid() { show(&a, &|| f(a.clone())) }
}
fn over2<A: Input, B: Input, R: Debug>(f: fn(A, B) -> R) {
    for a in A::grid() { for b in B::grid() { show(&(&a, &b), &|| f(a.clone(), b.clone())) } }
}
fn over3<A: Input, B: Input, C: Input, R: Debug>(f: fn(A, B, C) -> R) {
    for a in A::grid() { for b in B::grid() { for c in C::grid() {
        show(&(&a, &b, &c), &|| f(a.clone(), b.clone(), c.clone()))
    } } }
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let wanted = std::env::args().nth(1).unwrap();
    MODULES.iter().find(|(name, _)| *name == wanted).unwrap().1()
}
"""


def examples_of(name):
    """Each example with an edit: its module's name, its code, and that code after each edit."""
    for number, (code, edited) in enumerate(catalogue().mutators[name].examples.items()):
        if edited:
            yield f"{name.replace('.', '__')}_{number}", code, edited


def mutants_in(module, code, name):
    source, lines = code.encode(), Lines(code.encode())
    for number, edit in enumerate(Snippet(code).edits(catalogue().mutators[name])):
        yield Mutant(
            id=f"{module}_edit{number}",
            package="examples",
            file=module,
            digest="",
            span=edit.span,
            start=lines.position(edit.span.start),
            end=lines.position(edit.span.end),
            mutator=name,
            item_path="f",
            original=source[edit.span.start : edit.span.end].decode(),
            replacement=edit.replacement,
        )


def observable(code):
    """`code`, and a function that prints what its `f` gives for every input."""
    functions = (n for n in Snippet(code).root.children if n.type == "function_item")
    arity = next(len(n["parameters"].named) for n in functions if n["name"].text == "f")
    return f"\nuse crate::Regex;\npub fn observe() {{ crate::over{arity}(f) }}\n"


class Program:
    def __init__(self, folder):
        self.folder = folder
        self.activations = {}
        examples = [(name, *each) for name in catalogue().mutators for each in examples_of(name)]
        mutants = [m for name, module, code, _ in examples for m in mutants_in(module, code, name)]
        plan = plan_schema(mutants, {module: code.encode() for _, module, code, _ in examples})
        modules = {}
        for _, module, code, edited in examples:
            functions = [function for function in plan.functions if function.file == module]
            schema = render(code.encode(), functions, Placement())
            self.activations |= {a.mutant.id: a.activation for a in schema.arms if a.mutant}
            versions = {module: code, f"{module}_schema": schema.text.decode()}
            versions |= {f"{module}_edit{number}": text for number, text in enumerate(edited)}
            modules |= {name: text + observable(code) for name, text in versions.items()}
        self._build(modules)

    def _build(self, modules):
        for name, text in modules.items():
            (self.folder / f"{name}.rs").write_text(text, encoding="utf-8")
        declared = "".join(f"mod {name};\n" for name in modules)
        table = "".join(f'("{name}", {name}::observe),\n' for name in modules)
        main = f"{DRIVER}{declared}const MODULES: &[(&str, fn())] = &[{table}];"
        (self.folder / "main.rs").write_text(main, encoding="utf-8")
        wrapper = build_wrapper(self.folder / "wrapper", "rustc", self.folder)
        runtime = wrapper.with_name("host")
        command = ["rustc", "main.rs", "--edition=2021", "-Awarnings", "-L", runtime]
        command += ["--extern", f"__gamma_rt={runtime / 'libgamma_rt.rlib'}"]
        built = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, check=False
        )
        assert built.returncode == 0, built.stderr

    def observe(self, module, activation=None):
        """The line for each input, and whether the arm ran."""
        launch = Launch((str(self.folder / "main"), module), str(self.folder), {})
        with closing(Slot(self.folder / "slot")) as slot:
            slot.load(Trial(launch, Limits(steps=10_000_000), activation))
            env = {**os.environ, VARIABLE: str(slot.path)}
            output = subprocess.check_output(launch.argv, env=env, timeout=20, encoding="utf-8")
            return output.splitlines(), slot.counters().activated


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("examples"))


def test_every_edit_is_as_stated():
    for mutator in catalogue().mutators.values():
        check_examples(mutator)


def test_discovery_offers_every_edit():
    # These two make nothing without the user's own expressions.
    for name in sorted(catalogue().mutators.keys() - {"fn_value.err_with", "fn_value.stated"}):
        for _, code, edited in examples_of(name):
            found = [mutant.apply(code.encode()).decode() for mutant in mutants_of(code, name)]
            assert sorted(map(str.split, found)) == sorted(map(str.split, edited)), name


def test_a_guard_acts_as_the_plain_edit_does(program):
    # One test for all of them, so that parallel workers do not each build the program.
    faults = [
        f"{module}: {fault}"
        for name in catalogue().mutators
        for module, _, edited in examples_of(name)
        for fault in faults_of(program, module, len(edited))
    ]
    assert not faults, "\n".join(faults)


def faults_of(program, module, edits):
    original, _ = program.observe(module)
    if program.observe(f"{module}_schema") != (original, False):
        yield "the idle schema differs from the original"
    for number in range(edits):
        mutant = f"{module}_edit{number}"
        plain, _ = program.observe(mutant)
        if plain == original:
            yield f"edit {number} never differs from the original"
        if mutant not in program.activations:
            yield f"edit {number} has no mutant"
        elif program.observe(f"{module}_schema", program.activations[mutant]) != (plain, True):
            yield f"edit {number} acts differently under its guard"
