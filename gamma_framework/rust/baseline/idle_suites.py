"""Names the suites that list no tests and reach no mutant, since they may have run nothing."""

import shlex

from gamma_framework.ground.model.events import Caution, Listener
from gamma_framework.ground.model.results import RunDescription, StageResults
from gamma_framework.judging.cases import Baseline
from gamma_framework.rust.baseline.expansions import HARNESS

_BROAD_FLAGS = frozenset({"--package", "--mutators"})


def name_idle_suites(baseline: Baseline, run: RunDescription, emit: Listener) -> StageResults:
    """A run of a few mutants names none, as most suites have nothing to do with those."""
    flags = {word for word in shlex.split(run.selection) if word.startswith("--")}
    if run.shard or run.diffed or (run.narrow and not flags <= _BROAD_FLAGS):
        return StageResults()
    reaching = {
        (case.id.package, case.id.suite.removeprefix(f"{HARNESS}/"))
        for cases in baseline.reach.values()
        for case in cases
    }
    notes = []
    for case in baseline.cases:
        suite = case.runnable.suite
        if suite.cases or not case.measured or (suite.package, suite.name) in reaching:
            continue
        if case.runnable.harness_name == HARNESS:
            continue
        note = f"{suite.package} {suite.name} reaches no mutant"
        launch = case.runnable.harness.launch(suite, None, False)
        if given := launch.argv[len(suite.launch.argv) :]:
            notes.append(f"{note}; it may take `{shlex.join(given)}` for a filter, and run nothing")
        elif not run.narrow:
            notes.append(note)
    for note in notes:
        emit(Caution(note))
    return StageResults(notes=tuple(notes))
