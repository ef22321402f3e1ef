"""What is known of one mutant before its first trial."""

from collections.abc import Mapping, Sequence

from attrs import Factory, frozen

from gamma_framework.ground.model.infection import ProbeRule
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation
from gamma_framework.judging.cases import Case
from gamma_framework.judging.effects import Tracing


@frozen
class ProbeFindings:
    """What the probe at a mutant's site saw of the tests that reach it."""

    differed_in: tuple[CaseId, ...] = ()
    may_differ_in: tuple[CaseId, ...] = ()
    """Those, and the tests that vary and gave it another value on some run."""
    missing_input: str = ""
    """The input that no test supplies, if the probe saw every test and the value never differed."""
    skipped_a_test: bool = False
    """Whether any was not run, because the mutant could not change what it does."""
    always_reached: bool = False
    """Whether any that was run had reached the site on every run."""


@frozen
class MutantPlan:
    id: str
    activation: Activation | None = None
    """`None` if it has no guard, so that only a plain edit can judge it."""
    cases: Sequence[Case] = ()
    """The tests that reach it and may judge it."""
    varying_tests: Sequence[Case] = ()
    """The tests whose coverage is not known well, so that they may reach it too."""
    package: str = ""
    own_tests_only: bool = False
    time_factor: float = 1.0
    """Multiplies its time limits."""
    probe_rule: ProbeRule | None = None
    killer_hints: Mapping[CaseId, float] = Factory(dict)
    unedited_copy: Activation | None = None
    """If it is in a copy of its function: the same copy with no edit."""
    tracing: Tracing | None = None
    rebuilt_if_undetected: bool = False
    """Whether its guard cannot show all that it does."""
    plain_tests: Sequence[CaseId] = ()
    """The tests that pass only on code with no guards, and so meet it as a plain edit."""
    reported_killers: Sequence[CaseId] = ()
    """In an audit, the tests that killed it in the campaign."""

    @classmethod
    def of(cls, mutant: Mutant, shares_tests: bool) -> "MutantPlan":
        """With no guard. `shares_tests` says that other packages' tests may judge it."""
        own, factor = not shares_tests, mutant.timeout_multiplier
        return cls(mutant.id, package=mutant.package, own_tests_only=own, time_factor=factor)

    def tests_to_run(self) -> tuple[Sequence[Case], ProbeFindings]:
        """Of `cases`. In every other, the mutant gives the original's value."""
        rule, cases = self.probe_rule, self.cases
        if rule is None or self.activation is None:
            return cases, ProbeFindings(always_reached=any(c.stable_coverage for c in cases))
        site = self.activation.site
        read = {case: rule.differs(case.marks.get(site, 0)) for case in cases}
        needed = [c for c in cases if read[c] is not False or c.unmapped or not rule.decides]
        return needed, ProbeFindings(
            differed_in=tuple(case.id for case in cases if read[case] and not case.sampled),
            may_differ_in=tuple(case.id for case in cases if read[case]),
            missing_input=rule.lacking if set(read.values()) == {False} else "",
            skipped_a_test=len(needed) < len(cases),
            always_reached=any(case.stable_coverage for case in needed),
        )
