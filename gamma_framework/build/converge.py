"""Builds the schema again and again, each time without what the compiler rejected."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence, Set

from attrs import frozen

from gamma_framework.build.blame import UNGUARDABLE, Blame, allowed_lints, blame, linted, witnessed
from gamma_framework.cargo.driver import Driver
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Listener, Status
from gamma_framework.model.infection import Sensor
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Activation
from gamma_framework.model.verdict import Outcome, Verdict
from gamma_framework.schema.plan import Function, Plan
from gamma_framework.schema.render import Placement, Rendered, render
from gamma_framework.workspace.scratch import Scratch

MAX_COPY_BYTES = 4 << 20
"""For all the copies of one function's body."""

_NOT_COMPILED = Verdict(Outcome.NOTBUILT, "its `cfg` is false in this build")


@frozen
class Prepared:
    build: BuildOutput
    activations: Mapping[str, Activation]
    """By mutant id, for each mutant that is in the build."""
    settled: Mapping[str, Verdict]
    """By mutant id, for each that is not."""
    controls: Mapping[str, Activation]
    """By mutant id, for each that is in a copy of its function: the same copy with no edit."""
    sensors: Mapping[str, Sensor]
    reached_at: Mapping[str, int]
    site_count: int
    rounds: int


class Converger:
    def __init__(
        self, plan: Plan, scratch: Scratch, driver: Driver, max_rounds: int, emit: Listener
    ) -> None:
        self._plan = plan
        self._scratch = scratch
        self._driver = driver
        self._max_rounds = max_rounds
        self._emit = emit
        self._removed: dict[str, Verdict] = {}
        self._copied: set[str] = set()
        self._shaken: set[int] = set()
        self._rounds = 0
        self._apply(Blame())

    def converge(self) -> Prepared:
        for _ in range(self._max_rounds):
            files, build = self._build(self._plan.functions)
            if build.succeeded:
                return self._prepared(files, build)
            found = blame(build.errors, files, self._shaken)
            self._apply(found if found.removed or found.suspects else self._bisect())
        raise CampaignError(
            f"the mutants still do not compile after {counted(self._max_rounds, 'round')}",
            help="raise `--rollback-rounds`",
        )

    def build_original(self) -> BuildOutput:
        """Builds the code as the user wrote it, or says why that fails."""
        _, build = self._build(())
        if not build.succeeded:
            detail = "".join(error.rendered for error in build.errors if error.primary)
            raise CampaignError(
                "the tests do not compile, even with no mutant",
                detail=(detail or "".join(e.rendered for e in build.errors) + build.stderr).strip(),
                help="make `cargo test --no-run` pass; if it does, and the build needs a file "
                "that git ignores, pass `--copy-ignored`",
            )
        return build

    def isolate(self, sites: Set[int]) -> bool:
        """Takes every guard out of the functions that hold `sites`. Says whether any was there."""
        chosen = [
            function
            for function in self._plan.functions
            if not sites.isdisjoint(site.number for site in function.sites.values())
        ]
        guarded = {m.id for f in chosen for site in f.sites.values() for m in site.mutants}
        guarded -= self._copied | self._removed.keys()
        marking = {f.number for f in chosen if any(site.elsewhere for site in f.sites.values())}
        marking -= self._shaken
        self._apply(Blame(suspects=guarded, shaken=marking))
        return bool(guarded or marking)

    def _build(self, functions: Iterable[Function]) -> tuple[dict[str, Rendered], BuildOutput]:
        by_file: dict[str, list[Function]] = {}
        for function in functions:
            by_file.setdefault(function.file, []).append(function)
        placement = Placement(self._removed, self._copied, self._shaken)
        sources = self._plan.sources
        files = {file: render(sources[file], own, placement) for file, own in by_file.items()}
        self._scratch.write({**sources, **{file: bytes(r.text) for file, r in files.items()}})
        self._rounds += 1
        arms = sum(arm.mutant is not None for rendered in files.values() for arm in rendered.arms)
        what = counted(arms, "mutant") if arms else "the original code"
        self._emit(Status("Building", what + f" (round {self._rounds})" * (self._rounds > 1)))
        return files, self._driver.build()

    def _apply(self, found: Blame) -> None:
        self._removed |= found.removed
        self._copied |= found.suspects
        self._shaken |= found.shaken
        for function in self._plan.functions:
            copies = [m.id for m in function.entry.mutants if m.span != function.body.span]
            copies += [m.id for m in function.mutants if m.id in self._copied]
            room = MAX_COPY_BYTES // (function.span.end - function.span.start)
            for name in copies[room:]:
                self._removed.setdefault(name, UNGUARDABLE)

    def _bisect(self) -> Blame:
        """The last resort, for errors in no instrumented function: finds one that causes them."""
        self.build_original()
        functions = [f for f in self._plan.functions if self._live(f)]

        def breaks(count: int) -> bool:
            files, build = self._build(functions[:count])
            found = blame(build.errors, files, self._shaken)
            return not (build.succeeded or found.removed or found.suspects)

        if not functions:
            return Blame()
        culprit = functions[bisect_left(range(1, len(functions)), True, key=breaks)]
        return Blame(removed=dict.fromkeys(self._live(culprit), UNGUARDABLE))

    def _live(self, function: Function) -> Sequence[str]:
        return [mutant.id for mutant in function.mutants if mutant.id not in self._removed]

    def _prepared(self, files: Mapping[str, Rendered], build: BuildOutput) -> Prepared:
        allowed = allowed_lints(self._plan.sources.values())
        settled = self._removed | linted(build.diagnostics, files, allowed)
        compiled = witnessed(build.diagnostics, files)
        activations: dict[str, Activation] = {}
        copies: dict[Function, list[str]] = {}
        controls: dict[str, Activation] = {}
        for arm in (arm for rendered in files.values() for arm in rendered.arms):
            if (mutant := arm.mutant) is None:
                controls |= dict.fromkeys(copies.get(arm.function, ()), arm.activation)
            elif mutant.conditions and (mutant.file, mutant.conditions) not in compiled:
                settled[mutant.id] = _NOT_COMPILED
            elif mutant.id not in settled:
                activations[mutant.id] = arm.activation
                if arm.is_copy and mutant.span != arm.function.body.span:
                    copies.setdefault(arm.function, []).append(mutant.id)
        reached_at = {name: at for file in files.values() for name, at in file.reached_at.items()}
        sensors = {name: s for file in files.values() for name, s in file.sensors.items()}
        return Prepared(
            build,
            activations,
            settled,
            controls,
            sensors,
            reached_at,
            self._plan.site_count,
            self._rounds,
        )
