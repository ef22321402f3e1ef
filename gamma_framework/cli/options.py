"""Gives a command the flags of some groups of settings."""

import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Group, Parameter

from gamma_framework.config.configuration import ENTRIES, GROUPS, Entry

Flags = Mapping[str, Any]

_PANELS = {
    name: Group("Configuration" if name == "source" else name.title(), sort_key=number)
    for number, name in enumerate(GROUPS)
}


def with_options(*wanted: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`wanted` names groups or single options. The command gets those given as `flags`."""
    entries = [e for e in ENTRIES.values() if e.flag and (e.group in wanted or e.name in wanted)]
    return lambda command: with_entries(command, entries, "flags", lambda flags: flags)


def entries_named(wanted: Sequence[str]) -> list[Entry]:
    """`wanted` holds flags and headings, as `gamma run --help` spells them."""
    named = [(e, {e.flag, _PANELS[e.group].name}) for e in ENTRIES.values() if e.flag]
    if unknown := set(wanted).difference(*(names for _, names in named)):
        raise ValueError(f"`gamma run` has no option or heading `{min(unknown)}`")
    return [entry for entry, names in named if names.intersection(wanted)]


def with_entries(
    command: Callable[..., None],
    entries: Sequence[Entry],
    receiver: str,
    convert: Callable[[Flags], object],
) -> Callable[..., None]:
    """Adds a flag for each entry. The parameter `receiver` gets `convert` of those given."""

    def call(*arguments: Any, **named: Any) -> None:
        flags = {e.name: _frozen(named.pop(e.name)) for e in entries if e.name in named}
        command(*arguments, **{receiver: convert(flags)}, **named)

    own = dict(inspect.signature(command, eval_str=True).parameters)
    if receiver not in own or own.pop(receiver).kind is not inspect.Parameter.KEYWORD_ONLY:
        raise TypeError(f"the function needs a keyword-only parameter `{receiver}`")
    parameters = [*own.values(), *map(_parameter, entries)]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    call.__doc__ = command.__doc__
    return call


def _frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


def _parameter(entry: Entry) -> inspect.Parameter:
    kind = entry.type
    if get_origin(kind) is tuple:
        kind = types.GenericAlias(list, get_args(kind)[:1])
    details = Parameter(
        name=[entry.flag, *filter(None, [entry.option.short])],
        help=entry.option.help,
        group=_PANELS[entry.group],
        # The values of these are other programs' flags, or a lone `-`.
        allow_leading_hyphen=entry.name.endswith("_args") or entry.name == "in_diff",
        json_list=False,
    )
    annotation = Annotated[kind | None, details]  # type: ignore[valid-type]
    return inspect.Parameter(
        entry.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
