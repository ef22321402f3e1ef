"""Puts each draft beside its nearest test, and keeps those that compile cleanly, pass and kill."""

import functools
import itertools
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from attrs import Factory, define, evolve

from gamma_framework.api import (
    Binary,
    BuiltTests,
    CampaignError,
    Caution,
    GuardedBuild,
    Launch,
    Limits,
    Listener,
    Package,
    Project,
    Report,
    Status,
    SuggestedTest,
    counted,
)
from gamma_suggest.drafts import Draft
from gamma_suggest.examples import calls_in
from gamma_suggest.formatting import formatted
from gamma_suggest.literals import quoted
from gamma_suggest.operations import Role
from gamma_suggest.placement import ExistingTest, additions, content_of, functions_in, place_after
from gamma_suggest.writing import in_short

PASSES = 5
"""How often a test has to pass on the plain code."""
_MOST_BUILDS = 11
_LIMITS = Limits(wall=20, memory=2 << 30)
_LIMITS_OF_MUTANT = evolve(_LIMITS, steps=20_000_000)
_FAILED = 101
_PRELUDE = {"Vec": "std::vec::Vec", "String": "std::string::String", "vec": "std::vec"}
_PRELUDE |= {"to_string": "std::string::ToString", "format": "std::format"}


@define(eq=False)
class _Candidate:
    draft: Draft
    name: str
    package: Package
    places: list[tuple[str, str, bool]]
    """A file, the test to follow, and whether that is a unit test. It is at the first."""
    imports: set[str] = Factory(set)
    declares_std: bool = False

    def code(self) -> str:
        is_inside, groups = self.places[0][2], defaultdict(list)
        own = next((t.name.replace("-", "_") for t in self.package.targets if t.is_library), "")
        for module, _, name in sorted(path.rpartition("::") for path in self.imports):
            groups[re.sub(f"^{own}(?=::|$)", "crate", module) if is_inside else module].append(name)
        uses = "".join(
            f"use {module}::{{{', '.join(names)}}};\n" for module, names in groups.items()
        )
        uses = "extern crate std;\n" * self.declares_std + uses
        body = uses + "\n" * bool(uses) + in_short("\n".join(self.draft.statements))
        message = f"(expected = {quoted(self.draft.panic)})" if self.draft.panic else ""
        panics = "" if self.draft.panic is None else f"#[should_panic{message}]\n"
        return f"#[test]\n{panics}fn {self.name}() {{\n{textwrap.indent(body, '    ')}\n}}"

    def mend(self, messages: Sequence[str]) -> None:
        """Imports what they name, or else everything, or else moves on to its next place."""
        missing, text = self.draft.imports - self.imports, " ".join(messages)
        named = {path for path in missing if f"`{path.rpartition('::')[2]}`" in text}
        # A crate with `no_std` may not have these in scope.
        named |= {path for name, path in _PRELUDE.items() if f"`{name}`" in text} - self.imports
        if not self.declares_std and "`std`" in text:
            self.declares_std = True
            return
        traits = {trait for step in self.draft.calls for trait in step.operation.traits}
        if more := named or missing & traits or missing:
            self.imports |= more
        else:
            self.places, self.imports, self.declares_std = self.places[1:], set(), False


class DraftProver:
    def __init__(
        self,
        build: GuardedBuild,
        project: Project,
        report: Report,
        tests: Mapping[str, Sequence[ExistingTest]],
        emit: Listener,
    ) -> None:
        """`tests` are by package."""
        self._build, self._project, self._tests, self._emit = build, project, tests, emit
        self._source = functools.cache(lambda file: content_of(project.root, file) or b"")
        self._functions = functools.cache(lambda file: functions_in(self._source(file)))
        self._called = functools.cache(
            lambda test: {call.name for call in calls_in(test.code + test.macro)}
        )
        self._nearest = {
            name: finding.test for finding in report.findings for name in finding.mutants
        }
        self._warn = functools.cache(lambda text: emit(Caution(text)))

    def _places(self, draft: Draft, package: Package) -> Iterator[tuple[str, str, bool]]:
        called = [""] + [
            step.operation.name for step in draft.calls if step.operation.role is Role.LIBRARY
        ]
        nearest, words = (
            {self._nearest.get(name) for name in draft.mutants},
            {*draft.names[0].split("_")},
        )

        def distance(test: ExistingTest) -> float:
            own = self._called(test)
            shared = sum(name in own for name in {*called}) + 2 * (called[-1] in own)
            return (
                len(own) / 50
                - shared
                - (test.case in nearest)
                - 4 * (test.file == draft.file)
                - len(words & {*test.name.split("_")}) / 2
            )

        is_program = any(step.operation.is_program for step in draft.calls)
        suites = ("test/",) if is_program else ("test/", "lib")
        tests = sorted(
            (t for t in self._tests[package.name] if t.case.suite.startswith(suites)), key=distance
        )
        # A helper has to be where every test that calls it can see it.
        tests = [test for test in tests if not (draft.helper and "::" in test.case.name)]
        other = [test for test in tests if test.file != tests[0].file and test.case.suite != "lib"]
        yield from (
            (test.file, test.name, test.case.suite == "lib") for test in (*tests[:1], *other[:1])
        )
        roots = [
            target.root
            for target in package.targets
            if target.kind == "test" and not target.required_features
        ]
        root = next(
            iter(roots), package.manifest.parent / "tests" / f"{package.name.replace('-', '_')}.rs"
        )
        yield root.relative_to(self._project.root).as_posix(), "", False

    def _candidates(self, drafts: Sequence[Draft]) -> Iterator[_Candidate]:
        packages, taken = {own.name: own for own in self._project.packages}, set[str]()
        for draft in drafts:
            places = list(self._places(draft, package := packages[draft.package]))
            numbered = (f"{draft.names[0]}_{number}" for number in itertools.count(2))
            names = itertools.chain(draft.names, numbered)
            free = (
                n
                for n in names
                if n not in taken and all(n not in self._functions(f) for f, *_ in places)
            )
            taken.add(name := next(free))
            yield _Candidate(draft, name, package, places)

    def _written(self, candidates: Sequence[_Candidate]) -> list[SuggestedTest]:
        found = []
        for package in {own.package.name: own.package for own in candidates}.values():
            own = [candidate for candidate in candidates if candidate.package is package]
            indents = [
                place_after(self._source(f), self._functions(f), after).indent
                for f, after, _ in (c.places[0] for c in own)
            ]
            items = [
                (c.code(), len(indent.expandtabs(4)) // 4)
                for c, indent in zip(own, indents, strict=True)
            ]
            helpers = sorted({candidate.draft.helper for candidate in own} - {""})
            codes = formatted(
                [*items, *((h.rstrip(), 0) for h in helpers)],
                package.manifest.parent,
                package.targets[0].edition,
            )
            if codes is None:
                self._warn("rustfmt could not be run, so the tests are not formatted")
                codes = [
                    *(textwrap.indent(code, "    " * depth) + "\n" for code, depth in items),
                    *helpers,
                ]
            helper = dict(zip(helpers, codes[len(own) :], strict=True))
            found += [
                SuggestedTest(
                    c.name, *c.places[0][:2], code, c.draft.mutants, helper.get(c.draft.helper, "")
                )
                for c, code in zip(own, codes, strict=False)
            ]
        return found

    def _built(
        self, tests: Sequence[SuggestedTest], guarded: bool
    ) -> tuple[BuiltTests, dict[str, list[str]]]:
        """Also gives, by name, what the compiler said of each test."""
        files = {
            file: additions(self._source(file), [t for t in tests if t.file == file])
            for file in {t.file for t in tests}
        }
        built = self._build.build_tests(
            {file: own for file, (own, _) in files.items()}, guarded=guarded
        )
        said = defaultdict(list)
        for message in (message for message in built.messages if message.file):
            for name in (
                name for name, lines in files[message.file][1].items() if message.line in lines
            ):
                said[name].append(message.text)
        return built, said

    def _compiling(self, candidates: list[_Candidate]) -> tuple[list[SuggestedTest], BuiltTests]:
        for left in reversed(range(_MOST_BUILDS)):
            tests = self._written(candidates)
            built, said = self._built(tests, guarded=False)
            if not said:
                break
            for candidate in (own for own in candidates if own.name in said):
                candidate.mend(said[candidate.name])
            # The last builds only drop tests, so that one which succeeds is sure to come.
            candidates = [c for c in candidates if c.places and (left > 2 or c.name not in said)]
        if tests and not built.binaries:
            errors = (message.text for message in built.messages if message.is_error)
            raise CampaignError(
                "the tests do not build with the new ones", detail="\n".join(errors)
            )
        return tests, built

    def _launches(
        self, tests: Sequence[SuggestedTest], binaries: Sequence[Binary]
    ) -> dict[str, Launch]:
        """By name. A test that no executable lists was not compiled."""
        names, found = {test.name for test in tests}, {}
        for binary in (binary for binary in binaries if binary.libtest):
            # Only the end of a long output is kept.
            for start in range(0, len(names), 50):
                listing = binary.launch.extended("--list", *sorted(names)[start : start + 50])
                for case in re.findall(
                    r"(?m)^(\S+): test\r?$",
                    self._build.run(listing, _LIMITS).output.decode(errors="replace"),
                ):
                    if (name := case.rpartition("::")[2]) in names:
                        found[name] = binary.launch.extended("--exact", case)
        return found

    def _passes(self, launch: Launch | None, times: int) -> bool:
        runs = (self._build.run(launch, _LIMITS) for _ in range(times)) if launch else None
        return runs is not None and all(
            run.exit_code == 0
            and not (run.usage.writes.refused or run.usage.writes.refused_connections)
            for run in runs
        )

    def _kills(self, launch: Launch, mutant: str) -> bool:
        run = self._build.run(launch, _LIMITS_OF_MUTANT, mutant)
        return run.exit_code == _FAILED and run.activated and not run.usage.writes.refused

    def proved(self, drafts: Sequence[Draft]) -> list[SuggestedTest]:
        """Each with the mutants that it was seen to kill."""
        self._emit(Status("Proving", f"{counted(len(drafts), 'test')} on the plain code"))
        tests, built = self._compiling(list(self._candidates(drafts)))
        with ThreadPoolExecutor(self._build.jobs) as pool:
            plain = self._launches(tests, built.binaries)
            passes = pool.map(lambda test: self._passes(plain.get(test.name), PASSES), tests)
            tests = [test for test, has_passed in zip(tests, passes, strict=True) if has_passed]
            self._emit(Status("Proving", f"{counted(len(tests), 'test')} on the mutants"))
            guarded = self._launches(tests, self._built(tests, guarded=True)[0].binaries)

            def with_kills(test: SuggestedTest) -> SuggestedTest:
                launch = guarded.get(test.name)
                own = test.mutants if launch and self._passes(launch, 1) else ()
                return evolve(
                    test,
                    mutants=tuple(name for name in own if launch and self._kills(launch, name)),
                )

            return [test for test in pool.map(with_kills, tests) if test.mutants]
