"""Says what a search saw of each mutant, and where the original panicked."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from gamma_framework import api
from gamma_suggest.engine import EngineJob, Observed, text_of
from gamma_suggest.harness import SOURCE
from gamma_suggest.operations import Role
from gamma_suggest.search import Searcher
from gamma_suggest.sequences import Calls, needed_for, with_checks
from gamma_suggest.shrinking import Witness, shrunk, tested
from gamma_suggest.writing import CallWriter, in_short

_FRAME = re.compile(r"^\s*\d+: (.*?)(?:::h[0-9a-f]{16})?$", re.MULTILINE)
_TOO_LARGE = "capacity overflow"
_LONGEST_VALUE = 200


@frozen
class Panic:
    """Of the original code, in a function whose documentation does not mention one."""

    place: str
    message: str
    code: str


def _code(search: Searcher, calls: Calls) -> str:
    return in_short("\n".join(CallWriter(calls, search.catalogue.library).statements()))


def _path(backtrace: str, library: str) -> tuple[str, ...]:
    names = (re.sub(r"::\{\{?closure.*", "", name) for name in reversed(_FRAME.findall(backtrace)))
    own = (
        name
        for name in names
        if re.match(rf"<?&?{library}::", name) and " as core::any" not in name
    )
    short = (
        re.sub(
            r"^<(.*?) as .*>::", r"\1::", re.sub(r"\b[a-z_\d]+::(?=[\w:]*\w)", "", name, count=0)
        )
        for name in own
    )
    return tuple(dict.fromkeys(short))


def _shown(run: Observed, place: int) -> str:
    text = run.shown.get(place) or ("a panic" if run.panic else "no such value")
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def _call(
    search: Searcher, calls: Calls, test: str, events: list[list[Any]]
) -> api.ClosestCall | None:
    found = {event[0]: event[2:] for event in events}
    if not {"original", "mutated", "path"} <= found.keys():
        return None
    original, mutated = Observed.read(found["original"][0]), Observed.read(found["mutated"][2])
    library = search.catalogue.library
    path = _path(text_of(found["path"][0]), library.name) if library else ()
    # The check that rests on the most calls has the one that reached the mutant.
    places = found["mutated"][1] or sorted(
        original.shown,
        key=lambda at: (
            not any(
                step.operation.name in path[0]
                for step in needed_for(calls, at)
                if path and step.operation.name
            ),
            calls[at - 1].operation.name in ("is_ok", "is_some"),
        ),
    )
    if not places:
        return None
    place = places[0]
    return api.ClosestCall(
        _code(search, needed_for(calls, place)),
        _shown(original, place),
        _shown(mutated, place),
        path,
        test,
    )


def searches_of(
    search: Searcher, witnesses: dict[str, Calls], wanted: set[str]
) -> dict[str, api.Search]:
    """`witnesses` has the calls of the test that kills a mutant. Only the `wanted` get a call."""
    chosen = {}
    for number, (_, closest, test) in search.closest.items():
        if (name := search.mutants[number].id) in wanted:
            calls = closest if test else witnesses.get(name, closest)
            is_checked = calls[-1].operation.role is Role.CHECK
            chosen[number] = calls if is_checked else with_checks(calls, search.catalogue), test
    answers = search.engine.finish(
        [EngineJob("path", calls, [n]) for n, (calls, _) in chosen.items()]
    )
    found = {
        n: _call(search, *own, events)
        for (n, own), events in zip(chosen.items(), answers, strict=True)
    }
    return {
        mutant.id: api.Search(runs, changes, found.get(number), search.was_seen(number))
        for number, mutant in enumerate(search.mutants)
        for runs, changes in [search.counts[number]]
    }


def panics_of(search: Searcher) -> Iterator[Panic]:
    cases = shrunk(search, [Witness(calls, ()) for calls in search.panics.values()])
    for (calls, _), (run, _) in zip(cases, tested(search.engine, cases), strict=True):
        if run and run.panic and calls[-1].operation.role is not Role.CHECK:
            place, _, message = run.panic[1].partition("\n")
            # A function with `#[track_caller]` blames its caller, and does so on purpose.
            if re.search(rf"\bprograms\W.*\W{re.escape(SOURCE)}:", place) or message == _TOO_LARGE:
                continue
            # Guards move columns.
            yield Panic(
                re.sub(r"^/rustc/\w+/|:\d+:?$", "", place),
                message.partition("\n")[0][:_LONGEST_VALUE],
                _code(search, calls),
            )
