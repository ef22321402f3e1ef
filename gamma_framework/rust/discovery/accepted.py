"""`gamma-accepted.toml`: mutants that the project has chosen not to test, each with a reason."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.api import SourceEdit
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.mutant import Mutant, Population, Suppression
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.text import some_of
from gamma_framework.ground.syntax.items import SourceItems
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.results.case_places import reader_of

NAME = "gamma-accepted.toml"
FORMAT_VERSION = 1
MOST_BYTES = 16 << 20
_CHANNEL = "accepted"
_HEAD = f"""\
# Mutants that need no test. `gamma accept` writes this file; delete a line to take it back.
# An entry lapses when the code of its item changes.
format = {FORMAT_VERSION}
accepted = [
"""


@frozen(order=True)
class Acceptance:
    """It is one line, so that two branches seldom change the same one."""

    file: str
    item: str
    mutants: tuple[str, ...]
    code: str
    """A digest of the item's tokens."""
    reason: str


def read_accepted(root: Path) -> list[Acceptance]:
    if not (path := root / NAME).exists():
        return []
    if path.stat().st_size > MOST_BYTES:
        raise UsageError(f"{path} is larger than {MOST_BYTES >> 20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = tomllib.loads(text)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8", help="save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        advice = "keep the lines of both sides of the conflict" if "\n<<<<<<<" in text else ""
        raise UsageError(f"{path} is not valid TOML: {error}", help=advice) from None
    if content and content.get("format") != FORMAT_VERSION:
        advice = "if a later release wrote it, upgrade Gamma"
        raise UsageError(f"{path} must have the line `format = {FORMAT_VERSION}`", help=advice)
    entries = content.get("accepted", [])
    if content.keys() - {"format", "accepted"} or not isinstance(entries, list):
        raise UsageError(f"{path} may hold only `format` and a list, `accepted`")
    return [_entry(own, f"entry {number} of {path}") for number, own in enumerate(entries, 1)]


def _entry(given: object, place: str) -> Acceptance:
    keys = {"file", "item", "mutants", "code", "reason"}
    if not (
        isinstance(given, dict) and given.keys() == keys and isinstance(given["mutants"], list)
    ):
        raise UsageError(
            f"{place} must have `file`, `item`, `code`, `reason` and a list of `mutants`"
        )
    values = (*given["mutants"], *(given[key] for key in keys - {"mutants"}))
    if not (all(isinstance(value, str) for value in values) and given["reason"].strip()):
        raise UsageError(f"{place} must hold only texts, and give a reason")
    given["mutants"] = tuple(given["mutants"])
    return Acceptance(**given)


def encoded(entries: Iterable[Acceptance]) -> bytes:
    def text(value: object) -> str:
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    lines = (
        f"  {{ file = {text(own.file)}, item = {text(own.item)}, reason = {text(own.reason)}, "
        f"code = {text(own.code)}, mutants = {text(own.mutants)} }},\n"
        for own in sorted(set(entries))
    )
    return f"{_HEAD}{''.join(lines)}]\n".encode(errors="replace")


class CodeDigests:
    """Whitespace and comments change none."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self._items = cache(lambda file: SourceItems(sources[file]))
        self._digest = cache(lambda item: digest(" ".join(tokens(item.text)).encode())[:12])

    def of(self, mutant: Mutant) -> str:
        item = self._items(mutant.file).holding(mutant.span)
        return self._digest(item) if item else mutant.digest[:12]

    def holds(self, entry: Acceptance) -> bool:
        return any(self._digest(item) == entry.code for item in self._items(entry.file).all)


def acceptance(
    root: Path, chosen: Sequence[tuple[Mutant, Report]], reason: str
) -> tuple[SourceEdit, int]:
    """As `api.CommandContext.acceptance`."""
    read = reader_of(root)
    before, entries = read(NAME), read_accepted(root)
    files = {*(own.file for own in entries), *(mutant.file for mutant, _ in chosen)}
    now = CodeDigests({file: read(file) or b"" for file in files})
    judged = {id(report): CodeDigests(report.sources) for _, report in chosen}
    groups = defaultdict(set)
    for mutant, report in chosen:
        code = judged[id(report)].of(mutant)
        groups[Acceptance(mutant.file, mutant.item_path, (), code, reason)].add(mutant.id)
    if changed := [entry for entry in groups if not now.holds(entry)]:
        raise UsageError(
            f"`{changed[0].item}` has changed since it was judged", help="run `gamma run` first"
        )
    ids, live = {mutant.id for mutant, _ in chosen}, [own for own in entries if now.holds(own)]
    kept = (evolve(own, mutants=tuple(n for n in own.mutants if n not in ids)) for own in live)
    new = (evolve(entry, mutants=tuple(sorted(own))) for entry, own in groups.items())
    content = encoded(own for own in (*kept, *new) if own.mutants)
    content = content.replace(b"\n", b"\r\n") if b"\r\n" in (before or b"") else content
    return SourceEdit(NAME, before, content), len(entries) - len(live)


def _suppressions(
    mutants: Iterable[Mutant], sources: Mapping[str, bytes], entries: Sequence[Acceptance]
) -> dict[str, Suppression]:
    digests, names = CodeDigests(sources), {name for own in entries for name in own.mutants}
    reasons = {(name, own.code): own.reason for own in entries for name in own.mutants}
    return {
        mutant.id: Suppression(_CHANNEL, reason)
        for mutant in mutants
        if mutant.id in names and (reason := reasons.get((mutant.id, digests.of(mutant))))
    }


def with_accepted(population: Population, root: Path) -> Population:
    if not (entries := read_accepted(root)):
        return population
    every = (*population.mutants, *(population.with_siblings or ()))
    found, digests = (
        _suppressions(every, population.sources, entries),
        CodeDigests(population.sources),
    )

    def marked(mutant: Mutant) -> Mutant:
        is_new = mutant.id in found and not mutant.suppression
        return evolve(mutant, suppression=found[mutant.id]) if is_new else mutant

    def has_lapsed(entry: Acceptance) -> bool:
        if entry.file in population.files:
            return not digests.holds(entry)
        return not (root / entry.file).is_file()

    notes = population.notes
    if lapsed := sorted({f"`{own.item}`" for own in entries if has_lapsed(own)}):
        notes += (f"what {NAME} accepts has lapsed, since the code changed: {some_of(lapsed)}",)
    siblings = population.with_siblings and tuple(map(marked, population.with_siblings))
    mutants = tuple(map(marked, population.mutants))
    return evolve(population, mutants=mutants, with_siblings=siblings, notes=notes)


def files_accepted_anew(report: Report, root: Path) -> set[str]:
    """Those with a mutant that has been accepted since the report, or is no longer."""
    mutants = [result.mutant for result in report.results]
    now = _suppressions(mutants, report.sources, read_accepted(root))
    own = (m for m in mutants if not m.suppression or m.suppression.channel == _CHANNEL)
    return {mutant.file for mutant in own if mutant.suppression != now.get(mutant.id)}
