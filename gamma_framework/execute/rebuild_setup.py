"""Makes the copy of the workspace, with no guards, in which mutants are rebuilt."""

from collections.abc import Collection, Mapping, Sequence

from attrs import frozen

from gamma_framework.baseline.suites import SuiteCollector
from gamma_framework.config.options import Settings
from gamma_framework.discovery.judging_tests import JudgingTests
from gamma_framework.execute.rebuilds import RebuildRunner, RebuildUnavailable
from gamma_framework.instrument.builder import Builder
from gamma_framework.model.events import Listener, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.runners import Runners, budgets_of


@frozen
class RebuildSetup:
    _builder: Builder
    _runners: Runners
    _judging_tests: JudgingTests
    _settings: Settings
    _emit: Listener

    def start(
        self,
        sources: Mapping[str, bytes],
        mutants: Sequence[Mutant],
        packages: Collection[str],
        isolation: IsolationPolicy,
        suites: Collection[tuple[str, str]] | None = None,
    ) -> RebuildRunner:
        """The tests of `packages` judge, or those of them that are in `suites`.

        `sources` replace the checkout's files, which may have changed since they were read.
        """
        self._emit(Status("Building", "the original code, for the rebuild lane"))
        built = {*packages, *(mutant.package for mutant in mutants)}
        scratch, driver = self._builder.prepare_plain_copy(sources, built)
        tested = self._judging_tests.packages_for(mutants).intersection(packages)
        folder = self._builder.cache / "lane" / "suites"
        collector = SuiteCollector(
            self._runners.harnesses, self._judging_tests, tested, scratch, driver, folder
        )
        budgets = budgets_of(self._settings.tests, self._settings.memory)
        while True:
            try:
                return RebuildRunner(collector, self._runners, isolation, budgets, suites)
            except RebuildUnavailable:
                if not driver.build_skipped_packages():
                    raise
