"""Names a test for what it calls, what that does, and in which case."""

import re
from collections.abc import Sequence

from gamma_framework.api import Mutant
from gamma_suggest.input_words import InputWords, of_objects, of_setting
from gamma_suggest.literals import unescaped
from gamma_suggest.operations import Access, Role
from gamma_suggest.rust_types import snake_case
from gamma_suggest.sequences import Calls, Literal, Step
from gamma_suggest.words import as_name, words_of

_MAKES_A_VALUE = frozenset({"new", "parse", "from", "default", "from_str", "try_from", "from_iter"})
_ONLY_SHOWS = frozenset(
    "to_string as_str collect rev text as_ref unwrap deref as_slice stdout".split()
)
_ANY_FUNCTION = _MAKES_A_VALUE | {"fmt", "next", "run", "main", "drop", "eq", "cmp", "get"}
_OF_ANY_TYPE = _ANY_FUNCTION | {"next_back", "count", "size_hint", "clone", "partial_cmp", "len"}
_FILLERS = frozenset("a an the is to be must error".split())
_ORDERS = {"Less": "orders_before", "Greater": "orders_after", "Equal": "orders_equal_values_alike"}
_OF_ANY = ("handles", "reports", "rejects", "panics")
_LONGEST = 76


class NameChooser:
    def __init__(self, inputs: Sequence[bytes]) -> None:
        """`inputs` are those of the existing tests."""
        self._words = InputWords(inputs)

    def names(
        self,
        calls: Calls,
        shown: str | None,
        mutant: Mutant,
        situation: str,
        before: str | None = None,
    ) -> list[str]:
        """The best comes first.

        `shown` is what the last step showed, unless it panicked. `before` is what it shows if the
        main call is left out, where that can be done.
        """
        acting, main = acting_in(calls)
        name, owner = main.operation.name, main.operation.owner
        if name.endswith("_format"):
            owner = snake_case(main.operation.parameters[0].type.short_name)
        is_vague = name in _OF_ANY_TYPE or name.endswith("_format")
        called = as_name(owner, name) if is_vague else name
        topic = topic_of(mutant, calls)
        is_general = name in _MAKES_A_VALUE or not (owner or main.operation.is_program)
        seen_by = [step.operation.name for step in calls[calls.index(main) + 1 :]]
        what = next((own for own in reversed(seen_by) if own and own not in _ONLY_SHOWS), "")
        outcome = _outcome(shown, what, seen_by, main, [step.literal for step in calls])
        if shown is not None and shown == before:
            outcome = f"keeps_{what}" if what else "changes_nothing"
        elif what and before is not None and outcome in (f"gives_{what}", f"keeps_{what}"):
            outcome = f"updates_{what}"
        # A private function may be the subject, unless the name would credit it with the result.
        is_inner = "_" in topic and mutant.item_path.endswith(topic) and outcome.startswith(_OF_ANY)
        subject = topic if is_general and is_inner else called
        chosen = {step: [*of_setting(step, calls)] for step in acting if step is not main}
        settings = [word for own in chosen.values() for word in own]
        others = (step for step in reversed(acting) if not chosen.get(step))
        inputs = [own for step in others for own in self._words.of_inputs(step, calls) if own]
        given = list(dict.fromkeys((*settings, *inputs)))
        described = ["_and_".join(given[:count]) for count in (2 if settings else 1, 2, 3)]
        # What a user passes says more than the variables of a private function do.
        objects = of_objects(main, calls)
        if settings or main.operation.is_program:
            cases = [*described, situation]
        elif mutant.item_path.endswith(name):
            cases = [situation, objects, *described]
        else:
            cases = [objects, situation, *described]
        if topic and topic != subject:
            cases += [f"{own}_in_{topic}" for own in [*filter(None, cases)][:1]] + [f"in_{topic}"]
        first = next((step.literal for step in calls if isinstance(step.literal, str)), "")
        if start := re.match(r"[a-z]{3,10}(?=\W)", first):
            cases.append(f"{start[0]}_input")
        found = (_sentence(subject, outcome, case) for case in (*filter(None, cases), ""))
        return [own for own in dict.fromkeys(found) if len(own) <= _LONGEST] or [as_name(subject)]


def acting_in(calls: Calls) -> tuple[list[Step], Step]:
    """The calls that do something, and the one that the test is about."""
    library = [step for step in calls if step.operation.role is Role.LIBRARY]
    acting = [
        step
        for step in library
        if not step.operation.looks or step.operation.result.type.name == "Result"
    ] or library
    # A test may only make a value by hand, and display it.
    acting = acting or [next(step for step in calls if step.literal is None)]
    changing = [
        step
        for step in acting
        if any(own.access is Access.EXCLUSIVE for own in step.operation.parameters[:1])
    ]
    is_made_last = acting[-1].operation.name in _MAKES_A_VALUE
    return acting, changing[-1] if changing and is_made_last else acting[-1]


def topic_of(mutant: Mutant, calls: Calls) -> str:
    """The function that it is in, if that says more than the calls do."""
    name = mutant.item_path.rpartition("::")[2]
    is_called = any(step.operation.name == name for step in calls)
    return "" if is_called or name in _ANY_FUNCTION or not name.isidentifier() else name.lower()


def _sentence(subject: str, outcome: str, case: str) -> str:
    """`outcome` has `{}` where a case can be its object."""
    is_object = bool(case) and not case.startswith(("when_", "on_", "in_"))
    if "{}" not in outcome:
        return as_name(subject, outcome, "for" if is_object else "", case)
    if is_object:
        return as_name(subject, outcome.format(case))
    if outcome == "handles_{}":
        return as_name(subject, "output", case)
    return as_name(subject, outcome.format("" if outcome.startswith("round") else "input"), case)


def _outcome(
    shown: str | None,
    what: str,
    seen_by: Sequence[str],
    main: Step,
    literals: Sequence[Literal | None],
) -> str:
    """`seen_by` names the steps from the main call to the check. `what` is the part checked."""
    if shown is None:
        return "panics"
    if what in ("is_ok", "status") or shown in ("Ok(())", "Err(())"):
        return "accepts_{}" if shown in ("true", "Ok(())", "Some(0)") else "rejects_{}"
    if what == "is_some":
        return "returns_some" if shown == "true" else "returns_none"
    if what == "stderr":
        return "accepts_{}" if shown == '""' else "rejects_{}"
    if "unwrap_err" in seen_by or shown.startswith("Err("):
        message = re.split(
            r"""[`':(]|\\"| (?:while|after|in|at|for) """, shown.removeprefix("Err(")
        )[0]
        words = [own for own in words_of(snake_case(message)) if own not in _FILLERS]
        return as_name("reports", *words[:4]) if words else "rejects_{}"
    value = re.sub(r"^(Some|Ok)\((.*)\)$", r"\2", shown)
    if what.startswith("is_") and value in ("true", "false"):
        return as_name("gives", "" if value == "true" else "non", what[3:], "result")
    if main.operation.name == "eq" and not what:
        return "holds" if value == "true" else "tells_apart_{}"
    if value in _ORDERS and not what:
        return _ORDERS[value] + ("" if value == "Equal" else "_the_other")
    return _of_value(value, what, main, literals)


def _of_value(shown: str, what: str, main: Step, literals: Sequence[Literal | None]) -> str:
    is_parsed = main.operation.name in _MAKES_A_VALUE and not what
    if shown in ('""', "[]"):
        return f"gives_empty_{what or 'result'}"
    if shown.startswith('"') and unescaped(shown) in literals:
        if what:
            return f"keeps_{what}"
        if unescaped(shown) == next(own for own in literals if isinstance(own, str)):
            return "round_trips_{}" if is_parsed else "leaves_{}_unchanged"
    if shown.startswith('"') and is_parsed and any(isinstance(own, str) for own in literals):
        return "normalizes_{}"
    if simple := re.match(r"-?\d{1,6}(?=(\.0)?$)|[A-Z]\w+|true$|false$", shown):
        value = snake_case(simple[0]).replace("-", "minus_")
        return as_name("gives", what, value) if what else f"returns_{value}"
    return f"gives_{what}" if what else "handles_{}"
