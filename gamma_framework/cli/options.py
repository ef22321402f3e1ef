"""Gives a command the flags of some groups of settings."""

import inspect
import types
from collections.abc import Callable, Mapping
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

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any, **named: Any) -> None:
            flags = {e.name: _frozen(named.pop(e.name)) for e in entries if e.name in named}
            command(*arguments, flags=flags, **named)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "flags"]
        parameters = [*own, *map(_parameter, entries)]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        call.__doc__ = command.__doc__
        return call

    return decorate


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
