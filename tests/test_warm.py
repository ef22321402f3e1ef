"""A warm run is quicker than a cold one, and never says anything else."""

import random
import shutil

import pytest
from crates import manifest

from gamma_framework.results.hints import read_hints
from gamma_framework.results.hints_format import encode

MUTATORS = ("--no-doctests", "--mutators", "arith,relational,fn_value")
OUTSIDE = "{derive} pub struct Token(pub u8);"
LIBRARY = """
{derive} pub struct Local(pub u8);
pub fn local() -> Local {{ Local(3) }}
// gamma::value(Default::default())
pub fn token() -> outside::Token {{ outside::Token(3) }}
// gamma::value(Default::default())
pub fn unused() -> outside::Token {{ outside::Token(4) }}
pub fn sum(a: u32, b: u32) -> u32 {{ a + b + {constant} }}
pub fn small(n: u32) -> bool {{
    fn limit() -> u32 {{ 5 + 5 }}
    n < limit()
}}
pub fn place() -> u32 {{ line!() + 0 }}
#[cfg(feature = "extra")]
pub fn double(n: u32) -> u32 {{ n * 2 }}
#[test] fn knows_its_place() {{ assert_eq!(place() + 3, line!()) }}
"""
TESTS = [
    "assert!(subject::sum(2, 2) > 0)",
    "assert_eq!(subject::sum(5, 3) - subject::sum(0, 0), 8)",
    "assert!(subject::small(9))",
    "assert!(!subject::small(10))",
    "assert_eq!(subject::token().0, 3)",
    "assert_eq!(subject::local().0, 3)",
    '#[cfg(feature = "extra")] assert_eq!(subject::double(3), 6);',
]
START = {"local": False, "outside": False, "constant": 0, "lines": 0, "tests": (0, 2, 4, 5)}


def files(state):
    derive = {True: "#[derive(Default)]", False: ""}
    library = LIBRARY.format(derive=derive[state["local"]], constant=state["constant"])
    extra = '[features]\nextra = []\n[dependencies]\noutside = { path = "../outside" }'
    return {
        "Cargo.toml": manifest(extra=extra),
        "src/lib.rs": "//\n" * state["lines"] + library,
        "tests/all.rs": "".join(f"#[test] fn t{n}() {{ {TESTS[n]} }}\n" for n in state["tests"]),
        "../outside/Cargo.toml": manifest("outside"),
        "../outside/src/lib.rs": OUTSIDE.format(derive=derive[state["outside"]]),
    }


def edit(subject, before, **changes):
    """Writes only what differs, since Cargo goes by time for the crate outside the workspace."""
    after = {**before, **changes}
    subject.write({n: text for n, text in files(after).items() if text != files(before)[n]})
    return after


def executables(subject):
    found = subject.home.glob("cache/gamma/*/build-*/guarded/target/debug/deps/*subject*")
    return {path: path.stat().st_mtime_ns for path in found}


def spoil_hints(subject, chance):
    hints = read_hints(subject.root, pytest.fail)
    killers = chance.sample([hint.killer for hint in hints.values()], len(hints))
    shuffled = {name: hints[name]._replace(killer=killers.pop()) for name in hints}
    (subject.root / "gamma-hints.yaml").write_bytes(encode(shuffled))


def test_a_series_of_edits_gives_the_same_verdicts_warm_as_cold(crate):
    chance, state, features = random.Random(1), START, ()
    subject = crate(files(state))
    subject.run(*MUTATORS, "--update-hints")
    (cache,) = subject.home.glob("cache/gamma/*")
    stale = {path: path.read_bytes() for path in cache.glob("**/[hs][ic]*.json")}
    assert len(stale) == 2
    edits = ["local", "outside", "constant", "lines", "tests", "features"]
    mishaps = [
        lambda: spoil_hints(subject, chance),
        lambda: [path.write_bytes(content) for path, content in stale.items()],
        lambda: [path.write_bytes(path.read_bytes()[:-9]) for path in stale],
        lambda: [path.unlink() for path in stale],
        lambda: shutil.rmtree(cache / "tree"),
        lambda: None,
    ]
    seen = set()
    for kind, mishap in zip(chance.sample(edits, 6), chance.sample(mishaps, 6), strict=True):
        if kind == "features":
            features = ("--features", "extra")
        else:
            tests = tuple(sorted(chance.sample(range(len(TESTS)), 5)))
            state = edit(subject, state, **{kind: tests if kind == "tests" else 1})
        mishap()
        options = (*MUTATORS, *features)
        cold = subject.run(*options, env={"XDG_CACHE_HOME": str(subject.home / kind)}).verdicts
        few = chance.sample(sorted(cold), 4)
        narrow = subject.run(*options, *(f"--mutant={name}" for name in few))
        assert narrow.verdicts == {name: cold[name] for name in few}
        assert subject.run(*options).verdicts == cold
        seen.add(tuple(cold.items()))
    assert len(seen) > 3


def test_going_back_to_survivors_compiles_nothing_but_a_new_test(crate):
    subject = crate(files(START))
    (survivor,) = subject.run(*MUTATORS).where("small", "relational.lt_to_le")
    built = executables(subject)
    survivors = subject.run(*MUTATORS, "--only-survivors").verdicts
    assert (set(survivors.values()), len(left := set(survivors)) > 1) == ({"survived"}, True)
    edit(subject, START, tests=(0, 2, 3))
    again = subject.run(*MUTATORS, "--mutant", survivor["id"])
    assert (survivor["outcome"], again.verdicts) == ("survived", {survivor["id"]: "killed"})
    assert executables(subject) == built != {}
    assert subject.run(*MUTATORS, "--only-survivors").verdicts.keys() == left - {survivor["id"]}


def test_an_exclusion_is_reused_until_a_crate_outside_the_workspace_changes(crate):
    subject = crate(files(START))
    cold, warm = subject.run(*MUTATORS), subject.run(*MUTATORS)
    assert cold.statistics["rounds"] > warm.statistics["rounds"] == 1
    assert warm.outcomes("token") == ["unviable"]
    assert subject.run(*MUTATORS, "--incremental", "no").statistics["rounds"] > 1
    subject.run(*MUTATORS)
    edit(subject, START, outside=True)
    # This run leaves Cargo's build fresh, and must not vouch for what it did not try.
    subject.run(*MUTATORS, "--mutant", warm.where("sum")[0]["id"])
    changed = subject.run(*MUTATORS)
    assert changed.outcomes("token") + changed.outcomes("unused") == ["killed", "uncovered"]


def test_a_kept_guard_that_no_longer_compiles_is_dropped(crate):
    state = {**START, "outside": True}
    subject = crate(files(state))
    first = subject.run(*MUTATORS)
    edit(subject, state, outside=False)
    name = first.where("small", "relational.lt_to_le")[0]["id"]
    again = subject.run(*MUTATORS, "--mutant", name)
    assert (again.verdicts, again.statistics["rounds"]) == ({name: "survived"}, 2)


def test_a_kept_guard_that_a_new_test_can_see_is_dropped(crate):
    subject = crate(
        {
            "src/lib.rs": "mod a; pub fn f(n: u8) -> bool { n < 3 }",
            "src/a.rs": "pub fn g(n: u8) -> u8 { n + 1 }",
        }
    )
    name = subject.run(*MUTATORS).where("f", "relational.lt_to_le")[0]["id"]
    test = 'subject::f(0); assert!(include_str!("../src/a.rs").len() < 40)'
    subject.write({"tests/t.rs": f"#[test] fn t() {{ {test} }}"})
    assert subject.run(*MUTATORS, "--mutant", name).verdicts == {name: "survived"}


def test_a_changed_line_has_the_ids_of_a_whole_run(crate):
    twins = "#[cfg(any(unix, windows))] mod a {{ pub fn f(n: u8) -> u8 {{ n + 1 }} }}\nconst _: () = {{\nfn f(n: u8) -> u8 {{ n + 1 }}\n}};\nconst _: () = {{\nfn f(n: u8) -> u8 {{ n + 1 }}{}\n}};\n"
    subject = crate(twins.format(""))
    subject.commit()
    subject.write({"src/lib.rs": twins.format(" // edited")})
    whole = [mutant["id"] for mutant in subject.listed() if mutant["line"] == 6]
    assert [mutant["id"] for mutant in subject.listed("--since", "HEAD")] == whole != []


MANY = "pub fn f(n: u8) -> bool { n < 100 }\n" + "".join(
    f"#[test] fn t{n}() {{ assert_eq!(f({n}), {n} < 100) }}\n" for n in range(50, 250)
)


def test_a_few_mutants_are_judged_without_mapping_a_large_suite(crate):
    subject = crate(MANY + "pub fn g(n: u8) -> bool { n < 1 }")
    run = subject.run("--no-doctests", "-j1", "--mutators", "relational.lt_to_le")
    assert run.outcomes() == ["killed", "uncovered"]
    assert run.tests(run.mutants[0]) == ["t100"]
    assert run.statistics["launches"] < 20


def test_an_unmapped_suite_that_needs_an_earlier_one_kills_nothing(crate):
    left = 'std::env::temp_dir().join("left")'
    many = "".join(f"#[test] fn t{n}() {{}}\n" for n in range(200))
    subject = crate(
        {
            "src/lib.rs": f'pub fn f(n: u8) -> bool {{ n < 9 }}\n#[test] fn leaves() {{ std::fs::write({left}, "").unwrap() }}',
            "tests/later.rs": f"#[test] fn needs() {{ subject::f(1); assert!({left}.exists()) }}\n{many}",
        }
    )
    assert subject.run("--no-doctests", "-j1", "--mutators", "relational.lt_to_le").outcomes() == [
        "survived"
    ]


def test_hints_warm_another_machine_and_do_not_churn(crate):
    tests = "".join(
        f"#[test] fn t{n}() {{ assert_eq!(f({n}), {n} < 7); std::thread::sleep(std::time::Duration::from_millis(12 + {n})) }}\n"
        for n in range(10)
    )
    subject = crate("pub fn f(n: u8) -> bool { n < 7 }\n" + tests)
    options = ("--no-doctests", "-j1", "--update-hints")
    first = subject.run(*options)
    written = (subject.root / "gamma-hints.yaml").read_bytes()
    second = subject.run(*options, env={"XDG_CACHE_HOME": str(subject.home / "another")})
    assert second.verdicts == first.verdicts
    assert second.statistics["launches"] < first.statistics["launches"]
    assert (subject.root / "gamma-hints.yaml").read_bytes() == written


def test_a_foreign_hints_file_is_ignored_and_left_as_it_is(crate):
    subject = crate(
        {"src/lib.rs": MANY[:200].rpartition("\n")[0], "gamma-hints.yaml": "version: 3\n"}
    )
    assert "is ignored" in subject.run(*MUTATORS).stderr
    assert "--replace" in subject.run(*MUTATORS, "--update-hints", status=1).stderr
    subject.run(*MUTATORS, "--update-hints", "--min-score=100", status=2)
    assert (subject.root / "gamma-hints.yaml").read_text() == "version: 3\n"


def test_an_exclusion_does_not_pass_to_a_twin_of_its_function(crate):
    twin = "pub fn f(a: crate::N, b: crate::N) -> crate::N { a + b }"
    impl = "impl std::ops::{0} for N {{ type Output = N; fn {1}(self, _: N) -> N {{ N }} }}\n"
    code = f"pub struct N;\npub mod one {{ {twin} }}\npub mod two {{ {twin} }}\n"
    code += "#[test] fn t() { one::f(N, N); two::f(N, N); }\n" + impl.format("Add", "add")
    subject = crate(code)
    options = ("--no-doctests", "--mutators=arith.add_to_sub", "--prover=!validity", "--re")
    assert subject.run(*options, "two::f", status=3).outcomes() == ["unviable"]
    subject.write({"src/lib.rs": code + impl.format("Sub", "sub")})
    for item in ("one::f", "two::f"):
        assert subject.run(*options, item).outcomes() == ["survived"]


def test_a_compiler_that_crashes_once_costs_no_mutant(crate):
    subject = crate({"src/lib.rs": "pub fn f(n: u8) -> u8 { n + 1 }\n#[test] fn t() { f(2); }"})
    script = (
        f'#!/bin/sh\ncase "$*" in *--test*) mkdir {subject.home}/once && exit 137;; esac\nexec "$@"'
    )
    (wrapper := subject.home / "wrapper").write_text(script)
    wrapper.chmod(0o755)
    run = subject.run("--no-doctests", "--mutators=arith", env={"RUSTC_WRAPPER": str(wrapper)})
    assert (set(run.verdicts.values()), (subject.home / "once").exists()) == ({"survived"}, True)
