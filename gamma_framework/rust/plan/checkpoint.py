"""The plan and the ledger of a campaign, on disk."""

from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from gamma_framework.api import Harness
from gamma_framework.ground.host.documents import (
    check_format,
    fingerprint,
    read_document,
    write_document,
)
from gamma_framework.ground.model.errors import CampaignError, UsageError
from gamma_framework.ground.model.events import Listener
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.ledger_file import LedgerFile
from gamma_framework.rust.baseline.cargo_in_tests import watch_for_cargo
from gamma_framework.rust.baseline.expansions import HARNESS, Replays
from gamma_framework.rust.plan import migration
from gamma_framework.rust.plan.codec import plan_converter
from gamma_framework.rust.plan.run_plan import RunPlan, StoredSettings
from gamma_framework.rust.workspace.cache import CAMPAIGN

FORMAT_VERSION = 5
"""Of the plan and of its ledger."""

_LEDGER = "ledger.sqlite"


def new_ledger(emit: Listener) -> LedgerFile:
    watch_for_cargo(ledger := Ledger(emit))
    return LedgerFile(ledger)


@frozen
class Checkpoint:
    plan: RunPlan
    cache: Path
    file: LedgerFile

    @classmethod
    def begin(cls, plan: RunPlan, cache: Path, file: LedgerFile) -> "Checkpoint":
        """Replaces whatever was stored."""
        discard_checkpoint(cache)
        _store(plan, cache, file)
        return cls(plan, cache, file)


class StoredCampaign:
    """An interrupted campaign."""

    def __init__(self, cache: Path) -> None:
        if not (path := cache / CAMPAIGN).exists():
            raise UsageError(
                "there is no campaign to resume: the last one ended, or had not begun to judge",
                help="start one with `gamma run`",
            )
        self._cache = cache
        self._content, self._checksum = read_document(path, FORMAT_VERSION)
        self._version = check_format(path, FORMAT_VERSION)["format"]
        if self._version != FORMAT_VERSION:
            self._content = migration.upgraded(self._content, self._version)
        self.settings = plan_converter({}).structure(self._content["settings"], StoredSettings)
        executables = self._content["tests"]["executables"]
        changed = [p for p, was in executables.items() if fingerprint(p) != was]
        if changed:
            raise CampaignError(
                "the campaign cannot be resumed, because its build has changed",
                detail="\n".join(changed[:10]),
                help="start again with `gamma run`",
            )

    def reopen(self, harnesses: Mapping[str, Harness], emit: Listener) -> Checkpoint:
        plan = plan_converter({**harnesses, HARNESS: Replays()}).structure(self._content, RunPlan)
        file, cache = new_ledger(emit), self._cache
        if self._version == FORMAT_VERSION:
            file.open(cache / _LEDGER, is_new=False)
        else:
            # It is stored again in the present format, so that its journal is read only once.
            migration.read_journal(cache, self._checksum, self._content, plan, file.ledger)
            _store(plan, cache, file)
            (cache / migration.JOURNAL).unlink(missing_ok=True)
        return Checkpoint(plan, cache, file)


def discard_checkpoint(cache: Path) -> None:
    check_format(cache / CAMPAIGN, FORMAT_VERSION)
    _discard(cache, CAMPAIGN, migration.JOURNAL)


def _store(plan: RunPlan, cache: Path, file: LedgerFile) -> None:
    """The plan comes last, so that a plan of this format is never without its own ledger."""
    _discard(cache)
    file.open(cache / _LEDGER, is_new=True)
    write_document(cache / CAMPAIGN, FORMAT_VERSION, plan_converter({}).unstructure(plan))


def _discard(cache: Path, *others: str) -> None:
    """Removes the ledger, after `others`."""
    for name in (*others, _LEDGER, f"{_LEDGER}-wal", f"{_LEDGER}-shm"):
        (cache / name).unlink(missing_ok=True)
