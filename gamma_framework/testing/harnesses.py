"""The conformance check of `gamma.harnesses`."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from gamma_framework.api import Build, Facts, Harness, Launch, Plugin, Suite
from gamma_framework.testing.corpus import MANIFEST
from gamma_framework.testing.rules import factory, pickled, require, unfailing

# `first` is the start of `first_too`, which catches a filter that is not exact.
_LIBRARY = """\
use std::{env, fs::OpenOptions, io::Write};

/// ```
/// kit::visit("doc");
/// ```
///
/// ```
/// kit::visit("doc_too");
/// ```
///
/// ```ignore
/// kit::visit("ignored");
/// ```
pub fn visit(name: &str) {
    if let Some(log) = env::var_os("KIT_LOG") {
        let mut log = OpenOptions::new().append(true).open(log).unwrap();
        log.write_all(format!("{name}\\n").as_bytes()).unwrap();
    }
    assert_ne!(env::var("KIT_FAIL").as_deref(), Ok(name));
}

#[test]
fn first() { visit("first") }

#[test]
fn first_too() { visit("first_too") }

#[test]
#[ignore]
fn ignored() { visit("ignored") }
"""
FILES = {
    "Cargo.toml": MANIFEST + '\n[[test]]\nname = "whole"\nharness = false\n',
    "src/lib.rs": _LIBRARY,
    "tests/whole.rs": 'fn main() { kit::visit("whole") }\n',
}


def check_harness(
    plugin: Plugin[Harness], *, options: object = None, files: Mapping[str, str] | None = None
) -> None:
    """Checks a `gamma.harnesses` plugin, and raises `AssertionError` at the first broken rule.

    It builds a package named `kit` with Cargo, as a campaign would. That has unit tests, doctests,
    an ignored one of each, and a `harness = false` target. The harness must find some, and:

    - its suites have unique names and real files, pickle, and are enough for a new instance;
    - each case runs alone, a batch or a whole suite runs each once, and no ignored test runs;
    - it reads a passing run as `ok`, and a failing or stopped one as not, and blames no other case.

    For a harness that runs other tests, `files` adds or replaces files of the package by path,
    `Cargo.toml` included. Each of those tests calls `kit::visit("a name of its own")` once, through
    which the check sees it run and makes it fail.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    from gamma_framework.testing.project import sample_project

    create = factory(plugin, Harness, options)
    with sample_project({**FILES, **(files or {})}) as project:
        check_against(project.build(), create(), create())


def check_against(build: Build, finder: Harness, resumed: Harness) -> None:
    with unfailing("`suites`", "if it needs a tool, install that where the check runs"):
        suites = list(finder.suites(build))
    require(suites, "it finds no suite in the sample project", "add its kind of test with `files=`")
    names = {(suite.package, suite.name) for suite in suites}
    require(len(names) == len(suites), "two suites of a package share a name", "use `Binary.name`")
    for suite in suites:
        require(
            suite.file in {p.relative_to(build.root).as_posix() for p in build.root.rglob("*")},
            f"the file of `{suite.name}` is `{suite.file}`, which is no path from the root",
            "use `build.file_of`",
        )
        require(not suite.broken, f"`{suite.name}` calls passing tests broken", "leave them out")
        _Probe(build, finder, resumed, pickled(suite, f"the suite `{suite.name}`")).check()


@frozen
class _Probe:
    build: Build
    finder: Harness
    resumed: Harness
    """An instance that has never seen the build."""
    suite: Suite

    def check(self) -> None:
        suite = self.suite
        alone = [self._alone([case]) for case in suite.cases] or [self._alone(None)]
        require(
            len(set(alone)) == len(alone),
            f"two cases of `{suite.name}` run the same test",
            "launch the case that is named",
        )
        if suite.separate or not suite.cases:
            return
        for cases, serial in ((None, False), (None, True), (suite.cases, True)):
            visited = self._passing(cases, serial)
            require(
                sorted(visited) == sorted(alone),
                f"{self._named(cases)} runs {visited}, and its cases alone run {alone}",
                "list and launch just the cases that a plain test run would run",
            )
        self._failing(suite.cases, alone[-1], suite.cases[-1])

    def _named(self, cases: Sequence[str] | None) -> str:
        return f"`{self.suite.name}` with {'all its cases' if cases is None else list(cases)}"

    def _alone(self, cases: Sequence[str] | None) -> str:
        visited = self._passing(cases, serial=True)
        require(
            len(visited) == 1 or (visited and cases is None),
            f"{self._named(cases)} runs {visited}, not one test",
            "match names exactly, list no ignored test, and pass the launch's environment on",
        )
        self._failing(cases, visited[0], cases[0] if cases else None)
        return visited[0]

    def _passing(self, cases: Sequence[str] | None, serial: bool) -> list[str]:
        named = self._named(cases)
        status, output, visited = self._run(cases, serial, "")
        require("ignored" not in visited, f"{named} runs an ignored test", "leave those out")
        facts = self._read(cases, status, output)
        require(
            facts.ok and not (facts.failed or facts.fault or facts.cut_short or facts.timed_out),
            f"a passing run of {named} is read as {facts}; its output was:\n{output}",
            "give `Facts(ok=True)`, or the baseline will fail",
        )
        for end in (0, len(output) // 2):
            facts = self._read(cases, None, output[:end])
            require(
                not facts.ok and not facts.failed,
                f"a stopped run of {named} is read as {facts}",
                "with no exit code, it is not `ok`, and a case that did not end has not failed",
            )
        return visited

    def _failing(self, cases: Sequence[str] | None, test: str, case: str | None) -> None:
        status, output, _ = self._run(cases, True, test)
        facts = self._read(cases, status, output)
        require(
            not (facts.ok or facts.fault or facts.timed_out),
            f"a failing run of {self._named(cases)} is read as {facts}",
            "give `ok=False` and no fault, or no mutant can be killed",
        )
        require(
            set(facts.failed) <= {case} and case not in facts.passed,
            f"only `{case}` fails in {self._named(cases)}, which is read as {facts}",
            "name cases as `Suite.cases` does, or leave `passed` and `failed` empty",
        )

    def _run(
        self, cases: Sequence[str] | None, serial: bool, failing: str
    ) -> tuple[int, str, list[str]]:
        named, remedy = self._named(cases), "keep all that it needs in the `Suite`, not in itself"
        with unfailing(f"`launch` of {named}", remedy):
            launch = self.resumed.launch(self.suite, cases, serial)
            require(isinstance(launch, Launch), "`launch` gives no `Launch`", "extend the suite's")
            same = launch == self.finder.launch(self.suite, cases, serial)
        require(same, f"a new instance launches {named} differently", remedy)
        log = self.build.folder / "visited"
        log.write_bytes(b"")
        with unfailing(f"running {named}", "launch a program that exists"):
            done = self.build.run(launch.with_env(KIT_LOG=str(log), KIT_FAIL=failing))
        return done.status, done.stderr + done.stdout, log.read_text(encoding="utf-8").splitlines()

    def _read(self, cases: Sequence[str] | None, status: int | None, output: str) -> Facts:
        with unfailing(f"`read` of {self._named(cases)}", "expect output that is empty or cut"):
            facts = self.resumed.read(self.suite, cases, status, output)
        require(isinstance(facts, Facts), f"`read` gives {facts!r}", "return `api.Facts`")
        return facts
