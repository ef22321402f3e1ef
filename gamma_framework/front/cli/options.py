"""Gives a command the flags of some groups of settings."""

import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Group, Parameter

from gamma_framework.ground.settings.entries import ENTRIES, GROUPS, OptionEntry

Flags = Mapping[str, Any]

HEADINGS = {name: "Configuration" if name == "source" else name.title() for name in GROUPS}
_PANELS = {name: Group(HEADINGS[name], sort_key=number) for number, name in enumerate(GROUPS)}


def with_options(*wanted: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """For the kernel's commands, which get the options that were given as `flags`."""
    return lambda command: add_options(command, wanted, "flags", dict)


def add_options(
    command: Callable[..., None],
    wanted: Sequence[str],
    receiver: str,
    convert: Callable[[Flags], object],
) -> Callable[..., None]:
    """`wanted` holds flags and headings, as `gamma run --help` spells them.

    The parameter `receiver` gets `convert` of the options that were given.
    """
    named = [(e, {e.flag, HEADINGS[e.group]}) for e in ENTRIES.values() if e.flag]
    if unknown := set(wanted).difference(*(names for _, names in named)):
        raise ValueError(f"`gamma run` has no option or heading `{min(unknown)}`")
    entries = [entry for entry, names in named if names.intersection(wanted)]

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


def _parameter(entry: OptionEntry) -> inspect.Parameter:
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
