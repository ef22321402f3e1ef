"""What a campaign takes from earlier ones, and leaves for later ones. None of it is a verdict."""

from collections.abc import Collection, Sequence
from pathlib import Path

from gamma_framework.ground.model.events import Caution, Listener, Status
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.settings.options import Settings
from gamma_framework.judging.killer_hints import KillerHints
from gamma_framework.results.hints import read_hints, update_hints
from gamma_framework.results.history import History, read_history, write_history
from gamma_framework.results.origins import MutantOrigin


class PastRuns:
    def __init__(
        self, root: Path, cache: Path, settings: Settings, origin: MutantOrigin, emit: Listener
    ) -> None:
        self._root = root
        self._origin = origin
        self._cache = cache
        self._settings = settings
        self._emit = emit
        self._stored = read_history(cache)

    def killer_hints(self, changed: Collection[str] = ()) -> KillerHints:
        """This machine's own runs are more recent than the hints file."""
        hints = read_hints(self._root, lambda message: self._emit(Caution(message)))
        history = self._stored if self._settings.control.incremental != "no" else History()
        own = {
            name: (record.file, record.item_path, record.killer)
            for name, record in history.records.items()
            if record.killer
        }
        return KillerHints({**hints, **own}, history.tests, changed)

    def changed_ids(self, mutants: Sequence[Mutant]) -> set[str]:
        """The mutants of the functions that have one which no earlier run listed."""
        known, files = self._stored.records, self._stored.listings
        items = {
            (m.file, m.item_path)
            for m in mutants
            if m.id not in known
            and m.file in files
            and files[m.file].covers(m.id)
            and files[m.file].digest != m.digest
        }
        return {m.id for m in mutants if (m.file, m.item_path) in items}

    def record(self, report: Report) -> None:
        self._stored = self._stored.after(report, self._settings.mutant_options, self._origin)
        write_history(self._cache, self._stored)

    def update_hints_file(self) -> None:
        if self._settings.control.update_hints:
            self._emit(Status("Hints", update_hints(self._root, self._stored)))
