"""The rebuild lane: one plain edit, read back, built and tested. It uses no guard and no census."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.build.blame import DENIED_LINTS, allowed_lints, unviable
from gamma_framework.campaign.equipment.laboratory import Laboratory
from gamma_framework.campaign.equipment.suites import Roll
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.discovery.identity import digest
from gamma_framework.judge.verdict import Observation
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Limits, Stop, Trial
from gamma_framework.model.verdict import Outcome, Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.oracle import Group, Inquiry, Request
from gamma_framework.workspace import files
from gamma_framework.workspace.watch import Watch

_UNMUTATED = Limits(wall=3600)
_BUILD_MEMORY = 4 << 30
_BUILD_FACTOR, _SHORTEST_BUILD = 3, 20.0


@frozen
class Ruling:
    verdict: Verdict
    output: str = ""
    """What the compiler or the deciding tests printed."""


def stale_anchor(mutant: Mutant, root: Path) -> str | None:
    """Why the edit no longer fits the file under `root`, if it does not. It is never moved."""
    path = root / mutant.file
    if not path.resolve().is_relative_to(root.resolve()):
        return f"{mutant.file} is outside the workspace"
    if not path.is_file():
        return f"{mutant.file} is gone"
    source = path.read_bytes()
    if digest(source) != mutant.digest:
        return f"{mutant.file} has changed since this mutant was found"
    if source[mutant.span.start : mutant.span.end] != mutant.original.encode():
        return f"its bytes in {mutant.file} are not the text that it replaces"
    return None


class Lane:
    def __init__(
        self,
        roll: Roll,
        laboratory: Laboratory,
        budgets: Budgets,
        suites: Collection[tuple[str, str]] | None,
    ) -> None:
        """Builds and tests the unedited copy. Only `suites` judge, by package and name."""
        self._roll = roll
        self._laboratory = laboratory
        self._budgets = budgets
        self._suites = suites
        self._neighbours = Neighbours(lambda _: None, roll.tests.capacities)
        started = time.monotonic()
        build = roll.driver.build()
        if not build.succeeded:
            raise CampaignError(
                "the tests do not compile, even with no mutant", detail=_errors(build)
            )
        if any(t.kind == "example" for package in roll.jury.packages for t in package.targets):
            roll.driver.build_examples()
        self._build_seconds = max(_SHORTEST_BUILD, _BUILD_FACTOR * (time.monotonic() - started))
        self._lints = Counter(diagnostic.code for diagnostic in build.diagnostics)
        self.tests: dict[CaseId, str] = {}
        self._costs: dict[CaseId, Case] = {}
        self._harnesses: dict[str, None] = {}
        for groups, dispatcher in self._stages(build, roll.harnesses):
            for group in groups:
                self._harnesses[group.harness_name] = None
                self._measure(group, dispatcher)

    def judge(self, mutant: Mutant, likely: Collection[CaseId] = ()) -> Ruling:
        """`likely` killers only go first, where a hang makes the tests run one by one."""
        root = self._roll.scratch.root
        if reason := stale_anchor(mutant, root):
            return Ruling(Verdict(Outcome.PENDING, reason))
        path = root / mutant.file
        original = path.read_bytes()
        try:
            _plant(path, mutant.apply(original))
            ruling = self._build_and_test(mutant, original, likely)
            if ruling.verdict.outcome is Outcome.SURVIVED and mutant.conditions:
                _plant(path, evolve(mutant, replacement='compile_error!("")').apply(original))
                if self._roll.driver.build().succeeded:
                    return Ruling(Verdict(Outcome.NOTBUILT, "its `cfg` is false in this build"))
            return ruling
        finally:
            files.write(path, original)

    def _build_and_test(
        self, mutant: Mutant, original: bytes, likely: Collection[CaseId]
    ) -> Ruling:
        if (mutant.in_proc_macro or mutant.compile_time) and (stop := self._contained_build()):
            return Ruling(_runaway(stop, "the build"))
        build = self._roll.driver.build()
        if not build.succeeded:
            return Ruling(_unbuilt(mutant, build), _errors(build))
        counts = Counter(diagnostic.code for diagnostic in build.diagnostics) - self._lints
        denied = (counts.keys() & DENIED_LINTS) - allowed_lints([original])
        for lint in (d for d in build.diagnostics if d.code in denied):
            return Ruling(unviable(lint), lint.rendered)
        runaway, output = None, ""
        for groups, dispatcher in self._stages(build, self._harnesses):
            for group in groups:
                if not (self._roll.jury.shared or group.suite.package == mutant.package):
                    continue
                for name, text in group.suite.broken.items():
                    return Ruling(Verdict(Outcome.KILLED, killed_by=(group.case(name),)), text)
                for seen in self._run(group, dispatcher, likely):
                    text = seen.evidence.output.decode(errors="replace")
                    if seen.failed:
                        return Ruling(Verdict(Outcome.KILLED, killed_by=seen.cases), text)
                    if seen.evidence.stop and seen.final and runaway is None:
                        runaway = Ruling(_runaway(seen.evidence.stop, f"`{seen.cases[0]}`"), text)
                    output += text * seen.final
        return runaway or Ruling(
            Verdict(Outcome.SURVIVED, "every test passes with this edit"), output
        )

    def _contained_build(self) -> Stop | None:
        """The compiler runs such a mutant, which may never end."""
        driver = self._roll.driver
        launch = driver.cargo(*driver.build_command, *driver.recipe.arguments)
        limits = Limits(wall=driver.recipe.timeout or self._build_seconds, memory=_BUILD_MEMORY)
        trial = Trial(launch.with_env(GAMMA_BUILDING="1"), limits)
        return self._laboratory.executor.submit(trial).result().stop

    def _stages(
        self, build: BuildOutput, harnesses: Collection[str]
    ) -> Iterator[tuple[list[Group], Dispatcher]]:
        """One harness at a time, so that doctests are compiled only if all else passes."""
        roll, laboratory = self._roll, self._laboratory
        for name in list(harnesses):
            groups = evolve(roll, harnesses={name: roll.harnesses[name]}).call(build)
            groups = [
                g
                for g in groups
                if self._suites is None or (g.suite.package, g.suite.name) in self._suites
            ]
            tree = Watch.start([roll.scratch.root], roll.folder.with_name("backup"))
            try:
                yield (
                    groups,
                    Dispatcher(laboratory.executor, laboratory.jobs, self._neighbours, tree),
                )
            finally:
                tree.restore()

    def _measure(self, group: Group, dispatcher: Dispatcher) -> None:
        suite = group.suite
        plain = [
            _request(group, name, _UNMUTATED) for name in (suite.cases if suite.separate else ("",))
        ]
        seen = list(map(dispatcher.run_plainly, plain))
        red = list(map(group.case, suite.broken))
        for one in (one for one in seen if not one.passed):
            red += one.cases if suite.separate else map(group.case, one.facts.failed or ("",))
        if red:
            raise CampaignError(
                "the tests fail, even with no mutant",
                detail="\n".join(sorted(map(str, red))),
                help="repeat the options and test arguments that the run had, such as "
                "`-- --skip NAME`, or make `cargo test` pass",
            )
        alone = () if suite.separate else suite.cases
        seen += dispatcher.run(_once(_request(group, name, _UNMUTATED)) for name in alone)
        peak = max((one.evidence.usage.memory for one in seen), default=0)
        for one in (one for one in seen if one.passed):
            cost = one.evidence
            self._costs[one.cases[0]] = Case(
                one.cases[0], group, 0, cost.usage.cpu, cost.wall, peak
            )
            self.tests[one.cases[0]] = suite.file

    def _run(
        self, group: Group, dispatcher: Dispatcher, likely: Collection[CaseId]
    ) -> Iterator[Observation]:
        """As Cargo does. But a test that runs away can keep a failing one from ever ending."""
        suite = group.suite
        for name in suite.cases if suite.separate else ("",):
            if (cost := self._costs.get(group.case(name))) is None:
                continue
            yield (seen := dispatcher.run_plainly(_request(group, name, self._budgets.final(cost))))
            if seen.evidence.stop is None or name:
                continue
            parts = [
                self._costs.get(group.case(n)) for n in suite.cases if n not in seen.facts.passed
            ]
            for part in sorted(filter(None, parts), key=lambda part: part.id not in likely):
                known = part.id in likely or part.id.name in seen.facts.failed
                limits = self._budgets.final(part) if known else self._budgets.quick([part])
                request = _request(group, part.id.name, evolve(limits, steps=None))
                yield dispatcher.run_plainly(evolve(request, final=False))


def _request(group: Group, name: str, limits: Limits) -> Request:
    return Request(group, (name,) if name else None, limits, final=True)


def _once(request: Request) -> Inquiry[Observation]:
    return (yield request)


def _plant(path: Path, content: bytes) -> None:
    files.write(path, content)
    if path.read_bytes() != content:
        raise CampaignError(f"the edit of {path.name} did not reach the disk")


def _runaway(stop: Stop, what: str) -> Verdict:
    if stop is Stop.FAULT:
        return Verdict(Outcome.PENDING, f"{what} could not be run")
    if stop in (Stop.MEMORY, Stop.LEAK):
        return Verdict(Outcome.OUTOFMEM, f"{what} passed its memory ceiling")
    return Verdict(Outcome.TIMEOUT, f"{what} did not end")


def _unbuilt(mutant: Mutant, build: BuildOutput) -> Verdict:
    errors = [error for error in build.errors if error.primary]
    if not errors:
        return Verdict(Outcome.PENDING, "the build failed, and the compiler blames no code")
    if mutant.in_proc_macro and all(p.file != mutant.file for e in errors for p in e.primary[:1]):
        return Verdict(Outcome.KILLED, "code that uses the macro no longer compiles")
    return unviable(errors[0])


def _errors(build: BuildOutput) -> str:
    return "".join(error.rendered for error in build.errors).strip() or build.stderr
