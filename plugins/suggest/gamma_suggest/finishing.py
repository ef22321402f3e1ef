"""Gives the chosen drafts familiar inputs, names, and a comment on what each is for."""

import contextlib
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from attrs import evolve

from gamma_framework.api import Mutant, Node
from gamma_suggest.drafts import Draft, draft_of
from gamma_suggest.familiar import Familiar
from gamma_suggest.naming import NameChooser, acting_in, topic_of
from gamma_suggest.rust_types import UnsupportedError
from gamma_suggest.search import Searcher
from gamma_suggest.sequences import Calls, needed_for, without
from gamma_suggest.shrinking import Witness, best_that_holds, tested
from gamma_suggest.situations import Situation, situation_of

_MOST_MUTANTS_HELD = 6
_WIDTH = 88


def finished(
    search: Searcher, drafts: Sequence[Draft], tree_of: Callable[[str], Node]
) -> Iterator[Draft]:
    """A draft's first mutants are those that no other kills."""
    namer, mutants = NameChooser(search.examples.inputs), {own.id: own for own in search.mutants}
    drafts = list(_with_familiar_inputs(search, drafts))
    needed = [needed_for(draft.calls, len(draft.calls) - 1) for draft in drafts]
    for draft, calls, before in zip(drafts, needed, _without_main(search, needed), strict=True):
        own = [mutants[name] for name in draft.mutants[: draft.needed_for]]
        pairs = [(mutant, situation_of(mutant, tree_of(mutant.file))) for mutant in own]
        mutant, situation = min(
            pairs, key=lambda pair: (not pair[1], not (pair[1] and pair[1].words))
        )
        words = situation.words if situation else ""
        names = namer.names(calls, draft.shown, mutant, words, before)
        remark = _remark(mutant, situation, draft, names[0])
        yield evolve(draft, names=names, statements=(*remark, *draft.statements), file=mutant.file)


def _without_main(search: Searcher, cases: Sequence[Calls]) -> list[str | None]:
    """What each would show without its main call, unless it needs that call's result."""
    shorter = {n: without(own, acting_in(own)[1].label) for n, own in enumerate(cases)}
    shorter = {n: own for n, own in shorter.items() if own[-1:] == cases[n][-1:]}
    runs = tested(search.engine, [Witness(own, ()) for own in shorter.values()])
    shown = {
        number: run and run.shown.get(len(calls) - 1)
        for (number, calls), (run, _) in zip(shorter.items(), runs, strict=True)
    }
    return [shown.get(number) for number in range(len(cases))]


def _with_familiar_inputs(search: Searcher, drafts: Sequence[Draft]) -> Iterator[Draft]:
    """One that would kill less of what only it kills stays as it was."""
    numbers = {mutant.id: number for number, mutant in enumerate(search.mutants)}
    every = [tuple(numbers[name] for name in draft.mutants) for draft in drafts]
    cases = [
        Witness(draft.calls, own[: min(draft.needed_for, _MOST_MUTANTS_HELD)])
        for draft, own in zip(drafts, every, strict=True)
    ]
    best_that_holds(search.engine, cases, Familiar(search.examples).forms)
    wider = [Witness(case.calls, own) for case, own in zip(cases, every, strict=True)]
    for old, case, (run, mutated) in zip(drafts, wider, tested(search.engine, wider), strict=True):
        best = old
        with contextlib.suppress(UnsupportedError):
            if run and case.calls != old.calls:
                new = draft_of(search, case._replace(mutants=case.mutants[:1]), run, mutated)
                is_needless = new.shown == old.shown and any(
                    s.operation.is_program for s in new.calls
                )
                if {*old.mutants[: old.needed_for]} <= {*new.mutants} and not is_needless:
                    best = evolve(new, needed_for=old.needed_for)
        yield best


def _remark(mutant: Mutant, situation: Situation | None, draft: Draft, name: str) -> list[str]:
    """It says what an input is for, where the name and the calls do not."""
    item = mutant.item_path.rpartition("::")[2]
    owner = re.match(r"<?(\w+).*::", mutant.item_path)
    place = f"{owner[1]}::{item}" if owner else item
    if not item.isidentifier() or any(step.operation.is_program for step in draft.calls):
        return []
    if situation:
        lines = textwrap.wrap(
            f"In `{place}`, {situation.sentence}.", _WIDTH, break_on_hyphens=False
        )
        return [f"// {line}" for line in lines]
    topic = topic_of(mutant, draft.calls)
    return [f"// This goes through `{place}`."] if topic and topic not in name else []
