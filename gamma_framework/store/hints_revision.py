"""What a history changes in a set of hints."""

from collections.abc import Container, Mapping

from gamma_framework.model.verdict import Outcome
from gamma_framework.store.hints_format import Hint
from gamma_framework.store.history import History

# Another run, or one with other features, may yet kill these.
_UNJUDGED = (Outcome.PENDING, Outcome.NOTBUILT)


def revise(
    hints: Mapping[str, Hint], history: History, present: Container[str], current: Container[str]
) -> dict[str, Hint]:
    """`present` are the files that exist, and `current` those still as `history` listed them.

    A file that has changed since may have new mutants, with hints from someone else.
    """
    revised = {
        name: hint
        for name, hint in hints.items()
        if name in history.records
        or not (hint.file in current and history.listings[hint.file].covers(name))
    }
    for name, record in history.records.items():
        if record.outcome is not Outcome.KILLED:
            if record.outcome not in _UNJUDGED:
                revised.pop(name, None)
        elif record.killer:
            # A run tries the hinted test first, so it names another only when the hint failed.
            revised[name] = Hint(record.file, record.item_path, record.killer)
    return {name: hint for name, hint in revised.items() if hint.file in present}
