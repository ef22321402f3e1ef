"""A campaign's work in the rebuild lane: what no guard reaches, and proofs by compiler."""

from collections.abc import Collection, Mapping, Sequence

from attrs import evolve, frozen

from gamma_framework.api import BuildProver
from gamma_framework.baseline.suites import CargoAccess, SuiteCollector
from gamma_framework.config.options import Settings
from gamma_framework.discovery.discovery import Discovery
from gamma_framework.execute.rebuilds import RebuildRunner, RebuildUnavailable
from gamma_framework.instrument.builder import Builder
from gamma_framework.model.events import Caution, Listener, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.project import Package
from gamma_framework.model.report import Report
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Launch
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.runners import Runners, budgets_of


@frozen
class _Workbench(CargoAccess):
    packages: Sequence[Package]

    def cargo(self, *arguments: str) -> Launch:
        return self._driver.cargo(*arguments).with_env(CARGO_INCREMENTAL="0")


@frozen
class Rebuilder:
    discovery: Discovery
    settings: Settings
    builder: Builder
    runners: Runners
    sources: Mapping[str, bytes]
    """These replace the checkout's, which may have changed since they were read."""
    emit: Listener

    def lane(
        self,
        mutants: Sequence[Mutant],
        packages: Collection[str],
        isolation: IsolationPolicy,
        suites: Collection[tuple[str, str]] | None = None,
    ) -> RebuildRunner:
        """The tests of `packages` judge, or those of them that are in `suites`."""
        self.emit(Status("Building", "the original code, for the rebuild lane"))
        built = {*packages, *(mutant.package for mutant in mutants)}
        scratch, driver = self.builder.fill_plain(self.sources, built)
        judging_tests, tests = self.discovery.judging_tests, self.settings.tests
        folder = self.builder.cache / "lane" / "suites"
        sitting = judging_tests.sitting_on(mutants).intersection(packages)
        collector = SuiteCollector(
            self.runners.harnesses,
            judging_tests,
            sitting,
            tests,
            scratch,
            driver,
            folder,
            lambda _: None,
        )
        budgets = budgets_of(tests, self.settings.memory)
        while True:
            try:
                return RebuildRunner(collector, self.runners, isolation, budgets, suites)
            except RebuildUnavailable:
                if not driver.stop_sparing():
                    raise

    def prove(self, report: Report) -> Report:
        """Sets aside the survivors that a prover with a compiler finds equivalent."""
        for name, prover in self.discovery.provers.items():
            survivors = [r.mutant for r in report.results if r.verdict.outcome is Outcome.SURVIVED]
            if not (survivors and isinstance(prover, BuildProver)):
                continue
            self.emit(Status("Proving", f"{counted(len(survivors), 'survivor')} with {name}"))
            _, driver = self.builder.fill_plain(self.sources, self.discovery.members.built)
            bench = _Workbench(driver, self.discovery.built)
            try:
                proofs = prover.prove_survivors(survivors, bench)
            except Exception as error:
                self.emit(Caution(f"the {name} prover failed, so its mutants stay: {error}"))
                continue
            proved = {
                m.id: f"equivalent: {proofs[m.id].reason}" for m in survivors if m.id in proofs
            }
            results = tuple(
                Result(r.mutant, Verdict(Outcome.IGNORED, proved[r.mutant.id]))
                if r.mutant.id in proved
                else r
                for r in report.results
            )
            note = f"the {name} prover set aside {len(proved):,} of {len(survivors):,} survivors"
            report = evolve(report, results=results, notes=(*report.notes, note))
        return report
