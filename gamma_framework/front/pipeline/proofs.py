"""Sets aside the survivors that a prover with a compiler finds equivalent."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from gamma_framework.api import BuildProver, Prover
from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.ground.model.events import Caution, Status
from gamma_framework.ground.model.mutant import Population
from gamma_framework.ground.model.project import Package
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.trial import Launch
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.model.without_tests import equivalent
from gamma_framework.rust.baseline.suites import CargoAccess
from gamma_framework.rust.instrument.builder import Builder


@frozen
class _ProverBuild(CargoAccess):
    packages: Sequence[Package]

    def cargo(self, *arguments: str) -> Launch:
        return self._driver.cargo(*arguments).with_env(CARGO_INCREMENTAL="0")


def prove_survivors(
    results: StageResults,
    population: Population,
    provers: Mapping[str, Prover],
    builder: Builder,
    stopwatch: Stopwatch,
) -> StageResults:
    scope, emit = builder.scope, builder.emit
    for name, prover in provers.items():
        verdicts = results.verdicts
        survivors = [m for m in population.mutants if verdicts[m.id].outcome is Outcome.SURVIVED]
        if not (survivors and isinstance(prover, BuildProver)):
            continue
        emit(Status("Proving", f"{counted(len(survivors), 'survivor')} with {name}"))
        with stopwatch.phase("proving"):
            _, driver = builder.prepare_plain_copy(population.sources, scope.members.built)
        try:
            with stopwatch.phase("proving"):
                proofs = prover.prove_survivors(survivors, _ProverBuild(driver, scope.built))
        except Exception as error:
            emit(Caution(f"the {name} prover failed, so its mutants stay: {error}"))
            continue
        proved = {m.id: equivalent(proofs[m.id].reason) for m in survivors if m.id in proofs}
        note = f"the {name} prover set aside {len(proved):,} of {len(survivors):,} survivors"
        results += StageResults(proved, notes=(note,))
    return results
