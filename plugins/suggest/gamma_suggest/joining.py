"""Makes one test of drafts that would have the same name."""

from collections.abc import Iterable

from attrs import evolve

from gamma_suggest.drafts import Draft

_MOST_STATEMENTS, _LONGEST_BODY = 10, 900


def joined(drafts: Iterable[Draft]) -> list[Draft]:
    found: list[Draft] = []
    latest: dict[tuple[str, str], int] = {}
    for draft in drafts:
        key = draft.package, draft.names[0]
        if key in latest and (both := _both(found[latest[key]], draft)):
            found[latest[key]] = both
        else:
            latest[key] = len(found)
            found.append(draft)
    return found


def _both(first: Draft, second: Draft) -> Draft | None:
    """`None` if it would be too long, or if a panic would end it halfway."""
    old, new = _code(first), _code(second)
    # A program's output does not change, so one run serves many assertions.
    is_same_run = all(map(_runs_program, (first, second))) and _run(old) == new[:-1]
    if old == new or (is_same_run and new[-1] in old):
        added: list[str] = []
    elif first.panic is not None or second.panic is not None:
        return None
    elif is_same_run:
        added = new[-1:]
    else:
        is_table = len(new) == 1 and not {*second.statements} - {*first.statements, *new}
        added = new if is_table else ["", *second.statements]
    both = evolve(
        first,
        statements=(*first.statements, *added),
        imports=first.imports | second.imports,
        calls=(*first.calls, *second.calls),
        mutants=tuple(dict.fromkeys((*first.mutants, *second.mutants))),
    )
    is_short = len(_code(both)) <= _MOST_STATEMENTS and both.size <= _LONGEST_BODY
    return both if is_short or not added else None


def _code(draft: Draft) -> list[str]:
    return [line for line in draft.statements if line and not line.startswith("//")]


def _runs_program(draft: Draft) -> bool:
    return any(step.operation.is_program for step in draft.calls)


def _run(code: list[str]) -> list[str]:
    return [line for line in code if not line.startswith("assert")]
