"""Describes the parts of a diff that were undone, from the mutants that undid them."""

from collections.abc import Iterator, Mapping, Sequence

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import UndoneChange
from gamma_framework.ground.model.text import differing
from gamma_framework.ground.model.verdict import CFG_IS_FALSE, Outcome, Result
from gamma_framework.ground.syntax.lines import Lines


def lines_undone(mutant: Mutant) -> range:
    """From the first line that it changes to the last. It is empty if the change only deleted."""
    sides = ([*map(str.strip, text.split("\n"))] for text in (mutant.original, mutant.replacement))
    same, new, _ = differing(*sides)
    return range(mutant.start.line + same, mutant.start.line + same + len(new))


def undone_changes(
    results: Sequence[Result], sources: Mapping[str, bytes]
) -> Iterator[UndoneChange]:
    """If no test needs any of a function's change, its parts are not listed too."""
    built = [r for r in results if r.verdict.outcome not in (Outcome.UNVIABLE, Outcome.IGNORED)]
    built = [r for r in built if r.verdict.reason != CFG_IS_FALSE]
    described = [
        (result.mutant, _described(result, sources[result.mutant.file])) for result in built
    ]
    untested = [(m, lines_undone(m)) for m, change in described if change.is_untested]
    for mutant, change in sorted(described, key=lambda pair: (pair[1].file, pair[1].line)):
        own = lines_undone(mutant)
        wider = (
            lines
            for other, lines in untested
            if (other.file, other.span) == (mutant.file, mutant.span)
        )
        is_part = any(
            at.start <= own.start and own.stop <= at.stop and len(at) > len(own) for at in wider
        )
        if not (is_part and change.is_untested):
            yield change


def _described(result: Result, source: bytes) -> UndoneChange:
    mutant, verdict, index = result.mutant, result.verdict, Lines(source)
    before = source[index.start(mutant.start.line) : mutant.span.start].decode()
    after = source[mutant.span.end : index.start(mutant.end.line + 1)].decode().rstrip()
    now, old = (
        (before + text + after).split("\n") for text in (mutant.original, mutant.replacement)
    )
    same, *sides = differing([*map(str.strip, now)], [*map(str.strip, old)])
    texts = (
        "\n".join(own[same : same + len(side)]) for own, side in zip((now, old), sides, strict=True)
    )
    new_text, old_text = (text.replace("\r", "") for text in texts)
    killer = next((test.name or test.suite for test in verdict.killed_by), "")
    line = mutant.start.line + same
    return UndoneChange(
        mutant.file, line, mutant.item_path, new_text, old_text, verdict.outcome, killer
    )
