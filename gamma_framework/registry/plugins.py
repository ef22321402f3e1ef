"""Entry points, loaded through stevedore and checked before anything relies on them."""

import contextlib
import importlib
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any, Generic, NoReturn, TypeVar

from attrs import frozen
from stevedore import ExtensionManager

from gamma_framework import api
from gamma_framework.model.errors import GammaError, UsageError, suggestion

T = TypeVar("T")


@frozen
class Kind(Generic[T]):
    group: str
    noun: str
    contract: type
    example: str
    """A folder of `plugins/` to install when there is none of this kind."""


MUTATORS: Kind[api.Family] = Kind("gamma.mutators", "mutator", api.Family, "operators")
PROVERS: Kind[api.Prover] = Kind("gamma.provers", "prover", api.Prover, "equivalence")
HARNESSES: Kind[api.Harness] = Kind("gamma.harnesses", "harness", api.Harness, "libtest")
CONTAINMENT: Kind[api.Containment] = Kind(
    "gamma.containment",
    "containment",
    api.Containment,
    "jobobject" if os.name == "nt" else "pgroup",
)
SINKS: Kind[api.Sink] = Kind("gamma.sinks", "sink", api.Sink, "console")
EXECUTORS: Kind[api.Executor] = Kind("gamma.executors", "executor", api.Executor, "local")
KINDS: tuple[Kind[Any], ...] = (MUTATORS, PROVERS, HARNESSES, CONTAINMENT, SINKS, EXECUTORS)
_LIBRARIES = {"cgroup": ("sandbox",), "pgroup": ("sandbox",)}
"""The other folders of `plugins/` that a plugin needs."""


@frozen
class Installed:
    name: str
    distribution: str
    plugin: api.Plugin[Any]

    def __str__(self) -> str:
        return f"plugin `{self.name}` from {self.distribution}"


@cache
def _entry_points() -> list[EntryPoint]:
    # One pass over the installed distributions serves all six groups.
    everything = entry_points()
    return [entry for kind in KINDS for entry in everything.select(group=kind.group)]


class _Manager(ExtensionManager[Any]):
    def list_entry_points(self) -> list[EntryPoint]:
        # Stevedore's own cache goes stale when a plugin is installed or removed.
        return [entry for entry in _entry_points() if entry.group == self.namespace]


@cache
def _distribution(found: Distribution | None) -> str:
    return "{Name} {Version}".format_map(found.metadata) if found else "an unknown distribution"


def _broken(which: object, fault: str) -> UsageError:
    return UsageError(f"{which} {fault}", help="upgrade or uninstall that distribution")


def _refuse(_: object, entry: EntryPoint, error: BaseException) -> NoReturn:
    which = f"plugin `{entry.name}` from {_distribution(entry.dist)}"
    raise _broken(which, f"does not load: {type(error).__name__}: {error}")


@cache
def installed(kind: Kind[Any]) -> Mapping[str, Installed]:
    """By name, in an order that does not depend on how they were installed."""
    found: dict[str, Installed] = {}
    manager = _Manager(kind.group, on_load_failure_callback=_refuse)
    for extension in sorted(manager, key=lambda extension: extension.name):
        origin = _distribution(extension.entry_point.dist)
        entry = Installed(extension.name, origin, extension.plugin)  # type: ignore[arg-type]
        if not isinstance(extension.plugin, api.Plugin):
            raise _broken(entry, "is not a `gamma_framework.api.Plugin`")
        if entry.plugin.api != api.API_VERSION:
            raise _broken(entry, f"needs API {entry.plugin.api}, and Gamma has {api.API_VERSION}")
        if entry.name in found:
            raise _broken(entry, f"has the name of the {found[entry.name]}")
        found[entry.name] = entry
    return found


class Registry:
    def __init__(self, options: Mapping[str, Mapping[str, object]]) -> None:
        """`options` holds the `[plugins.NAME]` tables."""
        self._options = options
        self._preloads: list[str] = []
        for name in options:
            self._check_table(name)

    def _check_table(self, name: str) -> None:
        entries = [entry for kind in KINDS for entry in installed(kind).values()]
        owners = [entry for entry in entries if entry.name == name]
        if not owners:
            hint = suggestion(name, (entry.name for entry in entries))
            raise UsageError(f"[plugins.{name}] names no installed plugin", help=hint)
        checked = [options for owner in owners for options in self._arguments(owner)]
        if self._options[name] and not checked:
            raise UsageError(f"[plugins.{name}]: this plugin has no options")

    def _arguments(self, entry: Installed) -> tuple[object, ...]:
        if entry.plugin.options is None:
            return ()
        from gamma_framework.config.strict import structure

        table = self._options.get(entry.name, {})
        fields = {key.replace("-", "_"): value for key, value in table.items()}
        return (structure(fields, entry.plugin.options, f"[plugins.{entry.name}]"),)

    def create(self, kind: Kind[T], name: str) -> T:
        entry = _find(kind, name)
        arguments = self._arguments(entry)
        try:
            made: T = entry.plugin.create(*arguments)
        except GammaError:
            raise
        except Exception as error:
            raise _broken(entry, f"does not start: {type(error).__name__}: {error}") from error
        if not isinstance(made, kind.contract):
            raise _broken(entry, f"does not make a `{kind.contract.__name__}`")
        self._preloads += entry.plugin.preload
        return made

    def preload(self) -> None:
        """For the plugins made so far. An import that fails will fail again where it matters."""
        for module in self._preloads:
            with contextlib.suppress(Exception):
                importlib.import_module(module)

    def choose(
        self, kind: Kind[T], choices: Sequence[str] = (), defaults: Iterable[str] | None = None
    ) -> dict[str, T]:
        """The installed defaults, plus each `NAME` and less each `!NAME` in `choices`."""
        available = installed(kind)
        if defaults is None:
            defaults = (name for name, entry in available.items() if entry.plugin.default)
        names = set(defaults) & set(available)
        for choice in choices:
            name = _find(kind, choice.removeprefix("!")).name
            names = names - {name} if choice.startswith("!") else names | {name}
        return {name: self.create(kind, name) for name in sorted(names)}


def _how_to_install(folder: str) -> str:
    # By path: the plugins are on no index, where their names could be anyone's.
    folders = " ".join(f"./plugins/{name}" for name in (*_LIBRARIES.get(folder, ()), folder))
    return f"run `pip install {folders}` in a clone of Gamma"


def require(kind: Kind[Any]) -> Mapping[str, Installed]:
    if not installed(kind):
        raise UsageError(
            f"no {kind.noun} plugin is installed",
            help=f"{_how_to_install(kind.example)}, or install Gamma again "
            "without `GAMMA_PLUGINS` and without `--target`, which hides the bundled plugins",
        )
    return installed(kind)


def _find(kind: Kind[Any], name: str) -> Installed:
    available = require(kind)
    if name not in available:
        hint = suggestion(name, available) or (
            f"installed: {', '.join(available)}; "
            f"if it is one of Gamma's own, {_how_to_install(name)}"
        )
        raise UsageError(f"no {kind.noun} plugin is named `{name}`", help=hint)
    return available[name]
