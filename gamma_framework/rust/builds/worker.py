"""Runs trials on a worker, and gives back only what the campaign's own host would have seen."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.api import Containment, Support
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.trial import Evidence, Expected, Launch, Limits, Need, Stop, Trial
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.process.protection import protect
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.judging.process.temporary import make_temporary
from gamma_framework.rust.workspace.snapshot import TreeSnapshot

_OWN_VARIABLES = ("HOME", "USER", "LOGNAME")
# SIGHUP, SIGINT, SIGKILL and SIGTERM: a host that is going down ends its tests first.
_FROM_OUTSIDE = (-1, -2, -9, -15)
_BASELINE_SECONDS, _BASELINE_FACTOR = 60, 20


class WorkerRunner:
    def __init__(
        self,
        support: Support,
        containment: Containment,
        folder: Path,
        move: tuple[str, str],
        tree: TreeSnapshot,
        budgets: Budgets,
        allows_unprotected: bool = False,
    ) -> None:
        """`move` has a folder of the campaign's host, and the one that stands for it here."""
        self.support = support
        self._move = move
        self._tree = tree
        self._budgets = budgets
        self._folders = folder, make_temporary(support.interposes)
        self._runner = TrialRunner(containment, *self._folders, tree.roots)
        self._baseline: dict[tuple[tuple[str, ...], str], Evidence] = {}
        self._tests_change_files = False
        try:
            protect(self._runner, support, folder, folder, allows_unprotected)
        except BaseException:
            self.close()
            raise

    def run(self, trials: Sequence[Trial]) -> Sequence[Evidence | None]:
        found = list(map(self._judge, trials))
        if self._tree.is_clean():
            return found
        # One of these changed files that the others may read, so each now runs on a restored tree.
        self._tree.restore()
        self._baseline.clear()
        self._tests_change_files = True
        return list(map(self._judge, trials))

    def cancel(self) -> None:
        self._runner.cancel()

    def close(self) -> None:
        self._runner.close()
        for folder in self._folders:
            remove(folder)

    def _judge(self, trial: Trial) -> Evidence | None:
        if trial.prepares or trial.carries_on:
            return None
        launch, limits, expected = self._moved(trial.launch), trial.limits, trial.expected
        if expected and expected.exit_code is not None:
            own = self._unmutated(launch, expected, trial.needs)
            if own.exit_code != expected.exit_code:
                return None
            limits = self._budgets.widened(limits, expected, own)
        evidence = self._once(evolve(trial, launch=launch, limits=limits))
        never_ran = evidence.exit_code != 0 and not (evidence.activated or evidence.steps)
        doubtful = never_ran or evidence.exit_code in _FROM_OUTSIDE
        # Only the campaign's host knows every place where the tests write.
        doubtful |= bool(evidence.usage.writes.refused or evidence.usage.writes.refused_connections)
        return None if doubtful or evidence.stop is Stop.FAULT else evidence

    def _unmutated(self, launch: Launch, expected: Expected, needs: Need) -> Evidence:
        if (key := (launch.argv, launch.cwd)) not in self._baseline:
            limits = Limits(wall=_BASELINE_SECONDS + _BASELINE_FACTOR * expected.wall)
            self._baseline[key] = evolve(self._once(Trial(launch, limits, needs=needs)), output=b"")
        return self._baseline[key]

    def _once(self, trial: Trial) -> Evidence:
        evidence = self._runner.run(trial)
        if self._tests_change_files and not self._tree.is_clean():
            self._tree.restore()
        return evidence

    def _moved(self, launch: Launch) -> Launch:
        env = {name: value.replace(*self._move) for name, value in launch.env.items()}
        env |= {name: os.environ[name] for name in _OWN_VARIABLES if name in os.environ}
        env["PATH"] = os.pathsep.join(filter(None, (env.get("PATH"), os.environ.get("PATH"))))
        argv = tuple(word.replace(*self._move) for word in launch.argv)
        return Launch(argv, launch.cwd.replace(*self._move), env)
