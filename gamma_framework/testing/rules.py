"""How a broken rule is reported, and the rules that every kind of plugin obeys."""

import contextlib
import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import attrs

from gamma_framework.api import API_VERSION, Plugin

T = TypeVar("T")

PATIENCE = 20.0
"""Seconds to wait for what should come at once. Only a broken plugin waits this long."""


class BrokenRuleError(AssertionError):
    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(fault, remedy)

    def __str__(self) -> str:
        return "\nhelp: ".join(self.args)


def require(holds: object, fault: str, remedy: str) -> None:
    """Unlike `assert`, this also works under `python -O`."""
    if not holds:
        raise BrokenRuleError(fault, remedy)


@contextlib.contextmanager
def unfailing(what: str, remedy: str = "handle that input") -> Iterator[None]:
    """Reports an exception as a broken rule, with the exception as its cause."""
    try:
        yield
    except BrokenRuleError:
        raise
    except Exception as error:
        raise BrokenRuleError(f"{what} raised {type(error).__name__}: {error}", remedy) from error


def is_one_line(text: object) -> bool:
    return isinstance(text, str) and bool(text.strip()) and text.splitlines() == [text]


def pickled(value: T, what: str) -> T:
    """The copy that another process would get."""
    with unfailing(f"pickling {what}", "hold only plain data, or define `__reduce__`"):
        copy: T = pickle.loads(pickle.dumps(value))
    return copy


def factory(plugin: Plugin[T], contract: type, options: object) -> Callable[[], T]:
    """Checks what the registry would, and gives a function that makes a fresh instance."""
    require(
        isinstance(plugin, Plugin),
        f"{plugin!r} is not a `gamma_framework.api.Plugin`",
        "pass the object that the entry point names",
    )
    require(
        plugin.api == API_VERSION,
        f"the plugin needs API {plugin.api!r}, and Gamma has {API_VERSION}",
        f"port it, and write `api={API_VERSION}`",
    )
    require(is_one_line(plugin.summary), "the summary is not one line", "say what it does, briefly")
    _check_preload(plugin.preload)
    return partial(_create, plugin, contract, _arguments(plugin, options))


def _check_preload(modules: tuple[str, ...]) -> None:
    remedy = "give a tuple of the names of modules that the plugin imports later"
    require(not isinstance(modules, str), "`preload` is a string", remedy)
    for module in modules:
        with unfailing(f"looking for `{module}` of `preload`", remedy):
            require(find_spec(module), f"`preload` names `{module}`, which is no module", remedy)


def _arguments(plugin: Plugin[Any], options: object) -> tuple[object, ...]:
    if plugin.options is None:
        require(not options, "the plugin takes no options", "give its `Plugin` an `options` class")
        return ()
    require(
        isinstance(plugin.options, type) and attrs.has(plugin.options),
        "`options` is not an attrs class",
        "decorate it with `attrs.frozen`",
    )
    if isinstance(options, plugin.options):
        return (options,)
    from gamma_framework.ground.settings.strict import structure

    table: Any = options or {}
    with unfailing("reading the options", "give each a default, or pass a valid `options=`"):
        fields = {key.replace("-", "_"): value for key, value in table.items()}
        return (structure(fields, plugin.options, "[plugins.NAME]"),)


def _create(plugin: Plugin[T], contract: type, arguments: tuple[object, ...]) -> T:
    with unfailing("`create`", "take the options if the `Plugin` has any, and otherwise nothing"):
        made = plugin.create(*arguments)
    members = (name for name in dir(contract) if not name.startswith("_"))
    require(
        isinstance(made, contract),
        f"`create` makes a `{type(made).__name__}`, which is no `{contract.__name__}`",
        f"return an `api.{contract.__name__}`, which has {', '.join(members)}",
    )
    return made


def eventually(holds: Callable[[], object], seconds: float | None = None) -> bool:
    """Whether it comes to hold within `seconds`, or else `PATIENCE`."""
    deadline = time.monotonic() + (seconds or PATIENCE)
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
