"""From a report's findings to proved tests."""

import functools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from attrs import Factory, define, evolve

from gamma_framework import api
from gamma_suggest.drafts import (
    Draft,
    draft_witnesses,
    fewest,
    with_all_kills,
    with_own_kills_first,
)
from gamma_suggest.evidence import Panic, panics_of, searches_of
from gamma_suggest.finishing import finished
from gamma_suggest.joining import joined
from gamma_suggest.placement import existing_tests
from gamma_suggest.proof import DraftProver
from gamma_suggest.search import Searcher
from gamma_suggest.subjects import searches_for

_TURN_SECONDS = 1.0
_LAUNCHES_IN_A_TURN = 3


@define
class Found:
    tests: list[api.SuggestedTest] = Factory(list)
    searches: dict[str, api.Search] = Factory(dict)
    panics: list[Panic] = Factory(list)
    inputs: int = 0


def _explore(
    searches: Sequence[Searcher], seconds: float, jobs: int, emit: api.Listener
) -> dict[Searcher, list[Draft]]:
    """The searches take turns. Each gets time for the mutants that it has left."""
    drafts, spent = {search: list[Draft]() for search in searches}, dict.fromkeys(searches, 0.0)
    end, total = time.monotonic() + seconds, len({m.id for own in searches for m in own.mutants})
    killed: set[str] = set()

    def share(search: Searcher) -> float:
        reached = sum(search.counts[number][0] > 0 for number in search.open)
        return spent[search] / (reached + len(search.open) / 4)

    def advance(search: Searcher, until: float) -> None:
        while (
            left := min(until, end) - time.monotonic()
        ) > 0.02 and search.open - search.witnesses.keys():
            search.advance(min(left, _TURN_SECONDS))

    with ThreadPoolExecutor(jobs) as pool:
        while (now := time.monotonic()) < end - 0.05 and (
            waiting := [s for s in searches if s.open]
        ):
            search = min(waiting, key=share)
            turn = min(_LAUNCHES_IN_A_TURN * _TURN_SECONDS, 0.3 + spent[search])
            list(pool.map(advance, [search] * jobs, [now + turn] * jobs))
            while search.witnesses:
                drafts[search] += (new := draft_witnesses(search))
                killed.update(name for draft in new for name in draft.mutants)
                emit(api.Progress("Searching", len(killed), total, max(0, end - time.monotonic())))
                if time.monotonic() > end + seconds / 10:
                    break
            closed = {
                own.id for n, own in enumerate(search.mutants) if n not in search.open
            } & killed
            for other in searches:
                other.open -= {n for n in other.open if other.mutants[n].id in closed}
            spent[search] += time.monotonic() - now
            emit(api.Progress("Searching", len(killed), total, max(0, end - time.monotonic())))
    return drafts


def suggest_tests(
    report: api.Report,
    findings: Sequence[api.Finding],
    project: api.Project,
    build: api.GuardedBuild,
    seconds: float,
    seed: int,
    emit: api.Listener,
) -> Found:
    members = report.members()
    mutants = [
        r.mutant for finding in findings for r in members[finding.id] if r.mutant.id in build.guards
    ]
    packages = [own for own in project.packages if any(m.package == own.name for m in mutants)]
    tests = {own.name: existing_tests(report, project.root, own.name) for own in packages}
    searches: list[Searcher] = []
    for package in packages:
        emit(api.Status("Building", f"a program that calls {package.name}"))
        own = [mutant for mutant in mutants if mutant.package == package.name]
        searches += searches_for(package, own, tests[package.name], report, build, seed)
    emit(
        api.Status(
            "Searching",
            f"for tests of {api.counted(len(mutants), 'mutant')}, for up to {seconds:g} s",
        )
    )
    drafts = _explore(searches, seconds, build.jobs, emit)
    for search in (own for own in searches if own.catalogue.library):
        drafts[search] = list(with_all_kills(search, drafts[search]))
    found = Found(inputs=sum(search.inputs for search in searches))
    origins = {draft: search for search, own in drafts.items() for draft in own}
    best = fewest(list(origins))
    drafts = {search: [] for search in searches}
    for draft, ordered in zip(best, with_own_kills_first(best), strict=True):
        drafts[origins[draft]].append(ordered)
    tree_of = functools.cache(lambda file: api.parse_source(report.sources[file]))
    drafts = {search: list(finished(search, own, tree_of)) for search, own in drafts.items()}
    if chosen := [draft for own in drafts.values() for draft in own]:
        found.tests = DraftProver(build, project, report, tests, emit).proved(joined(chosen))
    killed = {name for test in found.tests for name in test.mutants}
    for search in searches:
        ranks = {search.mutants[n].id: own.effect for n, own in search.closest.items()}
        shown = {
            max(f.mutants, key=lambda name: (name in killed, ranks.get(name, 0))) for f in findings
        }
        witnesses = {name: draft.calls for draft in drafts[search] for name in draft.mutants}
        for name, new in searches_of(search, witnesses, shown).items():
            found.searches[name] = _summed(found.searches.get(name), new, name in killed)
        found.panics += panics_of(search)
    found.panics = list({panic.place: panic for panic in found.panics}.values())
    return found


def _summed(old: api.Search | None, new: api.Search, is_killed: bool) -> api.Search:
    if old is None:
        return evolve(new, was_seen=new.was_seen or is_killed)
    calls = sorted(filter(None, (new.call, old.call)), key=lambda own: own.original == own.mutated)
    counts = old.runs + new.runs, old.changes + new.changes
    return api.Search(*counts, next(iter(calls), None), old.was_seen or new.was_seen)
